package ops

import (
	"slices"

	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/tensor"
)

// Shape (x) gives x's sizes, as int64.
type Shape struct{}

func (Shape) Name() string { return "Shape" }

func (Shape) Infer(n *ir.Node) []ir.Fact {
	x := operands(n, 1, 0)[0]
	return following(ir.TensorType(tensor.Int64, ir.Shape{rankOf(x.Type)}), x.Shape)
}

// Reshape (x, sizes) gives x's elements another shape. One size may be -1, and takes what is left.
type Reshape struct {
	AllowZero bool // a size of 0 is 0, rather than x's size on that axis
}

func (Reshape) Name() string { return "Reshape" }

func (op Reshape) Infer(n *ir.Node) []ir.Fact {
	in := operands(n, 2, 0)
	x := in[0]
	sizes, ranked := sizeVector("the shape", in[1], ir.Unknown)
	if !ranked {
		return ir.Facts(ir.UnrankedType(x.DType))
	}
	shape, free := append(ir.Shape{}, sizes...), -1
	for axis, size := range sizes {
		switch {
		case size.Is(-1):
			ir.Require(free < 0, "the shape %v has more than one -1", ir.Shape(sizes))
			shape[axis], free = ir.Fixed(1), axis
		case size.Is(0) && !op.AllowZero:
			shape[axis] = x.Dim(axis)
		case !size.NonNegative():
			ir.Require(!size.Static(), "the shape %v has a negative size", ir.Shape(sizes))
			shape[axis] = ir.Unknown
		}
	}
	if free >= 0 {
		shape[free] = op.remainder(x.Type, sizes, shape)
	}
	ir.Require(!shape.Count().Differs(x.Count()), "cannot reshape %v to %v", x.Shape, ir.Shape(sizes))
	return keeping(ir.TensorType(x.DType, shape), x)
}

// remainder returns the size that -1 stands for. Copied axes cancel first, as they may be empty or unknown.
func (op Reshape) remainder(x ir.Type, sizes, shape ir.Shape) ir.Dim {
	if x.Unranked {
		return ir.Unknown
	}
	var copied []int
	for axis, size := range sizes {
		if size.Is(0) && !op.AllowZero {
			copied = append(copied, axis)
		}
	}
	rest := without(ir.TensorType(x.DType, shape), copied, false).Count()
	left := without(x, copied, false).Count()
	size := left.Div(rest)
	_, static := slices.Concat(x.Shape, shape).Ints()
	ir.Require(!static || size.Static(), "cannot reshape %v to %v", x.Shape, sizes)
	return size
}

// Squeeze (x, axes?) drops axes of size 1: those named, or else all.
type Squeeze struct{}

func (Squeeze) Name() string { return "Squeeze" }

func (Squeeze) Infer(n *ir.Node) []ir.Fact {
	in := operands(n, 1, 1)
	x := in[0]
	if in[1] == nil {
		if _, static := x.Static(); !static {
			return ir.Facts(ir.UnrankedType(x.DType))
		}
		shape := slices.DeleteFunc(slices.Clone(x.Shape), func(d ir.Dim) bool { return d.Is(1) })
		return keeping(ir.TensorType(x.DType, shape), x)
	}
	t := reduced(x.Type, in[1], false)
	axes, _ := in[1].Ints()
	for _, axis := range axes {
		ir.Require(!x.Dim(axis).Differs(ir.Fixed(1)), "cannot squeeze axis %d of %v, whose size is not 1",
			axis, x.Shape)
	}
	return keeping(t, x)
}

// Unsqueeze (x, axes) inserts axes of size 1, at the given positions of the result.
type Unsqueeze struct{}

func (Unsqueeze) Name() string { return "Unsqueeze" }

func (Unsqueeze) Infer(n *ir.Node) []ir.Fact {
	in := operands(n, 2, 0)
	x := in[0]
	elems, counted := sizeVector("axes", in[1], ir.Unknown)
	if x.Unranked || !counted {
		return ir.Facts(ir.UnrankedType(x.DType))
	}
	rank := x.Rank() + len(elems)
	axes, known := Axes(in[1], rank)
	if !known {
		return shaped(x.DType, ir.UnknownShape(rank)...)
	}
	slices.Sort(axes)
	shape := slices.Clone(x.Shape)
	for _, axis := range axes {
		shape = slices.Insert(shape, axis, ir.Fixed(1))
	}
	return keeping(ir.TensorType(x.DType, shape), x)
}
