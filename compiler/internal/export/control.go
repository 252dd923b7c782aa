package export

import (
	"slices"

	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/internal/lists"
	"github.com/belay/belay/internal/onnxpb"
	"github.com/belay/belay/internal/ops"
	"github.com/belay/belay/tensor"
)

func (s *site) container() []*wire {
	switch op := s.Op.(type) {
	case ops.SequenceOf:
		if len(s.Inputs) == 0 {
			return s.same("SequenceEmpty", attrs{"dtype": op.DType})
		}
		return s.same("SequenceConstruct", nil)
	case ops.SequenceInsert:
		return s.as("SequenceInsert", nil, s.in(0), s.in(1), s.scalar(2))
	case ops.SequenceErase, ops.SequenceAt, ops.SequenceLength:
		return s.as(op.Name(), nil, s.in(0), s.scalar(1))
	case ops.SequenceConcat:
		return s.same("ConcatFromSequence", attrs{"axis": op.Axis, "new_axis": op.Stack})
	case ops.SequenceSplit:
		return s.same("SplitToSequence", attrs{"axis": op.Axis, "keepdims": !op.DropAxis || s.Input(1) != nil})
	case ops.Some:
		return s.same("Optional", nil)
	case ops.None:
		return s.same("Optional", attrs{"type": op.Type.WithKind(op.Type.Kind &^ ir.Optional)})
	case ops.HasValue:
		return s.same("OptionalHasElement", nil)
	case ops.Unwrap:
		return s.same("OptionalGetElement", nil)
	}
	return nil
}

func (s *site) control() []*wire {
	switch op := s.Op.(type) {
	case ops.If:
		condition, args := s.scalar(0), lists.Map(s.Inputs[1:], s.wire)
		branch := func(i int) *onnxpb.GraphProto {
			inner := s.enter(s.Bodies[i], args)
			inner.condition = condition
			inner.writeNodes(s.Bodies[i].Graph)
			inner.results(s.Bodies[i].Outputs)
			return inner.proto
		}
		return s.as("If", attrs{"then_branch": branch(0), "else_branch": branch(1)}, condition)
	case ops.Loop:
		return s.loop()
	case ops.Fail:
		return s.fail(op)
	}
	return nil
}

// enter begins a body whose parameters are the given tensors.
func (s *site) enter(body ir.Body, args []*wire) *graph {
	for i, w := range slices.Concat(args, lists.Map(body.Captures, s.wire)) {
		s.wires[body.Inputs[i]] = w
	}
	return &graph{model: s.model, proto: &onnxpb.GraphProto{Name: new(s.nodeNames.unique("body"))},
		condition: s.condition}
}

func (g *graph) results(values []*ir.Value) {
	for _, v := range values {
		g.result(g.wire(v), v.Type)
	}
}

// result adds an output to a body. Each must be a tensor of the body's own, and differ from the others.
func (g *graph) result(w *wire, t ir.Type) {
	if w = g.own(w); w.isResult {
		w = g.add("Identity", nil, w)
	}
	w.isResult = true
	g.proto.Output = append(g.proto.Output, g.port(w, t, nil))
}

func (s *site) loop() []*wire {
	body, flag := s.Bodies[0], ir.TensorType(tensor.Bool, nil)
	params := lists.Map(body.Parameters(), func(v *ir.Value) *wire { return &wire{wish: v.Name} })
	inner := s.enter(body, params)
	for i, v := range body.Parameters() {
		inner.proto.Input = append(inner.proto.Input, inner.port(params[i], v.Type, nil))
	}
	inner.proto.Input = slices.Insert(inner.proto.Input, 1, inner.port(&wire{}, flag, nil))
	inner.writeNodes(body.Graph)
	inner.result(inner.flat(body.Outputs[0], tensor.Bool, 0), flag)
	inner.results(body.Outputs[1:])
	// Without a condition at the start, ONNX would ignore the body's.
	condition := s.scalar(1)
	if condition == nil {
		condition = s.wire(ir.Scalar(tensor.Bool, 1))
	}
	in := append([]*wire{s.flat(s.Inputs[0], tensor.Int64, 0), condition}, lists.Map(s.Inputs[2:], s.wire)...)
	return s.as("Loop", attrs{"body": inner.proto}, in...)
}

// fail gathers out of range. The index comes from the condition, so that no optimiser evaluates it early.
func (s *site) fail(op ops.Fail) []*wire {
	if s.condition == nil {
		ir.Require(false, "%s", op.Message)
	}
	index := s.add("Add", nil, s.cast(s.condition, tensor.Bool, tensor.Int64), s.ints(1))
	never := s.add("Gather", nil, s.ints(0), index)
	return lists.Map(op.Results, func(t ir.Type) *wire {
		sizes := s.add("Expand", nil, never, s.ints(max(t.Rank(), 0)))
		w := s.cast(s.add("ConstantOfShape", nil, sizes), tensor.Float32, t.DType)
		if t.Kind&ir.Sequence != 0 {
			w = s.add("SequenceConstruct", nil, w)
		}
		if t.Kind&ir.Optional != 0 {
			w = s.add("Optional", nil, w)
		}
		return w
	})
}
