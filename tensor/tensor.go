// Package tensor holds the values that go into and come out of a model, and reads and writes their files.
package tensor

import (
	"bytes"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"unsafe"

	"github.com/belay/belay/internal/fault"
)

// maxCount bounds the elements of a tensor, so that no size in bytes can overflow.
const maxCount = 1 << 56

// Tensor is a dense, row-major array. belay never writes to one that it was given.
type Tensor struct {
	dtype   DType
	shape   []int
	data    []byte
	strings []string
}

// Element is a Go type through which a tensor's elements can be seen.
type Element interface {
	float32 | float64 | int8 | int16 | int32 | int64 | uint8 | uint16 | uint32 | uint64 |
		bool | complex64 | complex128 | string
}

var dtypeOfKind = map[reflect.Kind]DType{
	reflect.Float32: Float32, reflect.Float64: Float64, reflect.Bool: Bool, reflect.String: String,
	reflect.Int8: Int8, reflect.Int16: Int16, reflect.Int32: Int32, reflect.Int64: Int64,
	reflect.Uint8: Uint8, reflect.Uint16: Uint16, reflect.Uint32: Uint32, reflect.Uint64: Uint64,
	reflect.Complex64: Complex64, reflect.Complex128: Complex128,
}

// Count returns the number of elements of a shape, or an error if a size is negative or the sizes
// other than zero multiply to more than 2^56.
func Count(shape []int) (int, error) {
	product, empty := 1, false
	for _, size := range shape {
		switch {
		case size < 0:
			return 0, fault.Invalid("shape %v has a negative size", slices.Clone(shape)) // so shape stays on the stack
		case size == 0:
			empty = true
		case size > maxCount/product:
			return 0, fault.Unsupported("shape %v is past the limit of 2^56 elements", slices.Clone(shape))
		default:
			product *= size
		}
	}
	if empty {
		return 0, nil
	}
	return product, nil
}

// New returns a tensor of zeros. Like make, it panics on an impossible size.
func New(dtype DType, shape ...int) *Tensor {
	count, err := Count(shape)
	if err != nil {
		panic(err)
	}
	t := &Tensor{dtype: dtype, shape: slices.Clone(shape)}
	if dtype == String {
		t.strings = make([]string, count)
	} else {
		t.data = alignedBytes(count * dtype.Size())
	}
	return t
}

// Of returns a tensor that shares data. It panics unless data has as many elements as the shape;
// with no sizes, the shape is a scalar's.
func Of[T Element](data []T, shape ...int) *Tensor {
	if count, err := Count(shape); err != nil || count != len(data) {
		panic(fmt.Sprintf("tensor.Of: %d elements for shape %v", len(data), shape))
	}
	t := &Tensor{dtype: dtypeOfKind[reflect.TypeFor[T]().Kind()], shape: slices.Clone(shape)}
	if text, ok := any(data).([]string); ok {
		t.strings = text
	} else {
		t.data = unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(data))), len(data)*t.dtype.Size())
	}
	return t
}

// FromBytes returns a tensor that shares data, which holds little-endian elements of dtype.Size bytes.
// The data need not be aligned: amd64 and arm64 read it either way.
func FromBytes(dtype DType, data []byte, shape ...int) (*Tensor, error) {
	count, err := Count(shape)
	if err != nil {
		return nil, err
	}
	if dtype.Size() == 0 {
		return nil, fault.Invalid("a %v tensor cannot be made of raw bytes", dtype)
	}
	if want := count * dtype.Size(); len(data) != want {
		return nil, fault.Invalid("%d bytes for %v%v, want %d", len(data), dtype, shape, want)
	}
	return &Tensor{dtype: dtype, shape: slices.Clone(shape), data: data}, nil
}

func alignedBytes(n int) []byte {
	words := make([]uint64, (n+7)/8)
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(words))), n)
}

// Data returns t's elements, shared, as a slice of any T of the elements' size: so the bits of a
// Float16 tensor are Data[uint16]. It panics if the sizes differ.
func Data[T Element](t *Tensor) []T {
	if text, ok := any(&t.strings).(*[]T); ok && t.dtype == String {
		return *text
	}
	var element T
	if _, text := any(element).(string); text || int(unsafe.Sizeof(element)) != t.dtype.Size() {
		panic(fmt.Sprintf("tensor.Data: %v seen as %T", t.dtype, element))
	}
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(t.data))), t.Len())
}

// DType returns the type of the elements.
func (t *Tensor) DType() DType { return t.dtype }

// Shape returns the size of each axis. The caller must not change it.
func (t *Tensor) Shape() []int { return t.shape }

// Len returns the number of elements.
func (t *Tensor) Len() int {
	if t.dtype == String {
		return len(t.strings)
	}
	return len(t.data) / t.dtype.Size()
}

// Bytes returns the elements' memory, shared, and nil for a String tensor.
func (t *Tensor) Bytes() []byte { return t.data }

// Strings returns the elements of a String tensor, shared, and nil for any other.
func (t *Tensor) Strings() []string { return t.strings }

// Reshape returns a tensor of another shape that shares t's elements. It panics if their number differs.
func (t *Tensor) Reshape(shape ...int) *Tensor {
	if count, err := Count(shape); err != nil || count != t.Len() {
		panic(fmt.Sprintf("tensor.Reshape: %v to %v", t.shape, shape))
	}
	return &Tensor{dtype: t.dtype, shape: slices.Clone(shape), data: t.data, strings: t.strings}
}

// Clone returns a copy that shares nothing with t.
func (t *Tensor) Clone() *Tensor {
	clone := New(t.dtype, t.shape...)
	copy(clone.data, t.data)
	copy(clone.strings, t.strings)
	return clone
}

// Equal reports whether t and u have the same type, shape and bits.
func (t *Tensor) Equal(u *Tensor) bool {
	if t == nil || u == nil {
		return t == u
	}
	return t.dtype == u.dtype && slices.Equal(t.shape, u.shape) &&
		bytes.Equal(t.data, u.data) && slices.Equal(t.strings, u.strings)
}

// String describes t without its elements, as in float32[1,3,224,224].
func (t *Tensor) String() string {
	return t.dtype.String() + strings.ReplaceAll(fmt.Sprint(t.shape), " ", ",")
}
