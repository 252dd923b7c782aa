package lowering

import (
	"slices"

	"github.com/belay/belay/internal/ge"
	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/internal/lists"
	"github.com/belay/belay/internal/ops"
)

// spatialSizes returns x's sizes after the batch and the channels, if they are known.
func spatialSizes(x *ir.Value) ([]int, bool) {
	requireRanked(x)
	return x.Shape[2:].Ints()
}

// settled returns the window with explicit pads, if they do not hang on sizes that are unknown.
func settled(w ops.Window, x *ir.Value, kernel []int) (ops.Window, bool) {
	if w.Padding == "" {
		return w, true
	}
	sizes := make([]int, len(kernel))
	for axis := range sizes {
		size, static := x.Dim(2 + axis).Int()
		if !static && w.Strides[axis] > 1 {
			return w, false
		}
		sizes[axis] = max(size, 1) // with unit steps the pads are the same at every size
	}
	return w.Resolve(sizes, kernel), true
}

// reaches returns how many positions the kernel spans on each axis.
func reaches(w ops.Window, kernel []int) []int {
	spans := make([]int, len(kernel))
	for axis, k := range kernel {
		spans[axis] = (k-1)*w.Dilations[axis] + 1
	}
	return spans
}

// padded pads x with a value as the window would, and returns it with a window that pads no more.
func (e emitter) padded(x *ir.Value, w ops.Window, kernel []int, value *ir.Value) (*ir.Value, ops.Window) {
	spatial := len(kernel)
	w, known := settled(w, x, kernel)
	before, after := ir.Ints(w.Pads[:spatial]...), ir.Ints(w.Pads[spatial:]...)
	if !known {
		// The last window starts at size-1 less its remainder by the stride.
		last := e.add(ops.Sub, e.sizes(x, lists.Range(2, 2+spatial)...), ir.Int(1))
		covered := e.add(ops.Add, e.add(ops.Mod, last, ir.Ints(w.Strides...)), ir.Int(1))
		total := e.add(ops.Max, e.add(ops.Sub, ir.Ints(reaches(w, kernel)...), covered), ir.Int(0))
		before = e.add(ops.Div, total, ir.Int(2))
		if after = e.add(ops.Sub, total, before); w.Padding == ops.SameLower {
			before, after = after, before
		}
	}
	w.Pads, w.Padding = make([]int, 2*spatial), ""
	return e.padSpatial(x, before, after, value), w
}

func (e emitter) padSpatial(x, before, after, value *ir.Value) *ir.Value {
	return e.add(ops.Pad{}, x, e.join(ir.Ints(0, 0), before, ir.Ints(0, 0), after), value)
}

// raised returns a window over one axis as a window over the rows of an image of height 1.
func raised(w ops.Window) ops.Window {
	w.Strides, w.Dilations = []int{1, w.Strides[0]}, []int{1, w.Dilations[0]}
	w.Pads = []int{0, w.Pads[0], 0, w.Pads[1]}
	return w
}

func (e emitter) raise(x *ir.Value) *ir.Value   { return e.add(ops.Unsqueeze{}, x, ir.Ints(2)) }
func (e emitter) flatten(y *ir.Value) *ir.Value { return e.add(ops.Squeeze{}, y, ir.Ints(2)) }

// windowAttrs returns the attributes that all of GE's windows have. Its pads come in pairs, one for each axis.
func windowAttrs(w ops.Window) ge.Attrs {
	spatial := len(w.Strides)
	var pads []int
	for axis := range spatial {
		pads = append(pads, w.Pads[axis], w.Pads[spatial+axis])
	}
	layout := "NCHW"
	if spatial == 3 {
		layout = "NCDHW"
	}
	return ge.Attrs{"strides": overImage(w.Strides), "pads": pads, "data_format": layout}
}

// overImage puts ones for the batch and the channels before a number for each spatial axis.
func overImage(spatial []int) []int { return slices.Concat([]int{1, 1}, spatial) }

// maxTaps bounds the kernel of an operator that is built from a slice for each of its positions.
const maxTaps = 512

// taps returns, for each position of the kernel in row-major order, what the windows read there.
// x is already padded, and the windows number count on each axis.
func (e emitter) taps(x *ir.Value, w ops.Window, kernel []int, count *ir.Value) []*ir.Value {
	offsets := [][]int{nil}
	for axis, k := range kernel {
		if k > maxTaps/len(offsets) {
			decline("use a smaller kernel", "GE has no operator for this window, and a kernel of %v is too "+
				"large to build from slices", kernel)
		}
		var longer [][]int
		for _, offset := range offsets {
			for i := range k {
				longer = append(longer, append(slices.Clone(offset), i*w.Dilations[axis]))
			}
		}
		offsets = longer
	}
	axes, steps := ir.Ints(lists.Range(2, 2+len(kernel))...), ir.Ints(w.Strides...)
	span := e.add(ops.Mul, count, steps)
	taps := make([]*ir.Value, len(offsets))
	for i, offset := range offsets {
		taps[i] = e.add(ops.Slice{}, x, ir.Ints(offset...), e.add(ops.Add, ir.Ints(offset...), span), axes, steps)
	}
	return taps
}
