"""The onnxruntime side of the benchmark. It answers the requests that side.go describes, one on each line."""

import json
import re
import statistics
import sys
import time
from pathlib import Path
from typing import Any

import onnx
import onnxruntime


def read_inputs(folder: Path) -> list[tuple[str, Any]]:
    """Returns the name and the value in input_0.pb, input_1.pb and so on."""
    count = len(list(folder.glob("input_*.pb")))
    tensors = [onnx.load_tensor(folder / f"input_{i}.pb") for i in range(count)]
    return [(t.name, onnx.numpy_helper.to_array(t)) for t in tensors]


def settle() -> None:
    """Waits until onnxruntime's threads have stopped spinning, so that they take no core from the other side."""
    while True:
        before = time.process_time()
        time.sleep(0.005)
        if time.process_time() - before < 0.001:
            return


class Peer:
    """Holds the model that was started last."""

    def __init__(self) -> None:
        self.session: Any = None
        self.feed: dict[str, Any] = {}

    def start(self, model: str, data: str, threads: int) -> float:
        self.session = None
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        options.log_severity_level = 3
        began = time.perf_counter()
        inputs = read_inputs(Path(data))
        self.session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
        names = [port.name for port in self.session.get_inputs()]
        self.feed = {name if name in names else names[i]: value for i, (name, value) in enumerate(inputs)}
        self.session.run(None, self.feed)
        return 1e3 * (time.perf_counter() - began)

    def run(self, seconds: float) -> float:
        times: list[float] = []
        end = time.perf_counter() + seconds
        while not times or time.perf_counter() < end:
            began = time.perf_counter()
            self.session.run(None, self.feed)
            times.append(1e3 * (time.perf_counter() - began))
        return statistics.median(times)

    def answer(self, request: dict[str, Any]) -> float:
        if request["Do"] == "wait":
            return 0
        if request["Do"] == "start":
            return self.start(request["Model"], request["Data"], request["Threads"])
        if request["Do"] == "run":
            return self.run(request["Seconds"])
        kilobytes: str = re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]
        return int(kilobytes) / 1024


def main() -> None:
    peer = Peer()
    for line in sys.stdin:
        answer = peer.answer(json.loads(line))
        settle()
        print(answer, flush=True)


if __name__ == "__main__":
    main()
