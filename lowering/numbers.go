package lowering

import (
	"slices"

	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/internal/ops"
)

// numbers are the floating values of a graph that are sizes, scales, indices or steps of a quantisation.
// Float16 cannot count past 2048, so they are never narrowed. They are followed through element-wise
// work, reductions and data movement, and end at a layer.
type numbers struct {
	counted map[*ir.Value]bool // made of integers
	needed  map[*ir.Value]bool // on their way to an integer, a scale or a coordinate
}

func findNumbers(g *ir.Graph) *numbers {
	found := &numbers{map[*ir.Value]bool{}, map[*ir.Value]bool{}}
	found.forward(g)
	found.backward(g)
	return found
}

// touch reports whether n computes on or towards such values.
func (f *numbers) touch(n *ir.Node) bool {
	return passesNumbers(n) && (anyIn(n.Outputs, f.needed) || anyIn(dataOf(n.Op, n.Inputs), f.counted))
}

func passesNumbers(n *ir.Node) bool {
	class := classOf(n)
	return class == movement || class == selection || class == arithmetic
}

func anyIn(values []*ir.Value, set map[*ir.Value]bool) bool {
	return slices.ContainsFunc(values, func(v *ir.Value) bool { return set[v] })
}

// counts reports whether v has an integer type with values that float16 lacks.
func counts(v *ir.Value) bool { return v.DType.IsInteger() && v.DType.Bits() > 8 }

func (f *numbers) forward(g *ir.Graph) {
	for _, n := range g.Nodes {
		for _, body := range n.Bodies {
			for i, v := range body.Captures {
				f.counted[body.Inputs[len(body.Parameters())+i]] = f.counted[v]
			}
			f.forward(body.Graph)
			for i, v := range resultsOf(n, body) {
				f.counted[n.Outputs[i]] = f.counted[n.Outputs[i]] || f.counted[v]
			}
		}
		if n.Outputs[0].DType.IsFloat() && f.givesCounted(n) {
			f.counted[n.Outputs[0]] = true
		}
	}
}

// resultsOf returns the outputs of a body that become the results of its node.
func resultsOf(n *ir.Node, body ir.Body) []*ir.Value {
	return body.Outputs[len(body.Outputs)-len(n.Outputs):]
}

func (f *numbers) givesCounted(n *ir.Node) bool {
	switch n.Op.(type) {
	case ops.Cast:
		return counts(n.Inputs[0]) || f.counted[n.Inputs[0]]
	case ops.Range, ops.Dequantize:
		return true
	}
	data := dataOf(n.Op, n.Inputs)
	measured := slices.ContainsFunc(data, func(v *ir.Value) bool { return v.Const == nil && !f.counted[v] })
	return passesNumbers(n) && anyIn(data, f.counted) && (classOf(n) == movement || !measured)
}

func (f *numbers) backward(g *ir.Graph) {
	for _, n := range slices.Backward(g.Nodes) {
		for _, body := range n.Bodies {
			f.backwardThrough(n, body)
		}
		for _, v := range f.neededBy(n) {
			f.need(v)
		}
	}
}

func (f *numbers) need(v *ir.Value) {
	if v != nil && v.DType.IsFloat() {
		f.needed[v] = true
	}
}

func (f *numbers) backwardThrough(n *ir.Node, body ir.Body) {
	results := resultsOf(n, body)
	for i, v := range results {
		if f.needed[n.Outputs[i]] {
			f.need(v)
		}
	}
	f.backward(body.Graph)
	// The first parameter of a Loop is the trip's number; like an If's, the others are the node's last operands.
	_, loop := n.Op.(ops.Loop)
	params, carried := body.Parameters(), false
	for i, param := range params {
		if f.needed[param] {
			f.need(n.Inputs[len(n.Inputs)-len(params)+i])
			if loop && !f.needed[results[i-1]] {
				f.need(results[i-1])
				carried = true
			}
		}
	}
	if carried {
		f.backward(body.Graph)
	}
	for i, v := range body.Captures {
		if f.needed[body.Inputs[len(params)+i]] {
			f.need(v)
		}
	}
}

// neededBy returns the operands of n that must not have been narrowed.
func (f *numbers) neededBy(n *ir.Node) []*ir.Value {
	switch n.Op.(type) {
	case ops.Range, ops.Quantize, ops.Dequantize:
		return n.Inputs
	case ops.Resize, ops.GridSample, ops.RoiAlign:
		return n.Inputs[1:]
	case ops.Cast:
		if counts(n.Outputs[0]) || f.needed[n.Outputs[0]] {
			return n.Inputs
		}
	}
	if passesNumbers(n) && anyIn(n.Outputs, f.needed) {
		return dataOf(n.Op, n.Inputs)
	}
	return nil
}
