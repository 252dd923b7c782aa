package air

import (
	"slices"

	"github.com/belay/belay/internal/ge"
	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/internal/lists"
	"github.com/belay/belay/tensor"
)

// arguments returns the wires for the inputs of one of n's bodies, given those for all that n passes
// to any of them: the parameters, then ge.Captures.
func arguments(n *ir.Node, body ir.Body, passed []wire) []wire {
	params := len(body.Parameters())
	captured := map[*ir.Value]wire{}
	for i, v := range ge.Captures(n) {
		captured[v] = passed[params+i]
	}
	return slices.Concat(passed[:params], lists.Map(body.Captures, func(v *ir.Value) wire { return captured[v] }))
}

// passedTypes returns the types of n's parameters and captures.
func passedTypes(n *ir.Node) []ir.Type {
	return ir.Types(slices.Concat(n.Bodies[0].Parameters(), ge.Captures(n)))
}

// subgraph writes n's body i as a graph of its own, whose inputs are the owner's from slot first on.
// It returns that graph's writer, inputs and results.
func (w *writer) subgraph(owner added, role string, n *ir.Node, i, first int) (*writer, []wire, []wire) {
	inner := w.newGraph(owner.GetName() + "_" + role)
	inner.origin = w.origin
	owner.Subgraphs = append(owner.Subgraphs, inner.graph.GetName())
	var inputs []wire
	for k, t := range passedTypes(n) {
		inputs = append(inputs, inner.data(inner.graph.GetName()+"_input", k, t).set(parentKey, first+k).output(0))
	}
	for k, v := range n.Bodies[i].Parameters() {
		inputs[k].label(v.Name)
	}
	return inner, inputs, inner.inline(n.Bodies[i].Graph, arguments(n, n.Bodies[i], inputs))
}

// giveBack ends a subgraph whose results are its owner's.
func (w *writer) giveBack(results []wire) {
	for i, port := range w.netOutput(results).GetInputs() {
		port.Attributes = append(port.Attributes, newAttribute(parentKey, i))
	}
}

func (w *writer) conditional(n *ir.Node, operands []wire) []wire {
	owner := w.add("If", operands, ir.Types(n.Outputs)...)
	for i, role := range []string{"then_branch", "else_branch"} {
		inner, _, results := w.subgraph(owner, role, n, i, 1)
		inner.giveBack(results)
	}
	return owner.wires()
}

// while writes a loop. GE has no captures, so they go round the loop unchanged.
func (w *writer) while(n *ir.Node, operands []wire) []wire {
	types := passedTypes(n)
	for i := range operands {
		operands[i].Type = types[i]
	}
	owner := w.add("While", operands, types...).set("parallel_iterations", 1)
	cond, _, results := w.subgraph(owner, "cond", n, 0, 0)
	cond.netOutput(results)
	body, inputs, results := w.subgraph(owner, "body", n, 1, 0)
	body.giveBack(slices.Concat(results, inputs[len(results):]))
	return owner.wires()[:len(n.Outputs)]
}

// failure writes an Assert that cannot hold, and results of the right types that wait for it.
func (w *writer) failure(op ge.Fail) []wire {
	never := w.constant(ir.Scalar(tensor.Bool, 0))
	assert := w.add("Assert", []wire{never, never}).set("summarize", 1).set(causeKey, op.Cause)
	return lists.Map(op.Results, func(t ir.Type) wire {
		fill, operands := ge.Placeholder(t)
		return w.operator(fill, lists.Map(operands, w.constant), []ir.Type{t}).after(assert.Node).output(0)
	})
}

// fitsFrame reports whether Enter takes all that goes into a While. It does not take bfloat16, for one.
func fitsFrame(n *ir.Node) bool {
	allowed := ge.PrototypeOf("Enter").Inputs[0].Types
	return len(n.Inputs) > 0 && !slices.ContainsFunc(passedTypes(n), func(t ir.Type) bool {
		return !allowed.Has(t.DType)
	})
}

// loopState is a value that a frame carries from one iteration to the next.
type loopState struct {
	ir.Type
	prefix      string // "Ref" if it is kept in a variable and updated in place
	merge, gate added
	current     wire // as the body reads it
}

// frame writes a While as a cycle in the current graph.
func (w *writer) frame(n *ir.Node, initial, captures []wire) []wire {
	name := w.unique(w.origin.Name + "_frame")
	states := make([]*loopState, len(initial))
	for i, v := range n.Bodies[0].Parameters() {
		states[i] = w.enterState(name, v.Type, initial[i])
	}
	invariants := lists.Map(captures, func(x wire) wire {
		x = w.enter("Enter", name, x, true)
		x.invariant = true
		return x
	})

	head := w.within(states[0].merge)
	merged := lists.Map(states, func(s *loopState) wire { return s.merge.output(0) })
	goOn := head.inline(n.Bodies[0].Graph, arguments(n, n.Bodies[0], slices.Concat(merged, invariants)))[0]
	goOn = head.add("LoopCond", []wire{goOn}, goOn.Type).output(0)
	for i, s := range states {
		s.gate = head.add(s.prefix+"Switch", []wire{merged[i], goOn}, s.Type, s.Type)
		s.current = head.copyOf(s, s.gate.output(1))
		s.current.label(n.Bodies[1].Inputs[i].Name)
	}

	body := w.within(added{Node: states[0].current.node})
	current := lists.Map(states, func(s *loopState) wire { return s.current })
	for i, next := range body.inline(n.Bodies[1].Graph, arguments(n, n.Bodies[1], slices.Concat(current, invariants))) {
		body.carry(states[i], next)
	}
	return lists.Map(states, func(s *loopState) wire {
		return w.copyOf(s, w.add(s.prefix+"Exit", []wire{s.gate.output(0)}, s.Type).output(0))
	})
}

// within returns a writer for the nodes that run whenever pivot does.
func (w *writer) within(pivot added) *writer {
	return &writer{
		encoder: w.encoder, graph: w.graph, origin: w.origin, written: map[namedTensor]wire{}, pivot: pivot.Node,
	}
}

func (w *writer) enter(operator, frame string, x wire, constant bool) wire {
	return w.add(operator, []wire{x}, x.Type).set("frame_name", frame).set("is_constant", constant).output(0)
}

// assignable are the types that every chip can copy and assign.
var assignable = []tensor.DType{tensor.Float16, tensor.Float32, tensor.Int32, tensor.Int64}

// enterState starts the cycle for one value. A variable has one shape and exists once, so only an
// outermost loop's state of a fixed shape can be kept in one.
func (w *writer) enterState(frame string, t ir.Type, initial wire) *loopState {
	s := &loopState{Type: t}
	if _, static := t.Static(); static && w.topLevel && slices.Contains(assignable, t.DType) {
		s.prefix = "Ref"
		variable := w.source(frame+"_state", "Variable", t).output(0)
		initial = w.assign(variable, initial).output(0)
	}
	entered := w.enter(s.prefix+"Enter", frame, initial, false)
	s.merge = w.add(s.prefix+"Merge", []wire{entered, entered}, t, ir.TensorType(tensor.Int32, nil))
	return s
}

func (w *writer) assign(variable, value wire) added {
	return w.operator(ge.Op{Type: "Assign"}, []wire{variable, value}, []ir.Type{variable.Type})
}

// copyOf returns the state's value at x, safe from later writes.
func (w *writer) copyOf(s *loopState, x wire) wire {
	if s.prefix == "" {
		return w.add("Identity", []wire{x}, s.Type).output(0)
	}
	return w.add("TensorMove", []wire{x}, s.Type).output(0)
}

// carry closes the cycle for one value.
func (w *writer) carry(s *loopState, next wire) {
	if s.prefix != "" {
		next = w.assign(s.gate.output(1), next).after(s.current.node).output(0)
	}
	back := w.add(s.prefix+"NextIteration", []wire{next}, s.Type).output(0)
	s.merge.Edges[1], s.merge.Inputs[1] = back.edge(), newPort(s.Type)
}
