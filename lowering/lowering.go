// Package lowering turns a core graph into the parts of a program for one chip.
//
// It chooses each node's precision and writes that into the graph as casts, translates to GE operators, and
// leaves to the host what cannot be translated. A rule is exact or it declines: simulating what it builds gives
// the bits that the engine gives for the core node.
//
// Like the other layers, it works in internal types. Programs outside this module use the package belay.
package lowering

import (
	"cmp"
	"slices"
	"strings"

	"github.com/belay/belay/internal/fault"
	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/internal/soc"
)

// Options says what to lower for.
type Options struct {
	Chip      *soc.Chip
	Precision Precision // FP16 if empty
	Keep      []string  // nodes that keep their type: the lines of a file for atc's --keep_dtype
	Fold      ir.Folder // narrows and rearranges weights; without it the device does
}

// Result is a model in parts, which pass values to each other through numbered slots.
// The model's inputs are the first slots.
//
// A model that the device can run whole is one part, with the model's own inputs and outputs.
type Result struct {
	Parts    []Part      // in the order that they run
	Outputs  []int       // the slot of each of the model's outputs
	Nodes    []Placement // of the model's nodes that remain in the graph, those in bodies included
	Warnings []string    // other than of host parts
}

// Part is a piece of the model. Its inputs and outputs have the types that they have in the model.
type Part struct {
	Graph           *ir.Graph // of GE operators on the device, and of core operators on the host
	Device          bool
	Inputs, Outputs []int // the slot of each of the graph's
}

// Lower splits g into device and host parts.
func Lower(g *ir.Graph, opts Options) (result *Result, err error) {
	defer fault.Recover(&err)
	opts.Precision = cmp.Or(opts.Precision, FP16)
	if err := opts.Precision.check(opts.Chip); err != nil {
		return nil, err
	}
	p, nodes := newPolicy(g, opts), placements(g)
	if slices.ContainsFunc(opts.Keep, func(entry string) bool { return strings.HasPrefix(entry, typePrefix) }) {
		// Which nodes an entry names by a GE operator is known only once they are lowered.
		plain, err := lower(g, p)
		if err != nil {
			return nil, err
		}
		nodes = plain.Nodes
	}
	var warnings []string
	p.kept, warnings = resolveKeep(opts.Keep, nodes)
	if result, err = lower(g, p); err == nil && opts.Precision.byKernel() {
		result, err = rescue(g, p, result)
	}
	if err != nil {
		return nil, err
	}
	result.Warnings = warnings
	return result, nil
}

// rescue narrows the nodes that are off the AI Core in wide, where that puts them on it.
func rescue(g *ir.Graph, p *policy, wide *Result) (*Result, error) {
	p.rescued = map[ir.Origin]bool{}
	for _, n := range wide.Nodes {
		if !n.onAICore() {
			p.rescued[n.origin()] = true
		}
	}
	for len(p.rescued) > 0 {
		narrow, err := lower(g, p)
		if err != nil {
			return nil, err
		}
		tried := len(p.rescued)
		for _, n := range narrow.Nodes {
			if !n.onAICore() {
				delete(p.rescued, n.origin())
			}
		}
		if len(p.rescued) == tried {
			return narrow, nil
		}
	}
	return wide, nil
}

// lower starts with everything on the device, and splits again around what was declined. One split is
// nearly always enough: another follows only where a rule needed a size that is not known across parts.
func lower(g *ir.Graph, policy *policy) (*Result, error) {
	declined := map[ir.Origin]*refusal{}
	for {
		known := len(declined)
		sides := place(g, declined)
		result := split(g, sides)
		for i := range result.Parts {
			if err := result.Parts[i].build(policy, declined); err != nil {
				return nil, err
			}
		}
		if len(declined) == known {
			result.Nodes = report(g, sides, result.Parts, policy.Chip, declined)
			return result, nil
		}
	}
}

// build replaces the part's graph, which is as yet a view of the model's nodes, by one of its own.
func (p *Part) build(policy *policy, declined map[ir.Origin]*refusal) (err error) {
	if !p.Device {
		p.Graph, err = ir.Rewrite(p.Graph, nil)
		return err
	}
	if p.Graph, err = policy.apply(p.Graph); err != nil {
		return err
	}
	p.Graph, err = translate(p.Graph, policy.Options, declined)
	return err
}
