package onnx_test

import (
	"fmt"
	"math"
	"testing"

	"github.com/belay/belay/internal/onnxtest"
	"github.com/belay/belay/tensor"
)

// TestRules has what neither ONNX's suite nor onnxruntime can check. The values are worked out from the definitions.
func TestRules(t *testing.T) {
	const matrix = `float32[2,3] x = {1, 2, 3, 4, 5, 6}`
	for _, c := range []struct {
		name           string
		opset          int
		weights, nodes string
		want           string
	}{
		{"broadcast from an axis", 6, matrix + `, float32[2] v = {10, 20}`,
			`y = Add<broadcast = 1, axis = 0>(x, v)`, "float32[2,3]{11 12 13 24 25 26}"},
		{"first Cast and Reshape", 1, matrix,
			`r = Reshape<shape = [-1], consumed_inputs = [0]>(x) y = Cast<to = "INT32">(r)`, "int32[6]{1 2 3 4 5 6}"},
		{"first Pad", 1, matrix, `y = Pad<paddings = [0, 1, 0, 0], value = 9.0>(x)`, "float32[2,4]{9 1 2 3 9 4 5 6}"},
		{"first Concat", 1, `float32[1,1] x = {1}`, `y = Concat(x, x)`, "float32[1,2]{1 1}"},
		{"first Tile", 1, `float32[1,2] x = {1, 2}, int64[] n = {2}, int64[] axis = {1}`,
			`y = Tile(x, n, axis)`, "float32[1,4]{1 2 1 2}"},
		{"first Upsample", 1, `float32[1,1,1,2] x = {1, 2}`,
			`y = Upsample<height_scale = 1.0, width_scale = 2.0>(x)`, "float32[1,1,1,4]{1 1 2 2}"},
		{"a slope for each channel", 6, `float32[1,2,2] x = {-1}, float32[2] s = {2, 3}`,
			`y = PRelu(x, s)`, "float32[1,2,2]{-2 -2 -3 -3}"},
		{"ConstantFill", 8, `int64[1] s = {2}`,
			`y = ConstantFill<input_as_shape = 1, extra_shape = [1], value = 3.0>(s)`, "float32[2,1]{3 3}"},
		{"a scale for each group", 18, `float32[1,4,1] x = {1, 3, 0, 8}, float32[2] s = {2, 3}, float32[2] b = {0, 1}`,
			`y = GroupNormalization<num_groups = 2, epsilon = 0.0>(x, s, b)`, "float32[1,4,1]{-2 2 -2 4}"},
		{"a kernel below its stride", 17, `float32[1,1,2] x = {1, 2}, float32[1,1,1] w = {3}`,
			`y = ConvTranspose<auto_pad = "SAME_UPPER", strides = [2]>(x, w)`, "float32[1,1,4]{3 0 6 0}"},
		{"unpooling to the pool's input", 17, `float32[1,1,3,3] x = {1, 2, 0, 3, 4, 0, 0, 0, 0}`,
			`p, at = MaxPool<kernel_shape = [2, 2], strides = [2, 2]>(x) s = Shape(x)
			y = MaxUnpool<kernel_shape = [2, 2], strides = [2, 2]>(p, at, s)`, "float32[1,1,3,3]{0 0 0 0 4 0 0 0 0}"},
		{"a recurrence with the batch first", 14, `float32[2,2,1] x = {1, 2, 3, 4}, float32[1,1,1] w = {1}`,
			`y = RNN<layout = 1, activations = ["Relu"]>(x, w, w)`, "float32[2,2,1,1]{1 3 3 7}"},
		{"samples of their own lengths", 8,
			`int64[2] n = {1, 2}, float32[2] s = {0, 10}, float32[2,2] x = {1, 2, 3, 4}`,
			`last, y = Scan<num_scan_inputs = 1, body = (a, b) => (c, c) { c = Add(a, b) }>(n, s, x)`,
			"float32[2,2]{1 0 13 17}"},
		{"a scan backwards along axis 1", 17, matrix + `, float32[2] s = {0}`,
			`last, y = Scan<num_scan_inputs = 1, scan_input_axes = [1], scan_input_directions = [1],
			scan_output_axes = [-1], body = (a, b) => (c, c) { c = Add(a, b) }>(s, x)`, "float32[2,3]{3 5 6 6 11 15}"},
		{"a loop that ends itself, and captures", 17, `bool[] go = {1}, float32[] s = {1}, float32[] limit = {5}`,
			`last, y = Loop<body = (i, c, a) => (d, b, b) { b = Add(a, a) d = Less(b, limit) }>("", go, s)`,
			"float32[3]{2 4 8}"},
		{"a loop of no trips", 17, `int64[] n = {0}, float32[2] s = {1}`,
			`last, y = Loop<body = (i, c, a) => (c, a, a) {}>(n, "", s)`, "float32[0,2]{}"},
		{"attributes passed through functions", 17, matrix,
			`y = local.F<along = 1>(x) }
			F (p, absent) => (r) { r = local.G<inner = @along, keep = @unset>(p) }
			G (p) => (r) { r = ArgMax<axis = @inner, keepdims = @keep>(p)`, "int64[2,1]{2 2}"},
		{"a group norm after a skip", 17, `float32[1,1,2,1] x = {1, 3}, float32[1] g = {2}, float32[1,1] skip = {5}`,
			`y = "com.microsoft".SkipGroupNorm<groups = 1, activation = 0, epsilon = 0.0>(x, g, g, skip)`,
			"float32[1,1,2,1]{0 4}"},
		{"a convolution with channels last", 17, `float32[1,1,2,2] x = {1, 2, 3, 4}, float32[1,1,1,2] w = {1, 10}`,
			`y = "com.microsoft".NhwcConv(x, w)`, "float32[1,1,2,1]{21 43}"},
		{"Huawei's quantiser", 11, `float32[4] x = {0.25, 0.75, -100, 100}`,
			`y = AscendQuant<scale = 2.0, offset = -2.0>(x)`, "int8[4]{-2 0 -128 127}"},
		// 1056964608 is the bits of 0.5. The quantised x is {-1, 1}, and less its offset {2, 4}.
		{"a layer between Huawei's quantisers", 11,
			`float32[1,2,1,1] x = {1, 2}, int8[1,2,1,1] w = {3, 5}, int32[1] b = {4}, uint64[1] s = {1056964608}`,
			`q = AscendQuant<scale = 2.0, offset = -3.0>(x) t = Transpose<perm = [0, 1, 3, 2]>(q)
			c = Conv(t, w, b) y = AscendDequant(c, s)`,
			"float32[1,1,1,1]{15}"},
	} {
		t.Run(c.name, func(t *testing.T) {
			model := onnxtest.Model(t, c.opset, fmt.Sprintf("() => (y) <%s> {%s}", c.weights, c.nodes))
			if got := show(evaluate(t, model, "")); got != c.want {
				t.Errorf("got %s, want %s", got, c.want)
			}
		})
	}
}

func TestAlignedCornersMeanWhatTheExporterComputes(t *testing.T) {
	model := onnxtest.Model(t, 17, `() => (y) <float32[5] x = {0, 3, 6, 9, 12}, float32[1] s = {0.5}> {
		y = Resize<mode = "linear", coordinate_transformation_mode = "align_corners">(x, "", s)
	}`)
	for producer, want := range map[string]string{"": "float32[2]{0 8}", "pytorch": "float32[2]{0 12}"} {
		model.ProducerName = &producer
		if got := show(evaluate(t, model, "")); got != want {
			t.Errorf("from %q: got %s, want %s", producer, got, want)
		}
	}
}

func TestRandomOperatorsHaveTheirDistributions(t *testing.T) {
	const count = 20_000
	for _, c := range []struct {
		nodes           string
		mean, deviation float64
	}{
		{`y = RandomUniformLike<low = 1.0, high = 4.0>(x)`, 2.5, 3 / math.Sqrt(12)},
		{`y = RandomNormal<shape = [20000], mean = -1.0, scale = 2.0, seed = 3.0>()`, -1, 2},
		{`y = Bernoulli(x)`, 0.25, math.Sqrt(3) / 4},
		{`y = Dropout(x, ratio, training)`, 0.25, 0.125},
		{`l = Log(odds) y = Multinomial<sample_size = 20000>(l)`, 1.25, math.Sqrt(11) / 4},
	} {
		model := onnxtest.Model(t, 17, `() => (y) <float32[20000] x = {0.25}, float32[] ratio = {0.2},
			bool[] training = {1}, float32[1,3] odds = {1, 1, 2}> {`+c.nodes+`}`)
		y := evaluate(t, model, "")[0].(*tensor.Tensor)
		var mean, square float64
		for i := range count {
			mean, square = mean+y.Float(i)/count, square+y.Float(i)*y.Float(i)/count
		}
		deviation, allowed := math.Sqrt(square-mean*mean), 4*c.deviation/math.Sqrt(count)
		if math.Abs(mean-c.mean) > allowed || math.Abs(deviation-c.deviation) > allowed {
			t.Errorf("%s has mean %g and deviation %g, want %g and %g", c.nodes, mean, deviation, c.mean, c.deviation)
		}
	}
}
