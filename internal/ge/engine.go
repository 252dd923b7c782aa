package ge

import (
	"slices"

	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/internal/soc"
	"github.com/belay/belay/tensor"
)

// needNoKernel are the operators that GE resolves itself.
var needNoKernel = []string{
	"Identity", "IdentityN", "Reshape", "Squeeze", "SqueezeV2", "SqueezeV3", "Unsqueeze", "UnsqueezeV2", "UnsqueezeV3",
	"ExpandDims", "Flatten", "FlattenV2", "Shape", "ShapeN", "Size", "Rank", "Bitcast", "If", "While",
}

// fusedInto holds the operators that a fusion pass turns into another, which has the kernel.
var fusedInto = map[string]string{"StridedSliceV2": "StridedSlice"}

// onCube are the operators whose AI Core kernel is a matrix product.
var onCube = []string{
	"MatMul", "MatMulV2", "BatchMatMul", "BatchMatMulV2", "FullyConnection", "Conv2D", "DepthwiseConv2D", "Conv3D",
	"Conv2DTranspose", "Conv2DTransposeD", "Conv3DTranspose", "Conv3DTransposeD", "Deconvolution",
	"Conv2DBackpropInput",
}

// EngineFor returns the best engine on which the chip can run a node of a GE graph, with the types that it has.
func EngineFor(chip *soc.Chip, n *ir.Node) soc.Engine {
	operator := n.Op.Name()
	p := PrototypeOf(operator)
	if p == nil {
		return soc.None
	}
	inputs, inputsFit := p.Inputs.dtypes(append(slices.Clip(n.Inputs), Captures(n)...))
	outputs, outputsFit := p.Outputs.dtypes(n.Outputs)
	switch {
	case !inputsFit || !outputsFit:
		return soc.None
	case slices.Contains(needNoKernel, operator):
		return soc.Framework
	case slices.Contains(onCube, operator) && !chip.CubeTakes(inputs[1]):
		return chip.Engine(operator, inputs, outputs, soc.AICPU)
	}
	return max(chip.Engine(operator, inputs, outputs, soc.AICore),
		chip.Engine(fusedInto[operator], inputs, outputs, soc.AICore))
}

// dtypes returns the type on each port, and whether the prototype allows them all.
func (ports Ports) dtypes(values []*ir.Value) ([]tensor.DType, bool) {
	dtypes := make([]tensor.DType, len(ports))
	for slot, port := range ports.Spread(len(values)) {
		if slot >= len(values) || values[slot] == nil {
			continue
		}
		dtypes[port] = values[slot].DType
		if values[slot].Kind != ir.Tensor || !ports[port].Types.Has(dtypes[port]) {
			return nil, false
		}
	}
	return dtypes, true
}

// OnCube reports whether the operator is a matrix product or a convolution.
func (op Op) OnCube() bool { return slices.Contains(onCube, op.Type) }
