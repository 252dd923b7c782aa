package onnx

import (
	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/internal/ops"
	"github.com/belay/belay/tensor"
)

func quantizeLinear(n *node) []*ir.Value {
	x, scale, zero := n.in(0), n.in(1), n.maybe(2)
	to := tensor.Uint8
	if zero != nil {
		to = zero.DType
	}
	to = n.dtype("output_dtype", to)
	precision := scale.DType
	if !precision.IsFloat() || precision == tensor.Float8E8M0 {
		precision = tensor.Float32
	}
	op := ops.Quantize{To: to, Saturate: n.flag("saturate", true) && isFloat8(to)}
	return one(n.scaled(op, x, n.cast(scale, n.dtype("precision", precision)), zero, n.int("axis", 1), n.blockSize()))
}

func dequantizeLinear(n *node) []*ir.Value {
	op := ops.Dequantize{To: n.dtype("output_dtype", n.in(1).DType)}
	return one(n.scaled(op, n.in(0), n.in(1), n.maybe(2), n.int("axis", 1), n.blockSize()))
}

func (n *node) blockSize() int {
	if n.int("block_size", 0) == 0 {
		return 0
	}
	return n.count("block_size")
}

// scaled applies Quantize or Dequantize with a scale and zero point for the whole of x, for each position on
// an axis, or for each block of such positions.
func (b builder) scaled(op ir.Op, x, scale, zero *ir.Value, axis, block int) *ir.Value {
	apply := func(x *ir.Value, spread func(*ir.Value) *ir.Value) *ir.Value {
		return b.Add(op, append(one(x), mapEach(present(scale, zero), spread)...)...)
	}
	if block == 0 || scale.Rank() == 0 {
		return apply(x, func(v *ir.Value) *ir.Value { return b.perChannel(v, x, axis) })
	}
	axis = ops.Axis(axis).In(rank(x))
	size, static := x.Dim(axis).Int()
	ir.Require(!static || !scale.Dim(axis).Differs(ir.Fixed((size+block-1)/block)),
		"the scale is %v, which does not go with blocks of %d on axis %d of %v", scale.Shape, block, axis, x.Shape)
	if !static || size%block != 0 {
		blockOf := b.div(b.iota(b.size(x, axis)), ir.Int(block))
		return apply(x, func(v *ir.Value) *ir.Value { return b.Add(ops.Gather{Axis: ops.Axis(axis)}, v, blockOf) })
	}
	blocks := b.reshape(x, b.sizes(x, 0, axis), size/block, block, b.sizes(x, axis+1, toEnd))
	return b.reshape(apply(blocks, func(v *ir.Value) *ir.Value { return b.unsqueeze(v, axis+1) }), b.shape(x))
}

// perChannel returns a scale or zero point that broadcasts to x: one number, or a vector along the axis.
// It may be absent.
func (b builder) perChannel(v, x *ir.Value, axis int) *ir.Value {
	if v == nil || v.Count().Is(1) {
		return b.scalar(v)
	}
	ir.Require(v.Rank() <= 1, "a scale or zero point is %v, want one number or a vector", v.Type)
	return b.along(v, x, axis)
}

// perRow does the same for the left operand of a matrix product, which may also have one for each row of each matrix.
func (b builder) perRow(v, x *ir.Value) *ir.Value {
	if v != nil && v.Rank() > 1 {
		return v
	}
	return b.perChannel(v, x, -2)
}

// perColumn does the same for the right operand.
func (b builder) perColumn(v *ir.Value) *ir.Value {
	if v != nil && v.Count().Is(1) {
		return b.scalar(v)
	}
	return v
}

// quantized is an integer tensor with its scale and its zero point, which may be absent.
type quantized struct{ x, scale, zero *ir.Value }

// quantizedInput returns the three inputs from the given one on.
func (n *node) quantizedInput(first int) quantized {
	return quantized{n.in(first), n.widen(n.floating(first + 1)), n.maybe(first + 2)}
}

func dynamicQuantizeLinear(n *node) []*ir.Value {
	q := n.quantizeDynamically(n.floating(0))
	return []*ir.Value{q.x, q.scale, q.zero}
}

func (b builder) quantizeDynamically(x *ir.Value) quantized {
	q, scale, zero := ops.QuantizeDynamically(b.Builder, x)
	return quantized{q, scale, zero}
}

func (b builder) dequantize(x, scale, zero *ir.Value) *ir.Value {
	return b.Add(ops.Dequantize{To: tensor.Float32}, present(x, scale, zero)...)
}

// requantize multiplies an int32 accumulator by a factor, rounds, and adds the zero point.
func (b builder) requantize(accumulator, factor, zero *ir.Value, to tensor.DType) *ir.Value {
	y := b.dequantize(accumulator, factor, nil)
	return b.Add(ops.Quantize{To: to}, present(y, ops.Like(y, 1), b.scalar(zero))...)
}

func convInteger(n *node) []*ir.Value {
	return one(n.convolve(n.bytes(0), n.in(1), nil, n.scalar(n.maybe(2)), n.perColumn(n.maybe(3))))
}

// bytes returns input i, a tensor of 8-bit integers.
func (n *node) bytes(i int) *ir.Value {
	v := n.in(i)
	ir.Require(v.DType.IsInteger() && v.DType.Bits() == 8, "input %d (%q) is %v, want int8 or uint8", i, v.Name, v.Type)
	return v
}

func qLinearConv(n *node) []*ir.Value {
	x, w, zero := n.quantizedInput(0), n.quantizedInput(3), n.in(7)
	return one(n.channelsFirst(n.bytes(0), func(image *ir.Value) *ir.Value {
		sums := n.convolve(image, w.x, n.maybe(8), n.scalar(x.zero), n.perColumn(w.zero))
		factor := n.div(n.mul(n.scalar(x.scale), n.perChannel(w.scale, sums, 1)), n.scalar(n.widen(n.in(6))))
		return n.requantize(sums, factor, zero, zero.DType)
	}))
}

// channelsFirst applies f to an image, which onnxruntime's operators may say has its channels last.
func (n *node) channelsFirst(x *ir.Value, f func(*ir.Value) *ir.Value) *ir.Value {
	if n.flag("channels_last", false) {
		return n.moveAxis(f(n.moveAxis(x, -1, 1)), 1, -1)
	}
	return f(x)
}

func matMulInteger(n *node) []*ir.Value {
	return one(n.integerProduct(quantized{x: n.bytes(0), zero: n.maybe(2)}, quantized{x: n.in(1), zero: n.maybe(3)}))
}

func (b builder) integerProduct(x, y quantized) *ir.Value {
	return b.multiply(ops.MatMul{}, x.x, y.x, b.perRow(x.zero, x.x), b.perColumn(y.zero))
}

// productScale returns the scale of the integerProduct of x and y.
func (b builder) productScale(x, y quantized) *ir.Value {
	return b.mul(b.perRow(x.scale, x.x), b.perColumn(y.scale))
}

func qLinearMatMul(n *node) []*ir.Value {
	n.bytes(0)
	x, y, zero := n.quantizedInput(0), n.quantizedInput(3), n.in(7)
	factor := n.div(n.productScale(x, y), n.scalar(n.widen(n.in(6))))
	return one(n.requantize(n.integerProduct(x, y), factor, zero, zero.DType))
}
