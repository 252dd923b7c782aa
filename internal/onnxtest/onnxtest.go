// Package onnxtest builds ONNX models for tests, malformed ones included: from text, or node by node.
package onnxtest

import (
	"fmt"
	"maps"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/belay/belay/internal/onnxpb"
	"github.com/belay/belay/tensor"
)

// Attrs are a node's attributes. A value is an int, bool, tensor.DType, float64, string, []int, []float32,
// []string, *tensor.Tensor, *Graph or Ref.
type Attrs map[string]any

// Ref is the name of an attribute of the enclosing function.
type Ref string

// Graph is a graph under construction. The zero Graph is empty.
type Graph struct {
	Prefix string // of the names that it makes up, to keep a body's apart from those around it
	proto  onnxpb.GraphProto
	names  int
}

// Proto returns the graph, shared.
func (g *Graph) Proto() *onnxpb.GraphProto {
	g.proto.Name = new(g.Prefix + "graph")
	return &g.proto
}

func (g *Graph) newName() string {
	g.names++
	return fmt.Sprintf("%st%d", g.Prefix, g.names)
}

// Input declares an input, and returns its name. Each size is an int or a symbol.
func (g *Graph) Input(name string, dtype tensor.DType, sizes ...any) string {
	shape := &onnxpb.TensorShapeProto{}
	for _, size := range sizes {
		d := &onnxpb.TensorShapeProto_Dimension{}
		if number, ok := size.(int); ok {
			d.Value = &onnxpb.TensorShapeProto_Dimension_DimValue{DimValue: int64(number)}
		} else {
			d.Value = &onnxpb.TensorShapeProto_Dimension_DimParam{DimParam: fmt.Sprint(size)}
		}
		shape.Dim = append(shape.Dim, d)
	}
	g.proto.Input = append(g.proto.Input, valueInfo(name, dtype, shape))
	return name
}

// Output declares an output of any shape.
func (g *Graph) Output(name string, dtype tensor.DType) {
	g.proto.Output = append(g.proto.Output, valueInfo(name, dtype, nil))
}

func valueInfo(name string, dtype tensor.DType, shape *onnxpb.TensorShapeProto) *onnxpb.ValueInfoProto {
	declared := &onnxpb.TypeProto_Tensor{ElemType: new(int32(dtype)), Shape: shape}
	return &onnxpb.ValueInfoProto{
		Name: &name, Type: &onnxpb.TypeProto{Value: &onnxpb.TypeProto_TensorType{TensorType: declared}},
	}
}

// Const adds an initializer, and returns its name.
func (g *Graph) Const(t *tensor.Tensor) string {
	name := g.newName()
	g.proto.Initializer = append(g.proto.Initializer, Tensor(name, t))
	return name
}

// Ints adds an initializer that is an int64 vector, and returns its name.
func (g *Graph) Ints(values ...int) string { return g.Const(tensor.Of(int64s(values), len(values))) }

// Add adds a node with one output, and returns that output's name.
func (g *Graph) Add(op string, attrs Attrs, inputs ...string) string {
	return g.Node(op, attrs, 1, inputs...).GetOutput()[0]
}

// Node adds a node, without a name, that has the given number of outputs.
func (g *Graph) Node(op string, attrs Attrs, outputs int, inputs ...string) *onnxpb.NodeProto {
	n := &onnxpb.NodeProto{OpType: &op, Input: inputs}
	for range outputs {
		n.Output = append(n.Output, g.newName())
	}
	for _, name := range slices.Sorted(maps.Keys(attrs)) {
		n.Attribute = append(n.Attribute, Attribute(name, attrs[name]))
	}
	g.proto.Node = append(g.proto.Node, n)
	return n
}

// Model returns the model of the graph, at an opset of the default domain.
func (g *Graph) Model(opset int) *onnxpb.ModelProto {
	return &onnxpb.ModelProto{
		IrVersion: new(int64(10)), Graph: g.Proto(),
		OpsetImport: []*onnxpb.OperatorSetIdProto{{Domain: new(""), Version: new(int64(opset))}},
	}
}

// Bytes returns the file of a model.
func Bytes(model *onnxpb.ModelProto) []byte {
	data, err := proto.MarshalOptions{Deterministic: true}.Marshal(model)
	if err != nil {
		panic(err)
	}
	return data
}

// Tensor returns the stored form of t.
func Tensor(name string, t *tensor.Tensor) *onnxpb.TensorProto {
	return onnxpb.NewTensor(name, t.DType(), t.Shape(), t.Bytes(), t.Strings())
}

// Attribute returns an attribute that has one of the values that Attrs allows.
func Attribute(name string, value any) *onnxpb.AttributeProto {
	a := &onnxpb.AttributeProto{Name: &name}
	kind := onnxpb.AttributeProto_INT
	switch v := value.(type) {
	case int:
		a.I = new(int64(v))
	case bool:
		a.I = new(map[bool]int64{true: 1}[v])
	case tensor.DType:
		a.I = new(int64(v))
	case float64:
		kind, a.F = onnxpb.AttributeProto_FLOAT, new(float32(v))
	case string:
		kind, a.S = onnxpb.AttributeProto_STRING, []byte(v)
	case []int:
		kind, a.Ints = onnxpb.AttributeProto_INTS, int64s(v)
	case []float32:
		kind, a.Floats = onnxpb.AttributeProto_FLOATS, v
	case []string:
		kind = onnxpb.AttributeProto_STRINGS
		for _, s := range v {
			a.Strings = append(a.Strings, []byte(s))
		}
	case *tensor.Tensor:
		kind, a.T = onnxpb.AttributeProto_TENSOR, Tensor("", v)
	case *Graph:
		kind, a.G = onnxpb.AttributeProto_GRAPH, v.Proto()
	case Ref:
		kind, a.RefAttrName = onnxpb.AttributeProto_UNDEFINED, new(string(v))
	default:
		panic(fmt.Sprintf("onnxtest: attribute %q is a %T", name, value))
	}
	a.Type = &kind
	return a
}

func int64s(values []int) []int64 {
	wide := make([]int64, len(values))
	for i, v := range values {
		wide[i] = int64(v)
	}
	return wide
}
