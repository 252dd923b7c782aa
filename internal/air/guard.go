package air

import (
	"slices"

	"github.com/belay/belay/internal/ge"
	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/internal/lists"
	"github.com/belay/belay/tensor"
)

// guard says when a value is live: when all its tests come out as wanted. The side of a Switch that is not
// taken is dead, and so is all that depends on it up to a Merge. The empty guard always holds.
type guard []test

type test struct {
	predicate *ir.Value
	want      bool
}

func (g guard) and(h guard) guard { return append(slices.Clip(g), h.without(g)...) }

func (g guard) without(h guard) guard {
	return slices.DeleteFunc(slices.Clone(g), func(t test) bool { return slices.Contains(h, t) })
}

// value builds the bool scalar that says whether g holds.
func (g guard) value(b *ir.Builder) *ir.Value {
	all := boolean(true)
	for i, t := range g {
		holds := truth(b, t.predicate)
		if !t.want {
			holds = apply(b, "LogicalNot", holds)
		}
		if i > 0 {
			holds = apply(b, "LogicalAnd", all, holds)
		}
		all = holds
	}
	return all
}

// either returns the guard that holds when one of the guards does.
func either(b *ir.Builder, guards []guard) guard {
	common := guards[0]
	for _, g := range guards {
		common = common.without(common.without(g))
	}
	rests := lists.Map(guards, func(g guard) guard { return g.without(common) })
	for _, rest := range rests {
		opposite := func(g guard) bool { return slices.Equal(g, guard{{rest[0].predicate, !rest[0].want}}) }
		if len(rest) == 0 || len(rest) == 1 && slices.ContainsFunc(rests, opposite) {
			return common
		}
	}
	some := rests[0].value(b)
	for _, rest := range rests[1:] {
		some = apply(b, "LogicalOr", some, rest.value(b))
	}
	return common.and(guard{{some, true}})
}

// when builds run so that it happens only if g holds. Otherwise the cells keep their values,
// and the results are zeros that nothing will look at.
func (g guard) when(b *ir.Builder, cells []*cell, run func(b *ir.Builder) []*ir.Value) []*ir.Value {
	if len(g) == 0 {
		return run(b)
	}
	before := valuesOf(cells)
	unguarded := run(b) // only for the types; it is dead
	if len(cells) == 0 && !slices.ContainsFunc(unguarded, func(v *ir.Value) bool { return v.Const == nil }) {
		return unguarded
	}
	results := choose(b, g.value(b), func(b *ir.Builder) []*ir.Value {
		store(cells, before)
		return append(run(b), valuesOf(cells)...)
	}, func(b *ir.Builder) []*ir.Value {
		return append(lists.Map(unguarded, func(v *ir.Value) *ir.Value { return zeros(b, v.Type) }), before...)
	})
	store(cells, results[len(unguarded):])
	return results[:len(unguarded)]
}

// insist returns the values, and fails the run with the cause unless g holds.
func (g guard) insist(b *ir.Builder, cause string, values ...*ir.Value) []*ir.Value {
	return choose(b, g.value(b), giving(values...), func(b *ir.Builder) []*ir.Value {
		return b.Emit(ge.Fail{Cause: cause, Results: ir.Types(values)})
	})
}

func choose(b *ir.Builder, condition *ir.Value, then, otherwise func(b *ir.Builder) []*ir.Value) []*ir.Value {
	return b.Control(ge.If{}, []*ir.Value{condition},
		func(b *ir.Builder, _ []*ir.Value) []*ir.Value { return then(b) },
		func(b *ir.Builder, _ []*ir.Value) []*ir.Value { return otherwise(b) })
}

func giving(values ...*ir.Value) func(*ir.Builder) []*ir.Value {
	return func(*ir.Builder) []*ir.Value { return values }
}

func apply(b *ir.Builder, operator string, operands ...*ir.Value) *ir.Value {
	return b.Add(ge.Op{Type: operator}, operands...)
}

func zeros(b *ir.Builder, t ir.Type) *ir.Value {
	fill, operands := ge.Placeholder(t)
	return b.Add(fill, operands...)
}

func boolean(value bool) *ir.Value { return ir.Const(tensor.Of([]bool{value})) }

// truth returns one number as a bool scalar, which is true unless the number is 0.
func truth(b *ir.Builder, v *ir.Value) *ir.Value {
	ir.Require(!v.Count().Differs(ir.Fixed(1)), "the condition is %v, want one element", v.Type)
	if v.DType != tensor.Bool {
		v = b.Add(ge.Op{Type: "Cast", Attrs: ge.Attrs{"dst_type": tensor.Bool}}, v)
	}
	if v.Rank() != 0 {
		v = apply(b, "Reshape", v, ir.Ints())
	}
	return v
}
