package main

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/belay/belay/internal/accuracy"
	"github.com/belay/belay/internal/program"
	"github.com/belay/belay/internal/report"
	"github.com/belay/belay/internal/runner"
)

type compareFlags struct {
	sampleFlags
	backend   backendFlags
	reference runner.Backend
	tensors   []string
	all       bool
	html      *string
	asJSON    *bool
}

func compareCommand() *cobra.Command {
	flags := compareFlags{reference: runner.CPU}
	cmd := &cobra.Command{
		Use:   "compare MODEL",
		Short: "Hold the simulated chip beside float32, tensor by tensor",
		Long: `Hold the simulated chip beside float32, tensor by tensor, and say where values first overflow, which
nodes add most error, and which weights do not fit. The exit code is 0 unless an output is past --max-error or
--min-cosine.

A card is compared at the outputs, and at the tensors that --tensor names.`,
		Example: `  belay compare model.onnx --soc Ascend310P3 --data samples --html report.html
  belay compare model.onnx --data samples --min-cosine 0.999 --json
  belay compare model.onnx --data samples --backend ascend --reference sim --tensor /block3/Add_output_0`,
		Args: oneModel,
	}
	flags.add(cmd)
	flags.backend.add(cmd)
	addChoice(cmd, &flags.reference, "reference", "what the backend is held against", runner.CPU, runner.Sim,
		runner.Ascend)
	cmd.Flags().StringArrayVar(&flags.tensors, "tensor", nil,
		"make the tensor of this `name` an output too; may be repeated")
	cmd.Flags().BoolVar(&flags.all, "all", false, "print a line for every tensor")
	flags.html, flags.asJSON = addHTMLFlag(cmd), addJSONFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error { return flags.run(cmd, args[0]) }
	return cmd
}

func (f *compareFlags) run(cmd *cobra.Command, path string) error {
	limits, err := f.limits(cmd)
	if err = errors.Join(err, f.backend.check()); err != nil {
		return err
	}
	if f.backend.Backend == f.reference {
		return usagef("--backend and --reference are both %s", f.reference)
	}
	t, err := f.open(cmd, path)
	if err != nil {
		return err
	}
	if t.options, err = accuracy.WithTensors(t.model, t.options, f.tensors); err != nil {
		return err
	}
	status := newStatus(cmd)
	found, err := accuracy.Compare(cmd.Context(), t.model, t.samples, accuracy.Options{
		Compile: t.options, Run: f.backend.Options, Reference: f.reference, Histograms: *f.html != "",
		Progress: func(done int) {
			if done < t.samples.Count {
				status.show(fmt.Sprintf("compared %d of %d samples", done, t.samples.Count), false)
			}
		},
	})
	if status.clear(); err != nil {
		return err
	}
	result := comparison{found, t.sources}
	if *f.html != "" {
		if err := writePage(cmd, *f.html, report.Comparison(filepath.Base(path), result.title(), found)); err != nil {
			return err
		}
	}
	if *f.asJSON {
		err = printJSON(cmd, result)
	} else {
		err = result.print(newPage(cmd), f.all)
	}
	return errors.Join(err, limits.Check(found.Outputs))
}

type comparison struct {
	*accuracy.Comparison
	sources
}

func (c comparison) title() string {
	side := map[runner.Backend]string{runner.Sim: "simulated", runner.Ascend: "on the card"}
	reference := map[runner.Backend]string{
		runner.Sim: "the simulator", runner.Ascend: "the card", runner.CPU: "float32",
	}
	return fmt.Sprintf("%s, %s, beside %s, on %s", target(&program.Program{Chip: c.Chip, Precision: c.Precision}),
		side[c.Backend], reference[c.Reference], c.describe(c.Samples))
}

// maxListed bounds each list of the summary.
const maxListed = 5

func (c comparison) print(out page, all bool) error {
	out.line("%s\n", c.title())
	if len(c.Tensors) > 0 {
		c.printOverflows(out)
		c.printCulprits(out)
		c.printWeights(out)
	}
	out.line("Outputs\terror\tcosine")
	for _, o := range c.Outputs {
		out.line("  %s\t%.3g\t%.6f%s", o.Name, o.MaxError, o.Cosine, c.remarks(o))
	}
	if all {
		c.printTensors(out)
	}
	return out.Flush()
}

func (c comparison) remarks(o accuracy.Output) string {
	remarks := o.Words()
	if len(c.Paths) > 1 && o.MaxError > 0 {
		remarks = append(remarks, "worst on "+c.Paths[o.WorstSample])
	}
	if remarks == nil {
		return ""
	}
	return "  " + strings.Join(remarks, ", ")
}

func (c comparison) printOverflows(out page) {
	if len(c.Overflows) == 0 {
		out.line("Nothing overflows.")
	}
	for i, o := range c.Overflows[:min(len(c.Overflows), maxListed)] {
		lead := "Also"
		if i == 0 {
			lead = "First overflow:"
		}
		out.line("%s %s (%s): %s", lead, o.Name, o.Type, o.String())
	}
	printRest(out, len(c.Overflows))
	out.line("")
}

func (c comparison) printCulprits(out page) {
	if len(c.AddsMost) == 0 {
		return
	}
	out.line("Nodes that add most error\t\tadds\tinherits")
	for _, n := range c.AddsMost[:min(len(c.AddsMost), maxListed)] {
		out.line("  %s\t%s\t%.3g\t%.3g", n.Name, n.Type, n.OwnError, n.Inherited)
	}
	out.line("")
}

func (c comparison) printWeights(out page) {
	if len(c.Weights) == 0 {
		return
	}
	out.line("Weights that do not fit in float16")
	for _, w := range c.Weights[:min(len(c.Weights), maxListed)] {
		out.line("  %s", w.String())
	}
	printRest(out, len(c.Weights))
	out.line("")
}

func printRest(out page, count int) {
	if count > maxListed {
		out.line("  and %d more, which --json lists", count-maxListed)
	}
}

func (c comparison) printTensors(out page) {
	out.line("\nTensors\t\t\terror\tadds\tinherits\tcosine\tabsolute\trange")
	for _, t := range c.Tensors {
		own := "-"
		if t.OwnError != nil {
			own = fmt.Sprintf("%.3g", *t.OwnError)
		}
		remarks := t.Words()
		if t.Unpaired > 0 {
			remarks = append(remarks, "unpaired "+counted(t.Unpaired, "time"))
		}
		span := append([]string{fmt.Sprintf("%.5g to %.5g", t.Range[0], t.Range[1])}, remarks...)
		out.line("  %s\t%s\t%v\t%.3g\t%s\t%.3g\t%.6f\t%.3g\t%s",
			t.Name, t.Type, t.DType, t.Error, own, t.Inherited, t.Cosine, t.MaxAbsError, strings.Join(span, ", "))
	}
}
