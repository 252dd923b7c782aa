package ge

import (
	"math"

	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/internal/ops"
	"github.com/belay/belay/tensor"
)

// direct states an operator whose operands are those of a core operator, in the same order.
func direct(op ir.Op) func(c *call) *ir.Value {
	return func(c *call) *ir.Value {
		operands := make([]*ir.Value, len(c.prototype.Inputs))
		for i := range operands {
			operands[i] = c.at(i)
		}
		return c.Add(op, operands...)
	}
}

// widened states a function of the first operand that takes several steps and rounds once.
func widened(f func(c *call, x *ir.Value) *ir.Value) meaning {
	return published(func(c *call) *ir.Value { return c.narrow(f(c, c.widen(c.x()))) })
}

// cancelling states a function whose plain formula loses its digits to cancellation in float32.
func cancelling(f func(c *call, x *ir.Value) *ir.Value) meaning {
	return widened(func(c *call, x *ir.Value) *ir.Value { return f(c, c.cast(x, tensor.Float64)) })
}

func arithmetic() table {
	t := table{
		"Exp": widened(exponential),
		"Log": widened(logarithm),
		"Expm1": cancelling(func(c *call, x *ir.Value) *ir.Value {
			return c.nearZero(x, c.with(c.Add(ops.Exp, x), ops.Sub, 1))
		}),
		"Log1p": cancelling(func(c *call, x *ir.Value) *ir.Value {
			return c.nearZero(x, c.Add(ops.Log, c.with(x, ops.Add, 1)))
		}),
		"Erfc": cancelling(func(c *call, x *ir.Value) *ir.Value {
			return c.Add(ops.Sub, ops.Like(x, 1), c.Add(ops.Erf, x))
		}),
		"Rsqrt": widened(func(c *call, x *ir.Value) *ir.Value { return c.Add(ops.Reciprocal, c.Add(ops.Sqrt, x)) }),
		"Power": widened(func(c *call, x *ir.Value) *ir.Value {
			return c.with(c.scaleAndShift(x), ops.Pow, c.float("power"))
		}),
		"Adds": published(withValue(ops.Add)),
		"Muls": published(withValue(ops.Mul)),
		"Axpy": widened(func(c *call, x *ir.Value) *ir.Value {
			return c.Add(ops.Add, x, c.with(c.widen(c.at(1)), ops.Mul, c.float("alpha")))
		}),
		"Square": published(func(c *call) *ir.Value { return c.Add(ops.Mul, c.x(), c.x()) }),
		"SquaredDifference": widened(func(c *call, x *ir.Value) *ir.Value {
			difference := c.Add(ops.Sub, x, c.widen(c.at(1)))
			return c.Add(ops.Mul, difference, difference)
		}),
		"Round": published(rounding(ops.Round)),
		"Rint":  published(rounding(ops.Round)),
		"Trunc": published(func(c *call) *ir.Value { return c.truncate(c.x()) }),

		"Div": inferred(func(c *call) *ir.Value {
			if c.x().DType.IsInteger() {
				return floorDivide(c) // as Huawei's AI Core kernel does
			}
			return direct(ops.Div)(c)
		}),
		"FloorDiv": published(floorDivide),
		"TruncateDiv": widened(func(c *call, x *ir.Value) *ir.Value {
			return c.truncate(c.Add(ops.Div, x, c.widen(c.at(1))))
		}),
		"DivNoNan": published(func(c *call) *ir.Value {
			zero := ops.Like(c.x(), 0)
			byZero := c.Add(ops.Equal, c.at(1), zero)
			divisor := c.Add(ops.Where{}, byZero, ops.Like(zero, 1), c.at(1))
			return c.Add(ops.Where{}, byZero, zero, c.Add(ops.Div, c.x(), divisor))
		}),
		"Mod":           inferred(direct(ops.Rem)),
		"AddN":          inferred(sum),
		"AccumulateNV2": inferred(sum),
		"BiasAdd": published(func(c *call) *ir.Value {
			return c.Add(ops.Add, c.x(), c.alongChannels(c.in("bias"), c.x()))
		}),

		"Cast":    inferred(func(c *call) *ir.Value { return c.cast(c.x(), c.dtype("dst_type")) }),
		"Bitcast": published(func(c *call) *ir.Value { return c.Add(ops.Bitcast{To: c.dtype("type")}, c.x()) }),
	}
	for _, op := range []ir.Op{
		ops.Abs, ops.Neg, ops.Sign, ops.Floor, ops.Ceil, ops.Sqrt, ops.Reciprocal, ops.Erf, ops.Sin, ops.Cos, ops.Tan,
		ops.Asin, ops.Acos, ops.Atan, ops.Sinh, ops.Cosh, ops.Asinh, ops.Acosh, ops.Atanh,
		ops.Add, ops.Sub, ops.Mul, ops.Pow,
	} {
		t[op.Name()] = published(direct(op))
	}
	for name, op := range map[string]ir.Op{
		"Inv": ops.Reciprocal, "AddV2": ops.Add, "RealDiv": ops.Div, "FloorMod": ops.Mod, "TruncateMod": ops.Rem,
		"Maximum": ops.Max, "Minimum": ops.Min,
	} {
		t[name] = published(direct(op))
	}
	return t
}

// exponential is base^(shift + scale*x), where a base of -1 is e.
func exponential(c *call, x *ir.Value) *ir.Value {
	return c.Add(ops.Exp, c.with(c.scaleAndShift(x), ops.Mul, c.logOfBase()))
}

func logarithm(c *call, x *ir.Value) *ir.Value {
	return c.with(c.Add(ops.Log, c.scaleAndShift(x)), ops.Mul, 1/c.logOfBase())
}

func (c *call) scaleAndShift(x *ir.Value) *ir.Value {
	return c.with(c.with(x, ops.Mul, c.float("scale")), ops.Add, c.float("shift"))
}

func (c *call) logOfBase() float32 {
	base := c.float("base")
	if base == -1 {
		return 1
	}
	ir.Require(base > 0, "attribute base is %v, want a positive number or -1", base)
	return float32(math.Log(float64(base))) // rounding hides the last bits, in which CPUs differ
}

// nearZero returns x where it is so small that a function whose slope at 0 is 1 rounds to it, and y elsewhere.
func (c *call) nearZero(x, y *ir.Value) *ir.Value {
	return c.Add(ops.Where{}, c.Add(ops.Less, c.Add(ops.Abs, x), ops.Like(x, 0x1p-26)), x, y)
}

func withValue(op ops.Binary) func(c *call) *ir.Value {
	return func(c *call) *ir.Value {
		x, value := c.widen(c.x()), c.float("value")
		if x.DType.IsInteger() && value != float32(math.Trunc(float64(value))) {
			x = c.cast(x, tensor.Float32)
		}
		return c.narrow(c.with(x, op, value))
	}
}

func rounding(op ops.Unary) func(c *call) *ir.Value {
	return func(c *call) *ir.Value {
		if c.x().DType.IsInteger() {
			return c.x()
		}
		return c.Add(op, c.x())
	}
}

func (c *call) truncate(x *ir.Value) *ir.Value {
	if x.DType.IsInteger() {
		return x
	}
	return c.Add(ops.Where{}, c.Add(ops.Less, x, ops.Like(x, 0)), c.Add(ops.Ceil, x), c.Add(ops.Floor, x))
}

func floorDivide(c *call) *ir.Value {
	x, y := c.widen(c.x()), c.widen(c.at(1))
	quotient := c.Add(ops.Div, x, y)
	if x.DType.IsFloat() {
		return c.narrow(c.Add(ops.Floor, quotient))
	}
	agree := c.Add(ops.Equal, c.Add(ops.Rem, x, y), c.Add(ops.Mod, x, y))
	return c.Add(ops.Where{}, agree, quotient, c.with(quotient, ops.Sub, 1))
}

func sum(c *call) *ir.Value {
	terms := c.all("x")
	total := c.widen(terms[0])
	for _, term := range terms[1:] {
		total = c.Add(ops.Add, total, c.widen(term))
	}
	return c.narrow(total)
}
