package onnxpb

import (
	"bytes"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/belay/belay/internal/pbshare"
)

func TestFieldsThatWeLeaveOutSurvive(t *testing.T) {
	// ir_version 8, then a doc_string (field 6) of "hi".
	file := []byte{0x08, 8, 0x32, 2, 'h', 'i'}
	var m ModelProto
	if err := proto.Unmarshal(file, &m); err != nil {
		t.Fatal(err)
	}
	again, err := proto.Marshal(&m)
	if err != nil || m.GetIrVersion() != 8 || !bytes.Equal(again, file) {
		t.Errorf("read version %d and wrote % x (%v), want 8 and % x", m.GetIrVersion(), again, err, file)
	}
}

func largeModel(t testing.TB) []byte {
	raw := &TensorProto{Name: new("raw"), RawData: bytes.Repeat([]byte{0xab}, 4096)}
	floats := &TensorProto{FloatData: make([]float32, 1024), Int64Data: make([]int64, 2048)}
	body := &GraphProto{Initializer: []*TensorProto{raw, {}, floats}}
	node := &NodeProto{Attribute: []*AttributeProto{{G: body}}}
	file, err := proto.Marshal(&ModelProto{Graph: &GraphProto{Node: []*NodeProto{{}, node, {}}}})
	if err != nil {
		t.Fatal(err)
	}
	return file
}

func TestUnmarshalSharesWeights(t *testing.T) {
	file := largeModel(t)
	var m ModelProto
	if err := Unmarshal(file, &m); err != nil {
		t.Fatal(err)
	}
	weights := m.GetGraph().GetNode()[1].GetAttribute()[0].GetG().GetInitializer()
	for i := range file {
		file[i] = 0x11
	}
	if weights[0].GetRawData()[7] != 0x11 || weights[2].GetFloatData()[7] == 0 {
		t.Error("the weights were copied")
	}
}

func FuzzUnmarshal(f *testing.F) {
	f.Add(largeModel(f))
	f.Fuzz(func(t *testing.T, file []byte) {
		var got, want ModelProto
		err := Unmarshal(file, &got)
		wantErr := proto.UnmarshalOptions{RecursionLimit: pbshare.MaxDepth}.Unmarshal(file, &want)
		if (err == nil) != (wantErr == nil) || err == nil && !proto.Equal(&got, &want) {
			t.Errorf("got %v and a different message; the library gives %v", err, wantErr)
		}
	})
}
