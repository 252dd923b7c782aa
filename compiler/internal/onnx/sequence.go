package onnx

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/internal/onnxpb"
	"github.com/belay/belay/internal/ops"
	"github.com/belay/belay/tensor"
)

// A sequence whose members are known stays a list of tensors here, so that the common use of one, to split
// and join, leaves no sequence in the graph and keeps every shape.

// maxMembers bounds such a list, which each insertion copies.
const maxMembers = 512

// members returns the tensors of a sequence, if they are known.
func members(sequence *ir.Value) ([]*ir.Value, bool) {
	if sequence.Def == nil {
		return nil, false
	}
	_, listed := sequence.Def.Op.(ops.SequenceOf)
	if !listed || len(sequence.Def.Inputs) > maxMembers {
		return nil, false
	}
	return slices.Clone(sequence.Def.Inputs), true
}

// memberAt returns the members of the sequence in input 0 and the position in another, if both are known.
// An absent position is the last that is valid, which is spare places past the last member.
func (n *node) memberAt(input, spare int) (list []*ir.Value, at int, known bool) {
	list, known = members(n.value(0))
	if at = len(list) - 1 + spare; n.maybe(input) != nil {
		position, constant := n.in(input).Ints()
		if !constant || len(position) != 1 {
			return nil, 0, false
		}
		if at = position[0]; at < 0 {
			at += len(list)
		}
	}
	ir.Require(!known || 0 <= at && at < len(list)+spare, "the position is outside a sequence of %d", len(list))
	return list, at, known
}

func (b builder) sequenceOf(dtype tensor.DType, list []*ir.Value) []*ir.Value {
	return b.Emit(ops.SequenceOf{DType: dtype}, list...)
}

func sequenceEmpty(n *node) []*ir.Value { return n.sequenceOf(n.dtype("dtype", tensor.Float32), nil) }

func sequenceConstruct(n *node) []*ir.Value { return n.sequenceOf(n.in(0).DType, n.tensors()) }

func sequenceInsert(n *node) []*ir.Value {
	if list, at, known := n.memberAt(2, 1); known {
		return n.sequenceOf(n.value(0).DType, slices.Insert(list, at, n.in(1)))
	}
	return n.Emit(ops.SequenceInsert{}, present(n.value(0), n.in(1), n.maybe(2))...)
}

func sequenceErase(n *node) []*ir.Value {
	if list, at, known := n.memberAt(1, 0); known {
		return n.sequenceOf(n.value(0).DType, slices.Delete(list, at, at+1))
	}
	return n.Emit(ops.SequenceErase{}, present(n.value(0), n.maybe(1))...)
}

func sequenceAt(n *node) []*ir.Value {
	position := n.in(1)
	if list, at, known := n.memberAt(1, 0); known {
		return one(list[at])
	}
	return n.Emit(ops.SequenceAt{}, n.value(0), position)
}

func sequenceLength(n *node) []*ir.Value {
	if list, known := members(n.value(0)); known {
		return one(ir.Int(len(list)))
	}
	return n.Emit(ops.SequenceLength{}, n.value(0))
}

func concatFromSequence(n *node) []*ir.Value {
	n.need("axis")
	axis, stack := n.int("axis", 0), n.flag("new_axis", false)
	switch list, _ := members(n.value(0)); {
	case len(list) == 0:
		return n.Emit(ops.SequenceConcat{Axis: ops.Axis(axis), Stack: stack}, n.value(0))
	case stack:
		return one(n.stack(axis, list...))
	default:
		return one(n.concat(axis, list...))
	}
}

func splitToSequence(n *node) []*ir.Value {
	x, lengths := n.in(0), n.maybe(1)
	op := ops.SequenceSplit{Axis: n.axis(x, 0), DropAxis: !n.flag("keepdims", true) && lengths == nil}
	axis := int(op.Axis)
	if lengths != nil && lengths.Rank() == 1 {
		if count, known := lengths.Dim(0).Int(); known && 0 < count && count <= maxMembers {
			return n.sequenceOf(x.DType, n.cut(x, axis, n.int64s(lengths), count))
		}
	}
	size, static := x.Dim(axis).Int()
	each, known := cmp.Or(lengths, ir.Int(1)).Ints()
	if !static || !known || lengths != nil && lengths.Rank() != 0 || each[0] <= 0 || size/each[0] >= maxMembers {
		return n.Emit(op, present(x, lengths)...)
	}
	var list []*ir.Value
	for start, step := 0, min(each[0], size); start < size; start += step {
		part := n.slice(x, axis, start, start+step)
		if op.DropAxis {
			part = n.squeeze(part, axis)
		}
		list = append(list, part)
	}
	return n.sequenceOf(x.DType, list)
}

func optional(n *node) []*ir.Value {
	declared := n.attribute("type", onnxpb.AttributeProto_TYPE_PROTO)
	if x := n.optional(0); x != nil {
		return n.Emit(ops.Some{}, x)
	}
	t, err := declaredType(declared.GetTp(), nil)
	if err != nil {
		ir.Abort(fmt.Errorf("attribute \"type\": %w", err))
	}
	return n.Emit(ops.None{Type: t.WithKind(t.Kind &^ ir.Optional)})
}

func optionalHasElement(n *node) []*ir.Value {
	x := n.optional(0)
	if x == nil || x.Kind&ir.Optional == 0 {
		return one(truth(x != nil))
	}
	return n.Emit(ops.HasValue{}, x)
}

func optionalGetElement(n *node) []*ir.Value { return one(n.wrapped(n.value(0), false)) }

// wrapped returns x as an optional, or as what the optional holds.
func (b builder) wrapped(x *ir.Value, optional bool) *ir.Value {
	switch {
	case (x.Kind&ir.Optional != 0) == optional:
		return x
	case optional:
		return b.Add(ops.Some{}, x)
	}
	return b.Add(ops.Unwrap{}, x)
}
