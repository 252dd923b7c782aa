package passes

import (
	"math"
	"slices"

	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/internal/ops"
	"github.com/belay/belay/tensor"
)

// foldBatchNorm scales the weights of a Conv, ConvTranspose or MatMul by the BatchNorm that alone reads its
// result. It works in float64 and rounds once. Narrow types are left, since their weights would lose too much.
func foldBatchNorm(g *ir.Graph, _ ir.Folder) (*ir.Graph, error) {
	if !anyNode(g, func(n *ir.Node) bool { _, ok := n.Op.(ops.BatchNorm); return ok }) {
		return g, nil
	}
	uses := g.Uses()
	return ir.Rewrite(g, func(b *ir.Builder, s *ir.Site) []*ir.Value {
		op, ok := s.Op.(ops.BatchNorm)
		if !ok || s.In[0].DType != tensor.Float32 && s.In[0].DType != tensor.Float64 {
			return nil
		}
		product, addend := productBefore(s.Inputs[0], uses)
		if product == nil {
			return nil
		}
		w := product.Inputs[1]
		channelOf := weightChannels(product)
		if channelOf == nil || w.DType != s.In[0].DType || uses[w] > 1 && bytesOf(w) > sharedWeightBytes {
			return nil
		}
		factors, bias := affineOf(op, s.In, product.Input(2), addend)
		if factors == nil {
			return nil
		}
		weights, _ := w.Floats()
		for i := range weights {
			weights[i] *= factors[channelOf(i)]
		}
		if !fits(weights, w.DType) || !fits(bias, w.DType) {
			return nil
		}
		b.Origin = product.Origin
		return b.Emit(product.Op, s.New(product.Inputs[0]),
			ir.Const(tensor.FromFloats(w.DType, weights, w.Const.Shape()...)),
			ir.Const(tensor.FromFloats(w.DType, bias, len(bias))))
	})
}

// sharedWeightBytes is the size up to which a weight that others read too is copied.
const sharedWeightBytes = 64 << 10

// productBefore returns the node with constant weights that gives x, perhaps through the Add of a constant.
func productBefore(x *ir.Value, uses map[*ir.Value]int) (product *ir.Node, addend *ir.Value) {
	if op, add, _ := producer[ops.Binary](x); op == ops.Add && uses[x] == 1 {
		sum := x
		if x, addend = add.Inputs[0], add.Inputs[1]; x.Const != nil {
			x, addend = addend, x
		}
		if !x.Equal(sum.Type) || !perChannel(addend, x.Rank()) {
			return nil, nil
		}
	}
	if x.Def == nil || uses[x] != 1 || x.Def.Input(1) == nil || x.Def.Inputs[1].Const == nil {
		return nil, nil
	}
	return x.Def, addend
}

// perChannel reports whether v is a constant that, broadcast to the given rank, varies along axis 1 alone.
func perChannel(v *ir.Value, rank int) bool {
	if v.Const == nil {
		return false
	}
	axis := 1 - (rank - v.Rank())
	return v.Const.Len() == 1 || 0 <= axis && axis < v.Rank() && v.Shape[axis] == v.Count()
}

// weightChannels returns the channel of the result that each of a product's weights goes to, or nil.
func weightChannels(n *ir.Node) func(element int) int {
	w := n.Inputs[1].Const
	shape := w.Shape()
	if w.Len() == 0 {
		return nil
	}
	switch op := n.Op.(type) {
	case ops.Conv:
		row := w.Len() / shape[0]
		return func(i int) int { return i / row }
	case ops.ConvTranspose: // [channels, outputs of a group, kernel...]
		group, kernel := w.Len()/op.Groups, w.Len()/shape[0]/shape[1]
		return func(i int) int { return i/group*shape[1] + i/kernel%shape[1] }
	case ops.MatMul:
		switch bias := n.Input(2); {
		case n.Outputs[0].Rank() != 2 || bias != nil && !perChannel(bias, 2):
		case op.TransposeB:
			return func(i int) int { return i / shape[1] }
		default:
			return func(i int) int { return i % shape[1] }
		}
	}
	return nil
}

// affineOf returns each channel's factor, and the one bias that stands for the given ones and the
// normalisation's. It returns nil unless all are constant.
func affineOf(op ops.BatchNorm, in []*ir.Value, biases ...*ir.Value) (factors, bias []float64) {
	biases = slices.DeleteFunc(biases, func(v *ir.Value) bool { return v == nil })
	if slices.ContainsFunc(slices.Concat(in[1:], biases), func(v *ir.Value) bool { return v.Const == nil }) {
		return nil, nil
	}
	scale, shift, mean, variance := in[1].Const, in[2].Const, in[3].Const, in[4].Const
	for c := range scale.Len() {
		factor := scale.Float(c) / math.Sqrt(variance.Float(c)+float64(op.Epsilon))
		offset := -mean.Float(c)
		for _, v := range biases {
			offset += v.Const.Float(c % v.Const.Len())
		}
		// The conversion keeps the product from being fused on some CPUs and not on others.
		factors, bias = append(factors, factor), append(bias, float64(offset*factor)+shift.Float(c))
	}
	return factors, bias
}

// fits reports whether all the values are finite in the given type.
func fits(values []float64, dtype tensor.DType) bool {
	limit := math.MaxFloat64
	if dtype == tensor.Float32 {
		limit = math.MaxFloat32
	}
	return !slices.ContainsFunc(values, func(v float64) bool { return math.IsNaN(v) || math.Abs(v) > limit })
}
