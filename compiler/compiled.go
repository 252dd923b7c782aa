package compiler

import (
	"cmp"
	"slices"

	"github.com/belay/belay/compiler/internal/onnx"
	"github.com/belay/belay/internal/air"
	"github.com/belay/belay/internal/fault"
	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/internal/program"
	"github.com/belay/belay/internal/soc"
)

// readAir returns the program whose one part is a .air file.
func readAir(data []byte, readWeights func(path string) ([]byte, error)) (*program.Program, error) {
	d := &program.DevicePart{Name: "device0", Air: data, Weights: map[string][]byte{}}
	g, err := air.Decode(data, func(path string) (weights []byte, err error) {
		d.Weights[path], err = readWeights(path)
		return d.Weights[path], err
	})
	if err != nil {
		return nil, err
	}
	d.Inputs, d.Outputs = program.Ports(g)
	p := program.Whole(program.Part{Name: d.Name, Device: d}, d.Inputs, d.Outputs)
	p.Chip = air.Chip(data)
	return p, nil
}

// mistakenForAir says what a file is that the reader of .air files could make nothing of, or returns nil.
func mistakenForAir(data []byte) error {
	const nameField = 0x0a // with which a .air file starts, and so one that is cut short
	if len(data) > 0 && data[0] == nameField {
		return nil
	}
	if _, err := onnx.Parse(data, ""); err == nil {
		return fault.Invalid("this is an ONNX model, not a .air graph: give the file a name that ends in .onnx")
	}
	return onnx.Lookalike(data)
}

// adopt returns a compiled model's program, unless the options ask for another.
func (m *Model) adopt(o Options) (*program.Program, error) {
	p := *m.compiled
	if o.Precision != "" && string(o.Precision) != p.Precision || o.Keep != nil || o.Frames {
		o.warn("this model runs as it was compiled: precision, kept types and the form of loops are not changed")
	}
	retyped := slices.ContainsFunc(p.Outputs, func(port program.Port) bool {
		return cmp.Or(o.OutputTypes[port.Name], o.OutputTypes[""], port.Type.DType) != port.Type.DType
	})
	if o.Outputs != nil || len(o.InputTypes) > 0 || retyped {
		return nil, fault.Invalid("the outputs and types of a compiled model cannot be changed: give the .onnx file")
	}
	inputs, err := narrowPorts(p.Inputs, o)
	switch {
	case err != nil:
		return nil, err
	case m.bare:
		return retarget(p, inputs, o)
	case o.Chip != "" && p.Chip != "" && o.Chip != p.Chip:
		return nil, fault.Invalid("the program was compiled for %s, not %s: compile the .onnx file again",
			p.Chip, o.Chip)
	case o.Shapes.Kind != "" || o.AIPP != nil:
		return nil, fault.Invalid("the gears and the AIPP of a compiled program cannot be changed: give the .onnx file")
	case o.NoFallback && slices.ContainsFunc(p.Parts, func(part program.Part) bool { return part.Device == nil }):
		return nil, fault.Unsupported("the program has host parts, which are not allowed")
	}
	return &p, nil
}

// retarget gives a .air file's program its chip and its shapes.
func retarget(p program.Program, inputs []program.Port, o Options) (*program.Program, error) {
	shapes, err := o.Shapes.Resolve(inputs)
	p.Chip, p.Inputs, p.Shapes = cmp.Or(o.Chip, p.Chip, soc.Default), inputs, shapes
	d := *p.Parts[0].Device
	d.Chip, d.Inputs, d.Shapes, d.ATCFlags, d.ATCFiles = p.Chip, inputs, shapes, o.ATCFlags, o.ATCFiles
	p.Parts = slices.Clone(p.Parts)
	p.Parts[0].Device = &d
	if err == nil && o.AIPP != nil {
		err = attachAIPP(&p, o.AIPP)
	}
	return &p, err
}

// narrowPorts returns the ports with the shapes of the options, which may settle sizes but not change them.
func narrowPorts(ports []program.Port, o Options) ([]program.Port, error) {
	ports = slices.Clone(ports)
	for _, in := range o.Shapes.Inputs {
		at := slices.IndexFunc(ports, func(p program.Port) bool { return p.Name == in.Name })
		if at < 0 {
			return nil, fault.Invalid("the model has no input %q", in.Name)
		}
		declared := ports[at].Type
		t := ir.TensorType(declared.DType, in.Shape()).WithKind(declared.Kind)
		if !declared.Admits(t) {
			return nil, fault.Invalid("input %q has shape %v, want %v", in.Name, t.Shape, declared.Shape)
		}
		for axis, size := range declared.Shape {
			if t.Shape[axis] == ir.Unknown {
				t.Shape[axis] = size
			}
		}
		ports[at].Type = t
	}
	return ports, nil
}
