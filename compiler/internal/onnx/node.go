package onnx

import (
	"fmt"
	"maps"
	"slices"

	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/internal/onnxpb"
	"github.com/belay/belay/internal/ops"
	"github.com/belay/belay/tensor"
)

// node is what a rule sees of an ONNX node. An input or attribute that the rule does not read is an error,
// since ignoring it could change the answer.
type node struct {
	builder
	scope      *scope
	opset      int
	inputs     []*ir.Value
	outputs    []string
	attributes map[string]*onnxpb.AttributeProto

	readInputs     []bool
	readAttributes map[string]bool
}

func (s *scope) newNode(b *ir.Builder, p *onnxpb.NodeProto) *node {
	n := &node{
		builder: builder{b}, scope: s, opset: b.Origin.Opset, outputs: p.GetOutput(),
		attributes: map[string]*onnxpb.AttributeProto{}, readAttributes: map[string]bool{},
		readInputs: make([]bool, len(p.GetInput())),
	}
	for _, name := range p.GetInput() {
		n.inputs = append(n.inputs, s.operand(b, name))
	}
	for _, a := range p.GetAttribute() {
		name := a.GetName()
		ir.Require(n.attributes[name] == nil, "attribute %q is given twice", name)
		if reference := a.GetRefAttrName(); reference != "" {
			ir.Require(s.function != nil, "attribute %q refers to a caller's, outside any function", name)
			a = s.bound[reference]
		}
		if a != nil {
			n.attributes[name] = a
		}
	}
	return n
}

func (n *node) requireAllRead() {
	for i, v := range n.inputs {
		ir.Require(v == nil || n.readInputs[i], "input %d (%q) is not one that the operator takes", i, nameOf(v))
	}
	if n.opset < 6 {
		n.ignore("consumed_inputs") // a hint on reusing memory
	}
	for _, name := range slices.Sorted(maps.Keys(n.attributes)) {
		if !n.readAttributes[name] {
			unsupported("attribute %q is not one that belay knows for this operator and opset", name)
		}
	}
}

func nameOf(v *ir.Value) string {
	if v == nil {
		return ""
	}
	return v.Name
}

// optional returns input i, of any kind, or nil if it is absent.
func (n *node) optional(i int) *ir.Value {
	if i >= len(n.inputs) {
		return nil
	}
	n.readInputs[i] = true
	return n.inputs[i]
}

// value returns input i, of any kind.
func (n *node) value(i int) *ir.Value {
	v := n.optional(i)
	ir.Require(v != nil, "input %d is missing", i)
	return v
}

// in returns input i, a tensor.
func (n *node) in(i int) *ir.Value {
	v := n.value(i)
	ir.Require(v.Kind == ir.Tensor, "input %d (%q) is %v, want a tensor", i, v.Name, v.Type)
	return v
}

// maybe returns input i, a tensor, or nil if it is absent.
func (n *node) maybe(i int) *ir.Value {
	if n.optional(i) == nil {
		return nil
	}
	return n.in(i)
}

// floating returns input i, a floating tensor.
func (n *node) floating(i int) *ir.Value {
	v := n.in(i)
	ir.Require(v.DType.IsFloat(), "input %d (%q) is %v, want a floating type", i, v.Name, v.Type)
	return v
}

// ranked returns input i, a tensor of one of the given ranks.
func (n *node) ranked(i int, ranks ...int) *ir.Value {
	v := n.in(i)
	if len(ranks) == 1 && v.Unranked {
		return n.assumeRank(v, ranks[0])
	}
	ir.Require(slices.Contains(ranks, rank(v)), "input %d (%q) is %v, want a rank in %v", i, v.Name, v.Type, ranks)
	return v
}

// from returns the inputs from first on, of any kind.
func (n *node) from(first int) []*ir.Value {
	var values []*ir.Value
	for i := first; i < len(n.inputs); i++ {
		values = append(values, n.value(i))
	}
	return values
}

// tensors returns all inputs: one tensor or more.
func (n *node) tensors() []*ir.Value {
	values := make([]*ir.Value, max(len(n.inputs), 1))
	for i := range values {
		values[i] = n.in(i)
	}
	return values
}

// refuseInput aborts if an optional input is given that belay cannot honour.
func (n *node) refuseInput(i int, name string) {
	if n.optional(i) != nil {
		unsupported("input %d (%s) is not supported", i, name)
	}
}

// wants reports whether the model names output i.
func (n *node) wants(i int) bool { return i < len(n.outputs) && n.outputs[i] != "" }

func (n *node) has(name string) bool { return n.attributes[name] != nil }

// ignore accepts attributes that cannot change the answer.
func (n *node) ignore(names ...string) {
	for _, name := range names {
		n.readAttributes[name] = true
	}
}

// need aborts unless the attributes are given.
func (n *node) need(names ...string) {
	for _, name := range names {
		ir.Require(n.has(name), "attribute %q is missing", name)
	}
}

// attribute returns an attribute of the given kind, or nil. The oldest files do not say the kind.
func (n *node) attribute(name string, kind onnxpb.AttributeProto_AttributeType) *onnxpb.AttributeProto {
	a := n.attributes[name]
	n.ignore(name)
	if found := a.GetType(); found != kind && found != onnxpb.AttributeProto_UNDEFINED {
		invalid("attribute %q is %v, want %v", name, found, kind)
	}
	return a
}

func (n *node) int(name string, fallback int) int {
	if a := n.attribute(name, onnxpb.AttributeProto_INT); a != nil {
		return int(a.GetI())
	}
	return fallback
}

// axis returns the attribute "axis" as an axis of x.
func (n *node) axis(x *ir.Value, fallback int) ops.Axis {
	return ops.Axis(n.int("axis", fallback)).Of(x.Type)
}

// count returns an attribute that must be given, and be a plausible size.
func (n *node) count(name string) int {
	n.need(name)
	count := n.int(name, 0)
	ir.Require(0 < count && count <= maxCount, "attribute %q is %d, want 1 to %d", name, count, maxCount)
	return count
}

// maxCount bounds sizes in attributes, so that the product of two cannot overflow.
const maxCount = 1<<31 - 1

func (n *node) flag(name string, fallback bool) bool {
	if !n.has(name) {
		return fallback
	}
	return n.int(name, 0) != 0
}

func (n *node) float(name string, fallback float32) float64 {
	if a := n.attribute(name, onnxpb.AttributeProto_FLOAT); a != nil {
		return float64(a.GetF())
	}
	return float64(fallback)
}

func (n *node) text(name, fallback string) string {
	if a := n.attribute(name, onnxpb.AttributeProto_STRING); a != nil {
		return string(a.GetS())
	}
	return fallback
}

// ints returns a list, which is empty if it is not given.
func (n *node) ints(name string) []int {
	return mapEach(n.attribute(name, onnxpb.AttributeProto_INTS).GetInts(), func(i int64) int { return int(i) })
}

func (n *node) floats(name string) []float32 {
	return n.attribute(name, onnxpb.AttributeProto_FLOATS).GetFloats()
}

func (n *node) texts(name string) []string {
	list := n.attribute(name, onnxpb.AttributeProto_STRINGS).GetStrings()
	return mapEach(list, func(s []byte) string { return string(s) })
}

// dtype returns the element type that an attribute numbers; 0 stands for the fallback.
func (n *node) dtype(name string, fallback tensor.DType) tensor.DType {
	code := n.int(name, 0)
	if code == 0 && fallback != tensor.Undefined {
		return fallback
	}
	n.need(name)
	dtype, err := dtypeOf(int64(code))
	if err != nil {
		ir.Abort(fmt.Errorf("attribute %q: %w", name, err))
	}
	return dtype
}

// stored returns the tensor in an attribute, dense or sparse.
func (n *node) stored(name string, kind onnxpb.AttributeProto_AttributeType) *tensor.Tensor {
	a := n.attribute(name, kind)
	t, err := n.scope.decode(initializer{a.GetT(), a.GetSparseTensor()})
	if err != nil {
		ir.Abort(fmt.Errorf("attribute %q: %w", name, err))
	}
	return t
}

func (n *node) graph(name string) *onnxpb.GraphProto {
	g := n.attribute(name, onnxpb.AttributeProto_GRAPH).GetG()
	ir.Require(g != nil, "attribute %q is missing", name)
	return g
}

// choice returns what the text of an attribute stands for.
func choice[T any](n *node, name, fallback string, meanings map[string]T) T {
	text := n.text(name, fallback)
	meaning, ok := meanings[text]
	if !ok {
		invalid("attribute %q is %q, want one of %q", name, text, slices.Sorted(maps.Keys(meanings)))
	}
	return meaning
}

// oneOf returns the text of an attribute, which is one of those given, and by default the first.
func (n *node) oneOf(name string, allowed ...string) string {
	text := n.text(name, allowed[0])
	ir.Require(slices.Contains(allowed, text), "attribute %q is %q, want one of %q", name, text, allowed)
	return text
}

// intsOperand returns a list that was an attribute until it became input i at some opset, or nil.
func (n *node) intsOperand(name string, i, since int) *ir.Value {
	switch {
	case n.opset >= since:
		return n.maybe(i)
	case n.has(name):
		return ir.Ints(n.ints(name)...)
	}
	return nil
}

func mapEach[T, U any](list []T, f func(T) U) []U {
	if len(list) == 0 {
		return nil
	}
	result := make([]U, len(list))
	for i, x := range list {
		result[i] = f(x)
	}
	return result
}
