package sonnx

import (
	"slices"
	"strings"

	"github.com/belay/belay/tensor"
)

// page is what the draft says of one operator.
type page struct {
	since        int      // the first opset in which the operator has the page's operands and meaning
	inputs       []string // all must be connected
	variadic     bool
	outputs      []string       // where there are several
	connectRules map[int]string // by input: the page's own rule that it be connected
	types        []tensor.DType
	otherTypes   []int // the inputs that need not have the operator's type
	attributes   []attribute
	check        func(*node)
}

// attribute is one that must be written out.
type attribute struct {
	name  string
	rule  string // on the page; empty where only GR4 asks for it
	since int    // the opset that added it
}

var (
	floats   = []tensor.DType{tensor.Float16, tensor.Float32, tensor.Float64}
	signed   = []tensor.DType{tensor.Int8, tensor.Int16, tensor.Int32, tensor.Int64}
	unsigned = []tensor.DType{tensor.Uint8, tensor.Uint16, tensor.Uint32, tensor.Uint64}
	numbers  = slices.Concat(floats, signed, unsigned)
	storable = with(numbers, tensor.Bool, tensor.String)
	packable = with(storable, tensor.Int2, tensor.Uint2, tensor.Int4, tensor.Uint4)
)

func with(types []tensor.DType, more ...tensor.DType) []tensor.DType {
	return slices.Concat(types, more)
}

func unary(types []tensor.DType, check func(*node)) page {
	return page{since: 6, inputs: []string{"X"}, types: types, check: check}
}

func binary(types []tensor.DType, check func(*node)) page {
	return page{since: 7, inputs: []string{"A", "B"}, types: types, check: check}
}

// awaited lists the operators that the profile's requirements name, and that have no page or an empty one.
var awaited = strings.Fields(`Cast ConstantOfShape ConvTranspose Equal Erf Expand Gather GlobalAveragePool GRU
	HardSwish Identity Min Mod Not Pad ReduceMean ReduceSum Resize ScatterND Softplus Split Squeeze Transpose`)

var pages = map[string]page{
	"Abs":     unary(numbers, checkAbs),
	"Exp":     unary(floats, nil),
	"Log":     unary(floats, nil),
	"Neg":     unary(with(numbers, tensor.BFloat16), checkNeg),
	"Relu":    unary(with(floats, signed...), nil),
	"Sigmoid": unary(floats, nil),
	"Sqrt":    unary(floats, nil),
	"Tanh":    unary(floats, nil),

	"Add":    binary(numbers, checkSameShape),
	"Sub":    binary(numbers, checkSameShape),
	"Mul":    binary(numbers, checkSameShape),
	"Less":   binary(numbers, checkSameShape),
	"Div":    binary(numbers, checkDiv),
	"Pow":    binary(with(floats, tensor.Int32, tensor.Int64), checkPow),
	"MatMul": binary(with(floats, tensor.Int32, tensor.Int64, tensor.Uint32, tensor.Uint64), checkMatMul),

	"ArgMax": {
		inputs: []string{"data"}, types: numbers, check: checkArgMax,
		attributes: []attribute{{"axis", "R1", 1}, {"keepdims", "R2", 1}, {"select_last_index", "R3", 12}},
	},
	"BatchNormalization": {
		since: 9, inputs: []string{"X", "scale", "B", "input_mean", "input_var"},
		types: floats, otherTypes: []int{1, 2, 3, 4}, check: checkBatchNormalization,
		attributes: []attribute{{name: "epsilon"}, {name: "momentum"}, {name: "training_mode", since: 14}},
	},
	"Clip": {since: 11, inputs: []string{"input", "min", "max"}, types: numbers, check: checkClip},
	"Concat": {
		inputs: []string{"inputs"}, variadic: true, types: with(storable, tensor.BFloat16), check: checkConcat,
		attributes: []attribute{{name: "axis"}},
	},
	"Constant": {attributes: []attribute{{"value", "R1", 1}}, check: checkConstant},
	"Conv": {
		inputs: []string{"X", "W", "B"}, types: floats, check: checkConv,
		attributes: []attribute{
			{name: "auto_pad"}, {name: "dilations"}, {name: "group"},
			{name: "kernel_shape"}, {name: "pads"}, {name: "strides"},
		},
	},
	"Flatten": {inputs: []string{"input"}, types: numbers, attributes: []attribute{{name: "axis"}},
		check: checkFlatten},
	"Gemm": {
		since: 7, inputs: []string{"A", "B", "C"}, connectRules: map[int]string{2: "Gemm.R4"},
		types: floats, check: checkGemm,
	},
	"LeakyRelu": {since: 6, inputs: []string{"X"}, types: floats, attributes: []attribute{{"alpha", "R1", 1}}},
	"LSTM": {
		since: 7, inputs: []string{"X", "W", "R", "B", "sequence_lens", "initial_h", "initial_c", "P"},
		types: with(floats, tensor.BFloat16), otherTypes: []int{4}, check: checkLSTM,
		attributes: []attribute{
			{name: "activations"}, {name: "direction"}, {name: "hidden_size"},
			{name: "input_forget"}, {name: "layout", since: 14},
		},
	},
	"Max": {since: 8, inputs: []string{"data"}, variadic: true, types: numbers, check: checkBroadcast},
	"MaxPool": {
		since: 8, inputs: []string{"X"}, outputs: []string{"Y", "Indices"},
		types: with(floats, tensor.Int8, tensor.Uint8), check: checkMaxPool,
		attributes: []attribute{
			{"auto_pad", "R2", 1}, {"ceil_mode", "R2", 10}, {"dilations", "R2", 10}, {"kernel_shape", "R2", 1},
			{"pads", "R2", 1}, {"storage_order", "R2", 8}, {"strides", "R2", 1},
		},
	},
	"Range": {
		since: 11, inputs: []string{"start", "limit", "delta"}, check: checkRange,
		types: []tensor.DType{tensor.Float32, tensor.Float64, tensor.Int16, tensor.Int32, tensor.Int64},
	},
	"Reshape": {
		since: 5, inputs: []string{"data", "shape"}, types: packable, otherTypes: []int{1}, check: checkReshape,
		attributes: []attribute{{name: "allowzero", since: 14}},
	},
	"Shape": {
		inputs: []string{"data"}, types: with(packable, tensor.BFloat16),
		attributes: []attribute{{name: "start", since: 15}, {name: "end", since: 15}},
	},
	"Slice": {
		since: 10, inputs: []string{"data", "starts", "ends", "axes", "steps"},
		connectRules: map[int]string{3: "Slice.R1", 4: "Slice.R3"},
		types:        with(storable, tensor.BFloat16), otherTypes: []int{1, 2, 3, 4}, check: checkSlice,
	},
	"Softmax": {
		since: 13, inputs: []string{"input"}, types: floats, attributes: []attribute{{name: "axis"}},
		check: func(n *node) { n.requireAxis("R1") },
	},
	"Unsqueeze": {
		since: 13, inputs: []string{"data", "axes"}, types: storable, otherTypes: []int{1}, check: checkUnsqueeze,
	},
	"Where": {
		since: 9, inputs: []string{"condition", "X", "Y"}, types: numbers, otherTypes: []int{0}, check: checkSameShape,
	},
}
