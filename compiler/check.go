package compiler

import (
	"cmp"
	"errors"
	"slices"

	"github.com/belay/belay/compiler/internal/onnx"
	"github.com/belay/belay/internal/fault"
	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/internal/soc"
	"github.com/belay/belay/lowering"
)

// Checked says where a model's nodes run on a chip.
type Checked struct {
	Chip, Precision        string
	DeviceParts, HostParts int
	Nodes                  []lowering.Placement // those that the passes leave
	Graphs                 []*ir.Graph          // that hold them: an ONNX model's one, or a program's parts

	// Unsupported lists the nodes that run nowhere. With any, an ONNX model is checked only up to the tensors of Cut.
	Unsupported []Refusal
	Cut         []string
}

// Refusal is a node that runs nowhere, with the reason and what to try.
type Refusal = onnx.Refusal

// Check finds where the model's nodes would run, without making a program. Its error is for a model that cannot
// be looked at: unsupported nodes are part of the result.
func (m *Model) Check(o Options) (c *Checked, err error) {
	defer fault.Recover(&err)
	if m.compiled != nil {
		return m.checkCompiled(o)
	}
	if err := m.repair(o); err != nil {
		return nil, err
	}
	c = &Checked{Chip: o.Chip, Precision: string(cmp.Or(o.Precision, lowering.FP16))}
	if c.Unsupported, c.Cut, err = onnx.Survey(m.onnx, o.Outputs); err != nil {
		return nil, err
	}
	if c.Unsupported != nil {
		if o.Outputs, o.OutputTypes = c.Cut, nil; c.Cut == nil {
			return c, nil
		}
	}
	g, err := m.Graph(o)
	if tied, ok := errors.AsType[*ir.NodeError](err); ok && errors.Is(err, fault.ErrUnsupported) {
		refused := Refusal{Node: tied.Origin.Name, Type: tied.Origin.Type, Reason: tied.Err.Error()}
		c.Unsupported, c.Cut = append(c.Unsupported, refused), nil
		return c, nil
	} else if err != nil {
		return nil, err
	}
	lowered, err := Lower(g, o)
	if err != nil {
		return nil, err
	}
	c.Nodes, c.Graphs = lowered.Nodes, []*ir.Graph{g}
	c.count(lowered.Parts)
	return c, nil
}

func (m *Model) checkCompiled(o Options) (*Checked, error) {
	o.NoFallback = false
	p, err := m.adopt(o)
	if err != nil {
		return nil, err
	}
	chip, err := soc.Lookup(cmp.Or(p.Chip, o.Chip, soc.Default))
	if err != nil {
		return nil, err
	}
	parts := make([]lowering.Part, len(p.Parts))
	for i, part := range p.Parts {
		parts[i].Device = part.Device != nil
		if parts[i].Graph, err = part.Graph(); err != nil {
			return nil, err
		}
	}
	c := &Checked{Chip: chip.Name, Precision: p.Precision}
	c.count(parts)
	for _, part := range parts {
		c.Graphs = append(c.Graphs, part.Graph)
	}
	c.Nodes = slices.DeleteFunc(lowering.Describe(parts, chip), func(n lowering.Placement) bool {
		refused := !n.Host && n.Reason != ""
		if refused {
			c.Unsupported = append(c.Unsupported,
				Refusal{Node: n.Node, Type: n.Type, Reason: n.Reason + "; " + n.Advice})
		}
		return refused
	})
	return c, nil
}

func (c *Checked) count(parts []lowering.Part) {
	for _, part := range parts {
		if part.Device {
			c.DeviceParts++
		} else {
			c.HostParts++
		}
	}
}

// Operators returns, sorted, the operators that can be imported from the default domain and from com.microsoft.
func Operators() (standard, microsoft []string) { return onnx.Operators() }
