"""Cases of element-wise operators, reductions and data movement."""

import math

import numpy as np
from draft import Draft, operators


@operators("Abs Neg Sign Relu Identity Shape Size NonZero IsNaN Erf Floor Ceil Round")
def unary(d: Draft) -> None:
    d.node(d.numbers(*d.shape()), start=d.maybe(d.size(-5, 4)), end=d.maybe(d.size(-5, 4)))


@operators("""Elu Selu Celu LeakyRelu HardSigmoid HardSwish ThresholdedRelu Softplus Softsign Mish Gelu Shrink Sigmoid
    Tanh Exp Sin Cos Atan Sinh Cosh Asinh""")
def activation(d: Draft) -> None:
    d.node(
        d.floats(*d.shape(0)),
        alpha=d.maybe(0.3),
        beta=d.maybe(0.4),
        gamma=d.maybe(1.5),
        bias=d.maybe(0.25),
        lambd=d.maybe(1.0),
        approximate=d.maybe("tanh"),
    )


@operators("Affine ScaledTanh ParametricSoftplus Scale ImageScaler Crop")
def experimental(d: Draft) -> None:
    d.opset, x = d.pick(7, 8), d.floats(2, 3, 5, 6)
    if d.op == "Scale":
        d.node(x, scale=d.maybe(0.5))
    elif d.op == "ImageScaler":
        d.node(x, scale=0.5, bias=[1.0, 2.0, 3.0])
    elif d.op == "Crop":
        d.node(x, border=d.sizes(4, 0, 2), scale=d.maybe(d.sizes(2, 1, 3)))
    else:
        d.node(x, alpha=0.7, beta=1.5)


@operators("Add Sub Mul Div Mod Equal Less Greater LessOrEqual GreaterOrEqual PRelu")
def binary(d: Draft) -> None:
    x = d.numbers(*d.shape(0))
    y = d.ints(*d.partner(x.shape), low=1) * d.pick(1, -1)
    d.node(x, np.asarray(y).astype(x.dtype), fmod=int(x.dtype.kind == "f" or d.chance(2)))


@operators("Pow")
def power(d: Draft) -> None:
    x = d.numbers(*d.shape(0))
    d.node(x, d.ints(*d.partner(x.shape), low=0, high=3, dtype=d.pick(x.dtype, np.int64, np.float32)))


@operators("Sum Mean Max Min")
def variadic(d: Draft) -> None:
    x = d.numbers(*d.shape(0))
    others = [d.partner(x.shape) if d.opset >= 8 else x.shape for _ in range(d.size(0, 3))]
    d.node(x, *(d.ints(*shape).astype(x.dtype) for shape in others))


@operators("Where")
def where(d: Draft) -> None:
    x = d.numbers(*d.shape(0))
    d.node(d.ints(*d.partner(x.shape), low=0, high=1, dtype=bool), x, d.ints(*d.partner(x.shape)).astype(x.dtype))


@operators("Clip")
def clip(d: Draft) -> None:
    d.node(d.floats(*d.shape(0)), min=d.pick(None, -1.0, 0.75), max=d.maybe(0.5))


@operators("Cast")
def cast(d: Draft) -> None:
    to = d.pick(1, 2, 3, 4, 5, 6, 7, 9, 10, 11, 12, 13)
    x = d.numbers(*d.shape())
    d.node(np.abs(x) if x.dtype.kind == "f" else x, to=to)


@operators("Softmax LogSoftmax Hardmax LpNormalization Flatten")
def lanewise(d: Draft) -> None:
    x = d.floats(*d.shape(2))
    d.node(x, axis=d.maybe(d.axis(x.ndim)), p=d.maybe(1))


@operators("ReduceSum ReduceMean ReduceMax ReduceMin ReduceProd ReduceL1 ReduceL2 ReduceSumSquare")
def reduce(d: Draft) -> None:
    x = d.numbers(*d.sizes(d.size(1, 3), 1, 2 if d.op == "ReduceProd" else 4))
    d.node(x, axes=d.maybe(d.axes(x.ndim)), keepdims=d.maybe(0), noop_with_empty_axes=d.maybe(1))


@operators("ReduceLogSum ReduceLogSumExp")
def reduce_log(d: Draft) -> None:
    x = d.floats(*d.shape(), low=1.5, high=3)
    d.node(x, axes=d.maybe(d.axes(x.ndim)), keepdims=d.maybe(0), noop_with_empty_axes=d.maybe(1))


@operators("ArgMax ArgMin")
def arg_reduce(d: Draft) -> None:
    x = d.ints(*d.shape(), low=0, high=2, dtype=d.pick(np.float32, np.int32))
    d.node(x, axis=d.maybe(d.axis(x.ndim)), keepdims=d.maybe(0), select_last_index=d.maybe(1))


@operators("CumSum")
def cumulate(d: Draft) -> None:
    x = d.numbers(*d.shape())
    d.node(x, axis=d.axis(x.ndim), exclusive=d.maybe(1), reverse=d.maybe(1))


@operators("TopK")
def top_k(d: Draft) -> None:
    x = d.ints(*d.shape(), low=0, high=3, dtype=d.pick(np.float32, np.int64))
    axis = d.axis(x.ndim)
    k = d.size(1, x.shape[axis])
    d.node(x, outputs=2, k=k, K=[k], axis=axis, largest=d.maybe(0))


@operators("Unique")
def unique(d: Draft) -> None:
    x = d.ints(*d.sizes(d.size(1, 3)), low=0, high=1, dtype=d.pick(np.float32, np.int64))
    d.node(x, outputs=4, axis=d.maybe(d.axis(x.ndim)), sorted=d.maybe(0))


@operators("Reshape")
def reshape(d: Draft) -> None:
    x = d.numbers(*d.shape(2))
    d.node(x, shape=d.pick([0, -1], [-1], [x.size, 1], [1, 0, -1], [-1, x.shape[0]]))


@operators("Squeeze Unsqueeze")
def squeeze(d: Draft) -> None:
    shape = d.shape()
    axes = d.axes(len(shape))
    ones = {axis % len(shape) for axis in axes}
    if d.op == "Squeeze":
        d.node(d.numbers(*(1 if i in ones else size for i, size in enumerate(shape))), axes=d.maybe(axes))
    else:
        d.node(d.numbers(*(size for i, size in enumerate(shape) if i not in ones)), axes=axes)


@operators("Transpose Expand Tile Trilu Dropout")
def rearrange(d: Draft) -> None:
    shape = d.shape(2)
    d.node(
        d.numbers(*(d.partner(shape) if d.op == "Expand" else shape)),
        shape=d.pick(shape, [*shape[:-1], 1]),
        perm=d.maybe(d.random.sample(range(len(shape)), len(shape))),
        repeats=d.sizes(len(shape), 0, 2),
        k=d.maybe(d.size(-4, 4)),
        upper=d.maybe(0),
        ratio=d.maybe(0.3),
        is_test=1,
    )


@operators("Concat")
def concat(d: Draft) -> None:
    shape = d.shape()
    axis = d.axis(len(shape))
    parts = []
    for _ in range(d.size(1, 3)):
        shape[axis] = d.size(0, 3)
        parts.append(d.floats(*shape))
    d.node(*parts, axis=axis)


@operators("Split")
def split(d: Draft) -> None:
    shape, lengths = d.shape(), d.sizes(d.size(1, 3), 0, 3)
    axis, even = d.axis(len(shape)), d.chance(2)
    shape[axis] = 3 * len(lengths) - (d.opset >= 18 and d.chance(2)) if even else sum(lengths)
    count = len(lengths)
    d.node(
        d.numbers(*shape), outputs=count, axis=axis, split=None if even else lengths, num_outputs=even * count or None
    )


@operators("Slice DynamicSlice")
def take_part(d: Draft) -> None:
    x = d.numbers(*d.shape())
    axes = d.axes(x.ndim)
    starts, ends = ([d.pick(d.size(-6, 6), d.size(-3, 3), 10**12, -(10**12)) for _ in axes] for _ in range(2))
    if d.op == "DynamicSlice":
        d.opset = 9
        d.node(x, np.array(starts), np.array(ends), d.maybe(np.array(axes)))
    else:
        d.node(x, starts=starts, ends=ends, axes=d.maybe(axes), steps=d.maybe([d.pick(1, 2, -1, -3) for _ in axes]))


@operators("Pad")
def pad(d: Draft) -> None:
    x = d.floats(*d.sizes(d.size(1, 3), 3, 4))
    mode = d.pick("constant", "edge", "reflect", "wrap" if d.opset >= 19 else None)
    axes = d.maybe(d.axes(x.ndim)) if d.opset >= 18 else None
    pads = d.sizes(2 * len(axes or x.shape), -1 if mode in ("constant", "edge") else 0, 2)
    d.node(x, pads=pads, axes=axes, mode=mode, value=d.maybe(1.5), constant_value=d.maybe(1.5))


@operators("CenterCropPad")
def center_crop_pad(d: Draft) -> None:
    x = d.floats(*d.shape())
    axes = d.maybe(d.axes(x.ndim))
    d.node(x, shape=d.sizes(len(axes or x.shape), 1, 6), axes=axes)


@operators("Gather")
def gather(d: Draft) -> None:
    x = d.numbers(*d.shape())
    axis = d.axis(x.ndim)
    size = x.shape[axis]
    d.node(
        x, d.ints(*d.sizes(d.size(0, 2), 0, 3), low=-size, high=size - 1, dtype=d.pick(np.int32, np.int64)), axis=axis
    )


@operators("GatherElements ScatterElements Scatter")
def elements(d: Draft) -> None:
    d.opset = 9 if d.op == "Scatter" else d.opset
    x = d.floats(*d.shape())
    axis = d.axis(x.ndim)
    at = np.argsort(d.floats(*x.shape), axis, kind="stable") - d.pick(0, x.shape[axis])
    at = at[tuple(slice(d.size(1, size)) for size in x.shape)]
    updates = None if d.op == "GatherElements" else d.floats(*at.shape)
    d.node(x, at, updates, axis=axis, reduction=d.pick(None, "add", "mul", "max", "min"))


@operators("GatherND ScatterND")
def slices(d: Draft) -> None:
    x = d.floats(*d.shape(2))
    batch = d.size(0, 1) if d.op == "GatherND" and d.opset >= 12 else 0
    depth = d.size(1, x.ndim - batch)
    sizes = x.shape[batch : batch + depth]
    flat = d.random.sample(range(math.prod(sizes)), d.size(1, min(math.prod(sizes), 3)))
    at = np.stack(np.unravel_index(flat, sizes), -1) - d.pick(0, 1) * np.array(sizes)
    updates = None if d.op == "GatherND" else d.floats(len(flat), *x.shape[depth:])
    at = np.broadcast_to(at, x.shape[:batch] + at.shape)
    d.node(x, at, updates, batch_dims=batch, reduction=d.pick(None, "add", "mul", "max", "min"))


@operators("Compress")
def compress(d: Draft) -> None:
    x = d.floats(*d.shape())
    axis = d.axis(x.ndim)
    d.node(x, d.ints(d.size(1, x.shape[axis]), low=0, high=1, dtype=bool), axis=d.maybe(axis))


@operators("OneHot")
def one_hot(d: Draft) -> None:
    at = d.ints(*d.sizes(d.size(1, 2)), low=-5 if d.opset >= 11 else 0, high=5, dtype=d.pick(np.int64, np.float32))
    d.node(at, np.array(d.pick(4, [3])), d.floats(2), axis=d.maybe(d.axis(at.ndim + 1)))


@operators("Range")
def count(d: Draft) -> None:
    dtype = d.pick(np.float32, np.int32, np.int64, np.float64)
    d.node(*(np.array(v, dtype) for v in (d.size(-9, 9) / 2, d.size(-9, 9), d.pick(1, 2.5, -1, -3))))


@operators("EyeLike")
def eye_like(d: Draft) -> None:
    d.node(d.floats(*d.sizes(2)), k=d.maybe(d.size(-4, 4)), dtype=d.maybe(7))


@operators("ReverseSequence")
def reverse_sequence(d: Draft) -> None:
    x, time = d.floats(*d.shape(2)), d.size(0, 1)
    d.node(x, d.ints(x.shape[1 - time], low=1, high=x.shape[time]), time_axis=time, batch_axis=1 - time)


@operators("DepthToSpace SpaceToDepth")
def blocks(d: Draft) -> None:
    block = d.size(1, 3)
    shape = (2, 2 * block * block, 1, 2) if d.op == "DepthToSpace" else (2, 2, block, 2 * block)
    d.node(d.floats(*shape), blocksize=block, mode=d.maybe("CRD"))


@operators("Einsum")
def einsum(d: Draft) -> None:
    sizes = dict(zip("abcd.", d.sizes(5, 1, 3)))
    terms = ["".join(d.random.sample("abcd.", d.size(1, 3))) for _ in range(d.size(1, 3))]
    terms[0] += d.pick("", "", "a")
    labels = sorted(set("".join(terms)) - {"."})
    result = "." * ("." in "".join(terms)) + "".join(d.random.sample(labels, d.size(0, len(labels))))
    equation = (",".join(terms) + d.pick("", "->" + result, "->" + result)).replace(".", "...")
    d.node(*(d.floats(*(sizes[label] for label in term)) for term in terms), equation=equation)


@operators("Det")
def determinant(d: Draft) -> None:
    size = d.size()
    d.node(d.floats(*d.sizes(d.size(0, 2)), size, size) + 4 * np.eye(size, dtype=np.float32))


@operators("DFT")
def dft(d: Draft) -> None:
    x = d.floats(2, d.size(2, 6), d.size(2, 5), d.size(1, 2))
    inverse = d.size(0, 1)
    one_sided = int(x.shape[-1] == 1 and not inverse and d.chance(2))  # onnxruntime has no one-sided inverse
    d.node(x, dft_length=d.maybe(d.size(2, 8)), axis=d.pick(1, 2, -2), inverse=inverse, onesided=one_sided)


@operators("STFT")
def stft(d: Draft) -> None:
    length = d.size(2, 8)
    d.node(
        d.floats(2, 14, 1),
        frame_step=d.size(),
        window=d.maybe(d.floats(length)),
        frame_length=length,
        onesided=d.maybe(0),
    )


@operators("NonMaxSuppression")
def suppress(d: Draft) -> None:
    batch, classes, boxes = d.sizes(2, 1, 2) + [d.size(1, 9)]
    scores = d.numpy.permutation(batch * classes * boxes).astype(np.float32).reshape(batch, classes, boxes) / 16
    d.node(
        d.floats(batch, boxes, 4, low=0.1),
        scores,
        max_output_boxes_per_class=d.pick(None, [2], [10**12], [5]),
        iou_threshold=d.maybe([0.3]),
        score_threshold=d.maybe([0.25]),
        center_point_box=d.maybe(1),
    )
