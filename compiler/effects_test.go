package compiler

import (
	"slices"
	"strings"
	"testing"

	"github.com/belay/belay/internal/irtest"
	"github.com/belay/belay/tensor"
)

func TestCheckStepsNamesTheFirstPassAtFault(t *testing.T) {
	scaling := func(name, factor string, rounds bool) Step {
		text := `graph(%x: float32[2]) { %y = Mul(%x, float32[]{` + factor + `}) return "y": %y }`
		return Step{Name: name, Graph: irtest.Parse(t, text), Rounds: rounds}
	}
	sound := []Step{
		{Name: RepairStep}, scaling(ImportStep, "1024", false),
		scaling("exact", "1024", false), scaling("near", "1025", true),
	}
	for _, c := range []struct {
		last Step
		want string
	}{
		{scaling("idle", "1025", false), ""},
		{scaling("slip", "1026", false), `pass "slip" changed output "y": 2 of 2 elements differ`},
		{scaling("coarse", "2050", true), `pass "coarse" changed output "y" by 1, past 0.01`},
		{scaling("spoilt", "NaN", true), `pass "spoilt" changed output "y" by +Inf`},
	} {
		steps := append(slices.Clone(sound), c.last, scaling("later", "1025", false))
		effects, err := CheckSteps(t.Context(), steps, []tensor.Value{tensor.Of([]float32{1, -2}, 2)}, 0.01)
		if (err == nil) != (c.want == "") || err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %q", err, c.want)
		}
		if want := []Effect{{}, {}, {}, {true, 1.0 / 1024}}; !slices.Equal(effects[:4], want) {
			t.Errorf("the effects are %v, want them to begin %v", effects, want)
		}
	}
}
