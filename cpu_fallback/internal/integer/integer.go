// Package integer is the tuned step for sums, products and comparisons of int32 and int64, which chains leave alone
// since float32 cannot hold them.
package integer

import (
	"slices"

	"github.com/belay/belay/cpu_fallback/internal/step"
	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/internal/ops"
	"github.com/belay/belay/tensor"
)

var operators = []ir.Op{ops.Add, ops.Sub, ops.Mul, ops.Equal, ops.Less, ops.LessEqual}

// Choose is the step.Chooser.
func Choose(n *step.Node) (step.Step, bool) {
	switch n.Op.(type) {
	case ops.Binary, ops.Compare:
	default:
		return step.Step{}, false
	}
	switch dtype := n.In[0].DType; {
	case !slices.Contains(operators, n.Op):
	case dtype == tensor.Int32:
		return prepare[int32](n), true
	case dtype == tensor.Int64:
		return prepare[int64](n), true
	}
	return step.Step{}, false
}

func prepare[T int32 | int64](n *step.Node) step.Step {
	walk, elements := step.BroadcastWalk(n.Out[0].Shape, n.In...), n.Out[0].Len()
	op := n.Op
	s := step.Parallel(elements, elements/2, func(f *step.Frame, lo, hi int) error {
		for lo < hi {
			at, by, end := walk.Row(lo, hi)
			x, y := step.As[T](f.In[0])[at[0]:], step.As[T](f.In[1])[at[1]:]
			switch op := op.(type) {
			case ops.Binary:
				calculate(op, step.As[T](f.Out[0])[lo:end], x, y, by[0], by[1])
			case ops.Compare:
				compare(op, step.As[bool](f.Out[0])[lo:end], x, y, by[0], by[1])
			}
			lo = end
		}
		return nil
	})
	s.InPlace = []int{0, 1}
	if n.Out[0].DType == tensor.Bool {
		s.InPlace = nil
	}
	return s
}

func calculate[T int32 | int64](op ops.Binary, z, x, y []T, xStep, yStep int) {
	switch op {
	case ops.Add:
		for i := range z {
			z[i] = x[i*xStep] + y[i*yStep]
		}
	case ops.Sub:
		for i := range z {
			z[i] = x[i*xStep] - y[i*yStep]
		}
	default:
		for i := range z {
			z[i] = x[i*xStep] * y[i*yStep]
		}
	}
}

func compare[T int32 | int64](op ops.Compare, z []bool, x, y []T, xStep, yStep int) {
	switch op {
	case ops.Equal:
		for i := range z {
			z[i] = x[i*xStep] == y[i*yStep]
		}
	case ops.Less:
		for i := range z {
			z[i] = x[i*xStep] < y[i*yStep]
		}
	default:
		for i := range z {
			z[i] = x[i*xStep] <= y[i*yStep]
		}
	}
}
