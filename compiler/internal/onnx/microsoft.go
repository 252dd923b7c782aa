package onnx

import (
	"cmp"
	"slices"

	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/internal/ops"
	"github.com/belay/belay/tensor"
)

// microsoftRules are for the operators that onnxruntime's optimisers and quantisers leave in a model.
// Where its documents are silent, they do what its CPU kernels do.
var microsoftRules = map[string]ruleFunc{
	"Attention":                        packedAttention,
	"BiasAdd":                          sum,
	"BiasGelu":                         biased(ops.Gelu),
	"BiasSplitGelu":                    biasSplitGelu,
	"CausalConvWithState":              causalConvWithState,
	"DequantizeLinear":                 dequantizeLinear,
	"DynamicQuantizeLSTM":              dynamicQuantizeLSTM,
	"DynamicQuantizeMatMul":            dynamicQuantizeMatMul,
	"EmbedLayerNormalization":          embedLayerNormalization,
	"FastGelu":                         biased(ops.GeluTanh),
	"FusedConv":                        fusedConv,
	"FusedGemm":                        fusedGemm,
	"FusedMatMul":                      fusedMatMul,
	"GatherBlockQuantized":             gatherBlockQuantized,
	"GatherND":                         gatherND,
	"Gelu":                             activation(ops.Gelu),
	"GemmFastGelu":                     gemmFastGelu,
	"GridSample":                       gridSample,
	"GroupNorm":                        fusedGroupNorm,
	"GroupQueryAttention":              groupQueryAttention,
	"LinearAttention":                  linearAttention,
	"MatMulIntegerToFloat":             matMulIntegerToFloat,
	"MatMulNBits":                      matMulNBits,
	"MultiHeadAttention":               multiHeadAttention,
	"NhwcConv":                         nhwcConv,
	"NhwcMaxPool":                      nhwcMaxPool,
	"QAttention":                       quantizedAttention,
	"QEmbedLayerNormalization":         quantizedEmbedLayerNormalization,
	"QGemm":                            qGemm,
	"QLinearAdd":                       qLinearBinary(ops.Add),
	"QLinearAveragePool":               qLinearUnary(qLinearAveragePool),
	"QLinearConcat":                    qLinearConcat,
	"QLinearConv":                      qLinearConv,
	"QLinearGlobalAveragePool":         qLinearUnary(qLinearGlobalAveragePool),
	"QLinearLeakyRelu":                 qLinearUnary(qLinearLeakyRelu),
	"QLinearMul":                       qLinearBinary(ops.Mul),
	"QLinearReduceMean":                qLinearUnary(qLinearReduceMean),
	"QLinearSigmoid":                   qLinearUnary(qLinearSigmoid),
	"QLinearSoftmax":                   qLinearUnary(qLinearSoftmax),
	"QLinearWhere":                     qLinearWhere,
	"QuantizeLinear":                   quantizeLinear,
	"QuickGelu":                        withAlpha(ops.Swish, 1.702),
	"RotaryEmbedding":                  positionalRotaryEmbedding,
	"SkipGroupNorm":                    skipGroupNorm,
	"SkipLayerNormalization":           skipLayerNormalization,
	"SkipSimplifiedLayerNormalization": skipSimplifiedLayerNormalization,
	"TransposeMatMul":                  fusedMatMul,
	"Trilu":                            trilu,
	"UnfoldTensor":                     unfoldTensor,
}

// biased is the rule of an activation that adds a bias first, if it has one.
func biased(kind ops.ActivationKind) ruleFunc {
	return func(n *node) []*ir.Value {
		return n.narrow(n.Add(ops.Activation{Kind: kind}, n.addAny(n.widen(n.in(0)), n.maybe(1))), n.in(0))
	}
}

func biasSplitGelu(n *node) []*ir.Value {
	x := n.addAny(n.widen(n.in(0)), n.in(1))
	half := n.div(n.size(x, -1), ir.Ints(2))
	gate := n.Add(ops.Activation{Kind: ops.Gelu}, n.slice(x, -1, half, toEnd))
	return n.narrow(n.mul(n.slice(x, -1, 0, half), gate), n.in(0))
}

func gemmFastGelu(n *node) []*ir.Value {
	y := n.multiply(ops.MatMul{}, n.floating(0), n.in(1), nil, nil)
	return n.Emit(ops.Activation{Kind: ops.GeluTanh}, n.addAny(y, n.maybe(2)))
}

// activate applies the function that the attribute "activation" names, with the given parameters.
func (n *node) activate(x *ir.Value, parameters ...float32) *ir.Value {
	ir.Require(x.DType.IsFloat(), "the input is %v, want a floating type", x.Type)
	parameters = append(slices.Clone(parameters), 0, 0)
	f := ops.GateFunction{Name: n.text("activation", ""), Alpha: parameters[0], Beta: parameters[1]}
	switch _, known := gateParameters[f.Name]; {
	case known:
		return f.Apply(n.Builder, x)
	case f.Name == "Clip":
		return n.Add(ops.Clip{}, x, ops.Like(x, float64(f.Alpha)), ops.Like(x, float64(f.Beta)))
	case f.Name != "":
		unsupported("activation %q is not supported", f.Name)
	}
	return x
}

func fusedConv(n *node) []*ir.Value {
	return one(n.activate(n.addAny(conv(n)[0], n.maybe(3)), n.floats("activation_params")...))
}

func fusedGemm(n *node) []*ir.Value {
	y := gemm(n)[0]
	return one(n.activate(y, float32(n.float("activation_alpha", 0)), float32(n.float("activation_beta", 0))))
}

func fusedMatMul(n *node) []*ir.Value {
	operand := func(i int, batchFirst string) *ir.Value {
		if n.flag(batchFirst, false) {
			return n.moveAxis(n.in(i), 0, -2)
		}
		return n.in(i)
	}
	op := ops.MatMul{TransposeA: n.flag("transA", false), TransposeB: n.flag("transB", false)}
	alpha, x := n.float("alpha", 1), n.floating(0)
	if alpha != 1 && x.DType != ops.Wide(x.DType) {
		op.Result = ops.Wide(x.DType)
	}
	return n.narrow(n.times(n.multiply(op, operand(0, "transBatchA"), operand(1, "transBatchB"), nil, nil), alpha), x)
}

func nhwcConv(n *node) []*ir.Value {
	y := n.convolve(n.moveAxis(n.floating(0), -1, 1), n.moveAxis(n.in(1), -1, 1), n.maybe(2), nil, nil)
	return one(n.moveAxis(y, 1, -1))
}

func nhwcMaxPool(n *node) []*ir.Value {
	x, op := n.moveAxis(n.in(0), -1, 1), ops.MaxPool{}
	op.Window, op.Kernel = n.poolWindow(x)
	return one(n.moveAxis(n.Add(op, x), 1, -1))
}

// unfoldTensor is PyTorch's Tensor.unfold: an axis counts windows, whose elements lie along a new last axis.
func unfoldTensor(n *node) []*ir.Value {
	x, size, step := n.in(0), n.count("size"), n.int("step", 1)
	ir.Require(0 < step && step <= maxCount, "attribute \"step\" is %d, want 1 to %d", step, maxCount)
	axis := ops.Axis(n.int("dim", -1)).In(rank(x))
	length, static := x.Dim(axis).Int()
	ir.Require(!static || size <= length, "attribute \"size\" is %d, but axis %d has %d elements", size, axis, length)
	// There is always a window, so that an open axis which is too short for one fails in the Gather.
	last := n.Add(ops.Max, n.plus(n.size(x, axis), -float64(size)), ir.Int(0))
	starts := n.times(n.iota(n.plus(n.div(last, ir.Ints(step)), 1)), float64(step))
	positions := n.add(n.unsqueeze(starts, 1), n.iota(ir.Ints(size)))
	return one(n.moveAxis(n.Add(ops.Gather{Axis: ops.Axis(axis)}, x, positions), axis+1, -1))
}

func fusedGroupNorm(n *node) []*ir.Value {
	channels := 1
	if n.flag("channels_last", true) {
		channels = -1
	}
	return one(n.activatedGroupNorm(n.floating(0), channels))
}

// skipGroupNorm first adds a bias, and an image or a row of channels for each sample.
func skipGroupNorm(n *node) []*ir.Value {
	if !n.flag("channels_last", true) {
		unsupported("attribute \"channels_last\" must be 1")
	}
	x, skip := n.ranked(0, 4), n.ranked(3, 2, 4)
	if skip.Rank() == 2 {
		skip = n.unsqueeze(skip, 1, 2)
	}
	total := n.addAny(n.widen(x), skip, n.maybe(4))
	return []*ir.Value{n.cast(n.activatedGroupNorm(total, -1), x.DType), n.cast(total, x.DType)}
}

func (n *node) activatedGroupNorm(x *ir.Value, channels int) *ir.Value {
	y := n.groupNorm(n.moveAxis(x, channels, 1), n.in(1), n.in(2), n.count("groups"), n.epsilon(1e-5))
	if n.flag("activation", false) {
		y = n.Add(ops.Activation{Kind: ops.Swish, Alpha: 1}, y)
	}
	return n.moveAxis(y, 1, channels)
}

// skipEpsilon is the default epsilon of the normalisations that add first.
const skipEpsilon = 1e-12

func skipLayerNormalization(n *node) []*ir.Value {
	x := n.floating(0)
	total := n.addAny(n.widen(x), n.in(1), n.maybe(4))
	op := ops.LayerNorm{Axis: ops.Axis(-1).Of(total.Type), Epsilon: n.epsilon(skipEpsilon)}
	op.Statistics = n.wants(1) || n.wants(2)
	results := append(n.Emit(op, present(total, n.in(2), n.maybe(3))...), nil, nil)
	return []*ir.Value{n.cast(results[0], x.DType), results[1], results[2], n.cast(total, x.DType)}
}

func skipSimplifiedLayerNormalization(n *node) []*ir.Value {
	x := n.floating(0)
	total := n.addAny(n.widen(x), n.in(1), n.maybe(3))
	y := n.Add(ops.RMSNorm{Axis: ops.Axis(-1).Of(total.Type), Epsilon: n.epsilon(skipEpsilon)}, total, n.in(2))
	return []*ir.Value{n.cast(y, x.DType), nil, nil, n.cast(total, x.DType)}
}

func embedLayerNormalization(n *node) []*ir.Value {
	n.ignore("mask_index_type")
	dtype := n.floating(2).DType
	results := n.embed(n.maybe(8), func(_ int, v *ir.Value) *ir.Value { return n.widen(v) })
	return []*ir.Value{n.cast(results[0], dtype), results[1], n.cast(results[2], dtype)}
}

// embed normalises the sum of the embeddings of words, positions and segments. It also gives the lengths that the
// mask tells, and the sum. The function real gives the numbers that part of input i stands for.
func (n *node) embed(positions *ir.Value, real func(i int, v *ir.Value) *ir.Value) []*ir.Value {
	tokens := n.ranked(0, 2)
	lookUp := func(i int, at *ir.Value) *ir.Value { return real(i, n.Add(ops.Gather{}, n.in(i), at)) }
	total := n.add(lookUp(2, tokens), lookUp(3, cmp.Or(positions, n.iota(n.size(tokens, 1)))))
	if segments := n.maybe(1); segments != nil {
		total = n.add(total, lookUp(4, segments))
	}
	y := n.Add(ops.LayerNorm{Axis: 2, Epsilon: n.epsilon(skipEpsilon)}, total, real(5, n.in(5)), real(6, n.in(6)))
	lengths := n.expand(zeroOf(tensor.Int32), n.size(tokens, 0))
	if mask := n.maybe(7); mask != nil {
		lengths = n.reduce(ops.ReduceSum, n.cast(n.equal(n.int64s(mask), ir.Int(1)), tensor.Int32), false, 1)
	}
	return []*ir.Value{y, lengths, total}
}
