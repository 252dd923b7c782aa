//go:build linux

package standin

import (
	"slices"

	"github.com/belay/belay/internal/air"
	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/internal/program"
	"github.com/belay/belay/tensor"
)

// signature is what AscendCL tells of a model.
type signature struct {
	inputs, outputs []port // with gears, the inputs end in the one that selects a gear
	ports           []program.Port
	shapes          program.Shapes
	gears           []*gear
}

type port struct {
	name  string
	dtype tensor.DType
	shape []int  // -1 for an open size, and just -2 for an open rank
	size  uint64 // in bytes, at the largest; 0 where that is unknown
}

func (p port) static() bool {
	return !slices.ContainsFunc(p.shape, func(size int) bool { return size < 0 })
}

// gear is one choice of the open sizes.
type gear struct {
	open            []int
	inputs, outputs [][]int
}

func newSignature(part *program.DevicePart) *signature {
	s := &signature{ports: part.Inputs, shapes: part.Shapes}
	nodes, sources, err := air.Ends(part.Air)
	require(err == nil && len(nodes) == len(part.Inputs) && len(sources) == len(part.Outputs), errParseModel,
		"the graph does not have the model's inputs and outputs (%v)", err)
	for i, p := range part.Inputs {
		s.inputs = append(s.inputs, newPort(nodes[i], p.Type))
	}
	for i, p := range part.Outputs {
		s.outputs = append(s.outputs, newPort(outputName(sources[i], p.Name), p.Type))
	}
	switch open, bounded := largestInRange(part); {
	case len(part.Shapes.Gears) > 0:
		s.addGears(part)
	case bounded && open != nil:
		s.measure(part, graphOf(part), open)
	case bounded && slices.ContainsFunc(s.outputs, func(p port) bool { return !p.static() }):
		// atc may have been given sizes that the graph leaves open.
		for i, shape := range s.measure(part, graphOf(part), nil).outputs {
			s.outputs[i].shape = shape
		}
	}
	return s
}

func graphOf(part *program.DevicePart) *ir.Graph {
	g, err := program.Part{Device: part}.Graph()
	require(err == nil, errParseModel, "%v", err)
	return g
}

// outputName has GE's form: the node, its port, and the tensor's name in the first model, if it has one.
func outputName(source, name string) string {
	if name == source || name+":0" == source {
		return source
	}
	return source + ":" + name
}

func newPort(name string, t ir.Type) port {
	require(dataTypeOf(t.DType) >= 0 && t.Kind == ir.Tensor, errParseModel, "%q is %v, which AscendCL lacks", name, t)
	p := port{name: name, dtype: t.DType, shape: sizesOf(t)}
	p.admit(p.shape)
	return p
}

func sizesOf(t ir.Type) []int {
	if t.Unranked {
		return []int{-2}
	}
	sizes := make([]int, t.Rank())
	for axis, dim := range t.Shape {
		if size, known := dim.Int(); known {
			sizes[axis] = size
		} else {
			sizes[axis] = -1
		}
	}
	return sizes
}

// admit makes the port's size enough for a shape.
func (p *port) admit(shape []int) { p.size = max(p.size, p.bytes(shape)) }

func (p port) bytes(shape []int) uint64 { return count(shape) * uint64(p.dtype.Size()) }

// measure works out every shape for a choice of the open sizes, and makes the ports' sizes enough for them.
func (s *signature) measure(part *program.DevicePart, graph *ir.Graph, open []int) *gear {
	inputs := program.InGear(s.ports, open)
	behindAIPP, _ := part.GraphInputs()
	open = part.GraphGears()(open)
	graph, err := ir.Rewriter{Inputs: program.InGear(behindAIPP, open)}.Rewrite(graph)
	require(err == nil, errParseModel, "with the open sizes %v: %v", open, err)
	g := &gear{open: open}
	for i, t := range inputs {
		g.inputs = append(g.inputs, sizesOf(t))
		s.inputs[i].admit(g.inputs[i])
	}
	for i, t := range ir.Types(graph.Outputs) {
		g.outputs = append(g.outputs, sizesOf(t))
		s.outputs[i].admit(g.outputs[i])
	}
	return g
}

func (s *signature) addGears(part *program.DevicePart) {
	graph := graphOf(part)
	for _, open := range part.Shapes.Gears {
		s.gears = append(s.gears, s.measure(part, graph, open))
	}
	// As in GE, the description of an output shows the largest gear.
	for i := range s.outputs {
		p := &s.outputs[i]
		at := slices.IndexFunc(s.gears, func(g *gear) bool { return p.bytes(g.outputs[i]) == p.size })
		p.shape = s.gears[at].outputs[i]
	}
	selector := ir.TensorType(tensor.Int64, ir.ShapeOf(len(s.selector(s.gears[0]))))
	s.inputs = append(s.inputs, newPort(gearInputName, selector))
}

// selector returns the numbers by which an application names a gear.
func (s *signature) selector(g *gear) []int {
	switch s.shapes.Kind {
	case program.BatchGears:
		return g.open[:1]
	case program.ImageGears:
		return g.open[:2]
	default:
		return slices.Concat(g.inputs...)
	}
}

// selectors returns those of all gears, if they are of the given kind.
func (s *signature) selectors(kind program.GearKind) (all [][]int) {
	if s.shapes.Kind == kind {
		for _, g := range s.gears {
			all = append(all, s.selector(g))
		}
	}
	return all
}

// largestInRange returns the upper bound of each open size, if all have one.
func largestInRange(part *program.DevicePart) (open []int, bounded bool) {
	for i, p := range part.Inputs {
		for axis, size := range sizesOf(p.Type) {
			if size >= 0 {
				continue
			}
			bounds := func(r program.Range) bool { return r.Input == i && r.Axis == axis }
			at := slices.IndexFunc(part.Shapes.Ranges, bounds)
			if at < 0 || part.Shapes.Ranges[at].Max < 0 {
				return nil, false
			}
			open = append(open, part.Shapes.Ranges[at].Max)
		}
	}
	return open, true
}
