package plain

import (
	"math"

	"github.com/belay/belay/internal/kernel"
	"github.com/belay/belay/internal/ops"
	"github.com/belay/belay/tensor"
)

// unaryFunc returns the meaning of op for elements of dtype, whose work type is T.
func unaryFunc[T number](op ops.Unary, dtype tensor.DType) func(T) T {
	switch op {
	case ops.Neg:
		return func(x T) T { return -x }
	case ops.Sign:
		return sign[T]
	case ops.Relu:
		return func(x T) T {
			if x < 0 {
				return 0
			}
			return x
		}
	case ops.Abs:
		if dtype.IsSigned() {
			return func(x T) T { return max(x, -x) }
		} else if dtype.IsInteger() {
			return func(x T) T { return x }
		}
	case ops.Not:
		if dtype == tensor.Bool {
			return func(x T) T { return 1 - x }
		}
		return func(x T) T { return -x - 1 }
	}
	if dtype == tensor.Float64 {
		return any(floatUnary[float64](op)).(func(T) T)
	}
	return any(floatUnary[float32](op)).(func(T) T)
}

func sign[T number](x T) T {
	one := T(1)
	switch {
	case x > 0:
		return one
	case x < 0:
		return -one
	}
	return x
}

func floatUnary[T kernel.Float](op ops.Unary) func(T) T {
	exact := func(f func(float64) float64) func(T) T { return func(x T) T { return T(f(float64(x))) } }
	return map[ops.Unary]func(T) T{
		ops.Abs: exact(math.Abs), ops.Floor: exact(math.Floor), ops.Ceil: exact(math.Ceil),
		ops.Round: exact(math.RoundToEven), ops.Reciprocal: func(x T) T { return 1 / x }, ops.Sqrt: kernel.Sqrt[T],
		ops.Exp: kernel.Exp[T], ops.Log: kernel.Log[T], ops.Erf: kernel.Erf[T],
		ops.Sigmoid: kernel.Sigmoid[T], ops.Softplus: kernel.Softplus[T],
		ops.Sin: kernel.Sin[T], ops.Cos: kernel.Cos[T], ops.Tan: kernel.Tan[T],
		ops.Asin: kernel.Asin[T], ops.Acos: kernel.Acos[T], ops.Atan: kernel.Atan[T],
		ops.Sinh: kernel.Sinh[T], ops.Cosh: kernel.Cosh[T], ops.Tanh: kernel.Tanh[T],
		ops.Asinh: kernel.Asinh[T], ops.Acosh: kernel.Acosh[T], ops.Atanh: kernel.Atanh[T],
	}[op]
}

// binaryFunc returns the meaning of op for elements of dtype, whose work type is T.
// The caller rules out an integer divisor of zero.
func binaryFunc[T number](op ops.Binary, dtype tensor.DType) func(x, y T) T {
	switch op {
	case ops.Add:
		return func(x, y T) T { return x + y }
	case ops.Sub:
		return func(x, y T) T { return x - y }
	case ops.Mul:
		return func(x, y T) T { return x * y }
	case ops.Div:
		return func(x, y T) T { return x / y }
	case ops.Max:
		return func(x, y T) T { return max(x, y) }
	case ops.Min:
		return func(x, y T) T { return min(x, y) }
	case ops.Mod:
		rem := binaryFunc[T](ops.Rem, dtype)
		return func(x, y T) T {
			r := rem(x, y)
			if r != 0 && (r < 0) != (y < 0) {
				return r + y
			}
			return r
		}
	}
	return byWork[any](dtype, floatBinary[float32](op), floatBinary[float64](op),
		integerBinary[int64](op, dtype.Bits()), integerBinary[uint64](op, dtype.Bits())).(func(x, y T) T)
}

func floatBinary[T kernel.Float](op ops.Binary) func(x, y T) T {
	if op == ops.Pow {
		return kernel.Pow[T]
	}
	return func(x, y T) T { return T(math.Mod(float64(x), float64(y))) }
}

func integerBinary[T integer](op ops.Binary, width int) func(x, y T) T {
	switch op {
	case ops.Pow:
		return integerPower[T]
	case ops.And:
		return func(x, y T) T { return x & y }
	case ops.Or:
		return func(x, y T) T { return x | y }
	case ops.Xor:
		return func(x, y T) T { return x ^ y }
	case ops.ShiftLeft:
		return func(x, y T) T { return x << uint64(y) }
	case ops.ShiftRight:
		return func(x, y T) T {
			if uint64(y) >= uint64(width) {
				return 0
			}
			return x >> uint64(y)
		}
	}
	return func(x, y T) T { return x % y }
}

// integerPower wraps. Under a negative exponent it truncates, so all but 1 and -1 give 0.
func integerPower[T integer](x, y T) T {
	if y < 0 && x != 1 && x+1 != 0 {
		return 0
	}
	power := T(1)
	for exponent := uint64(y); exponent != 0; exponent >>= 1 {
		if exponent&1 != 0 {
			power *= x
		}
		x *= x
	}
	return power
}
