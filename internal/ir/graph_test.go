package ir_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/belay/belay/internal/fault"
	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/internal/irtest"
	"github.com/belay/belay/internal/ops"
	"github.com/belay/belay/tensor"
)

const branching = `graph(%x: float32[n], %c: bool[]) {
  %a = Relu(%x) from "first" "Relu" 14
  %y = If(%c) () { %e = Exp(%a) return %e } () { return %x }
  return "y": %y, "a": %a
}`

func TestVerifyFindsEachKindOfDamage(t *testing.T) {
	for want, damage := range map[string]func(g *ir.Graph){
		"read where it is not defined": func(g *ir.Graph) { slices.Reverse(g.Nodes) },
		"defined twice":                func(g *ir.Graph) { g.Nodes = append(g.Nodes, g.Nodes[0]) },
		"want float32[n]":              func(g *ir.Graph) { g.Nodes[0].Outputs[0].DType = tensor.Float16 },
		"1 names for 2 outputs":        func(g *ir.Graph) { g.OutputNames = g.OutputNames[:1] },
		"a capture changes its type":   func(g *ir.Graph) { g.Nodes[1].Bodies[1].Captures[0] = g.Inputs[1] },
		`"a" (float32[n]) is read`:     func(g *ir.Graph) { g.Nodes[1].Bodies[0].Nodes[0].Inputs[0] = g.Outputs[1] },
	} {
		g := irtest.Parse(t, branching)
		damage(g)
		if err := ir.Verify(g); !errors.Is(err, fault.ErrInternal) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestRewriteReachesBodiesAndKeepsNamesAndOrigins(t *testing.T) {
	toTanh := func(b *ir.Builder, s *ir.Site) []*ir.Value {
		if _, unary := s.Op.(ops.Unary); unary {
			b.Add(ops.Neg, s.In[0]) // dead
			return b.Emit(ops.Tanh, s.In...)
		}
		return nil
	}
	inputs := []ir.Type{ir.TensorType(tensor.Float32, ir.ShapeOf(3)), ir.TensorType(tensor.Bool, nil)}
	got, err := ir.Rewriter{Inputs: inputs, Rule: toTanh}.Rewrite(irtest.Parse(t, branching))
	if err != nil {
		t.Fatal(err)
	}
	want := irtest.Parse(t, strings.NewReplacer("[n]", "[3]", "= Relu", "= Tanh", "Exp", "Tanh").Replace(branching))
	if diff := cmp.Diff(want.String(), got.String()); diff != "" {
		t.Error(diff)
	}
	if origin := got.Nodes[0].Origin; origin != (ir.Origin{Name: "first", Type: "Relu", Opset: 14}) {
		t.Errorf("the origin is %v", origin)
	}
}

func TestAShapeErrorNamesItsNode(t *testing.T) {
	_, err := ir.Build(func(b *ir.Builder) {
		b.Origin = ir.Origin{Name: "sum", Type: "Add", Opset: 14}
		b.Add(ops.Add, ir.Ints(1, 2), ir.Ints(1, 2, 3))
	})
	if !errors.Is(err, fault.ErrInvalid) || !strings.HasPrefix(err.Error(), `node "sum" (Add, opset 14): `) {
		t.Errorf("got %v", err)
	}
}

func TestNestedLoopsThatWidenHaveALimit(t *testing.T) {
	var nest func(b *ir.Builder, depth int) *ir.Value
	nest = func(b *ir.Builder, depth int) *ir.Value {
		if depth == 0 {
			return ir.Ints(1)
		}
		grow := func(b *ir.Builder, params []*ir.Value) []*ir.Value {
			return []*ir.Value{ir.Scalar(tensor.Bool, 1), b.Add(ops.Concat{}, params[1], nest(b, depth-1))}
		}
		return b.Control(ops.Loop{}, []*ir.Value{ir.Int(2), nil, ir.Ints(1)}, grow)[0]
	}
	for depth, want := range map[int]error{10: nil, 11: fault.ErrUnsupported, 60: fault.ErrUnsupported} {
		if _, err := ir.Build(func(b *ir.Builder) { b.Output("y", nest(b, depth)) }); !errors.Is(err, want) {
			t.Errorf("%d deep: got %v, want %v", depth, err, want)
		}
	}
}
