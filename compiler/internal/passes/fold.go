package passes

import (
	"slices"

	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/internal/ops"
	"github.com/belay/belay/tensor"
)

// Limits on how far folding may grow the constants of a graph.
const (
	smallResult = 1 << 10 // bytes that any node may make: sizes, axes and scales always fold
	sharedQuota = 1 << 20 // bytes by which all other nodes together may exceed what they replace
)

// SizesOnly returns a folder that evaluates just small results, as an import needs to know its shapes.
// It leaves the weights to the pass fold, which knows who else reads them.
func SizesOnly(fold ir.Folder) ir.Folder {
	return func(n *ir.Node) ([]*tensor.Tensor, error) {
		if resultBytes(n) > smallResult || dequantizesWeight(n) {
			return nil, nil
		}
		return fold(n)
	}
}

// dequantizesWeight tells the nodes that make a layer a quantised one, however small its weights: a runtime that
// found floats there would quantise them in its own way. A few numbers may be scales or bounds, which must fold.
func dequantizesWeight(n *ir.Node) bool {
	const few = 8
	_, dequantizes := n.Op.(ops.Dequantize)
	return dequantizes && n.Inputs[0].Const.Len() > few
}

// bytesOf returns the size of a value, or 0 if that is not known.
func bytesOf(v *ir.Value) int {
	count, _ := v.Count().Int()
	return count * max(v.DType.Size(), 1)
}

func resultBytes(n *ir.Node) (total int) {
	for _, v := range n.Outputs {
		total += bytesOf(v)
	}
	return total
}

// foldConstants evaluates a node if its results are no larger than its share of the constants that it reads.
// So a weight that is sliced, transposed or scaled is replaced, while one that is broadcast or dequantised stays.
func foldConstants(g *ir.Graph, fold ir.Folder) (*ir.Graph, error) {
	variable := func(v *ir.Value) bool { return v != nil && v.Const == nil }
	if !anyNode(g, func(n *ir.Node) bool { return len(n.Bodies) > 0 || !slices.ContainsFunc(n.Inputs, variable) }) {
		return g, nil
	}
	uses := g.Uses()
	share, quota := 0, sharedQuota
	return ir.Rewriter{
		Rule: func(_ *ir.Builder, s *ir.Site) []*ir.Value {
			share = 0
			for _, v := range s.Inputs {
				if v != nil {
					share += bytesOf(v) / uses[v]
				}
			}
			return nil
		},
		Fold: func(n *ir.Node) ([]*tensor.Tensor, error) {
			growth := max(resultBytes(n)-share-smallResult, 0)
			if growth > quota || dequantizesWeight(n) {
				return nil, nil
			}
			results, err := fold(n)
			if results != nil {
				quota -= growth
			}
			return results, err
		},
	}.Rewrite(g)
}

// anyNode lets a pass that would find nothing to do skip the rebuilding.
func anyNode(g *ir.Graph, test func(*ir.Node) bool) (found bool) {
	g.Walk(func(n *ir.Node) { found = found || test(n) })
	return found
}

// producer returns the node that gives v, if it applies an operator of type T.
func producer[T ir.Op](v *ir.Value) (op T, n *ir.Node, ok bool) {
	if v.Def != nil {
		op, ok = v.Def.Op.(T)
	}
	return op, v.Def, ok
}
