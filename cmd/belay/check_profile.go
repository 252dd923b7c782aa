package main

import (
	"errors"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/belay/belay/compiler"
)

func checkProfile(cmd *cobra.Command, flags *modelFlags, path string, asJSON bool) error {
	var idle []string
	cmd.Flags().Visit(func(f *pflag.Flag) {
		if !slices.Contains([]string{"profile", "json", "strict", "timeout"}, f.Name) &&
			!strings.HasPrefix(f.Name, "max-") {
			idle = append(idle, "--"+f.Name)
		}
	})
	if idle != nil {
		return usagef("--profile checks the model as it is written, for no chip: leave out %s",
			strings.Join(idle, ", "))
	}
	model, options, err := flags.open(cmd, path)
	if err != nil {
		return err
	}
	report, err := model.CheckProfile(options.Limits)
	if err != nil {
		return err
	}
	if asJSON {
		err = printJSON(cmd, report)
	} else {
		err = printProfile(newPage(cmd), report)
	}
	if err == nil && !report.Conforms {
		return errors.New(report.Summary())
	}
	return err
}

func printProfile(out page, report *compiler.ProfileReport) error {
	out.line("SONNX draft: %s, commit %s\n", report.Draft, report.Commit)
	for _, f := range slices.Concat(report.Findings, report.Assumptions) {
		out.line("%s %s: %s: %s\n  remedy: %s\n", string(f.Verdict), f.Rule, f.Where(), f.Message, f.Remedy)
	}
	out.line("verdict: %s", string(report.Verdict))
	return out.Flush()
}
