package shapes

import (
	"cmp"
	"slices"

	"github.com/belay/belay/internal/fault"
	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/internal/program"
)

// Shape returns the input's sizes. One that may vary is unknown.
func (in Input) Shape() ir.Shape {
	shape := ir.UnknownShape(len(in.Sizes))
	for axis, size := range in.Sizes {
		if size.Min == size.Max {
			shape[axis] = ir.Fixed(size.Min)
		}
	}
	return shape
}

// ByName returns the shape of each input that s names.
func (s Spec) ByName() map[string]ir.Shape {
	shapes := make(map[string]ir.Shape, len(s.Inputs))
	for _, in := range s.Inputs {
		shapes[in.Name] = in.Shape()
	}
	return shapes
}

func (s Spec) index(name string) int {
	return slices.IndexFunc(s.Inputs, func(in Input) bool { return in.Name == name })
}

// Resolve returns the restrictions on the sizes that the ports, which have s's shapes, leave open.
func (s Spec) Resolve(ports []program.Port) (program.Shapes, error) {
	resolved := program.Shapes{Kind: s.Kind}
	for i, port := range ports {
		if at := s.index(port.Name); at >= 0 {
			for axis, size := range s.Inputs[at].Sizes {
				if size != Open && size.Min != size.Max {
					resolved.Ranges = append(resolved.Ranges,
						program.Range{Input: i, Axis: axis, Min: size.Min, Max: size.Max})
				}
			}
		}
	}
	if s.Kind == "" {
		return resolved, nil
	}
	if resolved.Ranges != nil {
		return resolved, fault.Invalid("gears and ranges exclude each other: write -1 for a size that the gears give")
	}
	columns, width, err := s.columns(ports)
	if err == nil {
		resolved.Gears, err = s.spread(columns, width)
	}
	return resolved, err
}

// columns says which of a gear's numbers each open axis takes, and how many numbers a gear has.
func (s Spec) columns(ports []program.Port) (columns []int, width int, err error) {
	var owners []int // of each open axis: its input's place in s
	for _, port := range ports {
		open := openAxes(port.Type)
		switch {
		case port.Type.Unranked || port.Type.Kind != ir.Tensor:
			return nil, 0, fault.Invalid("input %q is %v: gears need a shape for each input", port.Name, port.Type)
		case s.Kind == program.BatchGears && len(open) > 1, s.Kind == program.ImageGears &&
			len(open) != 0 && len(open) != 2:
			return nil, 0, fault.Invalid("input %q is %v, whose %d open sizes do not suit %s: give its shape, with -1 "+
				"just where the gears apply", port.Name, port.Type, len(open), s.Kind)
		}
		for i := range open {
			columns, width = append(columns, i), max(width, i+1)
			owners = append(owners, cmp.Or(s.index(port.Name)+1, len(s.Inputs)+1))
		}
	}
	if columns == nil {
		return nil, 0, fault.Invalid("no input has an open size for %s to give: write -1 in its shape", s.Kind)
	}
	if s.Kind != program.DimsGears {
		return columns, width, nil
	}
	for i, owner := range owners {
		columns[i] = 0
		for k, other := range owners {
			if tied := s.ModelOrder || other == owner; tied && k < i || !tied && other < owner {
				columns[i]++
			}
		}
	}
	return columns, len(columns), nil
}

func openAxes(t ir.Type) []int {
	var open []int
	for axis, size := range t.Shape {
		if !size.Static() {
			open = append(open, axis)
		}
	}
	return open
}

func (s Spec) spread(columns []int, width int) ([][]int, error) {
	if len(s.Gears) < 2 {
		return nil, fault.Invalid("%s has %d gears, and atc wants at least 2: give one shape as the input's own",
			s.Kind, len(s.Gears))
	}
	gears := make([][]int, len(s.Gears))
	for i, gear := range s.Gears {
		switch {
		case len(gear) != width || slices.Min(gear) < 1:
			return nil, fault.Invalid("%s has the gear %v, want %d positive sizes", s.Kind, gear, width)
		case slices.ContainsFunc(s.Gears[:i], func(earlier []int) bool { return slices.Equal(earlier, gear) }):
			return nil, fault.Invalid("%s has the gear %v twice", s.Kind, gear)
		}
		for _, column := range columns {
			gears[i] = append(gears[i], gear[column])
		}
	}
	return gears, nil
}
