package accuracy

import (
	"errors"
	"iter"

	"github.com/belay/belay/tensor"
)

// A follower is a run that keeps in step with the reference's. It is a coroutine, which waits at each tensor
// until the reference has computed the same one. So where both take one order, no tensor is copied or kept.
type follower struct {
	meet func(r *row, got, want *tensor.Tensor)
	miss func(r *row) // one side lacks the tensor

	yield func(*row, *tensor.Tensor) bool
	next  func() (*row, *tensor.Tensor, bool)
	stop  func()
	at    *row // nil once the run has ended
	got   *tensor.Tensor

	early     map[*row][]*tensor.Tensor // what the reference computed before it was due
	earlySize int

	outputs []tensor.Value
	err     error
}

// maxEarly is the bytes of the reference's tensors that may pile up before a follower stops waiting for one that
// the reference has passed by. It may yet come: the engine puts off nodes whose shapes depend on data.
const maxEarly = 64 << 20

var errAbandoned = errors.New("the reference failed")

// shown is the observer's side: it hands the tensor over, and waits.
func (f *follower) shown(r *row, t *tensor.Tensor) error {
	if !f.yield(r, t) {
		return errAbandoned
	}
	return nil
}

// start runs up to the first tensor. Whenever the run goes on, running is set to f.
func (f *follower) start(running **follower, run func() ([]tensor.Value, error)) {
	f.early = map[*row][]*tensor.Tensor{}
	next, stop := iter.Pull2(func(yield func(*row, *tensor.Tensor) bool) {
		f.yield = yield
		f.outputs, f.err = run()
	})
	f.next = func() (*row, *tensor.Tensor, bool) { *running = f; return next() }
	f.stop = func() { *running = f; stop() }
	f.advance()
}

func (f *follower) advance() { f.at, f.got, _ = f.next() }

// offer takes a tensor of the reference, and runs as far as those that it has taken allow.
func (f *follower) offer(r *row, want *tensor.Tensor) {
	for f.at != nil {
		if f.at == r && want != nil && len(f.early[r]) == 0 {
			f.meet(r, f.got, want)
			want = nil
		} else if !f.meetEarly() {
			if f.at.rank >= r.rank || !f.at.inBody && f.earlySize <= maxEarly {
				break
			}
			f.miss(f.at)
		}
		f.advance()
	}
	switch {
	case want == nil:
	case f.at == nil, r.inBody && r.rank < f.at.rank:
		f.miss(r)
	default:
		f.early[r] = append(f.early[r], want.Clone())
		f.earlySize += len(want.Bytes())
	}
}

func (f *follower) meetEarly() bool {
	queue := f.early[f.at]
	if len(queue) == 0 {
		return false
	}
	f.meet(f.at, f.got, queue[0])
	f.earlySize -= len(queue[0].Bytes())
	queue[0], f.early[f.at] = nil, queue[1:]
	return true
}

// finish runs to the end, once the reference has.
func (f *follower) finish() {
	for ; f.at != nil; f.advance() {
		if !f.meetEarly() {
			f.miss(f.at)
		}
	}
	for r, queue := range f.early {
		for range queue {
			f.miss(r)
		}
	}
}
