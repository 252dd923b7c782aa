package ops

import (
	"slices"

	"github.com/belay/belay/internal/fault"
	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/tensor"
)

// Broadcast returns the shape that two shapes stretch to, by NumPy's rule. It aborts if there is none.
func Broadcast(s, t ir.Shape) ir.Shape {
	long, short := s, t
	if len(long) < len(short) {
		long, short = t, s
	}
	shape := append(ir.Shape{}, long...)
	for i, e := range short {
		d := &shape[len(long)-len(short)+i]
		switch {
		case e.Is(1) || *d == e:
		case d.Is(1):
			*d = e
		case d.Differs(e):
			ir.Require(false, "shapes %v and %v do not broadcast", s, t)
		case e.Static():
			*d = e
		case !d.Static():
			*d = ir.Unknown
		}
	}
	return shape
}

// broadcast returns the type that the operands which are present stretch to.
func broadcast(dtype tensor.DType, in ...*ir.Value) ir.Type {
	var shape ir.Shape
	unranked := false
	for _, v := range in {
		switch {
		case v == nil:
		case v.Unranked:
			unranked = true
		case len(shape) == 0:
			shape = v.Shape
		case len(v.Shape) > 0 && !slices.Equal(shape, v.Shape):
			shape = Broadcast(shape, v.Shape)
		}
	}
	if unranked {
		return ir.UnrankedType(dtype)
	}
	return ir.TensorType(dtype, shape)
}

// requireStretch aborts unless v is absent or broadcasts to t without changing it.
func requireStretch(role string, v *ir.Value, t ir.Type) {
	if v == nil || v.Unranked || t.Unranked {
		return
	}
	fits := v.Rank() <= t.Rank()
	for axis := -v.Rank(); fits && axis < 0; axis++ {
		fits = v.Dim(axis).Is(1) || !v.Dim(axis).Differs(t.Dim(axis))
	}
	if !fits {
		ir.Abort(fault.Invalid("%s has shape %v, which does not broadcast to %v", role, v.Shape, t.Shape))
	}
}

// stretched returns what is known of the elements of v, broadcast to the short vector or scalar t.
func stretched(v *ir.Value, t ir.Type) []ir.Dim {
	elems, _ := v.Elements()
	count, known := t.Count().Int()
	if len(elems) == 0 || !known || count > ir.MaxElems {
		return nil
	}
	all := make([]ir.Dim, count)
	for i := range all {
		all[i] = elems[i%len(elems)]
	}
	return all
}
