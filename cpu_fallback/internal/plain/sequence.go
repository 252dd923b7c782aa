package plain

import (
	"math/bits"
	"slices"

	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/internal/ops"
	"github.com/belay/belay/tensor"
)

// container evaluates op if it works on sequences or optionals.
func (e Evaluator) container(op ir.Op, in []tensor.Value) (tensor.Value, bool) {
	in = append(slices.Clip(in), nil, nil) // for the operands that may be absent
	s, _ := in[0].(*tensor.Sequence)
	switch op := op.(type) {
	case ops.SequenceOf:
		s = &tensor.Sequence{DType: op.DType}
		for _, v := range in[:len(in)-2] {
			s = e.insert(s, len(s.Tensors), v.(*tensor.Tensor))
		}
		return s, true
	case ops.SequenceInsert:
		return e.insert(s, position(in[2], len(s.Tensors), len(s.Tensors)), in[1].(*tensor.Tensor)), true
	case ops.SequenceErase:
		at := position(in[1], len(s.Tensors), len(s.Tensors)-1)
		return &tensor.Sequence{DType: s.DType, Tensors: slices.Concat(s.Tensors[:at], s.Tensors[at+1:])}, true
	case ops.SequenceAt:
		return e.clone(s.Tensors[position(in[1], len(s.Tensors), len(s.Tensors)-1)]), true
	case ops.SequenceLength:
		return ir.Int(len(s.Tensors)).Const, true
	case ops.SequenceConcat:
		return e.concatSequence(op, s.Tensors), true
	case ops.SequenceSplit:
		lengths, _ := in[1].(*tensor.Tensor)
		return e.split(op, in[0].(*tensor.Tensor), lengths), true
	case ops.Some:
		return &tensor.Optional{Value: e.unshared(in[0])}, true
	case ops.None:
		return &tensor.Optional{}, true
	case ops.HasValue:
		return tensor.Of([]bool{in[0].(*tensor.Optional).Value != nil}), true
	case ops.Unwrap:
		held := in[0].(*tensor.Optional).Value
		ir.Require(held != nil, "the optional is empty")
		return e.unshared(held), true
	}
	return nil, false
}

func (e Evaluator) unshared(v tensor.Value) tensor.Value {
	if t, ok := v.(*tensor.Tensor); ok {
		return e.clone(t)
	}
	return v
}

// position returns the position that an operand gives in a sequence of the given length. It is last if
// the operand is absent, and at most that.
func position(operand tensor.Value, length, last int) int {
	at := last
	if t, ok := operand.(*tensor.Tensor); ok {
		ir.Require(t.Len() == 1, "the position is %v, want one element", t)
		at = int(t.Int(0))
	}
	ir.Require(-length <= at && at <= last, "position %d is out of range for a sequence of %d", at, length)
	if at < 0 {
		return at + length
	}
	return at
}

func (e Evaluator) insert(s *tensor.Sequence, at int, t *tensor.Tensor) *tensor.Sequence {
	tensors, length := s.Tensors, len(s.Tensors)
	// The first to append to a sequence takes its spare room, so that a loop which collects is linear.
	if at < length || length < cap(tensors) && tensors[:length+1][length] != nil {
		tensors = slices.Clip(tensors)
	}
	tensors = slices.Insert(tensors, at, e.clone(t))
	// For the same reason it is weighed only each time that it has grown by about an eighth.
	if bits.TrailingZeros(uint(length)) >= bits.Len(uint(length))-4 {
		size := 0
		for _, t := range tensors {
			size += tensorOverhead + footprint(t)
		}
		check(e.Reserve(size))
	}
	return &tensor.Sequence{DType: s.DType, Tensors: tensors}
}

// tensorOverhead is about the bytes of a tensor apart from its elements.
const tensorOverhead = 128

func (e Evaluator) concatSequence(op ops.SequenceConcat, parts []*tensor.Tensor) *tensor.Tensor {
	ir.Require(len(parts) > 0, "the sequence is empty")
	if op.Stack {
		parts = slices.Clone(parts)
		for i, t := range parts {
			parts[i] = t.Reshape(slices.Insert(slices.Clone(t.Shape()), op.Axis.In(len(t.Shape())+1), 1)...)
		}
	}
	return e.apply(ops.Concat{Axis: op.Axis}, parts...)
}

func (e Evaluator) split(op ops.SequenceSplit, x, lengths *tensor.Tensor) *tensor.Sequence {
	axis := op.Axis.In(len(x.Shape()))
	s, start := &tensor.Sequence{DType: x.DType()}, 0
	for _, length := range e.pieces(x.Shape()[axis], lengths) {
		piece := e.apply(ops.Slice{}, x, ir.Ints(start).Const, ir.Ints(start+length).Const, ir.Ints(axis).Const)
		if lengths == nil && op.DropAxis {
			piece = piece.Reshape(slices.Delete(slices.Clone(piece.Shape()), axis, axis+1)...)
		}
		s.Tensors, start = append(s.Tensors, piece), start+length
	}
	return s
}

// pieces returns the lengths into which SequenceSplit cuts an axis.
func (e Evaluator) pieces(size int, operand *tensor.Tensor) []int {
	lengths := []int{1}
	if operand != nil {
		lengths, _ = ir.Const(operand).Ints()
	}
	if operand == nil || len(operand.Shape()) == 0 {
		each := lengths[0]
		ir.Require(each > 0, "the length of a piece is %d, want a positive one", each)
		check(e.Reserve(min(size/each, 1<<48) * tensorOverhead))
		if lengths = slices.Repeat(lengths, size/each); size%each > 0 {
			lengths = append(lengths, size%each)
		}
	}
	rest := size
	for _, length := range lengths {
		ir.Require(0 <= length && length <= rest, "the lengths %v do not add up to %d", lengths, size)
		rest -= length
	}
	ir.Require(rest == 0, "the lengths %v do not add up to %d", lengths, size)
	return lengths
}
