package dense

import (
	"slices"

	"github.com/belay/belay/cpu_fallback/internal/step"
	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/internal/ops"
	"github.com/belay/belay/tensor"
)

// blockedSource returns the blocked value that v was converted from, or nil.
func blockedSource(v *ir.Value) *ir.Value {
	if op, ok := definedBy[relayout](v); ok && !op.ToBlocked && !op.ChannelsLast {
		return v.Def.Inputs[0]
	}
	return nil
}

// plain returns an image in the plain layout.
func (r *rewriter) plain(v *ir.Value, m image, blocked bool) *ir.Value {
	if !blocked {
		return v
	}
	return r.Add(relayout{Image: m}, v)
}

// toBlocked returns the blocked form of a plain image.
func (r *rewriter) toBlocked(v *ir.Value) *ir.Value {
	if source := blockedSource(v); source != nil {
		return source
	}
	if r.blocked[v] == nil {
		op, source := relayout{Image: shapeOf(v), ToBlocked: true}, v
		if t, ok := definedBy[ops.Transpose](v); ok && slices.Equal(t.Perm, channelsFirst(v.Rank())) {
			op.ChannelsLast, source = true, v.Def.Inputs[0]
		}
		r.blocked[v] = r.Add(op, source)
	}
	return r.blocked[v]
}

func axesFrom(first, end int) (axes []int) {
	for axis := first; axis < end; axis++ {
		axes = append(axes, axis)
	}
	return axes
}

func channelsFirst(rank int) []int { return append([]int{0, rank - 1}, axesFrom(1, rank-1)...) }
func channelsLast(rank int) []int  { return slices.Concat([]int{0}, axesFrom(2, rank), []int{1}) }

// cast converts the elements of v, which may be nil, in the layout that it is at hand in.
func (r *rewriter) cast(v *ir.Value, to tensor.DType) *ir.Value {
	if source := blockedSource(v); source != nil && v.DType != to {
		return r.plain(ops.CastTo(r.Builder, source, to), shapeOf(v), true)
	}
	return ops.CastTo(r.Builder, v, to)
}

func (r *rewriter) reshape(v *ir.Value, shape ...int) *ir.Value {
	if slices.Equal(shapeOf(v), shape) {
		return v
	}
	return r.Add(ops.Reshape{AllowZero: true}, v, ir.Ints(shape...))
}

// keepBlocked returns the result of a node as computed in the blocked layout, or nil where it is better not to.
func (r *rewriter) keepBlocked(s *ir.Site) *ir.Value {
	out, static := s.Outputs[0].Static()
	if !static || step.Count(out) == 0 || s.Outputs[0].DType.Size() > 8 ||
		!slices.ContainsFunc(s.In, func(v *ir.Value) bool { return blockedSource(v) != nil }) {
		return nil
	}
	switch op := s.Op.(type) {
	case ops.Unary, ops.Binary, ops.Compare, ops.Where, ops.Cast:
		return r.plainIf(r.elementwise(s, out), out)
	case ops.Concat:
		return r.plainIf(r.concat(op, s.In, out), out)
	}
	x := blockedSource(s.In[0])
	if x == nil {
		return nil
	}
	in := image(shapeOf(s.In[0]))
	switch op := s.Op.(type) {
	case ops.Transpose:
		if slices.Equal(op.Perm, channelsLast(len(in))) {
			return r.Add(relayout{Image: in, ChannelsLast: true}, x)
		}
	case ops.Reshape, ops.Squeeze, ops.Unsqueeze:
		if len(out) > 2 && len(out) < ir.MaxRank && slices.Equal(out[:2], in[:2]) {
			return r.plain(r.reshape(x, image(out).stored(true)...), out, true)
		}
	case ops.Reduce:
		return r.reduce(op, s, x, out)
	case ops.Slice:
		return r.plainIf(r.slice(s.In, x), out)
	case ops.Pad:
		return r.plainIf(r.pad(op, s.In, x), out)
	case ops.Resize:
		return r.plainIf(r.resize(op, s.In, x, out), out)
	}
	return nil
}

// plainIf converts a blocked result, if there is one.
func (r *rewriter) plainIf(blocked *ir.Value, m image) *ir.Value {
	return r.plain(blocked, m, blocked != nil)
}

// worthBlocks reports whether enough lanes of an image would be in use.
func worthBlocks(m image) bool { return m.channels() >= block/2 }

func (r *rewriter) elementwise(s *ir.Site, out image) *ir.Value {
	leads := func(v *ir.Value) bool { return blockedSource(v) != nil && slices.Equal(shapeOf(v), out) }
	if !slices.ContainsFunc(s.In, leads) || !worthBlocks(out) {
		return nil
	}
	if op, ok := s.Op.(ops.Binary); ok && !s.In[0].DType.IsFloat() && out.channels()%block != 0 &&
		(op == ops.Div || op == ops.Rem || op == ops.Mod || op == ops.Pow) {
		return nil // a lane that only fills a block could fail the node
	}
	in := slices.Clone(s.In)
	for i, v := range in {
		shape := shapeOf(v)
		shape = append(slices.Repeat([]int{1}, len(out)-len(shape)), shape...)
		switch {
		case step.Count(shape) == 1:
		case shape[1] == 1:
			in[i] = r.reshape(v, append(shape, 1)...)
		default:
			in[i] = r.toBlocked(r.reshape(v, shape...))
		}
	}
	return r.Add(s.Op, in...)
}

func (r *rewriter) concat(op ops.Concat, parts []*ir.Value, out image) *ir.Value {
	axis, atHand := op.Axis.In(len(out)), 0
	for i, v := range parts {
		m := image(shapeOf(v))
		if step.Count(m) == 0 || axis == 1 && i < len(parts)-1 && m.channels()%block != 0 {
			return nil
		}
		if blockedSource(v) != nil {
			atHand += step.Count(m)
		}
	}
	if 3*atHand < step.Count(out) || !worthBlocks(out) {
		return nil
	}
	in := make([]*ir.Value, len(parts))
	for i, v := range parts {
		in[i] = r.toBlocked(v)
	}
	return r.Add(ops.Concat{Axis: ops.Axis(axis)}, in...)
}

// reduce takes reductions over positions, which meet their elements in the same order in both layouts.
func (r *rewriter) reduce(op ops.Reduce, s *ir.Site, x *ir.Value, out []int) *ir.Value {
	axes, _ := s.In[1].Ints()
	kept := image(slices.Clone(shapeOf(s.In[0])))
	for i, axis := range axes {
		if axes[i] = ops.Axis(axis).In(len(kept)); axes[i] < 2 {
			return nil
		}
		kept[axes[i]] = 1
	}
	op.KeepDims = true
	return r.reshape(r.plain(r.Add(op, x, ir.Ints(axes...)), kept, true), out...)
}

func (r *rewriter) slice(in []*ir.Value, x *ir.Value) *ir.Value {
	spans, _ := ops.Slice{}.Spans(in)
	channels := spans[1]
	if channels.First%block != 0 || channels.Step != 1 {
		return nil
	}
	spans[1] = ops.Span{First: channels.First / block, Step: 1, Count: ceilDiv(channels.Count, block)}
	var starts, ends, steps []int
	for _, s := range spans {
		if s.Step < 0 {
			return nil
		}
		starts, ends, steps = append(starts, s.First), append(ends, s.First+(s.Count-1)*s.Step+1), append(steps, s.Step)
	}
	return r.Add(ops.Slice{}, x, ir.Ints(starts...), ir.Ints(ends...), nil, ir.Ints(steps...))
}

func (r *rewriter) pad(op ops.Pad, in []*ir.Value, x *ir.Value) *ir.Value {
	pads, _ := in[1].Ints()
	rank := in[0].Rank()
	if pads[1] != 0 || pads[rank+1] != 0 {
		return nil
	}
	blocked := slices.Clone(in)
	blocked[0], blocked[1] = x, ir.Ints(slices.Concat(pads[:rank], []int{0}, pads[rank:], []int{0})...)
	return r.Add(op, blocked...)
}

// resize takes the resampling of positions alone.
func (r *rewriter) resize(op ops.Resize, in []*ir.Value, x *ir.Value, out image) *ir.Value {
	const scalesAt, sizesAt = 2, 3
	_, scales := op.Resolve(in)
	if scales[1] != 1 || !worthBlocks(out) || op.Aspect != ops.Stretch || op.Mode == ops.Cubic ||
		op.Coordinates == ops.TFHalfPixel || op.Coordinates == ops.CropAndResize {
		return nil
	}
	named := op.AxesIn(len(out))
	var picks []int
	op.Axes = nil
	for i, axis := range named {
		if axis != 1 {
			picks, op.Axes = append(picks, i), append(op.Axes, ops.Axis(axis))
		}
	}
	if picks == nil {
		return nil
	}
	blocked := []*ir.Value{x, nil, nil, nil}
	for _, i := range []int{scalesAt, sizesAt} {
		if i < len(in) && in[i] != nil {
			all, _ := in[i].Floats()
			var picked []float64
			for _, pick := range picks {
				picked = append(picked, all[pick])
			}
			blocked[i] = ir.Const(tensor.FromFloats(in[i].DType, picked, len(picked)))
		}
	}
	return r.Add(op, blocked...)
}
