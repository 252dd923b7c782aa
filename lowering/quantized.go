package lowering

import (
	"slices"

	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/internal/ops"
	"github.com/belay/belay/tensor"
)

// The cube multiplies only signed bytes, with no zero points. Integer sums are exact in any order, so
//
//	Σ (x-xZero)(w-wZero) = Σ x·w - xZero·Σ(w-wZero) - wZero·Σ x
//
// is a product of signed bytes and two corrections. Where the weights are constant, the first is a bias.

// signedBytes is an 8-bit operand as int8.
type signedBytes struct {
	values *ir.Value
	zero   *ir.Value // int32, or nil for 0
}

// signed moves an unsigned operand and its zero point down by 128.
func (e emitter) signed(x, zero *ir.Value) signedBytes {
	zero = e.cast(zero, tensor.Int32)
	if x.DType == tensor.Uint8 {
		flipped := e.add(ops.Add, x, ops.Like(x, 128)) // wraps, and so flips the top bit
		x, zero = e.add(ops.Bitcast{To: tensor.Int8}, flipped), e.plus(zero, ir.Scalar(tensor.Int32, -128))
	}
	if zeros, known := zero.Ints(); known && allAre(zeros, 0) {
		zero = nil
	}
	return signedBytes{x, zero}
}

// sum adds up bytes along an axis, counted from the end, which it keeps.
func (e emitter) sum(x *ir.Value, axis int) *ir.Value {
	if x.Const != nil {
		return ir.Const(sumOfWeights(x.Const, ops.Axis(axis).In(x.Rank())))
	}
	return e.add(ops.Reduce{Kind: ops.ReduceSum, KeepDims: true}, e.cast(x, tensor.Int32), ir.Ints(axis))
}

// sumOfWeights is sum for a constant. Folding would make a wider copy of it first.
func sumOfWeights(w *tensor.Tensor, axis int) *tensor.Tensor {
	shape := slices.Clone(w.Shape())
	size := shape[axis]
	shape[axis] = 1
	result := tensor.New(tensor.Int32, shape...)
	if w.Len() == 0 {
		return result
	}
	inner, _ := tensor.Count(shape[axis:])
	rest := tensor.Data[int8](w)
	for sums := range slices.Chunk(tensor.Data[int32](result), inner) {
		if inner == 1 {
			var total int32
			for _, x := range rest[:size] {
				total += int32(x)
			}
			sums[0] = total
		} else {
			for row := range slices.Chunk(rest[:size*inner], inner) {
				for i, x := range row {
					sums[i] += int32(x)
				}
			}
		}
		rest = rest[size*inner:]
	}
	return result
}

// centredSum returns Σ(w-wZero) along an axis.
func (e emitter) centredSum(w *ir.Value, zero *ir.Value, axis int) *ir.Value {
	total := e.sum(w, axis)
	if zero == nil {
		return total
	}
	return e.add(ops.Sub, total, e.add(ops.Mul, zero, e.cast(e.size(w, axis), tensor.Int32)))
}

// less returns x - factor·y, where x may be absent.
func (e emitter) less(x, factor, y *ir.Value) *ir.Value {
	return e.plus(x, e.add(ops.Mul, e.add(ops.Neg, factor), y))
}

func (e emitter) quantizedMatMul(op ops.MatMul, n *ir.Node) *ir.Value {
	a, b, bias := e.signed(n.Inputs[0], n.Input(3)), e.signed(n.Inputs[1], n.Input(4)), n.Input(2)
	aInner, bInner := innerAxis(op.TransposeA), innerAxis(!op.TransposeB)
	if variesAlong(a.zero, aInner) || variesAlong(b.zero, bInner) {
		centred := func(x signedBytes) *ir.Value {
			if x.zero == nil {
				return e.cast(x.values, tensor.Int32)
			}
			return e.less(e.cast(x.values, tensor.Int32), x.zero, ir.Scalar(tensor.Int32, 1))
		}
		return e.add(op, centred(a), centred(b), bias)
	}
	// What belongs to one operand is turned as that operand is.
	turned := func(v *ir.Value, transposed bool) *ir.Value {
		if !transposed || v.Count().Is(1) {
			return v
		}
		requireRanked(v)
		return e.swapLast(e.add(ops.Expand{}, v, ir.Ints(1, 1)))
	}
	if a.zero != nil {
		bias = e.less(bias, turned(a.zero, op.TransposeA),
			turned(e.centredSum(b.values, b.zero, bInner), op.TransposeB))
	}
	y := e.add(op, a.values, b.values, bias)
	if b.zero != nil {
		y = e.less(y, turned(b.zero, op.TransposeB), turned(e.sum(a.values, aInner), op.TransposeA))
	}
	return y
}

func variesAlong(v *ir.Value, axis int) bool {
	return v != nil && (v.Unranked || v.Rank() >= -axis && !v.Dim(axis).Is(1))
}

// quantizedConv pads with the input's zero point itself, since the cube pads with 0.
func (e emitter) quantizedConv(op ops.Conv, n *ir.Node) *ir.Value {
	x, w, bias := e.signed(n.Inputs[0], e.scalar(n.Input(3))), e.signed(n.Inputs[1], n.Input(4)), e.vector(n.Input(2))
	sizes := fixedSizes(w.values, 0, "the weight of a quantised convolution")
	if x.zero != nil {
		x.values, op.Window = e.padded(x.values, op.Window, sizes[2:], e.cast(x.zero, tensor.Int8))
		var zeros *ir.Value
		if w.zero != nil {
			zeros = e.reshape(w.zero, -1, 1)
		}
		bias = e.less(bias, x.zero, e.reshape(e.centredSum(e.reshape(w.values, sizes[0], -1), zeros, -1), -1))
	}
	y := e.add(op, x.values, w.values, bias)
	if w.zero == nil {
		return y
	}
	if sizes = slices.Clone(sizes); op.Groups == 1 {
		sizes[0] = 1
	}
	return e.less(y, e.along(w.zero, 1, len(sizes)), e.add(op, x.values, filled(tensor.Int8, 1, sizes...)))
}
