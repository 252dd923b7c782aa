package onnx

import (
	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/internal/ops"
	"github.com/belay/belay/tensor"
)

// withAlpha is the rule of an activation whose one parameter is the attribute "alpha".
func withAlpha(kind ops.ActivationKind, fallback float32) ruleFunc {
	return func(n *node) []*ir.Value {
		return n.Emit(ops.Activation{Kind: kind, Alpha: float32(n.float("alpha", fallback))}, n.in(0))
	}
}

func activation(kind ops.ActivationKind) ruleFunc { return unary(ops.Activation{Kind: kind}) }

func hardSigmoid(n *node) []*ir.Value {
	alpha, beta := n.float("alpha", 0.2), n.float("beta", 0.5)
	return n.Emit(ops.Activation{Kind: ops.HardSigmoid, Alpha: float32(alpha), Beta: float32(beta)}, n.in(0))
}

func selu(n *node) []*ir.Value {
	var alpha, gamma float32 = 1.67326319217681884765625, 1.05070102214813232421875
	if n.opset < 6 {
		alpha, gamma = 1.6732, 1.0507
	}
	op := ops.Activation{Kind: ops.Selu, Alpha: float32(n.float("alpha", alpha)),
		Beta: float32(n.float("gamma", gamma))}
	return n.Emit(op, n.in(0))
}

func gelu(n *node) []*ir.Value {
	kind := choice(n, "approximate", "none", map[string]ops.ActivationKind{"none": ops.Gelu, "tanh": ops.GeluTanh})
	return n.Emit(ops.Activation{Kind: kind}, n.in(0))
}

func pRelu(n *node) []*ir.Value {
	x, slope := n.in(0), n.in(1)
	if slope.Count().Is(1) {
		slope = n.scalar(slope)
	} else if n.opset < 7 && slope.Rank() == 1 && rank(x) > 2 { // one slope for each channel
		slope = n.along(slope, x, 1)
	}
	return n.Emit(ops.PRelu{}, x, slope)
}

func clip(n *node) []*ir.Value {
	x := n.in(0)
	if n.opset >= 11 {
		return n.Emit(ops.Clip{}, x, n.scalar(n.maybe(1)), n.scalar(n.maybe(2)))
	}
	bound := func(name string) *ir.Value {
		if !n.has(name) {
			return nil
		}
		return n.cast(ir.Scalar(tensor.Float32, n.float(name, 0)), x.DType)
	}
	return n.Emit(ops.Clip{}, x, bound("min"), bound("max"))
}

func thresholdedRelu(n *node) []*ir.Value {
	x := n.floating(0)
	wide := n.widen(x)
	return one(n.where(n.less(ops.Like(wide, n.float("alpha", 1)), wide), x, zeroOf(x.DType)))
}

func shrink(n *node) []*ir.Value {
	x, bias, threshold := n.real(n.in(0)), n.float("bias", 0), n.float("lambd", 0.5)
	above := n.where(n.less(ops.Like(x, threshold), x), n.plus(x, -bias), zeroOf(x.DType))
	return n.narrow(n.where(n.less(x, ops.Like(x, -threshold)), n.plus(x, bias), above), n.in(0))
}

// laneFunc applies an operator that works along an axis.
type laneFunc func(b builder, x *ir.Value, axis ops.Axis) *ir.Value

func lanewise(apply laneFunc) ruleFunc {
	return func(n *node) []*ir.Value {
		axis := -1
		if n.opset < 13 {
			axis = 1
		}
		return one(n.overLanes(apply, n.floating(0), n.int("axis", axis), n.opset))
	}
}

// overLanes applies an operator as an opset does. Before 13, the axis stands for itself and all after it.
func (b builder) overLanes(apply laneFunc, x *ir.Value, axis, opset int) *ir.Value {
	if opset >= 13 || axis == -1 || !x.Unranked && axis == x.Rank()-1 {
		return apply(b, x, ops.Axis(axis).Of(x.Type))
	}
	ir.Require(x.Unranked || -x.Rank() <= axis && axis <= x.Rank(), "axis %d is out of range for rank %d",
		axis, x.Rank())
	return b.reshape(apply(b, b.flatten(x, axis), 1), b.shape(x))
}

func softmax(b builder, x *ir.Value, axis ops.Axis) *ir.Value {
	return b.Add(ops.Softmax{Axis: axis}, x)
}

func logSoftmax(b builder, x *ir.Value, axis ops.Axis) *ir.Value {
	return b.Add(ops.Softmax{Axis: axis, Log: true}, x)
}

func hardmax(b builder, x *ir.Value, axis ops.Axis) *ir.Value {
	if x.Count().Is(0) {
		return x
	}
	first := b.Add(ops.ArgReduce{Axis: axis, KeepDims: true}, x)
	return b.cast(b.equal(first, b.positions(x, int(axis))), x.DType)
}
