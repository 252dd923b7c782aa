package onnx

import (
	"slices"

	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/internal/ops"
)

// perAxis returns a list that has count entries, each of which is fallback if it is not given.
func (n *node) perAxis(name string, count, fallback int) []int {
	list := n.ints(name)
	if len(list) == 0 {
		return slices.Repeat([]int{fallback}, count)
	}
	ir.Require(len(list) == count, "attribute %q is %v, want %d numbers", name, list, count)
	ir.Require(slices.Max(list) <= maxCount && slices.Min(list) >= -maxCount, "attribute %q is %v: too large",
		name, list)
	return list
}

// window reads how a kernel slides. Automatic padding is left for resolve.
func (n *node) window(spatial int) ops.Window {
	ir.Require(spatial > 0 && spatial < ir.MaxRank, "a window has %d spatial axes, want 1 or more", spatial)
	w := ops.Window{
		Strides: n.perAxis("strides", spatial, 1), Dilations: n.perAxis("dilations", spatial, 1),
		Pads: n.perAxis("pads", 2*spatial, 0),
	}
	ir.Require(slices.Min(w.Strides) > 0 && slices.Min(w.Dilations) > 0,
		"strides are %v and dilations %v, want all positive", w.Strides, w.Dilations)
	mode := n.oneOf("auto_pad", "NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER", "")
	if mode != "NOTSET" && mode != "" {
		clear(w.Pads)
	}
	w.Padding = map[string]ops.Padding{"SAME_UPPER": ops.SameUpper, "SAME_LOWER": ops.SameLower}[mode]
	return w
}

// spatialSizes returns the sizes of the axes after the first two, if they are as many numbers as wanted.
func spatialSizes(x *ir.Value, want int) ([]int, bool) {
	if x.Rank() != want+2 {
		return nil, false
	}
	return x.Shape[2:].Ints()
}

// resolve gives a window explicit pads, where they do not depend on open sizes.
func resolve(w ops.Window, x *ir.Value, kernel []int) ops.Window {
	sizes, static := spatialSizes(x, len(w.Strides))
	if !static && slices.Max(w.Strides) == 1 {
		sizes, static = ones(len(w.Strides)), true
	}
	if static && len(kernel) == len(sizes) {
		return w.Resolve(sizes, kernel)
	}
	return w
}

// col2Im adds each block's elements into a padded, flat image, and then crops that.
func col2Im(n *node) []*ir.Value {
	x, image, block := n.ranked(0, 3), n.ranked(1, 1), n.ranked(2, 1)
	spatial := fixed(image, 0)
	w := n.window(spatial)
	before, after := ir.Ints(w.Pads[:spatial]...), ir.Ints(w.Pads[spatial:]...)
	padded := n.add(image, n.add(before, after))
	reach := n.plus(n.mul(n.plus(block, -1), ir.Ints(w.Dilations...)), 1)
	blocks := n.plus(n.div(n.sub(padded, reach), ir.Ints(w.Strides...)), 1)
	offsets := func(counts *ir.Value, steps []int) *ir.Value {
		flat := ir.Ints(0)
		for i, step := range steps {
			here := n.times(n.iota(n.element(counts, i)), float64(step))
			flat = n.reshape(n.add(n.unsqueeze(n.mul(flat, n.element(padded, i)), 1), here), -1)
		}
		return flat
	}
	targets := n.reshape(n.add(n.unsqueeze(offsets(block, w.Dilations), 1), offsets(blocks, w.Strides)), -1)
	planes := n.vector(n.size(x, 0), n.div(n.size(x, 1), n.product(block)))
	updates := n.reshape(n.widen(x), planes, n.size(targets, 0))
	y := n.Add(ops.ScatterElements{Axis: 2, Combine: ops.Add},
		n.expand(zeroOf(updates.DType), planes, n.product(padded)), n.expand(targets, n.shape(updates)), updates)
	y = n.Add(ops.Slice{}, n.reshape(y, planes, padded), before, n.add(before, image),
		ir.Ints(upTo(spatial + 2)[2:]...))
	return n.narrow(y, x)
}
