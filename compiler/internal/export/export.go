// Package export writes a graph of core operators as an ONNX model.
//
// It prefers the forms that onnxruntime has kernels for. The model means the same as the graph, but another
// runtime sums in its own order and draws its own random numbers.
package export

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/belay/belay/compiler/internal/passes"
	"github.com/belay/belay/internal/fault"
	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/internal/lists"
	"github.com/belay/belay/internal/onnxpb"
	"github.com/belay/belay/internal/ops"
	"github.com/belay/belay/tensor"
)

// baseOpset is written unless a type or an operator needs a later one. No form used here has changed since.
const baseOpset = 21

// irVersions gives the version of the file format that came with each opset from baseOpset on.
var irVersions = []int64{10, 10, 11, 12, 13, 13}

var typeOpsets = map[tensor.DType]int{tensor.Float4E2M1: 23, tensor.Float8E8M0: 24, tensor.Int2: 25, tensor.Uint2: 25}

// wire is a tensor of the model. Names are settled last, when it is known which wires are outputs.
type wire struct {
	name     string // empty until then, for most
	wish     string
	producer *graph // nil for an input or a constant
	isResult bool   // of a body
	swapped  *wire  // this one with its last two axes exchanged, if that was made
}

type node struct {
	*onnxpb.NodeProto
	in, out []*wire
}

// model is what all the graphs of an export share.
type model struct {
	opset     int
	wires     map[*ir.Value]*wire
	pooled    map[*ir.Value]bool // what a MaxPool reads
	constants map[*tensor.Tensor]*wire
	stored    []*tensor.Tensor
	nodes     []node
	ports     []port
	names     namespace
	nodeNames namespace
}

type port struct {
	*onnxpb.ValueInfoProto
	*wire
}

// graph is the main graph or a body, as it is written.
type graph struct {
	*model
	proto     *onnxpb.GraphProto
	origin    ir.Origin
	condition *wire // of the innermost If
}

// Model returns g as an ONNX model. source, which may be nil, is the model that g came from: it gives the
// metadata, and the names of the open sizes of the inputs and outputs.
func Model(g *ir.Graph, source *onnxpb.ModelProto, fold ir.Folder) (*onnxpb.ModelProto, error) {
	g, err := prepare(g, fold)
	if err != nil {
		return nil, err
	}
	main := &graph{
		proto: &onnxpb.GraphProto{Name: new(cmp.Or(source.GetGraph().GetName(), "main"))},
		model: &model{
			opset: baseOpset, wires: map[*ir.Value]*wire{}, constants: map[*tensor.Tensor]*wire{},
			names: namespace{}, nodeNames: namespace{}, pooled: pooledValues(g),
		},
	}
	if err := ir.Try(func() { main.writeMain(g, source.GetGraph()) }); err != nil {
		return nil, err
	}
	return &onnxpb.ModelProto{
		IrVersion: &irVersions[main.opset-baseOpset], ProducerName: new("belay"), Graph: main.proto,
		OpsetImport:   []*onnxpb.OperatorSetIdProto{{Domain: new(""), Version: new(int64(main.opset))}},
		MetadataProps: source.GetMetadataProps(),
	}, nil
}

// prepare expands the composites that ONNX has no single operator for, and lays out weights as it takes them.
func prepare(g *ir.Graph, fold ir.Folder) (*ir.Graph, error) {
	return ir.Rewriter{Fold: passes.SizesOnly(fold), Rule: func(b *ir.Builder, s *ir.Site) []*ir.Value {
		if op, ok := s.Op.(ops.MatMul); ok {
			return turnWeights(b, op, s.In, fold)
		}
		if _, composite := s.Op.(ops.Composite); composite && !hasOperator(s.Node) {
			return ops.Primitives(b, s)
		}
		return nil
	}}.Rewrite(g)
}

func (g *graph) writeMain(from *ir.Graph, source *onnxpb.GraphProto) {
	declared := map[string]*onnxpb.TypeProto{}
	for _, info := range slices.Concat(source.GetOutput(), source.GetInput()) {
		declared[info.GetName()] = info.GetType()
	}
	named := map[string]*wire{}
	for _, v := range from.Inputs {
		g.wires[v] = &wire{name: g.names.unique(cmp.Or(v.Name, "input"))}
		named[v.Name] = g.wires[v]
		g.proto.Input = append(g.proto.Input, g.port(g.wires[v], v.Type, declared[v.Name]))
	}
	g.writeNodes(from)
	for i, v := range from.Outputs {
		name := from.OutputNames[i]
		if named[name] == nil || name == "" {
			named[name] = g.own(g.wire(v))
			named[name].name = g.names.unique(cmp.Or(name, "output"))
		}
		g.proto.Output = append(g.proto.Output, g.port(named[name], v.Type, declared[name]))
	}
	g.settleNames()
}

func (g *graph) writeNodes(from *ir.Graph) {
	for _, n := range from.Nodes {
		g.origin = n.Origin
		var results []*wire
		if err := ir.Try(func() { results = (&site{g, n}).write() }); err != nil {
			ir.Abort(n.Origin.Blame(err))
		}
		for i, v := range n.Outputs {
			g.needType(v.DType)
			g.wires[v] = results[i]
			results[i].wish = cmp.Or(results[i].wish, v.Name)
		}
	}
}

// own returns w if a node of g makes it and it has no name yet, and else a copy of which that is true.
func (g *graph) own(w *wire) *wire {
	if w.producer != g || w.name != "" {
		return g.add("Identity", nil, w)
	}
	return w
}

func (g *graph) settleNames() {
	name := func(w *wire) string {
		if w == nil {
			return ""
		}
		if w.name == "" {
			w.name = g.names.unique(cmp.Or(w.wish, "t"))
		}
		return w.name
	}
	for _, n := range g.nodes { // so that no made-up name takes one of the model's
		for _, w := range slices.Concat(n.in, n.out) {
			if w != nil && w.wish != "" {
				name(w)
			}
		}
	}
	for _, n := range g.nodes {
		n.Input, n.Output = lists.Map(n.in, name), lists.Map(n.out, name)
	}
	for _, p := range g.ports {
		p.Name = new(name(p.wire))
	}
	for _, t := range g.stored {
		g.proto.Initializer = append(g.proto.Initializer,
			onnxpb.NewTensor(name(g.constants[t]), t.DType(), t.Shape(), t.Bytes(), t.Strings()))
	}
}

// namespace holds each name that is taken, and the last suffix tried on it.
type namespace map[string]int

func (s namespace) unique(base string) string {
	name := base
	for {
		if _, taken := s[name]; !taken {
			s[name] = 0
			return name
		}
		s[base]++
		name = fmt.Sprintf("%s_%d", base, s[base])
	}
}

// wire returns the tensor that holds v, or nil if v is absent.
func (g *graph) wire(v *ir.Value) *wire {
	if v == nil || v.Const == nil {
		return g.wires[v]
	}
	w := g.constant(v.Const)
	w.wish = cmp.Or(w.wish, v.Name)
	return w
}

func (g *graph) constant(t *tensor.Tensor) *wire {
	if g.constants[t] == nil {
		g.needType(t.DType())
		g.constants[t], g.stored = &wire{}, append(g.stored, t)
	}
	return g.constants[t]
}

func (g *graph) needType(dtype tensor.DType) { g.opset = max(g.opset, typeOpsets[dtype]) }

// emit appends a node.
func (g *graph) emit(op string, results int, attributes attrs, in ...*wire) []*wire {
	for len(in) > 0 && in[len(in)-1] == nil {
		in = in[:len(in)-1]
	}
	n := node{in: in, NodeProto: &onnxpb.NodeProto{
		OpType: &op, Name: new(g.nodeNames.unique(cmp.Or(g.origin.Name, op))), Attribute: attributes.protos(),
	}}
	for range results {
		n.out = append(n.out, &wire{producer: g})
	}
	g.nodes, g.proto.Node = append(g.nodes, n), append(g.proto.Node, n.NodeProto)
	return n.out
}

// add appends a node that has one result.
func (g *graph) add(op string, attributes attrs, in ...*wire) *wire {
	return g.emit(op, 1, attributes, in...)[0]
}

func unsupported(format string, args ...any) {
	ir.Abort(fault.Unsupported("ONNX has no form for "+format, args...))
}
