package plain

import (
	"slices"

	"github.com/belay/belay/cpu_fallback/internal/move"
	"github.com/belay/belay/cpu_fallback/internal/step"
	"github.com/belay/belay/internal/kernel"
	"github.com/belay/belay/internal/ops"
	"github.com/belay/belay/tensor"
)

// reduction returns the function that a Reduce combines with, and its identity.
func reduction[T number](kind ops.ReduceKind, dtype tensor.DType) (func(x, y T) T, T) {
	lowest, highest := bounds[T](dtype)
	switch kind {
	case ops.ReduceProd:
		return binaryFunc[T](ops.Mul, dtype), 1
	case ops.ReduceMax:
		return binaryFunc[T](ops.Max, dtype), lowest
	case ops.ReduceMin:
		return binaryFunc[T](ops.Min, dtype), highest
	}
	return binaryFunc[T](ops.Add, dtype), 0
}

func reduce[T number](n *step.Node, op ops.Reduce) (step.Step, error) {
	x, axes := n.In[0], n.In[1].Ints()
	if len(axes) == 0 {
		return step.Step{View: true}, nil
	}
	kept, reduced := slices.Clone(x.Shape), slices.Repeat([]int{1}, len(x.Shape))
	for _, axis := range axes {
		axis = ops.Axis(axis).In(len(x.Shape))
		kept[axis], reduced[axis] = 1, x.Shape[axis]
	}
	strides, length := step.Strides(x.Shape, 1), step.Count(reduced)
	if length == 0 && op.Kind == ops.ReduceMean && !x.DType.IsFloat() {
		return step.Step{}, errDivision
	}
	lanes, along := step.NewWalk(kept, strides), step.NewWalk(reduced, strides)
	combine, identity := reduction[T](op.Kind, x.DType)
	sums := op.Kind == ops.ReduceSum || op.Kind == ops.ReduceMean
	work := (x.Len() + 2*kernel.Block*n.Out[0].Len()) * elementCost
	return inWork[T](n, 1, step.Parallel(n.Out[0].Len(), work, func(f *step.Frame, lo, hi int) error {
		x, y := step.As[T](f.In[0]), step.As[T](f.Out[0])
		for lane := lo; lane < hi; lane++ {
			y[lane] = reduceLane(x, lanes.At(lane)[0], &along, length, combine, identity, sums)
			if op.Kind == ops.ReduceMean {
				y[lane] /= T(length)
			}
		}
		return nil
	})), nil
}

// reduceLane combines a lane's elements. Where that is known to sum them, it spares a call for each.
func reduceLane[T number](
	x []T, first int, along *step.Walk, length int, combine func(x, y T) T, identity T, sums bool,
) T {
	var partial [kernel.Block]T
	for i := range partial {
		partial[i] = identity
	}
	for i := 0; i < length; {
		at, by, end := along.Row(i, length)
		for j := first + at[0]; i < end; i, j = i+1, j+by[0] {
			if total := &partial[uint(i)%kernel.Block]; sums {
				*total += x[j]
			} else {
				*total = combine(*total, x[j])
			}
		}
	}
	for half := kernel.Block / 2; half > 0; half /= 2 {
		for i := range half {
			partial[i] = combine(partial[i], partial[i+half])
		}
	}
	return partial[0]
}

// lanes describes the lines of an array along one axis.
type lanes struct{ count, length, stride int }

func lanesOf(shape []int, axis ops.Axis) lanes {
	outer, length, inner := step.Around(shape, axis.In(len(shape)))
	return lanes{outer * inner, length, inner}
}

// first returns the offset of a lane's first element.
func (l lanes) first(lane int) int { return lane/l.stride*l.length*l.stride + lane%l.stride }

func argReduce[T number](n *step.Node, op ops.ArgReduce) step.Step {
	l := lanesOf(n.In[0].Shape, op.Axis)
	better := func(x, y T) bool { return beats(x, y) }
	if op.Smallest {
		better = func(x, y T) bool { return x < y || isNaN(x) && !isNaN(y) }
	}
	s := step.Parallel(l.count, n.In[0].Len()*elementCost, func(f *step.Frame, lo, hi int) error {
		for lane := lo; lane < hi; lane++ {
			x := step.As[T](f.In[0])[l.first(lane):]
			best, position := x[0], 0
			for i := 1; i < l.length; i++ {
				next := x[i*l.stride]
				if op.Smallest && next > best || !op.Smallest && next < best {
					continue // as most do
				}
				if op.Last && !better(best, next) || !op.Last && better(next, best) {
					best, position = next, i
				}
			}
			step.As[int64](f.Out[0])[lane] = int64(position)
		}
		return nil
	})
	return adapt(n, types{dtypeOf[T]()}, nil, s)
}

// carryOn takes a running total through count elements of a lane, and returns it.
func carryOn[T number](op ops.Cumulate, y, x []T, at, by, count int, total T) T {
	for ; count > 0; count, at = count-1, at+by {
		before := total
		if op.Product {
			total *= x[at]
		} else {
			total += x[at]
		}
		if y[at] = total; op.Exclusive {
			y[at] = before
		}
	}
	return total
}

// cumulate takes a band of neighbouring lanes a few steps at a time, so that what it reads stays in the cache.
func cumulate[T number](n *step.Node, op ops.Cumulate) step.Step {
	const band = 256
	l := lanesOf(n.In[0].Shape, ops.Axis(n.In[1].Ints()[0]))
	bands, identity := (l.stride+band-1)/band, T(0)
	if op.Product {
		identity = 1
	}
	items, depth := l.count/l.stride*bands, max(4, band/l.stride)
	return inWork[T](n, 1, step.Parallel(items, 2*n.In[0].Len(), func(f *step.Frame, lo, hi int) error {
		x, y := step.As[T](f.In[0]), step.As[T](f.Out[0])
		var room [band]T
		for item := lo; item < hi; item++ {
			column := item % bands * band
			at, by, totals := l.first(item/bands*l.stride+column), l.stride, room[:min(band, l.stride-column)]
			if op.Reverse {
				at, by = at+(l.length-1)*by, -by
			}
			for i := range totals {
				totals[i] = identity
			}
			for done := 0; done < l.length; done += depth {
				for i, total := range totals {
					totals[i] = carryOn(op, y, x, at+done*by+i, by, min(depth, l.length-done), total)
				}
			}
		}
		return nil
	}))
}

func scatter(n *step.Node, l *move.Locator, combine ops.Binary) step.Step {
	if combine == "" {
		return l.Scatter(n)
	}
	build := byWork(n.In[0].DType, accumulate[float32], accumulate[float64], accumulate[int64], accumulate[uint64])
	return build(n, l, combine)
}

// accumulate is a scatter that combines each update with what is there.
func accumulate[T number](n *step.Node, l *move.Locator, op ops.Binary) step.Step {
	combine, work := binaryFunc[T](op, n.In[0].DType), dtypeOf[T]()
	s := step.Step{Shared: l.Shared(), InPlace: []int{0}, Run: func(f *step.Frame) error {
		runs, err := l.Locate(f)
		if err != nil {
			return err
		}
		y, updates := step.As[T](f.Out[0]), step.As[T](f.In[2])
		copy(y, step.As[T](f.In[0]))
		for i, run := range runs {
			for j, update := range updates[i*l.Run:][:l.Run] {
				y[run*l.Run+j] = combine(y[run*l.Run+j], update)
			}
		}
		return nil
	}}
	return adapt(n, types{work, tensor.Undefined, work}, types{work}, s)
}
