package vec

import "slices"

// A quad is four lanes that start at a multiple of four. A vector of NEON is one.
const quad = 4

// op is one lane-wise operation, as each target spells it.
type op struct {
	x86    string // an AVX opcode
	mode   int    // for VROUNDPS
	neon   string // the mnemonic, for the reader
	word   uint32 // its encoding on four lanes, with registers 0
	goExpr string
	from   kind // of the operands, in Go
	to     kind
}

var (
	opAdd   = &op{x86: "VADDPS", neon: "fadd", word: 0x4e20d400, goExpr: "%s + %s"}
	opSub   = &op{x86: "VSUBPS", neon: "fsub", word: 0x4ea0d400, goExpr: "%s - %s"}
	opMul   = &op{x86: "VMULPS", neon: "fmul", word: 0x6e20dc00, goExpr: "float32(%s * %s)"}
	opDiv   = &op{x86: "VDIVPS", neon: "fdiv", word: 0x6e20fc00, goExpr: "%s / %s"}
	opSqrt  = &op{x86: "VSQRTPS", neon: "fsqrt", word: 0x6ea1f800, goExpr: "float32(math.Sqrt(float64(%s)))"}
	opRound = &op{
		x86: "VROUNDPS", mode: 8, neon: "frintn", word: 0x4e218800, goExpr: "float32(math.RoundToEven(float64(%s)))",
	}
	opFloor = &op{x86: "VROUNDPS", mode: 9, neon: "frintm", word: 0x4e219800, goExpr: "float32(math.Floor(float64(%s)))"}
	opCeil  = &op{x86: "VROUNDPS", mode: 10, neon: "frintp", word: 0x4ea18800, goExpr: "float32(math.Ceil(float64(%s)))"}

	opToInt   = &op{x86: "VCVTTPS2DQ", neon: "fcvtzs", word: 0x4ea1b800, goExpr: "uint32(int32(%s))", to: integer}
	opToFloat = &op{x86: "VCVTDQ2PS", neon: "scvtf", word: 0x4e21d800, goExpr: "float32(int32(%s))", from: integer}

	opAnd    = &op{x86: "VANDPS", neon: "and", word: 0x4e201c00, goExpr: "%s & %s", from: integer, to: integer}
	opOr     = &op{x86: "VORPS", neon: "orr", word: 0x4ea01c00, goExpr: "%s | %s", from: integer, to: integer}
	opXor    = &op{x86: "VXORPS", neon: "eor", word: 0x6e201c00, goExpr: "%s ^ %s", from: integer, to: integer}
	opAddInt = &op{x86: "VPADDD", neon: "add", word: 0x4ea08400, goExpr: "%s + %s", from: integer, to: integer}
	opSubInt = &op{x86: "VPSUBD", neon: "sub", word: 0x6ea08400, goExpr: "%s - %s", from: integer, to: integer}

	opShiftLeft   = &op{x86: "VPSLLD", neon: "shl", word: 0x4f005400, goExpr: "%s << %d", from: integer, to: integer}
	opShiftRight  = &op{x86: "VPSRLD", neon: "ushr", word: 0x6f000400, goExpr: "%s >> %d", from: integer, to: integer}
	opShiftSigned = &op{
		x86: "VPSRAD", neon: "sshr", word: 0x4f000400, goExpr: "uint32(int32(%s) >> %d)", from: integer, to: integer,
	}

	// These are shortcuts on x86; other targets compose them.
	opMax   = &op{x86: "VMAXPS"}
	opMin   = &op{x86: "VMINPS"}
	opScale = &op{x86: "VSCALEFPS"}

	// These have no form in Go.
	opMinSigned   = &op{x86: "VPMINSD", neon: "smin", word: 0x4ea06c00}
	opMinUnsigned = &op{x86: "VPMINUD", neon: "umin", word: 0x6ea06c00}
)

// Relation is a comparison of lanes.
type Relation int

// The relations, on float32 unless they say Int.
const (
	Equal Relation = iota
	Less
	LessEqual
	Ordered // neither is NaN
	EqualInt
	LessInt
)

const signBit = 1 << 31

// Add is a + b.
func (f *Fn) Add(a, b V) V { return f.apply(opAdd, a, b) }

// Sub is a - b.
func (f *Fn) Sub(a, b V) V { return f.apply(opSub, a, b) }

// Mul is a * b.
func (f *Fn) Mul(a, b V) V { return f.apply(opMul, a, b) }

// Div is a / b.
func (f *Fn) Div(a, b V) V { return f.apply(opDiv, a, b) }

// Sqrt is the square root.
func (f *Fn) Sqrt(x V) V { return f.apply(opSqrt, x) }

// Round is the nearest integer, with ties to even.
func (f *Fn) Round(x V) V { return f.apply(opRound, x) }

// Floor rounds down.
func (f *Fn) Floor(x V) V { return f.apply(opFloor, x) }

// Ceil rounds up.
func (f *Fn) Ceil(x V) V { return f.apply(opCeil, x) }

// ToInt truncates to int32. Targets differ on NaN and on values out of range.
func (f *Fn) ToInt(x V) V { return f.apply(opToInt, x) }

// ToFloat rounds int32 to float32.
func (f *Fn) ToFloat(x V) V { return f.apply(opToFloat, x) }

// And is a & b.
func (f *Fn) And(a, b V) V { return f.apply(opAnd, a, b) }

// Or is a | b.
func (f *Fn) Or(a, b V) V { return f.apply(opOr, a, b) }

// Xor is a ^ b.
func (f *Fn) Xor(a, b V) V { return f.apply(opXor, a, b) }

// AddInt is a + b on int32.
func (f *Fn) AddInt(a, b V) V { return f.apply(opAddInt, a, b) }

// SubInt is a - b on int32.
func (f *Fn) SubInt(a, b V) V { return f.apply(opSubInt, a, b) }

// ShiftLeft is x << by.
func (f *Fn) ShiftLeft(x V, by int) V { return f.shift(opShiftLeft, x, by) }

// ShiftRight is x >> by on uint32.
func (f *Fn) ShiftRight(x V, by int) V { return f.shift(opShiftRight, x, by) }

// ShiftSigned is x >> by on int32.
func (f *Fn) ShiftSigned(x V, by int) V { return f.shift(opShiftSigned, x, by) }

// Abs clears the sign.
func (f *Fn) Abs(x V) V { return f.And(x, Bits(signBit-1)) }

// Neg flips the sign.
func (f *Fn) Neg(x V) V { return f.Xor(x, Bits(signBit)) }

// WithSign gives x, whose sign is clear, the sign of s.
func (f *Fn) WithSign(x, s V) V { return f.Or(x, f.And(s, Bits(signBit))) }

// AtLeast is bound where x < bound, and else x: so a NaN stays, and -0 is not raised to +0.
func (f *Fn) AtLeast(x, bound V) V {
	if f.isX86() {
		return f.apply(opMax, bound, x)
	}
	return f.Select(f.Compare(x, Less, bound), bound, x)
}

// AtMost is bound where bound < x, and else x.
func (f *Fn) AtMost(x, bound V) V {
	if f.isX86() {
		return f.apply(opMin, bound, x)
	}
	return f.Select(f.Compare(bound, Less, x), bound, x)
}

// Min is IEEE 754's minimum: a NaN is passed on, and -0 is below +0.
func (f *Fn) Min(a, b V) V { return f.Or(f.AtMost(a, b), f.AtMost(b, a)) }

// Max is IEEE 754's maximum.
func (f *Fn) Max(a, b V) V {
	// The two differ only if one is NaN, which the Or keeps, or if they are the two zeros, and -0 - -0 is +0.
	p, q := f.AtLeast(a, b), f.AtLeast(b, a)
	return f.Sub(f.Or(p, q), f.Xor(p, q))
}

// Saturate clamps x to ±bound and takes NaN to +0.
func (f *Fn) Saturate(x V, bound float32) V {
	number := f.Compare(x, Ordered, x)
	if f.Target == AVX512 {
		return x86{f}.smallerMagnitude(number, x, F(bound))
	}
	// As integers with a sign, only positive floats can be above the bound; without one, only negative floats.
	return f.Select(number, f.apply(opMinUnsigned, f.apply(opMinSigned, x, F(bound)), F(-bound)), F(0))
}

// Scale is x * 2^n, rounded once, for 1/2 <= |x| <= 2 and a whole n with |n| <= 250. If n is NaN, x must be.
func (f *Fn) Scale(x, n V) V {
	if f.Target == AVX512 {
		return f.apply(opScale, x, n)
	}
	// Two factors keep each power normal, and the first product exact.
	biased := f.AddInt(f.ToInt(n), I(2*127))
	half := f.ShiftSigned(biased, 1)
	return f.Mul(f.Mul(x, f.ShiftLeft(half, 23)), f.ShiftLeft(f.SubInt(biased, half), 23))
}

// Poly is c[0] + c[1]*x + c[2]*x² + ..., by Horner's rule.
func (f *Fn) Poly(x V, c ...float32) V {
	p := F(c[len(c)-1])
	for i := len(c) - 2; i >= 0; i-- {
		p = f.FMA(p, x, F(c[i]))
	}
	return p
}

// Fold combines the lanes of one block, held in [Fn.Parts] vectors: lane i with lane i+8, then i+4, i+2 and i+1.
// The result is in lane 0.
func (f *Fn) Fold(block []V, combine func(a, b V) V) V {
	for len(block) > 1 {
		next := make([]V, len(block)/2)
		for i := range next {
			next[i] = combine(block[i], block[i+len(next)])
		}
		block = next
	}
	x := block[0]
	for n := f.Lanes / 2; n > 0; n /= 2 {
		x = combine(x, f.Down(x, n))
	}
	return x
}

// Transpose transposes a square of [Fn.Lanes] vectors. It needs a few registers more than that.
// It first transposes each four by four, since shuffles within a quad are the cheapest, and then the quads.
func (f *Fn) Transpose(rows []V) []V {
	var quads [quad][]V
	for r := range slices.Chunk(rows, quad) {
		lo02, hi02 := f.Zip(r[0], r[2])
		lo13, hi13 := f.Zip(r[1], r[3])
		c0, c1 := f.Zip(lo02, lo13)
		c2, c3 := f.Zip(hi02, hi13)
		for i, c := range [quad]V{c0, c1, c2, c3} {
			quads[i] = append(quads[i], c)
		}
	}
	columns := make([]V, len(rows))
	for i, vectors := range quads {
		for n := 1; n < len(vectors); n *= 2 {
			var evens, odds []V
			for pair := range slices.Chunk(vectors, 2) {
				even, odd := x86{f}.unzipQuads(pair[0], pair[1])
				evens, odds = append(evens, even), append(odds, odd)
			}
			vectors = append(evens, odds...)
		}
		for q, v := range vectors {
			columns[q*quad+i] = v
		}
	}
	return columns
}

func (f *Fn) isX86() bool { return f.Target == AVX512 || f.Target == AVX2 }
