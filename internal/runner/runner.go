// Package runner puts a program on one of the three backends.
package runner

import (
	"context"
	"errors"

	"github.com/belay/belay/ascend"
	"github.com/belay/belay/cpu_fallback"
	"github.com/belay/belay/internal/fault"
	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/internal/program"
	"github.com/belay/belay/sim"
	"github.com/belay/belay/tensor"
)

// Backend is what runs a program's device parts. Its host parts run on the engine whatever the backend.
type Backend string

// The backends.
const (
	Sim    Backend = "sim"    // the simulator, with the chip's numerics
	CPU    Backend = "cpu"    // the engine, with IEEE's
	Ascend Backend = "ascend" // a card
)

// Options say where and how to run. The zero Options simulate, on all cores.
type Options struct {
	Backend   Backend
	Threads   int
	MaxMemory int64
	Card      ascend.Options
	// Observer is as in cpu_fallback.Options. It is not shown what a card computes.
	Observer func(name string, origin ir.Origin) func(*tensor.Tensor) error
}

// Load makes p ready to run.
func Load(ctx context.Context, p *program.Program, o Options) (loaded program.Executable, err error) {
	defer fault.Recover(&err)
	switch o.Backend {
	case "", Sim, CPU:
		simulator := sim.New(sim.Options{Threads: o.Threads, MaxMemory: o.MaxMemory,
			IEEE: o.Backend == CPU, Observer: o.Observer})
		return p.Load(ctx, simulator, o.loadHost)
	case Ascend:
		return o.loadOnCard(ctx, p)
	}
	return nil, fault.Invalid("unknown backend %q, want %s, %s or %s", o.Backend, Sim, CPU, Ascend)
}

func (o Options) loadHost(part program.Part) (program.Executable, error) {
	return cpu_fallback.New(part.Host,
		cpu_fallback.Options{Threads: o.Threads, MaxMemory: o.MaxMemory, Observer: o.Observer})
}

func (o Options) loadOnCard(ctx context.Context, p *program.Program) (program.Executable, error) {
	if p.Chip == "" {
		return nil, fault.Invalid("the program was compiled for no chip, so a card cannot run it")
	}
	card, err := ascend.Open(o.Card)
	if err != nil {
		return nil, err
	}
	loaded, err := p.Load(ctx, card, o.loadHost)
	if err != nil {
		return nil, errors.Join(err, card.Close())
	}
	return onCard{loaded, card}, nil
}

// onCard is a program that holds a card open.
type onCard struct {
	program.Executable
	card *ascend.Backend
}

func (c onCard) Close() error { return errors.Join(c.Executable.Close(), c.card.Close()) }
