package ge

import (
	"slices"

	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/internal/lists"
	"github.com/belay/belay/internal/ops"
)

func convolutions() table {
	return table{
		"Conv2D":              published(convolution(2)),
		"Conv3D":              published(convolution(3)),
		"DepthwiseConv2D":     published(depthwise),
		"Conv2DTranspose":     inferred(transposed(2, "x")),
		"Conv2DTransposeD":    inferred(transposed(2, "x")),
		"Conv3DTranspose":     inferred(transposed(3, "x")),
		"Conv3DTransposeD":    inferred(transposed(3, "x")),
		"Deconvolution":       inferred(transposed(2, "x")),
		"Conv2DBackpropInput": inferred(transposed(2, "out_backprop")),
	}
}

// window reads the attributes that all convolutions share.
func (c *call) window(spatial int) ops.Window {
	w := ops.PlainWindow(spatial)
	w.Strides, w.Dilations = c.spatial("strides", spatial), c.spatial("dilations", spatial)
	pads, mode := c.ints("pads"), c.text("padding")
	if auto := c.text("auto_pad"); mode == "" || mode == "EXPLICIT" {
		mode = auto
	}
	switch {
	case mode == "SAME_LOWER":
		w.Padding = ops.SameLower
	case mode == "SAME" || mode == "SAME_UPPER" || len(pads) > 0 && slices.Max(pads) == -1:
		w.Padding = ops.SameUpper
	case mode != "VALID":
		ir.Require(mode == "" || mode == "NOTSET", "the padding is %q, want SAME, VALID or none", mode)
		w.Pads = beforeThenAfter(pads)
	}
	return w
}

// filter returns the filter with its axes in the given order.
func (c *call) filter(order string) *ir.Value {
	_, layout := c.op.Layouts()
	return c.reorder(c.in("filter"), layout, order)
}

// slide applies a core convolution to images in the operator's layout.
func (c *call) slide(op ir.Op, spatial int, x, filter *ir.Value) *ir.Value {
	core := coreLayouts[spatial]
	return c.reorder(c.Add(op, c.reorder(x, c.layout(), core), filter, c.in("bias")), core, c.layout())
}

// channels returns the size of the channel axis of the images x.
func (c *call) channels(x *ir.Value, spatial int) ir.Dim {
	return x.Dim(permutation(c.layout(), coreLayouts[spatial])[1])
}

func convolution(spatial int) func(c *call) *ir.Value {
	return func(c *call) *ir.Value {
		op := ops.Conv{Window: c.window(spatial), Groups: c.int("groups"), Result: c.op.Result}
		filter := c.filter(coreLayouts[spatial])
		// As in TensorFlow, a filter with a fraction of the channels implies groups.
		if groups, known := c.channels(c.x(), spatial).Div(filter.Dim(1)).Int(); known && op.Groups == 1 {
			op.Groups = max(groups, 1)
		}
		return c.slide(op, spatial, c.x(), filter)
	}
}

// depthwise has a filter with the input's channels on its axis C, and the multiplier on its axis N.
func depthwise(c *call) *ir.Value {
	groups, known := c.channels(c.x(), 2).Int()
	c.support(known, "an unknown number of channels")
	filter := c.Add(ops.Reshape{}, c.filter("CNHW"), ir.Ints(-1, 1, 0, 0))
	return c.slide(ops.Conv{Window: c.window(2), Groups: groups, Result: c.op.Result}, 2, c.x(), filter)
}

// transposed states the gradient of a convolution. Its input_size is the result's shape, or zeros to leave it open.
func transposed(spatial int, port string) func(c *call) *ir.Value {
	return func(c *call) *ir.Value {
		x, filter, sizes := c.in(port), c.filter(coreLayouts[spatial]), c.in("input_size")
		op := ops.ConvTranspose{Window: c.window(spatial), Groups: c.int("groups"), Result: c.op.Result}
		axes := permutation(c.layout(), coreLayouts[spatial])[2:]
		if extra := c.ints("output_padding"); slices.ContainsFunc(extra, func(n int) bool { return n != 0 }) {
			ir.Require(len(extra) == spatial+2, "attribute output_padding is %v, want %d numbers", extra, spatial+2)
			op.Extra = lists.Pick(extra, axes)
		}
		y := c.slide(op, spatial, x, filter)
		if sizes == nil {
			return y
		}
		wanted, known := sizes.Ints()
		if !known {
			return c.Add(ops.Reshape{}, y, sizes) // which fails if the result has another size
		}
		ir.Require(len(wanted) == spatial+2, "input_size is %v, want %d sizes", wanted, spatial+2)
		for i, axis := range axes {
			if size, static := y.Dim(axis).Int(); static && wanted[axis] > 0 && wanted[axis] != size {
				if op.Padding != "" {
					op.Sizes = lists.Pick(wanted, axes)
					break
				}
				op.Pads[spatial+i] -= wanted[axis] - size
			}
		}
		return c.slide(op, spatial, x, filter)
	}
}
