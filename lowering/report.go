package lowering

import (
	"fmt"
	"slices"

	"github.com/belay/belay/internal/ge"
	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/internal/soc"
)

// Placement says where one of the model's nodes runs.
type Placement struct {
	Node  string `json:"node"`
	Type  string `json:"type"`
	Opset int    `json:"opset,omitempty"`

	Host   bool   `json:"host"`             // in whole or in part
	Reason string `json:"reason,omitempty"` // for the host
	Advice string `json:"advice,omitempty"` // what to try, to move it to the device

	Operators []string `json:"operators,omitempty"` // the GE operators that it became
	AICPU     []string `json:"ai_cpu,omitempty"`    // those of them that run on the device's slow AI CPU
}

func placementOf(o ir.Origin) Placement { return Placement{Node: o.Name, Type: o.Type, Opset: o.Opset} }

func (p Placement) origin() ir.Origin { return ir.Origin{Name: p.Node, Type: p.Type, Opset: p.Opset} }

func (p Placement) onAICore() bool { return !p.Host && p.AICPU == nil }

// String names the node as messages do.
func (p Placement) String() string { return p.origin().String() }

// HostNodes returns the nodes that run on the host.
func (r *Result) HostNodes() []Placement {
	return slices.DeleteFunc(slices.Clone(r.Nodes), func(p Placement) bool { return !p.Host })
}

// placements lists the model's nodes that g has something of, in order.
func placements(g *ir.Graph) []Placement {
	var nodes []Placement
	seen := map[ir.Origin]bool{}
	g.Walk(func(n *ir.Node) {
		if o := n.Origin; !seen[o] {
			seen[o] = true
			nodes = append(nodes, placementOf(o))
		}
	})
	return nodes
}

func report(
	g *ir.Graph, sides map[*ir.Node]*side, parts []Part, chip *soc.Chip, declined map[ir.Origin]*refusal,
) []Placement {
	nodes := placements(g)
	byOrigin := make(map[ir.Origin]*Placement, len(nodes))
	for i := range nodes {
		byOrigin[nodes[i].origin()] = &nodes[i]
	}
	for _, n := range g.Nodes {
		if s := sides[n]; !s.device {
			walk(n, func(inner *ir.Node) {
				p, why := byOrigin[inner.Origin], explain(inner, n, s, declined)
				p.Host, p.Reason, p.Advice = true, why.reason, why.advice
			})
		}
	}
	for _, part := range parts {
		if part.Device {
			part.Graph.Walk(func(n *ir.Node) { byOrigin[n.Origin].note(n, chip) })
		}
	}
	return nodes
}

// Describe lists the nodes of parts that were lowered earlier, and says where each runs. A GE node that the chip
// cannot run, as a file of another tool may hold, has a Reason.
func Describe(parts []Part, chip *soc.Chip) []Placement {
	var nodes []Placement
	at := map[ir.Origin]int{}
	for _, part := range parts {
		part.Graph.Walk(func(n *ir.Node) {
			if _, seen := at[n.Origin]; !seen {
				at[n.Origin], nodes = len(nodes), append(nodes, placementOf(n.Origin))
			}
			p := &nodes[at[n.Origin]]
			if !part.Device {
				p.Host, p.Reason, p.Advice = true, "it was compiled for the host", "check the .onnx file, to see why"
				return
			}
			p.note(n, chip)
			if _, fails := n.Op.(ge.Fail); !fails && ge.EngineFor(chip, n) == soc.None {
				why := emitter{chip: chip}.lacksKernel(n)
				p.Reason, p.Advice = why.reason, why.advice
			}
		})
	}
	return nodes
}

// explain says why n, which is outer or in its bodies, is on the host.
func explain(n, outer *ir.Node, s *side, declined map[ir.Origin]*refusal) *refusal {
	const followsOthers = "it follows once that node runs on the device"
	switch {
	case declined[n.Origin] != nil:
		return declined[n.Origin]
	case s.island:
		return &refusal{
			reason: "the device could run it, but beside host nodes it is too little work to repay the copies",
			advice: "it follows once the nodes beside it run on the device",
		}
	case n == outer:
		return &refusal{reason: fmt.Sprintf("its body holds %v, which runs on the host",
			s.cause), advice: followsOthers}
	}
	return &refusal{reason: fmt.Sprintf("it is inside %v, which runs on the host", outer.Origin), advice: followsOthers}
}

// note records a GE node that p's node became.
func (p *Placement) note(n *ir.Node, chip *soc.Chip) {
	name := n.Op.Name()
	if !slices.Contains(p.Operators, name) {
		p.Operators = append(p.Operators, name)
	}
	if !slices.Contains(p.AICPU, name) && ge.EngineFor(chip, n) == soc.AICPU {
		p.AICPU = append(p.AICPU, name)
	}
}
