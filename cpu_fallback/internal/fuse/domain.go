package fuse

import (
	"slices"

	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/internal/ops"
)

// A domain is the elements that a chain walks.
type domain struct {
	shape []int // without leading ones
	row   int   // the elements, along the last axes, that its reductions combine; 0 if it has none
}

// domainOf returns the domain of a node, or false if a chain cannot do it.
func domainOf(n *ir.Node) (domain, bool) {
	if !translatable(n) || count(shapeOf(n.Outputs[0])) == 0 {
		return domain{}, false
	}
	if _, ok := n.Op.(ops.Reduce); !ok {
		return domain{shape: shapeOf(n.Outputs[0])}, true
	}
	shape, _ := n.Inputs[0].Static()
	axes, _ := ops.Axes(n.Inputs[1], len(shape))
	_, row, inner, ok := around(shape, axes)
	return domain{shapeOf(n.Inputs[0]), row}, ok && inner == 1
}

// around sees a shape as three axes, of which the middle is reduced. It fails unless the given axes are adjacent,
// apart from axes of size 1, and have more than one element.
func around(shape, axes []int) (outer, reduced, inner int, ok bool) {
	outer, reduced, inner = 1, 1, 1
	for axis, size := range shape {
		switch named := slices.Contains(axes, axis); {
		case size == 0, named && size > 1 && inner > 1:
			return 0, 0, 0, false
		case named:
			reduced *= size
		case reduced == 1:
			outer *= size
		default:
			inner *= size
		}
	}
	return outer, reduced, inner, reduced > 1
}

// with returns the domain that serves both d and the later e.
func (d domain) with(e domain) (domain, bool) {
	switch {
	case slices.Equal(d.shape, e.shape):
		return domain{d.shape, max(d.row, e.row)}, d.row == 0 || e.row == 0 || d.row == e.row
	case d.row > 0 && e.row == 0:
		return d, slices.Equal(e.shape, trimmed(d.rowShape()))
	case e.row > 0 && d.row == 0:
		return e, slices.Equal(d.shape, trimmed(e.rowShape()))
	}
	return d, false
}

// rowAxis returns the first of the axes that make a row.
func (d domain) rowAxis() int {
	axis := len(d.shape)
	for count(d.shape[axis:]) < d.row {
		axis--
	}
	return axis
}

// rowShape is the shape of a value that has one element for each row.
func (d domain) rowShape() []int {
	axis := d.rowAxis()
	return append(slices.Clone(d.shape[:axis]), slices.Repeat([]int{1}, len(d.shape)-axis)...)
}

// admits reports whether an operand has either one element for a row, or all.
func (d domain) admits(shape []int) bool {
	n := count(shape[max(0, len(shape)-(len(d.shape)-d.rowAxis())):])
	return n == 1 || n == d.row
}

func shapeOf(v *ir.Value) []int {
	shape, _ := v.Static()
	return trimmed(shape)
}

func trimmed(shape []int) []int {
	for len(shape) > 0 && shape[0] == 1 {
		shape = shape[1:]
	}
	return shape
}

func count(shape []int) int {
	n := 1
	for _, size := range shape {
		n *= size
	}
	return n
}
