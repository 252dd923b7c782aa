"""A small random model under construction."""

import random
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np
import onnx
from answer import Case, encode
from numpy.typing import NDArray
from onnx import helper, numpy_helper

T = TypeVar("T")
Array = NDArray[Any]
MICROSOFT = "com.microsoft"
NEWEST_OPSET = 24


class Draft:
    """Writes an operator as its opset wants: an option goes where the schema has its name, or nowhere."""

    def __init__(self, name: str, op: str) -> None:
        self.name, self.random = name, random.Random(name)
        self.numpy = np.random.default_rng(self.random.getrandbits(32))
        self.domain, _, self.op = op.rpartition(".")
        versions = [s.since_version for s in SCHEMAS if s.name == self.op and s.domain == self.domain]
        self.opset = self.pick(*sorted(v for v in versions if v <= NEWEST_OPSET) or [17])
        self.graph = onnx.GraphProto(name="g")
        self.inputs: list[onnx.TensorProto] = []
        self.open_sizes = self.chance(3)
        self.vary = True  # whether operands after the first may be inputs
        self.slack = 0  # by which an integer result may differ, where onnxruntime rounds in its own way

    def pick(self, *choices: T) -> T:
        return self.random.choice(choices)

    def chance(self, n: int) -> bool:
        return self.random.randrange(n) == 0

    def maybe(self, value: T) -> T | None:
        return self.pick(value, None)

    def size(self, low: int = 1, high: int = 4) -> int:
        return self.random.randint(low, high)

    def sizes(self, rank: int, low: int = 1, high: int = 4) -> list[int]:
        return [self.size(low, high) for _ in range(rank)]

    def shape(self, least_rank: int = 1) -> list[int]:
        return self.sizes(self.size(least_rank, 4))

    def axis(self, rank: int) -> int:
        return self.size(-rank if self.opset >= 11 else 0, rank - 1)

    def axes(self, rank: int) -> list[int]:
        chosen = self.random.sample(range(rank), self.size(1, rank))
        return [axis - rank * (self.opset >= 11 and self.chance(2)) for axis in chosen]

    def partner(self, shape: Sequence[int]) -> list[int]:
        """Returns a shape that broadcasts to the given one."""
        return [self.pick(1, size, size) for size in shape[self.size(0, len(shape)) :]]

    def floats(self, *shape: int, low: float = -2, high: float = 2) -> Array:
        return np.asarray(np.round(self.numpy.uniform(low, high, shape) * 64) / 64, np.float32)

    def ints(self, *shape: int, low: int = -9, high: int = 9, dtype: Any = np.int64) -> Array:
        return np.asarray(self.numpy.integers(low, high + 1, shape), dtype)

    def numbers(self, *shape: int) -> Array:
        dtype = self.pick(np.float32, np.float32, np.float64, np.float16, np.int32, np.int64, np.uint8, np.int8)
        return self.floats(*shape).astype(dtype) if np.dtype(dtype).kind == "f" else self.ints(*shape).astype(dtype)

    def operand(self, value: Array | str | None, constant: bool) -> str:
        if value is None or isinstance(value, str):
            return value or ""
        tensor = numpy_helper.from_array(value, f"x{len(self.inputs) + len(self.graph.initializer)}")
        if constant:
            self.graph.initializer.append(tensor)
            return tensor.name
        shape = [None if self.open_sizes and not self.inputs and self.chance(2) else size for size in value.shape]
        self.graph.input.append(helper.make_tensor_value_info(tensor.name, tensor.data_type, shape))
        self.inputs.append(tensor)
        return tensor.name

    def node(self, *operands: Array | str | None, outputs: int = 1, **options: Any) -> None:
        """Applies the draft's operator. The first operand is an input, and most others are constants."""
        inputs, attributes = list(operands), {name: value for name, value in options.items() if value is not None}
        if not self.domain and onnx.defs.has(self.op, self.opset):
            schema = onnx.defs.get_schema(self.op, self.opset)
            for at, formal in enumerate(schema.inputs):
                if formal.name in attributes:
                    inputs += [None] * (at + 1 - len(inputs))
                    value = np.asarray(attributes[formal.name])
                    inputs[at] = value.astype(np.float32) if value.dtype == np.float64 else value
            attributes = {name: value for name, value in attributes.items() if name in schema.attributes}
        while inputs and inputs[-1] is None:
            inputs.pop()
        names = [self.operand(value, i > 0 and not (self.vary and self.chance(4))) for i, value in enumerate(inputs)]
        results = [f"y{i}" for i in range(outputs)]
        self.graph.node.append(helper.make_node(self.op, names, results, domain=self.domain, **attributes))
        self.graph.output.extend(onnx.ValueInfoProto(name=name) for name in results)

    def case(self) -> Case:
        opsets = [helper.make_opsetid("", self.opset), helper.make_opsetid(MICROSOFT, 1)]
        model = helper.make_model(self.graph, opset_imports=opsets, ir_version=10)
        inputs = [encode(tensor) for tensor in self.inputs]
        return {"name": self.name, "model": encode(model), "inputs": inputs, "slack": self.slack}


SCHEMAS = onnx.defs.get_all_schemas_with_history()
Family = Callable[[Draft], None]
FAMILIES: dict[str, Family] = {}


def operators(names: str, domain: str = "") -> Callable[[Family], Family]:
    """Registers a function that drafts a case of any of the named operators."""

    def register(family: Family) -> Family:
        FAMILIES.update({f"{domain}.{name}".lstrip("."): family for name in names.split()})
        return family

    return register
