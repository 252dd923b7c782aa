"""Runs a .om model of fixed shapes through AscendCL, on a card or on belay's stand-in.

    python3 run_model.py MODEL.om INPUT.bin... OUTPUT.bin...

There is one file of raw elements for each input of the model, and then one for each output.
"""

import ctypes
import os
import sys
from contextlib import ExitStack
from ctypes import byref, c_char_p, c_size_t, c_uint32, c_void_p
from pathlib import Path

HOST_TO_DEVICE, DEVICE_TO_HOST = 1, 2
HUGE_FIRST = 0

acl = ctypes.CDLL(os.path.join(os.environ["ASCEND_HOME_PATH"], "lib64", "libascendcl.so"))
acl.aclGetRecentErrMsg.restype = c_char_p


def call(name: str, *args: object) -> None:
    """Calls a function that returns an aclError."""
    if status := getattr(acl, name)(*args):
        raise SystemExit(f"{name} failed with {status}: {(acl.aclGetRecentErrMsg() or b'').decode()}")


def ask(name: str, *args: object) -> int:
    """Calls a function that returns a size or a pointer."""
    function = getattr(acl, name)
    function.restype = c_size_t
    return int(function(*args))


def make_dataset(cleanup: ExitStack, sizes: list[int]) -> tuple[c_void_p, list[c_void_p]]:
    """Returns a dataset with a buffer of each size, and their device memory."""
    dataset = c_void_p(ask("aclmdlCreateDataset"))
    cleanup.callback(call, "aclmdlDestroyDataset", dataset)
    memories = [c_void_p() for _ in sizes]
    for memory, size in zip(memories, sizes, strict=True):
        call("aclrtMalloc", byref(memory), c_size_t(size), HUGE_FIRST)
        cleanup.callback(call, "aclrtFree", memory)
        buffer = c_void_p(ask("aclCreateDataBuffer", memory, c_size_t(size)))
        cleanup.callback(call, "aclDestroyDataBuffer", buffer)
        call("aclmdlAddDatasetBuffer", dataset, buffer)
    return dataset, memories


def run(cleanup: ExitStack, model: c_uint32, paths: list[Path]) -> None:
    """Runs a loaded model once."""
    desc = c_void_p(ask("aclmdlCreateDesc"))
    cleanup.callback(call, "aclmdlDestroyDesc", desc)
    call("aclmdlGetDesc", desc, model)
    input_sizes, output_sizes = (
        [ask(f"aclmdlGet{side}SizeByIndex", desc, c_size_t(i)) for i in range(ask(f"aclmdlGetNum{side}s", desc))]
        for side in ("Input", "Output")
    )
    if len(paths) != len(input_sizes) + len(output_sizes):
        raise SystemExit("name one file for each input and each output")
    inputs, input_memories = make_dataset(cleanup, input_sizes)
    outputs, output_memories = make_dataset(cleanup, output_sizes)

    for path, memory, size in zip(paths, input_memories, input_sizes, strict=False):
        data = path.read_bytes()
        if len(data) != size:
            raise SystemExit(f"{path} has {len(data)} bytes, want {size}")
        call("aclrtMemcpy", memory, c_size_t(size), data, c_size_t(size), HOST_TO_DEVICE)

    call("aclmdlExecute", model, inputs, outputs)

    for path, memory, size in zip(paths[len(input_sizes) :], output_memories, output_sizes, strict=True):
        result = ctypes.create_string_buffer(size)
        call("aclrtMemcpy", result, c_size_t(size), memory, c_size_t(size), DEVICE_TO_HOST)
        path.write_bytes(result.raw)
        print(f"{path}: {size} bytes")


def main() -> None:
    """Opens device 0, and runs the model that the command line names."""
    if len(sys.argv) < 3:
        raise SystemExit(__doc__)
    with ExitStack() as cleanup:
        call("aclInit", None)
        cleanup.callback(call, "aclFinalize")
        call("aclrtSetDevice", 0)
        cleanup.callback(call, "aclrtResetDevice", 0)
        model = c_uint32()
        call("aclmdlLoadFromFile", os.fsencode(sys.argv[1]), byref(model))
        cleanup.callback(call, "aclmdlUnload", model)
        run(cleanup, model, [Path(name) for name in sys.argv[2:]])


if __name__ == "__main__":
    main()
