package onnx

import (
	"math"

	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/internal/ops"
)

// reducer applies a core reduction over a node's axes, as the node's attributes ask.
type reducer struct {
	builder
	axes     *ir.Value
	keepDims bool
}

func (r reducer) by(kind ops.ReduceKind, x *ir.Value) *ir.Value {
	if r.axes.Count().Is(0) {
		return x
	}
	return r.Add(ops.Reduce{Kind: kind, KeepDims: r.keepDims}, x, r.axes)
}

func (r reducer) sum(x *ir.Value) *ir.Value { return r.by(ops.ReduceSum, x) }

// reduction is the rule of a Reduce operator, whose axes are an input from the given opset on.
func reduction(since int, apply func(r reducer, x *ir.Value) *ir.Value) ruleFunc {
	return func(n *node) []*ir.Value {
		x, axes := n.in(0), n.intsOperand("axes", 1, since)
		if axes == nil {
			axes = ir.Ints()
		} else if axes.Rank() != 1 {
			axes = n.reshape(axes, -1)
		}
		switch noneMeansAll := !n.flag("noop_with_empty_axes", false); {
		case noneMeansAll && axes.Count().Is(0):
			axes = n.axesFrom(x, 0)
		case noneMeansAll && !axes.Count().Static():
			end := n.where(n.equal(n.size(axes, 0), ir.Ints(0)), ir.Ints(toEnd), ir.Ints(0))
			axes = n.concat(0, n.int64s(axes), n.slice(n.axesFrom(x, 0), 0, 0, end))
		}
		return n.narrow(apply(reducer{n.builder, axes, n.flag("keepdims", true)}, x), x)
	}
}

func plainReduction(since int, kind ops.ReduceKind) ruleFunc {
	return reduction(since, func(r reducer, x *ir.Value) *ir.Value { return r.by(kind, x) })
}

func reduceL1(r reducer, x *ir.Value) *ir.Value { return r.norm(x, 1, r.sum) }

func reduceL2(r reducer, x *ir.Value) *ir.Value { return r.norm(x, 2, r.sum) }

func reduceSumSquare(r reducer, x *ir.Value) *ir.Value {
	x = r.widen(x)
	return r.sum(r.mul(x, x))
}

func reduceLogSum(r reducer, x *ir.Value) *ir.Value { return r.Add(ops.Log, r.sum(r.real(x))) }

// reduceLogSumExp shifts by the largest element, unless that is infinite.
func reduceLogSumExp(r reducer, x *ir.Value) *ir.Value {
	x = r.real(x)
	largest := reducer{r.builder, r.axes, true}.by(ops.ReduceMax, x)
	shift := r.where(r.less(r.Add(ops.Abs, largest), ops.Like(x, math.Inf(1))), largest, zeroOf(x.DType))
	y := r.Add(ops.Log, r.sum(r.Add(ops.Exp, r.sub(x, shift))))
	return r.add(y, r.reshape(shift, r.shape(y)))
}

func argReduce(smallest bool) ruleFunc {
	return func(n *node) []*ir.Value {
		x := n.in(0)
		return n.Emit(ops.ArgReduce{
			Axis: n.axis(x, 0), Smallest: smallest,
			Last: n.flag("select_last_index", false), KeepDims: n.flag("keepdims", true),
		}, x)
	}
}

func cumulate(product bool) ruleFunc {
	return func(n *node) []*ir.Value {
		op := ops.Cumulate{Product: product, Exclusive: n.flag("exclusive", false), Reverse: n.flag("reverse", false)}
		return n.Emit(op, n.in(0), n.in(1))
	}
}

func negativeLogLikelihoodLoss(n *node) []*ir.Value {
	return n.narrow(n.loss(n.widen(n.floating(0))), n.in(0))
}

func softmaxCrossEntropyLoss(n *node) []*ir.Value {
	x := n.floating(0)
	logs := logSoftmax(n.builder, n.widen(x), 1)
	return []*ir.Value{n.cast(n.loss(logs), x.DType), n.cast(logs, x.DType)}
}

// loss returns the weighted negative log likelihood of the labels, which are input 1.
func (n *node) loss(logs *ir.Value) *ir.Value {
	labels := n.int64s(n.in(1))
	ignored := n.expand(truth(false), n.shape(labels))
	if n.has("ignore_index") {
		ignored = n.equal(labels, ir.Int(n.int("ignore_index", 0)))
	}
	labels = n.where(ignored, ir.Int(0), labels)
	zero, weights := zeroOf(logs.DType), ops.Like(logs, 1)
	if perClass := n.maybe(2); perClass != nil {
		weights = n.Add(ops.Gather{}, n.cast(perClass, logs.DType), labels)
	}
	picked := n.squeeze(n.Add(ops.GatherElements{Axis: 1}, logs, n.unsqueeze(labels, 1)), 1)
	losses := n.where(ignored, zero, n.mul(n.Add(ops.Neg, picked), weights))
	switch n.oneOf("reduction", "mean", "sum", "none") {
	case "mean":
		return n.div(n.reduceAll(ops.ReduceSum, losses), n.reduceAll(ops.ReduceSum, n.where(ignored, zero, weights)))
	case "sum":
		return n.reduceAll(ops.ReduceSum, losses)
	}
	return losses
}
