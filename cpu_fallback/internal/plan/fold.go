package plan

import (
	"context"
	"fmt"
	"slices"
	"weak"

	"github.com/belay/belay/cpu_fallback/internal/plain"
	"github.com/belay/belay/cpu_fallback/internal/step"
	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/internal/ops"
	"github.com/belay/belay/tensor"
)

// Limits on folding, in bytes but for smallFold.
const (
	smallFold     = 256      // elements: the plain evaluator is done sooner than a tuned step is prepared
	sharedFold    = 256      // from an operand of this size on, the plans share the result
	maxGrowth     = 4 << 20  // of one result that has more elements than any operand
	maxPlanGrowth = 64 << 20 // of all those in one plan
)

// Growth returns the bytes of the results of a node on constants that have more elements than any
// operand, or a bound on them. It returns false if it cannot tell, or if a result is no tensor.
func Growth(n *ir.Node) (int, bool) {
	largest, growth := 0, 0
	for v := range n.Reads() {
		largest = max(largest, v.Const.Len())
	}
	switch n.Op.(type) {
	case ops.NonZero, ops.Unique:
		return 8 * largest * max(n.Inputs[0].Rank(), 3), true
	case ops.StringConcat: // its elements grow
		return 0, false
	}
	for _, v := range n.Outputs {
		shape, static := v.Static()
		if !static {
			return 0, false
		}
		if count := step.Count(shape); count > largest {
			growth += count * max(1, v.DType.Size())
		}
	}
	return growth, true
}

// fold is the ir.Folder of a plan.
func (p *planner) fold(n *ir.Node) ([]*tensor.Tensor, error) {
	growth, ok := Growth(n)
	if !ok || growth > maxGrowth || growth > sharedFold && p.grown > maxPlanGrowth {
		return nil, nil
	}
	p.grown += growth
	var largest *tensor.Tensor
	for v := range n.Reads() {
		if largest == nil || len(v.Const.Bytes()) > len(largest.Bytes()) {
			largest = v.Const
		}
	}
	if growth > 0 || largest == nil || len(largest.Bytes()) < sharedFold {
		return p.Evaluate(p.ctx, n)
	}
	return p.foldShared(n, largest)
}

// foldShared gives every plan the same tensors for a node on weights, so that they are packed once.
func (p *planner) foldShared(n *ir.Node, weights *tensor.Tensor) ([]*tensor.Tensor, error) {
	type outcome struct {
		results []*tensor.Tensor
		err     error
	}
	o := step.Packed(p.env.Cache, weights, formOf(n), func() outcome {
		results, err := p.Evaluate(context.WithoutCancel(p.ctx), n)
		return outcome{results, err}
	})
	return o.results, o.err
}

// A form tells apart nodes on constants: small operands by their value, and others by their identity.
type form struct {
	text   string
	large  weak.Pointer[tensor.Tensor]
	before any // the form up to that operand
}

func formOf(n *ir.Node) form {
	f := form{text: fmt.Sprintf("%#v", n.Op)}
	for _, v := range n.Inputs {
		switch {
		case v == nil:
			f.text += ";"
		case len(v.Const.Bytes()) < sharedFold && v.DType != tensor.String:
			f.text += fmt.Sprintf(";%v%x", v.Const, v.Const.Bytes())
		default:
			f = form{large: weak.Make(v.Const), before: f}
		}
	}
	return f
}

// Evaluate returns the results of a node whose operands are constants and whose results are tensors.
// They may share memory with the operands.
func (s Settings) Evaluate(ctx context.Context, n *ir.Node) ([]*tensor.Tensor, error) {
	operands := make([]*tensor.Tensor, len(n.Inputs))
	for i, v := range n.Inputs {
		if v != nil {
			operands[i] = v.Const
		}
	}
	if isTask(n) {
		return s.evaluateByPlan(ctx, n)
	}
	node := step.NodeOf(n, step.Env{Saturate: s.Saturate, Threads: s.Threads})
	if !slices.ContainsFunc(slices.Concat(node.In, node.Out), func(o step.Operand) bool { return o.Len() > smallFold }) {
		s.Tuning, node.Threads = Tuning{}, 1
	}
	prepared, ok, err := s.prepare(node)
	switch {
	case err != nil:
		return nil, err
	case !ok:
		return s.evaluateByPlan(ctx, n)
	case prepared.View && prepared.Run == nil:
		out := node.Out[0]
		view := value{dtype: out.DType, shape: out.Shape, data: operands[0].Bytes()[prepared.Offset:][:out.Size()]}
		return []*tensor.Tensor{view.tensor()}, nil
	case prepared.Shared > s.MaxMemory:
		return nil, errMemory(prepared.Shared, s.MaxMemory)
	}
	results, err := prepared.Once(node, operands...)
	if err == nil {
		for _, t := range results {
			plain.QuietNaNs(t.DType(), t.Bytes())
		}
	}
	return results, err
}

// evaluateByPlan is Evaluate for a node that is not a single step.
func (s Settings) evaluateByPlan(ctx context.Context, n *ir.Node) ([]*tensor.Tensor, error) {
	g := &ir.Graph{Outputs: n.Outputs, Nodes: []*ir.Node{{Op: n.Op, Outputs: n.Outputs, Origin: n.Origin}}}
	var args []tensor.Value
	for _, v := range n.Inputs {
		if v != nil {
			args = append(args, v.Const)
			v = &ir.Value{Fact: v.Fact}
			g.Inputs = append(g.Inputs, v)
		}
		g.Nodes[0].Inputs = append(g.Nodes[0].Inputs, v)
	}
	outputs, err := NewProgram(g, s).NewRunner().Run(ctx, args)
	if err != nil {
		return nil, err
	}
	results := make([]*tensor.Tensor, len(outputs))
	for i, v := range outputs {
		results[i] = v.(*tensor.Tensor)
		plain.QuietNaNs(results[i].DType(), results[i].Bytes())
	}
	return results, nil
}
