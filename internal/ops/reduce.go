package ops

import (
	"slices"

	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/tensor"
)

// Reduce (x, axes) combines the elements along the axes; along none, it returns x.
// Element i, in row-major order, goes to partial result i mod 16, and the halves then fold 8, 4, 2, 1.
// Over no elements it gives the identity: 0, 1, or the type's lowest or highest value. A mean divides the sum.
type Reduce struct {
	Kind     ReduceKind `ir:"-"`
	KeepDims bool
}

// ReduceKind is the function that a Reduce combines with.
type ReduceKind string

// The reductions. ReduceMax and ReduceMin take bool too.
const (
	ReduceSum  ReduceKind = "ReduceSum"
	ReduceMean ReduceKind = "ReduceMean"
	ReduceProd ReduceKind = "ReduceProd"
	ReduceMax  ReduceKind = "ReduceMax"
	ReduceMin  ReduceKind = "ReduceMin"
)

// ReduceKinds lists the reductions.
var ReduceKinds = []ReduceKind{ReduceSum, ReduceMean, ReduceProd, ReduceMax, ReduceMin}

func (op Reduce) Name() string { return string(op.Kind) }

func (op Reduce) Infer(n *ir.Node) []ir.Fact {
	in := operands(n, 2, 0)
	x := in[0]
	if op.Kind == ReduceMax || op.Kind == ReduceMin {
		ordered.check("the operand", x)
	} else {
		numbers.check("the operand", x)
	}
	return ir.Facts(reduced(x.Type, in[1], op.KeepDims))
}

// reduced returns t with the given axes dropped, or kept at size 1.
func reduced(t ir.Type, axesOperand *ir.Value, keep bool) ir.Type {
	elems, counted := sizeVector("axes", axesOperand, ir.Unknown)
	if t.Unranked {
		return t
	}
	if axes, known := Axes(axesOperand, t.Rank()); known {
		return without(t, axes, keep)
	}
	switch {
	case keep:
		return unsized(t)
	case !counted:
		return ir.UnrankedType(t.DType)
	}
	ir.Require(len(elems) <= t.Rank(), "%d axes are named, of %d", len(elems), t.Rank())
	return ir.TensorType(t.DType, ir.UnknownShape(t.Rank()-len(elems)))
}

func without(t ir.Type, axes []int, keep bool) ir.Type {
	shape := ir.Shape{}
	for axis, size := range t.Shape {
		if !slices.Contains(axes, axis) {
			shape = append(shape, size)
		} else if keep {
			shape = append(shape, ir.Fixed(1))
		}
	}
	t.Shape = shape
	return t
}

// ArgReduce (x) finds the position of the largest or smallest element along an axis. NaN beats every number.
type ArgReduce struct {
	Axis     Axis
	Smallest bool
	Last     bool // of equal elements, rather than the first
	KeepDims bool
}

func (ArgReduce) Name() string { return "ArgReduce" }

func (op ArgReduce) Infer(n *ir.Node) []ir.Fact {
	x := operands(n, 1, 0)[0]
	numbers.check("the operand", x)
	axis := int(op.Axis.Of(x.Type))
	ir.Require(!x.Dim(axis).Is(0), "axis %d of %v is empty", axis, x.Type)
	return ir.Facts(without(x.WithDType(tensor.Int64), []int{axis}, op.KeepDims))
}

// Cumulate (x, axis) gives the running sums, or products, along an axis, from one accumulator.
type Cumulate struct {
	Product   bool
	Exclusive bool // each leaves its own element out
	Reverse   bool
}

func (Cumulate) Name() string { return "Cumulate" }

func (Cumulate) Infer(n *ir.Node) []ir.Fact {
	in := operands(n, 2, 0)
	numbers.check("the operand", in[0])
	sizeVector("the axis", in[1], ir.Fixed(1))
	if !in[0].Unranked {
		Axes(in[1], in[0].Rank())
	}
	return ir.Facts(in[0].Type)
}
