package main

import (
	"math"

	"github.com/belay/belay/tools/asmgen/vec"
)

// The float32 functions that have vector forms. Each polynomial is a weighted minimax fit, on the range that its
// comment gives, to a relative error below 2^-26. The tests of internal/kernel hold the results to their bounds.

// ln2High + ln2Low is ln 2, and ln2High times any exponent is exact.
const (
	ln2High = 0x1.62e4p-1
	ln2Low  = math.Ln2 - ln2High
)

var (
	zero     = vec.F(0)
	one      = vec.F(1)
	infinity = vec.Bits(0x7f800000)
	nan      = vec.Bits(0x7fc00000)
	minus    = vec.Bits(1 << 31)
)

// laneFuncs emits the portable form of each function, so that it cannot differ from the vector forms.
func laneFuncs(file *vec.File) {
	file.LaneFunc("exp32", "is Exp for float32.", exp)
	file.LaneFunc("log32", "is Log for float32.", logarithm)
	file.LaneFunc("tanh32", "is Tanh for float32.", tanh)
	file.LaneFunc("erf32", "is Erf for float32.", erf)
	file.LaneFunc("sigmoid32", "is Sigmoid for float32.", sigmoid)
	file.LaneFunc("softplus32", "is Softplus for float32.", softplus)
}

// splitExp returns n and r such that x = n ln 2 + r, with n whole and |r| <= ln 2 / 2.
func splitExp(f *vec.Fn, x vec.V) (n, r vec.V) {
	n = f.Round(f.Mul(x, vec.F(math.Log2E)))
	return n, f.FMA(n, vec.F(-ln2Low), f.FMA(n, vec.F(-ln2High), x))
}

// expInRange is e^x for |x| <= 104.
func expInRange(f *vec.Fn, x vec.V) vec.V {
	n, r := splitExp(f, x)
	return f.Scale(f.Poly(r, 1, 1, 0.49999994, 0.16666521, 0.041668266, 0.008368676, 0.0013820743), n)
}

// expNegative is e^x for x <= 0.
func expNegative(f *vec.Fn, x vec.V) vec.V { return expInRange(f, f.AtLeast(x, vec.F(-104))) }

func exp(f *vec.Fn, x vec.V) vec.V { return expNegative(f, f.AtMost(x, vec.F(89))) }

func sigmoid(f *vec.Fn, x vec.V) vec.V {
	e := expNegative(f, f.Or(x, minus))
	return f.Div(f.Select(f.Compare(x, vec.Less, zero), e, one), f.Add(e, one))
}

// tanh is m / (-2 - m), where m = e^(-2|x|) - 1 is computed without cancellation.
func tanh(f *vec.Fn, x vec.V) vec.V {
	n, r := splitExp(f, f.AtLeast(f.Mul(f.Abs(x), vec.F(-2)), vec.F(-20)))
	p := f.Poly(r, 0.49999997, 0.16666546, 0.041667435, 0.008366259, 0.0013870646) // (e^r - 1 - r) / r²
	power := f.Scale(one, n)
	m := f.FMA(f.FMA(p, f.Mul(r, r), r), power, f.Sub(power, one))
	return f.WithSign(f.Abs(f.Div(m, f.Add(m, vec.F(2)))), x)
}

// softplus is max(x, 0) + log(1 + e), where e = e^-|x|.
func softplus(f *vec.Fn, x vec.V) vec.V {
	e := expNegative(f, f.Or(x, minus))
	p := f.Poly(e, -0.4999993, 0.33330476, -0.24958247, 0.19693746, -0.1535085, 0.10673169, -0.057594087,
		0.020168265, -0.003310628) // (log(1+e) - e) / e² on [0, 1]
	return f.Add(f.AtLeast(x, zero), f.FMA(f.Mul(p, e), e, e))
}

func erf(f *vec.Fn, x vec.V) vec.V {
	a := f.AtMost(f.Abs(x), vec.F(4))
	// erf(a)/a - 1 on [0, 7/8], and log(erfc(a))/a + 1 on [7/8, 4].
	p := f.Poly(f.Mul(a, a), 0.12837915, -0.37612507, 0.11281961, -0.026772091, 0.0050014723, -0.00060342613)
	q := f.Poly(a, -0.12852249, -0.6356912, -0.10529703, 0.022912212, -0.0032218029, 0.00021480572)
	far := f.Sub(one, expInRange(f, f.FMA(q, a, f.Neg(a))))
	return f.WithSign(f.Select(f.Compare(a, vec.Less, vec.F(0.875)), f.FMA(p, a, a), far), x)
}

// logarithm writes x as 2^n (1+m), with 1+m between √½ and √2.
func logarithm(f *vec.Fn, x vec.V) vec.V {
	subnormal := f.Compare(x, vec.Less, vec.F(0x1p-126))
	normal := f.Select(subnormal, f.Mul(x, vec.F(0x1p23)), x)
	exponent := f.ShiftSigned(f.SubInt(normal, vec.F(math.Sqrt2/2)), 23)
	m := f.Sub(f.SubInt(normal, f.ShiftLeft(exponent, 23)), one)
	n := f.Sub(f.ToFloat(exponent), f.Select(subnormal, vec.F(23), zero))
	p := f.Poly(m, -0.49999988, 0.33333325, -0.250016, 0.20002, -0.16608763, 0.14181218, -0.13244687, 0.1290852,
		-0.07622899) // (log(1+m) - m) / m²
	y := f.FMA(n, vec.F(ln2High), f.Add(m, f.FMA(f.Mul(p, m), m, f.Mul(n, vec.F(ln2Low)))))
	y = f.Select(f.Compare(x, vec.Less, infinity), y, x)
	y = f.Select(f.Compare(x, vec.Less, zero), nan, y)
	return f.Select(f.Compare(x, vec.Equal, zero), vec.F(float32(math.Inf(-1))), y)
}
