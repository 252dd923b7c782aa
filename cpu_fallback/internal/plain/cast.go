package plain

import (
	"math"
	"math/bits"

	"github.com/belay/belay/cpu_fallback/internal/step"
	"github.com/belay/belay/internal/kernel"
	"github.com/belay/belay/internal/minifloat"
	"github.com/belay/belay/internal/ops"
	"github.com/belay/belay/tensor"
)

var narrowFormats = map[tensor.DType]minifloat.Format{
	tensor.Float16: minifloat.Float16, tensor.BFloat16: minifloat.BFloat16, tensor.Float4E2M1: minifloat.E2M1,
	tensor.Float8E4M3FN: minifloat.E4M3FN, tensor.Float8E4M3FNUZ: minifloat.E4M3FNUZ,
	tensor.Float8E5M2: minifloat.E5M2, tensor.Float8E5M2FNUZ: minifloat.E5M2FNUZ,
}

func cast(n *step.Node, op ops.Cast) step.Step {
	from, to := n.In[0].DType.Size(), op.To.Size()
	convert := newConverter(n.In[0].DType, op, n.Saturate)
	return step.Parallel(n.In[0].Len(), n.In[0].Len(), func(f *step.Frame, lo, hi int) error {
		convert(f.Out[0][lo*to:hi*to], f.In[0][lo*from:hi*from])
		return nil
	})
}

// A converter casts all of src into dst.
type converter func(dst, src []byte)

// newConverter returns the converter for a cast. With saturate, float16 results are finite.
func newConverter(from tensor.DType, op ops.Cast, saturate bool) converter {
	build := byWork(from, converterVia[float32], converterVia[float64], converterVia[int64], converterVia[uint64])
	return build(from, op, saturate && op.To == tensor.Float16)
}

func converterVia[T number](from tensor.DType, op ops.Cast, saturate bool) converter {
	switch work := dtypeOf[T](); {
	case from == work:
		return func(dst, src []byte) { store(dst, step.As[T](src), op, saturate) }
	case op.To == work:
		return func(dst, src []byte) { load(step.As[T](dst), src, from) }
	}
	return func(dst, src []byte) {
		var chunk [128]T
		for len(src) > 0 {
			part := chunk[:min(len(chunk), len(src)/from.Size())]
			load(part, src[:len(part)*from.Size()], from)
			store(dst[:len(part)*op.To.Size()], part, op, saturate)
			dst, src = dst[len(part)*op.To.Size():], src[len(part)*from.Size():]
		}
	}
}

// load widens elements exactly to their work type.
func load[T number](dst []T, src []byte, from tensor.DType) {
	switch from {
	case tensor.Float16:
		kernel.WidenHalf(step.As[float32](step.Bytes(dst)), step.As[uint16](src))
	case tensor.BFloat16:
		kernel.WidenBFloat(step.As[float32](step.Bytes(dst)), step.As[uint16](src))
	case tensor.Int32:
		assign(dst, step.As[int32](src))
	case tensor.Uint32:
		assign(dst, step.As[uint32](src))
	case tensor.Int16:
		assign(dst, step.As[int16](src))
	case tensor.Uint16:
		assign(dst, step.As[uint16](src))
	case tensor.Int8, tensor.Int4, tensor.Int2:
		assign(dst, step.As[int8](src))
	case tensor.Uint8, tensor.Uint4, tensor.Uint2:
		assign(dst, src)
	case tensor.Bool:
		for i, b := range src {
			dst[i] = T(min(b, 1))
		}
	case tensor.Float8E8M0:
		for i, code := range src {
			dst[i] = T(minifloat.DecodeE8M0(code))
		}
	default:
		format := narrowFormats[from]
		for i, code := range src {
			dst[i] = T(format.Decode(uint16(code)))
		}
	}
}

type primitive interface {
	number | int32 | uint32 | int16 | uint16 | int8 | uint8
}

func assign[D, S primitive](dst []D, src []S) {
	dst = dst[:len(src)]
	for i, x := range src {
		dst[i] = D(x)
	}
}

// store rounds, saturates or wraps elements of a work type as op says.
func store[T number](dst []byte, src []T, op ops.Cast, saturate bool) {
	from := dtypeOf[T]()
	switch to := op.To; {
	case to == tensor.Float32:
		assign(step.As[float32](dst), src)
	case to == tensor.Float64:
		assign(step.As[float64](dst), src)
	case to == tensor.Float16 && from == tensor.Float32:
		kernel.NarrowHalf(step.As[uint16](dst), step.As[float32](step.Bytes(src)), saturate)
	case to == tensor.BFloat16 && from == tensor.Float32:
		kernel.NarrowBFloat(step.As[uint16](dst), step.As[float32](step.Bytes(src)))
	case to.IsFloat():
		storeNarrowFloats(dst, src, op, saturate)
	case to == tensor.Bool:
		for i, x := range src {
			step.As[bool](dst)[i] = x != 0
		}
	case to.Size() == 8:
		storeIntegers(step.As[uint64](dst), src, to)
	case to.Size() == 4:
		storeIntegers(step.As[uint32](dst), src, to)
	case to.Size() == 2:
		storeIntegers(step.As[uint16](dst), src, to)
	default:
		storeIntegers(dst, src, to)
	}
}

func storeIntegers[D uint8 | uint16 | uint32 | uint64, T number](dst []D, src []T, to tensor.DType) {
	spare := 64 - to.Bits()
	switch fromFloat := dtypeOf[T]().IsFloat(); {
	case fromFloat && to.IsSigned():
		truncate[int64](dst, src, to)
	case fromFloat:
		truncate[uint64](dst, src, to)
	case to.IsSigned():
		for i, x := range src {
			dst[i] = D(int64(x) << spare >> spare)
		}
	default:
		for i, x := range src {
			dst[i] = D(uint64(x) << spare >> spare)
		}
	}
}

// truncate converts only what is in range: CPUs disagree on the rest.
func truncate[I integer, D primitive, T number](dst []D, src []T, to tensor.DType) {
	lowest, highest := bounds[I](to)
	for i, x := range src {
		switch x := float64(x); {
		case x >= float64(highest):
			dst[i] = D(highest)
		case x > float64(lowest):
			dst[i] = D(I(x))
		case math.IsNaN(x):
			dst[i] = 0
		default:
			dst[i] = D(lowest)
		}
	}
}

func storeNarrowFloats[T number](dst []byte, src []T, op ops.Cast, saturate bool) {
	format := narrowFormats[op.To]
	for i, x := range src {
		switch wide := roundable(x); {
		case op.To == tensor.Float8E8M0:
			dst[i] = encodeE8M0(wide, op)
		case op.To.Size() == 1:
			dst[i] = byte(format.Encode(wide, op.Saturate))
		case saturate && math.IsNaN(wide):
			step.As[uint16](dst)[i] = 0
		default:
			step.As[uint16](dst)[i] = format.Encode(wide, saturate)
		}
	}
}

// roundable returns a float64 that rounds to a narrow type as x does: an integer too long for it is
// rounded to odd.
func roundable[T number](x T) float64 {
	if dtypeOf[T]().IsFloat() {
		return float64(x)
	}
	magnitude := uint64(x)
	if x < 0 {
		magnitude = -magnitude
	}
	if lost := uint64(1)<<max(bits.Len64(magnitude)-53, 0) - 1; magnitude&lost != 0 {
		magnitude = magnitude&^lost | (lost + 1)
	}
	return math.Copysign(float64(magnitude), float64(x))
}

// encodeE8M0 rounds the magnitude of x to a power of two.
func encodeE8M0(x float64, op ops.Cast) byte {
	const nan, largest = 0xff, 0xfe
	fraction, exponent := math.Frexp(math.Abs(x))
	code := exponent - 1 + 127
	switch {
	case math.IsNaN(x):
		return nan
	case math.IsInf(x, 0):
		code = nan
	case x == 0:
		code = -1
	case op.Rounding == ops.RoundDown:
	case op.Rounding == ops.HalfUp && fraction >= 0.75, op.Rounding != ops.HalfUp && fraction > 0.5:
		code++
	}
	if (code < 0 || code > largest) && !op.Saturate {
		return nan
	}
	return byte(min(max(code, 0), largest))
}

func bitcast(n *step.Node) step.Step {
	from, to := n.In[0].DType, n.Out[0].DType
	var narrow converter
	if to.Bits() < 8 {
		// In memory such an element is extended to a byte, with its sign if it has one.
		extended := tensor.Uint4
		if to.IsInteger() {
			extended = to
		}
		narrow = newConverter(tensor.Uint8, ops.Cast{To: extended}, false)
	}
	return step.Step{InPlace: []int{0}, Run: func(f *step.Frame) error {
		copy(f.Out[0], f.In[0])
		QuietNaNs(from, f.Out[0])
		if narrow != nil {
			narrow(f.Out[0], f.Out[0])
		}
		return nil
	}}
}
