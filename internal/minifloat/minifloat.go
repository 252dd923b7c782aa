// Package minifloat converts scalars to and from the floating formats narrower than float32.
package minifloat

import "math"

// specials says which codes of a format are not finite numbers.
type specials uint8

const (
	ieee         specials = iota // the top exponent holds infinities and NaNs
	nanAtTop                     // all ones is NaN; no infinity
	nanAtNegZero                 // the sign bit alone is NaN; no infinity, no -0
	finiteOnly
)

// Format is a binary floating format with a sign bit and subnormals.
type Format struct {
	exponentBits, fractionBits, bias int
	specials                         specials
}

// The formats of ONNX.
var (
	Float16  = Format{5, 10, 15, ieee}
	BFloat16 = Format{8, 7, 127, ieee}
	E5M2     = Format{5, 2, 15, ieee}
	E4M3FN   = Format{4, 3, 7, nanAtTop}
	E4M3FNUZ = Format{4, 3, 8, nanAtNegZero}
	E5M2FNUZ = Format{5, 2, 16, nanAtNegZero}
	E2M1     = Format{2, 1, 1, finiteOnly}
)

func (f Format) signBit() uint16 { return 1 << (f.exponentBits + f.fractionBits) }

// largest returns the code of the largest finite value.
func (f Format) largest() uint16 {
	switch f.specials {
	case ieee:
		return f.signBit() - 1<<f.fractionBits - 1
	case nanAtTop:
		return f.signBit() - 2
	}
	return f.signBit() - 1
}

// Max returns the largest finite value.
func (f Format) Max() float32 { return f.Decode(f.largest()) }

// NaN returns the code of the format's quiet NaN or, where it has none, of its largest value.
func (f Format) NaN() uint16 {
	switch f.specials {
	case ieee:
		return f.largest() + 1 | 1<<(f.fractionBits-1)
	case nanAtNegZero:
		return f.signBit()
	}
	return f.signBit() - 1
}

// Decode returns the value of a code, exactly.
func (f Format) Decode(code uint16) float32 {
	magnitude := code & (f.signBit() - 1)
	var x float64
	switch exponent, fraction := int(magnitude>>f.fractionBits), int(magnitude)&(1<<f.fractionBits-1); {
	case f.specials == ieee && magnitude == f.largest()+1:
		x = math.Inf(1)
	case magnitude > f.largest(), f.specials == nanAtNegZero && code == f.signBit():
		return math.Float32frombits(0x7fc00000)
	case exponent == 0:
		x = float64(fraction) * pow2(1-f.bias-f.fractionBits)
	default:
		x = float64(fraction|1<<f.fractionBits) * pow2(exponent-f.bias-f.fractionBits)
	}
	if code&f.signBit() != 0 {
		x = -x
	}
	return float32(x)
}

// Encode rounds x once, to nearest even. What is too large, infinity included, becomes the largest
// value if saturate is set or the format has nothing else, and otherwise infinity or NaN.
func (f Format) Encode(x float64, saturate bool) uint16 {
	if x != x {
		return f.NaN()
	}
	var sign uint16
	if math.Signbit(x) {
		sign = f.signBit()
	}
	x = min(math.Abs(x), 0x1p200)
	exponent := max(int(math.Float64bits(x)>>52)-1023, 1-f.bias)
	// The significand's leading one adds 1 to the exponent field, and so does a carry out of it.
	code := (exponent+f.bias-1)<<f.fractionBits + int(math.RoundToEven(x*pow2(f.fractionBits-exponent)))
	switch {
	case code == 0 && f.specials == nanAtNegZero:
		return 0
	case code <= int(f.largest()):
		return sign | uint16(code)
	case saturate || f.specials == finiteOnly:
		return sign | f.largest()
	case f.specials == ieee:
		return sign | (f.largest() + 1)
	}
	return sign | f.NaN()
}

// DecodeE8M0 returns the value of a code of the unsigned format that is all exponent.
func DecodeE8M0(code uint8) float32 {
	if code == 0xff {
		return math.Float32frombits(0x7fc00000)
	}
	return float32(pow2(int(code) - 127))
}

func pow2(n int) float64 { return math.Float64frombits(uint64(n+1023) << 52) }
