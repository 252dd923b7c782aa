// Package ge is the device IR: the operators of Huawei's Graph Engine (GE), as ir operators.
//
// An operator is a prototype, which is Huawei's, and a meaning, which states it in core operators.
// The simulator runs that statement, and the shape rule is read off it, so the two cannot drift apart.
package ge

import (
	"maps"
	"slices"
	"sync"

	"github.com/belay/belay/internal/fault"
	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/internal/lists"
	"github.com/belay/belay/tensor"
)

// Op is a GE operator without subgraphs. Its operands follow the ports of its prototype.
// One that writes in place on a device is a function here: package air keeps track of the writes.
type Op struct {
	Type  string `ir:"-"`
	Attrs Attrs

	// What GE keeps on the descriptors of ports rather than in attributes. All may be left out.
	Layout       string       // of images, such as NHWC; by default data_format, or NCHW
	FilterLayout string       // such as HWCN; by default what usually goes with Layout
	Result       tensor.DType // Float32, where the cube gives that from narrower floats
}

// Attrs holds attributes by their names in the prototype. Kind lists the types of the values.
type Attrs map[string]any

// Name returns the operator's type.
func (op Op) Name() string { return op.Type }

// Attr returns an attribute's value, or its default. It aborts if that is missing or of the wrong kind.
func (op Op) Attr(name string) any {
	declared := PrototypeOf(op.Type).Attribute(name)
	if declared == nil {
		ir.Abort(fault.Invalid("%s has no attribute %q", op.Type, name))
	}
	given, ok := op.Attrs[name]
	switch {
	case !ok && declared.Required:
		ir.Abort(fault.Invalid("%s needs the attribute %s", op.Type, name))
	case !ok:
		return declared.Default
	}
	value := declared.Kind.settle(given)
	if value == nil {
		ir.Abort(fault.Invalid("attribute %s is %v, want a value of type %s", name, given, declared.Kind))
	}
	return value
}

// Infer sketches the operator's meaning, and returns what is known of its results.
func (op Op) Infer(n *ir.Node) []ir.Fact {
	return lists.Map(op.state(ir.Sketch(nil), n.Inputs), func(v *ir.Value) ir.Fact {
		elements, _ := v.Elements()
		return ir.Fact{Type: v.Type, Elems: elements}
	})
}

func (op Op) state(b *ir.Builder, operands []*ir.Value) []*ir.Value {
	m, known := meanings()[op.Type]
	if !known {
		ir.Abort(fault.Unsupported("belay does not know GE's operator %s", op.Type))
	}
	c := newCall(b, op, operands)
	results := m.state(c)
	c.refuseUnread()
	return results
}

// Basis is what belay's statement of an operator rests on. No operator has been compared with a card yet.
type Basis string

// The bases.
const (
	Published Basis = "published" // Huawei's description or source gives the formula
	Inferred  Basis = "inferred"  // from the TensorFlow, PyTorch or ONNX operator that it is modelled on
)

// meaning states an operator in core operators.
type meaning struct {
	basis Basis
	state func(c *call) []*ir.Value
}

// table holds meanings by operator.
type table map[string]meaning

// published and inferred make the meaning of an operator that has one result.
func published(state func(c *call) *ir.Value) meaning { return meaning{Published, single(state)} }
func inferred(state func(c *call) *ir.Value) meaning  { return meaning{Inferred, single(state)} }

func single(state func(c *call) *ir.Value) func(c *call) []*ir.Value {
	return func(c *call) []*ir.Value { return []*ir.Value{state(c)} }
}

var meanings = sync.OnceValue(func() table {
	all := table{}
	for _, family := range []table{
		arithmetic(), logic(), activations(), matrices(), convolutions(), pools(), normalisations(), reductions(),
		shapes(), slicing(), indexing(), images(), assignments(),
	} {
		maps.Copy(all, family)
	}
	return all
})

// Operators returns the type of each Op, sorted.
func Operators() []string { return slices.Sorted(maps.Keys(meanings())) }

// BasisOf returns what an operator's meaning rests on, or "" if it is not the type of an Op.
func BasisOf(operator string) Basis { return meanings()[operator].basis }

// stated is an operator that can be stated in core operators.
type stated interface {
	toCore(b *ir.Builder, s *ir.Site) []*ir.Value
}

func (op Op) toCore(b *ir.Builder, s *ir.Site) []*ir.Value { return op.state(b, s.In) }

// ToCore returns the core graph that computes what the GE graph g does. Names and origins carry over.
func ToCore(g *ir.Graph) (*ir.Graph, error) {
	return ir.Rewrite(g, func(b *ir.Builder, s *ir.Site) []*ir.Value {
		op, ok := s.Op.(stated)
		if !ok {
			ir.Abort(fault.Internal("%s is not a GE operator", s.Op.Name()))
		}
		return op.toCore(b, s)
	})
}
