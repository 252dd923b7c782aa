// Package metric measures how far results lie from those that were wanted.
package metric

import (
	"math"

	"github.com/belay/belay/tensor"
)

// Distance sums up pairs of elements. The zero Distance has seen none.
// A NaN or an infinity is at no distance from its like, and infinitely far from anything else.
type Distance struct {
	MaxAbs    float64 // the largest difference
	Magnitude float64 // the largest finite magnitude that was wanted

	dot, gotSquares, wantSquares, gapSquares float64
}

// Between returns the distance between two numeric tensors of one length.
func Between(got, want *tensor.Tensor) Distance {
	var d Distance
	for i := range want.Len() {
		d.Add(got.Float(i), want.Float(i))
	}
	return d
}

// Gap returns the distance between two numbers.
func Gap(got, want float64) float64 {
	switch gap := math.Abs(got - want); {
	case got == want || math.IsNaN(got) && math.IsNaN(want):
		return 0
	case math.IsNaN(gap):
		return math.Inf(1)
	default:
		return gap
	}
}

// Add takes in a pair.
func (d *Distance) Add(got, want float64) {
	d.MaxAbs = max(d.MaxAbs, Gap(got, want))
	if !Finite(want) {
		return
	}
	d.Magnitude = max(d.Magnitude, math.Abs(want))
	if Finite(got) {
		// The conversions keep Go from fusing, so that the figures are the same on every host.
		d.dot += float64(got * want)
		d.gotSquares += float64(got * got)
		d.wantSquares += float64(want * want)
		d.gapSquares += float64((got - want) * (got - want))
	}
}

// Summed returns the distance of finite pairs from its largest figures, and from the sums of gap², gap*want
// and want², where gap is got - want.
func Summed(maxAbs, magnitude, gapSquares, gapDot, wantSquares float64) Distance {
	dot := wantSquares + gapDot
	return Distance{maxAbs, magnitude, dot, max(dot+gapDot+gapSquares, 0), wantSquares, gapSquares}
}

// Merge takes in the pairs that another has seen.
func (d *Distance) Merge(other Distance) {
	d.MaxAbs, d.Magnitude = max(d.MaxAbs, other.MaxAbs), max(d.Magnitude, other.Magnitude)
	d.dot += other.dot
	d.gotSquares += other.gotSquares
	d.wantSquares += other.wantSquares
	d.gapSquares += other.gapSquares
}

// RMSError returns the length of the difference over the length of what was wanted.
func (d Distance) RMSError() float64 {
	if d.MaxAbs == 0 || !Finite(d.MaxAbs) || d.wantSquares == 0 || !Finite(d.gapSquares+d.wantSquares) {
		return d.MaxError()
	}
	return math.Sqrt(d.gapSquares / d.wantSquares)
}

// Finite reports whether x is neither NaN nor infinite.
func Finite(x float64) bool { return math.Abs(x) <= math.MaxFloat64 }

// MaxError returns the largest difference over the largest wanted magnitude.
func (d Distance) MaxError() float64 {
	if d.MaxAbs == 0 {
		return 0
	}
	return d.MaxAbs / d.Magnitude
}

// Cosine returns the cosine of the angle between the two. It is 1 for equal ones, and else 0 where there is no angle.
func (d Distance) Cosine() float64 {
	cosine := d.dot / (math.Sqrt(d.gotSquares) * math.Sqrt(d.wantSquares))
	switch {
	case d.MaxAbs == 0:
		return 1
	case !Finite(d.MaxAbs) || !Finite(cosine):
		return 0
	}
	return min(cosine, 1)
}
