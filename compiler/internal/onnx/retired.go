package onnx

import (
	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/internal/ops"
	"github.com/belay/belay/tensor"
)

// retiredRules are for the experimental operators that ONNX dropped in 2019. Published models still hold them.
var retiredRules = map[string]ruleFunc{
	"Affine":             gateFunction,
	"ConstantFill":       constantFill,
	"Crop":               crop,
	"DynamicSlice":       dynamicSlice,
	"ImageScaler":        imageScaler,
	"ParametricSoftplus": parametricSoftplus,
	"Scale":              scaleBy,
	"ScaledTanh":         gateFunction,
}

// gateFunction applies the function that recurrent cells know by the operator's name.
func gateFunction(n *node) []*ir.Value {
	x, defaults := n.floating(0), gateParameters[n.Origin.Type]
	f := ops.GateFunction{
		Name: n.Origin.Type, Alpha: float32(n.float("alpha", defaults[0])), Beta: float32(n.float("beta", defaults[1])),
	}
	return n.narrow(f.Apply(n.Builder, n.widen(x)), x)
}

func parametricSoftplus(n *node) []*ir.Value {
	n.need("alpha", "beta")
	y := n.Add(ops.Softplus, n.times(n.widen(n.floating(0)), n.float("beta", 1)))
	return n.narrow(n.times(y, n.float("alpha", 1)), n.in(0))
}

func scaleBy(n *node) []*ir.Value {
	return n.narrow(n.times(n.widen(n.floating(0)), n.float("scale", 1)), n.in(0))
}

func imageScaler(n *node) []*ir.Value {
	y := n.times(n.widen(n.floating(0)), n.float("scale", 1))
	if bias := n.floats("bias"); len(bias) > 0 {
		ir.Require(!y.Dim(1).Differs(ir.Fixed(len(bias))), "there are %d biases for %v channels", len(bias), y.Dim(1))
		y = n.addAny(y, n.along(ir.Const(vectorOf(bias)), y, 1))
	}
	return n.narrow(y, n.in(0))
}

// crop takes a border off an image: left, top, right and bottom. A height and a width replace the last two.
func crop(n *node) []*ir.Value {
	n.need("border")
	x, border := n.ranked(0, 4), n.perAxis("border", 4, 0)
	starts, ends := ir.Ints(border[1], border[0]), n.sub(n.sizes(x, 2, 4), ir.Ints(border[3], border[2]))
	if n.has("scale") {
		ends = n.add(starts, ir.Ints(n.perAxis("scale", 2, 0)...))
	}
	return n.Emit(ops.Slice{}, x, starts, ends, ir.Ints(2, 3))
}

func dynamicSlice(n *node) []*ir.Value {
	return n.Emit(ops.Slice{}, present(n.in(0), n.in(1), n.in(2), n.maybe(3))...)
}

// constantFill takes its shape from an attribute, from its input's elements, or from its input's shape.
func constantFill(n *node) []*ir.Value {
	var shape *ir.Value
	switch asShape := n.flag("input_as_shape", false); {
	case n.maybe(0) == nil:
		shape = ir.Ints(n.ints("shape")...)
	case asShape:
		shape = n.int64s(n.ranked(0, 1))
	default:
		shape = n.shape(n.in(0))
	}
	value := n.cast(ir.Scalar(tensor.Float32, n.float("value", 0)), n.dtype("dtype", tensor.Float32))
	return one(n.expand(value, shape, n.ints("extra_shape")))
}
