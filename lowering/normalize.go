package lowering

import (
	"math"

	"github.com/belay/belay/internal/ge"
	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/internal/ops"
	"github.com/belay/belay/tensor"
)

func (e emitter) softmax(op ops.Softmax, x *ir.Value) *ir.Value {
	operator := "SoftmaxV2"
	if op.Log {
		operator = "LogSoftmaxV2"
	}
	return e.ge(operator, ge.Attrs{"axes": []int{int(op.Axis.Of(x.Type))}}, x)
}

func (e emitter) layerNorm(op ops.LayerNorm, n *ir.Node) []*ir.Value {
	x := n.Inputs[0]
	scale := e.parameter(n.Input(1), 1, x, op.Axis)
	bias := e.parameter(n.Input(2), math.Copysign(0, -1), x, op.Axis) // only -0 adds nothing to -0
	if scale == nil || bias == nil || op.Statistics && x.DType != tensor.Float32 {
		return nil
	}
	axis := op.Axis.In(x.Rank())
	attrs := ge.Attrs{"begin_norm_axis": axis, "begin_params_axis": axis, "epsilon": op.Epsilon}
	return e.device(ge.Op{Type: "LayerNormV3", Attrs: attrs}, x, scale, bias)[:len(n.Outputs)]
}

func (e emitter) rmsNorm(op ops.RMSNorm, n *ir.Node) *ir.Value {
	x := n.Inputs[0]
	if scale := e.parameter(n.Input(1), 1, x, op.Axis); scale != nil {
		return e.ge("RmsNorm", ge.Attrs{"epsilon": op.Epsilon}, x, scale)
	}
	return nil
}

// parameter returns a scale or bias as GE takes it: in x's type, and in the shape of x's axes from first on.
// It returns nil where that would change it.
func (e emitter) parameter(v *ir.Value, neutral float64, x *ir.Value, first ops.Axis) *ir.Value {
	if x.Unranked {
		return nil
	}
	sizes, static := x.Shape[first.In(x.Rank()):].Ints()
	if v == nil {
		v = ops.Like(x, neutral)
	}
	if !static || v.DType != x.DType || v.Unranked {
		return nil
	}
	for v.Rank() > len(sizes) {
		if !v.Dim(0).Is(1) {
			return nil
		}
		v = e.add(ops.Squeeze{}, v, ir.Ints(0))
	}
	return e.add(ops.Expand{}, v, ir.Ints(sizes...))
}

func (e emitter) batchNorm(op ops.BatchNorm, n *ir.Node) *ir.Value {
	in := []*ir.Value{n.Inputs[0]}
	if in[0].Rank() != 4 || in[0].DType == tensor.Float64 {
		return nil
	}
	for _, v := range n.Inputs[1:] {
		in = append(in, e.cast(e.vector(v), tensor.Float32))
	}
	return e.ge("BNInfer", ge.Attrs{"epsilon": op.Epsilon}, in...)
}
