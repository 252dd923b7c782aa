// Package cost counts the work of a graph of GE operators, and bounds its time by a chip's peak rates.
//
// A bound is no prediction. It leaves out memory traffic, launches, casts and all data movement, which on a card
// often take longer than the arithmetic.
package cost

import (
	"slices"

	"github.com/belay/belay/internal/ge"
	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/internal/ops"
	"github.com/belay/belay/internal/program"
	"github.com/belay/belay/internal/soc"
	"github.com/belay/belay/lowering"
	"github.com/belay/belay/tensor"
)

// Work is what some nodes do in one run.
type Work struct {
	CubeOps       float64 `json:"cube_ops"`        // a multiply-add counts as two
	PaddedCubeOps float64 `json:"padded_cube_ops"` // once operands are filled up to the cube's blocks
	VectorOps     float64 `json:"vector_ops"`      // one for each element of each arithmetic operator
	CubeSeconds   float64 `json:"cube_seconds"`    // for CubeOps, at the peak rate
	VectorSeconds float64 `json:"vector_seconds"`
}

// Add takes in other work, done some times.
func (w *Work) Add(other Work, times float64) {
	w.CubeOps += float64(times * other.CubeOps)
	w.PaddedCubeOps += float64(times * other.PaddedCubeOps)
	w.VectorOps += float64(times * other.VectorOps)
	w.CubeSeconds += float64(times * other.CubeSeconds)
	w.VectorSeconds += float64(times * other.VectorSeconds)
}

// Bound returns the least seconds that the work can take. The cube and the vector units may work at once.
func (w Work) Bound() float64 { return max(w.CubeSeconds, w.VectorSeconds) }

// Waste returns the share of the cube's work that is spent on padding.
func (w Work) Waste() float64 {
	if w.PaddedCubeOps == 0 {
		return 0
	}
	return 1 - w.CubeOps/w.PaddedCubeOps
}

// Node is the cost of one of the model's nodes.
type Node struct {
	Origin ir.Origin
	Work
	Weights int64 // the bytes of the constants that it is the first to read
	Results int64 // the bytes of its largest result
	// Uncertain says that data decides whether or how often some of it runs. That part is counted once.
	Uncertain bool
	// Open says that some sizes are not known. They are counted as 1.
	Open bool
}

// Sheet is the cost of a program.
type Sheet struct {
	Nodes   []*Node
	Certain Work // what every run does

	chip     *soc.Chip
	byOrigin map[ir.Origin]*Node
	read     map[*tensor.Tensor]bool
}

// Of returns the cost of a program's device parts on a chip.
func Of(chip *soc.Chip, p *program.Program) (*Sheet, error) {
	s := &Sheet{chip: chip, byOrigin: map[ir.Origin]*Node{}, read: map[*tensor.Tensor]bool{}}
	for _, part := range p.Parts {
		if part.Device == nil {
			continue
		}
		g, err := part.Graph()
		if err == nil {
			err = ir.Try(func() { s.addGraph(g, 1, true) })
		}
		if err != nil {
			return nil, err
		}
	}
	return s, nil
}

func (s *Sheet) addGraph(g *ir.Graph, times float64, certain bool) {
	for _, n := range g.Nodes {
		trips, counted := tripsOf(n)
		for _, body := range n.Bodies {
			s.addGraph(body.Graph, times*trips, certain && counted)
		}
		node := s.byOrigin[n.Origin]
		if node == nil {
			node = &Node{Origin: n.Origin}
			s.byOrigin[n.Origin], s.Nodes = node, append(s.Nodes, node)
		}
		for _, v := range n.Inputs {
			if v != nil && v.Const != nil && !s.read[v.Const] {
				s.read[v.Const] = true
				node.Weights += int64(len(v.Const.Bytes()))
			}
		}
		for _, v := range n.Outputs {
			node.Results = max(node.Results, int64(node.count(v.Shape...))*int64(v.DType.Size()))
		}
		if op, ok := n.Op.(ge.Op); ok {
			work := s.workOf(node, op, n)
			if node.Add(work, times); certain {
				s.Certain.Add(work, times)
			}
			node.Uncertain = node.Uncertain || !certain
		}
	}
}

// tripsOf returns how often the bodies of a While run, if it counts up by ones to a constant, and else 1.
func tripsOf(n *ir.Node) (trips float64, counted bool) {
	if _, loop := n.Op.(ge.While); !loop {
		return 1, false
	}
	test, body := n.Bodies[0], n.Bodies[1]
	less := test.Outputs[0].Def
	if less == nil || less.Op.Name() != "Less" {
		return 1, false
	}
	at := slices.Index(test.Parameters(), less.Inputs[0])
	if at < 0 {
		return 1, false
	}
	add := body.Outputs[at].Def
	if add == nil || add.Op.Name() != "Add" && add.Op.Name() != "AddV2" || add.Inputs[0] != body.Inputs[at] {
		return 1, false
	}
	start, _ := n.Inputs[at].Ints()
	step, _ := add.Inputs[1].Ints()
	limit, _ := less.Inputs[1].Ints()
	if len(start) != 1 || len(limit) != 1 || !slices.Equal(step, []int{1}) {
		return 1, false
	}
	return max(float64(limit[0])-float64(start[0]), 0), true
}

// workOf reads a node's work off its meaning in core operators.
func (s *Sheet) workOf(node *Node, op ge.Op, n *ir.Node) (w Work) {
	view := &ir.Graph{Nodes: []*ir.Node{n}, Outputs: n.Outputs, OutputNames: make([]string, len(n.Outputs))}
	for v := range n.Reads() {
		if v.Const == nil {
			view.Inputs = append(view.Inputs, v)
		}
	}
	core, err := ge.ToCore(view)
	if err != nil {
		ir.Abort(err)
	}
	if op.OnCube() {
		for _, step := range core.Nodes {
			if p, ok := node.productOf(step); ok {
				w.Add(p.work(s.chip, n.Inputs[1].DType), 1)
			}
		}
	} else if len(view.Inputs) > 0 && slices.ContainsFunc(core.Nodes, computes) {
		x := n.Outputs[0]
		if slices.ContainsFunc(core.Nodes, reduces) {
			x = view.Inputs[0]
		}
		w.VectorOps = node.count(x.Shape...)
		w.VectorSeconds = w.VectorOps / s.chip.VectorRate(x.DType)
	}
	return w
}

func computes(n *ir.Node) bool {
	_, cast := n.Op.(ops.Cast)
	return !cast && !lowering.Moves(n) && n.Outputs[0].DType.IsFloat()
}

func reduces(n *ir.Node) bool {
	_, ok := n.Op.(ops.Reduce)
	return ok
}

// count returns the product of some sizes.
func (node *Node) count(sizes ...ir.Dim) float64 {
	count := 1.0
	for _, d := range sizes {
		if size, known := d.Int(); known {
			count *= float64(size)
		} else {
			node.Open = true
		}
	}
	return count
}
