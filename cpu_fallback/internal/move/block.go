package move

import (
	"unsafe"

	"github.com/belay/belay/cpu_fallback/internal/step"
)

// cachedBytes fit in the first cache with room to spare.
const cachedBytes = 16 << 10

// An axis of a block, with the distances in bytes between its items in the source and in the destination.
type axis struct{ size, from, to int }

// A block is a copy from a strided view of memory to a dense one.
type block struct {
	from int    // the offset of the first element
	axes []axis // at least one
	run  int    // bytes that are adjacent on both sides
	line lineCopier
}

// newBlock returns the copy of elements of the given size along the axes, with as few axes as it can.
func newBlock(from, size int, axes []axis) block {
	b := block{from: from, run: size}
	for _, a := range axes {
		last := len(b.axes) - 1
		switch {
		case a.size == 1:
		case last >= 0 && b.axes[last].from == a.from*a.size && b.axes[last].to == a.to*a.size:
			b.axes[last] = axis{b.axes[last].size * a.size, a.from, a.to}
		default:
			b.axes = append(b.axes, a)
		}
	}
	if last := len(b.axes) - 1; last >= 0 && b.axes[last].from == size && b.axes[last].to == size {
		b.run, b.axes = size*b.axes[last].size, b.axes[:last]
	}
	if len(b.axes) == 0 {
		b.axes = []axis{{size: 1}}
	}
	b.line = copierFor(b.run, b.axes[len(b.axes)-1])
	return b
}

// work estimates the nanoseconds that the copy takes.
func (b *block) work() int {
	runs := 1
	for _, a := range b.axes {
		runs *= a.size
	}
	return copyWork(runs, b.run)
}

func copyWork(runs, run int) int { return runs/2 + runs*run/32 }

// copy does items lo to hi-1 of the outermost axis.
func (b *block) copy(dst, src []byte, lo, hi int) {
	a := b.axes[0]
	b.walk(dst, src, lo*a.to, b.from+lo*a.from, axis{hi - lo, a.from, a.to}, b.axes[1:])
}

func (b *block) walk(dst, src []byte, to, from int, a axis, inner []axis) {
	if len(inner) == 0 {
		b.line(dst, src, to, from, a, b.run)
		return
	}
	for i := range a.size {
		b.walk(dst, src, to+i*a.to, from+i*a.from, inner[0], inner[1:])
	}
}

// step returns the step that copies the block from operand 0 to result 0.
func (b block) step() step.Step {
	if b.axes[0].size == 1 {
		return step.Step{View: true, Offset: b.from}
	}
	return step.Parallel(b.axes[0].size, b.work(), func(f *step.Frame, lo, hi int) error {
		b.copy(f.Out[0], f.In[0], lo, hi)
		return nil
	})
}

// A lineCopier copies the runs along one axis, which is not empty.
type lineCopier func(dst, src []byte, to, from int, a axis, run int)

func copierFor(run int, a axis) lineCopier {
	if a.from == run && a.to == run {
		return copyAdjacent
	}
	if a.from == 0 && a.to == run && a.size >= 32 {
		return repeatLine
	}
	switch run {
	case 1:
		return copyLineOf[[1]byte]
	case 2:
		return copyLineOf[[2]byte]
	case 4:
		return copyLineOf[[4]byte]
	case 8:
		return copyLineOf[[8]byte]
	case 16:
		return copyLineOf[[16]byte]
	case 32:
		return copyLineOf[[32]byte]
	case 64:
		return copyLineOf[[64]byte]
	}
	return copyLine
}

func copyAdjacent(dst, src []byte, to, from int, a axis, run int) {
	copy(dst[to:to+a.size*run], src[from:from+a.size*run])
}

func copyLine(dst, src []byte, to, from int, a axis, run int) {
	for range a.size {
		copy(dst[to:to+run], src[from:from+run])
		to, from = to+a.to, from+a.from
	}
}

// copyLineOf is copyLine for runs of T's size. It checks the bounds once, at both ends.
func copyLineOf[T any](dst, src []byte, to, from int, a axis, run int) {
	last := a.size - 1
	_, _ = dst[to+run-1], dst[to+last*a.to:][run-1]
	_, _ = src[from+run-1], src[from+last*a.from:][run-1]
	d, s := unsafe.Pointer(&dst[to]), unsafe.Pointer(&src[from])
	for i := range a.size {
		*(*T)(unsafe.Add(d, i*a.to)) = *(*T)(unsafe.Add(s, i*a.from))
	}
}

func repeatLine(dst, src []byte, to, from int, a axis, run int) {
	fill(dst[to:to+a.size*run], src[from:from+run])
}

// fill covers dst with copies of pattern.
func fill(dst, pattern []byte) {
	chunk := copy(dst, pattern)
	for done := chunk; done < len(dst); {
		if done += copy(dst[done:], dst[:chunk]); chunk < cachedBytes/2 {
			chunk = done
		}
	}
}
