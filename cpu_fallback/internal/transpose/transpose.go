// Package transpose is the tuned step for a Transpose that moves the last axis, or leaves only a few bytes in place.
package transpose

import (
	"slices"

	"github.com/belay/belay/cpu_fallback/internal/step"
	"github.com/belay/belay/internal/kernel"
	"github.com/belay/belay/internal/ops"
)

// An axis of the result, with the distances between its items in the operand and in the result.
type axis struct{ size, from, to int }

// A plan transposes a matrix for each position along the other axes.
// Its columns are adjacent in the operand, and its rows in the result.
type plan struct {
	rows, cols axis
	others     []axis
}

const (
	minMatrix = 32  // elements; for fewer, a call of the kernel costs more than a loop
	band      = 256 // rows or columns in one item of work
)

// Choose is the step.Chooser.
func Choose(n *step.Node) (step.Step, bool) {
	op, ok := n.Op.(ops.Transpose)
	if !ok {
		return step.Step{}, false
	}
	axes, size := joined(n.In[0].Shape, op.Perm), n.In[0].DType.Size()
	if len(axes) < 2 {
		return step.Step{}, false
	}
	if last := axes[len(axes)-1]; last.from == 1 { // what stays together is one element
		axes, size = axes[:len(axes)-1], size*last.size
		for i, a := range axes {
			axes[i] = axis{a.size, a.from / last.size, a.to / last.size}
		}
	}
	last, across := len(axes)-1, slices.IndexFunc(axes, func(a axis) bool { return a.from == 1 })
	p := &plan{rows: axes[last], cols: axes[across]}
	p.others = slices.Delete(axes[:last], across, across+1)
	body := map[int]step.Body{1: body[uint8](p), 2: body[uint16](p), 4: body[uint32](p), 8: body[uint64](p)}[size]
	if body == nil || p.rows.size*p.cols.size < minMatrix {
		return step.Step{}, false
	}
	return step.Parallel(n.In[0].Size()/size/p.rows.size/p.cols.size*p.bands(), n.In[0].Len()/8, body), true
}

// joined returns the result's axes, without those of size 1, and with neighbours that move together made one.
func joined(shape, perm []int) (axes []axis) {
	to := 1
	for _, source := range slices.Backward(perm) {
		a := axis{shape[source], step.Operand{Shape: shape[source+1:]}.Len(), to}
		to *= a.size
		switch {
		case a.size == 1:
		case len(axes) > 0 && axes[0].from*axes[0].size == a.from:
			axes[0].size *= a.size
		default:
			axes = slices.Insert(axes, 0, a)
		}
	}
	return axes
}

// bands is the number of parts into which the matrix's longer side is cut.
func (p *plan) bands() int { return (max(p.rows.size, p.cols.size) + band - 1) / band }

// part returns the band of a matrix that is an item of work, and where it starts in the operand and in the result.
// It is apart from body since, in a generic closure, the loop over an iterator would allocate.
func (p *plan) part(item int) (rows, cols axis, from, to int) {
	rows, cols = p.rows, p.cols
	cut := &rows
	if cols.size > rows.size {
		cut = &cols
	}
	position, first := item/p.bands(), item%p.bands()*band
	from, to = first*cut.from, first*cut.to
	cut.size = min(band, cut.size-first)
	for _, a := range slices.Backward(p.others) {
		from, to, position = from+position%a.size*a.from, to+position%a.size*a.to, position/a.size
	}
	return rows, cols, from, to
}

func body[T any](p *plan) step.Body {
	return func(f *step.Frame, lo, hi int) error {
		src, dst := step.As[T](f.In[0]), step.As[T](f.Out[0])
		for item := lo; item < hi; item++ {
			rows, cols, from, to := p.part(item)
			kernel.Transpose(dst[to:], cols.to, src[from:], rows.from, rows.size, cols.size)
		}
		return nil
	}
}
