// Package repair puts an ONNX model into SSA form and into dependency order, where its meaning is forced.
//
// It works on the model's own messages and touches only what is at fault, so that a repaired model can be
// written out again for other tools.
package repair

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/belay/belay/internal/fault"
	"github.com/belay/belay/internal/onnxpb"
	"github.com/belay/belay/tensor"
)

// Kind is a class of fault.
type Kind string

// The kinds of fault. The last two can never be repaired.
const (
	RepeatedInput    Kind = "repeated-input"
	RepeatedWeight   Kind = "repeated-weight"
	RepeatedNode     Kind = "repeated-node"
	RepeatedNodeName Kind = "repeated-node-name"
	SeveralWriters   Kind = "several-writers"
	Shadowing        Kind = "shadowing"
	Unsorted         Kind = "unsorted"
	Cycle            Kind = "cycle"
	Undefined        Kind = "undefined"
)

// Refusal is the cause of the error for a fault whose repair is not forced.
type Refusal struct {
	Kind   Kind
	Fault  string
	Remedy string
}

func (r *Refusal) Error() string { return r.Fault + ". " + r.Remedy }

const renameRemedy = "Give each its own name when you export the model"

func refuse(kind Kind, remedy, format string, args ...any) error {
	return fault.Invalid("%w", &Refusal{kind, fmt.Sprintf(format, args...), remedy})
}

// Repair is one change that was made to a model.
type Repair struct {
	Kind   Kind
	Name   string // of the value, or for RepeatedNodeName of the nodes
	Fault  string // what was wrong
	Action string // what was done about it
}

func (r Repair) String() string { return r.Fault + ": " + r.Action }

// Tally counts repairs by kind, as in "2 several-writers, 1 unsorted".
func Tally(repairs []Repair) string {
	counts := map[Kind]int{}
	for _, r := range repairs {
		counts[r.Kind]++
	}
	var phrases []string
	for _, kind := range slices.Sorted(maps.Keys(counts)) {
		phrases = append(phrases, fmt.Sprintf("%d %s", counts[kind], kind))
	}
	return strings.Join(phrases, ", ")
}

// Options say how far repairs may go.
type Options struct {
	// Strict makes every repair an error.
	Strict bool
	// LastWriterWins binds each read to the last writer before it in the file, even where that is not forced.
	LastWriterWins bool
	// Tensor reads a weight. Without it, two weights are equal only if they are stored alike.
	Tensor func(*onnxpb.TensorProto) (*tensor.Tensor, error)
}

// Model repairs m in place, with its subgraphs and functions, and returns what it did. Afterwards each name
// that is read has one writer, which comes before its readers. After an error m may be partly repaired.
func Model(m *onnxpb.ModelProto, options Options) ([]Repair, error) {
	r := &repairer{Options: options, model: m, random: map[string]bool{}}
	if err := r.root(graphScope(r, nil, m.GetGraph(), "")); err != nil {
		return nil, err
	}
	for _, f := range m.GetFunctions() {
		if err := r.root(functionScope(r, f)); err != nil {
			return nil, err
		}
	}
	if options.Strict && len(r.repairs) > 0 {
		return nil, refuseAll(r.repairs)
	}
	return r.repairs, nil
}

func refuseAll(repairs []Repair) error {
	var text strings.Builder
	for _, r := range repairs {
		text.WriteString("\n  " + r.Fault)
	}
	return fault.Invalid("the model is malformed, and strict mode refuses repairs "+
		"(belay opt --passes repair -o fixed.onnx makes them):%s", &text)
}

type repairer struct {
	Options
	model   *onnxpb.ModelProto
	repairs []Repair
	taken   map[string]int  // each name in the model, and the last suffix tried on it; nil until needed
	random  map[string]bool // by operator: whether it is a function that draws random numbers
}

func (r *repairer) root(s *scope) error {
	if err := s.resolve(); err != nil {
		return err
	}
	s.unshadow()
	return nil
}

// fresh returns a name like base that nothing in the model has.
func (r *repairer) fresh(base string) string {
	if r.taken == nil {
		r.taken = map[string]int{}
		r.takeGraph(r.model.GetGraph())
		for _, f := range r.model.GetFunctions() {
			r.take(f.GetInput()...)
			r.takeNodes(f.GetNode())
		}
	}
	for {
		r.taken[base]++
		name := fmt.Sprintf("%s_%d", base, r.taken[base])
		if _, used := r.taken[name]; !used {
			r.take(name)
			return name
		}
	}
}

func (r *repairer) take(names ...string) {
	for _, name := range names {
		r.taken[name] = 0
	}
}

func (r *repairer) takeGraph(g *onnxpb.GraphProto) {
	for _, infos := range [][]*onnxpb.ValueInfoProto{g.GetInput(), g.GetOutput(), g.GetValueInfo()} {
		for _, info := range infos {
			r.take(info.GetName())
		}
	}
	for _, t := range g.GetInitializer() {
		r.take(t.GetName())
	}
	for _, t := range g.GetSparseInitializer() {
		r.take(t.GetValues().GetName())
	}
	r.takeNodes(g.GetNode())
}

func (r *repairer) takeNodes(nodes []*onnxpb.NodeProto) {
	for _, n := range nodes {
		r.take(n.GetName())
		r.take(n.GetInput()...)
		r.take(n.GetOutput()...)
		for _, g := range n.Subgraphs() {
			r.takeGraph(g)
		}
	}
}

// list joins phrases as prose does: a, b and c.
func list(phrases []string) string {
	last := len(phrases) - 1
	if last < 1 {
		return strings.Join(phrases, "")
	}
	return strings.Join(phrases[:last], ", ") + " and " + phrases[last]
}
