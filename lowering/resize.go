package lowering

import (
	"math"
	"slices"

	"github.com/belay/belay/internal/ge"
	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/internal/lists"
	"github.com/belay/belay/internal/ops"
	"github.com/belay/belay/tensor"
)

func (e emitter) resize(op ops.Resize, n *ir.Node) (y *ir.Value) {
	requireRanked(n.Inputs[0])
	if op.Mode == ops.Nearest {
		for _, rule := range []func(ops.Resize, *ir.Node) *ir.Value{e.repeatPixels, e.gatherNearest} {
			if e.attempt(func() { y = rule(op, n) }) == nil && y != nil {
				return y
			}
		}
	}
	return e.generalResize(op, n)
}

// repeatPixels enlarges an image by whole numbers with ResizeNearestNeighborV2, which has no choice of rounding.
// It returns nil unless position i reads i/scale, rounded down.
func (e emitter) repeatPixels(op ops.Resize, n *ir.Node) *ir.Value {
	x := n.Inputs[0]
	floors := op.Coordinates == ops.Asymmetric && op.Rounding == ops.RoundDown
	centres := op.Coordinates == ops.HalfPixel && op.Rounding != ops.RoundDown && op.Rounding != ops.RoundUp
	_, scales := op.Resolve(n.Inputs)
	if len(scales) != 4 || scales[0] != 1 || scales[1] != 1 || !floors && !centres {
		return nil
	}
	var factors []int
	for _, scale := range scales[2:] {
		if fraction, _ := math.Frexp(scale); scale < 1 || fraction != 0.5 {
			return nil // only with a power of two is GE's float arithmetic on positions sure to be exact
		}
		factors = append(factors, int(scale))
	}
	size := e.cast(e.add(ops.Mul, e.sizes(x, 2, 3), ir.Ints(factors...)), tensor.Int32)
	return e.ge("ResizeNearestNeighborV2", nil, x, size)
}

// gatherNearest gathers along each axis. It learns which positions to read by resizing their numbers,
// and returns nil where that cannot be done now.
func (e emitter) gatherNearest(op ops.Resize, n *ir.Node) *ir.Value {
	x := n.Inputs[0]
	result, scales := op.Resolve(n.Inputs)
	if op.Coordinates == ops.CropAndResize || op.Aspect != ops.Stretch || slices.ContainsFunc(scales, math.IsNaN) {
		return nil
	}
	y, along := x, op
	along.Axes = nil
	for _, axis := range op.AxesIn(x.Rank()) {
		sizes, static := ir.Shape{x.Dim(axis), result[axis]}.Ints()
		if !static && scales[axis] == 1 && op.Coordinates != ops.TFHalfPixel {
			continue
		} else if !static {
			return nil
		}
		operands := []*ir.Value{ir.Ints(lists.Range(0, sizes[0])...), nil, nil, ir.Ints(sizes[1])}
		if given := n.Input(2); given != nil {
			operands[2], operands[3] = filled(given.DType, scales[axis], 1), nil
		}
		at := e.folded(&ir.Node{Op: along, Inputs: operands})
		if at == nil {
			return nil
		}
		if !at[0].Const.Equal(operands[0].Const) {
			y = e.add(ops.Gather{Axis: ops.Axis(axis)}, y, at[0])
		}
	}
	return y
}

var nearestModes = map[ops.Rounding]string{
	"": "round_prefer_floor", ops.HalfDown: "round_prefer_floor", ops.HalfUp: "round_prefer_ceil",
	ops.RoundDown: "floor", ops.RoundUp: "ceil",
}

// generalResize uses GE's Resize, which is that of ONNX's opset 11.
func (e emitter) generalResize(op ops.Resize, n *ir.Node) *ir.Value {
	x := n.Inputs[0]
	_, factors := op.Resolve(n.Inputs)
	shrinks := slices.ContainsFunc(factors, func(scale float64) bool { return !(scale >= 1) })
	switch {
	case op.Antialias && op.Mode != ops.Nearest && shrinks:
		decline("export it with antialias off", "GE's Resize does not antialias")
	case op.Coordinates == ops.HalfPixelSymmetric:
		decline("export it with half_pixel", "GE's Resize has no half_pixel_symmetric")
	case op.Aspect != ops.Stretch:
		decline("export it with the final sizes", "GE's Resize has no policy on the aspect ratio")
	}
	axes := op.AxesIn(x.Rank())
	var roi, scales, sizes *ir.Value
	if region := e.vector(n.Input(1)); region != nil && op.Coordinates == ops.CropAndResize {
		ends := func(first int) *ir.Value {
			return e.add(ops.Gather{}, region, ir.Ints(lists.Range(first, first+len(axes))...))
		}
		roi = e.join(e.onAllAxes(ends(0), axes, filled(region.DType, 0, x.Rank())),
			e.onAllAxes(ends(len(axes)), axes, filled(region.DType, 1, x.Rank())))
	}
	if given := n.Input(2); given != nil {
		scales = e.onAllAxes(e.vector(given), axes, filled(given.DType, 1, x.Rank()))
	} else {
		sizes = e.onAllAxes(e.longs(n.Input(3)), axes, e.shape(x))
	}
	attrs := ge.Attrs{
		"mode": string(op.Mode), "coordinate_transformation_mode": string(op.Coordinates), "exclude_outside": 0,
		"nearest_mode": nearestModes[op.Rounding], "cubic_coeff_a": op.CubicA, "extrapolation_value": op.Outside,
	}
	if op.ExcludeOutside {
		attrs["exclude_outside"] = 1
	}
	return e.ge("Resize", attrs, x, roi, scales, sizes)
}

// onAllAxes returns a vector with the given values on some axes, and the defaults on the others.
func (e emitter) onAllAxes(given *ir.Value, axes []int, defaults *ir.Value) *ir.Value {
	rank, _ := defaults.Count().Int()
	if slices.Equal(axes, lists.Range(0, rank)) {
		return given
	}
	picks := lists.Range(0, rank)
	for i, axis := range axes {
		picks[axis] = rank + i
	}
	return e.add(ops.Gather{}, e.join(defaults, given), ir.Ints(picks...))
}
