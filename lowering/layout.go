package lowering

import (
	"slices"

	"github.com/belay/belay/internal/ge"
	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/internal/ops"
	"github.com/belay/belay/tensor"
)

// reshapeAs is the rule for Reshape. It settles the shape where it can, so that GE need not compute it.
func (e emitter) reshapeAs(op ops.Reshape, n *ir.Node) *ir.Value {
	x, y := n.Inputs[0], n.Outputs[0]
	sizes, static := y.Static()
	switch {
	case static && x.Equal(y.Type):
		return x
	case static && x.Const != nil:
		return ir.Const(x.Const.Reshape(sizes...))
	case static:
		return e.ge("Reshape", zeroMeaning(slices.Contains(sizes, 0)), x, ir.Ints(sizes...))
	}
	return e.ge("Reshape", zeroMeaning(op.AllowZero), x, e.vector(n.Inputs[1]))
}

func zeroMeaning(allowZero bool) ge.Attrs {
	if allowZero {
		return ge.Attrs{"allowzero": 1}
	}
	return nil
}

func (e emitter) squeeze(x, axes *ir.Value) *ir.Value {
	named, known := axes.Ints()
	switch {
	case axes == nil:
		return e.ge("Squeeze", nil, x)
	case axes.Count().Is(0):
		return x
	case !axes.Count().Static():
		decline("give the axes a fixed length",
			"the axes may be none, and GE's Squeeze then drops every axis of size 1")
	case !known:
		return e.ge("SqueezeV3", nil, x, e.longs(axes))
	}
	return e.ge("Squeeze", ge.Attrs{"axis": named}, x)
}

func (e emitter) unsqueeze(x, axes *ir.Value) *ir.Value {
	named, known := axes.Ints()
	switch {
	case known && len(named) == 0:
		return x
	case !known || x.Unranked:
		return e.ge("UnsqueezeV3", nil, x, e.longs(axes))
	}
	named, _ = ops.Axes(axes, x.Rank()+len(named))
	slices.Sort(named)
	return e.ge("Unsqueeze", ge.Attrs{"axes": named}, x)
}

func (e emitter) transpose(x *ir.Value, perm []int) *ir.Value {
	if slices.IsSorted(perm) {
		return x
	}
	return e.ge("Transpose", nil, x, ir.Ints(perm...))
}

// broadcast is the rule for Expand. BroadcastTo stretches only x, so it is given the result's own shape.
func (e emitter) broadcast(n *ir.Node) *ir.Value {
	x, y := n.Inputs[0], n.Outputs[0]
	if sizes, static := y.Static(); static {
		if x.Equal(y.Type) {
			return x
		}
		return e.ge("BroadcastTo", nil, x, ir.Ints(sizes...))
	}
	if x.Rank() == 0 {
		return e.ge("BroadcastTo", nil, x, e.vector(n.Inputs[1]))
	}
	if e.attempt(func() { y = e.ge("Expand", nil, x, e.vector(n.Inputs[1])) }) == nil {
		return y
	}
	requireRanked(x, y)
	extended := func(sizes *ir.Value) *ir.Value {
		count, _ := sizes.Count().Int()
		return e.join(ir.Ints(slices.Repeat([]int{1}, y.Rank()-count)...), sizes)
	}
	own, asked := extended(e.shape(x)), extended(e.longs(n.Inputs[1]))
	return e.ge("BroadcastTo", nil, x, e.add(ops.Where{}, e.add(ops.Equal, asked, ir.Int(1)), own, asked))
}

func (e emitter) concat(op ops.Concat, in []*ir.Value) *ir.Value {
	filled := slices.DeleteFunc(slices.Clone(in), func(v *ir.Value) bool {
		return v.Const != nil && v.Dim(int(op.Axis)).Is(0)
	})
	switch len(filled) {
	case 0:
		return in[0]
	case 1:
		return filled[0]
	}
	return e.ge("ConcatV2", nil, append(filled, axisOf(filled[0], op.Axis))...)
}

// slice spells out the bounds where it can, as GE does not say how it clamps them.
func (e emitter) slice(op ops.Slice, n *ir.Node) *ir.Value {
	x := n.Inputs[0]
	spans, known := op.Spans(n.Inputs)
	if !known {
		bounds := []*ir.Value{x, nil, nil, nil, nil}
		for i, v := range n.Inputs[1:] {
			bounds[1+i] = e.longs(v)
		}
		return e.ge("StridedSliceV2", nil, bounds...)
	}
	var starts, ends, axes, steps []int
	for axis, span := range spans {
		size, _ := x.Dim(axis).Int()
		if span.Count == size && span.Step == 1 {
			continue
		}
		end := span.First + (span.Count-1)*span.Step + max(min(span.Step, 1), -1)
		if end < 0 {
			end = -size - 1
		}
		starts, ends = append(starts, span.First), append(ends, end)
		axes, steps = append(axes, axis), append(steps, span.Step)
	}
	if axes == nil {
		return x
	}
	return e.ge("StridedSliceV2", nil, x, ir.Ints(starts...), ir.Ints(ends...), ir.Ints(axes...), ir.Ints(steps...))
}

func (e emitter) pad(op ops.Pad, n *ir.Node) *ir.Value {
	x, pads := n.Inputs[0], e.longs(n.Inputs[1])
	amounts, known := pads.Ints()
	attrs := ge.Attrs{"paddings_contiguous": false, "mode": "constant"}
	switch {
	case known && allAre(amounts, 0):
		return x
	case op.Mode == ops.PadConstant:
		return e.ge("PadV3", attrs, x, pads, e.scalar(n.Input(2)))
	case known && op.Mode != ops.PadWrap && fitsPadV3(x, amounts):
		attrs["mode"] = string(op.Mode)
		if e.attempt(func() { x = e.ge("PadV3", attrs, x, pads) }) == nil {
			return x
		}
	}
	requireRanked(x)
	for axis := range x.Rank() {
		if !known || amounts[axis] != 0 || amounts[x.Rank()+axis] != 0 {
			before, after := e.element(pads, axis), e.element(pads, x.Rank()+axis)
			x = e.add(ops.Gather{Axis: ops.Axis(axis)}, x, e.padIndices(op.Mode, e.size(x, axis), before, after))
		}
	}
	return x
}

// fitsPadV3 reports whether the pads crop nothing and mirror at most once, as PadV3 needs for its other modes.
func fitsPadV3(x *ir.Value, pads []int) bool {
	for i, pad := range pads {
		size, static := x.Dim(i % (len(pads) / 2)).Int()
		if pad < 0 || pad > 0 && (!static || pad >= size) {
			return false
		}
	}
	return true
}

// padIndices returns where each position of a padded axis reads the input.
func (e emitter) padIndices(mode ops.PadMode, size, before, after *ir.Value) *ir.Value {
	zero, one := ir.Scalar(tensor.Int64, 0), ir.Scalar(tensor.Int64, 1)
	cropBefore, cropAfter := e.add(ops.Min, before, zero), e.add(ops.Min, after, zero)
	kept := e.add(ops.Add, size, e.add(ops.Add, cropBefore, cropAfter))
	last := e.add(ops.Sub, kept, one)
	at := e.add(ops.Range{}, e.add(ops.Sub, cropBefore, before), e.add(ops.Add, kept, e.add(ops.Max, after, zero)), one)
	switch mode {
	case ops.PadEdge:
		at = e.add(ops.Max, e.add(ops.Min, at, last), zero)
	case ops.PadWrap:
		at = e.add(ops.Mod, at, e.add(ops.Max, kept, one))
	default:
		period := e.add(ops.Max, e.add(ops.Add, last, last), one)
		at = e.add(ops.Mod, at, period)
		at = e.add(ops.Min, at, e.add(ops.Sub, period, at))
	}
	return e.add(ops.Sub, at, cropBefore)
}
