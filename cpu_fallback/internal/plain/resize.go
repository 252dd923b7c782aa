package plain

import (
	"math"
	"slices"

	"github.com/belay/belay/cpu_fallback/internal/move"
	"github.com/belay/belay/cpu_fallback/internal/step"
	"github.com/belay/belay/internal/kernel"
	"github.com/belay/belay/internal/ops"
	"github.com/belay/belay/tensor"
)

func resize(n *step.Node, op ops.Resize) (step.Step, error) {
	if op.Mode == ops.Nearest {
		rulers := rulersOf(n, op)
		filler := make([]byte, n.In[0].DType.Size())
		newConverter(tensor.Float32, ops.Cast{To: n.In[0].DType}, false)(filler, step.Bytes([]float32{op.Outside}))
		source := func(axis, i int) int { return rulers[axis].nearest(i) }
		return move.Remap(n, source, func(*step.Frame) []byte { return filler })
	}
	axes, err := ResizeAxes(n)
	if err != nil {
		return step.Step{}, err
	}
	return byWidth(n.In[0].DType, interpolate[float32], interpolate[float64])(n, axes, op.Outside), nil
}

// A resampling is the pass of an interpolating Resize along one axis.
type resampling[T kernel.Float] struct {
	ResizeAxis
	weights            []T
	outer, size, inner int // of its source
}

// run does rows lo to hi-1 of the result, each of inner elements.
func (r *resampling[T]) run(dst, src []T, outside T, lo, hi int) {
	positions := len(r.Sources) / r.Taps
	for row := lo; row < hi; row++ {
		y, x, first := dst[row*r.inner:][:r.inner], src[row/positions*r.size*r.inner:], row%positions*r.Taps
		for tap, source := range r.Sources[first:][:r.Taps] {
			weight := r.weights[first+tap]
			for j := range y {
				switch {
				case source == move.Outside:
					y[j] = outside
				case tap == 0:
					y[j] = weight * x[source*r.inner+j]
				default:
					y[j] += T(weight * x[source*r.inner+j])
				}
			}
		}
	}
}

// interpolate resamples one axis after another, in the two halves of shared memory by turns.
func interpolate[T kernel.Float](n *step.Node, axes []ResizeAxis, outside float32) step.Step {
	shape, half := slices.Clone(n.In[0].Shape), 0
	passes := make([]step.Step, len(axes))
	for i, a := range axes {
		r := resampling[T]{ResizeAxis: a, weights: make([]T, len(a.Weights))}
		assign(r.weights, a.Weights)
		r.outer, r.size, r.inner = step.Around(shape, a.Axis)
		shape[a.Axis] = n.Out[0].Shape[a.Axis]
		rows := r.outer * shape[a.Axis]
		passes[i] = step.Parallel(rows, cost(rows, r.inner+4, a.Taps), func(f *step.Frame, lo, hi int) error {
			src, dst := f.In[0], f.Out[0]
			if i > 0 {
				src = f.Shared[(i-1)%2*half:]
			}
			if i < len(axes)-1 {
				dst = f.Shared[i%2*half:]
			}
			r.run(step.As[T](dst), step.As[T](src), T(outside), lo, hi)
			return nil
		})
		if i < len(axes)-1 {
			half = max(half, cost(rows, r.inner, dtypeOf[T]().Size()))
		}
	}
	rounds := !n.In[0].DType.IsFloat()
	return inWork[T](n, 1, step.Step{Shared: min(len(axes)-1, 2) * half, Run: func(f *step.Frame) error {
		if len(passes) == 0 {
			copy(f.Out[0], f.In[0])
		}
		for _, pass := range passes {
			if err := pass.Run(f); err != nil {
				return err
			}
		}
		for i, y := 0, step.As[T](f.Out[0]); rounds && i < len(y); i++ {
			y[i] = T(math.RoundToEven(float64(y[i])))
		}
		return nil
	}})
}
