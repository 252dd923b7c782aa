package accuracy

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/belay/belay/compiler"
	"github.com/belay/belay/internal/ir"
)

func someCandidates(count int) []candidate {
	all := make([]candidate, count)
	for i := range all {
		all[i] = candidate{origin: ir.Origin{Name: fmt.Sprint(i)}, price: 1}
	}
	return all
}

func TestSearchFindsJustWhatIsNeeded(t *testing.T) {
	rng := rand.New(rand.NewPCG(5, 6))
	for range 50 {
		all := someCandidates(1 + rng.IntN(1000))
		for i := range all {
			all[i].suspicion, all[i].offCore, all[i].moves = rng.Float64(), rng.IntN(5) == 0, rng.IntN(5) == 0
		}
		var needed []candidate
		for _, at := range slices.Compact(slices.Sorted(slices.Values([]int{rng.IntN(len(all)), rng.IntN(len(all))}))) {
			needed = append(needed, all[at])
		}
		trials := 0
		serves := func(kept []candidate) (bool, error) { trials++; return len(without(needed, kept)) == 0, nil }
		kept, _, _ := grow(all, serves)
		// Each needed node costs two trials for each halving.
		if kept, complete, _ := shrink(kept, serves); !complete || !slices.Equal(kept, needed) || trials > 50 {
			t.Errorf("of %d, %d trials keep %v, want %v", len(all), trials, kept, needed)
		}
	}
}

func TestSearchPrefersTheCheaperOfTwoCures(t *testing.T) {
	for dear := range 2 {
		all := someCandidates(2)
		all[dear].price = 50
		kept, _, _ := shrink(all, func(kept []candidate) (bool, error) { return len(kept) > 0, nil })
		if len(kept) != 1 || kept[0].price != 1 {
			t.Errorf("got %v, want the cheap one", kept)
		}
	}
}

func TestTuneServesEverySampleEvenIfCutShort(t *testing.T) {
	const text = `(float32[1] x) => (y) {
		[a] a = Abs(x)  [b] b = Exp(a)  [c] c = Log(b)  [d] d = Mul(x, c)  [e] e = Mul(d, d)  [f] y = Sqrt(e) }`
	// Only the second sample overflows in b, and only the third in e too.
	samples := samplesOf(vector(1), vector(12), vector(20))
	for maxTrials, minimal := range map[int]bool{1: false, 100: true} {
		found, err := Tune(t.Context(), parse(t, text), samples, TuneOptions{
			Compile: compiler.Options{Chip: saturating}, Limits: Limits{MaxError: new(2e-3)}, MaxTrials: maxTrials,
		})
		if err != nil {
			t.Fatal(err)
		}
		if !found.Met || found.Minimal != minimal || minimal && string(found.File()) != "b\nc\ne\nf\n" {
			t.Errorf("with at most %d trials, got %+v", maxTrials, found)
		}
	}
}
