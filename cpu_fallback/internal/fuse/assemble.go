package fuse

import (
	"maps"
	"slices"

	"github.com/belay/belay/internal/kernel"
)

// The bases of a program: the worker's scratch memory, the numbers, then operands and results.
const (
	scratchBase = iota
	numbersBase
	firstArray
)

const blockBytes = 4 * kernel.Block

// An assembler turns terms into a program for the accumulator machine.
//
// The program is a series of passes along the row, each of which ends in a reduction but for the last.
// Before each pass comes the work that it needs done just once for the row.
type assembler struct {
	uses    map[*term]int
	perRow  map[*term]bool // it has one value for the whole row
	kept    map[*term]*temporary
	numbers []float32 // a block of each

	phases                []*phase
	scalars, blocks, pass *phase // the last three, which are being written
}

type phase struct {
	count int // of elements; 0 for the row
	code  []instruction
	x     *term // what the accumulator holds
}

type instruction struct {
	kernel.Instruction
	temporary *temporary // stands for the place, until memory is laid out
}

// A temporary holds a term for later instructions.
type temporary struct {
	written *phase
	read    bool
	long    bool // it holds a whole row, for a later pass
	place   kernel.Place
}

// result is a term and the array that it goes to.
type result struct {
	*term
	to *array
}

// assemble returns the program that computes the results, its numbers, and the bytes of scratch memory it needs.
func assemble(results []result, row int) (p kernel.Program, numbers []float32, scratch int) {
	a := &assembler{uses: map[*term]int{}, perRow: map[*term]bool{}, kept: map[*term]*temporary{}}
	var reductions []*term
	for _, r := range slices.Backward(results) {
		a.visit(r.term, &reductions)
	}
	a.startPass()
	for _, t := range reductions {
		a.reduce(t)
	}
	// Result 0 is written last, as it may take an operand's memory.
	for _, r := range slices.Backward(results) {
		ph := a.pass
		if !r.to.alongRow() && a.perRow[r.term] {
			ph = a.scalars
		}
		a.compute(ph, r.term)
		ph.add(stores[r.to.dtype], instruction{Instruction: kernel.Instruction{Place: r.to.place()}})
	}
	p, scratch = a.link(row)
	return p, a.numbers, scratch
}

// visit counts a use of t, and lists the reductions under it, operands first.
func (a *assembler) visit(t *term, reductions *[]*term) {
	if a.uses[t]++; a.uses[t] > 1 {
		return
	}
	for _, arg := range t.args {
		a.visit(arg, reductions)
	}
	_, reduces := reducers[t.op]
	if reduces {
		*reductions = append(*reductions, t)
	}
	a.perRow[t] = reduces ||
		all(t.args, func(arg *term) bool { return a.perRow[arg] }) && (t.array == nil || !t.array.alongRow())
}

func (a *assembler) startPass() {
	a.scalars, a.blocks, a.pass = &phase{count: 1}, &phase{count: kernel.Block}, &phase{}
	a.phases = append(a.phases, a.scalars, a.blocks, a.pass)
	// What is in memory anyway is read again, rather than kept for a whole row.
	maps.DeleteFunc(a.kept, func(t *term, kept *temporary) bool { return t.array != nil && kept.written.count == 0 })
}

// reducers gives the element-wise form and the final fold of each reduction.
var reducers = map[kernel.Opcode]struct{ combine, fold kernel.Opcode }{
	kernel.OpSum:      {kernel.OpAdd, kernel.OpFoldSum},
	kernel.OpGreatest: {kernel.OpMax, kernel.OpFoldGreatest},
	kernel.OpLeast:    {kernel.OpMin, kernel.OpFoldLeast},
}

func (a *assembler) reduce(t *term) {
	a.compute(a.pass, t.args[0])
	partial := instruction{temporary: &temporary{written: a.blocks, read: true}}
	a.pass.add(t.op, partial)
	a.startPass()
	a.scalars.add(reducers[t.op].fold, partial)
	a.scalars.x = t
	a.keep(a.scalars, t)
}

func (ph *phase) add(op kernel.Opcode, in instruction) {
	in.Op = op
	ph.code = append(ph.code, in)
}

// swapped gives the opcode that has the same result with x and y exchanged.
var swapped = map[kernel.Opcode]kernel.Opcode{
	kernel.OpAdd: kernel.OpAdd, kernel.OpMul: kernel.OpMul, kernel.OpMax: kernel.OpMax, kernel.OpMin: kernel.OpMin,
	kernel.OpSub: kernel.OpSubFrom, kernel.OpDiv: kernel.OpDivInto, kernel.OpEqual: kernel.OpEqual,
	kernel.OpLess: kernel.OpGreater, kernel.OpLessEqual: kernel.OpGreaterEqual,
}

// compute brings t into the accumulator.
func (a *assembler) compute(ph *phase, t *term) {
	switch {
	case ph.x == t:
		return
	case a.isPlaced(ph, t) || a.home(ph, t) != ph:
		ph.add(kernel.OpLoad, a.operand(ph, t))
		ph.x = t
		return
	case t.array != nil:
		ph.add(t.op, instruction{Instruction: kernel.Instruction{Place: t.array.place()}})
	default:
		a.evaluate(ph, t)
	}
	if ph.x = t; a.uses[t] > 1 {
		a.keep(ph, t)
	}
}

func (a *assembler) evaluate(ph *phase, t *term) {
	op, args := t.op, t.args
	// The operand that takes more work goes last, and stays in the accumulator.
	if other, ok := swapped[op]; ok && a.effort(ph, args[1]) > a.effort(ph, args[0]) {
		op, args = other, []*term{args[1], args[0]}
	}
	operands := make([]instruction, max(1, len(args)-1))
	for i, arg := range args[1:] {
		operands[i] = a.operand(ph, arg)
	}
	a.compute(ph, args[0])
	for _, in := range operands {
		in.Round = t.round
		ph.add(op, in)
	}
}

func (a *assembler) effort(ph *phase, t *term) int {
	switch {
	case !a.isPlaced(ph, t) && a.home(ph, t) == ph:
		return 2 + t.height
	case ph.x == t:
		return 1
	}
	return 0
}

// home returns the phase in which to compute a term that ph needs.
func (a *assembler) home(ph *phase, t *term) *phase {
	switch {
	case a.perRow[t]:
		return a.scalars
	case t.array != nil && t.array.periodic:
		return a.blocks
	}
	return ph
}

// isPlaced reports whether ph can read t from memory as float32.
func (a *assembler) isPlaced(ph *phase, t *term) bool {
	return t.isNumber() || a.kept[t] != nil || t.op == kernel.OpLoad && (t.array.alongRow() || ph.count == 1)
}

// operand returns an instruction whose place holds t.
func (a *assembler) operand(ph *phase, t *term) (in instruction) {
	if home := a.home(ph, t); !a.isPlaced(ph, t) {
		a.compute(home, t)
		a.keep(home, t)
	}
	switch kept := a.kept[t]; {
	case kept != nil:
		kept.read, kept.long = true, kept.long || kept.written.count == 0 && kept.written != ph
		in.temporary = kept
	case t.isNumber():
		in.Place = kernel.Place{Base: numbersBase, Offset: 4 * len(a.numbers)}
		a.numbers = append(a.numbers, slices.Repeat([]float32{t.value}, kernel.Block)...)
	default:
		in.Place = t.array.place()
	}
	return in
}

// keep writes t, which is in the accumulator, to a temporary.
func (a *assembler) keep(ph *phase, t *term) {
	if a.kept[t] != nil {
		return
	}
	a.kept[t] = &temporary{written: ph}
	op := kernel.OpKeep
	if ph.count == 1 {
		op = kernel.OpSpread
	}
	ph.add(op, instruction{temporary: a.kept[t]})
}

// link lays the temporaries out, and joins the phases.
func (a *assembler) link(row int) (p kernel.Program, scratch int) {
	for _, ph := range a.phases {
		var code kernel.Program
		for _, in := range ph.code {
			if t := in.temporary; t != nil {
				if !t.read {
					continue
				}
				if t.place == (kernel.Place{}) {
					scratch = t.layOut(scratch, row)
				}
				in.Place = t.place
			}
			code = append(code, in.Instruction)
		}
		if len(code) > 0 {
			p = append(p, kernel.Instruction{Op: kernel.OpPhase, Place: kernel.Place{Offset: ph.count}})
			p = append(p, mergeRoundings(code)...)
		}
	}
	return append(p, kernel.Instruction{Op: kernel.OpStop}), scratch
}

// layOut puts the temporary at an offset in scratch memory, and returns where it ends.
func (t *temporary) layOut(offset, row int) int {
	t.place = kernel.Place{Base: scratchBase, Offset: offset, Down: blockBytes}
	if t.written.count == 0 {
		t.place.Block = blockBytes
	}
	if !t.long {
		return offset + 4*kernel.Strip
	}
	// An odd number of blocks keeps the rows of a strip in different sets of the cache.
	t.place.Element, t.place.Down = 4, blockBytes*((row+kernel.Block-1)/kernel.Block|1)
	if row > kernel.ShortRow {
		return offset + t.place.Down + 4*kernel.Strip
	}
	return offset + t.place.Down*kernel.StripBlocks
}

// mergeRoundings hands each rounding to the instruction before it, and drops one that a final store does anyway.
func mergeRoundings(code kernel.Program) (merged kernel.Program) {
	for i, in := range code {
		last := len(merged) - 1
		if in.Op == kernel.OpStoreHalf && i == len(code)-1 {
			merged[last].Round &^= kernel.Halved
		}
		if in.Op == kernel.OpSame && merged[last].Round == 0 {
			merged[last].Round = in.Round
			continue
		}
		merged = append(merged, in)
	}
	return merged
}
