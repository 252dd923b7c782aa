package onnx

import (
	"slices"

	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/internal/onnxpb"
	"github.com/belay/belay/internal/ops"
)

func ifThenElse(n *node) []*ir.Value {
	branch := func(name string) ir.BodyFunc {
		g := n.graph(name)
		ir.Require(len(g.GetOutput()) == len(n.outputs),
			"%s has %d outputs, want %d", name, len(g.GetOutput()), len(n.outputs))
		return func(b *ir.Builder, _ []*ir.Value) []*ir.Value { return n.scope.inline(b, g, nil) }
	}
	return n.Control(ops.If{}, one(n.in(0)), branch("then_branch"), branch("else_branch"))
}

func loop(n *node) []*ir.Value {
	body, trips, condition, state := n.graph("body"), n.scalar(n.maybe(0)), n.scalar(n.maybe(1)), n.from(2)
	ir.Require(len(body.GetInput()) >= 2+len(state) && len(body.GetOutput()) > len(state),
		"the body has %d inputs and %d outputs, too few for %d carried values",
		len(body.GetInput()), len(body.GetOutput()), len(state))
	// A body may take an optional, and give back what that holds.
	optional := make([]bool, len(state))
	results := n.Control(ops.Loop{}, append([]*ir.Value{trips, condition}, state...),
		func(inner *ir.Builder, params []*ir.Value) []*ir.Value {
			b := builder{inner}
			args := append([]*ir.Value{params[0], truth(true)}, params[1:]...)
			for i, declared := range body.GetInput()[:2] {
				if len(declared.GetType().GetTensorType().GetShape().GetDim()) == 1 {
					args[i] = b.unsqueeze(args[i], 0)
				}
			}
			next := n.scope.inline(inner, body, args)
			if next[0] = b.scalar(next[0]); trips != nil && condition == nil { // a plain for loop
				next[0] = truth(true)
			}
			for i, v := range state {
				optional[i] = next[1+i].Kind&ir.Optional != 0
				next[1+i] = b.wrapped(next[1+i], v.Kind&ir.Optional != 0)
			}
			return next
		})
	for i := range state {
		results[i] = n.wrapped(results[i], optional[i])
	}
	return results
}

// scanner is a Scan's body, with the way in which it walks each scanned input.
type scanner struct {
	scope            *scope
	body             *onnxpb.GraphProto
	axes, directions []int
}

// run returns the last state, then the further results stacked along axis 0 in the order of the steps.
func (s scanner) run(b builder, state, scanned []*ir.Value) []*ir.Value {
	scanned = slices.Clone(scanned)
	for i, x := range scanned {
		steps, want := x.Dim(s.axes[i]), scanned[0].Dim(s.axes[0])
		ir.Require(!steps.Differs(want), "the scanned inputs have %v and %v steps", want, steps)
		if s.directions[i] != 0 {
			scanned[i] = b.reverse(x, s.axes[i])
		}
	}
	return b.repeat(b.size(scanned[0], s.axes[0]), state,
		func(b builder, step *ir.Value, state []*ir.Value) []*ir.Value {
			args := slices.Clone(state)
			for i, x := range scanned {
				args = append(args, b.Add(ops.Gather{Axis: ops.Axis(s.axes[i]).Of(x.Type)}, x, step))
			}
			return s.scope.inline(b.Builder, s.body, args)
		})
}

// scanOperands divides the inputs from first on into the state and those that are scanned.
func (n *node) scanOperands(first int) (state, scanned []*ir.Value) {
	inputs, count := n.from(first), n.count("num_scan_inputs")
	ir.Require(count <= len(inputs), "attribute \"num_scan_inputs\" is %d, of %d inputs", count, len(inputs))
	return inputs[:len(inputs)-count], inputs[len(inputs)-count:]
}

func scan(n *node) []*ir.Value {
	if n.opset < 9 {
		return batchedScan(n)
	}
	state, scanned := n.scanOperands(0)
	results := scanner{
		n.scope, n.graph("body"),
		n.perAxis("scan_input_axes", len(scanned), 0), n.perAxis("scan_input_directions", len(scanned), 0),
	}.run(n.builder, state, scanned)
	stacked := results[len(state):]
	axes := n.perAxis("scan_output_axes", len(stacked), 0)
	directions := n.perAxis("scan_output_directions", len(stacked), 0)
	for i, y := range stacked {
		if directions[i] != 0 {
			y = n.reverse(y, 0)
		}
		stacked[i] = n.moveAxis(y, 0, axes[i])
	}
	return results
}

// batchedScan is Scan in opset 8, where every input has a batch axis, and each sample its own length.
func batchedScan(n *node) []*ir.Value {
	lengths := n.maybe(0)
	state, scanned := n.scanOperands(1)
	s := scanner{n.scope, n.graph("body"), make([]int, len(scanned)), n.perAxis("directions", len(scanned), 0)}
	return n.repeat(n.size(scanned[0], 0), nil, func(b builder, sample *ir.Value, _ []*ir.Value) []*ir.Value {
		ofSample := func(x *ir.Value) *ir.Value { return b.Add(ops.Gather{}, x, sample) }
		steps := mapEach(scanned, ofSample)
		if lengths != nil {
			steps = mapEach(steps, func(x *ir.Value) *ir.Value { return b.slice(x, 0, 0, b.asSize(ofSample(lengths))) })
		}
		results := s.run(b, mapEach(state, ofSample), steps)
		for i := len(state); i < len(results); i++ {
			results[i] = b.fit(results[i], 0, b.size(scanned[0], 1), nil)
		}
		return results
	})
}

func sequenceMap(n *node) []*ir.Value {
	body, inputs := n.graph("body"), n.from(0)
	count := n.Add(ops.SequenceLength{}, n.value(0))
	apply := func(b builder, position *ir.Value) []*ir.Value {
		return n.scope.inline(b.Builder, body, mapEach(inputs, func(x *ir.Value) *ir.Value {
			if x.Kind == ir.Tensor {
				return x
			}
			return b.Add(ops.SequenceAt{}, x, position)
		}))
	}
	// This first application is dead: it only tells the types of the results.
	empty := mapEach(apply(n.builder, ir.Int(0)), func(y *ir.Value) *ir.Value { return n.sequenceOf(y.DType, nil)[0] })
	return n.repeat(count, empty, func(b builder, position *ir.Value, sequences []*ir.Value) []*ir.Value {
		results := apply(b, position)
		for i, y := range results {
			results[i] = b.Add(ops.SequenceInsert{}, sequences[i], y)
		}
		return results
	})
}
