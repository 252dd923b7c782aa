package air

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/belay/belay/internal/air/airpb"
	"github.com/belay/belay/internal/fault"
	"github.com/belay/belay/internal/ge"
	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/internal/lists"
)

const (
	maxNesting = 128 // of subgraphs, and of frames
	// A node is built again for each call of its subgraph, and several times in a frame. These bound that work.
	minBudget     = 1 << 18
	budgetPerNode = 256
)

// Decode reads a .air file as a graph of GE operators. It calls readWeights once for each other file
// that this one names. Large constants share the memory of all these, which must not change afterwards.
func Decode(data []byte, readWeights func(path string) ([]byte, error)) (*ir.Graph, error) {
	model, err := parse(data)
	if err != nil {
		return nil, err
	}
	if err := checkOperators(model); err != nil {
		return nil, err
	}
	d := &decoder{readWeights: readWeights, weights: Weights{}, graphs: map[string]*graph{}, budget: minBudget}
	g, err := ir.Build(func(b *ir.Builder) {
		for _, source := range model.GetGraphs() {
			ir.Require(d.graphs[source.GetName()] == nil, "two graphs are named %q", source.GetName())
			d.graphs[source.GetName()] = analyse(source)
			d.budget += budgetPerNode * len(source.GetNodes())
		}
		d.root(b, d.graphs[model.GetGraphs()[0].GetName()])
	})
	if err != nil {
		return nil, err
	}
	return ir.Prune(g), nil
}

// Chip returns the chip that belay lowered a .air file for, or "".
func Chip(data []byte) string {
	model, _ := parse(data)
	return attribute[string](model.GetAttributes(), chipKey)
}

// Origins returns the node of the user's model that each node of a .air file came from, by the latter's name.
func Origins(data []byte) map[string]ir.Origin {
	model, _ := parse(data)
	origins := map[string]ir.Origin{}
	for _, g := range model.GetGraphs() {
		for _, n := range g.GetNodes() {
			origins[n.GetName()] = (&node{Node: n}).origin()
		}
	}
	return origins
}

// ErrNotAir is the cause where bytes are not even a faulty graph.
var ErrNotAir = errors.New("this is not a .air file")

func parse(data []byte) (*airpb.Model, error) {
	model, err := airpb.Read(data)
	switch {
	case err != nil:
		return nil, fault.Invalid("%w, or it is cut short: %w", ErrNotAir, err)
	case len(model.GetGraphs()) == 0 || !slices.ContainsFunc(model.GetGraphs()[0].GetNodes(), hasType):
		return nil, fault.Invalid("%w: it holds no graph of GE operators", ErrNotAir)
	}
	return model, nil
}

func hasType(n *airpb.Node) bool { return n.GetType() != "" }

// checkOperators names all the unknown operators at once.
func checkOperators(model *airpb.Model) error {
	firstUse := map[string]string{}
	for _, g := range model.GetGraphs() {
		for _, n := range g.GetNodes() {
			if n.GetType() != "NetOutput" && ge.PrototypeOf(n.GetType()) == nil {
				firstUse[n.GetType()] = cmp.Or(firstUse[n.GetType()], n.GetName())
			}
		}
	}
	if len(firstUse) == 0 {
		return nil
	}
	uses := lists.Map(slices.Sorted(maps.Keys(firstUse)), func(operator string) string {
		return fmt.Sprintf("%q (node %q)", operator, firstUse[operator])
	})
	return fault.Unsupported("belay cannot simulate these GE operators: %s", strings.Join(uses, ", "))
}

type decoder struct {
	readWeights func(path string) ([]byte, error)
	weights     Weights // read so far
	graphs      map[string]*graph
	depth       int // of the subgraph being built
	budget      int // of nodes that may still be built
}

func (d *decoder) root(b *ir.Builder, g *graph) {
	arguments := map[*node]*ir.Value{}
	for _, n := range g.inputs {
		n.blame(func() {
			described := n.described()
			layoutOf(described)
			arguments[n] = b.Input(cmp.Or(n.tensorName(0), n.GetName()), typeOf(described))
		})
	}
	for i, v := range d.build(b, g, func(n *node) *ir.Value { return arguments[n] }) {
		b.Output(g.outputName(i), v)
	}
}

// described returns the descriptor that gives the type of a Data or Variable node. atc reads that of the input.
func (n *node) described() *airpb.Port {
	in, out := portAt(n.GetInputs(), 0), portAt(n.GetOutputs(), 0)
	if in.GetDtype() == 0 || len(in.GetShape().GetSizes()) == 0 && len(out.GetShape().GetSizes()) > 0 {
		return out
	}
	return in
}

func (g *graph) outputName(i int) string {
	described := portAt(g.end.GetInputs(), i).GetAttributes()
	return cmp.Or(attribute[string](described, outputNameKey), g.end.operands[i].String())
}

// ours reports whether belay wrote the node, and so recorded where it came from.
func (n *node) ours() bool { return find(n.GetAttributes(), originKey) != nil }

func (n *node) origin() ir.Origin {
	if from := find(n.GetAttributes(), originKey).GetList().GetTexts(); len(from) == 2 && len(from[1]) > 0 {
		return ir.Origin{
			Name: string(from[0]), Type: string(from[1]), Opset: int(find(n.GetAttributes(), opsetKey).GetInt()),
		}
	}
	return ir.Origin{Name: n.GetName(), Type: n.GetType()}
}

// tensorName returns the name under which users know one of n's results, or "".
func (n *node) tensorName(index int) string {
	if n.ours() {
		return string(find(portAt(n.GetOutputs(), index).GetAttributes(), tensorKey).GetText())
	}
	return port{n, index}.String()
}
