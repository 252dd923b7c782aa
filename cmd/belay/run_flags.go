package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/belay/belay/compiler"
	"github.com/belay/belay/internal/accuracy"
	"github.com/belay/belay/internal/feed"
	"github.com/belay/belay/internal/program"
	"github.com/belay/belay/internal/runner"
	"github.com/belay/belay/tensor"
)

// inputFlags are the flags that give a model its inputs.
type inputFlags struct {
	files  []string
	data   string
	random bool
	seed   uint64
	image  imageFlags
}

func (f *inputFlags) add(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringArrayVar(&f.files, "input", nil,
		"an input, as `NAME=FILE` (.npy, .npz, .pb, .bin, .png or .jpg); "+
			"a NAME that is plain may be left out; may be repeated")
	flags.StringVar(&f.data, "data", "", "a `folder` of input_0.pb, input_1.pb and so on, as in ONNX's test data")
	flags.BoolVar(&f.random, "random-inputs", f.random, "make up the inputs that are not given")
	flags.Uint64Var(&f.seed, "seed", 0, "the seed of made-up inputs")
	f.image.add(cmd)
}

// read returns the inputs that were given for a model.
func (f *inputFlags) read(model *compiler.Model, options compiler.Options) (*feed.Feed, error) {
	required, optional, err := model.Inputs(options)
	if err != nil {
		return nil, err
	}
	given := feed.New(required, optional)
	if p := model.Compiled(); p != nil {
		for _, gear := range p.Shapes.Gears {
			given.Gears = append(given.Gears, program.InGear(p.Inputs, gear))
		}
	}
	if given.Images, err = f.image.options(); err != nil {
		return nil, err
	}
	if err := given.AddFiles(f.files); err != nil || f.data == "" {
		return given, err
	}
	return given, given.AddDataSet(f.data)
}

// values returns the value of each port, made up where that is allowed.
func (f *inputFlags) values(cmd *cobra.Command, given *feed.Feed, ports []program.Port) ([]tensor.Value, error) {
	if given.IgnoredImageOptions() {
		warner(cmd)("the --image flags have no effect: no input is a PNG or JPEG file")
	}
	if f.random {
		filled, err := given.FillRandom(ports, f.seed)
		if err != nil {
			return nil, err
		}
		if filled != nil {
			warner(cmd)(fmt.Sprintf("inputs %q are random, with seed %d", filled, f.seed))
		}
	}
	return given.For(ports)
}

// backendFlags are the flags that say where a program runs.
type backendFlags struct{ runner.Options }

func (f *backendFlags) add(cmd *cobra.Command) {
	f.Backend = runner.Sim
	addChoice(cmd, &f.Backend, "backend", "what runs the model", runner.Sim, runner.CPU, runner.Ascend)
	f.addLimits(cmd)
	addCardFlags(cmd, &f.Card)
}

func (f *backendFlags) addLimits(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.IntVar(&f.Threads, "threads", 0, "the threads of a run; by default all cores")
	flags.Var((*sizeFlag)(&f.MaxMemory), "max-memory", "raise or lower the limit on a run's tensors")
}

func (f *backendFlags) check() error {
	if f.Threads < 0 {
		return usagef("--threads is %d, want a positive number", f.Threads)
	}
	return nil
}

// runFlags are the flags of a command that runs a model.
type runFlags struct {
	model   modelFlags
	inputs  inputFlags
	backend backendFlags
}

func (f *runFlags) add(cmd *cobra.Command) {
	f.model.add(cmd)
	f.inputs.add(cmd)
	f.backend.add(cmd)
}

// job is a program, its inputs, and where it is to run.
type job struct {
	program *program.Program
	outputs int // the model's own, after which come the tensors that had to be made outputs
	inputs  []tensor.Value
	backend runner.Options
}

// prepare compiles a model for the shapes of its inputs, and so that the named tensors can be seen.
func (f *runFlags) prepare(cmd *cobra.Command, path string, tensors ...string) (*job, error) {
	if err := f.backend.check(); err != nil {
		return nil, err
	}
	model, options, err := f.model.open(cmd, path)
	if err != nil {
		return nil, err
	}
	given, err := f.inputs.read(model, options)
	if err != nil {
		return nil, err
	}
	if model.Compiled() == nil {
		options.Shapes = given.Shapes(options.Shapes)
		if f.backend.Backend == runner.CPU {
			options.Chip = ""
		}
	}
	j := &job{backend: f.backend.Options}
	if j.program, err = model.Compile(options); err != nil {
		return nil, err
	}
	j.outputs = len(j.program.Outputs)
	if j.program, err = accuracy.Showing(model, options, j.program, f.backend.Backend, tensors); err != nil {
		return nil, err
	}
	j.inputs, err = f.inputs.values(cmd, given, j.program.Inputs)
	return j, err
}

// run loads the program, runs it once, and releases it. The observer may be nil.
func (j *job) run(ctx context.Context, observer accuracy.Observer) ([]tensor.Named, error) {
	options := j.backend
	options.Observer = observer
	loaded, err := runner.Load(ctx, j.program, options)
	if err != nil {
		return nil, err
	}
	results, err := loaded.Run(ctx, j.inputs)
	return j.program.Name(results), errors.Join(err, loaded.Close())
}
