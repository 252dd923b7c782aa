package selftest

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/belay/belay/ascend"
	"github.com/belay/belay/internal/ge"
	"github.com/belay/belay/internal/soc"
	"github.com/belay/belay/tensor"
)

func allExamples(t *testing.T) []Example {
	t.Helper()
	examples, err := Examples()
	if err != nil {
		t.Fatal(err)
	}
	return examples
}

func TestTheSimulatorGivesWhatEachDefinitionDoes(t *testing.T) {
	for _, e := range allExamples(t) {
		for _, chip := range []string{"Ascend310P3", "Ascend910B1"} {
			if _, _, err := e.simulate(t.Context(), chip); err != nil {
				t.Errorf("%s: %s in %v on %s: %v", e.Place, e.Operator, e.DType, chip, err)
				break
			}
		}
	}
}

func TestEveryOperatorHasAStatedExample(t *testing.T) {
	examples := allExamples(t)
	for _, operator := range ge.Operators() {
		if !slices.ContainsFunc(examples, func(e Example) bool { return e.Operator == operator && e.Stated != nil }) {
			t.Errorf("%s has none: add one under examples/, with results worked out from Huawei's definition", operator)
		}
	}
}

// An example that no chip has a kernel for would never be tried on a card.
func TestEveryEmittedOperatorCanBeTriedOnACard(t *testing.T) {
	tried := map[string]bool{}
	for _, e := range allExamples(t) {
		if e.Emitted {
			tried[e.Operator] = tried[e.Operator] || slices.ContainsFunc(soc.All(), e.Fits)
		}
	}
	for operator, ok := range tried {
		if !ok {
			t.Errorf("no chip has a kernel for an example of %s", operator)
		}
	}
}

func TestAWrongStatementIsNoticed(t *testing.T) {
	examples, err := parseFile("f", `types float16 float32
Neg(in T[1]{1}) -> T[1]{1}
Sqrt(in T[1]{2})
    ~> T[1]{1.417}`)
	if err != nil || len(examples) != 4 {
		t.Fatalf("got %d examples, and %v", len(examples), err)
	}
	for _, e := range examples {
		_, _, err := e.simulate(t.Context(), soc.Default)
		if !strings.Contains(fmt.Sprint(err), "not what the definition") {
			t.Errorf("%s in %v: got %v", e.Place, e.DType, err)
		}
	}
}

func TestVerdicts(t *testing.T) {
	of := func(dtype tensor.DType, values ...float64) []tensor.Value {
		return []tensor.Value{tensor.FromFloats(dtype, values, len(values))}
	}
	const half, single = tensor.Float16, tensor.Float32
	for i, c := range []struct {
		got, want []tensor.Value
		err       error
		verdict   Verdict
	}{
		{of(half, 1, 2), of(half, 1, 2), nil, Equal},
		{of(half, 1, 2.002), of(half, 1, 2), nil, Close},
		{of(half, math.Copysign(0, -1)), of(half, 0), nil, Close},
		{of(single, 1, 2.002), of(single, 1, 2), nil, Differs},
		{of(half, math.Inf(1)), of(half, 65504), nil, Differs},
		{of(half, math.NaN()), of(half, 0), nil, Differs},
		{of(half, 1), of(half, 1, 1), nil, Differs},
		{of(tensor.Int32, 100001), of(tensor.Int32, 100000), nil, Differs},
		{nil, of(half, 1), fmt.Errorf("EZ3003: %w", ascend.ErrRejected), Rejected},
		{nil, of(half, 1), errors.New("AI Core fault"), Failed},
	} {
		report := Report{Results: []Result{judge(Example{}, c.got, c.want, c.err)}}
		report.count()
		if report.Counts[c.verdict] != 1 || (report.Err() == nil) != (c.verdict == Equal || c.verdict == Close) {
			t.Errorf("case %d: got %+v and %v, want %s", i, report.Results[0], report.Err(), c.verdict)
		}
	}
}
