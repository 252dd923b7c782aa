package onnx

import (
	"math"
	"strings"

	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/internal/ops"
	"github.com/belay/belay/tensor"
)

// Huawei's model compression toolkit brackets a layer with AscendQuant and AscendDequant, and leaves the layer
// a plain Conv, Gemm or MatMul on int8. atc then has the layer subtract the quantiser's offset.

// ascendQuant gives round(x*scale + offset).
func ascendQuant(n *node) []*ir.Value {
	n.need("scale")
	scale, offset := n.float("scale", 1), n.float("offset", 0)
	var to tensor.DType
	switch kind := strings.TrimSpace(n.text("dst_type", "")); {
	case kind == "INT8" || kind == "" && n.int("quant_bit", 8) == 8:
		to = tensor.Int8
	case kind == "INT16":
		to = tensor.Int16
	case kind == "INT4":
		to = tensor.Int4
	default:
		unsupported("only INT4, INT8 and INT16 results are supported")
	}
	n.ignore("quant_bit")
	y := n.times(n.widen(n.floating(0)), scale)
	if n.flag("sqrt_mode", false) {
		y = n.times(y, scale)
	}
	y = n.plus(y, offset)
	if rounding := choice(n, "round_mode", "Round",
		map[string]ops.Unary{"Round": ops.Round, "Floor": ops.Floor, "Ceil": ops.Ceil,
			"Ceiling": ops.Ceil, "Trunc": ""},
	); rounding != "" {
		y = n.Add(rounding, y)
	}
	y = n.cast(y, to)
	if offset != 0 {
		n.scope.offsets[identify(y)] = offset
	}
	return one(y)
}

// ascendOffset returns the zero point of a layer's operand if AscendQuant made it, and else nil.
func (n *node) ascendOffset(x *ir.Value) *ir.Value {
	zero, quantized := n.scope.offsets[identify(x)]
	if !quantized {
		return nil
	}
	if x.DType != tensor.Int8 || zero != math.Trunc(zero) || zero < math.MinInt8 || zero > math.MaxInt8 {
		unsupported("it reads %v with an offset of %g, want int8 and an offset of that type", x.DType, zero)
	}
	return ir.Scalar(x.DType, zero)
}

// passOffset lets the offset of input 0 reach the results that have its type, as those of Reshape and Transpose do.
func (n *node) passOffset(results []*ir.Value) {
	if len(n.inputs) == 0 {
		return
	}
	zero, quantized := n.scope.offsets[identify(n.inputs[0])]
	for _, y := range results {
		if quantized && y != nil && y.DType == n.inputs[0].DType {
			n.scope.offsets[identify(y)] = zero
		}
	}
}

// ascendDequant multiplies an int32 result by the scale of its channel.
func ascendDequant(n *node) []*ir.Value {
	x, scale := n.in(0), n.in(1)
	ir.Require(x.DType == tensor.Int32, "the input is %v, want int32", x.Type)
	if scale.DType == tensor.Uint64 {
		scale = unpackScales(scale)
	}
	axis := 1
	if x.Def != nil && x.Def.Op.Name() == "MatMul" || rank(x) < 4 && (x.Def == nil || x.Def.Op.Name() != "Conv") {
		axis = -1
	}
	scale = n.perChannel(n.reshape(n.widen(scale), -1), x, axis)
	y := n.dequantize(x, scale, nil)
	if n.flag("sqrt_mode", false) {
		y = n.mul(y, scale)
	}
	if n.flag("relu_flag", false) {
		y = n.Add(ops.Relu, y)
	}
	dtype := n.int("dtype", 0) // in GE's numbering
	ir.Require(dtype == 0 || dtype == 1, "attribute \"dtype\" is %d, want 0 (float32) or 1 (float16)", dtype)
	return one(n.cast(y, []tensor.DType{tensor.Float32, tensor.Float16}[dtype]))
}

// unpackScales returns the float32 in the low half of each packed scale. The bits above hold a shift and
// the weights' offset; bit 46 alone is only a mark that Huawei's packing operator sets.
func unpackScales(packed *ir.Value) *ir.Value {
	const mark = 1 << 46
	return ir.Const(vectorOf(mapEach(constantInts(packed, "a packed scale"), func(bits int) float32 {
		if uint64(bits&^mark)>>32 != 0 {
			unsupported("the packed scale %#x has a shift or a weight offset, which belay does not apply", uint64(bits))
		}
		return math.Float32frombits(uint32(bits))
	})))
}
