// Package passes holds the passes over core graphs, in a registry after nnvm's.
//
// A pass declares what it needs and provides. A sequence runs in its caller's order, and is checked before
// any of it runs. No pass uses algebra that holds only for real numbers, and only one changes any rounding.
package passes

import (
	"reflect"

	"github.com/belay/belay/compiler/internal/passes/transpose"
	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/internal/ops"
)

// Attribute is something that is known of a graph, until the graph changes.
type Attribute string

// The attributes. The builder infers the first two as it goes, so each new graph comes with them.
const (
	Types      Attribute = "types"
	Shapes     Attribute = "shapes"
	Lifetimes  Attribute = "lifetimes"
	MemoryPlan Attribute = "memory-plan"
)

var inferred = []Attribute{Types, Shapes}

// OpAttribute is something that an operator may have.
type OpAttribute struct {
	Name string
	Has  func(ir.Op) bool
}

// coreMeaning is had by the operators that the engine evaluates and the rewriting rules know.
var coreMeaning = func() OpAttribute {
	core := map[reflect.Type]bool{}
	for _, op := range ops.All() {
		core[reflect.TypeOf(op)] = true
	}
	return OpAttribute{"core-meaning", func(op ir.Op) bool { return core[reflect.TypeOf(op)] }}
}()

// Pass is a named step, with its declarations.
type Pass struct {
	Name         string
	Description  string
	ChangesGraph bool // which makes stale all that it does not provide
	Rounds       bool // whether results may differ by rounding afterwards
	Needs        []Attribute
	OpNeeds      []OpAttribute // of every operator in the graph
	Provides     []Attribute
	Run          func(*State) error // nil for the pass that works on the model, before there is a graph
}

// Registry lists passes.
type Registry []Pass

// Repair is the name of the pass that package repair makes.
const Repair = "repair"

// All is the registry of belay's passes.
var All = Registry{
	{
		Name: Repair, ChangesGraph: true, Provides: inferred,
		Description: "put the ONNX model into SSA form and in order, where its meaning is forced",
	},
	{
		Name: "shapes", Provides: inferred, ChangesGraph: true, Run: rebuilding(inferShapes),
		Description: "infer types and shapes anew, and replace the sizes that are known by constants",
	},
	rewriting("fold", "evaluate nodes on constants, unless that would blow up the weights", foldConstants),
	{
		Name: "dce", Provides: inferred, ChangesGraph: true, Run: rebuilding(removeDeadCode),
		Description: "remove the nodes that no output needs",
	},
	rewriting("cse", "merge nodes that apply one operator to equal operands", mergeCommon),
	rewriting("simplify", "drop what changes nothing, join reshapes, and take zero padding into Conv", simplify),
	rewriting("transposes", "sink, lift, merge and cancel transposes", transpose.Optimize),
	{
		Name: "fold-batchnorm", ChangesGraph: true, Rounds: true, Run: rebuilding(foldBatchNorm),
		Needs: inferred, OpNeeds: []OpAttribute{coreMeaning}, Provides: inferred,
		Description: "fold BatchNormalization into the weights of the product before it",
	},
	{
		Name: "lifetimes", Provides: []Attribute{Lifetimes}, Run: findLifetimes,
		Description: "find the last reader of each value",
	},
	{
		Name: "plan-memory", Needs: []Attribute{Types, Shapes, Lifetimes}, Provides: []Attribute{MemoryPlan},
		Run:         planMemory,
		Description: "share buffers between values whose lifetimes do not overlap",
	},
}

// Standard is the sequence that every model goes through, whatever its backend. Equal nodes are merged before
// they are folded, so that a shared weight is folded once, and transposes go before they can hide a Conv from
// its Pad or its BatchNormalization.
var Standard = []string{"cse", "fold", "transposes", "simplify", "fold-batchnorm", "cse", "dce"}

type rewrite func(*ir.Graph, ir.Folder) (*ir.Graph, error)

func rewriting(name, description string, f rewrite) Pass {
	return Pass{
		Name: name, Description: description, ChangesGraph: true, Run: rebuilding(f),
		Needs: inferred, OpNeeds: []OpAttribute{coreMeaning}, Provides: inferred,
	}
}

func rebuilding(f rewrite) func(*State) error {
	return func(s *State) error {
		g, err := f(s.Graph, s.Fold)
		if err == nil {
			s.Replace(g)
		}
		return err
	}
}

func inferShapes(g *ir.Graph, fold ir.Folder) (*ir.Graph, error) {
	return ir.Rewriter{Fold: SizesOnly(fold)}.Rewrite(g)
}

func removeDeadCode(g *ir.Graph, _ ir.Folder) (*ir.Graph, error) { return ir.Prune(g), nil }

// Optimize returns g after the standard sequence.
func Optimize(g *ir.Graph, options Options) (*ir.Graph, error) {
	sequence, err := All.Sequence(Standard)
	if err != nil {
		return nil, err
	}
	return sequence.Run(g, options)
}
