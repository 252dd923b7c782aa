package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/belay/belay/internal/accuracy"
	"github.com/belay/belay/internal/golden"
	"github.com/belay/belay/internal/runner"
)

func verifyCommand() *cobra.Command {
	var flags runFlags
	var tolerance golden.Tolerance
	cmd := &cobra.Command{
		Use:   "verify MODEL --golden DIR",
		Short: "Run a model, and compare its outputs with stored ones",
		Long: `Run a model, and compare its outputs with those stored in a folder: bit for bit, unless a tolerance is
given. The folder is one that --update wrote, or any that holds output_0.npy or output_0.pb and so on.
If --update was given --digests, a failure names the first node whose result differs.`,
		Example: `  belay verify model.belay --data test_data_set_0 --golden golden --update
  belay verify model.belay --data test_data_set_0 --golden golden
  belay verify model.onnx --data test_data_set_0 --golden test_data_set_0 --min-cosine 0.999`,
		Args: oneModel,
	}
	flags.add(cmd)
	dir := cmd.Flags().String("golden", "", "the `folder` of stored outputs")
	update := cmd.Flags().Bool("update", false, "store the outputs")
	cmd.Flags().Bool("digests", false,
		"with --update, store a digest of each inner tensor too; by default if the folder has some")
	cmd.Flags().Float64Var(&tolerance.Relative, "rtol", 0, "allow each element this error, relative to its golden")
	cmd.Flags().Float64Var(&tolerance.Absolute, "atol", 0, "allow each element this error besides")
	cmd.Flags().Float64Var(&tolerance.MaxError, "max-error", 0,
		"allow this largest difference over the golden's largest magnitude")
	cmd.Flags().Float64Var(&tolerance.MinCosine, "min-cosine", 0, "allow a cosine similarity down to this")
	junit := cmd.Flags().String("junit", "", "also write the verdicts to this `file`, as JUnit XML")
	asJSON := addJSONFlag(cmd)
	requireFlags(cmd, "golden")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := tolerance.Validate(); err != nil {
			return usageError{err}
		}
		if cmd.Flags().Changed("digests") && !*update {
			return usagef("--digests needs --update; without that, stored digests are used as they are")
		}
		verdicts, first, err := verify(cmd, &flags, args[0], *dir, *update, tolerance)
		report := newVerifyReport(verdicts, *update)
		report.First = first
		if *junit != "" {
			err = errors.Join(err, writeJUnit(cmd.Context(), *junit, args[0], report, err))
		}
		if err != nil {
			return err
		}
		return errors.Join(report.print(cmd, *asJSON, tolerance), golden.Failures(verdicts), first.Err())
	}
	return cmd
}

func verify(
	cmd *cobra.Command, flags *runFlags, model, dir string, update bool, t golden.Tolerance,
) (verdicts []golden.Verdict, first *golden.Difference, err error) {
	stored, observable := golden.StoredDigests(dir), flags.backend.Backend != runner.Ascend
	digests, _ := cmd.Flags().GetBool("digests")
	if digests && !observable {
		return nil, nil, usagef("a card does not show inner tensors, so --digests needs --backend sim or cpu")
	} else if !cmd.Flags().Changed("digests") {
		digests = stored != nil && observable
	}
	j, err := flags.prepare(cmd, model)
	if err != nil {
		return nil, nil, err
	}
	outputs, err := j.run(cmd.Context(), nil)
	if err != nil {
		return nil, nil, err
	}
	var digester golden.Digester
	digest := func() error {
		_, err := j.run(cmd.Context(), accuracy.Digesting(&digester, j.program.Inputs, j.inputs))
		return err
	}
	if update {
		if digests {
			err = digest()
		}
		if err == nil {
			err = golden.Write(cmd.Context(), dir, outputs, digester.Digests()...)
		}
		if err != nil {
			return nil, nil, err
		}
	}
	if verdicts, err = golden.Check(dir, outputs, t); err == nil && digests && golden.Failures(verdicts) != nil {
		err = digest()
		first = digester.FirstDifference(stored)
	}
	return verdicts, first, err
}

type verifyReport struct {
	Passed  bool            `json:"passed"`
	Updated bool            `json:"updated"`
	Outputs []outputVerdict `json:"outputs"`

	First *golden.Difference `json:"first_difference,omitempty"`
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
