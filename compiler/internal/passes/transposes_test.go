package passes_test

import (
	"testing"

	"github.com/belay/belay/internal/golden"
)

// Pieces of graph text.
const (
	nhwc = "Transpose<Perm=[0,2,3,1]>"
	nchw = "Transpose<Perm=[0,3,1,2]>"
	swap = "Transpose<Perm=[1,0]>"
	conv = "Conv<Strides=[1,1], Dilations=[1,1], Pads=[0,0,0,0], Groups=1>"
)

// between returns the graph that applies nodes, from %t to %u, between two transposes that undo each other.
func between(inputs, nodes string) string {
	return "graph(%x: float32[2,3,4,5]" + inputs +
		") { %t = " + nhwc + "(%x)\n" + nodes + "\n%y = " + nchw + "(%u) return %y }"
}

// The first cases are the classes of fault that other transpose optimisers have had.
func TestTransposes(t *testing.T) {
	checkRewrites(t, "transposes", golden.Tolerance{}, []rewriteCase{
		{"a cancelled pair is an output", `graph(%x: float32[2,3]) {
			%t = ` + swap + `(%x) %y = ` + swap + `(%t) return "y": %y, "t": %t, "again": %t }`, "Transpose"},
		{"outputs that are an input and a constant", `graph(%x: float32[2,3]) {
			%t = ` + swap + `(%x) %y = ` + swap + `(%t) return "x": %x, "k": float32[2]{1,2}, "y": %y }`, ""},
		{"one Transpose on both sides", between("", `%u = Mul(%t, %t)`), "Mul"},
		{"a shared constant", `graph(%x: float32[1,3,3,3]) { const %k = float32[3]{2,-0.5,3}
			%t = ` + nhwc + `(%x) %u = Mul(%t, %k) %a = ` + nchw + `(%u) %b = Mul(%x, %k) return %a, %b }`, "Mul Mul"},
		{"shared pads", `graph(%x: float32[2,3]) { const %p = int64[4]{1,0,2,0}
			%t = ` + swap + `(%x) %u = Pad(%t, %p) %a = ` + swap + `(%u) %b = Pad(%x, %p) return %a, %b }`, "Pad Pad"},
		{"a producer with a second reader", `graph(%x: float32[2,3]) {
			%e = Exp(%x) %t = ` + swap + `(%e) %n = Neg(%e) return %t, %n }`, "Exp Transpose Neg"},
		{"a computed operand of lower rank", between(", %v: float32[3]", `%u = Add(%t, %v)`), "Reshape Add"},
		{"a constant operand of lower rank",
			between("", `%u = Sub(float32[5,3]{1,2,3,4,5,6,7,8,9,10,11,12,13,14,15}, %t)`),
			"Sub"},
		{"a matrix operand of lower rank", between(", %v: float32[5,3]", `%u = Add(%t, %v)`), "Transpose Reshape Add"},
		{"the transposed operand has the lower rank", `graph(%x: float32[2,3], %z: float32[4,3,2]) {
			%t = ` + swap + `(%x) %y = Add(%t, %z) return %y }`, "Transpose Add"},
		{"Concat's axis", between("", `%n = Neg(%t) %u = Concat<Axis=3>(%t, %n)`), "Neg Concat"},
		{"order of composition", `graph(%x: float32[3,3,3]) {
			%t = Transpose<Perm=[2,1,0]>(%x) %y = Transpose<Perm=[1,0,2]>(%t) return %y }`, "Transpose"},
		{"per-axis quantisation", between("", `%q = Quantize<To=int8>(%t, float32[3]{0.5,2,0.125}, int8[3]{1,2,3})
			%u = Dequantize<To=float32>(%q, float32[3]{0.5,2,0.125}, int8[3]{1,2,3})`), "Quantize Dequantize"},
		{"axes as a constant operand", between("", `%u = ReduceSum<KeepDims=true>(%t, int64[2]{1,-2})`), "ReduceSum"},
		{"axes as a computed operand", `graph(%x: float32[2,3], %b: bool[1]) { %a = Cast<To=int64>(%b)
			%t = ` + swap + `(%x) %u = Cumulate(%t, %a) %y = ` + swap + `(%u) return %y }`,
			"Cast Transpose Cumulate Transpose"},
		{"a reader inside a body", `graph(%x: float32[2,3], %c: bool[]) {
			%t = ` + swap + `(%x) %u = Neg(%t) %y = ` + swap + `(%u)
			%z = If(%c) () { %a = Abs(%u) return %a } () { return %u } return %y, %z }`, "Neg Transpose Abs If"},
		{"a pair inside a loop",
			`graph(%x: float32[2,3]) { %y = Loop(int64[]{3}, _, %x) (%i: int64[], %s: float32[2,3]) {
			%t = ` + swap + `(%s) %u = Sin(%t) %v = ` + swap + `(%u) return bool[]{1}, %v } return %y }`, "Sin Loop"},
		{"open sizes after a move",
			`graph(%x: float32[n,m,4]) { %t = Transpose<Perm=[1,2,0]>(%x) %u = Relu(%t) %s = Shape(%u)
			%y = Transpose<Perm=[2,0,1]>(%u) return %y, %s }`, "Relu Shape Gather"},
		{"a diamond", between("", `%a = Exp(%t) %b = Neg(%t) %c = Add(%a, %b) %u = Mul(%c, %a)`), "Exp Neg Add Mul"},
		{"a sum whose terms would be reordered", between("", `%u = ReduceSum<KeepDims=true>(%t, int64[2]{2,3})`),
			"Transpose ReduceSum Reshape"},
		{"a maximum, whose order is free", between("", `%u = ReduceMax<KeepDims=true>(%t, int64[2]{2,3})`),
			"ReduceMax"},
		{"a Reshape that flattens", between("", `%f = Reshape(%t, int64[2]{2,60}) %s = Softmax<Axis=1>(%f)
			%u = Reshape(%s, int64[4]{2,4,5,3})`), "Transpose Reshape Softmax Reshape Transpose"},
		{"the identity before a product", `graph(%a: float32[3,3], %b: float32[3,3]) {
			%t = Transpose<Perm=[0,1]>(%a) %y = MatMul(%t, %b) return %y }`, "MatMul"},
		{"no swap before a product", `graph(%a: float32[3,3,3], %b: float32[3,3,3]) {
			%t = Transpose<Perm=[2,0,1]>(%a) %y = MatMul(%t, %b) return %y }`, "Transpose MatMul"},
		{"quantised groups stay whole", `graph(%x: float32[1,4,5,2], %w: float32[2,2,1,1]) {
			%q = Quantize<To=int8>(%x, float32[]{0.1}) %d = Dequantize<To=float32>(%q, float32[]{0.1})
			%t = ` + nchw + `(%d) %y = ` + conv + `(%t, %w) return %y }`, "Quantize Transpose Dequantize Conv"},

		{"Split", between("", `%a = Slice(%t, int64[1]{0}, int64[1]{1}, int64[1]{3})
			%b = Slice(%t, int64[1]{1}, int64[1]{3}, int64[1]{-1}) %u = Mul(%a, %b)`), "Slice Slice Mul"},
		{"Slice with no axes", between("", `%u = Slice(%t, int64[2]{0,3}, int64[2]{2,0}, _, int64[2]{1,-1})`), "Slice"},
		{"Softmax", between("", `%u = Softmax<Axis=3>(%t)`), "Softmax"},
		{"Resize", between("", `%u = Resize<Mode="linear", Coordinates="half_pixel">(%t, _, float32[4]{1,2,1.5,1})`),
			"Resize"},
		{"a mean that drops axes", `graph(%x: float32[2,3,4,5]) {
			%t = ` + nhwc + `(%x) %y = ReduceMean(%t, int64[2]{1,2}) return %y }`, "ReduceMean"},
		{"axes of size 1 come and go",
			`graph(%x: float32[n,3,1,5]) { %t = ` + nhwc + `(%x) %s = Squeeze(%t, int64[1]{1})
			%r = Relu(%s) %u = Unsqueeze(%r, int64[1]{1}) %y = ` + nchw + `(%u) return %y }`, "Squeeze Relu Unsqueeze"},
		{"a stack of branches", `graph(%x: float32[2,3], %z: float32[2,3]) { %s = ` + swap + `(%x) %t = ` + swap + `(%z)
			%a = Unsqueeze(%s, int64[1]{2}) %b = Unsqueeze(%t, int64[1]{2}) %y = Concat<Axis=2>(%a, %b) return %y }`,
			"Reshape Reshape Concat Transpose"},
		{"branches that drop an axis", `graph(%x: float32[2,3,4], %z: float32[2,3,4]) {
			%s = Transpose<Perm=[1,0,2]>(%x) %t = Transpose<Perm=[1,0,2]>(%z) %a = Gather<Axis=2>(%s, int64[]{1})
			%b = ReduceSum(%t, int64[1]{2}) %c = Add(%a, %b) %y = ` + swap + `(%c) return %y }`,
			"Gather ReduceSum Add"},
		{"computed pads", between(", %b: bool[8]", `%p = Cast<To=int64>(%b) %u = Pad(%t, %p)`), "Cast Gather Pad"},
		{"Expand", between("", `%m = ReduceMax<KeepDims=true>(%t, int64[1]{1}) %u = Expand(%m, int64[4]{1,6,5,1})`),
			"ReduceMax Expand"},
		{"a swap before a product", `graph(%a: float32[2,4,3], %b: float32[2,5,3]) {
			%t = Transpose<Perm=[0,2,1]>(%b) %y = MatMul(%a, %t) return %y }`, "MatMul"},
		{"a product of transposes, transposed", `graph(%a: float32[4,3], %b: float32[5,4]) { %s = ` + swap + `(%a)
			%t = ` + swap + `(%b)
			%p = MatMul(%s, %t, float32[5]{1,2,3,4,5}) %y = ` + swap + `(%p) return %y }`, "MatMul"},
		{"batch axes of a product", `graph(%a: float32[2,3,4,5], %b: float32[5,2]) { %t = Transpose<Perm=[2,0,1,3]>(%a)
			%p = MatMul(%t, %b) %y = Transpose<Perm=[1,2,0,3]>(%p) return %y }`, "MatMul"},
		{"a dense layer over channels", between(", %w: float32[3,2]", `%u = MatMul(%t, %w, float32[2]{1,2})`),
			"Reshape MatMul Reshape"},
		{"two are lifted into one", `graph(%x: float32[2,3]) {
			%a = Exp(%x) %b = Neg(%x) %s = ` + swap + `(%a) %t = ` + swap + `(%b) return %s, %t }`,
			"Transpose Exp Neg"},
		{"one is not sunk into three",
			`graph(%x: float32[2,3]) { %t = ` + swap + `(%x) %u = Relu(%t) %y = ` + swap + `(%u)
			%a = Exp(%u) %b = Neg(%u) %c = Abs(%u) return %y, %a, %b, %c }`, "Relu Transpose Exp Neg Abs"},
		{"an NHWC network", `graph(%x: float32[2,6,6,3], %w: float32[3,3,1,1], %k: float32[3]) {
			%n = Mul(%x, float32[3]{1,2,3}) %t1 = ` + nchw + `(%n) %c1 = ` + conv + `(%t1, %w) %e1 = Elu<Alpha=1>(%c1)
			%b1 = ` + nhwc + `(%e1)
			%r = Relu(%b1) %p = Pad(%r, int64[8]{0,1,1,0,0,0,0,0}) %t2 = ` + nchw + `(%p) %c2 = ` + conv + `(%t2, %w)
			%b2 = ` + nhwc + `(%c2)
			%m = ReduceMean(%b2, int64[2]{1,2}) %g = Reshape(%m, int64[4]{2,1,1,3}) %s = Mul(%b2, %g) %a = Add(%s, %p)
			%t3 = ` + nchw + `(%a) %c3 = ` + conv + `(%t3, %w) %y = ` + nhwc + `(%c3) return %y }`,
			"Mul Transpose Conv Elu Relu Pad Conv ReduceMean Reshape Mul Add Conv Transpose"},
	})
}
