package transpose

import (
	"slices"

	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/internal/lists"
	"github.com/belay/belay/internal/ops"
)

// move is a way to run a node in another layout, with the same bits.
type move struct {
	in    []layout // for the first operands; empty for one that is taken as it is
	out   layout   // of each result
	build func(b *builder, in []*ir.Value) []*ir.Value
}

// frameRank returns the rank that a layout of n speaks of: that of its largest tensors.
func frameRank(n *ir.Node) int {
	switch n.Op.(type) {
	case ops.Reduce, ops.ArgReduce, ops.Gather, ops.Squeeze, ops.Unsqueeze, ops.Reshape:
		return n.Inputs[0].Rank()
	}
	return n.Outputs[0].Rank()
}

func isMovable(n *ir.Node) bool {
	unranked := func(v *ir.Value) bool { return v != nil && !isRanked(v) }
	return len(n.Inputs) > 0 && !slices.ContainsFunc(n.Inputs, unranked) && !slices.ContainsFunc(n.Outputs, unranked)
}

// moveGiving returns how n gives its results in layout out, or nil if it cannot.
// The operand's axes that the results lack keep their places.
func moveGiving(n *ir.Node, out layout) *move {
	if !isMovable(n) {
		return nil
	}
	x, y := n.Inputs[0], n.Outputs[0]
	var dropped []int
	switch op := n.Op.(type) {
	case ops.Squeeze, ops.Unsqueeze, ops.Reshape:
		if !keepsLongAxes(n) {
			return nil
		}
		return reshaping(y, out.carry(longAxes(y.Shape), longAxes(x.Shape), x.Rank()), out)
	case ops.Reduce:
		dropped, _ = ops.Axes(n.Inputs[1], x.Rank())
	case ops.ArgReduce:
		dropped = []int{op.Axis.In(x.Rank())}
	case ops.Gather:
		dropped = []int{op.Axis.In(x.Rank())}
	}
	if dropped == nil || x.Rank()-len(dropped) != y.Rank() {
		return moveOf(n, out)
	}
	kept := slices.DeleteFunc(lists.Range(0, x.Rank()), func(axis int) bool { return slices.Contains(dropped, axis) })
	return moveOf(n, out.carry(lists.Range(0, y.Rank()), kept, x.Rank()))
}

// moveOf returns how n runs in layout l, or nil if it cannot.
func moveOf(n *ir.Node, l layout) *move {
	if !isMovable(n) || frameRank(n) != len(l) {
		return nil
	}
	at := func(axis ops.Axis) ops.Axis { return ops.Axis(l.place(axis.In(len(l)))) }
	switch op := n.Op.(type) {
	case ops.Unary, ops.Binary, ops.Compare, ops.Where, ops.Cast, ops.Bitcast,
		ops.Activation, ops.PRelu, ops.Clip, ops.Quantize, ops.Dequantize:
		return broadcasting(n, l)
	case ops.LayerNorm:
		return normalizing(n, l, op.Axis)
	case ops.RMSNorm:
		return normalizing(n, l, op.Axis)
	case ops.Concat:
		m := applying(ops.Concat{Axis: at(op.Axis)}, l, nil)
		m.in = slices.Repeat([]layout{l}, len(n.Inputs))
		return m
	case ops.Softmax:
		op.Axis = at(op.Axis)
		return applying(op, l, nil)
	case ops.TopK:
		op.Axis = at(op.Axis)
		return applying(op, l, nil)
	case ops.ArgReduce:
		axis := op.Axis.In(len(l))
		op.Axis = at(op.Axis)
		return applying(op, l, nil).dropping(!op.KeepDims, axis)
	case ops.Gather:
		if rank := n.Inputs[1].Rank(); rank <= 1 {
			return applying(ops.Gather{Axis: at(op.Axis)}, l, nil).dropping(rank == 0, op.Axis.In(len(l)))
		}
	case ops.Cumulate:
		if axes, known := ops.Axes(n.Inputs[1], len(l)); known {
			return applying(op, l, map[int]*ir.Value{1: ir.Int(l.place(axes[0]))})
		}
	case ops.Reduce:
		return reducing(n, op, l)
	case ops.Slice:
		return slicing(n, l)
	case ops.Pad:
		return listing(op, l, slices.Concat(l.perm(), arrange(l, lists.Range(0, 2*len(l))[len(l):])))
	case ops.Tile:
		return listing(op, l, l.perm())
	case ops.Expand:
		if n.Inputs[0].Rank() == len(l) && n.Inputs[1].Count().Is(len(l)) {
			return listing(op, l, l.perm())
		}
	case ops.Resize:
		return resizing(n, op, l)
	case ops.Squeeze, ops.Unsqueeze, ops.Reshape:
		if x, y := n.Inputs[0], n.Outputs[0]; keepsLongAxes(n) {
			return reshaping(y, l, l.carry(longAxes(x.Shape), longAxes(y.Shape), y.Rank()))
		}
	case ops.MatMul:
		return multiplying(n, op, l)
	}
	return nil
}

// applying is the move that applies op to the first operand in layout l, with some other operands replaced.
func applying(op ir.Op, l layout, replaced map[int]*ir.Value) *move {
	return &move{in: []layout{l}, out: l, build: func(b *builder, in []*ir.Value) []*ir.Value {
		for i, v := range replaced {
			in = append(in, make([]*ir.Value, max(i+1-len(in), 0))...)
			in[i] = v
		}
		return b.Emit(op, in...)
	}}
}

// listing is the move of an operator whose second operand is a list by axis, which is put in the given order.
func listing(op ir.Op, l layout, order []int) *move {
	return &move{in: []layout{l}, out: l, build: func(b *builder, in []*ir.Value) []*ir.Value {
		in[1] = b.folded(ops.Gather{}, in[1], ir.Ints(order...))
		return b.Emit(op, in...)
	}}
}

// dropping notes that the result lacks some axes, if so.
func (m *move) dropping(drops bool, axes ...int) *move {
	if drops {
		m.out = m.out.only(func(axis int) bool { return !slices.Contains(axes, axis) })
	}
	return m
}

// trailing returns the layout that l gives to an operand that broadcasts, whose axes are the last ones.
func trailing(v *ir.Value, l layout) layout {
	if v == nil || v.Count().Is(1) {
		return ""
	}
	return l.only(func(axis int) bool { return axis >= len(l)-v.Rank() })
}

// align inserts axes of size 1 in an operand that is in its trailing layout, so that it broadcasts in layout l.
func (b *builder) align(v *ir.Value, l layout) *ir.Value {
	if v == nil || v.Count().Is(1) || v.Rank() >= len(l) {
		return v
	}
	var shape ir.Shape
	rest := v.Shape
	for i := range len(l) {
		if int(l[i]) >= len(l)-v.Rank() {
			shape, rest = append(shape, rest[0]), rest[1:]
		} else if shape != nil {
			shape = append(shape, ir.Fixed(1))
		}
	}
	return b.withUnitAxes(v, shape)
}

func broadcasting(n *ir.Node, l layout) *move {
	m := &move{out: l, build: func(b *builder, in []*ir.Value) []*ir.Value {
		for i, v := range in {
			in[i] = b.align(v, l)
		}
		return b.Emit(n.Op, in...)
	}}
	for _, v := range n.Inputs {
		if v != nil && v.Rank() == len(l) {
			m.in = append(m.in, l)
		} else {
			m.in = append(m.in, trailing(v, l))
		}
	}
	return m
}

func normalizing(n *ir.Node, l layout, from ops.Axis) *move {
	if first := from.In(len(l)); l[first:] != identity(len(l))[first:] {
		return nil
	}
	return broadcasting(n, l)
}

func places(l layout, axes []int) []int {
	placed := make([]int, len(axes))
	for i, axis := range axes {
		placed[i] = l.place(axis)
	}
	return placed
}

// reducing declines a layout that would reorder the terms of a floating sum or product.
func reducing(n *ir.Node, op ops.Reduce, l layout) *move {
	x := n.Inputs[0]
	axes, known := ops.Axes(n.Inputs[1], len(l))
	order := l.only(func(axis int) bool { return slices.Contains(axes, axis) && !x.Shape[axis].Is(1) })
	if !known || !order.isIdentity() && x.DType.IsFloat() && op.Kind != ops.ReduceMax && op.Kind != ops.ReduceMin {
		return nil
	}
	placed := places(l, axes)
	slices.Sort(placed)
	return applying(op, l, map[int]*ir.Value{1: ir.Ints(placed...)}).dropping(!op.KeepDims, axes...)
}

func slicing(n *ir.Node, l layout) *move {
	axes, known := ops.Axes(n.Input(3), len(l))
	if length, counted := n.Inputs[1].Count().Int(); n.Input(3) == nil && counted {
		axes, known = lists.Range(0, length), true
	}
	if !known {
		return nil
	}
	return applying(ops.Slice{}, l, map[int]*ir.Value{3: ir.Ints(places(l, axes)...)})
}

// resizing takes only a layout in which the resized axes come last, in their order, as the backends want them.
func resizing(n *ir.Node, op ops.Resize, l layout) *move {
	if op.Axes != nil || op.Aspect != ops.Stretch || op.Coordinates == ops.CropAndResize ||
		op.Coordinates == ops.TFHalfPixel {
		return nil
	}
	_, scales := op.Resolve(n.Inputs)
	var resized []int
	for axis, scale := range scales {
		if scale != 1 {
			resized = append(resized, axis)
		}
	}
	if l[len(l)-len(resized):] != layoutOf(resized) {
		return nil
	}
	return &move{in: []layout{l}, out: l, build: func(b *builder, in []*ir.Value) []*ir.Value {
		for i := 2; i < len(in); i++ {
			if in[i] != nil {
				in[i] = b.folded(ops.Gather{}, in[i], ir.Ints(l.perm()...))
			}
		}
		return b.Emit(op, in...)
	}}
}

// keepsLongAxes reports whether a node only adds or removes axes of size 1.
func keepsLongAxes(n *ir.Node) bool {
	x, y := n.Inputs[0].Shape, n.Outputs[0].Shape
	if _, isReshape := n.Op.(ops.Reshape); isReshape {
		return slices.EqualFunc(longAxes(x), longAxes(y), func(i, j int) bool { return x[i].Same(y[j]) })
	}
	return (n.Input(1) == nil || n.Inputs[1].Const != nil) && len(longAxes(x)) == len(longAxes(y))
}

// reshaping is the move of such a node, whose result is y.
func reshaping(y *ir.Value, in, out layout) *move {
	return &move{in: []layout{in}, out: out, build: func(b *builder, in []*ir.Value) []*ir.Value {
		return []*ir.Value{b.withUnitAxes(in[0], arrange(out, y.Shape))}
	}}
}

// longAxes returns the axes whose size is not known to be 1.
func longAxes(shape ir.Shape) []int {
	return slices.DeleteFunc(lists.Range(0, len(shape)), func(axis int) bool { return shape[axis].Is(1) })
}
