package sonnx

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/belay/belay/internal/fault"
	"github.com/belay/belay/internal/onnxpb"
)

// Limits on expansion, since a few nested functions can stand for any number of nodes.
const (
	maxExpanded  = 1 << 20
	maxCallDepth = 64
)

var errRecursive = errors.New("recursive function")

type functionKey struct{ domain, name, overload string }

type expander struct {
	*checker
	functions map[functionKey]*onnxpb.FunctionProto
	calling   []*onnxpb.FunctionProto
	nodes     []*onnxpb.NodeProto
	visited   int
}

// expandFunctions replaces each call in the main graph by the function's body, since the profile admits a
// function for the nodes that it stands for. It reports whether that was possible.
func (c *checker) expandFunctions() (bool, error) {
	e := &expander{checker: c, functions: map[functionKey]*onnxpb.FunctionProto{}}
	for _, f := range c.model.GetFunctions() {
		e.functions[functionKey{f.GetDomain(), f.GetName(), f.GetOverload()}] = f
		nameNodes(f.GetNode())
	}
	for _, n := range c.model.GetGraph().GetNode() {
		if err := e.expand(n); errors.Is(err, errRecursive) {
			return false, nil
		} else if err != nil {
			return false, err
		}
	}
	c.model.Graph.Node = e.nodes
	return true, nil
}

func (e *expander) expand(call *onnxpb.NodeProto) error {
	f := e.functions[functionKey{call.GetDomain(), call.GetOpType(), call.GetOverload()}]
	if f == nil {
		e.nodes = append(e.nodes, call)
		return nil
	}
	site := &node{checker: e.checker, NodeProto: call}
	if slices.Contains(e.calling, f) {
		site.add(Violates, "graph.functions", "Write the function without recursion", "the function calls itself")
		return errRecursive
	}
	if e.visited += 1 + len(f.GetNode()); e.visited > maxExpanded || len(e.calling) == maxCallDepth {
		return fault.Unsupported("the model's functions expand to more than %d nodes, or nest more than %d deep",
			maxExpanded, maxCallDepth)
	}
	if len(call.Input) != len(f.GetInput()) || len(call.Output) != len(f.GetOutput()) {
		site.add(Violates, "R1", "Connect each input and output of the function",
			"it has %d inputs and %d outputs, and its function %d and %d",
			len(call.Input), len(call.Output), len(f.GetInput()), len(f.GetOutput()))
	}
	e.calling = append(e.calling, f)
	rename := e.renamer(call, f)
	for _, n := range f.GetNode() {
		err := e.expand(&onnxpb.NodeProto{
			Name: new(call.GetName() + "/" + n.GetName()), OpType: n.OpType, Domain: n.Domain, Overload: n.Overload,
			Input: rename(n.GetInput()), Output: rename(n.GetOutput()), Attribute: bind(n, call, f),
		})
		if err != nil {
			return err
		}
	}
	e.calling = e.calling[:len(e.calling)-1]
	return nil
}

// renamer returns a function that gives f's values their names at one call.
func (e *expander) renamer(call *onnxpb.NodeProto, f *onnxpb.FunctionProto) func([]string) []string {
	bound, site := map[string]string{"": ""}, e.visited
	for i, name := range f.GetOutput() {
		if i < len(call.Output) && call.Output[i] != "" {
			bound[name] = call.Output[i]
		}
	}
	for i, name := range f.GetInput() {
		if bound[name] = ""; i < len(call.Input) {
			bound[name] = call.Input[i]
		}
	}
	return func(names []string) []string {
		renamed := make([]string, len(names))
		for i, name := range names {
			var ok bool
			if renamed[i], ok = bound[name]; !ok {
				renamed[i] = fmt.Sprintf("%s#%d/%s", f.GetName(), site, name)
			}
		}
		return renamed
	}
}

// bind returns n's attributes, with those that refer to the caller's filled in.
func bind(n, call *onnxpb.NodeProto, f *onnxpb.FunctionProto) []*onnxpb.AttributeProto {
	var bound []*onnxpb.AttributeProto
	for _, a := range n.GetAttribute() {
		ref := a.GetRefAttrName()
		if ref == "" {
			bound = append(bound, a)
		} else if v := cmp.Or(find(call.GetAttribute(), ref), find(f.GetAttributeProto(), ref)); v != nil {
			bound = append(bound, &onnxpb.AttributeProto{
				Name: a.Name, Type: v.Type, F: v.F, I: v.I, S: v.S, T: v.T, G: v.G, Tp: v.Tp,
				SparseTensor: v.SparseTensor,
				Floats:       v.Floats, Ints: v.Ints, Strings: v.Strings, Tensors: v.Tensors, Graphs: v.Graphs,
			})
		}
	}
	return bound
}

func find(attributes []*onnxpb.AttributeProto, name string) *onnxpb.AttributeProto {
	if at := slices.IndexFunc(attributes, func(a *onnxpb.AttributeProto) bool { return a.GetName() == name }); at >= 0 {
		return attributes[at]
	}
	return nil
}
