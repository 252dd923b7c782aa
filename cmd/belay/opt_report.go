package main

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/belay/belay/compiler"
)

type passList struct {
	Passes   []compiler.Pass `json:"passes"`
	Standard []string        `json:"standard"`
}

func printPasses(cmd *cobra.Command, asJSON bool) error {
	if asJSON {
		return printJSON(cmd, passList{compiler.Passes(), compiler.StandardPasses()})
	}
	out := newPage(cmd)
	for _, p := range compiler.Passes() {
		var facts []string
		note := func(verb string, attributes []string) {
			if len(attributes) > 0 {
				facts = append(facts, verb+" "+strings.Join(attributes, ", "))
			}
		}
		switch {
		case p.Rounds:
			facts = append(facts, "changes the graph and its rounding")
		case p.ChangesGraph:
			facts = append(facts, "changes the graph")
		}
		note("needs", p.Needs)
		note("needs operators with", p.OpNeeds)
		note("provides", p.Provides)
		out.line("%s\t%s", p.Name, p.Description)
		out.line("\t  %s", strings.Join(facts, "; "))
	}
	out.line("\nThe standard sequence is %s.", strings.Join(compiler.StandardPasses(), ","))
	return out.Flush()
}

type optReport struct {
	Steps       []stepReport `json:"steps"`
	FirstChange *string      `json:"first_change"` // null unless --check saw one
	Written     []string     `json:"written"`
}

type stepReport struct {
	Name         string  `json:"name"`
	Milliseconds float64 `json:"ms"`
	Nodes        *int    `json:"nodes"` // null before the import
	Transposes   *int    `json:"transposes"`
	Error        *number `json:"error,omitempty"` // with --check
	Note         string  `json:"note,omitempty"`

	results string
}

func newOptReport(steps []compiler.Step, effects []compiler.Effect) *optReport {
	report := &optReport{Written: []string{}}
	for i, s := range steps {
		row := stepReport{Name: s.Name, Milliseconds: s.Took.Seconds() * 1000, Note: s.Note}
		if s.Graph != nil {
			nodes, transposes := s.Count()
			row.Nodes, row.Transposes = &nodes, &transposes
		}
		if i < len(effects) && s.Graph != nil && s.Name != compiler.ImportStep {
			row.Error, row.results = new(number(effects[i].Error)), "same results"
			if effects[i].Changed {
				row.results = fmt.Sprintf("results change by %.3g", effects[i].Error)
				report.FirstChange = cmp.Or(report.FirstChange, &s.Name)
			}
		}
		report.Steps = append(report.Steps, row)
	}
	return report
}

func (r *optReport) print(out page, passedCheck bool) error {
	count := func(n *int) string {
		if n == nil {
			return "-"
		}
		return fmt.Sprint(*n)
	}
	out.line("step\ttime\tnodes\ttransposes")
	for _, s := range r.Steps {
		last := fmt.Sprintf("%-12s%s", count(s.Transposes), strings.Trim(s.results+"; "+s.Note, "; "))
		out.line("%s\t%.1f ms\t%s\t%s", s.Name, s.Milliseconds, count(s.Nodes), strings.TrimSpace(last))
	}
	if passedCheck && r.FirstChange != nil {
		out.line("the first pass to change a result is %s, by rounding", *r.FirstChange)
	} else if passedCheck {
		out.line("no pass changed a result")
	}
	for _, path := range r.Written {
		out.line("wrote %s", path)
	}
	return out.Flush()
}
