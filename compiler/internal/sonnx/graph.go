package sonnx

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/belay/belay/compiler/internal/onnx"
	"github.com/belay/belay/compiler/internal/repair"
	"github.com/belay/belay/internal/fault"
	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/internal/onnxpb"
	"github.com/belay/belay/tensor"
)

// Rules that several checks cite. The draft leaves the last two unnumbered.
const (
	validONNX     = "REQ-FO-000"
	ruleConnected = "graph.connected"
	ruleUnread    = "graph.unread"
)

type checker struct {
	model    *onnxpb.ModelProto
	opset    int
	values   map[string]*ir.Value // of the main graph, as far as they could be inferred
	failures map[*onnxpb.NodeProto]error
	declared map[string]*onnxpb.TypeProto
	stored   map[string]bool // the initializers and the results of Constant nodes
	sound    bool            // whether inference reached every node, so that an unknown is the model's doing
	findings []Finding
}

// Check holds a model to the profile. The model is of no further use afterwards.
// An error means that the check could not be made: a fault of the model is a finding.
func Check(file *onnx.File, options onnx.Options) (*Report, error) {
	c := &checker{model: file.Model, declared: map[string]*onnxpb.TypeProto{}, stored: map[string]bool{}}
	for _, set := range c.model.GetOpsetImport() {
		if isStandard(set.GetDomain()) {
			c.opset = int(set.GetVersion())
		}
	}
	if c.opset == 0 {
		c.violation(validONNX, "Import an opset of the default domain", "the model pins no version of ONNX's operators")
	}
	g := c.model.GetGraph()
	nameNodes(g.GetNode())
	wellFormed := c.checkForm(file)
	expanded, err := c.expandFunctions()
	if err != nil {
		return nil, err
	}
	c.index(g)
	if wellFormed && expanded {
		if err := c.infer(file, options); err != nil {
			return nil, err
		}
	}
	c.checkPorts(g)
	c.checkGraph(g, true)
	return newReport(c.findings), nil
}

func isStandard(domain string) bool { return domain == "" || domain == "ai.onnx" }

// nameNodes calls each unnamed node after its position, before anything moves it.
func nameNodes(nodes []*onnxpb.NodeProto) {
	for i, n := range nodes {
		if n.GetName() == "" {
			n.Name = new(fmt.Sprintf("#%d", i))
		}
		for _, g := range n.Subgraphs() {
			nameNodes(g.GetNode())
		}
	}
}

func (c *checker) violation(rule, remedy, format string, args ...any) {
	c.findings = append(c.findings,
		Finding{Verdict: Violates, Rule: rule, Message: fmt.Sprintf(format, args...), Remedy: remedy})
}

var formRules = map[repair.Kind]string{
	repair.Cycle: "T01", repair.Undefined: ruleConnected,
	repair.RepeatedInput: "T02b", repair.RepeatedWeight: "T02b", repair.Shadowing: "T02b",
	repair.RepeatedNode: "T06e", repair.SeveralWriters: "T06e",
}

// checkForm reports what SSA repair finds, and whether it left a graph that can be typed.
func (c *checker) checkForm(file *onnx.File) bool {
	repairs, err := repair.Model(c.model, repair.Options{Tensor: file.Tensor})
	for _, r := range repairs {
		c.violation(cmp.Or(formRules[r.Kind], validONNX), "Run belay opt --passes repair -o fixed.onnx", "%s", r.Fault)
	}
	if r, refused := errors.AsType[*repair.Refusal](err); refused {
		c.violation(formRules[r.Kind], r.Remedy, "%s", r.Fault)
	}
	return err == nil
}

// infer types the main graph with the importer, which also finds what ONNX itself forbids.
func (c *checker) infer(file *onnx.File, options onnx.Options) error {
	inference, err := onnx.Infer(file, options)
	switch {
	case errors.Is(err, fault.ErrInternal):
		return err
	case err != nil:
		c.findings = append(c.findings, importFailure(err))
	default:
		c.values, c.failures, c.sound = inference.Values, inference.Failures, len(inference.Failures) == 0
	}
	return nil
}

func importFailure(err error) Finding {
	if errors.Is(err, fault.ErrInvalid) {
		return Finding{Verdict: Violates, Rule: validONNX, Message: err.Error(), Remedy: "Correct the model"}
	}
	return Finding{
		Verdict: Undecided, Rule: validONNX, Message: "belay cannot tell whether this is valid: " + err.Error(),
		Remedy: "Hold the model to ONNX's checker",
	}
}

func (c *checker) index(g *onnxpb.GraphProto) {
	for _, info := range slices.Concat(g.GetValueInfo(), g.GetOutput(), g.GetInput()) {
		c.declared[info.GetName()] = info.GetType()
	}
	for _, t := range g.GetInitializer() {
		c.stored[t.GetName()] = true
	}
	for _, n := range g.GetNode() {
		if n.GetOpType() == "Constant" && len(n.GetOutput()) == 1 {
			c.stored[n.GetOutput()[0]] = true
		}
	}
}

// checkPorts wants the inputs and outputs to be dense tensors whose types are written out.
func (c *checker) checkPorts(g *onnxpb.GraphProto) {
	for i, port := range slices.Concat(g.GetInput(), g.GetOutput()) {
		name, t := port.GetName(), port.GetType().GetTensorType()
		switch {
		case port.GetType().GetSparseTensorType() != nil:
			c.violation("GR1", "Make it dense", "%q is a sparse tensor", name)
		case t == nil && port.GetType().GetValue() != nil:
			c.violation("T01", "Pass plain tensors", "%q is not a tensor", name)
		case t.GetElemType() == 0:
			c.violation("GR2", "Declare it", "%q has no declared element type", name)
		case t.GetShape() == nil:
			c.violation("REQ-GR-000", "Declare it", "%q has no declared shape", name)
		case i < len(g.GetInput()) && slices.ContainsFunc(t.GetShape().GetDim(), isOpen):
			c.violation("REQ-GR-000", "Export the model at fixed sizes", "input %q has a size that is not a number",
				name)
		}
	}
	for _, info := range slices.Concat(g.GetValueInfo(), g.GetOutput()) {
		if v, t := c.values[info.GetName()], info.GetType().GetTensorType(); v != nil && contradicts(t, v.Type) {
			c.violation(validONNX, "Correct the declaration", "%q is %v, but is declared otherwise",
				info.GetName(), v.Type)
		}
	}
}

func isOpen(d *onnxpb.TensorShapeProto_Dimension) bool {
	_, fixed := d.GetValue().(*onnxpb.TensorShapeProto_Dimension_DimValue)
	return !fixed || d.GetDimValue() < 0
}

func contradicts(declared *onnxpb.TypeProto_Tensor, t ir.Type) bool {
	if declared.GetElemType() != 0 && tensor.DType(declared.GetElemType()) != t.DType {
		return true
	}
	return declared.GetShape() != nil && !t.Unranked &&
		!slices.EqualFunc(declared.GetShape().GetDim(), t.Shape,
			func(d *onnxpb.TensorShapeProto_Dimension, e ir.Dim) bool {
				return isOpen(d) || !e.Differs(ir.Fixed(int(d.GetDimValue())))
			})
}

// checkGraph checks each node, and that nothing is computed or stored in vain.
// Inside a subgraph, which is outside the profile anyway, it checks what needs no types.
func (c *checker) checkGraph(g *onnxpb.GraphProto, main bool) {
	for _, t := range g.GetSparseInitializer() {
		c.violation("GR1", "Store it dense", "initializer %q is sparse", t.GetValues().GetName())
	}
	read, needed := liveness(g)
	for _, proto := range g.GetNode() {
		n := &node{checker: c, NodeProto: proto, typed: main}
		n.check()
		n.checkImport()
		n.checkUse(read, needed)
		for _, body := range proto.Subgraphs() {
			c.checkGraph(body, false)
		}
	}
	if !main {
		return
	}
	unread := func(kind, name string) {
		if !read[name] {
			c.violation(ruleUnread, "Remove it", "nothing reads %s %q", kind, name)
			read[name] = true
		}
	}
	for _, t := range g.GetInitializer() {
		unread("initializer", t.GetName())
	}
	for _, input := range g.GetInput() {
		unread("input", input.GetName())
	}
}

func (n *node) checkUse(read, needed map[string]bool) {
	if !slices.ContainsFunc(n.Output, func(name string) bool { return needed[name] }) {
		n.add(Violates, "R2", "Remove the node", "it contributes to no output of the graph")
		return
	}
	for _, name := range n.Output {
		if name != "" && !read[name] {
			n.add(Violates, ruleUnread, "Make it an output of the graph", "nothing reads its result %q", name)
		}
	}
}

// liveness returns the names that are read at all, and those on which an output of g depends.
func liveness(g *onnxpb.GraphProto) (read, needed map[string]bool) {
	read, needed = map[string]bool{}, map[string]bool{}
	producers := map[string][]*onnxpb.NodeProto{}
	for _, n := range g.GetNode() {
		eachRead(n, func(name string) { read[name] = true })
		for _, name := range n.GetOutput() {
			producers[name] = append(producers[name], n)
		}
	}
	var pending []string
	need := func(name string) {
		if name != "" && !needed[name] {
			read[name], needed[name], pending = true, true, append(pending, name)
		}
	}
	for _, output := range g.GetOutput() {
		need(output.GetName())
	}
	for i := 0; i < len(pending); i++ {
		for _, n := range producers[pending[i]] {
			eachRead(n, need)
		}
	}
	return read, needed
}

func eachRead(n *onnxpb.NodeProto, visit func(string)) {
	for _, name := range n.GetInput() {
		visit(name)
	}
	for _, g := range n.Subgraphs() {
		for _, inner := range g.GetNode() {
			eachRead(inner, visit)
		}
		for _, output := range g.GetOutput() {
			visit(output.GetName())
		}
	}
}
