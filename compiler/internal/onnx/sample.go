package onnx

import (
	"math"
	"slices"

	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/internal/ops"
)

var interpolations = map[string]ops.Interpolation{
	"nearest": ops.Nearest, "linear": ops.Linear, "bilinear": ops.Linear, "cubic": ops.Cubic, "bicubic": ops.Cubic,
}

func resize(n *node) []*ir.Value {
	if n.opset < 11 {
		return upsample(n)
	}
	op := ops.Resize{
		Mode:        choice(n, "mode", "nearest", interpolations),
		Coordinates: ops.Coordinates(n.text("coordinate_transformation_mode", "half_pixel")),
		Axes:        mapEach(n.ints("axes"), func(axis int) ops.Axis { return ops.Axis(axis).Of(n.in(0).Type) }),
		Aspect: choice(n, "keep_aspect_ratio_policy", "stretch",
			map[string]ops.Aspect{"stretch": ops.Stretch, "not_larger": ops.NotLarger, "not_smaller": ops.NotSmaller}),
	}
	// What has no effect in this mode is left out, so that equal operators look alike.
	n.ignore("nearest_mode", "cubic_coeff_a", "exclude_outside", "antialias", "extrapolation_value")
	if op.Mode == ops.Nearest {
		op.Rounding = choice(n, "nearest_mode", "round_prefer_floor", map[string]ops.Rounding{
			"round_prefer_floor": ops.HalfDown, "round_prefer_ceil": ops.HalfUp, "floor": ops.RoundDown,
			"ceil": ops.RoundUp,
		})
	} else {
		op.Antialias, op.ExcludeOutside = n.flag("antialias", false), n.flag("exclude_outside", false)
	}
	if op.Mode == ops.Cubic {
		op.CubicA = float32(n.float("cubic_coeff_a", -0.75))
	}
	roi := given(n.maybe(1))
	if op.Coordinates == ops.CropAndResize {
		op.Outside = float32(n.float("extrapolation_value", 0))
	} else {
		roi = nil
	}
	x, scales, sizes := n.in(0), given(n.maybe(2)), given(n.maybe(3))
	// Where a scale leaves a fraction of a position, ONNX's tests align the last corner with the fraction, and
	// PyTorch with the last whole position. A model from PyTorch means what PyTorch computes.
	if op.Coordinates == ops.AlignCorners && n.scope.file.Model.GetProducerName() == "pytorch" &&
		scales != nil && sizes == nil && op.Axes == nil && !whole(scales) {
		scales, sizes = nil, n.int64s(n.mul(n.cast(n.shape(x), scales.DType), scales))
	}
	return n.Emit(op, present(x, roi, scales, sizes)...)
}

// whole reports whether v is known to hold whole numbers.
func whole(v *ir.Value) bool {
	return v.All(func(x float64) bool { return x == math.Trunc(x) })
}

// upsample is also Resize in opset 10, whose nearest neighbour rounds down where an axis grows, and up
// where it shrinks.
func upsample(n *node) []*ir.Value {
	x := n.in(0)
	var scales *ir.Value
	switch {
	case n.opset >= 9:
		scales = n.floating(1)
	case n.opset >= 7 || n.has("scales"):
		scales = ir.Const(vectorOf(n.floats("scales")))
	default:
		n.need("height_scale", "width_scale")
		height, width := float32(n.float("height_scale", 1)), float32(n.float("width_scale", 1))
		scales = ir.Const(vectorOf([]float32{1, 1, height, width}))
	}
	op := ops.Resize{Mode: choice(n, "mode", "nearest", interpolations), Coordinates: ops.Asymmetric}
	ir.Require(op.Mode != ops.Cubic, "cubic interpolation needs Resize of opset 11 or later")
	if op.Mode == ops.Nearest {
		op.Rounding = ops.RoundDown
		known, _ := scales.Floats()
		if n.Origin.Type == "Resize" && (len(known) == 0 || slices.Min(known) < 1) {
			shrink, unit := op, ops.Like(scales, 1)
			shrink.Rounding = ops.RoundUp
			x, scales = n.Add(shrink, x, nil, n.Add(ops.Min, scales, unit)), n.Add(ops.Max, scales, unit)
		}
	}
	return n.Emit(op, x, nil, scales)
}

func gridSample(n *node) []*ir.Value {
	return n.Emit(ops.GridSample{
		Mode: choice(n, "mode", "linear", interpolations), AlignCorners: n.flag("align_corners", false),
		Outside: choice(n, "padding_mode", "zeros",
			map[string]ops.PadMode{"zeros": ops.PadConstant, "border": ops.PadEdge, "reflection": ops.PadReflect}),
	}, n.in(0), n.in(1))
}

// affineGrid multiplies the homogeneous coordinates of every position by each matrix.
func affineGrid(n *node) []*ir.Value {
	n.floating(0)
	theta, sizes := n.widen(n.ranked(0, 3)), n.slice(n.ranked(1, 1), 0, 2, toEnd)
	spatial := fixed(sizes, 0)
	ir.Require(spatial == 2 || spatial == 3, "the size has %d elements, want 4 or 5", spatial+2)
	unit := n.expand(ops.Like(theta, 1), sizes)
	coordinates := one(unit)
	for axis := range spatial {
		size := n.cast(n.element(sizes, axis), theta.DType)
		at := n.times(n.cast(n.positions(unit, axis), theta.DType), 2)
		if n.flag("align_corners", false) {
			at = n.div(at, n.Add(ops.Max, n.plus(size, -1), ops.Like(size, 1)))
		} else {
			at = n.div(n.plus(at, 1), size)
		}
		coordinates = slices.Insert(coordinates, 0, n.expand(n.plus(at, -1), sizes))
	}
	points := n.reshape(n.stack(-1, coordinates...), n.product(sizes), spatial+1)
	grid := n.Add(ops.MatMul{TransposeB: true}, points, theta)
	return n.narrow(n.reshape(grid, n.size(theta, 0), sizes, spatial), n.in(0))
}

func roiAlign(n *node) []*ir.Value {
	transformation := "half_pixel"
	if n.opset < 16 {
		transformation = "output_half_pixel"
	}
	return n.Emit(ops.RoiAlign{
		Height: n.int("output_height", 1), Width: n.int("output_width", 1), Samples: n.int("sampling_ratio", 0),
		Scale: float32(n.float("spatial_scale", 1)), Max: n.oneOf("mode", "avg", "max") == "max",
		HalfPixel: choice(n, "coordinate_transformation_mode", transformation,
			map[string]bool{"half_pixel": true, "output_half_pixel": false}),
	}, n.in(0), n.in(1), n.in(2))
}
