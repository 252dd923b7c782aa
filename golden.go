package belay

import (
	"context"

	"github.com/belay/belay/internal/golden"
	"github.com/belay/belay/tensor"
)

// Tolerance says how far an output may lie from its golden. Each field that is set must hold.
// The zero Tolerance wants the same bits.
type Tolerance struct {
	Relative, Absolute float64 // each element is within Absolute + Relative*|golden|
	MaxError           float64 // bounds the largest difference over the golden's largest magnitude
	MinCosine          float64
}

// WriteGolden stores outputs in a folder, as "belay verify --update" does.
func WriteGolden(dir string, outputs []tensor.Named) error {
	return golden.Write(context.Background(), dir, outputs)
}

// Verify compares outputs with those stored in a folder. For each that differs, the error gives the number
// of differing elements, and the first and the worst of them.
func Verify(dir string, outputs []tensor.Named, tolerance Tolerance) error {
	verdicts, err := golden.Check(dir, outputs, golden.Tolerance(tolerance))
	if err != nil {
		return err
	}
	return golden.Failures(verdicts)
}
