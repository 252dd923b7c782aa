package plain

import (
	"math"
	"slices"

	"github.com/belay/belay/cpu_fallback/internal/move"
	"github.com/belay/belay/cpu_fallback/internal/step"
	"github.com/belay/belay/internal/fault"
	"github.com/belay/belay/internal/ops"
)

// A ruler maps the positions on one axis of a Resize's result to coordinates in its input.
type ruler struct {
	ops.Resize
	in, out    int
	length     float64 // in times the scale, of which out is the whole part
	start, end float64 // of the region, under CropAndResize
}

func rulersOf(n *step.Node, op ops.Resize) []ruler {
	in := n.Values()
	_, scales := op.Resolve(in)
	rulers := make([]ruler, len(scales))
	for axis, scale := range scales {
		r := ruler{Resize: op, in: n.In[0].Shape[axis], out: n.Out[0].Shape[axis], end: 1}
		if r.length = scale * float64(r.in); n.Input(3).Present() && op.Aspect == ops.Stretch {
			r.length = float64(r.out)
		}
		rulers[axis] = r
	}
	if op.Coordinates == ops.CropAndResize && n.Input(1).Present() {
		region, _ := in[1].Floats()
		axes := op.AxesIn(len(rulers))
		for i, axis := range axes {
			rulers[axis].start, rulers[axis].end = region[i], region[len(axes)+i]
		}
	}
	return rulers
}

// untouched reports whether the axis stays as it is.
func (r *ruler) untouched() bool { return r.length == float64(r.in) && r.start == 0 && r.end == 1 }

// coordinate returns where position i lies in the input, or false if it takes the value for outside.
func (r *ruler) coordinate(i int) (float64, bool) {
	x, size := float64(i), float64(r.in)
	centred := (x+0.5)*size/r.length - 0.5
	switch r.Coordinates {
	case ops.Asymmetric:
		return x * size / r.length, true
	case ops.TFHalfPixel:
		return centred + 0.5, true
	case ops.HalfPixelSymmetric:
		return centred + float64(size/2*(1-float64(r.out)/r.length)), true
	case ops.PyTorchHalfPixel:
		if r.out == 1 {
			return 0, true
		}
	case ops.AlignCorners:
		if r.out == 1 {
			return 0, true
		}
		return x * (size - 1) / (r.length - 1), true
	case ops.CropAndResize:
		at := float64((r.start + r.end) / 2 * (size - 1))
		if r.out > 1 {
			at = float64(r.start*(size-1)) + x*(r.end-r.start)*(size-1)/(r.length-1)
		}
		return at, 0 <= float32(at) && float32(at) <= float32(size-1)
	}
	return centred, true
}

// nearest returns the position in the input that position i takes.
func (r *ruler) nearest(i int) int {
	if r.untouched() {
		return i
	}
	at, inside := r.coordinate(i)
	if !inside {
		return move.Outside
	}
	// Scales are float32, so a third is a little more than one. At their precision it divides evenly again.
	if at < 1<<20 {
		at = float64(float32(at))
	}
	switch r.Rounding {
	case ops.RoundDown:
		at = math.Floor(at)
	case ops.RoundUp:
		at = math.Ceil(at)
	case ops.HalfUp:
		at = math.Floor(at + 0.5)
	default:
		at = math.Ceil(at - 0.5)
	}
	return int(min(max(at, 0), float64(r.in-1)))
}

// A ResizeAxis says how a linear or cubic Resize makes the positions on one axis. Position i is the sum, over t
// from i*Taps on, of Weights[t] times the element at Sources[t]. The weights are rounded to the work type, and
// so is each product; the sum starts with the first.
type ResizeAxis struct {
	Axis, Taps int
	Sources    []int // all of a position's are move.Outside where it takes the value for outside
	Weights    []float64
}

// ResizeAxes returns the axes that a linear or cubic Resize changes, in the order of its passes: the last first.
func ResizeAxes(n *step.Node) ([]ResizeAxis, error) {
	var axes []ResizeAxis
	for axis, r := range slices.Backward(rulersOf(n, n.Op.(ops.Resize))) {
		if r.untouched() {
			continue
		}
		filter, radius, squeeze := triangle, 1.0, 1.0
		if r.Mode == ops.Cubic {
			filter, radius = func(x float64) float64 { return keys(x, float64(r.CubicA)) }, 2
		}
		if r.Antialias {
			squeeze = min(r.length/float64(r.in), 1)
		}
		taps := 2 * math.Ceil(radius/squeeze)
		if taps*float64(r.out) > move.MaxTable {
			return nil, fault.Unsupported("axis %d takes more than the limit of %d weights", axis, move.MaxTable)
		}
		a := ResizeAxis{Axis: axis, Taps: int(taps)}
		for i := range r.out {
			a.add(&r, i, func(distance float64) float64 { return filter(distance * squeeze) })
		}
		axes = append(axes, a)
	}
	return axes, nil
}

// add appends the taps of position i.
func (a *ResizeAxis) add(r *ruler, i int, filter func(distance float64) float64) {
	at, inside := r.coordinate(i)
	total := 0.0
	for t := range a.Taps {
		source, weight := move.Outside, 0.0
		if inside {
			position := int(math.Floor(at)) - a.Taps/2 + 1 + t
			if source = min(max(position, 0), r.in-1); source == position || !r.ExcludeOutside {
				weight = filter(math.Abs(float64(position) - at))
			}
		}
		a.Sources, a.Weights, total = append(a.Sources, source), append(a.Weights, weight), total+weight
	}
	if total != 0 && (r.Antialias || r.ExcludeOutside) {
		for t := i * a.Taps; t < len(a.Weights); t++ {
			a.Weights[t] /= total
		}
	}
}

func triangle(distance float64) float64 { return max(1-distance, 0) }

// keys is Keys's cubic convolution kernel with the parameter a.
func keys(distance, a float64) float64 {
	switch x := distance; {
	case x <= 1:
		return math.FMA(math.FMA(a+2, x, -(a+3)), x*x, 1)
	case x < 2:
		return float64(a * (x - 1) * (x - 2) * (x - 2))
	}
	return 0
}
