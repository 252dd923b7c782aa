package move

import (
	"github.com/belay/belay/cpu_fallback/internal/step"
	"github.com/belay/belay/internal/fault"
	"github.com/belay/belay/internal/ops"
)

// Outside is the source of a position that takes the filler.
const Outside = -1

// MaxTable limits the entries of a table that describes one axis.
const MaxTable = 1 << 25

// A stretch is adjacent positions of a result's axis whose sources are evenly spaced, or all Outside.
type stretch struct {
	count, first, step int
	line               lineCopier
}

// A mappedAxis says where each position on an axis of a result comes from.
type mappedAxis struct {
	stretches []stretch
	from, to  int // bytes between neighbours

	// For a last axis of many stretches, none of them outside: the source of each position.
	table []int
	take  taker
}

// A remap copies the elements of an operand to positions that are chosen axis by axis.
type remap struct {
	axes   []mappedAxis // without the leading and trailing ones that stay as they are
	filler func(f *step.Frame) []byte
}

// Remap returns the step that gives position i on an axis of the result the elements at source(axis, i) of
// operand 0. Where that is Outside it gives the element that filler returns, or zeros for nil.
func Remap(n *step.Node, source func(axis, i int) int, filler func(f *step.Frame) []byte) (step.Step, error) {
	in, out := n.In[0], n.Out[0]
	from, to := step.Strides(in.Shape, in.DType.Size()), step.Strides(out.Shape, in.DType.Size())
	axes := make([]mappedAxis, len(out.Shape))
	first, end := len(axes), 0
	for axis, size := range out.Shape {
		a := &axes[axis]
		a.from, a.to = from[axis], to[axis]
		for i := range size {
			if a.extend(source(axis, i)); len(a.stretches) > MaxTable {
				return step.Step{}, fault.Unsupported("axis %d has more than the limit of %d pieces", axis, MaxTable)
			}
		}
		if s := a.stretches[0]; s.count != size || size != in.Shape[axis] || s.first != 0 || s.step != 1 && size > 1 {
			first, end = min(first, axis), axis+1
		}
	}
	if end == 0 {
		return step.Step{View: true}, nil
	}
	r := remap{axes[first:end], filler}
	axes[end-1].prepareLast()
	planes := step.Count(out.Shape[:first])
	inPlane, outPlane := in.Size()/planes, out.Size()/planes
	work := copyWork(step.Count(out.Shape[:end-1])*len(axes[end-1].stretches)*4, 0) + copyWork(1, out.Size())
	return step.Parallel(planes, work, func(f *step.Frame, lo, hi int) error {
		for i := lo; i < hi; i++ {
			r.copy(f.Out[0][i*outPlane:][:outPlane], f.In[0][i*inPlane:], r.filler(f), r.axes)
		}
		return nil
	}), nil
}

func (a *mappedAxis) extend(source int) {
	if last := len(a.stretches) - 1; last >= 0 {
		s := &a.stretches[last]
		if s.count == 1 && s.first != Outside && source != Outside {
			s.step = source - s.first
		}
		if (s.first == Outside) == (source == Outside) && source == s.first+s.count*s.step {
			s.count++
			return
		}
	}
	a.stretches = append(a.stretches, stretch{count: 1, first: source})
}

func (a *mappedAxis) prepareLast() {
	const few = 8
	positions, inside := 0, true
	for i := range a.stretches {
		s := &a.stretches[i]
		s.line = copierFor(a.to, axis{s.count, s.step * a.from, a.to})
		positions, inside = positions+s.count, inside && s.first != Outside
	}
	if !inside || len(a.stretches) <= few || positions > few*len(a.stretches) {
		return
	}
	a.take = takerFor(a.to)
	for _, s := range a.stretches {
		for i := range s.count {
			a.table = append(a.table, s.first+i*s.step)
		}
	}
}

func (r *remap) copy(dst, src, filler []byte, axes []mappedAxis) {
	a := &axes[0]
	if a.table != nil {
		a.take(dst, src, a.table, a.to)
		return
	}
	for i := range a.stretches {
		s := &a.stretches[i]
		part := dst[:s.count*a.to]
		dst = dst[len(part):]
		switch {
		case s.first == Outside && filler == nil:
			clear(part)
		case s.first == Outside:
			fill(part, filler)
		case len(axes) == 1:
			s.line(part, src, 0, s.first*a.from, axis{s.count, s.step * a.from, a.to}, a.to)
		case s.step == 0:
			r.copy(part[:a.to], src[s.first*a.from:], filler, axes[1:])
			fill(part[a.to:], part[:a.to])
		default:
			for j := range s.count {
				r.copy(part[j*a.to:][:a.to], src[(s.first+j*s.step)*a.from:], filler, axes[1:])
			}
		}
	}
}

// Pad returns the step for ops.Pad.
func Pad(n *step.Node, op ops.Pad) (step.Step, error) {
	shape, pads := n.In[0].Shape, n.In[1].Ints()
	kept := make([]int, len(shape))
	for axis, size := range shape {
		kept[axis] = size + min(pads[axis], 0) + min(pads[len(shape)+axis], 0)
		if kept[axis] <= 0 && op.Mode != ops.PadConstant {
			return step.Step{}, fault.Invalid("pads %v leave nothing of axis %d of %v to repeat", pads, axis, shape)
		}
	}
	source := func(axis, i int) int {
		before := pads[axis]
		if i = Within(op.Mode, i-max(before, 0), kept[axis]); i == Outside {
			return Outside
		}
		return i - min(before, 0)
	}
	given := n.Input(2).Present()
	return Remap(n, source, func(f *step.Frame) []byte {
		if !given || isZero(f.In[2]) {
			return nil
		}
		return f.In[2]
	})
}

func isZero(element []byte) bool {
	for _, b := range element {
		if b != 0 {
			return false
		}
	}
	return true
}

// Within returns the position on an axis of the given size that stands for position i, which may lie outside it.
func Within(mode ops.PadMode, i, size int) int {
	switch {
	case 0 <= i && i < size:
		return i
	case mode == ops.PadConstant:
		return Outside
	case mode == ops.PadEdge || size == 1:
		return min(max(i, 0), size-1)
	case mode == ops.PadWrap:
		return (i%size + size) % size
	}
	period := 2 * (size - 1)
	i = (i%period + period) % period
	return min(i, period-i)
}
