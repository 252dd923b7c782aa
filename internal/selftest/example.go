package selftest

import (
	"embed"
	"fmt"
	"math/rand/v2"
	"path"
	"regexp"
	"strconv"
	"strings"

	"github.com/belay/belay/internal/ge"
	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/tensor"
)

// An example is a node in the IR's text form, on a line and the indented ones after it:
//
//	types float16 float32
//	Add(in T[2]{1,2}, T[]{10}) -> T[2]{11,12}
//
// It is made once for each of the types last listed, which T stands for. An operand marked "in" is an input of the
// graph, which leaves open a size written as 2?. Any other is a constant. One without elements has random ones. Nodes
// that prepare operands come first, each ending in a semicolon. After "->" are the first results, exactly, and after
// "~>" to eight digits. They follow from the operator's definition, never from a run of belay.
//
//go:embed examples/*.txt
var exampleFiles embed.FS

// foreignFile holds the operators that belay does not emit.
const foreignFile = "foreign.txt"

// Example is a graph that applies one GE operator, with its inputs and what its definition says of the results.
type Example struct {
	Operator string
	DType    tensor.DType
	Place    string // as in network.txt:12
	Emitted  bool   // belay's own programs may have the operator
	Frames   bool   // its loop is to be written as a frame

	Graph  *ir.Graph
	Inputs []tensor.Value
	Stated []*tensor.Tensor // for the first results, or none
	Exact  bool             // Stated is not rounded
}

// Examples returns them all.
func Examples() ([]Example, error) {
	files, err := exampleFiles.ReadDir("examples")
	var all []Example
	for _, file := range files {
		text, err := exampleFiles.ReadFile(path.Join("examples", file.Name()))
		if err != nil {
			return nil, err
		}
		examples, err := parseFile(file.Name(), string(text))
		if err != nil {
			return nil, err
		}
		all = append(all, examples...)
	}
	return all, err
}

var (
	entry       = regexp.MustCompile(`(?m)^[^#\s].*(\n +.*)*`)
	typeVar     = regexp.MustCompile(`\bT\b`)
	arrow       = regexp.MustCompile(`[-~]>`)
	operand     = regexp.MustCompile(`(in )?(\w+\[[\d,?]*\])(\{[^}]*\})?`)
	openSize    = regexp.MustCompile(`\d+\?`)
	appliedName = regexp.MustCompile(`(?s)^(.*;)?\s*((\w+).*)`)
)

func parseFile(name, text string) (all []Example, err error) {
	var types []string
	for _, span := range entry.FindAllStringIndex(text, -1) {
		source := text[span[0]:span[1]]
		if list, ok := strings.CutPrefix(source, "types "); ok {
			types = strings.Fields(list)
			continue
		}
		line := 1 + strings.Count(text[:span[0]], "\n")
		for _, dtype := range types {
			e := Example{Place: name + ":" + strconv.Itoa(line), Emitted: name != foreignFile}
			if err = e.DType.UnmarshalText([]byte(dtype)); err == nil {
				err = e.parse(typeVar.ReplaceAllString(source, dtype))
			}
			if err != nil {
				return nil, fmt.Errorf("%s, in %s: %w", e.Place, dtype, err)
			}
			if all = append(all, e); e.Operator == "While" {
				e.Frames = true
				all = append(all, e)
			}
		}
	}
	return all, nil
}

func (e *Example) parse(source string) (err error) {
	if at := arrow.FindStringIndex(source); at != nil {
		e.Exact = source[at[0]] == '-'
		if e.Stated, err = literals(source[at[1]:]); err != nil {
			return err
		}
		source = source[:at[0]]
	}
	parser := ir.Parser{Dialect: []ir.Op{ge.If{}, ge.While{}, ge.Fail{}}}
	for _, operator := range ge.Operators() {
		parser.Dialect = append(parser.Dialect, ge.Op{Type: operator})
	}
	parameters, source, err := e.liftOperands(source, &parser)
	if err != nil {
		return err
	}
	parts := appliedName.FindStringSubmatch(source)
	e.Operator = parts[3]
	count := max(len(e.Stated), 1)
	if prototype := ge.PrototypeOf(e.Operator); prototype != nil {
		count = max(count, len(prototype.Outputs))
	}
	var results, returned []string
	for i := range count {
		results = append(results, fmt.Sprintf("%%y%d", i))
		if i < len(e.Stated) || i == 0 {
			returned = append(returned, fmt.Sprintf(`"y%d": %%y%[1]d`, i))
		}
	}
	e.Graph, err = parser.Parse(fmt.Sprintf("graph(%s) { %s %s = %s return %s }", strings.Join(parameters, ", "),
		strings.ReplaceAll(parts[1], ";", ""), strings.Join(results, ", "), parts[2], strings.Join(returned, ", ")))
	return err
}

// liftOperands replaces the operands that are marked "in" by parameters, and gives random ones their elements.
func (e *Example) liftOperands(source string, parser *ir.Parser) (parameters []string, lifted string, err error) {
	random := rand.New(rand.NewPCG(1, 2))
	isProbe := e.Stated == nil
	lifted = operand.ReplaceAllStringFunc(source, func(text string) string {
		match := operand.FindStringSubmatch(text)
		isInput, declared, elements := match[1] != "", match[2], match[3]
		var value *tensor.Tensor
		switch {
		case err != nil || !isInput && (elements != "" || !isProbe):
			return text
		case elements == "":
			value, err = randomTensor(declared, random)
		default:
			var values []*tensor.Tensor
			if values, err = literals(strings.ReplaceAll(declared, "?", "") + elements); err == nil {
				value = values[0]
			}
		}
		switch {
		case err != nil:
			return text
		case !isInput:
			parser.Constants = append(parser.Constants, value.Bytes())
			return fmt.Sprintf("%s@%d", declared, len(parser.Constants)-1)
		}
		name := fmt.Sprintf("%%x%d", len(e.Inputs))
		parameters = append(parameters, name+": "+openSize.ReplaceAllString(declared, "?"))
		e.Inputs = append(e.Inputs, value)
		return name
	})
	return parameters, lifted, err
}

// literals reads a list of constants.
func literals(text string) ([]*tensor.Tensor, error) {
	g, err := ir.Parser{}.Parse("graph() { return " + text + " }")
	if err != nil {
		return nil, err
	}
	values := make([]*tensor.Tensor, len(g.Outputs))
	for i, v := range g.Outputs {
		values[i] = v.Const
	}
	return values, nil
}

// randomTensor returns a tensor of a type such as float16[2,3], with elements between -1 and 1.
func randomTensor(declared string, random *rand.Rand) (*tensor.Tensor, error) {
	var t ir.Type
	if err := t.UnmarshalText([]byte(declared)); err != nil {
		return nil, err
	}
	shape, _ := t.Static()
	count, err := tensor.Count(shape)
	if err != nil {
		return nil, err
	}
	values := make([]float64, count)
	for i := range values {
		values[i] = 2*random.Float64() - 1
	}
	return tensor.FromFloats(t.DType, values, shape...), nil
}
