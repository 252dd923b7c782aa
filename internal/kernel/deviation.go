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
	foldDeviation(&s)
	return Deviation{
		s.gap[0], s.relative[0], s.gotMin[0], s.gotMax[0], s.wantMin[0], s.wantMax[0],
		float64(s.gapSquares[0]), float64(s.gapDot[0]), float64(s.wantSquares[0]), int(s.flushed[0]),
	}
}

// foldDeviationPortable leaves each total in lane 0.
func foldDeviationPortable(s *deviationLanes) {
	for half := deviationBlock / 2; half > 0; half /= 2 {
		for i := range half {
			k := i + half
			s.gap[i], s.relative[i] = atLeast(s.gap[i], s.gap[k]), atLeast(s.relative[i], s.relative[k])
			s.gotMin[i], s.gotMax[i] = atMost(s.gotMin[i], s.gotMin[k]), atLeast(s.gotMax[i], s.gotMax[k])
			s.wantMin[i], s.wantMax[i] = atMost(s.wantMin[i], s.wantMin[k]), atLeast(s.wantMax[i], s.wantMax[k])
			s.gapSquares[i] += s.gapSquares[k]
			s.gapDot[i] += s.gapDot[k]
			s.wantSquares[i] += s.wantSquares[k]
			s.flushed[i] += s.flushed[k]
		}
	}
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
