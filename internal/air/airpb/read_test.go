package airpb

import (
	"bytes"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/belay/belay/internal/pbshare"
)

// sample has attributes and ports that repeat, ones that nearly do, and one too long to be compared.
func sample(t testing.TB) []byte {
	number := func(n int64) *Attribute { return &Attribute{Name: "n", Value: &Value{Kind: &Value_Int{Int: n}}} }
	port := func(sizes ...int64) *Port { return &Port{Dtype: 1, Shape: &Shape{Sizes: sizes}} }
	weights := &Tensor{Port: port(1024), Data: bytes.Repeat([]byte{0xab}, 4096)}
	nodes := []*Node{
		{Name: "w", Attributes: []*Attribute{{Name: "value", Value: &Value{Kind: &Value_Tensor{Tensor: weights}}}}},
		{Name: "a", Attributes: []*Attribute{number(1), number(2), {}}, Inputs: []*Port{port(2), {}}},
		{
			Name: "b", Edges: []string{"a:0"}, Attributes: []*Attribute{number(2)},
			Inputs: []*Port{port(3)}, Outputs: []*Port{port(2)}, Subgraphs: []string{"g"},
		},
	}
	file, err := proto.Marshal(&Model{
		Name: "m", Graphs: []*Graph{{Nodes: nodes, Outputs: []string{"b:0"}}, {Name: "g"}},
		Attributes: []*Attribute{number(1)},
	})
	if err != nil {
		t.Fatal(err)
	}
	return file
}

func agreesWithTheLibrary(t *testing.T, file []byte) {
	var want Model
	wantErr := proto.UnmarshalOptions{RecursionLimit: pbshare.MaxDepth}.Unmarshal(file, &want)
	if got, err := Read(file); (err == nil) != (wantErr == nil) || err == nil && !proto.Equal(got, &want) {
		t.Errorf("got %v, %v; the library gives %v, %v", got, err, &want, wantErr)
	}
}

func TestReadAgreesWithTheLibraryOnDamagedFiles(t *testing.T) {
	file := sample(t)
	for at := range file {
		agreesWithTheLibrary(t, file[:at])
		damaged := bytes.Clone(file)
		damaged[at] ^= 1 << (at % 8)
		agreesWithTheLibrary(t, damaged)
	}
}

func FuzzRead(f *testing.F) {
	f.Add(sample(f))
	f.Fuzz(agreesWithTheLibrary)
}

func TestReadShares(t *testing.T) {
	file := sample(t)
	m, err := Read(file)
	if err != nil {
		t.Fatal(err)
	}
	nodes := m.GetGraphs()[0].GetNodes()
	if nodes[1].GetAttributes()[1] != nodes[2].GetAttributes()[0] || nodes[1].GetInputs()[0] != nodes[2].GetOutputs()[0] {
		t.Error("equal attributes or ports were read twice")
	}
	clear(file)
	if nodes[0].GetAttributes()[0].GetValue().GetTensor().GetData()[7] != 0 {
		t.Error("the weights were copied")
	}
}
