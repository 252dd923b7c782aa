// Package sonnx holds an ONNX model, as it is written, to the draft of ONNX's safety-related profile.
//
// docs/sonnx.md lists the rules, and says how each gap in the draft was decided.
package sonnx

import (
	"fmt"
	"slices"
)

// The draft that the rules follow.
const (
	Draft  = "onnx/working-groups, pull request 119"
	Commit = "652b76b8a6611585f4aaa9c1be56699b8629b0c0"
)

// Verdict is what the profile says of a model, or of one thing in it.
type Verdict string

// The verdicts. Only the first is a pass.
const (
	Conforms    Verdict = "conforms"
	Violates    Verdict = "violates"
	Unspecified Verdict = "unspecified" // the draft has no text for it yet
	Undecided   Verdict = "undecided"   // the rule depends on a shape that the model leaves open
	Assumed     Verdict = "assumed"     // the rule is about values that exist only at run time
)

// Finding is one rule that is not known to hold in one place.
type Finding struct {
	Verdict  Verdict `json:"verdict"`
	Rule     string  `json:"rule"`
	Node     string  `json:"node"` // its name, else #position; empty where the graph as a whole is meant
	Operator string  `json:"operator"`
	Message  string  `json:"message"`
	Remedy   string  `json:"remedy"`
}

// Report is the result of a check.
type Report struct {
	Profile  string    `json:"profile"`
	Draft    string    `json:"draft"`
	Commit   string    `json:"commit"`
	Verdict  Verdict   `json:"verdict"` // the gravest among the findings
	Conforms bool      `json:"conforms"`
	Findings []Finding `json:"findings"`
	// Assumptions are what the user must ensure of the data. They do not bear on the verdict.
	Assumptions []Finding `json:"assumptions"`
}

func newReport(findings []Finding) *Report {
	r := &Report{
		Profile: "sonnx", Draft: Draft, Commit: Commit, Verdict: Conforms,
		Findings: []Finding{}, Assumptions: []Finding{},
	}
	for _, f := range findings {
		if f.Verdict == Assumed {
			r.Assumptions = append(r.Assumptions, f)
		} else {
			r.Findings = append(r.Findings, f)
		}
	}
	for _, v := range []Verdict{Undecided, Unspecified, Violates} {
		if slices.ContainsFunc(r.Findings, func(f Finding) bool { return f.Verdict == v }) {
			r.Verdict = v
		}
	}
	r.Conforms = r.Verdict == Conforms
	return r
}

// Summary gives the verdict in one sentence.
func (r *Report) Summary() string {
	if r.Conforms {
		return "the model conforms to the SONNX profile"
	}
	counts := map[Verdict]int{}
	for _, f := range r.Findings {
		counts[f.Verdict]++
	}
	text := "the model is not known to conform"
	if r.Verdict == Violates {
		text = "the model does not conform"
	}
	return fmt.Sprintf("%s to the SONNX profile (violations: %d, unspecified: %d, undecided: %d)",
		text, counts[Violates], counts[Unspecified], counts[Undecided])
}

// Where names the place of a finding.
func (f Finding) Where() string {
	if f.Node == "" {
		return "the graph"
	}
	return fmt.Sprintf("node %q (%s)", f.Node, f.Operator)
}
