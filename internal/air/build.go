package air

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/belay/belay/internal/fault"
	"github.com/belay/belay/internal/ge"
	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/internal/lists"
	"github.com/belay/belay/tensor"
)

// builder turns one graph of the file into SSA form, for one call of it.
type builder struct {
	*decoder
	*graph
	argument func(data *node) *ir.Value
}

// build returns the outputs of g, given the value of each of its Data nodes.
func (d *decoder) build(b *ir.Builder, g *graph, argument func(data *node) *ir.Value) []*ir.Value {
	ir.Require(!g.building, "subgraph %q contains itself", g.name)
	if d.depth >= maxNesting {
		ir.Abort(fault.Unsupported("subgraph %q is nested past the limit of %d", g.name, maxNesting))
	}
	g.building, d.depth = true, d.depth+1
	defer func() { g.building, d.depth = false, d.depth-1 }()

	r := &builder{d, g, argument}
	for _, n := range g.lasting {
		n.blame(func() { r.initialise(b, n) })
	}
	r.run(b, g.root.parts[header])
	outer, outputs := b.Origin, g.end.results
	for _, n := range slices.Backward(g.lasting) {
		if held := g.cells[port{n, heldFlag}]; held != nil {
			b.Origin = n.origin()
			cause := cmp.Or(attribute[string](n.GetAttributes(), causeKey), "its condition or limit does not hold")
			outputs = guard{{held.value, true}}.insist(b, cause, outputs...)
		}
	}
	b.Origin = outer
	return outputs
}

// run builds nodes that are in order.
func (r *builder) run(b *ir.Builder, nodes []*node) {
	outer := b.Origin
	if r.budget -= len(nodes); r.budget < 0 {
		ir.Abort(fault.Unsupported("the nesting of frames and subgraphs multiplies the graph past the limit"))
	}
	for _, n := range nodes {
		if b.Origin = n.origin(); n.kind == "Variable" {
			continue // made when the graph starts
		}
		n.ran = nil
		if n.kind != "Merge" && n.kind != "ControlTrigger" && n.kind != "NetOutput" {
			for _, p := range n.sources() {
				n.ran = n.ran.and(p.live())
			}
		}
		r.give(b, n, r.node(b, n))
	}
	b.Origin = outer
}

// give records n's results.
func (r *builder) give(b *ir.Builder, n *node, results []*ir.Value) {
	n.results = results
	for i, v := range results {
		if v.Def != nil || v.Const != nil {
			results[i] = b.Name(v, n.tensorName(i))
		}
		r.fill(port{n, i})
	}
}

// fill puts a new result in its cell, if it is written later.
func (r *builder) fill(p port) {
	if c := r.cells[p]; c != nil && c.owner == p {
		c.value = p.results[p.index]
	}
}

// live returns the guard of a result, or for a control edge that of the node.
func (p port) live() guard {
	if 0 <= p.index && p.index < len(p.arms) {
		return p.arms[p.index]
	}
	return p.ran
}

// read returns the value that a port has now.
func (r *builder) read(b *ir.Builder, p port) *ir.Value {
	if p.node == nil {
		return nil
	}
	var v *ir.Value
	switch c := r.cells[p]; {
	case c != nil:
		v = c.value
	case p.index < len(p.results):
		v = p.results[p.index]
	default:
		ir.Abort(fault.Invalid("it reads %q, but %s has %d results", p, p.GetType(), len(p.results)))
	}
	if !b.Sees(v) {
		ir.Abort(fault.Unsupported("it reads %q, which refers to memory of a frame that may not run", p))
	}
	return v
}

// readLive is read for a value that the run cannot go on without.
func (r *builder) readLive(b *ir.Builder, p port) *ir.Value {
	return p.live().insist(b, fmt.Sprintf("%q is on the side of a Switch that was not taken", p), r.read(b, p))[0]
}

func (r *builder) operands(b *ir.Builder, n *node) []*ir.Value {
	return lists.Map(n.operands, func(p port) *ir.Value { return r.read(b, p) })
}

func (r *builder) node(b *ir.Builder, n *node) []*ir.Value {
	switch n.kind {
	case "Data":
		return []*ir.Value{r.argument(n)}
	case "Const", "Constant", "FileConstant":
		return []*ir.Value{ir.Const(r.constant(n))}
	case "NetOutput":
		return lists.Map(n.operands, func(p port) *ir.Value { return r.readLive(b, p) })
	case "NoOp", "ControlTrigger":
		return nil
	case "Identity":
		if len(n.ran) > 0 || n.frame.parent != nil {
			return r.operands(b, n) // so that a predicate stays the same value
		}
	case "Exit", "NextIteration", "LoopCond":
		return r.passed(b, n)
	case "DestroyTemporaryVariable":
		return r.operands(b, n)
	case "TemporaryVariable":
		return r.temporary(b, n)
	case "IsVariableInitialized":
		return []*ir.Value{r.cells[port{n, initialisedFlag}].value}
	case "Switch", "SwitchN":
		return r.fork(b, n)
	case "Merge":
		return r.merge(b, n)
	case gateKind:
		r.loop(b, n)
		return nil
	}
	return n.ran.when(b, n.writes, func(b *ir.Builder) []*ir.Value { return r.compute(b, n) })
}

// compute builds a node that does work, and so must not run while it is dead.
func (r *builder) compute(b *ir.Builder, n *node) []*ir.Value {
	in := r.operands(b, n)
	switch n.kind {
	case "If", "Case", "While", "For", "PartitionedCall":
		return r.structured(b, n, in)
	case "Assert":
		r.note(b, n, truth(b, in[0]))
		return nil
	case "CountUpTo":
		limit := ir.Scalar(tensor.Int64, float64(attribute[int](n.GetAttributes(), "limit")))
		ir.Require(in[0].DType.IsInteger(), "the variable is %v, want an integer", in[0].Type)
		count := b.Add(ge.Op{Type: "Cast", Attrs: ge.Attrs{"dst_type": tensor.Int64}}, in[0])
		r.note(b, n, truth(b, apply(b, "Less", count, limit)))
		r.update(n, apply(b, "Add", in[0], ir.Scalar(in[0].DType, 1)))
		return in[:1]
	}
	results := b.Emit(r.operator(n, in), in...)
	if n.writesOperand() {
		r.update(n, b.Name(results[0], n.tensorName(0)))
		return nil
	}
	return results
}

// passed returns the operands of a node that only hands them on, in the types that its prototype allows.
func (r *builder) passed(b *ir.Builder, n *node) []*ir.Value {
	in := r.operands(b, n)
	ports := ge.PrototypeOf(n.GetType()).Inputs
	for slot, i := range ports.Spread(len(in)) {
		n.require(ports[i].Types.Has(in[slot].DType), "its input %s is %v, which %s does not take",
			ports[i].Name, in[slot].DType, n.GetType())
	}
	return in
}

// fork gives every result the operand's value, and each its own guard.
func (r *builder) fork(b *ir.Builder, n *node) []*ir.Value {
	in := r.passed(b, n)
	data, predicate := in[0], in[1]
	switch n.arms = nil; {
	case n.steered:
	case n.kind == "Switch":
		n.arms = []guard{n.ran.and(guard{{predicate, false}}), n.ran.and(guard{{predicate, true}})}
	default:
		for i := range n.GetOutputs() {
			n.arms = append(n.arms, n.ran.and(guard{{apply(b, "Equal", predicate, ir.Int(i)), true}}))
		}
	}
	return slices.Repeat([]*ir.Value{data}, max(len(n.arms), 2))
}

// merge gives the first operand that is live, and its slot.
func (r *builder) merge(b *ir.Builder, n *node) []*ir.Value {
	in, guards := r.passed(b, n), lists.Map(n.operands, port.live)
	n.ran = either(b, guards)
	var results []*ir.Value
	for i, v := range slices.Backward(in) {
		if this := []*ir.Value{v, slotNumber(i)}; results == nil {
			results = this
		} else {
			results = choose(b, guards[i].without(n.ran).value(b), giving(this...), giving(results...))
		}
	}
	return results
}

func slotNumber(slot int) *ir.Value { return ir.Scalar(tensor.Int32, float64(slot)) }
