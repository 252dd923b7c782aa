package kernel

import (
	commandline "flag"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"unsafe"

	"github.com/belay/belay/internal/kernel/kerneltest"
)

// dense is the place of rows of n elements of the given size.
func dense(base, size, n int) Place {
	return Place{Base: base, Row: n * size, Element: size, Block: Block * size, Down: n * size}
}

// sameAsPortable runs a program whose bases are a result of count elements and the operands, and compares results.
func sameAsPortable(t *testing.T, p Program, rows, n, count int, operands ...[]float32) {
	t.Helper()
	run := func(edge kerneltest.Edge) []float32 {
		result := kerneltest.Guarded(t, edge, make([]float32, count))
		bases := []unsafe.Pointer{pointer(result)}
		for _, values := range operands {
			bases = append(bases, pointer(kerneltest.Guarded(t, edge, values)))
		}
		p.Run(bases, rows, n)
		return result
	}
	var want []float32
	portably(func() { want = run(kerneltest.End) })
	for _, edge := range kerneltest.Edges {
		kerneltest.Equal(t, fmt.Sprint(p), run(edge), want)
	}
}

func TestArithmeticMatchesPortable(t *testing.T) {
	var xs, ys []float32
	for _, x := range kerneltest.Specials {
		xs, ys = append(xs, slices.Repeat([]float32{x}, len(kerneltest.Specials))...), append(ys, kerneltest.Specials...)
	}
	eachISA(t, func(t *testing.T) {
		rng := rand.New(rand.NewPCG(1, 2))
		for op := OpLoad; op <= OpSame; op++ {
			if op > OpSelect && op <= OpFoldLeast {
				continue
			}
			program := func(r Rounding, n int, y Place) Program {
				return Program{{Op: OpPhase}, {OpLoad, 0, dense(1, 4, n)}, {op, r, y}, {OpSame, 0, dense(1, 4, n)},
					{OpStore, 0, dense(0, 4, n)}, {}}
			}
			sameAsPortable(t, program(0, len(xs), dense(2, 4, len(xs))), 1, len(xs), len(xs), xs, ys)
			for i, n := range kerneltest.Sizes {
				rows := []int{2, StripBlocks, StripBlocks + 1}[rng.IntN(3)]
				x, y := kerneltest.Floats(rng, rows*n, 4), kerneltest.Floats(rng, rows*n, 4)
				place := dense(2, 4, n)
				if i%3 == 0 {
					y, place = kerneltest.Floats(rng, rows*Block, 4), Place{Base: 2, Row: 4 * Block, Down: 4 * Block}
				}
				sameAsPortable(t, program(Rounding(rng.IntN(4)), n, place), rows, n, rows*n, x, y)
			}
		}
	})
}

func TestLoadsAndStores(t *testing.T) {
	identity := func(x float32) float32 { return x }
	eachISA(t, func(t *testing.T) {
		rng := rand.New(rand.NewPCG(1, 2))
		for _, n := range kerneltest.Sizes {
			rows := []int{1, StripBlocks}[rng.IntN(2)]
			floats, bytes := kerneltest.Floats(rng, rows*n, 3), make([]float32, rows*n)
			for i := range bytes {
				bytes[i] = float32(rng.IntN(256))
			}
			for _, c := range []struct {
				store, load Opcode
				size        int
				values      []float32
				want        func(float32) float32
			}{
				{OpStore, OpLoad, 4, floats, identity},
				{OpStore, OpLoadInt32, 4, floats, func(x float32) float32 { return float32(int32(math.Float32bits(x))) }},
				{OpStoreHalf, OpLoadHalf, 2, floats, func(x float32) float32 { return FromHalf(ToHalf(x)) }},
				{OpStoreBFloat, OpLoadBFloat, 2, floats, func(x float32) float32 { return FromBFloat(ToBFloat(x)) }},
				{OpStoreByte, OpLoadUint8, 1, bytes, identity},
				{OpStoreByte, OpLoadInt8, 1, bytes, func(x float32) float32 { return float32(int8(int(x))) }},
			} {
				for _, edge := range kerneltest.Edges {
					x, stored := kerneltest.Guarded(t, edge, c.values), kerneltest.Guarded(t, edge, make([]byte, rows*n*c.size))
					Program{
						{Op: OpPhase}, {OpLoad, 0, dense(0, 4, n)}, {c.store, 0, dense(1, c.size, n)},
						{Op: OpPhase}, {c.load, 0, dense(1, c.size, n)}, {OpStore, 0, dense(0, 4, n)}, {},
					}.Run([]unsafe.Pointer{pointer(x), pointer(stored)}, rows, n)
					kerneltest.Equal(t, fmt.Sprint("opcode ", c.load), x, mapped(c.values, c.want))
				}
			}
		}
	})
}

// Each row is reduced, and then replaced by the result.
func TestReductionOrder(t *testing.T) {
	const rows = StripBlocks + 3
	eachISA(t, func(t *testing.T) {
		rng := rand.New(rand.NewPCG(1, 2))
		for k, identity := range []float32{0, float32(math.Inf(-1)), float32(math.Inf(1))} {
			for _, n := range kerneltest.Sizes[1:] {
				x := kerneltest.Guarded(t, kerneltest.End, kerneltest.Floats(rng, rows*n, n))
				var want []float32
				for row := range slices.Chunk(x, n) {
					want = append(want, slices.Repeat([]float32{reduceInOrder(row, identity, reducers[k])}, n)...)
				}
				total := kerneltest.Guarded(t, kerneltest.End, make([]float32, Strip))
				block := Place{Base: 1, Down: 4 * Block}
				Program{
					{Op: OpPhase}, {OpLoad, 0, dense(0, 4, n)}, {OpSum + Opcode(k), 0, block},
					{OpPhase, 0, Place{Offset: 1}}, {OpFoldSum + Opcode(k), 0, block}, {OpSpread, 0, block},
					{Op: OpPhase}, {OpLoad, 0, block}, {OpStore, 0, dense(0, 4, n)}, {},
				}.Run([]unsafe.Pointer{pointer(x), pointer(total)}, rows, n)
				kerneltest.Equal(t, fmt.Sprint("reduction ", k), x, want)
			}
		}
	})
}

func reduceInOrder(row []float32, identity float32, f func(x, y float32) float32) float32 {
	partial := slices.Repeat([]float32{identity}, 16)
	for i, x := range row {
		partial[i%16] = f(partial[i%16], x)
	}
	for _, half := range []int{8, 4, 2, 1} {
		for i := range half {
			partial[i] = f(partial[i], partial[i+half])
		}
	}
	return partial[0]
}

var sweepStride = commandline.Uint64("stride", 100_003, "of the sweep over float32; 1 tries every value")

func TestVectorFunctionBounds(t *testing.T) {
	opcodes := map[string]Opcode{
		"Exp": OpExp, "Log": OpLog, "Tanh": OpTanh, "Erf": OpErf, "Sigmoid": OpSigmoid, "Softplus": OpSoftplus,
	}
	x, y := make([]float32, 4096), make([]float32, 4096)
	for _, f := range functions[:len(opcodes)] {
		p := Program{{Op: OpPhase}, {OpLoad, 0, dense(0, 4, 0)}, {Op: opcodes[f.name]}, {OpStore, 0, dense(1, 4, 0)}, {}}
		worst := 0.0
		for bits := uint64(0); bits < 1<<32; {
			for i := range x {
				x[i], bits = math.Float32frombits(uint32(bits)), bits+*sweepStride
			}
			p.Run([]unsafe.Pointer{pointer(x), pointer(y)}, 1, len(x))
			for i := range x {
				worst = max(worst, ulps32(y[i], f.peer(float64(x[i]))))
			}
			kerneltest.Equal(t, f.name, y[:64], mapped(x[:64], f.narrow))
		}
		if t.Logf("%s: %.3f ULP", f.name, worst); worst > f.ulps {
			t.Errorf("%s is past its bound of %v", f.name, f.ulps)
		}
	}
}

func BenchmarkProgram(b *testing.B) {
	const n = 8192
	x := make([]uint16, n)
	NarrowHalf(x, kerneltest.Floats(rand.New(rand.NewPCG(1, 2)), n, 0), false)
	bases := []unsafe.Pointer{pointer(x), pointer(make([]uint16, n)), pointer(make([]float32, Strip))}
	kept := Place{Base: 2, Block: 4 * Block, Down: 4 * Block}
	for name, op := range map[string]Opcode{"same": OpSame, "sigmoid": OpSigmoid, "tanh": OpTanh, "erf": OpErf} {
		p := Program{{Op: OpPhase}, {OpLoadHalf, 0, dense(0, 2, n)}, {OpKeep, 0, kept}, {Op: op, Round: Saturated | Halved},
			{OpMul, Saturated, kept}, {OpStoreHalf, 0, dense(1, 2, n)}, {}}
		b.Run("x*"+name, func(b *testing.B) {
			for b.Loop() {
				p.Run(bases, 1, n)
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*n/Block), "ns/block")
		})
	}
}
