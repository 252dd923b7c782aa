package repair_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/testing/protocmp"

	"github.com/belay/belay/compiler/internal/onnx"
	"github.com/belay/belay/compiler/internal/repair"
	"github.com/belay/belay/internal/fault"
	"github.com/belay/belay/internal/onnxpb"
	"github.com/belay/belay/internal/onnxtest"
)

var repairs = []struct {
	name, model, want string
	kinds             []repair.Kind
}{
	{
		"input declared twice", `(float32[n] x, float32[n] x) => (y) { y = Add(x, x) }`,
		`(float32[n] x) => (y) { y = Add(x, x) }`, []repair.Kind{repair.RepeatedInput},
	},
	{
		"weight stored twice", `(x) => (y) <float32[2] w = {1, 2}, float32[2] w = {1, 2}> { y = Add(x, w) }`,
		`(x) => (y) <float32[2] w = {1, 2}> { y = Add(x, w) }`, []repair.Kind{repair.RepeatedWeight},
	},
	{
		"Constant that repeats a weight",
		`(x) => (y) <float32[] w = {1}> { w = Constant<value = float32[] v = {1}>() y = Add(x, w) }`,
		`(x) => (y) <float32[] w = {1}> { y = Add(x, w) }`, []repair.Kind{repair.RepeatedNode},
	},
	{
		"chain emitted twice",
		`(x) => (y) { a = F<p = 1, q = 2>(x) b = G(a) a = F<q = 2, p = 1>(x) b = G(a) y = H(b, b) }`,
		`(x) => (y) { a = F<p = 1, q = 2>(x) b = G(a) y = H(b, b) }`,
		[]repair.Kind{repair.RepeatedNode, repair.RepeatedNode},
	},
	{
		"equal nodes whose operand has changed", `(x) => (a) { a = F(x) a = G(a) a = G(a) }`,
		`(x) => (a) { a_1 = F(x) a_2 = G(a_1) a = G(a_2) }`, []repair.Kind{repair.SeveralWriters},
	},
	{
		"equal random nodes", `(x) => (y) { r = RandomNormalLike(x) a = F(r) r = RandomNormalLike(x) y = G(a, r) }`,
		`(x) => (y) { r = RandomNormalLike(x) a = F(r) r_1 = RandomNormalLike(x) y = G(a, r_1) }`,
		[]repair.Kind{repair.SeveralWriters},
	},
	{
		"first writer read twice, fresh name taken, hint dropped",
		`(x) => (y) <float32[2] a, float32[2] a_1> { a = F(x) a_1 = G(a, a) a = H(a_1) y = F(a) }`,
		`(x) => (y) <float32[2] a_1> { a = F(x) a_1 = G(a, a) a_2 = H(a_1) y = F(a_2) }`,
		[]repair.Kind{repair.SeveralWriters},
	},
	{
		"input updated in place", `(x) => (y) { x = F(x) y = G(x) }`,
		`(x) => (y) { x_1 = F(x) y = G(x_1) }`, []repair.Kind{repair.SeveralWriters},
	},
	{
		"results that nothing reads", `(x) => (y) { a, mask = Dropout(x) y, mask = Dropout(a) }`,
		`(x) => (y) { a, mask = Dropout(x) y, mask_1 = Dropout(a) }`, []repair.Kind{repair.SeveralWriters},
	},
	{
		"reused name read in a branch",
		`(x) => (y) { a = F(x) a = G(a) y = If<then_branch = () => (t) { t = H(a) }>(x) }`,
		`(x) => (y) { a = F(x) a_1 = G(a) y = If<then_branch = () => (t) { t = H(a_1) }>(x) }`,
		[]repair.Kind{repair.SeveralWriters},
	},
	{
		"reused name in a function", `(x) => (y) { y = local.F(x) } F (p) => (q) { q = G(p) q = H(q) }`,
		`(x) => (y) { y = local.F(x) } F (p) => (q) { q_1 = G(p) q = H(q_1) }`, []repair.Kind{repair.SeveralWriters},
	},
	{
		"producer late for a branch", `(x) => (y) { y = If<then_branch = () => (t) { t = H(a) }>(x) a = F(x) }`,
		`(x) => (y) { a = F(x) y = If<then_branch = () => (t) { t = H(a) }>(x) }`, []repair.Kind{repair.Unsorted},
	},
	{
		"late constant beside a reused name", `(x) => (y) { a = F(x) a = G(a, k) y = H(a) k = Constant() }`,
		`(x) => (y) { a = F(x) k = Constant() a_1 = G(a, k) y = H(a_1) }`,
		[]repair.Kind{repair.SeveralWriters, repair.Unsorted},
	},
	{
		"input hidden two levels down",
		`(x) => (y) { y = Loop<body = (s) => (t) { t = Loop<body = (x) => (x) <float32[1] x> {}>(x, s) }>(x) }`,
		`(x) => (y) { y = Loop<body = (s) => (t) { t = Loop<body = (x_1) => (x_1) <float32[1] x_1> {}>(x, s) }>(x) }`,
		[]repair.Kind{repair.Shadowing},
	},
	{
		"outer value updated in a branch", `(x) => (y) { y = If<then_branch = () => (x) { x = F(x) }>(x) }`,
		`(x) => (y) { y = If<then_branch = () => (x_1) { x_1 = F(x) }>(x) }`, []repair.Kind{repair.Shadowing},
	},
	{
		"shadowing that sorting brings about", `(x) => (y) { y = Loop<body = (a) => (t) { t = F(a) }>(a) a = G(x) }`,
		`(x) => (y) { a = G(x) y = Loop<body = (a_1) => (t) { t = F(a_1) }>(a) }`,
		[]repair.Kind{repair.Unsorted, repair.Shadowing},
	},
	{
		"node name repeated", `(x) => (y) { [n] a = F(x) [n] y = G(a) }`,
		`(x) => (y) { [n] a = F(x) [n_1] y = G(a) }`, []repair.Kind{repair.RepeatedNodeName},
	},
}

func TestRepairs(t *testing.T) {
	for _, c := range repairs {
		t.Run(c.name, func(t *testing.T) {
			m := onnxtest.Model(t, 17, c.model)
			made, err := repair.Model(m, repair.Options{Tensor: (&onnx.File{}).Tensor})
			if err != nil {
				t.Fatal(err)
			}
			if diff := cmp.Diff(onnxtest.Model(t, 17, c.want), m, protocmp.Transform()); diff != "" {
				t.Errorf("(-want +got)\n%s", diff)
			}
			if !slices.EqualFunc(made, c.kinds, func(r repair.Repair, k repair.Kind) bool { return r.Kind == k }) {
				t.Errorf("made %v, want %v", made, c.kinds)
			}
			if _, err := repair.Model(m, repair.Options{Strict: true}); err != nil {
				t.Errorf("the repaired model needs more: %v", err)
			}
			_, err = repair.Model(onnxtest.Model(t, 17, c.model),
				repair.Options{Strict: true, Tensor: (&onnx.File{}).Tensor})
			if !errors.Is(err, fault.ErrInvalid) || !strings.Contains(err.Error(), fmt.Sprintf("%q", made[0].Name)) {
				t.Errorf("strict: got %v, want a refusal that names %q", err, made[0].Name)
			}
		})
	}
}

func TestValidModelsAreLeftAlone(t *testing.T) {
	for _, text := range []string{
		`(x, w) => (x, w, y, y) <float32[] w = {1}> { y, "" = F(x, "", w) }`,
		`(x) => (y) { y = If<then_branch = () => (t) { t = F(x) }, else_branch = () => (t) { t = G(x) }>(x) }`,
		`(x) => (t) { y = If<then_branch = () => (y, t) { y, t = F(x) }>(x) t = G(y) }`,
	} {
		m := onnxtest.Model(t, 17, text)
		if _, err := repair.Model(m, repair.Options{Strict: true}); err != nil ||
			!proto.Equal(m, onnxtest.Model(t, 17, text)) {
			t.Errorf("%s: changed, or refused with %v", text, err)
		}
	}
}

var refusals = []struct {
	name, model string
	mentions    []string
}{
	{"inputs of two shapes", `(float32[2] x, float32[3] x) => (x) {}`, []string{`"x"`, "float32[2]", "float32[3]"}},
	{"inputs of two types", `(float32[2] x, int32[2] x) => (x) {}`, []string{`"x"`, "int32[2]"}},
	{"weights that differ", `() => (w) <float32[] w = {0.0}, float32[] w = {-0.0}> {}`, []string{`"w"`}},
	{"weight overwritten unread", `(x) => (y) <float32[] w = {1}> { [f] w = F(x) y = G(w) }`, []string{"initializer",
		`"f"`}},
	{"parallel branches", `(x) => (y) { [f] a = F(x) [g] a = G(x) y = H(a, a) }`, []string{`"a"`, `"f"`, `"g"`}},
	{"attributes that differ", `(x) => (a) { a = F<p = 0.0>(x) a = F<p = -0.0>(x) }`, []string{`"a"`, "#0", "#1"}},
	{"one node, one name twice", `(x) => (y) { a, a = Split(x) y = F(a) }`, []string{`"a"`}},
	{"skip link", `(x) => (y) { [f] a = F(x) [g] a = G(a) [h] a = H(a) b = F(a) y = G(a, b) }`, []string{`"f"`, `"g"`,
		`"h"`}},
	{"skip link to an output", `(x) => (a, y) { a = F(x) a = G(a) y = H(a) }`, []string{`"a"`, "outputs"}},
	{"skip link in a branch", `(x) => (y) { a = F(x) a = G(a) y = If<g = () => (t) { t = H(a) }>(a) }`,
		[]string{`"a"`}},
	{"last writer unread", `(x) => (y) { a = F(x) y = G(a) a = H(x) }`, []string{`"a"`}},
	{"read before both writers", `(x) => (y) { b = F(a) a = G(x) c = F(a) a = H(x) y = G(a, b, c) }`, []string{`"a"`}},
	{"order not to be trusted", `(x) => (y) { y = G(b, c) a = F(x) b = G(a) a = H(x) c = F(a) }`, []string{`"a"`,
		"out of order"}},
	{"body inputs of one name", `(x) => (y) { y = Loop<body = (s, s) => (t) { t = F(s) }>(x) }`,
		[]string{`"s"`, "body"}},
	{"inner or outer", `(x) => (y) { y = If<g = () => (t) { t = F(x) x = G() }>(x) }`, []string{`"x"`}},
	{"cycle", `(x) => (y) { a = F(x, b) b = G(a) y = H(b) }`, []string{"cycle", `"a"`, `"b"`}},
	{"node that reads itself", `(x) => (a) { a = F(a) }`, []string{"cycle", `"a"`}},
	{"cycle through a branch", `(x) => (y) { y = If<g = () => (t) { t = F(y) }>(x) }`, []string{"cycle", `"y"`}},
	{"lost operand", `(x) => (y) { [f] y = F(lost) }`, []string{`"lost"`, `"f"`}},
	{"lost output", `(x) => (lost) {}`, []string{`"lost"`}},
	{"value of a sibling", `(x) => (y) { y = If<g = () => (t) { t = F(x) }, h = () => (u) { u = F(t) }>(x) }`,
		[]string{`"t"`}},
}

func TestRefusals(t *testing.T) {
	for _, c := range refusals {
		t.Run(c.name, func(t *testing.T) {
			_, err := repair.Model(onnxtest.Model(t, 17, c.model), repair.Options{})
			if !errors.Is(err, fault.ErrInvalid) {
				t.Fatalf("got %v, want a refusal", err)
			}
			for _, word := range c.mentions {
				if !strings.Contains(err.Error(), word) {
					t.Errorf("%q lacks %s", err, word)
				}
			}
		})
	}
}

func TestLastWriterWins(t *testing.T) {
	m := onnxtest.Model(t, 17, `(x) => (y) { a = F(x) a = G(a) y = H(a, a) }`)
	if _, err := repair.Model(m, repair.Options{LastWriterWins: true}); err != nil {
		t.Fatal(err)
	}
	if !proto.Equal(m, onnxtest.Model(t, 17, `(x) => (y) { a = F(x) a_1 = G(a) y = H(a_1, a_1) }`)) {
		t.Errorf("got %v", m)
	}
}

func TestWeightsAreComparedByValue(t *testing.T) {
	m := onnxtest.Model(t, 17, `() => (w) <float32[2] w = {1, 2}, float32[2] w = {0}> {}`)
	m.Graph.Initializer[1].RawData, m.Graph.Initializer[1].FloatData = nil, []float32{1, 2}
	if _, err := repair.Model(m, repair.Options{Tensor: (&onnx.File{}).Tensor}); err != nil {
		t.Error(err)
	}
}

func TestLongChainInReverse(t *testing.T) {
	const length = 50_000
	m := onnxtest.Model(t, 17, fmt.Sprintf(`(v0) => (v%d) {}`, length))
	for i := length; i > 0; i-- {
		m.Graph.Node = append(m.Graph.Node,
			&onnxpb.NodeProto{Input: []string{fmt.Sprint("v", i-1)}, Output: []string{fmt.Sprint("v", i)}})
	}
	want := slices.Clone(m.Graph.Node)
	slices.Reverse(want)
	if _, err := repair.Model(m, repair.Options{}); err != nil || !slices.Equal(m.Graph.Node, want) {
		t.Errorf("not sorted; error %v", err)
	}
}

// FuzzModel checks that whatever is repaired needs no second repair.
func FuzzModel(f *testing.F) {
	seed := func(text string) {
		data, err := proto.Marshal(onnxtest.Model(f, 17, text))
		if err != nil {
			f.Fatal(err)
		}
		f.Add(data)
	}
	for _, c := range repairs {
		seed(c.model)
	}
	for _, c := range refusals {
		seed(c.model)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		file, err := onnx.Parse(data, "")
		if err != nil {
			return
		}
		if _, err := repair.Model(file.Model, repair.Options{Tensor: file.Tensor}); err != nil {
			return
		}
		if _, err := repair.Model(file.Model, repair.Options{Strict: true}); err != nil {
			t.Error(err)
		}
	})
}
