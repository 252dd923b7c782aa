package air

import (
	"strconv"

	"github.com/belay/belay/internal/air/airpb"
	"github.com/belay/belay/internal/ge"
	"github.com/belay/belay/internal/ir"
)

// common holds the attributes that many nodes of a file have, so that each is made once. None is changed afterwards.
type common struct {
	scalars map[scalarAttribute]*airpb.Attribute
	ports   map[arity]portList
	origins map[ir.Origin][]*airpb.Attribute
}

func newCommon() common {
	return common{map[scalarAttribute]*airpb.Attribute{}, map[arity]portList{}, map[ir.Origin][]*airpb.Attribute{}}
}

type scalarAttribute struct {
	name  string
	value any
}

type arity struct {
	prototype         *ge.Prototype
	operands, results int
}

// portList is what follows from an arity.
type portList struct {
	slots int // of inputs
	names []*airpb.Attribute
}

func remembered[K comparable, V any](memory map[K]V, key K, build func() V) V {
	v, ok := memory[key]
	if !ok {
		v = build()
		memory[key] = v
	}
	return v
}

// attribute is newAttribute.
func (c common) attribute(name string, value any) *airpb.Attribute {
	build := func() *airpb.Attribute { return newAttribute(name, value) }
	switch value.(type) {
	case int, bool, string: // not float32, whose two zeros are one key
		return remembered(c.scalars, scalarAttribute{name, value}, build)
	}
	return build()
}

func (c common) originAttributes(o ir.Origin) []*airpb.Attribute {
	return remembered(c.origins, o, func() []*airpb.Attribute {
		return []*airpb.Attribute{newAttribute(originKey, []string{o.Name, o.Type}), c.attribute(opsetKey, o.Opset)}
	})
}

func (c common) portsOf(p *ge.Prototype, operands, results int) portList {
	return remembered(c.ports, arity{p, operands, results}, func() portList {
		return portList{
			len(p.Inputs.Spread(operands)),
			append(portNames("_input_name", p.Inputs, operands), portNames("_output_name", p.Outputs, results)...),
		}
	})
}

// portNames returns the attributes in which GE keeps a map from the names of ports to their slots.
func portNames(key string, ports ge.Ports, count int) []*airpb.Attribute {
	var names []string
	var slots []int
	for slot, port := range ports.Spread(count) {
		name := ports[port].Name
		if ports[port].Repeated {
			name += strconv.Itoa(slot - port)
		}
		names, slots = append(names, name), append(slots, slot)
	}
	if names == nil {
		return nil
	}
	return []*airpb.Attribute{newAttribute(key+"_key", names), newAttribute(key+"_value", slots)}
}
