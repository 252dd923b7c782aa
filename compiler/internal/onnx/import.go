package onnx

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/belay/belay/internal/fault"
	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/internal/onnxpb"
	"github.com/belay/belay/tensor"
)

// Options adjust an import. The zero value takes the model as it is declared.
type Options struct {
	// InputShapes settles the open sizes of inputs, by name; ir.Unknown leaves a size open, or opens it.
	// An input that has an initializer is a constant unless it is named here.
	InputShapes map[string]ir.Shape
	// Outputs replaces the model's outputs. Each is a tensor's name, or node:index. What they do not
	// need is not looked at, so it may be unsupported.
	Outputs []string
	// Fold evaluates nodes on constants, which lets the sizes that they give be known.
	Fold   ir.Folder
	Limits Limits
}

// Limits bound the work that a file can ask for. A field that is zero takes its default.
type Limits struct {
	Nodes       int // ONNX nodes imported, counting each expansion of a function or body
	Nesting     int // bodies and function calls inside one another
	SparseBytes int // the dense forms of all sparse tensors
}

// The default limits.
const (
	DefaultNodes       = 2_000_000
	DefaultNesting     = 64
	DefaultSparseBytes = 1 << 31
)

// importer is the state of one call of Import.
type importer struct {
	file      *File
	limits    Limits
	functions map[operator]*onnxpb.FunctionProto
	names     map[*onnxpb.NodeProto]string
	// A body may be built several times, but its constants are decoded once.
	dense  map[*onnxpb.TensorProto]*tensor.Tensor
	sparse map[*onnxpb.SparseTensorProto]*tensor.Tensor

	// offsets holds the zero point of each result of AscendQuant, which the layer that reads it subtracts.
	offsets map[identifier]float64
	// poolIndices holds the positions that MaxPool nodes gave.
	poolIndices map[identifier]bool

	nodes, sparseBytes int // counted against the limits
}

// identifier tells values apart. A constant's value is copied when it is named, but its tensor is not.
type identifier struct {
	variable *ir.Value
	constant *tensor.Tensor
}

func identify(v *ir.Value) identifier {
	if v != nil && v.Const != nil {
		return identifier{constant: v.Const}
	}
	return identifier{variable: v}
}

// Import returns the model's graph in core operators. The model must be in SSA form, with its nodes in
// order. The graph's constants share the file's memory.
func Import(file *File, options Options) (*ir.Graph, error) {
	im := newImporter(file, options.Limits)
	main := file.Model.GetGraph()
	outputs, err := im.chooseOutputs(options.Outputs)
	if err != nil {
		return nil, err
	}
	inputs, err := settleInputs(file, options.InputShapes)
	if err != nil {
		return nil, err
	}
	nodes, needed := neededBy(main.GetNode(), outputs)
	opsets := modelOpsets(file.Model)
	if err := im.survey(nodes, opsets); err != nil {
		return nil, err
	}
	if im.expandedSize(nodes, map[*onnxpb.FunctionProto]int{}) > im.limits.Nodes {
		return nil, im.tooManyNodes()
	}
	graph, err := ir.Build(func(b *ir.Builder) {
		b.Fold = options.Fold
		s := (&scope{importer: im, frame: &frame{opsets: opsets}}).enter(main)
		for _, in := range inputs {
			if len(options.Outputs) == 0 || needed[in.Name] {
				s.values[in.Name] = b.Input(in.Name, in.Type)
			}
		}
		s.run(b, nodes)
		for _, name := range outputs {
			b.Output(name, s.lookup(b, name))
		}
	})
	if err != nil {
		return nil, err
	}
	return ir.Prune(graph), nil
}

func newImporter(file *File, limits Limits) *importer {
	im := &importer{
		file: file,
		limits: Limits{
			Nodes:       cmp.Or(limits.Nodes, DefaultNodes),
			Nesting:     cmp.Or(limits.Nesting, DefaultNesting),
			SparseBytes: cmp.Or(limits.SparseBytes, DefaultSparseBytes),
		},
		functions:   map[operator]*onnxpb.FunctionProto{},
		names:       NodeNames(file.Model),
		dense:       map[*onnxpb.TensorProto]*tensor.Tensor{},
		sparse:      map[*onnxpb.SparseTensorProto]*tensor.Tensor{},
		offsets:     map[identifier]float64{},
		poolIndices: map[identifier]bool{},
	}
	for _, f := range file.Model.GetFunctions() {
		im.functions[operator{domainName(f.GetDomain()), f.GetName(), f.GetOverload()}] = f
	}
	return im
}

// chooseOutputs returns the names of the tensors that the graph is to give.
func (im *importer) chooseOutputs(chosen []string) ([]string, error) {
	main := im.file.Model.GetGraph()
	if len(chosen) == 0 {
		if len(main.GetOutput()) == 0 {
			return nil, fault.Invalid("the model has no outputs")
		}
		return valueNames(main.GetOutput()), nil
	}
	tensors, nodes := map[string]bool{}, map[string]*onnxpb.NodeProto{}
	for _, in := range main.GetInput() {
		tensors[in.GetName()] = true
	}
	for _, n := range main.GetNode() {
		nodes[im.names[n]] = n
		for _, name := range n.GetOutput() {
			tensors[name] = name != ""
		}
	}
	outputs := make([]string, len(chosen))
	for i, name := range chosen {
		if outputs[i] = name; !tensors[name] {
			var err error
			if outputs[i], err = outputOfNode(nodes, name); err != nil {
				return nil, err
			}
		}
		if slices.Contains(outputs[:i], outputs[i]) {
			return nil, fault.Invalid("output %q is chosen twice", outputs[i])
		}
	}
	return outputs, nil
}

// outputOfNode returns the tensor that node:index stands for.
func outputOfNode(nodes map[string]*onnxpb.NodeProto, reference string) (string, error) {
	colon := strings.LastIndexByte(reference, ':')
	index, err := strconv.Atoi(reference[colon+1:])
	n := nodes[reference[:max(colon, 0)]]
	if err != nil || n == nil {
		return "", fault.Invalid("output %q is neither a tensor of the main graph nor node:index", reference)
	}
	if index < 0 || index >= len(n.GetOutput()) || n.GetOutput()[index] == "" {
		return "", fault.Invalid("node %q has no output %d: it has %q", reference[:colon], index, n.GetOutput())
	}
	return n.GetOutput()[index], nil
}

// neededBy returns the nodes that the outputs depend on, and the names that those read.
func neededBy(all []*onnxpb.NodeProto, outputs []string) (nodes []*onnxpb.NodeProto, needed map[string]bool) {
	needed = map[string]bool{}
	need := func(names []string) {
		for _, name := range names {
			needed[name] = name != ""
		}
	}
	need(outputs)
	for _, n := range slices.Backward(all) {
		if !slices.ContainsFunc(n.GetOutput(), func(name string) bool { return needed[name] }) {
			continue
		}
		nodes = append(nodes, n)
		walk([]*onnxpb.NodeProto{n}, func(n *onnxpb.NodeProto) {
			need(n.GetInput())
			for _, a := range n.GetAttribute() {
				need(valueNames(a.GetG().GetOutput()))
			}
		})
	}
	slices.Reverse(nodes)
	return nodes, needed
}

// walk visits nodes and those of their bodies. The parser has bounded the depth.
func walk(nodes []*onnxpb.NodeProto, visit func(*onnxpb.NodeProto)) {
	for _, n := range nodes {
		visit(n)
		for _, a := range n.GetAttribute() {
			walk(a.GetG().GetNode(), visit)
		}
	}
}

func valueNames(values []*onnxpb.ValueInfoProto) []string {
	names := make([]string, len(values))
	for i, v := range values {
		names[i] = v.GetName()
	}
	return names
}

// NodeNames returns the name by which belay knows each node, unique within the graph and its bodies or
// within a function. A node that has none, or an earlier node's, is named after its position, as in Conv_3.
func NodeNames(model *onnxpb.ModelProto) map[*onnxpb.NodeProto]string {
	names := map[*onnxpb.NodeProto]string{}
	nameNodes(model.GetGraph().GetNode(), names)
	for _, f := range model.GetFunctions() {
		nameNodes(f.GetNode(), names)
	}
	return names
}

func nameNodes(nodes []*onnxpb.NodeProto, names map[*onnxpb.NodeProto]string) {
	taken := map[string]bool{"": true}
	walk(nodes, func(n *onnxpb.NodeProto) {
		if !taken[n.GetName()] {
			names[n], taken[n.GetName()] = n.GetName(), true
		}
	})
	position := 0
	walk(nodes, func(n *onnxpb.NodeProto) {
		if names[n] == "" {
			name := fmt.Sprintf("%s_%d", cmp.Or(n.GetName(), n.GetOpType()), position)
			for taken[name] {
				name += "_"
			}
			names[n], taken[name] = name, true
		}
		position++
	})
}

// Results returns the names that a graph's nodes give, in its bodies too, but for those of Constant nodes.
func Results(g *onnxpb.GraphProto) (names []string) {
	walk(g.GetNode(), func(n *onnxpb.NodeProto) {
		for _, name := range n.GetOutput() {
			if name != "" && n.GetOpType() != "Constant" {
				names = append(names, name)
			}
		}
	})
	return names
}
