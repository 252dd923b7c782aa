package passes_test

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/belay/belay/compiler/internal/passes"
	"github.com/belay/belay/cpu_fallback"
	"github.com/belay/belay/internal/golden"
	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/internal/irtest"
	"github.com/belay/belay/tensor"
)

// rewriteCase is a graph, and the operators that it must have after a pass, with those of a body before their node's.
type rewriteCase struct{ name, graph, want string }

func checkRewrites(t *testing.T, pass string, tolerance golden.Tolerance, cases []rewriteCase) {
	t.Helper()
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			before := irtest.Parse(t, c.graph)
			text, constants := ir.Printer{}.Print(before)
			for i := range constants {
				constants[i] = constants[i].Clone()
			}
			after := run(t, before, pass)
			if got := operators(after); got != c.want {
				t.Errorf("got %q, want %q, in\n%v", got, c.want, after)
			}
			requireSameTensors(t, before, after, tolerance)
			again, now := ir.Printer{}.Print(before)
			if again != text || !slices.EqualFunc(now, constants, (*tensor.Tensor).Equal) {
				t.Error("the pass changed the graph that it was given")
			}
		})
	}
}

func run(t testing.TB, g *ir.Graph, names ...string) *ir.Graph {
	t.Helper()
	sequence, err := passes.All.Sequence(names)
	if err != nil {
		t.Fatal(err)
	}
	after, err := sequence.Run(g, passes.Options{Fold: cpu_fallback.Fold, Verify: true})
	if err != nil {
		t.Fatalf("%v\nin %v", err, g)
	}
	return after
}

func operators(g *ir.Graph) string {
	var names []string
	g.Walk(func(n *ir.Node) { names = append(names, n.Op.Name()) })
	return strings.Join(names, " ")
}

func randomTensor(r *rand.Rand, dtype tensor.DType, shape ...int) *tensor.Tensor {
	count, _ := tensor.Count(shape)
	values := make([]float64, count)
	for i := range values {
		if values[i] = r.NormFloat64(); !dtype.IsFloat() {
			values[i] = float64(r.IntN(1 << min(dtype.Bits()-1, 6)))
		}
	}
	return tensor.FromFloats(dtype, values, shape...)
}

// evaluate runs g on seeded inputs, with 3 for each open size. It returns the outputs and each named tensor.
func evaluate(t testing.TB, g *ir.Graph) ([]tensor.Value, map[string]*tensor.Tensor) {
	t.Helper()
	r := rand.New(rand.NewPCG(1, 2))
	var inputs []tensor.Value
	for _, v := range g.Inputs {
		sizes := make([]int, v.Rank())
		for axis, d := range v.Shape {
			if sizes[axis] = 3; d.Static() {
				sizes[axis], _ = d.Int()
			}
		}
		inputs = append(inputs, randomTensor(r, v.DType, sizes...))
	}
	named := map[string]*tensor.Tensor{}
	observer := func(name string, _ ir.Origin) func(*tensor.Tensor) error {
		return func(value *tensor.Tensor) error { named[name] = value.Clone(); return nil }
	}
	engine, err := cpu_fallback.New(g, cpu_fallback.Options{Threads: 1, Plain: true, Observer: observer})
	if err != nil {
		t.Fatal(err)
	}
	defer engine.Close()
	outputs, err := engine.Run(t.Context(), inputs)
	if err != nil {
		t.Fatalf("%v\nin %v", err, g)
	}
	return outputs, named
}

// requireSameTensors compares the outputs, and each tensor that still has its name.
func requireSameTensors(t testing.TB, before, after *ir.Graph, tolerance golden.Tolerance) {
	t.Helper()
	want, wantNamed := evaluate(t, before)
	got, gotNamed := evaluate(t, after)
	for i := range want {
		if err := tolerance.Compare(got[i], want[i]); err != nil {
			t.Fatalf("output %d: %v\nbefore: %v\nafter: %v", i, err, before, after)
		}
	}
	for name, value := range gotNamed {
		if was := wantNamed[name]; was != nil {
			if err := tolerance.Compare(value, was); err != nil {
				t.Fatalf("%q names another tensor now: %v\nbefore: %v\nafter: %v", name, err, before, after)
			}
		}
	}
}
