// Package cpu_fallback is the engine: it runs graphs of core operators on the CPU, to belay's numeric
// contract. The CPU backend, the host parts of a program, the simulator and constant folding all use it.
//
// Like the other layers, it works in internal types. Programs outside this module use the package belay.
package cpu_fallback

import (
	"cmp"
	"context"
	"runtime"
	"slices"
	"sync"

	"github.com/belay/belay/cpu_fallback/internal/plain"
	"github.com/belay/belay/cpu_fallback/internal/plan"
	"github.com/belay/belay/internal/fault"
	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/internal/kernel"
	"github.com/belay/belay/tensor"
)

// defaultMaxMemory is the default of Options.MaxMemory. Go cannot recover from a failed allocation, so under a cap
// on address space it leaves room for the weights, the outputs' copies and garbage.
var defaultMaxMemory = sync.OnceValue(func() int64 { return int64(min(16<<30, addressSpace()/4)) })

// maxThreads keeps a mistyped thread count from taking the machine's memory.
const maxThreads = 1024

// Options configure an Engine. None but Saturate changes a bit of any result.
type Options struct {
	// Threads is the number of threads that one run may use. The default is GOMAXPROCS.
	Threads int

	// Saturate makes each float16 result of arithmetic or of a cast finite, as on the older chips.
	Saturate bool

	// Plain runs each primitive on its own, in portable Go: the reference for the tuned path.
	Plain bool

	// MaxMemory limits the bytes of the tensors that one run holds at once, apart from inputs and weights.
	MaxMemory int64

	// Observer is asked by New about each named numeric result of a node, in bodies too. It returns nil, or
	// a function that is shown the value each time it is computed, on the goroutine that called Run. That
	// function must not keep the tensor. If it changes the elements, the run goes on with those; its error ends
	// the run. Empty tensors, integers that follow from shapes alone, and values whose elements no output needs
	// are not shown.
	Observer func(name string, origin ir.Origin) func(*tensor.Tensor) error
}

// An Engine runs one graph. It plans the graph for each new set of input shapes, and keeps the recent plans.
type Engine struct {
	inputs []*ir.Value

	mu      sync.Mutex
	program *plan.Program // nil once closed
	idle    []*plan.Runner
}

// New returns an engine for a graph of core operators.
func New(g *ir.Graph, o Options) (*Engine, error) {
	if err := kernel.CheckISA(); err != nil {
		return nil, err
	}
	if o.Threads < 0 || o.Threads > maxThreads {
		return nil, fault.Invalid("the number of threads is %d, want 1 to %d", o.Threads, maxThreads)
	}
	if o.MaxMemory < 0 {
		return nil, fault.Invalid("the memory limit is %d bytes, want a positive number", o.MaxMemory)
	}
	if o.Observer != nil {
		var err error
		if g, err = plan.Observe(g, o.Observer); err != nil {
			return nil, err
		}
	}
	return &Engine{inputs: g.Inputs, program: plan.NewProgram(g, o.settings())}, nil
}

func (o Options) settings() plan.Settings {
	s := plan.Settings{
		Threads:   cmp.Or(o.Threads, runtime.GOMAXPROCS(0)),
		Saturate:  o.Saturate,
		MaxMemory: int(cmp.Or(o.MaxMemory, defaultMaxMemory())),
	}
	if !o.Plain {
		s.Tuning = plan.Tuning{Keepers: keepers, Passes: passes, Choosers: choosers}
	}
	return s
}

// Run returns the graph's outputs, which share no memory with anything else. It is safe for concurrent use,
// and does not write to the inputs. It ends soon after ctx does, with an error that wraps the cause.
func (e *Engine) Run(ctx context.Context, inputs []tensor.Value) (outputs []tensor.Value, err error) {
	defer fault.Recover(&err)
	if inputs, err = admit(e.inputs, inputs); err != nil {
		return nil, err
	}
	runner, err := e.acquire()
	if err != nil {
		return nil, err
	}
	if outputs, err = runner.Run(ctx, inputs); err != nil {
		return nil, err // the runner is dropped: after a panic its state is anyone's guess
	}
	e.release(runner)
	for i, v := range outputs {
		if t, ok := v.(*tensor.Tensor); ok && t.DType() != tensor.String {
			plain.QuietNaNs(t.DType(), t.Bytes())
		} else {
			outputs[i] = detach(v)
		}
	}
	return outputs, nil
}

// detach returns a deep copy of v in which every NaN is the quiet one.
func detach(v tensor.Value) tensor.Value {
	switch v := v.(type) {
	case *tensor.Tensor:
		t := v.Clone()
		plain.QuietNaNs(t.DType(), t.Bytes())
		return t
	case *tensor.Sequence:
		tensors := slices.Clone(v.Tensors)
		for i, t := range tensors {
			tensors[i] = detach(t).(*tensor.Tensor)
		}
		return &tensor.Sequence{DType: v.DType, Tensors: slices.Clip(tensors)}
	case *tensor.Optional:
		return &tensor.Optional{Value: detach(v.Value)}
	}
	return nil
}

func (e *Engine) acquire() (*plan.Runner, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.program == nil {
		return nil, fault.Invalid("the model is closed")
	}
	last := len(e.idle) - 1
	if last < 0 {
		return e.program.NewRunner(), nil
	}
	runner := e.idle[last]
	e.idle = slices.Delete(e.idle, last, last+1)
	return runner, nil
}

// maxIdle bounds the runners, each with its arenas, that a burst of concurrent runs leaves behind.
var maxIdle = runtime.NumCPU()

func (e *Engine) release(runner *plan.Runner) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.program != nil && len(e.idle) < maxIdle {
		e.idle = append(e.idle, runner)
	}
}

// Close lets go of the plans and their memory. Runs in progress finish, and later ones fail.
func (e *Engine) Close() error {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.program, e.idle = nil, nil
	return nil
}
