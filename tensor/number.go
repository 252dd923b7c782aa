package tensor

import (
	"fmt"

	"github.com/belay/belay/internal/minifloat"
)

var narrowFormats = map[DType]minifloat.Format{
	Float16: minifloat.Float16, BFloat16: minifloat.BFloat16, Float4E2M1: minifloat.E2M1,
	Float8E4M3FN: minifloat.E4M3FN, Float8E4M3FNUZ: minifloat.E4M3FNUZ,
	Float8E5M2: minifloat.E5M2, Float8E5M2FNUZ: minifloat.E5M2FNUZ,
}

// Float returns element i, counted in row-major order, of a floating, integer or Bool tensor.
func (t *Tensor) Float(i int) float64 {
	switch {
	case t.dtype == Float32:
		return float64(Data[float32](t)[i])
	case t.dtype == Float64:
		return Data[float64](t)[i]
	case t.dtype == Float8E8M0:
		return float64(minifloat.DecodeE8M0(t.data[i]))
	case t.dtype == Uint64:
		return float64(Data[uint64](t)[i])
	case !t.dtype.IsFloat():
		return float64(t.Int(i))
	case t.dtype.Size() == 2:
		return float64(narrowFormats[t.dtype].Decode(Data[uint16](t)[i]))
	}
	return float64(narrowFormats[t.dtype].Decode(uint16(t.data[i])))
}

// Int returns element i, counted in row-major order, of an integer or Bool tensor. Uint64 wraps.
func (t *Tensor) Int(i int) int64 {
	switch t.dtype {
	case Int64, Uint64:
		return Data[int64](t)[i]
	case Int32:
		return int64(Data[int32](t)[i])
	case Uint32:
		return int64(Data[uint32](t)[i])
	case Int16:
		return int64(Data[int16](t)[i])
	case Uint16:
		return int64(Data[uint16](t)[i])
	case Int8, Int4, Int2:
		return int64(int8(t.data[i]))
	case Uint8, Uint4, Uint2, Bool:
		return int64(t.data[i])
	}
	panic(fmt.Sprintf("tensor.Int: the elements are %v", t.dtype))
}

// FromFloats returns a tensor of the given floating, integer or Bool type that holds values.
// A floating type rounds them to nearest even; for another they must be values of that type.
// It panics on Float8E8M0, which has no such rounding, and unless values fills the shape.
func FromFloats(dtype DType, values []float64, shape ...int) *Tensor {
	t := New(dtype, len(values)).Reshape(shape...)
	format, narrow := narrowFormats[dtype]
	for i, x := range values {
		switch {
		case dtype == Float32:
			Data[float32](t)[i] = float32(x)
		case dtype == Float64:
			Data[float64](t)[i] = x
		case narrow:
			t.setBits(i, uint64(format.Encode(x, false)))
		case dtype.IsSigned():
			t.setBits(i, uint64(int64(x)))
		case dtype.IsInteger() || dtype == Bool:
			t.setBits(i, uint64(x))
		default:
			panic(fmt.Sprintf("tensor.FromFloats: the elements are %v", dtype))
		}
	}
	return t
}

func (t *Tensor) setBits(i int, bits uint64) {
	size := t.dtype.Size()
	for b := range size {
		t.data[i*size+b] = byte(bits >> (8 * b))
	}
}
