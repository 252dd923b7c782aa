package kernel

import (
	"math"
	"unsafe"

	"golang.org/x/sys/cpu"
)

// Panel is the most columns that one Product computes.
const Panel = 4 * Block

// TileRows is a multiple of the height of every tile of accumulators, so a good number of rows to take at once.
const TileRows = 24

// SpareRows is how many rows of accumulators a Product or a Window may overwrite beyond its last.
const SpareRows = 7

const wordSize = 4

// Taps is the terms of a sum, in the order in which they are added.
type Taps struct {
	list []tap
	last tap // the largest offsets

	// So many of the first taps come in straight fours: each of the last three is one word of A and bStep bytes of B
	// after the one before. A kernel may then look up only the first.
	straight, bStep int
}

const straightTaps = 4

type tap struct{ a, b int32 }

// Add appends the term whose factors lie a bytes into a row of A, and b bytes into B.
func (t *Taps) Add(a, b int) {
	if uint(a) > math.MaxInt32 || uint(b) > math.MaxInt32 {
		panic("kernel: a tap is out of range")
	}
	n := len(t.list)
	if n == 1 {
		t.bStep = b - int(t.list[0].b)
	}
	if n == t.straight && (n%straightTaps == 0 || t.list[n-1] == tap{int32(a - wordSize), int32(b - t.bStep)}) {
		t.straight++
	}
	t.list = append(t.list, tap{int32(a), int32(b)})
	t.last = tap{max(t.last.a, int32(a)), max(t.last.b, int32(b))}
}

// Len returns the number of terms.
func (t *Taps) Len() int { return len(t.list) }

// Factors says what a Product or a Window multiplies.
type Factors uint8

// In A, each factor is a word of 32 bits.
const (
	Floats Factors = iota // float32 by float32
	Halves                // float32 that float16 could hold, by float16
	Pairs                 // two int16 by two int16; both products go to an int32, which wraps
)

// Size returns the size in bytes of a factor in B.
func (f Factors) Size() int {
	if f == Halves {
		return 2
	}
	return wordSize
}

// A Product is the inner loop of matrix products and convolutions. With i a row and j a column,
//
//	Acc[i][j] = the sum, over the taps, of A[Rows[i] + tap.a] * B[tap.b][j]
//
// So the tables say whether A is a matrix, its transpose or the patches of an image. Each sum has one accumulator,
// which starts at +0 and takes the taps in order, by fused multiply-adds.
type Product struct {
	Factors Factors
	A, B    []byte
	Rows    []int32 // ascending offsets in bytes
	Taps    *Taps
	Blocks  int    // of columns: 1 to 4
	Apart   int    // bytes from one block of B to the next, if they are not adjacent; see Stranded
	Acc     []byte // rows of Blocks*Block words, with room for SpareRows more
	Resume  bool   // go on from the sums that Acc holds
	Ahead   []byte // will be read next, and is fetched into the cache meanwhile
}

// tileArgs is what the assembly knows of a Product or a Window. It changes the fields as it goes.
type tileArgs struct {
	a, b, acc                                                         unsafe.Pointer
	rows, taps                                                        unsafe.Pointer
	ahead                                                             uintptr
	m, k, straight, blocks, accStride, aheadStep, resume, vnni, apart int
}

var hasVNNI = cpu.X86.HasAVX512VNNI

// newTileArgs checks that the tables stay within the operands, from which aSize and bSize bytes are read at a tap.
func newTileArgs(a, b, acc []byte, rows []int32, taps *Taps, aSize, bSize, blocks int) tileArgs {
	m, k, accStride := len(rows), taps.Len(), blocks*Block*wordSize
	if len(acc) < (m+SpareRows)*accStride ||
		k > 0 && (len(a) < int(rows[m-1])+int(taps.last.a)+aSize || bSize > 0 && len(b) < int(taps.last.b)+bSize) {
		panic("kernel: a table reaches beyond its operand")
	}
	return tileArgs{
		a: pointer(a), b: pointer(b), acc: pointer(acc), rows: pointer(rows), taps: pointer(taps.list),
		m: m, k: k, blocks: blocks, accStride: accStride, vnni: flag(hasVNNI),
	}
}

func pointer[T any](s []T) unsafe.Pointer { return unsafe.Pointer(unsafe.SliceData(s)) }

// at views n elements that start offset bytes from p.
func at[T any](p unsafe.Pointer, offset, n int) []T {
	return unsafe.Slice((*T)(unsafe.Add(p, offset)), n)
}

func flag(set bool) int {
	if set {
		return 1
	}
	return 0
}

// Run computes the product.
func (p *Product) Run() {
	if len(p.Rows) == 0 {
		return
	}
	blockSize := Block * p.Factors.Size()
	apart := max(p.Apart, blockSize)
	all := newTileArgs(p.A, p.B, p.Acc, p.Rows, p.Taps, wordSize, (p.Blocks-1)*apart+blockSize, p.Blocks)
	all.resume, all.apart = flag(p.Resume), apart
	all.ahead, all.aheadStep = uintptr(all.acc), 0
	if len(p.Ahead) > 0 {
		all.ahead, all.aheadStep = uintptr(pointer(p.Ahead)), p.aheadStep()
	}
	for done := 0; done < p.Blocks; {
		args := all
		args.blocks = p.tileBlocks(p.Blocks - done)
		if p.Taps.bStep == args.blocks*blockSize {
			args.straight = p.Taps.straight / straightTaps * straightTaps
		}
		args.acc = unsafe.Add(all.acc, done*Block*wordSize)
		if all.k > 0 {
			args.b = unsafe.Add(all.b, done*apart)
		}
		switch p.Factors {
		case Floats:
			productFloat(&args)
		case Halves:
			productHalf(&args)
		case Pairs:
			productPairs(&args)
		}
		done += args.blocks
		all.ahead = args.ahead
	}
}

// Stranded reports whether a Product mostly takes one block of columns at a time. It is then faster if each
// block of B has its taps together, Apart from the next block's.
func Stranded() bool { return active == AVX2 || active == NEON }

// tileBlocks returns how many of the blocks that are left the active instruction set takes at once.
func (p *Product) tileBlocks(left int) int {
	switch {
	case !Stranded() && p.Apart == 0:
		return left
	case Stranded() && len(p.Rows) <= 2:
		return min(left, 2)
	}
	return 1
}

// aheadStep spreads the fetching of Ahead over all taps of all tiles, at no more than a line for each.
func (p *Product) aheadStep() int {
	const tileHeight, line = 6, 64
	tiles := (len(p.Rows) + tileHeight - 1) / tileHeight * (p.Blocks / p.tileBlocks(p.Blocks))
	return min(line, len(p.Ahead)/max(1, tiles*p.Taps.Len())+1)
}

func productFloatPortable(p *tileArgs) {
	portableTile(p, 0, 1, func(offset int) []float32 { return at[float32](p.b, offset, p.blocks*Block) },
		func(acc, a, b []float32) {
			for j, y := range b {
				acc[j] = FMA(a[0], y, acc[j])
			}
		})
}

func productHalfPortable(p *tileArgs) {
	var wide [Panel]float32
	portableTile(p, 0, 1, func(offset int) []float32 {
		apply(wide[:], at[uint16](p.b, offset, p.blocks*Block), FromHalf)
		return wide[:p.blocks*Block]
	}, func(acc, a, b []float32) {
		x := a[0]
		for j, y := range b {
			acc[j] += float32(x * y) // float32 holds the product of two float16 values
		}
	})
}

func productPairsPortable(p *tileArgs) {
	portableTile(p, 0, 1, func(offset int) []int32 { return at[int32](p.b, offset, p.blocks*Block) },
		func(acc, a, b []int32) {
			for j, y := range b {
				acc[j] += dotPairs(a[0], y)
			}
		})
}

func dotPairs(a, b int32) int32 { return int32(int16(a))*int32(int16(b)) + (a>>16)*(b>>16) }

// portableTile walks the taps and rows of p. At each tap, update is given n words of each row of A.
func portableTile[T float32 | int32](
	p *tileArgs, start T, n int, load func(offset int) []T, update func(acc, a, b []T),
) {
	sums := func(row int) []T { return at[T](p.acc, row*p.accStride, p.blocks*Block) }
	for row := 0; row < p.m && p.resume == 0; row++ {
		acc := sums(row)
		for i := range acc {
			acc[i] = start
		}
	}
	for _, t := range at[tap](p.taps, 0, p.k) {
		b := load(int(t.b))
		for i, row := range at[int32](p.rows, 0, p.m) {
			update(sums(i), at[T](p.a, int(row)+int(t.a), n), b)
		}
	}
}
