// Package move has the steps that copy elements without looking at them, for any type of fixed size.
// They serve the plain and the tuned path alike.
package move

import (
	"github.com/belay/belay/cpu_fallback/internal/step"
	"github.com/belay/belay/internal/ops"
)

// Transpose returns the step for ops.Transpose.
func Transpose(n *step.Node, op ops.Transpose) step.Step {
	size := n.In[0].DType.Size()
	from, to := step.Strides(n.In[0].Shape, size), step.Strides(n.Out[0].Shape, size)
	axes := make([]axis, len(op.Perm))
	for i, source := range op.Perm {
		axes[i] = axis{n.Out[0].Shape[i], from[source], to[i]}
	}
	return newBlock(0, size, axes).step()
}

// Slice returns the step for ops.Slice.
func Slice(n *step.Node, op ops.Slice) step.Step {
	spans, _ := op.Spans(n.Values())
	size := n.In[0].DType.Size()
	from, to := step.Strides(n.In[0].Shape, size), step.Strides(n.Out[0].Shape, size)
	axes, first := make([]axis, len(spans)), 0
	for i, s := range spans {
		axes[i] = axis{s.Count, s.Step * from[i], to[i]}
		first += s.First * from[i]
	}
	return newBlock(first, size, axes).step()
}

// Expand returns the step for ops.Expand.
func Expand(n *step.Node) step.Step {
	shape, size := n.Out[0].Shape, n.In[0].DType.Size()
	from, to := step.BroadcastStrides(n.In[0].Shape, size, len(shape)), step.Strides(shape, size)
	axes := make([]axis, len(shape))
	for i := range axes {
		axes[i] = axis{shape[i], from[i], to[i]}
	}
	return newBlock(0, size, axes).step()
}

// Tile returns the step for ops.Tile.
func Tile(n *step.Node) step.Step {
	shape, size := n.In[0].Shape, n.In[0].DType.Size()
	from, to := step.Strides(shape, size), step.Strides(n.Out[0].Shape, size)
	var axes []axis
	for i, repeats := range n.In[1].Ints() {
		axes = append(axes, axis{repeats, 0, shape[i] * to[i]}, axis{shape[i], from[i], to[i]})
	}
	return newBlock(0, size, axes).step()
}

// Concat returns the step for ops.Concat.
func Concat(n *step.Node, op ops.Concat) step.Step {
	out := n.Out[0]
	rows := step.Count(out.Shape[:op.Axis.In(len(out.Shape))])
	if rows == 1 {
		return step.Step{Joins: true}
	}
	type part struct {
		operand, offset, width int
		line                   lineCopier
	}
	var parts []part
	rowSize, offset := out.Size()/rows, 0
	for i, o := range n.In {
		if width := o.Size() / rows; width > 0 {
			parts = append(parts, part{i, offset, width, copierFor(width, axis{rows, width, rowSize})})
			offset += width
		}
	}
	// A band of the result stays in the cache while each part is written into it.
	band := max(1, cachedBytes/rowSize)
	return step.Parallel(rows, copyWork(rows*len(parts), rowSize/len(parts)), func(f *step.Frame, lo, hi int) error {
		for ; lo < hi; lo += band {
			for _, p := range parts {
				a := axis{min(band, hi-lo), p.width, rowSize}
				p.line(f.Out[0], f.In[p.operand], lo*rowSize+p.offset, lo*p.width, a, p.width)
			}
		}
		return nil
	})
}
