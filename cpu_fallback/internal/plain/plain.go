// Package plain evaluates each primitive operator in portable Go, to the numeric contract. It is the
// reference for the tuned steps, and runs whatever they leave.
//
// Arithmetic is written once, for four work types: float32, float64, int64 and uint64. An operand of
// another type is widened first, and a result is narrowed once at the end. Each product that is not
// meant to be fused is converted explicitly, since Go may otherwise fuse it on some CPUs.
package plain

import (
	"slices"

	"github.com/belay/belay/cpu_fallback/internal/move"
	"github.com/belay/belay/cpu_fallback/internal/step"
	"github.com/belay/belay/internal/fault"
	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/internal/ops"
	"github.com/belay/belay/tensor"
)

// SizeOperands returns the operands of a node that must be constants before its step is prepared.
func SizeOperands(n *ir.Node) []*ir.Value {
	switch n.Op.(type) {
	case ops.Range, ops.Random:
		return n.Inputs
	case ops.Reshape, ops.Squeeze, ops.Unsqueeze, ops.Expand, ops.Tile, ops.Slice, ops.Resize,
		ops.Reduce, ops.Cumulate, ops.TopK:
		return n.Inputs[1:]
	case ops.Pad:
		return n.Inputs[1:2]
	}
	return nil
}

// NeedsValues reports whether a node is for Evaluate rather than for Prepare.
func NeedsValues(n *ir.Node) bool {
	switch n.Op.(type) {
	case ops.NonZero, ops.Unique, ops.NonMaxSuppression, ops.CountNGrams, ops.Fail:
		return true
	}
	boxed := func(v *ir.Value) bool { return v != nil && (v.Kind != ir.Tensor || v.DType == tensor.String) }
	return slices.ContainsFunc(n.Inputs, boxed) || slices.ContainsFunc(n.Outputs, boxed)
}

// Prepare returns the step for a primitive on static numeric tensors.
func Prepare(n *step.Node) (step.Step, error) {
	switch op := n.Op.(type) {
	case ops.Reshape, ops.Squeeze, ops.Unsqueeze:
		return step.Step{View: true}, nil
	case ops.Transpose:
		return move.Transpose(n, op), nil
	case ops.Slice:
		return move.Slice(n, op), nil
	case ops.Expand:
		return move.Expand(n), nil
	case ops.Tile:
		return move.Tile(n), nil
	case ops.Concat:
		return move.Concat(n, op), nil
	case ops.Pad:
		return move.Pad(n, op)
	case ops.Gather:
		return move.Gather(n, op), nil
	case ops.GatherElements:
		return move.ElementLocator(n, op.Axis).Gather(n), nil
	case ops.GatherND:
		return move.SliceLocator(n, op.BatchDims).Gather(n), nil
	case ops.ScatterElements:
		return scatter(n, move.ElementLocator(n, op.Axis), op.Combine), nil
	case ops.ScatterND:
		return scatter(n, move.SliceLocator(n, 0), op.Combine), nil
	case ops.Where:
		return where(n), nil
	case ops.Bitcast:
		return bitcast(n), nil
	case ops.Resize:
		return resize(n, op)
	}
	for _, o := range slices.Concat(n.In, n.Out) {
		if o.DType == tensor.Complex64 || o.DType == tensor.Complex128 {
			return step.Step{}, fault.Unsupported("%v elements can be moved, but not computed with", o.DType)
		}
	}
	return prepareArithmetic(n)
}

func prepareArithmetic(n *step.Node) (step.Step, error) {
	x := n.In[0].DType
	switch op := n.Op.(type) {
	case ops.Cast:
		return cast(n, op), nil
	case ops.Unary:
		return byWork(x, unary[float32], unary[float64], unary[int64], unary[uint64])(n, op), nil
	case ops.Binary:
		return byWork(x, binary[float32], binary[float64], binary[int64], binary[uint64])(n, op), nil
	case ops.Compare:
		return byWork(x, compare[float32], compare[float64], compare[int64], compare[uint64])(n, op), nil
	case ops.MatMul:
		return byProduct(x, matMul[float32], matMul[float64], matMul[int64])(n, op), nil
	case ops.Conv:
		return byProduct(x, conv[float32], conv[float64], conv[int64])(n, forward(n, op)), nil
	case ops.ConvTranspose:
		return byProduct(x, conv[float32], conv[float64], conv[int64])(n, backward(n, op)), nil
	case ops.MaxPool:
		return byWork(x, maxPool[float32], maxPool[float64], maxPool[int64], maxPool[uint64])(n, op)
	case ops.AveragePool:
		return byWidth(x, averagePool[float32], averagePool[float64])(n, op)
	case ops.Reduce:
		return byWork(x, reduce[float32], reduce[float64], reduce[int64], reduce[uint64])(n, op)
	case ops.ArgReduce:
		return byWork(x, argReduce[float32], argReduce[float64], argReduce[int64], argReduce[uint64])(n, op), nil
	case ops.Cumulate:
		return byWork(x, cumulate[float32], cumulate[float64], cumulate[int64], cumulate[uint64])(n, op), nil
	case ops.TopK:
		return byWork(x, topK[float32], topK[float64], topK[int64], topK[uint64])(n, op), nil
	case ops.Range:
		return byWork(x, count[float32], count[float64], count[int64], count[uint64])(n), nil
	case ops.Random:
		return random(n, op), nil
	case ops.GridSample:
		return byWidth(x, gridSample[float32], gridSample[float64])(n, op)
	case ops.RoiAlign:
		return byWidth(x, roiAlign[float32], roiAlign[float64])(n, op)
	case ops.Det:
		return determinant(n), nil
	case ops.DFT:
		return fourier(n, op), nil
	}
	return step.Step{}, fault.Unsupported("the engine cannot run %s", n.Op.Name())
}
