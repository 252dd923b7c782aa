package lowering

import (
	"slices"

	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/internal/ops"
	"github.com/belay/belay/tensor"
)

// narrowing is the pass that writes a policy into a graph as casts.
//
// Each node is given its operands in the model's types, and gives its results in them. A narrow node looks
// through the cast that widens its operand, so between two narrow nodes that cast is dead.
type narrowing struct {
	*policy
	narrowed  map[*ir.Value]*ir.Value
	constants map[*tensor.Tensor]*ir.Value
	wide      map[*ir.Value]bool // computed in float32, which following must not undo
}

// apply returns g with the policy's casts. Its inputs and outputs keep their types.
func (p *policy) apply(g *ir.Graph) (*ir.Graph, error) {
	if p.Precision == Origin {
		return g, nil
	}
	pass := narrowing{p, map[*ir.Value]*ir.Value{}, map[*tensor.Tensor]*ir.Value{}, map[*ir.Value]bool{}}
	return ir.Rewriter{Fold: p.Fold, Rule: pass.rule}.Rewrite(g)
}

func (p *narrowing) rule(b *ir.Builder, s *ir.Site) []*ir.Value {
	if _, cast := s.Op.(ops.Cast); cast && s.In[0].Const == nil {
		s.In[0] = p.source(s.In[0])
	}
	choice := p.choose(s.Node)
	if choice == stayWide {
		return p.markWide(s.Copy(b))
	}
	data := dataOf(s.Op, s.In)
	if choice == follow {
		if slices.ContainsFunc(data, func(v *ir.Value) bool { return p.wide[v] }) {
			return p.markWide(s.Copy(b))
		}
		if !p.leadsNarrow(data) {
			return p.untouched(b, s)
		}
	}
	if cell, recurrent := s.Op.(ops.Recurrent); recurrent {
		return p.recurrent(b, s, cell, choice)
	}
	if slices.ContainsFunc(data, p.unfit) {
		return p.roundResults(b, s, s.Copy(b), choice)
	}
	return p.narrowOperands(b, s, choice)
}

func (p *narrowing) narrowOperands(b *ir.Builder, s *ir.Site, choice choice) []*ir.Value {
	op, in := s.Op, slices.Clone(s.In)
	for i, v := range in {
		if v != nil && isData(op, i) && (choice != narrowInputs || i < 2) {
			in[i] = p.toNarrow(b, v)
		}
	}
	if choice == narrowInputs {
		op = accumulating(op, tensor.Float32)
	}
	return widenResults(b, s, b.Emit(op, in...))
}

// leadsNarrow reports whether a node that follows these operands is narrow. Under FP16 a table of weights is too.
func (p *narrowing) leadsNarrow(data []*ir.Value) bool {
	table := !slices.ContainsFunc(data, func(v *ir.Value) bool { return v.Const == nil || p.unfit(v) })
	return table && p.Precision == FP16 || slices.ContainsFunc(data, func(v *ir.Value) bool { return p.source(v) != v })
}

// untouched keeps a node whose operands are the model's inputs and constants, or copies of them.
func (p *narrowing) untouched(b *ir.Builder, s *ir.Site) []*ir.Value {
	if classOf(s.Node) == movement {
		return s.Copy(b)
	}
	return p.markWide(s.Copy(b))
}

// recurrent narrows only the operands of a cell's products, so that every chip's cube takes them. The gates and
// the state stay in float32, since their errors would build up from step to step.
func (p *narrowing) recurrent(b *ir.Builder, s *ir.Site, cell ops.Recurrent, choice choice) []*ir.Value {
	results := b.Inline(ops.Expansion(cell, s.In), variables(s.In), func(b *ir.Builder, s *ir.Site) []*ir.Value {
		if _, product := s.Op.(ops.MatMul); !product || slices.ContainsFunc(s.In[:2], p.unfit) {
			return nil
		}
		return p.narrowOperands(b, s, narrowInputs)
	})
	return p.roundResults(b, s, results, choice)
}

// roundResults narrows the results of a narrow node that had to compute in float32.
func (p *narrowing) roundResults(b *ir.Builder, s *ir.Site, results []*ir.Value, choice choice) []*ir.Value {
	if choice == narrowInputs {
		return results
	}
	for i, v := range results {
		results[i] = p.toNarrow(b, v)
	}
	return widenResults(b, s, results)
}

func (p *narrowing) markWide(values []*ir.Value) []*ir.Value {
	for _, v := range values {
		p.wide[v] = p.source(v) == v
	}
	return values
}

// widenResults returns a node's results in the model's types. The narrow ones take the tensors' names.
func widenResults(b *ir.Builder, s *ir.Site, results []*ir.Value) []*ir.Value {
	for i, v := range results {
		results[i] = ops.CastTo(b, b.Name(v, s.Outputs[i].Name), s.Outputs[i].DType)
	}
	return results
}

// source returns the narrow value that v was widened from, or else v.
func (p *narrowing) source(v *ir.Value) *ir.Value {
	if v.Def != nil && v.Def.Op == ir.Op(ops.Cast{To: tensor.Float32}) && v.Def.Inputs[0].DType == p.narrow {
		return v.Def.Inputs[0]
	}
	return v
}

func (p *narrowing) toNarrow(b *ir.Builder, v *ir.Value) *ir.Value {
	if v = p.source(v); v.DType != tensor.Float32 {
		return v
	}
	if v.Const != nil {
		return remembered(b, p.constants, v.Const, func() *ir.Value { return ops.CastTo(b, p.withLimits(v), p.narrow) })
	}
	return remembered(b, p.narrowed, v, func() *ir.Value { return ops.CastTo(b, v, p.narrow) })
}

// remembered returns the value that build gave for the key, if b can see it, and else builds one.
func remembered[K comparable](b *ir.Builder, memory map[K]*ir.Value, key K, build func() *ir.Value) *ir.Value {
	if v := memory[key]; v == nil || !b.Sees(v) {
		memory[key] = build()
	}
	return memory[key]
}

// accumulating returns a product that gives its result in the given type.
func accumulating(op ir.Op, result tensor.DType) ir.Op {
	switch op := op.(type) {
	case ops.MatMul:
		op.Result = result
		return op
	case ops.Conv:
		op.Result = result
		return op
	case ops.ConvTranspose:
		op.Result = result
		return op
	}
	return op
}
