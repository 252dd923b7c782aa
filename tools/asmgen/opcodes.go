package main

import (
	"fmt"
	"strings"

	"github.com/belay/belay/tools/asmgen/vec"
)

// opcode is an instruction of the element-wise machine. x is the accumulator, and y the float32 at its place.
type opcode struct {
	name, doc string
	emit      func(*strip)
}

// The opcodes are numbered in this order: those with a y, those with another use for their place, the rest.
var (
	withOperand = []opcode{
		{"Load", "y", binary(func(_ *vec.Fn, _, y vec.V) vec.V { return y })},
		{"Add", "x + y", binary((*vec.Fn).Add)},
		{"Sub", "x - y", binary((*vec.Fn).Sub)},
		{"SubFrom", "y - x", binary(swapped((*vec.Fn).Sub))},
		{"Mul", "x * y", binary((*vec.Fn).Mul)},
		{"Div", "x / y", binary((*vec.Fn).Div)},
		{"DivInto", "y / x", binary(swapped((*vec.Fn).Div))},
		{"Max", "max(x, y)", binary((*vec.Fn).Max)},
		{"Min", "min(x, y)", binary((*vec.Fn).Min)},
		{"AtLeast", "y if x < y, else x", binary((*vec.Fn).AtLeast)},
		{"AtMost", "y if y < x, else x", binary((*vec.Fn).AtMost)},
		{"Leak", "x * y if x < 0, else x", binary(leak)},
		{"Equal", "1 if x == y, else 0", binary(truth(vec.Equal))},
		{"Less", "1 if x < y, else 0", binary(truth(vec.Less))},
		{"LessEqual", "1 if x <= y, else 0", binary(truth(vec.LessEqual))},
		{"Greater", "1 if x > y, else 0", binary(swapped(truth(vec.Less)))},
		{"GreaterEqual", "1 if x >= y, else 0", binary(swapped(truth(vec.LessEqual)))},
		{"Select", "y if x != 0, else the y of the next instruction, which is skipped", (*strip).choose},
	}
	withPlace = []opcode{
		{"LoadHalf", "the float16 at the place", load(vec.Half, same)},
		{"LoadBFloat", "the bfloat16 there", load(vec.U16, fromBFloat)},
		{"LoadUint8", "the uint8 there", load(vec.U8, (*vec.Fn).ToFloat)},
		{"LoadInt8", "the int8 there", load(vec.I8, (*vec.Fn).ToFloat)},
		{"LoadInt32", "the int32 there, rounded", load(vec.Word, (*vec.Fn).ToFloat)},
		{"Store", "x, which is written as float32", store(vec.Word, same)},
		{"StoreHalf", "x, which is written rounded to float16", store(vec.Half, same)},
		{"StoreBFloat", "x, which is written rounded to bfloat16", store(vec.U16, toBFloat)},
		{"StoreByte", "x, a whole number from -128 to 255, whose low byte is written", store(vec.U8, (*vec.Fn).ToInt)},
		{"Keep", "as OpStore, but it may write on to the end of the Strip", (*strip).keep},
		{"Spread", "x, which in a phase of 1 is written to a whole block", (*strip).spread},
		{"Sum", "x, which is added to the partial result of its lane, in the block there", sum.accumulate},
		{"Greatest", "x, which goes to that partial result by max", greatest.accumulate},
		{"Least", "x, which goes to that partial result by min", least.accumulate},
		{"FoldSum", "in a phase of 1, the sum of the partial results there", sum.fold},
		{"FoldGreatest", "their maximum", greatest.fold},
		{"FoldLeast", "their minimum", least.fold},
	}
	withoutPlace = []opcode{
		{"Abs", "|x|", unary((*vec.Fn).Abs)},
		{"Neg", "-x", unary((*vec.Fn).Neg)},
		{"Square", "x * x", unary(func(f *vec.Fn, x vec.V) vec.V { return f.Mul(x, x) })},
		{"Sqrt", "Sqrt(x)", unary((*vec.Fn).Sqrt)},
		{"Floor", "x rounded down", unary((*vec.Fn).Floor)},
		{"Ceil", "x rounded up", unary((*vec.Fn).Ceil)},
		{"Round", "x rounded to the nearest whole number, with ties to even", unary((*vec.Fn).Round)},
		{"Uint8", "x truncated, within 0 and 255; +0 for NaN and -0", unary(integer(0, 255))},
		{"Int8", "the same, within -128 and 127", unary(integer(-128, 127))},
		{"RoundBFloat", "x rounded to bfloat16", unary(roundBFloat)},
		{"Exp", "Exp(x)", unary(exp)},
		{"Log", "Log(x)", unary(logarithm)},
		{"Tanh", "Tanh(x)", unary(tanh)},
		{"Erf", "Erf(x)", unary(erf)},
		{"Sigmoid", "Sigmoid(x)", unary(sigmoid)},
		{"Softplus", "Softplus(x)", unary(softplus)},
		{"Same", "x, for the sake of its rounding", func(*strip) {}},
	}
)

// The opcodes that end a phase come first.
const (
	opStop = iota
	opPhase
	firstOpcode
)

func declareOpcodes(opcodes []opcode) string {
	var w strings.Builder
	w.WriteString("// The opcodes, each with the value that it leaves in x.\nconst (\n")
	w.WriteString("OpStop Opcode = iota // ends the program\nOpPhase // starts a phase\n")
	for _, o := range opcodes {
		fmt.Fprintf(&w, "Op%s // %s\n", o.name, o.doc)
	}
	return w.String() + ")"
}

type (
	unaryFunc  func(f *vec.Fn, x vec.V) vec.V
	binaryFunc func(f *vec.Fn, x, y vec.V) vec.V
)

func same(_ *vec.Fn, x vec.V) vec.V { return x }

func integer(lowest, highest float32) unaryFunc {
	return func(f *vec.Fn, x vec.V) vec.V {
		x = f.Select(f.Compare(x, vec.Ordered, x), x, zero)
		return f.ToFloat(f.ToInt(f.AtMost(f.AtLeast(x, vec.F(lowest)), vec.F(highest))))
	}
}

func roundBFloat(f *vec.Fn, x vec.V) vec.V { return fromBFloat(f, toBFloat(f, x)) }

func leak(f *vec.Fn, x, slope vec.V) vec.V {
	return f.Select(f.Compare(x, vec.Less, zero), f.Mul(x, slope), x)
}

func swapped(op binaryFunc) binaryFunc {
	return func(f *vec.Fn, x, y vec.V) vec.V { return op(f, y, x) }
}

func truth(r vec.Relation) binaryFunc {
	return func(f *vec.Fn, x, y vec.V) vec.V { return f.Select(f.Compare(x, r, y), one, zero) }
}
