package kernel

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/belay/belay/internal/kernel/kerneltest"
)

func TestResampleMatchesPortable(t *testing.T) {
	const lines, sources = 4, 3
	eachISA(t, func(t *testing.T) {
		rng := rand.New(rand.NewPCG(1, 2))
		for _, width := range kerneltest.Sizes[1:] {
			for _, r := range []Resampler{{}, {FromHalf: true}, {ToHalf: true}, {ToHalf: true, Saturate: true}} {
				r.Each, r.Width = 1+rng.IntN(4), width
				for i, weight := range kerneltest.Floats(rng, lines*r.Each, 10) {
					r.Taps = append(r.Taps, Tap{i % sources * width, weight})
				}
				values := kerneltest.Floats(rng, sources*width, 10)
				src := at[byte](pointer(values), 0, 4*len(values))
				if r.FromHalf {
					src = at[byte](pointer(mapped(values, ToHalf)), 0, 2*len(values))
				}
				run := func(edge kerneltest.Edge) []float32 {
					dst := kerneltest.Guarded(t, edge, make([]byte, lines*width*choose(r.ToHalf, 2, 4)))
					r.Run(dst, kerneltest.Guarded(t, edge, src), 0, lines)
					if r.ToHalf {
						return mapped(at[uint16](pointer(dst), 0, lines*width), FromHalf)
					}
					return at[float32](pointer(dst), 0, lines*width)
				}
				var want []float32
				portably(func() { want = run(kerneltest.End) })
				for _, edge := range kerneltest.Edges {
					kerneltest.Equal(t, fmt.Sprint(r), run(edge), want)
				}
			}
		}
	})
}
