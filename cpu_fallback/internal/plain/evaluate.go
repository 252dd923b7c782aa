package plain

import (
	"slices"

	"github.com/belay/belay/cpu_fallback/internal/step"
	"github.com/belay/belay/internal/fault"
	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/internal/ops"
	"github.com/belay/belay/tensor"
)

// A Budget bounds the memory and the time of an evaluation.
type Budget interface {
	// Reserve returns an error if there is no room for size more bytes.
	Reserve(size int) error

	// Err returns an error once the evaluation should end.
	Err() error
}

// An Evaluator runs the operators for which NeedsValues holds. Like a shape rule, its methods abort on an error.
type Evaluator struct {
	Budget
	Saturate bool
}

// Evaluate returns the results of an operator. It keeps no reference to the memory of a numeric operand,
// and a numeric result shares its memory with nothing.
func (e Evaluator) Evaluate(op ir.Op, in []tensor.Value) (out []tensor.Value, err error) {
	err = ir.Try(func() {
		if result, ok := e.container(op, in); ok {
			out = []tensor.Value{result}
			return
		}
		operands := make([]*tensor.Tensor, len(in))
		for i, v := range in {
			operands[i], _ = v.(*tensor.Tensor)
		}
		for _, t := range e.tensors(op, operands) {
			out = append(out, t)
		}
	})
	return out, err
}

func check(err error) {
	if err != nil {
		ir.Abort(err)
	}
}

// stringSize is the bytes of a string apart from its text.
const stringSize = 16

func (e Evaluator) newTensor(dtype tensor.DType, shape ...int) *tensor.Tensor {
	count, err := tensor.Count(shape)
	check(err)
	if dtype == tensor.String {
		check(e.Reserve(count * stringSize))
	} else {
		check(e.Reserve(count * dtype.Size()))
	}
	return tensor.New(dtype, shape...)
}

func (e Evaluator) clone(t *tensor.Tensor) *tensor.Tensor {
	check(e.Reserve(footprint(t)))
	return t.Clone()
}

func footprint(t *tensor.Tensor) int { return len(t.Bytes()) + stringSize*len(t.Strings()) }

// typed returns the node that applies op to constants, once its shape rule has accepted them.
func typed(op ir.Op, operands []*tensor.Tensor) *ir.Node {
	n := &ir.Node{Op: op, Inputs: make([]*ir.Value, len(operands))}
	for i, t := range operands {
		if t != nil {
			n.Inputs[i] = ir.Const(t)
		}
	}
	for _, fact := range op.Infer(n) {
		if fact.Rank() > ir.MaxRank {
			ir.Abort(fault.Unsupported("rank %d is past the limit of %d", fact.Rank(), ir.MaxRank))
		}
		n.Outputs = append(n.Outputs, &ir.Value{Fact: fact})
	}
	return n
}

func one(t *tensor.Tensor) []*tensor.Tensor { return []*tensor.Tensor{t} }

func (e Evaluator) tensors(op ir.Op, in []*tensor.Tensor) []*tensor.Tensor {
	n := typed(op, in)
	switch op := op.(type) {
	case ops.Fail:
		ir.Abort(fault.Invalid("%s", op.Message))
	case ops.Shape:
		return one(ir.Ints(in[0].Shape()...).Const)
	case ops.NonZero:
		return one(e.nonZero(in[0]))
	case ops.NonMaxSuppression:
		return one(e.suppress(op, in))
	case ops.StringConcat:
		return one(e.concatStrings(in[0], in[1], n.Outputs[0].Shape))
	case ops.StringSplit:
		return e.splitStrings(op, in[0])
	case ops.StringNormalize:
		return one(normalizeStrings(op, in[0]))
	case ops.RegexMatch:
		return one(e.matchStrings(op, in[0]))
	case ops.Cast:
		if in[0].DType() == tensor.String || op.To == tensor.String {
			return one(e.castStrings(op, in[0]))
		}
	}
	if slices.ContainsFunc(in, isText) {
		return e.byNumber(n)
	}
	switch op := op.(type) {
	case ops.Unique:
		return e.unique(op, in[0])
	case ops.CountNGrams:
		return one(e.countNGrams(op, in[0], in[1], n.Outputs[0].Shape))
	}
	return e.once(n, in)
}

func isText(t *tensor.Tensor) bool { return t != nil && t.DType() == tensor.String }

// apply returns the first result of an operator.
func (e Evaluator) apply(op ir.Op, in ...*tensor.Tensor) *tensor.Tensor { return e.tensors(op, in)[0] }

// once prepares the step for a node and runs it.
func (e Evaluator) once(n *ir.Node, in []*tensor.Tensor) []*tensor.Tensor {
	node, size := step.NodeOf(n, step.Env{Saturate: e.Saturate, Threads: 1}), 0
	for _, o := range node.Out {
		_, err := tensor.Count(o.Shape)
		check(err)
		size += o.Size()
	}
	check(e.Reserve(size))
	if size == 0 {
		return one(tensor.New(node.Out[0].DType, node.Out[0].Shape...))
	}
	s, err := Prepare(node)
	check(err)
	check(e.Reserve(size + s.Shared))
	results, err := s.Once(node, in...)
	check(err)
	return results
}

// byNumber evaluates an operator that only moves and compares strings, on their numbers in sorted order.
// The empty string, with which a Pad fills, is 0.
func (e Evaluator) byNumber(n *ir.Node) []*tensor.Tensor {
	words := []string{""}
	for v := range n.Reads() {
		words = append(words, v.Const.Strings()...)
	}
	slices.Sort(words)
	words = slices.Compact(words)
	in := make([]*tensor.Tensor, len(n.Inputs))
	for i, v := range n.Inputs {
		if v == nil {
			continue
		}
		if in[i] = v.Const; isText(v.Const) {
			in[i] = e.newTensor(tensor.Int64, v.Const.Shape()...)
			for j, word := range v.Const.Strings() {
				number, _ := slices.BinarySearch(words, word)
				tensor.Data[int64](in[i])[j] = int64(number)
			}
		}
	}
	results := e.tensors(n.Op, in)
	for i, numbers := range results {
		if n.Outputs[i].DType == tensor.String {
			results[i] = e.newTensor(tensor.String, numbers.Shape()...)
			for j, number := range tensor.Data[int64](numbers) {
				results[i].Strings()[j] = words[number]
			}
		}
	}
	return results
}
