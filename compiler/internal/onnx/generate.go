package onnx

import (
	"cmp"
	"hash/fnv"
	"math"

	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/internal/onnxpb"
	"github.com/belay/belay/internal/ops"
	"github.com/belay/belay/tensor"
)

func constant(n *node) []*ir.Value {
	ir.Require(len(n.attributes) == 1, "it has %d attributes, want one value", len(n.attributes))
	var t *tensor.Tensor
	switch {
	case n.has("sparse_value"):
		t = n.stored("sparse_value", onnxpb.AttributeProto_SPARSE_TENSOR)
	case n.has("value_int"):
		return one(ir.Int(n.int("value_int", 0)))
	case n.has("value_ints"):
		return one(ir.Ints(n.ints("value_ints")...))
	case n.has("value_float"):
		return one(ir.Scalar(tensor.Float32, n.float("value_float", 0)))
	case n.has("value_floats"):
		t = vectorOf(n.floats("value_floats"))
	case n.has("value_string"):
		t = tensor.Of([]string{n.text("value_string", "")})
	case n.has("value_strings"):
		t = vectorOf(n.texts("value_strings"))
	default:
		n.need("value")
		t = n.stored("value", onnxpb.AttributeProto_TENSOR)
	}
	return one(ir.Const(t))
}

func vectorOf[T tensor.Element](elements []T) *tensor.Tensor {
	return tensor.Of(elements, len(elements))
}

func constantOfShape(n *node) []*ir.Value {
	value := zeroOf(tensor.Float32)
	if n.has("value") {
		t := n.stored("value", onnxpb.AttributeProto_TENSOR)
		ir.Require(t.Len() == 1, "attribute \"value\" is %v, want one element", t)
		value = ir.Const(t.Reshape())
	}
	return one(n.expand(value, n.in(0)))
}

func rangeOf(n *node) []*ir.Value {
	n.ignore("stash_type") // narrow types always count in float32
	bounds := mapEach([]*ir.Value{n.in(0), n.in(1), n.in(2)}, n.widen)
	return n.narrow(n.Add(ops.Range{}, bounds...), n.in(0))
}

func eyeLike(n *node) []*ir.Value {
	x := n.ranked(0, 2)
	return one(n.cast(n.equal(n.diagonalOf(x), ir.Int(n.int("k", 0))), n.dtype("dtype", x.DType)))
}

// draw returns float32 numbers of the given shape. Without a seed of its own, a node is seeded by its name.
func (n *node) draw(normal bool, shape *ir.Value) *ir.Value {
	name := fnv.New64a()
	name.Write([]byte(n.Origin.Name))
	op := ops.Random{Normal: normal, Seed: name.Sum64()}
	if n.has("seed") && n.Origin.Type == "Dropout" {
		op.Seed = uint64(n.int("seed", 0))
	} else if n.has("seed") {
		op.Seed = math.Float64bits(n.float("seed", 0))
	}
	return n.Add(op, shape)
}

// random is the rule of the operators that draw from a distribution: for a declared shape, or like an input.
func random(normal, like bool) ruleFunc {
	return func(n *node) []*ir.Value {
		var shape *ir.Value
		dtype := tensor.Float32
		if like {
			shape, dtype = n.shape(n.in(0)), n.in(0).DType
		} else {
			n.need("shape")
			shape = ir.Ints(n.ints("shape")...)
		}
		y := n.draw(normal, shape)
		if normal {
			y = n.plus(n.times(y, n.float("scale", 1)), n.float("mean", 0))
		} else {
			y = n.plus(n.times(y, n.float("high", 1)-n.float("low", 0)), n.float("low", 0))
		}
		return one(n.cast(y, n.dtype("dtype", dtype)))
	}
}

func bernoulli(n *node) []*ir.Value {
	p := n.floating(0)
	return one(n.cast(n.less(n.draw(false, n.shape(p)), n.cast(p, tensor.Float32)), n.dtype("dtype", p.DType)))
}

// multinomial counts the classes whose cumulative probability a uniform number has reached.
func multinomial(n *node) []*ir.Value {
	logits := n.cast(n.ranked(0, 2), tensor.Float32)
	bounds := n.slice(n.Add(ops.Cumulate{}, softmax(n.builder, logits, 1), ir.Int(1)), 1, 0, -1)
	uniform := n.draw(false, n.vector(n.size(logits, 0), n.int("sample_size", 1), 1))
	reached := n.cast(n.atMost(n.unsqueeze(bounds, 1), uniform), n.dtype("dtype", tensor.Int32))
	return one(n.reduce(ops.ReduceSum, reached, false, 2))
}

// dropout passes its input on, unless the input training_mode says otherwise.
func dropout(n *node) []*ir.Value {
	x, ratio, training := n.floating(0), n.scalar(given(n.maybe(1))), n.scalar(n.maybe(2))
	n.ignore("seed", "ratio", "is_test")
	if mode, known := training.Ints(); training == nil || known && mode[0] == 0 {
		if !n.wants(1) {
			return one(x)
		}
		kept := truth(true)
		if n.opset < 10 {
			kept = ops.Like(x, 1)
		}
		return []*ir.Value{x, n.expand(kept, n.shape(x))}
	}
	ratio = n.cast(cmp.Or(ratio, ir.Scalar(tensor.Float32, 0.5)), tensor.Float32)
	ratio = n.where(training, ratio, zeroOf(tensor.Float32))
	kept, wide := n.atMost(ratio, n.draw(false, n.shape(x))), n.widen(x)
	scaled := n.div(wide, n.sub(ops.Like(wide, 1), n.cast(ratio, wide.DType)))
	return []*ir.Value{n.where(kept, n.cast(scaled, x.DType), zeroOf(x.DType)), kept}
}
