package repair

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/belay/belay/internal/onnxpb"
	"github.com/belay/belay/tensor"
)

// declareSources defines the inputs and weights, and drops those that are listed again.
func (s *scope) declareSources() error {
	if s.function != nil {
		for i, name := range s.function.Input {
			if name != "" {
				s.write(&s.function.Input[i]).input = true
			}
		}
		return nil
	}
	g := s.graph
	var err error
	// A subgraph's inputs are bound by position, so there a repeat is another writer and no copy.
	if s.parent == nil {
		g.Input, err = dropRepeats(g.Input, (*onnxpb.ValueInfoProto).GetName, s.mergeInputs)
		if err != nil {
			return err
		}
	}
	g.Initializer, err = dropRepeats(g.Initializer, (*onnxpb.TensorProto).GetName, mergeWeights(s, s.sameTensor))
	if err != nil {
		return err
	}
	sparseName := func(t *onnxpb.SparseTensorProto) string { return t.GetValues().GetName() }
	g.SparseInitializer, err = dropRepeats(g.SparseInitializer, sparseName, mergeWeights(s, s.sameSparse))
	if err != nil {
		return err
	}
	for _, input := range g.Input {
		if input.GetName() != "" {
			s.write(input.Name).input = true
		}
	}
	for _, t := range g.Initializer {
		s.declareWeight(t, t)
	}
	for _, t := range g.SparseInitializer {
		s.declareWeight(t.GetValues(), nil)
	}
	return nil
}

// declareWeight defines the name that named carries. A weight with an input's name is that input's default.
func (s *scope) declareWeight(named, dense *onnxpb.TensorProto) {
	if named.GetName() == "" {
		return
	}
	if v := s.variables[named.GetName()]; v != nil && v.latest().input && v.latest().weight == nil {
		w := v.latest()
		w.weight, w.mentions = dense, append(w.mentions, named.Name)
		return
	}
	s.write(named.Name).weight = dense
}

// dropRepeats returns the first item of each name, if merge accepts each group of several.
func dropRepeats[T any](items []T, name func(T) string, merge func(string, []T) error) ([]T, error) {
	groups := make(map[string][]T, len(items))
	var firsts []T
	for _, item := range items {
		key := name(item)
		if groups[key] == nil || key == "" {
			firsts = append(firsts, item)
		}
		groups[key] = append(groups[key], item)
	}
	for _, first := range firsts {
		if key := name(first); key != "" && len(groups[key]) > 1 {
			if err := merge(key, groups[key]); err != nil {
				return items, err
			}
		}
	}
	return firsts, nil
}

func (s *scope) mergeInputs(name string, inputs []*onnxpb.ValueInfoProto) error {
	types := make([]string, len(inputs))
	for i, input := range inputs {
		types[i] = typeText(input.GetType())
	}
	if slices.ContainsFunc(types, func(t string) bool { return t != types[0] }) {
		return refuse(RepeatedInput, renameRemedy,
			"input %q is declared %d times, as %s, so these are different inputs", name, len(inputs), list(types))
	}
	s.report(RepeatedInput, name, "merged them, which is wrong if they were meant to be different inputs",
		"input %q is declared %d times, each as %s", name, len(inputs), types[0])
	return nil
}

func typeText(t *onnxpb.TypeProto) string {
	switch {
	case t.GetSequenceType() != nil:
		return "sequence<" + typeText(t.GetSequenceType().GetElemType()) + ">"
	case t.GetOptionalType() != nil:
		return "optional<" + typeText(t.GetOptionalType().GetElemType()) + ">"
	case t.GetTensorType() == nil:
		return "no tensor"
	}
	dtype, shape := tensor.DType(t.GetTensorType().GetElemType()), t.GetTensorType().GetShape()
	if shape == nil {
		return fmt.Sprintf("%v[*]", dtype)
	}
	sizes := make([]string, len(shape.GetDim()))
	for i, d := range shape.GetDim() {
		sizes[i] = cmp.Or(d.GetDimParam(), "?")
		if _, fixed := d.GetValue().(*onnxpb.TensorShapeProto_Dimension_DimValue); fixed {
			sizes[i] = strconv.FormatInt(d.GetDimValue(), 10)
		}
	}
	return fmt.Sprintf("%v[%s]", dtype, strings.Join(sizes, ","))
}

func mergeWeights[T any](s *scope, same func(a, b T) bool) func(string, []T) error {
	return func(name string, weights []T) error {
		if slices.ContainsFunc(weights[1:], func(w T) bool { return !same(weights[0], w) }) {
			return refuse(RepeatedWeight, renameRemedy,
				"%d initializers%s are named %q, and their contents differ", len(weights), s.where, name)
		}
		s.report(RepeatedWeight, name, "kept one",
			"initializer %q%s is stored %d times, with equal contents", name, s.where, len(weights))
		return nil
	}
}

func (r *repairer) sameTensor(a, b *onnxpb.TensorProto) bool {
	if r.Tensor != nil {
		x, errX := r.Tensor(a)
		y, errY := r.Tensor(b)
		if errX == nil && errY == nil {
			return x.Equal(y)
		}
	}
	return sameBytes(a, b)
}

func (r *repairer) sameSparse(a, b *onnxpb.SparseTensorProto) bool {
	return slices.Equal(a.GetDims(), b.GetDims()) &&
		r.sameTensor(a.GetValues(), b.GetValues()) && r.sameTensor(a.GetIndices(), b.GetIndices())
}

// sameBytes compares encodings, because proto.Equal takes -0 for +0.
func sameBytes(a, b proto.Message) bool {
	x, errX := proto.Marshal(a)
	y, errY := proto.Marshal(b)
	return errX == nil && errY == nil && slices.Equal(x, y)
}

// dropCopy drops n if the names that it writes hold its results already.
func (s *scope) dropCopy(n *step) bool {
	var original *writer
	for _, name := range n.Output {
		if name == "" {
			continue
		}
		v := s.variables[name]
		if !v.reached || original != nil && v.latest().step != original.step {
			return false
		}
		original = v.latest()
	}
	if original == nil || !s.repeats(n, original) {
		return false
	}
	n.dropped = true
	s.report(RepeatedNode, original.name, "dropped the copy",
		"value %q%s is written by %v and, identically, by %v", original.name, s.where, original, n)
	return true
}

func (s *scope) repeats(n *step, original *writer) bool {
	first := original.step
	if first == nil {
		return original.weight != nil && n.GetOpType() == "Constant" && len(n.Output) == 1 && len(n.Attribute) == 1 &&
			n.Attribute[0].GetT() != nil && s.sameTensor(original.weight, n.Attribute[0].GetT())
	}
	return n.GetOpType() == first.GetOpType() && n.GetDomain() == first.GetDomain() &&
		n.GetOverload() == first.GetOverload() && slices.Equal(n.Input, first.Input) &&
		slices.Equal(n.Output, first.Output) && slices.Equal(n.reads, first.reads) &&
		slices.EqualFunc(byName(n.Attribute), byName(first.Attribute), s.sameAttribute) && !s.isRandom(n.NodeProto)
}

func byName(attributes []*onnxpb.AttributeProto) []*onnxpb.AttributeProto {
	return slices.SortedStableFunc(slices.Values(attributes), func(a, b *onnxpb.AttributeProto) int {
		return cmp.Compare(a.GetName(), b.GetName())
	})
}

func (r *repairer) sameAttribute(a, b *onnxpb.AttributeProto) bool {
	if a.GetT() != nil && b.GetT() != nil {
		return a.GetName() == b.GetName() && r.sameTensor(a.GetT(), b.GetT())
	}
	return sameBytes(a, b)
}

// isRandom reports whether two runs of n may differ.
func (r *repairer) isRandom(n *onnxpb.NodeProto) bool {
	op := n.GetOpType()
	if strings.HasPrefix(op, "Random") || op == "Bernoulli" || op == "Multinomial" ||
		op == "Dropout" && len(n.Input) > 2 {
		return true
	}
	for _, g := range n.Subgraphs() {
		if slices.ContainsFunc(g.GetNode(), r.isRandom) {
			return true
		}
	}
	if _, known := r.random[op]; !known {
		r.random[op] = false // ends the search in a recursive function
		r.random[op] = slices.ContainsFunc(r.model.GetFunctions(), func(f *onnxpb.FunctionProto) bool {
			return f.GetName() == op && slices.ContainsFunc(f.GetNode(), r.isRandom)
		})
	}
	return r.random[op]
}
