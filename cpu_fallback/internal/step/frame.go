package step

import (
	"context"
	"unsafe"

	"github.com/belay/belay/cpu_fallback/internal/workers"
	"github.com/belay/belay/internal/pages"
)

// Align is the alignment in bytes of scratch memory and of most results.
// Operands are only sure to be aligned for their element type.
const Align = 64

// A Frame is the memory of one run of a step, as one worker sees it.
type Frame struct {
	In, Out [][]byte // an absent operand is nil
	Shared  []byte   // temporary memory, the same for all workers
	Scratch []byte   // temporary memory of this worker alone

	crew *Crew
}

// A Body does items lo to hi-1 of a parallel loop. Make it when the step is
// prepared and let it reach memory through f: then a run allocates nothing.
type Body func(f *Frame, lo, hi int) error

// For calls body on ranges that cover the items 0 to n-1, and returns the error
// of the lowest range that failed. Work estimates the nanoseconds that one
// thread would need for all items: short loops are not split, and long ones can
// be cancelled. A body must not call For.
func (f *Frame) For(n, work int, body Body) error {
	if work < 2*workers.MinShare && n > 0 {
		return body(f, 0, n)
	}
	c := f.crew
	c.caller, c.body = f, body
	return c.team.For(c.ctx, n, work, c.task)
}

// With returns a frame on other memory and the same workers, for a step that
// runs another step. It is valid until the next call of With on f's workers at
// the same depth, which counts the steps that enclose the caller.
func (f *Frame) With(depth int) *Frame {
	c := f.crew
	for len(c.inner) <= depth {
		c.inner = append(c.inner, &Frame{crew: c})
	}
	g := c.inner[depth]
	g.In, g.Out = append(g.In[:0], f.In...), append(g.Out[:0], f.Out...)
	g.Shared, g.Scratch = f.Shared, f.Scratch
	return g
}

// As views memory as elements of type T.
func As[T any](b []byte) []T {
	var zero T
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(b))), len(b)/int(unsafe.Sizeof(zero)))
}

// Aligned returns n zero bytes that start at a multiple of Align.
func Aligned(n int) []byte {
	b := pages.Make(n + Align)
	skip := int(-uintptr(unsafe.Pointer(unsafe.SliceData(b))) & (Align - 1))
	return b[skip : skip+n : skip+n]
}

// RoundUp returns the least multiple of Align that is at least n.
func RoundUp(n int) int { return (n + Align - 1) &^ (Align - 1) }

// A Crew runs steps, one at a time, on a team of workers.
type Crew struct {
	ctx     context.Context
	team    *workers.Team
	task    workers.Task
	main    Frame
	inner   []*Frame
	helpers []Frame // by worker; the first is unused
	scratch int     // bytes that each worker has

	caller *Frame
	body   Body
}

// NewCrew returns a crew of the given size, the calling goroutine included.
func NewCrew(threads int) *Crew {
	c := &Crew{ctx: context.Background(), team: workers.NewTeam(threads), helpers: make([]Frame, threads)}
	c.main.crew = c
	c.task = c.work
	return c
}

// Frame returns the frame in which to run steps that need up to the given bytes
// of scratch memory. The caller sets In, Out and Shared.
func (c *Crew) Frame(ctx context.Context, scratch int) *Frame {
	c.ctx = ctx
	if scratch > c.scratch {
		c.scratch = scratch
		c.main.Scratch = Aligned(scratch)
	}
	return &c.main
}

// Forget drops the crew's references to the memory and context of past runs.
func (c *Crew) Forget() {
	c.ctx, c.caller, c.body = context.Background(), nil, nil
	c.main.forget()
	for _, f := range c.inner {
		f.forget()
	}
	for i := range c.helpers {
		c.helpers[i] = Frame{Scratch: c.helpers[i].Scratch}
	}
}

func (f *Frame) forget() {
	clear(f.In[:cap(f.In)])
	clear(f.Out[:cap(f.Out)])
	f.Shared = nil
}

func (c *Crew) work(worker, lo, hi int) error {
	if worker == 0 {
		return c.body(c.caller, lo, hi)
	}
	f := &c.helpers[worker]
	f.In, f.Out, f.Shared = c.caller.In, c.caller.Out, c.caller.Shared
	if len(f.Scratch) < c.scratch {
		f.Scratch = Aligned(c.scratch)
	}
	return c.body(f, lo, hi)
}

// Bytes views elements as memory.
func Bytes[T any](elements []T) []byte {
	var zero T
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(elements))), len(elements)*int(unsafe.Sizeof(zero)))
}
