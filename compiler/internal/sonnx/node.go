package sonnx

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/internal/onnxpb"
	"github.com/belay/belay/tensor"
)

// node is a node under check.
type node struct {
	*checker
	*onnxpb.NodeProto
	typed     bool // whether checker.values is about this node's graph
	undecided bool // whether an open shape has been reported
	violates  bool // whether any violation has
}

func (n *node) add(verdict Verdict, rule, remedy, format string, args ...any) {
	message := fmt.Sprintf(format, args...)
	n.findings = append(n.findings, Finding{verdict, rule, n.GetName(), n.GetOpType(), message, remedy})
	n.violates = n.violates || verdict == Violates
}

// own returns the full name of a rule on the operator's page.
func (n *node) own(rule string) string { return n.GetOpType() + "." + rule }

// require reports a violation of a rule on the operator's page unless ok, which it returns.
func (n *node) require(ok bool, rule, remedy, format string, args ...any) bool {
	if !ok {
		n.add(Violates, n.own(rule), remedy, format, args...)
	}
	return ok
}

func (n *node) check() {
	op := n.GetOpType()
	page, specified := pages[op]
	switch {
	case strings.HasSuffix(n.GetDomain(), ".training") || isStandard(n.GetDomain()) && strings.HasSuffix(op, "Loss"):
		n.add(Violates, "REQ-OP-020", "Export the model for inference", "it is a training operator")
	case !isStandard(n.GetDomain()):
		n.add(Violates, "R3", "Write it in the profile's operators", "domain %q is outside the profile", n.GetDomain())
	case specified:
		n.checkPage(page)
	case slices.Contains(awaited, op):
		n.add(Unspecified, "R3", "Write it in specified operators, or wait for its page",
			"the profile is to include %s, but the draft does not specify it yet", op)
	default:
		n.checkIsFunction()
		n.add(Violates, "R3", "Write it in the profile's operators", "%s is outside the profile", op)
	}
}

// checkImport reports why the importer refused the node, unless a rule of the profile has found fault with it.
func (n *node) checkImport() {
	if err := n.failures[n.NodeProto]; err != nil && !n.violates {
		f := importFailure(err)
		n.add(f.Verdict, f.Rule, f.Remedy, "%s", f.Message)
	}
}

func (n *node) checkIsFunction() {
	op := n.GetOpType()
	if (strings.HasPrefix(op, "Random") || op == "Bernoulli" || op == "Multinomial") && n.attribute("seed") == nil {
		n.add(Violates, "REQ-OP-010", "Set its seed", "it draws random numbers without a fixed seed")
	}
	if op == "Dropout" && n.connected(2) && !slices.Equal(n.constant(2), []float64{0}) {
		n.add(Violates, "REQ-OP-010", "Export the model for inference", "training_mode is not a constant false")
	}
}

func (n *node) checkPage(p page) {
	if n.opset < p.since {
		n.add(Violates, "REQ-OP-030", fmt.Sprintf("Export the model at opset %d or later", p.since),
			"at opset %d it has other operands or another meaning than the version that the profile specifies", n.opset)
		return
	}
	n.checkConnections(p)
	for _, a := range p.attributes {
		if n.opset >= a.since && n.attribute(a.name) == nil {
			rule := "GR4"
			if a.rule != "" {
				rule = n.own(a.rule)
			}
			n.add(Violates, rule, "Write the attribute out, even where it has its default value", "%s is not set",
				a.name)
		}
	}
	n.checkTypes(p)
	if p.check != nil {
		p.check(n)
	}
}

func (n *node) checkConnections(p page) {
	inputs, outputs := len(p.inputs), max(len(p.outputs), 1)
	if p.variadic {
		inputs = max(len(n.Input), 1)
	}
	if len(n.Input) > inputs {
		n.add(Violates, "R1", "Remove the others", "it has %d inputs, and the operator %d", len(n.Input), inputs)
	}
	for i := range inputs {
		if !n.connected(i) {
			n.add(Violates, cmp.Or(p.connectRules[i], ruleConnected),
				"Connect it, if need be to a constant that has no effect",
				"input %s is not connected", p.inputs[min(i, len(p.inputs)-1)])
		}
	}
	for i, name := range p.outputs {
		if i >= len(n.Output) || n.Output[i] == "" {
			n.add(Violates, ruleConnected, "Name it, and make it an output of the graph", "output %s is not connected",
				name)
		}
	}
	if len(n.Output) > outputs && slices.ContainsFunc(n.Output[outputs:], func(s string) bool { return s != "" }) {
		n.add(Unspecified, n.own("outputs"), "Leave the later outputs out", "the draft specifies only its first output")
	}
}

// checkTypes holds the operands that share the operator's type to the page's list, and to each other.
func (n *node) checkTypes(p page) {
	var first *ir.Value
	for i, name := range n.Input {
		v := n.operand(i)
		if v == nil || slices.Contains(p.otherTypes, i) {
			continue
		}
		if first == nil {
			first = v
			n.requireType(name, v.DType, p.types)
		} else if v.DType != first.DType {
			n.add(Violates, "GR3", "Give them one type", "its operands are both %v and %v", first.DType, v.DType)
			return
		}
	}
}

func (n *node) attribute(name string) *onnxpb.AttributeProto { return find(n.GetAttribute(), name) }

func (n *node) connected(i int) bool { return i < len(n.Input) && n.Input[i] != "" }

// operand returns what is known of input i, or nil.
func (n *node) operand(i int) *ir.Value {
	if !n.typed || !n.connected(i) {
		return nil
	}
	return n.values[n.Input[i]]
}

// shape returns the sizes of input i. Where they are open, the rules that asked are undecided.
func (n *node) shape(i int) ([]int, bool) {
	v := n.operand(i)
	if v == nil {
		return nil, false
	}
	sizes, ok := v.Static()
	if !ok && n.sound && !n.undecided {
		n.undecided = true
		n.add(Undecided, n.own("shapes"), "Fix the sizes of the inputs, and compute shapes from constants",
			"%q is %v, so the rules on its shape cannot be checked", n.Input[i], v.Type)
	}
	return sizes, ok
}

// rank returns the number of axes of input i.
func (n *node) rank(i int) (int, bool) {
	if v := n.operand(i); v != nil && !v.Unranked {
		return v.Rank(), true
	}
	_, ok := n.shape(i)
	return 0, ok
}

// constant returns the elements of input i, or nil if they are not known.
func (n *node) constant(i int) []float64 {
	v := n.operand(i)
	if v != nil && v.Const != nil && v.Const.Len() == 1 && v.DType == tensor.Bool {
		return []float64{v.Const.Float(0)}
	}
	floats, _ := v.Floats()
	return floats
}

// assume notes a condition that only the data can meet.
func (n *node) assume(rule string, i int, condition string) {
	if n.operand(i) != nil {
		n.add(Assumed, n.own(rule), "Ensure this of the model's inputs", "%q must be %s", n.Input[i], condition)
	}
}

// requireEach holds each element of input i to a condition, which is assumed unless they are constant.
func (n *node) requireEach(i int, condition string, holds func(t *tensor.Tensor, at int) bool) {
	v := n.operand(i)
	if v == nil || v.Const == nil {
		n.assume("values", i, condition)
		return
	}
	if !v.DType.IsFloat() && !v.DType.IsInteger() {
		return
	}
	for at := range v.Const.Len() {
		if !holds(v.Const, at) {
			n.require(false, "values", "Change the constant",
				"%q must be %s, but element %d is %v", n.Input[i], condition, at, v.Const.Float(at))
			return
		}
	}
}
