package compiler

import (
	"slices"

	"github.com/belay/belay/internal/aipp"
	"github.com/belay/belay/internal/fault"
	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/internal/program"
)

// attachAIPP has atc put AIPP before the one device part of a program, which then takes images.
func attachAIPP(p *program.Program, config *aipp.Config) (err error) {
	d := p.OnlyDevicePart()
	d.AIPP = &program.AIPP{Config: config.Text, Inputs: d.Inputs, Shapes: d.Shapes}
	if d.AIPP.ChannelsLast, err = config.ModelIsChannelsLast(d.Inputs); err != nil {
		return err
	}
	d.Inputs, d.Shapes, err = imageInputs(d.Inputs, d.Shapes, config)
	p.Inputs, p.Shapes = d.Inputs, d.Shapes
	return err
}

// imageInputs returns what a model's inputs, and their gears or ranges, become behind AIPP.
func imageInputs(
	inputs []program.Port, shapes program.Shapes, config *aipp.Config,
) ([]program.Port, program.Shapes, error) {
	images, err := config.Inputs(inputs)
	switch {
	case err != nil:
		return nil, shapes, err
	case shapes.Kind == program.DimsGears:
		return nil, shapes, fault.Invalid("%s and AIPP exclude each other, as in atc", shapes.Kind)
	case slices.ContainsFunc(shapes.Ranges, func(r program.Range) bool {
		return images[r.Input].Encoding != "" && r.Axis > 0
	}):
		return nil, shapes, fault.Unsupported(
			"the size of AIPP's images cannot have a range: use image-size gears, or -1")
	}
	shapes.Gears = slices.Clone(shapes.Gears)
	for i, gear := range shapes.Gears {
		inGear := slices.Clone(inputs)
		for k, t := range program.InGear(inputs, gear) {
			inGear[k].Type = t
		}
		if inGear, err = config.Inputs(inGear); err != nil {
			return nil, shapes, err
		}
		shapes.Gears[i] = openSizes(images, inGear)
	}
	return images, shapes, nil
}

// openSizes returns the sizes that settled has where ports leaves them open.
func openSizes(ports, settled []program.Port) (sizes []int) {
	for i, port := range ports {
		for axis, d := range port.Type.Shape {
			if size, _ := settled[i].Type.Shape[axis].Int(); !d.Static() {
				sizes = append(sizes, size)
			}
		}
	}
	return sizes
}

// assembleWithAIPP is Assemble for a model that takes images. AIPP belongs to one .om file's inputs,
// so in a program of several parts, and on the CPU, ordinary operators do the same arithmetic.
func assembleWithAIPP(g *ir.Graph, o Options) (*program.Program, error) {
	config := o.AIPP
	o.AIPP = nil
	p, err := Assemble(g, o)
	if err != nil {
		return nil, err
	}
	if p.OnlyDevicePart() != nil {
		return p, attachAIPP(p, config)
	}
	if o.Chip != "" {
		o.warn("the program is more than one device part, so ordinary operators do AIPP's work")
	}
	inputs, shapes, err := imageInputs(p.Inputs, p.Shapes, config)
	if err != nil {
		return nil, err
	}
	if g, err = config.Prepend(g); err != nil {
		return nil, err
	}
	o.Warn = nil // all has been said
	if p, err = split(g, shapes, o); err == nil {
		p.Inputs = inputs
	}
	return p, err
}
