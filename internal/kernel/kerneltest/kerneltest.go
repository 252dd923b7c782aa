// Package kerneltest helps to test kernels: memory between guard pages, awkward values, and comparison of bits.
package kerneltest

import (
	"math"
	"math/rand/v2"
	"os"
	"testing"
	"unsafe"
)

// Sizes are lengths around the multiples of every vector width and unrolling.
var Sizes = []int{0, 1, 2, 3, 4, 5, 7, 8, 9, 15, 16, 17, 31, 32, 33, 47, 63, 64, 65, 127, 128, 129, 255, 256, 257, 403}

// Specials are the float32 values at which arithmetic or rounding changes its course, in both signs.
var Specials = bothSigns(0, 1, 0.5, 1.5, 2, 2.5, 3, 127.5, 255.5, 65504, 65519.996, 65520, 65536, 0x1p-14, 0x1p-24,
	0x1p-25, 0x1.8p-24, 0x1.002p0, 0x1.006p0, 0x1.01p0, 0x1.03p0, 0x1p-126, 0x1p-149, 0x1p23, 0x1p31, 88.7, 89, 103.9,
	math.MaxFloat32, float32(math.Inf(1)), float32(math.NaN()), math.Float32frombits(0x7f800001))

func bothSigns(values ...float32) []float32 {
	for _, x := range values {
		values = append(values, -x)
	}
	return values
}

// Floats returns n values: one in every is drawn from Specials (none if every is 0), the rest from [-4, 4).
func Floats(rng *rand.Rand, n, every int) []float32 {
	values := make([]float32, n)
	for i := range values {
		values[i] = (rng.Float32() - 0.5) * 8
		if every > 0 && rng.IntN(every) == 0 {
			values[i] = Specials[rng.IntN(len(Specials))]
		}
	}
	return values
}

// Edge says which end of a slice touches a guard page.
type Edge bool

// The edges.
const (
	Start Edge = false
	End   Edge = true
)

// Edges lists both.
var Edges = []Edge{Start, End}

// Guarded returns a copy of values, which hold no pointers, such that any access beyond the edge faults.
// It lasts until the test ends.
func Guarded[T any](t testing.TB, edge Edge, values []T) []T {
	t.Helper()
	size, page := len(values)*int(unsafe.Sizeof(values[0])), os.Getpagesize()
	memory := betweenGuards(t, (size/page+1)*page, page)
	start := unsafe.Pointer(&memory[0])
	if edge == End {
		start = unsafe.Add(start, len(memory)-size)
	}
	guarded := unsafe.Slice((*T)(start), len(values))
	copy(guarded, values)
	return guarded
}

// Same reports whether a and b have the same bits, or are both NaN.
func Same[T float32 | float64](a, b T) bool {
	x, y := float64(a), float64(b)
	return math.Float64bits(x) == math.Float64bits(y) || math.IsNaN(x) && math.IsNaN(y)
}

// Equal ends the test at the first elements that are not the Same.
func Equal[T float32 | float64](t testing.TB, what string, got, want []T) {
	t.Helper()
	if len(got) != len(want) {
		t.Fatalf("%s: %d elements, want %d", what, len(got), len(want))
	}
	for i := range want {
		if !Same(got[i], want[i]) {
			t.Fatalf("%s: element %d of %d is %v (%[4]x), want %v (%[5]x)", what, i, len(want), got[i], want[i])
		}
	}
}
