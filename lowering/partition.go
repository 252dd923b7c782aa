package lowering

import (
	"slices"

	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/internal/lists"
)

// split makes a part of each run of stages on one side. The parts' graphs share g's nodes and values.
func split(g *ir.Graph, sides map[*ir.Node]*side) *Result {
	parts := gather(g, sides)
	if len(parts) <= 1 {
		device := len(parts) == 0 || parts[0].Device
		if !device || allPortable(g.Inputs) && allPortable(g.Outputs) {
			outputs := lists.Range(len(g.Inputs), len(g.Inputs)+len(g.Outputs))
			return &Result{Parts: []Part{{g, device, lists.Range(0, len(g.Inputs)), outputs}}, Outputs: outputs}
		}
	}
	w := wiring{parts: parts, home: map[*ir.Node]int{}, slots: map[*ir.Value]int{}}
	for i, v := range g.Inputs {
		w.slots[v] = i
	}
	for i := range parts {
		w.connect(i)
	}
	var outputs []int
	for _, v := range g.Outputs {
		outputs = append(outputs, w.slot(v))
	}
	return &Result{Parts: w.parts, Outputs: outputs}
}

func gather(g *ir.Graph, sides map[*ir.Node]*side) []Part {
	nodes := slices.Clone(g.Nodes)
	slices.SortStableFunc(nodes, func(m, n *ir.Node) int { return sides[m].stage - sides[n].stage })
	var parts []Part
	for _, n := range nodes {
		if len(parts) == 0 || parts[len(parts)-1].Device != sides[n].device {
			parts = append(parts, Part{Graph: &ir.Graph{}, Device: sides[n].device})
		}
		view := parts[len(parts)-1].Graph
		view.Nodes = append(view.Nodes, n)
	}
	return parts
}

// wiring gives slots to the values that cross between parts.
type wiring struct {
	parts []Part
	home  map[*ir.Node]int
	slots map[*ir.Value]int
}

// connect gives a part its inputs. The parts before it are connected.
func (w *wiring) connect(i int) {
	part, seen := &w.parts[i], map[*ir.Value]bool{}
	for _, n := range part.Graph.Nodes {
		w.home[n] = i
		for v := range n.Reads() {
			if v.Const == nil && !seen[v] && (v.Def == nil || w.home[v.Def] != i) {
				seen[v] = true
				part.Graph.Inputs = append(part.Graph.Inputs, v)
				part.Inputs = append(part.Inputs, w.slot(v))
			}
		}
	}
}

// slot returns v's slot, and makes v an output of its part if it has none. A constant comes from a host part.
func (w *wiring) slot(v *ir.Value) int {
	if slot, ok := w.slots[v]; ok {
		return slot
	}
	home := w.home[v.Def]
	if v.Const != nil {
		if home = slices.IndexFunc(w.parts, func(p Part) bool { return !p.Device }); home < 0 {
			home, w.parts = len(w.parts), append(w.parts, Part{Graph: &ir.Graph{}})
		}
	}
	slot, part := len(w.slots), &w.parts[home]
	w.slots[v] = slot
	part.Graph.Outputs = append(part.Graph.Outputs, v)
	part.Graph.OutputNames = append(part.Graph.OutputNames, v.Name)
	part.Outputs = append(part.Outputs, slot)
	return slot
}
