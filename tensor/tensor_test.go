package tensor

import (
	"bytes"
	"errors"
	"testing"

	"github.com/belay/belay/internal/fault"
)

func TestCount(t *testing.T) {
	for _, c := range []struct {
		shape []int
		want  int
		err   error
	}{
		{nil, 1, nil},
		{[]int{2, 3, 4}, 24, nil},
		{[]int{7, 0}, 0, nil},
		{[]int{2, -1}, 0, fault.ErrInvalid},
		{[]int{1 << 32, 1 << 32}, 0, fault.ErrUnsupported},
		{[]int{0, 1 << 40, 1 << 40}, 0, fault.ErrUnsupported},
	} {
		if got, err := Count(c.shape); got != c.want || !errors.Is(err, c.err) {
			t.Errorf("Count(%v) = %d, %v; want %d, %v", c.shape, got, err, c.want, c.err)
		}
	}
}

func TestViewsShareAndClonesDoNot(t *testing.T) {
	data := []int16{1, 2, 3, 4}
	original := Of(data, 4)
	view, clone := original.Reshape(2, 2), original.Clone()
	data[3] = -9
	if view.Int(3) != -9 || clone.Int(3) != 4 || clone.Equal(original) || view.String() != "int16[2,2]" {
		t.Errorf("view %v ends in %d and clone in %d, want int16[2,2], -9 and 4", view, view.Int(3), clone.Int(3))
	}
}

func TestFromBytesChecksLength(t *testing.T) {
	if _, err := FromBytes(Float32, make([]byte, 7), 2); !errors.Is(err, fault.ErrInvalid) {
		t.Errorf("7 bytes for two floats: got %v, want an invalid input", err)
	}
}

func TestNumbers(t *testing.T) {
	for dtype, want := range map[DType][]byte{
		Float16: {0x00, 0xc0}, BFloat16: {0x00, 0xc0}, Float32: {0, 0, 0, 0xc0},
		Float8E4M3FN: {0xc0}, Float4E2M1: {0x0c}, Int4: {0xfe}, Int32: {0xfe, 0xff, 0xff, 0xff},
	} {
		got := FromFloats(dtype, []float64{-2})
		if !bytes.Equal(got.Bytes(), want) || got.Float(0) != -2 {
			t.Errorf("-2 as %v is % x and reads back as %g, want % x", dtype, got.Bytes(), got.Float(0), want)
		}
	}
}
