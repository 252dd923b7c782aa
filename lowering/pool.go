package lowering

import (
	"math"
	"slices"

	"github.com/belay/belay/internal/ge"
	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/internal/lists"
	"github.com/belay/belay/internal/ops"
	"github.com/belay/belay/tensor"
)

// GE's pools have no dilation and give no positions. With those, and where the chip has no kernel, a pool is
// built from a slice of the input for each position of the kernel.

// pooling is the geometry of a pool.
type pooling struct {
	ops.Window
	kernel []int
	x, y   *ir.Value
}

// overhang returns by how much the last window on each axis passes the pads. The sizes must be known.
func (p pooling) overhang() []int {
	input, output := fixedSizes(p.x, 2, "this pool"), fixedSizes(p.y, 2, "this pool")
	over := reaches(p.Window, p.kernel)
	for axis := range over {
		over[axis] = max(over[axis]+(output[axis]-1)*p.Strides[axis]-input[axis]-p.Pads[axis]-p.Pads[len(over)+axis], 0)
	}
	return over
}

// floored returns the same pool with the overhang as pads, which needs no rounding up.
func (p pooling) floored() pooling {
	over := p.overhang()
	p.Pads, p.Ceil = slices.Clone(p.Pads), false
	for axis, more := range over {
		p.Pads[len(over)+axis] += more
	}
	return p
}

// poolOf returns a pool's geometry, with explicit pads and no rounding up as far as the sizes allow.
// Where pads are counted, an overhang must not become one.
func poolOf(w ops.Window, kernel []int, n *ir.Node, countsPads bool) pooling {
	p := pooling{kernel: kernel, x: n.Inputs[0], y: n.Outputs[0]}
	p.Window, _ = settled(w, p.x, kernel)
	if _, static := spatialSizes(p.x); static && (!countsPads || allAre(p.overhang(), 0)) {
		return p.floored()
	}
	return p
}

// whole reports whether one of GE's pools has this geometry.
func (p pooling) whole() bool {
	return allAre(p.Dilations, 1) &&
		(len(p.kernel) == 2 && p.Padding != ops.SameLower || len(p.kernel) == 3 && p.Padding == "")
}

func (p pooling) attrs() ge.Attrs {
	attrs := windowAttrs(p.Window)
	attrs["ksize"], attrs["ceil_mode"] = overImage(p.kernel), p.Ceil
	if len(p.kernel) == 2 {
		attrs["padding_mode"] = "CALCULATED"
		if p.Padding != "" {
			attrs["padding_mode"] = "SAME"
		}
	}
	return attrs
}

func (e emitter) maxPool(op ops.MaxPool, n *ir.Node) []*ir.Value {
	x := n.Inputs[0]
	if len(op.Kernel) == 1 && !op.Indices {
		op.Window, op.Kernel = raised(op.Window), []int{1, op.Kernel[0]}
		return []*ir.Value{e.flatten(e.add(op, e.raise(x)))}
	}
	p := poolOf(op.Window, op.Kernel, n, false)
	if p.Padding == ops.SameLower && !op.Indices {
		x, op.Window = e.padded(x, p.Window, p.kernel, lowest(x.DType))
		op.Ceil = false
		return e.emit(op, x)
	}
	y := e.wholeMaxPool(p)
	if y != nil && !op.Indices {
		return []*ir.Value{y}
	}
	taps := e.poolTaps(p, x, lowest(x.DType))
	if y == nil {
		y = e.combine(ops.Max, taps[0], taps[1:])
	}
	if op.Indices {
		return []*ir.Value{y, e.maxPositions(p, taps, y, op.ColumnMajor)}
	}
	return []*ir.Value{y}
}

// wholeMaxPool returns nil where GE has no such pool. It pools bytes as float16, which holds them all.
func (e emitter) wholeMaxPool(p pooling) (y *ir.Value) {
	if !p.whole() {
		return nil
	}
	operator, attrs := "MaxPoolV3", p.attrs()
	if len(p.kernel) == 3 {
		operator, attrs["padding"], attrs["ceil_mode"] = "MaxPool3D", "CALCULATED", 0
		if p.Ceil {
			attrs["ceil_mode"] = 1
		}
	}
	carriers := []tensor.DType{p.x.DType}
	if p.x.DType.Bits() == 8 {
		carriers = append(carriers, tensor.Float16)
	} else if p.x.DType.Bits() == 16 {
		carriers = append(carriers, tensor.Float32)
	}
	for _, carrier := range carriers {
		if e.attempt(func() { y = e.cast(e.ge(operator, attrs, e.cast(p.x, carrier)), p.x.DType) }) == nil {
			return y
		}
	}
	return nil
}

// lowest returns the value that loses to every other of its type.
func lowest(dtype tensor.DType) *ir.Value {
	switch {
	case dtype.IsFloat():
		return ir.Scalar(dtype, math.Inf(-1))
	case dtype.IsSigned():
		return ir.Scalar(dtype, -math.Ldexp(1, dtype.Bits()-1))
	}
	return ir.Scalar(dtype, 0)
}

// poolTaps returns the taps of a tensor that has the input's spatial sizes, padded with a value.
func (e emitter) poolTaps(p pooling, x, value *ir.Value) []*ir.Value {
	if p.Ceil {
		p = p.floored()
	}
	x, window := e.padded(x, p.Window, p.kernel, value)
	room := e.add(ops.Sub, e.sizes(x, lists.Range(2, 2+len(p.kernel))...), ir.Ints(reaches(window, p.kernel)...))
	count := e.add(ops.Add, e.add(ops.Div, room, ir.Ints(window.Strides...)), ir.Int(1))
	if sizes, static := spatialSizes(p.y); static {
		count = ir.Ints(sizes...)
	}
	return e.taps(x, window, p.kernel, count)
}

func (e emitter) combine(op ops.Binary, first *ir.Value, rest []*ir.Value) *ir.Value {
	for _, v := range rest {
		first = e.add(op, first, v)
	}
	return first
}

// maxPositions returns the flat position of the first tap that holds each window's largest element.
func (e emitter) maxPositions(p pooling, taps []*ir.Value, largest *ir.Value, columnMajor bool) *ir.Value {
	order := lists.Range(0, p.x.Rank())
	if columnMajor {
		slices.Reverse(order[2:])
	}
	count := e.add(ops.Reduce{Kind: ops.ReduceProd}, e.shape(p.x), ir.Ints(0))
	numbered := e.add(ops.Transpose{Perm: order}, e.reshapeTo(e.upTo(count), e.sizes(p.x, order...)))
	first := ir.Int(-1)
	for i, at := range slices.Backward(e.poolTaps(p, numbered, ir.Int(-1))) {
		holds := e.add(ops.Equal, taps[i], largest)
		if largest.DType.IsFloat() {
			holds = e.add(ops.Or, holds, e.add(ops.Not, e.add(ops.Equal, taps[i], taps[i])))
		}
		first = e.add(ops.Where{}, e.add(ops.And, holds, e.add(ops.LessEqual, ir.Int(0), at)), at, first)
	}
	return first
}

func (e emitter) averagePool(op ops.AveragePool, n *ir.Node) (y *ir.Value) {
	x := n.Inputs[0]
	if len(op.Kernel) == 1 {
		op.Window, op.Kernel = raised(op.Window), []int{1, op.Kernel[0]}
		return e.flatten(e.add(op, e.raise(x)))
	}
	p := poolOf(op.Window, op.Kernel, n, op.Divisor == ops.ByPadded)
	if p.whole() {
		operator, attrs := "AvgPoolV2", p.attrs()
		if len(p.kernel) == 3 {
			operator, attrs["count_include_pad"] = "AvgPool3D", op.Divisor == ops.ByPadded
		} else {
			attrs["exclusive"] = op.Divisor == ops.ByInside
		}
		if op.Divisor == ops.ByOne {
			attrs["divisor_override"] = 1
		}
		refused := e.attempt(func() { y = e.ge(operator, attrs, x) })
		if refused == nil {
			return y
		} else if refused.ofTypes && x.DType == tensor.BFloat16 {
			ir.Abort(refused)
		}
	}
	wide := e.cast(x, ops.Wide(x.DType))
	y = e.combine(ops.Add, ops.Like(wide, 0), e.poolTaps(p, wide, nil))
	if op.Divisor != ops.ByOne {
		y = e.add(ops.Div, y, e.divisors(p, wide.DType, op.Divisor == ops.ByPadded))
	}
	return e.cast(y, x.DType)
}

// divisors counts the taps of each window that are inside the input, or inside the input and its pads.
func (e emitter) divisors(p pooling, dtype tensor.DType, countsPads bool) *ir.Value {
	one := ir.Scalar(dtype, 1)
	inside := e.add(ops.Expand{}, one, e.join(ir.Ints(1, 1), e.sizes(p.x, lists.Range(2, 2+len(p.kernel))...)))
	if countsPads {
		ceil, over := p.Ceil, make([]int, len(p.kernel))
		if ceil {
			over = p.overhang()
		}
		inside, p.Window = e.padded(inside, p.Window, p.kernel, one)
		p.Pads, p.Ceil = slices.Concat(p.Pads[:len(over)], over), false
	}
	taps := e.poolTaps(p, inside, nil)
	return e.combine(ops.Add, taps[0], taps[1:])
}
