package accuracy

import (
	"cmp"
	"math"
	"slices"

	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/internal/kernel"
	"github.com/belay/belay/internal/metric"
	"github.com/belay/belay/lowering"
	"github.com/belay/belay/tensor"
)

// Weight is a constant that does not fit in float16: some of it is too large, or most of what
// is not zero is too small. Its node is the first that reads it.
type Weight struct {
	Name string `json:"name"` // empty if the compiler made it
	Node
	Elements  int    `json:"elements"`
	TooLarge  int    `json:"too_large"`
	TooSmall  int    `json:"too_small"`
	Magnitude Number `json:"magnitude"` // the largest that is finite
}

func (c *comparer) unfitWeights() []Weight {
	unfit, seen := []Weight{}, map[*tensor.Tensor]bool{}
	switch lowering.Precision(c.device.Precision) {
	case lowering.Origin, lowering.MixedBFloat16, lowering.AllowFP32ToBF16:
		return unfit
	}
	for _, part := range c.float32.Parts {
		part.Host.Walk(func(n *ir.Node) {
			for _, v := range n.Inputs {
				if v == nil || v.Const == nil || v.DType != tensor.Float32 || seen[v.Const] {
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
		if size := math.Abs(float64(x)); metric.Finite(size) && size > 0 {
			w.Magnitude = max(w.Magnitude, Number(size))
			if nonZero++; size >= overflowsAt(tensor.Float16) {
				w.TooLarge++
			}
		}
	}
	return w, w.TooLarge == 0 && 2*flushed <= nonZero
}
