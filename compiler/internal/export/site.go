package export

import (
	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/internal/lists"
	"github.com/belay/belay/internal/ops"
	"github.com/belay/belay/tensor"
)

// site is a node at its turn.
type site struct {
	*graph
	*ir.Node
}

// write appends the ONNX nodes that stand for the site, and returns its results.
func (s *site) write() []*wire {
	families := []func() []*wire{
		s.elementwise, s.composite, s.product, s.movement, s.indexing, s.reduction, s.sampling, s.text, s.container,
		s.control,
	}
	for _, family := range families {
		if results := family(); results != nil {
			return results
		}
	}
	unsupported("%s", s.Op.Name())
	return nil
}

// as applies an operator to the given operands, and has as many results as the site.
func (s *site) as(op string, attributes attrs, in ...*wire) []*wire {
	return s.emit(op, len(s.Outputs), attributes, in...)
}

// same applies an operator to the site's own operands.
func (s *site) same(op string, attributes attrs) []*wire {
	return s.as(op, attributes, lists.Map(s.Inputs, s.wire)...)
}

func (s *site) in(i int) *wire { return s.wire(s.Input(i)) }

func (g *graph) ints(values ...int) *wire { return g.wire(ir.Ints(values...)) }

func (g *graph) cast(w *wire, from, to tensor.DType) *wire {
	if w == nil || from == to {
		return w
	}
	return g.add("Cast", attrs{"to": to}, w)
}

// typed returns operand i in the given type.
func (s *site) typed(i int, dtype tensor.DType) *wire {
	if s.Input(i) == nil {
		return nil
	}
	return s.cast(s.in(i), s.Inputs[i].DType, dtype)
}

// flat returns v in the given type, as a scalar or as a vector. Core operators take either; ONNX's do not.
func (g *graph) flat(v *ir.Value, dtype tensor.DType, rank int) *wire {
	if v == nil {
		return nil
	}
	w := g.wires[v]
	switch {
	case v.Rank() == rank:
		w = g.wire(v)
	case v.Const != nil:
		w = g.constant(v.Const.Reshape([]int{v.Const.Len()}[:rank]...))
	default:
		w = g.add("Reshape", nil, w, g.ints([]int{-1}[:rank]...))
	}
	return g.cast(w, v.DType, dtype)
}

// sizes returns operand i as a vector of int64.
func (s *site) sizes(i int) *wire { return s.flat(s.Input(i), tensor.Int64, 1) }

// scalar returns operand i, which has one element, at rank 0.
func (s *site) scalar(i int) *wire {
	if s.Input(i) == nil {
		return nil
	}
	return s.flat(s.Inputs[i], s.Inputs[i].DType, 0)
}

// widened applies an operator to operands in a type that onnxruntime has its kernel for, and narrows the result.
func (s *site) widened(from int, apply func(in []*wire) *wire) []*wire {
	dtype := s.Inputs[from].DType
	wide := dtype
	if dtype == tensor.Bool || dtype.IsInteger() && dtype.Bits() < 32 {
		wide = tensor.Int32
	} else if dtype == tensor.Uint32 {
		wide = tensor.Int64
	} else if dtype != tensor.Float16 {
		wide = ops.Wide(dtype)
	}
	in := lists.Map(s.Inputs, s.wire)
	for i := from; i < len(in); i++ {
		in[i] = s.cast(in[i], dtype, wide)
	}
	return []*wire{s.cast(apply(in), wide, dtype)}
}
