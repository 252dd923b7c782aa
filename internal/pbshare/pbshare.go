// Package pbshare reads protobuf messages without copying the weights in them.
package pbshare

import (
	"errors"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
)

const (
	// A field shorter than this is copied: sharing it would save less than finding it costs.
	minShared = 1024
	// MaxDepth bounds the nesting of messages. A subgraph takes three levels.
	MaxDepth = 1000
)

var errTooDeep = errors.New("messages are nested too deeply")

// Sharer is a message that has fields of bytes which need not be copied.
type Sharer interface {
	// Share sets a field to content, and reports whether it is one that can be shared.
	Share(number protowire.Number, content []byte) bool
}

// Unmarshal merges data into m as proto.Unmarshal does, except that the large fields of a Sharer
// share data's memory. So data must stay unchanged while m is in use, and nobody may write to them.
func Unmarshal(data []byte, m proto.Message) error { return unmarshal(data, m, MaxDepth) }

// unmarshal descends by itself into the large fields.
func unmarshal(data []byte, m proto.Message, depth int) error {
	if depth == 0 {
		return errTooDeep
	}
	large := func(_ protowire.Number, size int) bool { return size >= minShared }
	return divide(data, m, depth, large, func(number protowire.Number, field, content []byte) error {
		if inner := submessage(m.ProtoReflect(), number); inner != nil {
			return unmarshal(content, inner.Interface(), depth-1)
		}
		if t, ok := m.(Sharer); ok && t.Share(number, content) {
			return nil
		}
		return merge(field, m, depth)
	})
}

// Fields merges data into m, except that it gives the contents of the chosen fields, in order, to read.
// They hold messages or bytes.
func Fields(data []byte, m proto.Message, chosen []protowire.Number, read func(protowire.Number, []byte) error) error {
	return divide(data, m, MaxDepth,
		func(number protowire.Number, _ int) bool { return slices.Contains(chosen, number) },
		func(number protowire.Number, _, content []byte) error { return read(number, content) })
}

// divide gives the delimited fields that are chosen to read, and each run of others to the library.
func divide(data []byte, m proto.Message, depth int, chosen func(number protowire.Number, size int) bool,
	read func(number protowire.Number, field, content []byte) error,
) error {
	done := 0
	for at := 0; at < len(data); {
		number, kind, size := protowire.ConsumeField(data[at:])
		if size < 0 {
			return protowire.ParseError(size)
		}
		field := data[at : at+size]
		at += size
		if kind != protowire.BytesType || !chosen(number, size) {
			continue
		}
		if err := merge(data[done:at-size], m, depth); err != nil {
			return err
		}
		done = at
		_, _, tagSize := protowire.ConsumeTag(field)
		content, _ := protowire.ConsumeBytes(field[tagSize:])
		if err := read(number, field, content); err != nil {
			return err
		}
	}
	return merge(data[done:], m, depth)
}

func merge(data []byte, m proto.Message, depth int) error {
	if len(data) == 0 {
		return nil
	}
	return proto.UnmarshalOptions{Merge: true, RecursionLimit: depth}.Unmarshal(data, m)
}

// submessage returns the message that the next occurrence of a field is to be merged into, or nil.
func submessage(m protoreflect.Message, number protowire.Number) protoreflect.Message {
	field := m.Descriptor().Fields().ByNumber(number)
	switch {
	case field == nil || field.Message() == nil || field.IsMap():
		return nil
	case field.IsList():
		return m.Mutable(field).List().AppendMutable().Message()
	}
	return m.Mutable(field).Message()
}
