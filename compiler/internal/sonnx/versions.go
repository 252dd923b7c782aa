package sonnx

import (
	"fmt"
	"slices"

	"github.com/belay/belay/tensor"
)

// integersSince gives the opset in which ONNX let an operator take integers, where that is after its page's first.
var integersSince = map[string]int{
	"Constant": 9, "Flatten": 9, "Less": 9, "MatMul": 9, "Clip": 12, "Max": 12, "MaxPool": 12, "Pow": 12, "Relu": 14,
}

// typeSince returns the opset from which ONNX lets an operator take a type that its page allows.
func typeSince(op string, dtype tensor.DType) int {
	switch integer := dtype.IsInteger(); {
	case dtype == tensor.BFloat16 && op == "LSTM":
		return 22
	case dtype == tensor.BFloat16:
		return 13
	case integer && dtype.Bits() == 2:
		return 25
	case integer && dtype.Bits() == 4:
		return 21
	case integer && dtype.Bits() < 32 && slices.Contains([]string{"Add", "Sub", "Mul", "Div"}, op):
		return 14
	case integer:
		return integersSince[op]
	}
	return 0
}

// requireType holds a tensor to the page's types, and to those that ONNX has at the model's opset.
func (n *node) requireType(name string, dtype tensor.DType, allowed []tensor.DType) {
	op, remedy := n.GetOpType(), fmt.Sprintf("Use one of %v", allowed)
	switch since := typeSince(op, dtype); {
	case !n.require(slices.Contains(allowed, dtype), "types", remedy, "%q is %v", name, dtype):
	case op == "Neg" && slices.Contains(unsigned, dtype):
		n.add(Violates, validONNX, "Subtract it from 0", "%q is %v, which the draft allows and ONNX does not",
			name, dtype)
	case n.opset < since:
		n.add(Violates, validONNX, fmt.Sprintf("Export the model at opset %d or later", since),
			"%q is %v, which %s does not take at opset %d", name, dtype, op, n.opset)
	}
}
