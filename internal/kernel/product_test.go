package kernel

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"unsafe"

	"github.com/belay/belay/internal/kernel/kerneltest"
	"github.com/belay/belay/internal/lists"
)

func bytesOf[T any](s []T) []byte { return at[byte](pointer(s), 0, len(s)*int(unsafe.Sizeof(s[0]))) }

func viewAs[T any](b []byte) []T { return at[T](pointer(b), 0, len(b)/int(unsafe.Sizeof(*new(T)))) }

func randomBytes(rng *rand.Rand, n int) []byte {
	return mapped(make([]byte, n), func(byte) byte { return []byte{0, 0x7f, 0x80, 0xff, byte(rng.Uint32())}[min(4, rng.IntN(9))] })
}

// randomFactors returns n words for A or n factors for B. Some of the floats are special.
func randomFactors(rng *rand.Rand, factors Factors, n int, forB bool) []byte {
	floats := kerneltest.Floats(rng, n, 40)
	switch {
	case factors == Pairs:
		return randomBytes(rng, wordSize*n)
	case factors == Halves && forB:
		return bytesOf(mapped(floats, ToHalf))
	case factors == Halves:
		RoundHalf(floats, floats, false)
	}
	return bytesOf(floats)
}

// randomTables returns tables that touch both ends of A, which has aLen words, and of B, which has k rows.
func randomTables(rng *rand.Rand, m, k, aWords, bSize int) (rows []int32, taps *Taps, aLen int) {
	rows, taps = make([]int32, m), &Taps{}
	for i := 1; i < m; i++ {
		rows[i] = rows[i-1] + int32(wordSize*rng.IntN(4))
	}
	// Half the tables start in order, as a matrix does, or in order but for jumps in A, as a convolution does.
	columns, bRows, ordered := lists.Range(0, k), lists.Range(0, k), rng.IntN(2)*rng.IntN(k+1)
	for _, rest := range [][]int{columns[ordered:], bRows[ordered:]} {
		rng.Shuffle(len(rest), func(i, j int) { rest[i], rest[j] = rest[j], rest[i] })
	}
	if jump := 4 << rng.IntN(3); 2*jump <= ordered {
		copy(columns, slices.Concat(columns[jump:2*jump], columns[:jump]))
	}
	for i, row := range bRows {
		taps.Add(wordSize*columns[i], row*bSize)
	}
	return rows, taps, int(rows[m-1])/wordSize + max(k-1, 0) + aWords
}

// equalWords compares accumulators: as floats, unless they are integers.
func equalWords(t *testing.T, what string, got, want []byte, integers bool) {
	t.Helper()
	if !integers {
		kerneltest.Equal(t, what, viewAs[float32](got), viewAs[float32](want))
	} else if !slices.Equal(got, want) {
		t.Fatalf("%s: got %v, want %v", what, viewAs[int32](got), viewAs[int32](want))
	}
}

// eachVNNI runs test on every instruction set, with and without VNNI where the CPU has it.
func eachVNNI(t *testing.T, test func(t *testing.T)) {
	t.Helper()
	eachISA(t, test)
	if hasVNNI {
		hasVNNI = false
		defer func() { hasVNNI = true }()
		t.Run("no VNNI", test)
	}
}

// productByDefinition returns the first m rows of p.Acc after p.Run.
func productByDefinition(p *Product) []byte {
	width := p.Blocks * Block
	want := slices.Clone(p.Acc[:len(p.Rows)*width*wordSize])
	if !p.Resume {
		clear(want)
	}
	for n := range len(p.Rows) * width {
		sum, j := want[n*wordSize:], n%width
		for _, t := range p.Taps.list {
			a, b := p.A[p.Rows[n/width]+t.a:], p.B[int(t.b)+j/Block*max(p.Apart-Block*p.Factors.Size(), 0):]
			switch x, s := viewAs[float32](a)[0], viewAs[float32](sum); p.Factors {
			case Floats:
				s[0] = FMA(x, viewAs[float32](b)[j], s[0])
			case Halves:
				s[0] = FMA(x, FromHalf(viewAs[uint16](b)[j]), s[0])
			case Pairs:
				u, v := viewAs[int16](a), viewAs[int16](b)[2*j:]
				viewAs[int32](sum)[0] += int32(u[0])*int32(v[0]) + int32(u[1])*int32(v[1])
			}
		}
	}
	return want
}

func TestProduct(t *testing.T) {
	eachVNNI(t, func(t *testing.T) {
		rng := rand.New(rand.NewPCG(3, 4))
		for _, factors := range []Factors{Floats, Halves, Pairs} {
			for n := range 3 * 4 * 26 {
				blocks, m, k, edge := n%4+1, n/4%26+1, []int{0, 1, 2, 7, 16, 33}[rng.IntN(6)], kerneltest.Edges[rng.IntN(2)]
				width := blocks * Block
				tapSize, apart := width*factors.Size(), 0
				if rng.IntN(2) == 0 {
					tapSize, apart = Block*factors.Size(), k*Block*factors.Size()
				}
				rows, taps, aLen := randomTables(rng, m, k, 1, tapSize)
				taps.list = kerneltest.Guarded(t, edge, taps.list)
				p := Product{
					Factors: factors, Rows: kerneltest.Guarded(t, edge, rows), Taps: taps, Blocks: blocks, Apart: apart,
					A:      kerneltest.Guarded(t, edge, randomFactors(rng, factors, aLen, false)),
					B:      kerneltest.Guarded(t, edge, randomFactors(rng, factors, k*width, true)),
					Acc:    kerneltest.Guarded(t, edge, randomFactors(rng, factors, (m+SpareRows)*width, false)),
					Resume: rng.IntN(2) == 0,
				}
				p.Ahead = p.B[:rng.IntN(len(p.B)+1)]
				want := productByDefinition(&p)
				p.Run()
				what := fmt.Sprintf("factors %d, %d rows, %d taps, %d blocks", factors, m, k, blocks)
				equalWords(t, what, p.Acc[:len(want)], want, factors == Pairs)
			}
		}
	})
}

func TestWindow(t *testing.T) {
	eachVNNI(t, func(t *testing.T) {
		rng := rand.New(rand.NewPCG(5, 6))
		for _, combine := range []Combine{FloatProducts, PairProducts, FloatSum, FloatMax} {
			factors := map[bool]Factors{false: Floats, true: Pairs}[combine == PairProducts]
			for n := range 2 * 26 {
				m, k, edge := n/2+1, []int{0, 1, 2, 9, 25}[rng.IntN(5)], kerneltest.Edges[n%2]
				rows, taps, aLen := randomTables(rng, m, k, Block, Block*wordSize)
				w := Window{
					Combine: combine, Rows: kerneltest.Guarded(t, edge, rows), Taps: taps,
					A:   kerneltest.Guarded(t, edge, randomFactors(rng, factors, aLen, false)),
					B:   kerneltest.Guarded(t, edge, randomFactors(rng, factors, k*Block, true)),
					Acc: make([]byte, (m+SpareRows)*Block*wordSize),
				}
				portably(w.Run)
				want := w.Acc[:m*Block*wordSize]
				w.Acc = kerneltest.Guarded(t, edge, randomBytes(rng, len(w.Acc)))
				w.Run()
				what := fmt.Sprintf("combination %d, %d rows, %d taps", combine, m, k)
				equalWords(t, what, w.Acc[:len(want)], want, factors == Pairs)
			}
		}
	})
}

func TestWindowMaxOfSpecials(t *testing.T) {
	minusZero, inf, nan := float32(math.Copysign(0, -1)), float32(math.Inf(1)), float32(math.NaN())
	first := [Block]float32{0, minusZero, minusZero, nan, 1, inf, nan, -inf, -1}
	second := [Block]float32{minusZero, 0, minusZero, 1, nan, nan, inf, -inf, -2}
	want := [Block]float32{0, 0, minusZero, nan, nan, nan, nan, -inf, -1}
	var taps Taps
	taps.Add(0, 0)
	taps.Add(Block*wordSize, 0)
	eachISA(t, func(t *testing.T) {
		acc := make([]float32, (1+SpareRows)*Block)
		a := bytesOf(slices.Concat(first[:], second[:]))
		(&Window{Combine: FloatMax, A: a, Rows: []int32{0}, Taps: &taps, Acc: bytesOf(acc)}).Run()
		kerneltest.Equal(t, "maximum", acc[:Block], want[:])
	})
}

func TestProductRefusesShortOperands(t *testing.T) {
	var taps Taps
	taps.Add(8, 64)
	for name, short := range map[string][3]int{"A": {1, 0, 0}, "B": {0, 1, 0}, "Acc": {0, 0, 1}} {
		t.Run(name, func(t *testing.T) {
			defer func() {
				if recover() == nil {
					t.Error("no panic")
				}
			}()
			(&Product{
				Rows: []int32{4}, Taps: &taps, Blocks: 1,
				A: make([]byte, 16-short[0]), B: make([]byte, 128-short[1]), Acc: make([]byte, 8*64-short[2]),
			}).Run()
		})
	}
}

func BenchmarkProduct(b *testing.B) {
	for _, factors := range []Factors{Floats, Halves, Pairs} {
		for _, size := range [][3]int{{96, 64, 4}, {96, 1024, 4}, {96, 256, 3}, {96, 256, 2}, {96, 256, 1}, {1, 1024, 4}} {
			m, k, blocks := size[0], size[1], size[2]
			p := Product{
				Factors: factors, Taps: &Taps{}, Blocks: blocks, A: make([]byte, m*(k+Block)*wordSize),
				B: make([]byte, k*Panel*wordSize), Acc: make([]byte, (m+SpareRows)*Panel*wordSize),
			}
			for i := range m {
				p.Rows = append(p.Rows, int32(i*(k+Block)*wordSize))
			}
			for i := range k {
				p.Taps.Add(i*wordSize, i*blocks*Block*factors.Size())
			}
			b.Run(fmt.Sprintf("factors=%d/%dx%dx%d", factors, m, k, blocks*Block), func(b *testing.B) {
				for b.Loop() {
					p.Run()
				}
				b.ReportMetric(float64(2*m*k*blocks*Block*b.N)/float64(b.Elapsed().Nanoseconds()), "GFLOP/s")
			})
		}
	}
}
