package onnx

import (
	"math"
	"slices"

	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/internal/lists"
	"github.com/belay/belay/internal/ops"
	"github.com/belay/belay/tensor"
)

// builder gives short names to the pieces of graph that rules are made of. A size is an int64 vector of one
// element, and is a constant wherever it is known, so one expansion serves static and dynamic shapes.
type builder struct{ *ir.Builder }

func one(v *ir.Value) []*ir.Value { return []*ir.Value{v} }

// present drops absent operands from the end.
func present(operands ...*ir.Value) []*ir.Value {
	for operands[len(operands)-1] == nil {
		operands = operands[:len(operands)-1]
	}
	return operands
}

// rank returns x's rank, for a rule that cannot do without it.
func rank(x *ir.Value) int {
	if x.Unranked {
		unsupported("the rank of %q is not known before the model runs; give the shapes of the model's inputs", x.Name)
	}
	return x.Rank()
}

// assumeRank returns x with the only rank that is valid for it. Another is an error at run time.
func (b builder) assumeRank(x *ir.Value, rank int) *ir.Value {
	return b.Add(ops.Transpose{Perm: upTo(rank)}, x)
}

// fixed returns the size of an axis, for a rule that needs it as a number.
func fixed(x *ir.Value, axis int) int {
	size, static := x.Dim(axis).Int()
	if !static {
		unsupported("axis %d of %q (%v) must have a known size; give the shapes of the model's inputs",
			axis, x.Name, x.Type)
	}
	return size
}

// constantInts returns the elements of an operand that must be a constant.
func constantInts(v *ir.Value, role string) []int {
	ints, known := v.Ints()
	if !known {
		unsupported("%s must be a constant integer tensor", role)
	}
	return ints
}

func upTo(n int) []int { return lists.Range(0, n) }

func ones(n int) []int { return slices.Repeat([]int{1}, n) }

func zeroOf(dtype tensor.DType) *ir.Value { return ir.Const(tensor.New(dtype)) }

func truth(value bool) *ir.Value { return ir.Const(tensor.Of([]bool{value})) }

func (b builder) add(x, y *ir.Value) *ir.Value { return b.Add(ops.Add, x, y) }
func (b builder) sub(x, y *ir.Value) *ir.Value { return b.Add(ops.Sub, x, y) }
func (b builder) mul(x, y *ir.Value) *ir.Value { return b.Add(ops.Mul, x, y) }
func (b builder) div(x, y *ir.Value) *ir.Value { return b.Add(ops.Div, x, y) }

func (b builder) equal(x, y *ir.Value) *ir.Value  { return b.Add(ops.Equal, x, y) }
func (b builder) less(x, y *ir.Value) *ir.Value   { return b.Add(ops.Less, x, y) }
func (b builder) atMost(x, y *ir.Value) *ir.Value { return b.Add(ops.LessEqual, x, y) }

func (b builder) where(condition, x, y *ir.Value) *ir.Value {
	return b.Add(ops.Where{}, condition, x, y)
}

// plus returns x+number, in x's type.
func (b builder) plus(x *ir.Value, number float64) *ir.Value {
	if number == 0 {
		return x
	}
	return b.add(x, ops.Like(x, number))
}

// times returns x*number, in x's type.
func (b builder) times(x *ir.Value, number float64) *ir.Value {
	if number == 1 {
		return x
	}
	return b.mul(x, ops.Like(x, number))
}

// addAny returns x plus each term that is present, in x's type.
func (b builder) addAny(x *ir.Value, terms ...*ir.Value) *ir.Value {
	for _, term := range terms {
		if term != nil {
			x = b.add(x, b.cast(term, x.DType))
		}
	}
	return x
}

func (b builder) cast(x *ir.Value, dtype tensor.DType) *ir.Value {
	return ops.CastTo(b.Builder, x, dtype)
}

func (b builder) int64s(x *ir.Value) *ir.Value { return b.cast(x, tensor.Int64) }

// widen returns x in the type that arithmetic on it is done in.
func (b builder) widen(x *ir.Value) *ir.Value { return ops.Widen(b.Builder, x) }

// real is like widen, but takes integers to float64.
func (b builder) real(x *ir.Value) *ir.Value {
	if x.DType.IsInteger() {
		return b.cast(x, tensor.Float64)
	}
	ir.Require(x.DType.IsFloat(), "an operand is %v, want a number type", x.Type)
	return b.widen(x)
}

// narrow returns the one result of a rule, in the type of its operand x.
func (b builder) narrow(y, x *ir.Value) []*ir.Value { return one(b.cast(y, x.DType)) }

func (b builder) shape(x *ir.Value) *ir.Value { return b.Add(ops.Shape{}, x) }

func (b builder) size(x *ir.Value, axis int) *ir.Value { return ops.SizeOf(b.Builder, x, axis) }

// toEnd is a bound past the end of any axis.
const toEnd = math.MaxInt64

// sizes returns the sizes of x's axes from first up to, but without, last.
func (b builder) sizes(x *ir.Value, first, last int) *ir.Value {
	return b.slice(b.shape(x), 0, first, last)
}

// product returns the size that is the product of a vector of sizes.
func (b builder) product(sizes *ir.Value) *ir.Value {
	elements, counted := sizes.Elements()
	if !counted {
		return b.reduce(ops.ReduceProd, sizes, true, 0)
	}
	product := ir.Ints(1)
	for i := range elements {
		if factor := b.element(sizes, i); i == 0 {
			product = factor
		} else {
			product = b.mul(product, factor)
		}
	}
	return product
}

// element returns one element of a vector, as a vector.
func (b builder) element(vector *ir.Value, i int) *ir.Value {
	return b.Add(ops.Gather{}, vector, ir.Ints(i))
}

// pick returns one slice of x, without the axis.
func (b builder) pick(x *ir.Value, axis, i int) *ir.Value {
	return b.Add(ops.Gather{Axis: ops.Axis(axis).Of(x.Type)}, x, ir.Int(i))
}

// vector joins its parts, each an int, an []int or an int64 vector.
func (b builder) vector(parts ...any) *ir.Value {
	values := mapEach(parts, func(part any) *ir.Value {
		switch part := part.(type) {
		case int:
			return ir.Ints(part)
		case []int:
			return ir.Ints(part...)
		}
		return part.(*ir.Value)
	})
	if len(values) == 0 {
		return ir.Ints()
	}
	return b.concat(0, values...)
}

// reshape takes the parts of the shape as vector does. A size of 0 is 0.
func (b builder) reshape(x *ir.Value, shape ...any) *ir.Value {
	return b.Add(ops.Reshape{AllowZero: true}, x, b.vector(shape...))
}

// expand takes the parts of the shape as vector does.
func (b builder) expand(x *ir.Value, shape ...any) *ir.Value {
	return b.Add(ops.Expand{}, x, b.vector(shape...))
}

// scalar returns the one element of x at rank 0, or nil if x is absent.
func (b builder) scalar(x *ir.Value) *ir.Value {
	if x == nil || x.Rank() == 0 {
		return x
	}
	return b.reshape(x)
}

// flatten returns x as a matrix, whose columns are the axes from the given one on.
func (b builder) flatten(x *ir.Value, axis int) *ir.Value {
	return b.reshape(x, b.product(b.sizes(x, 0, axis)), b.product(b.sizes(x, axis, toEnd)))
}

func (b builder) squeeze(x *ir.Value, axes ...int) *ir.Value {
	return b.Add(ops.Squeeze{}, x, ir.Ints(axes...))
}

func (b builder) unsqueeze(x *ir.Value, axes ...int) *ir.Value {
	if len(axes) == 0 {
		return x
	}
	return b.Add(ops.Unsqueeze{}, x, ir.Ints(axes...))
}

func (b builder) transpose(x *ir.Value, perm ...int) *ir.Value {
	if !x.Unranked && slices.Equal(perm, upTo(x.Rank())) {
		return x
	}
	return b.Add(ops.Transpose{Perm: perm}, x)
}

// moveAxis returns x with the axis from at the position to.
func (b builder) moveAxis(x *ir.Value, from, to int) *ir.Value {
	if from == to {
		return x
	}
	from, to = ops.Axis(from).In(rank(x)), ops.Axis(to).In(rank(x))
	return b.transpose(x, slices.Insert(slices.Delete(upTo(x.Rank()), from, from+1), to, from)...)
}

func (b builder) concat(axis int, parts ...*ir.Value) *ir.Value {
	if len(parts) == 1 {
		return parts[0]
	}
	return b.Add(ops.Concat{Axis: ops.Axis(axis).Of(parts[0].Type)}, parts...)
}

// stack joins parts along a new axis.
func (b builder) stack(axis int, parts ...*ir.Value) *ir.Value {
	return b.concat(axis, mapEach(parts, func(part *ir.Value) *ir.Value { return b.unsqueeze(part, axis) })...)
}

// slice takes part of an axis. Each bound is an int or a size.
func (b builder) slice(x *ir.Value, axis int, start, end any) *ir.Value {
	return b.Add(ops.Slice{}, x, b.vector(start), b.vector(end), ir.Ints(axis))
}

// stride takes every step-th position of an axis from start on.
func (b builder) stride(x *ir.Value, axis, start int, step any) *ir.Value {
	return b.Add(ops.Slice{}, x, ir.Ints(start), ir.Ints(toEnd), ir.Ints(axis), b.vector(step))
}

func (b builder) reverse(x *ir.Value, axis int) *ir.Value {
	return b.Add(ops.Slice{}, x, ir.Ints(-1), ir.Ints(-toEnd), ir.Ints(axis), ir.Ints(-1))
}

// fit crops an axis, or extends it at the end with a value that may be absent, to the given size.
func (b builder) fit(x *ir.Value, axis int, size, value *ir.Value) *ir.Value {
	axis = ops.Axis(axis).In(rank(x))
	if wanted, _ := size.Elements(); len(wanted) == 1 && wanted[0].Same(x.Dim(axis)) {
		return x
	}
	pads := b.vector(make([]int, x.Rank()+axis), b.sub(size, b.size(x, axis)), make([]int, x.Rank()-axis-1))
	return b.Add(ops.Pad{}, x, pads, value)
}

// iota returns 0, 1, ... up to but without a size.
func (b builder) iota(size *ir.Value) *ir.Value {
	return b.Add(ops.Range{}, ir.Int(0), b.scalar(size), ir.Int(1))
}

// positions returns the numbers of the positions on one of x's axes, shaped to broadcast along it.
func (b builder) positions(x *ir.Value, axis int) *ir.Value {
	return b.along(b.iota(b.size(x, axis)), x, axis)
}

// along reshapes a vector so that it broadcasts along one of x's axes.
func (b builder) along(vector, x *ir.Value, axis int) *ir.Value {
	return ops.Along(b.Builder, vector, x, ops.Axis(axis))
}

func (b builder) reduce(kind ops.ReduceKind, x *ir.Value, keepDims bool, axes ...int) *ir.Value {
	return b.Add(ops.Reduce{Kind: kind, KeepDims: keepDims}, x, ir.Ints(axes...))
}

func (b builder) axesFrom(x *ir.Value, first int) *ir.Value {
	return ops.AxesFrom(b.Builder, x, ops.Axis(first))
}

// reduceAll reduces x to a scalar.
func (b builder) reduceAll(kind ops.ReduceKind, x *ir.Value) *ir.Value {
	return b.Add(ops.Reduce{Kind: kind}, x, b.axesFrom(x, 0))
}

// repeat builds a loop of a given number of trips. The body returns the next state, then what is to be stacked.
func (b builder) repeat(
	trips *ir.Value, state []*ir.Value, body func(b builder, trip *ir.Value, state []*ir.Value) []*ir.Value,
) []*ir.Value {
	inputs := append([]*ir.Value{b.scalar(trips), nil}, state...)
	return b.Control(ops.Loop{}, inputs, func(inner *ir.Builder, params []*ir.Value) []*ir.Value {
		return append(one(truth(true)), body(builder{inner}, params[0], params[1:])...)
	})
}
