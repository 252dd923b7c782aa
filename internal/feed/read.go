package feed

import (
	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/internal/program"
	"github.com/belay/belay/tensor"
)

// read returns the values in a file that is meant for the port. The zero Port stands for any.
func read(path string, port program.Port) ([]tensor.Named, error) {
	var like tensor.Value
	switch {
	case port.Type.Kind&ir.Optional != 0:
		like = &tensor.Optional{}
	case port.Type.Kind == ir.Sequence:
		like = &tensor.Sequence{}
	case port.Type.DType.Valid():
		like = &tensor.Tensor{}
	}
	return tensor.ReadFile(path, like)
}
