package ir

import (
	"math"
	"math/rand/v2"
	"testing"
)

// valueOf returns the number that a Dim stands for, given those of its names.
func valueOf(d Dim, names map[string]int) int {
	value := d.factor
	for _, name := range d.names() {
		value *= names[name]
	}
	return value
}

func TestWhatIsKnownOfDimsHoldsForNumbers(t *testing.T) {
	random, known := rand.New(rand.NewPCG(1, 2)), 0
	pick := func() Dim {
		d := Fixed(random.IntN(13) - 4)
		for range random.IntN(3) {
			d = d.Mul(Symbol([]string{"n", "m"}[random.IntN(2)]))
		}
		return d
	}
	for range 2000 {
		d, e := pick(), pick()
		names := map[string]int{"n": 1 + random.IntN(9), "m": 1 + random.IntN(9)}
		x, y := valueOf(d, names), valueOf(e, names)
		check := func(sign string, got Dim, want func() int) {
			if got == Unknown {
				return
			}
			if known++; valueOf(got, names) != want() {
				t.Errorf("%v %s %v is %v, but with %v it is %d", d, sign, e, got, names, want())
			}
		}
		check("+", d.Add(e), func() int { return x + y })
		check("-", d.Sub(e), func() int { return x - y })
		check("*", d.Mul(e), func() int { return x * y })
		check("/", d.Div(e), func() int { return x / y })
	}
	if known < 3000 {
		t.Errorf("only %d of 8000 results are known", known)
	}
}

func TestDimArithmeticCannotOverflow(t *testing.T) {
	huge := Fixed(math.MaxInt)
	for _, got := range []Dim{huge.Add(Fixed(1)), Fixed(1 << 40).Mul(Fixed(1 << 40)),
		Fixed(math.MinInt).Div(Fixed(-1))} {
		if got != Unknown {
			t.Errorf("got %v, want an unknown size", got)
		}
	}
}
