// Package transpose removes transposes by running nodes in other layouts. It changes no bit of any result.
//
// The planner sees the graph without its Transpose nodes: each tensor is written in one layout and read in
// some, and each other layout costs a Transpose. Starting from one of those, it proposes a new layout for all
// the nodes around it that can take one, and a minimum cut picks the proposals to accept. So the number of
// transposes never grows. Only then is the graph built again, once.
package transpose

import (
	"slices"

	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/internal/lists"
	"github.com/belay/belay/internal/ops"
)

// Optimize returns g with as few transposes as it finds a way to. fold rearranges the constants.
func Optimize(g *ir.Graph, fold ir.Folder) (*ir.Graph, error) {
	b := &builder{fold: fold, moves: map[*ir.Node]*move{}, views: map[*ir.Value]view{}, made: map[view]*ir.Value{}}
	var found bool
	if err := ir.Try(func() { found = b.plan(g) }); err != nil || !found {
		return g, err
	}
	return ir.Rewrite(g, b.rule)
}

// view is a value of the new graph in some layout.
type view struct {
	of     *ir.Value
	layout layout
}

// builder builds the new graph. Each result of a moved node is transposed back at once; a reader that wants
// another layout looks through that Transpose, which is pruned if none is left.
type builder struct {
	*ir.Builder
	fold  ir.Folder
	moves map[*ir.Node]*move
	views map[*ir.Value]view
	made  map[view]*ir.Value
}

// plan chooses the moves in g and its bodies, and reports whether they have any Transpose.
func (b *builder) plan(g *ir.Graph) (found bool) {
	for _, n := range g.Nodes {
		if _, ok := n.Op.(ops.Transpose); ok {
			found = true
		}
	}
	if found {
		p := newPlanner(g)
		p.search()
		for _, s := range p.sites {
			if s.move != nil {
				b.moves[s.Node] = s.move
			}
		}
	}
	for _, n := range g.Nodes {
		for _, body := range n.Bodies {
			found = b.plan(body.Graph) || found
		}
	}
	return found
}

func (b *builder) rule(in *ir.Builder, s *ir.Site) []*ir.Value {
	b.Builder = in
	if m := b.moves[s.Node]; m != nil {
		operands := slices.Clone(s.In)
		for i, l := range m.in {
			if l != "" {
				operands[i] = b.transposed(operands[i], l)
			}
		}
		results := m.build(b, operands)
		for i, v := range results {
			if v.Const == nil && !m.out.isIdentity() {
				b.Name(v, ir.TransposedName(s.Outputs[i].Name, m.out.perm()))
			}
			results[i] = b.transposed(v, m.out.inverse())
		}
		return results
	}
	switch op := s.Op.(type) {
	case ops.Transpose:
		if x := s.Inputs[0]; !x.Unranked && x.Const == nil {
			return []*ir.Value{b.transposed(s.In[0], layoutOf(op.Perm))}
		}
	case ops.Shape:
		if v, ok := b.views[s.In[0]]; ok {
			return b.Emit(ops.Gather{}, b.Add(op, v.of), ir.Ints(v.layout.perm()...))
		}
	case ops.MatMul:
		return b.absorb(op, s.In)
	}
	return nil
}

// transposed returns x in layout l, made once, and straight from what x is a view of.
func (b *builder) transposed(x *ir.Value, l layout) *ir.Value {
	if l.isIdentity() {
		return x
	}
	want := view{x, l}
	if v, ok := b.views[x]; ok {
		want = view{v.of, v.layout.then(l)}
	}
	if want.layout.isIdentity() {
		return want.of
	}
	if y := b.made[want]; y != nil && b.Sees(y) {
		return y
	}
	var y *ir.Value
	if x = want.of; isReshape(x.Shape, identity(len(l)), want.layout) {
		y = b.withUnitAxes(x, arrange(want.layout, x.Shape))
	} else {
		y = b.folded(ops.Transpose{Perm: want.layout.perm()}, x)
	}
	if b.made[want] = y; y != x {
		b.views[y] = want
	}
	return y
}

// withUnitAxes reshapes x to a shape that differs from its own only in axes of size 1.
func (b *builder) withUnitAxes(x *ir.Value, shape ir.Shape) *ir.Value {
	from, to := unitAxes(x.Shape), unitAxes(shape)
	if slices.Equal(from, to) {
		return x
	}
	if sizes, static := shape.Ints(); static {
		return b.folded(ops.Reshape{AllowZero: slices.Contains(sizes, 0)}, x, ir.Ints(sizes...))
	}
	if len(from) > 0 {
		x = b.folded(ops.Squeeze{}, x, ir.Ints(from...))
	}
	if len(to) > 0 {
		x = b.folded(ops.Unsqueeze{}, x, ir.Ints(to...))
	}
	return x
}

func unitAxes(shape ir.Shape) []int {
	return slices.DeleteFunc(lists.Range(0, len(shape)), func(axis int) bool { return !shape[axis].Is(1) })
}

// folded applies an operator, at once if the operands are constants. Those themselves stay as they are.
func (b *builder) folded(op ir.Op, in ...*ir.Value) *ir.Value {
	b.Fold = b.fold
	defer func() { b.Fold = nil }()
	return b.Add(op, in...)
}

// absorb builds a product that itself swaps the last two axes of an operand, where a Transpose did just that.
func (b *builder) absorb(op ops.MatMul, in []*ir.Value) []*ir.Value {
	if len(in) > 3 && slices.ContainsFunc(in[3:], func(zero *ir.Value) bool { return zero != nil }) {
		return nil
	}
	in = slices.Clone(in)
	for i, flag := range []*bool{&op.TransposeA, &op.TransposeB} {
		if def := in[i].Def; def != nil {
			if t, ok := def.Op.(ops.Transpose); ok && layoutOf(t.Perm) == swapLast(len(t.Perm)) &&
				isRanked(def.Inputs[0]) {
				in[i], *flag = def.Inputs[0], !*flag
			}
		}
	}
	return b.Emit(op, in...)
}
