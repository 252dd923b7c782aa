package onnxpb

import (
	"unsafe"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"github.com/belay/belay/internal/pbshare"
)

const (
	floatDataField = 4
	rawDataField   = 9
)

// Unmarshal merges data into m as proto.Unmarshal does, except that the elements of large tensors
// share data's memory. So data must stay unchanged while m is in use, and nobody may write to them.
func Unmarshal(data []byte, m proto.Message) error { return pbshare.Unmarshal(data, m) }

// Share implements pbshare.Sharer.
func (x *TensorProto) Share(number protowire.Number, content []byte) bool {
	switch {
	case number == rawDataField:
		x.RawData = content[:len(content):len(content)]
	case number == floatDataField && x.FloatData == nil && len(content)%4 == 0:
		x.FloatData = unsafe.Slice((*float32)(unsafe.Pointer(unsafe.SliceData(content))), len(content)/4)
	default:
		return false
	}
	return true
}
