package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"runtime"
	"strings"

	"github.com/spf13/cobra"

	"github.com/belay/belay/internal/atomicfile"
	"github.com/belay/belay/internal/runner"
	"github.com/belay/belay/internal/selftest"
	"github.com/belay/belay/internal/soc"
)

func selftestCommand() *cobra.Command {
	options := selftest.Options{Backend: runner.Sim}
	cmd := &cobra.Command{
		Use:   "selftest --backend ascend",
		Short: "Run every GE operator on a card beside the simulator",
		Long: `Run a small graph for each GE operator that belay emits, on a backend and on the simulator, and
report for each: equal bits, within tolerance, differs, rejected by atc, or failed to run. It exits with 1
unless all are equal or within tolerance. What atc has compiled is kept, so a second try goes on from there.

belay has never been run on a card, so a report from one is very welcome.`,
		Example: `  belay selftest --backend ascend -o report.json
  belay selftest --backend ascend --device 1 --operator Conv2D,SoftmaxV2`,
		Args: cobra.NoArgs,
	}
	addChoice(cmd, &options.Backend, "backend", "what is tested", runner.Sim, runner.CPU, runner.Ascend)
	addChipFlag(cmd, &options.Chip, "", "; by default the card's, else "+soc.Default)
	addCardFlags(cmd, &options.Card)
	cmd.Flags().StringSliceVar(&options.Operators, "operator", nil, "test only these `operators`")
	cmd.Flags().BoolVar(&options.All, "all", false, "also test the operators that belay reads but does not emit")
	cmd.Flags().IntVar(&options.Jobs, "jobs", min(runtime.NumCPU(), 8), "the `number` of graphs to compile at once")
	output := cmd.Flags().StringP("output", "o", "", "write the report to this `file` too, as JSON")
	asJSON := addJSONFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if options.Jobs < 1 {
			return usagef("--jobs is %d, want a positive number", options.Jobs)
		}
		options.Card.Progress = nil
		status := newStatus(cmd)
		options.Progress = func(done, total int) {
			if status.live {
				status.show(fmt.Sprintf("%d of %d graphs", done, total), false)
			}
		}
		report, err := selftest.Run(cmd.Context(), options)
		if status.keep(); err != nil {
			return err
		}
		if *output != "" {
			text, err := json.MarshalIndent(report, "", "  ")
			if err == nil {
				err = atomicfile.Write(cmd.Context(), atomicfile.Bytes(*output, append(text, '\n')))
			}
			if err != nil {
				return err
			}
		}
		if *asJSON {
			return errors.Join(report.Err(), printJSON(cmd, report))
		}
		return errors.Join(report.Err(), printSelftest(cmd, report))
	}
	return cmd
}

func printSelftest(cmd *cobra.Command, report *selftest.Report) error {
	out := newPage(cmd)
	for _, r := range report.Results {
		out.line("%s\t%s\t%s\t%s\t%s", r.Operator, r.DType.String(), r.Example, string(r.Verdict),
			strings.Join(strings.Fields(r.Detail), " "))
	}
	out.line("")
	for _, verdict := range selftest.Verdicts {
		if count := report.Counts[verdict]; count > 0 {
			out.line("%s: %d", string(verdict), count)
		}
	}
	if report.Simulated {
		out.line("%s was simulated: this is no evidence about a card", report.Chip)
	} else {
		out.line("on an %s, with CANN %s", report.Chip, report.CANN)
	}
	return out.Flush()
}
