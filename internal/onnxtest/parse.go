package onnxtest

import (
	"strconv"
	"strings"
	"testing"
	"text/scanner"

	"github.com/belay/belay/internal/onnxpb"
	"github.com/belay/belay/tensor"
)

// Model parses a graph and the functions after it, in a dialect of ONNX's own text form:
//
//	(float32[n,3] x) => (y) <float32[3] w = {1, 2, 3}> {
//	  [scale] a = Mul(x, w)
//	  y = local.F<axis = 1, body = () => (a) {}>(a, "")
//	}
//	F (p, q) => (r) { r = Softmax<axis = @axis>(p) }
//
// A weight with one element repeats it. Functions are in the domain "local".
func Model(t testing.TB, opset int, text string) *onnxpb.ModelProto {
	t.Helper()
	p := &parser{t: t}
	p.Init(strings.NewReader(text))
	p.next()
	opsets := []*onnxpb.OperatorSetIdProto{{Version: new(int64(opset))}, {Domain: new("local"), Version: new(int64(1))}}
	m := &onnxpb.ModelProto{IrVersion: new(int64(10)), Graph: p.graph(), OpsetImport: opsets}
	for p.token != "" {
		name, g := p.next(), p.graph()
		f := &onnxpb.FunctionProto{Name: &name, Domain: new("local"), Node: g.Node, OpsetImport: opsets}
		for _, v := range g.Input {
			f.Input = append(f.Input, v.GetName())
		}
		for _, v := range g.Output {
			f.Output = append(f.Output, v.GetName())
		}
		m.Functions = append(m.Functions, f)
	}
	return m
}

type parser struct {
	scanner.Scanner
	t     testing.TB
	token string
}

// next returns the current token, and moves on.
func (p *parser) next() string {
	token := p.token
	p.Scan()
	if p.token = p.TokenText(); p.token == "-" {
		p.Scan()
		p.token += p.TokenText()
	}
	return token
}

func (p *parser) accept(token string) bool { return p.token == token && p.next() == token }

func (p *parser) expect(tokens ...string) {
	for _, token := range tokens {
		if !p.accept(token) {
			p.t.Fatalf("%v: found %q, want %q", p.Position, p.token, token)
		}
	}
}

func (p *parser) until(end string, item func()) {
	for !p.accept(end) {
		if p.token == "" {
			p.expect(end)
		}
		item()
		p.accept(",")
	}
}

func (p *parser) name() string { return strings.Trim(p.next(), `"`) }

func (p *parser) number() float64 {
	x, err := strconv.ParseFloat(p.next(), 64)
	if err != nil {
		p.t.Fatalf("%v: %v", p.Position, err)
	}
	return x
}

func (p *parser) graph() *onnxpb.GraphProto {
	g := &onnxpb.GraphProto{Name: new("g")}
	p.expect("(")
	p.until(")", func() { g.Input = append(g.Input, p.value()) })
	p.expect("=", ">", "(")
	p.until(")", func() { g.Output = append(g.Output, p.value()) })
	if p.accept("<") {
		p.until(">", func() {
			if v := p.value(); p.accept("=") {
				g.Initializer = append(g.Initializer, p.tensor(v))
			} else {
				g.ValueInfo = append(g.ValueInfo, v)
			}
		})
	}
	p.expect("{")
	p.until("}", func() { g.Node = append(g.Node, p.node()) })
	return g
}

func (p *parser) value() *onnxpb.ValueInfoProto {
	first := p.name()
	if !p.accept("[") {
		return &onnxpb.ValueInfoProto{Name: &first}
	}
	var dtype tensor.DType
	if err := dtype.UnmarshalText([]byte(first)); err != nil {
		p.t.Fatal(err)
	}
	t := &onnxpb.TypeProto_Tensor{ElemType: new(int32(dtype)), Shape: &onnxpb.TensorShapeProto{}}
	p.until("]", func() {
		d, text := &onnxpb.TensorShapeProto_Dimension{}, p.next()
		if size, err := strconv.ParseInt(text, 10, 64); err == nil {
			d.Value = &onnxpb.TensorShapeProto_Dimension_DimValue{DimValue: size}
		} else {
			d.Value = &onnxpb.TensorShapeProto_Dimension_DimParam{DimParam: text}
		}
		t.Shape.Dim = append(t.Shape.Dim, d)
	})
	return valueInfo(p.name(), dtype, t.GetShape())
}

func (p *parser) tensor(v *onnxpb.ValueInfoProto) *onnxpb.TensorProto {
	var elements []float64
	p.expect("{")
	p.until("}", func() { elements = append(elements, p.number()) })
	var shape []int
	count := 1
	for _, d := range v.GetType().GetTensorType().GetShape().GetDim() {
		shape, count = append(shape, int(d.GetDimValue())), count*int(d.GetDimValue())
	}
	for len(elements) < count {
		elements = append(elements, elements[0])
	}
	t := tensor.FromFloats(tensor.DType(v.GetType().GetTensorType().GetElemType()), elements, shape...)
	return onnxpb.NewTensor(v.GetName(), t.DType(), shape, t.Bytes(), nil)
}

func (p *parser) node() *onnxpb.NodeProto {
	n := &onnxpb.NodeProto{}
	if p.accept("[") {
		n.Name = new(p.name())
		p.expect("]")
	}
	p.until("=", func() { n.Output = append(n.Output, p.name()) })
	if n.OpType = new(p.name()); p.accept(".") {
		n.Domain, n.OpType = n.OpType, new(p.name())
	}
	if p.accept("<") {
		p.until(">", func() { n.Attribute = append(n.Attribute, p.attribute()) })
	}
	p.expect("(")
	p.until(")", func() { n.Input = append(n.Input, p.name()) })
	return n
}

func (p *parser) attribute() *onnxpb.AttributeProto {
	a := &onnxpb.AttributeProto{Name: new(p.name())}
	p.expect("=")
	kind := onnxpb.AttributeProto_INT
	switch {
	case p.accept("@"):
		a.RefAttrName = new(p.name())
	case p.token == "(":
		kind, a.G = onnxpb.AttributeProto_GRAPH, p.graph()
	case p.accept("["):
		kind = onnxpb.AttributeProto_INTS
		p.until("]", func() {
			if p.token[0] == '"' {
				kind, a.Strings = onnxpb.AttributeProto_STRINGS, append(a.Strings, []byte(p.name()))
			} else if strings.Contains(p.token, ".") {
				kind, a.Floats = onnxpb.AttributeProto_FLOATS, append(a.Floats, float32(p.number()))
			} else {
				a.Ints = append(a.Ints, int64(p.number()))
			}
		})
	case p.token[0] == '"':
		kind, a.S = onnxpb.AttributeProto_STRING, []byte(p.name())
	case p.token[0] > '9':
		v := p.value()
		p.expect("=")
		kind, a.T = onnxpb.AttributeProto_TENSOR, p.tensor(v)
	case strings.Contains(p.token, "."):
		kind, a.F = onnxpb.AttributeProto_FLOAT, new(float32(p.number()))
	default:
		a.I = new(int64(p.number()))
	}
	a.Type = &kind
	return a
}
