package plain

import (
	"github.com/belay/belay/cpu_fallback/internal/step"
	"github.com/belay/belay/internal/kernel"
	"github.com/belay/belay/internal/ops"
	"github.com/belay/belay/tensor"
)

// The offsets of taps that read no element.
const (
	padding   = -1
	unreached = -2 // past the pads or, in a transposed convolution, between the strides
)

// A window slides over the spatial axes. Its pads are explicit.
type window struct {
	ops.Window
	input, kernel, output []int
	transposed            bool
}

func newWindow(n *step.Node, resolved ops.Window, kernel []int) window {
	return window{Window: resolved, input: n.In[0].Shape[2:], kernel: kernel, output: n.Out[0].Shape[2:]}
}

// source returns where on an axis of the input tap k of result position i reads.
func (w *window) source(axis, i, k int) int {
	size, stride, reach := w.input[axis], w.Strides[axis], k*w.Dilations[axis]-w.Pads[axis]
	at := i*stride + reach
	switch {
	case w.transposed && (i-reach)%stride != 0:
		return unreached
	case w.transposed:
		at = (i - reach) / stride
	case at >= size+w.Pads[len(w.input)+axis]:
		return unreached
	}
	if at < 0 || at >= size {
		return padding
	}
	return at
}

// taps returns in buffer, for the kernel's positions in row-major order, the offset in a plane of the
// input that each reads at a position of the result.
func (w *window) taps(buffer []int, position int) []int {
	buffer[0] = 0
	count, stride := 1, 1
	for axis := len(w.input) - 1; axis >= 0; axis-- {
		for k := w.kernel[axis] - 1; k >= 0; k-- {
			at := w.source(axis, position%w.output[axis], k)
			for j, inner := range buffer[:count] {
				if buffer[k*count+j] = at*stride + inner; at < 0 || inner < 0 {
					buffer[k*count+j] = min(at, inner)
				}
			}
		}
		position, count, stride = position/w.output[axis], count*w.kernel[axis], stride*w.input[axis]
	}
	return buffer[:count]
}

// pool returns the step that calls visit for each element of the result, with the start of its plane
// in the input, and its taps.
func pool(n *step.Node, w window, visit func(f *step.Frame, result, plane int, offsets []int)) (step.Step, error) {
	taps, err := tensor.Count(w.kernel)
	planes, positions, area := step.Count(n.In[0].Shape[:2]), step.Count(w.output), step.Count(w.input)
	s := step.Parallel(positions, cost(n.Out[0].Len(), taps), func(f *step.Frame, lo, hi int) error {
		for position := lo; position < hi; position++ {
			offsets := w.taps(step.As[int](f.Scratch), position)
			for p := range planes {
				visit(f, p*positions+position, p*area, offsets)
			}
		}
		return nil
	})
	s.Scratch = 8 * taps
	return s, err
}

func maxPool[T number](n *step.Node, op ops.MaxPool) (step.Step, error) {
	w := newWindow(n, op.Resolve(n.In[0].Shape[2:], op.Kernel), op.Kernel)
	lowest, _ := bounds[T](n.In[0].DType)
	s, err := pool(n, w, func(f *step.Frame, result, plane int, offsets []int) {
		x := step.As[T](f.In[0])[plane:]
		largest, best := lowest, padding
		for _, offset := range offsets {
			if offset >= 0 {
				if largest = max(largest, x[offset]); best < 0 || beats(x[offset], x[best]) {
					best = offset
				}
			}
		}
		step.As[T](f.Out[0])[result] = largest
		if op.Indices {
			step.As[int64](f.Out[1])[result] = int64(w.index(plane, best, op.ColumnMajor))
		}
	})
	return inWork[T](selecting(n), 1, s), err
}

// beats reports whether x is larger than y, where NaN is the largest.
func beats[T number](x, y T) bool { return x > y || isNaN(x) && !isNaN(y) }

// index returns the flat position that MaxPool gives for an offset in a plane, and -1 for none.
func (w *window) index(plane, offset int, columnMajor bool) int {
	if offset < 0 {
		return -1
	}
	if !columnMajor {
		return plane + offset
	}
	index := 0
	for axis := len(w.input) - 1; axis >= 0; axis-- {
		index, offset = index*w.input[axis]+offset%w.input[axis], offset/w.input[axis]
	}
	return plane + index
}

func averagePool[T kernel.Float](n *step.Node, op ops.AveragePool) (step.Step, error) {
	w := newWindow(n, op.Resolve(n.In[0].Shape[2:], op.Kernel), op.Kernel)
	s, err := pool(n, w, func(f *step.Frame, result, plane int, offsets []int) {
		x := step.As[T](f.In[0])[plane:]
		var sum T
		divisor := 0
		for _, offset := range offsets {
			if offset >= 0 {
				sum += x[offset]
			}
			if offset >= 0 || offset == padding && op.Divisor == ops.ByPadded {
				divisor++
			}
		}
		if op.Divisor != ops.ByOne {
			sum /= T(divisor)
		}
		step.As[T](f.Out[0])[result] = sum
	})
	return inWork[T](n, 1, s), err
}
