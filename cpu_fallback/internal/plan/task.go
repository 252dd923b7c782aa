package plan

import (
	"slices"

	"github.com/belay/belay/cpu_fallback/internal/plain"
	"github.com/belay/belay/internal/fault"
	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/internal/ops"
	"github.com/belay/belay/tensor"
)

// taskOf returns the task for a node of which isTask holds, and the operands that it takes.
func taskOf(n *ir.Node) ([]*ir.Value, task) {
	operands := n.Inputs
	switch n.Op.(type) {
	case ops.If:
		var t branch
		operands = operands[:1]
		for i, body := range n.Bodies {
			args := slices.Concat(n.Inputs[1:], body.Captures)
			t[i] = arm{&routine{graph: body.Graph}, len(operands), len(operands) + len(args)}
			operands = slices.Concat(operands, args)
		}
		return operands, &t
	case ops.Loop:
		return slices.Concat(operands, n.Bodies[0].Captures), newLoop(n)
	}
	if len(n.Bodies) > 0 {
		ir.Abort(n.Origin.Blame(fault.Unsupported("the engine cannot run %s", n.Op.Name())))
	}
	return operands, evaluation{n.Op}
}

func (r *routine) run(a *activation, operands, results []value) error {
	return a.call(r, operands, results)
}

// A branch is the task of an If.
type branch [2]arm

// An arm is a body, and the range of its task's operands that are its arguments.
type arm struct {
	body   *routine
	lo, hi int
}

func (b *branch) run(a *activation, operands, results []value) error {
	holds, err := truth(&operands[0])
	if err != nil {
		return err
	}
	taken := &b[1]
	if holds {
		taken = &b[0]
	}
	return a.call(taken.body, operands[taken.lo:taken.hi], results)
}

// truth returns the value of a condition. An absent one holds.
func truth(condition *value) (bool, error) {
	if !condition.present() {
		return true, nil
	}
	if len(condition.data) != 1 {
		return false, fault.Invalid("the condition is %v, want one element", condition.public())
	}
	return condition.data[0] != 0, nil
}

// An evaluation is the task of an operator that works on whole values.
type evaluation struct{ op ir.Op }

func (e evaluation) run(a *activation, operands, results []value) error {
	in := make([]tensor.Value, len(operands))
	for i := range operands {
		in[i] = operands[i].public()
	}
	out, err := plain.Evaluator{Budget: a.Runner, Saturate: a.program.Saturate}.Evaluate(e.op, in)
	for i, v := range out {
		results[i] = valueOf(v)
	}
	return err
}

// An expansion is the task of a composite that was kept whole, and for which no step was found.
type expansion struct {
	routine
	variables []int // the operands that are its arguments
}

func expansionOf(n *ir.Node) (*expansion, error) {
	e := &expansion{}
	for i, v := range n.Inputs {
		if v != nil && v.Const == nil {
			e.variables = append(e.variables, i)
		}
	}
	return e, ir.Try(func() { e.graph = ops.Expansion(n.Op.(ops.Composite), n.Inputs) })
}

func (e *expansion) run(a *activation, operands, results []value) error {
	for i, operand := range e.variables {
		operands[i] = operands[operand]
	}
	return a.call(&e.routine, operands[:len(e.variables)], results)
}
