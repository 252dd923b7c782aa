"""Rules that compile models for Ascend chips and test them. docs/bazel.md is their manual."""

load(":model.bzl", _ascend_model = "ascend_model")
load(":verify.bzl", "update_goldens", "verify_test")

ascend_model = _ascend_model

def ascend_sim_test(name, program, golden, inputs = {}, tolerance = {}, card_tolerance = None, flags = [], **kwargs):
    """Holds a program's outputs to goldens, on the simulator.

    It also declares NAME.update, which stores the goldens when it is run, and NAME.card, the same test on a card.

    Args:
      name: the test's name.
      program: an ascend_model, or a .belay or .air file.
      golden: the folder of goldens, from this package.
      inputs: from each input's name to its file. A list serves where the files themselves tell.
      tolerance: any of rtol, atol, max_error and min_cosine. By default the bits must be equal.
      card_tolerance: the same for a card; by default tolerance, or else a cosine of 0.999.
      flags: further flags of `belay verify`, such as --image-scale=1/255.
      **kwargs: attributes of any test, such as size and tags.
    """
    tags = kwargs.pop("tags", [])
    common = _inputs(inputs) | dict(programs = [program], folders = [golden], flags = flags)
    goldens = native.glob([golden + "/*"], allow_empty = True)
    verify_test(name = name, goldens = goldens, tolerance = _strings(tolerance), tags = tags, **(common | kwargs))
    verify_test(
        name = name + ".card",
        backend = "ascend",
        goldens = goldens,
        tolerance = _strings(card_tolerance or tolerance or {"min_cosine": 0.999}),
        tags = tags + ["exclusive", "external", "local", "manual"],
        **(common | kwargs)
    )
    update_goldens(name = name + ".update", testonly = True, **common)

def ascend_matrix(name, model, socs, golden, inputs = {}, tolerance = {}, flags = [], tags = [], **model_kwargs):
    """Compiles a model for each of some chips, and tests each program.

    It declares NAME_SOC and NAME_SOC_test for each chip, the test suite NAME, and NAME.update.

    Args:
      name: the name of the test suite.
      model: as in ascend_model.
      socs: the chips.
      golden: a folder, from this package, that has one folder of goldens for each chip.
      inputs: as in ascend_sim_test.
      tolerance: as in ascend_sim_test.
      flags: as in ascend_sim_test.
      tags: the tests' tags.
      **model_kwargs: further attributes of ascend_model.
    """
    programs = ["{}_{}".format(name, soc) for soc in socs]
    folders = ["{}/{}".format(golden, soc) for soc in socs]
    for soc, program, folder in zip(socs, programs, folders):
        ascend_model(name = program, model = model, soc = soc, **model_kwargs)
        ascend_sim_test(program + "_test", program, folder, inputs, tolerance, flags = flags, tags = tags)
    native.test_suite(name = name, tests = [program + "_test" for program in programs])
    update_goldens(
        name = name + ".update",
        testonly = True,
        programs = programs,
        folders = folders,
        flags = flags,
        **_inputs(inputs)
    )

def _inputs(inputs):
    """Returns each file once, as Bazel wants, and for each input its name and the place of its file."""
    pairs = inputs.items() if type(inputs) == "dict" else [("", file) for file in inputs]
    files = {file: None for _, file in pairs}.keys()
    return dict(
        input_files = files,
        input_names = [name for name, _ in pairs],
        input_places = [files.index(file) for _, file in pairs],
    )

def _strings(tolerance):
    return {key: str(value) for key, value in tolerance.items()}
