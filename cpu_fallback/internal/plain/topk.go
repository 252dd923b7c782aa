package plain

import (
	"math"
	"slices"

	"github.com/belay/belay/cpu_fallback/internal/step"
	"github.com/belay/belay/internal/ops"
)

// A ranked element comes before those with a larger key, and before those with the same key and a larger index.
type ranked struct {
	key   uint64
	index int
}

func (r ranked) before(s ranked) bool { return r.key < s.key || r.key == s.key && r.index < s.index }

func compareRanked(r, s ranked) int {
	if r.before(s) {
		return -1
	}
	return 1 // no two have one index
}

// orderKey returns the function that maps numbers to keys of the same order. NaN is the largest, and -0 is +0.
func orderKey[T number]() func(T) uint64 {
	const signBit = 1 << 63
	floats := func(x T) uint64 {
		switch bits := math.Float64bits(float64(x)); {
		case x >= 0:
			return bits | signBit
		case x < 0:
			return ^bits
		}
		return math.MaxUint64
	}
	signed := func(x T) uint64 { return uint64(x) ^ signBit }
	return byWork(dtypeOf[T](), floats, floats, signed, func(x T) uint64 { return uint64(x) })
}

// keepFirst reorders items so that the k that come first are in front, with the last of those at k-1.
func keepFirst(items []ranked, k int) {
	// Quickselect is quadratic on unlucky input, so it hands over to a sort after a fair number of rounds.
	lo, hi := 0, len(items)-1
	for round := 0; lo < hi && round < 64; round++ {
		pivot, i, j := items[(lo+hi)/2], lo, hi
		for i <= j {
			for items[i].before(pivot) {
				i++
			}
			for pivot.before(items[j]) {
				j--
			}
			if i <= j {
				items[i], items[j] = items[j], items[i]
				i, j = i+1, j-1
			}
		}
		if k-1 > j {
			lo = i
		}
		if k-1 < i {
			hi = j
		}
	}
	if lo < hi {
		slices.SortFunc(items[lo:hi+1], compareRanked)
	}
}

func topK[T number](n *step.Node, op ops.TopK) step.Step {
	in, out := lanesOf(n.In[0].Shape, op.Axis), lanesOf(n.Out[0].Shape, op.Axis)
	key, k, flip := orderKey[T](), out.length, uint64(math.MaxUint64)
	if op.Smallest {
		flip = 0
	}
	room := 2*k + 16
	s := step.Parallel(in.count, 4*n.In[0].Len()+64*n.Out[0].Len(), func(f *step.Frame, lo, hi int) error {
		for lane := lo; lane < hi; lane++ {
			x, candidates := step.As[T](f.In[0])[in.first(lane):], step.As[ranked](f.Scratch)[:0]
			var worst T // of the best k so far, once the candidates have been cut down to those
			for i, cut := 0, false; i < in.length; i++ {
				next := x[i*in.stride]
				if cut && (op.Smallest && next >= worst || !op.Smallest && next <= worst) {
					continue
				}
				if candidates = append(candidates, ranked{key(next) ^ flip, i}); len(candidates) == room {
					keepFirst(candidates, k)
					candidates, worst, cut = candidates[:k], x[candidates[k-1].index*in.stride], true
				}
			}
			keepFirst(candidates, k)
			slices.SortFunc(candidates[:k], compareRanked)
			values, indices := step.As[T](f.Out[0])[out.first(lane):], step.As[int64](f.Out[1])[out.first(lane):]
			for i, r := range candidates[:k] {
				values[i*out.stride], indices[i*out.stride] = x[r.index*in.stride], int64(r.index)
			}
		}
		return nil
	})
	s.Scratch = 16 * room
	return inWork[T](selecting(n), 1, s)
}
