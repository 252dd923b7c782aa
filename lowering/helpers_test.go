package lowering_test

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	"github.com/belay/belay/cpu_fallback"
	"github.com/belay/belay/internal/air"
	"github.com/belay/belay/internal/fault"
	"github.com/belay/belay/internal/ge"
	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/internal/irtest"
	"github.com/belay/belay/internal/soc"
	"github.com/belay/belay/lowering"
	"github.com/belay/belay/tensor"
)

const (
	a2        = "Ascend910B1"
	inference = "Ascend310P3"
)

func options(t testing.TB, name string, precision lowering.Precision, keep ...string) lowering.Options {
	t.Helper()
	chip, err := soc.Lookup(name)
	if err != nil {
		t.Fatal(err)
	}
	return lowering.Options{Chip: chip, Precision: precision, Keep: keep, Fold: cpu_fallback.Fold}
}

func lower(t testing.TB, g *ir.Graph, opts lowering.Options) *lowering.Result {
	t.Helper()
	result, err := lowering.Lower(g, opts)
	if err != nil {
		t.Fatalf("%v\n%v", err, g)
	}
	for _, part := range result.Parts {
		if err := ir.Verify(part.Graph); err != nil {
			t.Fatal(err)
		}
		part.Graph.Walk(func(n *ir.Node) {
			if part.Device && ge.EngineFor(opts.Chip, n) == soc.None {
				t.Errorf("%v cannot run %s in\n%v", opts.Chip, n.Op.Name(), part.Graph)
			}
		})
	}
	return result
}

func evaluate(t testing.TB, g *ir.Graph, saturate bool, inputs []tensor.Value) ([]tensor.Value, error) {
	t.Helper()
	engine, err := cpu_fallback.New(g, cpu_fallback.Options{Threads: 1, Saturate: saturate})
	if err != nil {
		return nil, err
	}
	defer engine.Close()
	outputs, err := engine.Run(t.Context(), inputs)
	if crash, ok := errors.AsType[*fault.Panic](err); ok {
		t.Fatalf("%v\n%s", err, crash.Stack)
	}
	return outputs, err
}

// shipped returns the core graph that the simulator makes of a device part's file.
func shipped(t testing.TB, g *ir.Graph) *ir.Graph {
	t.Helper()
	data, weights, err := air.Encode(g, air.Options{})
	if err != nil {
		t.Fatal(err)
	}
	decoded, err := air.Decode(data, weights.Read)
	if err != nil {
		t.Fatalf("%v\n%v", err, g)
	}
	core, err := ge.ToCore(decoded)
	if err != nil {
		t.Fatal(err)
	}
	return core
}

// simulate runs the parts in turn.
func simulate(t testing.TB, result *lowering.Result, chip *soc.Chip, inputs []tensor.Value) ([]tensor.Value, error) {
	t.Helper()
	slots := map[int]tensor.Value{}
	for i, v := range inputs {
		slots[i] = v
	}
	read := func(numbers []int) (values []tensor.Value) {
		for _, slot := range numbers {
			if slots[slot] == nil {
				t.Fatalf("slot %d is read before it is written", slot)
			}
			values = append(values, slots[slot])
		}
		return values
	}
	for _, part := range result.Parts {
		g := part.Graph
		if part.Device {
			g = shipped(t, g)
		}
		outputs, err := evaluate(t, g, part.Device && chip.Saturates(), read(part.Inputs))
		if err != nil {
			return nil, fmt.Errorf("%w\n%v", err, part.Graph)
		}
		for i, slot := range part.Outputs {
			slots[slot] = outputs[i]
		}
	}
	return read(result.Outputs), nil
}

func requireSameBits(t testing.TB, got, want []tensor.Value, context any) {
	t.Helper()
	for i := range want {
		if g, w := got[i].(*tensor.Tensor), want[i].(*tensor.Tensor); !g.Equal(w) {
			t.Fatalf("output %d is %v %v,\nwant %v %v\n%v", i, g, elements(g), w, elements(w), context)
		}
	}
}

func elements(t *tensor.Tensor) (values []float64) {
	for i := range min(t.Len(), 48) {
		if t.DType() != tensor.String {
			values = append(values, t.Float(i))
		}
	}
	return values
}

// operand matches a tensor in a snippet.
var operand = regexp.MustCompile(`([$#]?)\b((?:b?float|u?int)\d+|bool|string)\[([\d,]*)\](\{[^}]*\})?`)

// snippet makes a graph and its inputs of lines in the text form, or of one operator with its operands.
// Each node is named after its first result. A tensor is written as:
//
//	float32[2,3]     an input, of random elements
//	#float32[2,3]    a constant, of random elements
//	int64[2]{1,2}    a constant
//	$int64[2]{1,2}   an input, with those elements
//
// With open set, the graph does not know the random inputs' sizes.
func snippet(t testing.TB, text string, open bool, random *rand.Rand) (*ir.Graph, []tensor.Value) {
	t.Helper()
	if !strings.Contains(text, "return") {
		results, call, several := strings.Cut(text, " = ")
		if !several {
			results, call = "%y", text
		}
		text = fmt.Sprintf("%s = %s\nreturn %s", results, call, results)
	}
	var inputs []tensor.Value
	var declared []string
	text = operand.ReplaceAllStringFunc(text, func(match string) string {
		m := operand.FindStringSubmatch(match)
		mark, dtype, sizes, given := m[1], m[2], m[3], m[4]
		if mark == "" && given != "" {
			return match
		}
		var value *tensor.Tensor
		if given != "" {
			value = irtest.Parse(t, "graph() { return "+match[1:]+" }").Outputs[0].Const
		} else {
			value = randomTensor(random,
				irtest.Parse(t, "graph(%x: "+dtype+"["+sizes+"]) { return %x }").Inputs[0].Type)
		}
		if mark == "#" {
			return literal(value)
		}
		if open && given == "" {
			sizes = regexp.MustCompile(`\d+`).ReplaceAllString(sizes, "n$0")
		}
		inputs, declared = append(inputs, value), append(declared, fmt.Sprintf("%%in%d: %s[%s]",
			len(inputs), dtype, sizes))
		return fmt.Sprintf("%%in%d", len(inputs)-1)
	})
	g := irtest.Parse(t, "graph("+strings.Join(declared, ", ")+") {\n"+text+"\n}")
	g.Walk(func(n *ir.Node) { n.Origin = ir.Origin{Name: n.Outputs[0].Name, Type: n.Op.Name()} })
	return g, inputs
}

func literal(t *tensor.Tensor) string {
	texts := make([]string, t.Len())
	for i := range texts {
		if texts[i] = fmt.Sprint(t.Float(i)); !t.DType().IsFloat() {
			texts[i] = fmt.Sprint(t.Int(i))
		}
	}
	return t.String() + "{" + strings.Join(texts, ",") + "}"
}

// randomTensor draws integers from their whole range, and floats of which a few may be special.
func randomTensor(random *rand.Rand, t ir.Type) *tensor.Tensor {
	sizes, _ := t.Static()
	drawn := tensor.New(t.DType, sizes...)
	if !t.DType.IsFloat() {
		for i := range drawn.Bytes() {
			if drawn.Bytes()[i] = byte(random.Uint32()); t.DType == tensor.Bool {
				drawn.Bytes()[i] &= 1
			}
		}
		return drawn
	}
	specials := []float64{0, math.Copysign(0, -1), 1, 1, 60000, math.Inf(1), math.Inf(-1), math.NaN()}
	specials = specials[:4+4*random.IntN(2)]
	values := make([]float64, drawn.Len())
	for i := range values {
		if values[i] = 2 * random.NormFloat64(); random.IntN(len(values)) < 3 && len(values) > 1 {
			values[i] = specials[random.IntN(len(specials))]
		}
	}
	return tensor.FromFloats(t.DType, values, sizes...)
}

func seeded(seed uint64) *rand.Rand { return rand.New(rand.NewPCG(seed, 1)) }
