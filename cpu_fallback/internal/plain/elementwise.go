package plain

import (
	"github.com/belay/belay/cpu_fallback/internal/step"
	"github.com/belay/belay/internal/fault"
	"github.com/belay/belay/internal/ops"
)

// elementCost is about the nanoseconds of one call of a scalar function.
const elementCost = 2

// A triple holds a number for each of up to three operands.
type triple [3]int

// A walk visits the elements of a dense array in rows, and tracks where each is in up to three other arrays.
type walk struct {
	sizes   []int // at least one
	strides []triple
}

// newWalk returns the walk over a shape, given each other array's stride on each axis.
func newWalk(shape []int, strides ...[]int) walk {
	var w walk
	for axis, size := range shape {
		var t, spanned triple
		for k := range strides {
			t[k], spanned[k] = strides[k][axis], strides[k][axis]*size
		}
		switch last := len(w.sizes) - 1; {
		case size == 1:
		case last >= 0 && w.strides[last] == spanned:
			w.sizes[last], w.strides[last] = w.sizes[last]*size, t
		default:
			w.sizes, w.strides = append(w.sizes, size), append(w.strides, t)
		}
	}
	if w.sizes == nil {
		return walk{[]int{1}, []triple{{}}}
	}
	return w
}

// broadcastWalk returns the walk over a shape that tracks operands which broadcast to it.
func broadcastWalk(shape []int, operands ...step.Operand) walk {
	strides := make([][]int, len(operands))
	for k, o := range operands {
		strides[k] = step.BroadcastStrides(o.Shape, 1, len(shape))
	}
	return newWalk(shape, strides...)
}

// at returns where element i is in the other arrays.
func (w *walk) at(i int) (at triple) {
	for axis := len(w.sizes) - 1; i > 0; axis-- {
		position := i % w.sizes[axis]
		for k, stride := range w.strides[axis] {
			at[k] += position * stride
		}
		i /= w.sizes[axis]
	}
	return at
}

// row returns where element lo is, the strides from there on, and the element before which they hold, up to hi.
func (w *walk) row(lo, hi int) (at, by triple, end int) {
	last := len(w.sizes) - 1
	return w.at(lo), w.strides[last], min(hi, (lo/w.sizes[last]+1)*w.sizes[last])
}

func unary[T number](n *step.Node, op ops.Unary) step.Step {
	apply := unaryFunc[T](op, n.In[0].DType)
	s := step.Parallel(n.Out[0].Len(), n.Out[0].Len()*4*elementCost, func(f *step.Frame, lo, hi int) error {
		x, y := step.As[T](f.In[0]), step.As[T](f.Out[0])
		for i := lo; i < hi; i++ {
			y[i] = apply(x[i])
		}
		return nil
	})
	s.InPlace = []int{0}
	return inWork[T](n, 1, s)
}

// pairwise returns the step that applies a function to two operands that broadcast.
func pairwise[T, R any](n *step.Node, apply func(x, y T) R) step.Step {
	w := broadcastWalk(n.Out[0].Shape, n.In...)
	return step.Parallel(n.Out[0].Len(), n.Out[0].Len()*elementCost, func(f *step.Frame, lo, hi int) error {
		x, y, z := step.As[T](f.In[0]), step.As[T](f.In[1]), step.As[R](f.Out[0])
		for lo < hi {
			at, by, end := w.row(lo, hi)
			for i, j := at[0], at[1]; lo < end; lo, i, j = lo+1, i+by[0], j+by[1] {
				z[lo] = apply(x[i], y[j])
			}
		}
		return nil
	})
}

var errDivision = fault.Invalid("integer division by zero")

func binary[T number](n *step.Node, op ops.Binary) step.Step {
	dtype := n.In[0].DType
	s := pairwise(n, binaryFunc[T](op, dtype))
	if divide := s.Run; dtype.IsInteger() && (op == ops.Div || op == ops.Rem || op == ops.Mod) {
		s.Run = func(f *step.Frame) error {
			for _, divisor := range step.As[T](f.In[1]) {
				if divisor == 0 {
					return errDivision
				}
			}
			return divide(f)
		}
	}
	s.InPlace = []int{0, 1}
	return inWork[T](n, 2, s)
}

func compare[T number](n *step.Node, op ops.Compare) step.Step {
	test := func(x, y T) bool { return x == y }
	switch op {
	case ops.Less:
		test = func(x, y T) bool { return x < y }
	case ops.LessEqual:
		test = func(x, y T) bool { return x <= y }
	}
	return adapt(n, types{dtypeOf[T](), dtypeOf[T]()}, nil, pairwise(n, test))
}

func where(n *step.Node) step.Step {
	switch n.Out[0].DType.Size() {
	case 1:
		return whereOf[uint8](n)
	case 2:
		return whereOf[uint16](n)
	case 4:
		return whereOf[uint32](n)
	case 8:
		return whereOf[uint64](n)
	}
	return whereOf[[2]uint64](n)
}

func whereOf[T any](n *step.Node) step.Step {
	w := broadcastWalk(n.Out[0].Shape, n.In...)
	return step.Parallel(n.Out[0].Len(), n.Out[0].Len(), func(f *step.Frame, lo, hi int) error {
		condition, x, y, z := f.In[0], step.As[T](f.In[1]), step.As[T](f.In[2]), step.As[T](f.Out[0])
		for lo < hi {
			at, by, end := w.row(lo, hi)
			for c, i, j := at[0], at[1], at[2]; lo < end; lo, c, i, j = lo+1, c+by[0], i+by[1], j+by[2] {
				if condition[c] != 0 {
					z[lo] = x[i]
				} else {
					z[lo] = y[j]
				}
			}
		}
		return nil
	})
}
