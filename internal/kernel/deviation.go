package kernel

import "math"

// VanishingHalf is the largest magnitude that rounds to zero in float16.
const VanishingHalf = 0x1p-25

// Deviation sums up how the numbers that were got differ from those that were wanted. Their gap is got - want.
// It is worked out in float32, and means nothing unless GapSquares and WantSquares are finite.
type Deviation struct {
	Gap, Relative                    float32 // the largest |gap|, and the largest |gap/want| where want is not zero
	GotMin, GotMax, WantMin, WantMax float32
	GapSquares, GapDot, WantSquares  float64 // the sums of gap², gap*want and want²
	Flushed                          int     // zeros that were got for other numbers, up to VanishingHalf
}

const deviationBlock = 16

type deviationLanes struct {
	gap, relative, gotMin, gotMax, wantMin, wantMax, gapSquares, gapDot, wantSquares, flushed [deviationBlock]float32
}

// Deviate compares got with all of want, which should be a few thousand numbers at most.
func Deviate(got, want []float32) Deviation {
	var s deviationLanes
	whole := len(want) &^ (deviationBlock - 1)
	deviate(&s, got[:whole], want[:whole])
	s.add(got[whole:], want[whole:])
	d := Deviation{GotMin: s.gotMin[0], GotMax: s.gotMax[0], WantMin: s.wantMin[0], WantMax: s.wantMax[0]}
	for i := range min(len(want), deviationBlock) {
		d.Gap, d.Relative = atLeast(d.Gap, s.gap[i]), atLeast(d.Relative, s.relative[i])
		d.GotMin, d.GotMax = atMost(d.GotMin, s.gotMin[i]), atLeast(d.GotMax, s.gotMax[i])
		d.WantMin, d.WantMax = atMost(d.WantMin, s.wantMin[i]), atLeast(d.WantMax, s.wantMax[i])
		d.GapSquares += float64(s.gapSquares[i])
		d.GapDot += float64(s.gapDot[i])
		d.WantSquares += float64(s.wantSquares[i])
		d.Flushed += int(s.flushed[i])
	}
	return d
}

func deviatePortable(s *deviationLanes, got, want []float32) {
	*s = deviationLanes{}
	infinity := float32(math.Inf(1))
	for i := range deviationBlock {
		s.gotMin[i], s.gotMax[i], s.wantMin[i], s.wantMax[i] = infinity, -infinity, infinity, -infinity
	}
	s.add(got, want)
}

func (s *deviationLanes) add(got, want []float32) {
	for k, w := range want {
		i, g := k%deviationBlock, got[k]
		s.gotMin[i], s.gotMax[i] = atMost(s.gotMin[i], g), atLeast(s.gotMax[i], g)
		s.wantMin[i], s.wantMax[i] = atMost(s.wantMin[i], w), atLeast(s.wantMax[i], w)
		gap := g - w
		s.gapSquares[i] += float32(gap * gap)
		s.gapDot[i] += float32(gap * w)
		s.wantSquares[i] += float32(w * w)
		gap, size := float32(math.Abs(float64(gap))), float32(math.Abs(float64(w)))
		if s.gap[i] = atLeast(s.gap[i], gap); size == 0 {
			continue
		}
		s.relative[i] = atLeast(s.relative[i], gap/size)
		if g == 0 && size <= VanishingHalf {
			s.flushed[i]++
		}
	}
}

func atLeast(x, bound float32) float32 { return choose(x < bound, bound, x) }
func atMost(x, bound float32) float32  { return choose(bound < x, bound, x) }
