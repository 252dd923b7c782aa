package ops

import "github.com/belay/belay/internal/ir"

// GridSample (x, grid) reads x [batch, channels, spatial...] at the points of grid [batch, spatial..., axes].
// A point's coordinates go from -1 to 1, with that on the last axis first.
type GridSample struct {
	Mode         Interpolation
	Outside      PadMode // PadConstant, PadEdge or PadReflect
	AlignCorners bool
}

func (GridSample) Name() string { return "GridSample" }

func (op GridSample) Infer(n *ir.Node) []ir.Fact {
	in := operands(n, 2, 0)
	x, grid := in[0], in[1]
	ordered.check("the input", x)
	floats.check("the grid", grid)
	requireOneOf("the mode", op.Mode, Nearest, Linear, Cubic)
	requireOneOf("the padding", op.Outside, PadConstant, PadEdge, PadReflect)
	if grid.Unranked {
		return ir.Facts(unsized(x.Type))
	}
	requireLeastRank("the grid", grid, 3)
	requireRank("the input", x, grid.Rank())
	ir.Require(!grid.Dim(0).Differs(x.Dim(0)) && !grid.Dim(-1).Differs(ir.Fixed(grid.Rank()-2)),
		"grid %v does not go with input %v", grid.Shape, x.Shape)
	return shaped(x.DType, append(ir.Shape{meet(x.Dim(0), grid.Dim(0)), x.Dim(1)}, grid.Shape[1:grid.Rank()-1]...)...)
}

// RoiAlign (x, regions, batches) pools, as ONNX's does, each region [count, 4] of the image x[batches[i]].
type RoiAlign struct {
	Height, Width int
	Samples       int // on each axis of a bin; 0 to follow the bin's size
	Scale         float32
	Max           bool // rather than the average
	HalfPixel     bool
}

func (RoiAlign) Name() string { return "RoiAlign" }

func (op RoiAlign) Infer(n *ir.Node) []ir.Fact {
	in := operands(n, 3, 0)
	x, regions := in[0], in[1]
	floats.check("the input", x)
	floats.check("the regions", regions)
	indices.check("the batch indices", in[2])
	requireRank("the input", x, 4)
	requireRank("the regions", regions, 2)
	ir.Require(!regions.Dim(1).Differs(ir.Fixed(4)), "the regions are %v, want rows of 4", regions.Type)
	requireVector("the batch indices", in[2], regions.Dim(0))
	requireWithin("the output's sizes", []int{op.Height, op.Width}, 1)
	requireWithin("the samples", []int{op.Samples}, 0)
	return shaped(x.DType, regions.Dim(0), x.Dim(1), ir.Fixed(op.Height), ir.Fixed(op.Width))
}
