package feed

import (
	"math/rand/v2"

	"github.com/belay/belay/internal/fault"
	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/internal/program"
	"github.com/belay/belay/tensor"
)

// maxRandom bounds the elements of a made-up input, whose shape a file may have chosen.
const maxRandom = 1 << 28

// FillRandom gives a seeded value to each of the ports that has none, and returns their names. Floating
// elements are uniform in [0, 1); others are 0 or 1, which are valid as masks and as indices.
// Open sizes are those of the first gear that fits.
func (f *Feed) FillRandom(ports []program.Port, seed uint64) (filled []string, err error) {
	for i, port := range ports {
		if f.Values[port.Name] != nil || port.Type.Kind&ir.Optional != 0 {
			continue
		}
		if types := f.inGears(port); types != nil {
			port.Type = types[0]
		}
		dtype := port.Type.DType
		shape, static := port.Type.Static()
		count, err := tensor.Count(shape)
		numeric := dtype.IsFloat() && dtype != tensor.Float8E8M0 || dtype.IsInteger() || dtype == tensor.Bool
		if !static || !numeric || err != nil || count > maxRandom {
			return nil, fault.Invalid("cannot make up input %q (%v): "+
				"give it with --input or --data, or its sizes with --input-shape", port.Name, port.Type)
		}
		source, numbers := rand.NewPCG(seed, uint64(i)), make([]float64, count)
		for k := range numbers {
			if numbers[k] = float64(source.Uint64()>>40) / (1 << 24); !dtype.IsFloat() {
				numbers[k] = float64(int(2 * numbers[k]))
			}
		}
		f.Values[port.Name], filled = tensor.FromFloats(dtype, numbers, shape...), append(filled, port.Name)
	}
	return filled, nil
}
