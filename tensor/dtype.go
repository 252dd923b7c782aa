package tensor

import (
	"fmt"

	"github.com/belay/belay/internal/fault"
)

// DType is the type of a tensor's elements. The numbers are ONNX's.
type DType uint8

// The element types.
const (
	Undefined DType = iota
	Float32
	Uint8
	Int8
	Uint16
	Int16
	Int32
	Int64
	String
	Bool
	Float16
	Float64
	Uint32
	Uint64
	Complex64
	Complex128
	BFloat16
	Float8E4M3FN
	Float8E4M3FNUZ
	Float8E5M2
	Float8E5M2FNUZ
	Uint4
	Int4
	Float4E2M1
	Float8E8M0
	Uint2
	Int2
)

type class uint8

const (
	other class = iota
	floating
	signed
	unsigned
)

type dtypeFacts struct {
	name  string
	bits  int
	class class
}

var dtypes = [...]dtypeFacts{
	Undefined:      {"undefined", 0, other},
	Float32:        {"float32", 32, floating},
	Uint8:          {"uint8", 8, unsigned},
	Int8:           {"int8", 8, signed},
	Uint16:         {"uint16", 16, unsigned},
	Int16:          {"int16", 16, signed},
	Int32:          {"int32", 32, signed},
	Int64:          {"int64", 64, signed},
	String:         {"string", 0, other},
	Bool:           {"bool", 8, other},
	Float16:        {"float16", 16, floating},
	Float64:        {"float64", 64, floating},
	Uint32:         {"uint32", 32, unsigned},
	Uint64:         {"uint64", 64, unsigned},
	Complex64:      {"complex64", 64, other},
	Complex128:     {"complex128", 128, other},
	BFloat16:       {"bfloat16", 16, floating},
	Float8E4M3FN:   {"float8e4m3fn", 8, floating},
	Float8E4M3FNUZ: {"float8e4m3fnuz", 8, floating},
	Float8E5M2:     {"float8e5m2", 8, floating},
	Float8E5M2FNUZ: {"float8e5m2fnuz", 8, floating},
	Uint4:          {"uint4", 4, unsigned},
	Int4:           {"int4", 4, signed},
	Float4E2M1:     {"float4e2m1", 4, floating},
	Float8E8M0:     {"float8e8m0", 8, floating},
	Uint2:          {"uint2", 2, unsigned},
	Int2:           {"int2", 2, signed},
}

func (d DType) facts() dtypeFacts {
	if int(d) < len(dtypes) {
		return dtypes[d]
	}
	return dtypeFacts{name: fmt.Sprintf("dtype(%d)", d)}
}

func (d DType) String() string { return d.facts().name }

// Valid reports whether d is one of the element types, other than Undefined.
func (d DType) Valid() bool { return d != Undefined && int(d) < len(dtypes) }

// Bits returns the width of an element in a file, and 0 for String.
func (d DType) Bits() int { return d.facts().bits }

// Size returns the bytes that an element takes in memory, and 0 for String.
// A type narrower than a byte takes a whole one; Int4 and Int2 are sign-extended.
func (d DType) Size() int { return (d.Bits() + 7) / 8 }

// IsFloat reports whether d is a real floating type of any width.
func (d DType) IsFloat() bool { return d.facts().class == floating }

// IsInteger reports whether d is a signed or unsigned integer type.
func (d DType) IsInteger() bool { return d.IsSigned() || d.facts().class == unsigned }

// IsSigned reports whether d is a signed integer type.
func (d DType) IsSigned() bool { return d.facts().class == signed }

// MarshalText returns the type's name.
func (d DType) MarshalText() ([]byte, error) { return []byte(d.String()), nil }

// UnmarshalText sets d to the type that has the given name.
func (d *DType) UnmarshalText(name []byte) error {
	for i, facts := range dtypes {
		if facts.name == string(name) {
			*d = DType(i)
			return nil
		}
	}
	return fault.Invalid("%q is not an element type", name)
}
