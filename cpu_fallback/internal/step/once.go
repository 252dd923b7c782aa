package step

import (
	"context"

	"github.com/belay/belay/tensor"
)

// Once runs the step of node n outside any plan, on new memory, and returns its results.
// An absent operand is nil.
func (s Step) Once(n *Node, operands ...*tensor.Tensor) ([]*tensor.Tensor, error) {
	f := NewCrew(n.Threads).Frame(context.Background(), s.Scratch)
	f.In, f.Out = make([][]byte, len(operands)), make([][]byte, len(n.Out))
	for i, t := range operands {
		if t != nil {
			f.In[i] = t.Bytes()
		}
	}
	results := make([]*tensor.Tensor, len(n.Out))
	for i, o := range n.Out {
		results[i] = tensor.New(o.DType, o.Shape...)
		f.Out[i] = results[i].Bytes()
	}
	switch {
	case s.View:
		copy(f.Out[0], f.In[0][s.Offset:])
	case s.Joins:
		rest := f.Out[0]
		for _, part := range f.In {
			rest = rest[copy(rest, part):]
		}
	}
	if s.Run == nil {
		return results, nil
	}
	if s.Shared > 0 {
		f.Shared = Aligned(s.Shared)
	}
	return results, s.Run(f)
}
