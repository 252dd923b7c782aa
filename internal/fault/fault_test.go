package fault

import (
	"errors"
	"fmt"
	"io/fs"
	"testing"
)

func TestKindAndCauseSurviveWrapping(t *testing.T) {
	err := fmt.Errorf("model.onnx: %w", Invalid("weights: %w", fs.ErrNotExist))
	if !errors.Is(err, ErrInvalid) || !errors.Is(err, fs.ErrNotExist) || errors.Is(err, ErrUnsupported) {
		t.Errorf("%v: want it invalid, not unsupported, and caused by a missing file", err)
	}
	if want := "model.onnx: weights: file does not exist"; err.Error() != want {
		t.Errorf("message = %q, want %q", err, want)
	}
}

func TestRecover(t *testing.T) {
	err := func() (err error) {
		defer Recover(&err)
		panic("broken invariant")
	}()
	p, ok := errors.AsType[*Panic](err)
	if !errors.Is(err, ErrInternal) || !ok || p.Value != "broken invariant" {
		t.Errorf("got %v, want an internal fault that holds the panic", err)
	}
}
