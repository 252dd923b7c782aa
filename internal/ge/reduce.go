package ge

import (
	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/internal/ops"
	"github.com/belay/belay/tensor"
)

func reductions() table {
	t := table{
		"ReduceAll": published(reduce(ops.ReduceMin)),
		"ReduceAny": published(reduce(ops.ReduceMax)),
		"SquareSumV1": widened(func(c *call, x *ir.Value) *ir.Value {
			op := ops.Reduce{Kind: ops.ReduceSum, KeepDims: c.flag("keep_dims")}
			return c.Add(op, c.Add(ops.Mul, x, x), c.axesOrAll("axis"))
		}),
		"ArgMaxV2":        inferred(position(false)),
		"ArgMaxD":         inferred(position(false)),
		"ArgMin":          inferred(position(true)),
		"ArgMinD":         inferred(position(true)),
		"ArgMaxWithValue": {Inferred, positionAndValue(ops.ReduceMax)},
		"ArgMinWithValue": {Inferred, positionAndValue(ops.ReduceMin)},
		"Cumsum":          published(cumulate(false)),
		"CumsumD":         published(cumulate(false)),
		"Cumprod":         published(cumulate(true)),
		"TopK":            {Inferred, topK},
		"TopKV2":          {Inferred, topK},
		"Sort": {Inferred, func(c *call) []*ir.Value {
			c.allowFor("stable")
			return c.extremes(c.size(c.x(), c.int("axis")), c.axis("axis"), c.flag("descending"))
		}},
	}
	for _, kind := range ops.ReduceKinds {
		t[string(kind)], t[string(kind)+"D"] = published(reduce(kind)), published(reduce(kind))
	}
	return t
}

// axesOrAll returns the axes that an operand or attribute names, or all if it names none.
func (c *call) axesOrAll(name string) *ir.Value {
	if axes := c.in(name); !axes.Count().Is(0) {
		return axes
	}
	return ops.AxesFrom(c.Builder, c.x(), 0)
}

// reduce leaves x as it is where an operand names no axes. An attribute that names none means all.
func reduce(kind ops.ReduceKind) func(c *call) *ir.Value {
	return func(c *call) *ir.Value {
		axes := c.in("axes")
		if !attrOr(c, "noop_with_empty_axes", !c.has("axes")) {
			axes = c.axesOrAll("axes")
		}
		return c.Add(ops.Reduce{Kind: kind, KeepDims: c.flag("keep_dims")}, c.x(), c.vector(axes))
	}
}

func position(smallest bool) func(c *call) *ir.Value {
	return func(c *call) *ir.Value {
		return c.cast(c.Add(ops.ArgReduce{Axis: c.axis("dimension"), Smallest: smallest}, c.x()), c.dtype("dtype"))
	}
}

func positionAndValue(kind ops.ReduceKind) func(c *call) []*ir.Value {
	return func(c *call) []*ir.Value {
		keep := c.flag("keep_dims")
		at := c.Add(ops.ArgReduce{Axis: c.axis("dimension"), Smallest: kind == ops.ReduceMin, KeepDims: keep}, c.x())
		value := c.Add(ops.Reduce{Kind: kind, KeepDims: keep}, c.x(), c.vector(c.in("dimension")))
		return []*ir.Value{c.cast(at, tensor.Int32), value}
	}
}

func cumulate(product bool) func(c *call) *ir.Value {
	return func(c *call) *ir.Value {
		op := ops.Cumulate{Product: product, Exclusive: c.flag("exclusive"), Reverse: c.flag("reverse")}
		return c.Add(op, c.x(), c.in("axis"))
	}
}

func topK(c *call) []*ir.Value {
	c.allowFor("sorted") // sorted is one of the orders that it allows
	return c.extremes(c.in("k"), c.axis("dim"), c.flag("largest"))
}

func (c *call) extremes(k *ir.Value, axis ops.Axis, largest bool) []*ir.Value {
	results := c.Emit(ops.TopK{Axis: axis.Of(c.x().Type), Smallest: !largest}, c.x(), k)
	return []*ir.Value{results[0], c.cast(results[1], tensor.Int32)}
}
