package air

import (
	"slices"

	"github.com/belay/belay/internal/fault"
	"github.com/belay/belay/internal/ge"
	"github.com/belay/belay/internal/ir"
)

// structured builds a node that has subgraphs. Case, For and PartitionedCall become If, While and plain nodes.
func (r *builder) structured(b *ir.Builder, n *node, in []*ir.Value) []*ir.Value {
	count := len(n.GetSubgraphs())
	want := map[string]int{
		"If": 2, "While": 2, "For": 1, "PartitionedCall": 1, "Case": min(max(count, 1), maxNesting),
	}[n.kind]
	ir.Require(count == want, "it has %d subgraphs, want %d", count, want)
	switch n.kind {
	case "If":
		return choose(b, condition(b, in[0]), r.branch(n, 0, in), r.branch(n, 1, in))
	case "Case":
		return r.cases(n, 0, in)(b)
	case "While":
		return b.Control(ge.While{}, in, func(b *ir.Builder, state []*ir.Value) []*ir.Value {
			results := r.call(b, n, 0, state, 0)
			ir.Require(len(results) == 1, "the condition has %d results, want 1", len(results))
			return []*ir.Value{condition(b, results[0])}
		}, func(b *ir.Builder, state []*ir.Value) []*ir.Value { return r.call(b, n, 1, state, 0) })
	case "For":
		return r.count(b, n, in)
	}
	return r.call(b, n, 0, in, 0)
}

// condition returns whether a number is not 0, or a larger tensor not empty. One bool stands for itself at any rank.
func condition(b *ir.Builder, v *ir.Value) *ir.Value {
	if v.Count().Differs(ir.Fixed(1)) {
		return boolean(!v.Count().Is(0))
	}
	return truth(b, v)
}

func (r *builder) branch(n *node, i int, in []*ir.Value) func(*ir.Builder) []*ir.Value {
	return func(b *ir.Builder) []*ir.Value { return r.call(b, n, i, in, 1) }
}

// cases takes the last branch for any index that names no other.
func (r *builder) cases(n *node, first int, in []*ir.Value) func(*ir.Builder) []*ir.Value {
	if first == len(n.GetSubgraphs())-1 {
		return r.branch(n, first, in)
	}
	return func(b *ir.Builder) []*ir.Value {
		chosen := truth(b, apply(b, "Equal", in[0], slotNumber(first)))
		return choose(b, chosen, r.branch(n, first, in), r.cases(n, first+1, in))
	}
}

// count builds For (start, limit, delta, state...), whose body takes the counter and the state.
func (r *builder) count(b *ir.Builder, n *node, in []*ir.Value) []*ir.Value {
	limit, delta := in[1], in[2]
	upwards := apply(b, "Less", slotNumber(0), delta)
	return b.Control(ge.While{}, slices.Concat(in[:1], in[3:]), func(b *ir.Builder, state []*ir.Value) []*ir.Value {
		below, above := apply(b, "Less", state[0], limit), apply(b, "Less", limit, state[0])
		return []*ir.Value{apply(b, "SelectV2", upwards, below, above)}
	}, func(b *ir.Builder, state []*ir.Value) []*ir.Value {
		return append([]*ir.Value{apply(b, "Add", state[0], delta)}, r.call(b, n, 0, state, 0)...)
	})[1:]
}

// call builds one of the owner's subgraphs. Its input k is operands[first+k], unless it names another.
func (r *builder) call(b *ir.Builder, owner *node, i int, operands []*ir.Value, first int) []*ir.Value {
	g := r.graphs[owner.GetSubgraphs()[i]]
	ir.Require(g != nil, "the file has no subgraph %q", owner.GetSubgraphs()[i])
	results := r.build(b, g, func(data *node) *ir.Value {
		slot, named := data.attr(parentKey).(int)
		if !named || owner.kind == "For" {
			slot = first + data.inputIndex()
		}
		ir.Require(0 <= slot && slot < len(operands), "it stands for input %d of %q, which has %d",
			slot, owner.GetName(), len(operands))
		if source := owner.operands[slot]; g.cells[port{data, 0}] != nil && source.kind == "Variable" {
			ir.Abort(fault.Unsupported("a subgraph cannot write to the variable %q; give its new value as a result",
				source))
		}
		return operands[slot]
	})
	placed := make([]*ir.Value, len(results))
	for k, v := range results {
		slot, named := lookup(portAt(g.end.GetInputs(), k).GetAttributes(), parentKey).(int)
		if !named {
			slot = k
		}
		g.end.require(0 <= slot && slot < len(placed) && placed[slot] == nil, "its input %d stands for result %d",
			k, slot)
		placed[slot] = v
	}
	return placed
}
