package lowering_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/belay/belay/internal/ops"
	"github.com/belay/belay/lowering"
)

// Lists of the types that T stands for in a case.
const (
	reals    = "float32 float16 bfloat16"
	floats   = reals + " float64"
	signed   = "int8 int16 int32 int64"
	integers = signed + " uint8 uint16 uint32"
	numbers  = floats + " " + integers
	anything = numbers + " uint64 bool"
	f32      = "float32"
)

// exactCase is a snippet that an A2 chip runs whole, in each of the types.
type exactCase struct{ types, text string }

// window spells out a window's attributes.
func window(strides, dilations, pads string) string {
	return fmt.Sprintf("Strides=[%s], Dilations=[%s], Pads=[%s]", strides, dilations, pads)
}

var (
	plain2   = window("1,1", "1,1", "0,0,0,0")
	odd1     = window("2", "2", "1,2")
	odd2     = window("2,1", "1,2", "1,0,2,1")
	odd3     = window("1,2,1", "1,1,2", "1,0,1,0,1,1")
	strided1 = window("2", "1", "1,0")
	strided2 = window("2,3", "1,1", "1,0,1,1")
	strided3 = window("2,1,2", "1,1,1", "0,1,1,1,0,0")
	upper2   = window("2,3", "1,1", "0,0,0,0") + `, Padding="same-upper"`
	lower2   = window("2,3", "1,1", "0,0,0,0") + `, Padding="same-lower"`
)

func elementwiseCases() []exactCase {
	cases := []exactCase{
		{integers + " uint64 bool", "Not(T[7])"},
		{numbers + " uint64", "Less(T[3,4], T[4])"},
		{numbers + " uint64", "LessEqual(T[3,4], T[4])"},
		{anything, "%x = Tile(T[3], int64[1]{1})\n%t = Reshape(%x, int64[2]{3,1})\n%y = Equal(%x, %t)\nreturn %y"},
		{anything, "Where(bool[3,1], T[3,4], T[4])"},
		{anything, "Cast<To=float16>(T[9])"},
		{anything, "Cast<To=T>(float32[9])"},
		{anything, "Cast<To=T>(int64[9])"},
		{"int32 uint32", "Bitcast<To=T>(float32[5])"},
		{numbers, "Clip(T[9], T[]{1}, T[]{3})"},
		{numbers, "Clip(T[9], T[]{0})"},
		{numbers, "Clip(T[9], _, T[1]{0})"},
		{numbers, "Clip(T[9], $T[]{3}, $T[]{1})"},
		{floats + " int32", "PRelu(T[2,3,4], T[3,1])"},
		{reals, "PRelu(T[2,3,3], T[3])"},
		{reals, "PRelu(T[2,3], #T[3])"},
		{reals, "PRelu(T[2,3,2,2], T[]{0.5})"},
		{reals, "Selu<Alpha=1.6732632, Beta=1.050701>(T[9])"},
		{"int8 uint8 int16 uint16", "Quantize<To=T>(float32[4,9], $float32[4,1]{0.5,0.01,1,3}, T[4,1])"},
		{"int8 uint8", "Quantize<To=T>($float32[6]{0.25,0.75,1.25,-0.25,-0.75,1000}, float32[]{0.5}, T[]{3})"},
		{"int8 uint8 int16 uint16 int32", "Dequantize<To=float32>(T[4,9], float32[9], T[9])"},
		{"int4 uint4", "Dequantize<To=float16>(T[3]{1,5,7}, float16[3], T[]{2})"},
		{"uint8 uint16 uint32 uint64", "ShiftLeft(T[5], $T[5]{0,1,7,8,70})"},
		{"uint8 uint16 uint32 uint64", "ShiftRight(T[5], $T[5]{0,1,7,8,70})"},
		{numbers, "Pow(T[3,4], $T[4]{0,1,2,3})"},
		{signed, "Div(T[3,4], $T[4]{-1,-7,2,5})"},
		{signed, "Mod(T[3,4], $T[4]{-1,-7,2,5})"},
		{signed, "Rem(T[3,4], $T[4]{-1,-7,2,5})"},
	}
	for _, op := range ops.Unaries {
		if slices.Contains([]ops.Unary{ops.Neg, ops.Abs, ops.Sign, ops.Relu}, op) {
			cases = append(cases, exactCase{numbers, op.Name() + "(T[11])"})
		} else if op != ops.Not {
			cases = append(cases, exactCase{floats, op.Name() + "(T[11])"})
		}
	}
	for _, op := range []string{"Add", "Sub", "Mul", "Max", "Min"} {
		cases = append(cases, exactCase{numbers + " uint64", op + "(T[3,1,4], T[2,4])"})
	}
	for _, op := range []string{"Div", "Mod", "Rem"} {
		cases = append(cases, exactCase{numbers, op + "(T[3,4], $T[4]{1,7,2,100})"})
	}
	for _, op := range []string{"And", "Or", "Xor"} {
		cases = append(cases, exactCase{integers + " uint64 bool", op + "(T[3,4], T[4])"})
	}
	for _, kind := range ops.ActivationKinds {
		cases = append(cases, exactCase{floats, string(kind) + "<Alpha=0.3, Beta=0.6>(T[19])"})
	}
	return cases
}

var layoutCases = []exactCase{
	{anything, "%r = Reshape(T[2,3,4], int64[2]{0,-1})\n%s = Shape(%r)\nreturn %r, %s"},
	{f32, "Reshape<AllowZero=true>(T[3,0], int64[2]{0,5})"},
	{f32, "Reshape<AllowZero=true>(T[3,0], $int64[2]{0,5})"},
	{f32, "Reshape(T[2,6], $int32[3]{0,2,-1})"},
	{anything, "Squeeze(T[1,3,1], int64[1]{-1})"},
	{f32, "Squeeze(T[1,3,1])"},
	{f32, "Squeeze(T[1,3,1], int64[0]{})"},
	{f32, "Squeeze(T[1,3,1], $int32[1]{0})"},
	{anything, "Unsqueeze(T[2,3], int64[2]{-1,1})"},
	{f32, "Unsqueeze(T[2,3], $int64[2]{3,0})"},
	{anything, "Transpose<Perm=[2,0,1]>(T[2,3,4])"},
	{anything, "Expand(T[3,1], int64[3]{2,1,4})"},
	{anything, "Expand(T[2,3,1], $int64[2]{1,4})"},
	{anything, "Tile(T[2,3], $int64[2]{2,3})"},
	{anything, "Concat<Axis=1>(T[2,3], T[2,0]{}, T[2,1])"},
	{anything, "Slice(T[4,5], int64[2]{-1,1}, int64[2]{-100,100}, int64[2]{0,1}, int64[2]{-1,3})"},
	{f32, "Slice(T[4,5], int64[1]{3}, int64[1]{1}, int64[1]{1})"},
	{f32, "Slice(T[4,5], int64[1]{4}, int64[1]{0}, int64[1]{1}, int64[1]{-2})"},
	{f32, "Slice(T[4,5], $int32[1]{1}, $int64[1]{-1})"},
	{anything, "Pad(T[2,3], int64[4]{1,-1,0,2}, T[1])"},
	{f32, "Pad(T[2,3], $int64[4]{1,-1,0,2})"},
	{anything, `Pad<Mode="edge">(T[2,3], int64[4]{1,2,0,1})`},
	{anything, `Pad<Mode="reflect">(T[2,3], int64[4]{1,2,0,1})`},
	{f32, `Pad<Mode="reflect">(T[1,4], int64[4]{2,-1,3,9})`},
	{f32, `Pad<Mode="reflect">(T[3,4], $int64[4]{2,5,0,-1})`},
	{f32, `Pad<Mode="edge">(T[3,4], $int64[4]{-1,5,4,-2})`},
	{f32, `Pad<Mode="wrap">(T[3,4], int64[4]{7,-1,0,5})`},
	{floats + " int16 int32 int64", "Range($T[]{9}, $T[1]{1}, $T[]{-3})"},
	{anything, "Gather<Axis=1>(T[2,4,3], $int64[2,2]{0,-1,3,-4})"},
	{anything, "GatherElements<Axis=1>(T[2,4], $int32[2,2]{0,-1,3,-4})"},
	{anything, "GatherND(T[2,4,3], $int64[2,2]{1,-1,0,2})"},
	{f32, "GatherND<BatchDims=2>(T[2,2,3], $int32[2,2,2,1]{0,1,2,-1,-2,-3,0,1})"},
	{anything, "ScatterElements<Axis=1>(T[2,4], $int64[2,2]{0,-1,3,1}, T[2,2])"},
	{anything, "ScatterND(T[3,4], $int64[2,1]{-1,0}, T[2,4])"},
}

func reductionCases() []exactCase {
	cases := []exactCase{
		{"bool", "ReduceMax(T[9,2], int64[1]{1})"},
		{"bool", "ReduceMin(T[9,2], int64[1]{1})"},
		{f32, "ReduceSum(T[2,3], int64[0]{})"},
		{f32, "ReduceMax(T[2,0], int64[1]{1})"},
		{f32, "ReduceMean<KeepDims=true>(T[2,3,4], $int64[2]{-1,0})"},
		{numbers, "ArgReduce<Axis=1>(T[3,9])"},
		{f32, "ArgReduce<Axis=1, Smallest=true, Last=true, KeepDims=true>($T[2,4]{1,0,0,2,5,5,5,5})"},
		{f32, "ArgReduce<Last=true>(T[9,2])"},
		{numbers, "Cumulate<Exclusive=true, Reverse=true>(T[3,5], $int64[1]{-1})"},
		{floats + " int32", "Cumulate<Product=true>(T[3,5], int32[]{0})"},
		{numbers, "%v, %i = TopK<Axis=1>(T[2,9], int64[1]{3})"},
		{f32, "%v, %i = TopK<Smallest=true>(T[9,2], $int64[1]{4})"},
		{anything, "NonZero(T[3,4])"},
		{floats, "Det(T[2,3,3])"},
		{floats, "Softmax<Axis=1>(T[2,19,3])"},
		{floats, "Softmax<Axis=1, Log=true>(T[4,19])"},
		{floats, "LayerNorm<Axis=1, Epsilon=0.001>(T[4,3,7], #T[3,7], T[7])"},
		{reals, "%y, %m, %r = LayerNorm<Axis=2, Statistics=true>(T[2,3,7], T[1,1,7])"},
		{reals, "LayerNorm<Axis=1>($T[1,3]{1,2,3}, T[3]{-1,-1,-1})"},
		{reals, "LayerNorm<Axis=2, Epsilon=0.001>(T[2,3,7], float32[3,1], float32[3,1])"},
		{floats, "RMSNorm<Axis=1, Epsilon=0.001>(T[4,19], T[19])"},
		{reals, "RMSNorm<Axis=1, Epsilon=0.001>(T[4,3,5])"},
		{floats, "BatchNorm<Epsilon=0.001>(T[2,3,2,2], T[3], T[3], T[3], T[3]{1,2,3})"},
		{reals, "BatchNorm<Epsilon=0.001>(T[2,3,5], float32[3], T[3], T[3], float64[3]{1,2,3})"},
	}
	for _, kind := range ops.ReduceKinds {
		cases = append(cases, exactCase{numbers, string(kind) + "<KeepDims=true>(T[3,2,11], int64[2]{2,0})"})
	}
	for _, combine := range []string{"Add", "Mul", "Max", "Min"} {
		cases = append(cases,
			exactCase{"float32 int32", `ScatterElements<Axis=1, Combine="` + combine + `">` +
				`(T[2,4], $int64[2,2]{3,-1,3,1}, T[2,2])`},
			exactCase{"float32 int32",
				`ScatterND<Combine="` + combine + `">(T[2,3,2], $int64[3,2]{1,-1,0,1,1,2}, T[3,2])`})
	}
	return cases
}

var productCases = []exactCase{
	{reals + " int8 int32", "MatMul(T[3,20], T[20,5])"},
	{reals, "MatMul<TransposeA=true, TransposeB=true>(T[20,3], #T[5,20], #T[1,5])"},
	{reals, "MatMul(T[2,1,3,20], T[4,20,5], T[3,1])"},
	{reals, "MatMul(T[3,20], T[20,5], T[])"},
	{"float16 bfloat16", "MatMul<Result=float32>(T[2,3,20], T[20,5], float32[5])"},
	{"int8 uint8", "MatMul(T[3,20], uint8[20,5])"},
	{"int8 uint8", "MatMul(T[2,3,20], #T[20,5], #int32[5], #T[], #T[5])"},
	{"int8 uint8", "MatMul(T[3,20], T[20,5], _, $T[3,1]{1,100,7}, $T[]{9})"},
	{"int8 uint8", "MatMul<TransposeA=true, TransposeB=true>(T[20,3], T[2,20], _, $T[3]{1,100,7}, $T[2,1]{9,0})"},
	{"int8 uint8", "MatMul(T[3,2], T[2,5], _, $T[2]{1,100})"},
	{reals + " int8", "Conv<" + odd2 + ", Groups=2>(T[2,36,7,6], #T[4,18,3,2])"},
	{reals, "Conv<" + odd1 + ", Groups=1>(T[2,3,9], #T[4,3,3], T[4])"},
	{"float16 bfloat16", "Conv<" + odd3 + ", Groups=1, Result=float32>(T[1,3,4,5,4], #T[2,3,2,2,2], float32[2])"},
	{f32, "Conv<" + upper2 + ", Groups=1>(T[1,2,7,7], #T[3,2,4,4], T[3])"},
	{f32, "Conv<" + lower2 + ", Groups=1>(T[1,2,7,7], #T[3,2,4,4], T[3])"},
	{"int8 uint8", "Conv<" + odd2 + ", Groups=2>(T[1,4,7,6], #T[4,2,3,2], #int32[4], #T[], #T[4])"},
	{"int8 uint8", "Conv<" + lower2 + ", Groups=1>(T[1,2,7,6], #uint8[4,2,3,2], _, T[1], uint8[])"},
	{"uint8", "Conv<" + odd1 + ", Groups=1>(T[1,2,9], #int8[4,2,3])"},
	{reals, "ConvTranspose<" + odd2 + ", Groups=2, Extra=[1,0]>(T[2,4,3,4], #T[4,3,3,2], T[6])"},
	{reals, "ConvTranspose<" + odd1 + ", Groups=1>(T[1,2,5], #T[2,3,3])"},
	{reals, "ConvTranspose<" + window("2,1", "1,1", "-1,0,-3,1") + ", Groups=1>(T[1,2,3,4], #T[2,3,2,2], T[3])"},
	{f32, "ConvTranspose<" + lower2 + ", Groups=1>(T[1,2,3,4], #T[2,3,3,2])"},
	{"float16", "ConvTranspose<" + odd3 + ", Groups=1>(T[1,2,3,3,3], #T[2,3,2,2,2], T[3])"},
}

var imageCases = []exactCase{
	{numbers, "MaxPool<" + strided2 + ", Kernel=[3,2]>(T[1,2,7,8])"},
	{reals, "MaxPool<" + strided2 + ", Ceil=true, Kernel=[2,2]>(T[1,2,7,8])"},
	{reals + " uint8", "MaxPool<" + odd2 + ", Kernel=[3,2]>(T[1,2,7,8])"},
	{reals, "MaxPool<" + strided1 + ", Kernel=[3]>(T[1,2,9])"},
	{reals, "MaxPool<" + strided3 + ", Kernel=[2,2,2]>(T[1,2,4,3,5])"},
	{f32, "MaxPool<" + upper2 + ", Kernel=[3,3]>(T[1,2,8,8])"},
	{f32, "MaxPool<" + lower2 + ", Kernel=[3,3]>(T[1,2,8,8])"},
	{"float32 int8", "%y, %i = MaxPool<" + odd2 + ", Kernel=[3,2], Indices=true>(T[2,2,7,6])"},
	{f32, "%y, %i = MaxPool<" + strided3 + ", Kernel=[2,2,2], Indices=true, ColumnMajor=true>(T[1,2,4,3,5])"},
	{f32, "%y, %i = MaxPool<" + strided1 + ", Kernel=[2], Indices=true>($T[1,1,4]{-Inf,-Inf,1,1})"},
	{f32, `Resize<Mode="nearest", Coordinates="asymmetric", Rounding="down">(T[1,2,3,4], _, float32[4]{1,1,2,4})`},
	{f32, `Resize<Mode="nearest", Coordinates="half_pixel">(T[1,2,3,4], _, float32[4]{1,1,2,4})`},
	{f32, `Resize<Mode="nearest", Coordinates="half_pixel", Rounding="half-up">(T[1,2,3,4], _, float32[4]{1,1,1,2})`},
	{floats + " " + signed, `Resize<Mode="nearest", Coordinates="align_corners", Rounding="up">` +
		`(T[1,2,3,9], _, _, int64[4]{1,2,7,4})`},
	{f32, `Resize<Mode="nearest", Coordinates="pytorch_half_pixel", Axes=[2,1]>(T[2,5,7], _, float32[2]{0.6,1.7})`},
	{f32, `Resize<Mode="nearest", Coordinates="half_pixel">(T[1,1,5,7], _, $float32[4]{1,1,0.6,1.7})`},
	{floats, `Resize<Mode="linear", Coordinates="half_pixel">(T[1,2,3,4], _, float32[4]{1,1,2,1.5})`},
	{reals, `Resize<Mode="linear", Coordinates="align_corners", Axes=[3,2]>(T[1,2,3,4], _, _, $int64[2]{7,5})`},
	{f32, `Resize<Mode="cubic", Coordinates="asymmetric", CubicA=-0.5, ExcludeOutside=true>` +
		`(T[1,1,5,6], _, float32[4]{1,1,0.8,2})`},
	{f32, `Resize<Mode="linear", Coordinates="half_pixel", Antialias=true>(T[1,1,3,4], _, float32[4]{1,1,2,2})`},
	{f32, `Resize<Mode="linear", Coordinates="tf_crop_and_resize", Outside=9.0, Axes=[2,3]>` +
		`(T[1,1,4,4], $float32[4]{0.4,0.6,1.2,1.7}, _, int64[2]{3,3})`},
	{floats, `GridSample<Mode="linear", Outside="reflect">(T[1,2,4,5], T[1,3,3,2])`},
	{f32, `GridSample<Mode="cubic", AlignCorners=true>(T[1,2,4,5], float16[1,3,3,2])`},
	{"float16", `GridSample<Mode="nearest", Outside="edge">(T[1,2,3,4,5], float32[1,2,2,2,3])`},
	{reals, "RoiAlign<Height=2, Width=3, Scale=0.5, HalfPixel=true>" +
		"(T[2,2,6,6], $T[2,4]{0,1,7,9,2,2,5,4}, $int64[2]{1,0})"},
	{f32, "RoiAlign<Height=2, Width=2, Samples=2, Scale=1.0, Max=true>(T[2,2,6,6], $T[1,4]{0,1,4,5}, $int64[1]{1})"},
	{reals, "NonMaxSuppression(#T[2,12,4], #T[2,3,12], $int64[1]{4}, $float32[1]{0.1}, $float32[1]{-1})"},
	{f32, "NonMaxSuppression<Centered=true>" +
		"($T[1,3,4]{1,1,2,2,1.2,1,2,2,9,9,1,1}, $T[1,1,3]{1,2,-Inf}, int64[]{9}, T[]{0.5})"},
	{f32, "NonMaxSuppression(T[1,3,4], T[1,1,3])"},
}

func averageCases() (cases []exactCase) {
	for _, divisor := range []string{"", "padded", "one"} {
		pool := `AveragePool<Divisor="` + divisor + `", `
		cases = append(cases,
			exactCase{floats, pool + strided2 + ", Kernel=[3,2]>(T[1,2,7,8])"},
			exactCase{f32, pool + strided2 + ", Ceil=true, Kernel=[2,3]>(T[1,2,7,7])"},
			exactCase{reals, pool + odd2 + ", Kernel=[3,2]>(T[1,2,7,8])"},
			exactCase{f32, pool + strided1 + ", Kernel=[3]>(T[1,2,9])"},
			exactCase{reals, pool + strided3 + ", Kernel=[2,2,2]>(T[1,2,4,3,5])"},
			exactCase{f32, pool + upper2 + ", Kernel=[3,3]>(T[1,2,8,8])"},
			exactCase{f32, pool + lower2 + ", Kernel=[3,3]>(T[1,2,8,8])"})
	}
	return cases
}

// stacking is a loop that doubles its state, and stacks the state and the trip's number.
func stacking(trips, condition, next string) string {
	return fmt.Sprintf(`%%last, %%all, %%numbers = Loop(%s, %s, T[2,3]) (%%i, %%x) {
		%%twice = Add(%%x, %%x)
		%%more = Less(%%i, int64[]{2})
		return %s, %%twice, %%x, %%i
	}
	return %%last, %%all, %%numbers`, trips, condition, next)
}

var controlCases = []exactCase{
	{reals + " int64", stacking("int64[]{3}", "_", "bool[]{1}")},
	{f32, stacking("$int32[1]{4}", "bool[]{1}", "bool[]{1}")},
	{f32, stacking("$int64[]{0}", "_", "bool[]{1}")},
	{f32, stacking("$int64[]{-2}", "_", "bool[]{1}")},
	{reals, stacking("_", "$bool[]{1}", "%more")},
	{f32, stacking("$int64[]{2}", "$bool[1]{1}", "%more")},
	{f32, stacking("int64[]{9}", "$bool[]{0}", "%more")},
	{f32, `%grown = Loop(int64[]{3}, _, T[2]) (%i, %x) {
		%longer = Concat(%x, T[1])
		return bool[]{1}, %longer
	}
	return %grown`},
	{reals, `%x = Neg(T[4])
	%y = Loop(int64[]{3}, _, %x) (%i, %s) {
		%first = Equal(%i, int64[]{0})
		%next = If(%first, %s) (%a) { %sum = Add(%a, %x) return %sum } (%a) { %product = Mul(%a, T[4]) return %product }
		return bool[]{1}, %next
	}
	return %y`},
	{f32, `%y = If($bool[1]{1}) () { return T[2] } () { %bad = Reshape(T[3], int64[1]{2}) return %bad }
	return %y`},
}

// fixedSizeCases need the sizes of their operands.
var fixedSizeCases = []exactCase{
	{"int16 int64 uint32 uint64", "MatMul<TransposeB=true>(T[2,3,7], T[5,7], T[5])"},
	{f32, "Conv<" + odd3 + ", Groups=2>(T[2,36,4,5,4], T[4,18,2,2,2], T[4])"},
	{f32, "Conv<" + plain2 + ", Groups=1>(T[1,2,4,4], T[3,2,2,2])"},
	{f32, "ConvTranspose<" + window("3,2", "1,1", "0,0,0,0") + ", Groups=1, Sizes=[10,8]>(T[1,1,3,3], T[1,2,3,3])"},
	{f32, "MaxPool<" + odd2 + ", Ceil=true, Kernel=[2,2]>(T[1,2,7,8])"},
	{f32, "AveragePool<" + odd2 + ", Ceil=true, Kernel=[3,2]>(T[1,2,7,8])"},
	{f32, "AveragePool<" + odd2 + `, Ceil=true, Kernel=[3,2], Divisor="padded">(T[1,2,7,8])`},
	{f32, `Resize<Mode="nearest", Coordinates="half_pixel_symmetric">(T[1,1,5,7], _, float32[4]{1,1,0.6,1.7})`},
}

// TestRulesAreExact runs each case on the engine and, lowered and written to a file, as the simulator does.
// An A2 chip must run it whole, with its sizes known and unknown. On the older chips it may be declined.
func TestRulesAreExact(t *testing.T) {
	anySize := slices.Concat(elementwiseCases(), layoutCases, reductionCases(), productCases, imageCases,
		averageCases(), controlCases)
	for i, c := range slices.Concat(anySize, fixedSizeCases) {
		for _, dtype := range strings.Fields(c.types) {
			text := strings.NewReplacer("T[", dtype+"[", "=T>", "="+dtype+">").Replace(c.text)
			t.Run(text, func(t *testing.T) {
				requireExact(t, text, a2, false, uint64(i))
				requireExact(t, text, a2, i < len(anySize), uint64(i)+1000)
				requireExact(t, text, inference, false, uint64(i)+2000)
				requireExact(t, text, "Ascend310B1", false, uint64(i)+3000)
			})
		}
	}
}

func requireExact(t *testing.T, text, chip string, open bool, seed uint64) {
	t.Helper()
	g, inputs := snippet(t, text, open, seeded(seed))
	opts := options(t, chip, lowering.Origin)
	result := lower(t, g, opts)
	if host := result.HostNodes(); len(host) > 0 {
		if chip == a2 {
			t.Fatalf("%v is on the host: %s\n%v", host[0], host[0].Reason, g)
		}
		return
	}
	want, err := evaluate(t, g, opts.Chip.Saturates(), inputs)
	if err != nil {
		t.Fatal(err)
	}
	got, err := simulate(t, result, opts.Chip, inputs)
	if err != nil {
		t.Fatal(err)
	}
	requireSameBits(t, got, want, fmt.Sprintf("on %s: %v", chip, result.Parts[0].Graph))
}

// A bad index must fail on the device as it does on the host, and not wrap round twice.
func TestFailuresSurvive(t *testing.T) {
	for _, text := range []string{
		"ScatterND(float32[3,4], $int64[1,1]{-4}, float32[1,4])",
		`ScatterND<Combine="Mul">(float32[2,3], $int64[1,2]{0,3}, float32[1])`,
		"GatherND<BatchDims=1>(float32[2,3], $int64[2,1]{0,3})",
		"%y = If($bool[]{0}) () { return float32[2] } " +
			"() { %bad = Reshape(float32[3], int64[1]{2}) return %bad } return %y",
	} {
		g, inputs := snippet(t, text, false, seeded(1))
		opts := options(t, a2, lowering.Origin)
		result := lower(t, g, opts)
		if _, err := simulate(t, result, opts.Chip, inputs); err == nil || len(result.HostNodes()) > 0 {
			t.Errorf("%s: error %v and host nodes %v, want an error on the device", text, err, result.HostNodes())
		}
	}
}
