package transpose

import (
	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/internal/ops"
)

// source is a tensor that no Transpose makes. It costs one for each other layout that it is read in.
type source struct {
	ir.Type
	writer *site // nil for an input
	forms  []*form
	index  map[layout]*form // of forms, once they are many
}

// form is a source in one layout.
type form struct {
	*source
	layout  layout
	demand  int     // how many ports read it now
	readers []*port // those that did at the start of the sweep
	flooded int     // the last sweep in which it was
}

// site is a node that is no Transpose.
type site struct {
	*ir.Node
	ports   []*port
	results []*source
	move    *move // nil while it runs as written

	flooded  int   // the last sweep in which it was
	proposal *move // for the current region
	vertex   int   // in the current region's network; 0 outside it
}

// port is an operand of a site.
type port struct {
	*source
	site    *site
	operand int
	view    layout // in which the graph as written reads the source
}

// formsScanned is the number of forms up to which a scan beats a map.
const formsScanned = 8

func (s *source) form(l layout) *form {
	if f := s.index[l]; f != nil {
		return f
	}
	for _, f := range s.forms[:min(len(s.forms), formsScanned)] {
		if f.layout == l {
			return f
		}
	}
	f := &form{source: s, layout: l}
	if s.forms = append(s.forms, f); len(s.forms) > formsScanned {
		if s.index == nil {
			s.index = map[layout]*form{}
		}
		s.index[l] = f
	}
	return f
}

// writtenUnder returns the layout that s is made in when its writer makes the move m.
func (s *source) writtenUnder(m *move) layout {
	if m == nil {
		return identity(s.Rank())
	}
	return m.out
}

func (s *source) written() layout {
	if s.writer == nil {
		return identity(s.Rank())
	}
	return s.writtenUnder(s.writer.move)
}

// reads returns what p reads when its site makes the move m.
func (p *port) reads(m *move) *form {
	if m == nil || p.operand >= len(m.in) || m.in[p.operand] == "" {
		return p.form(p.view)
	}
	return p.form(p.view.then(m.in[p.operand]))
}

// planner chooses the moves in one graph.
type planner struct {
	sites   []*site
	sources []*source
	sweep   int
	tried   map[change]bool
}

// change is the wish that all who read or write a form take another layout instead.
type change struct {
	*form
	to layout
}

func isRanked(v *ir.Value) bool { return v.Kind == ir.Tensor && !v.Unranked }

func newPlanner(g *ir.Graph) *planner {
	p := &planner{tried: map[change]bool{}}
	views := make(map[*ir.Value]port, len(g.Nodes)) // constants have none: they take any layout for nothing
	define := func(v *ir.Value, writer *site) {
		if isRanked(v) && v.Rank() > 1 {
			s := &source{Type: v.Type, writer: writer}
			p.sources, views[v] = append(p.sources, s), port{source: s, view: identity(v.Rank())}
			if writer != nil {
				writer.results = append(writer.results, s)
			}
		}
	}
	pin := func(values []*ir.Value) {
		for _, v := range values {
			if view, ok := views[v]; ok {
				view.reads(nil).demand++
			}
		}
	}
	for _, v := range g.Inputs {
		define(v, nil)
	}
	for _, n := range g.Nodes {
		if t, ok := n.Op.(ops.Transpose); ok && views[n.Inputs[0]].source != nil {
			view := views[n.Inputs[0]]
			view.view = view.view.then(layoutOf(t.Perm))
			views[n.Outputs[0]] = view
			continue
		}
		if _, ok := n.Op.(ops.Shape); ok { // it can read any layout
			continue
		}
		s := &site{Node: n}
		p.sites = append(p.sites, s)
		for i, v := range n.Inputs {
			if view, ok := views[v]; ok {
				s.ports = append(s.ports, &port{view.source, s, i, view.view})
			}
		}
		pin(n.Inputs)
		for _, body := range n.Bodies {
			pin(body.Captures)
		}
		for _, v := range n.Outputs {
			define(v, s)
		}
	}
	pin(g.Outputs)
	return p
}

// maxSweeps bounds the search. A sweep looks at each node once.
const maxSweeps = 12

// search tries each change that would remove a Transpose, and all of them again while that gains anything.
func (p *planner) search() {
	gainedSinceReset := false
	for p.sweep = 1; p.sweep <= maxSweeps; p.sweep++ {
		before := len(p.tried)
		gainedSinceReset = p.trySeeds() || gainedSinceReset
		if len(p.tried) == before {
			if !gainedSinceReset {
				return
			}
			clear(p.tried)
			gainedSinceReset = false
		}
	}
}

func (p *planner) trySeeds() (gained bool) {
	for _, s := range p.sources {
		for _, f := range s.forms {
			f.readers = f.readers[:0]
		}
	}
	for _, s := range p.sites {
		for _, port := range s.ports {
			f := port.reads(s.move)
			f.readers = append(f.readers, port)
		}
	}
	try := func(seed change) {
		if seed.flooded != p.sweep && seed.layout != seed.to && !p.tried[seed] {
			gained = settle(p.flood(seed)) || gained
		}
	}
	for _, s := range p.sources {
		for _, f := range s.forms {
			if f.demand > 0 && f.layout != s.written() {
				try(change{f, s.written()})                // sink it into the readers
				try(change{s.form(s.written()), f.layout}) // or lift it into the writer
			}
		}
	}
	return gained
}

// flood proposes a move for each site that a change reaches, through those that can follow it.
func (p *planner) flood(seed change) (region []*site) {
	var queue []change
	wish := func(f *form, to layout) {
		if f.layout != to && f.flooded != p.sweep {
			f.flooded, p.tried[change{f, to}] = p.sweep, true
			queue = append(queue, change{f, to})
		}
	}
	propose := func(s *site, l layout, find func(*ir.Node, layout) *move) {
		if s.flooded == p.sweep || len(s.Outputs) == 0 {
			return
		}
		if s.proposal = nil; !l.isIdentity() {
			if s.proposal = find(s.Node, l); s.proposal == nil {
				return
			}
		}
		s.flooded, s.vertex, region = p.sweep, terminals+len(region), append(region, s)
		for _, port := range s.ports {
			wish(port.reads(s.move), port.reads(s.proposal).layout)
		}
		for _, result := range s.results {
			wish(result.form(result.written()), result.writtenUnder(s.proposal))
		}
	}
	for wish(seed.form, seed.to); len(queue) > 0; queue = queue[1:] {
		c := queue[0]
		for _, port := range c.readers {
			propose(port.site, port.view.to(c.to), moveOf)
		}
		if c.writer != nil && c.written() == c.layout {
			propose(c.writer, c.to, moveGiving)
		}
	}
	return region
}
