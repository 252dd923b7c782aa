package lowering

import (
	"slices"

	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/internal/soc"
)

// side is where one of the graph's own nodes runs.
type side struct {
	stage  int // nodes of one stage make a part
	device bool
	cause  ir.Origin // on the host: the declined node, which is this one or in its bodies
	island bool      // on the host, though the device could run it
}

// place puts each node on a side. A node goes to the host with any node that is declined in its bodies.
func place(g *ir.Graph, declined map[ir.Origin]*refusal) map[*ir.Node]*side {
	sides := make(map[*ir.Node]*side, len(g.Nodes))
	whole := true
	for _, n := range g.Nodes {
		s := &side{device: true}
		walk(n, func(inner *ir.Node) {
			if s.device && declined[inner.Origin] != nil {
				s.device, s.cause, whole = false, inner.Origin, false
			}
		})
		sides[n] = s
	}
	if whole {
		return sides
	}
	if deviceFirst := schedule(g, sides, true); deviceFirst < schedule(g, sides, false) {
		schedule(g, sides, true)
	}
	sinkIslands(g, sides)
	return sides
}

// walk visits the nodes of n's bodies, and then n.
func walk(n *ir.Node, visit func(*ir.Node)) { (&ir.Graph{Nodes: []*ir.Node{n}}).Walk(visit) }

// schedule puts each node in the first stage of its side that follows what it reads. Stages alternate between
// the sides, so there is no cycle, and no order that starts on the same side has fewer. It returns a cost,
// by which a device part counts for more than a host part.
func schedule(g *ir.Graph, sides map[*ir.Node]*side, deviceFirst bool) (cost int) {
	used := map[int]bool{}
	for _, n := range g.Nodes {
		s := sides[n]
		s.stage = 0
		for v := range n.Reads() {
			if v.Def != nil {
				s.stage = max(s.stage, sides[v.Def].stage)
			}
		}
		if (s.stage%2 == 0) != (s.device == deviceFirst) {
			s.stage++
		}
		if !used[s.stage] {
			used[s.stage] = true
			cost++
			if s.device {
				cost++
			}
		}
	}
	return cost
}

// worthShipping is the work, in elements computed, that repays a launch and two copies.
const worthShipping = 1 << 16

// sinkIslands moves the device stages that do too little to the host.
func sinkIslands(g *ir.Graph, sides map[*ir.Node]*side) {
	work := map[int]int{}
	for _, n := range g.Nodes {
		walk(n, func(inner *ir.Node) { work[sides[n].stage] += workOf(inner) })
	}
	for _, n := range g.Nodes {
		if s := sides[n]; s.device && work[s.stage] < worthShipping {
			s.device, s.island = false, true
		}
	}
}

// workOf estimates what the device saves on a node. A layer of a network is always worth shipping,
// and moving data never is.
func workOf(n *ir.Node) int {
	const unknownSize = 64
	switch classOf(n) {
	case cube, layer:
		return worthShipping
	case movement:
		return 0
	}
	count := 1
	if x := n.Input(0); x != nil {
		for _, d := range x.Shape {
			size, static := d.Int()
			if !static {
				size = unknownSize
			}
			count = min(count*min(size, worthShipping), worthShipping)
		}
	}
	return count
}

// portable reports whether a value of this type can enter or leave the device.
func portable(t ir.Type) bool { return t.Kind == ir.Tensor && soc.Unlisted.Has(t.DType) }

func allPortable(values []*ir.Value) bool {
	return !slices.ContainsFunc(values, func(v *ir.Value) bool { return v != nil && !portable(v.Type) })
}
