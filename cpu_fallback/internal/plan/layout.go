package plan

import (
	"slices"

	"github.com/belay/belay/cpu_fallback/internal/step"
	"github.com/belay/belay/internal/ir"
)

// A layout decides where each value of a graph lives, node by node.
type layout struct {
	graph   *ir.Graph
	homes   map[*ir.Value]*home
	buffers []*buffer // of the arena, unless they have since found a parent or another cell
	cells   int
	scratch int
	drafts  []draft
}

// A home is where a value lives: a place if it is static, and else a cell of its own.
type home struct {
	place    place
	cell     int
	lastRead int
}

// A draft is an instruction whose memory has no addresses yet.
type draft struct {
	step    func(*step.Frame) error
	task    task
	in, out []place // of a step
	shared  place
	node    *ir.Node
	index   int
}

func newLayout(g *ir.Graph, r *routine) *layout {
	l := &layout{graph: g, homes: make(map[*ir.Value]*home, 2*len(g.Nodes))}
	l.cells = firstArg + len(g.Inputs) + len(g.Outputs)
	for i, n := range g.Nodes {
		for _, v := range n.Outputs {
			l.home(v).lastRead = i
		}
		for v := range n.Reads() {
			l.home(v).lastRead = i
		}
	}
	for _, v := range g.Outputs {
		l.home(v).lastRead = len(g.Nodes)
	}
	for i, v := range g.Inputs {
		h := l.home(v)
		if h.cell = firstArg + i; isStatic(v) {
			size := sizeOf(v)
			h.place = place{&buffer{size: size, last: h.lastRead, cell: h.cell, writable: r.role(i) == donated}, 0, size}
		}
	}
	return l
}

func (l *layout) home(v *ir.Value) *home {
	h := l.homes[v]
	if h == nil {
		h = &home{}
		if l.homes[v] = h; v.Const != nil {
			data := v.Const.Bytes()
			h.place = place{&buffer{size: len(data), cell: noCell, constant: data}, 0, len(data)}
		}
	}
	return h
}

func sizeOf(v *ir.Value) int {
	size := v.DType.Size()
	for _, d := range v.Shape {
		n, _ := d.Int()
		size *= n
	}
	return size
}

// places returns where the static values live, as parts of outermost buffers.
func (l *layout) places(values []*ir.Value) []place {
	places := make([]place, len(values))
	for i, v := range values {
		if v != nil {
			places[i] = l.homes[v].place.root()
		}
	}
	return places
}

// allocate returns a new buffer of the arena, in use at node index.
func (l *layout) allocate(size, index int) place {
	b := &buffer{size: size, first: index, last: index, cell: arenaCell, writable: true}
	l.buffers = append(l.buffers, b)
	return place{b, 0, size}
}

// settle makes p the home of v.
func (l *layout) settle(v *ir.Value, p place) place {
	h := l.homes[v]
	h.place = p
	p.last = max(p.last, h.lastRead)
	return p
}

func (l *layout) addTask(index int, n *ir.Node, t task) {
	for _, v := range n.Outputs {
		if isStatic(v) {
			l.settle(v, l.allocate(sizeOf(v), index))
		} else {
			l.homes[v].cell = l.cells
			l.cells++
		}
	}
	l.drafts = append(l.drafts, draft{task: t, node: n, index: index})
}

// addStep places the results of a step. One without Run has nothing to compute.
func (l *layout) addStep(index int, n *ir.Node, s step.Step) {
	in := l.places(n.Inputs)
	if s.Joins {
		l.join(index, n, in)
		return
	}
	d := draft{step: s.Run, in: in, out: make([]place, len(n.Outputs)), node: n, index: index}
	for i, v := range n.Outputs {
		p, ok := place{}, false
		if s.View {
			p, ok = place{in[0].buffer, in[0].at + s.Offset, sizeOf(v)}, true
		} else if i == 0 {
			p, ok = overwritable(in, s.InPlace, sizeOf(v), index)
		}
		if !ok {
			p = l.allocate(sizeOf(v), index)
		}
		d.out[i] = l.settle(v, p)
	}
	if s.Shared > 0 {
		d.shared = l.allocate(s.Shared, index)
	}
	if s.Run != nil {
		l.scratch = max(l.scratch, s.Scratch)
		l.drafts = append(l.drafts, d)
	}
}

// overwritable returns the place of one of the candidate operands, if node index may write its result there.
func overwritable(operands []place, candidates []int, size, index int) (place, bool) {
next:
	for _, candidate := range candidates {
		p := operands[candidate]
		if p.buffer == nil || !p.writable || !p.whole() || p.size != size || p.last > index {
			continue
		}
		for i, other := range operands {
			if other.buffer == p.buffer && (other != p || !slices.Contains(candidates, i)) {
				continue next
			}
		}
		return p, true
	}
	return place{}, false
}

// join has the parts of a result computed where they belong, and copies those that live elsewhere.
func (l *layout) join(index int, n *ir.Node, parts []place) {
	joined := l.settle(n.Outputs[0], l.allocate(sizeOf(n.Outputs[0]), index))
	copies := draft{step: copyParts, node: n, index: index}
	offset := 0
	for _, p := range parts {
		switch {
		case p.length == 0:
		case p.cell == arenaCell && p.parent == nil && p.whole():
			p.parent, p.offset = joined.buffer, offset
			joined.first, joined.last = min(joined.first, p.first), max(joined.last, p.last)
		default:
			copies.in = append(copies.in, p)
			copies.out = append(copies.out, place{joined.buffer, offset, p.length})
		}
		offset += p.length
	}
	if len(copies.in) > 0 {
		l.drafts = append(l.drafts, copies)
	}
}

func copyParts(f *step.Frame) error {
	for i, part := range f.In {
		copy(f.Out[i], part)
	}
	return nil
}
