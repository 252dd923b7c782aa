package fuse

import (
	"fmt"
	"slices"
	"strings"

	"github.com/belay/belay/cpu_fallback/internal/step"
	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/internal/kernel"
	"github.com/belay/belay/internal/ops"
	"github.com/belay/belay/tensor"
)

// maxTables bounds the different tables of one plan, and so their memory to 64 MB.
const maxTables = 256

// Tabulate is the step.Pass that replaces a costly function of one narrow value by a table of its results.
//
// A float16 has only 65,536 values, so an activation with all its roundings is one load for each element.
// The table is filled by the steps that it replaces, and so has their bits.
func Tabulate(g *ir.Graph, _ step.Env) (*ir.Graph, error) {
	functions := functionsOf(g)
	chosen, forms := map[*ir.Value]*function{}, map[tableForm]bool{}
	choose := func(v *ir.Value) {
		if f := functions[v]; f != nil && chosen[v] == nil && f.worthATable() {
			if form := f.form(); forms[form] || len(forms) < maxTables {
				chosen[v], forms[form] = f, true
			}
		}
	}
	for _, n := range g.Nodes {
		for v := range n.Reads() {
			if len(n.Outputs) == 0 || !functions[n.Outputs[0]].extends(functions[v]) {
				choose(v)
			}
		}
	}
	for _, v := range g.Outputs {
		choose(v)
	}
	if len(chosen) == 0 {
		return g, nil
	}
	return ir.Rewrite(g, func(b *ir.Builder, s *ir.Site) []*ir.Value {
		if len(s.Outputs) == 0 || chosen[s.Outputs[0]] == nil {
			return nil
		}
		f := chosen[s.Outputs[0]]
		return b.Emit(f, s.New(f.argument))
	})
}

// A function is nodes that compute a value from one argument and from numbers, element by element.
// As an operator, it takes the argument.
type function struct {
	argument *ir.Value
	nodes    []*ir.Node // in order; the last gives the value
}

// extends reports whether f goes on from g. Either may be nil.
func (f *function) extends(g *function) bool { return f != nil && g != nil && f.argument == g.argument }

// functionsOf finds the values that are functions of an argument that is narrow and has many elements.
func functionsOf(g *ir.Graph) map[*ir.Value]*function {
	functions := map[*ir.Value]*function{}
	for _, n := range g.Nodes {
		if f := functionOf(n, functions); f != nil {
			functions[n.Outputs[0]] = f
		}
	}
	return functions
}

func functionOf(n *ir.Node, known map[*ir.Value]*function) *function {
	if _, reduces := n.Op.(ops.Reduce); reduces || len(n.Outputs) != 1 {
		return nil
	}
	f := &function{}
	for _, v := range n.Inputs {
		if v == nil || v.Const != nil && v.Const.Len() == 1 {
			continue
		}
		before := known[v]
		if before == nil {
			before = &function{argument: v}
		}
		if f.argument != nil && f.argument != before.argument {
			return nil
		}
		f.argument = before.argument
		for _, earlier := range before.nodes {
			if !slices.Contains(f.nodes, earlier) {
				f.nodes = append(f.nodes, earlier)
			}
		}
	}
	if f.argument == nil || f.argument.Const != nil || f.argument.DType.Size() > 2 || len(f.nodes) >= maxNodes/2 {
		return nil
	}
	// Filling an entry costs what an element did. For a chain that is little, and a few runs make up for it.
	switch elements := count(shapeOf(f.argument)); {
	case elements >= f.entries()/16 && translatable(n):
	case elements >= f.entries()/2 && isTotal(n):
	default:
		return nil
	}
	f.nodes = append(f.nodes, n)
	return f
}

// isTotal reports whether a node is arithmetic on a type that chains know, and fails for no value of it.
func isTotal(n *ir.Node) bool {
	switch n.Op.(type) {
	case ops.Unary, ops.Binary:
		_, known := stores[n.Inputs[0].DType]
		return known && (n.Inputs[0].DType.IsFloat() || n.Op == ops.Add || n.Op == ops.Sub || n.Op == ops.Mul)
	}
	return false
}

func (f *function) entries() int { return 1 << (8 * f.argument.DType.Size()) }

func (f *function) result() *ir.Value { return f.nodes[len(f.nodes)-1].Outputs[0] }

// worthATable compares the time of a chain, in simple instructions, with that of looking up each lane of a vector.
func (f *function) worthATable() bool {
	cost := 0
	for _, n := range f.nodes {
		if !translatable(n) {
			return true
		}
		if _, cast := n.Op.(ops.Cast); !cast {
			cost++
		}
		if n.Outputs[0].DType == tensor.Float16 {
			cost++
		}
		if isCostly(floatOpcodes[n.Op]) {
			cost += 5
		}
	}
	return 4*cost >= 3*kernel.Lanes()
}

func isCostly(op kernel.Opcode) bool { return op >= kernel.OpExp && op <= kernel.OpSoftplus }

func (f *function) Name() string { return "table of " + names(f.nodes) }

func (f *function) Infer(*ir.Node) []ir.Fact { return ir.Facts(f.result().Type) }

// tableForm is the key of a table in the cache.
type tableForm string

// form is the same for functions that have the same operators and numbers.
func (f *function) form() tableForm {
	var text strings.Builder
	fmt.Fprint(&text, f.argument.DType)
	for _, n := range f.nodes {
		fmt.Fprintf(&text, ";%T%[1]v", n.Op)
		for _, v := range n.Inputs {
			if v.Const != nil {
				fmt.Fprintf(&text, " %v %x", v.DType, v.Const.Bytes())
			} else {
				fmt.Fprint(&text, " ", slices.Index(f.nodes, v.Def))
			}
		}
	}
	return tableForm(text.String())
}

// fill returns the function's result for each code of its argument.
func (f *function) fill(env step.Env) (*tensor.Tensor, error) {
	codes := tensor.New(f.argument.DType, f.entries())
	if bytes := codes.Bytes(); len(bytes) == f.entries() {
		fillCodes(bytes)
	} else {
		fillCodes(step.As[uint16](bytes))
	}
	g, err := ir.Build(func(b *ir.Builder) {
		body := &ir.Graph{Inputs: []*ir.Value{f.argument}, Nodes: f.nodes, Outputs: []*ir.Value{f.result()}}
		b.Output("", b.Inline(body, []*ir.Value{b.Input("", ir.TypeOf(codes))}, nil)[0])
	})
	if err == nil {
		g, err = Pass(g, env)
	}
	if err != nil {
		return nil, err
	}
	var table *tensor.Tensor
	_, err = ir.Build(func(b *ir.Builder) {
		b.Fold = env.Fold
		if table = b.Inline(g, []*ir.Value{ir.Const(codes)}, nil)[0].Const; table == nil {
			panic("fuse: a table was not folded")
		}
	})
	return table, err
}

func fillCodes[T uint8 | uint16](codes []T) {
	for i := range codes {
		codes[i] = T(i)
	}
}

func (f *function) Prepare(n *step.Node) (step.Step, error) {
	table, err := step.Interned(n.Cache, f.form(), func() (*tensor.Tensor, error) { return f.fill(n.Env) })
	if err != nil {
		return step.Step{}, err
	}
	lookUp := lookUpFrom[uint16]
	if f.argument.DType.Size() == 1 {
		lookUp = lookUpFrom[uint8]
	}
	elements := n.Out[0].Len()
	s := step.Parallel(elements, elements/3, lookUp(table))
	s.InPlace = []int{0}
	return s, nil
}

func lookUpFrom[Code uint8 | uint16](table *tensor.Tensor) step.Body {
	switch table.DType().Size() {
	case 1:
		return lookUp[Code, uint8](table)
	case 2:
		return lookUp[Code, uint16](table)
	}
	return lookUp[Code, uint32](table)
}

func lookUp[Code uint8 | uint16, T any](table *tensor.Tensor) step.Body {
	return func(f *step.Frame, lo, hi int) error {
		kernel.LookUp(step.As[T](f.Out[0])[lo:hi], step.As[Code](f.In[0])[lo:hi], step.As[T](table.Bytes()))
		return nil
	}
}
