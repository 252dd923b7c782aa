"""Holds models that belay wrote to ONNX's checker and to onnxruntime.

Standard input lists the cases as JSON. A model must pass the checker and, wherever onnxruntime gives the stored
outputs from the original, give them too. Each failure is a line of standard output; the last line has the counts.
"""

import json
import sys
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
from onnx import numpy_helper


def read(path: Path, declared: onnx.TypeProto) -> Any:
    data = path.read_bytes()
    if declared.HasField("sequence_type"):
        return numpy_helper.to_list(onnx.SequenceProto.FromString(data))
    if declared.HasField("optional_type"):
        return numpy_helper.to_optional(onnx.OptionalProto.FromString(data))
    return numpy_helper.to_array(onnx.TensorProto.FromString(data))


def compare(got: Any, want: Any, rule: dict[str, float]) -> None:
    if isinstance(want, list):
        for one, other in zip(got, want, strict=True):
            compare(one, other, rule)
        return
    assert got.shape == want.shape and got.dtype == want.dtype, f"{got.dtype}{got.shape}, want {want.dtype}{want.shape}"
    if rows := int(rule["first_rows"]):
        got, want = got[:, :rows], want[:, :rows]
    if rule["max_error"] or rule["min_cosine"]:
        a, b = got.astype(float).ravel(), want.astype(float).ravel()
        gap = np.abs(a - b).max(initial=0)
        assert not rule["max_error"] or gap <= rule["max_error"] * np.abs(b).max(initial=0), f"off by {gap}"
        assert gap == 0 or a @ b >= rule["min_cosine"] * np.linalg.norm(a) * np.linalg.norm(b), "the cosine is low"
    elif want.dtype.kind == "f":
        np.testing.assert_allclose(got, want, rtol=1e-3, atol=1e-7)
    else:
        np.testing.assert_array_equal(got, want)


def run(model: Path, original: Path, rule: dict[str, float]) -> None:
    graph, data = onnx.load(original / "model.onnx", load_external_data=False).graph, original / "test_data_set_0"
    stored = {t.name for t in graph.initializer}
    inputs = [v for v in graph.input if v.name not in stored]
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    options.add_session_config_entry("session.x64quantprecision", "1")  # exact int8 products without VNNI
    session = onnxruntime.InferenceSession(model, options)
    assert [v.name for v in session.get_outputs()] == [v.name for v in graph.output], "the outputs have other names"
    outputs = session.run(None, {v.name: read(data / f"input_{i}.pb", v.type) for i, v in enumerate(inputs)})
    for i, got in enumerate(outputs):
        compare(got, read(data / f"output_{i}.pb", graph.output[i].type), rule)


def failure(model: Path, case: dict[str, Any]) -> str | None:
    try:
        run(model, Path(case["Dir"]), case["Accept"])
    except Exception as error:  # noqa: BLE001 (onnxruntime's errors have no common base)
        return " ".join(str(error).split())[:400]
    return None


def main() -> None:
    cases, right = json.load(sys.stdin), 0
    for case in cases:
        written = Path(case["Written"])
        try:
            onnx.checker.check_model(written, full_check=True)
        except (onnx.checker.ValidationError, onnx.shape_inference.InferenceError) as error:
            print(f"{case['Name']}: the checker: {' '.join(str(error).split())}")
        if not case["Dir"]:
            continue
        if (why := failure(written, case)) is None:
            right += 1
        elif failure(Path(case["Dir"], "model.onnx"), case) is None:
            print(f"{case['Name']}: onnxruntime: {why}")
    print(f"onnxruntime gives the stored outputs from {right} of {len(cases)}")


main()
