package plan

import (
	"context"
	"slices"

	"github.com/belay/belay/cpu_fallback/internal/step"
	"github.com/belay/belay/internal/fault"
	"github.com/belay/belay/internal/pages"
	"github.com/belay/belay/tensor"
)

// maxDepth bounds the routines that are running at once. Graphs are nested far less deeply.
const maxDepth = 4096

// A Runner holds the memory and the workers for one run at a time, of any plan.
type Runner struct {
	program *Program
	crew    *step.Crew
	root    activation
	key     []byte

	ctx  context.Context
	held int // bytes that count against the limit
}

// An activation is the state of one running plan. The next plan at that depth reuses its memory.
type activation struct {
	*Runner
	depth int
	inner *activation

	arena   []byte
	cells   []value
	in, out []value // of the running task
	loop    loopState
}

// NewRunner returns a runner for the program.
func (p *Program) NewRunner() *Runner {
	r := &Runner{program: p, crew: step.NewCrew(p.Threads)}
	r.root.Runner = r
	return r
}

// Run returns the program's outputs for inputs of the right types. Numeric outputs are new tensors;
// others may share memory with inputs and constants.
func (r *Runner) Run(ctx context.Context, inputs []tensor.Value) ([]tensor.Value, error) {
	a := &r.root
	r.ctx, r.held = ctx, 0
	defer r.forget()
	a.in, a.out = resized(a.in, len(inputs)), resized(a.out, len(r.program.main.graph.Outputs))
	for i, v := range inputs {
		a.in[i] = valueOf(v)
	}
	if err := a.call(r.program.main, a.in, a.out); err != nil {
		return nil, err
	}
	outputs := make([]tensor.Value, len(a.out))
	for i := range outputs {
		outputs[i] = a.out[i].public()
	}
	return outputs, nil
}

// forget drops every reference to the caller's memory.
func (r *Runner) forget() {
	r.ctx = nil
	r.crew.Forget()
	for a := &r.root; a != nil; a = a.inner {
		clear(a.cells[:cap(a.cells)])
		clear(a.in[:cap(a.in)])
		clear(a.out[:cap(a.out)])
		a.loop.forget()
	}
}

func resized[T any](s []T, n int) []T {
	if n > cap(s) {
		return make([]T, n)
	}
	return s[:n]
}

// Reserve refuses size more bytes if they would take the run past its limit.
func (r *Runner) Reserve(size int) error {
	if limit := r.program.MaxMemory; size > limit-r.held {
		return errMemory(r.held+size, limit)
	}
	return nil
}

func errMemory(size, limit int) error {
	return fault.Unsupported("the run needs at least %d bytes for its tensors, past the memory limit of %d", size, limit)
}

// Err returns the cause for which the run must end, if there is one.
func (r *Runner) Err() error {
	if r.ctx.Err() != nil {
		return context.Cause(r.ctx)
	}
	return nil
}

// fit returns size bytes: those of spare if it has room.
func (r *Runner) fit(spare []byte, size int) ([]byte, error) {
	if size <= cap(spare) {
		return spare[:size], nil
	}
	if err := r.Reserve(size); err != nil {
		return nil, err
	}
	return step.Aligned(size), nil
}

// assign makes dst a copy of src, in dst's memory if that has room.
func (r *Runner) assign(dst, src *value) error {
	data, err := r.fit(dst.data, len(src.data))
	copy(data, src.data)
	*dst = value{src.dtype, src.shape, data, src.box}
	return err
}

// call runs a routine, and sets its results as a task does.
func (a *activation) call(routine *routine, args, results []value) error {
	p, err := a.planFor(routine, args)
	if err != nil {
		return err
	}
	if a.inner == nil {
		if a.depth == maxDepth {
			return fault.Unsupported("control flow is nested past the limit of %d", maxDepth)
		}
		a.inner = &activation{Runner: a.Runner, depth: a.depth + 1}
	}
	inner, held := a.inner, a.held
	if err = inner.enter(p, args, results); err == nil {
		if err = inner.execute(p); err == nil {
			err = inner.leave(p, results)
		}
	}
	a.held = held
	return err
}

func (a *activation) enter(p *plan, args, results []value) (err error) {
	if err := a.Err(); err != nil {
		return err
	}
	if err := a.Reserve(p.arena); err != nil {
		return err
	}
	if p.arena > len(a.arena) {
		// Shapes that grow from run to run would otherwise take a new arena each time.
		a.arena = pages.Populate(step.Aligned(max(p.arena, min(len(a.arena)*5/4, a.program.MaxMemory-a.held))))
	}
	a.held += p.arena
	a.cells = resized(a.cells, p.cells)
	a.cells[arenaCell].data = a.arena
	copy(a.cells[firstArg:], args)
	for i := range p.results {
		if r := &p.results[i]; r.delivery == written {
			if a.cells[r.cell].data, err = a.fit(results[i].data, r.hi); err != nil {
				return err
			}
			if !sameMemory(a.cells[r.cell].data, results[i].data) {
				a.held += r.hi
			}
		}
	}
	return nil
}

func (a *activation) leave(p *plan, results []value) error {
	for i := range p.results {
		r := &p.results[i]
		if r.delivery != copied {
			a.load(&results[i], &r.slot)
			results[i].data = a.cells[r.cell].data // with all its capacity
			continue
		}
		var v value
		a.load(&v, &r.slot)
		if err := a.assign(&results[i], &v); err != nil {
			return err
		}
		a.held += len(v.data)
	}
	return nil
}

func (a *activation) execute(p *plan) (err error) {
	var current *instruction
	defer func() {
		if r := recover(); r != nil {
			err = fault.FromPanic(r)
		}
		if err != nil {
			err = current.origin.Blame(err)
		}
	}()
	f := a.crew.Frame(a.ctx, p.scratch)
	for i := range p.instructions {
		current = &p.instructions[i]
		if current.step == nil {
			err = a.perform(current)
		} else {
			f.In, f.Out = a.resolve(f.In, current.in), a.resolve(f.Out, current.out)
			f.Shared = a.bytes(&current.shared)
			err = current.step(f)
		}
		if err == nil && i%16 == 15 {
			err = a.Err()
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (a *activation) bytes(s *span) []byte {
	if s.cell == noCell {
		return s.constant
	}
	return a.cells[s.cell].data[s.lo:s.hi:s.hi]
}

func (a *activation) resolve(memory [][]byte, spans []span) [][]byte {
	memory = resized(memory, len(spans))
	for i := range spans {
		memory[i] = a.bytes(&spans[i])
	}
	return memory
}

func (a *activation) load(v *value, s *slot) {
	if s.dynamic {
		*v = a.cells[s.cell]
		return
	}
	*v = s.fixed
	v.data = a.bytes(&s.span)
}

// perform runs an instruction that is a task.
func (a *activation) perform(ins *instruction) error {
	a.in, a.out = resized(a.in, len(ins.operands)), resized(a.out, len(ins.results))
	for i := range ins.operands {
		a.load(&a.in[i], &ins.operands[i])
	}
	for i := range ins.results {
		if a.out[i] = (value{}); !ins.results[i].dynamic {
			a.out[i].data = a.bytes(&ins.results[i].span)
		}
	}
	if err := ins.task.run(a, a.in, a.out); err != nil {
		return err
	}
	for i := range ins.results {
		if err := a.store(&ins.results[i], &a.out[i]); err != nil {
			return err
		}
	}
	for _, cell := range ins.release {
		a.held -= len(a.cells[cell].data)
		a.cells[cell] = value{}
	}
	return nil
}

func (a *activation) store(s *slot, v *value) error {
	if s.dynamic {
		a.cells[s.cell] = *v
		a.held += len(v.data)
		return nil
	}
	if v.dtype != s.fixed.dtype || !slices.Equal(v.shape, s.fixed.shape) {
		return fault.Invalid("a result is %v, but the graph promised %v%v", v.public(), s.fixed.dtype, s.fixed.shape)
	}
	if place := a.bytes(&s.span); !sameMemory(place, v.data) {
		copy(place, v.data)
	}
	return nil
}
