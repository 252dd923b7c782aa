package lowering

import (
	"slices"

	"github.com/belay/belay/internal/ge"
	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/internal/lists"
	"github.com/belay/belay/internal/ops"
	"github.com/belay/belay/tensor"
)

func (e emitter) conv(op ops.Conv, n *ir.Node) *ir.Value {
	x, w, y := n.Inputs[0], n.Inputs[1], n.Outputs[0]
	if x.DType == tensor.Uint8 || w.DType == tensor.Uint8 || n.Input(3) != nil || n.Input(4) != nil {
		return e.quantizedConv(op, n)
	}
	kernel := fixedSizes(w, 2, "the kernel")
	if len(kernel) == 1 {
		op.Window = raised(op.Window)
		return e.flatten(e.add(op, e.raise(x), e.raise(w), n.Input(2)))
	}
	var known bool
	if op.Window, known = settled(op.Window, x, kernel); !known {
		x, op.Window = e.padded(x, op.Window, kernel, nil)
	}
	refused := &refusal{reason: "GE has no convolution over more than three axes", advice: moveOutside}
	if len(kernel) <= 3 {
		operator := map[int]string{2: "Conv2D", 3: "Conv3D"}[len(kernel)]
		refused = e.attempt(func() {
			y = e.product(operator, convAttrs(op.Window, op.Groups), y.DType, x, w, e.convBias(n.Input(2)))
		})
	}
	if refused != nil && (len(kernel) == 2 || e.attempt(func() { y = e.convByProduct(op, x, n) }) != nil) {
		ir.Abort(refused)
	}
	return y
}

func convAttrs(w ops.Window, groups int) ge.Attrs {
	attrs := windowAttrs(w)
	attrs["dilations"], attrs["groups"] = overImage(w.Dilations), groups
	return attrs
}

// convBias returns a bias as GE's convolutions take it, which is never in bfloat16.
func (e emitter) convBias(bias *ir.Value) *ir.Value {
	if bias != nil && bias.DType == tensor.BFloat16 {
		bias = e.cast(bias, tensor.Float32)
	}
	return e.vector(bias)
}

// channelBlock is the number of channels that a convolution sums at one position of the kernel.
const channelBlock = 16

// convByProduct lays the windows out as the columns of a matrix, with its rows in the order of the
// convolution's sums. It serves where the chip has no kernel for three or more axes.
func (e emitter) convByProduct(op ops.Conv, x *ir.Value, n *ir.Node) *ir.Value {
	y := n.Outputs[0]
	sizes, weight := fixedSizes(y, 0, "the result"), fixedSizes(n.Inputs[1], 0, "the weight")
	batch, outputs, channels := sizes[0], sizes[1]/op.Groups, weight[1]
	x, window := e.padded(x, op.Window, weight[2:], nil)
	taps := e.taps(x, window, weight[2:], ir.Ints(sizes[2:]...))
	if count, _ := taps[0].Count().Int(); count == 0 || count > maxSpelledOut/len(taps) {
		decline(moveOutside, "the windows are too large to lay out")
	}
	for i, tap := range taps {
		taps[i] = e.reshape(tap, batch, op.Groups, channels, -1)
	}
	var ofTaps, ofWeight []int
	for first := 0; first < channels; first += channelBlock {
		for tap := range taps {
			for channel := first; channel < min(first+channelBlock, channels); channel++ {
				ofTaps, ofWeight = append(ofTaps, tap*channels+channel), append(ofWeight, channel*len(taps)+tap)
			}
		}
	}
	columns := e.add(ops.Gather{Axis: 2}, e.add(ops.Concat{Axis: 2}, taps...), ir.Ints(ofTaps...))
	rows := e.add(ops.Gather{Axis: 2}, e.reshape(n.Inputs[1], op.Groups, outputs, -1), ir.Ints(ofWeight...))
	bias := n.Input(2)
	if bias != nil {
		bias = e.reshape(bias, op.Groups, outputs, 1)
	}
	return e.reshape(e.add(ops.MatMul{Result: op.Result}, rows, columns, bias), sizes...)
}

func (e emitter) convTranspose(op ops.ConvTranspose, n *ir.Node) *ir.Value {
	x, w, bias, y := n.Inputs[0], n.Inputs[1], n.Input(2), n.Outputs[0]
	kernel := fixedSizes(w, 2, "the kernel")
	if len(kernel) == 1 {
		op.Window = raised(op.Window)
		if op.Extra != nil {
			op.Extra = []int{0, op.Extra[0]}
		}
		if op.Sizes != nil {
			op.Sizes = []int{1, op.Sizes[0]}
		}
		return e.flatten(e.add(op, e.raise(x), e.raise(w), bias))
	}
	if len(kernel) > 3 {
		decline(moveOutside, "GE has no transposed convolution over more than three axes")
	}
	input := slices.Repeat([]int{maxTaps}, len(kernel)) // without Sizes, the pads are the same at every size
	if op.Sizes != nil {
		input = fixedSizes(x, 2, "a transposed convolution to a given size")
	}
	op = op.Resolve(input, kernel)
	extension := make([]int, len(op.Pads))
	op.Pads, op.Extra = slices.Clone(op.Pads), make([]int, len(kernel))
	for i, pad := range op.Pads {
		op.Pads[i], extension[i] = max(pad, 0), max(-pad, 0)
		if axis := i - len(kernel); axis >= 0 && extension[i] < op.Strides[axis] {
			op.Extra[axis], extension[i] = extension[i], 0
		}
	}
	if allAre(extension, 0) {
		return e.transposedConv(op, y.DType, x, w, e.convBias(bias))
	}
	// GE extends the result only at its end, by less than a stride. Beyond that there is just the bias.
	wide := ops.Wide(y.DType)
	sums := e.padSpatial(e.transposedConv(op, wide, x, w, nil),
		ir.Ints(extension[:len(kernel)]...), ir.Ints(extension[len(kernel):]...), nil)
	if bias != nil {
		sums = e.add(ops.Add, sums, e.along(e.cast(bias, wide), 1, y.Rank()))
	}
	return e.cast(sums, y.DType)
}

// transposedConv adds the GE operator, which wants the result's shape: as an attribute, or else as an operand.
func (e emitter) transposedConv(op ops.ConvTranspose, result tensor.DType, x, w, bias *ir.Value) *ir.Value {
	spatial := len(op.Strides)
	operator := map[int]string{2: "Conv2DTranspose", 3: "Conv3DTranspose"}[spatial]
	attrs := func() ge.Attrs {
		attrs := convAttrs(op.Window, op.Groups)
		attrs["output_padding"] = slices.Concat([]int{0, 0}, op.Extra)
		return attrs
	}
	y := typed(&ir.Node{Op: op, Inputs: []*ir.Value{x, w}}).Outputs[0]
	sizes, static := y.Static()
	if static || x.DType == tensor.Float32 {
		if !static {
			sizes = make([]int, y.Rank()) // zeros have GE work it out
		}
		sized := attrs()
		sized["input_size"] = sizes
		if e.attempt(func() { y = e.product(operator+"D", sized, result, x, w, bias) }) == nil {
			return y
		}
	}
	margin := reaches(op.Window, fixedSizes(w, 2, "the kernel"))
	for axis := range margin {
		margin[axis] += op.Extra[axis] - op.Strides[axis] - op.Pads[axis] - op.Pads[spatial+axis]
	}
	strided := e.add(ops.Mul, e.sizes(x, lists.Range(2, 2+spatial)...), ir.Ints(op.Strides...))
	shape := e.join(e.sizes(x, 0), e.add(ops.Mul, e.sizes(w, 1), ir.Int(op.Groups)),
		e.add(ops.Add, strided, ir.Ints(margin...)))
	return e.product(operator, attrs(), result, e.cast(shape, tensor.Int32), x, w, bias)
}
