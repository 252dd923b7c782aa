package onnx

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/belay/belay/internal/fault"
	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/internal/onnxpb"
	"github.com/belay/belay/tensor"
)

// frame is what the main graph, or one call of a function, shares with the bodies inside it.
type frame struct {
	opsets   map[string]int
	function *onnxpb.FunctionProto // nil for the main graph
	caller   *frame
	prefix   string                            // of the names of nodes and tensors
	bound    map[string]*onnxpb.AttributeProto // the call's attributes
}

// scope binds the names of one graph or function body.
type scope struct {
	*importer
	*frame
	outer        *scope
	depth        int
	values       map[string]*ir.Value // nil for an operand that the caller left out
	initializers map[string]initializer
}

// initializer is a stored tensor, in either form. It is decoded when first read.
type initializer struct {
	dense  *onnxpb.TensorProto
	sparse *onnxpb.SparseTensorProto
}

func initializers(g *onnxpb.GraphProto) map[string]initializer {
	all := make(map[string]initializer, len(g.GetInitializer()))
	for _, p := range g.GetInitializer() {
		all[p.GetName()] = initializer{dense: p}
	}
	for _, p := range g.GetSparseInitializer() {
		all[p.GetValues().GetName()] = initializer{sparse: p}
	}
	return all
}

// decode returns the value of a stored tensor.
func (im *importer) decode(stored initializer) (t *tensor.Tensor, err error) {
	if t = cmp.Or(im.dense[stored.dense], im.sparse[stored.sparse]); t != nil {
		return t, nil
	}
	if stored.sparse == nil {
		t, err = im.file.Tensor(stored.dense)
		im.dense[stored.dense] = t
	} else if t, err = im.file.sparseTensor(stored.sparse, im.limits.SparseBytes-im.sparseBytes); err == nil {
		im.sparse[stored.sparse] = t
		im.sparseBytes += len(t.Bytes())
	}
	if err == nil && len(t.Shape()) > ir.MaxRank {
		err = fault.Unsupported("rank %d is past the limit of %d", len(t.Shape()), ir.MaxRank)
	}
	return t, err
}

// enter returns the scope of a graph inside s.
func (s *scope) enter(g *onnxpb.GraphProto) *scope {
	if s.depth > s.limits.Nesting {
		unsupported("bodies and functions are nested past the limit of %d levels", s.limits.Nesting)
	}
	return &scope{
		importer: s.importer, frame: s.frame, outer: s, depth: s.depth + 1,
		values: map[string]*ir.Value{}, initializers: initializers(g),
	}
}

// lookup returns the value of a name that must have one.
func (s *scope) lookup(b *ir.Builder, name string) *ir.Value {
	v := s.operand(b, name)
	ir.Require(v != nil, "tensor %q is absent, but it is needed", name)
	return v
}

// operand returns the value of a name, or nil if that stands for an absent operand.
func (s *scope) operand(b *ir.Builder, name string) *ir.Value {
	if name == "" {
		return nil
	}
	for ; s != nil; s = s.outer {
		if v, ok := s.values[name]; ok {
			return v
		}
		if stored, ok := s.initializers[name]; ok {
			t, err := s.decode(stored)
			if err != nil {
				ir.Abort(fmt.Errorf("initializer %q: %w", name, err))
			}
			s.bind(b, name, ir.Const(t))
			return s.values[name]
		}
	}
	invalid("tensor %q is read, but no input, initializer or earlier node gives it", name)
	return nil
}

// bind gives a name its value. A function's results are left for the caller to name.
func (s *scope) bind(b *ir.Builder, name string, v *ir.Value) {
	if !slices.Contains(s.function.GetOutput(), name) {
		v = b.Name(v, s.prefix+name)
	}
	s.values[name] = v
}

// run imports nodes in order.
func (s *scope) run(b *ir.Builder, nodes []*onnxpb.NodeProto) {
	outer := b.Origin
	for _, p := range nodes {
		op := operatorOf(p)
		b.Origin = ir.Origin{Name: s.prefix + s.names[p], Type: op.name, Opset: s.opsets[op.domain]}
		if s.nodes++; s.nodes > s.limits.Nodes {
			ir.Abort(s.tooManyNodes())
		}
		n := s.newNode(b, p)
		results := n.apply(op)
		for i, name := range p.GetOutput() {
			if name != "" {
				ir.Require(i < len(results) && results[i] != nil, "output %d (%q) is not one that the operator gives",
					i, name)
				s.bind(b, name, results[i])
			}
		}
	}
	b.Origin = outer
}

// apply returns the node's results, by its rule or as a call. The survey has seen that there is either.
func (n *node) apply(op operator) []*ir.Value {
	if f := n.scope.definition(op); f != nil {
		return n.call(f)
	}
	results := ruleFor(op).apply(n)
	n.requireAllRead()
	n.passOffset(results)
	return results
}

// call expands a model-local function in place.
func (n *node) call(f *onnxpb.FunctionProto) []*ir.Value {
	for active := n.scope.frame; active != nil; active = active.caller {
		ir.Require(active.function != f, "function %q calls itself", f.GetName())
	}
	ir.Require(len(n.inputs) <= len(f.GetInput()), "it has %d inputs, but the function takes %d",
		len(n.inputs), len(f.GetInput()))
	s := n.scope.enter(nil)
	s.outer = nil
	s.frame = &frame{
		opsets: functionOpsets(f, n.scope.opsets), function: f, caller: n.scope.frame, prefix: n.Origin.Name + "/",
		bound: map[string]*onnxpb.AttributeProto{},
	}
	for _, a := range f.GetAttributeProto() {
		s.bound[a.GetName()] = a
	}
	maps.Copy(s.bound, n.attributes)
	for i, name := range f.GetInput() {
		s.values[name] = n.optional(i)
	}
	s.run(n.Builder, f.GetNode())
	results := make([]*ir.Value, len(f.GetOutput()))
	for i, name := range f.GetOutput() {
		if n.wants(i) {
			results[i] = s.lookup(n.Builder, name)
		}
	}
	return results
}

// inline imports a body on the given arguments, and returns its results.
func (s *scope) inline(b *ir.Builder, g *onnxpb.GraphProto, args []*ir.Value) []*ir.Value {
	inner := s.enter(g)
	ir.Require(len(args) <= len(g.GetInput()), "the body takes %d inputs, want %d", len(g.GetInput()), len(args))
	for i, in := range g.GetInput() {
		if i < len(args) {
			inner.bind(b, in.GetName(), args[i])
		} else if _, ok := inner.initializers[in.GetName()]; !ok {
			invalid("the body takes %d inputs, want %d", len(g.GetInput()), len(args))
		}
	}
	inner.run(b, g.GetNode())
	results := make([]*ir.Value, len(g.GetOutput()))
	for i, out := range g.GetOutput() {
		results[i] = inner.lookup(b, out.GetName())
	}
	return results
}

func invalid(format string, args ...any)     { ir.Abort(fault.Invalid(format, args...)) }
func unsupported(format string, args ...any) { ir.Abort(fault.Unsupported(format, args...)) }
