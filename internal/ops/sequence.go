package ops

import (
	"slices"

	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/tensor"
)

// A position in a sequence is one integer, which counts from the end if negative.

// SequenceOf (x...) makes a sequence, which may be empty.
type SequenceOf struct{ DType tensor.DType }

func (SequenceOf) Name() string { return "SequenceOf" }

func (op SequenceOf) Infer(n *ir.Node) []ir.Fact {
	ir.Require(op.DType.Valid(), "a sequence cannot hold %v", op.DType)
	t := ir.UnrankedType(op.DType)
	for i, v := range operands(n, len(n.Inputs), 0) {
		if i == 0 {
			t = v.WithDType(op.DType)
		}
		t = t.Join(v.Type)
	}
	return ir.Facts(t.WithKind(ir.Sequence))
}

// member returns the type of the tensors of a sequence, and checks a position in it.
func member(sequence, position *ir.Value) ir.Type {
	ir.Require(sequence.Kind == ir.Sequence, "the operand is %v, want a sequence", sequence.Type)
	ir.Require(position == nil || position.Kind == ir.Tensor, "the position is no tensor")
	indices.check("the position", position)
	requireSingle("the position", position)
	return sequence.WithKind(ir.Tensor)
}

// SequenceInsert (sequence, x, position?) inserts x, by default at the end.
type SequenceInsert struct{}

func (SequenceInsert) Name() string { return "SequenceInsert" }

func (SequenceInsert) Infer(n *ir.Node) []ir.Fact {
	in := anyOperands(n, 2, 1)
	return ir.Facts(member(in[0], in[2]).Join(in[1].Type).WithKind(ir.Sequence))
}

// SequenceErase (sequence, position?) removes a tensor, by default the last.
type SequenceErase struct{}

func (SequenceErase) Name() string { return "SequenceErase" }

func (SequenceErase) Infer(n *ir.Node) []ir.Fact {
	in := anyOperands(n, 1, 1)
	return ir.Facts(member(in[0], in[1]).WithKind(ir.Sequence))
}

// SequenceAt (sequence, position) gives a tensor of the sequence.
type SequenceAt struct{}

func (SequenceAt) Name() string { return "SequenceAt" }

func (SequenceAt) Infer(n *ir.Node) []ir.Fact {
	in := anyOperands(n, 2, 0)
	return ir.Facts(member(in[0], in[1]))
}

// SequenceLength (sequence) counts the tensors, in int64.
type SequenceLength struct{}

func (SequenceLength) Name() string { return "SequenceLength" }

func (SequenceLength) Infer(n *ir.Node) []ir.Fact {
	member(anyOperands(n, 1, 0)[0], nil)
	return shaped(tensor.Int64)
}

// SequenceConcat (sequence) joins the tensors along an axis.
type SequenceConcat struct {
	Axis  Axis
	Stack bool // the axis is a new one
}

func (SequenceConcat) Name() string { return "SequenceConcat" }

func (op SequenceConcat) Infer(n *ir.Node) []ir.Fact {
	t := member(anyOperands(n, 1, 0)[0], nil)
	if op.Stack && !t.Unranked {
		t.Shape = slices.Insert(slices.Clone(t.Shape), op.Axis.In(t.Rank()+1), ir.Unknown)
	}
	return ir.Facts(withSize(t, op.Axis, ir.Unknown))
}

// SequenceSplit (x, lengths?) cuts x along an axis: into the lengths of a vector; into pieces of a scalar's
// length, the last of which may be shorter; or else into single slices.
type SequenceSplit struct {
	Axis     Axis
	DropAxis bool // of single slices
}

func (SequenceSplit) Name() string { return "SequenceSplit" }

func (op SequenceSplit) Infer(n *ir.Node) []ir.Fact {
	in := operands(n, 1, 1)
	t := in[0].WithKind(ir.Sequence)
	if in[1] == nil {
		return ir.Facts(without(t, []int{int(op.Axis.Of(t))}, !op.DropAxis))
	}
	indices.check("the lengths", in[1])
	requireVector("the lengths", in[1], ir.Unknown)
	return ir.Facts(withSize(t, op.Axis, ir.Unknown))
}
