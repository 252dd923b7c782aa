package export

import (
	"strings"

	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/internal/lists"
	"github.com/belay/belay/internal/ops"
	"github.com/belay/belay/tensor"
)

func (s *site) movement() []*wire {
	switch op := s.Op.(type) {
	case ops.Shape, ops.NonZero:
		return s.same(op.Name(), nil)
	case ops.Reshape:
		a := attrs{}
		if op.AllowZero {
			a["allowzero"] = true
		}
		return s.as("Reshape", a, s.in(0), s.sizes(1))
	case ops.Squeeze, ops.Unsqueeze:
		if axes := s.Input(1); axes != nil && axes.Count().Is(0) { // which ONNX's Squeeze takes for all
			return []*wire{s.in(0)}
		}
		return s.as(op.Name(), nil, s.in(0), s.sizes(1))
	case ops.Expand, ops.Tile:
		return s.as(op.Name(), nil, s.in(0), s.sizes(1))
	case ops.Transpose:
		return s.same("Transpose", attrs{"perm": op.Perm})
	case ops.Concat:
		return s.same("Concat", attrs{"axis": op.Axis})
	case ops.Slice:
		return s.as("Slice", nil, s.in(0), s.sizes(1), s.sizes(2), s.sizes(3), s.sizes(4))
	case ops.Pad:
		return s.as("Pad", attrs{"mode": string(op.Mode)}, s.in(0), s.sizes(1), s.scalar(2), s.paddedAxes())
	case ops.Range:
		return s.as("Range", nil, s.scalar(0), s.scalar(1), s.scalar(2))
	case ops.Random:
		name := "RandomUniformLike"
		if op.Normal {
			name = "RandomNormalLike"
		}
		const exactInFloat32 = 1 << 24
		return s.as(name, attrs{"seed": float32(op.Seed % exactInFloat32)}, s.add("ConstantOfShape", nil, s.sizes(0)))
	}
	return nil
}

// paddedAxes lists all axes for a Pad before a MaxPool, and none for another. onnxruntime folds a Pad that has no
// such list into the pool, whose own padding is not 0.
func (s *site) paddedAxes() *wire {
	if !s.pooled[s.Outputs[0]] || s.Inputs[0].Unranked {
		return nil
	}
	return s.ints(ascending(s.Inputs[0].Rank())...)
}

func pooledValues(g *ir.Graph) map[*ir.Value]bool {
	pooled := map[*ir.Value]bool{}
	g.Walk(func(n *ir.Node) {
		if _, ok := n.Op.(ops.MaxPool); ok {
			x := n.Inputs[0]
			if pooled[x] = true; x.Def != nil && x.Def.Op.Name() == (ops.Cast{}).Name() {
				pooled[x.Def.Inputs[0]] = true
			}
		}
	})
	return pooled
}

func ascending(count int) []int {
	numbers := make([]int, count)
	for i := range numbers {
		numbers[i] = i
	}
	return numbers
}

func (s *site) indexing() []*wire {
	switch op := s.Op.(type) {
	case ops.Gather:
		return s.same("Gather", attrs{"axis": op.Axis})
	case ops.GatherElements:
		return s.same("GatherElements", attrs{"axis": op.Axis})
	case ops.GatherND:
		return s.as("GatherND", attrs{"batch_dims": op.BatchDims}, s.in(0), s.typed(1, tensor.Int64))
	case ops.ScatterElements:
		return s.same("ScatterElements", attrs{"axis": op.Axis, "reduction": strings.ToLower(string(op.Combine))})
	case ops.ScatterND:
		return s.as("ScatterND", attrs{"reduction": strings.ToLower(string(op.Combine))},
			s.in(0), s.typed(1, tensor.Int64), s.in(2))
	}
	return nil
}

func (s *site) reduction() []*wire {
	switch op := s.Op.(type) {
	case ops.Reduce:
		a := attrs{"keepdims": op.KeepDims}
		if count, known := s.Inputs[1].Count().Int(); !known || count == 0 {
			a["noop_with_empty_axes"] = true
		}
		return s.as(op.Name(), a, s.in(0), s.sizes(1))
	case ops.ArgReduce:
		name := "ArgMax"
		if op.Smallest {
			name = "ArgMin"
		}
		return s.same(name, attrs{"axis": op.Axis, "keepdims": op.KeepDims, "select_last_index": op.Last})
	case ops.Cumulate:
		name := "CumSum"
		if op.Product {
			name, s.opset = "CumProd", max(s.opset, opsetBitCast)
		}
		return s.as(name, attrs{"exclusive": op.Exclusive, "reverse": op.Reverse}, s.in(0), s.scalar(1))
	case ops.TopK:
		return s.as("TopK", attrs{"axis": op.Axis, "largest": !op.Smallest}, s.in(0), s.sizes(1))
	case ops.Unique:
		return s.same("Unique", attrs{"axis": op.Axis, "sorted": op.Sorted})
	}
	return nil
}

var (
	nearestModes = map[ops.Rounding]string{ops.HalfUp: "round_prefer_ceil", ops.RoundDown: "floor", ops.RoundUp: "ceil"}
	gridPaddings = map[ops.PadMode]string{ops.PadEdge: "border", ops.PadReflect: "reflection"}
)

func (s *site) sampling() []*wire {
	switch op := s.Op.(type) {
	case ops.Resize:
		return s.resize(op)
	case ops.GridSample:
		return s.same("GridSample",
			attrs{"mode": string(op.Mode), "padding_mode": gridPaddings[op.Outside], "align_corners": op.AlignCorners})
	case ops.RoiAlign:
		a := attrs{
			"output_height": op.Height, "output_width": op.Width, "sampling_ratio": op.Samples,
			"spatial_scale": op.Scale,
		}
		if op.Max {
			a["mode"] = "max"
		}
		if !op.HalfPixel {
			a["coordinate_transformation_mode"] = "output_half_pixel"
		}
		return s.as("RoiAlign", a, s.in(0), s.typed(1, s.Inputs[0].DType), s.sizes(2))
	case ops.NonMaxSuppression:
		return s.as("NonMaxSuppression", attrs{"center_point_box": op.Centered},
			s.typed(0, tensor.Float32), s.typed(1, tensor.Float32), s.flat(s.Input(2), tensor.Int64, 0),
			s.flat(s.Input(3), tensor.Float32, 0), s.flat(s.Input(4), tensor.Float32, 0))
	}
	return nil
}

// resize may write tf_half_pixel_for_nn, which left the specification with opset 13 and has no successor.
// onnxruntime takes it at any opset.
func (s *site) resize(op ops.Resize) []*wire {
	a := attrs{
		"mode": string(op.Mode), "coordinate_transformation_mode": string(op.Coordinates),
		"nearest_mode": nearestModes[op.Rounding], "keep_aspect_ratio_policy": string(op.Aspect),
		"axes": lists.Map(op.Axes, func(a ops.Axis) int { return int(a.Of(s.Inputs[0].Type)) }),
	}
	if op.Mode != ops.Nearest {
		a["antialias"] = op.Antialias
	}
	if op.Mode == ops.Cubic || op.Antialias {
		a["cubic_coeff_a"], a["exclude_outside"] = op.CubicA, op.ExcludeOutside
	}
	var roi *wire
	if op.Coordinates == ops.CropAndResize {
		roi, a["extrapolation_value"] = s.in(1), op.Outside
	}
	return s.as("Resize", a, s.in(0), roi, s.flat(s.Input(2), tensor.Float32, 1), s.sizes(3))
}
