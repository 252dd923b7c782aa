package onnx

import (
	"slices"

	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/internal/ops"
)

// kernel returns the number of spatial axes of a convolution, and the kernel's sizes if they are known.
func (n *node) kernel(x, w *ir.Value) (spatial int, sizes []int) {
	declared := n.ints("kernel_shape")
	switch {
	case !w.Unranked:
		spatial = w.Rank() - 2
	case len(declared) > 0:
		spatial = len(declared)
	default:
		spatial = rank(x) - 2
	}
	ir.Require(spatial > 0, "the weight is %v, want rank 3 or more", w.Type)
	sizes, static := spatialSizes(w, spatial)
	ir.Require(!static || len(declared) == 0 || slices.Equal(declared, sizes),
		"attribute \"kernel_shape\" is %v, but the weight is %v", declared, w.Shape)
	return spatial, sizes
}

// convolve applies the node's convolution to the operands that ops.Conv takes.
func (n *node) convolve(x, w, bias, xZero, wZero *ir.Value) *ir.Value {
	spatial, kernel := n.kernel(x, w)
	op := ops.Conv{Window: resolve(n.window(spatial), x, kernel), Groups: n.int("group", 1)}
	return n.Add(op, present(x, w, bias, xZero, wZero)...)
}

func conv(n *node) []*ir.Value {
	x := n.in(0)
	return one(n.convolve(x, n.in(1), n.maybe(2), n.ascendOffset(x), nil))
}

func convTranspose(n *node) []*ir.Value {
	x, w := n.floating(0), n.in(1)
	spatial, kernel := n.kernel(x, w)
	op := ops.ConvTranspose{
		Window: n.window(spatial), Groups: n.int("group", 1),
		Extra: n.ints("output_padding"), Sizes: n.ints("output_shape"),
	}
	if len(op.Sizes) == spatial+2 { // some exporters include the batch and the channels
		op.Sizes = op.Sizes[2:]
	}
	if len(op.Sizes) > 0 {
		clear(op.Pads)
	}
	operands := present(x, w, n.maybe(2))
	op.Infer(&ir.Node{Inputs: operands}) // Resolve takes a valid operator
	if sizes, static := spatialSizes(x, spatial); static && kernel != nil {
		op = op.Resolve(sizes, kernel)
	}
	return n.Emit(op, operands...)
}

func causalConvWithState(n *node) []*ir.Value {
	x, w, past := n.ranked(0, 3), n.ranked(1, 3), n.maybe(3)
	carried := n.plus(n.size(w, 2), -1)
	if past == nil {
		past = n.expand(zeroOf(x.DType), n.sizes(x, 0, 2), carried)
	}
	padded := n.concat(2, past, x)
	op := ops.Conv{Window: ops.PlainWindow(1), Groups: fixed(w, 0), Result: ops.Wide(x.DType)}
	y := n.Add(op, present(padded, w, n.maybe(2))...)
	if n.oneOf("activation", "none", "silu", "swish") != "none" {
		y = n.Add(ops.Activation{Kind: ops.Swish, Alpha: 1}, y)
	}
	return append(n.narrow(y, x), n.slice(padded, 2, n.size(x, 2), toEnd))
}
