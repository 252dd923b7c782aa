package lowering

import (
	"cmp"
	"math"

	"github.com/belay/belay/internal/ge"
	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/internal/ops"
	"github.com/belay/belay/tensor"
)

var (
	samplerModes = map[ops.Interpolation]string{ops.Nearest: "nearest", ops.Linear: "bilinear", ops.Cubic: "bicubic"}
	samplerPads  = map[ops.PadMode]string{ops.PadConstant: "zeros", ops.PadEdge: "border", ops.PadReflect: "reflection"}
)

func (e emitter) gridSample(op ops.GridSample, n *ir.Node) *ir.Value {
	x, grid := n.Inputs[0], n.Inputs[1]
	requireRanked(grid)
	operator := map[int]string{4: "GridSampler2D", 5: "GridSampler3D"}[grid.Rank()]
	switch {
	case operator == "" || grid.Rank() == 5 && op.Mode == ops.Cubic:
		decline(moveOutside, "GE has no %s sampler over %d axes", op.Mode, grid.Rank()-2)
	case !x.DType.IsFloat():
		decline("export it on float32", "GE's samplers do not take %v", x.DType)
	}
	return e.ge(operator, ge.Attrs{
		"interpolation_mode": samplerModes[op.Mode], "padding_mode": samplerPads[op.Outside],
		"align_corners": op.AlignCorners,
	}, x, e.coordinates(grid, x))
}

// coordinates returns points in the type of the image x, as GE wants them, and declines if that would round them.
func (e emitter) coordinates(points, x *ir.Value) *ir.Value {
	if points.DType != x.DType && x.DType.Bits() <= points.DType.Bits() {
		ir.Abort(&refusal{
			reason: "GE wants the coordinates in the image's type", advice: "export both in one type", ofTypes: true,
		})
	}
	return e.cast(points, x.DType)
}

// roiAlign puts the image's number before each region. Float16 cannot count the images, so it works in float32.
func (e emitter) roiAlign(op ops.RoiAlign, n *ir.Node) *ir.Value {
	x := e.cast(n.Inputs[0], ops.Wide(n.Inputs[0].DType))
	regions := e.add(ops.Concat{Axis: 1}, e.reshape(e.cast(n.Inputs[2], x.DType), -1, 1), e.coordinates(n.Inputs[1], x))
	attrs := ge.Attrs{
		"spatial_scale": op.Scale, "pooled_height": op.Height, "pooled_width": op.Width, "sample_num": op.Samples,
		"roi_end_mode": 0, "pool_mode": "avg",
	}
	if op.HalfPixel {
		attrs["roi_end_mode"] = 2
	}
	if op.Max {
		attrs["pool_mode"] = "max"
	}
	return e.cast(e.ge("ROIAlign", attrs, x, regions), n.Inputs[0].DType)
}

// suppress is the rule for NonMaxSuppression. Every chip has V3, which takes one class of one image,
// so a loop gives it each in turn.
func (e emitter) suppress(op ops.NonMaxSuppression, n *ir.Node) *ir.Value {
	widened := func(i int) *ir.Value {
		if v := n.Input(i); v != nil {
			return e.cast(v, ops.Wide(v.DType))
		}
		return nil
	}
	boxes, scores, threshold := widened(0), widened(1), e.scalar(widened(4))
	if op.Centered {
		centres := e.add(ops.Gather{Axis: 2}, boxes, ir.Ints(1, 0, 1, 0))
		halves := ir.Const(tensor.FromFloats(boxes.DType, []float64{-0.5, -0.5, 0.5, 0.5}, 4))
		boxes = e.add(ops.Add, centres, e.add(ops.Mul, e.add(ops.Gather{Axis: 2}, boxes, ir.Ints(3, 2, 3, 2)), halves))
	}
	limit := e.scalar(e.cast(cmp.Or(n.Input(2), ir.Int(0)), tensor.Int64))
	limit = e.cast(e.add(ops.Max, e.add(ops.Min, limit, ir.Int(math.MaxInt32)), ir.Int(0)), tensor.Int32)
	overlap := e.scalar(cmp.Or(widened(3), ir.Scalar(tensor.Float32, 0)))
	classes := e.size(scores, 1)
	pairs := e.add(ops.Mul, e.size(scores, 0), classes)

	goesOn := func(e emitter, state []*ir.Value) *ir.Value { return e.add(ops.Less, state[0], pairs) }
	next := func(e emitter, state []*ir.Value) []*ir.Value {
		image, class := e.add(ops.Div, state[0], classes), e.add(ops.Mod, state[0], classes)
		own := e.add(ops.Gather{}, e.add(ops.Gather{}, scores, image), class)
		chosen := e.suppressClass(e.add(ops.Gather{}, boxes, image), own, limit, overlap, threshold)
		pair := e.add(ops.Expand{}, e.join(e.vector(image), e.vector(class)), e.join(e.shape(chosen), ir.Ints(2)))
		rows := e.add(ops.Concat{Axis: 1}, pair, e.add(ops.Unsqueeze{}, chosen, ir.Ints(1)))
		return []*ir.Value{e.add(ops.Add, state[0], ir.Int(1)), e.join(state[1], rows)}
	}
	return e.while([]*ir.Value{ir.Int(0), filled(tensor.Int64, 0, 0, 3)}, goesOn, next)[1]
}

// suppressClass returns the boxes that are chosen. V3 always has a threshold, which a score of -Inf cannot pass:
// so where there is none, the boxes are sorted and scored by their place.
func (e emitter) suppressClass(boxes, scores, limit, overlap, threshold *ir.Value) *ir.Value {
	if threshold != nil {
		return e.cast(e.ge("NonMaxSuppressionV3", nil, boxes, scores, limit, overlap, threshold), tensor.Int64)
	}
	order := e.emit(ops.TopK{}, scores, e.shape(scores))[1]
	places := e.add(ops.Neg, e.cast(e.upTo(e.size(scores, 0)), scores.DType))
	chosen := e.suppressClass(e.add(ops.Gather{}, boxes, order), places, limit, overlap, ops.Like(scores, math.Inf(-1)))
	return e.add(ops.Gather{}, order, chosen)
}
