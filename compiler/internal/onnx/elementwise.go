package onnx

import (
	"math"

	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/internal/ops"
	"github.com/belay/belay/tensor"
)

func unary(op ir.Op) ruleFunc {
	return func(n *node) []*ir.Value { return n.Emit(op, n.in(0)) }
}

// erf alone among the floating functions also takes integers.
func erf(n *node) []*ir.Value {
	x := n.in(0)
	if x.DType.IsInteger() {
		return n.narrow(n.Add(ops.Erf, n.real(x)), x)
	}
	return n.Emit(ops.Erf, x)
}

// pair returns the two operands of an element-wise operator. Before opset 7 the second was stretched only
// on request, and could be aligned with any axis of the first.
func (n *node) pair() (x, y *ir.Value) {
	x, y = n.in(0), n.in(1)
	if n.opset >= 7 {
		return x, y
	}
	n.ignore("axis")
	if n.flag("broadcast", false) && n.has("axis") && !y.Count().Is(1) {
		later := rank(x) - int(n.axis(x, 0)) - rank(y)
		ir.Require(later >= 0, "%v does not fit in %v from axis %d", y.Shape, x.Shape, n.int("axis", 0))
		y = n.reshape(y, n.shape(y), ones(later))
	}
	return x, y
}

func binary(op ir.Op) ruleFunc {
	return func(n *node) []*ir.Value {
		x, y := n.pair()
		return n.Emit(op, x, y)
	}
}

// mirrored applies a comparison to the operands in the other order.
func mirrored(op ops.Compare) ruleFunc {
	return func(n *node) []*ir.Value {
		x, y := n.pair()
		return n.Emit(op, y, x)
	}
}

// logical restricts an operator that also works on the bits of integers to bool.
func logical(rule ruleFunc) ruleFunc {
	return func(n *node) []*ir.Value {
		ir.Require(n.in(0).DType == tensor.Bool, "the operand is %v, want bool", n.in(0).Type)
		return rule(n)
	}
}

func pow(n *node) []*ir.Value {
	x, y := n.pair()
	common := tensor.Float64
	switch {
	case x.DType == y.DType:
		common = x.DType
	case x.DType.IsInteger() && y.DType.IsInteger():
		common = tensor.Int64
	case x.DType.IsFloat() && (y.DType != tensor.Float64 || exactInFloat32(y)):
		common = ops.Wide(x.DType)
	}
	return n.narrow(n.Add(ops.Pow, n.cast(x, common), n.cast(y, common)), x)
}

func exactInFloat32(v *ir.Value) bool {
	return v.All(func(x float64) bool { return float64(float32(x)) == x })
}

func mod(n *node) []*ir.Value {
	if n.flag("fmod", false) {
		return n.Emit(ops.Rem, n.in(0), n.in(1))
	}
	return n.Emit(ops.Mod, n.in(0), n.in(1))
}

func bitShift(n *node) []*ir.Value {
	op := choice(n, "direction", "", map[string]ops.Binary{"LEFT": ops.ShiftLeft, "RIGHT": ops.ShiftRight})
	return n.Emit(op, n.in(0), n.in(1))
}

func (b builder) fold(op ops.Binary, operands []*ir.Value) *ir.Value {
	result := operands[0]
	for _, x := range operands[1:] {
		result = b.Add(op, result, x)
	}
	return result
}

func extremum(op ops.Binary) ruleFunc {
	return func(n *node) []*ir.Value { return one(n.fold(op, n.tensors())) }
}

func sum(n *node) []*ir.Value {
	terms := n.tensors()
	if len(terms) <= 2 {
		return one(n.fold(ops.Add, terms))
	}
	return n.narrow(n.fold(ops.Add, mapEach(terms, n.widen)), terms[0])
}

func mean(n *node) []*ir.Value {
	x := n.floating(0)
	total := n.fold(ops.Add, mapEach(n.tensors(), n.widen))
	return n.narrow(n.div(total, ops.Like(total, float64(len(n.inputs)))), x)
}

func where(n *node) []*ir.Value { return one(n.where(n.in(0), n.in(1), n.in(2))) }

func isNaN(n *node) []*ir.Value {
	x := n.widen(n.floating(0))
	return n.Emit(ops.Not, n.equal(x, x))
}

func isInf(n *node) []*ir.Value {
	x := n.widen(n.floating(0))
	switch negative, positive := n.flag("detect_negative", true), n.flag("detect_positive", true); {
	case negative && positive:
		return one(n.equal(n.Add(ops.Abs, x), ops.Like(x, math.Inf(1))))
	case negative:
		return one(n.equal(x, ops.Like(x, math.Inf(-1))))
	case positive:
		return one(n.equal(x, ops.Like(x, math.Inf(1))))
	}
	return one(n.expand(truth(false), n.shape(x)))
}

func cast(n *node) []*ir.Value {
	if n.opset >= 6 {
		return n.convert(n.dtype("to", tensor.Undefined))
	}
	return n.convert(choice(n, "to", "", map[string]tensor.DType{
		"FLOAT": tensor.Float32, "DOUBLE": tensor.Float64, "FLOAT16": tensor.Float16, "BOOL": tensor.Bool,
		"INT8": tensor.Int8, "INT16": tensor.Int16, "INT32": tensor.Int32, "INT64": tensor.Int64,
		"UINT8": tensor.Uint8, "UINT16": tensor.Uint16, "UINT32": tensor.Uint32, "UINT64": tensor.Uint64,
	}))
}

func castLike(n *node) []*ir.Value { return n.convert(n.in(1).DType) }

func (n *node) convert(to tensor.DType) []*ir.Value {
	op := ops.Cast{To: to, Saturate: n.flag("saturate", true) && isFloat8(to)}
	rounding := choice(n, "round_mode", "up",
		map[string]ops.Rounding{"up": ops.RoundUp, "down": ops.RoundDown, "nearest": ops.HalfUp})
	if to == tensor.Float8E8M0 {
		op.Rounding = rounding
	}
	// The specification leaves the last two cases open, and ONNX's own tests settle them.
	x := n.in(0)
	switch {
	case x.DType == to:
		return one(x)
	case x.DType.IsFloat() && to.IsInteger() && to.Bits() < 8: // wraps
		x = n.cast(x, tensor.Int32)
	case x.DType.IsFloat() && to == tensor.Float4E2M1: // has no NaN, which becomes -0
		x = n.widen(x)
		x = n.where(n.equal(x, x), x, ops.Like(x, math.Copysign(0, -1)))
	}
	return n.Emit(op, x)
}

func isFloat8(dtype tensor.DType) bool { return dtype.IsFloat() && dtype.Bits() == 8 }

func bitCast(n *node) []*ir.Value {
	return n.Emit(ops.Bitcast{To: n.dtype("to", tensor.Undefined)}, n.in(0))
}
