package onnx

import (
	"slices"

	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/internal/ops"
	"github.com/belay/belay/tensor"
)

func (n *node) epsilon(fallback float32) float32 { return float32(n.float("epsilon", fallback)) }

func batchNormalization(n *node) []*ir.Value {
	x := n.floating(0)
	operands := []*ir.Value{x, n.in(1), n.in(2), n.in(3), n.in(4)}
	op, momentum := ops.BatchNorm{Epsilon: n.epsilon(1e-5)}, n.float("momentum", 0.9)
	// Before opset 14 it is the further outputs that ask for training.
	training := n.flag("training_mode", false) || n.opset < 14 && n.wants(1) && !n.flag("is_test", false)
	if n.opset < 7 {
		n.ignore("is_test")
	}
	if perElement := !n.flag("spatial", true) && operands[1].Rank() > 1; perElement || x.Rank() == 1 {
		operands = mapEach(operands, func(v *ir.Value) *ir.Value { return n.reshape(v, -1) })
		operands[0] = n.flatten(x, 1)
	}
	var statistics []*ir.Value
	if training {
		wide := n.widen(operands[0])
		axes := slices.Delete(upTo(max(rank(wide), 2)), 1, 2)
		mean := n.reduce(ops.ReduceMean, wide, false, axes...)
		centred := n.sub(wide, n.along(mean, wide, 1))
		variance := n.reduce(ops.ReduceMean, n.mul(centred, centred), false, axes...)
		running := func(old, current *ir.Value) *ir.Value {
			return n.cast(n.add(n.times(n.cast(old, wide.DType), momentum), n.times(current, 1-momentum)), old.DType)
		}
		statistics = []*ir.Value{
			running(operands[3], mean), running(operands[4], variance), n.cast(mean, x.DType),
			n.cast(variance, x.DType),
		}
		operands[3], operands[4] = mean, variance
	}
	y := n.Add(op, operands...)
	if operands[0] != x {
		y = n.reshape(y, n.shape(x))
	}
	return append(one(y), statistics...)
}

func instanceNormalization(n *node) []*ir.Value {
	x := n.floating(0)
	ir.Require(x.Unranked || x.Rank() > 2, "the input is %v, want rank 3 or more", x.Type)
	return n.Emit(ops.LayerNorm{Axis: 2, Epsilon: n.epsilon(1e-5)}, x, n.along(n.in(1), x, 1), n.along(n.in(2), x, 1))
}

func groupNormalization(n *node) []*ir.Value {
	n.ignore("stash_type") // statistics are always taken in the wide type
	return one(n.groupNorm(n.floating(0), n.in(1), n.in(2), n.count("num_groups"), n.epsilon(1e-5)))
}

// groupNorm takes a scale and a bias for each channel or, as opset 18 has it, for each group.
func (b builder) groupNorm(x, scale, bias *ir.Value, groups int, epsilon float32) *ir.Value {
	grouped := b.reshape(x, b.size(x, 0), groups, b.div(b.size(x, 1), ir.Ints(groups)), b.product(b.sizes(x, 2, toEnd)))
	y := b.Add(ops.LayerNorm{Axis: 2, Epsilon: epsilon}, grouped,
		b.reshape(scale, groups, -1, 1), b.reshape(bias, groups, -1, 1))
	return b.reshape(y, b.shape(x))
}

func layerNormalization(n *node) []*ir.Value {
	x, stash := n.in(0), n.dtype("stash_type", tensor.Float32)
	op := ops.LayerNorm{Axis: n.axis(x, -1), Epsilon: n.epsilon(1e-5), Statistics: n.wants(1) || n.wants(2)}
	results := n.Emit(op, present(x, n.in(1), n.maybe(2))...)
	for i := 1; i < len(results); i++ {
		results[i] = n.cast(results[i], stash)
	}
	return results
}

func rmsNormalization(n *node) []*ir.Value {
	n.ignore("stash_type")
	x, scale := n.in(0), n.in(1)
	if x.DType != scale.DType { // the result has the scale's type
		x = n.widen(x)
	}
	return n.narrow(n.Add(ops.RMSNorm{Axis: n.axis(x, -1), Epsilon: n.epsilon(1e-5)}, x, scale), scale)
}

func meanVarianceNormalization(n *node) []*ir.Value {
	x, axes := n.widen(n.floating(0)), n.ints("axes")
	if !n.has("axes") {
		axes = []int{0, 2, 3}
	}
	centred := n.sub(x, n.reduce(ops.ReduceMean, x, true, axes...))
	deviation := n.Add(ops.Sqrt, n.reduce(ops.ReduceMean, n.mul(centred, centred), true, axes...))
	return n.narrow(n.div(centred, n.plus(deviation, 1e-9)), n.in(0))
}

func lpNormalization(n *node) []*ir.Value {
	x, p := n.widen(n.floating(0)), n.int("p", 2)
	ir.Require(p == 1 || p == 2, "attribute \"p\" is %d, want 1 or 2", p)
	norm := n.norm(x, float64(p), func(v *ir.Value) *ir.Value {
		return n.reduce(ops.ReduceSum, v, true, int(n.axis(x, -1)))
	})
	zero := zeroOf(x.DType)
	return n.narrow(n.where(n.equal(norm, zero), zero, n.div(x, norm)), n.in(0))
}

// lrn averages the squares by a pool that slides over the channels.
func lrn(n *node) []*ir.Value {
	x, size := n.widen(n.floating(0)), n.count("size")
	pool := ops.AveragePool{Window: ops.PlainWindow(2), Kernel: []int{size, 1}, Divisor: ops.ByPadded}
	pool.Pads = []int{(size - 1) / 2, 0, size / 2, 0}
	squares := n.reshape(n.mul(x, x), n.size(x, 0), 1, n.size(x, 1), n.product(n.sizes(x, 2, toEnd)))
	base := n.plus(n.times(n.reshape(n.Add(pool, squares), n.shape(x)), n.float("alpha", 1e-4)), n.float("bias", 1))
	return n.narrow(n.div(x, n.Add(ops.Pow, base, ops.Like(x, n.float("beta", 0.75)))), n.in(0))
}
