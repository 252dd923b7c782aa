"""Adds onnxruntime's outputs to cases, which it reads and writes as lines of JSON.

A case has a name, a model, and its inputs; models and tensors are ONNX's messages in base64. The outputs are those
of onnxruntime's plain CPU kernels. A case that onnxruntime refuses gets an error in their place.
"""

import base64
import json
import sys
from typing import Any

import onnx
import onnxruntime
from onnx import numpy_helper

Case = dict[str, Any]
onnxruntime.set_default_logger_severity(4)


def encode(message: onnx.ModelProto | onnx.TensorProto) -> str:
    return base64.b64encode(message.SerializeToString()).decode()


def answer(case: Case) -> Case:
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    options.add_session_config_entry("session.x64quantprecision", "1")
    tensors = [onnx.load_tensor_from_string(base64.b64decode(text)) for text in case["inputs"]]
    try:
        session = onnxruntime.InferenceSession(base64.b64decode(case["model"]), options)
        outputs = session.run(None, {t.name: numpy_helper.to_array(t) for t in tensors})
        return case | {"outputs": [encode(numpy_helper.from_array(y)) for y in outputs]}
    except Exception as refusal:  # noqa: BLE001 - onnxruntime's errors have no other common base
        return case | {"error": str(refusal)}


if __name__ == "__main__":
    for line in sys.stdin:
        print(json.dumps(answer(json.loads(line))))
