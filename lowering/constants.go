package lowering

import (
	"math"

	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/tensor"
)

// limits returns the narrow type's largest value, and the magnitude up to which a number rounds to zero.
func (p *policy) limits() (largest, vanishing float32) {
	if p.narrow == tensor.BFloat16 {
		return 0x1.fep127, 0x1p-134
	}
	return 65504, 0x1p-25
}

// extremes says what a float32 constant has beyond the narrow type's range.
type extremes struct {
	overflows bool
	atLimit   bool // float32's largest or lowest value, by which masks and bounds say "as far as the type goes"
}

// extremesOf reads each constant once, as weights are most of a model.
func (p *policy) extremesOf(t *tensor.Tensor) extremes {
	found, known := p.scanned[t]
	if known {
		return found
	}
	largest, _ := p.limits()
	for _, x := range tensor.Data[float32](t) {
		if x = magnitude(x); x > largest {
			found.overflows = found.overflows || x < math.MaxFloat32
			found.atLimit = found.atLimit || x == math.MaxFloat32
		}
	}
	p.scanned[t] = found
	return found
}

// unfit reports whether v is a constant that narrowing would ruin: one with an element that would overflow,
// or a single number, such as an epsilon or a scale, that would become zero.
func (p *policy) unfit(v *ir.Value) bool {
	if v.Const == nil || v.DType != tensor.Float32 {
		return false
	}
	_, vanishing := p.limits()
	elements := tensor.Data[float32](v.Const)
	return len(elements) == 1 && elements[0] != 0 && magnitude(elements[0]) <= vanishing ||
		p.extremesOf(v.Const).overflows
}

// withLimits replaces float32's largest and lowest values by the narrow type's.
func (p *policy) withLimits(v *ir.Value) *ir.Value {
	if !p.extremesOf(v.Const).atLimit {
		return v
	}
	largest, _ := p.limits()
	limited := v.Const.Clone()
	elements := tensor.Data[float32](limited)
	for i, x := range elements {
		if magnitude(x) == math.MaxFloat32 {
			elements[i] = x / math.MaxFloat32 * largest
		}
	}
	return ir.Const(limited)
}

func magnitude(x float32) float32 { return math.Float32frombits(math.Float32bits(x) &^ (1 << 31)) }
