package compiler

import (
	"context"
	"fmt"
	"math"

	"github.com/belay/belay/cpu_fallback"
	"github.com/belay/belay/internal/golden"
	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/internal/metric"
	"github.com/belay/belay/tensor"
)

// Effect is what a step did to the results of the one before it.
type Effect struct {
	Changed bool
	// Error is the largest difference in any output, over that output's largest magnitude.
	Error float64
}

// CheckSteps runs the graph of each step on the same inputs, and returns each one's effect. It stops with an error
// at the first that changes a result, unless that step may round and the change is within maxError.
func CheckSteps(ctx context.Context, steps []Step, inputs []tensor.Value, maxError float64) ([]Effect, error) {
	var effects []Effect
	var last *ir.Graph
	var before []tensor.Value
	for _, step := range steps {
		if effects = append(effects, Effect{}); step.Graph == last {
			continue
		}
		after, err := evaluate(ctx, step.Graph, inputs)
		if err != nil {
			return effects[:len(effects)-1], fmt.Errorf("running the graph after %q: %w", step.Name, err)
		}
		if last != nil {
			if effects[len(effects)-1], err = step.effect(after, before, maxError); err != nil {
				return effects, err
			}
		}
		last, before = step.Graph, after
	}
	return effects, nil
}

func (s Step) effect(after, before []tensor.Value, maxError float64) (e Effect, err error) {
	for i, name := range s.Graph.OutputNames {
		difference := golden.Tolerance{}.Compare(after[i], before[i])
		if difference == nil {
			continue
		}
		gap := distance(after[i], before[i])
		e = Effect{Changed: true, Error: max(e.Error, gap)}
		switch {
		case err != nil:
		case !s.Rounds || maxError == 0:
			err = fmt.Errorf("pass %q changed output %q: %w", s.Name, name, difference)
		case gap > maxError:
			err = fmt.Errorf("pass %q changed output %q by %.3g, past %g: %w", s.Name, name, gap, maxError, difference)
		}
	}
	return e, err
}

// distance is infinite between values that are not numbers of one shape, unless they are equal.
func distance(got, want tensor.Value) float64 {
	anyFinite := golden.Tolerance{MaxError: math.MaxFloat64}
	if anyFinite.Compare(got, want) != nil {
		return math.Inf(1)
	}
	largest := 0.0
	switch got := got.(type) {
	case *tensor.Tensor:
		if want := want.(*tensor.Tensor); !got.Equal(want) {
			largest = metric.Between(got, want).MaxError()
		}
	case *tensor.Sequence:
		for i, t := range want.(*tensor.Sequence).Tensors {
			largest = max(largest, distance(got.Tensors[i], t))
		}
	case *tensor.Optional:
		largest = distance(got.Value, want.(*tensor.Optional).Value)
	}
	return largest
}

// evaluate runs a core graph once on the CPU.
func evaluate(ctx context.Context, g *ir.Graph, inputs []tensor.Value) ([]tensor.Value, error) {
	engine, err := cpu_fallback.New(g, cpu_fallback.Options{})
	if err != nil {
		return nil, err
	}
	defer engine.Close()
	return engine.Run(ctx, inputs)
}
