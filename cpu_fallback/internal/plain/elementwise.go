package plain

import (
	"github.com/belay/belay/cpu_fallback/internal/step"
	"github.com/belay/belay/internal/fault"
	"github.com/belay/belay/internal/ops"
)

// elementCost is about the nanoseconds of one call of a scalar function.
const elementCost = 2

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
	w := step.BroadcastWalk(n.Out[0].Shape, n.In...)
	return step.Parallel(n.Out[0].Len(), n.Out[0].Len()*elementCost, func(f *step.Frame, lo, hi int) error {
		x, y, z := step.As[T](f.In[0]), step.As[T](f.In[1]), step.As[R](f.Out[0])
		for lo < hi {
			at, by, end := w.Row(lo, hi)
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
	w := step.BroadcastWalk(n.Out[0].Shape, n.In...)
	return step.Parallel(n.Out[0].Len(), n.Out[0].Len(), func(f *step.Frame, lo, hi int) error {
		condition, x, y, z := f.In[0], step.As[T](f.In[1]), step.As[T](f.In[2]), step.As[T](f.Out[0])
		for lo < hi {
			at, by, end := w.Row(lo, hi)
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
