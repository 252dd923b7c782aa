package accuracy

import (
	"slices"
	"strings"

	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/internal/program"
	"github.com/belay/belay/lowering"
	"github.com/belay/belay/tensor"
)

// row is one tensor, and all that has been found of it.
type row struct {
	name     string
	origin   ir.Origin // zero for an input
	operands []*row    // the tensors of other nodes that its node reads
	rank     int       // of the node, outside all bodies, that computes it or holds the one that does
	inBody   bool
	inner    bool // a step inside its node
	host     bool

	dtype tensor.DType // on the chip; Undefined if the chip does not compute it
	shape []int

	// If it is float32 on the chip, these are the first node that narrows it, and the type that it takes.
	narrower ir.Origin
	narrow   tensor.DType

	total, own         tally
	unpaired           int   // the times that one side lacked it, or had another shape
	result, operand    event // its own overflow, and that in its narrower's cast
	histogram, desired *Histogram
}

// event is an overflow.
type event struct {
	elements int
	when     int // the fewest tensors that were compared before it, in any sample
}

func (e *event) note(elements, now int) {
	if elements > 0 && (e.elements == 0 || now < e.when) {
		e.when = now
	}
	e.elements += elements
}

// network is the tensors of the float32 program, in the order that they are computed.
type network struct {
	rows   []*row
	inputs []*row
	byName map[string]*row

	namer   *namer
	sources map[*ir.Value][]*row // a value's own row, or else those that it is made of
	weights map[*ir.Value]bool
}

func newNetwork(s *subject) *network {
	net := &network{
		byName: map[string]*row{}, namer: newNamer(), sources: map[*ir.Value][]*row{}, weights: map[*ir.Value]bool{},
	}
	slots := map[int][]*row{}
	for i, port := range s.float32.Inputs {
		net.namer.unique(port.Name, ir.Origin{})
		net.inputs = append(net.inputs, net.add(&row{name: port.Name}))
		slots[i] = net.inputs[i : i+1]
	}
	rank := 0
	for _, part := range s.float32.Parts {
		for i, v := range part.Host.Inputs {
			net.sources[v] = slots[part.Inputs[i]]
		}
		for _, n := range part.Host.Nodes {
			rank++
			net.addNode(n, rank, false)
		}
		for i, v := range part.Host.Outputs {
			slots[part.Outputs[i]] = net.sources[v]
		}
	}
	net.addDevice(s.device, s.simulated)
	return net
}

func (net *network) add(r *row) *row {
	net.rows, net.byName[r.name] = append(net.rows, r), r
	return r
}

func (net *network) addNode(n *ir.Node, rank int, inBody bool) {
	operands := net.sourcesOf(n.Inputs)
	for _, body := range n.Bodies {
		params := body.Parameters()
		for _, v := range params {
			net.sources[v] = net.sourcesOf(n.Inputs)
		}
		for i, v := range body.Captures {
			net.sources[body.Inputs[len(params)+i]] = net.sources[v]
		}
		for _, inner := range body.Nodes {
			net.addNode(inner, rank, true)
		}
		operands = append(operands, net.sourcesOf(body.Outputs)...)
	}
	// Weights that are only rearranged have no row, so that the engine still does that once and for all.
	weights := lowering.Moves(n) &&
		!slices.ContainsFunc(n.Inputs, func(v *ir.Value) bool { return v != nil && v.Const == nil && !net.weights[v] })
	for _, v := range n.Outputs {
		name, fresh := net.namer.unique(v.Name, n.Origin)
		net.sources[v], net.weights[v] = operands, weights
		if weights || !fresh || v.Kind != ir.Tensor || !numeric(v.DType) {
			continue
		}
		r := net.add(&row{
			name: name, origin: n.Origin, operands: operands, rank: rank, inBody: inBody,
			inner: strings.HasPrefix(name, intermediateMark),
		})
		if !r.inner {
			net.sources[v] = []*row{r}
		}
	}
}

func (net *network) sourcesOf(values []*ir.Value) (rows []*row) {
	seen := map[*row]bool{}
	for _, v := range values {
		for _, r := range net.sources[v] {
			if !seen[r] {
				seen[r], rows = true, append(rows, r)
			}
		}
	}
	return slices.Clip(rows)
}

// addDevice notes how the chip holds each tensor.
func (net *network) addDevice(p *program.Program, graphs []*ir.Graph) {
	names := newNamer()
	for i, r := range net.inputs {
		names.unique(r.name, ir.Origin{})
		r.dtype = p.Inputs[i].Type.DType
	}
	for i, g := range graphs {
		rows := map[*ir.Value]*row{}
		g.Walk(func(n *ir.Node) {
			for _, v := range n.Outputs {
				if name, fresh := names.unique(v.Name, n.Origin); fresh && net.byName[name] != nil {
					r := net.byName[name]
					rows[v], r.dtype, r.host = r, v.DType, p.Parts[i].Device == nil
				}
			}
			if narrows(n) && n.Outputs[0].Name == "" {
				x := n.Inputs[0]
				r := rows[x]
				if x.Def == nil { // an input of the part, or of a body
					r = net.byName[x.Name]
				}
				if r != nil && r.dtype == tensor.Float32 && r.narrow == tensor.Undefined {
					r.narrower, r.narrow = n.Origin, n.Outputs[0].DType
				}
			}
		})
	}
}

// observer returns the observer of one loaded program, which is shown the tensors that both sides compute.
func (net *network) observer(show func(*row, *tensor.Tensor) error) Observer {
	names := newNamer()
	for _, r := range net.inputs {
		names.unique(r.name, ir.Origin{})
	}
	return func(name string, origin ir.Origin) func(*tensor.Tensor) error {
		name, _ = names.unique(name, origin)
		r := net.byName[name]
		if name == "" || r == nil || r.dtype == tensor.Undefined {
			return nil
		}
		return func(t *tensor.Tensor) error { return show(r, t) }
	}
}
