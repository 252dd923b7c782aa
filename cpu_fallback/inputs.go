package cpu_fallback

import (
	"slices"

	"github.com/belay/belay/internal/fault"
	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/tensor"
)

// admit checks the inputs against their declarations, and returns them in the form that plans take.
func admit(declared []*ir.Value, inputs []tensor.Value) ([]tensor.Value, error) {
	if len(inputs) != len(declared) {
		return nil, fault.Invalid("%d inputs were given, want %d", len(inputs), len(declared))
	}
	admitted := inputs
	for i, want := range declared {
		v, ok := conform(inputs[i], want.Type)
		if !ok {
			return nil, fault.Invalid("input %q is %v, want %v", want.Name, inputs[i], want.Type)
		}
		if v != inputs[i] {
			admitted = slices.Clone(admitted)
			admitted[i] = v
		}
	}
	return admitted, nil
}

// conform returns v as a value of the given type, if it can be one. An optional may be given as its contents.
func conform(v tensor.Value, want ir.Type) (tensor.Value, bool) {
	if want.Kind&ir.Optional != 0 {
		if optional, ok := v.(*tensor.Optional); ok && optional != nil {
			v = optional.Value
		}
		if v == nil {
			return &tensor.Optional{}, true
		}
		contents, ok := conform(v, want.WithKind(want.Kind&^ir.Optional))
		return &tensor.Optional{Value: contents}, ok
	}
	switch v := v.(type) {
	case *tensor.Tensor:
		return v, want.Kind == ir.Tensor && want.Describes(v)
	case *tensor.Sequence:
		if v == nil || want.Kind != ir.Sequence ||
			slices.ContainsFunc(v.Tensors, func(t *tensor.Tensor) bool { return !want.Describes(t) }) {
			return nil, false
		}
		// A run appends to a sequence in place where it has room.
		return &tensor.Sequence{DType: want.DType, Tensors: slices.Clip(v.Tensors)}, true
	}
	return nil, false
}
