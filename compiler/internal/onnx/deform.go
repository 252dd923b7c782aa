package onnx

import (
	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/internal/ops"
)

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
