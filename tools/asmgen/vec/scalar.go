package vec

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/mmcloughlin/avo/reg"
)

// kind is the Go type that holds a lane.
type kind int

const (
	float   kind = iota // float32
	integer             // uint32
)

// scalar writes a lane's arithmetic as Go statements. They call the package's FMA and choose.
type scalar struct {
	fn    *Fn
	text  *strings.Builder
	names map[reg.Register]string
	kinds map[reg.Register]kind
}

// LaneFunc emits the Go function name(x float32) float32, which has the bits that body gives each lane of a vector.
func (file *File) LaneFunc(name, doc string, body func(f *Fn, x V) V) {
	f := &Fn{Target: Scalar, Lanes: 1, regs: reg.NewCollection()}
	s := scalar{f, &file.portable, map[reg.Register]string{}, map[reg.Register]kind{}}
	f.arithmetic = s
	x := f.newV()
	s.names[x.reg] = "x"
	fmt.Fprintf(s.text, "\n// %s %s\nfunc %[1]s(x float32) float32 {\n", name, doc)
	result := s.as(float, body(f, x))
	fmt.Fprintf(s.text, "return %s\n}\n", result)
}

// as spells x as a value of kind k.
func (s scalar) as(k kind, x V) string {
	if x.reg == nil {
		return constant(k, x.bits)
	}
	switch name := s.names[x.reg]; {
	case s.kinds[x.reg] == k:
		return name
	case k == float:
		return "math.Float32frombits(" + name + ")"
	default:
		return "math.Float32bits(" + name + ")"
	}
}

func constant(k kind, bits uint32) string {
	x := float64(math.Float32frombits(bits))
	switch {
	case k == integer:
		return fmt.Sprintf("%#x", bits)
	case math.IsNaN(x) || math.IsInf(x, 0) || bits == signBit:
		return fmt.Sprintf("math.Float32frombits(%#x)", bits)
	}
	return strconv.FormatFloat(x, 'g', -1, 32)
}

func (s scalar) define(k kind, format string, args ...any) V {
	v := s.fn.newV()
	s.names[v.reg], s.kinds[v.reg] = fmt.Sprint("v", len(s.names)), k
	fmt.Fprintf(s.text, "%s := %s\n", s.names[v.reg], fmt.Sprintf(format, args...))
	return v
}

func (s scalar) apply(o *op, args ...V) V {
	operands := make([]any, len(args))
	for i, a := range args {
		operands[i] = s.as(o.from, a)
	}
	return s.define(o.to, o.goExpr, operands...)
}

func (s scalar) shift(o *op, x V, by int) V { return s.define(o.to, o.goExpr, s.as(o.from, x), by) }

func (s scalar) FMA(a, b, c V) V {
	return s.define(float, "FMA(%s, %s, %s)", s.as(float, a), s.as(float, b), s.as(float, c))
}

func (s scalar) Compare(a V, r Relation, b V) Mask {
	k := float
	if r == EqualInt || r == LessInt {
		k = integer
	}
	format := [...]string{
		Equal: "%s == %s", Less: "%s < %s", LessEqual: "%s <= %s", Ordered: "!isNaN(%s) && !isNaN(%s)",
		EqualInt: "%s == %s", LessInt: "int32(%s) < int32(%s)",
	}[r]
	return Mask{s.define(k, format, s.as(k, a), s.as(k, b)).reg}
}

func (s scalar) Select(m Mask, a, b V) V {
	return s.define(float, "choose[float32](%s, %s, %s)", s.names[m.reg], s.as(float, a), s.as(float, b))
}
