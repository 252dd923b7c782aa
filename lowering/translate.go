package lowering

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/belay/belay/internal/fault"
	"github.com/belay/belay/internal/ge"
	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/internal/ops"
	"github.com/belay/belay/internal/soc"
	"github.com/belay/belay/tensor"
)

// refusal is why a rule declined.
type refusal struct {
	reason, advice string
	ofTypes        bool // the chip lacks a kernel for these types, so others may do
}

func (r *refusal) Error() string { return r.reason }

// decline aborts the current rule.
func decline(advice, format string, args ...any) {
	ir.Abort(&refusal{reason: fmt.Sprintf(format, args...), advice: advice})
}

// Advice that several rules give.
const (
	fixShapes    = "give the inputs fixed shapes with --input-shape"
	moveOutside  = "do this step before or after the model"
	makeConstant = "export the model with that operand as a constant"
)

// emitter builds GE nodes. Its methods abort with a refusal where the chip cannot run them.
type emitter struct {
	b    *ir.Builder
	chip *soc.Chip
	fold ir.Folder
}

// translate returns g in GE operators, and adds the nodes that are declined. They stay as they are in
// the result, so that one pass finds them all.
func translate(g *ir.Graph, opts Options, declined map[ir.Origin]*refusal) (*ir.Graph, error) {
	return ir.Rewrite(g, func(b *ir.Builder, s *ir.Site) (results []*ir.Value) {
		if declined[s.Origin] != nil {
			return nil
		}
		err := ir.Try(func() { results = emitter{b, opts.Chip, opts.Fold}.node(s) })
		if errors.Is(err, fault.ErrInternal) {
			ir.Abort(err)
		}
		if b.Origin = s.Origin; err != nil {
			declined[s.Origin] = refusalIn(err)
		}
		return results
	})
}

// refusalIn returns the refusal that err is. One from GE's own shape rules is a limit of that operator.
func refusalIn(err error) *refusal {
	if r, ok := errors.AsType[*refusal](err); ok {
		return r
	}
	if tied, ok := errors.AsType[*ir.NodeError](err); ok {
		err = tied.Err
	}
	return &refusal{reason: "GE cannot express it: " + err.Error(), advice: moveOutside}
}

// node lowers a node of a core graph. Fixed sizes that its rule loses sight of are stated again.
func (e emitter) node(s *ir.Site) []*ir.Value {
	var results []*ir.Value
	switch s.Op.(type) {
	case ops.If:
		results = e.conditional(s)
	case ops.Loop:
		results = e.loop(s)
	default:
		results = e.emit(s.Op, s.In...)
	}
	for i, v := range results {
		want := s.Outputs[i].Type
		if !want.Admits(v.Type) {
			ir.Abort(fault.Internal("lowering %s gave %v, want %v", s.Op.Name(), v.Type, want))
		}
		if want.Equal(v.Type) {
			continue
		}
		if sizes, static := want.Static(); static {
			results[i] = e.reshape(v, sizes...)
		}
	}
	return results
}

// add lowers a core operator that has one result. Rules use it to build on each other.
func (e emitter) add(op ir.Op, in ...*ir.Value) *ir.Value { return e.emit(op, in...)[0] }

// emit lowers a core operator: to constants, by its rule, by its rule in a wider type, or in pieces.
func (e emitter) emit(op ir.Op, in ...*ir.Value) (results []*ir.Value) {
	n := &ir.Node{Op: op, Inputs: in}
	if constants := e.folded(n); constants != nil {
		return constants
	}
	n = typed(n)
	composite, divisible := op.(ops.Composite)
	first := e.attempt(func() { results = e.rule(n) })
	switch {
	case first == nil && results != nil:
		return results
	case divisible:
		return e.expand(composite, in)
	case first.ofTypes:
		if results = e.carried(n); results != nil {
			return results
		}
	}
	ir.Abort(first)
	return nil
}

// attempt calls build, and returns the refusal that ends it, if any.
func (e emitter) attempt(build func()) *refusal {
	origin := e.b.Origin
	err := ir.Try(build)
	if errors.Is(err, fault.ErrInternal) {
		ir.Abort(err)
	}
	if e.b.Origin = origin; err != nil {
		return refusalIn(err)
	}
	return nil
}

// folded returns n's results if its operands are constants, and the folder takes it.
func (e emitter) folded(n *ir.Node) []*ir.Value {
	if slices.ContainsFunc(n.Inputs, isVariable) {
		return nil
	}
	constants := ir.Sketch(e.fold).Emit(n.Op, n.Inputs...)
	if slices.ContainsFunc(constants, isVariable) {
		return nil
	}
	return constants
}

func isVariable(v *ir.Value) bool { return v != nil && v.Const == nil }

func variables(in []*ir.Value) []*ir.Value {
	return slices.DeleteFunc(slices.Clone(in), func(v *ir.Value) bool { return !isVariable(v) })
}

// expand lowers a composite's expansion.
func (e emitter) expand(op ops.Composite, in []*ir.Value) []*ir.Value {
	return e.b.Inline(ops.Expansion(op, in), variables(in), func(b *ir.Builder, s *ir.Site) []*ir.Value {
		return e.within(b).node(s)
	})
}

// within returns the emitter for a body.
func (e emitter) within(b *ir.Builder) emitter {
	e.b = b
	return e
}

// ge adds a GE operator, and returns its first result.
func (e emitter) ge(operator string, attrs ge.Attrs, in ...*ir.Value) *ir.Value {
	return e.device(ge.Op{Type: operator, Attrs: attrs}, in...)[0]
}

// device adds a GE operator for which the chip has a kernel.
func (e emitter) device(op ge.Op, in ...*ir.Value) []*ir.Value {
	e.requireKernel(&ir.Node{Op: op, Inputs: in})
	results := e.b.Emit(op, in...)
	e.requireKernel(&ir.Node{Op: op, Inputs: in, Outputs: results})
	return results
}

func (e emitter) requireKernel(n *ir.Node) {
	requirePortable(n.Inputs...)
	requirePortable(n.Outputs...)
	if ge.EngineFor(e.chip, n) == soc.None {
		ir.Abort(e.lacksKernel(n))
	}
}

func (e emitter) lacksKernel(n *ir.Node) *refusal {
	var dtypes []tensor.DType
	var names []string
	for _, v := range slices.Concat(n.Inputs, n.Outputs) {
		if v != nil && !slices.Contains(dtypes, v.DType) {
			dtypes, names = append(dtypes, v.DType), append(names, v.DType.String())
		}
	}
	return &refusal{
		reason:  fmt.Sprintf("%v has no %s kernel for %s", e.chip, n.Op.Name(), strings.Join(names, " and ")),
		advice:  e.adviceOnTypes(n, dtypes),
		ofTypes: true,
	}
}

func (e emitter) adviceOnTypes(n *ir.Node, dtypes []tensor.DType) string {
	var advice []string
	halved := &ir.Node{Op: n.Op, Inputs: slices.Clone(n.Inputs)}
	for i, v := range n.Inputs {
		if v != nil && v.DType == tensor.Float32 {
			halved.Inputs[i] = &ir.Value{Fact: ir.Fact{Type: v.WithDType(tensor.Float16)}}
		}
	}
	if slices.Contains(dtypes, tensor.Float32) && ge.EngineFor(e.chip, halved) != soc.None {
		advice = append(advice, "let it run in float16: --precision fp16, and not named in --keep-dtype")
	}
	able := func(chip *soc.Chip) bool { return ge.EngineFor(chip, n) != soc.None }
	if at := slices.IndexFunc(soc.All(), able); at >= 0 {
		advice = append(advice, fmt.Sprintf("use a chip that has the kernel, such as %v", soc.All()[at]))
	}
	if advice == nil {
		return "export the model with float32 or int32 there"
	}
	return strings.Join(advice, "; or ")
}

// requirePortable declines unless the device can hold the values.
func requirePortable(values ...*ir.Value) {
	for _, v := range values {
		switch {
		case v == nil || portable(v.Type):
		case v.Kind != ir.Tensor:
			decline("export the model with plain tensors there", "GE has no sequences or optionals, such as %v", v.Type)
		case v.DType == tensor.String:
			decline(moveOutside, "the device has no strings")
		default:
			decline("export the model with a type of 8 bits or more there, other than float8",
				"GE's kernels do not take %v", v.DType)
		}
	}
}
