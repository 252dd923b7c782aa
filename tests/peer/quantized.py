"""Cases of quantised operators, ONNX's and onnxruntime's."""

from typing import Any

import numpy as np
from draft import MICROSOFT, Array, Draft, operators
from layers import image, window


def byte_type(d: Draft) -> Any:
    return d.pick(np.uint8, np.int8)


def octets(d: Draft, dtype: Any, *shape: int) -> Array:
    """Keeps to 7 bits, as without VNNI onnxruntime saturates the sum of two products of 8."""
    return d.ints(*shape, low=-60 * (dtype == np.int8), high=60, dtype=dtype)


def scale(d: Draft, *shape: int, unit: float = 0.03) -> Array:
    return np.asarray(d.floats(*shape, low=0.5) * unit, np.float32)


def quantized(d: Draft, dtype: Any, *shape: int, each: tuple[int, ...] = ()) -> list[Array]:
    return [octets(d, dtype, *shape), scale(d, *each), np.broadcast_to(octets(d, dtype), each)]


def result(d: Draft, dtype: Any) -> list[Array]:
    d.slack = 1
    return [scale(d, unit=0.1), octets(d, dtype)]


@operators("QuantizeLinear DequantizeLinear")
def linear(d: Draft) -> None:
    shape, dtype = d.shape(), d.pick(np.uint8, np.int8, *((np.int16, np.uint16) if d.opset >= 21 else ()))
    axis, block = d.axis(len(shape)), d.pick(0, 2, 3) * (d.opset >= 21)
    each = d.pick([], [shape[axis]]) if d.opset >= 13 else []
    if block:
        each = shape.copy()
        each[axis] = -(-shape[axis] // block)
    x = d.floats(*shape) if d.op == "QuantizeLinear" else octets(d, dtype, *shape)
    scales = np.asarray(2.0 ** d.ints(*each, low=-8, high=-4), np.float32)  # which make ties, and saturate
    d.node(x, scales, d.maybe(octets(d, dtype, *each)), axis=axis, block_size=block)


@operators("DynamicQuantizeLinear")
def dynamic(d: Draft) -> None:
    d.node(np.asarray(d.floats(*d.shape()) * d.pick(0, 1, 1, 1) + d.pick(0, 0, 3, -3), np.float32), outputs=3)


@operators("QLinearConv ConvInteger")
def conv(d: Draft) -> None:
    (groups, inputs, outputs), dtype = d.sizes(3, 1, 2), byte_type(d)
    x = quantized(d, dtype, *image(d, groups * inputs))
    options = window(d, x[0].ndim - 2) | {"group": groups}
    each = d.pick((), (groups * outputs,))
    w = quantized(d, d.pick(dtype, np.int8), groups * outputs, inputs, *options["kernel_shape"], each=each)
    if d.op == "ConvInteger":
        d.node(x[0], w[0], d.maybe(x[2]), d.maybe(octets(d, w[0].dtype)), **options)
    else:
        d.node(*x, *w, *result(d, dtype), d.maybe(d.ints(groups * outputs, high=900, dtype=np.int32)), **options)


@operators("QLinearMatMul MatMulInteger")
@operators("MatMulIntegerToFloat DynamicQuantizeMatMul", MICROSOFT)
def mat_mul(d: Draft) -> None:
    (m, k, n), dtype = d.sizes(3), byte_type(d)
    x = quantized(d, dtype, *d.pick((k,), (m, k), (2, m, k)))
    w, bias = quantized(d, d.pick(dtype, np.int8), k, n, each=d.pick((), (n,))), d.maybe(d.floats(n))
    if d.op == "MatMulInteger":
        d.node(x[0], w[0], d.maybe(x[2]), d.maybe(w[2]))
    elif d.op == "MatMulIntegerToFloat":
        d.node(x[0], w[0], x[1], w[1], d.maybe(x[2]), d.maybe(w[2]), bias)
    elif d.op == "DynamicQuantizeMatMul":
        d.node(d.floats(*x[0].shape), w[0], w[1], d.maybe(w[2]), bias)
    else:
        d.node(*x, *w, *result(d, dtype))


@operators("QGemm", MICROSOFT)
def gemm(d: Draft) -> None:
    (m, k, n), (a, b), dtype = d.sizes(3), d.sizes(2, 0, 1), byte_type(d)
    d.node(
        *quantized(d, dtype, *[(m, k), (k, m)][a]),
        *quantized(d, np.int8, *[(k, n), (n, k)][b], each=d.pick((), (n,))),
        d.maybe(d.ints(n, high=900, dtype=np.int32)),
        *d.pick([], result(d, dtype)),
        transA=a,
        transB=b,
        alpha=d.maybe(0.5),
    )


@operators("QLinearAdd QLinearMul QLinearWhere QLinearConcat", MICROSOFT)
def binary(d: Draft) -> None:
    shape, dtype = d.shape(), byte_type(d)
    both = quantized(d, dtype, *shape) + quantized(d, dtype, *(shape if d.op == "QLinearConcat" else d.partner(shape)))
    if d.op == "QLinearConcat":
        d.node(*result(d, dtype), *both, axis=d.axis(len(shape)))
    elif d.op == "QLinearWhere":
        d.vary = False  # or onnxruntime crashes
        d.node(d.floats(*shape) > 0, *both, *result(d, dtype))
    else:
        d.node(*both, *result(d, dtype))


@operators("QLinearSigmoid QLinearLeakyRelu QLinearSoftmax QLinearAveragePool QLinearGlobalAveragePool", MICROSOFT)
def unary(d: Draft) -> None:
    dtype = byte_type(d)
    options: dict[str, dict[str, Any]] = {
        "QLinearLeakyRelu": {"alpha": 0.25},
        "QLinearSoftmax": {"axis": d.axis(4), "opset": d.pick(11, 13)},
        "QLinearGlobalAveragePool": {"channels_last": d.size(0, 1)},
        "QLinearAveragePool": {"channels_last": d.maybe(1), "count_include_pad": d.maybe(1), **window(d, 2, False)},
    }
    y = result(d, dtype)
    if d.op == "QLinearSoftmax":
        y = [np.array(1 / 256, np.float32), np.array(np.iinfo(dtype).min, dtype)]
    d.node(*quantized(d, dtype, 2, 4, 3, 4), *y, **options.get(d.op, {}))


@operators("MatMulNBits", MICROSOFT)
def mat_mul_bits(d: Draft) -> None:
    bits, k, n = d.pick(2, 4, 4, 8), d.pick(16, 32, 40), d.size()
    blocks = -(-k // 16)
    packed = d.ints(n, -(-blocks * bits // 8), low=0, high=255, dtype=np.uint8)
    d.node(
        d.floats(*d.sizes(d.size(1, 2), 1, 2), k),
        d.ints(n, blocks, 2 * bits, low=0, high=255, dtype=np.uint8),
        scale(d, n, blocks),
        d.pick(None, packed, d.floats(n, blocks)),
        None,
        d.maybe(d.floats(n)),
        K=k,
        N=n,
        bits=bits,
        block_size=16,
    )


@operators("GatherBlockQuantized", MICROSOFT)
def gather_blocks(d: Draft) -> None:
    bits = d.pick(4, 8)
    data, zero = (d.ints(3, size * bits // 8, low=0, high=255, dtype=np.uint8) for size in (32, 2))
    d.node(
        data,
        d.ints(*d.sizes(d.size(1, 2), 1, 2), low=0, high=2),
        scale(d, 3, 2),
        d.maybe(zero),
        bits=bits,
        block_size=16,
    )


@operators("QAttention", MICROSOFT)
def attention(d: Draft) -> None:
    x, w = quantized(d, np.uint8, 2, 3, 4), quantized(d, byte_type(d), 4, 12, each=d.pick((), (12,)))
    mask = d.maybe(d.ints(2, low=1, high=3, dtype=np.int32))
    d.node(x[0], w[0], d.floats(12), x[1], w[1], mask, x[2], w[2], num_heads=2, unidirectional=d.maybe(1))


@operators("QEmbedLayerNormalization", MICROSOFT)
def embed(d: Draft) -> None:
    tables = [quantized(d, np.uint8, *shape) for shape in ((5, 4), (4, 4), (2, 4), (4,), (4,))]
    ids = [d.ints(2, 3, low=0, high=high, dtype=np.int32) for high in (4, 1)]
    mask = d.maybe(np.array([[1, 1, 0], [1, 1, 1]], np.int32))
    data, scales, zeros = zip(*tables)
    d.node(*ids, *data, mask, *scales, *zeros, outputs=2, epsilon=0.01)
