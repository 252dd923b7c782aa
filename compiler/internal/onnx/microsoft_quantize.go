package onnx

import (
	"cmp"

	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/internal/ops"
	"github.com/belay/belay/tensor"
)

// A QLinear operator dequantises its inputs, computes in float32, and quantises the result.

// dequantized returns the real values of the quantised input that starts at the given one.
func (n *node) dequantized(first int) *ir.Value {
	q := n.quantizedInput(first)
	return n.dequantize(q.x, n.scalar(q.scale), n.scalar(q.zero))
}

// quantizedResult quantises y by the scale in the given input and the zero point in the next.
func (n *node) quantizedResult(y *ir.Value, scale int, to tensor.DType) []*ir.Value {
	return n.Emit(ops.Quantize{To: to}, present(y, n.scalar(n.in(scale)), n.scalar(n.maybe(scale+1)))...)
}

func qLinearBinary(op ops.Binary) ruleFunc {
	return func(n *node) []*ir.Value {
		return n.quantizedResult(n.Add(op, n.dequantized(0), n.dequantized(3)), 6, n.in(0).DType)
	}
}

func qLinearUnary(f func(n *node, x *ir.Value) *ir.Value) ruleFunc {
	return func(n *node) []*ir.Value { return n.quantizedResult(f(n, n.dequantized(0)), 3, n.in(0).DType) }
}

func qLinearSigmoid(n *node, x *ir.Value) *ir.Value { return n.Add(ops.Sigmoid, x) }

func qLinearLeakyRelu(n *node, x *ir.Value) *ir.Value {
	return n.Add(ops.Activation{Kind: ops.LeakyRelu, Alpha: float32(n.float("alpha", 0.01))}, x)
}

func qLinearAveragePool(n *node, x *ir.Value) *ir.Value { return n.channelsFirst(x, n.average) }

func qLinearGlobalAveragePool(n *node, x *ir.Value) *ir.Value {
	return n.channelsFirst(x, func(x *ir.Value) *ir.Value { return n.overSpace(ops.ReduceMean, x) })
}

func qLinearReduceMean(n *node, x *ir.Value) *ir.Value {
	n.need("axes")
	return n.reduce(ops.ReduceMean, x, n.flag("keepdims", true), n.ints("axes")...)
}

func qLinearSoftmax(n *node, x *ir.Value) *ir.Value {
	return n.overLanes(softmax, x, n.int("axis", -1), n.count("opset"))
}

func qLinearWhere(n *node) []*ir.Value {
	return n.quantizedResult(n.where(n.in(0), n.dequantized(1), n.dequantized(4)), 7, n.in(1).DType)
}

func qLinearConcat(n *node) []*ir.Value {
	n.need("axis")
	to := n.in(2).DType
	var parts []*ir.Value
	for first := 2; first < len(n.inputs); first += 3 {
		parts = append(parts, n.quantizedResult(n.dequantized(first), 0, to)[0])
	}
	return one(n.concat(n.int("axis", 0), parts...))
}

func qGemm(n *node) []*ir.Value {
	n.bytes(0)
	x, y := n.quantizedInput(0), n.quantizedInput(3)
	op := ops.MatMul{TransposeA: n.flag("transA", false), TransposeB: n.flag("transB", false)}
	columns := 1
	if op.TransposeB {
		columns = 0
	}
	sums := n.Add(op, present(n.ranked(0, 2), n.ranked(3, 2), n.maybe(6),
		n.scalar(x.zero), n.perChannel(y.zero, y.x, columns))...)
	factor := n.mul(n.times(n.scalar(x.scale), n.float("alpha", 1)), n.perColumn(y.scale))
	if n.maybe(7) == nil {
		return one(n.dequantize(sums, factor, nil))
	}
	return one(n.requantize(sums, n.div(factor, n.scalar(n.in(7))), n.in(8), n.in(8).DType))
}

// realProduct multiplies two quantised matrices, and adds a bias that may be absent.
func (b builder) realProduct(x, y quantized, bias *ir.Value) *ir.Value {
	return b.addAny(b.dequantize(b.integerProduct(x, y), b.productScale(x, y), nil), bias)
}

func matMulIntegerToFloat(n *node) []*ir.Value {
	x, y := quantized{n.bytes(0), n.widen(n.in(2)), n.maybe(4)}, quantized{n.in(1), n.widen(n.in(3)), n.maybe(5)}
	return n.narrow(n.realProduct(x, y, n.maybe(6)), n.in(2))
}

func dynamicQuantizeMatMul(n *node) []*ir.Value {
	return n.narrow(n.realProduct(n.quantizeDynamically(n.floating(0)), n.quantizedInput(1), n.maybe(4)), n.in(0))
}

// dynamicQuantizeLSTM has its weights transposed, with a scale for each direction or for each of their columns.
func dynamicQuantizeLSTM(n *node) []*ir.Value {
	weights := func(i, scale int) *ir.Value {
		w := n.ranked(i, 3)
		spread := func(v *ir.Value) *ir.Value { return n.reshape(v, n.size(w, 0), 1, -1) }
		return n.transpose(n.dequantize(w, spread(n.in(scale)), spread(n.in(scale+1))), 0, 2, 1)
	}
	op := ops.Recurrent{Cell: ops.LSTM, Quantized: true}
	return n.recur(op, []string{"Sigmoid", "Tanh", "Tanh"}, weights(1, 8), weights(2, 10))
}

// quantizedEmbedLayerNormalization has the scales of inputs 2 to 6 from input 8 on, and then their zero points.
func quantizedEmbedLayerNormalization(n *node) []*ir.Value {
	return n.embed(nil, func(i int, v *ir.Value) *ir.Value {
		return n.dequantize(v, n.scalar(n.in(i+6)), n.scalar(n.in(i+11)))
	})[:2]
}

// packedBits returns the attribute "bits", the width of the numbers that are packed into each byte.
func (n *node) packedBits() int {
	bits := n.int("bits", 4)
	if bits != 2 && bits != 4 && bits != 8 {
		unsupported("attribute \"bits\" is %d, want 2, 4 or 8", bits)
	}
	return bits
}

// unpack returns the first count of the numbers that are packed, lowest bits first, along the last axis of uint8.
func (b builder) unpack(packed *ir.Value, bits int, count *ir.Value) *ir.Value {
	if each := 8 / bits; each > 1 {
		shifts := vectorOf(mapEach(upTo(each), func(i int) uint8 { return uint8(i * bits) }))
		shifted := b.Add(ops.ShiftRight, b.unsqueeze(packed, -1), ir.Const(shifts))
		packed = b.reshape(b.Add(ops.And, shifted, ir.Scalar(tensor.Uint8, float64(int(1)<<bits-1))),
			b.sizes(packed, 0, -1), b.times(b.size(packed, -1), float64(each)))
	}
	return b.slice(packed, -1, 0, count)
}

// midpoint is the zero point of packed numbers that have none.
func midpoint(bits int) *ir.Value { return ir.Scalar(tensor.Uint8, float64(int(1)<<(bits-1))) }

func matMulNBits(n *node) []*ir.Value {
	n.ignore("accuracy_level") // allows less accuracy, and does not ask for it
	n.refuseInput(4, "g_idx")
	x, bits, block, depth, columns := n.floating(0), n.packedBits(), n.count("block_size"), n.count("K"), n.count("N")
	blocks := (depth + block - 1) / block
	w := n.unpack(n.reshape(n.in(1), columns, blocks, -1), bits, ir.Ints(block))
	zero := midpoint(bits)
	if stored := n.maybe(3); stored != nil && stored.DType == tensor.Uint8 {
		zero = n.unsqueeze(n.unpack(n.reshape(stored, columns, -1), bits, ir.Ints(blocks)), 2)
	} else if stored != nil {
		w, zero = n.cast(w, stored.DType), n.reshape(stored, columns, blocks, 1)
	}
	w = n.Add(ops.Dequantize{To: x.DType}, w, n.reshape(n.in(2), columns, blocks, 1), zero)
	w = n.slice(n.reshape(w, columns, blocks*block), 1, 0, depth)
	if x.Rank() == 1 {
		return one(n.addAny(n.multiply(ops.MatMul{}, w, x, nil, nil), n.maybe(5)))
	}
	return n.Emit(ops.MatMul{TransposeB: true}, present(x, w, n.maybe(5))...)
}

// gatherBlockQuantized dequantises just the rows that it takes.
func gatherBlockQuantized(n *node) []*ir.Value {
	x, at, scale, zero, bits := n.in(0), n.in(1), n.in(2), n.maybe(3), n.packedBits()
	along, axis := ops.Axis(n.int("gather_axis", 0)).In(rank(x)), ops.Axis(n.int("quantize_axis", 1)).In(rank(x))
	block := cmp.Or(n.blockSize(), 128)
	take := func(v *ir.Value) *ir.Value {
		if v == nil {
			return nil
		}
		return n.Add(ops.Gather{Axis: ops.Axis(along)}, v, at)
	}
	op := ops.Dequantize{To: scale.DType}
	if along == axis && x.DType != tensor.Uint8 {
		return one(take(n.scaled(op, x, scale, zero, axis, block)))
	}
	packed := x.DType == tensor.Uint8
	ir.Require(!packed || along < axis && axis == x.Rank()-1, "packed data must be quantised along its last axis alone")
	if axis > along {
		axis += rank(at) - 1
	}
	x, scale, zero = take(x), take(scale), take(zero)
	if packed {
		x = n.unpack(x, bits, ir.Ints(toEnd))
		if zero == nil {
			zero = n.expand(midpoint(bits), n.shape(scale))
		} else {
			zero = n.unpack(zero, bits, n.size(scale, -1))
		}
	}
	return one(n.scaled(op, x, scale, zero, axis, block))
}
