package lowering

import (
	"slices"

	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/internal/ops"
	"github.com/belay/belay/tensor"
)

// Widen is the reverse of narrowing: it returns a core graph that computes in float32 where g does in float16 or
// bfloat16. Inputs, outputs and the state of loops keep their types.
func Widen(g *ir.Graph, fold ir.Folder) (*ir.Graph, error) {
	found := false
	g.Walk(func(n *ir.Node) { found = found || computesNarrow(n) })
	if !found {
		return g, nil
	}
	return ir.Rewriter{Fold: fold, Rule: widening{}.rule}.Rewrite(g)
}

// IsNarrow reports whether a type is one of the two that a precision narrows to.
func IsNarrow(dtype tensor.DType) bool { return dtype == tensor.Float16 || dtype == tensor.BFloat16 }

// Moves reports whether a core node only copies or compares elements, and so takes the type of its operands.
func Moves(n *ir.Node) bool { return classOf(n) == movement || classOf(n) == selection }

func isNarrow(v *ir.Value) bool { return v != nil && IsNarrow(v.DType) }

func computesNarrow(n *ir.Node) bool {
	_, cast := n.Op.(ops.Cast)
	return (cast || classOf(n) != fixed) && slices.ContainsFunc(slices.Concat(n.Inputs, n.Outputs), isNarrow)
}

// widening holds the float32 form of each narrow value.
type widening map[*ir.Value]*ir.Value

func (w widening) rule(b *ir.Builder, s *ir.Site) []*ir.Value {
	if !computesNarrow(s.Node) {
		return nil
	}
	op, in := accumulating(s.Op, tensor.Undefined), slices.Clone(s.In)
	if cast, ok := op.(ops.Cast); ok && IsNarrow(cast.To) {
		op = ops.Cast{To: tensor.Float32}
	}
	for i, v := range in {
		if isNarrow(v) {
			in[i] = remembered(b, w, v, func() *ir.Value { return ops.CastTo(b, v, tensor.Float32) })
		}
	}
	results := b.Emit(op, in...)
	for i, v := range results {
		if old := s.Outputs[i]; isNarrow(old) {
			results[i] = ops.CastTo(b, b.Name(v, old.Name), old.DType)
			w[results[i]] = v
		}
	}
	return results
}
