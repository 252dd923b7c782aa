package ge

import (
	"errors"
	"slices"

	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/internal/ops"
	"github.com/belay/belay/tensor"
)

// If (condition, args...) runs its first body on the arguments if the condition holds, and else its second.
type If struct{ ops.If }

// Trap makes a Fail, since a GE graph cannot hold the core operator.
func (If) Trap(b *ir.Builder, cause error, results []ir.Type) []*ir.Value {
	if tied, ok := errors.AsType[*ir.NodeError](cause); ok {
		b.Origin, cause = tied.Origin, tied.Err
	}
	return b.Emit(Fail{Cause: cause.Error(), Results: results})
}

func (If) toCore(b *ir.Builder, s *ir.Site) []*ir.Value {
	return b.Control(ops.If{}, s.In, s.Body(0), s.Body(1))
}

// While (state...) replaces the state by its second body's results for as long as its first body gives true.
type While struct{}

func (While) Name() string { return "While" }

func (op While) Infer(n *ir.Node) []ir.Fact {
	ir.Require(len(n.Bodies) == 2, "%d subgraphs, want a condition and a body", len(n.Bodies))
	types := op.Parameters(n.Inputs, n.Bodies)
	for i, v := range n.Inputs {
		types[i] = types[i].Join(v.Type)
	}
	return ir.Facts(types...)
}

func (While) Parameters(inputs []*ir.Value, bodies []ir.Body) []ir.Type {
	ir.Require(!slices.Contains(inputs, nil), "an input is not connected")
	if len(bodies) < 2 {
		return ir.Types(inputs)
	}
	goOn, next := bodies[0].Outputs, bodies[1].Outputs
	ir.Require(len(goOn) == 1 && goOn[0].DType == tensor.Bool && !goOn[0].Count().Differs(ir.Fixed(1)),
		"the condition gives %v, want one bool", ir.Types(goOn))
	ir.Require(len(next) == len(inputs), "the body gives %d results for %d inputs", len(next), len(inputs))
	return ir.Types(next)
}

func (While) toCore(b *ir.Builder, s *ir.Site) []*ir.Value {
	goOn, step := s.Body(0), s.Body(1)
	operands := slices.Concat([]*ir.Value{nil}, goOn(b, s.In), s.In)
	return b.Control(ops.Loop{}, operands, func(b *ir.Builder, params []*ir.Value) []*ir.Value {
		next := step(b, params[1:])
		return slices.Concat(goOn(b, next), next)
	})
}

// Fail () ends the run with an error. In a file it is an Assert that cannot hold.
type Fail struct {
	Cause   string
	Results []ir.Type // that it never gives
}

func (Fail) Name() string                { return "Assert" }
func (Fail) Impure()                     {}
func (op Fail) Infer(*ir.Node) []ir.Fact { return ir.Facts(op.Results...) }

func (op Fail) toCore(b *ir.Builder, _ *ir.Site) []*ir.Value {
	return b.Emit(ops.Fail{Message: op.Cause, Results: op.Results})
}

// Captures returns, once each, the values that n's bodies take from around it. In a file they are further inputs.
func Captures(n *ir.Node) []*ir.Value {
	var captures []*ir.Value
	seen := map[*ir.Value]bool{}
	for _, body := range n.Bodies {
		for _, v := range body.Captures {
			if !seen[v] {
				seen[v], captures = true, append(captures, v)
			}
		}
	}
	return captures
}
