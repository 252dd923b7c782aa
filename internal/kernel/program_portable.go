package kernel

import (
	"cmp"
	"math"
	"unsafe"
)

// interpreter runs a Program in Go, a block at a time.
type interpreter struct {
	bases      []unsafe.Pointer
	row, first int
	x          []float32
}

func interpretPortable(code *Instruction, bases []unsafe.Pointer, rows, _, n int, spare *[4 * Block]float32) {
	m := interpreter{bases: bases}
	for m.row = range rows {
		for pc := code; pc.Op == OpPhase; {
			phase, count := pc, cmp.Or(pc.Offset, n)
			for m.first = 0; m.first < count; m.first += Block {
				m.x = spare[:min(Block, count-m.first)]
				for pc = phase.next(); pc.Op > OpPhase; pc = pc.next() {
					pc = m.execute(pc)
					m.round(pc.Round)
				}
			}
		}
	}
}

func (in *Instruction) next() *Instruction { return &unsafe.Slice(in, 2)[1] }

// elements returns the elements of a place that the accumulator covers.
func elements[T any](m *interpreter, p Place) []T {
	return unsafe.Slice((*T)(unsafe.Add(m.bases[p.Base], p.Offset+m.row*p.Row+m.first*p.Element)), len(m.x))
}

// execute does one instruction, and returns the last that it used.
func (m *interpreter) execute(in *Instruction) *Instruction {
	switch op := in.Op; {
	case op == OpSelect:
		a, b := elements[float32](m, in.Place), elements[float32](m, in.next().Place)
		for i, x := range m.x {
			m.x[i] = choose(x != 0, a[i], b[i])
		}
		return in.next()
	case op < OpSelect:
		combine(m.x, elements[float32](m, in.Place), binaries[op])
	case op <= OpKeep:
		m.transfer(op, in.Place)
	case op <= OpFoldLeast:
		m.reduce(op, unsafe.Slice(&elements[float32](m, in.Place)[0], Block))
	default:
		apply(m.x, m.x, unaries[op])
	}
	return in
}

func (m *interpreter) round(r Rounding) {
	if r&Saturated != 0 {
		apply(m.x, m.x, Saturate)
	}
	if r&Halved != 0 {
		roundHalfPortable(m.x, m.x)
	}
}

func (m *interpreter) transfer(op Opcode, p Place) {
	switch op {
	case OpLoadHalf:
		widenHalfPortable(m.x, elements[uint16](m, p))
	case OpLoadBFloat:
		widenBFloatPortable(m.x, elements[uint16](m, p))
	case OpLoadUint8:
		apply(m.x, elements[uint8](m, p), toFloat)
	case OpLoadInt8:
		apply(m.x, elements[int8](m, p), toFloat)
	case OpLoadInt32:
		apply(m.x, elements[int32](m, p), toFloat)
	case OpStoreHalf:
		narrowHalfPortable(elements[uint16](m, p), m.x)
	case OpStoreBFloat:
		narrowBFloatPortable(elements[uint16](m, p), m.x)
	case OpStoreByte:
		apply(elements[uint8](m, p), m.x, func(x float32) uint8 { return uint8(int32(x)) })
	default:
		copy(elements[float32](m, p), m.x)
	}
}

func (m *interpreter) reduce(op Opcode, block []float32) {
	fill := func(x float32) { apply(block, block, func(float32) float32 { return x }) }
	switch op {
	case OpSpread:
		fill(m.x[0])
	case OpSum, OpGreatest, OpLeast:
		if m.first == 0 {
			fill(Identity(op))
		}
		combine(block, m.x, reducers[op-OpSum])
	default:
		folded := [Block]float32(block)
		for n := Block / 2; n > 0; n /= 2 {
			combine(folded[:n], folded[n:2*n], reducers[op-OpFoldSum])
		}
		m.x[0] = folded[0]
	}
}

// Identity returns the value from which the partial results of OpSum, OpGreatest or OpLeast start.
func Identity(op Opcode) float32 { return float32([]float64{0, math.Inf(-1), math.Inf(1)}[op-OpSum]) }

func combine(x, y []float32, f func(x, y float32) float32) {
	for i := range y {
		x[i] = f(x[i], y[i])
	}
}

func toFloat[T uint8 | int8 | int32](i T) float32 { return float32(i) }

func integer(x, lowest, highest float32) float32 {
	return float32(int32(choose(isNaN(x), 0, max(lowest, min(x, highest)))))
}

func truth(b bool) float32 { return choose[float32](b, 1, 0) }

var binaries = [...]func(x, y float32) float32{
	OpLoad:         func(_, y float32) float32 { return y },
	OpAdd:          func(x, y float32) float32 { return x + y },
	OpSub:          func(x, y float32) float32 { return x - y },
	OpSubFrom:      func(x, y float32) float32 { return y - x },
	OpMul:          func(x, y float32) float32 { return x * y },
	OpDiv:          func(x, y float32) float32 { return x / y },
	OpDivInto:      func(x, y float32) float32 { return y / x },
	OpMax:          func(x, y float32) float32 { return max(x, y) },
	OpMin:          func(x, y float32) float32 { return min(x, y) },
	OpAtLeast:      func(x, y float32) float32 { return choose(x < y, y, x) },
	OpAtMost:       func(x, y float32) float32 { return choose(y < x, y, x) },
	OpLeak:         func(x, y float32) float32 { return choose(x < 0, x*y, x) },
	OpEqual:        func(x, y float32) float32 { return truth(x == y) },
	OpLess:         func(x, y float32) float32 { return truth(x < y) },
	OpLessEqual:    func(x, y float32) float32 { return truth(x <= y) },
	OpGreater:      func(x, y float32) float32 { return truth(x > y) },
	OpGreaterEqual: func(x, y float32) float32 { return truth(x >= y) },
}

var reducers = [...]func(x, y float32) float32{binaries[OpAdd], binaries[OpMax], binaries[OpMin]}

var unaries = [...]func(float32) float32{
	OpAbs:         func(x float32) float32 { return float32(math.Abs(float64(x))) },
	OpNeg:         func(x float32) float32 { return -x },
	OpSquare:      func(x float32) float32 { return x * x },
	OpSqrt:        Sqrt[float32],
	OpFloor:       func(x float32) float32 { return float32(math.Floor(float64(x))) },
	OpCeil:        func(x float32) float32 { return float32(math.Ceil(float64(x))) },
	OpRound:       func(x float32) float32 { return float32(math.RoundToEven(float64(x))) },
	OpUint8:       func(x float32) float32 { return integer(x, 0, 255) },
	OpInt8:        func(x float32) float32 { return integer(x, -128, 127) },
	OpRoundBFloat: func(x float32) float32 { return FromBFloat(ToBFloat(x)) },
	OpExp:         exp32,
	OpLog:         log32,
	OpTanh:        tanh32,
	OpErf:         erf32,
	OpSigmoid:     sigmoid32,
	OpSoftplus:    softplus32,
	OpSame:        unchanged,
}
