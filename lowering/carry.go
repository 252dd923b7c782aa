package lowering

import (
	"slices"

	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/internal/ops"
	"github.com/belay/belay/tensor"
)

// carried lowers n in another type, where the chip has no kernel for its own. It returns nil if none serves.
func (e emitter) carried(n *ir.Node) (results []*ir.Value) {
	data := dataOf(n.Op, n.Inputs)
	if len(data) == 0 {
		return nil
	}
	own := data[0].DType
	for _, carrier := range e.carriers(n, own) {
		refused := e.attempt(func() {
			wider := &ir.Node{Op: n.Op, Inputs: slices.Clone(n.Inputs)}
			for i, v := range n.Inputs {
				if v != nil && isData(n.Op, i) {
					wider.Inputs[i] = e.cast(v, carrier)
				}
			}
			results = e.rule(typed(wider))
			for i, v := range results {
				results[i] = e.cast(v, n.Outputs[i].DType)
			}
		})
		if refused == nil {
			return results
		}
	}
	return nil
}

// typed gives n its results, which belong to no graph.
func typed(n *ir.Node) *ir.Node {
	for _, fact := range n.Op.Infer(n) {
		n.Outputs = append(n.Outputs, &ir.Value{Fact: fact})
	}
	return n
}

// holders lists, for a type, others that have all its values.
var holders = map[tensor.DType][]tensor.DType{
	tensor.Bool:   {tensor.Int8, tensor.Int32, tensor.Float16},
	tensor.Int8:   {tensor.Int32, tensor.Float16},
	tensor.Uint8:  {tensor.Int32, tensor.Float16},
	tensor.Int16:  {tensor.Int32, tensor.Float32},
	tensor.Uint16: {tensor.Int32, tensor.Float32},
	tensor.Int32:  {tensor.Int64},
	tensor.Uint32: {tensor.Int64},
}

// carriers returns the types in which n gives the same results as in its own, once they are cast back.
func (e emitter) carriers(n *ir.Node, own tensor.DType) []tensor.DType {
	class := classOf(n)
	_, pools := n.Op.(ops.MaxPool)
	switch {
	case class == fixed && n.Op != ir.Op(ops.Range{}) && !samples(n.Op), class == cube && !own.IsFloat():
		return nil
	case own == tensor.Float16 && class == movement && e.chip.Saturates():
		return nil // the cast back would saturate, and data movement does not
	case own == tensor.Float16, own == tensor.BFloat16:
		return []tensor.DType{tensor.Float32} // in which a narrow operator computes anyway
	case own == tensor.Uint64 && (class == movement || ignoresSign(n.Op)):
		return []tensor.DType{tensor.Int64}
	case class == movement, class == selection, pools:
		return holders[own]
	case class == layer, !wrapsAlike(n):
		return nil
	}
	return slices.DeleteFunc(slices.Clone(holders[own]), tensor.DType.IsFloat)
}

func samples(op ir.Op) bool {
	switch op.(type) {
	case ops.GridSample, ops.RoiAlign:
		return true
	}
	return false
}

// ignoresSign reports whether op gives the same bits for signed and unsigned integers.
func ignoresSign(op ir.Op) bool {
	switch op := op.(type) {
	case ops.Binary:
		return op == ops.Add || op == ops.Sub || op == ops.Mul
	case ops.Reduce:
		return op.Kind == ops.ReduceSum || op.Kind == ops.ReduceProd
	case ops.Cumulate, ops.NonZero:
		return true
	}
	return op == ir.Op(ops.Equal)
}

// wrapsAlike reports whether integer arithmetic in a wider type, wrapped once at the end, is n's own.
func wrapsAlike(n *ir.Node) bool {
	switch op := n.Op.(type) {
	case ops.Reduce: // a mean divides a wrapped sum, and the extreme of nothing is the type's own
		count := n.Inputs[0].Count()
		return ignoresSign(op) || op.Kind != ops.ReduceMean && count.Static() && !count.Is(0)
	case ops.ScatterElements, ops.ScatterND, ops.Unary, ops.Binary, ops.Cumulate, ops.Range:
		return true
	}
	return false
}
