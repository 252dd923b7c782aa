package compiler

import (
	"slices"
	"time"

	"github.com/belay/belay/compiler/internal/export"
	"github.com/belay/belay/compiler/internal/passes"
	"github.com/belay/belay/compiler/internal/repair"
	"github.com/belay/belay/cpu_fallback"
	"github.com/belay/belay/internal/atomicfile"
	"github.com/belay/belay/internal/fault"
	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/internal/ops"
)

// The two steps that come before any pass over a graph.
const (
	RepairStep = passes.Repair
	ImportStep = "import"
)

// Pass is what a pass declares.
type Pass struct {
	Name         string   `json:"name"`
	Description  string   `json:"description"`
	ChangesGraph bool     `json:"changes_graph"`
	Rounds       bool     `json:"rounds"`
	Needs        []string `json:"needs"`
	OpNeeds      []string `json:"needs_of_operators"`
	Provides     []string `json:"provides"`
}

// Passes lists the registry.
func Passes() []Pass {
	attribute := func(a passes.Attribute) string { return string(a) }
	list := make([]Pass, len(passes.All))
	for i, p := range passes.All {
		list[i] = Pass{
			Name: p.Name, Description: p.Description, ChangesGraph: p.ChangesGraph, Rounds: p.Rounds,
			Needs: namesOf(p.Needs, attribute), Provides: namesOf(p.Provides, attribute),
			OpNeeds: namesOf(p.OpNeeds, func(a passes.OpAttribute) string { return a.Name }),
		}
	}
	return list
}

func namesOf[T any](items []T, name func(T) string) []string {
	list := make([]string, len(items))
	for i, item := range items {
		list[i] = name(item)
	}
	return list
}

// StandardPasses returns the names of the passes that Compile runs.
func StandardPasses() []string { return slices.Clone(passes.Standard) }

// Step is a pass that has run, or the import.
type Step struct {
	Name   string
	Took   time.Duration
	Graph  *ir.Graph // afterwards; nil before the import
	Rounds bool      // whether it may change results by rounding
	Note   string    // what it found or did, where a count of nodes does not say that
}

// Count returns the number of nodes in the step's graph and its bodies, and how many of them are transposes.
func (s Step) Count() (nodes, transposes int) {
	s.Graph.Walk(func(n *ir.Node) {
		nodes++
		if _, ok := n.Op.(ops.Transpose); ok {
			transposes++
		}
	})
	return nodes, transposes
}

// Drawing returns the step's graph in Graphviz's language.
func (s Step) Drawing() string { return export.Drawing(s.Graph) }

// Text returns the step's graph in the text form, with each node's origin.
func (s Step) Text() string {
	text, _ := ir.Printer{Origins: true}.Print(s.Graph)
	return text
}

// Repair is the step that puts an ONNX model into SSA form. It needs no operator to be known.
func (m *Model) Repair(o Options) (step Step, err error) {
	defer fault.Recover(&err)
	start := time.Now()
	if err := m.repair(o); err != nil {
		return Step{}, err
	}
	return Step{Name: RepairStep, Took: time.Since(start), Note: repair.Tally(m.repairs)}, nil
}

// RunPasses repairs and imports an ONNX model, and runs the named passes, verifying the graph after each.
// With an error, it returns the steps that came before it.
func (m *Model) RunPasses(names []string, o Options) ([]Step, error) {
	sequence, err := passes.All.Sequence(names)
	if err != nil {
		return nil, err
	}
	repaired, err := m.Repair(o)
	if err != nil {
		return nil, err
	}
	start := time.Now()
	g, err := m.imported(o)
	if err != nil {
		return []Step{repaired}, err
	}
	steps := []Step{repaired, {Name: ImportStep, Took: time.Since(start), Graph: g}}
	after := func(p passes.Pass, s *passes.State, took time.Duration) error {
		steps = append(steps, Step{Name: p.Name, Took: took, Graph: s.Graph, Rounds: p.Rounds,
			Note: s.Describe(p.Provides)})
		return nil
	}
	_, err = sequence.Run(g, passes.Options{Fold: cpu_fallback.Fold, Verify: true, After: after})
	return steps, err
}

// Files returns the files of an ONNX model at path that stands as it did after the step.
// After RepairStep that is the model as it was read, but for the repairs.
func (m *Model) Files(path string, after Step) (files []atomicfile.File, err error) {
	defer fault.Recover(&err)
	if after.Graph == nil {
		return export.Copy(path, m.onnx.Model, m.onnx.ExternalFile)
	}
	model, err := export.Model(after.Graph, m.onnx.Model, cpu_fallback.Fold)
	if err != nil {
		return nil, err
	}
	return export.Files(path, model, export.MaxFileSize), nil
}
