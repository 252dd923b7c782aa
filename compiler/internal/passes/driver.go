package passes

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/belay/belay/internal/fault"
	"github.com/belay/belay/internal/ir"
)

// Options adjust a run of passes.
type Options struct {
	// Fold evaluates a node on constants. It is required.
	Fold ir.Folder
	// Verify has the verifier check the graph after each pass.
	Verify bool
	// After, if set, is called after each pass. Its error ends the run.
	After func(p Pass, s *State, took time.Duration) error
}

// State is what a pass works on.
type State struct {
	Graph *ir.Graph
	Fold  ir.Folder

	attributes map[Attribute]any // those that hold of Graph
}

// Replace sets the graph. All that was known of the old one goes stale.
func (s *State) Replace(g *ir.Graph) {
	s.Graph, s.attributes = g, map[Attribute]any{}
	for _, a := range inferred {
		s.Provide(a, g) // its values carry them
	}
}

// Provide records an attribute of the graph.
func (s *State) Provide(a Attribute, value any) { s.attributes[a] = value }

// Attribute returns an attribute of the graph, or nil if it is missing or stale.
func (s *State) Attribute(a Attribute) any { return s.attributes[a] }

// Describe sums up those of the attributes that are analyses with something to say.
func (s *State) Describe(attributes []Attribute) string {
	var phrases []string
	for _, a := range attributes {
		if summary, ok := s.attributes[a].(fmt.Stringer); ok && !slices.Contains(inferred, a) {
			phrases = append(phrases, summary.String())
		}
	}
	return strings.Join(phrases, "; ")
}

// Sequence is a list of passes in which each one's needs are met.
type Sequence []Pass

// Sequence looks up passes by name, and checks that they can run in that order.
func (r Registry) Sequence(names []string) (Sequence, error) {
	var sequence Sequence
	valid, staleSince := slices.Clone(inferred), map[Attribute]string{}
	for i, name := range names {
		at := slices.IndexFunc(r, func(p Pass) bool { return p.Name == name })
		if at < 0 {
			return nil, fault.Invalid("there is no pass %q: the passes are %s", name,
				r.names(", ", func(Pass) bool { return true }))
		}
		p := r[at]
		if p.Run == nil && i > 0 {
			return nil, fault.Invalid("pass %q works on the model before it is imported, so it must come first", name)
		}
		for _, need := range p.Needs {
			if !slices.Contains(valid, need) {
				return nil, r.unmet(p, need, staleSince[need])
			}
		}
		if p.ChangesGraph {
			for _, a := range valid {
				staleSince[a] = name
			}
			valid = nil
		}
		valid, sequence = append(valid, p.Provides...), append(sequence, p)
	}
	return sequence, nil
}

func (r Registry) unmet(p Pass, need Attribute, staleSince string) error {
	why := "no earlier pass provides"
	if staleSince != "" {
		why = fmt.Sprintf("pass %q makes stale", staleSince)
	}
	remedy := "no pass provides it"
	if providers := r.names(" or ", func(q Pass) bool { return slices.Contains(q.Provides, need) }); providers != "" {
		remedy = "run " + providers + " just before it"
	}
	return fault.Invalid("pass %q needs the attribute %q, which %s: %s", p.Name, need, why, remedy)
}

func (r Registry) names(separator string, chosen func(Pass) bool) string {
	var names []string
	for _, p := range r {
		if chosen(p) {
			names = append(names, fmt.Sprintf("%q", p.Name))
		}
	}
	return strings.Join(names, separator)
}

// Run returns g after the passes. It holds each to its declarations, and to keeping the graph's interface.
func (q Sequence) Run(g *ir.Graph, options Options) (*ir.Graph, error) {
	if err := q.checkOperators(g); err != nil {
		return nil, err
	}
	s := &State{Fold: options.Fold}
	s.Replace(g)
	for _, p := range q {
		if p.Run == nil {
			continue
		}
		start := time.Now()
		err := p.apply(s)
		took := time.Since(start)
		if err == nil && options.Verify {
			err = ir.Verify(s.Graph)
		}
		if err != nil {
			return nil, fmt.Errorf("pass %q: %w", p.Name, err)
		}
		if options.After != nil {
			if err := options.After(p, s, took); err != nil {
				return nil, err
			}
		}
	}
	return s.Graph, nil
}

func (q Sequence) checkOperators(g *ir.Graph) (err error) {
	checked := map[string]bool{}
	for _, p := range q {
		for _, need := range p.OpNeeds {
			if checked[need.Name] {
				continue
			}
			checked[need.Name] = true
			g.Walk(func(n *ir.Node) {
				if err == nil && !need.Has(n.Op) {
					err = n.Origin.Blame(fault.Unsupported("pass %q needs the operator attribute %q, which %s lacks",
						p.Name, need.Name, n.Op.Name()))
				}
			})
		}
	}
	return err
}

func (p Pass) apply(s *State) (err error) {
	defer fault.Recover(&err)
	before := s.Graph
	maps.DeleteFunc(s.attributes, func(a Attribute, _ any) bool {
		return !slices.Contains(p.Needs, a) && (p.ChangesGraph || slices.Contains(p.Provides, a))
	})
	if err := p.Run(s); err != nil {
		return err
	}
	if s.Graph != before && !p.ChangesGraph {
		return fault.Internal("it changed the graph, and does not declare that")
	}
	for _, a := range p.Provides {
		if s.Attribute(a) == nil {
			return fault.Internal("it did not provide %q, which it declares", a)
		}
	}
	return sameInterface(before, s.Graph)
}

func sameInterface(before, after *ir.Graph) error {
	sameInput := func(v, w *ir.Value) bool { return v.Name == w.Name && v.Equal(w.Type) }
	sameOutput := func(v, w *ir.Value) bool { return v.Admits(w.Type) }
	if !slices.EqualFunc(before.Inputs, after.Inputs, sameInput) ||
		!slices.EqualFunc(before.Outputs, after.Outputs, sameOutput) ||
		!slices.Equal(before.OutputNames, after.OutputNames) {
		return fault.Internal("it changed the graph's inputs or outputs")
	}
	return nil
}
