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
	y, zero := CastTo(b, in[0], in[1].DType), filled(in, 3)[2]
	if y.DType != tensor.Float32 || !isAll(in[1], 1) { // a narrower quotient may saturate
		y = Widen(b, b.Add(Div, y, in[1]))
	}
	if op.To.IsInteger() {
		if y = b.Add(Round, y); isAll(zero, 0) {
			zero = nil
		}
	}
	return b.Emit(Cast{To: op.To, Saturate: op.Saturate && op.To.IsFloat()}, affine(b, y, nil, zero))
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
	if zero := filled(in, 3)[2]; zero != nil && (!zero.DType.IsInteger() || !isAll(zero, 0)) {
		y = b.Add(Sub, y, CastTo(b, zero, y.DType))
	}
	return []*ir.Value{CastTo(b, affine(b, y, in[1], nil), op.To)}
}

// isAll reports whether v is a constant that holds only one number. Each step that this spares is a pass over
// a whole tensor on a card.
func isAll(v *ir.Value, number float64) bool {
	return v.All(func(x float64) bool { return x == number })
}

func checkQuantization(in []*ir.Value, quantized tensor.DType) {
	x, scale, zero := in[0], in[1], in[2]
	numbers.check("the operand", x)
	scalings.check("the scale", scale)
	only(quantized.String(), quantized).check("the zero point", zero)
	requireStretch("the scale", scale, x.Type)
	requireStretch("the zero point", zero, x.Type)
}

// QuantizeDynamically spreads the range of x, with 0 included, over uint8.
func QuantizeDynamically(b *ir.Builder, x *ir.Value) (quantized, scale, zero *ir.Value) {
	x = CastTo(b, x, tensor.Float32)
	axes, op := AxesFrom(b, x, 0), Quantize{To: tensor.Uint8}
	low := b.Add(Min, b.Add(Reduce{Kind: ReduceMin}, x, axes), Like(x, 0))
	high := b.Add(Max, b.Add(Reduce{Kind: ReduceMax}, x, axes), Like(x, 0))
	scale = b.Add(Where{}, b.Add(Equal, low, high), Like(x, 1), b.Add(Div, b.Add(Sub, high, low), Like(x, 255)))
	zero = b.Add(op, b.Add(Neg, low), scale)
	return b.Add(op, x, scale, zero), scale, zero
}

// coarsened returns the numbers that x stands for once QuantizeDynamically has been applied.
func coarsened(b *ir.Builder, x *ir.Value) *ir.Value {
	quantized, scale, zero := QuantizeDynamically(b, x)
	return b.Add(Dequantize{To: x.DType}, quantized, scale, zero)
}
