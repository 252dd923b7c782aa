package onnx

import (
	"cmp"

	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/internal/ops"
)

// packedAttention projects its input to queries, keys and values with one weight.
func packedAttention(n *node) []*ir.Value {
	projected := n.Add(ops.MatMul{}, present(n.ranked(0, 3), n.in(1), n.maybe(2))...)
	return n.selfAttention(projected, n.maybe(3), n.maybe(4), n.maybe(5))
}

func quantizedAttention(n *node) []*ir.Value {
	x, w := quantized{n.bytes(0), n.in(3), n.maybe(6)}, quantized{n.in(1), n.in(4), n.maybe(7)}
	projected := n.realProduct(x, w, n.in(2))
	return n.selfAttention(n.cast(projected, n.in(2).DType), n.maybe(5), n.maybe(8), nil)
}

// selfAttention attends over queries, keys and values that lie side by side. Its cache stacks keys and values.
func (n *node) selfAttention(projected, mask, cache, bias *ir.Value) []*ir.Value {
	if n.flag("do_rotary", false) || n.flag("past_present_share_buffer", false) {
		unsupported("attributes \"do_rotary\" and \"past_present_share_buffer\" are not supported")
	}
	n.ignore("rotary_embedding_dim")
	widths := n.expand(n.div(n.size(projected, 2), ir.Ints(3)), 3)
	if n.has("qkv_hidden_sizes") {
		widths = ir.Ints(n.perAxis("qkv_hidden_sizes", 3, 0)...)
	}
	parts := mapEach(n.cut(projected, 2, widths, 3), func(x *ir.Value) *ir.Value {
		return n.splitHeads(x, n.count("num_heads"))
	})
	a := attention{q: parts[0], k: parts[1], v: parts[2], biases: one(bias)}
	var keys, values *ir.Value
	if cache != nil {
		keys, values = n.pick(cache, 0, 0), n.pick(cache, 0, 1)
	}
	y := n.attendMasked(&a, keys, values, mask)
	if !n.wants(1) {
		return one(y)
	}
	return []*ir.Value{y, n.stack(0, a.k, a.v)}
}

// attendMasked completes an attention by its cache, its padding mask and the node's attributes, and applies it.
func (n *node) attendMasked(a *attention, keys, values, mask *ir.Value) *ir.Value {
	past, filtered := a.remember(n.builder, keys, values), n.float("mask_filter_value", -10000)
	if a.scale = n.float("scale", 0); n.flag("unidirectional", false) {
		// A single query sees every key, however many of them are new.
		past = n.where(n.equal(n.size(a.q, 2), ir.Ints(1)), n.size(a.k, 2), past)
		a.visible = one(a.causal(n.builder, past))
	}
	if mask != nil {
		wide := ops.Wide(a.q.DType)
		a.biases = append(a.biases, n.where(n.unpadded(*a, mask), zeroOf(wide), ir.Scalar(wide, filtered)))
	}
	y, _ := a.apply(n.builder)
	return n.joinHeads(y)
}

// unpadded returns which scores a padding mask keeps. It holds a flag for each key, or for each query and key;
// or it holds each sample's end, and perhaps after those each sample's start.
func (b builder) unpadded(a attention, mask *ir.Value) *ir.Value {
	mask = b.int64s(mask)
	switch rank(mask) {
	case 1:
		// Without starts, the second row is all zeros.
		batch := b.size(a.q, 0)
		if sizes, static := (ir.Shape{mask.Dim(0), a.q.Dim(0)}).Ints(); static && sizes[0] > 2*sizes[1] {
			unsupported("a mask of cumulated sequence lengths is not supported")
		}
		bounds := b.reshape(b.fit(mask, 0, b.Add(ops.Max, b.size(mask, 0), b.times(batch, 2)), nil), 2, batch)
		return b.Add(ops.And, a.before(b, b.pick(bounds, 0, 0)), b.Add(ops.Not, a.before(b, b.pick(bounds, 0, 1))))
	case 2:
		return b.less(ir.Int(0), b.unsqueeze(mask, 1, 2))
	case 3:
		return b.less(ir.Int(0), b.unsqueeze(mask, 1))
	}
	unsupported("a mask of rank %d is not supported", mask.Rank())
	return nil
}

func multiHeadAttention(n *node) []*ir.Value {
	n.refuseInput(8, "past_sequence_length")
	n.refuseInput(9, "cache_indirection")
	heads := n.count("num_heads")
	parts := []*ir.Value{n.ranked(0, 3, 5), n.maybe(1), n.maybe(2)}
	// Rank 5 is [batch, steps, heads, parts, size], and packs this input with those after it.
	for i, x := range parts {
		for j := i; x != nil && x.Rank() == 5 && j < len(parts); j++ {
			parts[j] = n.joinHeads(n.moveAxis(n.pick(x, 3, j-i), 2, 1))
		}
	}
	start := ir.Ints(0)
	for i, x := range parts {
		ir.Require(x != nil, "input %d is missing", i)
		if rank(x) == 4 { // already projected and split, as a cache of cross attention is
			continue
		}
		if bias := n.maybe(3); bias != nil {
			end := n.add(start, n.size(x, 2))
			x, start = n.add(x, n.slice(bias, 0, start, end)), end
		}
		parts[i] = n.splitHeads(x, heads)
	}
	a := attention{q: parts[0], k: parts[1], v: parts[2], biases: one(n.maybe(5))}
	y := n.attendMasked(&a, n.maybe(6), n.maybe(7), n.maybe(4))
	return []*ir.Value{y, a.k, a.v}
}

// groupQueryAttention writes the new keys and values into a cache, at each sample's own length.
func groupQueryAttention(n *node) []*ir.Value {
	n.oneOf("k_quant_type", "NONE")
	n.oneOf("v_quant_type", "NONE")
	n.ignore("kv_cache_bit_width", "rotary_interleaved")
	a := n.groupedHeads()
	a.scale, a.softCap, a.sink = n.float("scale", 0), n.float("softcap", 0), n.maybe(11)
	if n.int("smooth_softmax", 0) == 1 && a.sink == nil {
		a.sink = zeroOf(a.q.DType)
	}
	// A first prompt starts every sample at 0, and may be padded on the right.
	steps, total := n.size(a.q, 2), n.asSize(n.in(6))
	starts := n.where(n.equal(steps, total), ir.Int(0), n.sub(n.plus(n.int64s(n.in(5)), 1), steps))
	at := n.add(n.reshape(starts, -1, 1), n.iota(steps))
	if cos, sin, given := n.maybe(7), n.maybe(8), n.maybe(9); n.flag("do_rotary", false) {
		angles := func(table *ir.Value) *ir.Value {
			return n.unsqueeze(n.Add(ops.Gather{}, table, cmp.Or(given, at)), 1)
		}
		cos, sin, interleaved := angles(cos), angles(sin), n.flag("rotary_interleaved", false)
		a.q, a.k = n.rotate(a.q, cos, sin, interleaved), n.rotate(a.k, cos, sin, interleaved)
	}
	at = n.unsqueeze(at, 1, 3)
	cached := func(past, x *ir.Value) *ir.Value {
		past = cmp.Or(past, n.slice(x, 2, 0, 0))
		return n.store(n.fit(past, 2, n.Add(ops.Max, total, n.size(past, 2)), nil), 2, at, x)
	}
	a.k, a.v = cached(n.maybe(3), a.k), cached(n.maybe(4), a.v)
	keys := n.iota(n.size(a.k, 2))
	a.visible = one(n.atMost(keys, at))
	if window := n.int("local_window_size", -1); window >= 0 {
		a.visible = append(a.visible, n.less(n.sub(at, ir.Int(window)), keys))
	}
	if bias := n.maybe(10); bias != nil {
		a.biases = one(n.fit(bias, -1, n.size(a.k, 2), nil))
	}
	y, scores := a.apply(n.builder)
	results := []*ir.Value{n.joinHeads(y), a.k, a.v}
	if stage, wanted := map[int]int{1: rawScores, 2: scoreWeights}[n.int("qk_output", 0)]; wanted {
		results = append(results, n.cast(n.slice(scores[stage], 3, 0, total), y.DType))
	}
	return results
}

// groupedHeads returns the queries, keys and values of GroupQueryAttention, which may all be in its first input.
func (n *node) groupedHeads() attention {
	heads, shared := n.count("num_heads"), n.count("kv_num_heads")
	if given(n.maybe(1)) != nil {
		return attention{
			q: n.splitHeads(n.ranked(0, 3), heads),
			k: n.splitHeads(n.ranked(1, 3), shared), v: n.splitHeads(n.ranked(2, 3), shared),
		}
	}
	n.optional(2)
	parts := n.cut(n.splitHeads(n.ranked(0, 3), heads+2*shared), 1, ir.Ints(heads, shared, shared), 3)
	return attention{q: parts[0], k: parts[1], v: parts[2]}
}

// positionalRotaryEmbedding takes the position of each step, or just that of the first.
func positionalRotaryEmbedding(n *node) []*ir.Value {
	if n.flag("is_packed_batching", false) || n.float("scale", 1) != 1 {
		unsupported("attributes \"is_packed_batching\" and \"scale\" are not supported")
	}
	x, at, cos, sin := n.ranked(0, 3, 4), n.int64s(n.in(1)), n.in(2), n.in(3)
	if rank(at) < 2 {
		at = n.add(n.scalar(at), n.iota(n.size(x, -2)))
	}
	return one(n.rotateHeads(x, n.Add(ops.Gather{}, cos, at), n.Add(ops.Gather{}, sin, at)))
}
