package lowering

import (
	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/internal/ops"
)

// class is what an operator does to its elements, as far as their type matters.
type class uint8

const (
	fixed      class = iota // its types are part of its meaning: casts, quantisation, coordinates, control
	movement                // copies elements
	selection               // compares elements, and rounds none
	arithmetic              // computes on elements, or along axes
	layer                   // computes on a network's activations, never on sizes or indices
	cube                    // a layer that is made of matrix products
)

func classOf(n *ir.Node) class {
	switch op := n.Op.(type) {
	case ops.Shape, ops.Reshape, ops.Squeeze, ops.Unsqueeze, ops.Transpose, ops.Expand, ops.Tile, ops.Concat,
		ops.Slice, ops.Pad, ops.Gather, ops.GatherElements, ops.GatherND, ops.Where:
		return movement
	case ops.ScatterElements:
		return scatterClass(op.Combine)
	case ops.ScatterND:
		return scatterClass(op.Combine)
	case ops.Compare, ops.ArgReduce, ops.TopK, ops.NonZero:
		return selection
	case ops.Unary, ops.Binary, ops.Activation, ops.Clip, ops.PRelu, ops.Reduce, ops.Cumulate, ops.Det:
		return arithmetic
	case ops.MaxPool, ops.AveragePool, ops.Resize, ops.Softmax, ops.LayerNorm, ops.RMSNorm, ops.BatchNorm:
		return layer
	case ops.MatMul:
		if a := n.Inputs[0]; a.DType.IsFloat() && a.Dim(innerAxis(op.TransposeA)).Is(1) {
			return arithmetic // an outer product, as of positions and frequencies
		}
		return cube
	case ops.Conv, ops.ConvTranspose, ops.Recurrent:
		return cube
	}
	return fixed
}

func scatterClass(combine ops.Binary) class {
	if combine == "" {
		return movement
	}
	return arithmetic
}

// innerAxis returns the axis that a product sums over in its left operand.
func innerAxis(transposed bool) int {
	if transposed {
		return -2
	}
	return -1
}

// isData reports whether an operand holds the elements that op works on, and so changes type with them.
// The others are sizes, axes, indices, conditions, scales and statistics.
func isData(op ir.Op, operand int) bool {
	switch op.(type) {
	case ops.Binary, ops.Compare, ops.Concat, ops.Clip, ops.PRelu, ops.LayerNorm, ops.RMSNorm, ops.Range,
		ops.MatMul, ops.Conv, ops.ConvTranspose:
		return true
	case ops.Recurrent:
		return operand != recurrentLengths
	case ops.Where:
		return operand > 0
	case ops.Pad, ops.ScatterElements, ops.ScatterND:
		return operand != 1
	}
	return operand == 0
}

// dataOf returns those of the operands that are present and are data.
func dataOf(op ir.Op, in []*ir.Value) []*ir.Value {
	var data []*ir.Value
	for i, v := range in {
		if v != nil && isData(op, i) {
			data = append(data, v)
		}
	}
	return data
}

// recurrentLengths is the one operand of a Recurrent that is no float.
const recurrentLengths = 4
