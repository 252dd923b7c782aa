"""Train the demo's digit classifier, and write digits.onnx and held_out.npz beside this script.

The data is "Optical Recognition of Handwritten Digits" by E. Alpaydin and C. Kaynak (UCI Machine Learning
Repository, CC BY 4.0), as scikit-learn ships it. Needs numpy, onnx and scikit-learn.
"""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper
from sklearn.datasets import load_digits

Array = NDArray[np.float64]
Weights = dict[str, Array]

SEED = 0
HELD_OUT = 100
EPOCHS = 30
BATCH = 32
RATE = 0.03
MOMENTUM = 0.9
BRIGHTEST = 16.0
SHAPES = {"conv1": (16, 1, 3, 3), "conv2": (32, 16, 3, 3), "dense": (10, 128)}


def patches(x: Array) -> Array:
    """Return each pixel's 3x3 neighbourhood, as [batch, channel, row, column, 3, 3]."""
    return sliding_window_view(np.pad(x, ((0, 0), (0, 0), (1, 1), (1, 1))), (3, 3), axis=(2, 3))


def convolve(x: Array, w: Array) -> Array:
    return np.asarray(np.einsum("nchwij,ocij->nohw", patches(x), w, optimize=True))


def doubled(x: Array) -> Array:
    return x.repeat(2, axis=2).repeat(2, axis=3)


@dataclass
class Stage:
    """A convolution, Relu and 2x2 max pool, with what its gradient needs."""

    name: str
    x: Array
    active: Array
    y: Array

    @staticmethod
    def forward(name: str, x: Array, weights: Weights) -> "Stage":
        active = np.maximum(convolve(x, weights[f"{name}.weight"]) + weights[f"{name}.bias"][:, None, None], 0)
        n, c, h, w = active.shape
        return Stage(name, x, active, active.reshape(n, c, h // 2, 2, w // 2, 2).max(axis=(3, 5)))

    def backward(self, dy: Array, weights: Weights, gradients: Weights) -> Array:
        d = doubled(dy) * ((self.active == doubled(self.y)) & (self.active > 0))
        gradients[f"{self.name}.weight"] = np.einsum("nchwij,nohw->ocij", patches(self.x), d, optimize=True)
        gradients[f"{self.name}.bias"] = d.sum(axis=(0, 2, 3))
        return convolve(d, weights[f"{self.name}.weight"].transpose(1, 0, 2, 3)[:, :, ::-1, ::-1])


def gradients_of(images: Array, labels: NDArray[np.int64], weights: Weights) -> Weights:
    """Return the gradient of the mean cross-entropy."""
    first = Stage.forward("conv1", images / BRIGHTEST, weights)
    second = Stage.forward("conv2", first.y, weights)
    features = second.y.reshape(len(images), -1)
    logits = features @ weights["dense.weight"].T + weights["dense.bias"]
    odds = np.exp(logits - logits.max(axis=1, keepdims=True))
    d = (odds / odds.sum(axis=1, keepdims=True) - np.eye(10)[labels]) / len(images)
    gradients = {"dense.weight": d.T @ features, "dense.bias": d.sum(axis=0)}
    d = second.backward((d @ weights["dense.weight"]).reshape(second.y.shape), weights, gradients)
    first.backward(d, weights, gradients)
    return gradients


def train(images: Array, labels: NDArray[np.int64], rng: np.random.Generator) -> Weights:
    weights: Weights = {}
    for name, shape in SHAPES.items():
        weights[f"{name}.weight"] = rng.normal(0, np.sqrt(2 / np.prod(shape[1:])), shape)
        weights[f"{name}.bias"] = np.zeros(shape[0])
    velocity = {name: np.zeros_like(w) for name, w in weights.items()}
    for _ in range(EPOCHS):
        for batch in np.array_split(rng.permutation(len(images)), len(images) // BATCH):
            for name, gradient in gradients_of(images[batch], labels[batch], weights).items():
                velocity[name] = MOMENTUM * velocity[name] - RATE * gradient
                weights[name] += velocity[name]
    return weights


def to_onnx(weights: Weights) -> onnx.ModelProto:
    nodes = [helper.make_node("Div", ["images", "brightest"], ["pool0"], "scale")]
    for i in (1, 2):
        conv, relu, pool = f"conv{i}", f"relu{i}", f"pool{i}"
        nodes += [
            helper.make_node("Conv", [f"pool{i - 1}", f"{conv}.weight", f"{conv}.bias"], [conv], conv, pads=[1] * 4),
            helper.make_node("Relu", [conv], [relu], relu),
            helper.make_node("MaxPool", [relu], [pool], pool, kernel_shape=[2, 2], strides=[2, 2]),
        ]
    nodes += [
        helper.make_node("Flatten", ["pool2"], ["features"], "flatten"),
        helper.make_node("Gemm", ["features", "dense.weight", "dense.bias"], ["logits"], "dense", transB=1),
        helper.make_node("Softmax", ["logits"], ["probabilities"], "softmax"),
    ]
    constants = weights | {"brightest": np.array(BRIGHTEST)}
    graph = helper.make_graph(
        nodes,
        "digits",
        [helper.make_tensor_value_info("images", TensorProto.FLOAT, ["batch", 1, 8, 8])],
        [helper.make_tensor_value_info("probabilities", TensorProto.FLOAT, ["batch", 10])],
        [numpy_helper.from_array(value.astype(np.float32), name) for name, value in constants.items()],
    )
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)


def main() -> None:
    rng = np.random.default_rng(SEED)
    digits = load_digits()
    order = rng.permutation(len(digits.target))
    images, labels = digits.images[order, None], digits.target[order]
    model = to_onnx(train(images[HELD_OUT:], labels[HELD_OUT:], rng))
    onnx.checker.check_model(model, full_check=True)
    folder = Path(__file__).parent
    onnx.save(model, folder / "digits.onnx")
    np.savez_compressed(folder / "held_out.npz", images=images[:HELD_OUT].astype(np.float32), labels=labels[:HELD_OUT])


if __name__ == "__main__":
    main()
