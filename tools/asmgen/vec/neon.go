package vec

import (
	"fmt"
	"math/bits"
	"slices"
	"strings"

	"github.com/mmcloughlin/avo/ir"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// neon selects instructions for arm64. avo knows only x86, but its allocator needs no more than what each
// instruction reads and writes: x86's register i then stands for Ri or Vi. The registers above R15 are ours.
type neon struct{ *Fn }

const (
	neonAddress = "R16" // for an address that no instruction can form
	neonScratch = "R17"
	neonPool    = "R19" // the address of the constants
)

// spelling writes an instruction, given the numbers of its registers.
type spelling func(numbers []any) string

// access says what an instruction does to its first register. The others are only read.
type access int

const (
	reads access = iota
	writes
	updates
)

func (n neon) add(a access, spell spelling, regs ...reg.Register) {
	i := &ir.Instruction{}
	for k, r := range regs {
		i.Operands = append(i.Operands, r)
		if k > 0 || a != writes {
			i.Inputs = append(i.Inputs, r)
		}
		if k == 0 && a != reads {
			i.Outputs = append(i.Outputs, r)
		}
	}
	n.file.spellings[i] = spell
	n.code.AddInstruction(i)
}

// text adds an instruction that Go's assembler knows. In format, #0, #1 and #2 are the numbers of regs.
func (n neon) text(a access, format string, regs ...reg.Register) {
	n.add(a, func(numbers []any) string {
		line := format
		for i, number := range numbers {
			line = strings.ReplaceAll(line, fmt.Sprint("#", i), fmt.Sprint(number))
		}
		return line
	}, regs...)
}

// encoded adds an instruction as a word, since Go's assembler lacks most vector arithmetic. regs are Vd, Vn and Vm.
func (n neon) encoded(a access, mnemonic string, word uint32, regs ...reg.Register) {
	n.add(a, func(numbers []any) string {
		w, names := word, make([]string, len(numbers))
		for i, number := range numbers {
			w |= uint32(number.(reg.Index)) << [...]int{0, 5, 16}[i]
			names[i] = fmt.Sprint("v", number)
		}
		return fmt.Sprintf("WORD $%#08x // %s %s", w, mnemonic, strings.Join(names, ", "))
	}, regs...)
}

func (n neon) result(mnemonic string, word uint32, args ...V) V {
	dst := n.newV()
	regs := []reg.Register{dst.reg}
	for _, a := range args {
		regs = append(regs, n.inRegister(a))
	}
	n.encoded(writes, mnemonic, word, regs...)
	return dst
}

func (n neon) apply(o *op, args ...V) V { return n.result(o.neon, o.word, args...) }

func (n neon) shift(o *op, x V, by int) V {
	field := 64 - by
	if o == opShiftLeft {
		field = 32 + by
	}
	return n.result(fmt.Sprintf("%s(%d)", o.neon, by), o.word|uint32(field)<<16, x)
}

func (n neon) FMA(a, b, c V) V {
	acc := n.Copy(c)
	n.MulAdd(acc, a, b)
	return acc
}

func (n neon) Factor(m Mem) V {
	v := n.LoadOne(Word, m)
	v.lane = true
	return v
}

func (n neon) DotPairs(acc, a, b V, _ bool) {
	sums := n.result("addp", 0x4ea0bc00, n.result("smull", 0x0e60c000, a, b), n.result("smull2", 0x4e60c000, a, b))
	n.encoded(writes, opAddInt.neon, opAddInt.word, acc.reg, acc.reg, sums.reg)
}

func (n neon) MulAdd(acc, a, b V) {
	if b.lane {
		n.encoded(updates, "fmla(s[0])", 0x4f801000, acc.reg, n.inRegister(a), b.reg)
		return
	}
	n.encoded(updates, "fmla", 0x4e20cc00, acc.reg, n.inRegister(a), n.inRegister(b))
}

func (n neon) Compare(a V, r Relation, b V) Mask {
	switch r {
	case Equal:
		return Mask{n.result("fcmeq", 0x4e20e400, a, b).reg}
	case Less:
		return Mask{n.result("fcmgt", 0x6ea0e400, b, a).reg}
	case LessEqual:
		return Mask{n.result("fcmge", 0x6e20e400, b, a).reg}
	case EqualInt:
		return Mask{n.result("cmeq", 0x6ea08c00, a, b).reg}
	case LessInt:
		return Mask{n.result("cmgt", 0x4ea03400, b, a).reg}
	}
	if a == b {
		return n.Compare(a, Equal, a)
	}
	return Mask{n.And(V{reg: n.Compare(a, Equal, a).reg}, V{reg: n.Compare(b, Equal, b).reg}).reg}
}

func (n neon) Select(m Mask, a, b V) V {
	if (b == V{}) {
		return n.And(a, V{reg: m.reg})
	}
	dst := n.Copy(V{reg: m.reg})
	n.encoded(updates, "bsl", 0x6e601c00, dst.reg, n.inRegister(a), n.inRegister(b))
	return dst
}

func (n neon) Copy(x V) V {
	dst := n.newV()
	n.Set(dst, x)
	return dst
}

func (n neon) Set(dst, x V) {
	switch {
	case x.reg != nil:
		n.add(writes, func(numbers []any) string {
			if numbers[0] == numbers[1] {
				return ""
			}
			return fmt.Sprintf("VMOV V%[2]d.B16, V%[1]d.B16", numbers...)
		}, dst.reg, x.reg)
	case x.word != nil:
		n.memory(writes, "FMOVS @, F#0", dst.reg, *x.word)
		n.text(updates, "VDUP V#0.S[0], V#0.S4", dst.reg)
	case x.bits == 0:
		n.text(writes, "VMOVI $0, V#0.B16", dst.reg)
	default:
		n.constant(dst, slices.Repeat([]uint32{x.bits}, n.Lanes))
	}
}

func (n neon) constant(dst V, lanes []uint32) {
	n.text(writes, fmt.Sprintf("FMOVQ %d(%s), F#0", n.file.neonPool.offset(lanes), neonPool), dst.reg)
}

func (n neon) table(lanes []uint32) V {
	dst := n.newV()
	n.constant(dst, lanes)
	return dst
}

func (n neon) RoundHalf(x V) V { return n.widen(Half, n.narrow(Half, x)) }

func (n neon) Zip(a, b V) (lo, hi V) {
	return n.result("zip1", 0x4e803800, a, b), n.result("zip2", 0x4e807800, a, b)
}

func (n neon) Down(x V, lanes int) V {
	return n.result(fmt.Sprintf("ext(%d)", 4*lanes), 0x6e000000|uint32(4*lanes)<<11, x, x)
}

func (n neon) First(x V) V { return n.result("dup", 0x4e040400, x) }

// widen turns packed elements into lanes.
func (n neon) widen(e Elem, x V) V {
	switch e {
	case Half:
		return n.result("fcvtl", 0x0e217800, x)
	case U16:
		return n.result("uxtl.4s", 0x2f10a400, x)
	case U8:
		return n.widen(U16, n.result("uxtl.8h", 0x2f08a400, x))
	case I8:
		return n.result("sxtl.4s", 0x0f10a400, n.result("sxtl.8h", 0x0f08a400, x))
	}
	return x
}

// narrow packs lanes into elements.
func (n neon) narrow(e Elem, x V) V {
	switch e {
	case Half:
		return n.result("fcvtn", 0x0e216800, x)
	case U16:
		return n.result("xtn.4h", 0x0e612800, x)
	case U8, I8:
		return n.result("xtn.8b", 0x0e212800, n.narrow(U16, x))
	}
	return x
}

// memory adds an instruction on r (#0) and the address m (@).
func (n neon) memory(a access, format string, r reg.Register, m Mem) {
	if m.Index.reg == nil {
		n.text(a, strings.Replace(format, "@", fmt.Sprintf("%d(R#1)", m.Off), 1), r, m.Base.reg)
		return
	}
	n.text(reads, fmt.Sprintf("ADD R#1<<%d, R#0, %s", log2(m.Scale), neonAddress), m.Base.reg, m.Index.reg)
	n.text(a, strings.Replace(format, "@", fmt.Sprintf("%d(%s)", m.Off, neonAddress), 1), r)
}

func log2(n int) int { return bits.TrailingZeros(uint(n)) }

// neonMoves are the opcodes by size in bytes. Those below 4 bytes go through a general register.
var neonMoves = map[int]string{1: "MOVBU", 2: "MOVHU", 4: "FMOVS", 8: "FMOVD", 16: "FMOVQ"}

func (n neon) load(e Elem, lanes int, m Mem) V {
	dst, size := n.newV(), lanes*e.Size()
	if size >= 4 {
		n.memory(writes, neonMoves[size]+" @, F#0", dst.reg, m)
	} else {
		n.memory(writes, neonMoves[size]+" @, "+neonScratch+"; FMOVS "+neonScratch+", F#0", dst.reg, m)
	}
	return n.widen(e, dst)
}

func (n neon) store(e Elem, lanes int, m Mem, x V) {
	src, size := n.inRegister(n.narrow(e, x)), lanes*e.Size()
	if size >= 4 {
		n.memory(reads, neonMoves[size]+" F#0, @", src, m)
	} else {
		n.memory(reads, "FMOVS F#0, "+neonScratch+"; "+neonMoves[size]+" "+neonScratch+", @", src, m)
	}
}

func (n neon) Load(e Elem, m Mem) V        { return n.load(e, n.Lanes, m) }
func (n neon) LoadOne(e Elem, m Mem) V     { return n.load(e, 1, m) }
func (n neon) Store(e Elem, m Mem, x V)    { n.store(e, n.Lanes, m, x) }
func (n neon) StoreOne(e Elem, m Mem, x V) { n.store(e, 1, m, x) }

// eachLane runs whole if t is every lane, and else one for each lane of t: NEON has no masked access.
func (n neon) eachLane(t Tail, whole func(), one func(lane int)) {
	n.IfElse(t.count.Ge(n.Lanes), whole, func() {
		for lane := range n.Lanes - 1 {
			n.If(t.count.Ge(lane+1), func() { one(lane) })
		}
	})
}

func (n neon) LoadTail(e Elem, m Mem, t Tail) V {
	wantWord(e)
	dst := n.Zero()
	n.eachLane(t, func() { n.Set(dst, n.Load(e, m)) }, func(lane int) {
		n.memory(updates, fmt.Sprintf("MOVWU @, %s; VMOV %[1]s, V#0.S[%d]", neonScratch, lane), dst.reg, m.At(4*lane))
	})
	return dst
}

func (n neon) StoreTail(e Elem, m Mem, t Tail, x V) {
	wantWord(e)
	src := n.inRegister(x)
	n.eachLane(t, func() { n.Store(e, m, V{reg: src}) }, func(lane int) {
		n.memory(reads, fmt.Sprintf("VMOV V#0.S[%d], %s; MOVW %[2]s, @", lane, neonScratch), src, m.At(4*lane))
	})
}

func (n neon) Prefetch(m Mem) {
	n.memory(reads, "MOVD $@, "+neonAddress+"; PRFM ("+neonAddress+"), PLDL1KEEP", m.Base.reg, m)
}

func (n neon) PrefetchFar(m Mem) { n.memory(reads, "PRFM @, PLDL2KEEP", m.Base.reg, m) }

func (n neon) intFrom(src string) R {
	r := n.newR()
	n.text(writes, "MOVD "+src+", R#0", r.reg)
	return r
}

func (n neon) Int(i int) R           { return n.intFrom(fmt.Sprint("$", i)) }
func (n neon) frame(m operand.Mem) R { return n.intFrom(m.Asm()) }
func (n neon) Move(dst, src R)       { n.text(writes, "MOVD R#1, R#0", dst.reg, src.reg) }
func (n neon) StoreInt(m Mem, r R)   { n.memory(reads, "MOVD R#0, @", r.reg, m) }
func (n neon) Inc(r R, i int)        { n.text(updates, fmt.Sprintf("ADD $%d, R#0", i), r.reg) }
func (n neon) Times(r, by R)         { n.text(updates, "MUL R#1, R#0", r.reg, by.reg) }
func (n neon) Jump(l Label)          { n.branch("B", l, false) }

func (n neon) LoadInt(m Mem) R {
	r := n.newR()
	n.memory(writes, "MOVD @, R#0", r.reg, m)
	return r
}

func (n neon) LoadInt32(m Mem) R {
	r := n.newR()
	n.memory(writes, "MOVW @, R#0", r.reg, m)
	return r
}

func (n neon) Advance(r, index R, scale int) {
	if scale == -1 {
		n.text(updates, "SUB R#1, R#0", r.reg, index.reg)
	} else {
		n.text(updates, fmt.Sprintf("ADD R#1<<%d, R#0", log2(scale)), r.reg, index.reg)
	}
}

func (n neon) Shl(r R, by int) {
	if by < 0 {
		n.text(updates, fmt.Sprintf("ASR $%d, R#0", -by), r.reg)
	} else {
		n.text(updates, fmt.Sprintf("LSL $%d, R#0", by), r.reg)
	}
}

func (n neon) JumpIf(c Cond, l Label) {
	if c.b.reg != nil {
		n.text(reads, "CMP R#1, R#0", c.a.reg, c.b.reg)
	} else {
		n.text(reads, fmt.Sprintf("CMP $%d, R#0", c.imm), c.a.reg)
	}
	n.branch("B"+c.code, l, true)
}

func (n neon) splatInt(r R) V {
	dst := n.newV()
	n.text(writes, "VDUP R#1, V#0.S4", dst.reg, r.reg)
	return dst
}

func (n neon) ret() { n.code.AddInstruction(&ir.Instruction{Opcode: "RET", IsTerminal: true}) }

// spell writes an instruction whose registers have been allocated.
func (file *File) spell(i *ir.Instruction) string {
	spell, ok := file.spellings[i]
	if !ok {
		return x86Text(i) // branches and RET have the same form on both
	}
	numbers := make([]any, len(i.Operands))
	for k, o := range i.Operands {
		numbers[k] = reg.ToPhysical(o.(reg.Register)).PhysicalIndex()
	}
	return spell(numbers)
}

func x86Text(i *ir.Instruction) string {
	names := make([]string, len(i.Operands))
	for k, o := range i.Operands {
		names[k] = o.Asm()
	}
	if i.Opcode == "VMOVAPS" && names[0] == names[1] {
		return ""
	}
	return strings.TrimSpace(i.OpcodeWithSuffixes() + " " + strings.Join(names, ", "))
}
