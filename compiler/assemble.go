package compiler

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/belay/belay/internal/air"
	"github.com/belay/belay/internal/fault"
	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/internal/program"
	"github.com/belay/belay/lowering"
)

// Assemble makes a program of a core graph.
func Assemble(g *ir.Graph, o Options) (*program.Program, error) {
	if o.AIPP != nil {
		return assembleWithAIPP(g, o)
	}
	inputs, _ := program.Ports(g)
	shapes, err := o.Shapes.Resolve(inputs)
	if err != nil {
		return nil, err
	}
	if err := checkGears(g, inputs, shapes); err != nil {
		return nil, err
	}
	return split(g, shapes, o)
}

// split divides a core graph into the parts of a program.
func split(g *ir.Graph, shapes program.Shapes, o Options) (*program.Program, error) {
	inputs, outputs := program.Ports(g)
	p := program.Whole(program.Part{Name: "host0", Host: g}, inputs, outputs)
	p.Shapes = shapes
	if o.Chip == "" {
		return p, nil
	}
	lowered, err := Lower(g, o)
	if err != nil {
		return nil, err
	}
	if err := reportHost(lowered.HostNodes(), o); err != nil {
		return nil, err
	}
	p.Chip, p.Precision = o.Chip, string(cmp.Or(o.Precision, lowering.FP16))
	p.Parts, p.OutputSlots = make([]program.Part, len(lowered.Parts)), lowered.Outputs
	for i, part := range lowered.Parts {
		if p.Parts[i], err = encode(part, i, o); err != nil {
			return nil, err
		}
	}
	// Gears and ranges speak of the model's inputs. A part of several is compiled for any shape.
	if device := p.OnlyDevicePart(); device != nil {
		device.Shapes = p.Shapes
	}
	if err := p.Validate(); err != nil {
		return nil, fault.Internal("%w", err)
	}
	return p, nil
}

func encode(part lowering.Part, index int, o Options) (program.Part, error) {
	encoded := program.Part{Inputs: slices.Clone(part.Inputs), Outputs: slices.Clone(part.Outputs)}
	if !part.Device {
		encoded.Name, encoded.Host = fmt.Sprintf("host%d", index), part.Graph
		return encoded, nil
	}
	encoded.Name = fmt.Sprintf("device%d", index)
	d := &program.DevicePart{Name: encoded.Name, Chip: o.Chip, ATCFlags: o.ATCFlags, ATCFiles: o.ATCFiles}
	d.Inputs, d.Outputs = program.Ports(part.Graph)
	var err error
	d.Air, d.Weights, err = air.Encode(part.Graph, air.Options{Name: d.Name, Chip: o.Chip, Frames: o.Frames})
	encoded.Device = d
	return encoded, err
}
