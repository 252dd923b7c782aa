package accuracy

import (
	"cmp"
	"runtime"
	"slices"
	"sync"

	"github.com/belay/belay/internal/metric"
	"github.com/belay/belay/tensor"
)

// A meter compares tensors, one pair at a time. Threads share a large one in pieces of a fixed size, so their
// number changes no figure.
type meter struct {
	scratch []scratch // by thread
	pieces  []tally
}

const (
	piece       = 8 * chunk
	leastShared = 8 // pieces that repay waking a thread
)

func newMeter(threads int) *meter {
	return &meter{scratch: make([]scratch, min(cmp.Or(threads, runtime.GOMAXPROCS(0)), runtime.NumCPU()))}
}

// measure compares numeric tensors of one length. If then is not nil, it is called with each range that is done,
// while that is still in the cache.
func (m *meter) measure(got, want *tensor.Tensor, forgiveMasks bool, then func(lo, hi int)) (sum tally) {
	length := want.Len()
	if length <= piece {
		sum.forgivesMasks = forgiveMasks
		if sum.add(got, want, 0, length, &m.scratch[0]); then != nil {
			then(0, length)
		}
		return sum
	}
	return m.inPieces(got, want, forgiveMasks, then)
}

func (m *meter) inPieces(got, want *tensor.Tensor, forgiveMasks bool, then func(lo, hi int)) (sum tally) {
	length := want.Len()
	count := (length + piece - 1) / piece
	m.pieces = slices.Grow(m.pieces[:0], count)[:count]
	threads := min(max(count/leastShared, 1), len(m.scratch))
	share := func(thread int) {
		for i := thread * count / threads; i < (thread+1)*count/threads; i++ {
			lo, hi := i*piece, min((i+1)*piece, length)
			m.pieces[i] = tally{forgivesMasks: forgiveMasks}
			if m.pieces[i].add(got, want, lo, hi, &m.scratch[thread]); then != nil {
				then(lo, hi)
			}
		}
	}
	var others sync.WaitGroup
	for thread := 1; thread < threads; thread++ {
		others.Go(func() { share(thread) })
	}
	share(0)
	others.Wait()
	for i := range m.pieces {
		sum.merge(&m.pieces[i])
	}
	return sum
}

// difference is how one value of an output lies from the reference's.
type difference struct {
	metric.Distance
	Counts
	mismatch string // why their elements cannot be compared
}

func (m *meter) between(got, want tensor.Value) (d difference) {
	gots, wants := tensorsOf(got), tensorsOf(want)
	if len(gots) != len(wants) {
		return mismatched(got, want)
	}
	var sum tally
	for i, g := range gots {
		switch w := wants[i]; {
		case !slices.Equal(g.Shape(), w.Shape()), !numeric(g.DType()) && !g.Equal(w):
			return mismatched(g, w)
		case numeric(g.DType()):
			found := m.measure(g, w, false, nil)
			sum.merge(&found)
		}
	}
	return difference{Distance: sum.Distance, Counts: sum.Counts}
}

func tensorsOf(v tensor.Value) []*tensor.Tensor {
	switch v := v.(type) {
	case *tensor.Tensor:
		return []*tensor.Tensor{v}
	case *tensor.Sequence:
		return v.Tensors
	case *tensor.Optional:
		return tensorsOf(v.Value)
	}
	return nil
}
