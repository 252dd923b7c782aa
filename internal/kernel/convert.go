package kernel

import "math"

// MaxHalf is the largest finite float16.
const MaxHalf = 65504

const (
	signBit     = 1 << 31
	infinity32  = 0x7f800000
	quietNaN32  = 0x7fc00000
	halfRebias  = (127 - 15) << 23 // between the exponent fields of float32 and float16
	halfDropped = 13               // the bits of float32's fraction that float16 lacks
)

// FromHalf returns the value of a float16.
func FromHalf(h uint16) float32 {
	sign, magnitude := uint32(h&0x8000)<<16, uint32(h&0x7fff)
	switch {
	case magnitude >= 0x7c00:
		return math.Float32frombits(sign | infinity32 | magnitude<<halfDropped)
	case magnitude < 0x400:
		return math.Float32frombits(sign | math.Float32bits(float32(magnitude)*0x1p-24))
	}
	return math.Float32frombits(sign | (magnitude<<halfDropped + halfRebias))
}

// ToHalf rounds x to the nearest float16, with ties to even.
func ToHalf(x float32) uint16 {
	bits := math.Float32bits(x)
	sign, magnitude := uint16(bits>>16)&0x8000, bits&^signBit
	switch a := math.Float32frombits(magnitude); {
	case magnitude > infinity32:
		return 0x7e00
	case a >= 1<<16:
		return sign | 0x7c00
	case a < 0x1p-14:
		// Beside 1/2, float32 has the spacing of float16's subnormals.
		return sign | uint16(math.Float32bits(a+0.5))
	}
	return sign | uint16(dropBits(magnitude-halfRebias, halfDropped))
}

// dropBits is x / 2^n, rounded to nearest even.
func dropBits(x uint32, n int) uint32 { return (x + 1<<(n-1) - 1 + x>>n&1) >> n }

// Saturate is what a saturating chip does before it rounds to float16: it clamps to ±MaxHalf, and takes NaN to +0.
func Saturate(x float32) float32 {
	switch {
	case x > MaxHalf:
		return MaxHalf
	case x < -MaxHalf:
		return -MaxHalf
	case isNaN(x):
		return 0
	}
	return x
}

// FromBFloat returns the value of a bfloat16.
func FromBFloat(b uint16) float32 { return math.Float32frombits(uint32(b) << 16) }

// ToBFloat rounds x to the nearest bfloat16, with ties to even.
func ToBFloat(x float32) uint16 {
	if isNaN(x) {
		return quietNaN32 >> 16
	}
	return uint16(dropBits(math.Float32bits(x), 16))
}

func isNaN[T float32 | float64](x T) bool { return x != x }

// WidenHalf converts all of src, which is float16.
func WidenHalf(dst []float32, src []uint16) { widenHalf(dst[:len(src)], src) }

// NarrowHalf rounds all of src to float16, after Saturate if asked.
func NarrowHalf(dst []uint16, src []float32, saturate bool) {
	if saturate {
		narrowSaturated(dst[:len(src)], src)
	} else {
		narrowHalf(dst[:len(src)], src)
	}
}

// RoundHalf is NarrowHalf and then WidenHalf. dst may be src.
func RoundHalf(dst, src []float32, saturate bool) {
	if saturate {
		roundSaturated(dst[:len(src)], src)
	} else {
		roundHalf(dst[:len(src)], src)
	}
}

// WidenBFloat converts all of src, which is bfloat16.
func WidenBFloat(dst []float32, src []uint16) { widenBFloat(dst[:len(src)], src) }

// NarrowBFloat rounds all of src to bfloat16.
func NarrowBFloat(dst []uint16, src []float32) { narrowBFloat(dst[:len(src)], src) }

func apply[D, S any](dst []D, src []S, f func(S) D) {
	for i, x := range src {
		dst[i] = f(x)
	}
}

func widenHalfPortable(dst []float32, src []uint16)    { apply(dst, src, FromHalf) }
func narrowHalfPortable(dst []uint16, src []float32)   { apply(dst, src, ToHalf) }
func widenBFloatPortable(dst []float32, src []uint16)  { apply(dst, src, FromBFloat) }
func narrowBFloatPortable(dst []uint16, src []float32) { apply(dst, src, ToBFloat) }

func narrowSaturatedPortable(dst []uint16, src []float32) {
	apply(dst, src, func(x float32) uint16 { return ToHalf(Saturate(x)) })
}

func roundHalfPortable(dst, src []float32) {
	apply(dst, src, func(x float32) float32 { return FromHalf(ToHalf(x)) })
}

func roundSaturatedPortable(dst, src []float32) {
	apply(dst, src, func(x float32) float32 { return FromHalf(ToHalf(Saturate(x))) })
}

// QuietNaNs32 replaces each NaN by the positive quiet NaN that has no payload.
func QuietNaNs32(x []float32) { quiet32(x, x) }

// QuietNaNsHalf does the same for float16.
func QuietNaNsHalf(x []uint16) { quietHalf(x, x) }

func quiet32Portable(dst, src []float32) {
	apply(dst, src, func(x float32) float32 { return choose(isNaN(x), math.Float32frombits(quietNaN32), x) })
}

func quietHalfPortable(dst, src []uint16) {
	apply(dst, src, func(h uint16) uint16 { return choose(h&0x7fff > 0x7c00, 0x7e00, h) })
}
