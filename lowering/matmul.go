package lowering

import (
	"cmp"

	"github.com/belay/belay/internal/ge"
	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/internal/lists"
	"github.com/belay/belay/internal/ops"
	"github.com/belay/belay/tensor"
)

func (e emitter) matMul(op ops.MatMul, n *ir.Node) *ir.Value {
	a, b, bias, y := n.Inputs[0], n.Inputs[1], n.Input(2), n.Outputs[0]
	if a.DType == tensor.Uint8 || b.DType == tensor.Uint8 || n.Input(3) != nil || n.Input(4) != nil {
		return e.quantizedMatMul(op, n)
	}
	if bias != nil && (bias.Rank() < 1 || !bias.Dim(-1).Same(y.Dim(-1)) || !bias.Count().Same(y.Dim(-1))) {
		// GE's bias has one element for each column. Another is added to the sums before they are rounded.
		op.Result = ops.Wide(y.DType)
		return e.cast(e.add(ops.Add, e.add(op, a, b), e.cast(bias, op.Result)), y.DType)
	}
	bias = e.vector(bias)
	if a.Rank() == 2 && b.Rank() == 2 {
		attrs := ge.Attrs{"transpose_x1": op.TransposeA, "transpose_x2": op.TransposeB}
		if e.attempt(func() { y = e.product("MatMulV2", attrs, y.DType, a, b, bias) }) == nil {
			return y
		}
	}
	attrs := ge.Attrs{"adj_x1": op.TransposeA, "adj_x2": op.TransposeB}
	refused := e.attempt(func() { y = e.product("BatchMatMulV2", attrs, y.DType, a, b, bias) })
	switch {
	case refused == nil:
		return y
	case !y.DType.IsInteger():
		ir.Abort(refused)
	}
	return e.plus(e.integerMatMul(op, e.cast(a, y.DType), e.cast(b, y.DType), refused), bias)
}

// product adds an operator of the cube, with a result of the given type.
func (e emitter) product(operator string, attrs ge.Attrs, result tensor.DType, in ...*ir.Value) *ir.Value {
	op := ge.Op{Type: operator, Attrs: attrs}
	if result == tensor.Float32 && in[1].DType != result {
		op.Result = result
	}
	return e.device(op, in...)[0]
}

// maxSpelledOut bounds the elements of a tensor that holds each term of an operator's sums.
const maxSpelledOut = 1 << 26

// integerMatMul multiplies element by element and sums, for the integers that the cube does not take.
func (e emitter) integerMatMul(op ops.MatMul, a, b *ir.Value, refused *refusal) *ir.Value {
	requireRanked(a, b)
	if op.TransposeA {
		a = e.swapLast(a)
	}
	if op.TransposeB {
		b = e.swapLast(b)
	}
	terms := e.add(ops.Mul, e.add(ops.Unsqueeze{}, a, ir.Ints(-1)), e.add(ops.Unsqueeze{}, b, ir.Ints(-3)))
	if count, static := terms.Count().Int(); !static || count > maxSpelledOut {
		ir.Abort(refused)
	}
	return e.add(ops.Reduce{Kind: ops.ReduceSum}, terms, ir.Ints(-2))
}

func (e emitter) swapLast(x *ir.Value) *ir.Value {
	return e.add(ops.Transpose{Perm: append(lists.Range(0, x.Rank()-2), x.Rank()-1, x.Rank()-2)}, x)
}

// plus adds the terms that are present.
func (e emitter) plus(x, y *ir.Value) *ir.Value {
	if x == nil || y == nil {
		return cmp.Or(x, y)
	}
	return e.add(ops.Add, x, y)
}
