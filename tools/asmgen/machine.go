package main

import (
	"slices"

	"github.com/belay/belay/tools/asmgen/vec"
)

// The element-wise machine of internal/kernel/program.go: an interpreter whose accumulator is a strip of vector
// registers, so that the cost of decoding an instruction is spread over many elements.

const instructionSize = 7 * 8

// machine holds the registers that last through a run.
type machine struct {
	*vec.Fn
	opcodes          []opcode
	pc, phase, bases vec.R
	row, done, left  vec.R   // done and left count the elements of the phase
	partial          []vec.V // a Block of partial results
	nextStrip        vec.Label
}

// stripShape is a number of blocks that are worked on at once, when at least from elements are left.
// It is ragged if that is fewer than the blocks hold.
type stripShape struct{ blocks, from int }

var stripShapes = map[vec.Target][]stripShape{
	vec.AVX512: {{8, 128}, {4, 17}, {1, 1}},
	vec.AVX2:   {{4, 64}, {1, 1}},
	vec.NEON:   {{2, 32}, {1, 1}},
}

func elementwise(file *vec.File) {
	opcodes := slices.Concat(withOperand, withPlace, withoutPlace)
	file.Assume("type Opcode int\ntype Instruction struct { Op Opcode; Round, Base, Offset, Row, Element, Block int }")
	file.Declare(declareOpcodes(opcodes))
	const params = "code *Instruction, bases []unsafe.Pointer, rows, n int, spare *[16]float32"
	file.Kernel("interpret", params, func(f *vec.Fn) {
		m := &machine{Fn: f, opcodes: opcodes, bases: f.Arg("bases"), row: f.Int(0), nextStrip: f.NewLabel("strip")}
		for range f.Parts() {
			m.partial = append(m.partial, f.Zero())
		}
		nextRow := f.NewLabel("row")
		f.Here(nextRow)
		m.pc = f.Arg("code")
		nextPhase := f.NewLabel("phase")
		f.Here(nextPhase)
		m.runPhase()
		f.JumpIf(m.field("Op").Eq(opPhase), nextPhase)
		f.Inc(m.row, 1)
		f.JumpIf(m.row.Below(f.Arg("rows")), nextRow)
	})
}

func (m *machine) field(name string) vec.R { return m.LoadInt(m.pc.At(m.Offset("code", name))) }

// runPhase runs the phase whose header is at pc, and leaves pc at the next header.
func (m *machine) runPhase() {
	m.phase, m.done, m.left = m.Clone(m.pc), m.Int(0), m.field("Offset")
	m.If(m.left.Eq(0), func() { m.Move(m.left, m.Arg("n")) })
	m.Here(m.nextStrip)
	for _, shape := range stripShapes[m.Target] {
		m.If(m.left.Ge(shape.from), func() { m.runStrip(shape) })
	}
}

// strip is the state of the machine within one strip.
type strip struct {
	*machine
	x      []vec.V
	y      []vec.V    // read before decoding, if the strip is ragged
	tails  []vec.Tail // by vector, if it is ragged
	at     vec.R      // the instruction's place
	stride vec.R      // from one of its blocks to the next
}

func (m *machine) runStrip(shape stripShape) {
	s := &strip{machine: m}
	for i := range shape.blocks * m.Parts() {
		s.x = append(s.x, m.Zero())
		if shape.from < shape.blocks*vec.Block {
			count := m.Clone(m.left)
			m.Inc(count, -i*m.Lanes)
			s.tails = append(s.tails, m.Tail(count))
		}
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
	m.Inc(m.done, shape.blocks*vec.Block)
	m.Inc(m.left, -shape.blocks*vec.Block)
	m.Jump(m.nextStrip)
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
	s.stride = s.field("Block")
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
	default: // without masks for narrow elements, a part of a block goes by way of the spare one
		s.If(s.left.Lt(vec.Block), func() {
			s.copyLeft(e, s.Arg("spare"), s.Clone(s.at))
			s.Move(s.at, s.Arg("spare"))
		})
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
		dst := s.Clone(s.at)
		s.If(s.left.Lt(vec.Block), func() { s.Move(s.at, s.Arg("spare")) })
		s.walk(e, func(i int, at vec.Mem) { s.Store(e, at, value(i)) })
		s.If(s.left.Lt(vec.Block), func() { s.copyLeft(e, dst, s.at) })
	}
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

// readAhead reads y once for all the opcodes of a ragged strip, where that takes many instructions.
func (s *strip) readAhead() {
	if s.tails != nil {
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
		if s.tails != nil {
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
			a = s.Load(vec.Word, chosen.at.At(i%s.Parts()*s.Bytes()))
		}
		s.Set(s.x[i], s.Select(s.Compare(s.x[i], vec.Equal, zero), b, a))
	})
}

// oneBlock reports whether the strip is the one that runs the short phases.
func (s *strip) oneBlock() bool { return len(s.x) == s.Parts() }

func (s *strip) spread() {
	if s.oneBlock() {
		first := s.First(s.x[0])
		for _, x := range s.x {
			s.Set(x, first)
		}
	}
}

func (s *strip) begin() {
	if s.oneBlock() {
		for i, p := range s.partial {
			s.Set(p, s.x[i])
		}
	}
}

func fold(combine binaryFunc) func(*strip) {
	return func(s *strip) {
		if s.oneBlock() {
			s.Set(s.x[0], s.Fold(s.partial, func(a, b vec.V) vec.V { return combine(s.Fn, a, b) }))
		}
	}
}

// padded is vector i of the accumulator, with filler in the lanes beyond the phase.
func (s *strip) padded(i int, filler vec.V) vec.V {
	if s.tails == nil {
		return s.x[i]
	}
	return s.Select(s.tails[i].Mask, s.x[i], filler)
}

func (s *strip) sum() {
	for i := range s.x {
		p := s.partial[i%s.Parts()]
		s.Set(p, s.Add(p, s.padded(i, minus)))
	}
}

// extreme may combine in any order, so the partial results wait for just one operation.
func extreme(combine binaryFunc) func(*strip) {
	return func(s *strip) {
		for part, p := range s.partial {
			best := s.padded(part, p)
			for i := part + s.Parts(); i < len(s.x); i += s.Parts() {
				best = combine(s.Fn, best, s.padded(i, p))
			}
			s.Set(p, combine(s.Fn, p, best))
		}
	}
}
