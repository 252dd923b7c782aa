package sim_test

import (
	"context"
	"errors"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/belay/belay/internal/air/airpb"
	"github.com/belay/belay/internal/fault"
	"github.com/belay/belay/internal/program"
	"github.com/belay/belay/sim"
	"github.com/belay/belay/tensor"
)

// descriptorNumbers are the numbers that GE's wire format gives to RefEnter's twelve types, and to bfloat16.
var descriptorNumbers = map[string]int32{
	"float32": 1, "float16": 2, "int8": 3, "uint8": 4, "int16": 5, "uint16": 6, "int32": 7, "int64": 8,
	"uint32": 9, "uint64": 10, "bool": 11, "float64": 12, "bfloat16": 27,
}

var (
	nodeLine   = regexp.MustCompile(`^(\S+) = (\w+)(?:<(.*)>)?\((.*)\)$`)
	tensorText = regexp.MustCompile(`^(\w+)\[([\d,]*)\](?:\{(.*)\})?$`)
)

// handmade writes a .air file without the product's writer. Each line is a node, or "graph NAME":
//
//	x = Data<index=0 float32[2]>()
//	k = Const<value=int32[]{7}>()
//	y = While<@cond @body>(x, other:1, ^first)
//
// A bare type describes the node's ports, @ names a subgraph, and ^ is a control edge.
func handmade(t testing.TB, text string) []byte {
	t.Helper()
	g := &airpb.Graph{Name: "root"}
	model := &airpb.Model{Graphs: []*airpb.Graph{g}}
	for line := range strings.Lines(text) {
		line = strings.TrimSpace(line)
		if name, starts := strings.CutPrefix(line, "graph "); starts {
			g = &airpb.Graph{Name: name}
			model.Graphs = append(model.Graphs, g)
		} else if m := nodeLine.FindStringSubmatch(line); m != nil {
			g.Nodes = append(g.Nodes, handmadeNode(t, m[1], m[2], m[3], m[4]))
		} else if line != "" {
			t.Fatalf("cannot read %q", line)
		}
	}
	data, err := proto.Marshal(model)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func handmadeNode(t testing.TB, name, operator, attributes, edges string) *airpb.Node {
	n, port := &airpb.Node{Name: name, Type: operator}, &airpb.Port{}
	for field := range strings.FieldsSeq(attributes) {
		if key, value, named := strings.Cut(field, "="); named {
			n.Attributes = append(n.Attributes, &airpb.Attribute{Name: key, Value: handmadeValue(t, value)})
		} else if subgraph, ok := strings.CutPrefix(field, "@"); ok {
			n.Subgraphs = append(n.Subgraphs, subgraph)
		} else {
			port = handmadeValue(t, field).GetTensor().GetPort()
			n.Inputs = []*airpb.Port{port}
		}
	}
	for edge := range strings.FieldsSeq(strings.ReplaceAll(edges, ",", " ")) {
		if first, control := strings.CutPrefix(edge, "^"); control {
			edge = first + ":-1"
		} else if !strings.Contains(edge, ":") {
			edge += ":0"
		}
		n.Edges = append(n.Edges, edge)
	}
	outputs, several := map[string]int{
		"NetOutput": 0, "NoOp": 0, "Switch": 2, "Merge": 2, "SwitchN": 3, "While": len(n.Edges),
	}[strings.TrimPrefix(operator, "Ref")]
	if !several {
		outputs = 1
	}
	for range outputs {
		n.Outputs = append(n.Outputs, port)
	}
	return n
}

func handmadeValue(t testing.TB, text string) *airpb.Value {
	if number, err := strconv.ParseInt(text, 10, 64); err == nil {
		return &airpb.Value{Kind: &airpb.Value_Int{Int: number}}
	}
	if text == "true" || text == "false" {
		return &airpb.Value{Kind: &airpb.Value_Bool{Bool: text == "true"}}
	}
	if list, ok := strings.CutPrefix(text, "["); ok {
		ints := numbers[int64](t, strings.TrimSuffix(list, "]"))
		return &airpb.Value{Kind: &airpb.Value_List{List: &airpb.List{Kind: airpb.List_INTS, Ints: ints}}}
	}
	m := tensorText.FindStringSubmatch(text)
	if m == nil {
		return &airpb.Value{Kind: &airpb.Value_Text{Text: []byte(text)}}
	}
	shape := &airpb.Shape{Sizes: numbers[int64](t, m[2])}
	value := &airpb.Tensor{Port: &airpb.Port{Dtype: descriptorNumbers[m[1]], Shape: shape, Layout: "ND"}}
	if m[3] != "" {
		value.Data = literal(t, text).Bytes()
	}
	return &airpb.Value{Kind: &airpb.Value_Tensor{Tensor: value}}
}

func numbers[T int | int64 | float64](t testing.TB, text string) (all []T) {
	for field := range strings.FieldsSeq(strings.ReplaceAll(text, ",", " ")) {
		number, err := strconv.ParseFloat(field, 64)
		if err != nil {
			t.Fatal(err)
		}
		all = append(all, T(number))
	}
	return all
}

// literal reads a tensor such as int32[2]{1,2}.
func literal(t testing.TB, text string) *tensor.Tensor {
	m := tensorText.FindStringSubmatch(text)
	var dtype tensor.DType
	if err := dtype.UnmarshalText([]byte(m[1])); err != nil {
		t.Fatal(err)
	}
	return tensor.FromFloats(dtype, numbers[float64](t, m[3]), numbers[int](t, m[2])...)
}

func simulate(
	ctx context.Context, file []byte, chip string, o sim.Options, inputs ...tensor.Value,
) ([]tensor.Value, error) {
	loaded, err := sim.New(o).Load(ctx, &program.DevicePart{Chip: chip, Air: file})
	if err != nil {
		return nil, err
	}
	outputs, err := loaded.Run(ctx, inputs)
	return outputs, errors.Join(err, loaded.Close())
}

// literals reads tensors that spaces divide.
func literals(t testing.TB, text string) (values []tensor.Value) {
	for field := range strings.FieldsSeq(text) {
		values = append(values, literal(t, field))
	}
	return values
}

func requireOutputs(t *testing.T, graph, chip, inputs, want string) {
	t.Helper()
	got, err := simulate(t.Context(), handmade(t, graph), chip, sim.Options{Threads: 1}, literals(t, inputs)...)
	if err != nil {
		t.Fatalf("on %s: %v", inputs, err)
	}
	expected := literals(t, want)
	if len(got) != len(expected) {
		t.Fatalf("%d outputs, want %s", len(got), want)
	}
	for i, v := range got {
		if output := v.(*tensor.Tensor); !output.Equal(expected[i].(*tensor.Tensor)) {
			var elements []float64
			for k := range output.Len() {
				elements = append(elements, output.Float(k))
			}
			t.Errorf("%s on %s: output %d is %v %v, want %s",
				chip, inputs, i, output, elements, strings.Fields(want)[i])
		}
	}
}

func requireRefusal(t *testing.T, err error, words ...string) {
	t.Helper()
	if !errors.Is(err, fault.ErrInvalid) && !errors.Is(err, fault.ErrUnsupported) {
		t.Fatalf("got %v, want a refusal with %q", err, words)
	}
	for _, word := range words {
		if !strings.Contains(err.Error(), word) {
			t.Errorf("%q lacks %q", err, word)
		}
	}
}
