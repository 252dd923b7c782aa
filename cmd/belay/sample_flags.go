package main

import (
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/belay/belay/compiler"
	"github.com/belay/belay/internal/accuracy"
	"github.com/belay/belay/internal/feed"
	"github.com/belay/belay/internal/program"
	"github.com/belay/belay/tensor"
)

// sampleFlags are the flags of a command that tries a model on many inputs, and may hold it to limits.
type sampleFlags struct {
	model  modelFlags
	inputs inputFlags
	count  int

	maxError, minCosine float64
}

const defaultRandomSamples = 4

func (f *sampleFlags) add(cmd *cobra.Command) {
	f.model.add(cmd)
	f.inputs.add(cmd)
	flags := cmd.Flags()
	flags.Lookup("data").Usage = "a `folder` of input_0.pb and so on, of such folders, or of a file for each sample"
	flags.Lookup("random-inputs").Usage += "; implied where none is"
	flags.IntVar(&f.count, "samples", 0,
		fmt.Sprintf("take at most this `number` of samples; by default all, or %d random ones", defaultRandomSamples))
	flags.Float64Var(&f.maxError, "max-error", 0,
		"allow each output this largest difference over its largest magnitude")
	flags.Float64Var(&f.minCosine, "min-cosine", 0, "allow each output a cosine similarity down to this")
}

func (f *sampleFlags) limits(cmd *cobra.Command) (limits accuracy.Limits, err error) {
	if cmd.Flags().Changed("max-error") {
		limits.MaxError = &f.maxError
	}
	if cmd.Flags().Changed("min-cosine") {
		limits.MinCosine = &f.minCosine
	}
	if err := limits.Validate(); err != nil {
		return limits, usageError{err}
	}
	if cmd.Flags().Changed("samples") && f.count < 1 {
		return limits, usagef("--samples is %d, want a positive number", f.count)
	}
	return limits, nil
}

// trial is a model, the options that fit its samples, and those.
type trial struct {
	model   *compiler.Model
	options compiler.Options
	samples accuracy.Samples
	sources
}

// sources say where samples come from.
type sources struct {
	Paths  []string `json:"sample_paths,omitempty"`
	Random []string `json:"random_inputs"` // the inputs that were made up
}

func (s sources) describe(count int) string {
	if len(s.Random) > 0 {
		return counted(count, "sample") + " with random inputs"
	}
	return counted(count, "sample")
}

func (f *sampleFlags) open(cmd *cobra.Command, path string) (*trial, error) {
	t := &trial{sources: sources{Random: []string{}}}
	var err error
	if t.model, t.options, err = f.model.open(cmd, path); err != nil {
		return nil, err
	}
	each, err := f.each(t)
	if err != nil {
		return nil, err
	}
	declared := t.options
	read := func(i int) (*feed.Feed, error) { return each[i].read(t.model, declared) }
	for i := range each {
		given, err := read(i)
		if err == nil && t.model.Compiled() == nil {
			if shapes := given.Shapes(declared.Shapes); i == 0 {
				t.options.Shapes = shapes
			} else if t.options.Shapes, err = feed.Common(t.options.Shapes, shapes); err != nil {
				err = fmt.Errorf("%s: %w", t.Paths[i], err)
			}
		}
		if err != nil {
			return nil, err
		}
	}
	t.samples = accuracy.Samples{Count: len(each), Read: func(i int, ports []program.Port) ([]tensor.Value, error) {
		given, err := read(i)
		if err != nil {
			return nil, err
		}
		if each[i].random {
			filled, err := given.FillRandom(ports, each[i].seed)
			if err != nil {
				return nil, err
			}
			if len(t.Random) == 0 && filled != nil {
				t.Random = filled
				warner(cmd)(fmt.Sprintf("inputs %q are random, from seed %d on; real data may behave quite differently",
					filled, f.inputs.seed))
			}
		}
		return given.For(ports)
	}}
	return t, nil
}

// each returns the flags that would give each sample alone.
func (f *sampleFlags) each(t *trial) (each []inputFlags, err error) {
	base, count, dataSets := f.inputs, 1, false
	base.random = base.random || base.files == nil && base.data == ""
	if base.data != "" {
		if t.Paths, dataSets, err = feed.Samples(base.data); err != nil {
			return nil, err
		}
		if count = len(t.Paths); f.count > 0 {
			count = min(count, f.count)
		}
		t.Paths = t.Paths[:count]
	} else if base.random {
		if count = f.count; count == 0 {
			count = defaultRandomSamples
		}
	}
	for i := range count {
		one := base
		if one.seed += uint64(i); dataSets {
			one.data = t.Paths[i]
		} else if t.Paths != nil {
			one.data, one.files = "", append(slices.Clone(base.files), t.Paths[i])
		}
		each = append(each, one)
	}
	return each, nil
}
