package transpose

import (
	"slices"

	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/internal/ops"
)

// multiplying permutes the batch axes of a product, or its rows among them, or exchanges its rows and columns.
// The last multiplies the operands' transposes the other way round, which sums the same products in the same order.
func multiplying(n *ir.Node, op ops.MatMul, l layout) *move {
	if n.Input(3) != nil || n.Input(4) != nil {
		return nil
	}
	last := len(l) - 2
	m := broadcasting(n, l)
	for i, v := range n.Inputs[:2] {
		m.in[i] = l.only(func(axis int) bool { return axis >= len(l)-v.Rank() })
	}
	switch {
	case l[last:] == identity(len(l))[last:]:
	case l[last:] == swapLast(len(l))[last:]:
		op.TransposeA, op.TransposeB = op.TransposeB, op.TransposeA
		m.build = func(b *builder, in []*ir.Value) []*ir.Value {
			in[0], in[1] = in[1], in[0]
			for i, v := range in {
				in[i] = b.align(v, l)
			}
			return b.Emit(op, in...)
		}
	case l.place(last+1) == last+1 && n.Inputs[1].Rank() == 2 && !op.TransposeA:
		m.build = func(b *builder, in []*ir.Value) []*ir.Value {
			if len(in) > 2 {
				in[2] = b.align(in[2], l)
			}
			return b.Emit(op, in...)
		}
	case n.Inputs[1].Rank() == 2 && !op.TransposeA:
		return mixingChannels(n, op, l)
	default:
		return nil
	}
	return m
}

// mixingChannels moves a dense layer whose axis of channels is not the last in layout l. The axes after that
// become the columns of a matrix, which the weights multiply from the left.
func mixingChannels(n *ir.Node, op ops.MatMul, l layout) *move {
	at, bias := l.place(len(l)-1), n.Input(2)
	after, static := ir.Shape(arrange(l, n.Outputs[0].Shape)[at+1:]).Ints()
	if !static || slices.Contains(after, 0) || bias != nil && bias.Rank() > 0 && !bias.Count().Same(bias.Dim(-1)) {
		return nil
	}
	columns, _ := ir.ShapeOf(after...).Count().Int()
	op.TransposeA, op.TransposeB = !op.TransposeB, false
	return &move{in: []layout{l}, out: l, build: func(b *builder, in []*ir.Value) []*ir.Value {
		copied := make([]int, at+1)
		in[0], in[1] = in[1], b.Add(ops.Reshape{}, in[0], ir.Ints(append(copied, columns)...))
		if bias != nil {
			in[2] = b.folded(ops.Reshape{}, in[2], ir.Ints(-1, 1))
		}
		return b.Emit(ops.Reshape{}, b.Add(op, in...), ir.Ints(append(copied, after...)...))
	}}
}
