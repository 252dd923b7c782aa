package transpose

import (
	"math"
	"slices"
)

// network finds the cheapest way to part vertices into those that move and those that stay, by Dinic's
// maximum flow. No step recurses.
type network struct {
	first []int // of each vertex: its latest arc, or -1
	arcs  []arc // arc i^1 is the reverse of arc i
}

type arc struct{ to, next, room int }

// The vertices that always move and always stay.
const (
	moving = iota
	staying
	terminals
)

const unbounded = math.MaxInt / 2

func newNetwork(vertices int) *network {
	w := &network{}
	for range terminals + vertices {
		w.vertex()
	}
	return w
}

func (w *network) vertex() int {
	w.first = append(w.first, -1)
	return len(w.first) - 1
}

// charge makes it cost so much that u moves while v stays.
func (w *network) charge(u, v, cost int) {
	if cost > 0 && u != v {
		w.arcs = append(w.arcs, arc{v, w.first[u], cost}, arc{u, w.first[v], 0})
		w.first[u], w.first[v] = len(w.arcs)-2, len(w.arcs)-1
	}
}

// anyMoves returns a vertex that moves if one of the given ones does.
func (w *network) anyMoves(vertices []int) int {
	if len(vertices) == 1 {
		return vertices[0]
	}
	joint := w.vertex()
	for _, v := range vertices {
		w.charge(v, joint, unbounded)
	}
	return joint
}

// anyStays returns a vertex that stays if one of the given ones does.
func (w *network) anyStays(vertices []int) int {
	if len(vertices) == 1 {
		return vertices[0]
	}
	joint := w.vertex()
	for _, v := range vertices {
		w.charge(joint, v, unbounded)
	}
	return joint
}

// maxPhases keeps the search linear. Real graphs need a few; only a large tangle of far links comes to this many.
func (w *network) maxPhases() int { return max(16, 1<<19/(1+len(w.arcs))) }

// cut returns whether each vertex moves, in that cheapest parting in which the fewest do.
// Past maxPhases it settles for a parting that is no dearer than the one in which all stay.
func (w *network) cut() func(vertex int) bool {
	for phase := 0; ; phase++ {
		depth := w.depths()
		if depth[staying] == 0 {
			return func(vertex int) bool { return depth[vertex] > 0 }
		}
		if phase == w.maxPhases() {
			last := w.narrowest(depth)
			return func(vertex int) bool { return 0 < depth[vertex] && depth[vertex] <= last }
		}
		w.saturate(depth)
	}
}

// narrowest returns the first depth, short of staying's, from which there is the least room to the next.
// A parting there costs the flow so far and that room.
func (w *network) narrowest(depth []int) int {
	room := make([]int, depth[staying])
	for i, a := range w.arcs {
		if from := depth[w.arcs[i^1].to]; 0 < from && from < len(room) && depth[a.to] == from+1 {
			room[from] = min(room[from]+a.room, unbounded)
		}
	}
	return 1 + slices.Index(room[1:], slices.Min(room[1:]))
}

// depths numbers the vertices by their distance from moving, from 1. Those out of its reach get 0.
func (w *network) depths() []int {
	depth := make([]int, len(w.first))
	depth[moving] = 1
	for queue := []int{moving}; len(queue) > 0; queue = queue[1:] {
		for i := w.first[queue[0]]; i >= 0; i = w.arcs[i].next {
			if a := w.arcs[i]; a.room > 0 && depth[a.to] == 0 {
				depth[a.to], queue = depth[queue[0]]+1, append(queue, a.to)
			}
		}
	}
	return depth
}

// saturate fills every shortest path from moving to staying.
func (w *network) saturate(depth []int) {
	untried := append([]int(nil), w.first...)
	var path []int
	for at := moving; at != moving || untried[at] >= 0; {
		switch i := untried[at]; {
		case at == staying:
			w.fill(path)
			at, path = moving, path[:0]
		case i < 0:
			at, path = w.arcs[path[len(path)-1]^1].to, path[:len(path)-1]
			untried[at] = w.arcs[untried[at]].next
		case w.arcs[i].room > 0 && depth[w.arcs[i].to] == depth[at]+1:
			at, path = w.arcs[i].to, append(path, i)
		default:
			untried[at] = w.arcs[i].next
		}
	}
}

func (w *network) fill(path []int) {
	flow := unbounded
	for _, i := range path {
		flow = min(flow, w.arcs[i].room)
	}
	for _, i := range path {
		w.arcs[i].room -= flow
		w.arcs[i^1].room += flow
	}
}
