package move

import (
	"github.com/belay/belay/cpu_fallback/internal/step"
	"github.com/belay/belay/internal/fault"
	"github.com/belay/belay/internal/ops"
	"github.com/belay/belay/tensor"
)

// A Locator finds the runs of operand 0 that the indices in operand 1 point to.
type Locator struct {
	Count int // of runs
	Run   int // elements in each

	wide bool // the indices are int64

	// A run's number is its base, which follows from its place among the others, plus each of its
	// coordinates times a stride.
	coordinates []axis // with the size that a coordinate indexes, and the stride as from
	bases       []axis
}

// ElementLocator returns the Locator of GatherElements and ScatterElements.
func ElementLocator(n *step.Node, along ops.Axis) *Locator {
	x, indices := n.In[0], n.In[1]
	at, strides := along.In(len(x.Shape)), step.Strides(x.Shape, 1)
	l := &Locator{Count: indices.Len(), Run: 1, wide: indices.DType == tensor.Int64}
	l.coordinates = []axis{{size: x.Shape[at], from: strides[at]}}
	strides[at] = 0
	for i, size := range indices.Shape {
		l.bases = append(l.bases, axis{size: size, from: strides[i]})
	}
	return l
}

// SliceLocator returns the Locator of GatherND and ScatterND.
func SliceLocator(n *step.Node, batch int) *Locator {
	x, indices := n.In[0], n.In[1]
	last := len(indices.Shape) - 1
	end := batch + indices.Shape[last]
	l := &Locator{Count: step.Count(indices.Shape[:last]), Run: step.Count(x.Shape[end:])}
	l.wide = indices.DType == tensor.Int64
	for i, stride := range step.Strides(x.Shape[batch:end], 1) {
		l.coordinates = append(l.coordinates, axis{size: x.Shape[batch+i], from: stride})
	}
	l.bases = []axis{
		{size: step.Count(x.Shape[:batch]), from: step.Count(x.Shape[batch:end])},
		{size: step.Count(indices.Shape[batch:last])},
	}
	return l
}

// Shared returns the bytes of Frame.Shared that Locate needs.
func (l *Locator) Shared() int { return 8 * l.Count }

// Locate returns the number of each run, in f.Shared, or an error if an index is out of range.
func (l *Locator) Locate(f *step.Frame) ([]int, error) {
	runs := step.As[int](f.Shared)[:l.Count]
	spread(runs, 0, l.bases)
	if l.wide {
		return runs, addCoordinates(runs, step.As[int64](f.In[1]), l.coordinates)
	}
	return runs, addCoordinates(runs, step.As[int32](f.In[1]), l.coordinates)
}

// spread writes the offsets of a strided view, in row-major order, and returns the rest of dst.
func spread(dst []int, first int, axes []axis) []int {
	a := axes[0]
	if len(axes) == 1 {
		for i := range dst[:a.size] {
			dst[i] = first + i*a.from
		}
		return dst[a.size:]
	}
	for i := range a.size {
		dst = spread(dst, first+i*a.from, axes[1:])
	}
	return dst
}

func addCoordinates[I int32 | int64](runs []int, indices []I, coordinates []axis) error {
	for c, a := range coordinates {
		for i := range runs {
			index := int(indices[i*len(coordinates)+c])
			if index < -a.size || index >= a.size {
				return fault.Invalid("index %d is out of range for size %d", index, a.size)
			}
			if index < 0 {
				index += a.size
			}
			runs[i] += index * a.from
		}
	}
	return nil
}

// Gather returns the step for ops.Gather.
func Gather(n *step.Node, op ops.Gather) step.Step {
	x, indices := n.In[0], n.In[1]
	outer, size, inner := step.Around(x.Shape, op.Axis.In(len(x.Shape)))
	if indices.Const != nil && indices.Len() == 1 {
		if index := int(indices.Const.Int(0)); -size <= index && index < size {
			run := inner * x.DType.Size()
			return newBlock((index+size)%size*run, run, []axis{{outer, size * run, run}}).step()
		}
	}
	l := &Locator{
		Count: indices.Len(), Run: inner, wide: indices.DType == tensor.Int64,
		coordinates: []axis{{size: size, from: 1}}, bases: []axis{{size: indices.Len()}},
	}
	if size == 1 && l.Count == 1 { // a valid index takes everything
		return step.Step{View: true, Shared: l.Shared(), Run: func(f *step.Frame) error {
			_, err := l.Locate(f)
			return err
		}}
	}
	return l.gather(n, outer)
}

// Gather returns the step that joins the located runs.
func (l *Locator) Gather(n *step.Node) step.Step { return l.gather(n, 1) }

// gather takes the same runs from each of operand 0's planes.
func (l *Locator) gather(n *step.Node, planes int) step.Step {
	run, plane := l.Run*n.In[0].DType.Size(), n.In[0].Size()/planes
	take := takerFor(run)
	body := func(f *step.Frame, lo, hi int) error {
		runs := step.As[int](f.Shared)[:l.Count]
		for p, first := lo/l.Count, lo%l.Count; lo < hi; p, first = p+1, 0 {
			part := runs[first:min(l.Count, first+hi-lo)]
			take(f.Out[0][lo*run:], f.In[0][p*plane:][:plane], part, run)
			lo += len(part)
		}
		return nil
	}
	return step.Step{Shared: l.Shared(), Run: func(f *step.Frame) error {
		if _, err := l.Locate(f); err != nil {
			return err
		}
		return f.For(planes*l.Count, copyWork(planes*l.Count, run), body)
	}}
}

// Scatter returns the step that replaces the located runs by those of operand 2.
func (l *Locator) Scatter(n *step.Node) step.Step {
	run := l.Run * n.In[0].DType.Size()
	return step.Step{Shared: l.Shared(), InPlace: []int{0}, Run: func(f *step.Frame) error {
		runs, err := l.Locate(f)
		if err != nil {
			return err
		}
		dst, updates := f.Out[0], f.In[2]
		if &dst[0] != &f.In[0][0] {
			copy(dst, f.In[0])
		}
		for i, at := range runs {
			copy(dst[at*run:][:run], updates[i*run:])
		}
		return nil
	}}
}

// A taker joins in dst the runs of src that have the given numbers.
type taker func(dst, src []byte, runs []int, run int)

func takerFor(run int) taker {
	switch run {
	case 1:
		return takeOf[[1]byte]
	case 2:
		return takeOf[[2]byte]
	case 4:
		return takeOf[[4]byte]
	case 8:
		return takeOf[[8]byte]
	case 16:
		return takeOf[[16]byte]
	case 32:
		return takeOf[[32]byte]
	case 64:
		return takeOf[[64]byte]
	}
	return takeAny
}

func takeOf[T any](dst, src []byte, runs []int, _ int) {
	d, s := step.As[T](dst)[:len(runs)], step.As[T](src)
	for i, at := range runs {
		d[i] = s[at]
	}
}

func takeAny(dst, src []byte, runs []int, run int) {
	for i, at := range runs {
		copy(dst[i*run:][:run], src[at*run:][:run])
	}
}
