package simcann_test

import (
	"bytes"
	"errors"
	"testing"

	"github.com/belay/belay/internal/fault"
	"github.com/belay/belay/internal/program"
	"github.com/belay/belay/internal/simcann"
	"github.com/belay/belay/internal/toolkit/toolkittest"
)

func encoded(t testing.TB) (*program.DevicePart, []byte) {
	t.Helper()
	part := toolkittest.Part(t, "Ascend310P3", "Neg", []int{2})
	p := program.Whole(program.Part{Name: part.Name, Device: part}, part.Inputs, part.Outputs)
	p.Chip = part.Chip
	file, err := simcann.Encode(p)
	if err != nil {
		t.Fatal(err)
	}
	return part, file
}

func TestASimulatedFileHoldsItsPart(t *testing.T) {
	want, file := encoded(t)
	got, err := simcann.Decode(file)
	if err != nil || got.Chip != want.Chip || !bytes.Equal(got.Air, want.Air) {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestARealFileIsRefused(t *testing.T) {
	if _, err := simcann.Decode(append([]byte("IMOD"), make([]byte, 300)...)); !errors.Is(err, fault.ErrUnsupported) {
		t.Errorf("got %v", err)
	}
}

func FuzzDecode(f *testing.F) {
	_, file := encoded(f)
	f.Add(file)
	f.Add(file[:len(file)/2])
	f.Fuzz(func(t *testing.T, file []byte) {
		part, err := simcann.Decode(file)
		if part == nil && !errors.Is(err, fault.ErrInvalid) && !errors.Is(err, fault.ErrUnsupported) {
			t.Errorf("got %v, which is of no kind", err)
		}
	})
}
