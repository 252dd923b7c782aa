package accuracy

import (
	"math"

	"github.com/belay/belay/internal/metric"
	"github.com/belay/belay/tensor"
)

// The bins of a Histogram. The first holds zeros. Bin i holds the magnitudes from 2^(LeastExponent+i-1) up to
// twice that, and the two at the ends all that lie further out.
const (
	LeastExponent = -32
	Bins          = 58
)

// Histogram counts some evenly spread elements of a tensor by their magnitude.
type Histogram [Bins]int

// maxSampled bounds the elements that are counted each time that a tensor is computed.
const maxSampled = 4096

func (h *Histogram) add(t *tensor.Tensor) {
	count := t.Len()
	step := count/maxSampled | 1 // odd, so as not to fall in step with rows
	for i := 0; i < count; i += step {
		x := t.Float(i)
		switch _, exponent := math.Frexp(x); {
		case x == 0:
			h[0]++
		case metric.Finite(x):
			h[min(max(exponent-LeastExponent, 1), Bins-1)]++
		default:
			h[Bins-1]++
		}
	}
}
