package ir

import (
	"fmt"
	"slices"
)

// Rule returns what replaces the results of a node, built with b, or nil to keep the node.
// It may leave a result nil if nothing that remains will read it.
type Rule func(b *Builder, s *Site) []*Value

// Site is a node of the old graph at its turn in a rewrite.
type Site struct {
	*Node          // as it was
	In    []*Value // its Inputs in the new graph

	rule    Rule
	renamed map[*Value]*Value
}

// New returns what has replaced an earlier value of the old graph that holds the node.
func (s *Site) New(old *Value) *Value {
	if old == nil || old.Const != nil {
		return old
	}
	return s.renamed[old]
}

// Body returns a function that builds the node's body i again under the same rule.
func (s *Site) Body(i int) BodyFunc {
	body := s.Bodies[i]
	return func(b *Builder, params []*Value) []*Value {
		args := slices.Clone(params)
		for _, v := range body.Captures {
			args = append(args, s.New(v))
		}
		return b.Inline(body.Graph, args, s.rule)
	}
}

// Copy applies the node's operator to In, and rewrites its bodies.
func (s *Site) Copy(b *Builder) []*Value {
	op, structured := s.Op.(Structured)
	if !structured || len(s.Bodies) == 0 {
		return b.Emit(s.Op, s.In...)
	}
	funcs := make([]BodyFunc, len(s.Bodies))
	for i := range funcs {
		funcs[i] = s.Body(i)
	}
	return b.Control(op, s.In, funcs...)
}

// Inline builds g's nodes on the given arguments, each by rule if that is not nil, and returns
// g's outputs. What replaces a node inherits its origin and the names of its results.
func (b *Builder) Inline(g *Graph, args []*Value, rule Rule) []*Value {
	Require(len(args) == len(g.Inputs), "%d arguments for a graph of %d inputs", len(args), len(g.Inputs))
	site := Site{rule: rule, renamed: make(map[*Value]*Value, len(g.Inputs)+len(g.Nodes))}
	for i, v := range g.Inputs {
		if args[i] != nil && args[i].Def == nil && args[i].scope == b.scope {
			b.Name(args[i], v.Name)
		}
		site.renamed[v] = args[i]
	}
	outer := b.Origin
	for _, n := range g.Nodes {
		if b.Origin = n.Origin; n.Origin == (Origin{}) {
			b.Origin = outer
		}
		b.rebuild(site, n)
	}
	b.Origin = outer
	return site.newValues(g.Outputs)
}

func (b *Builder) rebuild(s Site, n *Node) {
	s.Node, s.In = n, s.newValues(n.Inputs)
	var results []*Value
	if s.rule != nil {
		results = s.rule(b, &s)
	}
	if results == nil {
		results = s.Copy(b)
	}
	if len(results) != len(n.Outputs) {
		panic(fmt.Sprintf("ir: %d values replace the %d results of %s", len(results), len(n.Outputs), n.Op.Name()))
	}
	for i, v := range results {
		if v != nil {
			s.renamed[n.Outputs[i]] = b.Name(v, n.Outputs[i].Name)
		}
	}
}

func (s *Site) newValues(old []*Value) []*Value {
	values := make([]*Value, len(old))
	for i, v := range old {
		values[i] = s.New(v)
	}
	return values
}

// Rewriter says how to build a graph again. The zero Rewriter infers its shapes anew.
type Rewriter struct {
	Inputs []Type // to specialise the graph to; nil keeps its own
	Fold   Folder
	Rule   Rule
}

// Rewrite returns g built again, without dead nodes. Inputs and outputs keep their names and order.
func (r Rewriter) Rewrite(g *Graph) (*Graph, error) {
	rebuilt, err := Build(func(b *Builder) {
		b.Fold = r.Fold
		args := make([]*Value, len(g.Inputs))
		for i, v := range g.Inputs {
			t := v.Type
			if r.Inputs != nil {
				t = r.Inputs[i]
			}
			args[i] = b.Input(v.Name, t)
		}
		for i, v := range b.Inline(g, args, r.Rule) {
			b.Output(g.OutputNames[i], v)
		}
	})
	if err != nil {
		return nil, err
	}
	return Prune(rebuilt), nil
}

// Rewrite returns g with rule applied once to each node, in order, bodies included.
func Rewrite(g *Graph, rule Rule) (*Graph, error) { return Rewriter{Rule: rule}.Rewrite(g) }

// Prune returns g without the nodes that no output needs. Bodies are built without any.
func Prune(g *Graph) *Graph {
	pruned, _ := prune(g)
	return pruned
}

func prune(g *Graph) (pruned *Graph, live map[*Value]bool) {
	live = make(map[*Value]bool, len(g.Nodes))
	for _, v := range g.Outputs {
		live[v] = true
	}
	nodes := make([]*Node, 0, len(g.Nodes))
	for _, n := range slices.Backward(g.Nodes) {
		if slices.ContainsFunc(n.Outputs, func(v *Value) bool { return live[v] }) {
			nodes = append(nodes, n)
			for v := range n.Reads() {
				if v.Const == nil {
					live[v] = true
				}
			}
		}
	}
	slices.Reverse(nodes)
	return &Graph{Inputs: g.Inputs, Nodes: nodes, Outputs: g.Outputs, OutputNames: g.OutputNames}, live
}
