package ops

import (
	"math"

	"github.com/belay/belay/internal/ir"
)

// Activation (x) is a function of each element that takes several primitives.
type Activation struct {
	Kind        ActivationKind `ir:"-"`
	Alpha, Beta float32
}

// ActivationKind is the function that an Activation applies.
type ActivationKind string

// The activations. Those that have parameters show them.
const (
	LeakyRelu   ActivationKind = "LeakyRelu"   // Alpha*x below 0
	Elu         ActivationKind = "Elu"         // Alpha*(exp(x)-1) below 0
	Selu        ActivationKind = "Selu"        // Beta*Elu(x)
	Celu        ActivationKind = "Celu"        // Alpha*(exp(x/Alpha)-1) below 0
	HardSigmoid ActivationKind = "HardSigmoid" // Alpha*x+Beta, kept within 0 and 1
	Swish       ActivationKind = "Swish"       // x*sigmoid(Alpha*x)
	HardSwish   ActivationKind = "HardSwish"
	Softsign    ActivationKind = "Softsign"
	Mish        ActivationKind = "Mish"
	Gelu        ActivationKind = "Gelu"
	GeluTanh    ActivationKind = "GeluTanh"
)

// ActivationKinds lists the activations.
var ActivationKinds = []ActivationKind{
	LeakyRelu, Elu, Selu, Celu, HardSigmoid, Swish, HardSwish, Softsign, Mish, Gelu, GeluTanh,
}

func (op Activation) Name() string { return string(op.Kind) }

func (op Activation) Infer(n *ir.Node) []ir.Fact {
	x := operands(n, 1, 0)[0]
	floats.check("the operand", x)
	requireOneOf("the activation", op.Kind, ActivationKinds...)
	return ir.Facts(x.Type)
}

func (op Activation) Expand(b *ir.Builder, in []*ir.Value) []*ir.Value {
	return narrowed(b, op.apply(b, Widen(b, in[0])), in[0])
}

func (op Activation) apply(b *ir.Builder, x *ir.Value) *ir.Value {
	alpha, beta, one := float64(op.Alpha), float64(op.Beta), Like(x, 1)
	times := func(v *ir.Value, factor float64) *ir.Value {
		if factor == 1 {
			return v
		}
		return b.Add(Mul, v, Like(x, factor))
	}
	exponential := func(v *ir.Value) *ir.Value {
		return belowZero(b, x, times(b.Add(Sub, b.Add(Exp, v), one), alpha))
	}
	ramp := func(slope, offset float64) *ir.Value {
		return b.Add(Max, b.Add(Min, b.Add(Add, times(x, slope), Like(x, offset)), one), Like(x, 0))
	}
	gate := func(sign *ir.Value) *ir.Value { return b.Add(Mul, times(x, 0.5), b.Add(Add, sign, one)) }
	switch op.Kind {
	case LeakyRelu:
		return belowZero(b, x, times(x, alpha))
	case Elu:
		return exponential(x)
	case Selu:
		return times(exponential(x), beta)
	case Celu:
		return exponential(b.Add(Div, x, Like(x, alpha)))
	case HardSigmoid:
		return ramp(alpha, beta)
	case Swish:
		return b.Add(Mul, x, b.Add(Sigmoid, times(x, alpha)))
	case HardSwish:
		return b.Add(Mul, x, ramp(1.0/6, 0.5))
	case Softsign:
		return b.Add(Div, x, b.Add(Add, b.Add(Abs, x), one))
	case Mish:
		return b.Add(Mul, x, b.Add(Tanh, b.Add(Softplus, x)))
	case Gelu:
		return gate(b.Add(Erf, times(x, 1/math.Sqrt2)))
	default:
		cubed := b.Add(Mul, b.Add(Mul, x, x), x)
		return gate(b.Add(Tanh, times(b.Add(Add, x, times(cubed, 0.044715)), math.Sqrt2/math.SqrtPi)))
	}
}

// belowZero returns y where x is negative, and x elsewhere: so -0 and NaN pass.
func belowZero(b *ir.Builder, x, y *ir.Value) *ir.Value {
	return b.Add(Where{}, b.Add(Less, x, Like(x, 0)), y, x)
}

// PRelu (x, slope) multiplies the negative elements by a slope, which broadcasts to x.
type PRelu struct{}

func (PRelu) Name() string { return "PRelu" }

func (PRelu) Infer(n *ir.Node) []ir.Fact {
	in := operands(n, 2, 0)
	numbers.check("the operand", in[0])
	sameDType(in[0], in[1])
	requireStretch("the slope", in[1], in[0].Type)
	return ir.Facts(in[0].Type)
}

func (PRelu) Expand(b *ir.Builder, in []*ir.Value) []*ir.Value {
	x := Widen(b, in[0])
	return narrowed(b, belowZero(b, x, b.Add(Mul, x, Widen(b, in[1]))), in[0])
}

// Clip (x, low?, high?) keeps x within bounds that broadcast to it. NaN passes, a NaN bound is none,
// and where the bounds cross the result is high.
type Clip struct{}

func (Clip) Name() string { return "Clip" }

func (Clip) Infer(n *ir.Node) []ir.Fact {
	in := operands(n, 1, 2)
	numbers.check("the operand", in[0])
	sameDType(in[0], in[1:]...)
	requireStretch("the lower bound", in[1], in[0].Type)
	requireStretch("the upper bound", in[2], in[0].Type)
	return ir.Facts(in[0].Type)
}

func (Clip) Expand(b *ir.Builder, in []*ir.Value) []*ir.Value {
	in = filled(in, 3)
	y := Widen(b, in[0])
	if low := CastTo(b, in[1], y.DType); low != nil {
		y = b.Add(Where{}, b.Add(Less, y, low), low, y)
	}
	if high := CastTo(b, in[2], y.DType); high != nil {
		y = b.Add(Where{}, b.Add(Less, high, y), high, y)
	}
	return narrowed(b, y, in[0])
}
