package export

import (
	"fmt"
	"maps"
	"slices"

	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/internal/lists"
	"github.com/belay/belay/internal/onnxpb"
	"github.com/belay/belay/internal/ops"
	"github.com/belay/belay/tensor"
)

// attrs are a node's attributes. An empty list or string stands for none.
type attrs map[string]any

func (all attrs) protos() []*onnxpb.AttributeProto {
	var protos []*onnxpb.AttributeProto
	for _, name := range slices.Sorted(maps.Keys(all)) {
		a := &onnxpb.AttributeProto{Name: &name}
		if kind := set(a, all[name]); kind != onnxpb.AttributeProto_UNDEFINED {
			a.Type, protos = &kind, append(protos, a)
		}
	}
	return protos
}

// set stores a value in a, and returns its kind.
func set(a *onnxpb.AttributeProto, value any) onnxpb.AttributeProto_AttributeType {
	kind, present := onnxpb.AttributeProto_INT, true
	switch v := value.(type) {
	case bool:
		if a.I = new(int64); v {
			*a.I = 1
		}
	case int:
		a.I = new(int64(v))
	case ops.Axis:
		a.I = new(int64(v))
	case tensor.DType:
		a.I = new(int64(v))
	case float32:
		kind, a.F = onnxpb.AttributeProto_FLOAT, &v
	case string:
		kind, a.S, present = onnxpb.AttributeProto_STRING, []byte(v), v != ""
	case []int:
		kind, a.Ints, present = onnxpb.AttributeProto_INTS, lists.Convert[int64](v), len(v) > 0
	case []float32:
		kind, a.Floats, present = onnxpb.AttributeProto_FLOATS, v, len(v) > 0
	case []string:
		kind, present = onnxpb.AttributeProto_STRINGS, len(v) > 0
		a.Strings = lists.Map(v, func(s string) []byte { return []byte(s) })
	case *onnxpb.GraphProto:
		kind, a.G = onnxpb.AttributeProto_GRAPH, v
	case ir.Type:
		kind, a.Tp = onnxpb.AttributeProto_TYPE_PROTO, typeProto(v, nil)
	default:
		panic(fmt.Sprintf("export: attribute %s is a %T", a.GetName(), value))
	}
	if !present {
		return onnxpb.AttributeProto_UNDEFINED
	}
	return kind
}

// port declares an input or an output.
func (g *graph) port(w *wire, t ir.Type, declared *onnxpb.TypeProto) *onnxpb.ValueInfoProto {
	g.needType(t.DType)
	info := &onnxpb.ValueInfoProto{Type: typeProto(t, declared)}
	g.ports = append(g.ports, port{info, w})
	return info
}

// typeProto returns t, and where t leaves a size or the rank open, what was declared.
func typeProto(t ir.Type, declared *onnxpb.TypeProto) *onnxpb.TypeProto {
	if t.Kind&ir.Optional != 0 {
		held := typeProto(t.WithKind(t.Kind&^ir.Optional), declared.GetOptionalType().GetElemType())
		optional := &onnxpb.TypeProto_Optional{ElemType: held}
		return &onnxpb.TypeProto{Value: &onnxpb.TypeProto_OptionalType{OptionalType: optional}}
	}
	if t.Kind == ir.Sequence {
		held := typeProto(t.WithKind(ir.Tensor), declared.GetSequenceType().GetElemType())
		sequence := &onnxpb.TypeProto_Sequence{ElemType: held}
		return &onnxpb.TypeProto{Value: &onnxpb.TypeProto_SequenceType{SequenceType: sequence}}
	}
	shape := declared.GetTensorType().GetShape()
	if !t.Unranked {
		dims := make([]*onnxpb.TensorShapeProto_Dimension, t.Rank())
		for axis, d := range t.Shape {
			dims[axis] = &onnxpb.TensorShapeProto_Dimension{}
			if size, static := d.Int(); static {
				dims[axis].Value = &onnxpb.TensorShapeProto_Dimension_DimValue{DimValue: int64(size)}
			} else if len(shape.GetDim()) == len(dims) {
				dims[axis] = shape.GetDim()[axis]
			}
		}
		shape = &onnxpb.TensorShapeProto{Dim: dims}
	}
	plain := &onnxpb.TypeProto_Tensor{ElemType: new(int32(t.DType)), Shape: shape}
	return &onnxpb.TypeProto{Value: &onnxpb.TypeProto_TensorType{TensorType: plain}}
}
