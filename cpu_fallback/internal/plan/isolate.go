package plan

import (
	"slices"

	"github.com/belay/belay/cpu_fallback/internal/plain"
	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/internal/ops"
)

// opaque is the operator of a node that runs as a task. Passes know nothing of it but its results' types.
type opaque struct {
	task    task
	results []ir.Type
}

func (*opaque) Name() string               { return "Opaque" }
func (*opaque) Impure()                    {}
func (o *opaque) Infer(*ir.Node) []ir.Fact { return ir.Facts(o.results...) }

// isolate returns a specialised graph with all that is not static wrapped in opaque operators.
//
// Nodes whose shapes are not known yet are gathered in regions, which are planned when they run. A region
// ends where another shape depends on data, so a node is specialised about twice, however many such
// places there are.
func isolate(g *ir.Graph) (*ir.Graph, error) {
	if !slices.ContainsFunc(g.Nodes, func(n *ir.Node) bool { return isTask(n) || !isReady(n) }) {
		return g, nil
	}
	return ir.Build(func(b *ir.Builder) {
		s := &isolator{b: b, uses: g.Uses(), renamed: map[*ir.Value]*ir.Value{}, foreseen: map[*ir.Value]bool{}}
		for _, v := range g.Inputs {
			s.renamed[v] = b.Input(v.Name, v.Type)
		}
		for _, n := range g.Nodes {
			s.add(n)
		}
		s.closeRegion()
		for _, v := range s.rename(g.Outputs) {
			b.Output("", v)
		}
	})
}

// isTask reports whether a node runs as a task of its own, whatever is known of its shapes.
func isTask(n *ir.Node) bool { return len(n.Bodies) > 0 || plain.NeedsValues(n) }

// isReady reports whether a step can be prepared for the node.
func isReady(n *ir.Node) bool {
	return allStatic(n.Inputs) && allStatic(n.Outputs) &&
		!slices.ContainsFunc(plain.SizeOperands(n), func(v *ir.Value) bool { return v != nil && v.Const == nil })
}

type isolator struct {
	b       *ir.Builder
	uses    map[*ir.Value]int
	renamed map[*ir.Value]*ir.Value

	region   []*ir.Node
	foreseen map[*ir.Value]bool // for each value of the region: whether planning it will make that a constant
}

func (s *isolator) inRegion(v *ir.Value) bool {
	_, ok := s.foreseen[v]
	return ok
}

func (s *isolator) add(n *ir.Node) {
	reads := slices.Collect(n.Reads())
	follows := slices.ContainsFunc(reads, s.inRegion)
	ready := isReady(n)
	switch {
	case isTask(n):
		if follows {
			s.closeRegion()
		}
		operands, t := taskOf(n)
		s.emit(&opaque{t, ir.Types(n.Outputs)}, operands, n.Outputs, n.Origin)
	case ready && !follows:
		s.emit(n.Op, n.Inputs, n.Outputs, n.Origin)
	case ready && slices.ContainsFunc(n.Outputs, isLarge):
		// What follows has its shapes again, and need not be planned for each of the region's.
		s.closeRegion()
		s.emit(n.Op, n.Inputs, n.Outputs, n.Origin)
	case s.isMovingWindow(n):
		s.closeRegion()
		s.extendRegion(n)
		s.closeRegion()
	default:
		if !s.allForeseen(plain.SizeOperands(n), true) {
			s.closeRegion()
		}
		s.extendRegion(n)
	}
}

func isLarge(v *ir.Value) bool { return sizeOf(v) > 8*ir.MaxElems }

// isMovingWindow reports whether a node slices at a start that data gives. Its result's shape
// usually stays the same, so what follows should not be planned for each start.
func (s *isolator) isMovingWindow(n *ir.Node) bool {
	_, slice := n.Op.(ops.Slice)
	return slice && n.Inputs[1].Const == nil && !s.foreseen[n.Inputs[1]]
}

// allForeseen reports whether the values will be constants when the region is planned. That holds for
// one from outside if it is pinned, as it may be if it gives sizes or is a few integers.
func (s *isolator) allForeseen(values []*ir.Value, giveSizes bool) bool {
	return !slices.ContainsFunc(values, func(v *ir.Value) bool {
		switch {
		case v == nil || v.Const != nil:
			return false
		case s.inRegion(v):
			return !s.foreseen[v]
		}
		return !giveSizes && (!isStatic(v) || v.DType.IsFloat() || isLarge(v))
	})
}

func (s *isolator) extendRegion(n *ir.Node) {
	_, shape := n.Op.(ops.Shape)
	_, impure := n.Op.(ir.Impure)
	foreseen := shape || !impure && s.allForeseen(n.Inputs, false)
	for _, v := range n.Outputs {
		s.foreseen[v] = foreseen
	}
	s.region = append(s.region, n)
}

func (s *isolator) closeRegion() {
	if len(s.region) == 0 {
		return
	}
	g := &ir.Graph{Nodes: s.region}
	reads := map[*ir.Value]int{}
	for _, n := range s.region {
		for v := range n.Reads() {
			if reads[v]++; reads[v] == 1 && v.Const == nil && !s.inRegion(v) {
				g.Inputs = append(g.Inputs, v)
			}
		}
	}
	for _, n := range s.region {
		for _, v := range n.Outputs {
			if s.uses[v] > reads[v] {
				g.Outputs = append(g.Outputs, v)
			}
		}
	}
	s.emit(&opaque{&routine{graph: g, roles: pins(g)}, ir.Types(g.Outputs)}, g.Inputs, g.Outputs, s.region[0].Origin)
	s.region, s.foreseen = nil, map[*ir.Value]bool{}
}

// pins returns the roles of a region's inputs: pinned for those on whose elements a size depends.
func pins(region *ir.Graph) []role {
	needed := map[*ir.Value]bool{}
	for _, n := range slices.Backward(region.Nodes) {
		sources := plain.SizeOperands(n)
		_, shape := n.Op.(ops.Shape)
		if !shape && slices.ContainsFunc(n.Outputs, func(v *ir.Value) bool { return needed[v] }) {
			sources = n.Inputs
		}
		for _, v := range sources {
			needed[v] = true
		}
	}
	roles := make([]role, len(region.Inputs))
	for i, v := range region.Inputs {
		if needed[v] {
			roles[i] = pinned
		}
	}
	return roles
}

func (s *isolator) emit(op ir.Op, operands, results []*ir.Value, origin ir.Origin) {
	s.b.Origin = origin
	for i, v := range s.b.Emit(op, s.rename(operands)...) {
		s.renamed[results[i]] = v
	}
}

func (s *isolator) rename(old []*ir.Value) []*ir.Value {
	values := slices.Clone(old)
	for i, v := range old {
		if v != nil && v.Const == nil {
			values[i] = s.renamed[v]
		}
	}
	return values
}
