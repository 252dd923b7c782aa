package ge

import (
	"slices"

	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/internal/lists"
	"github.com/belay/belay/internal/ops"
	"github.com/belay/belay/tensor"
)

// taking states an operator whose operands are a core operator's: the first, then the one named.
func taking(op ir.Op, name string) meaning {
	return published(func(c *call) *ir.Value { return c.Add(op, c.x(), c.in(name)) })
}

func shapes() table {
	same := published(func(c *call) *ir.Value { return c.x() })
	return table{
		"Identity": same, "TensorMove": same, "StopGradient": same, "Snapshot": same,
		"ReadVariableOp": published(func(c *call) *ir.Value { c.allowFor("dtype"); return c.x() }),
		"IdentityN":      {Published, func(c *call) []*ir.Value { return c.all("x") }},

		"Shape":  published(func(c *call) *ir.Value { return c.shapeOf(c.x()) }),
		"ShapeN": {Published, func(c *call) []*ir.Value { return lists.Map(c.all("x"), c.shapeOf) }},
		"Size": published(func(c *call) *ir.Value {
			return c.cast(c.scalar(c.count(c.x(), 0, c.rank(c.x()))), c.dtype("dtype"))
		}),
		"Rank": published(func(c *call) *ir.Value {
			return c.cast(c.scalar(c.Add(ops.Shape{}, c.Add(ops.Shape{}, c.x()))), tensor.Int32)
		}),

		"Reshape": published(func(c *call) *ir.Value {
			return c.Add(ops.Reshape{AllowZero: c.int("allowzero") != 0}, c.x(), c.in("shape"))
		}),
		"Flatten": published(flattenToMatrix),
		"FlattenV2": published(func(c *call) *ir.Value {
			return c.flatten(c.x(), c.axis("axis").In(c.rank(c.x())), c.axis("end_axis").In(c.x().Rank())+1)
		}),
		"Squeeze": published(squeeze("axis")), "SqueezeV2": published(squeeze("axis")),
		"SqueezeV3": published(squeeze("axes")),
		"Unsqueeze": taking(ops.Unsqueeze{}, "axes"), "UnsqueezeV3": taking(ops.Unsqueeze{}, "axes"),
		"UnsqueezeV2": taking(ops.Unsqueeze{}, "axis"), "ExpandDims": taking(ops.Unsqueeze{}, "axis"),

		"Transpose": published(transpose), "TransposeD": published(transpose),
		"Expand": taking(ops.Expand{}, "shape"), "ExpandD": taking(ops.Expand{}, "shape"),
		"BroadcastTo": taking(ops.Expand{}, "shape"), "BroadcastToD": taking(ops.Expand{}, "shape"),
		"Tile": published(tile), "TileD": published(tile),

		"Fill": published(fill), "FillD": published(fill),
		"Fills":     published(func(c *call) *ir.Value { return c.filledLike(float64(c.float("value"))) }),
		"ZerosLike": published(func(c *call) *ir.Value { return c.filledLike(0) }),
		"OnesLike":  published(func(c *call) *ir.Value { return c.filledLike(1) }),
		"Range":     published(direct(ops.Range{})),
	}
}

func (c *call) shapeOf(x *ir.Value) *ir.Value { return c.cast(c.Add(ops.Shape{}, x), c.dtype("dtype")) }

func (c *call) scalar(x *ir.Value) *ir.Value { return c.Add(ops.Reshape{}, x, ir.Ints()) }

// count returns the product of x's sizes on the axes from first up to end, as a vector of one element.
func (c *call) count(x *ir.Value, first, end int) *ir.Value {
	product := ir.Ints(1)
	for axis := first; axis < end; axis++ {
		product = c.Add(ops.Mul, product, c.size(x, axis))
	}
	return product
}

// sizes returns x's sizes on the axes from first up to end.
func (c *call) sizes(x *ir.Value, first, end int) *ir.Value {
	return c.Add(ops.Slice{}, c.Add(ops.Shape{}, x), ir.Ints(first), ir.Ints(end))
}

// reshape gives x the shape that the vectors make together.
func (c *call) reshape(x *ir.Value, sizes ...*ir.Value) *ir.Value {
	return c.Add(ops.Reshape{AllowZero: true}, x, c.join(sizes...))
}

// flatten makes one axis of those from first up to end.
func (c *call) flatten(x *ir.Value, first, end int) *ir.Value {
	return c.reshape(x, c.sizes(x, 0, first), c.count(x, first, end), c.sizes(x, end, x.Rank()))
}

func flattenToMatrix(c *call) *ir.Value {
	x, axis := c.x(), c.int("axis")
	if axis != c.rank(x) {
		axis = ops.Axis(axis).In(x.Rank())
	}
	return c.reshape(x, c.count(x, 0, axis), c.count(x, axis, x.Rank()))
}

// squeeze drops every axis of size 1 where none is named.
func squeeze(name string) func(c *call) *ir.Value {
	return func(c *call) *ir.Value {
		if axes := c.in(name); axes != nil && !axes.Count().Is(0) {
			return c.Add(ops.Squeeze{}, c.x(), axes)
		}
		return c.Add(ops.Squeeze{}, c.x())
	}
}

func transpose(c *call) *ir.Value {
	perm := c.known("perm")
	fromStart := func(axis int) int { return ops.Axis(axis).In(len(perm)) }
	return c.Add(ops.Transpose{Perm: lists.Map(perm, fromStart)}, c.x())
}

// tile gives x leading axes where there are more multiples than it has axes.
func tile(c *call) *ir.Value {
	x, multiples := c.x(), c.in("multiples")
	if count, known := multiples.Count().Int(); known && !x.Unranked && x.Rank() < count && count <= ir.MaxRank {
		x = c.Add(ops.Unsqueeze{}, x, ir.Ints(lists.Range(0, count-x.Rank())...))
	}
	return c.Add(ops.Tile{}, x, multiples)
}

func fill(c *call) *ir.Value { return c.Add(ops.Expand{}, c.scalar(c.in("value")), c.in("dims")) }

func (c *call) filledLike(value float64) *ir.Value {
	return c.Add(ops.Expand{}, ops.Like(c.x(), value), c.Add(ops.Shape{}, c.x()))
}

// Placeholder returns an operator and its operands that make zeros of type t, with 1 for each unknown size.
func Placeholder(t ir.Type) (Op, []*ir.Value) {
	sizes := slices.Repeat([]int{1}, len(t.Shape))
	for i, d := range t.Shape {
		if size, static := d.Int(); static {
			sizes[i] = size
		}
	}
	return Op{Type: "Fill"}, []*ir.Value{ir.Ints(sizes...), ir.Const(tensor.New(t.DType))}
}
