package randgraph

import (
	"math"
	"slices"

	"github.com/belay/belay/tensor"
)

func (g *generator) transpose(x value) {
	if x.rank() < 2 {
		return
	}
	perm, shape := g.Perm(x.rank()), make([]int, x.rank())
	for i, axis := range perm {
		shape[i] = x.shape[axis]
	}
	y := g.moved(g.Add("Transpose", attrs{"perm": perm}, x.name), x, shape)
	if g.oneIn(3) { // there and back, round something that an optimiser may move them past
		oneOf(g, g.activation, g.arithmetic, g.softmax, g.quantize, g.pad, g.slice, g.concat)(y)
		if y = g.values[len(g.values)-1]; y.rank() == x.rank() {
			inverse, back := make([]int, len(perm)), make([]int, len(perm))
			for i, axis := range perm {
				inverse[axis], back[axis] = i, y.shape[i]
			}
			g.moved(g.Add("Transpose", attrs{"perm": inverse}, y.name), y, back)
		}
	}
}

func (g *generator) reshape(x value) {
	split := g.IntN(x.rank() + 1)
	rows, columns := count(x.shape[:split]), count(x.shape[split:])
	merged := append(slices.Clone(x.shape[:split]), columns)
	switch {
	case x.rank() > 0 && g.oneIn(3):
		g.moved(g.Add("Flatten", attrs{"axis": split}, x.name), x, []int{rows, columns})
	case len(merged) > maxRank:
	case x.empty():
		g.moved(g.Add("Reshape", attrs{"allowzero": true}, x.name, g.Ints(merged...)), x, merged)
	case g.oneIn(2):
		g.moved(g.Add("Reshape", nil, x.name, g.Ints(append(make([]int, split), -1)...)), x, merged)
	default: // as exporters write it
		leading := g.Add("Slice", nil, g.Add("Shape", nil, x.name), g.Ints(0), g.Ints(split))
		g.moved(g.Add("Reshape", nil, x.name, g.Add("Concat", attrs{"axis": 0}, leading, g.Ints(-1))), x, merged)
	}
}

func (g *generator) squeeze(x value) {
	if axis := slices.Index(x.shape, 1); axis >= 0 && g.oneIn(2) {
		g.moved(g.Add("Squeeze", nil, x.name, g.Ints(g.written(axis, x.rank()))), x, without(x.shape, axis))
	} else if x.rank() < maxRank {
		axis, written := g.axis(x.rank() + 1)
		g.moved(g.Add("Unsqueeze", nil, x.name, g.Ints(written)), x, slices.Insert(slices.Clone(x.shape), axis, 1))
	}
}

func (g *generator) slice(x value) {
	if x.rank() == 0 || x.empty() {
		return
	}
	var starts, ends, axes, steps []int
	shape := slices.Clone(x.shape)
	for _, axis := range g.Perm(x.rank())[:g.between(1, min(x.rank(), 2))] {
		size, step := shape[axis], oneOf(g, 1, 1, 1, 2, 3, -1, -2)
		start, end := g.IntN(size), size
		if step < 0 {
			end = -1
		}
		writtenEnd := oneOf(g, size+5, math.MaxInt32-1) * step / max(step, -step)
		if g.oneIn(2) {
			end = g.IntN(size)
			writtenEnd = g.written(end, size)
			if (end-start)*step < 0 && !g.oneIn(8) {
				start, end, writtenEnd = end, start, start
			}
		}
		shape[axis] = max(0, int(math.Ceil(float64(end-start)/float64(step))))
		starts, ends = append(starts, g.written(start, size)), append(ends, writtenEnd)
		axes, steps = append(axes, g.written(axis, x.rank())), append(steps, step)
	}
	g.moved(g.Add("Slice", nil, x.name, g.Ints(starts...), g.Ints(ends...), g.Ints(axes...), g.Ints(steps...)),
		x, shape)
}

func (g *generator) concat(x value) {
	if x.rank() == 0 {
		return
	}
	axis, written := g.axis(x.rank())
	names, total := []string{x.name}, x.shape[axis]
	for range g.IntN(3) {
		y := g.operand(x.dtype, with(x.shape, axis, oneOf(g, x.shape[axis], x.shape[axis], 0, 1, 3)))
		names, total = slices.Insert(names, g.IntN(len(names)+1), y.name), total+y.shape[axis]
		x.exact = x.exact && y.exact
	}
	g.moved(g.Add("Concat", attrs{"axis": written}, names...), x, with(x.shape, axis, total))
}

func (g *generator) split(x value) {
	if x.rank() == 0 {
		return
	}
	axis, written := g.axis(x.rank())
	first := g.IntN(x.shape[axis] + 1)
	sizes := []int{first, x.shape[axis] - first}
	for i, name := range g.Node("Split", attrs{"axis": written}, 2, x.name, g.Ints(sizes...)).GetOutput() {
		g.moved(name, x, with(x.shape, axis, sizes[i]))
	}
}

func (g *generator) pad(x value) {
	if x.rank() == 0 || x.empty() {
		return
	}
	mode := oneOf(g, "constant", "constant", "edge", "reflect", "wrap")
	shape, pads := slices.Clone(x.shape), make([]int, 2*x.rank())
	for range g.between(1, 3) {
		side := g.IntN(len(pads))
		size := x.shape[side%x.rank()]
		if pads[side] = g.IntN(min(size, 3)); mode == "constant" {
			pads[side] = g.between(-min(1, (size-1)/2), 2)
		}
	}
	for side, amount := range pads {
		shape[side%x.rank()] += amount
	}
	fill := oneOf(g, "", g.scalar(x.dtype, -2))
	g.moved(g.Add("Pad", attrs{"mode": mode}, x.name, g.Ints(pads...), fill), x, shape)
}

// indices returns a constant of the given shape whose elements, some negative, index an axis of the given size.
func (g *generator) indices(size int, shape ...int) string {
	values := make([]float64, count(shape))
	for i := range values {
		values[i] = float64(g.between(-size, size-1))
	}
	return g.Const(tensor.FromFloats(oneOf(g, tensor.Int32, tensor.Int64), values, shape...))
}

func (g *generator) gather(x value) {
	if x.rank() == 0 || x.empty() {
		return
	}
	axis, written := g.axis(x.rank())
	if g.oneIn(3) {
		shape := with(x.shape, axis, g.between(1, 3))
		g.moved(g.Add("GatherElements", attrs{"axis": written}, x.name, g.indices(x.shape[axis], shape...)), x, shape)
		return
	}
	picks := oneOf(g, nil, []int{1}, []int{3}, []int{2, 2}, []int{0})
	if shape := slices.Concat(x.shape[:axis], picks, x.shape[axis+1:]); len(shape) <= maxRank {
		g.moved(g.Add("Gather", attrs{"axis": written}, x.name, g.indices(x.shape[axis], picks...)), x, shape)
	}
}

func (g *generator) scatter(x value) {
	if x.rank() == 0 || x.empty() {
		return
	}
	axis, written := g.axis(x.rank())
	updates := g.operand(x.dtype, with(x.shape, axis, 1))
	options := attrs{"axis": written, "reduction": oneOf(g, "none", "add", "max")}
	x.exact = x.exact && updates.exact
	at := g.indices(x.shape[axis], updates.shape...)
	g.moved(g.Add("ScatterElements", options, x.name, at, updates.name), x, x.shape)
}

func (g *generator) expand(x value) {
	if x.rank() > 0 && g.oneIn(2) {
		axis, times := g.IntN(x.rank()), g.between(1, 3)
		repeats := with(slices.Repeat([]int{1}, x.rank()), axis, times)
		g.moved(g.Add("Tile", nil, x.name, g.Ints(repeats...)), x, with(x.shape, axis, x.shape[axis]*times))
		return
	}
	if partner, shape := g.partner(x.shape); count(shape) > 0 {
		g.moved(g.Add("Expand", nil, x.name, g.Ints(partner...)), x, shape)
	}
}
