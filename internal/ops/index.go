package ops

import (
	"slices"

	"github.com/belay/belay/internal/ir"
)

// In all the operators of this file a negative index counts from the end, and one out of range is an error.

// Gather (x, indices) takes slices of x along an axis, which the indices' axes replace.
type Gather struct{ Axis Axis }

func (Gather) Name() string { return "Gather" }

func (op Gather) Infer(n *ir.Node) []ir.Fact {
	in := operands(n, 2, 0)
	x, at := in[0], in[1]
	indices.check("indices", at)
	if x.Unranked || at.Unranked {
		return ir.Facts(ir.UnrankedType(x.DType))
	}
	axis := op.Axis.In(x.Rank())
	t := ir.TensorType(x.DType, slices.Concat(x.Shape[:axis], at.Shape, x.Shape[axis+1:]))
	elems, followed := x.Elements()
	if !followed || at.Const == nil || at.Const.Len() > ir.MaxElems {
		return ir.Facts(t)
	}
	positions, _ := at.Ints()
	taken := make([]ir.Dim, len(positions))
	for i, p := range positions {
		ir.Require(-len(elems) <= p && p < len(elems), "index %d is out of range for size %d", p, len(elems))
		taken[i] = elems[(p+len(elems))%len(elems)]
	}
	return following(t, taken)
}

// GatherElements (x, indices) takes, for each index, the element of x that is at the index's own position
// on the other axes.
type GatherElements struct{ Axis Axis }

func (GatherElements) Name() string { return "GatherElements" }

func (op GatherElements) Infer(n *ir.Node) []ir.Fact {
	in := operands(n, 2, 0)
	checkElementIndices(in[0], in[1], op.Axis)
	return ir.Facts(in[1].WithDType(in[0].DType))
}

func checkElementIndices(x, at *ir.Value, along Axis) {
	indices.check("indices", at)
	if x.Unranked {
		return
	}
	requireRank("indices", at, x.Rank())
	along = along.Of(x.Type)
	for axis, d := range x.Shape {
		size, static := d.Int()
		reach, _ := at.Dim(axis).Int()
		ir.Require(axis == int(along) || !static || reach <= size, "indices %v reach outside %v", at.Shape, x.Shape)
	}
}

// GatherND (x, indices) takes the slices of x that the vectors in the indices' last axis point to.
type GatherND struct {
	BatchDims int // leading axes that x and the indices share
}

func (GatherND) Name() string { return "GatherND" }

func (op GatherND) Infer(n *ir.Node) []ir.Fact {
	in := operands(n, 2, 0)
	return ir.Facts(slicesAt(in[0], in[1], op.BatchDims))
}

func slicesAt(x, at *ir.Value, batch int) ir.Type {
	indices.check("indices", at)
	ir.Require(0 <= batch && batch < ir.MaxRank, "%d batch axes", batch)
	requireLeastRank("indices", at, batch+1)
	depth, known := at.Dim(-1).Int()
	if x.Unranked || !known {
		return ir.UnrankedType(x.DType)
	}
	ir.Require(batch+depth <= x.Rank(), "indices %v have too many coordinates for %v", at.Shape, x.Shape)
	for axis := range batch {
		ir.Require(!x.Dim(axis).Differs(at.Dim(axis)), "the batch axes of %v and %v differ", x.Shape, at.Shape)
	}
	return ir.TensorType(x.DType, slices.Concat(at.Shape[:at.Rank()-1], x.Shape[batch+depth:]))
}

// ScatterElements (x, indices, updates) is x with the updates put, in row-major order, where GatherElements reads.
type ScatterElements struct {
	Axis    Axis
	Combine Binary // Add, Mul, Max or Min of what is there and the update; empty to replace it
}

func (ScatterElements) Name() string { return "ScatterElements" }

func (op ScatterElements) Infer(n *ir.Node) []ir.Fact {
	in := operands(n, 3, 0)
	checkElementIndices(in[0], in[1], op.Axis)
	return scattered(in[0], in[2], in[1].WithDType(in[0].DType), op.Combine)
}

// ScatterND (x, indices, updates) is x with the updates put, in row-major order, where GatherND reads.
type ScatterND struct {
	Combine Binary // as in ScatterElements
}

func (ScatterND) Name() string { return "ScatterND" }

func (op ScatterND) Infer(n *ir.Node) []ir.Fact {
	in := operands(n, 3, 0)
	return scattered(in[0], in[2], slicesAt(in[0], in[1], 0), op.Combine)
}

func scattered(x, updates *ir.Value, want ir.Type, combine Binary) []ir.Fact {
	ir.Require(want.Admits(updates.Type), "updates are %v, want %v", updates.Type, want)
	if combine != "" {
		requireOneOf("the reduction", combine, Add, Mul, Max, Min)
		ordered.check("the operand", x)
	}
	return ir.Facts(x.Type)
}
