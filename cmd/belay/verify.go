package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/belay/belay/internal/golden"
)

func verifyCommand() *cobra.Command {
	var flags runFlags
	var tolerance golden.Tolerance
	cmd := &cobra.Command{
		Use:   "verify MODEL --golden DIR",
		Short: "Run a model, and compare its outputs with stored ones",
		Long: `Run a model, and compare its outputs with those stored in a folder: bit for bit, unless a tolerance is given.
The folder is one that --update wrote, or any that holds output_0.npy or output_0.pb and so on.`,
		Example: `  belay verify model.belay --data test_data_set_0 --golden golden --update
  belay verify model.belay --data test_data_set_0 --golden golden
  belay verify model.onnx --data test_data_set_0 --golden test_data_set_0 --min-cosine 0.999`,
		Args: oneModel,
	}
	flags.add(cmd)
	dir := cmd.Flags().String("golden", "", "the `folder` of stored outputs")
	update := cmd.Flags().Bool("update", false, "store the outputs")
	cmd.Flags().Float64Var(&tolerance.Relative, "rtol", 0, "allow each element this error, relative to its golden")
	cmd.Flags().Float64Var(&tolerance.Absolute, "atol", 0, "allow each element this error besides")
	cmd.Flags().Float64Var(&tolerance.MaxError, "max-error", 0, "allow this largest difference over the golden's largest magnitude")
	cmd.Flags().Float64Var(&tolerance.MinCosine, "min-cosine", 0, "allow a cosine similarity down to this")
	junit := cmd.Flags().String("junit", "", "also write the verdicts to this `file`, as JUnit XML")
	asJSON := addJSONFlag(cmd)
	requireFlags(cmd, "golden")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := tolerance.Validate(); err != nil {
			return usageError{err}
		}
		verdicts, err := verify(cmd, &flags, args[0], *dir, *update, tolerance)
		report := newVerifyReport(verdicts, *update)
		if *junit != "" {
			err = errors.Join(err, writeJUnit(cmd.Context(), *junit, args[0], report, err))
		}
		if err != nil {
			return err
		}
		return errors.Join(report.print(cmd, *asJSON, tolerance), golden.Failures(verdicts))
	}
	return cmd
}

func verify(cmd *cobra.Command, flags *runFlags, model, dir string, update bool, t golden.Tolerance) ([]golden.Verdict, error) {
	outputs, err := flags.runOnce(cmd, model)
	if err == nil && update {
		err = golden.Write(cmd.Context(), dir, outputs)
	}
	if err != nil {
		return nil, err
	}
	return golden.Check(dir, outputs, t)
}

type verifyReport struct {
	Passed  bool            `json:"passed"`
	Updated bool            `json:"updated"`
	Outputs []outputVerdict `json:"outputs"`
}

type outputVerdict struct {
	Name     string `json:"name"`
	Passed   bool   `json:"passed"`
	Mismatch string `json:"mismatch,omitempty"`
}

func newVerifyReport(verdicts []golden.Verdict, updated bool) verifyReport {
	report := verifyReport{Passed: true, Updated: updated, Outputs: make([]outputVerdict, len(verdicts))}
	for i, v := range verdicts {
		report.Outputs[i] = outputVerdict{Name: v.Output, Passed: v.Mismatch == nil}
		if v.Mismatch != nil {
			report.Passed, report.Outputs[i].Mismatch = false, v.Mismatch.Error()
		}
	}
	return report
}

func (r verifyReport) print(cmd *cobra.Command, asJSON bool, tolerance golden.Tolerance) error {
	if asJSON {
		return printJSON(cmd, r)
	}
	passed := "equal, bit for bit"
	if r.Updated {
		passed = "stored"
	} else if tolerance != (golden.Tolerance{}) {
		passed = "within the tolerance"
	}
	out := newPage(cmd)
	for _, output := range r.Outputs {
		verdict := paint(cmd.OutOrStdout(), red, "differs")
		if output.Passed {
			verdict = paint(cmd.OutOrStdout(), green, passed)
		}
		out.line("%s\t"+verdict, output.Name)
	}
	return out.Flush()
}
