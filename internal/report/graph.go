package report

import (
	"cmp"
	"slices"

	"github.com/belay/belay/internal/ir"
)

const inputType = "input"

// node is one of the model's nodes, or one of its inputs.
type node struct {
	Name   string `json:"name"`
	Type   string `json:"type"`
	Inputs []int  `json:"inputs"` // the nodes that it reads

	Place     string `json:"place"` // empty for an input
	Reason    string `json:"reason,omitempty"`
	Advice    string `json:"advice,omitempty"`
	Operators string `json:"operators,omitempty"`

	Row    int     `json:"row"`
	Column float64 `json:"column"` // at least 1 from any other in the row
}

// graph is the model's nodes, in the order that they start.
type graph struct {
	nodes []*node
	index map[[2]string]int
	edges map[[2]int]bool
}

// newGraph joins the parts of a program by the names of the tensors between them.
func newGraph(parts []*ir.Graph) *graph {
	g := &graph{nodes: []*node{}, index: map[[2]string]int{}, edges: map[[2]int]bool{}}
	named := map[string][]int{}
	for _, part := range parts {
		sources := map[*ir.Value][]int{}
		for _, v := range part.Inputs {
			if sources[v] = named[v.Name]; sources[v] == nil && v.Name != "" {
				sources[v] = []int{g.find(v.Name, inputType)}
			}
		}
		g.add(part, sources)
		for i, v := range part.Outputs {
			named[part.OutputNames[i]] = sources[v]
		}
	}
	return g
}

// find returns the number of a node, which it adds if need be.
func (g *graph) find(name, kind string) int {
	at, ok := g.index[[2]string{name, kind}]
	if !ok {
		at = len(g.nodes)
		g.index[[2]string{name, kind}] = at
		g.nodes = append(g.nodes, &node{Name: name, Type: kind, Inputs: []int{}, Place: device})
		if kind == inputType {
			g.nodes[at].Place = ""
		}
	}
	return at
}

func (g *graph) add(part *ir.Graph, sources map[*ir.Value][]int) {
	for _, n := range part.Nodes {
		reads := slices.Clone(n.Inputs)
		for _, body := range n.Bodies {
			// A body's inputs are the node's last operands, a loop's trip number aside, and then its captures.
			outer := slices.Concat(n.Inputs, body.Captures)
			for i, v := range body.Inputs {
				if at := len(outer) - len(body.Inputs) + i; at >= 0 {
					sources[v] = sources[outer[at]]
				}
			}
			g.add(body.Graph, sources)
			reads = append(reads, body.Outputs...)
		}
		at := g.find(n.Origin.Name, n.Origin.Type)
		for _, v := range reads {
			for _, from := range sources[v] {
				if from != at && !g.edges[[2]int{from, at}] {
					g.edges[[2]int{from, at}], g.nodes[at].Inputs = true, append(g.nodes[at].Inputs, from)
				}
			}
		}
		for _, v := range n.Outputs {
			sources[v] = []int{at}
		}
	}
}

// laidOut gives each node a place, and returns them. Data flows down: a node is below those that it reads, and
// as near to its readers as it can be.
func (g *graph) laidOut() []*node {
	order := g.sorted()
	for _, at := range order {
		for _, from := range g.nodes[at].Inputs {
			g.nodes[at].Row = max(g.nodes[at].Row, g.nodes[from].Row+1)
		}
	}
	firstReader := map[int]int{}
	for _, at := range slices.Backward(order) {
		n := g.nodes[at]
		if row, read := firstReader[at]; read {
			n.Row = max(n.Row, row-1)
		}
		for _, from := range n.Inputs {
			if row, read := firstReader[from]; !read || n.Row < row {
				firstReader[from] = n.Row
			}
		}
	}
	byRow := slices.SortedStableFunc(slices.Values(g.nodes), func(a, b *node) int { return a.Row - b.Row })
	for len(byRow) > 0 {
		end := 1
		for end < len(byRow) && byRow[end].Row == byRow[0].Row {
			end++
		}
		g.spread(byRow[:end])
		byRow = byRow[end:]
	}
	return g.nodes
}

// sorted returns the nodes with each after those that it reads. A node that was made into several can lie on
// a cycle, as a loop's does, and is then taken when nothing else is ready.
func (g *graph) sorted() (order []int) {
	waits, readers := make([]int, len(g.nodes)), make([][]int, len(g.nodes))
	for at, n := range g.nodes {
		waits[at] = len(n.Inputs)
		for _, from := range n.Inputs {
			readers[from] = append(readers[from], at)
		}
		if waits[at] == 0 {
			order = append(order, at)
		}
	}
	for done, stuck := 0, 0; done < len(g.nodes); done++ {
		for ; done == len(order); stuck++ {
			if waits[stuck] > 0 {
				waits[stuck], order = 0, append(order, stuck)
			}
		}
		for _, reader := range readers[order[done]] {
			if waits[reader]--; waits[reader] == 0 {
				order = append(order, reader)
			}
		}
	}
	return order
}

// spread puts a row's nodes side by side around the middle, in the order of the nodes that they read.
func (g *graph) spread(row []*node) {
	for _, n := range row {
		for _, from := range n.Inputs {
			n.Column += g.nodes[from].Column / float64(len(n.Inputs))
		}
	}
	slices.SortStableFunc(row, func(a, b *node) int { return cmp.Compare(a.Column, b.Column) })
	for i, n := range row {
		n.Column = float64(i) - float64(len(row)-1)/2
	}
}
