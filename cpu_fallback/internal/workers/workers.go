// Package workers runs parallel loops whose bodies last microseconds.
//
// Waking a sleeping thread takes longer than many such loops, so a helper polls
// for the next loop for a short while. Then its goroutine ends: an idle team
// holds nothing and needs no closing.
package workers

import (
	"context"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/belay/belay/internal/fault"
)

// Times, in nanoseconds of estimated work but for patience.
const (
	MinShare = 2_000      // less is not worth handing to another core
	maxRange = 20_000_000 // the context is checked this often
	patience = 200 * time.Microsecond

	sharesPerWorker = 4
)

// A Task does items lo to hi-1 of a loop. The caller of For is worker 0, and no
// two calls with the same worker overlap.
type Task func(worker, lo, hi int) error

// A Team runs one loop at a time.
type Team struct {
	running []atomic.Bool // by worker: its goroutine exists
	tickets []ticket      // by share

	// Whoever has taken a ticket may read these until it has counted down pending.
	ctx      context.Context
	task     Task
	n, grain int

	_       cacheLine
	round   atomic.Uint64 // a serial number times 2^32, plus the number of shares
	_       cacheLine
	pending atomic.Int64
	_       cacheLine

	mu       sync.Mutex
	err      error
	errShare int
}

type cacheLine [64]byte

// A ticket holds the round while its share is free, so that a helper who comes
// late cannot take a share of the next loop by mistake.
type ticket struct {
	atomic.Uint64
	_ [56]byte
}

// NewTeam returns a team of the given size, the caller of For included.
func NewTeam(size int) *Team {
	if size <= 1 {
		return &Team{}
	}
	return &Team{running: make([]atomic.Bool, size), tickets: make([]ticket, size*sharesPerWorker)}
}

// For calls task on ranges that cover the items 0 to n-1. Work estimates the
// nanoseconds that one thread would need for them all. For returns the error of
// the lowest range that failed; a panic in a shared loop is such an error.
func (t *Team) For(ctx context.Context, n, work int, task Task) error {
	if n <= 0 {
		return nil
	}
	grain := n
	if work > maxRange {
		grain = max(1, n/(work/maxRange))
	}
	shares := min(n, work/MinShare, len(t.tickets))
	if shares < 2 {
		return runRange(ctx, task, 0, 0, n, grain)
	}
	if size := len(t.running); shares > size {
		shares -= shares % size
	}

	t.ctx, t.task, t.n, t.grain, t.err = ctx, task, n, grain, nil
	round := (t.round.Load()>>32+1)<<32 | uint64(shares)
	t.pending.Store(int64(shares))
	for i := range shares {
		t.tickets[i].Store(round)
	}
	t.round.Store(round)
	for worker := 1; worker < min(shares, len(t.running)); worker++ {
		if !t.running[worker].Load() {
			t.running[worker].Store(true)
			go t.help(worker)
		}
	}
	t.takeShares(0, round)
	t.await()
	t.ctx, t.task = nil, nil
	return t.err
}

// await returns when the helpers have finished the shares that they took.
func (t *Team) await() {
	var since time.Time
	for !poll(func() bool { return t.pending.Load() == 0 }) {
		switch {
		case since.IsZero():
			since = time.Now()
		case time.Since(since) > 10*patience:
			time.Sleep(patience / 4)
		default:
			runtime.Gosched()
		}
	}
}

func (t *Team) help(worker int) {
	defer t.running[worker].Store(false)
	var seen uint64
	for idle := time.Now(); time.Since(idle) < patience; {
		if !poll(func() bool { return t.round.Load() != seen }) {
			runtime.Gosched()
			continue
		}
		seen = t.round.Load()
		if t.takeShares(worker, seen) {
			idle = time.Now()
		}
	}
}

// poll reports whether done came true within a few microseconds.
func poll(done func() bool) bool {
	for range 8192 {
		if done() {
			return true
		}
	}
	return false
}

// takeShares does the free shares of a round, and reports whether there were
// any. A worker starts at the same place in every loop, where its cache may
// still hold what it wrote in the last, and takes others' shares from the end.
func (t *Team) takeShares(worker int, round uint64) bool {
	shares := int(uint32(round))
	size := min(shares, len(t.running))
	if worker >= size {
		return false
	}
	first, end := worker*shares/size, (worker+1)*shares/size
	done := 0
	for i := range shares {
		share := first + i
		if share >= end {
			share = (shares + end - 1 - i) % shares
		}
		if ticket := &t.tickets[share]; ticket.Load() == round && ticket.CompareAndSwap(round, 0) {
			t.runShare(worker, share, shares)
			done++
		}
	}
	if done > 0 {
		t.pending.Add(int64(-done))
	}
	return done > 0
}

func (t *Team) runShare(worker, share, shares int) {
	defer func() {
		if p := recover(); p != nil {
			t.fail(share, fault.FromPanic(p))
		}
	}()
	lo, hi := share*t.n/shares, (share+1)*t.n/shares
	if err := runRange(t.ctx, t.task, worker, lo, hi, t.grain); err != nil {
		t.fail(share, err)
	}
}

func (t *Team) fail(share int, err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.err == nil || share < t.errShare {
		t.err, t.errShare = err, share
	}
}

func runRange(ctx context.Context, task Task, worker, lo, hi, grain int) error {
	for ; hi-lo > grain; lo += grain {
		if err := task(worker, lo, lo+grain); err != nil {
			return err
		}
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
	}
	return task(worker, lo, hi)
}
