package ops

import (
	"math"

	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/internal/lists"
	"github.com/belay/belay/tensor"
)

// The functions of this file build small, common pieces of graph. Each works at an unknown rank too.

// Wide returns the type that arithmetic on dtype is done in: float32 for a narrower floating type.
func Wide(dtype tensor.DType) tensor.DType {
	if dtype.IsFloat() && dtype != tensor.Float64 {
		return tensor.Float32
	}
	return dtype
}

// CastTo returns x in the given type, or nil if x is absent.
func CastTo(b *ir.Builder, x *ir.Value, dtype tensor.DType) *ir.Value {
	if x == nil || x.DType == dtype {
		return x
	}
	return b.Add(Cast{To: dtype}, x)
}

// Widen returns x in the type that arithmetic on it is done in.
func Widen(b *ir.Builder, x *ir.Value) *ir.Value { return CastTo(b, x, Wide(x.DType)) }

// Like returns a constant scalar of x's element type.
func Like(x *ir.Value, value float64) *ir.Value { return ir.Scalar(x.DType, value) }

// SizeOf returns the size of one of x's axes, as a vector of one element.
func SizeOf(b *ir.Builder, x *ir.Value, axis int) *ir.Value {
	if size, static := x.Dim(axis).Int(); static {
		return ir.Ints(size)
	}
	return b.Add(Gather{}, b.Add(Shape{}, x), ir.Ints(int(Axis(axis).Of(x.Type))))
}

// AxesFrom returns the vector of x's axes from first to the last.
func AxesFrom(b *ir.Builder, x *ir.Value, first Axis) *ir.Value {
	switch {
	case !x.Unranked && first < 0:
		return ir.Ints(lists.Range(first.In(x.Rank()), x.Rank())...)
	case !x.Unranked:
		return ir.Ints(lists.Range(int(first), x.Rank())...)
	case first < 0:
		ir.Require(first >= -ir.MaxRank, "axis %d is out of range", first)
		return ir.Ints(lists.Range(int(first), 0)...)
	}
	rank := b.Add(Reshape{}, b.Add(Shape{}, b.Add(Shape{}, x)), ir.Ints())
	return b.Add(Range{}, ir.Int(int(first)), rank, ir.Int(1))
}

// Along reshapes a vector so that it broadcasts along one of x's axes.
func Along(b *ir.Builder, vector, x *ir.Value, axis Axis) *ir.Value {
	axes := AxesFrom(b, x, axis.Of(x.Type))
	if named, known := axes.Ints(); known {
		sizes := []int{-1}
		for range len(named) - 1 {
			sizes = append(sizes, 1)
		}
		return b.Add(Reshape{}, vector, ir.Ints(sizes...))
	}
	later := b.Add(Slice{}, axes, ir.Ints(1), ir.Ints(math.MaxInt64))
	ones := b.Add(Expand{}, ir.Int(1), b.Add(Shape{}, later))
	return b.Add(Reshape{}, vector, b.Add(Concat{}, ir.Ints(-1), ones))
}

// narrowed returns the one result of a composite, in the type of its operand x.
func narrowed(b *ir.Builder, y, x *ir.Value) []*ir.Value { return []*ir.Value{CastTo(b, y, x.DType)} }
