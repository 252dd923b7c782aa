package sonnx

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/belay/belay/compiler/internal/onnx"
	"github.com/belay/belay/cpu_fallback"
	"github.com/belay/belay/internal/fault"
	"github.com/belay/belay/internal/onnxpb"
	"github.com/belay/belay/internal/onnxtest"
)

// summary returns each finding and assumption as its rule, after its verdict unless that is a violation.
func summary(t *testing.T, model *onnxpb.ModelProto) string {
	t.Helper()
	report, err := Check(&onnx.File{Model: model}, onnx.Options{Fold: cpu_fallback.Fold})
	if err != nil {
		t.Fatal(err)
	}
	var rules []string
	for _, f := range slices.Concat(report.Findings, report.Assumptions) {
		if f.Rule == "" || f.Message == "" || f.Remedy == "" {
			t.Errorf("incomplete finding %+v", f)
		}
		rules = append(rules, strings.TrimPrefix(fmt.Sprint(f.Verdict, " ", f.Rule), "violates "))
	}
	if report.Conforms != (len(report.Findings) == 0) {
		t.Errorf("the verdict is %q, with the findings %+v", report.Verdict, report.Findings)
	}
	return strings.Join(slices.Compact(rules), ", ")
}

// change is an edit of a conforming model's text, in which old=>new pairs are parted by |, and what is then found.
type change struct{ edit, want string }

func checkChanges(t *testing.T, text string, changes []change) {
	t.Helper()
	for _, c := range append(changes, change{}) {
		edited := text
		for edit := range strings.SplitSeq(c.edit, "|") {
			old, replacement, _ := strings.Cut(edit, "=>")
			if !strings.Contains(edited, old) {
				t.Fatalf("no %q in %s", old, edited)
			}
			edited = strings.ReplaceAll(edited, old, replacement)
		}
		if got := summary(t, onnxtest.Model(t, 21, edited)); got != c.want {
			t.Errorf("%s\ngot %q, want %q", edited, got, c.want)
		}
	}
}

const window = `auto_pad = "NOTSET", dilations = [1, 1], kernel_shape = [2, 2], pads = [0, 0, 0, 0], strides = [1, 1]`

type operatorCase struct {
	conforming string
	changes    []change
}

func unaryCase(op string, changes ...change) operatorCase {
	return operatorCase{"(float32[2] x) => (float32[2] y) { y = " + op + "(x) }",
		append(changes, change{"float32=>bool", op + ".types"})}
}

func binaryCase(op, result string, changes ...change) operatorCase {
	return operatorCase{"(float32[2,3] a) => (" + result + "[2,3] y) <float32[2,3] b = {2}> { y = " + op + "(a, b) }",
		append(changes, change{"[2,3] b=>[3] b", op + ".shapes"}, change{"float32[2,3] b=>float64[2,3] b", "GR3"})}
}

var operatorCases = map[string]operatorCase{
	"Abs": unaryCase("Abs", change{"float32=>int8", "assumed Abs.values"}, change{"float32=>uint8", ""},
		change{"float32=>int8|(int8[2] x)=>()|y) {=>y) <int8[2] x = {1, -128}> {", "Abs.values"}),
	"Exp": unaryCase("Exp", change{"float32=>bfloat16", "Exp.types"}), "Log": unaryCase("Log"),
	"Neg":  unaryCase("Neg", change{"[2]=>[n]", "REQ-GR-000, Neg.R1"}, change{"float32=>uint8", "REQ-FO-000"}),
	"Relu": unaryCase("Relu", change{"float32=>int32", ""}, change{"(x)=>(x, x)", "R1"}),
	"Sqrt": unaryCase("Sqrt"), "Sigmoid": unaryCase("Sigmoid"), "Tanh": unaryCase("Tanh"),

	"Add": binaryCase("Add", "float32", change{"[2,3] a=>[n,3] a", "REQ-GR-000, undecided Add.shapes"}),
	"Sub": binaryCase("Sub", "float32"), "Mul": binaryCase("Mul", "float32"), "Less": binaryCase("Less", "bool"),
	"Div": binaryCase("Div", "float32", change{"{2}=>{0}", ""}, change{"{2}=>{0}|float32=>int32", "Div.values"}),
	"Pow": binaryCase("Pow", "float32", change{"{2}=>{-1}|float32=>int64", "Pow.values"}),

	"ArgMax": {
		`(float32[2,3] x) => (int64[2] y) { y = ArgMax<axis = 1, keepdims = 0, select_last_index = 0>(x) }`,
		[]change{
			{"axis = 1,=>|[2] y=>[3] y", "ArgMax.R1"}, {"keepdims = 0,=>|[2] y=>[2,1] y", "ArgMax.R2"},
			{"index = 0=>index = 2", "ArgMax.R3"}, {"axis = 1=>axis = -1", "ArgMax.R4"}, {"[2,3]=>[2,0]", "ArgMax.R5"},
		},
	},
	"BatchNormalization": {
		`(float32[1,2] x) => (float32[1,2] y) <float32[2] k = {1}, float32[2] v = {3}> {
			y = BatchNormalization<epsilon = 0.1, momentum = 0.9, training_mode = 0>(x, k, k, k, v) }`,
		[]change{
			{"mode = 0=>mode = 1", "BatchNormalization.R1"}, {"0.1=>0.0", "BatchNormalization.attributes"},
			{"momentum = 0.9,=>", "GR4"}, {"{3}=>{-3}", "BatchNormalization.values"},
			{"[2] v=>[3] v", "BatchNormalization.shapes"}, {"float32[2] v=>float64[2] v", "BatchNormalization.types"},
		},
	},
	"Clip": {
		`(float32[2] x) => (float32[2] y) <float32[] k = {1}> { y = Clip(x, k, k) }`,
		[]change{{"[] k=>[1] k", "Clip.shapes"}, {"k, k=>k", "graph.connected"}, {`x, k=>x, ""`, "graph.connected"}},
	},
	"Concat": {
		`(bool[2,1] a, bool[2,3] b) => (bool[2,4] y) { y = Concat<axis = 1>(a, b) }`,
		[]change{{"= 1=>= -1", "Concat.R1"}, {"[2,3]=>[3,3]", "Concat.shapes"}},
	},
	"Constant": {
		`() => (int64[] y) { y = Constant<value = int64[] k = {1}>() }`,
		[]change{{"value = int64[] k = {1}=>value_int = 1", "Constant.R1"}, {"int64=>bool", "Constant.types"}},
	},
	"Conv": {
		`(float32[1,4,2,2] x) => (float32[1,4,1,1] y) <float32[4,4,2,2] w = {1}, float32[4] b = {0}> {
			y = Conv<group = 1, ` + window + `>(x, w, b) }`,
		[]change{
			{",2,2]=>,2]|,1,1]=>,1]|1, 1]=>1]|2, 2]=>2]|0, 0, 0, 0=>0, 0", "Conv.R1"}, {"NOTSET=>VALID", "Conv.R2"},
			{"group = 1=>group = 2|[4,4,=>[4,2,", "Conv.R3"}, {"group = 1=>group = 4|[4,4,=>[4,1,", ""},
			{"group = 1=>group = 4|[4,4,=>[8,1,|[4] b=>[8] b|4,1,1]=>8,1,1]", "unspecified Conv.R3"},
			{"group = 1,=>", "GR4"}, {"strides = [1, 1]=>strides = [0, 1]", "Conv.attributes"},
			{"[2, 2]=>[1, 2]", "Conv.shapes"}, {"[4] b=>[3] b", "Conv.shapes"},
			{"w, b)=>w)|, float32[4] b = {0}=>", "graph.connected"},
		},
	},
	"Flatten": {
		`(float32[2,3] x) => (float32[2,3] y) { y = Flatten<axis = -1>(x) }`,
		[]change{{"-1=>3", "Flatten.attributes"}, {"<axis = -1>=>", "GR4"}},
	},
	"Gemm": {
		`(float32[2,2] a, float32[2,2] c) => (float32[2,2] y) { y = Gemm(a, a, c) }`,
		[]change{
			{"[2,2] a=>[2] a", "Gemm.R1"}, {"Gemm=>Gemm<alpha = 1.0>", "Gemm.R2"}, {"[2,2] c=>[2] c", "Gemm.R3"},
			{", c)=>)|, float32[2,2] c=>", "Gemm.R4"},
		},
	},
	"LeakyRelu": {
		`(float32[2] x) => (float32[2] y) { y = LeakyRelu<alpha = 0.1>(x) }`,
		[]change{{"<alpha = 0.1>=>", "LeakyRelu.R1"}},
	},
	"LSTM": {
		`(float32[3,1,1] x) => (float32[3,1,1,1] y) <float32[1,4,1] w = {1}, float32[1,8] b = {0}, int32[1] n = {3},
			float32[1,1,1] h = {0}, float32[1,3] p = {0}> {
			y = LSTM<activations = ["Sigmoid", "Tanh", "Tanh"], direction = "forward", hidden_size = 1,
				input_forget = 0,
				layout = 0>(x, w, w, b, n, h, h, p) }`,
		[]change{
			{"Sigmoid=>Relu", ""}, {"Sigmoid=>Softsign", "LSTM.activations"}, {"input_forget = 0,=>", "GR4"},
			{"float32[1,1,1] h = {0},=>|] x)=>] x, float32[1,1,1] h)", "LSTM.constants"}, {"n, h, h=>n, h, \"\"",
				"graph.connected"},
			{"y = LSTM=>y, z = LSTM|] y)=>] y, float32[1,1,1] z)", "unspecified LSTM.outputs"},
		},
	},
	"MatMul": {
		`(int32[2,3] a, int32[3,2] b) => (int32[2,2] y) { y = MatMul(a, b) }`,
		[]change{{"[2,=>[1,2,", "MatMul.R1"}, {"[3,2]=>[4,2]", "MatMul.shapes"}, {"int32=>int16", "MatMul.types"}},
	},
	"Max": {
		`(float32[2,1] a, float32[3] b) => (float32[2,3] y) { y = Max(a, b, a) }`,
		[]change{{"[2,1]=>[2,2]", "Broadcast.E1"}, {"[2,=>[0,", "Broadcast.E1"}},
	},
	"MaxPool": {
		`(int8[1,1,2,2] x) => (int8[1,1,h,w] y, int64[1,1,h,w] i) {
			y, i = MaxPool<ceil_mode = 0, storage_order = 0, ` + window + `>(x) }`,
		[]change{
			{",2,2]=>,2]|,h,w]=>,w]|1, 1]=>1]|2, 2]=>2]|0, 0, 0, 0=>0, 0", "MaxPool.R1"},
			{"ceil_mode = 0,=>", "MaxPool.R2"},
			{"NOTSET=>VALID", "MaxPool.R3"}, {"mode = 0=>mode = 1", "MaxPool.R4"},
			{"order = 0=>order = 1", "MaxPool.R5"},
			{"0, 0, 0, 0=>0, 0, 2, 0", "MaxPool.attributes"}, {", int64[1,1,h,w] i=>", "graph.unread"},
			{", int64[1,1,h,w] i=>|y, i ==>y =", "graph.connected"},
		},
	},
	"Range": {
		`(int32[] a) => (int32[n] y) <int32[] d = {2}> { y = Range(a, a, d) }`,
		[]change{{"{2}=>{0}", "Range.values"}, {"[] d=>[1] d", "Range.shapes"},
			{"a, d)=>d, a)", "assumed Range.values"}},
	},
	"Reshape": {
		`(float32[2,3] x) => (float32[m,n] y) <int64[2] s = {0, -1}> { y = Reshape<allowzero = 0>(x, s) }`,
		[]change{
			{"<allowzero = 0>=>", "GR4"}, {"0, -1=>-1, -1", "Reshape.values"}, {"zero = 0=>zero = 1", "Reshape.values"},
			{"[2,3]=>[2,0]", "Reshape.values"}, {"0, -1=>4, 2", "REQ-FO-000"},
			{"[2] s = {0, -1}=>[3] s = {1, 6, 0}", "Reshape.values"},
		},
	},
	"Shape": {
		`(float32[2,3] x) => (int64[n] y) { y = Shape<start = -9, end = 9>(x) }`, []change{{", end = 9=>", "GR4"}},
	},
	"Slice": {
		`(float32[5] x) => (float32[n] y)
			<int64[1] from = {1}, int64[1] to = {5}, int64[1] axes = {0}, int64[1] by = {2}> {
			y = Slice(x, from, to, axes, by) }`,
		[]change{
			{`axes, by=>"", by|int64[1] axes = {0},=>`, "Slice.R1"}, {"[5] x=>[5,1] x|[n]=>[n,1]", "Slice.R2"},
			{"axes, by=>axes|, int64[1] by = {2}=>", "Slice.R3"}, {"[5] x=>[m] x", "REQ-GR-000, Slice.R5"},
			{"{5}=>{0}", "Slice.R6"}, {"{5}=>{3}|{2}=>{-1}", "Slice.R7"}, {"{5}=>{-6}|{2}=>{-1}", ""},
			{"{5}=>{6}", "Slice.R8"}, {"{1}=>{5}", "Slice.R8"}, {"{2}=>{0}", "Slice.values"},
			{"int64[1] by=>int32[1] by", "Slice.R10"},
		},
	},
	"Softmax": {
		`(float32[2] x) => (float32[2] y) { y = Softmax<axis = 0>(x) }`,
		[]change{{"= 0=>= -1", "Softmax.R1"}, {"<axis = 0>=>", "GR4"}},
	},
	"Unsqueeze": {
		`(float32[2] x) => (float32[1,2,1] y) <int64[2] a = {-1, 0}> { y = Unsqueeze(x, a) }`,
		[]change{{"-1, 0=>-1, 2", "Unsqueeze.values"}, {"-1, 0=>3, 0", "Unsqueeze.values"}},
	},
	"Where": {
		`(bool[2] c, float32[2] x) => (float32[2] y) { y = Where(c, x, x) }`,
		[]change{{"bool[2]=>bool[]", "Where.shapes"}},
	},
}

func TestOperatorPages(t *testing.T) {
	if len(pages) != 34 { // the draft's 35 folders, less the empty one of Pad
		t.Errorf("there are %d pages", len(pages))
	}
	for _, op := range slices.Sorted(maps.Keys(pages)) {
		t.Run(op, func(t *testing.T) { checkChanges(t, operatorCases[op].conforming, operatorCases[op].changes) })
	}
}

func TestGraphRules(t *testing.T) {
	checkChanges(t, `(float32[2] x) => (float32[2] y) <float32[2] k = {1}> { h = Add(x, k) y = Exp(h) }`, []change{
		{"(x, k)=>(y, k)|(float32[2] x)=>()", "T01"},
		{"[2] x)=>[2] x, float32[2] x)", "T02b"},
		{"y = Exp(h)=>h = Neg(h) y = Exp(h)", "T06e"},
		{"h = Add(x, k) y = Exp(h)=>y = Exp(h) h = Add(x, k)", "REQ-FO-000"},
		{"Exp(h)=>Exp(h) d = Abs(h)", "R2"},
		{"Exp(h)=>Add(h, lost)", "graph.connected"},
		{"(x, k)=>(x, x)", "graph.unread"},
		{"(x, k)=>(k, k)", "graph.unread"},
		{"Exp=>Sin", "R3"},
		{"Exp=>vendor.Exp", "R3"},
		{"Exp=>Erf", "unspecified R3"},
		{"Exp=>RandomUniformLike", "REQ-OP-010, R3"},
		{"Exp=>SoftmaxCrossEntropyLoss", "REQ-OP-020"},
		{"Exp=>Exp<base = 2>", "undecided REQ-FO-000"},
		{"float32[2] y=>y", "GR2"},
		{"[2] y=>[3] y", "REQ-FO-000"},
		{"float32[2] y=>float16[2] y", "REQ-FO-000"},
		// The nodes after one that cannot be typed are still checked, from what the model declares.
		{"Add(x, k)=>Warp(x, k)|{1}=>{1}, float32[3] h|Exp(h)=>Add(h, k)", "R3, Add.shapes"},
	})
}

func TestFunctionsStandForTheirNodes(t *testing.T) {
	checkChanges(t, `(float32[2] x) => (float32[2] y) { h = local.F<slope = 0.5>(x) y = local.F<slope = 0.1>(h) }
		F (p) => (r) { q = LeakyRelu<alpha = @slope>(p) r = Tanh(q) }`, []change{
		{"<slope = 0.1>=>", "LeakyRelu.R1"},
		{"Tanh=>Sin", "R3"},
		{"Tanh(q)=>local.F(q)", "graph.functions, R3"},
		{"(h)=>(h, h)", "R1"},
	})
}

func TestVersionsAndSparseTensors(t *testing.T) {
	softmax := operatorCases["Softmax"].conforming
	for opset, want := range map[int]string{11: "REQ-OP-030", 13: "", 25: "", 99: "undecided REQ-FO-000"} {
		if got := summary(t, onnxtest.Model(t, opset, softmax)); got != want {
			t.Errorf("at opset %d: got %q, want %q", opset, got, want)
		}
	}
	narrowSum := `(int8[2] x) => (int8[2] y) { y = Add(x, x) }`
	for opset, want := range map[int]string{13: "REQ-FO-000", 14: ""} {
		if got := summary(t, onnxtest.Model(t, opset, narrowSum)); got != want {
			t.Errorf("bytes added at opset %d: got %q, want %q", opset, got, want)
		}
	}
	model := onnxtest.Model(t, 21, `() => (float32[1] y) <float32[1] x = {1}, int64[1] at = {0}> { y = Exp(x) }`)
	stored := model.Graph.Initializer
	model.Graph.Initializer = nil
	model.Graph.SparseInitializer = []*onnxpb.SparseTensorProto{{Values: stored[0], Indices: stored[1],
		Dims: []int64{1}}}
	if got := summary(t, model); got != "GR1" {
		t.Errorf("with a sparse weight: got %q", got)
	}
}

func FuzzCheck(f *testing.F) {
	for _, op := range slices.Sorted(maps.Keys(operatorCases)) {
		f.Add(onnxtest.Bytes(onnxtest.Model(f, 21, operatorCases[op].conforming)))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		if file, err := onnx.Parse(data, ""); err == nil {
			if _, err := Check(file, onnx.Options{}); errors.Is(err, fault.ErrInternal) {
				t.Fatal(err)
			}
		}
	})
}
