package lowering

import (
	"github.com/belay/belay/internal/ge"
	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/internal/ops"
	"github.com/belay/belay/tensor"
)

func (e emitter) reduce(op ops.Reduce, x, axes *ir.Value) *ir.Value {
	operator := string(op.Kind)
	switch {
	case axes.Count().Is(0):
		return x
	case x.DType == tensor.Bool && op.Kind == ops.ReduceMax:
		operator = "ReduceAny"
	case x.DType == tensor.Bool:
		operator = "ReduceAll"
	}
	return e.ge(operator, ge.Attrs{"keep_dims": op.KeepDims}, x, e.vector(axes))
}

// argReduce finds the last of equal elements as the first of the reversed axis.
// It asks for int32, which every AI Core gives.
func (e emitter) argReduce(op ops.ArgReduce, x *ir.Value) *ir.Value {
	operator, axis := "ArgMaxV2", int(op.Axis.Of(x.Type))
	if op.Smallest {
		operator = "ArgMin"
	}
	if op.Last {
		x = e.reverse(x, axis)
	}
	at := e.cast(e.ge(operator, ge.Attrs{"dtype": tensor.Int32}, x, axisOf(x, op.Axis)), tensor.Int64)
	if op.Last {
		at = e.add(ops.Sub, e.add(ops.Sub, e.size(x, axis), ir.Int(1)), at)
	}
	if op.KeepDims {
		return e.add(ops.Unsqueeze{}, at, ir.Ints(axis))
	}
	return at
}

func (e emitter) cumulate(op ops.Cumulate, x, axis *ir.Value) *ir.Value {
	operator := "Cumsum"
	if op.Product {
		operator = "Cumprod"
	}
	attrs := ge.Attrs{"exclusive": op.Exclusive, "reverse": op.Reverse}
	return e.ge(operator, attrs, x, e.cast(e.scalar(axis), tensor.Int32))
}

func (e emitter) topK(op ops.TopK, n *ir.Node) []*ir.Value {
	x := n.Inputs[0]
	attrs := ge.Attrs{"dim": int(op.Axis.Of(x.Type)), "largest": !op.Smallest, "sorted": true}
	found := e.device(ge.Op{Type: "TopKV2", Attrs: attrs}, x, e.cast(e.scalar(n.Inputs[1]), tensor.Int32))
	return []*ir.Value{found[0], e.cast(found[1], tensor.Int64)}
}
