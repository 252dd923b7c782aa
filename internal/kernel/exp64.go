package kernel

import "math"

// The exponential family in float64. Each function works in pairs and rounds at the end.

const (
	ln2Rounded = 0x1.62e42fefa39efp-1
	// Below tiny, x² is lost beside 1; above huge, 1 is lost beside x².
	tiny, huge = 0x1p-30, 0x1p30
)

var ln2 = pair{ln2Rounded, math.Ln2 - ln2Rounded}

// splitExp returns m and n such that e^x = (1+m) 2^n, for |x| <= 1000.
func splitExp(x pair) (m pair, n int) {
	whole := math.RoundToEven(x.hi * math.Log2E)
	r := x.add(ln2.times(-whole))
	rest := horner(r.hi, 1./6, 1./24, 1./120, 1./720, 1./5040, 1./40320, 1./362880, 1./3628800, 1./39916800,
		1./479001600, 1./6227020800, 1./87178291200, 1./1307674368000)
	return r.add(r.mul(r).mul(r.times(rest).plus(0.5))), int(whole)
}

// expPair is e^x for |x| <= 700.
func expPair(x pair) pair {
	m, n := splitExp(x)
	return m.plus(1).scale(n)
}

func expRounded(x pair) float64 {
	switch {
	case x.hi > 1000:
		return math.Inf(1)
	case x.hi < -1000:
		return 0
	case isNaN(x.hi):
		return x.hi
	}
	m, n := splitExp(x)
	return math.Ldexp(m.plus(1).hi, n)
}

func exp64(x float64) float64 { return expRounded(exactly(x)) }

// logPair is the logarithm of a positive, finite x.
func logPair(x pair) pair {
	fraction, n := math.Frexp(x.hi)
	if fraction < math.Sqrt2/2 {
		n--
	}
	m := x.scale(-n)
	s := m.plus(-1).div(m.plus(1))
	return ln2.times(float64(n)).add(oddSeries(s, s.mul(s)).times(2))
}

func log64(x float64) float64 {
	switch {
	case x == 0:
		return math.Inf(-1)
	case x < 0:
		return math.NaN()
	case !isFinite(x):
		return x
	}
	return logPair(exactly(x)).hi
}

func isFinite(x float64) bool { return math.Abs(x) <= math.MaxFloat64 }

func pow64(x, y float64) float64 {
	a := math.Abs(x)
	var magnitude float64
	switch {
	case x == 1 || y == 0:
		return 1
	case isNaN(x) || isNaN(y) || x < 0 && isFinite(x) && y != math.Trunc(y):
		return math.NaN()
	case a == 1:
		magnitude = 1
	case a == 0 || !isFinite(a) || math.Abs(y) > 0x1p70:
		magnitude = choose(a > 1 == (y > 0), math.Inf(1), 0)
	default:
		magnitude = expRounded(logPair(exactly(a)).times(y))
	}
	if math.Signbit(x) && math.Abs(math.Mod(y, 2)) == 1 {
		return -magnitude
	}
	return magnitude
}

// Beyond ±saturated, e^-|x| is lost beside 1.
const saturated = 45

func sigmoid64(x float64) float64 {
	if !(math.Abs(x) < saturated) {
		return exp64(min(x, 0))
	}
	return exactly(1).div(expPair(exactly(-x)).plus(1)).hi
}

func softplus64(x float64) float64 {
	if !(math.Abs(x) < saturated) {
		return choose(x > 0, x, exp64(x))
	}
	e := expPair(exactly(x))
	if e.hi < tiny {
		return e.add(e.mul(e).times(-0.5)).hi
	}
	return logPair(e.plus(1)).hi
}

// hyperbolic returns e^a - e^-a and e^a + e^-a, for tiny <= a <= saturated.
func hyperbolic(a float64) (difference, sum pair) {
	e := expPair(exactly(a))
	inverse := exactly(1).div(e)
	return e.add(inverse.neg()), e.add(inverse)
}

// halfExp is e^a / 2, which is finite a little beyond where e^a is.
func halfExp(a float64) float64 { return expRounded(ln2.neg().plus(min(a, 1000))) }

// odd extends f, given for x >= tiny, to the odd function that has slope 1 at 0.
func odd(x float64, f func(a float64) float64) float64 {
	if a := math.Abs(x); a >= tiny {
		return math.Copysign(f(a), x)
	}
	return x
}

func sinh64(x float64) float64 {
	return odd(x, func(a float64) float64 {
		if a > saturated {
			return halfExp(a)
		}
		difference, _ := hyperbolic(a)
		return difference.hi / 2
	})
}

func cosh64(x float64) float64 {
	a := math.Abs(x)
	if !(a <= saturated) {
		return halfExp(a)
	}
	_, sum := hyperbolic(a)
	return sum.hi / 2
}

func tanh64(x float64) float64 {
	return odd(x, func(a float64) float64 {
		difference, sum := hyperbolic(min(a, saturated))
		return difference.div(sum).hi
	})
}

// logOfRoot is log(a + √(a² + offset)), for an offset of ±1.
func logOfRoot(a, offset float64) float64 {
	switch {
	case !isFinite(a):
		return a
	case a > huge:
		return logPair(exactly(a)).add(ln2).hi
	}
	return logPair(productOf(a, a).plus(offset).sqrt().plus(a)).hi
}

func asinh64(x float64) float64 { return odd(x, func(a float64) float64 { return logOfRoot(a, 1) }) }

func acosh64(x float64) float64 {
	if x < 1 {
		return math.NaN()
	}
	return logOfRoot(x, -1)
}

func atanh64(x float64) float64 {
	return odd(x, func(a float64) float64 {
		if a >= 1 {
			return choose(a == 1, math.Inf(1), math.NaN())
		}
		return logPair(sumOf(1, a).div(sumOf(1, -a))).hi / 2
	})
}

// erf64 sums 2x/√π e^(-x²) Σ (2x²)^n / (1·3···(2n+1)), whose terms are all positive.
func erf64(x float64) float64 {
	if !(math.Abs(x) < 6) {
		return max(-1, min(x, 1))
	}
	const rounded = 0x1.20dd750429b6dp0
	square, term, sum := productOf(x, x), exactly(1), exactly(1)
	for n := 1.5; term.hi > 0x1p-64*sum.hi; n++ {
		term = term.mul(square).div(exactly(n))
		sum = sum.add(term)
	}
	slope := sum.mul(expPair(square.neg())).mul(pair{rounded, 2/math.SqrtPi - rounded})
	return math.Copysign(math.FMA(slope.hi, x, float64(slope.lo*x)), x)
}
