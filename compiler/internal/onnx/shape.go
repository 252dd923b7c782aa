package onnx

import (
	"slices"

	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/internal/ops"
	"github.com/belay/belay/tensor"
)

func identity(n *node) []*ir.Value { return one(n.value(0)) }

func shape(n *node) []*ir.Value {
	if !n.has("start") && !n.has("end") {
		return one(n.shape(n.in(0)))
	}
	return one(n.sizes(n.in(0), n.int("start", 0), n.int("end", toEnd)))
}

func size(n *node) []*ir.Value { return one(n.scalar(n.product(n.shape(n.in(0))))) }

func reshape(n *node) []*ir.Value {
	return n.Emit(ops.Reshape{AllowZero: n.flag("allowzero", false)}, n.in(0), n.intsOperand("shape", 1, 5))
}

func flatten(n *node) []*ir.Value {
	x, axis := n.in(0), n.int("axis", 1)
	ir.Require(x.Unranked || -x.Rank() <= axis && axis <= x.Rank(), "axis %d is out of range for rank %d",
		axis, x.Rank())
	return one(n.flatten(x, axis))
}

func squeeze(n *node) []*ir.Value {
	axes := n.intsOperand("axes", 1, 13)
	if axes != nil && axes.Count().Is(0) && n.opset < 13 {
		axes = nil
	}
	return n.Emit(ops.Squeeze{}, present(n.in(0), axes)...)
}

func unsqueeze(n *node) []*ir.Value {
	return n.Emit(ops.Unsqueeze{}, n.in(0), n.intsOperand("axes", 1, 13))
}

func transpose(n *node) []*ir.Value {
	x, perm := n.in(0), n.ints("perm")
	if len(perm) == 0 {
		perm = upTo(rank(x))
		slices.Reverse(perm)
	}
	return one(n.transpose(x, perm...))
}

func expand(n *node) []*ir.Value { return n.Emit(ops.Expand{}, n.in(0), n.in(1)) }

func tile(n *node) []*ir.Value {
	x, repeats := n.in(0), n.in(1)
	if n.opset < 6 { // a count and an axis
		axis := n.Add(ops.Mod, n.scalar(n.int64s(n.in(2))), ir.Int(rank(x)))
		repeats = n.where(n.equal(n.axesFrom(x, 0), axis), n.scalar(n.int64s(repeats)), ir.Int(1))
	}
	return n.Emit(ops.Tile{}, x, repeats)
}

func concat(n *node) []*ir.Value {
	if n.opset >= 4 {
		n.need("axis")
	}
	parts := n.tensors()
	// PyTorch lets an empty vector join tensors of any rank, and exports it so.
	if kept := filter(parts, func(v *ir.Value) bool { return v.Rank() != 1 || !v.Dim(0).Is(0) }); len(kept) > 0 {
		parts = kept
	}
	return one(n.concat(int(n.axis(parts[0], 1)), parts...))
}

func split(n *node) []*ir.Value {
	x, count := n.in(0), len(n.outputs)
	axis, lengths := int(n.axis(x, 0)), n.intsOperand("split", 1, 13)
	if n.opset == 1 && lengths == nil {
		lengths = n.maybe(1)
	}
	ir.Require(n.int("num_outputs", count) == count, "attribute \"num_outputs\" is not %d, the number of outputs",
		count)
	if lengths != nil && !lengths.Count().Is(0) {
		ir.Require(!lengths.Count().Differs(ir.Fixed(count)), "%v lengths for %d outputs", lengths.Count(), count)
		return n.cut(x, axis, n.int64s(lengths), count)
	}
	if size, static := x.Dim(axis).Int(); static && !n.has("num_outputs") {
		ir.Require(size%count == 0, "cannot split a size of %d into %d equal parts", size, count)
	}
	each := n.div(n.plus(n.size(x, axis), float64(count-1)), ir.Ints(count))
	return mapEach(upTo(count), func(i int) *ir.Value {
		return n.slice(x, axis, n.times(each, float64(i)), n.times(each, float64(i+1)))
	})
}

// cut returns the parts of x along an axis that have the count given lengths.
func (b builder) cut(x *ir.Value, axis int, lengths *ir.Value, count int) []*ir.Value {
	if lengths.Rank() != 1 {
		lengths = b.reshape(lengths, count)
	}
	known, _ := lengths.Ints()
	ir.Require(len(known) == 0 || slices.Min(known) >= 0, "the lengths %v have a negative one", known)
	parts, start := make([]*ir.Value, count), ir.Ints(0)
	for i := range parts {
		end := b.add(start, b.element(lengths, i))
		parts[i], start = b.slice(x, axis, start, end), end
	}
	total, _ := start.Elements()
	ir.Require(!total[0].Differs(x.Dim(axis)), "the lengths add up to %v, want %v", total[0], x.Dim(axis))
	return parts
}

func slice(n *node) []*ir.Value {
	starts, ends, axes := n.intsOperand("starts", 1, 10), n.intsOperand("ends", 2, 10), n.intsOperand("axes", 3, 10)
	return n.Emit(ops.Slice{}, present(n.in(0), starts, ends, axes, n.maybe(4))...)
}

func pad(n *node) []*ir.Value {
	x := n.in(0)
	op := ops.Pad{Mode: choice(n, "mode", "constant", map[string]ops.PadMode{
		"constant": ops.PadConstant, "edge": ops.PadEdge, "reflect": ops.PadReflect, "wrap": ops.PadWrap,
	})}
	var pads, value *ir.Value
	switch {
	case n.opset >= 11:
		pads, value = n.in(1), given(n.maybe(2))
	case n.opset >= 2:
		pads = ir.Ints(n.ints("pads")...)
	default:
		pads = ir.Ints(n.ints("paddings")...)
	}
	if n.opset < 11 && n.has("value") {
		value = n.cast(ir.Scalar(tensor.Float32, n.float("value", 0)), x.DType)
	}
	if axes := n.maybe(3); axes != nil {
		pads = n.padsOfAll(pads, axes, rank(x))
	}
	if op.Mode != ops.PadConstant {
		value = nil
	}
	return n.Emit(op, present(x, pads, n.scalar(value))...)
}

// given returns nil for an operand that is absent, or that stands for absence by being empty.
func given(v *ir.Value) *ir.Value {
	if v == nil || v.Count().Is(0) {
		return nil
	}
	return v
}

// padsOfAll returns the pads of all axes from those of some. It gathers, so that known axes keep known sizes.
func (b builder) padsOfAll(pads, axes *ir.Value, rank int) *ir.Value {
	ops.Axes(axes, rank)
	count := b.size(pads, 0)
	sources := b.Add(ops.ScatterElements{Axis: 1},
		b.expand(count, 2, rank), b.expand(axes, 2, 1), b.reshape(b.iota(count), 2, b.size(axes, 0)))
	return b.Add(ops.Gather{}, b.vector(b.int64s(pads), 0), b.reshape(sources, 2*rank))
}

func centerCropPad(n *node) []*ir.Value {
	x, axes := n.in(0), n.ints("axes")
	if axes == nil {
		axes = upTo(rank(x))
	}
	change := n.sub(n.int64s(n.in(1)), n.Add(ops.Gather{}, n.shape(x), ir.Ints(axes...)))
	before := n.div(change, ir.Int(2))
	return n.Emit(ops.Pad{}, x, n.padsOfAll(n.vector(before, n.sub(change, before)), ir.Ints(axes...), rank(x)))
}

func depthToSpace(n *node) []*ir.Value {
	x, block := n.ranked(0, 4), n.count("blocksize")
	batch, height, width := n.size(x, 0), n.size(x, 2), n.size(x, 3)
	channels := n.div(n.size(x, 1), ir.Ints(block*block))
	if n.oneOf("mode", "DCR", "CRD") == "DCR" {
		x = n.transpose(n.reshape(x, batch, block, block, channels, height, width), 0, 3, 4, 1, 5, 2)
	} else {
		x = n.transpose(n.reshape(x, batch, channels, block, block, height, width), 0, 1, 4, 2, 5, 3)
	}
	return one(n.reshape(x, batch, channels, n.times(height, float64(block)), n.times(width, float64(block))))
}

func spaceToDepth(n *node) []*ir.Value {
	x, block := n.ranked(0, 4), n.count("blocksize")
	batch, channels := n.size(x, 0), n.size(x, 1)
	height, width := n.div(n.size(x, 2), ir.Ints(block)), n.div(n.size(x, 3), ir.Ints(block))
	x = n.transpose(n.reshape(x, batch, channels, height, block, width, block), 0, 3, 5, 1, 2, 4)
	return one(n.reshape(x, batch, n.mul(channels, ir.Ints(block*block)), height, width))
}
