package plan

import (
	"github.com/belay/belay/cpu_fallback/internal/plain"
	"github.com/belay/belay/cpu_fallback/internal/step"
	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/tensor"
)

// An Observer returns the function to which the named result of a node is to be shown, or nil.
type Observer = func(name string, origin ir.Origin) func(*tensor.Tensor) error

// Observe returns g with a tap on each named numeric result that the observer wants.
func Observe(g *ir.Graph, observer Observer) (*ir.Graph, error) {
	// A body may be built several times, but the observer is asked once.
	taps := map[*ir.Value]tap{}
	g.Walk(func(n *ir.Node) {
		for _, v := range n.Outputs {
			if v.Name == "" || v.Kind != ir.Tensor || v.DType == tensor.String {
				continue
			}
			if show := observer(v.Name, n.Origin); show != nil {
				taps[v] = tap{&show}
			}
		}
	})
	return ir.Rewrite(g, func(b *ir.Builder, s *ir.Site) []*ir.Value {
		results := s.Copy(b)
		for i, old := range s.Outputs {
			if t, ok := taps[old]; ok {
				results[i] = b.Add(t, results[i])
			}
		}
		return results
	})
}

// tap is the identity, which shows its operand on the way. No pass looks through it.
type tap struct {
	show *func(*tensor.Tensor) error
}

func (tap) Name() string               { return "Tap" }
func (tap) Impure()                    {}
func (tap) Infer(n *ir.Node) []ir.Fact { return []ir.Fact{n.Inputs[0].Fact} }

// simplify drops a tap on shape arithmetic, which has to fold for the graph to be static.
func (tap) simplify(s *ir.Site) []*ir.Value {
	if x := s.In[0]; x.Const != nil && !x.DType.IsFloat() {
		return s.In
	}
	return nil
}

// Prepare implements step.Preparer.
func (t tap) Prepare(n *step.Node) (step.Step, error) {
	x := n.In[0]
	return step.Step{InPlace: []int{0}, Run: func(f *step.Frame) error {
		copy(f.Out[0], f.In[0])
		plain.QuietNaNs(x.DType, f.Out[0])
		shown := value{dtype: x.DType, shape: x.Shape, data: f.Out[0]}
		return (*t.show)(shown.tensor())
	}}, nil
}
