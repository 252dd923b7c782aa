package kernel

import (
	"testing"

	"github.com/belay/belay/internal/kernel/kerneltest"
)

func TestLookUpInPlace(t *testing.T) {
	table := kerneltest.Guarded(t, kerneltest.End, make([]uint16, 1<<16))
	for code := range table {
		table[code] = uint16(3*code + 1)
	}
	for _, n := range kerneltest.Sizes {
		x := kerneltest.Guarded(t, kerneltest.End, make([]uint16, n))
		for i := range x {
			x[i] = ^uint16(7 * i)
		}
		LookUp(x, x, table)
		for i, got := range x {
			if want := 3*^uint16(7*i) + 1; got != want {
				t.Fatalf("element %d of %d is %d, want %d", i, n, got, want)
			}
		}
	}
}
