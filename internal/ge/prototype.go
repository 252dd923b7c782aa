package ge

import (
	_ "embed"
	"encoding/json"
	"slices"
	"strings"

	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/internal/soc"
	"github.com/belay/belay/tensor"
)

// Prototype is an operator's signature, as CANN 8.1 declares it.
type Prototype struct {
	Inputs, Outputs Ports
	Attributes      []Attribute
}

// Ports are an operator's inputs or its outputs. At most one is repeated.
type Ports []Port

// Port is an input or an output of an operator.
type Port struct {
	Name               string
	Optional, Repeated bool
	Types              soc.TypeSet
}

// Attribute is a parameter of an operator.
type Attribute struct {
	Name     string
	Kind     Kind
	Required bool
	Default  any
	Unlisted bool // in CANN 8.1's prototype, so written only where it is set
}

// Kind is the type of an attribute, by GE's name for it.
type Kind string

// The kinds, with the Go types that their values have in Attrs.
const (
	Int         Kind = "Int"         // int, or tensor.DType where it names one
	Float       Kind = "Float"       // float32
	Bool        Kind = "Bool"        // bool
	String      Kind = "String"      // string
	Type        Kind = "Type"        // tensor.DType
	ListInt     Kind = "ListInt"     // []int
	ListListInt Kind = "ListListInt" // [][]int
	Tensor      Kind = "Tensor"      // only on nodes that are not an Op, such as Const
)

// Attribute returns the attribute that has the name, or nil.
func (p *Prototype) Attribute(name string) *Attribute {
	if at := slices.IndexFunc(p.Attributes, func(a Attribute) bool { return a.Name == name }); at >= 0 {
		return &p.Attributes[at]
	}
	return nil
}

// InPlace reports whether the operator writes to its first operand, and returns it as its result.
func (p *Prototype) InPlace() bool {
	return len(p.Inputs) > 1 && len(p.Outputs) == 1 && p.Inputs[0].Name == p.Outputs[0].Name
}

// Spread returns the index of the port for each slot of a node that has count operands or results.
// A repeated port takes all that the others leave; optional ports have a slot even beyond count.
func (ports Ports) Spread(count int) []int {
	slots := make([]int, 0, max(len(ports), count))
	for i, port := range ports {
		for range ports.slots(port, count) {
			slots = append(slots, i)
		}
	}
	return slots
}

// slots returns how many slots one of the ports has, on a node with count operands or results.
func (ports Ports) slots(port Port, count int) int {
	if port.Repeated {
		return max(count-len(ports)+1, 0)
	}
	return 1
}

// PrototypeOf returns the prototype of an operator that belay knows, or nil.
func PrototypeOf(operator string) *Prototype { return prototypes(operator) }

//go:embed prototypes.txt
var prototypeTable string

var prototypes = soc.ByOperator(prototypeTable, func(rows [][]string) *Prototype {
	row := rows[0]
	p := &Prototype{Inputs: parsePorts(row[1]), Outputs: parsePorts(row[2])}
	for field := range strings.FieldsSeq(row[3]) {
		name, rest, _ := strings.Cut(field, ":")
		kind, text, optional := strings.Cut(rest, "=")
		a := Attribute{Kind: Kind(kind), Required: !optional}
		a.Name, a.Unlisted = strings.CutPrefix(name, "+")
		if optional {
			a.Default = a.Kind.Parse(text)
		}
		p.Attributes = append(p.Attributes, a)
	}
	return p
})

func parsePorts(cell string) Ports {
	var ports Ports
	for field := range strings.FieldsSeq(cell) {
		name, types, _ := strings.Cut(field, ":")
		ports = append(ports, Port{
			Name: strings.TrimRight(name, "?*"), Types: soc.TypeSet(types),
			Optional: strings.HasSuffix(name, "?"), Repeated: strings.HasSuffix(name, "*"),
		})
	}
	return ports
}

// Parse returns the value of this kind that is written in JSON; a Type is a number. It aborts on other text.
func (k Kind) Parse(text string) any {
	switch k {
	case Int:
		return fromJSON[int](text)
	case Float:
		return fromJSON[float32](text)
	case Bool:
		return fromJSON[bool](text)
	case String:
		return fromJSON[string](text)
	case Type:
		return InAttributes.DType(fromJSON[int](text))
	case ListInt:
		return fromJSON[[]int](text)
	case ListListInt:
		return fromJSON[[][]int](text)
	}
	return nil
}

func fromJSON[T any](text string) (value T) {
	err := json.Unmarshal([]byte(text), &value)
	ir.Require(err == nil, "%s is not a value of type %T", text, value)
	return value
}

// settle returns value in the Go type of the kind, or nil if it is of another kind.
func (k Kind) settle(value any) any {
	var is Kind
	switch v := value.(type) {
	case int:
		is = Int
	case float32:
		is = Float
	case float64:
		is, value = Float, float32(v)
	case bool:
		is = Bool
	case string:
		is = String
	case []int:
		is = ListInt
	case [][]int:
		is = ListListInt
	case tensor.DType:
		number, known := InAttributes.Number(v)
		if known && k == Int {
			return number
		} else if known {
			is = Type
		}
	}
	if is != k {
		return nil
	}
	return value
}
