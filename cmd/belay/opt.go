package main

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/belay/belay/compiler"
	"github.com/belay/belay/internal/atomicfile"
	"github.com/belay/belay/internal/program"
)

// optFlags are the flags of belay opt.
type optFlags struct {
	model    modelFlags
	inputs   inputFlags
	dumps    dumpFlags
	passes   []string
	output   string
	check    bool
	maxError float64
	asJSON   *bool
}

func optCommand() *cobra.Command {
	var f optFlags
	cmd := &cobra.Command{
		Use:   "opt MODEL",
		Short: "Run chosen passes over an ONNX model, and time, dump, check or write the result",
		Long: `Run passes over an ONNX model, in the order given; by default those that compile runs. The model is
repaired and imported first. With --passes repair alone it is not imported, and -o writes it with nothing
else changed.`,
		Example: `  belay opt --list
  belay opt model.onnx --passes fold,transposes --check --data test_data_set_0 -o lean.onnx
  belay opt model.onnx --dump-after transposes --dump-format dot | dot -Tsvg > graph.svg
  belay opt broken.onnx --passes repair -o fixed.onnx`,
	}
	f.add(cmd)
	list := cmd.Flags().Bool("list", false, "list the passes, with what each needs and provides")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if *list {
			return printPasses(cmd, *f.asJSON)
		}
		if err := errors.Join(oneModel(cmd, args), f.validate(cmd)); err != nil {
			return usageError{err}
		}
		return f.run(cmd, args[0])
	}
	return cmd
}

func (f *optFlags) add(cmd *cobra.Command) {
	f.model.addReading(cmd)
	f.inputs.add(cmd)
	f.dumps.add(cmd)
	f.asJSON = addJSONFlag(cmd)
	flags := cmd.Flags()
	flags.StringSliceVar(&f.passes, "passes", compiler.StandardPasses(), "the `names` of the passes to run")
	flags.StringVarP(&f.output, "output", "o", "", "write the result to this .onnx `file`")
	flags.BoolVar(&f.check, "check", false, "run the graph after each pass, and name the first that changes a result")
	flags.Float64Var(&f.maxError, "max-error", 0.01,
		"how far --check lets a pass that rounds move an output, over its largest magnitude")
	flags.BoolVar(&f.model.base.LastWriterWins, "last-writer-wins", false,
		"where a name has several writers, let each read mean the last one before it")
	var names []string
	for _, p := range compiler.Passes() {
		names = append(names, p.Name)
	}
	complete(cmd, "passes", names)
	complete(cmd, "dump-after", append(names, compiler.ImportStep, everyStep))
}

func (f *optFlags) onlyRepairs() bool { return slices.Equal(f.passes, []string{compiler.RepairStep}) }

func (f *optFlags) validate(cmd *cobra.Command) error {
	anyOf := func(names ...string) bool { return slices.ContainsFunc(names, cmd.Flags().Changed) }
	switch {
	case anyOf("output") &&
		(f.output == "" || slices.Contains(program.Suffixes, strings.ToLower(filepath.Ext(f.output)))):
		return fmt.Errorf("-o writes an ONNX model, and %q is no name for one", f.output)
	case !f.check && anyOf("input", "data", "random-inputs", "max-error"):
		return errors.New("inputs and --max-error are for --check")
	case !(f.maxError >= 0):
		return fmt.Errorf("--max-error is %g, want 0 or more", f.maxError)
	case f.onlyRepairs() && anyOf("output") && anyOf("input-shape", "cut"):
		return errors.New("--passes repair changes nothing else: " +
			"for --input-shape or --cut, use --passes repair,shapes")
	case *f.asJSON && f.dumps.onStandardOutput():
		return errors.New("with --json, dumps need --dump-dir")
	}
	return f.dumps.validate(cmd, f.passes)
}

func (f *optFlags) run(cmd *cobra.Command, path string) error {
	model, options, err := f.model.open(cmd, path)
	if err != nil {
		return err
	}
	steps, effects, failure := f.runSteps(cmd, model, options)
	if f.dumps.onStandardOutput() {
		if err := f.dumps.print(cmd.OutOrStdout(), steps); err != nil {
			return err
		}
		cmd.SetOut(cmd.ErrOrStderr())
	}
	report := newOptReport(steps, effects)
	if failure == nil {
		if report.Written, err = f.write(cmd, model, steps); err != nil {
			return err
		}
	} else if len(effects) == 0 {
		return failure
	}
	if *f.asJSON {
		return errors.Join(failure, printJSON(cmd, report))
	}
	return errors.Join(failure, report.print(newPage(cmd), f.check && failure == nil))
}

// runSteps returns the steps that ran and, if they are checked, their effects.
func (f *optFlags) runSteps(cmd *cobra.Command, model *compiler.Model, options compiler.Options,
) ([]compiler.Step, []compiler.Effect, error) {
	if !f.check {
		if f.onlyRepairs() && f.dumps.after == nil {
			step, err := model.Repair(options)
			return []compiler.Step{step}, nil, err
		}
		steps, err := model.RunPasses(f.passes, options)
		return steps, nil, err
	}
	given, err := f.inputs.read(model, options)
	if err != nil {
		return nil, nil, err
	}
	if f.output == "" { // a model that is written keeps its open sizes
		options.Shapes = given.Shapes(options.Shapes)
	}
	steps, err := model.RunPasses(f.passes, options)
	if err != nil {
		return steps, nil, err
	}
	ports, _ := program.Ports(steps[len(steps)-1].Graph)
	inputs, err := f.inputs.values(cmd, given, ports)
	if err != nil {
		return steps, nil, err
	}
	effects, err := compiler.CheckSteps(cmd.Context(), steps, inputs, f.maxError)
	return steps, effects, err
}

// write writes the dumps and the model, all or none, and returns their paths.
func (f *optFlags) write(cmd *cobra.Command, model *compiler.Model, steps []compiler.Step) ([]string, error) {
	files := f.dumps.files(steps)
	if last := steps[len(steps)-1]; f.output != "" {
		if f.onlyRepairs() {
			last = steps[0]
		}
		modelFiles, err := model.Files(f.output, last)
		if err != nil {
			return nil, err
		}
		files = append(files, modelFiles...)
	}
	paths := make([]string, len(files))
	for i, file := range files {
		paths[i] = file.Path
	}
	return paths, atomicfile.Write(cmd.Context(), files...)
}
