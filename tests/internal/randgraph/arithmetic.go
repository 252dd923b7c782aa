package randgraph

import (
	"slices"

	"github.com/belay/belay/tensor"
)

func (g *generator) activation(x value) {
	if !x.dtype.IsFloat() {
		g.moved(g.Add(oneOf(g, "Abs", "Neg", "Sign"), nil, x.name), x, x.shape)
		return
	}
	switch g.IntN(4) {
	case 0:
		g.moved(g.Add(oneOf(g, "Relu", "Relu", "Abs", "Neg", "Identity"), nil, x.name), x, x.shape)
	case 1:
		low, high := oneOf(g, "", g.scalar(x.dtype, 0), g.scalar(x.dtype, -0.5)), oneOf(g, "", g.scalar(x.dtype, 1.25))
		g.moved(g.Add("Clip", nil, x.name, low, high), x, x.shape)
	case 2:
		g.rounded(g.Add(oneOf(g, "LeakyRelu", "Elu", "HardSigmoid"), attrs{"alpha": 0.3}, x.name), x.shape)
	default:
		op := oneOf(g, "Sigmoid", "Tanh", "Erf", "Softplus", "Softsign", "HardSwish", "Selu", "Mish", "Atan")
		g.rounded(g.Add(op, nil, x.name), x.shape)
	}
}

// positive returns |x|+1.
func (g *generator) positive(x value) string {
	return g.Add("Add", nil, g.Add("Abs", nil, x.name), g.scalar(x.dtype, 1))
}

// guarded applies a function to an argument that is safe for it.
func (g *generator) guarded(x value) {
	if !x.dtype.IsFloat() {
		return
	}
	var y string
	switch g.IntN(4) {
	case 0:
		y = g.Add(oneOf(g, "Sqrt", "Log", "Reciprocal"), nil, g.positive(x))
	case 1:
		y = g.Add("Pow", nil, g.positive(x), g.scalar(x.dtype, oneOf(g, 0.5, 1, 2, -1, 0.3)))
	case 2:
		y = g.Add(oneOf(g, "Exp", "Sin", "Cos"), nil, g.Add("Tanh", nil, x.name))
	default:
		y = g.Add("Mul", nil, x.name, g.Add("Sigmoid", nil, x.name))
	}
	g.rounded(y, x.shape)
}

func (g *generator) stepwise(x value) {
	if x.dtype.IsFloat() && x.exact {
		g.moved(g.Add(oneOf(g, "Floor", "Ceil", "Round", "Sign"), nil, x.name), x, x.shape)
	}
}

// partner returns a shape that broadcasts with the given one, and the shape of their result.
func (g *generator) partner(shape []int) (partner, result []int) {
	result = slices.Clone(shape)
	if g.oneIn(3) {
		return shape, result
	}
	if len(result) < maxRank && g.oneIn(8) {
		result = slices.Insert(result, 0, 1)
	}
	partner = slices.Clone(result)
	skipped := g.IntN(len(result)+1) * g.IntN(2)
	if len(result) > len(shape) {
		skipped = 0
	}
	for i := skipped; i < len(result); i++ {
		if g.oneIn(2) {
			partner[i] = 1
		} else if result[i] == 1 && count(result) < maxCount/16 && g.oneIn(2) {
			result[i] = g.size()
			partner[i] = result[i]
		}
	}
	return partner[skipped:], result
}

func (g *generator) arithmetic(x value) {
	partner, shape := g.partner(x.shape)
	y := g.operand(x.dtype, partner)
	if g.oneIn(2) {
		x, y = y, x
	}
	op := oneOf(g, "Add", "Add", "Sub", "Mul", "Mul", "Max", "Min")
	g.result(g.Add(op, nil, x.name, y.name), x.dtype, shape, x.exact && y.exact)
}

func (g *generator) divide(x value) {
	partner, shape := g.partner(x.shape)
	y := g.operand(x.dtype, partner)
	divisor := g.positive(y)
	if g.oneIn(3) {
		divisor = g.Add("Neg", nil, divisor)
	}
	if x.dtype.IsFloat() || g.oneIn(2) {
		g.result(g.Add("Div", nil, x.name, divisor), x.dtype, shape, false)
	} else {
		g.moved(g.Add("Mod", attrs{"fmod": g.oneIn(2)}, x.name, divisor), x, shape)
	}
}

func (g *generator) choose(x value) {
	partner, shape := g.partner(x.shape)
	y := g.operand(x.dtype, partner)
	if !x.exact || !y.exact {
		return
	}
	test := g.Add(oneOf(g, "Less", "Greater", "Equal", "LessOrEqual", "GreaterOrEqual"), nil, x.name, y.name)
	if g.oneIn(3) {
		other := g.Add("Not", nil, g.Add("Less", nil, x.name, g.scalar(x.dtype, 0)))
		test = g.Add(oneOf(g, "And", "Or", "Xor"), nil, test, other)
	}
	g.moved(g.Add("Where", nil, test, x.name, y.name), x, shape)
}

func (g *generator) cast(x value) {
	to := g.float
	if x.exact {
		to = oneOf(g, g.float, tensor.Int32, tensor.Int64)
	}
	if x.dtype.IsFloat() && !to.IsFloat() { // out of range, the result is undefined
		x.name = g.Add("Clip", nil, x.name, g.scalar(x.dtype, -100), g.scalar(x.dtype, 100))
	}
	g.result(g.Add("Cast", attrs{"to": to}, x.name), to, x.shape, x.exact)
}

func (g *generator) quantize(x value) {
	if !x.dtype.IsFloat() || !x.exact || x.empty() {
		return
	}
	var shape []int
	options := attrs{}
	if x.rank() > 0 && g.oneIn(2) {
		axis, written := g.axis(x.rank())
		shape, options["axis"] = x.shape[axis:axis+1], written
	}
	scales, zeros := make([]float64, count(shape)), make([]float64, count(shape))
	for i := range scales {
		scales[i], zeros[i] = oneOf(g, 0.25, 0.5, 1.0/128), float64(g.IntN(100))
	}
	scale := g.Const(tensor.FromFloats(x.dtype, scales, shape...))
	zero := g.Const(tensor.FromFloats(oneOf(g, tensor.Int8, tensor.Uint8), zeros, shape...))
	quantized := g.Add("QuantizeLinear", options, x.name, scale, zero)
	g.moved(g.Add("DequantizeLinear", options, quantized, scale, zero), x, x.shape)
}

func (g *generator) reduce(x value) {
	if x.rank() == 0 || x.empty() && x.dtype != g.float {
		return
	}
	keep := g.oneIn(2)
	reduced := g.Perm(x.rank())[:g.between(1, x.rank())]
	var axes, shape []int
	for _, axis := range reduced {
		axes = append(axes, g.written(axis, x.rank()))
	}
	if x.empty() { // onnxruntime then overlooks a negative axis
		axes = reduced
	}
	for axis, size := range x.shape {
		if !slices.Contains(reduced, axis) {
			shape = append(shape, size)
		} else if keep {
			shape = append(shape, 1)
		}
	}
	op := oneOf(g, "ReduceMax", "ReduceMin", "ReduceSum")
	switch {
	case x.empty():
		op = "ReduceSum"
	case x.dtype.IsFloat():
		op = oneOf(g, op, "ReduceMean", "ReduceMean", "ReduceL1", "ReduceL2", "ReduceLogSumExp")
	}
	exact := x.exact && (op == "ReduceMax" || op == "ReduceMin")
	g.result(g.Add(op, attrs{"keepdims": keep}, x.name, g.Ints(axes...)), x.dtype, shape, exact)
}

func (g *generator) argReduce(x value) {
	if x.rank() == 0 || x.empty() || !x.exact {
		return
	}
	axis, written := g.axis(x.rank())
	options, shape := attrs{"axis": written, "select_last_index": g.oneIn(3)}, with(x.shape, axis, 1)
	if g.oneIn(2) {
		options["keepdims"], shape = false, without(x.shape, axis)
	}
	g.result(g.Add(oneOf(g, "ArgMax", "ArgMin"), options, x.name), tensor.Int64, shape, true)
}

func (g *generator) cumulate(x value) {
	if x.rank() > 0 {
		_, axis := g.axis(x.rank())
		options := attrs{"exclusive": g.oneIn(2), "reverse": g.oneIn(2)}
		g.result(g.Add("CumSum", options, x.name, g.scalar(tensor.Int64, float64(axis))), x.dtype, x.shape, false)
	}
}

func (g *generator) topK(x value) {
	if x.rank() == 0 || x.empty() || !x.exact {
		return
	}
	axis, written := g.axis(x.rank())
	k := g.between(1, x.shape[axis])
	outputs := g.Node("TopK", attrs{"axis": written, "largest": g.oneIn(2)}, 2, x.name, g.Ints(k)).GetOutput()
	g.result(outputs[1], tensor.Int64, with(x.shape, axis, k), true)
	g.moved(outputs[0], x, with(x.shape, axis, k))
}

func (g *generator) softmax(x value) {
	if x.rank() > 0 && x.dtype.IsFloat() {
		_, axis := g.axis(x.rank())
		g.rounded(g.Add(oneOf(g, "Softmax", "LogSoftmax"), attrs{"axis": axis}, x.name), x.shape)
	}
}
