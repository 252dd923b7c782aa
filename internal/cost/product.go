package cost

import (
	"math"

	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/internal/ops"
	"github.com/belay/belay/internal/soc"
	"github.com/belay/belay/tensor"
)

// product is a matrix product as the cube sees it: for each of some repeats and groups, m rows of k by n columns.
type product struct {
	repeats, groups, m, k, n float64
}

func (node *Node) productOf(n *ir.Node) (p product, ok bool) {
	if len(n.Inputs) < 2 || n.Inputs[1] == nil {
		return p, false
	}
	x, w, y := n.Inputs[0], n.Inputs[1], n.Outputs[0]
	if x.Unranked || w.Unranked || y.Unranked {
		node.Open = true
		return p, false
	}
	switch op := n.Op.(type) {
	case ops.MatMul:
		batch := node.count(y.Shape[:y.Rank()-2]...)
		p = product{batch, 1, node.count(y.Dim(-2)), node.count(x.Dim(-1)), node.count(y.Dim(-1))}
		if op.TransposeA {
			p.k = node.count(x.Dim(-2))
		}
		if w.Rank() == 2 && !op.TransposeA { // all the rows meet one matrix
			p.repeats, p.m = 1, p.repeats*p.m
		}
	case ops.Conv:
		groups, taps := float64(op.Groups), node.count(y.Dim(0))*node.count(w.Shape[2:]...)
		p = product{taps, groups, node.count(y.Shape[2:]...), node.count(w.Dim(1)), node.count(w.Dim(0)) / groups}
	case ops.ConvTranspose:
		groups, taps := float64(op.Groups), node.count(x.Dim(0))*node.count(w.Shape[2:]...)
		p = product{taps, groups, node.count(x.Shape[2:]...), node.count(w.Dim(0)) / groups, node.count(w.Dim(1))}
	default:
		return p, false
	}
	return p, true
}

func (p product) work(chip *soc.Chip, dtype tensor.DType) (w Work) {
	if w.CubeOps = 2 * p.repeats * p.groups * p.m * p.k * p.n; w.CubeOps == 0 {
		return Work{}
	}
	m, k, n := chip.CubeBlock(dtype)
	// As in the layout FRACTAL_Z, narrow groups share blocks, and their weights lie along the diagonal.
	merged := min(lcm(lcm(p.k, float64(k))/p.k, lcm(p.n, float64(n))/p.n), p.groups)
	padded := fill(p.m, m) * fill(merged*p.k, k) * fill(merged*p.n, n)
	w.PaddedCubeOps = 2 * p.repeats * math.Ceil(p.groups/merged) * padded
	w.CubeSeconds = w.CubeOps / chip.PeakRate(dtype)
	return w
}

func fill(size float64, block int) float64 { return math.Ceil(size/float64(block)) * float64(block) }

func lcm(a, b float64) float64 {
	divisor := a
	for rest := b; rest != 0; {
		divisor, rest = rest, math.Mod(divisor, rest)
	}
	return a / divisor * b
}
