package kernel

import (
	"math"
	"unsafe"
)

// The elementary functions. Unlike those of package math, they give the same bits on every CPU.
// docs/numerics.md has their bounds in units of the last place.

// Float is a type in which arithmetic is done.
type Float interface{ float32 | float64 }

func byWidth[T Float](x T, narrow func(float32) float32, wide func(float64) float64) T {
	if unsafe.Sizeof(x) == 4 {
		return T(narrow(float32(x)))
	}
	return T(wide(float64(x)))
}

func choose[T any](condition bool, a, b T) T {
	if condition {
		return a
	}
	return b
}

// Exp returns e^x.
func Exp[T Float](x T) T { return byWidth(x, exp32, exp64) }

// Log returns the natural logarithm of x.
func Log[T Float](x T) T { return byWidth(x, log32, log64) }

// Tanh returns the hyperbolic tangent of x.
func Tanh[T Float](x T) T { return byWidth(x, tanh32, tanh64) }

// Erf returns the error function of x.
func Erf[T Float](x T) T { return byWidth(x, erf32, erf64) }

// Sigmoid returns 1 / (1 + e^-x).
func Sigmoid[T Float](x T) T { return byWidth(x, sigmoid32, sigmoid64) }

// Softplus returns log(1 + e^x).
func Softplus[T Float](x T) T { return byWidth(x, softplus32, softplus64) }

// Sqrt returns the square root of x, correctly rounded.
func Sqrt[T Float](x T) T { return T(math.Sqrt(float64(x))) }

// Sin returns the sine of x.
func Sin[T Float](x T) T { return T(sin64(float64(x))) }

// Cos returns the cosine of x.
func Cos[T Float](x T) T { return T(cos64(float64(x))) }

// Tan returns the tangent of x.
func Tan[T Float](x T) T { return T(tan64(float64(x))) }

// Asin returns the arcsine of x.
func Asin[T Float](x T) T { return T(asin64(float64(x))) }

// Acos returns the arccosine of x.
func Acos[T Float](x T) T { return T(acos64(float64(x))) }

// Atan returns the arctangent of x.
func Atan[T Float](x T) T { return T(atan64(float64(x))) }

// Sinh returns the hyperbolic sine of x.
func Sinh[T Float](x T) T { return T(sinh64(float64(x))) }

// Cosh returns the hyperbolic cosine of x.
func Cosh[T Float](x T) T { return T(cosh64(float64(x))) }

// Asinh returns the inverse hyperbolic sine of x.
func Asinh[T Float](x T) T { return T(asinh64(float64(x))) }

// Acosh returns the inverse hyperbolic cosine of x.
func Acosh[T Float](x T) T { return T(acosh64(float64(x))) }

// Atanh returns the inverse hyperbolic tangent of x.
func Atanh[T Float](x T) T { return T(atanh64(float64(x))) }

// Pow returns x^y, with the special cases of IEEE 754. A square is x*x, and a float32 cube is x*x*x.
func Pow[T Float](x, y T) T {
	switch {
	case y == 2:
		return T(x * x)
	case y == 3 && unsafe.Sizeof(x) == 4:
		return T(T(x*x) * x)
	}
	return T(pow64(float64(x), float64(y)))
}
