package belay

import (
	"context"
	"errors"
	"runtime"

	"github.com/belay/belay/ascend"
	"github.com/belay/belay/compiler"
	"github.com/belay/belay/internal/fault"
	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/internal/program"
	"github.com/belay/belay/tensor"
)

// Program is a compiled model. It is safe for concurrent use.
// It may map the files that it was read from, which must not be written to while it or a Session of it is in use.
type Program struct {
	compiled *program.Program
	source   *Program // whose memory it shares, if any
}

// Port is an input or an output of a program.
type Port struct {
	Name  string
	DType tensor.DType
	// Shape has -1 for a size that is not fixed, and is nil where the rank is not.
	Shape []int
	// Sequence and Optional say what holds the tensors, if anything.
	Sequence, Optional bool
}

// Compile compiles the ONNX model in a file. It takes a .air or a .belay file too, which stays as it was compiled.
func Compile(path string, options Options) (*Program, error) {
	model, err := compiler.Open(path, compiler.Limits(options.Limits))
	if err != nil {
		return nil, err
	}
	return compile(model, options)
}

// CompileBytes is Compile for an ONNX model or a .belay program in memory, which must not change afterwards.
func CompileBytes(data []byte, options Options) (*Program, error) {
	model, err := compiler.Parse(data, compiler.Limits(options.Limits))
	if err != nil {
		return nil, err
	}
	return compile(model, options)
}

// Open reads a .belay or a .air file.
func Open(path string) (*Program, error) {
	model, err := compiler.Open(path, compiler.Limits{})
	if err != nil {
		return nil, err
	}
	if model.Compiled() == nil {
		return nil, errors.Join(fault.Invalid("%s is an ONNX model, not a program: compile it", path), model.Close())
	}
	return compile(model, Options{})
}

func compile(model *compiler.Model, options Options) (*Program, error) {
	internal, err := options.internal()
	p := &Program{}
	if err == nil {
		p.compiled, err = model.Compile(internal)
	}
	if err != nil {
		return nil, errors.Join(err, model.Close())
	}
	runtime.AddCleanup(p, func(m *compiler.Model) { _ = m.Close() }, model)
	return p, nil
}

// WithOM returns the program with the .om file of each device part, so that it loads where atc is not installed.
// It needs CANN, but no card. The empty route is ATC.
func (p *Program) WithOM(ctx context.Context, route Route) (*Program, error) {
	compiled, err := ascend.Compile(ctx, p.compiled, ascend.Options{Route: ascend.Route(route)})
	if err != nil {
		return nil, err
	}
	return &Program{compiled, p}, nil
}

// Save writes the program as a .belay file or, if it is one device part and the path ends so, as a .air file,
// or after [Program.WithOM] as a .om file.
// The same program gives the same bytes. If it fails, an earlier file stays whole.
func (p *Program) Save(path string) error {
	defer runtime.KeepAlive(p)
	return p.compiled.Save(context.Background(), path)
}

// Chip returns the name of the chip that the program is for, which is empty if it is for the CPU.
func (p *Program) Chip() string { return p.compiled.Chip }

// Inputs returns the program's inputs, in the model's order.
func (p *Program) Inputs() []Port { return ports(p.compiled.Inputs) }

// Outputs returns the program's outputs, in the model's order.
func (p *Program) Outputs() []Port { return ports(p.compiled.Outputs) }

func ports(internal []program.Port) []Port {
	all := make([]Port, len(internal))
	for i, port := range internal {
		t := port.Type
		all[i] = Port{Name: port.Name, DType: t.DType, Sequence: t.Kind&ir.Sequence != 0,
			Optional: t.Kind&ir.Optional != 0}
		if !t.Unranked {
			all[i].Shape = make([]int, t.Rank())
		}
		for axis, d := range t.Shape {
			size, static := d.Int()
			if !static {
				size = -1
			}
			all[i].Shape[axis] = size
		}
	}
	return all
}
