package plan

import (
	"context"
	"slices"

	"github.com/belay/belay/cpu_fallback/internal/plain"
	"github.com/belay/belay/cpu_fallback/internal/step"
	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/internal/ops"
)

// Tuning is the tuned path. Without any, the plain evaluator does all the work.
type Tuning struct {
	Keepers  []func(op ir.Op, operands []*ir.Value) bool
	Passes   []step.Pass
	Choosers []step.Chooser
}

// Settings say how to plan and run a graph.
type Settings struct {
	Tuning
	Threads   int
	Saturate  bool
	MaxMemory int
}

// A Program is a graph and the plans that were made for it. It is safe for concurrent use.
type Program struct {
	Settings
	main   *routine
	plans  *planCache
	packed step.Cache
}

// NewProgram returns a program without plans: each is made when it is first needed.
func NewProgram(g *ir.Graph, s Settings) *Program {
	return &Program{Settings: s, main: &routine{graph: g}, plans: newPlanCache()}
}

// A planner makes one plan.
type planner struct {
	*Program
	ctx   context.Context
	env   step.Env
	grown int // bytes of the constants that were folded for this plan alone
}

func (p *Program) compile(ctx context.Context, r *routine, args []value) (*plan, error) {
	pl := &planner{Program: p, ctx: ctx}
	pl.env = step.Env{Saturate: p.Saturate, Threads: p.Threads, Cache: &p.packed, Fold: pl.fold}
	g, err := pl.specialise(r, args)
	if err != nil {
		return nil, err
	}
	if g, err = isolate(g); err != nil {
		return nil, err
	}
	for _, n := range g.Nodes {
		for _, v := range n.Outputs { // the passes may build tables that are as large as a result
			if count, _ := v.Count().Int(); count*v.DType.Size() > p.MaxMemory {
				return nil, n.Origin.Blame(errMemory(count*v.DType.Size(), p.MaxMemory))
			}
		}
	}
	for _, pass := range p.Passes {
		if g, err = pass(g, pl.env); err != nil {
			return nil, err
		}
	}
	l := newLayout(g, r)
	for i, n := range g.Nodes {
		if err := pl.add(l, i, n); err != nil {
			return nil, n.Origin.Blame(err)
		}
	}
	linked, err := l.link(p.MaxMemory)
	if err != nil {
		return nil, err
	}
	linked.weight += pl.grown
	return linked, nil
}

// specialise returns the routine's graph for the arguments, with no composite that could be expanded
// and that the tuned path does not keep.
func (p *planner) specialise(r *routine, args []value) (*ir.Graph, error) {
	g, err := ir.Build(func(b *ir.Builder) {
		b.Fold = p.fold
		inputs := make([]*ir.Value, len(args))
		for i, v := range r.graph.Inputs {
			if inputs[i] = b.Input(v.Name, args[i].typeWithin(v.Type)); r.role(i) == pinned {
				inputs[i] = args[i].constant()
			}
		}
		for _, v := range b.Inline(r.graph, inputs, p.simplify) {
			b.Output("", v)
		}
	})
	if err != nil {
		return nil, err
	}
	g = ir.Prune(g)
	for err == nil && slices.ContainsFunc(g.Nodes, func(n *ir.Node) bool { return p.expands(n.Op, n.Inputs) }) {
		g, err = ir.Rewriter{Fold: p.fold, Rule: p.simplify}.Rewrite(g)
	}
	return g, err
}

func (p *planner) simplify(b *ir.Builder, s *ir.Site) []*ir.Value {
	if p.ctx.Err() != nil {
		ir.Abort(context.Cause(p.ctx))
	}
	switch op := s.Op.(type) {
	case tap:
		return op.simplify(s)
	case ops.Loop:
		return simplifyLoop(b, s)
	case ops.Composite:
		if p.expands(op, s.In) {
			return op.Expand(b, s.In)
		}
	}
	return nil
}

// expands reports whether a node is a composite that is to be expanded now. One whose operands are
// not static waits until they are.
func (p *planner) expands(op ir.Op, operands []*ir.Value) bool {
	if _, composite := op.(ops.Composite); !composite || !allStatic(operands) {
		return false
	}
	return !slices.ContainsFunc(p.Keepers, func(keeps func(ir.Op, []*ir.Value) bool) bool { return keeps(op, operands) })
}

func allStatic(values []*ir.Value) bool {
	return !slices.ContainsFunc(values, func(v *ir.Value) bool { return v != nil && !isStatic(v) })
}

// add appends node i of a specialised and isolated graph to the layout.
func (p *planner) add(l *layout, i int, n *ir.Node) error {
	if op, ok := n.Op.(*opaque); ok {
		l.addTask(i, n, op.task)
		return nil
	}
	if p.ctx.Err() != nil {
		return context.Cause(p.ctx)
	}
	s, ok, err := p.prepare(step.NodeOf(n, p.env))
	switch {
	case err != nil:
		return err
	case ok:
		l.addStep(i, n, s)
	default:
		expansion, err := expansionOf(n)
		if err != nil {
			return err
		}
		l.addTask(i, n, expansion)
	}
	return nil
}

// prepare returns the step for a node, or false if it is a composite that has none.
func (s *Settings) prepare(n *step.Node) (prepared step.Step, ok bool, err error) {
	if !slices.ContainsFunc(n.Out, func(o step.Operand) bool { return o.Len() > 0 }) {
		return step.Step{}, true, nil
	}
	// Preparing may build tables that are as large as a result.
	for _, o := range n.Out {
		if o.Size() > s.MaxMemory {
			return step.Step{}, false, errMemory(o.Size(), s.MaxMemory)
		}
	}
	if panicked := ir.Try(func() { prepared, ok, err = s.choose(n) }); panicked != nil {
		return step.Step{}, false, panicked
	}
	if prepared.Scratch > s.MaxMemory/n.Threads {
		return step.Step{}, false, errMemory(prepared.Scratch*n.Threads, s.MaxMemory)
	}
	return prepared, ok, err
}

func (t *Tuning) choose(n *step.Node) (step.Step, bool, error) {
	if op, ok := n.Op.(step.Preparer); ok {
		s, err := op.Prepare(n)
		return s, true, err
	}
	for _, chooser := range t.Choosers {
		if s, ok := chooser(n); ok {
			return s, true, nil
		}
	}
	if _, composite := n.Op.(ops.Composite); composite {
		return step.Step{}, false, nil
	}
	s, err := plain.Prepare(n)
	return s, true, err
}
