package dense

import (
	"slices"

	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/internal/ops"
	"github.com/belay/belay/tensor"
)

// notePad remembers a value that a node has padded with a constant.
func (r *rewriter) notePad(s *ir.Site, y *ir.Value) {
	if op, ok := s.Op.(ops.Pad); ok && op.Mode == ops.PadConstant {
		r.padded[y] = append(slices.Clone(s.In), nil)
	}
}

// absorbPad returns the convolution that does a Pad's work too, with its operand and its Padding;
// or else op and x as they are.
func (r *rewriter) absorbPad(op ops.Conv, in []*ir.Value) (_ ops.Conv, x *ir.Value, padding int32) {
	x = in[operandX]
	pad := r.padded[x]
	if pad == nil {
		return op, x, 0
	}
	pads, _ := pad[1].Ints()
	rank := x.Rank()
	if slices.Min(pads) < 0 || pads[0]+pads[1]+pads[rank]+pads[rank+1] > 0 {
		return op, x, 0
	}
	window := op.Resolve(shapeOf(x)[2:], shapeOf(in[operandWeights])[2:])
	if !sameScalar(pad[2], in[operandXZero]) {
		filler, fillerKnown := integerOf(pad[2])
		zero, zeroKnown := integerOf(in[operandXZero])
		if !fillerKnown || !zeroKnown || slices.Max(window.Pads) > 0 {
			return op, x, 0
		}
		padding = filler - zero
	}
	for i, more := range slices.Concat(pads[2:rank], pads[rank+2:]) {
		window.Pads[i] += more
	}
	op.Window = window
	return op, pad[0], padding
}

// sameScalar reports whether two operands of one type are sure to have the same bits. An absent one is zero.
func sameScalar(a, b *ir.Value) bool {
	var bits [2][16]byte
	for i, v := range []*ir.Value{a, b} {
		if v != nil && v.Const == nil {
			return a == b
		} else if v != nil {
			copy(bits[i][:], v.Const.Bytes())
		}
	}
	return bits[0] == bits[1]
}

// integerOf returns the value of a constant that is one integer. An absent one is zero.
func integerOf(v *ir.Value) (int32, bool) {
	if v == nil {
		return 0, true
	}
	if v.Const == nil || v.Const.Len() != 1 || !v.DType.IsInteger() {
		return 0, false
	}
	return int32(v.Const.Int(0)), true
}

// signBit is what flipping the top bit adds to a byte.
const signBit = 128

// noteFlip remembers a uint8 value whose top bit a node flips, which is how an operand is made fit for a cube unit.
func (r *rewriter) noteFlip(s *ir.Site, y *ir.Value) {
	switch s.Op.(type) {
	case ops.Binary:
		if added, ok := integerOf(s.In[1]); ok && added == signBit && s.Op == ops.Add && s.In[0].Equal(y.Type) &&
			y.DType == tensor.Uint8 {
			r.flipped[y] = s.In[0]
		}
	case ops.Bitcast:
		if x := r.flipped[s.In[0]]; x != nil && y.DType == tensor.Int8 {
			r.flipped[y] = x
		}
	}
}

// unflip gives a product the uint8 operand from which its int8 one was made, and a zero point that makes up for it.
func (r *rewriter) unflip(in []*ir.Value) {
	x := in[operandX]
	if zero, ok := integerOf(in[operandXZero]); ok && x.DType == tensor.Int8 && r.flipped[x] != nil {
		in[operandX], in[operandXZero] = r.flipped[x], ir.Scalar(tensor.Uint8, float64(zero+signBit))
	}
}
