package plan

import (
	"bytes"
	"unsafe"

	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/tensor"
)

// A value is a numeric tensor in memory that a run manages, or a box. The zero value is an absent operand.
type value struct {
	dtype tensor.DType
	shape []int // never changed
	data  []byte
	box   tensor.Value // a tensor of strings, a sequence or an optional; never changed
}

func valueOf(v tensor.Value) value {
	if t, ok := v.(*tensor.Tensor); ok && t.DType() != tensor.String {
		data := t.Bytes()
		return value{dtype: t.DType(), shape: t.Shape(), data: data[:len(data):len(data)]}
	}
	return value{box: v}
}

func (v *value) present() bool { return v.dtype != tensor.Undefined || v.box != nil }

// public returns v as a tensor.Value that shares its memory, and nil if v is absent.
func (v *value) public() tensor.Value {
	if v.dtype == tensor.Undefined {
		return v.box
	}
	return v.tensor()
}

// tensor returns a value that is known to be a tensor, sharing its memory.
func (v *value) tensor() *tensor.Tensor {
	if v.box != nil {
		return v.box.(*tensor.Tensor)
	}
	t, err := tensor.FromBytes(v.dtype, v.data, v.shape...)
	if err != nil {
		panic(err)
	}
	return t
}

// constant returns a copy of v that outlives the run.
func (v *value) constant() *ir.Value {
	kept := *v
	kept.data = bytes.Clone(v.data)
	return ir.Const(kept.tensor())
}

// typeWithin returns the type of v, which is known to have the declared one.
func (v *value) typeWithin(declared ir.Type) ir.Type {
	switch {
	case declared.Kind != ir.Tensor:
		return declared
	case v.box != nil:
		return ir.TypeOf(v.tensor())
	}
	return ir.TensorType(v.dtype, ir.ShapeOf(v.shape...))
}

// isStatic reports whether v is a numeric tensor of known shape, and so can have a place in planned memory.
func isStatic(v *ir.Value) bool {
	return v.Kind == ir.Tensor && !v.Unranked && v.DType != tensor.String && v.Shape.Static()
}

func sameMemory(a, b []byte) bool { return unsafe.SliceData(a) == unsafe.SliceData(b) }
