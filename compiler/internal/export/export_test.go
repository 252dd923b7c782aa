package export_test

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"github.com/belay/belay/compiler/internal/export"
	"github.com/belay/belay/compiler/internal/onnx"
	"github.com/belay/belay/compiler/internal/repair"
	"github.com/belay/belay/cpu_fallback"
	"github.com/belay/belay/internal/atomicfile"
	"github.com/belay/belay/internal/fault"
	"github.com/belay/belay/internal/golden"
	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/internal/irtest"
	"github.com/belay/belay/internal/onnxpb"
	"github.com/belay/belay/internal/onnxtest"
	"github.com/belay/belay/tensor"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func evaluate(t *testing.T, g *ir.Graph) []tensor.Value {
	t.Helper()
	var inputs []tensor.Value
	for _, v := range g.Inputs {
		shape, _ := v.Static()
		count, _ := v.Count().Int()
		values := make([]float64, count)
		for i := range values {
			values[i] = float64(1 - i*i%7)
		}
		inputs = append(inputs, tensor.FromFloats(v.DType, values, shape...))
	}
	engine, err := cpu_fallback.New(g, cpu_fallback.Options{})
	check(t, err)
	defer engine.Close()
	outputs, err := engine.Run(t.Context(), inputs)
	check(t, err)
	return outputs
}

// requireSame wants a file that needs no repair, and gives g's outputs under g's names.
func requireSame(t *testing.T, file *onnx.File, g *ir.Graph) {
	t.Helper()
	_, err := repair.Model(file.Model, repair.Options{Strict: true})
	check(t, err)
	again, err := onnx.Import(file, onnx.Options{Fold: cpu_fallback.Fold})
	check(t, err)
	if !slices.Equal(again.OutputNames, g.OutputNames) {
		t.Fatalf("the outputs are %q, want %q", again.OutputNames, g.OutputNames)
	}
	want := evaluate(t, g)
	for i, got := range evaluate(t, again) {
		check(t, golden.Tolerance{}.Compare(got, want[i]))
	}
}

func TestModelsMeanWhatTheirGraphsDo(t *testing.T) {
	for _, c := range []struct{ name, graph, want string }{
		{"outputs that are inputs, constants and repeats", `graph(%x: float32[2]) { %y = Neg(%x)
			return "x": %x, "copy": %x, "k": float32[]{2}, "y": %y, "y": %y, "z": %y }`,
			"Neg Identity Identity Identity"},
		{"a value that has another output's name", `graph(%x: float32[2]) { %y = Neg(%x) %z = Abs(%y) return "y": %z }`,
			"Neg Abs"},
		{"bodies that return outer values twice", `graph(%x: float32[2], %c: bool[1]) {
			%a, %b = If(%c) () { return %x, %x } () { %x2 = Neg(%x) return %x2, %x2 } return "a": %a, "b": %b }`,
			"Reshape If"},
		{"a loop with no first condition", `graph(%x: float32[2]) {
			%y = Loop(int64[]{9}, _, %x) (%i: int64[], %s: float32[2]) {
			%t = Add(%s, %x) %go = Less(%i, int64[]{2}) return %go, %t } return "y": %y }`, "Loop"},
		{"transposed weights", `graph(%x: float32[3,2,2]) {
			%y = MatMul<TransposeB=true>(%x, float32[2,2]{1,2,3,4}) return "y": %y }`, "MatMul"},
		// 2048 + 1 + 1 is 2050 if it is rounded once, and 2048 if twice.
		{"a narrow bias after a batch of products", `graph(%bias: float16[1]) {
			%y = MatMul(float16[1,1,2]{2048,1}, float16[2,1]{1,1}, %bias) return "y": %y }`,
			"Cast Cast Cast MatMul Add Cast"},
		{"a narrow bias after negative pads", `graph(%bias: float16[1]) {
			%y = ConvTranspose<Strides=[1], Dilations=[1], Pads=[-1,0], Groups=1>(
				float16[1,2,1]{2048,1}, float16[2,1,1]{1,1}, %bias) return "y": %y }`,
			"Cast Cast ConvTranspose Pad Cast Reshape Add Cast"},
		{"two transposed operands", `graph(%a: float32[2,3,4], %b: float32[5,3]) {
			%y = MatMul<TransposeA=true, TransposeB=true>(%a, %b) return "y": %y }`, "MatMul Transpose"},
	} {
		t.Run(c.name, func(t *testing.T) {
			g := irtest.Parse(t, c.graph)
			model, err := export.Model(g, nil, cpu_fallback.Fold)
			check(t, err)
			var operators []string
			for _, n := range model.GetGraph().GetNode() {
				operators = append(operators, n.GetOpType())
			}
			if got := strings.Join(operators, " "); got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
			requireSame(t, &onnx.File{Model: model}, g)
		})
	}
}

func read(t *testing.T, path string) *onnx.File {
	t.Helper()
	data, err := os.ReadFile(path)
	check(t, err)
	file, err := onnx.Parse(data, filepath.Dir(path))
	check(t, err)
	t.Cleanup(func() { check(t, file.Close()) })
	return file
}

// splitModel writes a model as if it were too large for one file.
func splitModel(t *testing.T) (path string, g *ir.Graph) {
	t.Helper()
	g, err := onnx.Import(&onnx.File{Model: onnxtest.Model(t, 21, `(float32[300] x) => (y)
		<float32[300] a = {2}, float32[300] b = {3}, float32[] c = {4}>
		{ h = Mul(x, a) i = Add(h, b) y = Div(i, c) }`)},
		onnx.Options{})
	check(t, err)
	model, err := export.Model(g, nil, cpu_fallback.Fold)
	check(t, err)
	path = filepath.Join(t.TempDir(), "m.onnx")
	check(t, atomicfile.Write(t.Context(), export.Files(path, model, 2000)...))
	return path, g
}

func TestLargeModelsKeepTheirWeightsBeside(t *testing.T) {
	path, g := splitModel(t)
	file := read(t, path)
	if size := proto.Size(file.Model); size > 1000 {
		t.Errorf("the model's own file has %d bytes", size)
	}
	requireSame(t, file, g)
}

func TestCopiesBringTheirWeightsAndReplaceNoOthers(t *testing.T) {
	path, g := splitModel(t)
	source, target := read(t, path), filepath.Join(t.TempDir(), "copy.onnx")
	for _, want := range []int{2, 1} { // the weights are there the second time
		files, err := export.Copy(target, source.Model, source.ExternalFile)
		check(t, err)
		if len(files) != want {
			t.Fatalf("%d files, want %d", len(files), want)
		}
		check(t, atomicfile.Write(t.Context(), files...))
	}
	requireSame(t, read(t, target), g)

	crowded := t.TempDir()
	check(t, os.WriteFile(filepath.Join(crowded, "m.onnx.data"), []byte("another model's"), 0o666))
	for _, target := range []string{filepath.Join(crowded, "copy.onnx"), path + ".data"} {
		if _, err := export.Copy(target, source.Model, source.ExternalFile); !errors.Is(err, fault.ErrInvalid) {
			t.Errorf("%s: got %v, want a refusal", target, err)
		}
	}
}

func TestRepairedCopyDiffersOnlyInTheRepair(t *testing.T) {
	annotated := func(second string) *onnxpb.ModelProto {
		model := onnxtest.Model(t, 7, `(float32[n] x) => (y) <float32[1] unread = {2}> {
			h = vendor.Op<mode = "a">(x) g = Identity(h) `+second+` = Neg(g) y = Abs(`+second+`) dead = Exp(x) }`)
		for field, m := range map[protowire.Number]proto.Message{6: model, 10: model.Graph, 9: model.Graph.Node[2]} {
			m.ProtoReflect().SetUnknown(protowire.AppendString(protowire.AppendTag(nil, field, protowire.BytesType),
				"a note"))
		}
		return model
	}
	source, err := onnx.Parse(onnxtest.Bytes(annotated("h")), "")
	check(t, err)
	_, err = repair.Model(source.Model, repair.Options{})
	check(t, err)
	path := filepath.Join(t.TempDir(), "fixed.onnx")
	files, err := export.Copy(path, source.Model, source.ExternalFile)
	check(t, err)
	check(t, atomicfile.Write(t.Context(), files...))
	if got, want := read(t, path).Model, annotated("h_1"); !proto.Equal(got, want) {
		t.Errorf("got %v\nwant %v", got, want)
	}
}

func TestDrawingKeepsNamesAsText(t *testing.T) {
	drawing := export.Drawing(irtest.Parse(t, `graph(%"a\"]\\N&lt;\n": float32[2], %c: bool[]) {
		%y = If(%c) () { %n = Neg(%"a\"]\\N&lt;\n") from "minus" "Neg" 13 return %n } ()
			{ return float32[2]{1,2} } return "y": %y }`))
	for _, want := range []string{
		`n1 [shape=ellipse, label="a\"]\\N&amp;lt;` + "\uFFFD" + `"]`,
		"subgraph cluster_3_0 {\n  label=\"body 0 of If\"\n" + `  n4 [shape=box, label="Neg\nminus"]` + "\n  }",
		`n1 -> n4 [label="float32[2]", style=solid]`, `n4 -> n3 [label="float32[2]", style=dashed]`,
	} {
		if !strings.Contains(drawing, want) {
			t.Errorf("no %s in\n%s", want, drawing)
		}
	}
}
