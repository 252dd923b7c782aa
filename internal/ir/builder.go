package ir

import (
	"slices"

	"github.com/belay/belay/internal/fault"
	"github.com/belay/belay/internal/lists"
	"github.com/belay/belay/tensor"
)

// Folder evaluates a pure node without bodies whose operands are all constants.
// The node's outputs are typed. It returns nil to leave the node in the graph.
type Folder func(n *Node) ([]*tensor.Tensor, error)

// scope is the identity of a graph under construction.
type scope struct{ parent *scope }

// Builder appends nodes to a graph. Its methods abort on an error.
type Builder struct {
	Origin Origin // given to new nodes and to errors
	Fold   Folder // optional; bodies inherit it

	graph    Graph
	scope    *scope
	parent   *Builder
	captures []*Value
	captured map[*Value]*Value // from the enclosing graph's value to this one's input
	sketch   bool
	builds   int // the product of the rounds of widening that the nodes around this body are in
}

// Build returns the graph that f makes. Unlike Rewrite, it keeps dead nodes.
func Build(f func(b *Builder)) (*Graph, error) {
	b := &Builder{scope: &scope{}}
	if err := b.Try(func() { f(b) }); err != nil {
		return nil, err
	}
	graph := b.graph
	return &graph, nil
}

// Sketch returns a builder that keeps no graph, for what can be learnt of results by building them.
// It takes the values of any graph as operands.
func Sketch(fold Folder) *Builder { return &Builder{Fold: fold, sketch: true} }

// Try calls f, and returns the error that it aborts with, tied to the current Origin.
// The builder stays usable; what f added is dead.
func (b *Builder) Try(f func()) error {
	err := Try(f)
	return b.Origin.Blame(err)
}

// Input adds an input to the graph.
func (b *Builder) Input(name string, t Type) *Value {
	checkType(t)
	v := &Value{Fact: Fact{Type: t}, Name: name, scope: b.scope}
	b.graph.Inputs = append(b.graph.Inputs, v)
	return v
}

// Output adds an output to the graph.
func (b *Builder) Output(name string, v *Value) {
	v = b.local(v)
	b.graph.Outputs = append(b.graph.Outputs, v)
	b.graph.OutputNames = append(b.graph.OutputNames, name)
}

// Name returns v, named after a tensor of the user's model unless it has a name already.
func (b *Builder) Name(v *Value, name string) *Value {
	switch {
	case v.Name != "" || name == "":
	case v.Const != nil:
		named := *v
		named.Name = name
		return &named
	case b.Sees(v):
		v.Name = name
	}
	return v
}

// Add applies an operator that has one result.
func (b *Builder) Add(op Op, inputs ...*Value) *Value { return b.Emit(op, inputs...)[0] }

// Emit applies an operator. Where the results are known, they are constants and no node is added.
// An operand may belong to an enclosing graph, and is then captured.
func (b *Builder) Emit(op Op, inputs ...*Value) []*Value { return b.emit(op, inputs, nil) }

// nodeRoom holds a usual node, its lists and its result in one allocation. Compiling is mostly building nodes.
type nodeRoom struct {
	node             Node
	result           Value
	inputs           [3]*Value
	outputs, results [1]*Value
}

func (b *Builder) emit(op Op, inputs []*Value, bodies []Body) []*Value {
	room := &nodeRoom{node: Node{Op: op, Bodies: bodies, Origin: b.Origin}}
	n := &room.node
	n.Inputs = slices.Clip(append(room.inputs[:0], inputs...))
	for i, v := range inputs {
		if v != nil {
			n.Inputs[i] = b.local(v)
		}
	}
	facts := op.Infer(n)
	n.Outputs = room.outputs[:0]
	for i, fact := range facts {
		checkType(fact.Type)
		if !slices.ContainsFunc(fact.Elems, func(d Dim) bool { return d != Unknown }) {
			fact.Elems = nil
		}
		v := &room.result
		if i > 0 {
			v = new(Value)
		}
		v.Fact, v.Def, v.scope = fact, n, b.scope
		n.Outputs = append(n.Outputs, v)
	}
	if constants := b.evaluate(n); constants != nil {
		results := make([]*Value, len(constants))
		for i, t := range constants {
			results[i] = Const(t)
		}
		return results
	}
	if !b.sketch {
		b.graph.Nodes = append(b.graph.Nodes, n)
	}
	return append(room.results[:0], n.Outputs...)
}

func checkType(t Type) {
	if len(t.Shape) > MaxRank {
		Abort(fault.Unsupported("rank %d is past the limit of %d", len(t.Shape), MaxRank))
	}
	sizes := make([]int, 0, 8)
	for _, d := range t.Shape {
		if size, ok := d.Int(); ok {
			sizes = append(sizes, size)
		}
	}
	if _, err := tensor.Count(sizes); err != nil {
		Abort(err)
	}
}

// evaluate returns n's results, if its shape rule or the folder knows them.
func (b *Builder) evaluate(n *Node) []*tensor.Tensor {
	if _, impure := n.Op.(Impure); impure || len(n.Bodies) > 0 {
		return nil
	}
	if len(n.Outputs) == 1 {
		if t := n.Outputs[0].spelledOut(); t != nil {
			return []*tensor.Tensor{t}
		}
	}
	if b.Fold == nil || slices.ContainsFunc(n.Inputs, func(v *Value) bool { return v != nil && v.Const == nil }) {
		return nil
	}
	constants, err := b.Fold(n)
	if err != nil {
		Abort(err)
	}
	return constants
}

// spelledOut returns the tensor that f's elements make, if all are numbers.
func (f Fact) spelledOut() *tensor.Tensor {
	if f.DType != tensor.Int32 && f.DType != tensor.Int64 || f.Elems == nil && !f.Count().Is(0) {
		return nil
	}
	shape, static := f.Static()
	ints, known := Shape(f.Elems).Ints()
	switch {
	case !static || !known:
		return nil
	case f.DType == tensor.Int32:
		return tensor.Of(lists.Convert[int32](ints), shape...)
	}
	return tensor.Of(lists.Convert[int64](ints), shape...)
}

// Ints returns a constant int64 vector.
func Ints(values ...int) *Value { return Const(tensor.Of(lists.Convert[int64](values), len(values))) }

// Int returns a constant int64 scalar.
func Int(value int) *Value { return Const(tensor.Of([]int64{int64(value)})) }

// Scalar returns a constant scalar of a floating, integer or Bool type.
func Scalar(dtype tensor.DType, value float64) *Value {
	Require(dtype.IsFloat() && dtype != tensor.Float8E8M0 || dtype.IsInteger() || dtype == tensor.Bool,
		"an operand is %v, which has no arithmetic", dtype)
	return Const(tensor.FromFloats(dtype, []float64{value}))
}

// Sees reports whether v may be an operand here: whether it is a constant, or belongs to this graph
// or one around it. A rule that remembers values needs it, since bodies are built apart and may be built twice.
func (b *Builder) Sees(v *Value) bool {
	for s := b.scope; s != nil; s = s.parent {
		if v.scope == s {
			return true
		}
	}
	return v.Const != nil
}

// local returns the value by which this graph knows v.
func (b *Builder) local(v *Value) *Value {
	if v.Const != nil || v.scope == b.scope || b.sketch {
		return v
	}
	if b.parent == nil {
		panic("ir: operand " + v.Type.String() + " " + v.Name + " belongs to another graph")
	}
	outer := b.parent.local(v)
	inner, ok := b.captured[outer]
	if !ok {
		inner = b.Input(outer.Name, outer.Type)
		inner.Elems = outer.Elems
		b.captured[outer] = inner
		b.captures = append(b.captures, outer)
	}
	return inner
}
