package ops

import (
	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/tensor"
)

// Conv (x, w, bias?, xZero?, wZero?) correlates x with w [outputs, channels/Groups, kernel...].
// A sum runs over blocks of 16 channels of the group, then the kernel's positions in row-major order, then the
// block's channels. Padding is multiplied as +0, and the bias [outputs] is added last.
//
// Types are as in MatMul. xZero has one element and wZero one or one for each output; padding is xZero.
type Conv struct {
	Window
	Groups int
	Result tensor.DType // may ask for float32 from narrower operands
}

func (Conv) Name() string { return "Conv" }

func (op Conv) Infer(n *ir.Node) []ir.Fact {
	in := operands(n, 2, 3)
	x, w := in[0], in[1]
	dtype := productType(in, op.Result)
	kernel := kernelOf(w, op.check(x, 0), op.Groups)
	channels := w.Dim(1).Mul(ir.Fixed(op.Groups))
	ir.Require(!channels.Differs(x.Dim(1)), "weight has %v input channels, want %v", channels, x.Dim(1))
	requireVector("the bias", in[2], w.Dim(0))
	requireSingle("the input's zero point", in[3])
	if wZero := in[4]; wZero != nil && !wZero.Count().Is(1) {
		requireVector("the weight's zero point", wZero, w.Dim(0))
	}
	return ir.Facts(op.slide(x.WithDType(dtype), w.Dim(0), kernel))
}

// kernelOf checks a weight, whose first axis the groups divide, and returns its spatial sizes.
func kernelOf(w *ir.Value, spatial, groups int) ir.Shape {
	requireRank("the weight", w, spatial+2)
	ir.Require(groups > 0, "%d groups, want at least 1", groups)
	if first, ok := w.Dim(0).Int(); ok {
		ir.Require(first%groups == 0, "%d groups do not divide the weight's %d channels", groups, first)
	}
	if w.Unranked {
		return ir.UnknownShape(spatial)
	}
	return w.Shape[2:]
}

// ConvTranspose (x, w, bias?) is the gradient of Conv, with w [channels, outputs/Groups, kernel...].
// Input position i and kernel position k reach i*stride + k*dilation - before. A sum has Conv's order. Taps
// that fall between two strides contribute nothing, and those beyond the input's ends are multiplied as +0.
// Pads crop the result, and extend it where negative.
type ConvTranspose struct {
	Window // with Padding, the result has size*stride positions
	Groups int
	Extra  []int        // positions added at the end of each spatial axis; nil for none
	Sizes  []int        // the result's spatial sizes, from which the pads follow; or nil
	Result tensor.DType // may ask for float32 from narrower operands
}

func (ConvTranspose) Name() string { return "ConvTranspose" }

func (op ConvTranspose) Infer(n *ir.Node) []ir.Fact {
	in := filled(operands(n, 2, 1), 5)
	x, w := in[0], in[1]
	dtype := productType(in, op.Result)
	kernel := kernelOf(w, op.check(x, -maxWindow), op.Groups)
	ir.Require(!w.Dim(0).Differs(x.Dim(1)), "weight has %v input channels, want %v", w.Dim(0), x.Dim(1))
	for _, sizes := range [][]int{op.Extra, op.Sizes} {
		ir.Require(len(sizes) == 0 || len(sizes) == len(kernel), "sizes %v, want one for each spatial axis", sizes)
		requireWithin("output sizes", sizes, 0)
	}
	shape := ir.Shape{x.Dim(0), w.Dim(1).Mul(ir.Fixed(op.Groups))}
	requireVector("the bias", in[2], shape[1])
	for axis, k := range kernel {
		shape = append(shape, op.size(axis, x.Dim(2+axis), k))
	}
	return shaped(dtype, shape...)
}

func (op ConvTranspose) size(axis int, input, kernel ir.Dim) ir.Dim {
	strided := input.Mul(ir.Fixed(op.Strides[axis]))
	k, known := kernel.Int()
	if known {
		requireWithin("the kernel's sizes", []int{k}, 1)
	}
	switch {
	case len(op.Sizes) > 0:
		return ir.Fixed(op.Sizes[axis])
	case op.Padding != "":
		return strided
	case !known:
		return ir.Unknown
	}
	size := strided.Add(ir.Fixed(op.overhang(axis, k) - op.Pads[axis] - op.Pads[len(op.Strides)+axis]))
	ir.Require(!size.Static() || size.NonNegative(), "pads %v leave spatial axis %d a size of %v", op.Pads, axis, size)
	return size
}

// overhang returns by how much the result, before cropping, exceeds size*stride.
func (op ConvTranspose) overhang(axis, kernel int) int {
	overhang := op.reach(axis, kernel) - op.Strides[axis]
	if len(op.Extra) > 0 {
		overhang += op.Extra[axis]
	}
	return overhang
}

// Resolve returns the same operator with explicit pads, and with no Extra or Sizes.
func (op ConvTranspose) Resolve(input, kernel []int) ConvTranspose {
	pads := make([]int, len(op.Pads))
	for i := range input {
		size, _ := op.size(i, ir.Fixed(input[i]), ir.Fixed(kernel[i])).Int()
		pads[i] = op.Pads[i]
		if op.Padding != "" || len(op.Sizes) > 0 {
			pads[i], _ = op.Padding.split(input[i]*op.Strides[i] + op.overhang(i, kernel[i]) - size)
		}
		pads[len(input)+i] = (input[i]-1)*op.Strides[i] + op.reach(i, kernel[i]) - pads[i] - size
	}
	op.Pads, op.Padding, op.Extra, op.Sizes = pads, "", nil, nil
	return op
}
