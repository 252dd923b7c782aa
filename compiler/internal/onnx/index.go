package onnx

import (
	"cmp"

	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/internal/ops"
)

func gather(n *node) []*ir.Value {
	return n.Emit(ops.Gather{Axis: n.axis(n.in(0), 0)}, n.in(0), n.in(1))
}

func gatherElements(n *node) []*ir.Value {
	return n.Emit(ops.GatherElements{Axis: n.axis(n.in(0), 0)}, n.in(0), n.in(1))
}

func gatherND(n *node) []*ir.Value {
	return n.Emit(ops.GatherND{BatchDims: n.int("batch_dims", 0)}, n.in(0), n.in(1))
}

func (n *node) combination() ops.Binary {
	return choice(n, "reduction", "none",
		map[string]ops.Binary{"none": "", "add": ops.Add, "mul": ops.Mul, "max": ops.Max, "min": ops.Min})
}

func scatterElements(n *node) []*ir.Value {
	return n.Emit(ops.ScatterElements{Axis: n.axis(n.in(0), 0), Combine: n.combination()}, n.in(0), n.in(1), n.in(2))
}

func scatterND(n *node) []*ir.Value {
	return n.Emit(ops.ScatterND{Combine: n.combination()}, n.in(0), n.in(1), n.in(2))
}

func tensorScatter(n *node) []*ir.Value {
	cache, update := n.in(0), n.in(1)
	axis := ops.Axis(n.int("axis", -2)).In(rank(cache))
	ir.Require(axis > 0, "the axis is the batch's")
	at := n.positions(update, axis)
	if starts := n.maybe(2); starts != nil {
		at = n.add(at, n.along(starts, update, 0))
	}
	if n.oneOf("mode", "linear", "circular") == "circular" {
		at = n.Add(ops.Mod, at, n.size(cache, axis))
	}
	return one(n.store(cache, axis, at, update))
}

// store writes update into a cache, at positions on one axis that broadcast to the update.
func (b builder) store(cache *ir.Value, axis int, at, update *ir.Value) *ir.Value {
	return b.Add(ops.ScatterElements{Axis: ops.Axis(axis)}, cache, b.expand(at, b.shape(update)), update)
}

func compress(n *node) []*ir.Value {
	x, axis := n.flatOrAlongAxis()
	return n.Emit(ops.Gather{Axis: axis}, x, n.squeeze(n.Add(ops.NonZero{}, n.ranked(1, 1)), 0))
}

// flatOrAlongAxis returns input 0 and the attribute "axis" or, without one, the input as a vector.
func (n *node) flatOrAlongAxis() (*ir.Value, ops.Axis) {
	if x := n.in(0); n.has("axis") {
		return x, n.axis(x, 0)
	}
	return n.reshape(n.in(0), -1), 0
}

func unique(n *node) []*ir.Value {
	x, axis := n.flatOrAlongAxis()
	return n.Emit(ops.Unique{Axis: axis, Sorted: n.flag("sorted", true)}, x)
}

func topK(n *node) []*ir.Value {
	n.ignore("sorted") // any order is allowed without it
	op := ops.TopK{Axis: n.axis(n.in(0), -1), Smallest: !n.flag("largest", true)}
	if n.opset >= 10 {
		return n.Emit(op, n.in(0), n.in(1))
	}
	n.need("k")
	return n.Emit(op, n.in(0), ir.Ints(n.int("k", 0)))
}

func nonMaxSuppression(n *node) []*ir.Value {
	op := ops.NonMaxSuppression{Centered: n.flag("center_point_box", false)}
	return n.Emit(op, present(n.in(0), n.in(1), given(n.maybe(2)), given(n.maybe(3)), given(n.maybe(4)))...)
}

func oneHot(n *node) []*ir.Value {
	axis, values := n.int("axis", -1), n.in(2)
	ir.Require(!values.Count().Differs(ir.Fixed(2)), "the values are %v, want two", values.Type)
	at, depth := n.unsqueeze(n.int64s(n.in(0)), axis), n.scalar(n.int64s(n.in(1)))
	at = n.where(n.less(at, ir.Int(0)), n.add(at, depth), at)
	return one(n.where(n.equal(at, n.along(n.iota(depth), at, axis)), n.pick(values, 0, 1), n.pick(values, 0, 0)))
}

// diagonalOf returns, for the matrices in x's last two axes, how far each element is right of the main diagonal.
func (b builder) diagonalOf(x *ir.Value) *ir.Value {
	return b.sub(b.positions(x, -1), b.positions(x, -2))
}

func trilu(n *node) []*ir.Value {
	x, k := n.in(0), cmp.Or(n.scalar(n.maybe(1)), ir.Int(0))
	if n.flag("upper", true) {
		return one(n.where(n.atMost(k, n.diagonalOf(x)), x, zeroOf(x.DType)))
	}
	return one(n.where(n.atMost(n.diagonalOf(x), k), x, zeroOf(x.DType)))
}

func reverseSequence(n *node) []*ir.Value {
	x, batch, time := n.in(0), n.int("batch_axis", 1), n.int("time_axis", 0)
	ir.Require(batch == 1 && time == 0 || batch == 0 && time == 1,
		"the batch is axis %d and time axis %d, want 0 and 1 in some order", batch, time)
	steps, lengths := n.positions(x, time), n.along(n.in(1), x, batch)
	from := n.where(n.less(steps, lengths), n.sub(n.plus(lengths, -1), steps), steps)
	return n.Emit(ops.GatherElements{Axis: ops.Axis(time)}, x, n.expand(from, n.shape(x)))
}
