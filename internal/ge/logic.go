package ge

import (
	"math"

	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/internal/ops"
	"github.com/belay/belay/tensor"
)

func logic() table {
	t := table{
		"Greater":      published(func(c *call) *ir.Value { return c.Add(ops.Less, c.at(1), c.at(0)) }),
		"GreaterEqual": published(func(c *call) *ir.Value { return c.Add(ops.LessEqual, c.at(1), c.at(0)) }),
		"NotEqual":     published(func(c *call) *ir.Value { return c.Add(ops.Not, direct(ops.Equal)(c)) }),
		"IsNan":        published(func(c *call) *ir.Value { return c.Add(ops.Not, c.Add(ops.Equal, c.x(), c.x())) }),
		"IsInf":        published(infinite),
		"IsFinite": published(func(c *call) *ir.Value {
			return c.Add(ops.And, c.Add(ops.Equal, c.x(), c.x()), c.Add(ops.Not, infinite(c)))
		}),
		"RightShift": inferred(direct(ops.ShiftRight)),
		"LeftShift":  inferred(direct(ops.ShiftLeft)),
		"Select":     inferred(selectRows),
		"MaskedFill": published(func(c *call) *ir.Value {
			return c.Add(ops.Where{}, c.cast(c.in("mask"), tensor.Bool), c.in("value"), c.x())
		}),
	}
	for name, op := range map[string]ir.Op{
		"Equal": ops.Equal, "Less": ops.Less, "LessEqual": ops.LessEqual, "SelectV2": ops.Where{},
		"LogicalNot": ops.Not, "LogicalAnd": ops.And, "LogicalOr": ops.Or,
		"Invert": ops.Not, "BitwiseAnd": ops.And, "BitwiseOr": ops.Or, "BitwiseXor": ops.Xor,
	} {
		t[name] = published(direct(op))
	}
	return t
}

// infinite only compares, since arithmetic on an infinity may saturate.
func infinite(c *call) *ir.Value {
	x := c.x()
	c.support(x.DType.IsFloat(), "%v elements", x.DType)
	return c.Add(ops.Or, c.Add(ops.Equal, x, ops.Like(x, math.Inf(1))), c.Add(ops.Equal, x, ops.Like(x, math.Inf(-1))))
}

// selectRows is SelectV2, except that a vector of conditions chooses along the first axis.
func selectRows(c *call) *ir.Value {
	condition, x := c.in("condition"), c.in("x1")
	if c.rank(condition) == 1 && c.rank(x) > 1 {
		condition = ops.Along(c.Builder, condition, x, 0)
	}
	return c.Add(ops.Where{}, condition, x, c.in("x2"))
}
