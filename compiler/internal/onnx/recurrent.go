package onnx

import (
	"maps"
	"slices"
	"strings"

	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/internal/ops"
)

// recurrent is the rule of RNN, GRU and LSTM, whose default functions are given.
func recurrent(cell ops.Cell, defaults ...string) ruleFunc {
	return func(n *node) []*ir.Value {
		return n.recur(ops.Recurrent{Cell: cell}, defaults, n.ranked(1, 3), n.ranked(2, 3))
	}
}

// recur applies one ops.Recurrent for each direction, on the given weights and the node's other inputs.
func (n *node) recur(op ops.Recurrent, defaults []string, w, r *ir.Value) []*ir.Value {
	reversed := choice(n, "direction", "forward",
		map[string][]bool{"forward": {false}, "reverse": {true}, "bidirectional": {false, true}})
	ir.Require(!w.Dim(0).Differs(ir.Fixed(len(reversed))), "W is %v, want %d directions", w.Shape, len(reversed))
	hidden := n.int("hidden_size", 0)
	ir.Require(hidden == 0 || !r.Dim(2).Differs(ir.Fixed(hidden)), "R is %v, but \"hidden_size\" is %d",
		r.Shape, hidden)
	op.Clip = float32(n.float("clip", 0))
	x, states := n.ranked(0, 3), []*ir.Value{n.maybe(5), nil}
	var peepholes *ir.Value
	switch op.Cell {
	case ops.GRU:
		op.LinearBeforeReset = n.flag("linear_before_reset", false)
	case ops.LSTM:
		op.CoupledForget, states[1], peepholes = n.flag("input_forget", false), n.maybe(6), n.maybe(7)
	}
	if n.opset < 7 {
		n.ignore("output_sequence") // says only whether the first output is there
	}
	// With the batch first, it comes before the direction in the states, and before both other axes in Y.
	layout := 0
	if n.flag("layout", false) {
		layout, x = 1, n.moveAxis(x, 0, 1)
	}
	functions := n.gateFunctions(defaults, len(reversed))
	var directions [][]*ir.Value
	for d := range reversed {
		of := func(v *ir.Value, axis int) *ir.Value {
			if v == nil {
				return nil
			}
			return n.pick(v, axis, d)
		}
		op.Reverse, op.Functions = reversed[d], functions[d*len(defaults):(d+1)*len(defaults)]
		directions = append(directions, n.Emit(op, present(x, of(w, 0), of(r, 0), of(n.maybe(3), 0), n.maybe(4),
			of(states[0], layout), of(states[1], layout), of(peepholes, 0))...))
	}
	return mapEach(upTo(len(directions[0])), func(i int) *ir.Value {
		parts := mapEach(directions, func(results []*ir.Value) *ir.Value { return results[i] })
		if i > 0 {
			return n.stack(layout, parts...)
		}
		return n.moveAxis(n.stack(1, parts...), 2, 2-2*layout)
	})
}

// gateParameters holds the default of each parameter that a gate's function takes.
var gateParameters = map[string][]float32{
	"Relu": nil, "Tanh": nil, "Sigmoid": nil, "Softsign": nil, "Softplus": nil,
	"LeakyRelu": {0.01}, "ThresholdedRelu": {1}, "Elu": {1},
	"Affine": {1, 0}, "ScaledTanh": {1, 1}, "HardSigmoid": {0.2, 0.5},
}

// gateFunctions returns the functions of all directions. Each takes the next alpha and beta if it has a use for them.
func (n *node) gateFunctions(defaults []string, directions int) []ops.GateFunction {
	names := n.texts("activations")
	if len(names) == 0 {
		names = slices.Repeat(defaults, directions)
	}
	ir.Require(len(names) >= directions*len(defaults), "attribute \"activations\" is %q, want %d functions",
		names, directions*len(defaults))
	lists := [][]float32{n.floats("activation_alpha"), n.floats("activation_beta")}
	known := slices.Sorted(maps.Keys(gateParameters))
	return mapEach(names, func(name string) ops.GateFunction {
		at := slices.IndexFunc(known, func(k string) bool { return strings.EqualFold(k, name) })
		ir.Require(at >= 0, "activation %q is not one of %q", name, known)
		var values [2]float32
		for i, fallback := range gateParameters[known[at]] {
			if values[i] = fallback; len(lists[i]) > 0 {
				values[i], lists[i] = lists[i][0], lists[i][1:]
			}
		}
		return ops.GateFunction{Name: known[at], Alpha: values[0], Beta: values[1]}
	})
}
