package air

import (
	"slices"

	"github.com/belay/belay/internal/ge"
	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/internal/lists"
)

// loop builds the frame behind a gate, and gives its Exits their results.
func (r *builder) loop(b *ir.Builder, gate *node) {
	f := gate.inner
	results := gate.ran.when(b, f.carried, func(b *ir.Builder) []*ir.Value {
		for _, n := range f.enters {
			n.results = r.passed(b, n)
		}
		r.iterate(b, f)
		r.run(b, f.parts[tail])
		return lists.Map(f.exits, func(n *node) *ir.Value { return r.readLive(b, port{n, 0}) })
	})
	for i, n := range f.exits {
		n.results, n.ran = results[i:i+1], gate.ran
		r.fill(port{n, 0})
	}
}

// iterate builds a frame as a While, and then its last header. The header is built into the condition and
// into the body as well. That repeats no write, since here a write is a value, and the condition drops its own.
//
// The state is the values of the Merges, the cells that the frame carries and, if a Merge's value_index is read,
// whether an iteration is over.
func (r *builder) iterate(b *ir.Builder, f *frame) {
	merges := slices.DeleteFunc(slices.Clone(f.merges), func(n *node) bool {
		c := r.cells[port{n, 0}]
		return c != nil && c.owner.node != n // a reference to a cell that is carried anyway
	})
	state := func(b *ir.Builder, repeated bool) []*ir.Value {
		merged := lists.Map(merges, func(n *node) *ir.Value {
			initial, next, _ := n.cycle()
			if repeated {
				return r.readLive(b, next)
			}
			return r.read(b, initial)
		})
		if f.slotRead {
			return slices.Concat(merged, valuesOf(f.carried), []*ir.Value{boolean(repeated)})
		}
		return append(merged, valuesOf(f.carried)...)
	}
	start := func(b *ir.Builder, state []*ir.Value) {
		store(f.carried, state[len(merges):])
		for _, n := range f.merges {
			n.results = []*ir.Value{nil, nil}
			if f.slotRead {
				_, _, slot := n.cycle()
				n.results[1] = apply(b, "SelectV2", state[len(state)-1], slotNumber(slot), slotNumber(1-slot))
				r.fill(port{n, 1})
			}
		}
		for i, n := range merges {
			n.results[0] = state[i]
			r.fill(port{n, 0})
		}
		r.run(b, f.parts[header])
	}
	start(b, b.Control(ge.While{}, state(b, false), func(b *ir.Builder, params []*ir.Value) []*ir.Value {
		start(b, params)
		return []*ir.Value{truth(b, r.readLive(b, port{f.loopCond, 0}))}
	}, func(b *ir.Builder, params []*ir.Value) []*ir.Value {
		start(b, params)
		r.run(b, f.parts[body])
		return state(b, true)
	}))
}
