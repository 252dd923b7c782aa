package lowering

import (
	"cmp"
	"slices"

	"github.com/belay/belay/internal/ge"
	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/internal/ops"
	"github.com/belay/belay/tensor"
)

func (e emitter) conditional(s *ir.Site) []*ir.Value {
	requirePortable(slices.Concat(slices.Collect(s.Reads()), s.Outputs)...)
	in := slices.Concat([]*ir.Value{e.scalar(s.In[0])}, s.In[1:])
	return e.b.Control(ge.If{}, in, s.Body(0), s.Body(1))
}

// while adds a loop over the state.
func (e emitter) while(
	state []*ir.Value, goesOn func(emitter, []*ir.Value) *ir.Value, next func(emitter, []*ir.Value) []*ir.Value,
) []*ir.Value {
	return e.b.Control(ge.While{}, state,
		func(b *ir.Builder, state []*ir.Value) []*ir.Value { return []*ir.Value{goesOn(e.within(b), state)} },
		func(b *ir.Builder, state []*ir.Value) []*ir.Value { return next(e.within(b), state) })
}

// loop is the rule for Loop. The While carries the trip's number, the condition, the Loop's own state, and
// then a stack for each further result.
func (e emitter) loop(s *ir.Site) []*ir.Value {
	requirePortable(slices.Concat(slices.Collect(s.Reads()), s.Outputs)...)
	trips, carried := e.cast(e.scalar(s.In[0]), tensor.Int64), len(s.In)-2
	state := slices.Concat([]*ir.Value{ir.Int(0), ir.Scalar(tensor.Bool, 1)}, s.In[2:])
	if s.In[1] != nil {
		state[1] = e.scalar(s.In[1])
	}
	counted := trips != nil && holds(state[1]) && holds(s.Bodies[0].Outputs[0])
	around := slices.Clone(s.In[2:])
	for _, v := range s.Bodies[0].Captures {
		around = append(around, s.New(v))
	}
	var stacks []stack
	for _, v := range s.Bodies[0].Outputs[1+carried:] {
		stack := stack{element: v.Type, at: len(state)}
		if counted && !v.Unranked {
			stack.rows = e.vector(e.add(ops.Max, trips, ir.Int(0)))
		}
		stacks, state = append(stacks, stack), append(state, stack.empty(e, around)...)
	}
	goesOn := func(e emitter, state []*ir.Value) *ir.Value {
		switch {
		case trips == nil:
			return state[1]
		case counted:
			return e.add(ops.Less, state[0], trips)
		}
		return e.add(ops.And, e.add(ops.Less, state[0], trips), state[1])
	}
	state = e.while(state, goesOn, func(e emitter, state []*ir.Value) []*ir.Value {
		results := s.Body(0)(e.b, slices.Concat(state[:1], state[2:2+carried]))
		next := slices.Concat([]*ir.Value{e.add(ops.Add, state[0], ir.Int(1)), e.scalar(results[0])},
			results[1:1+carried])
		for i, stack := range stacks {
			next = append(next, stack.push(e, state, results[1+carried+i])...)
		}
		return next
	})
	results := slices.Clone(state[2 : 2+carried])
	for _, stack := range stacks {
		results = append(results, stack.result(e, state))
	}
	return results
}

func holds(condition *ir.Value) bool { return condition.Const != nil && condition.Const.Int(0) != 0 }

// stack gathers one result of each trip in a While's state.
//
// Where the trips are counted beforehand it has all its rows from the start, so that no shape in the loop
// changes. Otherwise it is a growing vector, with the shape of the latest result beside it.
type stack struct {
	element ir.Type
	at      int       // in the state
	rows    *ir.Value // a vector of one element, or nil
}

// empty returns the stack before the first trip. It takes what sizes it can from the values around the loop.
func (s stack) empty(e emitter, around []*ir.Value) []*ir.Value {
	sizes := []*ir.Value{ir.Ints()}
	for _, d := range s.element.Shape {
		size := e.sizeAmong(around, d)
		if size == nil && s.rows != nil {
			size = e.add(ops.Min, s.rows, ir.Int(1)) // the first trip stretches it
		}
		sizes = append(sizes, cmp.Or(size, ir.Ints(0)))
	}
	if s.rows == nil {
		return []*ir.Value{filled(s.element.DType, 0, 0), e.join(sizes...)}
	}
	return []*ir.Value{e.ge("BroadcastTo", nil, ir.Scalar(s.element.DType, 0), e.join(s.rows, e.join(sizes...)))}
}

func (s stack) push(e emitter, state []*ir.Value, v *ir.Value) []*ir.Value {
	all := state[s.at]
	if s.rows == nil {
		return []*ir.Value{e.join(all, e.reshape(v, -1)), e.shape(v)}
	}
	if _, static := s.element.Static(); !static {
		all = e.ge("BroadcastTo", nil, all, e.join(s.rows, e.shape(v)))
	}
	row := e.add(ops.Unsqueeze{}, v, ir.Ints(0))
	return []*ir.Value{e.scatterInto("ScatterNdUpdate", all, e.reshape(state[0], 1, 1), row)}
}

func (s stack) result(e emitter, state []*ir.Value) *ir.Value {
	if s.rows != nil {
		return state[s.at]
	}
	shape := state[s.at+1]
	if sizes, static := s.element.Static(); static {
		shape = ir.Ints(sizes...)
	}
	return e.reshapeTo(state[s.at], e.vector(state[0]), shape)
}

// sizeAmong returns the size d as a vector of one element, or nil unless it is a number or a size of some value.
func (e emitter) sizeAmong(values []*ir.Value, d ir.Dim) *ir.Value {
	if size, static := d.Int(); static {
		return ir.Ints(size)
	}
	for _, v := range values {
		if axis := slices.IndexFunc(v.Shape, d.Same); axis >= 0 {
			return e.sizes(v, axis)
		}
	}
	return nil
}
