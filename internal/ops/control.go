package ops

import (
	"errors"
	"slices"

	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/tensor"
)

// If (condition, args...) runs its first body on the arguments if the condition holds, and else its second.
type If struct{}

func (If) Name() string { return "If" }

func (If) Infer(n *ir.Node) []ir.Fact {
	checkCondition(anyOperands(n, max(len(n.Inputs), 1), 0)[0])
	ir.Require(len(n.Bodies) == 2, "%d branches, want 2", len(n.Bodies))
	then, otherwise := n.Bodies[0].Outputs, n.Bodies[1].Outputs
	ir.Require(len(then) == len(otherwise), "the branches have %d and %d results", len(then), len(otherwise))
	types := ir.Types(then)
	for i, v := range otherwise {
		types[i] = types[i].Join(v.Type)
	}
	return ir.Facts(types...)
}

func (If) Parameters(inputs []*ir.Value, _ []ir.Body) []ir.Type { return ir.Types(inputs[1:]) }

func (If) Taken(inputs []*ir.Value) (body int, args []*ir.Value, ok bool) {
	ir.Require(len(inputs) > 0 && !slices.Contains(inputs, nil), "an operand is missing")
	checkCondition(inputs[0])
	if isTrue(inputs[0]) {
		return 0, inputs[1:], true
	}
	return 1, inputs[1:], inputs[0].Const != nil
}

func (If) Trap(b *ir.Builder, cause error, results []ir.Type) []*ir.Value {
	if tied, ok := errors.AsType[*ir.NodeError](cause); ok {
		b.Origin, cause = tied.Origin, tied.Err
	}
	return b.Emit(Fail{Message: cause.Error(), Results: results})
}

func checkCondition(v *ir.Value) {
	ir.Require(v == nil || v.Kind == ir.Tensor, "the condition is no tensor")
	booleans.check("the condition", v)
	requireSingle("the condition", v)
}

func isTrue(v *ir.Value) bool { return v.Const != nil && v.Const.Int(0) != 0 }

// Loop (trips?, condition?, state...) runs its body while the condition holds, at most trips times.
//
// The body takes the trip's number, an int64 scalar, and the state. It gives the next condition, the next state,
// and any further tensors. The results are the last state, then each further tensor of all trips, stacked along
// a new first axis. After no trips, such a tensor's unknown sizes are 0.
type Loop struct{}

func (Loop) Name() string { return "Loop" }

func (op Loop) Infer(n *ir.Node) []ir.Fact {
	ir.Require(len(n.Bodies) == 1, "%d bodies, want 1", len(n.Bodies))
	types := op.Parameters(n.Inputs, n.Bodies)[1:]
	body := n.Bodies[0]
	for i, v := range n.Inputs[2:] {
		types[i] = types[i].Join(v.Type)
	}
	trips := ir.Unknown
	if limit, _ := n.Inputs[0].Elements(); limit != nil && isTrue(body.Outputs[0]) &&
		(n.Inputs[1] == nil || isTrue(n.Inputs[1])) && limit[0].NonNegative() {
		trips = limit[0]
	}
	for _, v := range body.Outputs[1+len(types):] {
		ir.Require(v.Kind == ir.Tensor, "the body gives %v to be stacked, want a tensor", v.Type)
		t := v.Type
		if !t.Unranked {
			t.Shape = append(ir.Shape{trips}, t.Shape...)
		}
		types = append(types, t)
	}
	return ir.Facts(types...)
}

func (Loop) Parameters(inputs []*ir.Value, bodies []ir.Body) []ir.Type {
	ir.Require(len(inputs) >= 2 && !slices.Contains(inputs[2:], nil), "an operand is missing")
	ir.Require(inputs[0] == nil || inputs[0].Kind == ir.Tensor, "the trip count is no tensor")
	indices.check("the trip count", inputs[0])
	requireSingle("the trip count", inputs[0])
	checkCondition(inputs[1])
	state := inputs[2:]
	if len(bodies) > 0 {
		results := bodies[0].Outputs
		ir.Require(len(results) > len(state), "the body has %d results, want at least %d", len(results), len(state)+1)
		checkCondition(results[0])
		state = results[1 : 1+len(state)]
	}
	return append([]ir.Type{ir.TensorType(tensor.Int64, nil)}, ir.Types(state)...)
}

// Fail () ends the run with an error. It stands for a branch that is invalid at the shapes compiled for.
type Fail struct {
	Message string
	Results []ir.Type // that it never gives
}

func (Fail) Name() string { return "Fail" }
func (Fail) Impure()      {}

func (op Fail) Infer(n *ir.Node) []ir.Fact {
	anyOperands(n, 0, 0)
	return ir.Facts(op.Results...)
}
