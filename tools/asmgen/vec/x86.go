package vec

import (
	"math"
	"slices"
	"strings"

	"github.com/mmcloughlin/avo/ir"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// x86 selects instructions for AVX2 and AVX-512. Operands are in the Go assembler's order, the result last.
type x86 struct{ *Fn }

func (x x86) wide() bool { return x.Target == AVX512 }

// emit adds an instruction that writes its last operand and reads the others.
func (x x86) emit(opcode string, ops ...operand.Op) *ir.Instruction {
	last := len(ops) - 1
	name := strings.Split(opcode, ".")
	i := &ir.Instruction{
		Opcode: name[0], Suffixes: name[1:], Operands: ops,
		Inputs: slices.Clone(ops[:last]), Outputs: slices.Clone(ops[last:]),
	}
	x.code.AddInstruction(i)
	return i
}

// update adds an instruction that also reads its last operand.
func (x x86) update(opcode string, ops ...operand.Op) {
	x.emit(opcode, ops...).Inputs = slices.Clone(ops)
}

// read adds an instruction that writes no operand.
func (x x86) read(opcode string, ops ...operand.Op) {
	x.code.AddInstruction(&ir.Instruction{Opcode: opcode, Operands: ops, Inputs: slices.Clone(ops)})
}

// result adds an instruction that writes a new vector.
func (x x86) result(opcode string, ops ...operand.Op) V {
	dst := x.newV()
	x.emit(opcode, append(ops, dst.reg)...)
	return dst
}

// source returns v for the one place where an instruction takes memory, and the suffix that the opcode then needs.
func (x x86) source(v V) (operand.Op, string) {
	switch {
	case v.reg != nil:
		return v.reg, ""
	case x.wide():
		return x.wordOf(v), ".BCST"
	case v.word == nil:
		return x.wordOf(v), "" // the pool repeats each constant
	}
	return x.inRegister(v), ""
}

func (x x86) wordOf(v V) operand.Mem {
	if v.word != nil {
		return address(*v.word)
	}
	return x.pool(slices.Repeat([]uint32{v.bits}, 8))
}

func (x x86) pool(words []uint32) operand.Mem {
	return operand.NewDataAddr(operand.NewStaticSymbol(poolName), x.file.x86Pool.offset(words))
}

func (x x86) table(lanes []uint32) V { return x.result("VMOVUPS", x.pool(lanes)) }

func address(m Mem) operand.Mem {
	a := operand.Mem{Base: m.Base.reg, Disp: m.Off}
	if m.Index.reg != nil {
		a.Index, a.Scale = m.Index.reg, uint8(m.Scale)
	}
	return a
}

func xmm(r reg.Register) reg.Register { return r.(reg.Vec).AsX() }
func ymm(r reg.Register) reg.Register { return r.(reg.Vec).AsY() }

// halfOf is the register of half the width.
func (x x86) halfOf(r reg.Register) reg.Register {
	if x.wide() {
		return ymm(r)
	}
	return xmm(r)
}

func (x x86) apply(o *op, args ...V) V {
	last, suffix := x.source(args[len(args)-1])
	switch {
	case len(args) == 2:
		return x.result(o.x86+suffix, last, x.inRegister(args[0]))
	case o.mode == 0:
		return x.result(o.x86+suffix, last)
	case x.wide():
		return x.result("VRNDSCALEPS"+suffix, operand.U8(o.mode), last)
	}
	return x.result(o.x86, operand.U8(o.mode), last)
}

func (x x86) shift(o *op, v V, by int) V { return x.result(o.x86, operand.U8(by), x.inRegister(v)) }

func (x x86) FMA(a, b, c V) V {
	dst := x.Copy(a)
	if b.reg == nil && c.reg != nil {
		factor, suffix := x.source(b)
		x.update("VFMADD132PS"+suffix, factor, c.reg, dst.reg)
		return dst
	}
	addend, suffix := x.source(c)
	x.update("VFMADD213PS"+suffix, addend, x.inRegister(b), dst.reg)
	return dst
}

func (x x86) MulAdd(acc, a, b V) {
	factor, suffix := x.source(b)
	x.update("VFMADD231PS"+suffix, factor, x.inRegister(a), acc.reg)
}

func (x x86) Factor(m Mem) V { return x.Copy(Splat(m)) }

func (x x86) DotPairs(acc, a, b V, vnni bool) {
	if vnni {
		x.update("VPDPWSSD", x.inRegister(b), x.inRegister(a), acc.reg)
		return
	}
	x.emit("VPADDD", x.result("VPMADDWD", x.inRegister(b), x.inRegister(a)).reg, acc.reg, acc.reg)
}

func (x x86) Compare(a V, r Relation, b V) Mask {
	if r == LessInt {
		a, b = b, a
	}
	right, suffix := x.source(b)
	left := x.inRegister(a)
	m := Mask{x.newV().reg}
	if x.wide() {
		m = Mask{x.regs.K()}
	}
	switch r {
	case EqualInt:
		x.emit("VPCMPEQD"+suffix, right, left, m.reg)
	case LessInt:
		x.emit("VPCMPGTD"+suffix, right, left, m.reg)
	default:
		predicate := [...]operand.U8{Equal: 0, Less: 0x11, LessEqual: 0x12, Ordered: 7}[r]
		x.emit("VCMPPS"+suffix, predicate, right, left, m.reg)
	}
	return m
}

func (x x86) Select(m Mask, a, b V) V {
	chosen, suffix := x.source(a)
	switch {
	case x.wide():
		return x.result("VBLENDMPS"+suffix, chosen, x.inRegister(b), m.reg)
	case b == V{}:
		return x.result("VANDPS", chosen, m.reg)
	}
	return x.result("VBLENDVPS", m.reg, chosen, x.inRegister(b))
}

// smallerMagnitude is the lesser of |a| and |b| with a's sign where m holds, and +0 elsewhere.
func (x x86) smallerMagnitude(m Mask, a, b V) V {
	bound, suffix := x.source(b)
	return x.result("VRANGEPS"+suffix+".Z", operand.U8(2), bound, x.inRegister(a), m.reg)
}

func (x x86) Copy(v V) V {
	dst := x.newV()
	x.Set(dst, v)
	return dst
}

func (x x86) Set(dst, v V) {
	switch {
	case v.reg != nil:
		x.emit("VMOVAPS", v.reg, dst.reg)
	case v == V{}:
		x.emit("VXORPS", dst.reg, dst.reg, dst.reg).Inputs = nil
	default:
		x.emit("VBROADCASTSS", x.wordOf(v), dst.reg)
	}
}

func (x x86) toHalves(v V) reg.Register {
	halves := x.halfOf(x.newV().reg)
	x.emit("VCVTPS2PH", operand.U8(0), x.inRegister(v), halves)
	return halves
}

func (x x86) RoundHalf(v V) V { return x.result("VCVTPH2PS", x.toHalves(v)) }

func (x x86) Zip(a, b V) (lo, hi V) {
	ra, rb := x.inRegister(a), x.inRegister(b)
	return x.result("VUNPCKLPS", rb, ra), x.result("VUNPCKHPS", rb, ra)
}

// unzipQuads returns the even quads of a and then of b, and likewise the odd ones.
func (x x86) unzipQuads(a, b V) (even, odd V) {
	ra, rb := x.inRegister(a), x.inRegister(b)
	if x.wide() {
		return x.result("VSHUFF32X4", operand.U8(0x88), rb, ra), x.result("VSHUFF32X4", operand.U8(0xdd), rb, ra)
	}
	return x.result("VPERM2F128", operand.U8(0x20), rb, ra), x.result("VPERM2F128", operand.U8(0x31), rb, ra)
}

func (x x86) Down(v V, n int) V {
	r := x.inRegister(v)
	switch {
	case n < 4:
		return x.result("VPERMILPS", [...]operand.U8{1: 1, 2: 0x0e}[n], r)
	case x.wide():
		return x.result("VALIGND", operand.U8(n), r, r)
	}
	return x.result("VPERM2F128", operand.U8(1), r, r)
}

func (x x86) First(v V) V { return x.result("VBROADCASTSS", xmm(x.inRegister(v))) }

var x86Loads = [...]string{Word: "VMOVUPS", Half: "VCVTPH2PS", U16: "VPMOVZXWD", U8: "VPMOVZXBD", I8: "VPMOVSXBD"}

func (x x86) Load(e Elem, m Mem) V { return x.result(x86Loads[e], address(m)) }

func (x x86) Store(e Elem, m Mem, v V) {
	if x.wide() || e == Word || e == Half {
		x.narrow(e, v, address(m))
		return
	}
	// AVX2 packs only with saturation, so the high bits go first.
	r := x.And(v, Bits(1<<(8*e.Size())-1)).reg
	high, words, bytes := x.regs.XMM(), x.regs.XMM(), x.regs.XMM()
	x.emit("VEXTRACTI128", operand.U8(1), r, high)
	x.emit("VPACKUSDW", high, xmm(r), words)
	if e == U16 {
		x.emit("VMOVDQU", words, address(m))
		return
	}
	x.emit("VPACKUSWB", words, words, bytes)
	x.emit("VMOVQ", bytes, address(m))
}

// narrow stores v in one instruction; dst is an address, or a mask and an address.
func (x x86) narrow(e Elem, v V, dst ...operand.Op) {
	ops := append([]operand.Op{x.inRegister(v)}, dst...)
	if e == Half {
		ops = slices.Insert(ops, 0, operand.Op(operand.U8(0)))
	}
	x.emit([...]string{Word: "VMOVUPS", Half: "VCVTPS2PH", U16: "VPMOVDW", U8: "VPMOVDB", I8: "VPMOVDB"}[e], ops...)
}

func (x x86) LoadOne(e Elem, m Mem) V {
	if e == Word {
		return x.Copy(Splat(m))
	}
	r := x.newR()
	x.emit([...]string{Half: "MOVWQZX", U16: "MOVWQZX", U8: "MOVBQZX", I8: "MOVBQSX"}[e], address(m), r.reg)
	v := x.splatInt(r)
	if e == Half {
		return x.result("VCVTPH2PS", x.halfOf(v.reg))
	}
	return v
}

func (x x86) StoreOne(e Elem, m Mem, v V) {
	switch e {
	case Word:
		x.emit("VMOVSS", xmm(x.inRegister(v)), address(m))
	case Half:
		x.emit("VPEXTRW", operand.U8(0), xmm(x.toHalves(v)), address(m))
	case U16:
		x.emit("VPEXTRW", operand.U8(0), xmm(x.inRegister(v)), address(m))
	default:
		x.emit("VPEXTRB", operand.U8(0), xmm(x.inRegister(v)), address(m))
	}
}

func (x x86) LoadTail(e Elem, m Mem, t Tail) V {
	if x.wide() {
		return x.result(x86Loads[e]+".Z", address(m), t.Mask.reg)
	}
	wantWord(e)
	return x.result("VMASKMOVPS", address(m), t.Mask.reg)
}

func (x x86) StoreTail(e Elem, m Mem, t Tail, v V) {
	if x.wide() {
		x.narrow(e, v, t.Mask.reg, address(m))
		return
	}
	wantWord(e)
	x.emit("VMASKMOVPS", x.inRegister(v), t.Mask.reg, address(m))
}

func wantWord(e Elem) {
	if e != Word {
		panic("only AVX-512 has tails of narrow elements")
	}
}

func (x x86) Prefetch(m Mem) { x.read("PREFETCHT0", address(m)) }

func (x x86) PrefetchFar(m Mem) { x.read("PREFETCHT1", address(m)) }

func imm32(i int) operand.I32 {
	if i < math.MinInt32 || i > math.MaxInt32 {
		panic("constant does not fit 32 bits")
	}
	return operand.I32(i)
}

func (x x86) intFrom(src operand.Op) R {
	r := x.newR()
	x.emit("MOVQ", src, r.reg)
	return r
}

func (x x86) Int(i int) R           { return x.intFrom(imm32(i)) }
func (x x86) LoadInt(m Mem) R       { return x.intFrom(address(m)) }
func (x x86) frame(m operand.Mem) R { return x.intFrom(m) }
func (x x86) Move(dst, src R)       { x.emit("MOVQ", src.reg, dst.reg) }
func (x x86) StoreInt(m Mem, r R)   { x.emit("MOVQ", r.reg, address(m)) }
func (x x86) Inc(r R, i int)        { x.update("ADDQ", imm32(i), r.reg) }
func (x x86) Times(r, by R)         { x.update("IMULQ", by.reg, r.reg) }

func (x x86) LoadInt32(m Mem) R {
	r := x.newR()
	x.emit("MOVLQSX", address(m), r.reg)
	return r
}

func (x x86) Advance(r, index R, scale int) {
	switch scale {
	case 1:
		x.update("ADDQ", index.reg, r.reg)
	case -1:
		x.update("SUBQ", index.reg, r.reg)
	default:
		x.emit("LEAQ", address(r.Plus(index, scale)), r.reg)
	}
}

func (x x86) Shl(r R, by int) {
	if by < 0 {
		x.update("SARQ", operand.U8(-by), r.reg)
	} else {
		x.update("SHLQ", operand.U8(by), r.reg)
	}
}

func (x x86) Jump(l Label) { x.branch("JMP", l, false) }

func (x x86) JumpIf(c Cond, l Label) {
	if c.b.reg != nil {
		x.read("CMPQ", c.a.reg, c.b.reg)
	} else {
		x.read("CMPQ", c.a.reg, imm32(c.imm))
	}
	x.branch("J"+c.code, l, true)
}

func (f *Fn) branch(opcode string, l Label, conditional bool) {
	f.code.AddInstruction(&ir.Instruction{
		Opcode: opcode, Operands: []operand.Op{operand.LabelRef(l)}, IsBranch: true, IsConditional: conditional,
	})
}

func (x x86) splatInt(r R) V {
	if x.wide() {
		return x.result("VPBROADCASTD", r.reg.As32())
	}
	lane := x.regs.XMM()
	x.emit("VMOVQ", r.reg, lane)
	return x.result("VPBROADCASTD", lane)
}

func (x x86) ret() {
	x.read("VZEROUPPER")
	x.code.AddInstruction(&ir.Instruction{Opcode: "RET", IsTerminal: true})
}
