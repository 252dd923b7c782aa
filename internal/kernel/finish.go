package kernel

import (
	"math"
	"unsafe"

	"github.com/belay/belay/tensor"
)

// Grid is rows in memory, each of which is cut into blocks of Block elements. A distance of 0 repeats.
type Grid struct {
	Data       []byte
	Row, Block int // bytes from one to the next
}

// holds panics unless the rows, each of n elements of a size, lie within the data.
func (g Grid) holds(rows, n, size int) unsafe.Pointer {
	whole := (n - 1) / Block
	extent := whole*g.Block + (n-whole*Block)*size
	if whole > 0 {
		extent = max(extent, (whole-1)*g.Block+Block*size)
	}
	return Strided{g.Data, g.Row}.holds(rows, extent)
}

// Clamp replaces what is less than Below by Low, and then what is more than High by High.
// It does so before the last rounding.
type Clamp struct{ Below, Low, High float32 }

// An Epilogue turns accumulators into results. It adds the bias and rounds; adds the residual, if there is one,
// and rounds again; and clamps.
type Epilogue struct {
	To       tensor.DType // Float32 or Float16; or Int32, which takes only a bias
	Saturate bool         // each rounding to float16
	Clamp    *Clamp       // optional
	Repeat   bool         // the residual is one row, which is added to all
	Divide   bool         // by what is given as the bias, which is then not added; no residual or clamp follows
}

type finishArgs struct {
	dst, acc, bias, residual                               unsafe.Pointer
	dstRow, dstBlock, accRow, accBlock, biasRow, biasBlock int
	rows, n, saturate, clamp, rectify, residualRow         int
	below, low, high                                       float32
}

// Finish writes rows of n results. The bias has the accumulators' type: where there is none, pass -0 for floats.
// The residual is nil, or is laid out as dst is and may be dst.
func (e *Epilogue) Finish(dst, acc, bias Grid, residual []byte, rows, n int) {
	if rows <= 0 || n <= 0 {
		return
	}
	size := e.To.Size()
	p := finishArgs{
		dst: dst.holds(rows, n, size), acc: acc.holds(rows, n, wordSize), bias: bias.holds(rows, n, wordSize),
		dstRow: dst.Row, dstBlock: dst.Block, accRow: acc.Row, accBlock: acc.Block,
		biasRow: bias.Row, biasBlock: bias.Block, rows: rows, n: n, saturate: flag(e.Saturate && e.To == tensor.Float16),
	}
	if residual != nil {
		p.residualRow = choose(e.Repeat, 0, dst.Row)
		p.residual = Grid{residual, p.residualRow, dst.Block}.holds(rows, n, size)
	}
	if c := e.Clamp; c != nil {
		p.clamp, p.below, p.low, p.high = 1, c.Below, c.Low, c.High
		// A clamp from +0 can do the last saturation's work too.
		if p.saturate != 0 && math.Float32bits(c.Low) == 0 && -MaxHalf < c.Below && c.Below <= 0 {
			p.rectify, p.high = 1, min(c.High, MaxHalf)
		}
	}
	switch {
	case e.To == tensor.Float16 && e.Divide:
		quotientHalf(&p)
	case e.To == tensor.Float16:
		finishHalf(&p)
	case e.To == tensor.Float32 && e.Divide:
		quotientFloat(&p)
	case e.To == tensor.Float32:
		finishFloat(&p)
	case e.To == tensor.Int32:
		finishInt(&p)
	default:
		panic("kernel: cannot finish to " + e.To.String())
	}
}

// finishRows calls result for each element; residual is nil if there is none.
func finishRows[D any, A float32 | int32](p *finishArgs, result func(sum, bias A, residual *D) D) {
	for i := range p.rows {
		for block := 0; block*Block < p.n; block++ {
			n, place := min(Block, p.n-block*Block), i*p.dstRow+block*p.dstBlock
			dst := at[D](p.dst, place, n)
			acc, bias := at[A](p.acc, i*p.accRow+block*p.accBlock, n), at[A](p.bias, i*p.biasRow+block*p.biasBlock, n)
			for j := range dst {
				var residual *D
				if p.residual != nil {
					residual = &at[D](p.residual, i*p.residualRow+block*p.dstBlock, n)[j]
				}
				dst[j] = result(acc[j], bias[j], residual)
			}
		}
	}
}

func (p *finishArgs) clamped(x float32) float32 {
	if p.clamp != 0 && x < p.below {
		x = p.low
	}
	if p.clamp != 0 && x > p.high {
		x = p.high
	}
	return x
}

func (p *finishArgs) limited(x float32) float32 {
	if p.saturate != 0 {
		return Saturate(x)
	}
	return x
}

func finishFloatPortable(p *finishArgs) {
	finishRows(p, func(sum, bias float32, residual *float32) float32 {
		x := sum + bias
		if residual != nil {
			x += *residual
		}
		return p.clamped(x)
	})
}

func finishHalfPortable(p *finishArgs) {
	finishRows(p, func(sum, bias float32, residual *uint16) uint16 {
		x := p.limited(sum + bias)
		if residual != nil {
			x = p.limited(FromHalf(ToHalf(x)) + FromHalf(*residual))
		}
		return ToHalf(p.clamped(x))
	})
}

func finishIntPortable(p *finishArgs) {
	finishRows(p, func(sum, bias int32, _ *int32) int32 { return sum + bias })
}

func quotientFloatPortable(p *finishArgs) {
	finishRows(p, func(sum, divisor float32, _ *float32) float32 { return sum / divisor })
}

func quotientHalfPortable(p *finishArgs) {
	finishRows(p, func(sum, divisor float32, _ *uint16) uint16 { return ToHalf(p.limited(sum / divisor)) })
}
