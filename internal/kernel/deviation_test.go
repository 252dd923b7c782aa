package kernel

import (
	"math/rand/v2"
	"testing"

	"github.com/belay/belay/internal/kernel/kerneltest"
)

func TestDeviateByHand(t *testing.T) {
	eachISA(t, func(t *testing.T) {
		got, want := make([]float32, 35), make([]float32, 35)
		got[1], want[1] = 3, 2
		got[14], want[14] = -8, -4
		got[20], want[20] = 0.5, 0 // has no relative error
		got[33], want[33] = 5, 5
		right := Deviation{
			Gap: 4, Relative: 1, GotMin: -8, GotMax: 5, WantMin: -4, WantMax: 5,
			GapSquares: 1 + 16 + 0.25, GapDot: 2 + 16, WantSquares: 4 + 16 + 25,
		}
		if d := Deviate(got, want); d != right {
			t.Errorf("got %+v, want %+v", d, right)
		}
		want[0], want[9], want[10], want[34] = 0x1p-25, -0x1p-30, 0x1p-24, 1e-20
		if d := Deviate(got, want); d.Flushed != 3 {
			t.Errorf("%d were flushed, want 3", d.Flushed)
		}
	})
}

func TestDeviateMatchesPortable(t *testing.T) {
	eachISA(t, func(t *testing.T) {
		rng := rand.New(rand.NewPCG(1, 2))
		for _, size := range kerneltest.Sizes {
			got, want := make([]float32, size), make([]float32, size)
			for i := range want {
				want[i] = float32(rng.NormFloat64()) / float32(uint64(1)<<rng.IntN(40))
			}
			RoundHalf(got, want, false)
			var right Deviation
			portably(func() { right = Deviate(got, want) })
			for _, edge := range kerneltest.Edges {
				if d := Deviate(kerneltest.Guarded(t, edge, got), kerneltest.Guarded(t, edge, want)); d != right {
					t.Errorf("of %d numbers: got %+v, want %+v", size, d, right)
				}
			}
		}
	})
}
