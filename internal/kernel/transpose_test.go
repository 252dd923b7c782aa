package kernel

import (
	"slices"
	"testing"

	"github.com/belay/belay/internal/kernel/kerneltest"
)

func TestTranspose(t *testing.T) {
	eachISA(t, func(t *testing.T) {
		sizes := []int{1, 3, 4, 8, 15, 16, 17, 33, 70}
		for i, rows := range sizes {
			for j, cols := range sizes {
				edge, gap := kerneltest.Edges[(i+j)%2], i%3
				checkTranspose[uint8](t, edge, rows, cols, gap)
				checkTranspose[uint16](t, edge, rows, cols, gap)
				checkTranspose[uint32](t, edge, rows, cols, gap)
				checkTranspose[uint64](t, edge, rows, cols, gap)
			}
		}
	})
}

func checkTranspose[T uint8 | uint16 | uint32 | uint64](t *testing.T, edge kerneltest.Edge, rows, cols, gap int) {
	t.Helper()
	src, want := make([]T, rows*(cols+gap)-gap), make([]T, cols*(rows+gap)-gap)
	dst := kerneltest.Guarded(t, edge, want)
	for i := range src {
		src[i] = T(uint64(i+1) * 0x9e3779b97f4a7c15)
		if r, c := i/(cols+gap), i%(cols+gap); c < cols {
			want[c*(rows+gap)+r] = src[i]
		}
	}
	Transpose(dst, rows+gap, kerneltest.Guarded(t, edge, src), cols+gap, rows, cols)
	if !slices.Equal(dst, want) {
		t.Fatalf("%d by %d of %T, with gaps of %d, is wrong", rows, cols, src, gap)
	}
}
