package ir

import (
	"encoding/binary"
	"strconv"

	"github.com/belay/belay/tensor"
)

// maxTextDepth is the limit on the nesting of bodies in a text.
const maxTextDepth = 256

// Parser reads what a Printer writes. The types of results and of bodies' parameters may be left out,
// as they are inferred anew. Comments are as in Go.
type Parser struct {
	Dialect   []Op     // each operator, with no attributes set
	Constants [][]byte // the elements of those that the text refers to; the graph shares them
}

// Parse returns the graph that text describes.
func (o Parser) Parse(text string) (*Graph, error) {
	return Build(func(b *Builder) {
		p := &parser{reader: newReader(text), constants: o.Constants, dialect: map[string]Op{},
			values: map[string]*Value{}}
		for _, op := range o.Dialect {
			p.dialect[op.Name()] = op
		}
		p.graph(b)
	})
}

type parser struct {
	*reader
	constants [][]byte
	dialect   map[string]Op
	values    map[string]*Value
}

// definition is the place where a value gets its label.
type definition struct {
	label, name string
	declared    *Type
}

func (p *parser) graph(b *Builder) {
	p.expect("graph")
	for _, d := range p.parameters() {
		p.require(d.declared != nil, "input %s has no type", d.label)
		p.bind(b, d, b.Input(d.name, *d.declared))
	}
	names, results := p.block(b)
	p.require(p.peek() == "", "found %s after the graph", p.peek())
	for i, v := range results {
		b.Output(names[i], v)
	}
}

func (p *parser) parameters() (all []definition) {
	p.expect("(")
	p.list(")", func() { all = append(all, p.definition()) })
	return all
}

func (p *parser) label() (label, name string) {
	p.expect("%")
	switch label = p.peek(); {
	case isIdentifier(label):
		name = p.next()
	case label[0] == '"':
		name = parsed(p.reader, strconv.Unquote)
	default:
		p.unsigned(63)
	}
	if p.accept("#") {
		label += "#" + p.next()
	}
	return "%" + label, name
}

func (p *parser) definition() definition {
	var d definition
	if d.label, d.name = p.label(); p.accept(":") {
		d.declared = new(p.valueType())
	}
	return d
}

func (p *parser) bind(b *Builder, d definition, v *Value) {
	p.values[d.label] = b.Name(v, d.name)
}

func (p *parser) block(b *Builder) (names []string, results []*Value) {
	p.expect("{")
	for !p.accept("return") {
		if p.accept("const") {
			d := p.definition()
			p.expect("=")
			p.bind(b, d, p.literal())
		} else {
			p.node(b)
		}
	}
	p.list("}", func() {
		name, err := strconv.Unquote(p.peek())
		if err == nil {
			p.next()
			p.expect(":")
		}
		names, results = append(names, name), append(results, p.value(b))
	})
	return names, results
}

func (p *parser) node(b *Builder) {
	var defined []definition
	p.list("=", func() { defined = append(defined, p.definition()) })
	name := p.next()
	p.require(p.dialect[name] != nil, "%s is no operator", name)
	op := p.attributes(p.dialect[name])
	var inputs []*Value
	p.expect("(")
	p.list(")", func() {
		if inputs = append(inputs, nil); !p.accept("_") {
			inputs[len(inputs)-1] = p.value(b)
		}
	})
	if b.Origin = (Origin{}); p.accept("from") {
		b.Origin = Origin{parsed(p.reader, strconv.Unquote), parsed(p.reader, strconv.Unquote), int(p.integer(32))}
	}
	results := p.apply(b, op, inputs)
	p.require(len(results) == len(defined), "%s has %d results, not %d", name, len(results), len(defined))
	for i, d := range defined {
		p.require(d.declared == nil || d.declared.Admits(results[i].Type), "%s is %v, not %v",
			d.label, results[i].Type, d.declared)
		p.bind(b, d, results[i])
	}
	b.Origin = Origin{}
}

func (p *parser) apply(b *Builder, op Op, inputs []*Value) []*Value {
	var bodies []BodyFunc
	for p.peek() == "(" {
		bodies = append(bodies, p.body())
	}
	if len(bodies) == 0 {
		return b.Emit(op, inputs...)
	}
	structured, ok := op.(Structured)
	p.require(ok, "%s has no bodies", op.Name())
	end := p.at
	results := b.Control(structured, inputs, bodies...)
	p.at = end
	return results
}

// body steps over a body, and returns a function that comes back to it.
func (p *parser) body() BodyFunc {
	params, start := p.parameters(), p.at
	p.expect("{")
	for depth := 1; depth > 0; {
		switch p.next() {
		case "{":
			depth++
			p.require(depth <= maxTextDepth, "bodies nest past the limit of %d", maxTextDepth)
		case "}":
			depth--
		}
	}
	return func(b *Builder, args []*Value) []*Value {
		p.at = start
		p.require(len(args) == len(params), "the body has %d parameters, want %d", len(params), len(args))
		for i, d := range params {
			p.bind(b, d, args[i])
		}
		_, results := p.block(b)
		return results
	}
}

func (p *parser) value(b *Builder) *Value {
	if p.peek() != "%" {
		return p.literal()
	}
	label, _ := p.label()
	v := p.values[label]
	p.require(v != nil && b.Sees(v), "%s is not defined here", label)
	return v
}

func (p *parser) literal() *Value {
	t := p.valueType()
	shape, static := t.Static()
	p.require(static, "a constant cannot be %v", t)
	var data []byte
	var texts []string
	if p.accept("@") {
		index := p.unsigned(31)
		p.require(index < uint64(len(p.constants)), "there is no constant @%d", index)
		data = p.constants[index]
	} else {
		p.require(spellable(t.DType), "the elements of %v cannot be written out", t)
		p.expect("{")
		p.list("}", func() {
			if t.DType == tensor.String {
				texts = append(texts, parsed(p.reader, strconv.Unquote))
			} else {
				data = append(data, p.element(t.DType)...)
			}
		})
	}
	if t.DType == tensor.String {
		p.require(t.Count().Is(len(texts)), "%d strings do not fill %v", len(texts), t)
		return Const(tensor.Of(texts, shape...))
	}
	constant, err := tensor.FromBytes(t.DType, data, shape...)
	p.require(err == nil, "%v", err)
	return Const(constant)
}

// element reads a number, and returns its bytes.
func (p *parser) element(dtype tensor.DType) []byte {
	var bits uint64
	switch {
	case dtype.IsFloat():
		return tensor.FromFloats(dtype, []float64{p.float(floatWidth(dtype))}).Bytes()
	case dtype.IsSigned():
		bits = uint64(p.integer(dtype.Bits()))
	case dtype == tensor.Bool:
		bits = p.unsigned(1)
	default:
		bits = p.unsigned(dtype.Bits())
	}
	return binary.LittleEndian.AppendUint64(nil, bits)[:dtype.Size()]
}
