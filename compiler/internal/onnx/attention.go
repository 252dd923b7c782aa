package onnx

import (
	"cmp"
	"math"
	"strings"

	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/internal/ops"
	"github.com/belay/belay/tensor"
)

// attention is scaled dot-product attention on tensors [batch, heads, steps, size], in the wide type.
// The keys and values may have fewer heads, each of which then serves a run of the query's.
type attention struct {
	q, k, v *ir.Value
	scale   float64     // 0 for one over the root of the size
	softCap float64     // 0 for none
	biases  []*ir.Value // added to the scores; any may be absent
	visible []*ir.Value // bool masks of the scores that take part
	sink    *ir.Value   // a further score for each head, which takes weight but has no value; or nil
}

// The stages of the scores, numbered as by ONNX's qk_matmul_output_mode.
const (
	rawScores = iota
	cappedScores
	maskedScores
	scoreWeights
	stages
)

// apply returns the result, and the scores [batch, heads, queries, keys] at each stage.
func (a attention) apply(b builder) (y *ir.Value, scores [stages]*ir.Value) {
	ir.Require(a.q.DType.IsFloat(), "the query is %v, want a floating type", a.q.Type)
	q := b.scaleQuery(b.widen(a.q), a.scale)
	s := b.groupedProduct(ops.MatMul{TransposeB: true}, q, b.cast(a.k, q.DType))
	scores[rawScores] = s
	if a.softCap > 0 {
		s = b.times(b.Add(ops.Tanh, b.div(s, ops.Like(s, a.softCap))), a.softCap)
	}
	scores[cappedScores] = s
	s = b.addAny(s, a.biases...)
	if len(a.visible) > 0 {
		s = b.where(b.fold(ops.And, a.visible), s, ops.Like(s, math.Inf(-1)))
	}
	ir.Require(s.Admits(scores[rawScores].Type), "a mask does not broadcast to %v", scores[rawScores].Shape)
	scores[maskedScores] = s
	if a.sink == nil {
		s = softmax(b, s, 3)
	} else {
		sink := b.expand(b.reshape(b.cast(a.sink, s.DType), -1, 1, 1), b.sizes(s, 0, 3), 1)
		s = b.slice(softmax(b, b.concat(3, s, sink), 3), 3, 0, -1)
	}
	scores[scoreWeights] = s
	return b.cast(b.groupedProduct(ops.MatMul{}, s, b.cast(a.v, s.DType)), a.q.DType), scores
}

// scaleQuery scales before the product, which keeps that within the range of float16 where it can be.
func (b builder) scaleQuery(q *ir.Value, scale float64) *ir.Value {
	if scale != 0 {
		return b.times(q, scale)
	}
	return b.mul(q, b.Add(ops.Reciprocal, b.Add(ops.Sqrt, b.cast(b.scalar(b.size(q, -1)), q.DType))))
}

// groupedProduct multiplies each head of x by the head of y that serves it, without copying y.
func (b builder) groupedProduct(op ops.MatMul, x, y *ir.Value) *ir.Value {
	if x.Dim(1).Same(y.Dim(1)) {
		return b.Add(op, x, y)
	}
	rows := b.mul(b.div(b.size(x, 1), b.size(y, 1)), b.size(x, 2))
	product := b.Add(op, b.reshape(x, b.size(x, 0), b.size(y, 1), rows, b.size(x, 3)), y)
	return b.reshape(product, b.sizes(x, 0, 3), b.size(product, 3))
}

// causal returns the mask that lets query i see the keys up to i+past.
func (a attention) causal(b builder, past *ir.Value) *ir.Value {
	return b.atMost(b.iota(b.size(a.k, 2)), b.add(b.unsqueeze(b.iota(b.size(a.q, 2)), 1), past))
}

// remember puts a cache, which may be absent, before the keys and values, and returns its length.
func (a *attention) remember(b builder, keys, values *ir.Value) *ir.Value {
	ir.Require((keys == nil) == (values == nil), "only one of the past keys and values is given")
	if keys == nil {
		return ir.Ints(0)
	}
	a.k, a.v = b.concat(2, keys, a.k), b.concat(2, values, a.v)
	return b.size(keys, 2)
}

// before returns the mask [batch, 1, 1, keys] of the keys that come before each sample's end.
func (a attention) before(b builder, ends *ir.Value) *ir.Value {
	return b.less(b.iota(b.size(a.k, 2)), b.reshape(b.int64s(ends), -1, 1, 1, 1))
}

// unpackHeads turns [batch, steps, heads*size] into [batch, steps, heads, size].
func (b builder) unpackHeads(x *ir.Value, heads int) *ir.Value {
	return b.reshape(x, b.sizes(x, 0, 2), heads, b.div(b.size(x, 2), ir.Ints(heads)))
}

// splitHeads turns [batch, steps, heads*size] into [batch, heads, steps, size].
func (b builder) splitHeads(x *ir.Value, heads int) *ir.Value {
	return b.moveAxis(b.unpackHeads(x, heads), 2, 1)
}

// joinHeads undoes splitHeads.
func (b builder) joinHeads(x *ir.Value) *ir.Value {
	return b.reshape(b.moveAxis(x, 1, 2), b.size(x, 0), b.size(x, 2), b.mul(b.size(x, 1), b.size(x, 3)))
}

func standardAttention(n *node) []*ir.Value {
	packed := n.ranked(0, 3, 4).Rank() == 3
	heads := func(i int, attribute string) *ir.Value {
		if packed {
			return n.splitHeads(n.ranked(i, 3), n.count(attribute))
		}
		n.ignore(attribute)
		return n.ranked(i, 4)
	}
	a := attention{
		q: heads(0, "q_num_heads"), k: heads(1, "kv_num_heads"), v: heads(2, "kv_num_heads"),
		scale: n.float("scale", 0), softCap: n.float("softcap", 0),
	}
	n.ignore("softmax_precision") // it is never less than float32
	past := a.remember(n.builder, n.maybe(4), n.maybe(5))
	if mask := n.maybe(3); mask != nil && mask.DType == tensor.Bool {
		a.visible = one(n.fit(mask, -1, n.size(a.k, 2), nil))
	} else if mask != nil {
		mask = n.real(mask)
		a.biases = one(n.fit(mask, -1, n.size(a.k, 2), ops.Like(mask, math.Inf(-1))))
	}
	if n.flag("is_causal", false) {
		a.visible = append(a.visible, a.causal(n.builder, past))
	}
	if ends := n.maybe(6); ends != nil {
		a.visible = append(a.visible, a.before(n.builder, ends))
	}
	stage := n.int("qk_matmul_output_mode", rawScores)
	ir.Require(0 <= stage && stage < stages, "attribute \"qk_matmul_output_mode\" is %d, want 0 to 3", stage)
	y, scores := a.apply(n.builder)
	if packed {
		y = n.joinHeads(y)
	}
	return []*ir.Value{y, a.k, a.v, n.cast(scores[stage], y.DType)}
}

// rotate turns pairs of the first elements of x's last axis, by angles whose cosines and sines broadcast to
// half of those. A pair is two neighbours if interleaved, and else one from each half.
func (b builder) rotate(x, cos, sin *ir.Value, interleaved bool) *ir.Value {
	half := b.size(cos, -1)
	width := b.times(half, 2)
	turned := b.widen(b.slice(x, -1, 0, width))
	cos, sin = b.cast(cos, turned.DType), b.cast(sin, turned.DType)
	first, second := b.slice(turned, -1, 0, half), b.slice(turned, -1, half, toEnd)
	if interleaved {
		first, second = b.stride(turned, -1, 0, 2), b.stride(turned, -1, 1, 2)
	}
	first, second = b.sub(b.mul(cos, first), b.mul(sin, second)), b.add(b.mul(sin, first), b.mul(cos, second))
	y := b.concat(-1, first, second)
	if interleaved {
		y = b.reshape(b.stack(-1, first, second), b.shape(turned))
	}
	if y = b.cast(y, x.DType); y.Dim(-1).Same(x.Dim(-1)) {
		return y
	}
	return b.concat(-1, y, b.slice(x, -1, width, toEnd))
}

// rotateHeads applies rotate to x, which is [batch, heads, steps, size] or [batch, steps, heads*size],
// with tables [batch, steps, half]. Where the number of heads is not given, the tables span a whole head.
func (n *node) rotateHeads(x, cos, sin *ir.Value) *ir.Value {
	if width := n.int("rotary_embedding_dim", 0); width > 0 {
		cos, sin = n.slice(cos, -1, 0, width/2), n.slice(sin, -1, 0, width/2)
	}
	interleaved := n.flag("interleaved", false)
	if x.Rank() == 4 {
		n.ignore("num_heads")
		return n.rotate(x, n.unsqueeze(cos, -3), n.unsqueeze(sin, -3), interleaved)
	}
	var heads *ir.Value
	if n.int("num_heads", 0) != 0 {
		heads = n.unpackHeads(x, n.count("num_heads"))
	} else {
		size := n.times(n.size(cos, -1), 2)
		heads = n.reshape(x, n.sizes(x, 0, 2), n.div(n.size(x, 2), size), size)
	}
	y := n.rotate(heads, n.unsqueeze(cos, -2), n.unsqueeze(sin, -2), interleaved)
	return n.reshape(y, n.shape(x))
}

func rotaryEmbedding(n *node) []*ir.Value {
	cos, sin := n.in(1), n.in(2)
	if at := n.maybe(3); at != nil {
		cos, sin = n.Add(ops.Gather{}, cos, at), n.Add(ops.Gather{}, sin, at)
	}
	return one(n.rotateHeads(n.ranked(0, 3, 4), cos, sin))
}

// linearAttention updates a state [batch, heads, key size, value size] step by step.
func linearAttention(n *node) []*ir.Value {
	n.ignore("chunk_size") // a hint for tuning
	query, queryHeads, heads := n.floating(0), n.count("q_num_heads"), n.count("kv_num_heads")
	ir.Require(queryHeads%heads == 0, "%d key heads do not divide %d query heads", heads, queryHeads)
	wide := ops.Wide(query.DType)
	unpacked := func(i, heads int) *ir.Value { return n.unpackHeads(n.cast(n.ranked(i, 3), wide), heads) }
	q, k, v := n.scaleQuery(unpacked(0, queryHeads), n.float("scale", 0)), unpacked(1, heads), unpacked(2, heads)
	q = n.reshape(q, n.sizes(q, 0, 2), heads, queryHeads/heads, n.size(q, 3))
	k, v = n.unsqueeze(k, 3), n.unsqueeze(v, 3)
	var decay, rate *ir.Value
	rule := n.oneOf("update_rule", "gated_delta", "gated", "delta", "linear")
	if strings.HasPrefix(rule, "gated") {
		decay = n.unsqueeze(n.Add(ops.Exp, unpacked(4, heads)), 4)
	}
	if strings.HasSuffix(rule, "delta") {
		rate = n.unsqueeze(n.cast(n.ranked(5, 3), wide), 3, 4)
	}
	past := cmp.Or(n.maybe(3), n.expand(zeroOf(query.DType), n.size(k, 0), heads, n.size(k, 4), n.size(v, 4)))
	first := one(n.cast(past, wide))
	results := n.repeat(n.size(q, 1), first, func(b builder, step *ir.Value, s []*ir.Value) []*ir.Value {
		now := func(x *ir.Value) *ir.Value { return b.Add(ops.Gather{Axis: 1}, x, step) }
		state, key, value := s[0], now(k), now(v)
		if decay != nil {
			state = b.mul(state, now(decay))
		}
		if rate != nil {
			value = b.mul(now(rate), b.sub(value, b.Add(ops.MatMul{}, key, state)))
		}
		state = b.add(state, b.Add(ops.MatMul{TransposeA: true}, key, value))
		return []*ir.Value{state, b.Add(ops.MatMul{}, now(q), state)}
	})
	y := n.reshape(n.moveAxis(results[1], 0, 1), n.sizes(q, 0, 2), n.times(n.size(v, 4), float64(queryHeads)))
	return []*ir.Value{n.cast(y, query.DType), n.cast(results[0], past.DType)}
}
