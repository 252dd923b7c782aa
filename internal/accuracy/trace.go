package accuracy

import (
	"slices"

	"github.com/belay/belay/compiler"
	"github.com/belay/belay/cpu_fallback"
	"github.com/belay/belay/internal/fault"
	"github.com/belay/belay/internal/golden"
	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/internal/ops"
	"github.com/belay/belay/internal/program"
	"github.com/belay/belay/internal/runner"
	"github.com/belay/belay/tensor"
)

// Observer is as in runner.Options.
type Observer = func(name string, origin ir.Origin) func(*tensor.Tensor) error

// trace returns an observer that shows tensors as the model has them: once each, by their names and in their layouts.
// With no chosen names it shows all.
func trace(chosen []string, show func(name string, node ir.Origin, t *tensor.Tensor) error) Observer {
	names := newNamer()
	return func(full string, origin ir.Origin) func(*tensor.Tensor) error {
		inModel, perm := ir.SplitName(full)
		unique, fresh := names.unique(inModel, origin)
		if !fresh || chosen != nil && !slices.Contains(chosen, inModel) {
			return nil
		}
		return func(t *tensor.Tensor) (err error) {
			if t, err = transposedBack(t, perm); err != nil {
				return err
			}
			return show(unique, origin, t)
		}
	}
}

func transposedBack(t *tensor.Tensor, perm []int) (*tensor.Tensor, error) {
	if perm == nil || len(perm) != len(t.Shape()) {
		return t, nil
	}
	inverse := make([]int, len(perm))
	for i, axis := range perm {
		inverse[axis] = i
	}
	_, err := ir.Build(func(b *ir.Builder) {
		b.Fold = cpu_fallback.Fold
		t = b.Add(ops.Transpose{Perm: inverse}, ir.Const(t)).Const
	})
	return t, err
}

// Digesting gives d a run's inputs, and returns the observer that gives it the rest.
func Digesting(d *golden.Digester, ports []program.Port, inputs []tensor.Value) Observer {
	for i, v := range inputs {
		for _, t := range tensorsOf(v) {
			d.Add(ports[i].Name, "", t)
		}
	}
	return trace(nil, func(name string, node ir.Origin, t *tensor.Tensor) error {
		d.Add(name, node.Name, t)
		return nil
	})
}

// Showing returns p if the backend shows all the named tensors of it. Otherwise it compiles the model again, with
// the others as further outputs.
func Showing(
	model *compiler.Model, o compiler.Options, p *program.Program, backend runner.Backend, names []string,
) (*program.Program, error) {
	if len(names) == 0 {
		return p, nil
	}
	shown := map[string]bool{}
	for _, port := range p.Outputs {
		shown[port.Name] = true
	}
	if backend != runner.Ascend {
		graphs, err := coreGraphs(p)
		if err != nil {
			return nil, err
		}
		for _, g := range graphs {
			g.Walk(func(n *ir.Node) {
				for _, v := range n.Outputs {
					name, _ := ir.SplitName(v.Name)
					shown[name] = shown[name] || v.Kind == ir.Tensor && v.DType != tensor.String
				}
			})
		}
	}
	hidden := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return shown[name] })
	if len(hidden) == 0 {
		return p, nil
	}
	o, err := WithTensors(model, o, hidden)
	if err != nil {
		return nil, err
	}
	o.Warn = nil // all has been said
	return model.Compile(o)
}

// WithTensors returns the options with the named tensors as further outputs, which is how a card shows them.
func WithTensors(model *compiler.Model, o compiler.Options, names []string) (compiler.Options, error) {
	if len(names) == 0 {
		return o, nil
	}
	if model.Compiled() != nil {
		return o, fault.Invalid("a compiled model cannot be given the further output %q: give the .onnx file", names[0])
	}
	if o.Outputs = slices.Clone(o.Outputs); o.Outputs == nil {
		o.Outputs, _ = model.Tensors()
	}
	for _, name := range names {
		if !slices.Contains(o.Outputs, name) {
			o.Outputs = append(o.Outputs, name)
		}
	}
	return o, nil
}
