// Package program holds a compiled program, its .belay file, and what a backend must offer to run it.
package program

import (
	"context"
	"slices"

	"github.com/belay/belay/internal/air"
	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/tensor"
)

// Program is a model compiled into parts, which run in order and pass values through numbered slots.
// Input i starts in slot i, and each other slot is filled by one part. A Program is not changed once made.
type Program struct {
	Chip        string `json:"chip,omitempty"` // empty where it was compiled for the CPU alone
	Precision   string `json:"precision,omitempty"`
	Inputs      []Port `json:"inputs"`
	Outputs     []Port `json:"outputs"`
	OutputSlots []int  `json:"output_slots"`
	Shapes      Shapes `json:"shapes,omitzero"`
	Parts       []Part `json:"parts"`
}

// Port is an input or an output.
type Port struct {
	Name string  `json:"name"`
	Type ir.Type `json:"type"`
	// Encoding is set where the port takes images for AIPP, to the input_format of its configuration.
	Encoding string `json:"encoding,omitempty"`
}

// Part is a piece of a program. It has just one of Host and Device.
type Part struct {
	Name    string      `json:"name"`
	Inputs  []int       `json:"inputs"`
	Outputs []int       `json:"outputs"`
	Host    *ir.Graph   `json:"-"` // of core operators
	Device  *DevicePart `json:"device,omitempty"`
}

// DevicePart is a graph of GE operators, as the bytes that ship.
type DevicePart struct {
	Name     string   `json:"-"`
	Chip     string   `json:"-"`
	Inputs   []Port   `json:"inputs"`
	Outputs  []Port   `json:"outputs"`
	Shapes   Shapes   `json:"shapes,omitzero"`
	AIPP     *AIPP    `json:"aipp,omitempty"`
	ATCFlags []string `json:"atc_flags,omitempty"` // tuning flags, as --name=value
	// ATCFiles holds the text of each tuning flag that names a file, by the flag's name.
	ATCFiles map[string]string `json:"atc_files,omitempty"`

	Air     []byte            `json:"-"`
	Weights map[string][]byte `json:"-"` // files that Air refers to, by their path from it
	OM      []byte            `json:"-"` // what atc made of Air, or nil
}

// Backend runs device parts.
type Backend interface {
	Load(ctx context.Context, part *DevicePart) (Executable, error)
}

// Executable is a part that is ready to run. Run is safe for concurrent use, and does not change its inputs.
type Executable interface {
	Run(ctx context.Context, inputs []tensor.Value) ([]tensor.Value, error)
	Close() error
}

// Ports returns the inputs and the outputs of a graph.
func Ports(g *ir.Graph) (inputs, outputs []Port) {
	inputs, outputs = make([]Port, len(g.Inputs)), make([]Port, len(g.Outputs))
	for i, v := range g.Inputs {
		inputs[i] = Port{Name: v.Name, Type: v.Type}
	}
	for i, v := range g.Outputs {
		outputs[i] = Port{Name: g.OutputNames[i], Type: v.Type}
	}
	return inputs, outputs
}

// Whole returns the program that is one part, with the given ports.
func Whole(part Part, inputs, outputs []Port) *Program {
	part.Inputs, part.Outputs = slots(0, len(inputs)), slots(len(inputs), len(outputs))
	return &Program{Inputs: inputs, Outputs: outputs, OutputSlots: part.Outputs, Parts: []Part{part}}
}

func slots(first, count int) []int {
	all := make([]int, count)
	for i := range all {
		all[i] = first + i
	}
	return all
}

// Ports returns the part's inputs and outputs.
func (p Part) Ports() (inputs, outputs []Port) {
	if p.Device != nil {
		return p.Device.Inputs, p.Device.Outputs
	}
	return Ports(p.Host)
}

// OnlyDevicePart returns the device part that is the whole program, with the program's own ports; or nil.
func (p *Program) OnlyDevicePart() *DevicePart {
	if len(p.Parts) != 1 || !slices.Equal(p.Parts[0].Inputs, slots(0, len(p.Inputs))) ||
		!slices.Equal(p.Parts[0].Outputs, p.OutputSlots) {
		return nil
	}
	return p.Parts[0].Device
}

// Name gives each of a run's results its output's name.
func (p *Program) Name(results []tensor.Value) []tensor.Named {
	named := make([]tensor.Named, len(results))
	for i, v := range results {
		named[i] = tensor.Named{Name: p.Outputs[i].Name, Value: v}
	}
	return named
}

// Graph returns the part's graph: of core operators on the host, and of GE's on the device.
func (p Part) Graph() (*ir.Graph, error) {
	if p.Device == nil {
		return p.Host, nil
	}
	return air.Decode(p.Device.Air, air.Weights(p.Device.Weights).Read)
}
