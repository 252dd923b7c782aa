package kernel

import (
	"math"
	"math/big"
	"math/rand/v2"
	"testing"
)

// The reference for float64 is Taylor's series in math/big, with bits to spare.

type precise = *big.Float

func exactOf(x float64) precise { return big.NewFloat(x).SetPrec(256) }

func plus(a, b precise) precise  { return new(big.Float).Add(a, b) }
func minus(a, b precise) precise { return new(big.Float).Sub(a, b) }
func times(a, b precise) precise { return new(big.Float).Mul(a, b) }
func over(a, b precise) precise  { return new(big.Float).Quo(a, b) }

// series sums terms, from first on, each the last times z times a ratio of integers.
func series(first, z precise, ratio func(n float64) (above, below float64)) precise {
	total, term := first, first
	for n := 1.0; term.Sign() != 0 && term.MantExp(nil) > total.MantExp(nil)-int(z.Prec()); n++ {
		above, below := ratio(n)
		term = over(times(times(term, z), big.NewFloat(above)), big.NewFloat(below))
		total = plus(total, term)
	}
	return total
}

// exactExp returns e^x and e^-x.
func exactExp(x precise) (e, inverse precise) {
	e = series(exactOf(1), over(x, exactOf(1<<20)), func(n float64) (float64, float64) { return 1, n })
	for range 20 {
		e = times(e, e)
	}
	return e, over(exactOf(1), e)
}

func exactSinCos(x precise) (sin, cos precise) {
	doublings := max(0, x.MantExp(nil)+10)
	r := new(big.Float).SetMantExp(x, -doublings).SetPrec(uint(256 + doublings))
	z := times(times(r, r), exactOf(-1))
	sin = series(r, z, func(n float64) (float64, float64) { return 1, 2 * n * (2*n + 1) })
	cos = series(exactOf(1), z, func(n float64) (float64, float64) { return 1, 2 * n * (2*n - 1) })
	for range doublings {
		sin, cos = times(plus(sin, sin), cos), minus(times(cos, cos), times(sin, sin))
	}
	return sin, cos
}

func exactLog(x precise) precise {
	mantissa := new(big.Float)
	exponent := x.MantExp(mantissa)
	m, _ := mantissa.Float64()
	y := exactOf(math.Log(m) + float64(exponent)*math.Ln2)
	for range 3 { // Newton's method
		_, inverse := exactExp(y)
		y = plus(y, minus(times(x, inverse), exactOf(1)))
	}
	return y
}

func exactErf(x precise) precise {
	const twoOverRootPi = 2 / math.SqrtPi
	const rounded = 0x1.20dd750429b6dp0
	z := times(times(x, x), exactOf(-1))
	terms := series(x, z, func(n float64) (float64, float64) { return 2*n - 1, n * (2*n + 1) })
	return times(terms, plus(exactOf(rounded), exactOf(twoOverRootPi-rounded)))
}

func exactSin(x precise) precise { sin, _ := exactSinCos(x); return sin }
func exactCos(x precise) precise { _, cos := exactSinCos(x); return cos }
func exactTan(x precise) precise { return over(exactSinCos(x)) }

func exactSinh(x precise) precise { return over(minus(exactExp(x)), exactOf(2)) }
func exactCosh(x precise) precise { return over(plus(exactExp(x)), exactOf(2)) }
func exactTanh(x precise) precise { return over(exactSinh(x), exactCosh(x)) }

// between reports whether x is strictly between f's values at the two neighbours of y.
func between(x precise, f func(precise) precise, y float64) bool {
	below, above := f(exactOf(math.Nextafter(y, math.Inf(-1)))), f(exactOf(math.Nextafter(y, math.Inf(1))))
	return x.Cmp(below)*x.Cmp(above) < 0
}

// faithful reports whether got is one of the two float64 values round want.
func faithful(got float64, want precise) bool {
	rounded, _ := want.Float64()
	return got == rounded || isFinite(got) && between(want, func(x precise) precise { return x }, got)
}

// samples returns values in [lo, hi]: spread evenly, and crowding towards 0 and both ends.
func samples(lo, hi float64) (values []float64) {
	rng := rand.New(rand.NewPCG(1, 2))
	for range 100 {
		x, shrink := lo+float64(rng.Float64()*(hi-lo)), math.Ldexp(1, -rng.IntN(45))
		values = append(values, x, max(lo, x*shrink), math.FMA(x-lo, shrink, lo), math.FMA(x-hi, shrink, hi))
	}
	return values
}

func TestFloat64IsFaithful(t *testing.T) {
	awkward := []float64{math.Pi, math.Pi / 2, 1e22, 0x1p30, 0x1.0000001p30, 6381956970095103 * 0x1p797, math.MaxFloat64}
	angles := append(append(samples(-20, 20), samples(0, 1e11)...), awkward...)
	for _, c := range []struct {
		name   string
		f      func(float64) float64
		want   func(precise) precise
		inputs []float64
	}{
		{"Exp", Exp[float64], func(x precise) precise { e, _ := exactExp(x); return e }, samples(-750, 720)},
		{"Log", Log[float64], exactLog, append(append(samples(5e-324, 1), samples(1, 1e9)...), 5e-324, math.MaxFloat64)},
		{"Tanh", Tanh[float64], exactTanh, samples(-25, 50)},
		{"Erf", Erf[float64], exactErf, samples(-6, 7)},
		{"Sinh", Sinh[float64], exactSinh, samples(-50, 710.4)},
		{"Cosh", Cosh[float64], exactCosh, samples(-50, 710.4)},
		{"Sin", Sin[float64], exactSin, angles},
		{"Cos", Cos[float64], exactCos, angles},
		{"Tan", Tan[float64], exactTan, angles},
		{"Sigmoid", Sigmoid[float64], func(x precise) precise {
			e, _ := exactExp(x)
			return over(e, plus(e, exactOf(1)))
		}, samples(-80, 80)},
		{"Softplus", Softplus[float64], func(x precise) precise {
			e, _ := exactExp(x)
			return exactLog(plus(e, exactOf(1)))
		}, samples(-80, 80)},
	} {
		for _, x := range c.inputs {
			if got, want := c.f(x), c.want(exactOf(x)); !faithful(got, want) {
				t.Errorf("%s(%v) = %v, want %.20g", c.name, x, got, want)
			}
		}
	}
}

func TestFloat64InversesAreFaithful(t *testing.T) {
	for _, c := range []struct {
		name    string
		f       func(float64) float64
		inverse func(precise) precise
		inputs  []float64
	}{
		{"Asin", Asin[float64], exactSin, samples(-1+0x1p-52, 1-0x1p-52)},
		{"Acos", Acos[float64], exactCos, samples(-1+0x1p-52, 1-0x1p-52)},
		{"Atan", Atan[float64], exactTan, samples(-1e12, 1e12)},
		{"Asinh", Asinh[float64], exactSinh, append(samples(-3, 3), samples(0, 1e12)...)},
		{"Acosh", Acosh[float64], exactCosh, append(samples(1+0x1p-52, 3), samples(2, 1e12)...)},
		{"Atanh", Atanh[float64], exactTanh, samples(-1+0x1p-52, 1-0x1p-52)},
	} {
		for _, x := range c.inputs {
			if got := c.f(x); !between(exactOf(x), c.inverse, got) {
				t.Errorf("%s(%v) = %v, which is a unit or more off", c.name, x, got)
			}
		}
	}
}

func TestPowFloat64IsFaithful(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 4))
	for _, x := range append(samples(1e-3, 1-0x1p-52), samples(1+0x1p-52, 3)...) {
		y := (rng.Float64() - 0.5) * 1480 / math.Log(x)
		if want, _ := exactExp(times(exactLog(exactOf(x)), exactOf(y))); !faithful(Pow(x, y), want) {
			t.Errorf("Pow(%v, %v) = %v, want %.20g", x, y, Pow(x, y), want)
		}
	}
}
