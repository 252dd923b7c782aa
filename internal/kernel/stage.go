package kernel

import (
	"unsafe"

	"github.com/belay/belay/tensor"
)

// Strided is rows in memory.
type Strided struct {
	Data   []byte
	Stride int // bytes from one row to the next
}

// holds panics unless the rows, each of size bytes, lie within the data.
func (s Strided) holds(rows, size int) unsafe.Pointer {
	if s.Stride < 0 || len(s.Data) < (rows-1)*s.Stride+size {
		panic("kernel: rows reach beyond their memory")
	}
	return pointer(s.Data)
}

// A Staging is a conversion into the form in which a Product or a Window reads A.
type Staging struct {
	From  tensor.DType // Float32 or Float16, which become float32; Uint8 or Int8, which become int32
	Zero  int32        // is taken from an integer
	Pairs bool         // an integer becomes an int16 instead
}

// Size returns the size in bytes of a converted element.
func (s Staging) Size() int {
	if s.Pairs {
		return 2
	}
	return wordSize
}

type stageArgs struct {
	dst, src                      unsafe.Pointer
	rows, n, dstStride, srcStride int
	word                          uint32
}

// Copy converts rows of n elements.
func (s Staging) Copy(dst, src Strided, rows, n int) {
	if rows <= 0 || n <= 0 {
		return
	}
	p := stageArgs{
		dst: dst.holds(rows, n*s.Size()), src: src.holds(rows, n*s.From.Size()),
		rows: rows, n: n, dstStride: dst.Stride, srcStride: src.Stride, word: uint32(s.Zero),
	}
	switch {
	case s.From == tensor.Float16:
		stageHalf(&p)
	case s.From == tensor.Float32:
		stageFloat(&p)
	case s.From == tensor.Uint8 && s.Pairs:
		stageUint8Pairs(&p)
	case s.From == tensor.Uint8:
		stageUint8(&p)
	case s.From == tensor.Int8 && s.Pairs:
		stageInt8Pairs(&p)
	case s.From == tensor.Int8:
		stageInt8(&p)
	default:
		panic("kernel: cannot stage " + s.From.String())
	}
}

// FillRows sets rows of n words.
func FillRows(dst Strided, rows, n int, word uint32) {
	if rows > 0 && n > 0 {
		stageFill(&stageArgs{dst: dst.holds(rows, n*wordSize), rows: rows, n: n, dstStride: dst.Stride, word: word})
	}
}

func stageRows[D, S any](p *stageArgs, convert func(S) D) {
	for i := range p.rows {
		apply(at[D](p.dst, i*p.dstStride, p.n), at[S](p.src, i*p.srcStride, p.n), convert)
	}
}

func stageIntegers[D int16 | int32, S uint8 | int8](p *stageArgs) {
	stageRows(p, func(x S) D { return D(x) - D(p.word) })
}

func stageFloatPortable(p *stageArgs)      { stageRows(p, func(x uint32) uint32 { return x }) }
func stageHalfPortable(p *stageArgs)       { stageRows(p, FromHalf) }
func stageUint8Portable(p *stageArgs)      { stageIntegers[int32, uint8](p) }
func stageInt8Portable(p *stageArgs)       { stageIntegers[int32, int8](p) }
func stageUint8PairsPortable(p *stageArgs) { stageIntegers[int16, uint8](p) }
func stageInt8PairsPortable(p *stageArgs)  { stageIntegers[int16, int8](p) }

func stageFillPortable(p *stageArgs) {
	for i := range p.rows {
		row := at[uint32](p.dst, i*p.dstStride, p.n)
		for j := range row {
			row[j] = p.word
		}
	}
}
