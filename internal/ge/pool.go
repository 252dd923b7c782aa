package ge

import (
	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/internal/ops"
)

func pools() table {
	return table{
		"MaxPool":   published(maxPool(2)),
		"MaxPoolV3": published(maxPool(2)),
		"MaxPool3D": inferred(maxPool(3)),
		"AvgPool":   published(func(c *call) *ir.Value { return c.average(c.pooling(2), false) }),
		"AvgPoolV2": published(func(c *call) *ir.Value { return c.average(c.pooling(2), !c.flag("exclusive")) }),
		"AvgPool3D": inferred(func(c *call) *ir.Value { return c.average(c.pooling(3), c.flag("count_include_pad")) }),
		"Pooling":   inferred(caffePool),
		"GlobalAveragePool": inferred(func(c *call) *ir.Value {
			return c.average(pooling{global: true}, false)
		}),
	}
}

// pooling is where a pool's windows lie.
type pooling struct {
	ops.Window
	kernel []int
	global bool
}

func (c *call) pooling(spatial int) pooling {
	p := pooling{Window: ops.PlainWindow(spatial), global: c.flag("global_pooling")}
	pads, mode := c.ints("pads"), c.text("padding")+c.text("padding_mode")
	ceil := attrOr[any](c, "ceil_mode", false)
	if p.global {
		c.allowFor("ksize", "strides")
		return p
	}
	p.kernel, p.Strides = c.spatial("ksize", spatial), c.spatial("strides", spatial)
	if c.has("dilation") {
		p.Dilations = c.spatial("dilation", spatial)
	}
	switch mode {
	case "SAME":
		p.Padding = ops.SameUpper
	case "VALID":
	default:
		ir.Require(pads != nil && (mode == "CALCULATED" || mode == ""), "the padding is %q, want SAME or VALID", mode)
		p.Pads, p.Ceil = beforeThenAfter(pads), ceil != false && ceil != 0
	}
	return p
}

// pool applies the core pool op to x, or a reduction if the pool is global.
func (c *call) pool(x *ir.Value, p pooling, op ir.Op, global ops.ReduceKind) *ir.Value {
	return c.channelsFirst(x, func(x *ir.Value) *ir.Value {
		if p.global {
			return c.Add(ops.Reduce{Kind: global, KeepDims: true}, x, ops.AxesFrom(c.Builder, x, 2))
		}
		return c.Add(op, x)
	})
}

func maxPool(spatial int) func(c *call) *ir.Value {
	return func(c *call) *ir.Value { return c.maximum(c.pooling(spatial)) }
}

func (c *call) maximum(p pooling) *ir.Value {
	return c.pool(c.x(), p, ops.MaxPool{Window: p.Window, Kernel: p.kernel}, ops.ReduceMax)
}

func (c *call) average(p pooling, countPads bool) *ir.Value {
	op := ops.AveragePool{Window: p.Window, Kernel: p.kernel}
	if divisor := c.int("divisor_override"); divisor != 0 {
		op.Divisor = ops.ByOne
		return c.narrow(c.with(c.pool(c.widen(c.x()), p, op, ops.ReduceSum), ops.Div, float32(divisor)))
	}
	if countPads {
		op.Divisor = ops.ByPadded
	}
	return c.pool(c.x(), p, op, ops.ReduceMean)
}

// caffePool rounds the size up where ceil_mode is 0.
func caffePool(c *call) *ir.Value {
	p := pooling{ops.PlainWindow(2), c.ints("window"), c.flag("global_pooling")}
	p.Strides, p.Pads, p.Ceil = c.ints("stride"), beforeThenAfter(c.ints("pad")), c.int("ceil_mode") == 0
	if c.int("mode") == 0 {
		return c.maximum(p)
	}
	return c.average(p, true)
}
