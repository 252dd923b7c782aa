package accuracy

import (
	"cmp"
	"math"
	"slices"

	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/internal/kernel"
	"github.com/belay/belay/tensor"
)

// Weight is a constant that does not fit the float16 node that reads it: some of it is too large, or most of what
// is not zero is too small.
type Weight struct {
	Name string `json:"name"` // empty if the compiler made it
	Node
	Elements  int    `json:"elements"`
	TooLarge  int    `json:"too_large"`
	TooSmall  int    `json:"too_small"`
	Magnitude Number `json:"magnitude"` // the largest that is finite
}

func (c *comparer) unfitWeights() []Weight {
	half := c.nodesIn(func(dtype tensor.DType) bool { return dtype == tensor.Float16 })
	unfit, seen := []Weight{}, map[*tensor.Tensor]bool{}
	for _, part := range c.float32.Parts {
		part.Host.Walk(func(n *ir.Node) {
			for _, v := range n.Inputs {
				if v == nil || v.Const == nil || v.DType != tensor.Float32 || seen[v.Const] || !half[n.Origin] {
					continue
				}
				seen[v.Const] = true
				if w, fits := weigh(tensor.Data[float32](v.Const)); !fits {
					w.Name, w.Node = v.Name, nodeOf(n.Origin)
					unfit = append(unfit, w)
				}
			}
		})
	}
	slices.SortStableFunc(unfit, func(a, b Weight) int { return cmp.Compare(min(b.TooLarge, 1), min(a.TooLarge, 1)) })
	return unfit
}

// nodesIn returns the nodes that take or give such a type on the device.
func (s *subject) nodesIn(such func(tensor.DType) bool) map[ir.Origin]bool {
	nodes := map[ir.Origin]bool{}
	for i, g := range s.simulated {
		if s.device.Parts[i].Device == nil {
			continue
		}
		g.Walk(func(n *ir.Node) {
			for _, v := range slices.Concat(n.Inputs, n.Outputs) {
				if v != nil && such(v.DType) {
					nodes[n.Origin] = true
				}
			}
		})
	}
	return nodes
}

func weigh(elements []float32) (w Weight, fits bool) {
	var rounded [chunk]float32
	largest, flushed := float32(0), 0
	for part := range slices.Chunk(elements, chunk) {
		kernel.RoundHalf(rounded[:], part, false)
		d := kernel.Deviate(rounded[:], part)
		largest, flushed = max(largest, -d.WantMin, d.WantMax), flushed+d.Flushed
	}
	if flushed == 0 && largest <= kernel.MaxHalf {
		return w, true
	}
	w = Weight{Elements: len(elements), TooSmall: flushed}
	nonZero := 0
	for _, x := range elements {
		if size := math.Abs(float64(x)); finite(size) && size > 0 {
			w.Magnitude = max(w.Magnitude, Number(size))
			if nonZero++; size >= overflowsAt(tensor.Float16) {
				w.TooLarge++
			}
		}
	}
	return w, w.TooLarge == 0 && 2*flushed <= nonZero
}
