"""Cases of the operators that onnxruntime's optimisers leave in a model."""

import numpy as np
from draft import MICROSOFT, Array, Draft, operators
from layers import window


@operators("Gelu QuickGelu FastGelu BiasGelu", MICROSOFT)
def gelu(d: Draft) -> None:
    biased = d.op == "BiasGelu" or d.op == "FastGelu" and d.chance(2)
    d.node(d.floats(2, 3, 4), d.floats(4) if biased else None, alpha=d.maybe(1.5) if d.op == "QuickGelu" else None)


@operators("FusedConv", MICROSOFT)
def conv(d: Draft) -> None:
    options = window(d, 2)
    activation, parameters = d.pick(
        ("Relu", None),
        ("Tanh", None),
        ("Sigmoid", None),
        ("LeakyRelu", [0.25]),
        ("Clip", [-1.0, 2.0]),
        ("HardSigmoid", [0.25, 0.5]),
    )
    w = d.floats(2, 2, *options["kernel_shape"])
    d.node(
        d.floats(1, 2, 5, 6), w, d.maybe(d.floats(2)), activation=activation, activation_params=parameters, **options
    )


@operators("FusedGemm", MICROSOFT)
def gemm(d: Draft) -> None:
    activation = d.pick("Relu", "Tanh", "LeakyRelu", "HardSigmoid", "Elu", "Softplus", "Softsign", "ThresholdedRelu")
    d.node(
        d.floats(3, 3),
        d.floats(3, 3),
        d.floats(3),
        transA=d.maybe(1),
        transB=d.maybe(1),
        alpha=d.maybe(0.5),
        activation=activation,
        activation_alpha=0.25,
        activation_beta=0.5,
    )


@operators("FusedMatMul", MICROSOFT)
def mat_mul(d: Draft) -> None:
    flags = {name: d.maybe(1) for name in ("transA", "transB", "transBatchA", "transBatchB")}
    d.node(d.floats(2, 2, 2, 2), d.floats(2, 2, 2, 2), outputs=1, alpha=d.maybe(0.5), **flags)


@operators("SkipLayerNormalization SkipSimplifiedLayerNormalization", MICROSOFT)
def skip_norm(d: Draft) -> None:
    optional = [d.maybe(d.floats(4)) for _ in range(1 + (d.op == "SkipLayerNormalization"))]
    skip = d.floats(*d.pick((2, 3, 4), (1, 3, 4), (3, 4)))
    d.node(d.floats(2, 3, 4), skip, d.floats(4), *optional, epsilon=d.maybe(0.1))


@operators("EmbedLayerNormalization", MICROSOFT)
def embed(d: Draft) -> None:
    ids, segments, at = (d.ints(2, 3, low=0, high=high, dtype=np.int32) for high in (4, 1, 3))
    segmented, mask = d.chance(2), np.array([[1, 1, 0], [1, 1, 1]], np.int32)
    d.node(
        ids,
        segments if segmented else None,
        d.floats(5, 4),
        d.floats(4, 4),
        d.floats(2, 4) if segmented else None,
        d.floats(4),
        d.floats(4),
        d.maybe(mask),
        d.maybe(at),
        outputs=d.size(2, 3),
    )


def padding_mask(d: Draft, queries: int, keys: int) -> Array | None:
    ends = d.ints(2, low=1, high=keys, dtype=np.int32)
    flags = (np.arange(keys) < ends[:, None]).astype(np.int32)
    return d.pick(None, ends, flags, np.broadcast_to(flags[:, None], (2, queries, keys)))


@operators("Attention", MICROSOFT)
def attention(d: Draft) -> None:
    steps, past = d.size(1, 3), d.size(0, 2)
    widths = [4, 4, 4 if past else d.pick(4, 6)]
    d.node(
        d.floats(2, steps, 3),
        d.floats(3, sum(widths)),
        d.floats(sum(widths)),
        padding_mask(d, steps, past + steps),
        d.floats(2, 2, 2, past, 2) if past else None,
        None if past else d.maybe(d.floats(d.size(1, 2), 2, steps, steps)),
        outputs=1 + bool(past),
        num_heads=2,
        unidirectional=d.maybe(1),
        scale=d.maybe(0.25),
        qkv_hidden_sizes=widths,
    )


@operators("MultiHeadAttention", MICROSOFT)
def multi_head(d: Draft) -> None:
    steps, past = d.size(1, 3), d.size(0, 2)
    keys = d.pick(steps, d.size(1, 3))
    cache = [d.floats(2, 2, past, 2) for _ in range(2 if past else 0)]
    d.node(
        d.floats(2, steps, 4),
        d.floats(2, keys, 4),
        d.floats(2, keys, 4),
        d.maybe(d.floats(12)),
        padding_mask(d, steps, past + keys),
        d.maybe(d.floats(d.size(1, 2), 2, steps, past + keys)),
        *cache,
        outputs=1 + len(cache),
        num_heads=2,
        unidirectional=d.maybe(1) if keys == steps else None,
        scale=d.maybe(0.25),
    )


@operators("GroupQueryAttention", MICROSOFT)
def group_query(d: Draft) -> None:
    steps, past, shared, rotary = d.size(1, 3), d.size(0, 2), d.size(1, 2), d.size(0, 1)
    batch, total = 1 if past and steps > 1 else 2, past + steps
    qkv: list[Array | None] = [d.floats(batch, steps, 16 * heads) for heads in (2, shared, shared)]
    if d.chance(2):
        qkv = [d.floats(batch, steps, 16 * (2 + 2 * shared)), None, None]
    d.node(
        *qkv,
        *(d.floats(batch, shared, past, 16) for _ in range(2)),
        np.full(batch, total - 1, np.int32),
        np.array(total, np.int32),
        *(d.floats(6, 8, low=-1, high=1) for _ in range(2 * rotary)),
        outputs=3,
        num_heads=2,
        kv_num_heads=shared,
        do_rotary=rotary,
        rotary_interleaved=d.maybe(1),
        local_window_size=d.maybe(2),
        softcap=d.maybe(1.5),
        scale=d.maybe(0.125),
        smooth_softmax=d.maybe(1),
    )


@operators("RotaryEmbedding", MICROSOFT)
def rotary(d: Draft) -> None:
    half, at = d.pick(2, 4), d.pick(d.ints(2, 3, low=0, high=4), d.ints(1, low=0, high=2))
    partial = {"rotary_embedding_dim": 4, "num_heads": 2} if half == 2 else {}
    x = d.floats(*d.pick((2, 2, 3, 8), (2, 3, 16)))
    d.node(x, at, d.floats(5, half), d.floats(5, half), outputs=1, interleaved=d.maybe(1), **partial)


@operators("UnfoldTensor", MICROSOFT)
def unfold(d: Draft) -> None:
    shape = d.sizes(d.size(1, 3), 2, 7)
    dim = d.maybe(d.size(-len(shape), len(shape) - 1))
    size = d.size(1, shape[-1 if dim is None else dim])
    d.node(d.numbers(*shape), dim=dim, size=size, step=d.maybe(d.size()))
