"""The rule that compiles a model."""

visibility("private")

_VALUE_FLAGS = ["soc", "precision", "input_shape", "dynamic_batch_size", "dynamic_image_size", "dynamic_dims"]
_FILE_FLAGS = ["keep_dtype", "insert_op_conf"]

# belay follows no link out of a model's folder, and Bazel's sandbox is made of links. So copy.
_WITH_WEIGHTS = """
set -eu
tool=$1 copies=$2 count=$3
shift 3
trap 'rm -rf "$copies"' EXIT
while [ "$count" -gt 0 ]; do
  mkdir -p "$(dirname "$copies/$2")"
  cp -L "$1" "$copies/$2"
  count=$((count - 1))
  shift 2
done
"$tool" "$@"
"""

def _flag(name, value):
    return "--{}={}".format(name.replace("_", "-"), value)

def _ascend_model_impl(ctx):
    model = ctx.file.model
    program = ctx.actions.declare_file(ctx.label.name + ".belay")
    flags = [_flag("output", program.path), _flag("no_fallback", ctx.attr.no_fallback)] + ctx.attr.flags
    flags += [_flag(name, getattr(ctx.attr, name)) for name in _VALUE_FLAGS if getattr(ctx.attr, name)]
    files = {name: getattr(ctx.file, name) for name in _FILE_FLAGS if getattr(ctx.file, name)}
    flags += [_flag(name, file.path) for name, file in files.items()]
    action = dict(
        inputs = [model] + ctx.files.external_data + files.values(),
        outputs = [program],
        mnemonic = "AscendCompile",
        progress_message = "Compiling %{input} for " + ctx.attr.soc,
    )
    if ctx.files.external_data:
        copies = program.path + ".model"
        pairs = []
        folder = model.short_path.removesuffix(model.basename)
        for file in [model] + ctx.files.external_data:
            if not file.short_path.startswith(folder):
                fail("external_data has {}, which is outside the model's folder".format(file.short_path))
            pairs += [file.path, file.short_path.removeprefix(folder)]
        ctx.actions.run_shell(
            command = _WITH_WEIGHTS,
            tools = [ctx.executable._tool],
            arguments = [ctx.executable._tool.path, copies, str(len(pairs) // 2)] + pairs +
                        ["compile", copies + "/" + model.basename] + flags,
            **action
        )
    else:
        ctx.actions.run(executable = ctx.executable._tool, arguments = ["compile", model.path] + flags, **action)
    return [DefaultInfo(files = depset([program]), runfiles = ctx.runfiles([program]))]

ascend_model = rule(
    implementation = _ascend_model_impl,
    doc = "Compiles a model for a chip, into NAME.belay. It needs no CANN. The attributes are `belay compile`'s flags.",
    attrs = {
        "model": attr.label(allow_single_file = True, mandatory = True, doc = "A .onnx or .air file."),
        "external_data": attr.label_list(allow_files = True, doc = "The files in which the model keeps weights."),
        "soc": attr.string(mandatory = True),
        "precision": attr.string(),
        "input_shape": attr.string(),
        "dynamic_batch_size": attr.string(),
        "dynamic_image_size": attr.string(),
        "dynamic_dims": attr.string(),
        "keep_dtype": attr.label(allow_single_file = True),
        "insert_op_conf": attr.label(allow_single_file = True),
        "no_fallback": attr.bool(),
        "flags": attr.string_list(doc = "Further flags."),
        "_tool": attr.label(default = ":tool", allow_single_file = True, executable = True, cfg = "exec"),
    },
)
