package toolkittest

import (
	"testing"

	"github.com/belay/belay/internal/air"
	"github.com/belay/belay/internal/ge"
	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/internal/program"
	"github.com/belay/belay/tensor"
)

// Open stands for an open size in the shapes of this package.
const Open = -1

// Part returns the part that applies a GE operator to float32 inputs named x, y and so on.
func Part(t testing.TB, chip, operator string, shapes ...[]int) *program.DevicePart {
	t.Helper()
	g, err := ir.Build(func(b *ir.Builder) {
		var inputs []*ir.Value
		for i, sizes := range shapes {
			shape := ir.ShapeOf(sizes...)
			for axis, size := range sizes {
				if size == Open {
					shape[axis] = ir.Unknown
				}
			}
			inputs = append(inputs, b.Input(string(rune('x'+i)), ir.TensorType(tensor.Float32, shape)))
		}
		b.Origin = ir.Origin{Name: "the node", Type: operator, Opset: 17}
		b.Output("result", b.Name(b.Add(ge.Op{Type: operator}, inputs...), "result"))
	})
	if err != nil {
		t.Fatal(err)
	}
	part := &program.DevicePart{Name: "part0", Chip: chip}
	part.Inputs, part.Outputs = program.Ports(g)
	if part.Air, part.Weights, err = air.Encode(g, air.Options{}); err != nil {
		t.Fatal(err)
	}
	return part
}

// Ramp returns a float32 tensor whose elements are step, twice step, and so on.
func Ramp(step float32, shape ...int) *tensor.Tensor {
	ramp := tensor.New(tensor.Float32, shape...)
	for i := range ramp.Len() {
		tensor.Data[float32](ramp)[i] = step * float32(i+1)
	}
	return ramp
}
