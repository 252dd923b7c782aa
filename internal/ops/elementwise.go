package ops

import (
	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/tensor"
)

// Unary (x) applies a function to each element.
type Unary string

// The unary operators. Round takes ties to even, Relu keeps -0, and Not flips each bit of an integer.
const (
	Neg        Unary = "Neg"
	Abs        Unary = "Abs"
	Sign       Unary = "Sign"
	Relu       Unary = "Relu"
	Floor      Unary = "Floor"
	Ceil       Unary = "Ceil"
	Round      Unary = "Round"
	Sqrt       Unary = "Sqrt"
	Reciprocal Unary = "Reciprocal"
	Exp        Unary = "Exp"
	Log        Unary = "Log"
	Tanh       Unary = "Tanh"
	Sigmoid    Unary = "Sigmoid"
	Erf        Unary = "Erf"
	Softplus   Unary = "Softplus"
	Sin        Unary = "Sin"
	Cos        Unary = "Cos"
	Tan        Unary = "Tan"
	Asin       Unary = "Asin"
	Acos       Unary = "Acos"
	Atan       Unary = "Atan"
	Sinh       Unary = "Sinh"
	Cosh       Unary = "Cosh"
	Asinh      Unary = "Asinh"
	Acosh      Unary = "Acosh"
	Atanh      Unary = "Atanh"
	Not        Unary = "Not"
)

// Unaries lists the unary operators.
var Unaries = []Unary{
	Neg, Abs, Sign, Relu, Floor, Ceil, Round, Sqrt, Reciprocal, Exp, Log, Tanh, Sigmoid, Erf, Softplus,
	Sin, Cos, Tan, Asin, Acos, Atan, Sinh, Cosh, Asinh, Acosh, Atanh, Not,
}

func (op Unary) Name() string { return string(op) }

func (op Unary) Infer(n *ir.Node) []ir.Fact {
	x := operands(n, 1, 0)[0]
	switch op {
	case Neg, Abs, Sign, Relu:
		numbers.check("the operand", x)
	case Not:
		bitwise.check("the operand", x)
	default:
		floats.check("the operand", x)
	}
	return ir.Facts(x.Type)
}

// Binary (x, y) combines two operands of one element type, which broadcast.
type Binary string

// The binary operators. On integers Div truncates, and Div, Rem and Mod by zero are errors. Rem has the
// sign of x and Mod that of y. Max and Min pass NaN on and put -0 below +0. A shift by the width or more gives 0.
const (
	Add        Binary = "Add"
	Sub        Binary = "Sub"
	Mul        Binary = "Mul"
	Div        Binary = "Div"
	Pow        Binary = "Pow"
	Max        Binary = "Max"
	Min        Binary = "Min"
	Rem        Binary = "Rem"
	Mod        Binary = "Mod"
	And        Binary = "And"
	Or         Binary = "Or"
	Xor        Binary = "Xor"
	ShiftLeft  Binary = "ShiftLeft"
	ShiftRight Binary = "ShiftRight"
)

// Binaries lists the binary operators.
var Binaries = []Binary{Add, Sub, Mul, Div, Pow, Max, Min, Rem, Mod, And, Or, Xor, ShiftLeft, ShiftRight}

var sizeArithmetic = map[Binary]func(d, e ir.Dim) ir.Dim{
	Add: ir.Dim.Add, Sub: ir.Dim.Sub, Mul: ir.Dim.Mul, Div: ir.Dim.Div,
}

func (op Binary) Name() string { return string(op) }

func (op Binary) Infer(n *ir.Node) []ir.Fact {
	in := operands(n, 2, 0)
	x, y := in[0], in[1]
	sameDType(x, y)
	switch op {
	case And, Or, Xor:
		bitwise.check("an operand", x)
	case ShiftLeft, ShiftRight:
		integers.check("an operand", x)
	default:
		numbers.check("an operand", x)
	}
	t := broadcast(x.DType, x, y)
	xs, ys, combine := stretched(x, t), stretched(y, t), sizeArithmetic[op]
	if xs == nil || ys == nil || combine == nil {
		return ir.Facts(t)
	}
	for i := range xs {
		xs[i] = combine(xs[i], ys[i])
	}
	return following(t, xs)
}

// Compare (x, y) tests two operands of one element type, which broadcast. Each test of a NaN is false.
type Compare string

// The comparisons.
const (
	Equal     Compare = "Equal"
	Less      Compare = "Less"
	LessEqual Compare = "LessEqual"
)

func (op Compare) Name() string { return string(op) }

func (op Compare) Infer(n *ir.Node) []ir.Fact {
	in := operands(n, 2, 0)
	sameDType(in[0], in[1])
	if op != Equal {
		numbers.check("an operand", in[0])
	}
	return ir.Facts(broadcast(tensor.Bool, in...))
}

// Where (condition, x, y) takes x where the condition holds, and y elsewhere. All three broadcast.
type Where struct{}

func (Where) Name() string { return "Where" }

func (Where) Infer(n *ir.Node) []ir.Fact {
	in := operands(n, 3, 0)
	condition, x, y := in[0], in[1], in[2]
	booleans.check("the condition", condition)
	sameDType(x, y)
	t := broadcast(x.DType, in...)
	if condition.Def == nil || condition.Def.Op != ir.Op(Equal) {
		return ir.Facts(t)
	}
	// Exporters guard each shape that they expand to with Where(Equal(shape, -1), 1, shape).
	left, right := stretched(condition.Def.Inputs[0], t), stretched(condition.Def.Inputs[1], t)
	xs, ys := stretched(x, t), stretched(y, t)
	if left == nil || right == nil || xs == nil || ys == nil {
		return ir.Facts(t)
	}
	for i := range xs {
		switch l, r := left[i], right[i]; {
		case l.Same(r):
		case l.Differs(r), l.NonNegative() && r.Static() && !r.NonNegative():
			xs[i] = ys[i]
		default:
			xs[i] = ir.Unknown
		}
	}
	return following(t, xs)
}

// Cast (x) converts each element. To a floating type it rounds once, to nearest even. From a floating to an
// integer type it truncates, saturates and takes NaN to 0. Between integer types it wraps.
type Cast struct {
	To       tensor.DType
	Saturate bool     // to a float8 type: what is too large becomes the largest value
	Rounding Rounding // to float8e8m0 alone: RoundUp, RoundDown or HalfUp
}

// Rounding says which of two neighbours a number goes to.
type Rounding string

// The roundings. The zero Rounding is an operator's default.
const (
	RoundUp   Rounding = "up"
	RoundDown Rounding = "down"
	HalfUp    Rounding = "half-up"
	HalfDown  Rounding = "half-down"
)

func (Cast) Name() string { return "Cast" }

func (op Cast) Infer(n *ir.Node) []ir.Fact {
	x := operands(n, 1, 0)[0]
	ir.Require(op.To.Valid(), "cannot cast to %v", op.To)
	return keeping(x.WithDType(op.To), x)
}

// Bitcast (x) reads each element's bits as another type of the same width. Every NaN is the one quiet NaN.
type Bitcast struct{ To tensor.DType }

func (Bitcast) Name() string { return "Bitcast" }

func (op Bitcast) Infer(n *ir.Node) []ir.Fact {
	x := operands(n, 1, 0)[0]
	ir.Require(op.To.Valid() && op.To != tensor.String && op.To.Bits() == x.DType.Bits(),
		"cannot read the bits of %v as %v", x.DType, op.To)
	return ir.Facts(x.WithDType(op.To))
}
