package lowering

import (
	"slices"

	"github.com/belay/belay/internal/ge"
	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/internal/ops"
	"github.com/belay/belay/tensor"
)

// rule lowers n, whose results are typed but belong to no graph. For a composite it may return nil, to have it
// lowered in pieces.
func (e emitter) rule(n *ir.Node) []*ir.Value {
	switch op := n.Op.(type) {
	case ops.MaxPool:
		return e.maxPool(op, n)
	case ops.TopK:
		return e.topK(op, n)
	case ops.LayerNorm:
		return e.layerNorm(op, n)
	case ops.Fail:
		requirePortable(n.Outputs...)
		return e.b.Emit(ge.Fail{Cause: op.Message, Results: op.Results})
	}
	for _, family := range []func(emitter, *ir.Node) *ir.Value{
		emitter.elementwise, emitter.network, emitter.reduction, emitter.layout, emitter.indexing,
	} {
		if y := family(e, n); y != nil {
			return []*ir.Value{y}
		}
	}
	if _, composite := n.Op.(ops.Composite); !composite {
		declineOperator(n)
	}
	return nil
}

func (e emitter) elementwise(n *ir.Node) *ir.Value {
	x := n.Input(0)
	switch op := n.Op.(type) {
	case ops.Unary:
		return e.unary(op, x)
	case ops.Binary:
		return e.binary(op, x, n.Input(1))
	case ops.Compare:
		return e.ge(string(op), nil, n.Inputs...)
	case ops.Where:
		return e.ge("SelectV2", nil, n.Inputs...)
	case ops.Cast:
		return e.convert(x, op.To)
	case ops.Bitcast:
		requirePortable(n.Outputs...)
		return e.ge("Bitcast", ge.Attrs{"type": op.To}, x)
	case ops.Activation:
		return e.activation(op, x)
	case ops.Clip:
		return e.clip(x, n.Input(1), n.Input(2))
	case ops.PRelu:
		return e.prelu(x, n.Input(1))
	}
	return nil
}

func (e emitter) network(n *ir.Node) *ir.Value {
	switch op := n.Op.(type) {
	case ops.MatMul:
		return e.matMul(op, n)
	case ops.Conv:
		return e.conv(op, n)
	case ops.ConvTranspose:
		return e.convTranspose(op, n)
	case ops.AveragePool:
		return e.averagePool(op, n)
	case ops.Softmax:
		return e.softmax(op, n.Input(0))
	case ops.RMSNorm:
		return e.rmsNorm(op, n)
	case ops.BatchNorm:
		return e.batchNorm(op, n)
	case ops.Resize:
		return e.resize(op, n)
	case ops.GridSample:
		return e.gridSample(op, n)
	case ops.RoiAlign:
		return e.roiAlign(op, n)
	case ops.NonMaxSuppression:
		return e.suppress(op, n)
	}
	return nil
}

func (e emitter) reduction(n *ir.Node) *ir.Value {
	x := n.Input(0)
	switch op := n.Op.(type) {
	case ops.Reduce:
		return e.reduce(op, x, n.Input(1))
	case ops.ArgReduce:
		return e.argReduce(op, x)
	case ops.Cumulate:
		return e.cumulate(op, x, n.Input(1))
	case ops.NonZero:
		return e.ge("NonZero", ge.Attrs{"transpose": true, "dtype": tensor.Int64}, x)
	case ops.Det:
		return e.ge("MatrixDeterminant", nil, x)
	}
	return nil
}

func (e emitter) layout(n *ir.Node) *ir.Value {
	x := n.Input(0)
	switch op := n.Op.(type) {
	case ops.Shape:
		return e.ge("Shape", ge.Attrs{"dtype": tensor.Int64}, x)
	case ops.Reshape:
		return e.reshapeAs(op, n)
	case ops.Squeeze:
		return e.squeeze(x, n.Input(1))
	case ops.Unsqueeze:
		return e.unsqueeze(x, n.Input(1))
	case ops.Transpose:
		return e.transpose(x, op.Perm)
	case ops.Expand:
		return e.broadcast(n)
	case ops.Tile:
		return e.ge("Tile", nil, x, e.vector(n.Input(1)))
	case ops.Concat:
		return e.concat(op, n.Inputs)
	case ops.Slice:
		return e.slice(op, n)
	case ops.Pad:
		return e.pad(op, n)
	case ops.Range:
		return e.ge("Range", nil, e.scalar(x), e.scalar(n.Input(1)), e.scalar(n.Input(2)))
	}
	return nil
}

func (e emitter) indexing(n *ir.Node) *ir.Value {
	x, at := n.Input(0), n.Input(1)
	switch op := n.Op.(type) {
	case ops.Gather:
		return e.ge("GatherV2", ge.Attrs{"negative_index_support": true}, x, at, axisOf(x, op.Axis))
	case ops.GatherElements:
		return e.ge("GatherElements", ge.Attrs{"dim": int(op.Axis.Of(x.Type))}, x, at)
	case ops.GatherND:
		return e.gatherND(op, x, at)
	case ops.ScatterElements:
		return e.scatterElements(op, x, at, n.Input(2))
	case ops.ScatterND:
		return e.scatterND(op, x, at, n.Input(2))
	}
	return nil
}

// declineOperator declines an operator that has no rule.
func declineOperator(n *ir.Node) {
	requirePortable(slices.Concat(n.Inputs, n.Outputs)...)
	switch n.Op.(type) {
	case ops.Random:
		decline("pass the random numbers in as an input",
			"GE draws other random numbers than belay, so the run could not be simulated")
	case ops.DFT:
		decline("export the transform as a MatMul or Conv with fixed weights",
			"GE has no Fourier transform whose rounding is published")
	}
	decline(moveOutside, "GE has no operator with the meaning of %s", n.Op.Name())
}
