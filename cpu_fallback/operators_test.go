package cpu_fallback_test

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/belay/belay/cpu_fallback"
	"github.com/belay/belay/internal/fault"
	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/internal/irtest"
	"github.com/belay/belay/tensor"
)

// An example is a node in the IR's text form, and its results as worked out from the operator's definition.
type example struct{ node, want string }

const (
	unit1 = "Strides=[1], Dilations=[1]"
	unit2 = "Strides=[1,1], Dilations=[1,1]"
	six   = "float32[2,3]{1,2,3,4,5,6}"
	abc   = "float32[3]{1,2,3}"
)

var examples = map[string][]example{
	"arithmetic": {
		{"Sub(float32[2,1]{10,20}, " + abc + ")", "float32[2,3]{9,8,7,19,18,17}"},
		{"Add(float16[2]{2048,2050}, float16[]{1})", "float16[2]{2048,2052}"},
		{"Mul(bfloat16[1]{129}, bfloat16[1]{3})", "bfloat16[1]{388}"},
		{"Add(int8[2]{127,-128}, int8[2]{1,-1})", "int8[2]{-128,127}"},
		{"Add(int4[1]{7}, int4[1]{1})", "int4[1]{-8}"},
		{"Div(int32[3]{7,-7,-2147483648}, int32[3]{2,2,-1})", "int32[3]{3,-3,-2147483648}"},
		{"Div(uint64[1]{18446744073709551615}, uint64[1]{2})", "uint64[1]{9223372036854775807}"},
		{"Div(float32[2]{0,-1}, float32[]{0})", "float32[2]{NaN,-Inf}"},
		{"Rem(int16[2]{-7,7}, int16[2]{3,-3})", "int16[2]{-1,1}"},
		{"Mod(int16[3]{-7,7,6}, int16[3]{3,-3,-3})", "int16[3]{2,-2,0}"},
		{"Mod(float64[2]{-7.5,7.5}, float64[]{2})", "float64[2]{0.5,1.5}"},
		{"Pow(int64[4]{3,-1,2,0}, int64[4]{39,-3,-1,0})", "int64[4]{4052555153018976267,-1,0,1}"},
		{"Max(float32[3]{-0,NaN,1}, float32[3]{0,1,NaN})", "float32[3]{0,NaN,NaN}"},
		{"Min(float32[2]{0,-0}, float32[2]{-0,0})", "float32[2]{-0,-0}"},
		{"ShiftLeft(uint8[3]{3,3,3}, uint8[3]{7,8,200})", "uint8[3]{128,0,0}"},
		{"ShiftRight(int8[2]{-8,-8}, int8[2]{1,8})", "int8[2]{-4,0}"},
		{"Xor(bool[2]{1,0}, bool[]{1})", "bool[2]{0,1}"},
		{"Not(uint8[2]{0,15})", "uint8[2]{255,240}"},
		{"Not(bool[2]{0,1})", "bool[2]{1,0}"},
		{"Relu(float32[4]{-0,-1,NaN,2})", "float32[4]{-0,0,NaN,2}"},
		{"Round(float32[4]{0.5,1.5,2.5,-0.5})", "float32[4]{0,2,2,-0}"},
		{"Abs(int8[2]{-128,-3})", "int8[2]{-128,3}"},
		{"Sign(int64[3]{-9,0,9})", "int64[3]{-1,0,1}"},
		{"Exp(float16[2]{12,0})", "float16[2]{Inf,1}"},
		{"Less(float32[3]{NaN,-0,1}, float32[3]{1,0,2})", "bool[3]{0,0,1}"},
		{"Where(bool[2,1]{1,0}, " + abc + ", float32[]{9})", "float32[2,3]{1,2,3,9,9,9}"},
		{"Range(float32[]{1}, float32[]{0}, float32[]{-0.25})", "float32[4]{1,0.75,0.5,0.25}"},
	},
	"casts": {
		{"Cast<To=int32>(float32[5]{3e9,-3e9,NaN,-1.9,1.9})", "int32[5]{2147483647,-2147483648,0,-1,1}"},
		{"Cast<To=uint64>(float64[3]{1e19,1e20,-1})", "uint64[3]{10000000000000000000,18446744073709551615,0}"},
		{"Cast<To=uint8>(int32[2]{-1,257})", "uint8[2]{255,1}"},
		{"Cast<To=bool>(float16[3]{-0,NaN,0.5})", "bool[3]{0,1,1}"},
		// Each lies just above a tie, onto which a rounding on the way would put it.
		{"Cast<To=float16>(float64[1]{2049.0000001})", "float16[1]{2050}"},
		{"Cast<To=bfloat16>(int64[1]{1157425104234217473})", "bfloat16[1]{1161928703861587968}"},
		{"Cast<To=float8e4m3fn>(float32[2]{500,448})", "float8e4m3fn[2]{NaN,448}"},
		{"Cast<To=float8e4m3fn, Saturate=true>(float32[2]{500,-Inf})", "float8e4m3fn[2]{448,-448}"},
		{"Bitcast<To=uint32>(float32[2]{1,NaN})", "uint32[2]{1065353216,2143289344}"},
		{"Bitcast<To=float32>(uint32[1]{4294967295})", "float32[1]{NaN}"},
		{"Bitcast<To=int4>(uint4[2]{15,7})", "int4[2]{-1,7}"},
	},
	"products": {
		{"MatMul<TransposeB=true>(" + six + ", " + six + ", float32[2]{100,200})", "float32[2,2]{114,232,132,277}"},
		{"MatMul<TransposeA=true>(float64[2,2,1]{1,2,3,4}, float64[2,1]{10,1})", "float64[2,1,1]{12,34}"},
		// (1+2^-12)^2 - (1+2^-11) is 2^-24 only if the product is not rounded.
		{
			"MatMul(float32[1,2]{-1.00048828125,1.000244140625}, float32[2,1]{1,1.000244140625})",
			"float32[1,1]{5.9604644775390625e-8}",
		},
		{"MatMul(float32[1,3]{16777216,1,1}, float32[3,1]{1,1,1})", "float32[1,1]{16777216}"},
		{"MatMul(float32[1,0]{}, float32[0,2]{}, float32[]{3})", "float32[1,2]{3,3}"},
		{"MatMul(uint8[1,2]{255,255}, int8[2,1]{-128,-128}, _, uint8[]{1}, int8[]{1})", "int32[1,1]{-65532}"},
		{
			"Conv<" + unit1 +
				", Pads=[1,1], Groups=2>(float32[1,2,2]{1,2,3,4}, float32[2,1,2]{1,10,1,-1}, float32[2]{0,100})",
			"float32[1,2,3]{10,21,2,97,99,104}",
		},
		{"Conv<" + unit1 + ", Pads=[1,0], Groups=1>(float32[1,1,1]{1}, float32[1,1,2]{Inf,1})", "float32[1,1,1]{NaN}"},
		{
			"Conv<" + unit1 +
				", Pads=[1,0], Groups=1>(uint8[1,1,1]{7}, uint8[2,1,2]{9,3,9,5}, _, uint8[]{2}, uint8[2]{1,2})",
			"int32[1,2,1]{10,15}",
		},
		{
			"ConvTranspose<Strides=[2], Dilations=[1], Pads=[0,0], Groups=1>(" +
				"float32[1,1,2]{1,10}, float32[1,2,3]{1,2,3,4,5,6})",
			"float32[1,2,5]{1,2,13,20,30,4,5,46,50,60}",
		},
		{"Det(float32[2,2,2]{0,2,3,4,1,2,2,4})", "float32[2]{-6,0}"},
		{"DFT(float32[4,2]{1,0,2,0,3,0,4,0})", "float32[4,2]{10,0,-2,2,-2,0,-2,-2}"},
		{"DFT<Inverse=true>(float32[4,2]{10,0,-2,2,-2,0,-2,-2})", "float32[4,2]{1,0,2,0,3,0,4,0}"},
	},
	"pools": {
		{
			"MaxPool<" + unit2 +
				", Pads=[0,1,0,0], Kernel=[2,2], Indices=true, ColumnMajor=true>(int8[1,1,2,2]{-4,-1,-2,-3})",
			"int8[1,1,1,2]{-2,-1}, int64[1,1,1,2]{1,2}",
		},
		{"AveragePool<" + unit1 + ", Pads=[1,0], Kernel=[2]>(float32[1,1,2]{2,4})", "float32[1,1,2]{2,3}"},
		{
			`AveragePool<Strides=[2], Dilations=[1], Pads=[1,0], Ceil=true, Kernel=[2], Divisor="padded">` +
				`(float32[1,1,2]{2,4})`,
			"float32[1,1,2]{1,4}",
		},
	},
	"reductions": {
		{"ReduceSum(" + six + ", int64[1]{0})", "float32[3]{5,7,9}"},
		// The halves fold first: (2^24 + 0) + (1 + 1).
		{"ReduceSum(float32[4]{16777216,1,0,1}, int64[1]{0})", "float32[]{16777218}"},
		{"ReduceMean<KeepDims=true>(float16[2,1,2]{1,2,3,5}, int64[2]{-1,0})", "float16[1,1,1]{2.75}"},
		{"ReduceMax(int8[0,2]{}, int64[1]{0})", "int8[2]{-128,-128}"},
		{"ReduceMin(bool[2,2]{1,0,1,1}, int64[1]{1})", "bool[2]{0,1}"},
		{"ReduceProd(float32[0]{}, int64[1]{0})", "float32[]{1}"},
		{"ArgReduce<Axis=1, Last=true>(float32[2,3]{2,2,1,NaN,5,1})", "int64[2]{1,0}"},
		{"ArgReduce<Smallest=true>(int32[3]{2,1,1})", "int64[]{1}"},
		{"Cumulate<Exclusive=true, Reverse=true>(" + six + ", int64[]{1})", "float32[2,3]{5,3,0,11,6,0}"},
		{"Cumulate(float16[3]{2048,1,1}, int64[]{0})", "float16[3]{2048,2048,2050}"},
		{"TopK(float32[5]{-0,3,NaN,0,3}, int64[1]{4})", "float32[4]{NaN,3,3,-0}, int64[4]{2,1,4,0}"},
		{"TopK<Smallest=true>(int8[2,2]{1,-5,-1,5}, int64[1]{1})", "int8[1,2]{-1,-5}, int64[1,2]{1,0}"},
	},
	"movement": {
		{"Transpose<Perm=[1,0]>(" + six + ")", "float32[3,2]{1,4,2,5,3,6}"},
		{"Slice(" + six + ", int64[1]{-1}, int64[1]{-9}, int64[1]{1}, int64[1]{-2})", "float32[2,2]{3,1,6,4}"},
		{"Slice(" + six + ", int64[1]{1}, int64[1]{2})", "float32[1,3]{4,5,6}"},
		{"Concat<Axis=1>(float32[2,1]{8,9}, float32[2,0]{}, " + six + ")", "float32[2,4]{8,1,2,3,9,4,5,6}"},
		{"Expand(int8[2,1]{1,2}, int64[3]{2,1,2})", "int8[2,2,2]{1,1,2,2,1,1,2,2}"},
		{"Tile(int8[2,1]{1,2}, int64[2]{2,2})", "int8[4,2]{1,1,2,2,1,1,2,2}"},
		{"Pad(" + six + ", int64[4]{1,-1,0,1}, float32[]{9})", "float32[3,3]{9,9,9,2,3,9,5,6,9}"},
		{"Pad(float32[0]{}, int64[2]{1,1})", "float32[2]{0,0}"},
		{`Pad<Mode="reflect">(` + abc + ", int64[2]{5,2})", "float32[10]{2,1,2,3,2,1,2,3,2,1}"},
		{`Pad<Mode="wrap">(` + abc + ", int64[2]{-1,3})", "float32[5]{2,3,2,3,2}"},
		{`Pad<Mode="edge">(` + six + ", int64[4]{0,1,1,0})", "float32[3,4]{1,1,2,3,4,4,5,6,4,4,5,6}"},
		{"Gather<Axis=1>(" + six + ", int32[1,2]{-1,0})", "float32[2,1,2]{3,1,6,4}"},
		{"Gather<Axis=1>(" + six + ", int64[]{-2})", "float32[2]{2,5}"},
		{"GatherElements(" + six + ", int64[1,2]{1,0})", "float32[1,2]{4,2}"},
		{"GatherND<BatchDims=1>(" + six + ", int64[2,1]{2,0})", "float32[2]{3,4}"},
		{"ScatterND(" + six + ", int64[2,2]{1,-1,1,2}, float32[2]{8,9})", "float32[2,3]{1,2,3,4,5,9}"},
		{`ScatterElements<Combine="Add">(float16[2]{2048,0}, int64[2]{0,0}, float16[2]{1,1})`, "float16[2]{2050,0}"},
	},
	"sampling": {
		{`Resize<Mode="nearest", Coordinates="asymmetric", Rounding="down">(int8[1,2]{1,2}, _, float32[2]{2,1.5})`,
			"int8[2,3]{1,1,2,1,1,2}"},
		{`Resize<Mode="linear", Coordinates="half_pixel">(float32[2]{0,4}, _, _, int64[1]{4})`, "float32[4]{0,1,3,4}"},
		{`Resize<Mode="linear", Coordinates="align_corners">(float16[2,2]{0,2,4,6}, _, _, int64[2]{3,3})`,
			"float16[3,3]{0,1,2,2,3,4,4,5,6}"},
		{`Resize<Mode="linear", Coordinates="tf_crop_and_resize", Outside=9>(` + abc +
			", float32[2]{0.25,1.25}, _, int64[1]{3})",
			"float32[3]{1.5,2.5,9}"},
		{`Resize<Mode="linear", Coordinates="half_pixel", Antialias=true>(float32[4]{0,8,16,24}, _, float32[1]{0.5})`,
			"float32[2]{5,19}"},
		{`GridSample<Mode="linear">(float32[1,1,2]{4,8}, float32[1,3,1]{0,-1,9})`, "float32[1,1,3]{6,2,0}"},
		{`GridSample<Mode="nearest", Outside="reflect", AlignCorners=true>(int8[1,1,3]{1,2,3}, float32[1,2,1]{2,-3})`,
			"int8[1,1,2]{2,3}"},
		{"RoiAlign<Height=1, Width=1, Samples=2, Scale=1>(float32[1,1,2,2]{0,2,4,6}, float32[1,4]{0,0,1,1}, " +
			"int64[1]{0})",
			"float32[1,1,1,1]{3}"},
	},
	"searches": {
		{"NonZero(float32[2,2]{-0,NaN,1,0})", "int64[2,2]{0,1,1,0}"},
		{"Unique(int8[4]{5,-1,5,3})", "int8[3]{5,-1,3}, int64[3]{0,1,3}, int64[4]{0,1,0,2}, int64[3]{2,1,1}"},
		{
			"Unique<Axis=1, Sorted=true>(float32[2,3]{1,1,1,7,2,7})",
			"float32[2,2]{1,1,2,7}, int64[2]{1,0}, int64[3]{1,0,1}, int64[2]{1,2}",
		},
		{
			"NonMaxSuppression(float32[1,3,4]{0,0,2,2,2,2,0,0.5,5,5,6,6}, " +
				"float32[1,1,3]{0.5,0.9,0.1}, int64[]{9}, float32[]{0.7})",
			"int64[2,3]{0,0,1,0,0,2}",
		},
	},
	"strings": {
		{`Pad(string[2]{"b","a"}, int64[2]{1,0})`, `string[3]{"","b","a"}`},
		{`Equal(string[2]{"a","b"}, string[]{"b"})`, "bool[2]{0,1}"},
		{`StringConcat(string[2]{"a","b"}, string[]{"!"})`, `string[2]{"a!","b!"}`},
		{`StringSplit<MaxSplits=1>(string[2]{" a  b c",""})`, `string[2,2]{"a","b c","",""}, int64[2]{2,0}`},
		{`StringNormalize<StopWords=["The"], Upper=true>(string[2]{"the","end"})`, `string[1]{"END"}`},
		{`RegexMatch<Pattern="a|ab">(string[3]{"ab","abc","ba"})`, "bool[3]{1,0,0}"},
		{`Cast<To=string>(float32[2]{0.1,-Inf})`, `string[2]{"0.1","-INF"}`},
		{`Cast<To=int64>(string[2]{"9007199254740993","1e2"})`, "int64[2]{9007199254740993,100}"},
		{"CountNGrams<Lengths=[1,2], Columns=[1,0], Width=2, MaxSkip=1>(int64[4]{7,7,8,7}, int64[3]{7,7,8})",
			"float32[2]{2,3}"},
	},
	"composites": {
		{"Softmax(float16[2]{60000,60000})", "float16[2]{0.5,0.5}"},
		{"Clip(" + abc + ", float32[]{1.5}, float32[]{2.5})", "float32[3]{1.5,2,2.5}"},
		{"Quantize<To=uint8>(float32[3]{1,3,999}, float32[]{2}, uint8[]{1})", "uint8[3]{1,3,255}"},
		{"Quantize<To=int8>(float32[3]{-0.5,2.5,-999}, float32[]{1}, int8[]{0})", "int8[3]{0,2,-128}"},
		{"Quantize<To=int8>(float32[2]{6,6}, float32[2]{1,2}, int8[2]{0,1})", "int8[2]{6,4}"},
		{"Dequantize<To=float32>(int8[2]{0,3}, float32[]{-2}, int8[]{0})", "float32[2]{-0,-6}"},
	},
}

var saturated = []example{
	{"Exp(float16[1]{12})", "float16[1]{65504}"},
	{"Div(float16[2]{0,-1}, float16[]{0})", "float16[2]{0,-65504}"},
	{"Cast<To=float16>(float64[2]{1e9,NaN})", "float16[2]{65504,0}"},
	{"Cast<To=float16>(int32[1]{-70000})", "float16[1]{-65504}"},
	{"MatMul(float16[1,1]{300}, float16[1,1]{300})", "float16[1,1]{65504}"},
	{"ReduceSum(float16[2]{60000,60000}, int64[1]{0})", "float16[]{65504}"},
	{"Mul(float32[1]{3e38}, float32[1]{2})", "float32[1]{Inf}"},
	{"Where(bool[2]{1,0}, float16[]{Inf}, float16[]{NaN})", "float16[2]{Inf,NaN}"},
	{"TopK(float16[2]{1,Inf}, int64[1]{1})", "float16[1]{Inf}, int64[1]{1}"},
}

func graphOf(t *testing.T, node string, results int) *ir.Graph {
	t.Helper()
	names := strings.Join([]string{"%a", "%b", "%c", "%d"}[:results], ", ")
	return irtest.Parse(t, fmt.Sprintf(`graph() { %s = %s from "culprit" "Op" 1 return %s }`, names, node, names))
}

// check runs the example on constants, with its first operand as an input, and with all as inputs.
func (c example) check(t *testing.T, saturate bool) {
	t.Run(c.node, func(t *testing.T) {
		want := literals(t, c.want)
		for _, few := range []int{0, 1, math.MaxInt} {
			g, inputs := lifted(t, graphOf(t, c.node, len(want)), few)
			for _, plain := range []bool{true, false} {
				requireSame(t, run(t, newEngine(t, g, cpu_fallback.Options{Plain: plain, Saturate: saturate}),
					inputs...), want)
			}
		}
	})
}

func TestOperators(t *testing.T) {
	for family, cases := range examples {
		t.Run(family, func(t *testing.T) {
			for _, c := range cases {
				c.check(t, false)
			}
		})
	}
}

func TestSaturation(t *testing.T) {
	for _, c := range saturated {
		c.check(t, true)
	}
}

func TestBadValuesAreErrorsThatNameTheNode(t *testing.T) {
	for _, c := range []example{
		{"Div(uint8[2]{1,1}, uint8[2]{1,0})", "division by zero"},
		{"Gather(" + abc + ", int64[1]{3})", "index 3 is out of range for size 3"},
		{"Gather(float32[0,2]{}, int64[1]{0})", "index 0 is out of range for size 0"},
		{"GatherElements(" + abc + ", int64[1]{-4})", "index -4 is out of range"},
		{"GatherND(" + six + ", int64[2]{0,-9223372036854775808})", "out of range for size 3"},
		{"ScatterND(" + abc + ", int64[1]{7}, float32[]{0})", "index 7 is out of range"},
		{`Pad<Mode="edge">(float32[0]{}, int64[2]{1,0})`, "nothing of axis 0"},
		{"RoiAlign<Height=1, Width=1, Scale=1>(float32[1,1,1,1]{0}, float32[1,4]{0,0,1,1}, int64[1]{1})",
			"batch index 1"},
		{`Cast<To=float32>(string[1]{"many"})`, `"many" is not a number`},
	} {
		g, inputs := lifted(t, graphOf(t, c.node, 1), math.MaxInt)
		_, err := newEngine(t, g, cpu_fallback.Options{}).Run(t.Context(), inputs)
		requireError(t, err, fault.ErrInvalid, `node "culprit"`, c.want)
	}
}

func requireError(t *testing.T, err, kind error, words ...string) {
	t.Helper()
	if !errors.Is(err, kind) {
		t.Fatalf("got %v, want %v with %q", err, kind, words)
	}
	for _, word := range words {
		if !strings.Contains(err.Error(), word) {
			t.Errorf("%q lacks %q", err, word)
		}
	}
}

// A convolution sums a block of 16 channels at every tap before it comes to channel 16. So 2^24, from
// channel 0, is cancelled at the second tap before the 1 of channel 16 could be lost against it.
func TestConvolutionSumsByChannelBlocks(t *testing.T) {
	x, w := make([]float32, 17*2), make([]float32, 17*2)
	x[0], x[1], x[32] = 1<<24, -(1 << 24), 1
	w[0], w[1], w[32] = 1, 1, 1
	text := "graph(%x: float32[1,17,2], %w: float32[1,17,2]) { %y = Conv<" + unit1 +
		", Pads=[0,0], Groups=1>(%x, %w) return %y }"
	for _, plain := range []bool{true, false} {
		got := run(t, engineFor(t, text, cpu_fallback.Options{Plain: plain}), tensor.Of(x, 1, 17, 2),
			tensor.Of(w, 1, 17, 2))
		requireSame(t, got, literals(t, "float32[1,1,1]{1}"))
	}
}

func TestFourierTransformOfMixedRadixMatchesItsDefinition(t *testing.T) {
	const length = 2 * 3 * 3 * 7
	signal := make([]float64, 2*length)
	for i := range signal {
		signal[i] = float64(i * i % 11)
	}
	e := engineFor(t, "graph(%x: float64[?,2]) { %y = DFT(%x) return %y }", cpu_fallback.Options{})
	got := tensor.Data[complex128](must(tensor.FromBytes(tensor.Complex128,
		run(t, e, tensor.Of(signal, length, 2))[0].(*tensor.Tensor).Bytes(), length)))
	for k := range length {
		var want complex128
		for i := range length {
			sin, cos := math.Sincos(-2 * math.Pi * float64(i*k%length) / length)
			want += complex(signal[2*i], signal[2*i+1]) * complex(cos, sin)
		}
		if d := got[k] - want; math.Hypot(real(d), imag(d)) > 1e-10 {
			t.Fatalf("bin %d is %v, want %v", k, got[k], want)
		}
	}
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func TestRandomNumbersHaveTheirMomentsAtAnyThreadCount(t *testing.T) {
	for op, want := range map[string][2]float64{"Random<Seed=1>": {0.5, 1.0 / 3}, "Random<Normal=true>": {0, 1}} {
		text := "graph() { %y = " + op + "(int64[1]{100000}) return %y }"
		got := run(t, engineFor(t, text, cpu_fallback.Options{Threads: 1}))
		requireSame(t, run(t, engineFor(t, text, cpu_fallback.Options{Threads: 3})), got)
		var mean, square float64
		for _, x := range tensor.Data[float32](got[0].(*tensor.Tensor)) {
			mean, square = mean+float64(x)/1e5, square+float64(x*x)/1e5
		}
		if math.Abs(mean-want[0]) > 0.02 || math.Abs(square-want[1]) > 0.02 {
			t.Errorf("%s has the moments %g and %g, want %v", op, mean, square, want)
		}
	}
}
