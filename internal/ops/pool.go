package ops

import (
	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/tensor"
)

// MaxPool (x) takes the Max of each window; padding is never chosen. With Indices, a second result
// holds the flat position in x of the first largest element, counting NaN as largest.
type MaxPool struct {
	Window
	Kernel      []int
	Indices     bool
	ColumnMajor bool // of the spatial axes, in the positions
}

func (MaxPool) Name() string { return "MaxPool" }

func (op MaxPool) Infer(n *ir.Node) []ir.Fact {
	t := pooled(n, op.Window, op.Kernel, numbers)
	if op.Indices {
		return ir.Facts(t, t.WithDType(tensor.Int64))
	}
	return ir.Facts(t)
}

// AveragePool (x) adds up each window in row-major order from +0, and divides the sum.
type AveragePool struct {
	Window
	Kernel  []int
	Divisor Divisor
}

// Divisor says what the sum of a window is divided by.
type Divisor string

// The divisors. No divisor counts what overhangs the pads.
const (
	ByInside Divisor = ""       // the number of taps inside the input
	ByPadded Divisor = "padded" // the number inside the input and its pads
	ByOne    Divisor = "one"
)

func (AveragePool) Name() string { return "AveragePool" }

func (op AveragePool) Infer(n *ir.Node) []ir.Fact {
	requireOneOf("the divisor", op.Divisor, ByInside, ByPadded, ByOne)
	return ir.Facts(pooled(n, op.Window, op.Kernel, floats))
}

func pooled(n *ir.Node, w Window, kernel []int, types class) ir.Type {
	x := operands(n, 1, 0)[0]
	types.check("the input", x)
	spatial := w.check(x, 0)
	ir.Require(len(kernel) == spatial, "the kernel is %v, want %d sizes", kernel, spatial)
	return w.slide(x.Type, x.Dim(1), ir.ShapeOf(kernel...))
}
