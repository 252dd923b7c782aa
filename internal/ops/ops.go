// Package ops is the core operator set: what a model is made of once ONNX has been settled.
//
// An operator is a value that holds its attributes and has one shape rule. Its comment gives its operands
// in order, with a question mark on those that may be absent. Sizes, axes, pads and scales are operands
// wherever a model may compute them; as vectors they are int32 or int64.
//
// A primitive is evaluated by the engine. A Composite is defined by its expansion into primitives.
package ops

import "github.com/belay/belay/internal/ir"

// All returns every operator, with no attributes set. It is the dialect of the text form.
func All() []ir.Op {
	all := []ir.Op{
		Equal, Less, LessEqual, Where{}, Cast{}, Bitcast{},
		MatMul{}, Conv{}, ConvTranspose{}, MaxPool{}, AveragePool{},
		ArgReduce{}, Cumulate{}, TopK{}, NonZero{}, Unique{},
		Shape{}, Reshape{}, Squeeze{}, Unsqueeze{}, Range{},
		Transpose{}, Expand{}, Tile{}, Concat{}, Slice{}, Pad{},
		Gather{}, GatherElements{}, GatherND{}, ScatterElements{}, ScatterND{},
		Resize{}, GridSample{}, RoiAlign{}, NonMaxSuppression{}, Det{}, DFT{}, Random{},
		StringConcat{}, StringSplit{}, StringNormalize{}, RegexMatch{}, CountNGrams{},
		SequenceOf{}, SequenceInsert{}, SequenceErase{}, SequenceAt{}, SequenceLength{},
		SequenceConcat{}, SequenceSplit{}, Some{}, None{}, HasValue{}, Unwrap{},
		If{}, Loop{}, Fail{},
		Clip{}, PRelu{}, Softmax{}, LayerNorm{}, RMSNorm{}, BatchNorm{}, Quantize{}, Dequantize{}, Recurrent{},
	}
	for _, op := range Unaries {
		all = append(all, op)
	}
	for _, op := range Binaries {
		all = append(all, op)
	}
	for _, kind := range ReduceKinds {
		all = append(all, Reduce{Kind: kind})
	}
	for _, kind := range ActivationKinds {
		all = append(all, Activation{Kind: kind})
	}
	return all
}

// Composite is an operator that stays whole until precision is chosen, so that it rounds once.
type Composite interface {
	ir.Op

	// Expand builds the operator's meaning: it widens to float32, applies simpler operators, and narrows
	// once. Whatever evaluates the operator in another way must give the same bits.
	Expand(b *ir.Builder, in []*ir.Value) []*ir.Value
}

// Primitives is the rule that expands composites until none is left.
func Primitives(b *ir.Builder, s *ir.Site) []*ir.Value {
	op, ok := s.Op.(Composite)
	if !ok {
		return nil
	}
	return b.Inline(Expansion(op, s.In), variables(s.In), Primitives)
}

// Expansion returns op's meaning as a graph, whose inputs are the operands that are neither absent nor constant.
func Expansion(op Composite, operands []*ir.Value) *ir.Graph {
	g, err := ir.Build(func(b *ir.Builder) {
		in := make([]*ir.Value, len(operands))
		for i, v := range operands {
			if in[i] = v; v != nil && v.Const == nil {
				in[i] = b.Input("", v.Type)
			}
		}
		for _, v := range op.Expand(b, in) {
			b.Output("", v)
		}
	})
	if err != nil {
		ir.Abort(err)
	}
	return g
}

func variables(operands []*ir.Value) []*ir.Value {
	var kept []*ir.Value
	for _, v := range operands {
		if v != nil && v.Const == nil {
			kept = append(kept, v)
		}
	}
	return kept
}
