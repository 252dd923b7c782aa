package program

import (
	"fmt"
	"slices"

	"github.com/belay/belay/internal/fault"
	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/tensor"
)

// Shapes restricts the sizes that a list of inputs leaves open, as atc's gears or ranges do.
// The zero Shapes allows any.
type Shapes struct {
	Kind GearKind `json:"kind,omitempty"`
	// Gears holds the allowed choices. Each has a size for every open axis, in the order of inputs and axes,
	// whatever the Kind.
	Gears  [][]int `json:"gears,omitempty"`
	Ranges []Range `json:"ranges,omitempty"`
}

// GearKind says which of atc's flags gives the gears, and so which call of AscendCL selects one.
type GearKind string

// The kinds, named after the flags.
const (
	BatchGears GearKind = "dynamic_batch_size" // all open sizes of a gear are equal
	ImageGears GearKind = "dynamic_image_size" // the open sizes are height and width, in turn
	DimsGears  GearKind = "dynamic_dims"
)

// Range bounds the size of one axis of an input.
type Range struct {
	Input int `json:"input"`
	Axis  int `json:"axis"`
	Min   int `json:"min"`
	Max   int `json:"max"` // negative for no bound
}

// Check returns an error unless the values fit the ports and the restrictions.
func (s Shapes) Check(ports []Port, values []tensor.Value) error {
	if len(values) != len(ports) {
		return fault.Invalid("%d inputs were given, want %d", len(values), len(ports))
	}
	var open []int
	for i, port := range ports {
		if !Fits(port.Type, values[i]) {
			return fault.Invalid("input %q is %v, want %v", port.Name, values[i], port.Type)
		}
		if t, ok := values[i].(*tensor.Tensor); ok && s.Gears != nil {
			for axis, size := range port.Type.Shape {
				if !size.Static() {
					open = append(open, t.Shape()[axis])
				}
			}
		}
	}
	if s.Gears != nil && !slices.ContainsFunc(s.Gears, func(gear []int) bool { return slices.Equal(gear, open) }) {
		return fault.Invalid("the inputs' open sizes are %v, which is none of the gears compiled for: %v",
			open, s.Gears)
	}
	for _, r := range s.Ranges {
		t := values[r.Input].(*tensor.Tensor)
		if size := t.Shape()[r.Axis]; size < r.Min || r.Max >= 0 && size > r.Max {
			return fault.Invalid("input %q is %v, but axis %d was compiled for the range %v",
				ports[r.Input].Name, t, r.Axis, r)
		}
	}
	return nil
}

// String gives the bounds in atc's syntax.
func (r Range) String() string {
	if r.Max < 0 {
		return fmt.Sprintf("%d~", r.Min)
	}
	return fmt.Sprintf("%d~%d", r.Min, r.Max)
}

func (s Shapes) validate(ports []Port) error {
	for _, r := range s.Ranges {
		if r.Input < 0 || r.Input >= len(ports) || ports[r.Input].Type.Kind != ir.Tensor ||
			r.Axis < 0 || r.Axis >= ports[r.Input].Type.Rank() {
			return fmt.Errorf("a range is for axis %d of input %d, which has none", r.Axis, r.Input)
		}
	}
	return nil
}

// Fits reports whether a value has a type.
func Fits(t ir.Type, value tensor.Value) bool {
	switch v := value.(type) {
	case *tensor.Tensor:
		return t.Kind == ir.Tensor && t.Describes(v)
	case *tensor.Sequence:
		return v != nil && t.Kind == ir.Sequence &&
			!slices.ContainsFunc(v.Tensors, func(member *tensor.Tensor) bool { return !t.Describes(member) })
	case *tensor.Optional:
		return v != nil && t.Kind&ir.Optional != 0 && (v.Value == nil || Fits(t.WithKind(t.Kind&^ir.Optional), v.Value))
	}
	return false
}

// InGear returns the types that the ports have in a gear.
func InGear(ports []Port, gear []int) []ir.Type {
	types := make([]ir.Type, len(ports))
	for i, port := range ports {
		types[i] = port.Type
		for axis, size := range port.Type.Shape {
			if !size.Static() && len(gear) > 0 {
				types[i], gear = types[i].WithDim(axis, ir.Fixed(gear[0])), gear[1:]
			}
		}
	}
	return types
}
