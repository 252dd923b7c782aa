package kernel

import (
	"math"
	"math/big"
	"math/rand/v2"
	"testing"

	"github.com/belay/belay/internal/kernel/kerneltest"
)

func TestFMARoundsOnce(t *testing.T) {
	exact := func(x float32) *big.Float { return big.NewFloat(float64(x)).SetPrec(600) }
	rng := rand.New(rand.NewPCG(1, 2))
	twice := 0
	for range 50_000 {
		// The product is a hair from half a unit in c's last place, where rounding twice goes wrong.
		scale, k := rng.IntN(180)-149, float64(rng.IntN(64))*0x1p-23
		c := float32(math.Ldexp(float64(rng.IntN(1<<25)-1<<24), scale))
		a, b := float32(math.Ldexp(1+k, scale/2)), float32(math.Ldexp(1-k, scale-scale/2-1))
		sum := exact(a)
		want, _ := sum.Mul(sum, exact(b)).Add(sum, exact(c)).Float32()
		if got := FMA(a, b, c); !kerneltest.Same(got, want) {
			t.Fatalf("FMA(%x, %x, %x) = %x, want %x", a, b, c, got, want)
		}
		if float32(math.FMA(float64(a), float64(b), float64(c))) != want {
			twice++
		}
	}
	if twice < 1000 {
		t.Errorf("only %d cases tell one rounding from two", twice)
	}
}
