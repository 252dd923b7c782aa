package ir

import "github.com/belay/belay/tensor"

// Footprint is the memory that a graph needs if its nodes run in order, with none fused and none in place.
type Footprint struct {
	Constants int64 // in bytes, bodies included
	Peak      int64 // the most bytes of other tensors that are live at once
	Open      bool  // some tensors have sizes that are not known, and are left out
}

// Footprint returns the memory that g needs.
func (g *Graph) Footprint() Footprint {
	var f Footprint
	seen := map[*tensor.Tensor]bool{}
	uses := g.Uses()
	for v := range uses {
		if v.Const != nil && !seen[v.Const] {
			seen[v.Const] = true
			f.Constants += int64(len(v.Const.Bytes()))
		}
	}
	f.Peak = f.peak(g, g.Inputs, uses)
	return f
}

func (f *Footprint) peak(g *Graph, owned []*Value, uses map[*Value]int) int64 {
	var live int64
	held := map[*Value]int64{}
	hold := func(values []*Value) {
		for _, v := range values {
			count, known := v.Count().Int()
			f.Open = f.Open || !known || v.Kind != Tensor
			held[v] = int64(count) * int64(v.DType.Size())
			live += held[v]
		}
	}
	release := func(v *Value) {
		if uses[v] == 0 {
			live -= held[v]
		}
	}
	hold(owned)
	peak := live
	for _, n := range g.Nodes {
		for _, body := range n.Bodies {
			peak = max(peak, live+f.peak(body.Graph, body.Parameters(), uses))
		}
		hold(n.Outputs)
		peak = max(peak, live)
		for v := range n.Reads() {
			uses[v]--
			release(v)
		}
		for _, v := range n.Outputs {
			release(v)
		}
	}
	return peak
}
