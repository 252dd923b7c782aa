package cases

import (
	"context"
	"errors"
	"fmt"

	"github.com/belay/belay"
	"github.com/belay/belay/internal/golden"
	"github.com/belay/belay/tensor"
)

// Exact returns the options under which the simulator must give the CPU backend's bits.
func Exact() belay.Options { return belay.Options{Chip: "Ascend910B1", Precision: belay.Origin} }

// Shapes returns the shapes of those inputs that are tensors, for Options.InputShapes.
func Shapes(inputs map[string]tensor.Value) map[string][]int {
	shapes := map[string][]int{}
	for name, v := range inputs {
		if t, ok := v.(*tensor.Tensor); ok {
			shapes[name] = t.Shape()
		}
	}
	return shapes
}

// Load puts a program on the simulator or, if it was compiled for no chip, on the CPU.
func Load(program *belay.Program) (*belay.Session, error) {
	backend := belay.Sim
	if program.Chip() == "" {
		backend = belay.CPU
	}
	return program.Load(context.Background(), belay.RunOptions{Backend: backend})
}

// Run loads a program as Load does, and runs it once.
func Run(program *belay.Program, inputs map[string]tensor.Value) ([]tensor.Named, error) {
	session, err := Load(program)
	if err != nil {
		return nil, err
	}
	outputs, err := session.Run(context.Background(), inputs)
	return outputs, errors.Join(err, session.Close())
}

// SameBits returns an error that says how two runs differ, if they do.
func SameBits(got, want []tensor.Named) error {
	if len(got) != len(want) {
		return fmt.Errorf("there are %d outputs, want %d", len(got), len(want))
	}
	verdicts := make([]golden.Verdict, len(got))
	for i := range got {
		verdicts[i].Output, verdicts[i].Mismatch = want[i].Name, golden.Tolerance{}.Compare(got[i].Value, want[i].Value)
	}
	return golden.Failures(verdicts)
}
