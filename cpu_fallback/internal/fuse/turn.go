package fuse

import (
	"slices"

	"github.com/belay/belay/cpu_fallback/internal/step"
	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/internal/kernel"
	"github.com/belay/belay/internal/ops"
)

// turningAxis returns the first axis of a chain's rows if they are so short that it pays to transpose the operands
// and the results, as for the two classes of a Softmax. Otherwise it returns 0.
func (c *chain) turningAxis() int {
	const manyRows = 4 * kernel.Block
	elements := count(c.shape)
	if elements < 2*manyRows || c.row >= kernel.Block || c.row == 0 && c.shape[len(c.shape)-1] >= kernel.Block {
		return 0
	}
	sizes := c.nest().sizes
	rows := domain{c.shape, sizes[len(sizes)-1]}
	transposed := 0
	for _, v := range slices.Concat(c.inputs, c.outputs) {
		if v.Const == nil && count(shapeOf(v)) == elements {
			transposed += rows.row
		}
	}
	// Starting a row takes about as long for each node as transposing six elements.
	if rows.row >= kernel.Block || elements < manyRows*rows.row || transposed > 6*(len(c.nodes)+1) {
		return 0
	}
	return rows.rowAxis()
}

// turned returns a graph that does the chain's work with the axes from the given one on moved to the front.
// They keep their order, and so does each reduction.
func (c *chain) turned(axis int, env step.Env) (*ir.Graph, error) {
	rank := len(c.shape)
	rotation := func(first int) ops.Transpose {
		perm := make([]int, rank)
		for i := range perm {
			perm[i] = (first + i) % rank
		}
		return ops.Transpose{Perm: perm}
	}
	return ir.Build(func(b *ir.Builder) {
		b.Fold = env.Fold
		reshaped := func(v *ir.Value, shape []int) *ir.Value {
			return b.Add(ops.Reshape{AllowZero: true}, v, ir.Ints(shape...))
		}
		values := map[*ir.Value]*ir.Value{}
		for _, v := range c.inputs {
			x, shape := b.Input("", v.Type), shapeOf(v)
			if v.Const != nil {
				x = v
			}
			values[v] = b.Add(rotation(axis), reshaped(x, append(slices.Repeat([]int{1}, rank-len(shape)), shape...)))
		}
		for _, n := range c.nodes {
			op, operands := n.Op, slices.Clone(n.Inputs)
			for i, v := range dataOperands(n) {
				operands[i] = values[v]
			}
			if reduce, ok := op.(ops.Reduce); ok {
				reduce.KeepDims = true
				op, operands[1] = reduce, ir.Ints(rotation(0).Perm[:rank-axis]...)
			}
			b.Origin = n.Origin
			values[n.Outputs[0]] = b.Add(op, operands...)
		}
		for _, v := range c.outputs {
			shape, _ := v.Static()
			b.Output("", reshaped(b.Add(rotation(rank-axis), values[v]), shape))
		}
	})
}
