package ge

import (
	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/internal/ops"
	"github.com/belay/belay/tensor"
)

func indexing() table {
	return table{
		"Gather":    published(func(c *call) *ir.Value { return c.gather(c.axis("batch_dims")) }),
		"GatherV2":  published(func(c *call) *ir.Value { return c.gather(c.axis("axis")) }),
		"GatherV2D": published(func(c *call) *ir.Value { return c.gather(c.axis("axis")) }),
		"GatherNd":  published(direct(ops.GatherND{})),
		"GatherElements": published(func(c *call) *ir.Value {
			return direct(ops.GatherElements{Axis: c.axis("dim").Of(c.x().Type)})(c)
		}),
		"ScatterElements": published(func(c *call) *ir.Value {
			combine := choice(c, "reduction", map[string]ops.Binary{
				"none": "", "add": ops.Add, "mul": ops.Mul, "max": ops.Max, "min": ops.Min,
			})
			return direct(ops.ScatterElements{Axis: c.axis("axis").Of(c.x().Type), Combine: combine})(c)
		}),
		"ScatterNd": published(func(c *call) *ir.Value {
			zeros := c.Add(ops.Expand{}, ops.Like(c.in("x"), 0), c.in("shape"))
			return c.Add(ops.ScatterND{Combine: ops.Add}, zeros, c.in("indices"), c.in("x"))
		}),
		"TensorScatterUpdate": published(direct(ops.ScatterND{})),
		"TensorScatterAdd":    published(direct(ops.ScatterND{Combine: ops.Add})),
		"OneHot":              published(oneHot),
		"OneHotD":             published(oneHot),
		"Tril":                published(triangle(false)),
		"Triu":                published(triangle(true)),
		"Where":               published(func(c *call) *ir.Value { return c.nonZeroRows() }),
		"NonZero": inferred(func(c *call) *ir.Value {
			if c.flag("transpose") {
				return c.cast(c.Add(ops.NonZero{}, c.x()), c.dtype("dtype"))
			}
			return c.cast(c.nonZeroRows(), c.dtype("dtype"))
		}),
	}
}

// assignments are the operators that write to their first operand on a device. Here they return its new value.
func assignments() table {
	return table{
		"Assign":          published(assign),
		"AssignAdd":       published(func(c *call) *ir.Value { return c.fitting(direct(ops.Add)(c)) }),
		"AssignSub":       published(func(c *call) *ir.Value { return c.fitting(direct(ops.Sub)(c)) }),
		"ScatterNdUpdate": published(direct(ops.ScatterND{})),
		"ScatterNdAdd":    published(direct(ops.ScatterND{Combine: ops.Add})),
		"ScatterNdMax":    published(direct(ops.ScatterND{Combine: ops.Max})),
		"ScatterNdMin":    published(direct(ops.ScatterND{Combine: ops.Min})),
		"ScatterUpdate":   published(scatterRows("")),
		"ScatterAdd":      published(scatterRows(ops.Add)),
	}
}

func assign(c *call) *ir.Value {
	value := c.in("value")
	ir.Require(value.DType == c.x().DType, "cannot assign %v to a variable of type %v", value.Type, c.x().Type)
	if !c.flag("validate_shape") {
		return value
	}
	return c.fitting(value)
}

// fitting returns value, which must be of the type of the variable that it goes to.
func (c *call) fitting(value *ir.Value) *ir.Value {
	ir.Require(c.x().Admits(value.Type), "cannot assign %v to a variable of type %v", value.Type, c.x().Type)
	return value
}

func scatterRows(combine ops.Binary) func(c *call) *ir.Value {
	return func(c *call) *ir.Value {
		return c.Add(ops.ScatterND{Combine: combine}, c.x(), c.asCoordinates(), c.in("updates"))
	}
}

// asCoordinates returns the indices, each as a vector of one coordinate.
func (c *call) asCoordinates() *ir.Value { return c.Add(ops.Unsqueeze{}, c.in("indices"), ir.Ints(-1)) }

func (c *call) gather(axis ops.Axis) *ir.Value {
	axis = axis.Of(c.x().Type)
	batch := c.int("batch_dims")
	if batch == 0 {
		return c.Add(ops.Gather{Axis: axis}, c.x(), c.in("indices"))
	}
	c.support(batch == int(axis), "batch_dims = %d on axis %d", batch, axis)
	return c.Add(ops.GatherND{BatchDims: batch}, c.x(), c.asCoordinates())
}

// positions returns 0, 1, ... up to a size.
func (c *call) positions(size *ir.Value) *ir.Value {
	return c.Add(ops.Range{}, ir.Int(0), c.scalar(c.cast(size, tensor.Int64)), ir.Int(1))
}

func oneHot(c *call) *ir.Value {
	x := c.Add(ops.Unsqueeze{}, c.cast(c.x(), tensor.Int64), c.in("axis"))
	classes := ops.Along(c.Builder, c.positions(c.in("depth")), x, c.axis("axis"))
	return c.Add(ops.Where{}, c.Add(ops.Equal, x, classes), c.scalar(c.in("on_value")), c.scalar(c.in("off_value")))
}

func triangle(upper bool) func(c *call) *ir.Value {
	return func(c *call) *ir.Value {
		x := c.x()
		edge := c.Add(ops.Unsqueeze{}, c.Add(ops.Add, c.positions(c.size(x, -2)), c.in("diagonal")), ir.Ints(1))
		low, high := c.positions(c.size(x, -1)), edge
		if upper {
			low, high = high, low
		}
		return c.Add(ops.Where{}, c.Add(ops.LessEqual, low, high), x, ops.Like(x, 0))
	}
}

// nonZeroRows returns a row of coordinates for each element that is not zero.
func (c *call) nonZeroRows() *ir.Value {
	return c.Add(ops.Transpose{Perm: []int{1, 0}}, c.Add(ops.NonZero{}, c.x()))
}
