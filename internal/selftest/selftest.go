// Package selftest runs a small graph for each GE operator on a backend, beside the simulator.
package selftest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/belay/belay/ascend"
	"github.com/belay/belay/internal/air"
	"github.com/belay/belay/internal/fault"
	"github.com/belay/belay/internal/ge"
	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/internal/program"
	"github.com/belay/belay/internal/runner"
	"github.com/belay/belay/internal/soc"
	"github.com/belay/belay/tensor"
)

// Options say what to test.
type Options struct {
	Backend runner.Backend
	Card    ascend.Options
	Chip    string // by default the card's

	Operators []string // by default, all that belay emits
	All       bool     // those that it only reads too

	Jobs     int                   // the graphs that are compiled at once
	Progress func(done, total int) // may be nil
}

// ieeeChip is the chip that the CPU is compared with by default: it does not saturate.
const ieeeChip = "Ascend910B1"

// Run tests each example for which the chip has kernels. Its error is for what keeps any from being tried.
func Run(ctx context.Context, o Options) (report *Report, err error) {
	report = &Report{Backend: o.Backend, Simulated: true, Host: runtime.GOOS + "/" + runtime.GOARCH}
	switch o.Backend {
	case runner.CPU:
		o.Chip = cmp.Or(o.Chip, ieeeChip)
	case runner.Ascend:
		// Held open, the card is not reset between graphs.
		var card *ascend.Backend
		if card, err = ascend.Open(o.Card); err != nil {
			return nil, err
		}
		defer func() { err = errors.Join(err, card.Close()) }()
		if o.Chip = cmp.Or(o.Chip, card.Chip()); o.Chip != card.Chip() {
			return nil, fault.Invalid("the test is for %s, but the card is an %s", o.Chip, card.Chip())
		}
		report.Simulated, report.CANN, report.Route = card.Simulated(), card.Version(), cmp.Or(o.Card.Route, ascend.ATC)
	}
	chip, err := soc.Lookup(cmp.Or(o.Chip, soc.Default))
	if err != nil {
		return nil, err
	}
	report.Chip = chip.Name
	examples, err := o.choose(chip)
	if err != nil {
		return nil, err
	}
	if report.Results, err = o.tryAll(ctx, chip.Name, examples); err != nil {
		return nil, err
	}
	report.count()
	return report, nil
}

func (o Options) choose(chip *soc.Chip) ([]Example, error) {
	examples, err := Examples()
	if err != nil {
		return nil, err
	}
	examples = slices.DeleteFunc(examples, func(e Example) bool {
		wanted := slices.Contains(o.Operators, e.Operator) || o.Operators == nil && (e.Emitted || o.All)
		return !wanted || !e.Fits(chip)
	})
	for _, operator := range o.Operators {
		if !slices.ContainsFunc(examples, func(e Example) bool { return e.Operator == operator }) {
			return nil, fault.Invalid("there is no test of %q that %s has a kernel for; "+
				"the names are GE's, such as Conv2D", operator, chip.Name)
		}
	}
	slices.SortStableFunc(examples, func(a, b Example) int { return strings.Compare(a.Operator, b.Operator) })
	return examples, nil
}

// Fits reports whether belay counts on the chip to run the example.
func (e Example) Fits(chip *soc.Chip) bool {
	return !slices.ContainsFunc(e.Graph.Nodes, func(n *ir.Node) bool { return ge.EngineFor(chip, n) == soc.None })
}

func (o Options) tryAll(ctx context.Context, chip string, examples []Example) ([]Result, error) {
	results := make([]Result, len(examples))
	var turn sync.Mutex // graphs run one at a time, so that a fault is laid to the right one
	done := 0
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(max(o.Jobs, 1))
	for i, e := range examples {
		group.Go(func() error {
			p, want, err := e.simulate(ctx, chip)
			if err != nil {
				return fmt.Errorf("the simulator fails on %s, at %s: %w", e.Operator, e.Place, err)
			}
			loaded, err := runner.Load(ctx, p, runner.Options{Backend: o.Backend, Card: o.Card})
			if errors.Is(err, ascend.ErrNotFound) {
				return err
			}
			turn.Lock()
			defer turn.Unlock()
			var got []tensor.Value
			if err == nil {
				got, err = e.runOnce(ctx, loaded)
			}
			results[i] = judge(e, got, want, err)
			if done++; o.Progress != nil {
				o.Progress(done, len(examples))
			}
			return context.Cause(ctx)
		})
	}
	return results, group.Wait()
}

// Program returns the example as a program for a chip.
func (e Example) Program(chip string) (p *program.Program, err error) {
	part := &program.DevicePart{Name: e.Operator, Chip: chip}
	part.Inputs, part.Outputs = program.Ports(e.Graph)
	part.Air, part.Weights, err = air.Encode(e.Graph, air.Options{Chip: chip, Frames: e.Frames})
	p = program.Whole(program.Part{Name: part.Name, Device: part}, part.Inputs, part.Outputs)
	p.Chip = chip
	return p, err
}

// simulate returns the example's program and the simulator's results, which must be those that it states.
func (e Example) simulate(ctx context.Context, chip string) (*program.Program, []tensor.Value, error) {
	p, err := e.Program(chip)
	if err != nil {
		return nil, nil, err
	}
	loaded, err := runner.Load(ctx, p, runner.Options{Threads: 1})
	if err != nil {
		return nil, nil, err
	}
	results, err := e.runOnce(ctx, loaded)
	if err != nil {
		return nil, nil, err
	}
	return p, results, e.check(results)
}

func (e Example) runOnce(ctx context.Context, loaded program.Executable) ([]tensor.Value, error) {
	results, err := loaded.Run(ctx, e.Inputs)
	return results, errors.Join(err, loaded.Close())
}
