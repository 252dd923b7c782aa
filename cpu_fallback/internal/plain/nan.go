package plain

import (
	"math"

	"github.com/belay/belay/cpu_fallback/internal/step"
	"github.com/belay/belay/internal/kernel"
	"github.com/belay/belay/tensor"
)

// QuietNaNs makes every NaN among the elements the type's one quiet NaN.
func QuietNaNs(dtype tensor.DType, data []byte) {
	switch dtype {
	case tensor.Float32, tensor.Complex64:
		kernel.QuietNaNs32(step.As[float32](data))
	case tensor.Float64, tensor.Complex128:
		quiet(step.As[uint64](data), math.Float64bits(math.Inf(1)), 0x7ff8<<48)
	case tensor.Float16:
		kernel.QuietNaNsHalf(step.As[uint16](data))
	case tensor.BFloat16:
		quiet(step.As[uint16](data), 0x7f80, 0x7fc0)
	case tensor.Float8E5M2:
		quiet(data, 0x7c, 0x7e)
	case tensor.Float8E4M3FN:
		quiet(data, 0x7e, 0x7f)
	}
}

// quiet replaces each code whose magnitude is above that of the largest number.
func quiet[T uint8 | uint16 | uint64](codes []T, largest, nan T) {
	for i, code := range codes {
		if code<<1 > largest<<1 {
			codes[i] = nan
		}
	}
}
