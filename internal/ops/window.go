package ops

import (
	"slices"

	"github.com/belay/belay/internal/fault"
	"github.com/belay/belay/internal/ir"
)

// Window says how a kernel slides over the spatial axes of an operand [batch, channels, spatial...].
type Window struct {
	Strides   []int   // one for each spatial axis
	Dilations []int   // likewise
	Pads      []int   // before each axis, then after each; all 0 where Padding is set
	Padding   Padding // needed only while the sizes are unknown
	Ceil      bool    // keep a last window that overhangs, unless it would start past the input
}

// Padding chooses pads so that the result has ceil(size/stride) positions.
type Padding string

// The side that gets the odd pad.
const (
	SameUpper Padding = "same-upper"
	SameLower Padding = "same-lower"
)

// maxWindow bounds a window's numbers, so that the arithmetic on them cannot overflow.
const maxWindow = 1<<31 - 1

// PlainWindow returns the window with unit steps and no padding.
func PlainWindow(spatial int) Window {
	ones := slices.Repeat([]int{1}, spatial)
	return Window{Strides: ones, Dilations: slices.Clone(ones), Pads: make([]int, 2*spatial)}
}

// Resolve returns the same window with explicit pads, for the given spatial sizes of the input and the kernel.
func (w Window) Resolve(input, kernel []int) Window {
	resolved := w
	resolved.Pads, resolved.Padding = make([]int, len(w.Pads)), ""
	for i := range input {
		resolved.Pads[i], resolved.Pads[len(input)+i] = w.pads(i, input[i], kernel[i])
	}
	return resolved
}

func (w Window) pads(axis, size, kernel int) (before, after int) {
	if w.Padding == "" {
		return w.Pads[axis], w.Pads[len(w.Strides)+axis]
	}
	stride := w.Strides[axis]
	return w.Padding.split((ceilDiv(size, stride)-1)*stride + w.reach(axis, kernel) - size)
}

func (p Padding) split(total int) (before, after int) {
	total = max(total, 0)
	if p == SameUpper {
		return total / 2, total - total/2
	}
	return total - total/2, total / 2
}

// reach returns how many positions a dilated kernel spans.
func (w Window) reach(axis, kernel int) int { return (kernel-1)*w.Dilations[axis] + 1 }

func ceilDiv(a, b int) int { return (a + b - 1) / b }

// check aborts unless the window fits x, and returns the number of spatial axes.
func (w Window) check(x *ir.Value, leastPad int) int {
	spatial := len(w.Strides)
	ir.Require(spatial > 0 && len(w.Dilations) == spatial && len(w.Pads) == 2*spatial,
		"%d strides, %d dilations and %d pads do not describe one window", spatial, len(w.Dilations), len(w.Pads))
	requireRank("the input", x, spatial+2)
	requireWithin("strides", w.Strides, 1)
	requireWithin("dilations", w.Dilations, 1)
	requireWithin("pads", w.Pads, leastPad)
	requireOneOf("the padding", w.Padding, "", SameUpper, SameLower)
	return spatial
}

func requireWithin(role string, values []int, least int) {
	for _, v := range values {
		if v < least || v > maxWindow {
			ir.Abort(fault.Invalid("%s are %v, want each from %d to %d", role, values, least, maxWindow))
		}
	}
}

// slide returns the type of the result, given its channels and the kernel's sizes.
func (w Window) slide(x ir.Type, channels ir.Dim, kernel ir.Shape) ir.Type {
	shape := ir.Shape{x.Dim(0), channels}
	for axis, k := range kernel {
		shape = append(shape, w.positions(axis, x.Dim(2+axis), k))
	}
	return ir.TensorType(x.DType, shape)
}

func (w Window) positions(axis int, sizeDim, kernelDim ir.Dim) ir.Dim {
	kernel, known := kernelDim.Int()
	if !known {
		return ir.Unknown
	}
	requireWithin("the kernel's sizes", []int{kernel}, 1)
	size, static := sizeDim.Int()
	before, after := w.pads(axis, size, kernel)
	stride, reach := w.Strides[axis], w.reach(axis, kernel)
	if !static {
		if stride == 1 && (w.Padding != "" || before+after+1 == reach) {
			return sizeDim
		}
		return ir.Unknown
	}
	if w.Padding != "" {
		return ir.Fixed(ceilDiv(size, stride))
	}
	room := size + before + after - reach
	if w.Ceil {
		room += stride - 1
	}
	ir.Require(room >= 0, "a kernel that spans %d does not fit in spatial axis %d, whose padded size is %d",
		reach, axis, size+before+after)
	last := room / stride
	if w.Ceil && last*stride >= size+before {
		last--
	}
	return ir.Fixed(last + 1)
}
