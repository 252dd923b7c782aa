package onnx

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/belay/belay/internal/fault"
	"github.com/belay/belay/internal/onnxpb"
)

// MaxOpset is the newest opset of the default domain that belay knows.
const MaxOpset = 27

// operator identifies what a node applies.
type operator struct{ domain, name, overload string }

func operatorOf(n *onnxpb.NodeProto) operator {
	return operator{domainName(n.GetDomain()), n.GetOpType(), n.GetOverload()}
}

func domainName(domain string) string {
	if domain == "ai.onnx" {
		return ""
	}
	return domain
}

func modelOpsets(model *onnxpb.ModelProto) map[string]int {
	opsets := map[string]int{}
	if len(model.GetOpsetImport()) == 0 {
		opsets[""] = 1 // files before IR version 3 name none
	}
	addOpsets(opsets, model.GetOpsetImport())
	return opsets
}

func functionOpsets(f *onnxpb.FunctionProto, callers map[string]int) map[string]int {
	opsets := maps.Clone(callers)
	addOpsets(opsets, f.GetOpsetImport())
	return opsets
}

func addOpsets(opsets map[string]int, imports []*onnxpb.OperatorSetIdProto) {
	for _, id := range imports {
		opsets[domainName(id.GetDomain())] = int(id.GetVersion())
	}
}

// definition returns the model's own function for an operator, or nil. It cannot redefine the standard's.
func (im *importer) definition(op operator) *onnxpb.FunctionProto {
	if _, standard := standardRules()[op.name]; standard && op.domain == "" {
		return nil
	}
	return im.functions[op]
}

// Refusal is a node whose operator cannot be imported.
type Refusal struct {
	Node   string `json:"node"`
	Type   string `json:"type"` // with its domain, if that is not the default
	Reason string `json:"reason"`
}

// survey reports, all at once, the operators among nodes and the functions they call that cannot be imported.
func (im *importer) survey(nodes []*onnxpb.NodeProto, opsets map[string]int) error {
	refused, err := im.refusals(nodes, opsets)
	if len(refused) == 0 {
		return err
	}
	return fault.Unsupported("%s", describeRefusals(refused))
}

func (im *importer) refusals(nodes []*onnxpb.NodeProto, opsets map[string]int) (refused []Refusal, err error) {
	type body struct {
		nodes  []*onnxpb.NodeProto
		opsets map[string]int
	}
	called := map[*onnxpb.FunctionProto]bool{}
	for queue := []body{{nodes, opsets}}; len(queue) > 0; queue = queue[1:] {
		opsets := queue[0].opsets
		if opsets[""] > MaxOpset {
			return nil, fault.Unsupported("the model uses opset %d, and the newest that belay knows is %d: "+
				"export it with an older opset, or update belay", opsets[""], MaxOpset)
		}
		walk(queue[0].nodes, func(n *onnxpb.NodeProto) {
			op := operatorOf(n)
			if f := im.definition(op); f != nil {
				if !called[f] {
					called[f], queue = true, append(queue, body{f.GetNode(), functionOpsets(f, opsets)})
				}
			} else if why := whyRefused(op, opsets[op.domain]); why != "" {
				refused = append(refused, Refusal{im.names[n], strings.TrimPrefix(op.domain+"."+op.name, "."), why})
			}
		})
	}
	return refused, nil
}

// Survey returns the nodes that the outputs need and that cannot be imported. If there are any, it also returns
// the tensors at which the rest of the model ends: outputs with which it can be.
func Survey(file *File, outputs []string) (refused []Refusal, cut []string, err error) {
	im := newImporter(file, Limits{})
	if outputs, err = im.chooseOutputs(outputs); err != nil {
		return nil, nil, err
	}
	nodes, _ := neededBy(file.Model.GetGraph().GetNode(), outputs)
	opsets := modelOpsets(file.Model)
	if refused, err = im.refusals(nodes, opsets); len(refused) == 0 {
		return nil, nil, err
	}
	lost, computed := map[string]bool{}, map[string]bool{}
	reach := func(names []string) {
		for _, name := range names {
			if computed[name] {
				cut, computed[name] = append(cut, name), false
			}
		}
	}
	for _, n := range nodes {
		alone := []*onnxpb.NodeProto{n}
		_, reads := neededBy(alone, n.GetOutput())
		names := slices.Sorted(maps.Keys(reads))
		isLost := slices.ContainsFunc(names, func(name string) bool { return lost[name] }) ||
			im.survey(alone, opsets) != nil
		if isLost {
			reach(names)
		}
		for _, name := range n.GetOutput() {
			lost[name], computed[name] = isLost && name != "", !isLost && name != "" && n.GetOpType() != "Constant"
		}
	}
	reach(outputs)
	return refused, cut, nil
}

// expandedSize returns how many nodes there are once functions are expanded.
// It keeps each function's size in known, so a small file that expands without end is found out at once.
func (im *importer) expandedSize(nodes []*onnxpb.NodeProto, known map[*onnxpb.FunctionProto]int) (size int) {
	walk(nodes, func(n *onnxpb.NodeProto) {
		f := im.definition(operatorOf(n))
		if _, seen := known[f]; !seen {
			known[f] = 0 // a function that calls itself is refused later
			known[f] = im.expandedSize(f.GetNode(), known)
		}
		size = min(size+1+known[f], math.MaxInt/4)
	})
	return size
}

func (im *importer) tooManyNodes() error {
	return fault.Unsupported("with functions and bodies expanded, the model is past the limit of %d nodes",
		im.limits.Nodes)
}

func describeRefusals(refused []Refusal) string {
	const shown = 3
	var refusals []string
	users := map[string][]string{}
	for _, r := range refused {
		refusal := fmt.Sprintf("%q: %s", r.Type, r.Reason)
		if users[refusal] = append(users[refusal], r.Node); len(users[refusal]) == 1 {
			refusals = append(refusals, refusal)
		}
	}
	lines := mapEach(refusals, func(refusal string) string {
		nodes := users[refusal]
		where := strings.Join(mapEach(nodes[:min(len(nodes), shown)], func(name string) string {
			return fmt.Sprintf("node %q", name)
		}), ", ")
		if len(nodes) > shown {
			where += fmt.Sprintf(" and %d more", len(nodes)-shown)
		}
		return fmt.Sprintf("%s (%s)", refusal, where)
	})
	if len(lines) == 1 {
		return "unsupported operator " + lines[0]
	}
	return fmt.Sprintf("%d unsupported operators:\n  %s", len(lines), strings.Join(lines, "\n  "))
}

// whyRefused returns why an operator has no rule and what to try, or "" if it has one.
func whyRefused(op operator, opset int) string {
	rule := ruleFor(op)
	switch {
	case rule.apply != nil && op.domain == "" && opset < 1:
		return "the model names no opset for the default domain"
	case rule.apply != nil && op.domain == "" && opset < rule.since:
		return fmt.Sprintf("it is not in opset %d, which the model names; it came in opset %d", opset, rule.since)
	case rule.apply != nil:
		return ""
	case slices.Contains(huaweiDetection, op.name):
		return "it is one of Huawei's detection operators; convert the model with plain atc, " +
			"or choose outputs before it"
	case op.domain == "ai.onnx.ml":
		return "the classical machine-learning operators are not supported; choose outputs before it"
	case strings.HasSuffix(op.domain, ".training"):
		return "training operators are not supported; export the model for inference"
	case op.name == "ImageDecoder":
		return "belay does not decode images inside a model; decode them first, and feed the pixels"
	case op.name == "FlexAttention":
		return "it is a preview; export the model with Attention instead"
	case op.domain == "":
		return fmt.Sprintf("ONNX has no such operator up to opset %d; export the model with standard operators",
			MaxOpset)
	}
	return "belay has no rule for it, and the model no function; export the model with standard operators"
}

// huaweiDetection are operators that Huawei's scripts put at the end of a detector, for atc's own plugins.
var huaweiDetection = []string{
	"BatchMultiClassNMS", "BatchMultiClassNonMaxSuppression", "BoundingBoxDecode", "DecodeBbox", "FSRDetectionOutput",
	"PriorBox", "Proposal", "PSROIPooling", "RoiExtractor", "SSDDetectionOutput", "Yolo", "YoloNms", "YoloPreDetection",
	"YoloV2DetectionOutput", "YoloV3DetectionOutput", "YoloV3DetectionOutputV2", "YoloV5DetectionOutput",
}
