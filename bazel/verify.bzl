"""The rules that run `belay verify`, as a test and to store goldens."""

visibility("private")

# What CANN's set_env.sh sets, and what belay needs to cache .om files.
_CARD_VARIABLES = [
    "ASCEND_AICPU_PATH",
    "ASCEND_HOME_PATH",
    "ASCEND_OPP_PATH",
    "ASCEND_RT_VISIBLE_DEVICES",
    "ASCEND_TOOLKIT_HOME",
    "BELAY_CACHE",
    "LD_LIBRARY_PATH",
    "PATH",
    "PYTHONPATH",
    "TOOLCHAIN_HOME",
]

_ATTRS = {
    "programs": attr.label_list(allow_files = True, mandatory = True),
    "folders": attr.string_list(mandatory = True, doc = "The goldens of each program."),
    "input_files": attr.label_list(allow_files = True),
    "input_names": attr.string_list(),
    "input_places": attr.int_list(),
    "flags": attr.string_list(),
    "_tool": attr.label(default = ":tool", allow_single_file = True, executable = True, cfg = "target"),
}

def _quote(word):
    return "'" + word.replace("'", "'\\''") + "'"

def _only_file(target):
    files = target.files.to_list()
    if len(files) != 1:
        fail("{} gives {} files, want one".format(target.label, len(files)))
    return files[0]

def _script(ctx, golden_root, flags, ending, goldens = []):
    """Writes the executable. golden_root and ending are shell text; all else is quoted."""
    words = flags + ctx.attr.flags
    for name, place in zip(ctx.attr.input_names, ctx.attr.input_places):
        words.append("--input=" + (name + "=" if name else "") + _only_file(ctx.attr.input_files[place]).short_path)
    lines = ["#!/bin/sh", "set -eu", 'export BELAY_CACHE="${BELAY_CACHE:-${TEST_TMPDIR:-}}"']
    for program, folder in zip(ctx.attr.programs, ctx.attr.folders):
        command = ["./" + ctx.executable._tool.short_path, "verify", _only_file(program).short_path] + words
        golden = golden_root + _quote("/" + "/".join([part for part in [ctx.label.package, folder] if part]))
        lines.append(" ".join([_quote(word) for word in command] + ["--golden", golden, ending]))
    script = ctx.actions.declare_file(ctx.label.name + ".sh")
    ctx.actions.write(script, "\n".join(lines) + "\n", is_executable = True)
    files = [ctx.executable._tool] + ctx.files.programs + ctx.files.input_files + goldens
    return DefaultInfo(executable = script, runfiles = ctx.runfiles(files))

def _verify_test_impl(ctx):
    flags = ["--backend=" + ctx.attr.backend]
    for key, value in ctx.attr.tolerance.items():
        if key not in ["rtol", "atol", "max_error", "min_cosine"]:
            fail("the tolerance has {}, want rtol, atol, max_error or min_cosine".format(key))
        flags.append("--{}={}".format(key.replace("_", "-"), value))
    root = _quote("../" + ctx.label.workspace_name if ctx.label.workspace_name else ".")
    return [
        _script(ctx, root, flags, '--junit "${XML_OUTPUT_FILE:-}" "$@"', ctx.files.goldens),
        RunEnvironmentInfo(inherited_environment = _CARD_VARIABLES if ctx.attr.backend == "ascend" else []),
    ]

verify_test = rule(
    implementation = _verify_test_impl,
    test = True,
    attrs = _ATTRS | {
        "backend": attr.string(default = "sim"),
        "goldens": attr.label_list(allow_files = True),
        "tolerance": attr.string_dict(),
    },
)

def _update_goldens_impl(ctx):
    return [_script(ctx, '"$BUILD_WORKSPACE_DIRECTORY"', ["--update"], '"$@"')]

update_goldens = rule(implementation = _update_goldens_impl, executable = True, attrs = _ATTRS)
