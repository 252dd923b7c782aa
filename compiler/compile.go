package compiler

import (
	"errors"
	"fmt"
	"strings"

	"github.com/belay/belay/compiler/internal/onnx"
	"github.com/belay/belay/compiler/internal/passes"
	"github.com/belay/belay/compiler/internal/repair"
	"github.com/belay/belay/cpu_fallback"
	"github.com/belay/belay/internal/fault"
	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/internal/ops"
	"github.com/belay/belay/internal/program"
	"github.com/belay/belay/internal/soc"
	"github.com/belay/belay/lowering"
)

// Compile returns the model's program. One that is compiled already stays as it is.
func (m *Model) Compile(o Options) (p *program.Program, err error) {
	defer fault.Recover(&err)
	if o.Chip != "" {
		if _, err := soc.Lookup(o.Chip); err != nil {
			return nil, err
		}
	}
	if m.compiled != nil {
		return m.adopt(o)
	}
	g, err := m.Graph(o)
	if err != nil {
		return nil, err
	}
	return Assemble(g, o)
}

// Graph returns an ONNX model as the optimised core graph from which every backend starts.
func (m *Model) Graph(o Options) (*ir.Graph, error) {
	g, err := m.imported(o)
	if err != nil {
		return nil, err
	}
	if err := m.checkKeep(g, o.Keep); err != nil {
		return nil, err
	}
	if g, err = passes.Optimize(g, passes.Options{Fold: cpu_fallback.Fold}); err != nil {
		return nil, err
	}
	g.Walk(func(n *ir.Node) {
		if op, ok := n.Op.(ops.Fail); ok {
			o.warn("%v: %s; a run that takes its branch will fail", n.Origin, op.Message)
		}
	})
	return g, o.Limits.checkTensors(g)
}

var errCompiled = fault.Invalid("this model is compiled already: give the .onnx file that it was made from")

// checkKeep holds a keep_dtype file to the nodes of the model, and to those of its functions as g has them.
func (m *Model) checkKeep(g *ir.Graph, entries []string) error {
	if len(entries) == 0 {
		return nil
	}
	var nodes []ir.Origin
	for n, name := range onnx.NodeNames(m.onnx.Model) {
		nodes = append(nodes, ir.Origin{Name: name, Type: n.GetOpType()})
	}
	g.Walk(func(n *ir.Node) { nodes = append(nodes, n.Origin) })
	return lowering.CheckKeep(entries, nodes)
}

// imported returns an ONNX model in core operators, before any pass.
func (m *Model) imported(o Options) (g *ir.Graph, err error) {
	defer fault.Recover(&err)
	if err := m.repair(o); err != nil {
		return nil, err
	}
	if g, err = onnx.Import(m.onnx, o.forImport()); err != nil {
		return nil, err
	}
	return retype(g, o)
}

func (o Options) forImport() onnx.Options {
	return onnx.Options{
		InputShapes: o.Shapes.ByName(), Outputs: o.Outputs, Fold: passes.SizesOnly(cpu_fallback.Fold),
		Limits: onnx.Limits{Nodes: o.Limits.Nodes, Nesting: o.Limits.Nesting, SparseBytes: int(o.Limits.expansion())},
	}
}

// repair puts the model in SSA form, and reports what that took, the first time that it is called.
func (m *Model) repair(o Options) (err error) {
	if m.onnx == nil {
		return errCompiled
	}
	if m.repaired {
		return nil
	}
	options := repair.Options{Strict: o.Strict, LastWriterWins: o.LastWriterWins, Tensor: m.onnx.Tensor}
	if m.repairs, err = repair.Model(m.onnx.Model, options); err != nil {
		return err
	}
	m.repaired = true
	for _, r := range m.repairs {
		o.warn("repaired: %v", r)
	}
	return nil
}

// Lower splits a core graph into device and host parts, for the chip and the precision of the options.
func Lower(g *ir.Graph, o Options) (*lowering.Result, error) {
	chip, err := soc.Lookup(o.Chip)
	if err != nil {
		return nil, err
	}
	lowered, err := lowering.Lower(g, lowering.Options{
		Chip: chip, Precision: o.Precision, Keep: o.Keep, Fold: cpu_fallback.Fold,
	})
	if err != nil {
		return nil, err
	}
	for _, warning := range lowered.Warnings {
		o.warn("%s", warning)
	}
	return lowered, nil
}

// maxWarned is the number of host nodes that a warning lists.
const maxWarned = 3

// reportHost warns of the nodes that run on the host, or refuses them all.
func reportHost(nodes []lowering.Placement, o Options) error {
	lines := make([]string, len(nodes))
	for i, n := range nodes {
		lines[i] = fmt.Sprintf("\n  %v: %s", n, n.Reason)
	}
	switch {
	case len(nodes) == 0:
		return nil
	case o.NoFallback:
		return fault.Unsupported("%s cannot run %d of the nodes, and host parts are not allowed:%s",
			o.Chip, len(nodes), strings.Join(lines, ""))
	case len(lines) > maxWarned:
		lines = append(lines[:maxWarned], "\n  and more: belay check lists them all, with what to try")
	}
	o.warn("the host CPU, not %s, runs %d of the nodes:%s", o.Chip, len(nodes), strings.Join(lines, ""))
	return nil
}

// checkGears makes sure that the graph is valid at each gear's shapes.
func checkGears(g *ir.Graph, inputs []program.Port, shapes program.Shapes) error {
	var errs []error
	for _, gear := range shapes.Gears {
		if _, err := (ir.Rewriter{Inputs: program.InGear(inputs, gear)}).Rewrite(g); err != nil {
			errs = append(errs, fmt.Errorf("at the gear %v: %w", gear, err))
		}
	}
	return errors.Join(errs...)
}
