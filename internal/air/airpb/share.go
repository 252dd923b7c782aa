// Package airpb holds the messages of GE's graph format. Regenerate them with tools/genproto.sh.
package airpb

import "google.golang.org/protobuf/encoding/protowire"

const dataField = 2

// Share implements pbshare.Sharer.
func (x *Tensor) Share(number protowire.Number, content []byte) bool {
	if number == dataField {
		x.Data = content[:len(content):len(content)]
	}
	return number == dataField
}
