// Package fuse runs element-wise operators, casts and reductions on vector kernels. Its pass gathers connected
// ones into chains, each of which makes one pass over memory and rounds in registers wherever the graph rounds.
// Reductions over the last axes join a chain too, so that Softmax and the normalisations need no code of their own.
package fuse

import (
	"slices"

	"github.com/belay/belay/cpu_fallback/internal/step"
	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/internal/ops"
)

const (
	maxNodes = 96      // in a chain, so that the pass is linear
	maxRow   = 1 << 18 // elements of a row that a chain may hold between a reduction and its use
)

// A group is a chain that can still grow. It is emitted when a node outside it first reads one of its values,
// so it cannot come to depend on itself.
type group struct {
	domain
	nodes []*ir.Node
}

type fuser struct {
	b       *ir.Builder
	env     step.Env
	turns   bool // chains with short rows may be turned
	uses    map[*ir.Value]int
	open    map[*ir.Value]*group
	renamed map[*ir.Value]*ir.Value
}

// Pass replaces each node that a vector program can do by a chain.
func Pass(g *ir.Graph, env step.Env) (*ir.Graph, error) { return gather(g, env, true) }

func gather(g *ir.Graph, env step.Env, turns bool) (*ir.Graph, error) {
	return ir.Build(func(b *ir.Builder) {
		f := &fuser{
			b: b, env: env, turns: turns,
			uses: g.Uses(), open: map[*ir.Value]*group{}, renamed: map[*ir.Value]*ir.Value{},
		}
		for _, v := range g.Inputs {
			f.renamed[v] = b.Input(v.Name, v.Type)
		}
		for _, n := range g.Nodes {
			if d, ok := domainOf(n); ok {
				f.join(n, d)
			} else {
				f.emit(n.Op, n.Inputs, n.Outputs, n.Origin)
			}
		}
		for i, v := range f.finished(g.Outputs) {
			b.Output(g.OutputNames[i], v)
		}
	})
}

// join makes a group of n and of as many of its operands' groups as fit.
func (f *fuser) join(n *ir.Node, d domain) {
	joined := &group{d, []*ir.Node{n}}
	var members []*group
	for _, v := range n.Inputs {
		if g := f.open[v]; g != nil && !slices.Contains(members, g) {
			if merged, ok := g.before(joined); ok {
				joined, members = merged, append(members, g)
			} else {
				f.close(g)
			}
		}
	}
	for _, member := range joined.nodes {
		f.open[member.Outputs[0]] = joined
	}
	if reduce, ok := n.Op.(ops.Reduce); ok && !reduce.KeepDims {
		f.close(joined) // its result no longer lines up with the rows
	}
}

// before returns the group of g's nodes and then h's, if one loop can do them.
func (g *group) before(h *group) (*group, bool) {
	d, ok := g.with(h.domain)
	if !ok || len(g.nodes)+len(h.nodes) > maxNodes || d.row > maxRow {
		return nil, false
	}
	merged := &group{d, slices.Concat(g.nodes, h.nodes)}
	for _, n := range merged.nodes {
		if slices.ContainsFunc(dataOperands(n), func(v *ir.Value) bool { return !d.admits(shapeOf(v)) }) {
			return nil, false
		}
	}
	return merged, true
}

func (f *fuser) close(g *group) {
	c := &chain{group: g}
	reads := map[*ir.Value]int{}
	for _, n := range g.nodes {
		for _, v := range dataOperands(n) {
			if reads[v]++; reads[v] == 1 && f.open[v] != g {
				c.inputs = append(c.inputs, v)
			}
		}
	}
	// The last value comes first, since only result 0 can take an operand's memory.
	for _, n := range slices.Backward(g.nodes) {
		v := n.Outputs[0]
		if delete(f.open, v); f.uses[v] > reads[v] {
			c.outputs = append(c.outputs, v)
		}
	}
	if axis := c.turningAxis(); f.turns && axis > 0 {
		f.emitTurned(c, axis)
	} else {
		f.emit(c, c.inputs, c.outputs, g.nodes[len(g.nodes)-1].Origin)
	}
}

func (f *fuser) emitTurned(c *chain, axis int) {
	g, err := c.turned(axis, f.env)
	if err == nil {
		g, err = gather(g, f.env, false)
	}
	if err != nil {
		ir.Abort(err)
	}
	for i, v := range f.b.Inline(g, f.finished(c.inputs), nil) {
		f.renamed[c.outputs[i]] = v
	}
}

func (f *fuser) emit(op ir.Op, operands, results []*ir.Value, origin ir.Origin) {
	operands = f.finished(operands)
	f.b.Origin = origin
	for i, v := range f.b.Emit(op, operands...) {
		f.renamed[results[i]] = v
	}
}

// finished returns the values in the new graph, after closing the groups that make them.
func (f *fuser) finished(old []*ir.Value) []*ir.Value {
	values := slices.Clone(old)
	for i, v := range old {
		if g := f.open[v]; g != nil {
			f.close(g)
		}
		if v != nil && v.Const == nil {
			values[i] = f.renamed[v]
		}
	}
	return values
}

// dataOperands returns the operands whose elements a node of a chain reads.
func dataOperands(n *ir.Node) []*ir.Value {
	if _, ok := n.Op.(ops.Reduce); ok {
		return n.Inputs[:1]
	}
	return n.Inputs
}
