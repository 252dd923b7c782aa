package belay

import (
	"context"
	"runtime"

	"github.com/belay/belay/ascend"
	"github.com/belay/belay/internal/fault"
	"github.com/belay/belay/internal/feed"
	"github.com/belay/belay/internal/program"
	"github.com/belay/belay/internal/runner"
	"github.com/belay/belay/tensor"
)

// Backend is what runs a program's device parts. Its host parts run on the CPU whatever the backend.
type Backend string

// The backends.
const (
	// Sim simulates the program's chip.
	Sim Backend = "sim"
	// CPU runs the program in the types that it was compiled to, and lets float16 overflow as IEEE 754 says.
	CPU Backend = "cpu"
	// Ascend runs the program on a card, through CANN.
	Ascend Backend = "ascend"
)

// Route is a way to reach CANN's compiler.
type Route string

// The routes. Both run the compiler in a child process.
const (
	// ATC runs the atc program.
	ATC Route = "atc"
	// GE calls GE's libraries, from CANN 9.1 on.
	GE Route = "ge"
)

// RunOptions say where a program runs. The zero RunOptions simulate it, on all cores.
type RunOptions struct {
	Backend Backend
	// Threads is the number of threads that one run may use. It changes no result.
	Threads int
	// MaxMemory limits the bytes of the tensors that one run holds at once. Zero takes the default.
	MaxMemory int64
	// Device is the number of the card.
	Device int
	// Route is how a program without .om files is compiled for the card. The default is ATC.
	Route Route
}

// Session is a program that is ready to run. It is safe for concurrent use.
type Session struct {
	program *Program
	loaded  program.Executable
}

// Load puts the program on a backend. For a card that may mean running atc, which ctx can end;
// and the process should call [Finalize] before it exits.
func (p *Program) Load(ctx context.Context, options RunOptions) (*Session, error) {
	loaded, err := runner.Load(ctx, p.compiled, runner.Options{
		Backend: runner.Backend(options.Backend), Threads: options.Threads, MaxMemory: options.MaxMemory,
		Card: ascend.Options{Device: options.Device, Route: ascend.Route(options.Route)},
	})
	if err != nil {
		return nil, err
	}
	return &Session{p, loaded}, nil
}

// Run computes the outputs, in the model's order, from inputs given by name. The outputs are the caller's own.
// It ends soon after ctx does.
func (s *Session) Run(ctx context.Context, inputs map[string]tensor.Value) (outputs []tensor.Named, err error) {
	defer runtime.KeepAlive(s)
	defer fault.Recover(&err)
	compiled := s.program.compiled
	ordered, err := feed.Order(compiled.Inputs, inputs)
	if err != nil {
		return nil, err
	}
	results, err := s.loaded.Run(ctx, ordered)
	if err != nil {
		return nil, err
	}
	return compiled.Name(results), nil
}

// Close releases what the session holds, on the card too. Later runs fail.
func (s *Session) Close() error { return s.loaded.Close() }

// Finalize ends AscendCL, if a session on a card has started it. Huawei asks that a process do so before it exits,
// once every such session is closed. Old releases of CANN cannot be started again afterwards.
func Finalize() error { return ascend.Finalize() }
