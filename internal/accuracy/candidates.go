package accuracy

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/belay/belay/compiler"
	"github.com/belay/belay/internal/cost"
	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/internal/soc"
	"github.com/belay/belay/lowering"
	"github.com/belay/belay/tensor"
)

// A candidate is a float32 node of the model that the chip computes in a narrower type.
type candidate struct {
	origin    ir.Origin
	suspicion float64
	price     float64 // about the seconds that keeping it adds; only ratios matter
	moves     bool    // it only copies or compares, and follows its operands into float32
	offCore   bool    // the AI Core cannot run it in float32
}

// Rough figures, which only order the candidates.
const (
	castSeconds    = 2e-6 // to launch the casts around a node
	detourSeconds  = 1e-4 // to reach the AI CPU or the host, and return
	offCoreRate    = 1e10 // their operations a second
	upstreamFactor = 0.25 // a node that magnifies the rounding of its operands is mended only with those
)

// candidates returns them in the order of the graph.
func (s *subject) candidates(net *network) ([]candidate, error) {
	narrow, suspicions := s.narrowNodes(), net.suspicions()
	var all []candidate
	at := map[ir.Origin]int{}
	elements := map[ir.Origin]float64{}
	s.graph.Walk(func(n *ir.Node) {
		values := slices.Concat(n.Inputs, n.Outputs)
		values = slices.DeleteFunc(values, func(v *ir.Value) bool { return v == nil || v.DType != tensor.Float32 })
		if touchesNarrow(n) || len(values) == 0 || !narrow[n.Origin] || !writable(n.Origin.Name) {
			return
		}
		if _, seen := at[n.Origin]; !seen {
			at[n.Origin] = len(all)
			all = append(all, candidate{origin: n.Origin, suspicion: suspicions[n.Origin], moves: true})
		}
		all[at[n.Origin]].moves = all[at[n.Origin]].moves && lowering.Moves(n)
		for _, v := range values {
			count, _ := v.Count().Int()
			elements[n.Origin] += float64(count)
		}
	})
	return s.priced(all, elements)
}

// narrowNodes returns the nodes that take or give a narrow type on the chip.
func (s *subject) narrowNodes() map[ir.Origin]bool {
	nodes := map[ir.Origin]bool{}
	for _, g := range s.simulated {
		g.Walk(func(n *ir.Node) { nodes[n.Origin] = nodes[n.Origin] || touchesNarrow(n) })
	}
	return nodes
}

func touchesNarrow(n *ir.Node) bool {
	narrow := func(v *ir.Value) bool { return v != nil && lowering.IsNarrow(v.DType) }
	return slices.ContainsFunc(n.Inputs, narrow) || slices.ContainsFunc(n.Outputs, narrow)
}

// writable reports whether a line of a keep_dtype file can hold a node's name.
func writable(name string) bool {
	return name != "" && name == strings.TrimSpace(name) && utf8.ValidString(name) &&
		!strings.ContainsAny(name, "\r\n\x00\ufeff") && !strings.HasPrefix(name, "OpType::")
}

func (net *network) suspicions() map[ir.Origin]float64 {
	suspicions := map[ir.Origin]float64{}
	raise := func(node ir.Origin, to float64) { suspicions[node] = max(suspicions[node], min(to, 1)) }
	for _, r := range slices.Backward(net.rows) {
		if raise(r.origin, r.own.RMSError()); r.own.Saturated+r.own.Overflowed > 0 || r.inner && r.result.elements > 0 {
			raise(r.origin, 1)
		}
		if r.operand.elements > 0 {
			raise(r.narrower, 1)
		}
		for _, operand := range r.operands {
			raise(operand.origin, upstreamFactor*suspicions[r.origin])
		}
	}
	return suspicions
}

// priced says what each candidate costs on the chip. It drops those that would need the host, if that is forbidden.
func (s *subject) priced(all []candidate, elements map[ir.Origin]float64) ([]candidate, error) {
	chip, err := soc.Lookup(s.device.Chip)
	if err != nil {
		return nil, err
	}
	sheet, err := cost.Of(chip, s.device)
	if err != nil {
		return nil, err
	}
	products := map[ir.Origin]float64{}
	for _, n := range sheet.Nodes {
		products[n.Origin] = n.CubeOps
	}
	// Products that leave the device would take the small nodes between them along, so those are tried without them.
	leaves := func(c candidate) bool { return products[c.origin] > 0 && !chip.CubeTakes(tensor.Float32) }
	placed, err := s.placements(slices.DeleteFunc(slices.Clone(all), leaves))
	if err != nil {
		return nil, err
	}
	for i := range all {
		c := &all[i]
		count, operations := elements[c.origin], products[c.origin]
		c.price = castSeconds + count/chip.VectorRate(tensor.Float32) + operations/chip.PeakRate(tensor.Float32)
		if p := placed[c.origin.Name]; leaves(*c) || p.Host || p.AICPU != nil {
			c.offCore, c.price = true, detourSeconds+(count+operations)/offCoreRate
		}
	}
	if !s.options.NoFallback {
		return all, nil
	}
	placed, err = s.placements(all)
	return slices.DeleteFunc(all, func(c candidate) bool { return c.offCore && placed[c.origin.Name].Host }), err
}

// placements says where each node runs, by name, if some are kept.
func (s *subject) placements(kept []candidate) (map[string]lowering.Placement, error) {
	lowered, err := compiler.Lower(s.graph, s.keeping(kept))
	if err != nil {
		return nil, err
	}
	placed := map[string]lowering.Placement{}
	for _, p := range lowered.Nodes {
		placed[p.Node] = p
	}
	return placed, nil
}

// keeping returns the options under which some candidates are kept too.
func (s *subject) keeping(kept []candidate) compiler.Options {
	o := s.options
	o.Keep, o.Warn = slices.Clone(o.Keep), nil
	for _, c := range kept {
		o.Keep = append(o.Keep, c.origin.Name)
	}
	return o
}
