package onnxpb

import (
	"unsafe"

	"github.com/belay/belay/internal/fault"
)

// ElemType is what this package needs of tensor.DType, which it cannot import.
type ElemType interface {
	Bits() int
	IsSigned() bool
	String() string
}

// The two element types whose values need more than their width to be read.
const (
	stringType = 8
	boolType   = 9
)

// Shape returns the sizes of the axes, unchecked.
func (x *TensorProto) Shape() []int {
	shape := make([]int, len(x.GetDims()))
	for i, size := range x.GetDims() {
		shape[i] = int(size)
	}
	return shape
}

// Strings returns the count elements of a string tensor.
func (x *TensorProto) Strings(count int) ([]string, error) {
	if len(x.GetStringData()) != count {
		return nil, fault.Invalid("shape %v needs %d strings, but there are %d",
			x.GetDims(), count, len(x.GetStringData()))
	}
	text := make([]string, count)
	for i, s := range x.GetStringData() {
		text[i] = string(s)
	}
	return text, nil
}

// Elements returns the count elements of a numeric tensor as package tensor keeps them, from
// whichever field holds them. The result shares that field's memory where it can.
func (x *TensorProto) Elements(t ElemType, count int) ([]byte, error) {
	data, bits := x.stored(t.Bits()), t.Bits()
	if want := StoredSize(t, count); len(data) != want {
		return nil, fault.Invalid("%v%v needs %d bytes of data, but there are %d", t, x.GetDims(), want, len(data))
	}
	if bits >= 8 && x.GetDataType() != boolType {
		return data, nil
	}
	elements := make([]byte, count)
	for i := range elements {
		top := data[i*bits/8] << (8 - bits - i*bits%8)
		switch {
		case x.GetDataType() == boolType:
			elements[i] = min(top, 1)
		case t.IsSigned():
			elements[i] = byte(int8(top) >> (8 - bits))
		default:
			elements[i] = top >> (8 - bits)
		}
	}
	return elements, nil
}

// StoredSize returns the bytes that count elements take in a file.
func StoredSize(t ElemType, count int) int {
	if t.Bits() >= 8 {
		return count * (t.Bits() / 8)
	}
	return (count*t.Bits() + 7) / 8
}

// stored returns the elements as raw_data would hold them.
func (x *TensorProto) stored(bits int) []byte {
	switch {
	case len(x.GetRawData()) > 0:
		return x.GetRawData()
	case len(x.GetFloatData()) > 0:
		return lowBytes(x.GetFloatData(), 4)
	case len(x.GetDoubleData()) > 0:
		return lowBytes(x.GetDoubleData(), 8)
	case len(x.GetInt64Data()) > 0:
		return lowBytes(x.GetInt64Data(), 8)
	case len(x.GetUint64Data()) > 0:
		return lowBytes(x.GetUint64Data(), (bits+7)/8)
	}
	return lowBytes(x.GetInt32Data(), (bits+7)/8)
}

// lowBytes returns the first width bytes of each value, on a little-endian host.
func lowBytes[T int32 | int64 | uint64 | float32 | float64](values []T, width int) []byte {
	size := int(unsafe.Sizeof(T(0)))
	all := unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(values))), len(values)*size)
	if width >= size {
		return all
	}
	low := make([]byte, 0, len(values)*width)
	for i := range values {
		low = append(low, all[i*size:i*size+width]...)
	}
	return low
}

// NewTensor returns the message for a tensor, which has either elements or text. It shares the elements
// unless they have to be packed.
func NewTensor[D interface {
	~uint8
	ElemType
}](name string, t D, shape []int, elements []byte, text []string) *TensorProto {
	x := &TensorProto{DataType: new(int32(t))}
	if name != "" {
		x.Name = &name
	}
	for _, size := range shape {
		x.Dims = append(x.Dims, int64(size))
	}
	switch bits := t.Bits(); {
	case t == stringType:
		for _, s := range text {
			x.StringData = append(x.StringData, []byte(s))
		}
	case bits >= 8:
		x.RawData = elements
	default:
		x.RawData = make([]byte, StoredSize(t, len(elements)))
		for i, e := range elements {
			x.RawData[i*bits/8] |= e & (1<<bits - 1) << (i * bits % 8)
		}
	}
	return x
}
