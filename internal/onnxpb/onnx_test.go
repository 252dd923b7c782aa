package onnxpb

import (
	"bytes"
	"testing"

	"google.golang.org/protobuf/proto"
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
