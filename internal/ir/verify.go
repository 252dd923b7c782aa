package ir

import (
	"fmt"
	"slices"

	"github.com/belay/belay/internal/fault"
)

// Verify checks that g is in SSA form and in order, that its bodies are closed, and that each value
// has the type that its shape rule gives. A Builder makes no other graph, so a failure is an internal fault.
func Verify(g *Graph) error {
	if err := Try(func() { verify(g) }); err != nil {
		return fault.Internal("malformed graph: %v", err)
	}
	return nil
}

func verify(g *Graph) {
	defined := make(map[*Value]bool, len(g.Nodes))
	define := func(v *Value, def *Node) {
		Require(!defined[v], "%s is defined twice", describe(v))
		Require(v.Const == nil && v.Def == def, "%s does not point to its definition", describe(v))
		defined[v] = true
	}
	read := func(v *Value) {
		Require(defined[v] || v.Const != nil, "%s is read where it is not defined", describe(v))
		Require(v.Const == nil || v.Equal(TypeOf(v.Const)), "%s holds %v", describe(v), v.Const)
	}
	for _, v := range g.Inputs {
		define(v, nil)
	}
	for _, n := range g.Nodes {
		err := Try(func() {
			for v := range n.Reads() {
				read(v)
			}
			verifyNode(n)
			for _, v := range n.Outputs {
				define(v, n)
			}
		})
		if err != nil {
			Abort(n.Origin.Blame(err))
		}
	}
	Require(len(g.OutputNames) == len(g.Outputs), "%d names for %d outputs", len(g.OutputNames), len(g.Outputs))
	for _, v := range g.Outputs {
		read(v)
	}
}

func verifyNode(n *Node) {
	for _, body := range n.Bodies {
		inner := body.Inputs[len(body.Parameters()):]
		Require(slices.EqualFunc(Types(inner), Types(body.Captures), Type.Equal), "a capture changes its type")
		verify(body.Graph)
	}
	facts := n.Op.Infer(&Node{Op: n.Op, Inputs: n.Inputs, Bodies: n.Bodies, Origin: n.Origin})
	Require(len(facts) == len(n.Outputs), "%d results, want %d", len(n.Outputs), len(facts))
	for i, fact := range facts {
		Require(n.Outputs[i].Equal(fact.Type), "result %d is %v, want %v", i, n.Outputs[i].Type, fact.Type)
	}
}

func describe(v *Value) string { return fmt.Sprintf("value %q (%v)", v.Name, v.Type) }
