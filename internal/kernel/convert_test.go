package kernel

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/belay/belay/internal/kernel/kerneltest"
	"github.com/belay/belay/internal/minifloat"
)

func mapped[D, S any](src []S, f func(S) D) []D {
	dst := make([]D, len(src))
	apply(dst, src, f)
	return dst
}

func TestConversions(t *testing.T) {
	half := func(saturate bool) func([]uint16, []float32) {
		return func(dst []uint16, src []float32) { NarrowHalf(dst, src, saturate) }
	}
	for _, c := range []struct {
		name     string
		format   minifloat.Format
		saturate bool
		narrow   func([]uint16, []float32)
		widen    func([]float32, []uint16)
	}{
		{"float16", minifloat.Float16, false, half(false), WidenHalf},
		{"saturated", minifloat.Float16, true, half(true), WidenHalf},
		{"bfloat16", minifloat.BFloat16, false, NarrowBFloat, WidenBFloat},
	} {
		rounded := func(x float32) float32 {
			if c.saturate && isNaN(x) {
				return 0
			}
			return c.format.Decode(c.format.Encode(float64(x), c.saturate))
		}
		check := func(t *testing.T, edge kerneltest.Edge, values []float32) {
			src, want := kerneltest.Guarded(t, edge, values), mapped(values, rounded)
			codes := kerneltest.Guarded(t, edge, make([]uint16, len(src)))
			back := kerneltest.Guarded(t, edge, make([]float32, len(src)))
			c.narrow(codes, src)
			kerneltest.Equal(t, c.name+" narrowed", mapped(codes, c.format.Decode), want)
			c.widen(back, codes)
			kerneltest.Equal(t, c.name+" widened", back, want)
			if c.format == minifloat.Float16 {
				RoundHalf(src, src, c.saturate)
				kerneltest.Equal(t, c.name+" rounded", src, want)
			}
		}
		eachISA(t, func(t *testing.T) {
			check(t, kerneltest.End, aroundTies(c.format))
			rng := rand.New(rand.NewPCG(1, 2))
			for _, n := range kerneltest.Sizes {
				for _, edge := range kerneltest.Edges {
					check(t, edge, kerneltest.Floats(rng, n, 2))
				}
			}
		})
	}
}

// aroundTies returns each value of a 16-bit format, each tie between two, and the ties' neighbours.
func aroundTies(format minifloat.Format) (values []float32) {
	for code := range uint16(math.MaxUint16) {
		x := format.Decode(code)
		tie := float32((float64(x) + float64(format.Decode(code+1))) / 2)
		values = append(values, x, tie, math.Nextafter32(tie, 0), math.Nextafter32(tie, 2*tie))
	}
	return values
}
