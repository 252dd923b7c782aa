package ops

import (
	"math"

	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/tensor"
)

// Range (start, limit, step) counts from start up to limit, or down to it. Element i is start + i*step.
type Range struct{}

func (Range) Name() string { return "Range" }

func (Range) Infer(n *ir.Node) []ir.Fact {
	in := operands(n, 3, 0)
	sameDType(in[0], in[1:]...)
	for _, v := range in {
		numbers.check("a bound", v)
		requireSingle("a bound", v)
	}
	return shaped(in[0].DType, rangeLength(in[0], in[1], in[2]))
}

func rangeLength(start, limit, step *ir.Value) ir.Dim {
	if step.Const == nil {
		return ir.Unknown
	}
	by := step.Const.Float(0)
	ir.Require(by != 0, "the step is 0")
	if start.Const == nil || limit.Const == nil {
		first, _ := start.Elements()
		last, _ := limit.Elements()
		if by == 1 && first != nil && last != nil && last[0].Sub(first[0]).NonNegative() {
			return last[0].Sub(first[0])
		}
		return ir.Unknown
	}
	length := max(math.Ceil((limit.Const.Float(0)-start.Const.Float(0))/by), 0)
	if start.DType == tensor.Float32 {
		span := float32(limit.Const.Float(0)) - float32(start.Const.Float(0))
		length = max(math.Ceil(float64(span)/by), 0)
	}
	ir.Require(length < 1<<56, "the range has %g elements", length)
	if start.DType.IsInteger() {
		from, to := start.Const.Int(0), limit.Const.Int(0)
		return ir.Fixed(strides(int(from), int(to), int(step.Const.Int(0))))
	}
	return ir.Fixed(int(length))
}

// strides returns how many of from, from+step, ... lie before to. Unsigned arithmetic keeps it exact at the extremes.
func strides(from, to, step int) int {
	switch {
	case step > 0 && from < to:
		return int(uint(to-from-1)/uint(step)) + 1
	case step < 0 && to < from:
		return int(uint(from-to-1)/uint(-step)) + 1
	}
	return 0
}

// Random (sizes) draws float32 numbers, uniform in [0, 1) or standard normal.
// They follow from the seed alone, so that a run can be repeated.
type Random struct {
	Normal bool
	Seed   uint64
}

func (Random) Name() string { return "Random" }
func (Random) Impure()      {}

func (Random) Infer(n *ir.Node) []ir.Fact {
	return ir.Facts(sized(tensor.Float32, operands(n, 1, 0)[0]))
}

// sized returns the type that has the given sizes.
func sized(dtype tensor.DType, sizesOperand *ir.Value) ir.Type {
	sizes, ranked := sizeVector("the shape", sizesOperand, ir.Unknown)
	if !ranked {
		return ir.UnrankedType(dtype)
	}
	shape := append(ir.Shape{}, sizes...)
	for i, size := range shape {
		if !size.NonNegative() {
			ir.Require(!size.Static(), "the shape %v has a negative size", ir.Shape(sizes))
			shape[i] = ir.Unknown
		}
	}
	return ir.TensorType(dtype, shape)
}
