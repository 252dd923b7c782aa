// Package ir is the graph structure that both operator sets, core and GE, are written in.
//
// A graph is in SSA form, with its nodes in order. It is made by a Builder, which types each value as
// it goes, and never changes afterwards: a pass is a Rewrite, which builds another.
package ir

import (
	"fmt"
	"iter"

	"github.com/belay/belay/tensor"
)

// Graph computes its outputs from its inputs and from constants.
type Graph struct {
	Inputs      []*Value // in a Body: its parameters, then its captures
	Nodes       []*Node
	Outputs     []*Value // may repeat a value, and may be inputs or constants
	OutputNames []string // one for each output; empty strings in a Body
}

// Node applies an operator.
type Node struct {
	Op      Op
	Inputs  []*Value // nil stands for an absent operand
	Bodies  []Body
	Outputs []*Value
	Origin  Origin
}

// Body is a closed graph inside a node.
type Body struct {
	*Graph
	Captures []*Value // values of the enclosing graph, bound to the last of the Inputs
}

// Parameters returns the inputs that the node's operator supplies.
func (b Body) Parameters() []*Value { return b.Inputs[:len(b.Inputs)-len(b.Captures)] }

// Origin is the node of the user's model that a node came from.
type Origin struct {
	Name  string `json:"name"`
	Type  string `json:"type"`
	Opset int    `json:"opset,omitempty"` // 0 outside ONNX
}

// String names the node as messages do: node "conv3" (Conv, opset 17).
func (o Origin) String() string {
	if o.Opset == 0 {
		return fmt.Sprintf("node %q (%s)", o.Name, o.Type)
	}
	return fmt.Sprintf("node %q (%s, opset %d)", o.Name, o.Type, o.Opset)
}

// Op is an operator with its attributes: a struct, held by value, that is never changed.
type Op interface {
	Name() string

	// Infer is the shape rule. It is given a node without outputs, and aborts if the operands do not fit.
	// Where every operand's shape and every size-giving operand's value is known, so is each result's
	// shape, unless it depends on the data.
	Infer(n *Node) []Fact
}

// Impure marks an operator whose results do not follow from its operands alone.
// It is neither folded nor merged with its like.
type Impure interface {
	Op
	Impure()
}

// Fact is all that a shape rule knows of a result.
type Fact struct {
	Type
	Elems []Dim // the elements of a short int32 or int64 scalar or vector, or nil
}

// MaxElems is the length up to which the elements of integer vectors are followed.
const MaxElems = 2 * MaxRank

// MaxRank is the limit on the number of axes.
const MaxRank = 32

// Facts returns the facts that say no more than the given types.
func Facts(types ...Type) []Fact {
	facts := make([]Fact, len(types))
	for i, t := range types {
		facts[i].Type = t
	}
	return facts
}

// Value is a graph's input, a node's result or a constant. A constant belongs to no graph.
type Value struct {
	Fact
	Name  string         // of the model's tensor that this value holds, or its TransposedName, or empty
	Const *tensor.Tensor // nil unless a constant
	Def   *Node          // nil unless a result
	scope *scope
}

// Const returns the constant t, which must not change afterwards.
func Const(t *tensor.Tensor) *Value { return &Value{Fact: Fact{Type: TypeOf(t)}, Const: t} }

// Ints returns the elements of an integer constant.
func (v *Value) Ints() ([]int, bool) {
	if v == nil || v.Const == nil || !v.DType.IsInteger() && v.DType != tensor.Bool {
		return nil, false
	}
	ints := make([]int, v.Const.Len())
	for i := range ints {
		ints[i] = int(v.Const.Int(i))
	}
	return ints, true
}

func (v *Value) holdsNumbers() bool {
	return v != nil && v.Const != nil && (v.DType.IsFloat() || v.DType.IsInteger())
}

// All reports whether v is a floating or integer constant whose elements all pass a test.
func (v *Value) All(test func(x float64) bool) bool {
	if !v.holdsNumbers() {
		return false
	}
	for i := range v.Const.Len() {
		if !test(v.Const.Float(i)) {
			return false
		}
	}
	return true
}

// Floats returns the elements of a floating or integer constant.
func (v *Value) Floats() ([]float64, bool) {
	if !v.holdsNumbers() {
		return nil, false
	}
	floats := make([]float64, v.Const.Len())
	for i := range floats {
		floats[i] = v.Const.Float(i)
	}
	return floats, true
}

// Elements returns what is known of each element of an int32 or int64 scalar or vector,
// if its length is known and at most MaxElems.
func (v *Value) Elements() ([]Dim, bool) {
	if v == nil || v.Kind != Tensor || v.Rank() > 1 || v.DType != tensor.Int64 && v.DType != tensor.Int32 {
		return nil, false
	}
	count, known := v.Count().Int()
	switch {
	case !known || count > MaxElems:
		return nil, false
	case v.Const != nil:
		ints, _ := v.Ints()
		return ShapeOf(ints...), true
	case v.Elems != nil:
		return v.Elems, true
	}
	return UnknownShape(count), true
}

// Types returns the type of each value.
func Types(values []*Value) []Type {
	types := make([]Type, len(values))
	for i, v := range values {
		types[i] = v.Type
	}
	return types
}

// Input returns operand i, or nil if it is absent.
func (n *Node) Input(i int) *Value {
	if i < len(n.Inputs) {
		return n.Inputs[i]
	}
	return nil
}

// Reads yields each value that n reads: its operands, then what its bodies capture.
func (n *Node) Reads() iter.Seq[*Value] {
	return func(yield func(*Value) bool) {
		for _, v := range n.Inputs {
			if v != nil && !yield(v) {
				return
			}
		}
		for _, body := range n.Bodies {
			for _, v := range body.Captures {
				if !yield(v) {
					return
				}
			}
		}
	}
}

// Walk calls visit for each node of g and, before it, for those of its bodies.
func (g *Graph) Walk(visit func(*Node)) {
	for _, n := range g.Nodes {
		for _, body := range n.Bodies {
			body.Walk(visit)
		}
		visit(n)
	}
}

// Uses counts the reads of each value of g and of its bodies. Outputs and captures are reads.
func (g *Graph) Uses() map[*Value]int {
	uses := make(map[*Value]int, len(g.Nodes))
	countOutputs := func(g *Graph) {
		for _, v := range g.Outputs {
			uses[v]++
		}
	}
	countOutputs(g)
	g.Walk(func(n *Node) {
		for v := range n.Reads() {
			uses[v]++
		}
		for _, body := range n.Bodies {
			countOutputs(body.Graph)
		}
	})
	return uses
}
