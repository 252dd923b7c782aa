package accuracy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/belay/belay/compiler"
	"github.com/belay/belay/internal/fault"
	"github.com/belay/belay/internal/program"
	"github.com/belay/belay/internal/runner"
	"github.com/belay/belay/internal/soc"
	"github.com/belay/belay/tensor"
)

// Options say what to compare.
type Options struct {
	Compile compiler.Options
	Run     runner.Options // its backend is the one under test
	// Reference is the backend that it is held against, by default the CPU. That one computes in float32, and is
	// the reference on whichever side it is named.
	Reference  runner.Backend
	Histograms bool
	Progress   func(samples int) // may be nil

	reached func(outputs []tensor.Value) // is given the reference's, for each sample in turn
}

// Compare runs a model on two backends. The simulator and the CPU are compared at every tensor, and a card with
// either at the outputs.
func Compare(ctx context.Context, model *compiler.Model, samples Samples, o Options) (_ *Comparison, err error) {
	defer fault.Recover(&err)
	s, err := newSubject(model, o.Compile, o.Run.Backend != runner.Ascend && o.Reference != runner.Ascend)
	if err != nil {
		return nil, err
	}
	c, err := s.compare(ctx, samples, o)
	if err != nil {
		return nil, err
	}
	_, results := model.Tensors()
	return c.report(samples.Count, results), nil
}

// comparer holds the two loaded programs, and what has been found so far.
type comparer struct {
	Options
	*subject
	tested, reference program.Executable
	outputs           []Output
	meter             *meter

	// These are for a comparison of every tensor.
	net       *network
	saturates bool
	followers [2]follower
	running   *follower
	clock     int  // the tensors that have been compared in this sample
	diverged  bool // in this sample, some tensor had another shape even on exact operands
}

func (s *subject) compare(ctx context.Context, samples Samples, o Options) (_ *comparer, err error) {
	c, err := s.load(ctx, o)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, c.tested.Close(), c.reference.Close()) }()
	for i := range samples.Count {
		inputs, err := samples.Read(i, s.device.Inputs)
		if err == nil {
			err = c.sample(ctx, i, inputs)
		}
		if err != nil {
			return nil, inSample(i, samples.Count, err)
		}
		if o.Progress != nil {
			o.Progress(i + 1)
		}
	}
	return c, nil
}

func inSample(i, count int, err error) error {
	if count == 1 {
		return err
	}
	return fmt.Errorf("sample %d: %w", i, err)
}

func (s *subject) load(ctx context.Context, o Options) (*comparer, error) {
	o.Run.Backend, o.Reference = cmp.Or(o.Run.Backend, runner.Sim), cmp.Or(o.Reference, runner.CPU)
	if o.Run.Backend == o.Reference {
		return nil, fault.Invalid("the backend and the reference are both %s", o.Reference)
	}
	if o.Run.Backend == runner.CPU {
		o.Run.Backend, o.Reference = o.Reference, runner.CPU
	}
	chip, err := soc.Lookup(s.device.Chip)
	if err != nil {
		return nil, err
	}
	c := &comparer{
		Options: o, subject: s, outputs: newOutputs(s.device.Outputs), meter: newMeter(o.Run.Threads),
		saturates: chip.Saturates(),
	}
	tested, reference, referenceProgram := o.Run, o.Run, s.device
	if reference.Backend = o.Reference; o.Reference == runner.CPU {
		referenceProgram = s.float32
	}
	if o.Run.Backend == runner.Sim && o.Reference == runner.CPU {
		c.net = newNetwork(s)
		tested.Observer = c.net.observer(func(r *row, t *tensor.Tensor) error { return c.running.shown(r, t) })
		reference.Observer = c.net.observer(c.lead)
	}
	if c.tested, err = runner.Load(ctx, s.device, tested); err != nil {
		return nil, err
	}
	if c.reference, err = runner.Load(ctx, referenceProgram, reference); err != nil {
		return nil, errors.Join(err, c.tested.Close())
	}
	return c, nil
}

func (c *comparer) sample(ctx context.Context, index int, inputs []tensor.Value) error {
	runTested := func() ([]tensor.Value, error) { return c.tested.Run(ctx, inputs) }
	if c.net != nil {
		runTested = c.follow(inputs, runTested)
		defer c.followers[0].stop()
		defer c.followers[1].stop()
	}
	want, err := c.reference.Run(ctx, inputs)
	if err != nil {
		return fmt.Errorf("on %s: %w", c.Reference, err)
	}
	if c.reached != nil {
		c.reached(want)
	}
	got, err := runTested()
	if err != nil {
		return fmt.Errorf("on %s: %w", c.Run.Backend, err)
	}
	for i := range c.outputs {
		c.outputs[i].add(index, c.meter.between(got[i], want[i]))
	}
	return nil
}

// follow starts two runs of the simulator that keep in step with the reference, and returns the way to end them.
//
// The first is the program as it is. In the second, each tensor is replaced by the reference's once it has been
// compared, so that every node has exact operands and shows the error that it adds itself. If that run fails, as
// it may where shapes depend on data, only that figure is missing.
func (c *comparer) follow(inputs []tensor.Value, run func() ([]tensor.Value, error)) func() ([]tensor.Value, error) {
	c.clock, c.diverged = 0, false
	for i, r := range c.net.inputs {
		if t, ok := inputs[i].(*tensor.Tensor); ok && numeric(t.DType()) {
			c.meetPlain(r, t, t)
		}
	}
	plain, guided := &c.followers[0], &c.followers[1]
	*plain = follower{meet: c.meetPlain, miss: func(r *row) { r.unpaired++ }}
	*guided = follower{meet: c.meetGuided, miss: func(*row) {}}
	plain.start(&c.running, run)
	guided.start(&c.running, run)
	return func() ([]tensor.Value, error) {
		plain.finish()
		guided.finish()
		return plain.outputs, plain.err
	}
}

func (c *comparer) lead(r *row, want *tensor.Tensor) error {
	for i := range c.followers {
		c.followers[i].offer(r, want)
	}
	return nil
}

func (c *comparer) meetPlain(r *row, got, want *tensor.Tensor) {
	if r.shape == nil {
		r.shape = append([]int{}, got.Shape()...)
	}
	if !slices.Equal(got.Shape(), want.Shape()) {
		r.unpaired++
		return
	}
	c.clock++
	found := c.meter.measure(got, want, true, nil)
	r.total.merge(&found)
	r.result.note(found.lost(), 2*c.clock)
	if r.narrow != tensor.Undefined && got.DType() == tensor.Float32 && found.got.magnitude() >= overflowsAt(r.narrow) {
		r.operand.note(beyond(got, r.narrow), 2*c.clock+1)
	}
	if c.Histograms && !r.inner {
		if r.histogram == nil {
			r.histogram, r.desired = &Histogram{}, &Histogram{}
		}
		r.histogram.add(got)
		r.desired.add(want)
	}
}

func (c *comparer) meetGuided(r *row, got, want *tensor.Tensor) {
	if !slices.Equal(got.Shape(), want.Shape()) {
		c.diverged = true
	} else if !r.inner {
		var then func(lo, hi int)
		if !c.diverged || got.DType().IsFloat() { // the reference's indices would not fit other shapes
			then = func(lo, hi int) { overwrite(got, want, lo, hi, c.saturates) }
		}
		found := c.meter.measure(got, want, true, then)
		r.own.merge(&found)
	}
}
