package compiler

import (
	"cmp"
	"maps"
	"slices"

	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/internal/ops"
	"github.com/belay/belay/tensor"
)

// retype returns g with casts between the types that the options give its ports and its own.
func retype(g *ir.Graph, o Options) (*ir.Graph, error) {
	if len(o.InputTypes)+len(o.OutputTypes) == 0 {
		return g, nil
	}
	return ir.Build(func(b *ir.Builder) {
		cast := func(port string, v *ir.Value, to tensor.DType) *ir.Value {
			b.Origin = ir.Origin{Name: port, Type: "Cast"}
			defer func() { b.Origin = ir.Origin{} }()
			return ops.CastTo(b, v, to)
		}
		args, names := make([]*ir.Value, len(g.Inputs)), make([]string, len(g.Inputs))
		for i, v := range g.Inputs {
			outer := cmp.Or(o.InputTypes[v.Name], v.DType)
			ir.Require(outer == v.DType || v.DType.IsFloat(), "input %q is %v, and cannot be given as %v",
				v.Name, v.Type, outer)
			args[i], names[i] = cast(v.Name, b.Input(v.Name, v.WithDType(outer)), v.DType), v.Name
		}
		requireKnown("input", o.InputTypes, names)
		requireKnown("output", o.OutputTypes, slices.Concat([]string{""}, g.OutputNames, o.Outputs))
		for i, v := range b.Inline(g, args, nil) {
			name := g.OutputNames[i]
			outer := o.OutputTypes[name]
			if o.Outputs != nil {
				outer = cmp.Or(outer, o.OutputTypes[o.Outputs[i]])
			}
			b.Output(name, cast(name, v, cmp.Or(outer, o.OutputTypes[""], v.DType)))
		}
	})
}

func requireKnown(role string, types map[string]tensor.DType, names []string) {
	for _, name := range slices.Sorted(maps.Keys(types)) {
		ir.Require(slices.Contains(names, name), "a type is given for %q, which is no %s of the model", name, role)
	}
}
