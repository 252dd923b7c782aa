package main

import (
	"slices"

	"github.com/belay/belay/tools/asmgen/vec"
)

// The element-wise machine of internal/kernel/program.go: an interpreter whose accumulator is a strip of vector
// registers, so that the cost of decoding an instruction is spread over many elements.

const instructionSize = 8 * 8

// machine holds the registers that last through a run.
type machine struct {
	*vec.Fn
	opcodes          []opcode
	pc, phase, bases vec.R
	row, done, left  vec.R // done and left count the elements of the phase
}

// stripShape is a number of blocks that are worked on at once, when at least from elements are left.
// They follow each other along a row, or lie in as many rows, one below the other.
type stripShape struct {
	blocks, from int
	upright      bool
}

// width is the most elements of a row that the strip holds. It is ragged if it may hold fewer.
func (s stripShape) width() int {
	if s.upright {
		return vec.Block
	}
	return s.blocks * vec.Block
}

var (
	flatShapes = map[vec.Target][]stripShape{
		vec.AVX512: {{blocks: 8, from: 128}, {blocks: 4, from: 17}, {blocks: 1, from: 1}},
		vec.AVX2:   {{blocks: 4, from: 64}, {blocks: 1, from: 1}},
		vec.NEON:   {{blocks: 2, from: 32}, {blocks: 1, from: 1}},
	}
	// On NEON, which has no masks, a ragged strip of several rows would be mostly branches.
	uprightShapes = map[vec.Target][]stripShape{
		vec.AVX512: {{blocks: 8, from: 1, upright: true}},
		vec.AVX2:   {{blocks: 4, from: 16, upright: true}, {blocks: 4, from: 1, upright: true}},
	}
)

func elementwise(file *vec.File) {
	opcodes := slices.Concat(withOperand, withPlace, withoutPlace)
	file.Assume("type Opcode int")
	file.Assume("type Instruction struct { Op Opcode; Round, Base, Offset, Row, Element, Block, Down int }")
	file.Declare(declareOpcodes(opcodes))
	const params = "code *Instruction, bases []unsafe.Pointer, rows, uprightRows, n int, spare *[64]float32"
	file.Kernel("interpret", params, func(f *vec.Fn) {
		m := &machine{Fn: f, opcodes: opcodes, bases: f.Arg("bases"), row: f.Int(0)}
		if shapes := uprightShapes[f.Target]; shapes != nil {
			m.runRows("uprightRows", shapes[0].blocks, shapes...)
		}
		m.runRows("rows", 1, flatShapes[f.Target]...)
	})
}

func (m *machine) field(name string) vec.R { return m.LoadInt(m.pc.At(m.Offset("code", name))) }

// runRows runs the program on so many rows at a time, up to the row that a parameter gives.
func (m *machine) runRows(end string, together int, shapes ...stripShape) {
	nextRow, nextPhase, done := m.NewLabel("row"), m.NewLabel("phase"), m.NewLabel("done")
	m.Here(nextRow)
	m.JumpIf(m.row.Below(m.Arg(end)).Not(), done)
	m.pc = m.Arg("code")
	m.Here(nextPhase)
	m.runPhase(shapes)
	m.JumpIf(m.field("Op").Eq(opPhase), nextPhase)
	m.Inc(m.row, together)
	m.Jump(nextRow)
	m.Here(done)
}

// runPhase runs the phase whose header is at pc, and leaves pc at the next header.
func (m *machine) runPhase(shapes []stripShape) {
	m.phase, m.done, m.left = m.Clone(m.pc), m.Int(0), m.field("Offset")
	m.If(m.left.Eq(0), func() { m.Move(m.left, m.Arg("n")) })
	for _, shape := range shapes {
		m.While(m.left.Ge(shape.from), func() { m.runStrip(shape) })
	}
}

// strip is the state of the machine within one strip.
type strip struct {
	*machine
	stripShape
	x      []vec.V
	y      []vec.V    // read before decoding, if the strip is ragged
	tails  []vec.Tail // by vector, if it is ragged
	at     vec.R      // the instruction's place
	stride vec.R      // from one of its blocks to the next
}

func (m *machine) runStrip(shape stripShape) {
	s := &strip{machine: m, stripShape: shape}
	for range shape.blocks * m.Parts() {
		s.x = append(s.x, m.Zero())
	}
	for lane := 0; shape.from < shape.width() && lane < shape.width(); lane += m.Lanes {
		count := m.Clone(m.left)
		m.Inc(count, -lane)
		s.tails = append(s.tails, m.Tail(count))
	}
	if shape.upright && s.tails != nil {
		s.tails = slices.Repeat(s.tails, shape.blocks)
	}
	next, round, end := m.NewLabel("next"), m.NewLabel("round"), m.NewLabel("end")
	m.Move(m.pc, m.phase)
	m.Jump(next)

	m.Here(round)
	s.round(next)
	m.Here(next)
	m.Inc(m.pc, instructionSize)
	op := m.field("Op")
	m.JumpIf(op.Lt(firstOpcode), end)
	s.decode(op, round)

	m.Here(end)
	m.Inc(m.done, shape.width())
	m.Inc(m.left, -shape.width())
}

func (s *strip) decode(op vec.R, then vec.Label) {
	among := func(lo, hi int) {
		s.Switch(op, lo, hi, func(i int) {
			s.Comment(s.opcodes[i-firstOpcode].name)
			s.opcodes[i-firstOpcode].emit(s)
			s.Jump(then)
		})
	}
	firstPlain := firstOpcode + len(withOperand)
	firstBare := firstPlain + len(withPlace)
	s.If(op.Lt(firstBare), func() {
		s.locate()
		s.If(op.Lt(firstPlain), func() {
			s.readAhead()
			among(firstOpcode, firstPlain)
		})
		among(firstPlain, firstBare)
	})
	among(firstBare, firstOpcode+len(s.opcodes))
}

// round applies the instruction's Rounding, whose bit 1 saturates and whose bit 0 rounds.
func (s *strip) round(done vec.Label) {
	rounding := s.field("Round")
	s.JumpIf(rounding.Eq(0), done)
	s.If(rounding.Ge(2), func() {
		unary(saturate)(s)
		s.JumpIf(rounding.Eq(2), done)
	})
	unary((*vec.Fn).RoundHalf)(s)
}

// locate finds the instruction's place.
func (s *strip) locate() {
	s.at = s.LoadInt(s.bases.Plus(s.field("Base"), 8))
	s.Advance(s.at, s.field("Offset"), 1)
	for _, term := range []struct {
		field string
		index vec.R
	}{{"Row", s.row}, {"Element", s.done}} {
		bytes := s.field(term.field)
		s.Times(bytes, term.index)
		s.Advance(s.at, bytes, 1)
	}
	s.stride = s.field(map[bool]string{false: "Block", true: "Down"}[s.upright])
}

// walk calls visit with the address of each vector at the place.
func (s *strip) walk(e vec.Elem, visit func(i int, at vec.Mem)) {
	for i := range s.x {
		part := i % s.Parts()
		if i > 0 && part == 0 {
			s.Advance(s.at, s.stride, 1)
		}
		visit(i, s.at.At(part*s.Lanes*e.Size()))
	}
}

func (s *strip) read(e vec.Elem, use func(i int, y vec.V)) {
	switch {
	case s.tails == nil:
		s.walk(e, func(i int, at vec.Mem) { use(i, s.Load(e, at)) })
	case e == vec.Word || s.Target == vec.AVX512:
		s.walk(e, func(i int, at vec.Mem) { use(i, s.LoadTail(e, at, s.tails[i])) })
	default: // without masks for narrow elements, a part of a block goes by way of a spare one
		s.eachSpare(s.at, s.stride, func(spare, block vec.R) { s.copyLeft(e, spare, block) })
		s.moveToSpares()
		s.walk(e, func(i int, at vec.Mem) { use(i, s.Load(e, at)) })
	}
}

func (s *strip) write(e vec.Elem, value func(i int) vec.V) {
	switch {
	case s.tails == nil:
		s.walk(e, func(i int, at vec.Mem) { s.Store(e, at, value(i)) })
	case e == vec.Word || s.Target == vec.AVX512:
		s.walk(e, func(i int, at vec.Mem) { s.StoreTail(e, at, s.tails[i], value(i)) })
	default:
		dst, stride := s.Clone(s.at), s.Clone(s.stride)
		s.moveToSpares()
		s.walk(e, func(i int, at vec.Mem) { s.Store(e, at, value(i)) })
		s.eachSpare(dst, stride, func(spare, block vec.R) { s.copyLeft(e, block, spare) })
	}
}

const spareSize = 4 * vec.Block

// eachSpare calls visit for each block of a strip that is not full, with the spare block that stands for it.
// It uses up first.
func (s *strip) eachSpare(first, stride vec.R, visit func(spare, block vec.R)) {
	s.If(s.left.Lt(vec.Block), func() {
		for i := range s.blocks {
			spare := s.Arg("spare")
			s.Inc(spare, i*spareSize)
			visit(spare, s.Clone(first))
			s.Advance(first, stride, 1)
		}
	})
}

// moveToSpares makes the spare blocks the place, unless the strip is full.
func (s *strip) moveToSpares() {
	s.If(s.left.Lt(vec.Block), func() {
		s.Move(s.at, s.Arg("spare"))
		s.Move(s.stride, s.Int(spareSize))
	})
}

// copyLeft copies the elements that are left, one by one. It uses up both pointers.
func (s *strip) copyLeft(e vec.Elem, dst, src vec.R) {
	if e == vec.Half {
		e = vec.U16
	}
	s.Repeat(s.Clone(s.left), 1, func() {
		s.StoreOne(e, dst.At(0), s.LoadOne(e, src.At(0)))
		s.Inc(dst, e.Size())
		s.Inc(src, e.Size())
	})
}

// readAhead reads y once for all the opcodes of a ragged strip, where that takes many instructions,
// if it has the registers.
func (s *strip) readAhead() {
	if s.tails != nil && 2*len(s.x) < s.Registers {
		s.y = make([]vec.V, len(s.x))
		s.read(vec.Word, func(i int, y vec.V) { s.y[i] = y })
	}
}

func (s *strip) operand(use func(i int, y vec.V)) {
	if s.y == nil {
		s.read(vec.Word, use)
	}
	for i, y := range s.y {
		use(i, y)
	}
}

func unary(op unaryFunc) func(*strip) {
	return func(s *strip) {
		group := map[vec.Target]int{vec.AVX512: 4, vec.AVX2: 1, vec.NEON: 2}[s.Target]
		if s.tails != nil && !s.upright {
			group = 1
		}
		s.Interleave(len(s.x), group, func(i int) { s.Set(s.x[i], op(s.Fn, s.x[i])) })
	}
}

func binary(op binaryFunc) func(*strip) {
	return func(s *strip) { s.operand(func(i int, y vec.V) { s.Set(s.x[i], op(s.Fn, s.x[i], y)) }) }
}

func load(e vec.Elem, convert unaryFunc) func(*strip) {
	return func(s *strip) { s.read(e, func(i int, y vec.V) { s.Set(s.x[i], convert(s.Fn, y)) }) }
}

func store(e vec.Elem, convert unaryFunc) func(*strip) {
	return func(s *strip) { s.write(e, func(i int) vec.V { return convert(s.Fn, s.x[i]) }) }
}

func (s *strip) keep() {
	s.walk(vec.Word, func(i int, at vec.Mem) { s.Store(vec.Word, at, s.x[i]) })
}

func (s *strip) loadWords(i int, at vec.Mem) vec.V {
	if s.tails == nil {
		return s.Load(vec.Word, at)
	}
	return s.LoadTail(vec.Word, at, s.tails[i])
}

func (s *strip) choose() {
	chosen := *s
	s.Inc(s.pc, instructionSize)
	other := *s
	other.locate()
	other.read(vec.Word, func(i int, b vec.V) {
		var a vec.V
		if chosen.y != nil {
			a = chosen.y[i]
		} else {
			if i > 0 && i%s.Parts() == 0 {
				s.Advance(chosen.at, chosen.stride, 1)
			}
			a = s.loadWords(i, chosen.at.At(i%s.Parts()*s.Bytes()))
		}
		s.Set(s.x[i], s.Select(s.Compare(s.x[i], vec.Equal, zero), b, a))
	})
}

// short reports whether the strip is one that runs the phases of 1.
func (s *strip) short() bool { return s.width() == vec.Block }

func (s *strip) spread() {
	if s.short() {
		s.walk(vec.Word, func(i int, at vec.Mem) { s.Store(vec.Word, at, s.First(s.x[i-i%s.Parts()])) })
	}
}

// reducer is a reduction, and the value that changes nothing in it.
type reducer struct {
	combine  binaryFunc
	identity vec.V
}

var (
	sum      = reducer{(*vec.Fn).Add, zero} // a partial sum starts at +0, and so is never -0
	greatest = reducer{(*vec.Fn).Max, vec.Bits(0xff800000)}
	least    = reducer{(*vec.Fn).Min, infinity}
)

// eachRow calls visit for each row of the strip, with the numbers of its vectors, and with at on its block.
func (s *strip) eachRow(visit func(first, end int)) {
	each := s.width() / s.Lanes
	for first := 0; first < len(s.x); first += each {
		visit(first, first+each)
		s.Advance(s.at, s.stride, 1)
	}
}

func (r reducer) accumulate(s *strip) {
	from := func(start func(vec.Mem) vec.V) {
		s.eachRow(func(first, end int) {
			for part := range s.Parts() {
				at := s.at.At(part * s.Bytes())
				partial := start(at)
				for i := first + part; i < end; i += s.Parts() {
					x := s.x[i]
					if s.tails != nil {
						x = s.Select(s.tails[i].Mask, x, r.identity)
					}
					partial = r.combine(s.Fn, partial, x)
				}
				s.Store(vec.Word, at, partial)
			}
		})
	}
	s.IfElse(s.done.Eq(0),
		func() { from(func(vec.Mem) vec.V { return s.Copy(r.identity) }) },
		func() { from(func(at vec.Mem) vec.V { return s.Load(vec.Word, at) }) })
}

func (r reducer) fold(s *strip) {
	if !s.short() {
		return
	}
	s.eachRow(func(first, _ int) {
		block := make([]vec.V, s.Parts())
		for part := range block {
			block[part] = s.Load(vec.Word, s.at.At(part*s.Bytes()))
		}
		s.Set(s.x[first], s.Fold(block, func(a, b vec.V) vec.V { return r.combine(s.Fn, a, b) }))
	})
}
