package kernel

import "unsafe"

// A Program is element-wise arithmetic in float32, with reductions along rows, done in one pass over memory.
//
// It runs once for each row, phase by phase. A phase is an OpPhase and the instructions up to the next, which are
// applied in order to each of its elements: as many as the OpPhase's Offset, or if that is 0, the whole row.
// An instruction works on the accumulator x, which does not outlast the phase, and on the element at its place.
// A Block of partial results lasts through the row; element i goes to number i mod Block. OpStop ends the program.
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

// Place is an array in memory. Counted in bytes from base number Base, a Strip of it starts at
// Offset + row*Row + first*Element, where first is the index of the strip's first element in the row,
// and its blocks are Block apart. So Element and Block are both 0 for a block that repeats along the row,
// and Element alone is 0 for a temporary that each strip uses afresh.
type Place struct{ Base, Offset, Row, Element, Block int }

// Strip is the most elements that go through a phase together. A strip is a whole number of blocks.
const Strip = 8 * Block

// Run runs p on rows of n elements. The caller vouches that every place lies within its base's memory.
func (p Program) Run(bases []unsafe.Pointer, rows, n int) {
	if rows > 0 && n > 0 {
		var spare [Block]float32
		interpret(&p[0], bases, rows, n, &spare)
	}
}
