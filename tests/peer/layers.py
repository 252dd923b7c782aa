"""Cases of products, windows, normalisations, resampling and recurrences."""

import math
from typing import Any

import numpy as np
from draft import MICROSOFT, Array, Draft, operators

GATES = ("Relu", "Tanh", "Sigmoid", "Softsign", "Softplus", "LeakyRelu", "Elu", "HardSigmoid", "Affine", "ScaledTanh")


def window(d: Draft, spatial: int, dilated: bool = True) -> dict[str, Any]:
    kernel = d.sizes(spatial, 1, 3)
    options: dict[str, Any] = {"kernel_shape": kernel, "strides": d.maybe(d.sizes(spatial, 1, 3))}
    if d.chance(3):  # onnxruntime pads by a negative number where a kernel is below its stride
        options["kernel_shape"] = list(map(max, kernel, options["strides"] or kernel))
        return options | {"auto_pad": d.pick("VALID", "SAME_UPPER", "SAME_LOWER")}
    dilations = d.maybe(d.sizes(spatial, 1, 2)) if dilated else None
    return options | {"pads": d.maybe([d.size(0, k - 1) for k in kernel * 2]), "dilations": dilations}


def image(d: Draft, channels: int) -> list[int]:
    spatial = d.pick(1, 2, 2, 2, 3)
    return [1, channels, 5, 5, 5] if spatial == 3 else [d.size(1, 2), channels, *d.sizes(spatial, 5, 7)]


@operators("Conv")
def conv(d: Draft) -> None:
    groups, inputs, outputs = d.sizes(3, 1, 2)
    x = d.floats(*image(d, groups * inputs))
    options = window(d, x.ndim - 2)
    w = d.floats(groups * outputs, inputs, *options["kernel_shape"])
    d.node(x, w, d.maybe(d.floats(groups * outputs)), group=groups, **options)


@operators("ConvTranspose")
def conv_transpose(d: Draft) -> None:
    groups, inputs, outputs = d.sizes(3, 1, 2)
    x = d.floats(1, groups * inputs, *d.sizes(d.pick(1, 2, 2, 3), 2, 3))
    options = window(d, x.ndim - 2)
    strides = options["strides"] or [1] * (x.ndim - 2)
    if d.chance(3):
        options["output_shape"] = [size * stride - d.size(0, 1) for size, stride in zip(x.shape[2:], strides)]
    extra = d.maybe([d.size(0, stride - 1) for stride in strides])
    w = d.floats(groups * inputs, outputs, *options["kernel_shape"])
    d.node(x, w, d.maybe(d.floats(groups * outputs)), group=groups, output_padding=extra, **options)


@operators("MaxPool AveragePool LpPool")
def pool(d: Draft) -> None:
    x = d.floats(*image(d, 2))
    ceil = d.maybe(1)
    padded = d.maybe(1) if d.opset >= 19 or not ceil else None  # before, onnxruntime counts what overhangs the pads
    d.node(
        x,
        outputs=1 + (d.op == "MaxPool" and d.opset >= 8 and d.chance(2)),
        ceil_mode=ceil,
        p=d.maybe(3),
        count_include_pad=padded,
        storage_order=d.maybe(1),
        **window(d, x.ndim - 2),
    )


@operators("GlobalAveragePool GlobalMaxPool GlobalLpPool MeanVarianceNormalization")
def global_pool(d: Draft) -> None:
    d.node(d.floats(2, 2, 3, d.size(2, 4)), p=d.maybe(3), axes=d.maybe([1, 2]))


@operators("MaxRoiPool RoiAlign")
def regions(d: Draft) -> None:
    x, corners = d.floats(2, 2, 6, 7), d.floats(3, 2, low=-1, high=5)
    boxes = np.concatenate([corners, corners + d.floats(3, 2, low=0, high=4)], 1)
    batches, scale = d.ints(3, low=0, high=1), d.maybe(0.75)
    if d.op == "MaxRoiPool":
        d.node(x, np.column_stack([batches, boxes]).astype(np.float32), pooled_shape=d.sizes(2), spatial_scale=scale)
        return
    d.node(
        x,
        boxes,
        batches,
        output_height=d.size(),
        output_width=d.size(),
        sampling_ratio=d.maybe(2),
        mode=d.maybe("max"),
        spatial_scale=scale,
        coordinate_transformation_mode=d.maybe("output_half_pixel"),
    )


@operators("Col2Im")
def col2im(d: Draft) -> None:
    sizes, block, strides, pads = d.sizes(2, 3, 5), d.sizes(2, 1, 2), d.sizes(2, 1, 2), d.sizes(4, 0, 1)
    counts = [(sizes[i] + pads[i] + pads[2 + i] - block[i]) // strides[i] + 1 for i in range(2)]
    x = d.floats(2, 2 * block[0] * block[1], counts[0] * counts[1])
    d.node(x, image_shape=sizes, block_shape=block, strides=strides, pads=pads)


@operators("MatMul")
def mat_mul(d: Draft) -> None:
    batch, (m, k, n) = d.sizes(2, 1, 3), d.sizes(3)
    left, right = d.pick([k], [*d.partner(batch), m, k]), d.pick([k], [k, n], [*d.partner(batch), k, n])
    dtype = d.pick(np.float32, np.float64, np.int32, np.int64)
    d.node(d.ints(*left, dtype=dtype), d.ints(*right, dtype=dtype))


@operators("Gemm")
def gemm(d: Draft) -> None:
    (m, k, n), (a, b) = d.sizes(3), d.sizes(2, 0, 1)
    d.node(
        d.floats(*[(m, k), (k, m)][a]),
        d.floats(*[(k, n), (n, k)][b]),
        None if d.opset >= 11 and d.chance(3) else d.floats(*d.partner([m, n])),
        transA=a,
        transB=b,
        alpha=d.maybe(0.5),
        beta=d.pick(None, 0.0, 2.0),
    )


@operators("BatchNormalization InstanceNormalization LRN")
def per_channel(d: Draft) -> None:
    x = d.floats(2, 3, *d.sizes(d.size(1, 3), 2, 3))
    spatial = d.op != "BatchNormalization" or d.opset >= 9 or d.chance(2)
    count = {"BatchNormalization": 4, "InstanceNormalization": 2, "LRN": 0}[d.op]
    vectors = [d.floats(*x.shape[1 : 2 if spatial else None], low=0.5) for _ in range(count)]
    d.node(
        x,
        *vectors,
        epsilon=d.maybe(0.1),
        spatial=int(spatial),
        is_test=1,
        size=d.pick(1, 3, 5),
        alpha=d.maybe(0.5),
        beta=d.maybe(0.5),
        bias=d.maybe(2.0),
    )


@operators("LayerNormalization RMSNormalization SimplifiedLayerNormalization")
def layer_norm(d: Draft) -> None:
    x = d.floats(*d.sizes(d.size(1, 3), 3, 4))
    axis, full = d.axis(x.ndim), d.op == "LayerNormalization"
    bias = d.maybe(d.floats(*x.shape[axis:])) if full else None
    d.node(x, d.floats(*x.shape[axis:]), bias, outputs=d.size(1, 3) if full else 1, axis=axis, epsilon=d.maybe(0.1))


@operators("GroupNormalization")
def group_norm(d: Draft) -> None:
    d.opset = 21
    d.node(d.floats(2, 6, *d.sizes(d.size(1, 2), 3, 4)), d.floats(6), d.floats(6), num_groups=d.pick(1, 2, 3, 6))


@operators("Resize Upsample")
def resize(d: Draft) -> None:
    d.opset = d.pick(7, 9) if d.op == "Upsample" else d.opset
    x = d.floats(1, 2, *d.sizes(2, 2, 6))
    factors = (1.0, 2.0, 3.0, 1.5, 2.25) + (() if d.op == "Upsample" else (0.5, 0.75))
    scales, sizes = [1.0, 1.0, d.pick(*factors), d.pick(*factors)], [1, 2, *d.sizes(2, 1, 9)]
    by_size, cut = d.opset >= 11 and d.chance(2), 2 * (d.opset >= 18 and d.chance(2))
    mode = d.pick("nearest", "linear", "cubic" if d.opset >= 11 else None)
    policy = d.pick(None, "not_larger", "not_smaller") if by_size and cut else None
    coordinates = d.pick(
        None,
        "pytorch_half_pixel",
        "align_corners",
        "asymmetric",
        "tf_crop_and_resize",
        "half_pixel_symmetric" if d.opset >= 19 else "tf_half_pixel_for_nn" if d.opset < 13 else None,
    )
    # Where a scale leaves a fraction of a position, onnxruntime drops that first, and ONNX's tests do not.
    whole = coordinates in ("align_corners", "tf_crop_and_resize")
    scales = [float(math.ceil(scale)) for scale in scales] if whole else scales
    if coordinates == "tf_crop_and_resize":  # onnxruntime does not crop an axis that keeps its size
        scales[2:], sizes[2:] = d.pick([2.0, 3.0], [3.0, 2.0]), [size + d.pick(-1, 2) for size in x.shape[2:]]
    empty = np.zeros(0, np.float32) if d.opset < 13 else None
    roi = [0.0, 0.0, 0.125, -0.25][cut:] + [1.0, 1.0, 0.875, 0.75][cut:]
    d.node(
        x,
        roi=roi if coordinates == "tf_crop_and_resize" else empty,
        scales=empty if by_size else scales[cut:],
        sizes=sizes[cut:] if by_size else None,
        axes=[2, 3] if cut else None,
        mode=mode,
        cubic_coeff_a=d.maybe(-0.5),
        coordinate_transformation_mode=coordinates,
        nearest_mode=d.pick(None, "floor", "ceil", "round_prefer_ceil"),
        exclude_outside=d.maybe(1) if mode == "cubic" else None,
        extrapolation_value=d.maybe(9.0),
        antialias=d.maybe(1) if mode != "nearest" and not policy else None,
        keep_aspect_ratio_policy=None if whole else policy,
    )


@operators("GridSample")
def grid_sample(d: Draft) -> None:
    spatial, prefix = (2, "bi") if d.opset < 20 else (d.size(2, 3), "")
    d.node(
        d.floats(2, 2, *d.sizes(spatial, 2, 4)),
        d.floats(2, *d.sizes(spatial, 1, 3), spatial) + np.float32(0.003),
        mode=d.pick(prefix + "linear", "nearest", prefix + "cubic"),
        align_corners=d.maybe(1),
        padding_mode=d.pick(None, "border", "reflection"),
    )


@operators("AffineGrid")
def affine_grid(d: Draft) -> None:
    spatial = d.size(2, 3)
    d.node(d.floats(2, spatial, spatial + 1), size=[2, 1, *d.sizes(spatial, 2, 4)], align_corners=d.maybe(1))


@operators("RNN GRU LSTM")
@operators("DynamicQuantizeLSTM", MICROSOFT)
def recurrent(d: Draft) -> None:
    gates, functions, states = {"RNN": (1, 1, 1), "GRU": (3, 2, 1)}.get(d.op, (4, 3, 2))
    (steps, batch, inputs, hidden), direction = d.sizes(4), d.pick("forward", "reverse", "bidirectional")
    count = 1 + (direction == "bidirectional")
    options: dict[str, Any] = {"direction": direction, "hidden_size": hidden, "clip": d.maybe(0.75)}
    if d.chance(2):
        options["activations"] = [d.pick(*GATES) for _ in range(functions * count)]
        if "Softplus" in options["activations"]:  # onnxruntime's overflows
            options["clip"] = 0.75
        options["activation_alpha"] = [0.25] * functions * count
        options["activation_beta"] = [0.5] * functions * count
    weights = [d.floats(count, gates * hidden, size, low=-1, high=1) for size in (inputs, hidden)]
    rest = [d.floats(count, 2 * gates * hidden), d.ints(batch, low=1, high=steps, dtype=np.int32)]
    rest += [d.floats(count, batch, hidden) for _ in range(states)] + [d.floats(count, 3 * hidden)] * (states - 1)
    scales: list[Array] = []
    if d.domain:
        rest[1].fill(steps)  # past a sample's length, what onnxruntime's ranges cover is left over from before
        weights = [(w.transpose(0, 2, 1) * 64).astype(np.int8) for w in weights]
        shape = d.pick((count,), (count, gates * hidden))
        scales = [d.floats(*shape, low=0.5) / 64, np.zeros(shape, np.int8)] * 2
    else:
        options["linear_before_reset"] = d.maybe(1)
    d.node(
        d.floats(steps, batch, inputs),
        *weights,
        *(d.maybe(v) for v in rest),
        *scales,
        outputs=1 + states,
        input_forget=d.maybe(1),
        **options,
    )


@operators("NegativeLogLikelihoodLoss SoftmaxCrossEntropyLoss")
def loss(d: Draft) -> None:
    rest = d.sizes(d.size(0, 2))
    d.node(
        d.floats(4, 3, *rest),
        d.ints(4, *rest, low=0, high=2),
        d.maybe(d.floats(3, low=0.5)),
        ignore_index=d.maybe(1),
        reduction=d.pick(None, "sum", "none"),
    )


@operators("Attention")
def attention(d: Draft) -> None:
    batch, shared, group, queries, keys, past = d.sizes(6, 1, 2)
    heads, past, packed = shared * group, past * d.size(0, 1), d.chance(2)
    q, k, v = (
        d.floats(*((batch, steps, count * 4) if packed else (batch, count, steps, 4)))
        for steps, count in ((queries, heads), (keys, shared), (keys, shared))
    )
    mask = d.floats(*d.pick((), (batch, 1), (1, heads)), queries, past + keys)
    cache = [d.floats(batch, shared, past, 4) for _ in range(2 if past else 0)]
    chosen = d.pick(None, mask, (mask > 0) | (np.arange(past + keys) == 0))
    causal = d.maybe(1) if queries > 1 or keys == 1 else None  # onnxruntime lets a single query see every key
    cap = d.maybe(1.5) if chosen is None and not causal else None  # onnxruntime caps after masking, and ONNX before
    d.node(
        q,
        k,
        v,
        chosen,
        *cache,
        outputs=1 + len(cache),
        q_num_heads=heads if packed else None,
        kv_num_heads=shared if packed else None,
        is_causal=causal,
        scale=d.maybe(0.25),
        softcap=cap,
    )


@operators("RotaryEmbedding")
def rotary(d: Draft) -> None:
    half, at = d.pick(2, 4), d.maybe(d.ints(2, 3, low=0, high=4))
    tables = [d.floats(*((2, 3) if at is None else (5,)), half) for _ in range(2)]
    x = d.floats(*d.pick((2, 2, 3, 8), (2, 3, 16)))
    d.node(x, *tables, at, interleaved=d.maybe(1), rotary_embedding_dim=2 * half % 8, num_heads=2)
