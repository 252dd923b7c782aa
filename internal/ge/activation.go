package ge

import (
	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/internal/ops"
	"github.com/belay/belay/tensor"
)

// activation states an operator whose attributes, if any, are a core activation's Alpha and Beta.
func activation(kind ops.ActivationKind, parameters ...string) meaning {
	return published(func(c *call) *ir.Value {
		var values [2]float32
		for i, name := range parameters {
			values[i] = c.float(name)
		}
		return c.Add(ops.Activation{Kind: kind, Alpha: values[0], Beta: values[1]}, c.x())
	})
}

func activations() table {
	return table{
		"Relu":        published(direct(ops.Relu)),
		"Sigmoid":     published(direct(ops.Sigmoid)),
		"Tanh":        published(direct(ops.Tanh)),
		"Softplus":    published(direct(ops.Softplus)),
		"LeakyRelu":   activation(ops.LeakyRelu, "negative_slope"),
		"HardSigmoid": activation(ops.HardSigmoid, "alpha", "beta"),
		"Swish":       activation(ops.Swish, "scale"),
		"HardSwish":   activation(ops.HardSwish),
		"Softsign":    activation(ops.Softsign),
		"Mish":        activation(ops.Mish),
		"Gelu":        activation(ops.GeluTanh),
		"GeluV2": published(func(c *call) *ir.Value {
			kind := choice(c, "approximate", map[string]ops.ActivationKind{"none": ops.Gelu, "tanh": ops.GeluTanh})
			return c.Add(ops.Activation{Kind: kind}, c.x())
		}),
		"Selu": published(direct(ops.Activation{Kind: ops.Selu, Alpha: 1.6732632423543772, Beta: 1.0507009873554805})),
		"Elu":  published(elu),
		"Relu6": published(func(c *call) *ir.Value {
			return c.Add(ops.Clip{}, c.x(), ops.Like(c.x(), 0), ops.Like(c.x(), 6))
		}),
		"ClipByValue":   published(direct(ops.Clip{})),
		"ClipByValueV2": published(direct(ops.Clip{})),
		"PRelu": published(func(c *call) *ir.Value {
			return c.Add(ops.PRelu{}, c.x(), c.perChannel("weight"))
		}),
		"LogSigmoid": widened(func(c *call, x *ir.Value) *ir.Value {
			return c.Add(ops.Neg, c.Add(ops.Softplus, c.Add(ops.Neg, x)))
		}),
		"SoftplusV2":    widened(softplus),
		"Shrink":        widened(shrink),
		"AscendQuant":   published(quantize),
		"AscendDequant": published(dequantize),
	}
}

// elu is scale*x above 0, and scale*alpha*(exp(input_scale*x)-1) below.
func elu(c *call) *ir.Value {
	op := ops.Activation{Kind: ops.Selu, Alpha: c.float("alpha"), Beta: c.float("scale")}
	if op.Beta == 1 {
		op.Kind, op.Beta = ops.Elu, 0
	}
	inner := c.float("input_scale")
	if inner == 1 {
		return c.Add(op, c.x())
	}
	c.support(inner > 0, "input_scale = %v", inner)
	x := c.widen(c.x())
	return c.narrow(c.Add(op, c.Add(ops.Where{}, c.Add(ops.Less, x, ops.Like(x, 0)), c.with(x, ops.Mul, inner), x)))
}

// perChannel returns an operand that goes along the channels if it is a vector that fits them,
// and else broadcasts as usual.
func (c *call) perChannel(port string) *ir.Value {
	x, v := c.x(), c.in(port)
	if v.Rank() != 1 || v.Dim(0).Is(1) || c.rank(x) < 3 || v.Dim(0).Differs(x.Dim(1)) {
		return v
	}
	return c.alongChannels(v, x)
}

func softplus(c *call, x *ir.Value) *ir.Value {
	scaled := c.with(x, ops.Mul, c.float("beta"))
	linear := c.Add(ops.Less, ops.Like(x, float64(c.float("threshold"))), scaled)
	return c.Add(ops.Where{}, linear, x, c.with(c.Add(ops.Softplus, scaled), ops.Div, c.float("beta")))
}

func shrink(c *call, x *ir.Value) *ir.Value {
	small := c.Add(ops.LessEqual, c.Add(ops.Abs, x), ops.Like(x, float64(c.float("lambd"))))
	shrunk := c.Add(ops.Sub, x, c.with(c.Add(ops.Sign, x), ops.Mul, c.float("bias")))
	return c.Add(ops.Where{}, small, ops.Like(x, 0), shrunk)
}

// quantize is round(x*scale + offset): it multiplies where ONNX divides. With sqrt_mode the scale is applied twice.
func quantize(c *call) *ir.Value {
	y := c.with(c.widen(c.x()), ops.Mul, c.float("scale"))
	if c.flag("sqrt_mode") {
		y = c.with(y, ops.Mul, c.float("scale"))
	}
	y = c.with(y, ops.Add, c.float("offset"))
	if round := choice(c, "round_mode", map[string]ops.Unary{
		"Round": ops.Round, "Floor": ops.Floor, "Ceil": ops.Ceil, "Trunc": "",
	}); round != "" {
		y = c.Add(round, y)
	}
	return c.cast(y, tensor.Int8)
}

// dequantize takes float16 scales, or float32 ones in the low half of a uint64.
func dequantize(c *call) *ir.Value {
	scale := c.perChannel("deq_scale")
	if scale.DType == tensor.Uint64 {
		scale = c.Add(ops.Bitcast{To: tensor.Float32}, c.cast(scale, tensor.Uint32))
	}
	y := c.Add(ops.Mul, c.cast(c.x(), tensor.Float32), c.widen(scale))
	if c.flag("sqrt_mode") {
		y = c.Add(ops.Mul, y, c.widen(scale))
	}
	if c.flag("relu_flag") {
		y = c.Add(ops.Relu, y)
	}
	return c.cast(y, c.dtype("dtype"))
}
