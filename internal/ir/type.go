package ir

import (
	"slices"

	"github.com/belay/belay/internal/fault"
	"github.com/belay/belay/tensor"
)

// Kind says what holds the elements of a value.
type Kind uint8

// A Kind is Tensor, or either or both of the others.
const (
	Tensor   Kind = 0
	Sequence Kind = 1 // of tensors; the type's shape is that of each
	Optional Kind = 2
)

// Type is what is known of a value before it is computed.
type Type struct {
	Kind     Kind
	DType    tensor.DType
	Shape    Shape // empty if Unranked; never changed once the Type is made
	Unranked bool
}

// TensorType returns the type of a tensor of known rank.
func TensorType(dtype tensor.DType, shape Shape) Type { return Type{DType: dtype, Shape: shape} }

// UnrankedType returns the type of a tensor of unknown rank.
func UnrankedType(dtype tensor.DType) Type { return Type{DType: dtype, Unranked: true} }

// TypeOf returns the type of t.
func TypeOf(t *tensor.Tensor) Type { return TensorType(t.DType(), ShapeOf(t.Shape()...)) }

// Rank returns the number of axes, or -1 if that is unknown.
func (t Type) Rank() int {
	if t.Unranked {
		return -1
	}
	return len(t.Shape)
}

// Dim returns the size of an axis, counted from the end if negative; Unknown if the rank is.
func (t Type) Dim(axis int) Dim {
	if t.Unranked {
		return Unknown
	}
	if axis < -len(t.Shape) || axis >= len(t.Shape) {
		Abort(fault.Invalid("%v has no axis %d", t, axis))
	}
	return t.Shape[(axis+len(t.Shape))%len(t.Shape)]
}

// Count returns the number of elements.
func (t Type) Count() Dim {
	if t.Unranked {
		return Unknown
	}
	return t.Shape.Count()
}

// Static returns the sizes of a plain tensor, if all are numbers.
func (t Type) Static() ([]int, bool) {
	if t.Unranked || t.Kind != Tensor {
		return nil, false
	}
	return t.Shape.Ints()
}

// WithDType returns t with another element type.
func (t Type) WithDType(dtype tensor.DType) Type {
	t.DType = dtype
	return t
}

// WithKind returns t with another kind.
func (t Type) WithKind(kind Kind) Type {
	t.Kind = kind
	return t
}

// WithDim returns t with another size on one axis. An unranked type stays as it is.
func (t Type) WithDim(axis int, size Dim) Type {
	if !t.Unranked {
		t.Shape = slices.Clone(t.Shape)
		t.Shape[axis] = size
	}
	return t
}

// Equal reports whether t and u say the same.
func (t Type) Equal(u Type) bool {
	return t.Kind == u.Kind && t.DType == u.DType && t.Unranked == u.Unranked && slices.Equal(t.Shape, u.Shape)
}

// Admits reports whether a value could have both types.
func (t Type) Admits(u Type) bool {
	return t.Kind == u.Kind && t.DType == u.DType &&
		(t.Unranked || u.Unranked || slices.EqualFunc(t.Shape, u.Shape, func(d, e Dim) bool { return !d.Differs(e) }))
}

// Describes reports whether x has t's element type, and sizes that t allows.
func (t Type) Describes(x *tensor.Tensor) bool {
	return x != nil && x.DType() == t.DType && (t.Unranked ||
		slices.EqualFunc(t.Shape, x.Shape(), func(d Dim, size int) bool { return !d.Differs(Fixed(size)) }))
}

// Join returns what is known of a value that has either type. It aborts if their kinds or elements differ.
func (t Type) Join(u Type) Type {
	Require(t.Kind == u.Kind && t.DType == u.DType, "a value is both %v and %v", t, u)
	if t.Unranked || t.Rank() != u.Rank() {
		return UnrankedType(t.DType).WithKind(t.Kind)
	}
	t.Shape = slices.Clone(t.Shape)
	for i, d := range u.Shape {
		if t.Shape[i] != d {
			t.Shape[i] = Unknown
		}
	}
	return t
}

// String gives the text form, as in float32[batch,3,?], int64[*] or sequence<bool[]>.
func (t Type) String() string {
	text := t.DType.String() + t.Shape.String()
	if t.Unranked {
		text = t.DType.String() + "[*]"
	}
	if t.Kind&Sequence != 0 {
		text = "sequence<" + text + ">"
	}
	if t.Kind&Optional != 0 {
		text = "optional<" + text + ">"
	}
	return text
}
