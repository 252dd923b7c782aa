package accuracy

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/belay/belay/tensor"
)

// The vector path, the slow one and the threads must all find what a plain loop over the elements does.
func TestMeasureAgreesWithALoop(t *testing.T) {
	rng := rand.New(rand.NewPCG(7, 7))
	specials := []float64{0, math.Inf(1), math.NaN(), 1e-9, 7e4, -3e38, 1e-30}
	for round := range 60 {
		size := 1 + rng.IntN([]int{40, 3 * chunk, 20 * piece}[round%3])
		wanted, gotten := make([]float64, size), make([]float64, size)
		scale := math.Pow(10, float64(rng.IntN(24)-20))
		for i := range wanted {
			if wanted[i] = scale * rng.NormFloat64(); round%2 == 0 && rng.IntN(size) < 2 {
				wanted[i] = specials[rng.IntN(len(specials))]
			}
			gotten[i] = wanted[i] * (1 + rng.NormFloat64()/100)
		}
		got, want := tensor.FromFloats(tensor.Float16, gotten, size), tensor.FromFloats(tensor.Float32, wanted, size)
		var right tally
		for i := range size {
			right.addPair(got.Float(i), want.Float(i), true)
		}
		found := newMeter(1).measure(got, want, false, nil)
		if shared := newMeter(2).measure(got, want, false, nil); shared != found {
			t.Errorf("round %d: two threads find %+v, and one %+v", round, shared, found)
		}
		figures := func(t tally) [5]float64 {
			return [...]float64{t.MaxAbs, t.Magnitude, t.relative, t.RMSError(), t.Cosine()}
		}
		for i, x := range figures(found) {
			if y := figures(right)[i]; x != y && !(math.Abs(x-y) <= 1e-5*math.Abs(y)) {
				t.Errorf("round %d: the figures are %v, want %v", round, figures(found), figures(right))
			}
		}
		if found.Counts != right.Counts || found.got != right.got || found.want != right.want ||
			found.elements != size {
			t.Errorf("round %d: got %+v, want %+v", round, found, right)
		}
	}
}

func TestHistogramBins(t *testing.T) {
	var h, want Histogram
	h.add(vector(0, 1, -1.5, 2, 1e-30, 1e30, float32(math.Inf(1))))
	want[0], want[1], want[1-LeastExponent], want[2-LeastExponent], want[Bins-1] = 1, 1, 2, 1, 2
	if h != want {
		t.Errorf("got %v, want %v", h, want)
	}
}
