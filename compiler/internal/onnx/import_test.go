package onnx_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/belay/belay/compiler/internal/onnx"
	"github.com/belay/belay/compiler/internal/passes"
	"github.com/belay/belay/cpu_fallback"
	"github.com/belay/belay/internal/fault"
	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/internal/onnxpb"
	"github.com/belay/belay/internal/onnxtest"
	"github.com/belay/belay/tensor"
)

func importModel(model *onnxpb.ModelProto, dir string, options onnx.Options) (*ir.Graph, error) {
	file, err := onnx.Parse(onnxtest.Bytes(model), dir)
	if err != nil {
		return nil, err
	}
	options.Fold = passes.SizesOnly(cpu_fallback.Fold)
	return onnx.Import(file, options)
}

// evaluate returns the outputs of a model that has no inputs.
func evaluate(t *testing.T, model *onnxpb.ModelProto, dir string) []tensor.Value {
	t.Helper()
	g, err := importModel(model, dir, onnx.Options{})
	if err != nil {
		t.Fatal(err)
	}
	engine, err := cpu_fallback.New(g, cpu_fallback.Options{})
	if err != nil {
		t.Fatal(err)
	}
	outputs, err := engine.Run(t.Context(), nil)
	if err != nil {
		t.Fatal(err)
	}
	return outputs
}

// show writes tensors as float32[2]{1 2.5}, to five digits.
func show(values []tensor.Value) string {
	var texts []string
	for _, v := range values {
		x, elements := v.(*tensor.Tensor), []string{}
		for i := range x.Len() {
			elements = append(elements, fmt.Sprintf("%.5g", x.Float(i)))
		}
		texts = append(texts, fmt.Sprintf("%v{%s}", x, strings.Join(elements, " ")))
	}
	return strings.Join(texts, " ")
}

func wantError(t *testing.T, err, kind error, phrases ...string) {
	t.Helper()
	if !errors.Is(err, kind) {
		t.Fatalf("got %v, want an error of the kind %q", err, kind)
	}
	for _, phrase := range phrases {
		if !strings.Contains(err.Error(), phrase) {
			t.Errorf("%q does not say %q", err, phrase)
		}
	}
}

func TestRefusals(t *testing.T) {
	for _, c := range []struct {
		opset int
		nodes string
		kind  error
		says  []string
	}{
		{17, `[a] p = Warp(x) [b] q = Warp(p) [c] y = acme.Blur(q)`, fault.ErrUnsupported,
			[]string{"2 unsupported operators", `"Warp"`, `node "a", node "b"`, `"acme.Blur"`}},
		{11, `y = BatchMultiClassNMS(x)`, fault.ErrUnsupported, []string{"BatchMultiClassNMS", "plain atc"}},
		{17, `y = Gelu(x)`, fault.ErrUnsupported, []string{"not in opset 17", "opset 20"}},
		{28, `y = Relu(x)`, fault.ErrUnsupported, []string{"opset 28", "is 27"}},
		{17, `[act] y = Relu<slope = 1>(x)`, fault.ErrUnsupported, []string{`node "act" (Relu, opset 17)`, `"slope"`}},
		{17, `y = Relu(x, x)`, fault.ErrInvalid, []string{"input 1"}},
		{17, `y, z = Add(x, "")`, fault.ErrInvalid, []string{"input 1 is missing"}},
		{17, `z, y = Relu(x)`, fault.ErrInvalid, []string{`output 1 ("y")`}},
		{17, `y = Softmax<axis = 1.0>(x)`, fault.ErrInvalid, []string{`"axis" is FLOAT, want INT`}},
		{17, `y = Softmax<axis = 2>(x)`, fault.ErrInvalid, []string{"axis 2", "rank 2"}},
		{17, `y = Pad<mode = "mirror">(x, x)`, fault.ErrInvalid, []string{`"mirror"`, `"reflect"`}},
		{17, `y = Cast<to = 99>(x)`, fault.ErrUnsupported, []string{"element type 99"}},
		{11, `y, z = Split<axis = 1, split = [1, 1]>(x)`, fault.ErrInvalid, []string{"add up to 2, want 3"}},
		{17, `y = Einsum<equation = "ij->k">(x)`, fault.ErrInvalid, []string{"ij->k"}},
		{17, `y = "com.microsoft".UnfoldTensor<size = 4>(x)`, fault.ErrInvalid, []string{"axis 1 has 3 elements"}},
		{17, `y = "com.microsoft".UnfoldTensor<size = 1, step = 0>(x)`, fault.ErrInvalid, []string{`"step" is 0`}},
		{17, `y = local.F(x) } F (p) => (r) { r = local.F(p)`, fault.ErrInvalid, []string{`"F" calls itself`}},
		{24, `p = Cast<to = 24>(x) y = Relu(p)`, fault.ErrInvalid, []string{"float8e8m0"}},
	} {
		t.Run(c.nodes, func(t *testing.T) {
			_, err := importModel(onnxtest.Model(t, c.opset, `(float32[2,3] x) => (y) {`+c.nodes+`}`),
				"", onnx.Options{})
			wantError(t, err, c.kind, c.says...)
		})
	}
}

func TestInputShapes(t *testing.T) {
	model := onnxtest.Model(t, 17, `(float32[n,3] a, float32[n,3] b, float32[3] w) => (y) <float32[3] w = {1}> {
		both = Concat<axis = 0>(a, b)
		y = Mul(both, w)
	}`)
	for _, c := range []struct {
		shapes map[string]ir.Shape
		want   string
	}{
		{nil, "[float32[n,3] float32[b.0,3]]"},
		{map[string]ir.Shape{"a": ir.ShapeOf(4, 3)}, "[float32[4,3] float32[4,3]]"},
		{map[string]ir.Shape{"a": ir.ShapeOf(4, 3), "b": ir.ShapeOf(5, 3)}, "[float32[4,3] float32[5,3]]"},
		{map[string]ir.Shape{"w": ir.ShapeOf(3)}, "[float32[n,3] float32[b.0,3] float32[3]]"},
		{map[string]ir.Shape{"a": ir.ShapeOf(4, 2)}, `input "a" has shape [4,2], want [n,3]`},
		{map[string]ir.Shape{"c": nil}, `the model has no input "c": its inputs are ["a" "b"]`},
	} {
		g, err := importModel(model, "", onnx.Options{InputShapes: c.shapes})
		got := fmt.Sprint(err)
		if err == nil {
			got = fmt.Sprint(ir.Types(g.Inputs))
		}
		if got != c.want {
			t.Errorf("with %v: got %s, want %s", c.shapes, got, c.want)
		}
	}
}

func TestChosenOutputsLeaveOutWhatFollows(t *testing.T) {
	model := onnxtest.Model(t, 17, `(float32[2] x, float32[2] late) => (y) { [act] a = Relu(x) y = Warp(a, late) }`)
	for _, output := range []string{"a", "act:0"} {
		g, err := importModel(model, "", onnx.Options{Outputs: []string{output}})
		if err != nil || len(g.Inputs) != 1 || len(g.Nodes) != 1 {
			t.Errorf("%s gives %v, %v; want the Relu alone", output, g, err)
		}
	}
	_, err := importModel(model, "", onnx.Options{Outputs: []string{"act:1"}})
	wantError(t, err, fault.ErrInvalid, `"act" has no output 1`)
}

func TestLimits(t *testing.T) {
	calls := func(levels int, body string) string {
		text := `(float32[1] x) => (y) { y = local.F0(x) }`
		for i := range levels {
			text += fmt.Sprintf("F%d (p) => (r) {%s}", i, strings.ReplaceAll(body, "G", fmt.Sprint("local.F", i+1)))
		}
		return text + fmt.Sprintf("F%d (p) => (r) { r = Neg(p) }", levels)
	}
	ifs := `y = Neg(x)`
	for range 70 {
		ifs = `y = If<then_branch = () => (y) {` + ifs + `}, else_branch = () => (x) {}>(c)`
	}
	for _, c := range []struct {
		name, text string
		limits     onnx.Limits
		says       string
	}{
		{"calls that double", calls(50, "q = G(p) r = G(q)"), onnx.Limits{}, "limit of 2000000 nodes"},
		{"a lower limit", calls(5, "q = G(p) r = G(q)"), onnx.Limits{Nodes: 50}, "limit of 50 nodes"},
		{"deep calls", calls(70, "r = G(p)"), onnx.Limits{}, "limit of 64 levels"},
		{"deep branches", `(float32[1] x, bool[] c) => (y) {` + ifs + `}`, onnx.Limits{}, "limit of 64 levels"},
		{"an input's rank", `(float32[` + strings.Repeat("1,", 33) + `] x) => (y) { y = Neg(x) }`, onnx.Limits{}, "32"},
		{"a result's rank", `(float32[1] x) => (y) <int64[33] s = {1}> { y = Reshape(x, s) }`, onnx.Limits{}, "32"},
	} {
		t.Run(c.name, func(t *testing.T) {
			_, err := importModel(onnxtest.Model(t, 17, c.text), "", onnx.Options{Limits: c.limits})
			wantError(t, err, fault.ErrUnsupported, c.says)
		})
	}
	raised := onnx.Options{Limits: onnx.Limits{Nesting: 80}}
	if _, err := importModel(onnxtest.Model(t, 17, calls(70, "r = G(p)")), "", raised); err != nil {
		t.Errorf("with a higher limit: %v", err)
	}
}
