package kernel

import "unsafe"

// A Program is element-wise arithmetic in float32, with reductions along rows, done in one pass over memory.
//
// It runs once for each row, phase by phase. A phase is an OpPhase and the instructions up to the next, which are
// applied in order to each of its elements: as many as the OpPhase's Offset, or if that is 0, the whole row.
// An instruction works on the accumulator x, which does not outlast the phase, and on the element at its place.
// A reduction has a Block of partial results, and element i goes to number i mod Block. OpStop ends the program.
type Program []Instruction

// Opcode says what an Instruction does.
type Opcode int

// Instruction is one step of a Program.
type Instruction struct {
	Op    Opcode
	Round Rounding // applied to x afterwards
	Place
}

// Rounding is a set of what is done to a float16 result.
type Rounding int

// Saturated comes first where both apply.
const (
	Halved Rounding = 1 << iota
	Saturated
)

// Place is an array in memory. Elements go through a phase in strips of whole blocks. Counted in bytes from base
// number Base, a strip starts at Offset + row*Row + first*Element, where first is its first element's index.
// Its blocks lie along the row, Block apart; or, if rows are short, in the rows below, Down apart.
//
// So Element and Block are 0 for a block that repeats along the row, and Row and Element are 0 for a temporary
// that each strip uses afresh.
type Place struct{ Base, Offset, Row, Element, Block, Down int }

const (
	// StripBlocks is the most blocks in a strip.
	StripBlocks = 8
	// Strip is the most elements.
	Strip = StripBlocks * Block
	// ShortRow is the length of the longest row at which a strip may lie in several rows.
	ShortRow = 1024
)

// Run runs p on rows of n elements, several at once: none may read what another writes.
// The caller vouches that every place lies within its base's memory.
func (p Program) Run(bases []unsafe.Pointer, rows, n int) {
	short := choose(active == AVX512, ShortRow, ShortRow/4)
	p.run(bases, rows, choose(n <= short, rows-rows%StripBlocks, 0), n)
}

// RunInOrder is Run for rows that depend on those before them.
func (p Program) RunInOrder(bases []unsafe.Pointer, rows, n int) { p.run(bases, rows, 0, n) }

func (p Program) run(bases []unsafe.Pointer, rows, uprightRows, n int) {
	if rows > 0 && n > 0 {
		var spare [4 * Block]float32
		interpret(&p[0], bases, rows, uprightRows, n, &spare)
	}
}
