package ge

import (
	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/internal/lists"
	"github.com/belay/belay/internal/ops"
	"github.com/belay/belay/tensor"
)

func images() table {
	return table{
		"Resize":                   inferred(resize),
		"ResizeNearestNeighborV2":  inferred(resizeNearest),
		"ResizeNearestNeighborV2D": inferred(resizeNearest),
		"ResizeBilinearV2":         inferred(resizeBilinear),
		"ResizeBilinearV2D":        inferred(resizeBilinear),
		"DepthToSpace":             published(depthToSpace),
		"SpaceToDepth":             published(spaceToDepth),
		"GridSampler2D":            inferred(gridSample),
		"GridSampler3D":            inferred(gridSample),
		"ROIAlign":                 inferred(roiAlign),
		"NonMaxSuppressionV3":      inferred(suppress),
		"NonMaxSuppressionV6": inferred(func(c *call) *ir.Value {
			return c.cast(direct(ops.NonMaxSuppression{Centered: c.int("center_point_box") != 0})(c), tensor.Int32)
		}),
	}
}

// resize is ONNX's operator, in which an empty operand is an absent one.
func resize(c *call) *ir.Value {
	op := ops.Resize{
		Mode:        ops.Interpolation(c.text("mode")),
		Coordinates: ops.Coordinates(c.text("coordinate_transformation_mode")),
		Rounding: choice(c, "nearest_mode", map[string]ops.Rounding{
			"round_prefer_floor": ops.HalfDown, "round_prefer_ceil": ops.HalfUp, "floor": ops.RoundDown,
			"ceil": ops.RoundUp,
		}),
		CubicA: c.float("cubic_coeff_a"), Outside: c.float("extrapolation_value"),
		ExcludeOutside: c.int("exclude_outside") != 0,
	}
	return c.Add(op, lists.Map([]string{"x", "roi", "scales", "sizes"}, func(port string) *ir.Value {
		if v := c.in(port); port == "x" || v != nil && !v.Count().Is(0) {
			return v
		}
		return nil
	})...)
}

// resizeImages is TensorFlow's resizing of height and width, given what its half_pixel_centers means.
func (c *call) resizeImages(op ops.Resize, x *ir.Value, halfPixel ops.Coordinates) *ir.Value {
	switch corners, centres := c.flag("align_corners"), c.flag("half_pixel_centers"); {
	case corners:
		ir.Require(!centres, "align_corners and half_pixel_centers exclude each other")
		op.Coordinates, op.Rounding = ops.AlignCorners, ops.HalfUp
	case centres:
		op.Coordinates, op.Rounding = halfPixel, ops.RoundDown
	default:
		op.Coordinates, op.Rounding = ops.Asymmetric, ops.RoundDown
	}
	op.Axes = []ops.Axis{2, 3}
	return c.channelsFirst(x, func(x *ir.Value) *ir.Value { return c.Add(op, x, nil, nil, c.in("size")) })
}

func resizeNearest(c *call) *ir.Value {
	return c.resizeImages(ops.Resize{Mode: ops.Nearest}, c.x(), ops.TFHalfPixel)
}

func resizeBilinear(c *call) *ir.Value {
	x, dtype := c.x(), attrOr(c, "dtype", tensor.Float32)
	if x.DType != dtype || !dtype.IsFloat() {
		x = c.cast(x, tensor.Float32)
	}
	return c.cast(c.resizeImages(ops.Resize{Mode: ops.Linear}, x, ops.HalfPixel), dtype)
}

func (c *call) blockSize() *ir.Value {
	ir.Require(c.int("block_size") > 0, "attribute block_size is %d, want a positive number", c.int("block_size"))
	return ir.Ints(c.int("block_size"))
}

func depthToSpace(c *call) *ir.Value {
	block, depthFirst := c.blockSize(), choice(c, "mode", map[string]bool{"DCR": true, "CRD": false})
	return c.channelsFirst(c.x(), func(x *ir.Value) *ir.Value {
		n, h, w := c.size(x, 0), c.size(x, 2), c.size(x, 3)
		depth := c.Add(ops.Div, c.size(x, 1), c.Add(ops.Mul, block, block))
		if depthFirst {
			x = c.reorder(c.reshape(x, n, block, block, depth, h, w), "NijCHW", "NCHiWj")
		} else {
			x = c.reorder(c.reshape(x, n, depth, block, block, h, w), "NCijHW", "NCHiWj")
		}
		return c.reshape(x, n, depth, c.Add(ops.Mul, h, block), c.Add(ops.Mul, w, block))
	})
}

func spaceToDepth(c *call) *ir.Value {
	block := c.blockSize()
	return c.channelsFirst(c.x(), func(x *ir.Value) *ir.Value {
		n, depth := c.size(x, 0), c.size(x, 1)
		h, w := c.Add(ops.Div, c.size(x, 2), block), c.Add(ops.Div, c.size(x, 3), block)
		x = c.reorder(c.reshape(x, n, depth, h, block, w, block), "NCHiWj", "NijCHW")
		return c.reshape(x, n, c.Add(ops.Mul, depth, c.Add(ops.Mul, block, block)), h, w)
	})
}

func gridSample(c *call) *ir.Value {
	return direct(ops.GridSample{
		Mode: choice(c, "interpolation_mode", map[string]ops.Interpolation{
			"nearest": ops.Nearest, "bilinear": ops.Linear, "bicubic": ops.Cubic,
		}),
		Outside: choice(c, "padding_mode", map[string]ops.PadMode{
			"zeros": ops.PadConstant, "border": ops.PadEdge, "reflection": ops.PadReflect,
		}),
		AlignCorners: c.flag("align_corners"),
	})(c)
}

// roiAlign takes rows of an image's index and two corners. In roi_end_mode 1 the far corner is inclusive,
// and from 2 on coordinates are those of pixels' centres.
func roiAlign(c *call) *ir.Value {
	rois, mode := c.in("rois"), c.int("roi_end_mode")
	corners := c.Add(ops.Slice{}, rois, ir.Ints(1), ir.Ints(5), ir.Ints(1))
	if mode == 1 {
		corners = c.Add(ops.Add, c.widen(corners),
			ir.Const(tensor.FromFloats(ops.Wide(rois.DType), []float64{0, 0, 1, 1}, 4)))
	}
	op := ops.RoiAlign{
		Height: c.int("pooled_height"), Width: c.int("pooled_width"), Samples: c.int("sample_num"),
		Scale: c.float("spatial_scale"), HalfPixel: mode >= 2,
		Max: choice(c, "pool_mode", map[string]bool{"avg": false, "max": true}),
	}
	batches := c.cast(c.Add(ops.Gather{Axis: 1}, rois, ir.Int(0)), tensor.Int64)
	return c.channelsFirst(c.x(), func(x *ir.Value) *ir.Value { return c.Add(op, x, corners, batches) })
}

// suppress is TensorFlow's non-maximum suppression, for one image and one class.
func suppress(c *call) *ir.Value {
	boxes := c.Add(ops.Unsqueeze{}, c.in("boxes"), ir.Ints(0))
	scores := c.Add(ops.Unsqueeze{}, c.in("scores"), ir.Ints(0, 1))
	rows := c.Add(ops.NonMaxSuppression{}, boxes, scores, c.at(2), c.at(3), c.at(4))
	return c.cast(c.Add(ops.Gather{Axis: 1}, rows, ir.Int(2)), tensor.Int32)
}
