package ops

import (
	"math"
	"slices"

	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/internal/lists"
)

// Resize (x, roi?, scales?, sizes?) resamples x as ONNX's does. Just one of scales and sizes is present.
type Resize struct {
	Mode           Interpolation
	Coordinates    Coordinates
	Rounding       Rounding // for Nearest; HalfDown by default
	Axes           []Axis   // that the operands speak of; nil for all
	Aspect         Aspect
	CubicA         float32
	Outside        float32 // the value beyond the input, under CropAndResize
	ExcludeOutside bool
	Antialias      bool
}

// Interpolation says how a value between elements is made.
type Interpolation string

// The interpolations.
const (
	Nearest Interpolation = "nearest"
	Linear  Interpolation = "linear"
	Cubic   Interpolation = "cubic"
)

// Coordinates says where a position of the result lies in the input. The names are ONNX's.
type Coordinates string

// The transformations.
const (
	HalfPixel          Coordinates = "half_pixel"
	HalfPixelSymmetric Coordinates = "half_pixel_symmetric"
	PyTorchHalfPixel   Coordinates = "pytorch_half_pixel"
	TFHalfPixel        Coordinates = "tf_half_pixel_for_nn"
	AlignCorners       Coordinates = "align_corners"
	Asymmetric         Coordinates = "asymmetric"
	CropAndResize      Coordinates = "tf_crop_and_resize"
)

// Aspect says how sizes are adjusted so that all axes have one scale.
type Aspect string

// The policies.
const (
	Stretch    Aspect = ""
	NotLarger  Aspect = "not_larger"
	NotSmaller Aspect = "not_smaller"
)

func (Resize) Name() string { return "Resize" }

func (op Resize) Infer(n *ir.Node) []ir.Fact {
	in := operands(n, 1, 3)
	x, roi, scales, sizes := in[0], in[1], in[2], in[3]
	ordered.check("the input", x)
	requireOneOf("the mode", op.Mode, Nearest, Linear, Cubic)
	requireOneOf("the transformation", op.Coordinates,
		HalfPixel, HalfPixelSymmetric, PyTorchHalfPixel, TFHalfPixel, AlignCorners, Asymmetric, CropAndResize)
	requireOneOf("the rounding", op.Rounding, "", HalfDown, HalfUp, RoundDown, RoundUp)
	requireOneOf("the aspect policy", op.Aspect, Stretch, NotLarger, NotSmaller)
	ir.Require((scales == nil) != (sizes == nil), "want just one of scales and sizes")
	floats.check("roi", roi)
	floats.check("scales", scales)
	indices.check("sizes", sizes)
	if x.Unranked {
		return ir.Facts(x.Type)
	}
	length := ir.Fixed(len(op.AxesIn(x.Rank())))
	requireVector("scales", scales, length)
	requireVector("sizes", sizes, length)
	if op.Coordinates == CropAndResize {
		requireVector("roi", roi, length.Mul(ir.Fixed(2)))
	}
	shape, _ := op.Resolve(in)
	for axis, size := range shape {
		ir.Require(!x.Dim(axis).Is(0) || !size.Differs(ir.Fixed(0)), "cannot resize the empty %v to %v", x.Shape, shape)
	}
	return shaped(x.DType, shape...)
}

// AxesIn returns the positions, among rank axes, of those that the operands speak of.
func (op Resize) AxesIn(rank int) []int {
	var axes []int
	for _, axis := range op.Axes {
		ir.Require(!slices.Contains(axes, axis.In(rank)), "axis %d is named twice", axis)
		axes = append(axes, axis.In(rank))
	}
	if axes == nil {
		return lists.Range(0, rank)
	}
	return axes
}

// Resolve returns the result's shape, and the scale on each axis: NaN where unknown. x's rank must be known.
func (op Resize) Resolve(in []*ir.Value) (ir.Shape, []float64) {
	in = filled(in, 4)
	x := in[0]
	axes := op.AxesIn(x.Rank())
	shape, scales := slices.Clone(x.Shape), slices.Repeat([]float64{1}, x.Rank())
	given, scaled := in[2].Floats()
	sizes, _ := in[3].Elements()
	for i, axis := range axes {
		shape[axis], scales[axis] = ir.Unknown, math.NaN()
		switch {
		case scaled:
			shape[axis], scales[axis] = scaledSize(x.Shape[axis], given[i]), given[i]
		case sizes != nil && sizes[i].NonNegative():
			shape[axis] = sizes[i]
			if both, static := (ir.Shape{sizes[i], x.Shape[axis]}).Ints(); static {
				scales[axis] = float64(both[0]) / float64(max(both[1], 1))
			} else if sizes[i].Same(x.Shape[axis]) {
				scales[axis] = 1
			}
		case sizes != nil:
			ir.Require(!sizes[i].Static(), "sizes %v has a negative one", ir.Shape(sizes))
		}
	}
	if in[3] != nil && op.Aspect != Stretch {
		op.keepAspect(x.Shape, axes, shape, scales)
	}
	return shape, scales
}

// scaledSize multiplies in float32, as ONNX's shape inference does.
func scaledSize(input ir.Dim, scale float64) ir.Dim {
	ir.Require(scale > 0 && scale <= maxWindow, "a scale is %g, want a positive number", scale)
	if scale == math.Trunc(scale) {
		return sizeFrom(ir.Dim.Mul, input, ir.Fixed(int(scale)))
	}
	if size, static := input.Int(); static {
		return ir.Fixed(int(min(float32(size)*float32(scale), 1<<60)))
	}
	return ir.Unknown
}

func (op Resize) keepAspect(input ir.Shape, axes []int, shape ir.Shape, scales []float64) {
	common := math.Inf(1)
	if op.Aspect == NotSmaller {
		common = 0
	}
	for _, axis := range axes {
		if op.Aspect == NotSmaller {
			common = max(common, scales[axis])
		} else {
			common = min(common, scales[axis])
		}
	}
	for _, axis := range axes {
		shape[axis], scales[axis] = ir.Unknown, common
		if size, static := input[axis].Int(); static && !math.IsNaN(common) {
			shape[axis] = ir.Fixed(int(min(math.Round(common*float64(size)), 1<<60)))
		}
	}
}
