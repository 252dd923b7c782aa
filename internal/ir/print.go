package ir

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"

	"github.com/belay/belay/tensor"
)

// maxInline is the number of elements up to which a constant is written out.
const maxInline = 16

// String gives the text form, without origins.
func (g *Graph) String() string {
	text, _ := Printer{}.Print(g)
	return text
}

// Printer writes the text form, which a Parser reads:
//
//	graph(%x: float32[batch,3]) {
//	  const %w = float32[3,64]@0
//	  %y: float32[batch,64] = MatMul<Result=float32>(%x, %w, _) from "dense" "Gemm" 17
//	  %0: float32[batch,64] = If(%c) () {
//	    return %y
//	  } () {
//	    %1: float32[batch,64] = Mul(%y, float32[]{0.5})
//	    return %1
//	  }
//	  return "out": %0
//	}
//
// A value with no name has a number, and #2 tells apart those with one name. An absent operand is _.
// A body names the outer values that it captures. A large constant refers to a list kept beside the text.
type Printer struct{ Origins bool }

// Print returns g's text and the constants that it refers to.
func (o Printer) Print(g *Graph) (text string, constants []*tensor.Tensor) {
	p := &printer{Printer: o, labels: map[*Value]string{}, taken: map[string]int{}, stored: map[*tensor.Tensor]int{}}
	header := "graph" + p.parameters(g.Inputs) + " {\n"
	p.block(g, "  ")
	return header + p.declared.String() + p.code.String() + "}\n", p.constants
}

type printer struct {
	Printer
	declared, code strings.Builder
	labels         map[*Value]string
	taken          map[string]int
	stored         map[*tensor.Tensor]int
	constants      []*tensor.Tensor
}

func (p *printer) block(g *Graph, indent string) {
	for _, n := range g.Nodes {
		p.node(n, indent)
	}
	results := make([]string, len(g.Outputs))
	for i, v := range g.Outputs {
		if results[i] = p.operand(v); g.OutputNames[i] != "" {
			results[i] = strconv.Quote(g.OutputNames[i]) + ": " + results[i]
		}
	}
	p.code.WriteString(indent + strings.TrimSpace("return "+strings.Join(results, ", ")) + "\n")
}

func (p *printer) node(n *Node, indent string) {
	operands := make([]string, len(n.Inputs))
	for i, v := range n.Inputs {
		operands[i] = p.operand(v)
	}
	fmt.Fprintf(&p.code, "%s%s= %s(%s)", indent, strings.TrimLeft(p.definitions(n.Outputs)+" ", " "),
		Describe(n.Op), strings.Join(operands, ", "))
	if p.Origins && n.Origin != (Origin{}) {
		fmt.Fprintf(&p.code, " from %q %q %d", n.Origin.Name, n.Origin.Type, n.Origin.Opset)
	}
	for _, body := range n.Bodies {
		for i, outer := range body.Captures {
			p.labels[body.Inputs[len(body.Parameters())+i]] = p.operand(outer)
		}
		p.code.WriteString(" " + p.parameters(body.Parameters()) + " {\n")
		p.block(body.Graph, indent+"  ")
		p.code.WriteString(indent + "}")
	}
	p.code.WriteString("\n")
}

func (p *printer) parameters(values []*Value) string { return "(" + p.definitions(values) + ")" }

func (p *printer) definitions(values []*Value) string {
	texts := make([]string, len(values))
	for i, v := range values {
		texts[i] = p.define(v) + ": " + v.Type.String()
	}
	return strings.Join(texts, ", ")
}

func (p *printer) define(v *Value) string {
	label, earlier := v.Name, p.taken[v.Name]
	p.taken[v.Name]++
	switch {
	case v.Name == "":
		label = strconv.Itoa(earlier)
	case !isIdentifier(v.Name):
		label = strconv.Quote(v.Name)
	}
	if v.Name != "" && earlier > 0 {
		label += "#" + strconv.Itoa(earlier+1)
	}
	p.labels[v] = "%" + label
	return p.labels[v]
}

func isIdentifier(name string) bool {
	for i, r := range name {
		if !isIdentifierRune(r, i) {
			return false
		}
	}
	return true
}

func isIdentifierRune(r rune, position int) bool {
	return r == '_' || unicode.IsLetter(r) || position > 0 && isNameRune(r)
}

func (p *printer) operand(v *Value) string {
	label, known := p.labels[v]
	switch {
	case v == nil:
		return "_"
	case known:
		return label
	case v.Const == nil:
		return "%undefined"
	case v.Name == "":
		return p.literal(v.Const)
	}
	fmt.Fprintf(&p.declared, "  const %s = %s\n", p.define(v), p.literal(v.Const))
	return p.labels[v]
}

func (p *printer) literal(t *tensor.Tensor) string {
	if t.DType() != tensor.String && (t.Len() > maxInline || !spellable(t.DType())) {
		if _, ok := p.stored[t]; !ok {
			p.stored[t] = len(p.constants)
			p.constants = append(p.constants, t)
		}
		return TypeOf(t).String() + "@" + strconv.Itoa(p.stored[t])
	}
	elements := make([]string, t.Len())
	for i := range elements {
		elements[i] = spell(t, i)
	}
	return TypeOf(t).String() + "{" + strings.Join(elements, ", ") + "}"
}

func spellable(dtype tensor.DType) bool {
	return dtype != tensor.Complex64 && dtype != tensor.Complex128 && dtype != tensor.Float8E8M0
}

func spell(t *tensor.Tensor, i int) string {
	switch dtype := t.DType(); {
	case dtype == tensor.String:
		return strconv.Quote(t.Strings()[i])
	case dtype.IsFloat():
		return strconv.FormatFloat(t.Float(i), 'g', -1, floatWidth(dtype))
	case dtype == tensor.Uint64:
		return strconv.FormatUint(uint64(t.Int(i)), 10)
	}
	return strconv.FormatInt(t.Int(i), 10)
}

// floatWidth returns the width of the Go type that holds each value of dtype.
func floatWidth(dtype tensor.DType) int { return max(dtype.Bits(), 32) }
