// Package accuracy finds where a model loses accuracy on a chip, and which nodes mend that if they stay in float32.
//
// All of it rests on the engine's observers: the simulator runs the program that would ship, and shows each tensor
// under the name that it has in the user's model.
package accuracy

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/belay/belay/compiler"
	"github.com/belay/belay/cpu_fallback"
	"github.com/belay/belay/internal/fault"
	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/internal/ops"
	"github.com/belay/belay/internal/program"
	"github.com/belay/belay/lowering"
	"github.com/belay/belay/sim"
	"github.com/belay/belay/tensor"
)

// Samples are the inputs that a model is tried on. Each is read when it is needed.
type Samples struct {
	Count int
	Read  func(sample int, ports []program.Port) ([]tensor.Value, error)
}

// subject is a model, as it is compiled for the chip and as it is in float32.
type subject struct {
	options compiler.Options
	graph   *ir.Graph // nil if the model came compiled

	device, float32 *program.Program
	simulated       []*ir.Graph // the core graph of each of device's parts
}

// newSubject compiles a model. Unless it is to be observed, its program is that of any other command.
func newSubject(model *compiler.Model, options compiler.Options, observed bool) (s *subject, err error) {
	s = &subject{options: options}
	if model.Compiled() != nil {
		s.device, err = model.Compile(options)
	} else if s.graph, err = model.Graph(options); err == nil {
		if observed {
			nameIntermediates(s.graph)
		}
		s.device, err = compiler.Assemble(s.graph, options)
	}
	if err != nil {
		return nil, err
	}
	if s.device.Chip == "" {
		return nil, fault.Invalid("the program was compiled for no chip: give the .onnx file")
	}
	if s.simulated, err = coreGraphs(s.device); err != nil {
		return nil, err
	}
	s.float32, err = s.widened()
	return s, err
}

func coreGraphs(p *program.Program) (graphs []*ir.Graph, err error) {
	graphs = make([]*ir.Graph, len(p.Parts))
	for i, part := range p.Parts {
		if graphs[i] = part.Host; part.Device != nil {
			if graphs[i], err = sim.Graph(part.Device); err != nil {
				return nil, err
			}
		}
	}
	return graphs, nil
}

// widened returns the program that computes in float32, on the host. A compiled model's has its rounded weights.
func (s *subject) widened() (*program.Program, error) {
	source, graphs := s.device, s.simulated
	if s.graph != nil {
		options := s.options
		options.Chip, options.Warn = "", nil
		var err error
		if source, err = compiler.Assemble(inOrderOf(s.simulated, s.graph), options); err != nil {
			return nil, err
		}
		graphs = []*ir.Graph{source.Parts[0].Host}
	}
	p := *source
	p.Parts = slices.Clone(p.Parts)
	for i, g := range graphs {
		wide, err := lowering.Widen(g, cpu_fallback.Fold)
		if err != nil {
			return nil, err
		}
		if i == len(graphs)-1 {
			wide = unrounded(wide)
		}
		p.Parts[i].Host, p.Parts[i].Device = wide, nil
	}
	return &p, nil
}

// unrounded returns g without the casts that narrow its outputs.
func unrounded(g *ir.Graph) *ir.Graph {
	cut := *g
	cut.Outputs = slices.Clone(g.Outputs)
	for i, v := range g.Outputs {
		if v.Def != nil && narrows(v.Def) {
			cut.Outputs[i] = v.Def.Inputs[0]
		}
	}
	return ir.Prune(&cut)
}

func narrows(n *ir.Node) bool {
	cast, ok := n.Op.(ops.Cast)
	return ok && lowering.IsNarrow(cast.To) && n.Inputs[0].DType == tensor.Float32
}

// inOrderOf returns g with its nodes in the order of the parts, so that neither run gets far ahead of the other.
func inOrderOf(parts []*ir.Graph, g *ir.Graph) *ir.Graph {
	places := map[string]int{}
	for _, part := range parts {
		for _, n := range part.Nodes {
			for _, v := range n.Outputs {
				if _, seen := places[v.Name]; !seen && v.Name != "" {
					places[v.Name] = len(places)
				}
			}
		}
	}
	due := make(map[*ir.Node]int, len(g.Nodes)) // the first place at which a result of the node is needed
	for _, n := range g.Nodes {
		due[n] = len(places)
	}
	for _, n := range slices.Backward(g.Nodes) {
		for _, v := range n.Outputs {
			if place, ok := places[v.Name]; ok {
				due[n] = min(due[n], place)
			}
		}
		for v := range n.Reads() {
			if v.Def != nil {
				due[v.Def] = min(due[v.Def], due[n])
			}
		}
	}
	sorted := *g
	sorted.Nodes = slices.Clone(g.Nodes)
	slices.SortStableFunc(sorted.Nodes, func(m, n *ir.Node) int { return cmp.Compare(due[m], due[n]) })
	return &sorted
}

// intermediateMark starts the name of a value inside one of the model's nodes. No ONNX name is likely to.
const intermediateMark = "\x00"

// nameIntermediates makes observers see the steps of a node that expands into several: an overflow in one of
// those need not show in the node's result.
func nameIntermediates(g *ir.Graph) {
	count := 0
	g.Walk(func(n *ir.Node) {
		for _, v := range n.Outputs {
			if v.Name == "" && v.DType.IsFloat() && !lowering.Moves(n) {
				v.Name = fmt.Sprint(intermediateMark, count)
				count++
			}
		}
	})
}
