package ops

import (
	"math"
	"slices"

	"github.com/belay/belay/internal/ir"
)

// Slice (x, starts, ends, axes?, steps?) takes part of x. A negative bound counts from the end, and bounds are
// then clamped. The axes are the first ones if absent, and the steps 1.
type Slice struct{}

// Span is the part of an axis that a Slice takes.
type Span struct{ First, Step, Count int }

// SpanOf returns the part of an axis of the given size that the bounds select.
func SpanOf(size, start, end, step int) Span {
	if start < 0 {
		start += size
	}
	if end < 0 {
		end += size
	}
	if step > 0 {
		start, end = min(max(start, 0), size), min(max(end, 0), size)
	} else {
		start, end = min(max(start, 0), size-1), min(max(end, -1), size-1)
	}
	if count := strides(start, end, step); count > 1 {
		return Span{start, step, count}
	} else if count == 1 {
		return Span{start, 1, 1}
	}
	return Span{0, 1, 0}
}

// Spans returns the part of each axis that a Slice with these operands takes, if that is known.
func (Slice) Spans(in []*ir.Value) ([]Span, bool) {
	sizes, static := in[0].Static()
	cuts, known := cutsOf(filled(in, 5))
	if !static || !known {
		return nil, false
	}
	spans := make([]Span, len(sizes))
	for axis, size := range sizes {
		spans[axis] = Span{0, 1, size}
	}
	for _, c := range cuts {
		bounds, known := ir.Shape{c.start, c.end, c.step}.Ints()
		if !known {
			return nil, false
		}
		spans[c.axis] = SpanOf(sizes[c.axis], bounds[0], bounds[1], bounds[2])
	}
	return spans, true
}

func (Slice) Name() string { return "Slice" }

func (op Slice) Infer(n *ir.Node) []ir.Fact {
	in := operands(n, 3, 2)
	x := in[0]
	for _, v := range in[1:] {
		if v != nil {
			sizeVector("a vector of bounds", v, in[1].Count())
		}
	}
	cuts, known := cutsOf(in)
	if !known {
		return ir.Facts(unsized(x.Type))
	}
	t := x.Type
	for _, c := range cuts {
		t = t.WithDim(c.axis, c.count(x.Dim(c.axis)))
	}
	elems, followed := x.Elements()
	if !followed || x.Rank() != 1 {
		return ir.Facts(t)
	}
	var taken []ir.Dim
	if spans, known := op.Spans(in); known {
		for i := range spans[0].Count {
			taken = append(taken, elems[spans[0].First+i*spans[0].Step])
		}
	}
	return following(t, taken)
}

// cut is what is known of the bounds on one axis.
type cut struct {
	axis             int
	start, end, step ir.Dim
}

// cutsOf returns a Slice's cuts, if it is known which axes they are on.
func cutsOf(in []*ir.Value) ([]cut, bool) {
	x := in[0]
	starts, counted := in[1].Elements()
	if !counted || x.Unranked || in[3] != nil && in[3].Const == nil {
		return nil, false
	}
	ir.Require(len(starts) <= x.Rank(), "%d bounds for the %d axes of %v", len(starts), x.Rank(), x.Type)
	ends, steps := ir.UnknownShape(len(starts)), slices.Repeat(ir.Shape{ir.Fixed(1)}, len(starts))
	elems, _ := in[2].Elements()
	copy(ends, elems)
	if in[4] != nil {
		steps = ir.UnknownShape(len(starts))
		elems, _ = in[4].Elements()
		copy(steps, elems)
	}
	axes, named := Axes(in[3], x.Rank())
	cuts := make([]cut, len(starts))
	for i := range cuts {
		ir.Require(!steps[i].Is(0), "a step is 0")
		if cuts[i] = (cut{i, starts[i], ends[i], steps[i]}); named {
			cuts[i].axis = axes[i]
		}
	}
	return cuts, true
}

func (c cut) count(size ir.Dim) ir.Dim {
	if n, static := (ir.Shape{size, c.start, c.end, c.step}).Ints(); static {
		return ir.Fixed(SpanOf(n[0], n[1], n[2], n[3]).Count)
	}
	end, _ := c.end.Int()
	if c.start.Is(0) && c.step.Is(1) && (end >= math.MaxInt32 || c.end.Same(size)) {
		return size
	}
	return ir.Unknown
}
