package main

import (
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/belay/belay/internal/accuracy"
	"github.com/belay/belay/internal/atomicfile"
	"github.com/belay/belay/internal/program"
)

type tuneFlags struct {
	sampleFlags
	backend   backendFlags
	maxTrials int
	output    string
	asJSON    *bool
}

func tuneCommand() *cobra.Command {
	var flags tuneFlags
	cmd := &cobra.Command{
		Use:   "tune MODEL --max-error E -o FILE",
		Short: "Find the nodes to keep in float32, and write a keep_dtype file",
		Long: `Search for a cheap set of nodes which, kept in float32, bring every output of every sample within
--max-error or --min-cosine. The file is for --keep-dtype, or for atc's --keep_dtype.

Nodes that leave the AI Core in float32 are a last resort; --no-fallback rules out those that need the host.
Where no set serves, no file is written and the exit code is 1.`,
		Example: `  belay tune model.onnx --soc Ascend310P3 --data samples --max-error 1e-2 -o keep.cfg
  belay compile model.onnx --soc Ascend310P3 --keep-dtype keep.cfg -o model.belay`,
		Args: oneModel,
	}
	flags.add(cmd)
	flags.backend.addLimits(cmd)
	cmd.Flags().IntVar(&flags.maxTrials, "max-trials", accuracy.DefaultMaxTrials,
		"stop shrinking the set after this `number` of runs")
	cmd.Flags().StringVarP(&flags.output, "output", "o", "", "the `file` to write")
	flags.asJSON = addJSONFlag(cmd)
	cmd.MarkFlagsOneRequired("max-error", "min-cosine")
	cmd.RunE = func(cmd *cobra.Command, args []string) error { return flags.run(cmd, args[0]) }
	return cmd
}

func (f *tuneFlags) run(cmd *cobra.Command, path string) error {
	limits, err := f.limits(cmd)
	if err = errors.Join(err, f.backend.check()); err != nil {
		return err
	}
	if f.maxTrials < 1 {
		return usagef("--max-trials is %d, want a positive number", f.maxTrials)
	}
	t, err := f.open(cmd, path)
	if err != nil {
		return err
	}
	status := newStatus(cmd)
	found, err := accuracy.Tune(cmd.Context(), t.model, t.samples, accuracy.TuneOptions{
		Compile: t.options, Threads: f.backend.Threads, MaxMemory: f.backend.MaxMemory, Limits: limits,
		MaxTrials: f.maxTrials, Progress: trialTeller(status),
	})
	if status.clear(); err != nil {
		return err
	}
	if found.Met && f.output != "" {
		if err := atomicfile.Write(cmd.Context(), atomicfile.Bytes(f.output, found.File())); err != nil {
			return err
		}
	}
	result := tuning{found, t.sources}
	if *f.asJSON {
		err = printJSON(cmd, result)
	} else {
		err = result.print(newPage(cmd))
	}
	if !found.Met {
		return errors.Join(err, fmt.Errorf("%s: %w", result.whyNot(t.options.NoFallback), limits.Check(found.After)))
	}
	result.warn(warner(cmd))
	return err
}

func trialTeller(s *status) func(trials, kept int) {
	best := -1
	return func(trials, kept int) {
		text := fmt.Sprintf("trial %d: no set serves yet", trials)
		if kept >= 0 {
			text = fmt.Sprintf("trial %d: a set of %s serves", trials, counted(kept, "node"))
		}
		s.show(text, trials == 1 || best < 0 && kept >= 0)
		best = kept
	}
}

type tuning struct {
	*accuracy.Tuning
	sources
}

func (t tuning) whyNot(noFallback bool) string {
	switch {
	case t.Candidates == 0 && !noFallback:
		return "no set of nodes serves, as none is narrowed (a float16 model must be exported again in float32)"
	case noFallback:
		return "no set of nodes serves without the host; with the best"
	}
	return "no set of nodes serves; with the best"
}

func (t tuning) warn(warn func(string)) {
	if slices.ContainsFunc(t.Kept, func(n accuracy.Kept) bool { return n.Host }) {
		warn(fmt.Sprintf("%s cannot run some of these nodes in float32, so belay runs them on the host, "+
			"which atc cannot; --no-fallback searches without them", t.Chip))
	}
	if !t.Minimal {
		warn(fmt.Sprintf("the search stopped after %d trials; a greater --max-trials may find a smaller set", t.Trials))
	}
}

func (t tuning) print(out page) error {
	out.line("%s, on %s, after %s\n", target(&program.Program{Chip: t.Chip, Precision: t.Precision}),
		t.describe(t.Samples), counted(t.Trials, "trial"))
	switch {
	case t.Met && len(t.Kept) == 0:
		out.line("The outputs are within the limit as they are.")
	case t.Met:
		out.line("Keep %d of %s in float32", len(t.Kept), counted(t.Candidates, "node"))
	default:
		out.line("No set serves. The best keeps %d of %s in float32", len(t.Kept), counted(t.Candidates, "node"))
	}
	for _, n := range t.Kept {
		where := ""
		if n.Host {
			where = ", on the host"
		} else if n.AICPU {
			where = ", on the slow AI CPU"
		}
		out.line("  %s\t%s%s", n.Name, n.Type, where)
	}
	out.line("\nOutputs\terror before\tafter\tcosine before\tafter")
	for i, after := range t.After {
		before := t.Before[i]
		out.line("  %s\t%.3g\t%.3g\t%.6f\t%.6f", after.Name, before.MaxError, after.MaxError, before.Cosine,
			after.Cosine)
	}
	return out.Flush()
}
