package accuracy

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/belay/belay/tensor"
)

func TestFollowerPairsInAnyOrder(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 4))
	for round := range 50 {
		rows := make([]*row, 20)
		for i := range rows {
			rows[i] = &row{rank: i}
		}
		own := slices.Clone(rows)
		if round > 0 {
			rng.Shuffle(len(own), func(i, j int) { own[i], own[j] = own[j], own[i] })
		}
		met := 0
		f := &follower{miss: func(r *row) { t.Errorf("tensor %d was missed", r.rank) }}
		f.meet = func(r *row, got, want *tensor.Tensor) {
			if met++; !got.Equal(want) {
				t.Errorf("tensor %d met %v", r.rank, want.Float(0))
			}
		}
		f.start(new(*follower), func() (_ []tensor.Value, err error) {
			for _, r := range own {
				err = f.shown(r, vector(float32(r.rank)))
			}
			return nil, err
		})
		reused := vector(0) // as the engine reuses its memory
		for _, r := range rows {
			tensor.Data[float32](reused)[0] = float32(r.rank)
			if f.offer(r, reused); round == 0 && f.earlySize > 0 {
				t.Fatal("a tensor was kept, though both sides take one order")
			}
		}
		if f.finish(); met != len(rows) || f.err != nil {
			t.Errorf("%d of %d tensors met (%v)", met, len(rows), f.err)
		}
	}
}
