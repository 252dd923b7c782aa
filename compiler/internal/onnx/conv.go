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

// present drops absent operands from the end.
func present(operands ...*ir.Value) []*ir.Value {
	for operands[len(operands)-1] == nil {
		operands = operands[:len(operands)-1]
	}
	return operands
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

// deformConv samples the input at every tap of every window, and multiplies by a kernel of one position.
func deformConv(n *node) []*ir.Value {
	x, w, offsets := n.widen(n.floating(0)), n.widen(n.in(1)), n.widen(n.in(2))
	spatial, _ := n.kernel(x, w)
	window, groups := n.window(spatial), n.int("offset_group", 1)
	ir.Require(0 < groups && groups <= maxCount, "attribute \"offset_group\" is %d, want 1 or more", groups)
	kernel, output := n.sizes(w, 2, toEnd), n.sizes(offsets, 2, toEnd)
	taps := n.product(kernel)
	points := n.mul(taps, n.product(output))
	batch, channels := n.size(x, 0), n.size(x, 1)
	images, each := n.times(batch, float64(groups)), n.div(channels, ir.Ints(groups))

	offsets = n.reshape(offsets, images, kernel, spatial, output)
	coordinates := mapEach(upTo(spatial), func(i int) *ir.Value {
		offset := n.pick(offsets, 1+spatial, i)
		tap := n.times(n.positions(offset, 1+i), float64(window.Dilations[i]))
		corner := n.plus(n.times(n.positions(offset, 1+spatial+i), float64(window.Strides[i])),
			-float64(window.Pads[i]))
		return n.reshape(n.add(offset, n.cast(n.add(tap, corner), x.DType)), images, 1, points)
	})
	samples := n.interpolate(n.reshape(x, images, each, n.sizes(x, 2, toEnd)), coordinates)
	if mask := n.maybe(4); mask != nil {
		samples = n.mul(samples, n.reshape(n.widen(mask), images, 1, points))
	}
	y := n.Add(ops.Conv{Window: ops.PlainWindow(spatial), Groups: n.int("group", 1)},
		n.reshape(samples, batch, n.mul(channels, taps), output),
		n.reshape(w, n.size(w, 0), n.mul(n.size(w, 1), taps), ones(spatial)), n.cast(n.maybe(3), x.DType))
	return n.narrow(y, n.in(0))
}

// maxInterpolated bounds the axes of an interpolation, whose corners double with each.
const maxInterpolated = 6

// interpolate reads x [batch, channels, spatial...], which is 0 outside, between its elements. The coordinates on
// each axis are [batch, 1, points]. GridSample would round them, as it takes them scaled.
func (b builder) interpolate(x *ir.Value, coordinates []*ir.Value) *ir.Value {
	if len(coordinates) > maxInterpolated {
		unsupported("%d spatial axes are past the limit of %d", len(coordinates), maxInterpolated)
	}
	type corner struct{ position, weight *ir.Value }
	corners := []corner{{ir.Int(0), ops.Like(x, 1)}}
	for axis, at := range coordinates {
		size, below := b.size(x, 2+axis), b.Add(ops.Floor, at)
		fraction, first := b.sub(at, below), b.int64s(below)
		var doubled []corner
		for side, weight := range []*ir.Value{b.sub(ops.Like(x, 1), fraction), fraction} {
			position := b.plus(first, float64(side))
			inside := b.Add(ops.Clip{}, position, ir.Int(0), b.plus(size, -1))
			weight = b.where(b.equal(inside, position), weight, zeroOf(x.DType))
			for _, c := range corners {
				doubled = append(doubled, corner{b.add(b.mul(c.position, size), inside), b.mul(c.weight, weight)})
			}
		}
		corners = doubled
	}
	flat := b.reshape(x, b.sizes(x, 0, 2), b.product(b.sizes(x, 2, toEnd)))
	return b.fold(ops.Add, mapEach(corners, func(c corner) *ir.Value {
		return b.mul(b.Add(ops.GatherElements{Axis: 2}, flat, b.expand(c.position, b.sizes(x, 0, 2), 1)), c.weight)
	}))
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
