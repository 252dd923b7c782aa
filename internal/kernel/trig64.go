package kernel

import (
	"math"
	"math/big"
	"sync"
)

// π/2 in three parts.
const (
	halfPi1 = 0x1.921fb54442d18p0
	halfPi2 = 0x1.1a62633145c07p-54
	halfPi3 = math.Pi/2 - halfPi1 - halfPi2
)

var halfPi = pair{halfPi1, halfPi2}

// quadrant returns n mod 4 and r such that a = n π/2 + r and |r| <= π/4, for a finite a >= 0.
func quadrant(a float64) (n int, r pair) {
	if a > huge {
		return farQuadrant(a)
	}
	whole := math.RoundToEven(a * (2 / math.Pi))
	r = exactly(math.FMA(-whole, halfPi1, a)).add(productOf(-whole, halfPi2))
	return int(whole) & 3, r.plus(float64(-whole * halfPi3))
}

// farBits is enough to leave 100 bits of the remainder of any float64.
const farBits = 1280

// farQuadrant is quadrant for any size.
func farQuadrant(a float64) (n int, r pair) {
	turns := long(a)
	turns.Quo(turns, longHalfPi())
	whole, _ := long(0.5).Add(turns, long(0.5)).Int(nil)
	turns.Sub(turns, long(0).SetInt(whole))
	hi, _ := turns.Float64()
	lo, _ := turns.Sub(turns, long(hi)).Float64()
	return int(whole.Bit(0) + 2*whole.Bit(1)), pair{hi, lo}.mul(halfPi)
}

func long(x float64) *big.Float { return big.NewFloat(x).SetPrec(farBits) }

// longHalfPi sums π/2 = 1 + 1/3 + (1·2)/(3·5) + ..., of which each term adds a bit.
var longHalfPi = sync.OnceValue(func() *big.Float {
	sum, term := long(1), long(1)
	for n := 1.0; n < farBits; n++ {
		sum.Add(sum, term.Quo(term.Mul(term, big.NewFloat(n)), big.NewFloat(2*n+1)))
	}
	return sum
})

// sineIn is sin(n π/2 + r), by Taylor's series.
func sineIn(n int, r pair) pair {
	z := r.mul(r)
	var y pair
	if n&1 == 0 {
		rest := horner(-z.hi, 1./120, 1./5040, 1./362880, 1./39916800, 1./6227020800, 1./1307674368000,
			1./355687428096000, 1./121645100408832000)
		y = r.add(r.mul(z).mul(z.times(rest).plus(-1. / 6)))
	} else {
		rest := horner(-z.hi, 1./24, 1./720, 1./40320, 1./3628800, 1./479001600, 1./87178291200,
			1./20922789888000, 1./6402373705728000)
		y = z.mul(z.times(rest).plus(-0.5)).plus(1)
	}
	return choose(n&2 == 0, y, y.neg())
}

// oddPeriodic extends f, given for x >= tiny by its quadrant, to the odd function that has slope 1 at 0.
func oddPeriodic(x float64, f func(n int, r pair) pair) float64 {
	switch a := math.Abs(x); {
	case a < tiny:
		return x
	case !isFinite(a):
		return math.NaN()
	default:
		y := f(quadrant(a)).hi
		return choose(x < 0, -y, y)
	}
}

func sin64(x float64) float64 { return oddPeriodic(x, sineIn) }

func tan64(x float64) float64 {
	return oddPeriodic(x, func(n int, r pair) pair { return sineIn(n, r).div(sineIn(n+1, r)) })
}

func cos64(x float64) float64 {
	if !isFinite(x) {
		return math.NaN()
	}
	n, r := quadrant(math.Abs(x))
	return sineIn(n+1, r).hi
}

// angle is that of the point (x, y) in the first quadrant. Halving it three times brings it within the series' reach.
func angle(x, y pair) pair {
	const halvings = 3
	for range halvings {
		x = x.add(x.mul(x).add(y.mul(y)).sqrt())
	}
	s := y.div(x)
	return oddSeries(s, s.mul(s).neg()).times(1 << halvings)
}

// cosineOf is √(1 - a²), and NaN beyond 1.
func cosineOf(a float64) pair { return sumOf(1, -a).mul(sumOf(1, a)).sqrt() }

func asin64(x float64) float64 {
	return odd(x, func(a float64) float64 { return angle(cosineOf(a), exactly(a)).hi })
}

func acos64(x float64) float64 {
	y := angle(exactly(math.Abs(x)), cosineOf(x))
	if x < 0 {
		return halfPi.times(2).add(y.neg()).hi
	}
	return y.hi
}

func atan64(x float64) float64 {
	return odd(x, func(a float64) float64 { return angle(exactly(1), exactly(min(a, 0x1p70))).hi })
}
