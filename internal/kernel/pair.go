package kernel

import "math"

// pair is the unevaluated sum of two float64 values, the second below the last place of the first: about 100 bits.
// Every product here is an explicit FMA or is converted, so that no compiler can fuse another.
type pair struct{ hi, lo float64 }

func exactly(x float64) pair { return pair{hi: x} }

func sumOf(a, b float64) pair {
	sum, lost := twoSum(a, b)
	return pair{sum, lost}
}

func productOf(a, b float64) pair {
	product := float64(a * b)
	return pair{product, math.FMA(a, b, -product)}
}

func (p pair) neg() pair { return pair{-p.hi, -p.lo} }

func (p pair) add(q pair) pair {
	s := sumOf(p.hi, q.hi)
	return sumOf(s.hi, s.lo+(p.lo+q.lo))
}

func (p pair) plus(x float64) pair { return p.add(exactly(x)) }

func (p pair) mul(q pair) pair {
	m := productOf(p.hi, q.hi)
	return sumOf(m.hi, math.FMA(p.hi, q.lo, math.FMA(p.lo, q.hi, m.lo)))
}

func (p pair) times(x float64) pair { return p.mul(exactly(x)) }

func (p pair) div(q pair) pair {
	first := p.hi / q.hi
	return sumOf(first, math.FMA(-first, q.lo, math.FMA(-first, q.hi, p.hi)+p.lo)/q.hi)
}

func (p pair) sqrt() pair {
	root := math.Sqrt(p.hi)
	if root == 0 {
		return pair{}
	}
	return sumOf(root, (math.FMA(-root, root, p.hi)+p.lo)/(root+root))
}

// scale multiplies by 2^n.
func (p pair) scale(n int) pair { return pair{math.Ldexp(p.hi, n), math.Ldexp(p.lo, n)} }

// horner is c[0] + c[1]*x + c[2]*x² + ...
func horner(x float64, c ...float64) float64 {
	var sum float64
	for i := len(c) - 1; i >= 0; i-- {
		sum = math.FMA(sum, x, c[i])
	}
	return sum
}

// oddReciprocals is 1/5 + z/7 + z²/9 + ..., which ends the series of both atanh and atan, for |z| < 1/25.
func oddReciprocals(z float64) float64 {
	return horner(z, 1./5, 1./7, 1./9, 1./11, 1./13, 1./15, 1./17, 1./19, 1./21, 1./23, 1./25, 1./27)
}

// oddSeries is s (1 + z/3 + z²/5 + ...): atanh(s) if z is s², and atan(s) if z is -s².
func oddSeries(s, z pair) pair {
	third := pair{1. / 3, 0x1p-54 / 3}
	return s.add(s.mul(z).mul(third.add(z.times(oddReciprocals(z.hi)))))
}
