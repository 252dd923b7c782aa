package onnx

import (
	"cmp"
	"math"

	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/internal/ops"
	"github.com/belay/belay/tensor"
)

// transform is a discrete Fourier transform with ONNX's options.
type transform struct {
	inverse, oneSided bool
	length            *ir.Value // a size; nil to follow the signal
}

func dft(n *node) []*ir.Value {
	x := n.floating(0)
	t := transform{inverse: n.flag("inverse", false), oneSided: n.flag("onesided", false), length: n.asSize(n.maybe(1))}
	axis := ir.Int(-2)
	if n.opset < 20 {
		axis = ir.Int(n.int("axis", 1))
	} else if chosen := n.maybe(2); chosen != nil {
		axis = n.scalar(n.int64s(chosen))
	}
	return n.narrow(t.alongChosen(n.builder, n.widen(x), axis, 0), x)
}

// asSize returns a single integer as a size, or nil if it is absent.
func (b builder) asSize(v *ir.Value) *ir.Value {
	if v == nil {
		return nil
	}
	return b.reshape(b.int64s(v), 1)
}

// alongChosen tries the axes from first on in turn, as the chosen one may be known only at run time.
func (t transform) alongChosen(b builder, x, chosen *ir.Value, first int) *ir.Value {
	if axis, known := chosen.Ints(); known {
		return t.along(b, x, ops.Axis(axis[0]).In(rank(x)))
	}
	if first >= rank(x)-1 {
		result := ir.TensorType(x.DType, ir.UnknownShape(x.Rank()))
		return b.Add(ops.Fail{Message: "the axis is not one of the signal's", Results: []ir.Type{result}})
	}
	match := b.Add(ops.Or, b.equal(chosen, ir.Int(first)), b.equal(chosen, ir.Int(first-x.Rank())))
	return b.Control(ops.If{}, one(match),
		func(b *ir.Builder, _ []*ir.Value) []*ir.Value { return one(t.along(builder{b}, x, first)) },
		func(b *ir.Builder, _ []*ir.Value) []*ir.Value {
			return one(t.alongChosen(builder{b}, x, chosen, first+1))
		},
	)[0]
}

// along transforms x, whose last axis holds real parts and perhaps imaginary ones.
func (t transform) along(b builder, x *ir.Value, axis int) *ir.Value {
	parts, _ := x.Dim(-1).Int()
	ir.Require(parts <= 2 && !x.Dim(-1).Is(0), "the signal is %v, want a last axis of 1 or 2", x.Type)
	op, length := ops.DFT{Axis: ops.Axis(axis), Inverse: t.inverse}, cmp.Or(t.length, b.size(x, axis))
	if t.inverse && t.oneSided && t.length == nil {
		length = b.times(b.plus(length, -1), 2)
	}
	x = b.fit(x, -1, ir.Ints(2), nil)
	half := b.plus(b.div(length, ir.Ints(2)), 1)
	switch {
	case !t.oneSided:
		return b.Add(op, b.fit(x, axis, length, nil))
	case !t.inverse:
		return b.slice(b.Add(op, b.fit(x, axis, length, nil)), axis, 0, half)
	}
	x = b.fit(x, axis, half, nil)
	mirror := b.reverse(b.slice(x, axis, 1, b.plus(b.sub(length, half), 1)), axis)
	conjugates := b.mul(mirror, ir.Const(tensor.FromFloats(x.DType, []float64{1, -1}, 2)))
	return b.slice(b.Add(op, b.concat(axis, x, conjugates)), -1, 0, 1)
}

func stft(n *node) []*ir.Value {
	n.floating(0)
	x, step, window, length := n.widen(n.ranked(0, 2, 3)), n.asSize(n.in(1)), n.maybe(2), n.asSize(n.maybe(3))
	if x.Rank() == 2 { // as PyTorch exports a real signal
		x = n.unsqueeze(x, 2)
	}
	if length == nil && window != nil {
		length = n.size(window, 0)
	}
	length = cmp.Or(length, n.size(x, 1))
	count := n.plus(n.div(n.sub(n.size(x, 1), length), step), 1)
	frames := n.Add(ops.Gather{Axis: 1}, x, n.add(n.unsqueeze(n.mul(n.iota(count), step), 1), n.iota(length)))
	if window != nil {
		frames = n.mul(frames, n.unsqueeze(n.widen(window), 1))
	}
	return n.narrow(transform{oneSided: n.flag("onesided", true)}.along(n.builder, frames, 2), n.in(0))
}

// cosineWindow is the rule of the window that is the sum over k of coefficients[k]*cos(2πkn/N).
func cosineWindow(coefficients ...float64) ruleFunc {
	return func(n *node) []*ir.Value {
		size := n.asSize(n.in(0))
		period := n.cast(size, tensor.Float64)
		if !n.flag("periodic", true) {
			period = n.plus(period, -1)
		}
		angle := n.div(n.times(n.cast(n.iota(size), tensor.Float64), 2*math.Pi), period)
		y := ops.Like(angle, coefficients[0])
		for k := 1; k < len(coefficients); k++ {
			y = n.add(y, n.times(n.Add(ops.Cos, n.times(angle, float64(k))), coefficients[k]))
		}
		return one(n.cast(y, n.dtype("output_datatype", tensor.Float32)))
	}
}

// melWeightMatrix makes triangles between frequency bins that are evenly spaced in log(1+f/700).
func melWeightMatrix(n *node) []*ir.Value {
	number := func(i int) *ir.Value { return n.cast(n.scalar(n.in(i)), tensor.Float64) }
	pitch := func(i int) *ir.Value { return n.Add(ops.Log, n.plus(n.times(number(i), 1.0/700), 1)) }
	points := n.cast(n.iota(n.plus(n.asSize(n.in(0)), 2)), tensor.Float64)
	pitches := n.add(n.mul(points, n.div(n.sub(pitch(4), pitch(3)), n.plus(number(0), 2))), pitch(3))
	hertz := n.times(n.plus(n.Add(ops.Exp, pitches), -1), 700)
	edges := n.Add(ops.Floor, n.div(n.mul(hertz, n.plus(number(1), 1)), number(2)))
	left, centre, right := n.slice(edges, 0, 0, -2), n.slice(edges, 0, 1, -1), n.slice(edges, 0, 2, toEnd)

	bins := n.iota(n.plus(n.div(n.asSize(n.in(1)), ir.Ints(2)), 1))
	bin, unit := n.unsqueeze(n.cast(bins, tensor.Float64), 1), ops.Like(edges, 1)
	rising := n.div(n.sub(bin, left), n.Add(ops.Max, n.sub(centre, left), unit))
	falling := n.div(n.sub(right, bin), n.Add(ops.Max, n.sub(right, centre), unit))
	y := n.where(n.equal(bin, centre), unit, n.Add(ops.Relu, n.where(n.less(bin, centre), rising, falling)))
	return one(n.cast(y, n.dtype("output_datatype", tensor.Float32)))
}
