package fuse

import (
	"unsafe"

	"github.com/belay/belay/cpu_fallback/internal/step"
	"github.com/belay/belay/internal/kernel"
	"github.com/belay/belay/internal/ops"
)

// bandWidth is the most columns that are reduced together: their partial results fit the first cache.
const bandWidth = 256

// The bases of the programs of a column reduction.
const (
	partialBase = iota
	operandBase
	columnNumbersBase
)

// columns reduces the middle axis of [outer, height, width], a band of columns at a time.
// Row i of the band is combined with row i mod 16 of the partial results.
type columns struct {
	height, width, band, size       int
	start, accumulate, fold, finish kernel.Program
	numbers                         [2][kernel.Block]float32 // the identity and the height
}

// ReduceColumns is the step.Chooser for reductions over adjacent axes that are not the last.
func ReduceColumns(n *step.Node) (step.Step, bool) {
	op, ok := n.Op.(ops.Reduce)
	if !ok {
		return step.Step{}, false
	}
	x, axes := n.In[0], n.In[1].Ints()
	for i, axis := range axes {
		axes[i] = ops.Axis(axis).In(len(x.Shape))
	}
	outer, height, width, adjacent := around(x.Shape, axes)
	_, stored := stores[x.DType]
	if !adjacent || !stored || reduction(op, number(0), x.DType, height) == nil {
		return step.Step{}, false
	}
	c := &columns{height: height, width: width, band: min(width, bandWidth), size: x.DType.Size()}
	c.assemble(op, n)
	s := step.Parallel(outer*c.bands(), x.Len()/kernel.Block, c.run)
	s.Scratch = 4 * kernel.Block * c.band
	return s, true
}

func (c *columns) bands() int { return (c.width + c.band - 1) / c.band }

// contiguous reports whether a band's rows follow each other, so that 16 of them can pass for one.
func (c *columns) contiguous() bool { return c.band == c.width }

func (c *columns) assemble(op ops.Reduce, n *step.Node) {
	dtype, opcode := n.In[0].DType, reductions[op.Kind]
	for i := range kernel.Block {
		c.numbers[0][i], c.numbers[1][i] = kernel.Identity(opcode), float32(c.height)
	}
	partial := kernel.Place{Base: partialBase, Row: 4 * c.band, Element: 4, Block: blockBytes}
	operand := kernel.Place{Base: operandBase, Row: c.width * c.size, Element: c.size, Block: c.size * kernel.Block}
	if c.contiguous() {
		partial.Row, operand.Row = 0, kernel.Block*operand.Row
	}
	upper := kernel.Place{Base: operandBase, Element: 4, Block: blockBytes}
	keep := kernel.Instruction{Op: kernel.OpStore, Place: partial}
	combine := kernel.Instruction{Op: reducers[opcode].combine, Place: partial}
	c.start = program(kernel.Instruction{Op: kernel.OpLoad, Place: kernel.Place{Base: columnNumbersBase}}, keep)
	c.accumulate = program(kernel.Instruction{Op: loads[dtype], Place: operand}, combine, keep)
	c.fold = program(kernel.Instruction{Op: kernel.OpLoad, Place: upper}, combine, keep)

	last := kernel.Instruction{Op: kernel.OpSame, Place: kernel.Place{Base: columnNumbersBase, Offset: blockBytes}}
	if op.Kind == ops.ReduceMean {
		last.Op = kernel.OpDiv
	}
	if stores[dtype] == kernel.OpStoreHalf && n.Saturate {
		last.Round = kernel.Saturated
	}
	c.finish = program(kernel.Instruction{Op: kernel.OpLoad, Place: partial}, last,
		kernel.Instruction{Op: stores[dtype], Place: operand})
}

// program returns one pass along the row.
func program(code ...kernel.Instruction) kernel.Program {
	return append(append(kernel.Program{{Op: kernel.OpPhase}}, code...), kernel.Instruction{Op: kernel.OpStop})
}

func (c *columns) run(f *step.Frame, lo, hi int) error {
	bases := [...]unsafe.Pointer{partialBase: address(f.Scratch, 0), columnNumbersBase: unsafe.Pointer(&c.numbers)}
	run := func(p kernel.Program, operand []byte, at, rows, n int) {
		bases[operandBase] = address(operand, at)
		p.RunInOrder(bases[:], rows, n)
	}
	for item := lo; item < hi; item++ {
		plane, column := item/c.bands(), item%c.bands()*c.band
		width, live := min(c.band, c.width-column), min(c.height, kernel.Block)
		rowAt := func(row int) int { return ((plane*c.height+row)*c.width + column) * c.size }
		c.start.Run(bases[:], 1, live*c.band)
		if whole := c.height / kernel.Block; c.contiguous() {
			run(c.accumulate, f.In[0], rowAt(0), whole, kernel.Block*width)
			run(c.accumulate, f.In[0], rowAt(whole*kernel.Block), 1, c.height%kernel.Block*width)
		} else {
			for row := 0; row < c.height; row += kernel.Block {
				run(c.accumulate, f.In[0], rowAt(row), min(kernel.Block, c.height-row), width)
			}
		}
		// A partial result that got no row is the identity, and changes nothing.
		for half := kernel.Block / 2; half > 0; half /= 2 {
			run(c.fold, f.Scratch, 4*half*c.band, 1, (live-half)*c.band)
			live = min(live, half)
		}
		run(c.finish, f.Out[0], (plane*c.width+column)*c.size, 1, width)
	}
	return nil
}
