package ir

import (
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/belay/belay/internal/lists"
)

// Dim is a size, or an element of a small integer vector: a number, a number times a product of
// named sizes (768*batch*seq), or unknown. The zero Dim is the number 0.
//
// Products suffice to settle the -1 of a Reshape; any other arithmetic on names gives Unknown.
type Dim struct {
	factor  int
	symbols string // sorted and joined by "*"
}

// Unknown is a Dim of which nothing is known. Two unknown sizes need not be equal, although == says so.
var Unknown = Dim{1, "?"}

// maxArithmetic bounds the operands of arithmetic on Dims, which therefore cannot overflow.
const maxArithmetic = 1 << 56

// maxSymbols bounds the text of a product, which repeated squaring would blow up.
const maxSymbols = 256

// Fixed returns the Dim that is the number n.
func Fixed(n int) Dim { return Dim{factor: n} }

// Symbol returns the size with the given name. Characters that the text form lacks become underscores.
func Symbol(name string) Dim {
	name = strings.Map(func(r rune) rune {
		if isNameRune(r) {
			return r
		}
		return '_'
	}, name)
	if name == "" || !unicode.IsLetter([]rune(name)[0]) && name[0] != '_' {
		name = "_" + name
	}
	return Dim{1, name}
}

func isNameRune(r rune) bool {
	return r == '_' || r == '.' || unicode.IsLetter(r) || unicode.IsDigit(r)
}

// Int returns d's value, if it is a number.
func (d Dim) Int() (int, bool) {
	if d.symbols != "" {
		return 0, false
	}
	return d.factor, true
}

// Static reports whether d is a number.
func (d Dim) Static() bool { return d.symbols == "" }

// Is reports whether d is the number n.
func (d Dim) Is(n int) bool { return d == Fixed(n) }

// Same reports whether d and e are known to be equal.
func (d Dim) Same(e Dim) bool { return d == e && d != Unknown }

// Differs reports whether d and e are known to be unequal.
func (d Dim) Differs(e Dim) bool { return d.Static() && e.Static() && d != e }

// NonNegative reports whether d is known to be at least 0.
func (d Dim) NonNegative() bool { return d != Unknown && d.factor >= 0 }

func (d Dim) computable() bool {
	return d != Unknown && -maxArithmetic <= d.factor && d.factor <= maxArithmetic
}

func (d Dim) names() []string {
	if d.symbols == "" {
		return nil
	}
	return strings.Split(d.symbols, "*")
}

func product(factor int, names []string) Dim {
	if factor == 0 {
		return Fixed(0)
	}
	slices.Sort(names)
	return Dim{factor, strings.Join(names, "*")}
}

// Add returns d+e.
func (d Dim) Add(e Dim) Dim {
	switch {
	case d.Is(0):
		return e
	case e.Is(0):
		return d
	case !d.computable() || !e.computable() || d.symbols != e.symbols:
		return Unknown
	}
	return product(d.factor+e.factor, d.names())
}

// Sub returns d-e.
func (d Dim) Sub(e Dim) Dim { return d.Add(e.Mul(Fixed(-1))) }

// Mul returns d*e.
func (d Dim) Mul(e Dim) Dim {
	if d.Static() && e.Static() && uint64(d.factor|e.factor) < 1<<28 { // as nearly all are
		return Fixed(d.factor * e.factor)
	}
	if d.Is(0) || e.Is(0) {
		return Fixed(0)
	}
	if !d.computable() || !e.computable() || len(d.symbols)+len(e.symbols) > maxSymbols ||
		max(d.factor, -d.factor) > maxArithmetic/max(e.factor, -e.factor) {
		return Unknown
	}
	return product(d.factor*e.factor, append(d.names(), e.names()...))
}

// Div returns d/e, truncated. With names it is known only where the division is exact.
func (d Dim) Div(e Dim) Dim {
	if !d.computable() || !e.computable() || e.Is(0) || !d.Static() && d.factor%e.factor != 0 {
		return Unknown
	}
	names := d.names()
	for _, name := range e.names() {
		at := slices.Index(names, name)
		if at < 0 {
			return Unknown
		}
		names = slices.Delete(names, at, at+1)
	}
	return product(d.factor/e.factor, names)
}

func (d Dim) String() string {
	switch {
	case d.Static():
		return strconv.Itoa(d.factor)
	case d.factor == 1:
		return d.symbols
	}
	return strconv.Itoa(d.factor) + "*" + d.symbols
}

// Shape is the size of each axis of a tensor.
type Shape []Dim

// ShapeOf returns the Shape that has the given numbers.
func ShapeOf(sizes ...int) Shape {
	shape := make(Shape, len(sizes))
	for i, size := range sizes {
		shape[i] = Fixed(size)
	}
	return shape
}

// UnknownShape returns a Shape of which only the rank is known.
func UnknownShape(rank int) Shape { return slices.Repeat(Shape{Unknown}, rank) }

// Ints returns the sizes, if all are numbers.
func (s Shape) Ints() ([]int, bool) {
	if !s.Static() {
		return nil, false
	}
	return lists.Map(s, func(d Dim) int { return d.factor }), true
}

// Static reports whether all the sizes are numbers.
func (s Shape) Static() bool { return !slices.ContainsFunc(s, func(d Dim) bool { return !d.Static() }) }

// Count returns the product of the sizes.
func (s Shape) Count() Dim {
	count := Fixed(1)
	for _, d := range s {
		count = count.Mul(d)
	}
	return count
}

func (s Shape) String() string {
	sizes := make([]string, len(s))
	for i, d := range s {
		sizes[i] = d.String()
	}
	return "[" + strings.Join(sizes, ",") + "]"
}
