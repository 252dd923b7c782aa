package passes_test

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/belay/belay/compiler/internal/passes"
	"github.com/belay/belay/internal/fault"
	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/internal/irtest"
)

const chain = `graph(%x: float32[8]) { %a = Exp(%x) %b = Neg(%a) %c = Abs(%b) %d = Sin(%c)
	%e = Add(%d, %a) return "e": %e }`

func TestSequencesAreChecked(t *testing.T) {
	for names, want := range map[string]string{
		"fold,nonesuch":                `no pass "nonesuch"`,
		"plan-memory":                  `no earlier pass provides: run "lifetimes"`,
		"lifetimes,cse,plan-memory":    `pass "cse" makes stale: run "lifetimes"`,
		"fold,repair":                  "must come first",
		"repair,lifetimes,plan-memory": "",
	} {
		_, err := passes.All.Sequence(strings.Split(names, ","))
		if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", names, err, want)
		}
	}
}

func TestPassesAreHeldToTheirDeclarations(t *testing.T) {
	idle := func(*passes.State) error { return nil }
	other := irtest.Parse(t, `graph(%x: float32[8]) { return "renamed": %x }`)
	replace := func(s *passes.State) error { s.Replace(other); return nil }
	smooth := passes.OpAttribute{Name: "smooth", Has: func(op ir.Op) bool { return op.Name() != "Abs" }}
	lifetimes, err := passes.All.Sequence([]string{"lifetimes"})
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		pass passes.Pass
		kind error
		want string
	}{
		{passes.Pass{Provides: []passes.Attribute{passes.Lifetimes}, Run: idle},
			fault.ErrInternal, `did not provide "lifetimes"`},
		{passes.Pass{Run: replace}, fault.ErrInternal, "does not declare"},
		{passes.Pass{ChangesGraph: true, Run: replace}, fault.ErrInternal, "inputs or outputs"},
		{passes.Pass{Run: func(*passes.State) error { panic("slip") }}, fault.ErrInternal, "slip"},
		{
			passes.Pass{Run: idle, OpNeeds: []passes.OpAttribute{smooth}},
			fault.ErrUnsupported, `"smooth", which Abs lacks`,
		},
	} {
		c.pass.Name = "culprit"
		_, err := slices.Concat(lifetimes, passes.Sequence{c.pass}).Run(irtest.Parse(t, chain), passes.Options{})
		if !errors.Is(err, c.kind) || !strings.Contains(err.Error(), `"culprit"`) ||
			!strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %q", err, c.want)
		}
	}
}

func TestMemoryPlanSharesBuffersAndGoesStale(t *testing.T) {
	sequence, err := passes.All.Sequence([]string{"lifetimes", "plan-memory", "dce"})
	if err != nil {
		t.Fatal(err)
	}
	var plans []any
	after := func(_ passes.Pass, s *passes.State, _ time.Duration) error {
		plans = append(plans, s.Attribute(passes.MemoryPlan))
		return nil
	}
	_, err = sequence.Run(irtest.Parse(t, chain), passes.Options{After: after})
	if err != nil {
		t.Fatal(err)
	}
	// a lives to the end, and the rest take turns in two buffers.
	plan, _ := plans[1].(*passes.Storage)
	if plan == nil || !slices.Equal(plan.Sizes, []int{32, 32, 32}) || plans[2] != nil {
		t.Errorf("got %v", plans)
	}
}
