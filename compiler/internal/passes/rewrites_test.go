package passes_test

import (
	"testing"

	"github.com/belay/belay/internal/golden"
	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/internal/ops"
	"github.com/belay/belay/tensor"
)

func TestCommonSubexpressions(t *testing.T) {
	checkRewrites(t, "cse", golden.Tolerance{}, []rewriteCase{
		{"chains with equal constants", `graph(%x: float32[2]) { %a = Add(%x, float32[]{1}) %b = Add(%x, float32[]{1})
			%c = Exp(%a) %d = Exp(%b) return "c": %c, "d": %d }`, "Add Exp"},
		{"zeros of two signs", `graph(%x: float32[2]) {
			%a = Mul(%x, float32[]{0}) %b = Mul(%x, float32[]{-0}) return %a, %b }`, "Mul Mul"},
		{"constants of two shapes", `graph(%x: float32[2]) {
			%a = Mul(%x, float32[]{2}) %b = Mul(%x, float32[1,1]{2}) return %a, %b }`, "Mul Mul"},
		{"other attributes", `graph(%x: float32[2]) { %a = Elu<Alpha=1>(%x) %b = Elu<Alpha=2>(%x) return %a, %b }`,
			"Elu Elu"},
		{"random numbers", `graph() { %a = Random(int64[1]{2}) %b = Random(int64[1]{2}) return %a, %b }`,
			"Random Random"},
		{"a body reuses what is outside", `graph(%x: float32[2], %c: bool[]) { %e = Exp(%x)
			%y = If(%c) () { %a = Exp(%x) return %a } () { return %x } return %e, %y }`, "Exp If"},
		{"nothing reuses what is in a body", `graph(%x: float32[2], %c: bool[]) {
			%y = If(%c) () { %a = Exp(%x) return %a } () { %b = Exp(%x) return %b } %e = Exp(%x) return %e, %y }`,
			"Exp Exp If Exp"},
	})
}

func TestDeadCode(t *testing.T) {
	checkRewrites(t, "dce", golden.Tolerance{}, []rewriteCase{
		{"a capture is a use",
			`graph(%x: float32[2], %c: bool[], %unread: int8[]) { %e = Exp(%x) %d = Neg(%x) %f = Abs(%d)
			%y = If(%c) () { return %e } () { return %x } return %y }`, "Exp If"},
	})
}

func TestFolding(t *testing.T) {
	checkRewrites(t, "fold", golden.Tolerance{}, []rewriteCase{
		{"a chain", `graph(%x: float32[2]) { %a = Exp(float32[2]{1,2}) %b = Neg(%a) %y = Add(%x, %b) return %y, %b }`,
			"Add"},
		{"a small weight stays quantised", `graph() {
			%y = Dequantize<To=float32>(int8[3,3]{1,2,3,4,5,6,7,8,9}, float32[]{0.5}) return %y }`, "Dequantize"},
		{"quantised scales", `graph() { %y = Dequantize<To=float32>(int8[4]{2,2,4,4}, float32[]{0.5}) return %y }`, ""},
		{"a broadcast stays", `graph() { %y = Expand(float32[]{1}, int64[2]{1000,1000}) return %y }`, "Expand"},
		{"a loop that reads only outer values", `graph(%x: float32[2]) {
			%y = Loop(int64[]{2}, _, float32[2]{0,1}) (%i: int64[], %s: float32[2]) { %k = Neg(float32[]{2})
			%a = Mul(%x, %k) %b = Add(%s, %a) return bool[]{1}, %b } return %y }`, "Mul Add Loop"},
		{"a settled branch", `graph(%x: float32[2]) { %c = Less(float32[]{1}, float32[]{2})
			%y = If(%c) () { %a = Exp(%x) return %a } () { %b = Neg(%x) return %b } return %y }`, "Exp"},
	})
}

func TestFoldingDoesNotGrowWeights(t *testing.T) {
	swapped := ops.Transpose{Perm: []int{1, 0}}
	for want, outputs := range map[string]func(b *ir.Builder, w *ir.Value) []*ir.Value{
		"":          func(b *ir.Builder, w *ir.Value) []*ir.Value { return b.Emit(ops.Neg, b.Add(swapped, w)) },
		"Transpose": func(b *ir.Builder, w *ir.Value) []*ir.Value { return []*ir.Value{w, b.Add(swapped, w)} },
		"Dequantize": func(b *ir.Builder, w *ir.Value) []*ir.Value {
			return b.Emit(ops.Dequantize{To: tensor.Float32}, w, ir.Scalar(tensor.Float32, 2))
		},
	} {
		g, err := ir.Build(func(b *ir.Builder) {
			for _, v := range outputs(b, ir.Const(tensor.New(tensor.Int8, 2048, 2048))) {
				b.Output("", v)
			}
		})
		if err != nil {
			t.Fatal(err)
		}
		if got := operators(run(t, g, "fold")); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestSimplify(t *testing.T) {
	padded := func(pad, reader string) string {
		return `graph(%x: float32[1,2,5,5], %w: float32[2,2,3,3]) { %p = ` + pad + ` %y = ` + reader + ` return %y }`
	}
	const pads, convolved = "int64[8]{0,0,1,0,0,0,2,1}", conv + "(%p, %w)"
	checkRewrites(t, "simplify", golden.Tolerance{}, []rewriteCase{
		{"nodes that change nothing",
			`graph(%x: float32[n,3]) { %a = Cast<To=float32>(%x) %b = Reshape(%a, int64[2]{0,-1})
			%c = Expand(%b, int64[1]{3}) %d = Tile(%c, int64[2]{1,1}) %e = Pad(%d, int64[4]{0,0,0,0}) %f = Concat(%e)
			%g = Slice(%f, int64[1]{0}, int64[1]{9}, int64[1]{1}) return %g }`, ""},
		{"a reversal",
			`graph(%x: float32[3]) { %y = Slice(%x, int64[1]{-1}, int64[1]{-9}, _, int64[1]{-1}) return %y }`,
			"Slice"},
		{"a Pad that shifts", `graph(%x: float32[3]) { %y = Pad(%x, int64[2]{1,-1}) return %y }`, "Pad"},
		{"a cast through float64", `graph(%x: float32[9]) { %a = Cast<To=float64>(%x)
			%y = Cast<To=float32>(%a) return %y }`, ""},
		{"a cast through float16", `graph(%x: float32[9]) { %a = Cast<To=float16>(%x)
			%y = Cast<To=float32>(%a) return %y }`, "Cast Cast"},
		{"a cast through int4", `graph(%x: int64[9]) { %a = Cast<To=int4>(%x) %y = Cast<To=int64>(%a) return %y }`,
			"Cast Cast"},
		{"adding zero", `graph(%x: float32[9]) { %y = Add(%x, float32[]{0}) return %y }`, "Add"},
		{"a chain of reshapes",
			`graph(%x: float32[n,4,6]) { %a = Reshape(%x, int64[2]{0,-1}) %b = Unsqueeze(%a, int64[1]{0})
			%y = Reshape(%b, int64[4]{0,0,2,12}) return %y }`, "Reshape"},
		{"reshapes that undo each other", `graph(%x: float32[n,m]) {
			%a = Unsqueeze(%x, int64[1]{1}) %y = Squeeze(%a, int64[1]{1}) return %y }`, ""},
		{"reshapes of nothing", `graph(%x: float32[3,0]) {
			%a = Unsqueeze(%x, int64[1]{0}) %y = Reshape<AllowZero=true>(%a, int64[2]{0,5}) return %y }`, "Reshape"},
		{"an empty operand of Concat", `graph(%x: float32[2,3], %e: float32[2,0]) {
			%y = Concat<Axis=1>(%e, %x) return %y }`, ""},
		{"zeros before Conv", padded("Pad(%x, "+pads+", float32[]{0})", convolved), "Conv"},
		{"negative zeros before Conv", padded("Pad(%x, "+pads+", float32[]{-0})", convolved), "Pad Conv"},
		{"edges before Conv", padded(`Pad<Mode="edge">(%x, `+pads+")", convolved), "Pad Conv"},
		{"a padded batch", padded("Pad(%x, int64[8]{1,0,1,0,0,0,0,0})", convolved), "Pad Conv"},
		{"a crop before Conv", padded("Pad(%x, int64[8]{0,0,-1,0,0,0,0,0})", convolved), "Pad Conv"},
		{"zeros before MaxPool", padded("Pad(%x, "+pads+")",
			"MaxPool<Strides=[1,1], Dilations=[1,1], Pads=[0,0,0,0], Kernel=[3,3]>(%p)"), "Pad MaxPool"},
	})
}

func TestBatchNormFolding(t *testing.T) {
	normalized := func(x, nodes, variance, outputs string) string {
		return `graph(%x: float32` + x + `) { ` + nodes + ` %y = BatchNorm<Epsilon=0.001>(%p, float32[4]{1,-2,0.5,3},
			float32[4]{1,2,3,4}, float32[4]{-1,0,1,2}, float32[4]{1,4,0.25,` + variance + `}) return ` + outputs + ` }`
	}
	const eight, image = "{1,-2,3,4,-5,6,7,8}", "[1,2,3,3]"
	const convolved = conv + "(%x, float32[4,2,1,1]" + eight + ", float32[4]{4,3,2,1})"
	checkRewrites(t, "fold-batchnorm", golden.Tolerance{MaxError: 1e-6}, []rewriteCase{
		{"Conv", normalized(image, "%p = "+convolved, "9.8e7", "%y"), "Conv"},
		{"Conv and a bias of its own", normalized(image, "%c = "+convolved+" %p = Add(float32[4,1,1]{1,2,3,4}, %c)",
			"1",
			"%y"), "Conv"},
		{"an Add along the width", normalized("[1,2,4,4]", "%c = "+convolved+" %p = Add(%c, float32[4]{1,2,3,4})",
			"1", "%y"),
			"Conv Add BatchNorm"},
		{"grouped ConvTranspose", normalized("[1,4,3,3]",
			`%p = ConvTranspose<Strides=[2,2], Dilations=[1,1], Pads=[0,0,0,0], Groups=2>(%x,
			float32[4,2,1,2]{1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16})`, "1", "%y"), "ConvTranspose"},
		{"MatMul", normalized("[3,2]", "%p = MatMul(%x, float32[2,4]"+eight+", float32[]{2})", "1", "%y"), "MatMul"},
		{"MatMul by a transpose", normalized("[3,2]", "%p = MatMul<TransposeB=true>(%x, float32[4,2]"+eight+")",
			"1", "%y"),
			"MatMul"},
		{"MatMul whose rows are the channels", normalized("[3,4,2]", "%p = MatMul(%x, float32[2,4]"+eight+")",
			"1", "%y"),
			"MatMul BatchNorm"},
		{"a second reader", normalized(image, "%p = "+convolved, "1", "%y, %p"), "Conv BatchNorm"},
		{"a factor that is infinite", normalized(image, "%p = "+convolved, "-0.001", "%y"), "Conv BatchNorm"},
	})
}
