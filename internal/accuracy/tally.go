package accuracy

import (
	"math"

	"github.com/belay/belay/internal/kernel"
	"github.com/belay/belay/internal/metric"
	"github.com/belay/belay/tensor"
)

// span is the range of some finite numbers. The zero span has seen none.
type span struct {
	lo, hi float64
	any    bool
}

func (s *span) add(lo, hi float64) {
	if s.any {
		lo, hi = min(lo, s.lo), max(hi, s.hi)
	}
	*s = span{lo, hi, true}
}

func (s *span) merge(other span) {
	if other.any {
		s.add(other.lo, other.hi)
	}
}

func (s span) magnitude() float64 { return max(-s.lo, s.hi) }

// Counts are the elements to which something befell.
type Counts struct {
	Overflowed int `json:"overflowed"` // infinite, where the reference is finite
	Saturated  int `json:"saturated"`  // float16's largest value, where the reference does not round to that
	NaN        int `json:"nan"`        // where the reference has a number
	Flushed    int `json:"flushed"`    // zero, where the reference is too small for float16
}

func (c *Counts) add(other Counts) {
	c.Overflowed += other.Overflowed
	c.Saturated += other.Saturated
	c.NaN += other.NaN
	c.Flushed += other.Flushed
}

// tally sums up the pairs of elements of a tensor and its reference.
type tally struct {
	metric.Distance
	Counts
	elements  int
	relative  float64
	got, want span
	infinite  int // among the saturated: the reference is infinite itself

	forgivesMasks bool // a mask that stays near the end of its type is counted, but is no error
	forgiven      int
}

// lost returns the elements that a finite reference shows to have passed the type's range.
func (t *tally) lost() int { return t.Overflowed + t.Saturated - t.infinite }

func (t *tally) merge(other *tally) {
	t.Merge(other.Distance)
	t.Counts.add(other.Counts)
	t.infinite += other.infinite
	t.forgiven += other.forgiven
	t.elements += other.elements
	t.relative = max(t.relative, other.relative)
	t.got.merge(other.got)
	t.want.merge(other.want)
}

const (
	chunk     = 2048 // elements that are widened and compared at a time, within the first level of cache
	leastMask = 1e38 // masks are float32's lowest value, or near it, or infinite

	// Between these magnitudes, the squares that matter are far from the ends of float32.
	leastSummable, mostSummable = 0x1p-40, 0x1p50
)

// scratch holds a chunk of each tensor in float32.
type scratch struct{ got, want [chunk]float32 }

// add takes in the elements lo to hi-1 of two tensors.
func (t *tally) add(got, want *tensor.Tensor, lo, hi int, s *scratch) {
	t.elements += hi - lo
	half := got.DType() == tensor.Float16
	for ; lo < hi; lo += chunk {
		end := min(lo+chunk, hi)
		g, w := floats(s.got[:end-lo], got, lo), floats(s.want[:end-lo], want, lo)
		switch {
		case g == nil || w == nil:
			for i := lo; i < end; i++ {
				t.addPair(got.Float(i), want.Float(i), half)
			}
		case !t.addOrdinary(kernel.Deviate(g, w), half):
			for i := range w {
				t.addPair(float64(g[i]), float64(w[i]), half)
			}
		}
	}
}

// addOrdinary takes in a chunk, unless some element needs a closer look.
func (t *tally) addOrdinary(d kernel.Deviation, half bool) bool {
	got, want := float64(max(-d.GotMin, d.GotMax)), float64(max(-d.WantMin, d.WantMax))
	if math.IsNaN(d.GapSquares+d.WantSquares) || max(got, want) > mostSummable || 0 < want && want < leastSummable ||
		half && got == kernel.MaxHalf {
		return false
	}
	t.Merge(metric.Summed(float64(d.Gap), want, d.GapSquares, d.GapDot, d.WantSquares))
	t.relative = max(t.relative, float64(d.Relative))
	t.got.add(float64(d.GotMin), float64(d.GotMax))
	t.want.add(float64(d.WantMin), float64(d.WantMax))
	t.Flushed += d.Flushed
	return true
}

func (t *tally) addPair(got, want float64, half bool) {
	const halfStep = 16 // half of the spacing below float16's largest value
	gap := metric.Gap(got, want)
	switch {
	case gap == 0:
	case math.IsNaN(got):
		t.NaN++
	case math.IsInf(got, 0) && metric.Finite(want):
		t.Overflowed++
	case half && math.Abs(got) == kernel.MaxHalf && gap >= halfStep:
		if t.Saturated++; math.IsInf(want, 0) {
			t.infinite++
		}
	case got == 0 && math.Abs(want) <= kernel.VanishingHalf:
		t.Flushed++
	}
	if metric.Finite(got) {
		t.got.add(got, got)
	}
	if metric.Finite(want) {
		t.want.add(want, want)
	}
	if t.forgivesMasks && math.Abs(want) >= leastMask && math.Abs(got) >= kernel.MaxHalf/2 && got*want > 0 {
		t.forgiven++
		return
	}
	t.Add(got, want)
	if want != 0 && metric.Finite(want) {
		t.relative = max(t.relative, gap/math.Abs(want))
	}
}

// floats returns as many elements of t as buffer has, from lo on, or nil unless float32 holds t's type.
func floats(buffer []float32, t *tensor.Tensor, lo int) []float32 {
	hi := lo + len(buffer)
	switch t.DType() {
	case tensor.Float32:
		return tensor.Data[float32](t)[lo:hi]
	case tensor.Float16:
		kernel.WidenHalf(buffer, tensor.Data[uint16](t)[lo:hi])
	case tensor.BFloat16:
		kernel.WidenBFloat(buffer, tensor.Data[uint16](t)[lo:hi])
	case tensor.Int8:
		convert(buffer, tensor.Data[int8](t)[lo:hi])
	case tensor.Uint8, tensor.Bool:
		convert(buffer, t.Bytes()[lo:hi])
	default:
		return nil
	}
	return buffer
}

func convert[T int8 | uint8](dst []float32, src []T) {
	for i, x := range src {
		dst[i] = float32(x)
	}
}

func numeric(dtype tensor.DType) bool {
	return dtype.IsFloat() || dtype.IsInteger() || dtype == tensor.Bool
}

// beyond counts the finite elements of a float32 tensor that would overflow a narrow type.
func beyond(t *tensor.Tensor, narrow tensor.DType) (count int) {
	for _, x := range tensor.Data[float32](t) {
		if size := math.Abs(float64(x)); size >= overflowsAt(narrow) && metric.Finite(size) {
			count++
		}
	}
	return count
}

// overflowsAt returns the least magnitude that rounds to infinity.
func overflowsAt(narrow tensor.DType) float64 {
	if narrow == tensor.BFloat16 {
		return 0x1.ffp127
	}
	return 65520
}

// overwrite gives dst the elements lo to hi-1 of src, rounded as the chip would. Of different types it takes only
// those that a precision makes.
func overwrite(dst, src *tensor.Tensor, lo, hi int, saturate bool) {
	switch size := dst.DType().Size(); {
	case dst.DType() == src.DType():
		copy(dst.Bytes()[lo*size:hi*size], src.Bytes()[lo*size:])
	case src.DType() != tensor.Float32:
	case dst.DType() == tensor.Float16:
		kernel.NarrowHalf(tensor.Data[uint16](dst)[lo:], tensor.Data[float32](src)[lo:hi], saturate)
	case dst.DType() == tensor.BFloat16:
		kernel.NarrowBFloat(tensor.Data[uint16](dst)[lo:], tensor.Data[float32](src)[lo:hi])
	}
}
