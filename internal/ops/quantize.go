package ops

import (
	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/tensor"
)

// Quantize (x, scale, zero?) gives x/scale + zero, where the quotient has the scale's type and, for an integer
// result, is rounded to nearest even. The scale and the zero point broadcast to x.
type Quantize struct {
	To       tensor.DType
	Saturate bool // as in Cast; an integer result always does
}

func (Quantize) Name() string { return "Quantize" }

func (op Quantize) Infer(n *ir.Node) []ir.Fact {
	in := operands(n, 2, 1)
	ir.Require(numbers.has(op.To), "cannot quantise to %v", op.To)
	checkQuantization(in, op.To)
	return ir.Facts(in[0].WithDType(op.To))
}

func (op Quantize) Expand(b *ir.Builder, in []*ir.Value) []*ir.Value {
	y := Widen(b, b.Add(Div, CastTo(b, in[0], in[1].DType), in[1]))
	if op.To.IsInteger() {
		y = b.Add(Round, y)
	}
	return b.Emit(Cast{To: op.To, Saturate: op.Saturate && op.To.IsFloat()}, affine(b, y, nil, filled(in, 3)[2]))
}

// Dequantize (x, scale, zero?) gives (x - zero) * scale. The scale and the zero point broadcast to x.
type Dequantize struct{ To tensor.DType }

func (Dequantize) Name() string { return "Dequantize" }

func (op Dequantize) Infer(n *ir.Node) []ir.Fact {
	in := operands(n, 2, 1)
	ir.Require(op.To.IsFloat(), "cannot dequantise to %v", op.To)
	checkQuantization(in, in[0].DType)
	return ir.Facts(in[0].WithDType(op.To))
}

func (op Dequantize) Expand(b *ir.Builder, in []*ir.Value) []*ir.Value {
	y := CastTo(b, in[0], Wide(op.To))
	if zero := filled(in, 3)[2]; zero != nil {
		y = b.Add(Sub, y, CastTo(b, zero, y.DType))
	}
	return []*ir.Value{CastTo(b, affine(b, y, in[1], nil), op.To)}
}

func checkQuantization(in []*ir.Value, quantized tensor.DType) {
	x, scale, zero := in[0], in[1], in[2]
	numbers.check("the operand", x)
	floats.check("the scale", scale)
	only(quantized.String(), quantized).check("the zero point", zero)
	requireStretch("the scale", scale, x.Type)
	requireStretch("the zero point", zero, x.Type)
}
