package onnx

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/belay/belay/internal/fault"
	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/internal/onnxpb"
)

// Input is an input as the model declares it. An open size of a tensor is a symbol: the model's own, or
// one made from the input's name and the axis.
type Input struct {
	Name       string
	Type       ir.Type
	HasDefault bool // it has an initializer
}

// Inputs returns the inputs of the main graph, in order.
func (f *File) Inputs() ([]Input, error) { return declaredInputs(f.Model.GetGraph(), &symbols{}) }

func declaredInputs(g *onnxpb.GraphProto, symbols *symbols) ([]Input, error) {
	defaults := initializers(g)
	inputs := make([]Input, len(g.GetInput()))
	for i, in := range g.GetInput() {
		name := in.GetName()
		t, err := declaredType(in.GetType(), func(axis int, param string) ir.Dim {
			if strings.EqualFold(param, "none") || !strings.ContainsFunc(param, unicode.IsLetter) {
				return symbols.fresh(name, axis) // "?", "-1" and their like promise no equality
			}
			return symbols.named(param)
		})
		_, hasDefault := defaults[name]
		if err != nil && !hasDefault {
			return nil, fmt.Errorf("input %q: %w", name, err)
		}
		inputs[i] = Input{name, t, hasDefault}
	}
	return inputs, nil
}

// declaredType translates a type. open gives the sizes of a plain tensor that are not numbers.
func declaredType(p *onnxpb.TypeProto, open func(axis int, param string) ir.Dim) (ir.Type, error) {
	kind := ir.Tensor
	if optional := p.GetOptionalType(); optional != nil {
		kind, p = ir.Optional, optional.GetElemType()
	}
	if sequence := p.GetSequenceType(); sequence != nil {
		kind, p = kind|ir.Sequence, sequence.GetElemType()
	}
	if p.GetValue() == nil {
		return ir.Type{}, fault.Invalid("it has no type")
	}
	declared := p.GetTensorType()
	if declared == nil {
		return ir.Type{}, fault.Unsupported("maps, sparse tensors and nested sequences are not supported")
	}
	dtype, err := dtypeOf(int64(declared.GetElemType()))
	if err != nil || declared.GetShape() == nil {
		return ir.UnrankedType(dtype).WithKind(kind), err
	}
	shape := ir.UnknownShape(len(declared.GetShape().GetDim()))
	for axis, d := range declared.GetShape().GetDim() {
		if _, isNumber := d.GetValue().(*onnxpb.TensorShapeProto_Dimension_DimValue); isNumber && d.GetDimValue() >= 0 {
			shape[axis] = ir.Fixed(int(d.GetDimValue()))
		} else if open != nil && kind == ir.Tensor {
			shape[axis] = open(axis, d.GetDimParam())
		}
	}
	return ir.TensorType(dtype, shape).WithKind(kind), nil
}

// symbols keeps sizes apart whose names differ only in characters that an ir.Symbol lacks.
type symbols struct {
	byName map[string]ir.Dim
	taken  map[ir.Dim]bool
}

func (s *symbols) named(name string) ir.Dim {
	if _, ok := s.byName[name]; !ok {
		d := s.unique(name)
		s.byName[name] = d
	}
	return s.byName[name]
}

func (s *symbols) fresh(input string, axis int) ir.Dim {
	return s.unique(fmt.Sprintf("%s.%d", input, axis))
}

func (s *symbols) unique(name string) ir.Dim {
	if s.taken == nil {
		s.byName, s.taken = map[string]ir.Dim{}, map[ir.Dim]bool{}
	}
	d := ir.Symbol(name)
	for n := len(s.taken); s.taken[d]; n++ {
		d = ir.Symbol(fmt.Sprintf("%s_%d", name, n))
	}
	s.taken[d] = true
	return d
}

// settleInputs returns the inputs that the graph will take, with the chosen shapes. A size that is
// settled in one input is settled in those, without a chosen shape, that call it by the same name.
func settleInputs(f *File, shapes map[string]ir.Shape) ([]Input, error) {
	symbols := &symbols{}
	inputs, err := declaredInputs(f.Model.GetGraph(), symbols)
	if err != nil {
		return nil, err
	}
	inputs = slices.DeleteFunc(inputs, func(in Input) bool {
		_, chosen := shapes[in.Name]
		return in.HasDefault && !chosen
	})
	names := make([]string, len(inputs))
	for i, in := range inputs {
		names[i] = in.Name
	}
	for _, name := range slices.Sorted(maps.Keys(shapes)) {
		if !slices.Contains(names, name) {
			return nil, fault.Invalid("the model has no input %q: its inputs are %q", name, names)
		}
	}
	settled := map[ir.Dim]ir.Dim{}
	for i, in := range inputs {
		if shape, chosen := shapes[in.Name]; chosen {
			if inputs[i].Type, err = in.withShape(shape, symbols, settled); err != nil {
				return nil, err
			}
		}
	}
	// Real files give one name to sizes that differ, so the graph may not assume that two are equal.
	used := map[ir.Dim]bool{}
	for _, in := range inputs {
		_, chosen := shapes[in.Name]
		for axis, d := range in.Type.Shape {
			if size := settled[d]; !chosen && size.Static() && !size.Is(0) {
				in.Type.Shape[axis] = size
			} else if used[d] {
				in.Type.Shape[axis] = symbols.fresh(in.Name, axis)
			}
			used[d] = !d.Static() && d != ir.Unknown
		}
	}
	return inputs, nil
}

// withShape returns the input's type with a chosen shape, and notes what that settles each symbol as.
func (in Input) withShape(shape ir.Shape, symbols *symbols, settled map[ir.Dim]ir.Dim) (ir.Type, error) {
	declared := in.Type
	mismatch := fault.Invalid("input %q has shape %v, want %v", in.Name, shape, declared.Shape)
	if !declared.DType.Valid() {
		return ir.Type{}, fault.Invalid("input %q has no usable type", in.Name)
	}
	if declared.Unranked {
		declared.Shape, declared.Unranked = ir.UnknownShape(len(shape)), false
	}
	if declared.Rank() != len(shape) {
		return ir.Type{}, mismatch
	}
	t := declared
	for axis, size := range shape {
		was := declared.Shape[axis]
		symbolic := !was.Static() && was != ir.Unknown
		switch {
		case size.Static() && !size.NonNegative(), size.Differs(was) && !was.Is(0): // old exporters write 0 for open
			return ir.Type{}, mismatch
		case size == ir.Unknown && symbolic:
			size = was
		case size == ir.Unknown && t.Kind == ir.Tensor:
			size = symbols.fresh(in.Name, axis)
		}
		if earlier, ok := settled[was]; ok && earlier != size {
			settled[was] = ir.Unknown
		} else if symbolic {
			settled[was] = size
		}
		t = t.WithDim(axis, size)
	}
	return t, nil
}
