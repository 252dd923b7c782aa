package plan

import (
	"math"
	"slices"

	"github.com/belay/belay/cpu_fallback/internal/step"
	"github.com/belay/belay/internal/fault"
	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/tensor"
)

// loopHeader is the number of a Loop's operands that come before its state.
const loopHeader = 2

// simplifyLoop makes captures of the state that no trip changes: then it is not copied, and may be a constant.
func simplifyLoop(b *ir.Builder, s *ir.Site) []*ir.Value {
	body, state := s.Bodies[0], s.In[loopHeader:]
	invariant := make([]bool, len(state))
	for i := range state {
		invariant[i] = body.Outputs[1+i] == body.Inputs[1+i]
	}
	if !slices.Contains(invariant, true) {
		return nil
	}
	varying := func(values []*ir.Value) (kept []*ir.Value) {
		for i, v := range values {
			if i >= len(state) || !invariant[i] {
				kept = append(kept, v)
			}
		}
		return kept
	}
	restored := func(values []*ir.Value) (all []*ir.Value) {
		for i, v := range state {
			if !invariant[i] {
				v, values = values[0], values[1:]
			}
			all = append(all, v)
		}
		return append(all, values...)
	}
	rebuilt := func(b *ir.Builder, params []*ir.Value) []*ir.Value {
		results := s.Body(0)(b, slices.Concat(params[:1], restored(params[1:])))
		return slices.Concat(results[:1], varying(results[1:]))
	}
	return restored(b.Control(s.Op.(ir.Structured), slices.Concat(s.In[:loopHeader], varying(state)), rebuilt))
}

// A loop is the task of a Loop. Its operands are the Loop's, and then what the body captures.
type loop struct {
	body    routine
	carried int // values of state
}

func newLoop(n *ir.Node) *loop {
	carried := len(n.Inputs) - loopHeader
	roles := append([]role{read}, slices.Repeat([]role{donated}, carried)...)
	return &loop{routine{graph: n.Bodies[0].Graph, roles: roles}, carried}
}

// loopState is the memory of the loop that an activation is running. Each value of state goes back and forth
// between two buffers, or stays in one, so that trips allocate nothing once the shapes have settled.
type loopState struct {
	trip    [1]int64
	state   []value // in memory of its own
	results []value // of the body, likewise
	args    []value
}

func (s *loopState) forget() {
	clear(s.args[:cap(s.args)])
	for _, values := range [][]value{s.state, s.results} {
		values = values[:cap(values)]
		for i := range values {
			values[i].box = nil
		}
	}
}

func tripLimit(v *value) (int64, error) {
	switch {
	case !v.present():
		return math.MaxInt64, nil
	case len(v.data) != v.dtype.Size():
		return 0, fault.Invalid("the trip count is %v, want one element", v.public())
	case v.dtype == tensor.Int32:
		return int64(step.As[int32](v.data)[0]), nil
	}
	return step.As[int64](v.data)[0], nil
}

func (l *loop) run(a *activation, operands, results []value) error {
	limit, err := tripLimit(&operands[0])
	if err != nil {
		return err
	}
	more, err := truth(&operands[1])
	if err != nil {
		return err
	}
	s, held := &a.loop, a.held
	s.state, s.results = resized(s.state, l.carried), resized(s.results, 1+len(results))
	s.args = append(s.args[:0], operands[loopHeader-1:]...)
	s.args[0] = value{dtype: tensor.Int64, data: step.Bytes(s.trip[:])}
	for i := range s.state {
		if err := a.assign(&s.state[i], &operands[loopHeader+i]); err != nil {
			return err
		}
	}
	stacks := results[l.carried:]
	for i := range stacks {
		stacks[i].data = stacks[i].data[:0]
	}
	for s.trip[0] = 0; more && s.trip[0] < limit; s.trip[0]++ {
		if more, err = l.trip(a, stacks, held); err != nil {
			return err
		}
	}
	a.held = held
	for i := range s.state {
		if err := a.assign(&results[i], &s.state[i]); err != nil {
			return err
		}
	}
	for i := range stacks {
		finishStack(&stacks[i], int(s.trip[0]), l.body.graph.Outputs[1+l.carried+i].Type)
	}
	return nil
}

// trip runs the body once, and returns its condition. Held is what the run held before the loop.
func (l *loop) trip(a *activation, stacks []value, held int) (bool, error) {
	s := &a.loop
	copy(s.args[1:], s.state)
	if err := a.call(&l.body, s.args, s.results); err != nil {
		return false, err
	}
	a.held = held
	for i := range s.state {
		next := &s.results[1+i]
		if s.state[i], *next = *next, s.state[i]; sameMemory(s.state[i].data, next.data) {
			next.data = nil
		}
		a.held += len(s.state[i].data) + len(next.data)
	}
	for i := range stacks {
		if err := a.push(&stacks[i], &s.results[1+l.carried+i], s.trip[0]); err != nil {
			return false, err
		}
		a.held += len(stacks[i].data)
	}
	return truth(&s.results[0])
}

// push appends a trip's tensor to a stack, which has the shape of one tensor until it is finished.
// A stack of strings keeps them in a vector.
func (a *activation) push(stack, v *value, trip int64) error {
	shape := v.shape
	if v.box != nil {
		shape = v.tensor().Shape()
	}
	if trip == 0 {
		stack.dtype, stack.shape = v.dtype, shape
	} else if !slices.Equal(stack.shape, shape) {
		return fault.Invalid("trip %d gives shape %v to be stacked, but the first gave %v", trip, shape, stack.shape)
	}
	if v.box != nil {
		var words []string
		if trip > 0 {
			words = stack.tensor().Strings()
		}
		words = append(words, v.tensor().Strings()...)
		stack.box = tensor.Of(words, len(words))
		return a.Reserve(len(step.Bytes(words)))
	}
	if size := len(stack.data) + len(v.data); size > cap(stack.data) {
		grown, err := a.fit(nil, size+size/2)
		if err != nil {
			return err
		}
		stack.data = append(grown[:0], stack.data...)
	}
	stack.data = append(stack.data, v.data...)
	return nil
}

// finishStack gives a stack its first axis. After no trips the others come from the type of its tensors.
func finishStack(stack *value, trips int, each ir.Type) {
	if trips == 0 {
		shape := make([]int, 1+len(each.Shape))
		for i, d := range each.Shape {
			shape[1+i], _ = d.Int()
		}
		*stack = valueOf(tensor.New(each.DType, shape...))
		return
	}
	if stack.shape = slices.Concat([]int{trips}, stack.shape); stack.box != nil {
		*stack = value{box: stack.tensor().Reshape(stack.shape...)}
	}
}
