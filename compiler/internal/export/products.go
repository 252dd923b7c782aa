package export

import (
	"slices"

	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/internal/ops"
	"github.com/belay/belay/tensor"
)

var autoPads = map[ops.Padding]string{ops.SameUpper: "SAME_UPPER", ops.SameLower: "SAME_LOWER"}

func (s *site) product() []*wire {
	switch op := s.Op.(type) {
	case ops.MatMul:
		return []*wire{s.matMul(op)}
	case ops.Conv:
		return []*wire{s.conv(op)}
	case ops.ConvTranspose:
		return []*wire{s.convTranspose(op)}
	case ops.MaxPool:
		a := s.poolWindow(op.Window, op.Kernel)
		if op.ColumnMajor {
			a["storage_order"] = 1
		}
		return s.same("MaxPool", a)
	case ops.AveragePool:
		return s.averagePool(op)
	case ops.Det:
		return s.same("Det", nil)
	case ops.DFT:
		return s.as("DFT", attrs{"inverse": op.Inverse}, s.in(0), nil, s.wire(ir.Int(int(op.Axis))))
	}
	return nil
}

// working returns the type that a product is computed in: the wider of its result's and its bias's. Where
// another node adds the bias, it is that of the sums, so that they are still rounded once.
func (s *site) working(biasApart bool) tensor.DType {
	switch bias, result := s.Input(2), s.Outputs[0].DType; {
	case bias != nil && bias.DType.Size() > result.Size():
		return bias.DType
	case bias != nil && biasApart:
		return ops.Wide(result)
	default:
		return result
	}
}

func (s *site) narrowed(y *wire, working tensor.DType) *wire {
	return s.cast(y, working, s.Outputs[0].DType)
}

func (s *site) isQuantized() bool {
	return s.Inputs[0].DType.IsInteger() && s.Inputs[0].DType.Bits() == 8
}

func (s *site) matMul(op ops.MatMul) *wire {
	matrices := s.Inputs[0].Rank() == 2 && s.Inputs[1].Rank() == 2
	dtype := s.working(!matrices)
	bias := s.typed(2, dtype)
	if matrices && dtype.IsFloat() && (bias != nil || op.TransposeA || op.TransposeB) {
		return s.narrowed(s.add("Gemm", attrs{"transA": op.TransposeA, "transB": op.TransposeB},
			s.typed(0, dtype), s.typed(1, dtype), bias), dtype)
	}
	perTensor := !slices.ContainsFunc(s.Inputs[min(3, len(s.Inputs)):], func(zero *ir.Value) bool {
		return zero != nil && !zero.Count().Is(1)
	})
	native := s.isQuantized() && perTensor
	operand := func(i int, transposed bool) *wire {
		w := s.in(i)
		if !native {
			if w = s.typed(i, dtype); s.Input(3+i) != nil {
				w = s.add("Sub", nil, w, s.typed(3+i, dtype))
			}
		}
		if transposed {
			w = s.swapLast(w, s.Inputs[i].Rank())
		}
		return w
	}
	var y *wire
	switch {
	case native:
		y = s.add("MatMulInteger", nil, operand(0, op.TransposeA), operand(1, op.TransposeB), s.scalar(3), s.scalar(4))
	case op.TransposeA && op.TransposeB: // one Transpose serves for two
		y = s.swapLast(s.add("MatMul", nil, operand(1, false), operand(0, false)), s.Outputs[0].Rank())
	default:
		y = s.add("MatMul", nil, operand(0, op.TransposeA), operand(1, op.TransposeB))
	}
	if bias != nil {
		y = s.add("Add", nil, y, bias)
	}
	return s.narrowed(y, dtype)
}

// turnWeights transposes the constants that a product takes transposed, where no Gemm can say so.
func turnWeights(b *ir.Builder, op ops.MatMul, in []*ir.Value, fold ir.Folder) []*ir.Value {
	if len(in) > 3 || in[0].Rank() == 2 && in[1].Rank() == 2 {
		return nil
	}
	usual := b.Fold
	b.Fold = fold
	for i, transposed := range []*bool{&op.TransposeA, &op.TransposeB} {
		if *transposed && in[i].Const != nil {
			in[i], *transposed = b.Add(ops.Transpose{Perm: lastSwapped(in[i].Rank())}, in[i]), false
		}
	}
	b.Fold = usual
	return b.Emit(op, in...)
}

func lastSwapped(rank int) []int {
	perm := ascending(rank)
	slices.Reverse(perm[rank-2:])
	return perm
}

// swapLast exchanges the last two axes, once for all the products of a graph that take w so.
func (g *graph) swapLast(w *wire, rank int) *wire {
	if rank < 0 {
		return g.add("Einsum", attrs{"equation": "...ij->...ji"}, w)
	}
	if w.swapped == nil || w.swapped.producer != g {
		w.swapped = g.add("Transpose", attrs{"perm": lastSwapped(rank)}, w)
	}
	return w.swapped
}

// spatial returns the sizes of v's axes after the first two, if all are numbers.
func spatial(v *ir.Value) ([]int, bool) {
	if v.Unranked {
		return nil, false
	}
	return v.Shape[2:].Ints()
}

// window writes pads out where it can, since runtimes differ on auto_pad with dilations.
func (s *site) window(w ops.Window, kernel []int) attrs {
	if input, static := spatial(s.Inputs[0]); static && kernel != nil {
		w = w.Resolve(input, kernel)
	}
	return windowAttributes(w, kernel)
}

func windowAttributes(w ops.Window, kernel []int) attrs {
	a := attrs{"strides": w.Strides, "dilations": w.Dilations, "kernel_shape": kernel, "auto_pad": autoPads[w.Padding]}
	if w.Padding == "" {
		a["pads"] = w.Pads
	}
	return a
}

func (s *site) poolWindow(w ops.Window, kernel []int) attrs {
	a := s.window(w, kernel)
	ceil := w.Ceil && w.Padding == ""
	if a["ceil_mode"] = ceil; ceil && s.dropsWindow(w, kernel) {
		s.opset = max(s.opset, opsetDroppedWindow)
	}
	return a
}

// opsetDroppedWindow is the first whose shape inference knows that no window starts past the input.
const opsetDroppedWindow = 22

// dropsWindow reports whether the result is known to have fewer positions than rounding up alone would give.
func (s *site) dropsWindow(w ops.Window, kernel []int) bool {
	for axis, k := range kernel {
		size, _ := s.Inputs[0].Dim(2 + axis).Int()
		positions, known := s.Outputs[0].Dim(2 + axis).Int()
		reached := (positions-1)*w.Strides[axis] + (k-1)*w.Dilations[axis] + 1
		if known && reached < size+w.Pads[axis]+w.Pads[len(kernel)+axis] {
			return true
		}
	}
	return false
}

// perChannel returns operand i, a vector, shaped to broadcast along the result's channels.
func (s *site) perChannel(i int) *wire {
	sizes := slices.Repeat([]int{1}, s.Outputs[0].Rank()-1)
	sizes[0] = -1
	return s.add("Reshape", nil, s.typed(i, s.working(true)), s.ints(sizes...))
}

func (s *site) addBias(y *wire) *wire {
	if s.Input(2) == nil {
		return y
	}
	return s.narrowed(s.add("Add", nil, y, s.perChannel(2)), s.working(true))
}

func (s *site) conv(op ops.Conv) *wire {
	kernel, _ := spatial(s.Inputs[1])
	a, dtype := s.window(op.Window, kernel), s.working(false)
	a["group"] = op.Groups
	if !s.isQuantized() {
		return s.narrowed(s.add("Conv", a, s.typed(0, dtype), s.typed(1, dtype), s.flat(s.Input(2), dtype, 1)), dtype)
	}
	zero := s.Input(4)
	if zero == nil || zero.Count().Is(1) {
		return s.addBias(s.add("ConvInteger", a, s.in(0), s.in(1), s.scalar(3), s.scalar(4)))
	}
	// onnxruntime takes one zero point for all the weights; the others' share is a multiple of the window's sum.
	y := s.add("ConvInteger", a, s.in(0), s.in(1), s.scalar(3))
	if zeros, known := zero.Ints(); !known || slices.ContainsFunc(zeros, func(z int) bool { return z != 0 }) {
		ones := s.add("Expand", nil, s.wire(ir.Scalar(zero.DType, 1)), s.add("Shape", nil, s.in(1)))
		sums := s.add("ConvInteger", a, s.in(0), ones, s.scalar(3))
		y = s.add("Sub", nil, y, s.add("Mul", nil, sums, s.perChannel(4)))
	}
	return s.addBias(y)
}

func (s *site) convTranspose(op ops.ConvTranspose) *wire {
	input, staticInput := spatial(s.Inputs[0])
	kernel, staticKernel := spatial(s.Inputs[1])
	if staticInput && staticKernel && (op.Padding != "" || len(op.Sizes) > 0) {
		op = op.Resolve(input, kernel)
	}
	// ONNX has no negative pads: a Pad adds what they would.
	extension := make([]int, 2*(2+len(op.Strides)))
	op.Pads = slices.Clone(op.Pads)
	for i, pad := range op.Pads {
		op.Pads[i], extension[i+2*(1+i/len(op.Strides))] = max(pad, 0), max(-pad, 0)
	}
	extended := slices.Max(extension) > 0
	a, dtype := windowAttributes(op.Window, kernel), s.working(extended)
	a["group"], a["output_padding"], a["output_shape"] = op.Groups, op.Extra, op.Sizes
	x, w := s.typed(0, dtype), s.typed(1, dtype)
	if !extended {
		return s.narrowed(s.add("ConvTranspose", a, x, w, s.flat(s.Input(2), dtype, 1)), dtype)
	}
	return s.addBias(s.add("Pad", nil, s.add("ConvTranspose", a, x, w), s.ints(extension...)))
}

func (s *site) averagePool(op ops.AveragePool) []*wire {
	a := s.poolWindow(op.Window, op.Kernel)
	if op.Divisor != ops.ByOne {
		a["count_include_pad"] = op.Divisor == ops.ByPadded
		return s.same("AveragePool", a)
	}
	// LpPool sums magnitudes, so it takes the two signs apart.
	a["p"] = 1
	sum := func(x *wire) *wire { return s.add("LpPool", a, s.add("Relu", nil, x)) }
	return s.as("Sub", nil, sum(s.in(0)), sum(s.add("Neg", nil, s.in(0))))
}
