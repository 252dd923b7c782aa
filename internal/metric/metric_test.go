package metric

import (
	"math"
	"testing"

	"github.com/belay/belay/tensor"
)

func TestDistance(t *testing.T) {
	nan, inf := math.NaN(), math.Inf(1)
	for _, c := range []struct {
		got, want        []float64
		maxError, cosine float64
	}{
		{[]float64{3, 4}, []float64{4, 3}, 0.25, 0.96},
		{[]float64{nan, inf, 0}, []float64{nan, inf, 0}, 0, 1},
		{[]float64{nan, 1}, []float64{1, 1}, inf, 0},
		{[]float64{65504, 1}, []float64{inf, 1}, inf, 0},
		{[]float64{1}, []float64{0}, inf, 0},
	} {
		d := Between(tensor.Of(c.got, len(c.got)), tensor.Of(c.want, len(c.want)))
		if d.MaxError() != c.maxError || d.Cosine() != c.cosine {
			t.Errorf("%v against %v: error %v and cosine %v", c.got, c.want, d.MaxError(), d.Cosine())
		}
	}
}
