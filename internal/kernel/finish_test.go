package kernel

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/belay/belay/internal/kernel/kerneltest"
	"github.com/belay/belay/tensor"
)

// randomElements returns n elements, many of them special.
func randomElements(rng *rand.Rand, dtype tensor.DType, n int) []byte {
	switch dtype {
	case tensor.Float32:
		return bytesOf(kerneltest.Floats(rng, n, 3))
	case tensor.Float16:
		return bytesOf(mapped(kerneltest.Floats(rng, n, 3), ToHalf))
	}
	return randomBytes(rng, n*dtype.Size())
}

func equalElements(t *testing.T, what string, dtype tensor.DType, got, want []byte) {
	t.Helper()
	if dtype == tensor.Float16 {
		got, want = bytesOf(mapped(viewAs[uint16](got), FromHalf)), bytesOf(mapped(viewAs[uint16](want), FromHalf))
	}
	equalWords(t, what, got, want, !dtype.IsFloat())
}

func TestStaging(t *testing.T) {
	eachISA(t, func(t *testing.T) {
		rng := rand.New(rand.NewPCG(7, 8))
		for _, s := range []Staging{
			{From: tensor.Float32}, {From: tensor.Float16}, {From: tensor.Uint8, Zero: 255}, {From: tensor.Int8, Zero: -128},
			{From: tensor.Uint8, Zero: 7, Pairs: true}, {From: tensor.Int8, Zero: 127, Pairs: true},
		} {
			to := map[bool]tensor.DType{false: tensor.Int32, true: tensor.Int16}[s.Pairs]
			if s.From.IsFloat() {
				to = tensor.Float32
			}
			for i, n := range kerneltest.Sizes[1:] {
				const rows = 3
				edge := kerneltest.Edges[i%2]
				src := kerneltest.Guarded(t, edge, randomElements(rng, s.From, rows*(n+1)-1))
				dst := kerneltest.Guarded(t, edge, make([]byte, (rows*(n+2)-2)*s.Size()))
				s.Copy(Strided{dst, (n + 2) * s.Size()}, Strided{src, (n + 1) * s.From.Size()}, rows, n)

				source, _ := tensor.FromBytes(s.From, src, rows*(n+1)-1)
				want := make([]float64, rows*(n+2)-2)
				for k := range rows * n {
					want[k/n*(n+2)+k%n] = source.Float(k/n*(n+1)+k%n) - float64(s.Zero)
				}
				equalElements(t, fmt.Sprint(s, n), to, dst, tensor.FromFloats(to, want, len(want)).Bytes())
			}
		}
	})
}

func TestFillRows(t *testing.T) {
	eachISA(t, func(t *testing.T) {
		for i, n := range kerneltest.Sizes {
			row := slices.Repeat([]uint32{0xff800000}, n)
			want := slices.Concat(row, []uint32{0}, row)
			got := kerneltest.Guarded(t, kerneltest.Edges[i%2], make([]uint32, len(want)))
			if FillRows(Strided{bytesOf(got), (n + 1) * wordSize}, 2, n, 0xff800000); !slices.Equal(got, want) {
				t.Fatalf("%d words: got %x", n, got)
			}
		}
	})
}

// randomGrid returns rows of n elements, with gaps between rows and between blocks.
func randomGrid(t *testing.T, rng *rand.Rand, dtype tensor.DType, rows, n int) Grid {
	t.Helper()
	block := Block + rng.IntN(3)
	length := (n-1)/Block*block + (n-1)%Block + 1
	row := length + rng.IntN(3)
	data := kerneltest.Guarded(t, kerneltest.Edges[rng.IntN(2)], randomElements(rng, dtype, (rows-1)*row+length))
	return Grid{data, row * dtype.Size(), block * dtype.Size()}
}

func TestFinish(t *testing.T) {
	relu6 := &Clamp{Below: -0x1p-25, High: 6}
	eachISA(t, func(t *testing.T) {
		rng := rand.New(rand.NewPCG(9, 10))
		for _, e := range []Epilogue{
			{To: tensor.Int32}, {To: tensor.Float32}, {To: tensor.Float32, Clamp: relu6}, {To: tensor.Float16},
			{To: tensor.Float16, Clamp: relu6}, {To: tensor.Float16, Saturate: true},
			{To: tensor.Float16, Saturate: true, Clamp: &Clamp{Below: -2, Low: -2, High: 3}},
			{To: tensor.Float16, Saturate: true, Clamp: relu6},
			{To: tensor.Float16, Saturate: true, Clamp: &Clamp{Below: -0x1p-25, High: float32(math.Inf(1))}},
			{To: tensor.Float16, Saturate: true, Repeat: true},
			{To: tensor.Float32, Divide: true}, {To: tensor.Float16, Divide: true, Saturate: true},
		} {
			sums := map[bool]tensor.DType{false: tensor.Int32, true: tensor.Float32}[e.To.IsFloat()]
			for _, n := range kerneltest.Sizes[1:] {
				for _, adds := range []bool{false, e.To.IsFloat()} {
					const rows = 3
					dst, acc, bias := randomGrid(t, rng, e.To, rows, n), randomGrid(t, rng, sums, rows, n), randomGrid(t, rng, sums, rows, n)
					var residual []byte
					if adds {
						residual = kerneltest.Guarded(t, kerneltest.End, randomElements(rng, e.To, len(dst.Data)/e.To.Size()))
					}
					want := Grid{slices.Clone(dst.Data), dst.Row, dst.Block}
					portably(func() { e.Finish(want, acc, bias, residual, rows, n) })
					e.Finish(dst, acc, bias, residual, rows, n)
					equalElements(t, fmt.Sprint(e, n, adds), e.To, dst.Data, want.Data)
				}
			}
		}
	})
}

func TestFinishRoundsBeforeTheResidual(t *testing.T) {
	// 2048 + 1 is a tie that rounds back to 2048, twice; 70000 saturates before 10000 is taken away.
	acc, bias := []float32{2048, 60000}, []float32{1, 10000}
	residual := mapped([]float32{1, -10000}, ToHalf)
	eachISA(t, func(t *testing.T) {
		got := make([]uint16, 2)
		e := Epilogue{To: tensor.Float16, Saturate: true}
		e.Finish(Grid{Data: bytesOf(got)}, Grid{Data: bytesOf(acc)}, Grid{Data: bytesOf(bias)}, bytesOf(residual), 1, 2)
		kerneltest.Equal(t, "results", mapped(got, FromHalf), []float32{2048, 55488})
	})
}
