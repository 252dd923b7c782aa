package cpu_fallback_test

import (
	"slices"
	"testing"

	"github.com/belay/belay/cpu_fallback"
	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/internal/irtest"
	"github.com/belay/belay/tensor"
)

// literals returns the tensors of a list in the IR's text form.
func literals(t testing.TB, text string) []tensor.Value {
	t.Helper()
	var values []tensor.Value
	for _, v := range irtest.Parse(t, "graph() { return "+text+" }").Outputs {
		values = append(values, v.Const)
	}
	return values
}

func newEngine(t testing.TB, g *ir.Graph, o cpu_fallback.Options) *cpu_fallback.Engine {
	t.Helper()
	e, err := cpu_fallback.New(g, o)
	if err != nil {
		t.Fatal(err)
	}
	return e
}

func engineFor(t testing.TB, text string, o cpu_fallback.Options) *cpu_fallback.Engine {
	t.Helper()
	return newEngine(t, irtest.Parse(t, text), o)
}

func run(t testing.TB, e *cpu_fallback.Engine, inputs ...tensor.Value) []tensor.Value {
	t.Helper()
	outputs, err := e.Run(t.Context(), inputs)
	if err != nil {
		t.Fatal(err)
	}
	return outputs
}

// requireSame fails the test unless the tensors have the same types, shapes and bits.
func requireSame(t testing.TB, got, want []tensor.Value) {
	t.Helper()
	if !slices.EqualFunc(got, want,
		func(g, w tensor.Value) bool { return g.(*tensor.Tensor).Equal(w.(*tensor.Tensor)) }) {
		t.Fatalf("got %v\nwant %v", spell(got), spell(want))
	}
}

func spell(values []tensor.Value) (all []any) {
	for _, v := range values {
		x := v.(*tensor.Tensor)
		var elements []any
		for i := range min(x.Len(), 64) {
			if x.DType() == tensor.String {
				elements = append(elements, x.Strings()[i])
			} else {
				elements = append(elements, x.Float(i))
			}
		}
		all = append(all, x, elements)
	}
	return all
}

// lifted returns g with the first few operands of each node as inputs of unknown shape, and those inputs.
func lifted(t testing.TB, g *ir.Graph, few int) (*ir.Graph, []tensor.Value) {
	t.Helper()
	var inputs []tensor.Value
	lift := func(b *ir.Builder, s *ir.Site) []*ir.Value {
		for i, v := range s.In[:min(few, len(s.In))] {
			if v != nil && v.Const != nil {
				inputs, s.In[i] = append(inputs, v.Const), b.Input("", ir.UnrankedType(v.DType))
			}
		}
		return nil
	}
	g, err := ir.Rewrite(g, lift)
	if err != nil {
		t.Fatal(err)
	}
	return g, inputs
}
