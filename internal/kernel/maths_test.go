package kernel

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/belay/belay/internal/kernel/kerneltest"
)

// function is one of ours, with a peer made of package math and the bound that docs/numerics.md gives for float32.
type function struct {
	name   string
	narrow func(float32) float32
	wide   func(float64) float64
	peer   func(float64) float64
	ulps   float64
}

var functions = []function{
	{"Exp", Exp[float32], Exp[float64], math.Exp, 1.1},
	{"Log", Log[float32], Log[float64], math.Log, 1},
	{"Tanh", Tanh[float32], Tanh[float64], math.Tanh, 2.7},
	{"Erf", Erf[float32], Erf[float64], math.Erf, 1.3},
	{"Sigmoid", Sigmoid[float32], Sigmoid[float64], func(x float64) float64 { return 1 / (1 + math.Exp(-x)) }, 2.5},
	{"Softplus", Softplus[float32], Softplus[float64], func(x float64) float64 {
		return max(x, 0) + math.Log1p(math.Exp(-math.Abs(x)))
	}, 2.2},
	{"Sin", Sin[float32], Sin[float64], math.Sin, 0.501},
	{"Cos", Cos[float32], Cos[float64], math.Cos, 0.501},
	{"Tan", Tan[float32], Tan[float64], math.Tan, 0.501},
	{"Asin", Asin[float32], Asin[float64], math.Asin, 0.501},
	{"Acos", Acos[float32], Acos[float64], math.Acos, 0.501},
	{"Atan", Atan[float32], Atan[float64], math.Atan, 0.501},
	{"Sinh", Sinh[float32], Sinh[float64], math.Sinh, 0.501},
	{"Cosh", Cosh[float32], Cosh[float64], math.Cosh, 0.501},
	{"Asinh", Asinh[float32], Asinh[float64], math.Asinh, 0.501},
	{"Acosh", Acosh[float32], Acosh[float64], math.Acosh, 0.501},
	{"Atanh", Atanh[float32], Atanh[float64], math.Atanh, 0.501},
}

// ulps32 is the distance of got from the exact value, in units of float32's last place there.
func ulps32(got float32, exact float64) float64 {
	switch rounded := float32(exact); {
	case kerneltest.Same(got, rounded) && !isFinite(float64(got)):
		return 0
	case isNaN(got) || isNaN(exact):
		return math.Inf(1)
	}
	_, exponent := math.Frexp(max(math.Abs(exact), 0x1p-126))
	return math.Abs(float64(got)-exact) / math.Ldexp(1, exponent-24)
}

func TestFloat32Bounds(t *testing.T) {
	inputs := kerneltest.Floats(rand.New(rand.NewPCG(1, 2)), 10_000, 20)
	for bits := uint64(0); bits < 1<<32; bits += 400_009 {
		inputs = append(inputs, math.Float32frombits(uint32(bits)))
	}
	for _, f := range functions {
		for _, x := range inputs {
			if got, want := f.narrow(x), f.peer(float64(x)); ulps32(got, want) > f.ulps {
				t.Fatalf("%s(%v) = %v, %.2f ULP from %v", f.name, x, got, ulps32(got, want), want)
			}
		}
	}
}

var edgeValues = []float64{0, math.Copysign(0, -1), 1, -1, 2, -2, 3, -3, 0.5, -0.5, 1e30, -1e30,
	math.Inf(1), math.Inf(-1), math.NaN()}

// checkSpecial demands the peer's value where that is one that the standards fix: a zero, ±1, an infinity or NaN.
func checkSpecial(t *testing.T, name string, args []float64, narrow float32, wide, want float64) {
	t.Helper()
	special := want == 0 || math.Abs(want) == 1 || !isFinite(want)
	if special && !(kerneltest.Same(wide, want) && kerneltest.Same(narrow, float32(want))) {
		t.Errorf("%s%v = %v in float32 and %v in float64, want %v", name, args, narrow, wide, want)
	}
}

func TestSpecialValues(t *testing.T) {
	for _, x := range edgeValues {
		for _, f := range functions {
			checkSpecial(t, f.name, []float64{x}, f.narrow(float32(x)), f.wide(x), f.peer(x))
		}
		for _, y := range edgeValues {
			checkSpecial(t, "Pow", []float64{x, y}, Pow(float32(x), float32(y)), Pow(x, y), math.Pow(x, y))
		}
	}
}

func TestPowFloat32(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for range 20_000 {
		x, y, bound := float32(rng.NormFloat64()*4), float32(rng.IntN(65)-32)/4, 0.501
		if y == 3 {
			bound = 1.3
		}
		if got, want := Pow(x, y), math.Pow(float64(x), float64(y)); ulps32(got, want) > bound {
			t.Fatalf("Pow(%v, %v) = %v, want %v", x, y, got, want)
		}
	}
}
