package passes

import (
	"slices"

	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/internal/ops"
	"github.com/belay/belay/tensor"
)

// simplify makes the local rewrites that keep every bit, on every chip. Arithmetic is left alone: x+0 loses
// the sign of -0, and on a chip that saturates even x*1 changes an infinity.
func simplify(g *ir.Graph, _ ir.Folder) (*ir.Graph, error) {
	return ir.Rewrite(g, func(b *ir.Builder, s *ir.Site) []*ir.Value {
		if v := simplified(b, s); v != nil {
			return []*ir.Value{v}
		}
		return nil
	})
}

func simplified(b *ir.Builder, s *ir.Site) *ir.Value {
	if changesNothing(s) {
		return s.In[0]
	}
	switch op := s.Op.(type) {
	case ops.Cast:
		_, first, ok := producer[ops.Cast](s.In[0])
		if ok && first.Inputs[0].DType == op.To && survives(op.To, s.In[0].DType) {
			return first.Inputs[0]
		}
	case ops.Reshape, ops.Squeeze, ops.Unsqueeze:
		return joinReshapes(b, s)
	case ops.Concat:
		return dropEmpty(b, op, s.In)
	case ops.Conv:
		return takePadding(b, op, s.In)
	}
	return nil
}

func sameShape(x, y *ir.Value) bool {
	return !x.Unranked && !y.Unranked && slices.EqualFunc(x.Shape, y.Shape, ir.Dim.Same)
}

func nonZero(n int) bool { return n != 0 }

// changesNothing reports whether the node's one result is its first operand.
func changesNothing(s *ir.Site) bool {
	switch op := s.Op.(type) {
	case ops.Cast:
		return op.To == s.In[0].DType && (!op.Saturate || op.To.Size() > 1)
	case ops.Reshape, ops.Squeeze, ops.Unsqueeze, ops.Expand, ops.Tile:
		return sameShape(s.In[0], s.Outputs[0])
	case ops.Transpose:
		return !s.In[0].Unranked && slices.IsSorted(op.Perm)
	case ops.Concat:
		return len(s.In) == 1
	case ops.Pad:
		pads, known := s.In[1].Ints()
		return known && !slices.ContainsFunc(pads, nonZero)
	case ops.Slice:
		steps, known := s.New(s.Input(4)).Ints()
		return sameShape(s.In[0], s.Outputs[0]) &&
			(s.Input(4) == nil || known && !slices.ContainsFunc(steps, func(step int) bool { return step < 0 }))
	}
	return false
}

// survives reports whether every value of a type comes back unchanged from a cast to another.
// Float16 does not: a chip that saturates takes its infinities to 65504 on the way back.
func survives(t, through tensor.DType) bool {
	switch {
	case t == tensor.Bool:
		return through.IsInteger() || through == tensor.Float32 || through == tensor.Float64
	case t.IsInteger():
		return through.IsInteger() && through.Bits() >= t.Bits() // wrapping there and back keeps the bits
	}
	return t == tensor.Float32 && through == tensor.Float64
}

// joinReshapes makes one Reshape of two, where the second's shape can be written without the first's.
func joinReshapes(b *ir.Builder, s *ir.Site) *ir.Value {
	first, y := s.In[0].Def, s.Outputs[0]
	if first == nil || y.Unranked {
		return nil
	}
	switch first.Op.(type) {
	case ops.Reshape, ops.Squeeze, ops.Unsqueeze:
	default:
		return nil
	}
	x := first.Inputs[0]
	if sameShape(x, y) {
		return x
	}
	sizes, open := make([]int, y.Rank()), 0
	for axis, d := range y.Shape {
		var static bool
		if sizes[axis], static = d.Int(); !static {
			sizes[axis], open = -1, open+1
		}
	}
	empty := slices.Contains(sizes, 0)
	if open > 1 || open == 1 && (empty || x.Count() != y.Count()) {
		return nil
	}
	return b.Add(ops.Reshape{AllowZero: empty}, x, ir.Ints(sizes...))
}

func dropEmpty(b *ir.Builder, op ops.Concat, in []*ir.Value) *ir.Value {
	kept := slices.DeleteFunc(slices.Clone(in), func(v *ir.Value) bool { return v.Dim(int(op.Axis)).Is(0) })
	switch {
	case len(kept) == len(in) || slices.ContainsFunc(kept, func(v *ir.Value) bool { return v.Unranked }):
		return nil
	case len(kept) == 0:
		return in[0]
	case len(kept) == 1:
		return kept[0]
	}
	return b.Add(op, kept...)
}

// takePadding moves a Pad with +0 into the Conv after it, which multiplies its own padding as +0.
// A pool is another matter: its padding is never chosen, and may not be counted.
func takePadding(b *ir.Builder, op ops.Conv, in []*ir.Value) *ir.Value {
	pad, n, ok := producer[ops.Pad](in[0])
	hasZeroPoint := len(in) > 3 && in[3] != nil
	if !ok || pad.Mode != ops.PadConstant || !isPositiveZero(n.Input(2)) || op.Padding != "" ||
		op.Ceil || hasZeroPoint {
		return nil
	}
	pads, known := n.Inputs[1].Ints()
	spatial := len(op.Strides)
	if !known || len(pads) != 2*(2+spatial) {
		return nil
	}
	op.Pads = slices.Clone(op.Pads)
	for i, extra := range pads {
		side, axis := i/(2+spatial), i%(2+spatial)-2
		if extra == 0 {
			continue
		}
		if extra < 0 || axis < 0 {
			return nil
		}
		// Devices take only padding that every window reaches past.
		kernel, _ := in[1].Dim(2 + axis).Int()
		if op.Pads[side*spatial+axis] += extra; op.Pads[side*spatial+axis] > (kernel-1)*op.Dilations[axis] {
			return nil
		}
	}
	return b.Add(op, append([]*ir.Value{n.Inputs[0]}, in[1:]...)...)
}

func isPositiveZero(v *ir.Value) bool {
	return v == nil || v.Const != nil && !slices.ContainsFunc(v.Const.Bytes(), func(b byte) bool { return b != 0 })
}
