// Package vec is a small language for vector kernels. A kernel is a Go function that builds a [Fn];
// it is run once for each target and so emitted for AVX-512, AVX2 and NEON.
//
// A vector holds [Fn.Lanes] lanes of 32 bits, which each operation reads as float32 or int32. Every operation
// gives the same bits on every target, but for the sign and payload of a NaN. Registers are virtual: avo allocates
// them, for NEON too, and nothing is spilled, so a kernel must fit 15 general registers and [Fn.Registers] vectors.
package vec

import (
	"go/types"
	"math"

	"github.com/mmcloughlin/avo/ir"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// Target is an instruction set. Its text is the suffix of the functions emitted for it.
type Target string

// The targets.
const (
	AVX512 Target = "AVX512"
	AVX2   Target = "AVX2"
	NEON   Target = "NEON"
	// Scalar is portable Go on one lane. It takes only straight-line arithmetic: see [File.LaneFunc].
	Scalar Target = "Scalar"
)

// Block is the number of lanes of the widest target, and the unit in which kernels walk memory.
const Block = 16

// V is a vector: a register, or a constant or a word of memory repeated in every lane.
// The last two hold no register, and are read again at each use.
type V struct {
	reg  reg.Register
	word *Mem
	bits uint32
	lane bool // only lane 0 of reg is set, and stands for all
}

// F is the constant x in every lane.
func F(x float32) V { return V{bits: math.Float32bits(x)} }

// Bits is the constant b in every lane.
func Bits(b uint32) V { return V{bits: b} }

// I is the constant i in every lane.
func I(i int32) V { return V{bits: uint32(i)} }

// Splat is the word at m in every lane. Pass it to [Fn.Copy] to read it just once.
func Splat(m Mem) V { return V{word: &m} }

// Mask holds a truth value for each lane.
type Mask struct{ reg reg.Register }

// R is a general register of 64 bits: an integer or an address.
type R struct{ reg reg.GPVirtual }

// Mem is the address Base + Index*Scale + Off, in bytes. Index is optional; Scale is 1, 2, 4 or 8.
type Mem struct {
	Base, Index R
	Scale, Off  int
}

// At is the address r + off.
func (r R) At(off int) Mem { return Mem{Base: r, Off: off} }

// Plus is the address r + index*scale.
func (r R) Plus(index R, scale int) Mem { return Mem{Base: r, Index: index, Scale: scale} }

// At is the address m + off.
func (m Mem) At(off int) Mem {
	m.Off += off
	return m
}

// Elem is the form that a lane takes in memory.
type Elem int

// A load widens an element to a lane. A store rounds a Half to nearest even, and keeps the low bits of an integer.
const (
	Word Elem = iota // float32 or int32
	Half             // float16
	U16
	U8
	I8
)

// Size is the element's size in bytes.
func (e Elem) Size() int { return [...]int{Word: 4, Half: 2, U16: 2, U8: 1, I8: 1}[e] }

// Fn is a function being built for one target.
type Fn struct {
	Target    Target
	Lanes     int // in a vector
	Registers int // vector registers; on AVX2 and NEON masks take these too

	arithmetic
	machine

	file   *File
	params *types.Tuple
	code   *ir.Function
	regs   *reg.Collection
	labels int
}

// Parts is the number of vectors in a [Block].
func (f *Fn) Parts() int { return Block / f.Lanes }

// Bytes is the size of a vector.
func (f *Fn) Bytes() int { return 4 * f.Lanes }

// arithmetic is what every target provides: the operations of ops.go, comparison and selection.
type arithmetic interface {
	apply(o *op, args ...V) V
	shift(o *op, x V, by int) V

	// FMA is a*b + c, rounded once.
	FMA(a, b, c V) V
	// Compare is false in the lanes where a float is NaN, unless the relation says otherwise.
	Compare(a V, r Relation, b V) Mask
	// Select is a where m holds, and b elsewhere.
	Select(m Mask, a, b V) V
}

// machine is what the assembly targets provide besides: memory, variables and control.
type machine interface {
	// Copy returns a new register that holds x.
	Copy(x V) V
	// Set overwrites the register dst, for values carried around a loop or over a branch.
	Set(dst, x V)
	// MulAdd adds a*b to the register acc, rounding once. On x86 a constant or Splat is free as b.
	MulAdd(acc, a, b V)
	// Factor reads the word at m for use as b of MulAdd, and for nothing else.
	Factor(m Mem) V
	// DotPairs reads each lane of a and b as two int16, and adds both products to the int32 in acc.
	// With vnni it may use that extension of AVX-512.
	DotPairs(acc, a, b V, vnni bool)
	// RoundHalf rounds each lane to the nearest float16.
	RoundHalf(x V) V
	// Zip interleaves each quad of a with that of b: lo is a0 b0 a1 b1, and hi is a2 b2 a3 b3.
	Zip(a, b V) (lo, hi V)
	// Down moves lanes n to 2n-1 to the front, for a power of two n. Other lanes are undefined.
	Down(x V, n int) V
	// First repeats lane 0.
	First(x V) V

	// Load reads a vector.
	Load(e Elem, m Mem) V
	// Store writes a vector.
	Store(e Elem, m Mem, x V)
	// LoadOne reads lane 0. Other lanes are undefined.
	LoadOne(e Elem, m Mem) V
	// StoreOne writes lane 0.
	StoreOne(e Elem, m Mem, x V)
	// LoadTail reads the lanes of t and zeroes the rest. Only AVX-512 takes another element than Word.
	LoadTail(e Elem, m Mem, t Tail) V
	// StoreTail writes the lanes of t. Only AVX-512 takes another element than Word.
	StoreTail(e Elem, m Mem, t Tail, x V)
	// Prefetch hints that m will be read.
	Prefetch(m Mem)
	// PrefetchFar hints that m will be read later: it is fetched into the second level of cache.
	PrefetchFar(m Mem)

	// Int returns a new register that holds i.
	Int(i int) R
	// Move overwrites dst with src.
	Move(dst, src R)
	// LoadInt reads 64 bits.
	LoadInt(m Mem) R
	// LoadInt32 reads 32 bits, with their sign.
	LoadInt32(m Mem) R
	// StoreInt writes 64 bits.
	StoreInt(m Mem, r R)
	// Inc adds i to r.
	Inc(r R, i int)
	// Advance adds index*scale to r, for a scale of 1, 2, 4, 8 or -1.
	Advance(r, index R, scale int)
	// Times multiplies r by by.
	Times(r, by R)
	// Shl shifts r left, or for a negative count right, keeping its sign.
	Shl(r R, by int)
	// Jump goes to l.
	Jump(l Label)
	// JumpIf goes to l if c holds.
	JumpIf(c Cond, l Label)

	frame(m operand.Mem) R
	splatInt(r R) V
	ret()
}

func (f *Fn) newR() R { return R{f.regs.GP64()} }

func (f *Fn) newV() V {
	switch f.Target {
	case AVX512:
		return V{reg: f.regs.ZMM()}
	case AVX2:
		return V{reg: f.regs.YMM()}
	default:
		return V{reg: f.regs.XMM()}
	}
}

// inRegister returns x, loaded if it is not in a register.
func (f *Fn) inRegister(x V) reg.Register {
	if x.reg == nil {
		x = f.Copy(x)
	}
	return x.reg
}

// Zero returns a new register of +0.
func (f *Fn) Zero() V { return f.Copy(V{}) }

// Clone returns a new register that holds r.
func (f *Fn) Clone(r R) R {
	c := f.newR()
	f.Move(c, r)
	return c
}
