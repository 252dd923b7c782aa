package fuse

import (
	"math"
	"slices"

	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/internal/kernel"
	"github.com/belay/belay/internal/ops"
	"github.com/belay/belay/tensor"
)

// A term is a float32 value of a chain. Every element type that a chain handles is held exactly in one.
type term struct {
	op    kernel.Opcode
	round kernel.Rounding
	args  []*term

	array *array  // of a term that is read from memory
	value float32 // of one that has neither array nor args

	height int             // of its tree
	known  kernel.Rounding // roundings that would not change it
}

func (t *term) isNumber() bool { return t.array == nil && t.args == nil }

func (t *term) is(x float32) bool { return t.isNumber() && t.value == x }

func number(x float32) *term {
	t := &term{op: kernel.OpLoad, value: x}
	if kernel.FromHalf(kernel.ToHalf(x)) == x {
		t.known |= kernel.Halved
	}
	if kernel.Saturate(x) == x {
		t.known |= kernel.Saturated
	}
	return t
}

// These give an operand, its negation or a whole number next to it: what is known of all operands stays true.
var exactOpcodes = []kernel.Opcode{
	kernel.OpAbs, kernel.OpNeg, kernel.OpFloor, kernel.OpCeil, kernel.OpRound, kernel.OpSame,
	kernel.OpMax, kernel.OpMin, kernel.OpAtLeast, kernel.OpAtMost, kernel.OpSelect, kernel.OpGreatest, kernel.OpLeast,
}

func apply(op kernel.Opcode, args ...*term) *term {
	t := &term{op: op, args: args}
	if slices.Contains(exactOpcodes, op) {
		t.known = kernel.Halved | kernel.Saturated
	}
	for _, arg := range args {
		t.height, t.known = max(t.height, arg.height+1), t.known&arg.known
	}
	if op == kernel.OpUint8 || op == kernel.OpInt8 {
		t.known = kernel.Halved | kernel.Saturated // float16 holds every byte
	}
	return t
}

var (
	loads = map[tensor.DType]kernel.Opcode{
		tensor.Float32: kernel.OpLoad, tensor.Float16: kernel.OpLoadHalf, tensor.BFloat16: kernel.OpLoadBFloat,
		tensor.Uint8: kernel.OpLoadUint8, tensor.Int8: kernel.OpLoadInt8, tensor.Bool: kernel.OpLoadUint8,
		tensor.Int32: kernel.OpLoadInt32,
	}
	stores = map[tensor.DType]kernel.Opcode{
		tensor.Float32: kernel.OpStore, tensor.Float16: kernel.OpStoreHalf, tensor.BFloat16: kernel.OpStoreBFloat,
		tensor.Uint8: kernel.OpStoreByte, tensor.Int8: kernel.OpStoreByte, tensor.Bool: kernel.OpStoreByte,
	}
	floatOpcodes = map[ir.Op]kernel.Opcode{
		ops.Neg: kernel.OpNeg, ops.Abs: kernel.OpAbs, ops.Floor: kernel.OpFloor, ops.Ceil: kernel.OpCeil,
		ops.Round: kernel.OpRound, ops.Sqrt: kernel.OpSqrt, ops.Exp: kernel.OpExp, ops.Log: kernel.OpLog,
		ops.Tanh: kernel.OpTanh, ops.Sigmoid: kernel.OpSigmoid, ops.Erf: kernel.OpErf, ops.Softplus: kernel.OpSoftplus,
		ops.Add: kernel.OpAdd, ops.Sub: kernel.OpSub, ops.Mul: kernel.OpMul, ops.Div: kernel.OpDiv,
	}
	comparisons = map[ops.Compare]kernel.Opcode{
		ops.Equal: kernel.OpEqual, ops.Less: kernel.OpLess, ops.LessEqual: kernel.OpLessEqual,
	}
	reductions = map[ops.ReduceKind]kernel.Opcode{
		ops.ReduceSum: kernel.OpSum, ops.ReduceMean: kernel.OpSum,
		ops.ReduceMax: kernel.OpGreatest, ops.ReduceMin: kernel.OpLeast,
	}
)

// translatable reports whether a node has a term.
func translatable(n *ir.Node) bool {
	switch n.Op.(type) {
	case ops.Unary, ops.Binary, ops.Compare, ops.Where, ops.Cast, ops.Reduce:
	default:
		return false
	}
	to := n.Outputs[0].DType
	if _, ok := stores[to]; !ok {
		return false
	}
	var args []*term
	for _, v := range dataOperands(n) {
		if _, ok := stores[v.DType]; !ok && (v.DType != tensor.Int32 || !bearsRounding(n)) {
			return false
		}
		args = append(args, leaf(v, &array{dtype: v.DType}))
	}
	return translate(n, args, false) != nil
}

// bearsRounding reports whether a node has the same result if its int32 operands are first rounded to float32.
func bearsRounding(n *ir.Node) bool {
	switch n.Op.(type) {
	case ops.Cast: // float16 overflows before any rounding starts
		return n.Outputs[0].DType == tensor.Float32 || n.Outputs[0].DType == tensor.Float16
	case ops.Compare: // what is rounded stays beyond the constant
		return slices.ContainsFunc(n.Inputs, func(v *ir.Value) bool {
			return v.Const != nil && all(tensor.Data[int32](v.Const), func(i int32) bool { return -1<<24 < i && i < 1<<24 })
		})
	}
	return false
}

// leaf returns the term of an operand that lies in a.
func leaf(v *ir.Value, a *array) *term {
	if v.Const != nil && v.Const.Len() == 1 {
		return number(float32(v.Const.Float(0)))
	}
	t := &term{op: loads[a.dtype], array: a}
	if v.DType == tensor.Float16 {
		t.known = kernel.Halved
	} else if v.DType.Size() == 1 {
		t.known = kernel.Halved | kernel.Saturated
	}
	return t
}

// translate returns the term of a node's result, or nil.
func translate(n *ir.Node, args []*term, saturate bool) *term {
	from, to := n.Inputs[0].DType, n.Outputs[0].DType
	var t *term
	switch op := n.Op.(type) {
	case ops.Where:
		return where(args[0], args[1], args[2])
	case ops.Compare:
		return apply(comparisons[op], args...)
	case ops.Cast:
		t = cast(args[0], from, to)
	case ops.Reduce:
		t = reduction(op, args[0], from, count(shapeOf(n.Inputs[0]))/max(1, count(shapeOf(n.Outputs[0]))))
	default:
		if t = ordering(op, args); t == nil && to.IsFloat() {
			t = arithmetic(op, args)
		} else if to == tensor.Bool {
			t = logic(op, args)
		}
	}
	if t == nil {
		return nil
	}
	return rounded(t, to, saturate)
}

// rounded returns t as a result of the given type.
func rounded(t *term, dtype tensor.DType, saturate bool) *term {
	if dtype == tensor.BFloat16 {
		return apply(kernel.OpRoundBFloat, t)
	}
	needed := halfRounding(saturate) &^ t.known
	if dtype != tensor.Float16 || needed == 0 {
		return t
	}
	t = apply(kernel.OpSame, t)
	t.round, t.known = needed, t.known|needed
	return t
}

func halfRounding(saturate bool) kernel.Rounding {
	if saturate {
		return kernel.Halved | kernel.Saturated
	}
	return kernel.Halved
}

func ordering(op ir.Op, args []*term) *term {
	extreme := func(general, bounded kernel.Opcode) *term {
		for i, bound := range args {
			// Only at a zero or a NaN does a plain comparison fall short.
			if bound.isNumber() && (bound.value < 0 || bound.value > 0) {
				return apply(bounded, args[1-i], bound)
			}
		}
		return apply(general, args...)
	}
	switch op {
	case ops.Relu:
		return apply(kernel.OpAtLeast, args[0], number(0))
	case ops.Max:
		return extreme(kernel.OpMax, kernel.OpAtLeast)
	case ops.Min:
		return extreme(kernel.OpMin, kernel.OpAtMost)
	}
	return nil
}

func arithmetic(op ir.Op, args []*term) *term {
	switch opcode, ok := floatOpcodes[op]; {
	case op == ops.Mul && args[0] == args[1]:
		return apply(kernel.OpSquare, args[0])
	case ok:
		return apply(opcode, args...)
	case op == ops.Reciprocal:
		return apply(kernel.OpDivInto, args[0], number(1))
	case op == ops.Pow:
		return power(args[0], args[1])
	}
	return nil
}

// power follows kernel.Pow, for the exponents at which that is simple.
func power(x, y *term) *term {
	switch infinity := float32(math.Inf(1)); {
	case y.is(1):
		return x
	case y.is(2):
		return apply(kernel.OpSquare, x)
	case y.is(3):
		return apply(kernel.OpMul, apply(kernel.OpSquare, x), x)
	case y.is(0.5):
		root := apply(kernel.OpAbs, apply(kernel.OpSqrt, x))
		return where(apply(kernel.OpEqual, x, number(-infinity)), number(infinity), root)
	}
	return nil
}

func logic(op ir.Op, args []*term) *term {
	switch op {
	case ops.Not:
		return apply(kernel.OpSubFrom, args[0], number(1))
	case ops.And:
		return apply(kernel.OpMul, args...)
	case ops.Or:
		return apply(kernel.OpAtLeast, args...)
	case ops.Xor:
		return apply(kernel.OpAbs, apply(kernel.OpSub, args...))
	}
	return nil
}

// where knows the three selections of which Clip and the leaky activations are made.
func where(condition, a, b *term) *term {
	if condition.op == kernel.OpLess {
		switch left, right := condition.args[0], condition.args[1]; {
		case left == b && right == a:
			return apply(kernel.OpAtLeast, b, a)
		case left == a && right == b:
			return apply(kernel.OpAtMost, b, a)
		case left == b && right.is(0) && a.op == kernel.OpMul && a.args[0] == b:
			return apply(kernel.OpLeak, a.args...)
		}
	}
	return apply(kernel.OpSelect, condition, a, b)
}

func cast(x *term, from, to tensor.DType) *term {
	switch {
	case to.IsFloat() || from == to || from == tensor.Bool:
		return x
	case to == tensor.Bool:
		return logic(ops.Not, []*term{apply(kernel.OpEqual, x, number(0))})
	case !from.IsFloat():
		return nil
	case to.IsSigned():
		return apply(kernel.OpInt8, x)
	}
	return apply(kernel.OpUint8, x)
}

func reduction(op ops.Reduce, x *term, dtype tensor.DType, n int) *term {
	opcode, ok := reductions[op.Kind]
	switch {
	case !ok || opcode == kernel.OpSum && !dtype.IsFloat():
		return nil
	case op.Kind == ops.ReduceMean:
		return apply(kernel.OpDiv, apply(opcode, x), number(float32(n)))
	}
	return apply(opcode, x)
}
