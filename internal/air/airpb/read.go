package airpb

import (
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"github.com/belay/belay/internal/pbshare"
)

// The numbers that air.proto gives to the fields that Read goes into.
const (
	modelGraphs    protowire.Number = 7
	graphNodes     protowire.Number = 6
	nodeAttributes protowire.Number = 10
	nodeInputs     protowire.Number = 33
	nodeOutputs    protowire.Number = 34
)

// Read returns the model in data. Neither may be changed: its weights share data's memory, and equal attributes
// or ports are one message. Most of a file repeats those, so that saves most of the work.
func Read(data []byte) (*Model, error) {
	r, m := reader{distinct[Attribute, *Attribute]{}, distinct[Port, *Port]{}}, &Model{}
	return m, pbshare.Fields(data, m, []protowire.Number{modelGraphs}, func(_ protowire.Number, data []byte) error {
		g := &Graph{}
		m.Graphs = append(m.Graphs, g)
		return pbshare.Fields(data, g, []protowire.Number{graphNodes}, func(_ protowire.Number, data []byte) error {
			n := &Node{Attributes: make([]*Attribute, 0, usualAttributes)}
			g.Nodes = append(g.Nodes, n)
			return r.node(data, n)
		})
	})
}

const usualAttributes = 8

type reader struct {
	attributes distinct[Attribute, *Attribute]
	ports      distinct[Port, *Port]
}

func (r reader) node(data []byte, n *Node) error {
	repeated := []protowire.Number{nodeAttributes, nodeInputs, nodeOutputs}
	return pbshare.Fields(data, n, repeated, func(number protowire.Number, data []byte) error {
		switch number {
		case nodeAttributes:
			return r.attributes.appendTo(&n.Attributes, data)
		case nodeInputs:
			return r.ports.appendTo(&n.Inputs, data)
		}
		return r.ports.appendTo(&n.Outputs, data)
	})
}

// distinct holds short messages by their encoding.
type distinct[T any, M interface {
	*T
	proto.Message
}] map[string]M

const maxCompared = 256

func (d distinct[T, M]) appendTo(list *[]M, data []byte) error {
	var m M
	if len(data) <= maxCompared {
		m = d[string(data)]
	}
	if m == nil {
		m = new(T)
		if err := pbshare.Unmarshal(data, m); err != nil {
			return err
		}
		if len(data) <= maxCompared {
			d[string(data)] = m
		}
	}
	*list = append(*list, m)
	return nil
}
