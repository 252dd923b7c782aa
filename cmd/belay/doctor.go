package main

import (
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"github.com/belay/belay/ascend"
)

type doctorReport struct {
	OK       bool             `json:"ok"`
	Findings []ascend.Finding `json:"findings"`
}

func doctorCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Show which CANN and which cards are here, and what is wrong",
		Long: `Look at CANN, the driver, the cards and the cache of .om files, and say how to mend what is wrong.
It exits with 1 if something keeps --backend ascend from working. The other backends need none of this.`,
		Example: `  belay doctor
  ASCEND_HOME_PATH=/opt/cann belay doctor --json`,
		Args: cobra.NoArgs,
	}
	asJSON := addJSONFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		findings := ascend.Diagnose(ascend.Options{})
		var problem error
		if at := slices.IndexFunc(findings, func(f ascend.Finding) bool { return f.Status == "error" }); at >= 0 {
			problem = errors.New("--backend ascend cannot be used: " + findings[at].Detail)
		}
		if *asJSON {
			return errors.Join(problem, printJSON(cmd, doctorReport{problem == nil, findings}))
		}
		out := newPage(cmd)
		for _, f := range findings {
			out.line("%s\t%s\t%s", f.Subject, f.Status, f.Detail)
			if f.Remedy != "" {
				out.line("\t\t%s", f.Remedy)
			}
		}
		return errors.Join(problem, out.Flush())
	}
	return cmd
}
