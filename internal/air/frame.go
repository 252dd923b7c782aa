package air

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/belay/belay/internal/air/airpb"
	"github.com/belay/belay/internal/fault"
	"github.com/belay/belay/internal/ir"
)

// gateKind marks the node that stands for a whole frame in the one around it.
const gateKind = "frame"

// frame is a loop in TensorFlow 1's form, or the graph itself.
//
// Each value that it carries goes round through Merge and Switch. The nodes before the Switches, the header,
// run once more than the body, and the tail runs once, after the last header.
type frame struct {
	name     string
	parent   *frame
	depth    int
	parts    [3][]*node // by part, in order; an inner frame is there as its gate
	enters   []*node
	merges   []*node // those that close a cycle
	exits    []*node
	loopCond *node
	slotRead bool    // of one of the merges
	carried  []*cell // what is written inside and lives outside
}

type part int

const (
	header part = iota
	body
	tail
)

// place is where a node stands among the frames.
type place struct {
	frame    *frame // in which its results can be read
	part     part
	anywhere bool   // it depends on constants alone, and any frame may read it
	steered  bool   // a Switch that the frame's LoopCond steers
	inner    *frame // of a gate
}

func (f *frame) String() string {
	if f.parent == nil {
		return "no frame"
	}
	return fmt.Sprintf("frame %q", f.name)
}

func (n *node) frameName() string { return attribute[string](n.GetAttributes(), "frame_name") }

// groupEnters returns each frame's gate by the frame's name. A gate reads all that the frame's Enters do.
func groupEnters(nodes []*node) map[string]*node {
	gates := map[string]*node{}
	for _, n := range nodes {
		if n.kind != "Enter" {
			continue
		}
		name := n.frameName()
		_, marked := n.attr("is_constant").(bool)
		n.require(name != "", "attribute frame_name is missing or empty")
		n.require(marked, "attribute is_constant is missing")
		if gates[name] == nil {
			gates[name] = &node{Node: &airpb.Node{Name: name, Type: gateKind}, kind: gateKind}
			gates[name].inner = &frame{name: name}
		}
		gate := gates[name]
		gate.operands, gate.waits = append(gate.operands, n.operands...), append(gate.waits, n.waits...)
		gate.inner.enters = append(gate.inner.enters, n)
	}
	return gates
}

func (p port) isBackEdge() bool { return p.kind == "NextIteration" }

// predecessors returns what must be built before n.
func (n *node) predecessors(gates map[string]*node) []port {
	switch n.kind {
	case "Enter":
		return []port{{gates[n.frameName()], -1}}
	case "Merge":
		return slices.DeleteFunc(n.sources(), port.isBackEdge)
	}
	return n.sources()
}

// assignFrames puts each node in its part of its frame, and refuses what is not a well-formed loop.
func (g *graph) assignFrames(order []*node, gates map[string]*node) {
	var constants []*node
	for _, n := range order {
		if n.kind == "Enter" {
			n.frame = gates[n.frameName()].inner
			continue
		}
		if n.locate(n.predecessors(gates), g.root); n.anywhere {
			constants = append(constants, n)
			continue
		}
		f, part := n.frame, n.part
		switch n.kind {
		case gateKind:
			n.inner.parent, n.inner.depth = f, f.depth+1
			if f.depth >= maxNesting {
				ir.Abort(fault.Unsupported("%v is nested past the limit of %d", n.inner, maxNesting))
			}
		case "Merge":
			if f.addMerge(n) {
				continue
			}
		case "Switch":
			n.steered = n.operands[1].throughIdentities().kind == "LoopCond"
		case "LoopCond":
			f.setLoopCond(n)
		case "NextIteration":
			n.require(f.parent != nil && part != tail, "it is not in the body of a loop")
			part = body
		case "Exit":
			n.require(f.parent != nil, "it is in no frame, so there is none to leave")
			n.require(part != body, "it reads the body of %v, not the false port of a Switch", f)
			f.exits, part = append(f.exits, n), tail
			n.frame, n.part = f.parent, gates[f.name].part
		case "NetOutput", "Data", "Variable":
			n.require(f.parent == nil, "it is inside %v; values leave a frame through Exit", f)
		}
		f.parts[part] = append(f.parts[part], n)
	}
	g.root.parts[header] = append(constants, g.root.parts[header]...)
	for _, n := range order {
		if n.kind == gateKind {
			n.inner.check()
		}
	}
}

// locate gives n the frame and the part of its sources.
func (n *node) locate(sources []port, root *frame) {
	var first port
	for _, p := range sources {
		switch {
		case p.isBackEdge():
			n.refuse("it reads %q, and only a Merge may read a NextIteration", p)
		case p.kind == "Enter" && p.index >= 0 && p.attr("is_constant") != true && !n.closesCycle():
			n.refuse("it reads %q, which enters %v for the first iteration only; pass that through a Merge that has "+
				"a NextIteration input, or set is_constant", p, p.frame)
		case p.anywhere:
			continue
		}
		p.frame.slotRead = p.frame.slotRead || p.index == 1 && p.closesCycle()
		if first = cmp.Or(first, p); p.frame != first.frame {
			n.refuse("it reads %q from %v and %q from %v; values cross only through Enter and Exit",
				first, first.frame, p, p.frame)
		}
		if part := p.livesIn(); part != header {
			n.require(n.part == header || n.part == part, "it reads both sides of the Switches of %v", p.frame)
			n.part = part
		}
	}
	if n.frame = root; first.node != nil {
		n.frame = first.frame
	} else {
		n.anywhere = n.isFunction()
	}
}

func (p port) livesIn() part {
	switch {
	case !p.steered || p.index < 0:
		return p.part
	case p.index == 0:
		return tail
	}
	return body
}

func (p port) throughIdentities() port {
	for p.kind == "Identity" {
		p = p.operands[0]
	}
	return p
}

func (n *node) closesCycle() bool {
	return n.kind == "Merge" && slices.ContainsFunc(n.operands, port.isBackEdge)
}

// cycle returns the two inputs of a Merge that closes a cycle, and the slot of the second.
func (n *node) cycle() (initial, next port, slot int) {
	slot = slices.IndexFunc(n.operands, port.isBackEdge)
	return n.operands[1-slot], n.operands[slot], slot
}

// addMerge records a Merge, and reports whether it closes a cycle.
func (f *frame) addMerge(n *node) bool {
	if !n.closesCycle() {
		return false
	}
	entered := slices.ContainsFunc(n.operands, func(p port) bool { return p.kind == "Enter" })
	n.require(entered && len(n.operands) == 2,
		"the Merge of a loop needs one Enter and one NextIteration as its inputs")
	f.merges = append(f.merges, n)
	return true
}

func (f *frame) setLoopCond(n *node) {
	n.require(f.parent != nil, "it is in no frame; values come into one through Enter")
	if f.loopCond != nil {
		n.refuse("%v has the LoopCond %q already, and may have only one", f, f.loopCond.GetName())
	}
	n.require(n.part == header, "it depends on a Switch of %v that it steers", f)
	f.loopCond = n
}

func (f *frame) check() {
	f.enters[0].require(f.loopCond != nil, "%v has no LoopCond", f)
	f.enters[0].require(f.merges != nil, "%v has no Merge with a NextIteration input", f)
	for _, n := range f.merges {
		_, next, _ := n.cycle()
		n.require(next.frame == f, "it is in %v, but its input %q is in %v", f, next, next.frame)
	}
}

// encloses reports whether inner is f or inside it.
func (f *frame) encloses(inner *frame) bool {
	for inner != nil && inner != f {
		inner = inner.parent
	}
	return inner == f
}
