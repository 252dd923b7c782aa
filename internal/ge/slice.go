package ge

import (
	"math"
	"slices"

	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/internal/lists"
	"github.com/belay/belay/internal/ops"
)

// maxParts bounds the results of one operator.
const maxParts = 1 << 16

func slicing() table {
	t := table{
		"Pack": published(func(c *call) *ir.Value {
			lifted := lists.Map(c.all("x"), func(x *ir.Value) *ir.Value {
				return c.Add(ops.Unsqueeze{}, x, c.in("axis"))
			})
			return c.Add(ops.Concat{Axis: c.axis("axis").Of(lifted[0].Type)}, lifted...)
		}),
		"Unpack":         {Published, unpack},
		"StridedSliceV2": published(direct(ops.Slice{})), "StridedSliceV3": published(direct(ops.Slice{})),
		"ReverseV2": published(reverse),
		"Pad":       published(pad), "PadD": published(pad), "PadV2": published(pad), "PadV3": published(pad),
		"MirrorPad": published(mirrorPad),
	}
	for name, m := range (table{
		"Concat": published(concat), "ConcatV2": published(concat),
		"Split": {Published, splitEvenly}, "SplitV": {Published, splitBySizes},
		"Slice": published(sliceBySizes), "StridedSlice": inferred(stridedSlice),
	}) {
		t[name], t[name+"D"] = m, m
	}
	return t
}

func concat(c *call) *ir.Value {
	parts := c.all("x")
	return c.Add(ops.Concat{Axis: c.axis("concat_dim").Of(parts[0].Type)}, parts...)
}

// cut returns x in pieces of the given lengths along an axis.
func (c *call) cut(x *ir.Value, axis ops.Axis, lengths []*ir.Value) []*ir.Value {
	start := ir.Ints(0)
	pieces := lists.Map(lengths, func(length *ir.Value) *ir.Value {
		from := start
		start = c.Add(ops.Add, start, length)
		return c.Add(ops.Slice{}, x, from, start, ir.Ints(int(axis.Of(x.Type))))
	})
	if total, known := start.Ints(); known {
		ir.Require(!x.Dim(int(axis)).Differs(ir.Fixed(total[0])),
			"the parts make %d, but axis %d of %v has another size", total[0], axis, x.Type)
	}
	return pieces
}

func (c *call) parts(name string) int {
	count := c.int(name)
	ir.Require(0 < count && count <= maxParts, "attribute %s is %d, want 1 to %d", name, count, maxParts)
	return count
}

func splitEvenly(c *call) []*ir.Value {
	x, axis, count := c.in("x"), c.axis("split_dim"), c.parts("num_split")
	return c.cut(x, axis, slices.Repeat([]*ir.Value{c.Add(ops.Div, c.size(x, int(axis)), ir.Ints(count))}, count))
}

// splitBySizes gives a part of size -1 what the others leave.
func splitBySizes(c *call) []*ir.Value {
	x, axis, sizes := c.x(), c.axis("split_dim"), c.known("size_splits")
	ir.Require(len(sizes) == c.parts("num_split"), "%d sizes for %d parts", len(sizes), c.int("num_split"))
	lengths, rest := lists.Map(sizes, func(size int) *ir.Value { return ir.Ints(size) }), c.size(x, int(axis))
	open := slices.Index(sizes, -1)
	for i, size := range sizes {
		if i != open {
			ir.Require(size >= 0, "size_splits is %v, want at most one -1 and no other negative size", sizes)
			rest = c.Add(ops.Sub, rest, lengths[i])
		}
	}
	if open >= 0 {
		lengths[open] = rest
	}
	return c.cut(x, axis, lengths)
}

func unpack(c *call) []*ir.Value {
	pieces := c.cut(c.x(), c.axis("axis"), slices.Repeat([]*ir.Value{ir.Ints(1)}, c.parts("num")))
	return lists.Map(pieces, func(x *ir.Value) *ir.Value { return c.Add(ops.Squeeze{}, x, c.in("axis")) })
}

// sliceBySizes takes the rest of an axis where the size is -1.
func sliceBySizes(c *call) *ir.Value {
	starts, sizes := c.vector(c.in("offsets")), c.vector(c.in("size"))
	toTheEnd := c.Add(ops.Equal, sizes, ir.Int(-1))
	ends := c.Add(ops.Where{}, toTheEnd, c.Add(ops.Shape{}, c.x()), c.Add(ops.Add, starts, sizes))
	y := c.Add(ops.Slice{}, c.x(), starts, ends)
	wanted, _ := sizes.Ints()
	for axis, size := range wanted {
		ir.Require(size == -1 || !y.Dim(axis).Differs(ir.Fixed(size)), "size %v reaches outside %v", wanted, c.x().Type)
	}
	return y
}

// stridedSlice is Python's x[a:b:c, d, None, ...]. Bit i of each mask speaks of entry i of the bounds.
func stridedSlice(c *call) *ir.Value {
	begin, end, strides := c.vector(c.in("begin")), c.vector(c.in("end")), c.known("strides")
	ir.Require(len(strides) <= ir.MaxRank, "%d strides are too many", len(strides))
	beginMask, endMask, shrinkMask := c.int("begin_mask"), c.int("end_mask"), c.int("shrink_axis_mask")
	ellipsisMask, newMask := c.int("ellipsis_mask"), c.int("new_axis_mask")
	starts, ends := []*ir.Value{ir.Ints()}, []*ir.Value{ir.Ints()}
	var axes, steps, dropped, inserted []int
	axis := 0
	for i, step := range strides {
		from, to := c.Add(ops.Gather{}, begin, ir.Ints(i)), c.Add(ops.Gather{}, end, ir.Ints(i))
		switch bit := 1 << i; {
		case ellipsisMask&bit != 0:
			later := slices.DeleteFunc(lists.Range(i+1, len(strides)), func(j int) bool { return newMask>>j&1 != 0 })
			ir.Require(ellipsisMask == bit && axis <= c.rank(c.x())-len(later), "the ellipsis does not fit %v",
				c.x().Type)
			axis = c.x().Rank() - len(later)
			continue
		case newMask&bit != 0:
			inserted = append(inserted, axis-len(dropped)+len(inserted))
			continue
		case shrinkMask&bit != 0:
			to = c.Add(ops.Where{}, c.Add(ops.Equal, from, ir.Int(-1)), ir.Int(math.MaxInt64),
				c.Add(ops.Add, from, ir.Int(1)))
			step, dropped = 1, append(dropped, axis)
		default:
			from, to = openBound(from, beginMask&bit != 0, step < 0), openBound(to, endMask&bit != 0, step > 0)
		}
		starts, ends, axes, steps = append(starts, from), append(ends, to), append(axes, axis), append(steps, step)
		axis++
	}
	y := c.Add(ops.Slice{}, c.x(), c.join(starts...), c.join(ends...), ir.Ints(axes...), ir.Ints(steps...))
	return c.Add(ops.Unsqueeze{}, c.Add(ops.Squeeze{}, y, ir.Ints(dropped...)), ir.Ints(inserted...))
}

// openBound returns the bound, or where it is masked, one that lies past the last or before the first element.
func openBound(bound *ir.Value, masked, high bool) *ir.Value {
	switch {
	case !masked:
		return bound
	case high:
		return ir.Ints(math.MaxInt64)
	}
	return ir.Ints(math.MinInt64)
}

// backwards returns x's elements on an axis from position from down to, but without, to.
func (c *call) backwards(x *ir.Value, axis, from, to int) *ir.Value {
	return c.Add(ops.Slice{}, x, ir.Ints(from), ir.Ints(to), ir.Ints(axis), ir.Ints(-1))
}

func reverse(c *call) *ir.Value {
	x := c.x()
	for _, axis := range c.known("axis") {
		x = c.backwards(x, axis, -1, math.MinInt64)
	}
	return x
}

// pads returns the paddings in the order of core operators.
func (c *call) pads() *ir.Value {
	pads := c.vector(c.in("paddings"))
	if !attrOr(c, "paddings_contiguous", true) {
		return pads
	}
	count, known := pads.Count().Int()
	c.support(known && count <= ir.MaxElems, "paddings of type %v", pads.Type)
	return c.Add(ops.Gather{}, pads, ir.Ints(beforeThenAfter(lists.Range(0, count))...))
}

func pad(c *call) *ir.Value {
	var op ops.Pad
	if c.has("mode") {
		op.Mode = choice(c, "mode", map[string]ops.PadMode{
			"constant": ops.PadConstant, "reflect": ops.PadReflect, "edge": ops.PadEdge, "circular": ops.PadWrap,
		})
	}
	return c.Add(op, c.x(), c.pads(), c.in("constant_values"))
}

// mirrorPad repeats the edge in its SYMMETRIC mode, which no core mode does.
func mirrorPad(c *call) *ir.Value {
	x := c.x()
	if !choice(c, "mode", map[string]bool{"REFLECT": false, "SYMMETRIC": true}) {
		return c.Add(ops.Pad{Mode: ops.PadReflect}, x, c.pads())
	}
	pairs := c.known("paddings")
	want := c.Add(ops.Pad{}, x, c.pads()).Type
	for axis := range c.rank(x) {
		parts := []*ir.Value{x, c.backwards(x, axis, -1, -1-pairs[2*axis+1])}
		if before := pairs[2*axis]; before > 0 {
			parts = slices.Insert(parts, 0, c.backwards(x, axis, before-1, math.MinInt64))
		}
		x = c.Add(ops.Concat{Axis: ops.Axis(axis)}, parts...)
	}
	ir.Require(want.Admits(x.Type), "paddings %v do not fit %v", pairs, c.x().Type)
	return x
}
