package air

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/belay/belay/internal/air/airpb"
	"github.com/belay/belay/internal/fault"
	"github.com/belay/belay/internal/ge"
	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/internal/lists"
)

const controlSuffix = ":-1"

// graph is one graph of a file, linked, put in order and checked.
type graph struct {
	name     string
	root     *frame
	inputs   []*node // its Data nodes, in order
	end      *node   // its NetOutput
	cells    map[port]*cell
	lasting  []*node // the variables and assertions, whose cells last as long as the graph runs
	building bool
}

// node is a node of the file, or the gate through which a frame is entered.
type node struct {
	*airpb.Node
	kind     string // the type, with Ref and Stateless forms under the plain name
	operands []port
	waits    []*node // the sources of control edges
	place
	writes []*cell

	// What it gave when it was last built.
	results []*ir.Value
	ran     guard   // when it runs at all
	arms    []guard // of a Switch: when each result is live
}

// port is an output of a node. The zero port is an absent operand.
type port struct {
	*node
	index int
}

func (p port) String() string {
	if p.index == 0 {
		return p.GetName()
	}
	return p.GetName() + ":" + strconv.Itoa(p.index)
}

func (n *node) attr(name string) any { return lookup(n.GetAttributes(), name) }

// blame ties to n the error that f aborts with.
func (n *node) blame(f func()) {
	if err := ir.Try(f); err != nil {
		ir.Abort(n.origin().Blame(err))
	}
}

// refuse ends the reading of the file, naming n.
func (n *node) refuse(format string, args ...any) {
	ir.Abort(n.origin().Blame(fault.Invalid(format, args...)))
}

// require refuses the file unless ok. Like ir.Require, it costs too much for a check of every edge.
func (n *node) require(ok bool, format string, args ...any) {
	if !ok {
		n.refuse(format, args...)
	}
}

// sources returns the ports that n reads, and with index -1 the nodes that it waits for.
func (n *node) sources() []port {
	sources := slices.DeleteFunc(slices.Clone(n.operands), func(p port) bool { return p.node == nil })
	return append(sources, lists.Map(n.waits, func(n *node) port { return port{n, -1} })...)
}

func analyse(source *airpb.Graph) *graph {
	g := &graph{name: source.GetName(), root: &frame{}, cells: map[port]*cell{}}
	nodes := g.link(source)
	gates := groupEnters(nodes)
	order := sorted(nodes, func(n *node) []port { return n.predecessors(gates) })
	g.assignFrames(order, gates)
	g.findCells(order)
	return g
}

// link resolves the edges, and returns the nodes with the NetOutput last.
func (g *graph) link(source *airpb.Graph) []*node {
	nodes := make([]*node, 0, len(source.GetNodes())+1)
	byName := make(map[string]*node, len(source.GetNodes()))
	for _, n := range source.GetNodes() {
		if byName[n.GetName()] != nil {
			ir.Abort(fault.Invalid("two nodes of graph %q are named %q", g.name, n.GetName()))
		}
		linked := &node{Node: n, kind: strings.TrimPrefix(strings.TrimPrefix(n.GetType(), "Ref"), "Stateless")}
		byName[n.GetName()] = linked
		if linked.kind == "NetOutput" {
			linked.require(g.end == nil, "graph %q has a NetOutput already", g.name)
			g.end = linked
			continue
		}
		nodes = append(nodes, linked)
	}
	for _, n := range nodes {
		n.connect(byName)
	}
	if g.end == nil {
		g.end = &node{Node: &airpb.Node{Name: g.name, Type: "NetOutput", Edges: source.GetOutputs()}, kind: "NetOutput"}
	}
	if g.end.connect(byName); len(g.end.GetEdges()) == 0 {
		g.end.operands = leaves(nodes)
	}
	g.inputs = inputsOf(nodes)
	return append(nodes, g.end)
}

func (n *node) connect(byName map[string]*node) {
	n.operands = slices.Grow(n.operands, len(n.GetEdges()))
	for _, edge := range n.GetEdges() {
		at := strings.LastIndexByte(edge, ':')
		if at < 0 {
			n.require(edge == "", "edge %q lacks a port, as in %q", edge, edge+":0")
			n.operands = append(n.operands, port{})
			continue
		}
		source := byName[edge[:at]]
		index, err := strconv.Atoi(edge[at+1:])
		switch {
		case source == nil || source.kind == "NetOutput":
			n.refuse("edge %q names no node with outputs", edge)
		case err != nil || index < -1 || index >= len(source.GetOutputs()):
			n.refuse("edge %q names no output: that node has %d", edge, len(source.GetOutputs()))
		case index < 0:
			n.waits = append(n.waits, source)
		default:
			n.operands = append(n.operands, port{source, index})
		}
	}
	n.checkOperands()
}

// checkOperands holds the edges to the prototype, so that later steps may index them.
func (n *node) checkOperands() {
	if n.kind == "Data" || n.kind == "Variable" {
		n.operands = nil // they have an input port only for its descriptor
		return
	}
	ports := cmp.Or(ge.PrototypeOf(n.GetType()), netOutputPorts).Inputs
	slots := ports.Spread(len(n.operands))
	n.require(len(n.operands) <= len(slots), "%d inputs are connected, want at most %d", len(n.operands), len(slots))
	for slot, i := range slots {
		if connected := slot < len(n.operands) && n.operands[slot].node != nil; !connected && !ports[i].Optional {
			n.refuse("input %s is not connected", ports[i].Name)
		}
	}
	n.require(n.kind != "Merge" || len(n.operands) > 0, "no input is connected")
}

// leaves returns the results of the nodes that nothing reads, which GE takes as outputs where none is named.
func leaves(nodes []*node) []port {
	read := map[*node]bool{}
	for _, n := range nodes {
		for _, p := range n.sources() {
			read[p.node] = true
		}
	}
	var ports []port
	for _, n := range nodes {
		for i := range n.GetOutputs() {
			if !read[n] && n.kind != "Data" {
				ports = append(ports, port{n, i})
			}
		}
	}
	return ports
}

func (n *node) inputIndex() int { return attribute[int](n.GetAttributes(), "index") }

// inputsOf returns the Data nodes by their indices or, as atc does unless those count from 0, as they are listed.
func inputsOf(nodes []*node) []*node {
	listed := slices.DeleteFunc(slices.Clone(nodes), func(n *node) bool { return n.kind != "Data" })
	ordered := slices.SortedFunc(slices.Values(listed), func(m, n *node) int {
		return cmp.Compare(m.inputIndex(), n.inputIndex())
	})
	for i, n := range ordered {
		if n.inputIndex() != i {
			return listed
		}
	}
	return ordered
}

// sorted returns the nodes, each after its predecessors and otherwise as they are listed.
func sorted(nodes []*node, predecessors func(*node) []port) []*node {
	type visit struct {
		*node
		pending []port
	}
	var order []*node
	var stack []visit
	finished := make(map[*node]bool, len(nodes)) // false while on the stack
	push := func(n *node) {
		done, seen := finished[n]
		n.require(done || !seen, "it depends on itself, and only an edge from NextIteration to Merge may close a cycle")
		if !seen {
			finished[n], stack = false, append(stack, visit{n, predecessors(n)})
		}
	}
	for _, n := range nodes {
		for push(n); len(stack) > 0; {
			top := &stack[len(stack)-1]
			if len(top.pending) == 0 {
				finished[top.node], order, stack = true, append(order, top.node), stack[:len(stack)-1]
				continue
			}
			next := top.pending[0].node
			top.pending = top.pending[1:]
			push(next)
		}
	}
	return order
}
