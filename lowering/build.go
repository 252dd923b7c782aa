package lowering

import (
	"math"
	"slices"

	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/internal/ops"
	"github.com/belay/belay/tensor"
)

// This file holds the small pieces that rules are made of. Each folds to a constant where it can.

// cast returns x in the given type, or nil if x is absent.
func (e emitter) cast(x *ir.Value, dtype tensor.DType) *ir.Value {
	if x == nil || x.DType == dtype {
		return x
	}
	return e.add(ops.Cast{To: dtype}, x)
}

// reshape gives x fixed sizes, of which one may be -1.
func (e emitter) reshape(x *ir.Value, sizes ...int) *ir.Value {
	return e.add(ops.Reshape{AllowZero: true}, x, ir.Ints(sizes...))
}

// reshapeTo gives x the sizes that the vectors hold, end to end.
func (e emitter) reshapeTo(x *ir.Value, vectors ...*ir.Value) *ir.Value {
	return e.add(ops.Reshape{AllowZero: true}, x, e.join(vectors...))
}

func (e emitter) join(vectors ...*ir.Value) *ir.Value { return e.add(ops.Concat{}, vectors...) }

// scalar returns x, which has one element or is absent, without axes.
func (e emitter) scalar(x *ir.Value) *ir.Value {
	if x == nil {
		return nil
	}
	return e.reshape(x)
}

// vector returns x, a scalar or a vector, as a vector.
func (e emitter) vector(x *ir.Value) *ir.Value {
	if x == nil || x.Rank() == 1 {
		return x
	}
	return e.reshape(x, -1)
}

// longs returns x, a scalar or a vector of integers, as an int64 vector.
func (e emitter) longs(x *ir.Value) *ir.Value { return e.cast(e.vector(x), tensor.Int64) }

// shape returns x's sizes.
func (e emitter) shape(x *ir.Value) *ir.Value { return e.add(ops.Shape{}, x) }

// sizes returns x's sizes on the given axes.
func (e emitter) sizes(x *ir.Value, axes ...int) *ir.Value {
	dims := make(ir.Shape, len(axes))
	for i, axis := range axes {
		dims[i] = x.Dim(axis)
	}
	if sizes, static := dims.Ints(); static {
		return ir.Ints(sizes...)
	}
	return e.add(ops.Gather{}, e.shape(x), ir.Ints(axes...))
}

// size returns x's size on one axis, as a scalar.
func (e emitter) size(x *ir.Value, axis int) *ir.Value { return e.scalar(e.sizes(x, axis)) }

// element returns one element of a vector, as a scalar.
func (e emitter) element(vector *ir.Value, i int) *ir.Value {
	return e.add(ops.Gather{}, vector, ir.Int(i))
}

// upTo returns 0, 1, ... below a scalar.
func (e emitter) upTo(limit *ir.Value) *ir.Value {
	return e.add(ops.Range{}, ir.Int(0), limit, ir.Int(1))
}

// along reshapes a vector to lie along one of rank axes.
func (e emitter) along(vector *ir.Value, axis, rank int) *ir.Value {
	sizes := slices.Repeat([]int{1}, rank)
	sizes[axis] = -1
	return e.reshape(vector, sizes...)
}

// reverse turns x round on one axis.
func (e emitter) reverse(x *ir.Value, axis int) *ir.Value {
	return e.add(ops.Slice{}, x, ir.Ints(-1), ir.Ints(math.MinInt64), ir.Ints(axis), ir.Ints(-1))
}

// filled returns a constant whose elements are all one number.
func filled(dtype tensor.DType, value float64, sizes ...int) *ir.Value {
	count, err := tensor.Count(sizes)
	if err != nil {
		ir.Abort(err)
	}
	return ir.Const(tensor.FromFloats(dtype, slices.Repeat([]float64{value}, count), sizes...))
}

// allAre reports whether each of the numbers is the given one.
func allAre(numbers []int, want int) bool {
	for _, n := range numbers {
		if n != want {
			return false
		}
	}
	return true
}

// axisOf returns an axis of x as GE takes it in an operand.
func axisOf(x *ir.Value, axis ops.Axis) *ir.Value {
	return ir.Scalar(tensor.Int32, float64(axis.Of(x.Type)))
}

// requireRanked declines unless the values' ranks are known.
func requireRanked(values ...*ir.Value) {
	for _, v := range values {
		if v != nil && v.Unranked {
			decline(fixShapes, "the rank of an operand is not known until it runs")
		}
	}
}

// fixedSizes returns x's sizes from one axis on, and declines unless they are known.
func fixedSizes(x *ir.Value, first int, what string) []int {
	requireRanked(x)
	sizes, static := x.Shape[first:].Ints()
	if !static {
		decline(fixShapes, "%s needs fixed sizes, and has %v", what, x.Shape)
	}
	return sizes
}
