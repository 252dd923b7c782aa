// Package sim is the simulated backend. It runs the very .air bytes that would go to a card, and sees nothing
// else of the model: it states each GE operator in core operators, and runs those with the chip's numerics.
//
// The bits are the same on every host. They have not been compared with a card's.
//
// Like the other layers, it works in internal types. Programs outside this module use the package belay.
package sim

import (
	"context"

	"github.com/belay/belay/cpu_fallback"
	"github.com/belay/belay/internal/aipp"
	"github.com/belay/belay/internal/air"
	"github.com/belay/belay/internal/fault"
	"github.com/belay/belay/internal/ge"
	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/internal/program"
	"github.com/belay/belay/internal/soc"
	"github.com/belay/belay/tensor"
)

// Options configure the simulator. Threads, MaxMemory and Observer are as in cpu_fallback.Options.
type Options struct {
	Threads   int
	MaxMemory int64

	// IEEE lets float16 overflow to infinity even on a chip that saturates.
	IEEE bool
	// Saturate does the reverse, as a card of the A2 or A3 family can be told to.
	Saturate bool

	// Observer sees tensors under their names in the user's model, or for a .air file of another tool
	// under those of its nodes.
	Observer func(name string, origin ir.Origin) func(*tensor.Tensor) error
}

// New returns a backend that simulates the chip that each part was compiled for.
func New(o Options) program.Backend { return backend(o) }

type backend Options

func (s backend) Load(ctx context.Context, part *program.DevicePart) (program.Executable, error) {
	if err := context.Cause(ctx); err != nil {
		return nil, err
	}
	chip, err := soc.Lookup(part.Chip)
	if err != nil {
		return nil, err
	}
	g, err := Graph(part)
	if err != nil {
		return nil, err
	}
	engine, err := cpu_fallback.New(g, cpu_fallback.Options{
		Threads: s.Threads, MaxMemory: s.MaxMemory, Observer: s.Observer,
		Saturate: s.Saturate || chip.Saturates() && !s.IEEE,
	})
	if err != nil {
		return nil, err
	}
	inputs := part.Inputs
	if inputs == nil {
		inputs, _ = program.Ports(g)
	}
	return &executable{engine, inputs, part.Shapes}, nil
}

// Graph returns what the simulator runs for a part: its meaning in core operators.
func Graph(part *program.DevicePart) (*ir.Graph, error) {
	g, err := air.Decode(part.Air, air.Weights(part.Weights).Read)
	if err != nil {
		return nil, err
	}
	if part.Outputs != nil && (len(part.Inputs) != len(g.Inputs) || len(part.Outputs) != len(g.Outputs)) {
		return nil, fault.Invalid("part %q has %d inputs and %d outputs, but its .air graph has %d and %d",
			part.Name, len(part.Inputs), len(part.Outputs), len(g.Inputs), len(g.Outputs))
	}
	if g, err = ge.ToCore(g); err != nil || part.AIPP == nil {
		return g, err
	}
	config, err := aipp.Parse(part.AIPP.Config)
	if err != nil {
		return nil, err
	}
	config.ChannelsLast = part.AIPP.ChannelsLast
	if g, err = (ir.Rewriter{Inputs: program.InGear(part.AIPP.Inputs, nil)}).Rewrite(g); err != nil {
		return nil, err
	}
	return config.Prepend(g)
}

type executable struct {
	*cpu_fallback.Engine
	inputs []program.Port
	shapes program.Shapes
}

// Run refuses, as a card would, sizes that are outside the part's gears or ranges.
func (e *executable) Run(ctx context.Context, inputs []tensor.Value) ([]tensor.Value, error) {
	if err := e.shapes.Check(e.inputs, inputs); err != nil {
		return nil, err
	}
	return e.Engine.Run(ctx, inputs)
}
