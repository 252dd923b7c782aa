package kernel

import "math"

// Combine says how a Window combines its taps.
type Combine uint8

// The ways to combine.
const (
	FloatProducts Combine = iota // fused multiply-adds of float32, from +0
	PairProducts                 // as Pairs says
	FloatSum                     // additions of float32, from +0; B is not read
	FloatMax                     // from -Inf; a NaN is passed on, and -0 is below +0; B is not read
)

// A Window is the inner loop of depthwise convolutions and pools. With i a row and j one of Block lanes,
//
//	Acc[i][j] = the combination, over the taps in order, of A[Rows[i] + tap.a][j] and B[tap.b][j]
type Window struct {
	Combine Combine
	A, B    []byte
	Rows    []int32 // ascending offsets in bytes
	Taps    *Taps
	Acc     []byte // rows of Block words, with room for SpareRows more
}

// Run computes the windows.
func (w *Window) Run() {
	if len(w.Rows) == 0 {
		return
	}
	const blockSize = Block * wordSize
	weighted := w.Combine == FloatProducts || w.Combine == PairProducts
	args := newTileArgs(w.A, w.B, w.Acc, w.Rows, w.Taps, blockSize, flag(weighted)*blockSize, 1)
	switch w.Combine {
	case FloatProducts:
		windowProduct(&args)
	case PairProducts:
		windowPairs(&args)
	case FloatSum:
		windowSum(&args)
	case FloatMax:
		windowMax(&args)
	}
}

func windowProductPortable(p *tileArgs) {
	portableTile(p, 0, Block, func(offset int) []float32 { return at[float32](p.b, offset, Block) },
		func(acc, a, b []float32) {
			for j, x := range a {
				acc[j] = FMA(x, b[j], acc[j])
			}
		})
}

func windowPairsPortable(p *tileArgs) {
	portableTile(p, 0, Block, func(offset int) []int32 { return at[int32](p.b, offset, Block) },
		func(acc, a, b []int32) {
			for j, x := range a {
				acc[j] += dotPairs(x, b[j])
			}
		})
}

func noWeights(int) []float32 { return nil }

func windowSumPortable(p *tileArgs) {
	portableTile(p, 0, Block, noWeights, func(acc, a, _ []float32) {
		for j, x := range a {
			acc[j] += x
		}
	})
}

func windowMaxPortable(p *tileArgs) {
	portableTile(p, float32(math.Inf(-1)), Block, noWeights, func(acc, a, _ []float32) {
		for j, x := range a {
			acc[j] = max(acc[j], x)
		}
	})
}
