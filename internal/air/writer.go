package air

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/belay/belay/internal/air/airpb"
	"github.com/belay/belay/internal/fault"
	"github.com/belay/belay/internal/ge"
	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/internal/lists"
	"github.com/belay/belay/tensor"
)

// writer adds nodes to one graph of the file, or to one part of a frame in it.
type writer struct {
	*encoder
	graph    *airpb.Graph
	origin   ir.Origin
	written  map[namedTensor]wire
	pivot    *airpb.Node // in a frame: what a node waits for, unless its operands tie it to an iteration
	topLevel bool        // in the root graph and in no frame
}

// namedTensor tells constants apart. Rules make the same axes and numbers again and again, so a short one
// without a name goes by its elements.
type namedTensor struct {
	tensor *tensor.Tensor
	name   string

	dtype        tensor.DType
	rank, length int
	elements     [64]byte
}

func keyOf(v *ir.Value) (key namedTensor) {
	if v.Name != "" || v.Rank() > 1 || len(v.Const.Bytes()) > len(key.elements) {
		return namedTensor{tensor: v.Const, name: v.Name}
	}
	key.dtype, key.rank, key.length = v.DType, v.Rank(), v.Const.Len()
	copy(key.elements[:], v.Const.Bytes())
	return key
}

// added is a node that has been written.
type added struct {
	*airpb.Node
	results []ir.Type
}

// wire is an output of a node that has been written. The zero wire is an absent operand.
type wire struct {
	ir.Type
	node      *airpb.Node
	port      int
	invariant bool // comes into a frame for all its iterations
}

func (a added) output(port int) wire { return wire{Type: a.results[port], node: a.Node, port: port} }

func (a added) wires() []wire {
	wires := make([]wire, len(a.results))
	for i := range wires {
		wires[i] = a.output(i)
	}
	return wires
}

func (a added) set(name string, value any) added {
	a.Attributes = append(a.Attributes, newAttribute(name, value))
	return a
}

// after adds a control edge.
func (a added) after(first *airpb.Node) added {
	a.Edges = append(a.Edges, first.GetName()+controlSuffix)
	return a
}

func (x wire) edge() string { return x.node.GetName() + ":" + strconv.Itoa(x.port) }

// label records which tensor of the user's model the wire carries.
func (x wire) label(name string) {
	if port := x.node.GetOutputs()[x.port]; name != "" && lookup(port.GetAttributes(), tensorKey) == nil {
		port.Attributes = append(port.Attributes, newAttribute(tensorKey, name))
	}
}

func (e *encoder) newGraph(wish string) *writer {
	graph := &airpb.Graph{Name: e.unique(wish)}
	e.model.Graphs = append(e.model.Graphs, graph)
	return &writer{encoder: e, graph: graph, written: map[namedTensor]wire{}}
}

// netOutputPorts stands in for the prototype that NetOutput lacks.
var netOutputPorts = &ge.Prototype{Inputs: ge.Ports{{Name: "input", Repeated: true}}}

// add writes a node that is named after the current origin.
func (w *writer) add(operator string, operands []wire, results ...ir.Type) added {
	return w.addNamed(cmp.Or(w.origin.Name, operator), operator, operands, results...)
}

// addNamed writes a node with its edges and ports, but without the attributes of its prototype.
func (w *writer) addNamed(wish, operator string, operands []wire, results ...ir.Type) added {
	p := cmp.Or(ge.PrototypeOf(operator), netOutputPorts)
	ports := w.portsOf(p, len(operands), len(results))
	n := added{&airpb.Node{
		Name: w.unique(wish), Type: operator, Outputs: lists.Map(results, newPort),
		Edges: make([]string, ports.slots), Inputs: make([]*airpb.Port, ports.slots),
		Attributes: make([]*airpb.Attribute, 0, len(ports.names)+2+len(p.Attributes)),
	}, results}
	for slot := range ports.slots {
		if slot < len(operands) && operands[slot].node != nil {
			n.Edges[slot], n.Inputs[slot] = operands[slot].edge(), newPort(operands[slot].Type)
		} else {
			n.Inputs[slot] = &airpb.Port{Attributes: []*airpb.Attribute{unfed}}
		}
	}
	if w.pivot != nil && !slices.ContainsFunc(operands, func(x wire) bool { return x.node != nil && !x.invariant }) {
		n.after(w.pivot)
	}
	n.Attributes = append(append(n.Attributes, ports.names...), w.originAttributes(w.origin)...)
	w.graph.Nodes = append(w.graph.Nodes, n.Node)
	return n
}

// source writes a Data or Variable node, which has an input port but no edge to it.
func (w *writer) source(wish, operator string, t ir.Type) added {
	n := w.addNamed(wish, operator, nil, t)
	n.Edges, n.Inputs = nil, []*airpb.Port{newPort(t)}
	return n
}

func (w *writer) data(wish string, index int, t ir.Type) added {
	n := w.source(wish, "Data", t).set("index", index)
	if symbols := symbolsOf(t); cmp.Or(symbols...) != "" {
		n.Inputs[0].Attributes = append(n.Inputs[0].Attributes, newAttribute(symbolsKey, symbols))
	}
	return n
}

func (w *writer) netOutput(results []wire) added {
	return w.addNamed("NetOutput", "NetOutput", results)
}

func (w *writer) constant(v *ir.Value) wire {
	key := keyOf(v)
	if x, ok := w.written[key]; ok {
		return x
	}
	value := &airpb.Tensor{Port: newPort(v.Type), Data: v.Const.Bytes()}
	n := w.addNamed(cmp.Or(v.Name, "Const"), "Const", nil, v.Type).set("value", value)
	n.output(0).label(v.Name)
	w.constants = append(w.constants, constant{n.Node, value, v.Const})
	w.written[key] = n.output(0)
	return n.output(0)
}

// inline writes g's nodes on the given arguments, and returns its outputs.
func (w *writer) inline(g *ir.Graph, args []wire) []wire {
	wires := make(map[*ir.Value]wire, len(g.Nodes))
	for i, v := range g.Inputs {
		wires[v] = args[i]
	}
	wireOf := func(v *ir.Value) wire {
		if v != nil && v.Const != nil {
			return w.constant(v)
		}
		return wires[v]
	}
	outer := w.origin
	for _, n := range g.Nodes {
		w.origin = n.Origin
		err := ir.Try(func() {
			results := w.node(n, lists.Map(n.Inputs, wireOf), lists.Map(ge.Captures(n), wireOf))
			for i, v := range n.Outputs {
				wires[v] = results[i]
				results[i].label(v.Name)
			}
		})
		if err != nil {
			ir.Abort(n.Origin.Blame(err))
		}
	}
	w.origin = outer
	return lists.Map(g.Outputs, wireOf)
}

func (w *writer) node(n *ir.Node, operands, captures []wire) []wire {
	switch op := n.Op.(type) {
	case ge.Op:
		return w.operator(op, operands, ir.Types(n.Outputs)).wires()
	case ge.If:
		return w.conditional(n, slices.Concat(operands, captures))
	case ge.While:
		if w.Frames && fitsFrame(n) {
			return w.frame(n, operands, captures)
		}
		return w.while(n, slices.Concat(operands, captures))
	case ge.Fail:
		return w.failure(op)
	}
	ir.Abort(fault.Internal("%s is not a GE operator", n.Op.Name()))
	return nil
}

// operator writes op with every attribute, since defaults have changed between versions of CANN.
func (w *writer) operator(op ge.Op, operands []wire, results []ir.Type) added {
	op = op.Counting(len(operands))
	n := w.add(op.Type, operands, results...)
	p := ge.PrototypeOf(op.Type)
	for _, a := range p.Attributes {
		if !a.Unlisted || op.Attrs[a.Name] != nil {
			n.Attributes = append(n.Attributes, w.attribute(a.Name, op.Attr(a.Name)))
		}
	}
	images, filter := op.Layouts()
	if images == "" {
		return n
	}
	for slot, port := range slices.Concat(n.Inputs, n.Outputs) {
		name := ""
		if slot < len(n.Inputs) {
			name = p.Inputs[slot].Name
		}
		switch sizes := port.GetShape().GetSizes(); {
		case name == "filter":
			port.Layout = filter
		case port.GetDtype() != 0 &&
			(name == "bias" || len(sizes) == len(images) || slices.Contains(sizes, unknownRank)):
			port.Layout = images
		}
	}
	return n
}
