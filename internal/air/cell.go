package air

import (
	"cmp"
	"slices"
	"strings"

	"github.com/belay/belay/internal/fault"
	"github.com/belay/belay/internal/ge"
	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/internal/lists"
)

// cell is memory that some node writes to: a variable, or any other result that is updated in place.
// While the graph is built it holds the SSA value of the last write, and a loop carries it as state.
type cell struct {
	owner port // the result that is this memory
	home  *frame
	value *ir.Value
}

// Cells that are no result of a node have these indices.
const (
	initialisedFlag = -2 // of a variable that has been assigned, and of each node that asks about it
	heldFlag        = -3 // of an assertion that has not failed
)

// writesOperand reports whether n changes the memory of its first operand.
func (n *node) writesOperand() bool {
	p := ge.PrototypeOf(n.GetType())
	return p != nil && p.InPlace() || n.kind == "CountUpTo"
}

// passesReference reports whether n's result is its operand's very memory, and not a copy of it.
func (n *node) passesReference(index int) bool {
	if n.kind == "Merge" && index != 0 || n.kind == "Data" || n.kind == "CountUpTo" {
		return false
	}
	return strings.HasPrefix(n.GetType(), "Ref") || n.kind == "Switch" || n.writesOperand()
}

// isFunction reports whether n's results follow from its operands alone, wherever it stands.
func (n *node) isFunction() bool {
	return n.isConstant() || ge.BasisOf(n.kind) != "" && !n.writesOperand() && n.kind != "TensorMove"
}

func (n *node) isConstant() bool {
	return n.kind == "Const" || n.kind == "Constant" || n.kind == "FileConstant"
}

// owners maps each reference to the result whose memory it is.
type owners map[port]port

func (o owners) of(p port) port { return cmp.Or(o[p], p) }

func findOwners(order []*node) owners {
	o, shared := owners{}, map[[2]string]port{}
	for _, n := range order {
		if name := attribute[string](n.GetAttributes(), "shared_name"); n.kind == "Variable" && name != "" {
			key := [2]string{attribute[string](n.GetAttributes(), "container"), name}
			shared[key] = cmp.Or(shared[key], port{n, 0})
			o[port{n, 0}] = shared[key]
		}
		for i := range n.GetOutputs() {
			if n.passesReference(i) {
				forward := slices.IndexFunc(n.operands, func(p port) bool { return !p.isBackEdge() })
				o[port{n, i}] = o.of(n.operands[forward])
			}
		}
	}
	return o
}

// findCells gives a cell to all memory that is written, and tells each frame which it carries.
func (g *graph) findCells(order []*node) {
	o := findOwners(order)
	for _, n := range order {
		if n.kind == "IsVariableInitialized" {
			owner := o.of(n.operands[0])
			n.require(strings.HasSuffix(owner.kind, "Variable") && owner.operands == nil, "%q is no variable", owner)
			g.cells[port{n, initialisedFlag}] = g.cellAt(port{owner.node, initialisedFlag})
		}
	}
	for _, n := range order {
		if n.writesOperand() {
			owner := o.of(n.operands[0])
			n.require(!owner.isConstant(), "it writes to the constant %q; write to a Variable or a TensorMove of it",
				owner)
			n.require(owner.kind != "Enter", "it writes to %q, which passes a copy into %v; use RefEnter",
				owner, owner.frame)
			n.write(g.cellAt(owner))
			if flag := g.cells[port{owner.node, initialisedFlag}]; flag != nil {
				n.write(flag)
			}
		}
		if n.kind == "Assert" || n.kind == "CountUpTo" {
			g.cells[port{n, heldFlag}] = &cell{owner: port{n, heldFlag}, home: g.root}
			n.write(g.cells[port{n, heldFlag}])
		}
		if n.kind == "Variable" || g.cells[port{n, heldFlag}] != nil {
			g.lasting = append(g.lasting, n)
		}
	}
	for reference, owner := range o {
		if g.cells[owner] != nil {
			g.cells[reference] = g.cells[owner]
		}
	}
	for _, n := range order {
		if n.GetType() == "RefMerge" {
			g.checkOneCell(n)
		}
	}
}

func (g *graph) cellAt(owner port) *cell {
	if g.cells[owner] == nil {
		g.cells[owner] = &cell{owner: owner, home: owner.frame}
	}
	return g.cells[owner]
}

func (n *node) write(c *cell) {
	n.writes = append(n.writes, c)
	for f := n.frame; f != nil && !f.encloses(c.home); f = f.parent {
		if !slices.Contains(f.carried, c) {
			f.carried = append(f.carried, c)
		}
	}
}

// checkOneCell refuses a RefMerge that could stand for either of two memories, of which one is written.
func (g *graph) checkOneCell(n *node) {
	for _, p := range n.operands {
		if p.isBackEdge() {
			p = p.operands[0]
		}
		if g.cells[p] != g.cells[port{n, 0}] {
			ir.Abort(n.origin().Blame(fault.Unsupported(
				"its input %q is other memory than its first, and one of them is written in place; use Merge", p)))
		}
	}
}

func valuesOf(cells []*cell) []*ir.Value {
	return lists.Map(cells, func(c *cell) *ir.Value { return c.value })
}

func store(cells []*cell, values []*ir.Value) {
	for i, c := range cells {
		c.value = values[i]
	}
}
