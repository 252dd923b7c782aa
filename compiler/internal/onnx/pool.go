package onnx

import (
	"cmp"
	"math"
	"slices"

	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/internal/ops"
)

// poolWindow reads the kernel of a pool over x, and how it slides.
func (n *node) poolWindow(x *ir.Value) (ops.Window, []int) {
	n.need("kernel_shape")
	kernel := n.perAxis("kernel_shape", len(n.ints("kernel_shape")), 0)
	w := n.window(len(kernel))
	w.Ceil = n.flag("ceil_mode", false) && w.Padding == ""
	return resolve(w, x, kernel), kernel
}

func maxPool(n *node) []*ir.Value {
	op := ops.MaxPool{Indices: n.wants(1), ColumnMajor: n.flag("storage_order", false) && n.wants(1)}
	op.Window, op.Kernel = n.poolWindow(n.in(0))
	results := n.Emit(op, n.in(0))
	if op.Indices {
		n.scope.poolIndices[identify(results[1])] = true
	}
	return results
}

func averagePool(n *node) []*ir.Value { return one(n.average(n.in(0))) }

// average applies the node's average pool to x.
func (n *node) average(x *ir.Value) *ir.Value {
	var op ops.AveragePool
	if op.Window, op.Kernel = n.poolWindow(x); n.flag("count_include_pad", false) {
		op.Divisor = ops.ByPadded
	}
	return n.Add(op, x)
}

func globalPool(kind ops.ReduceKind) ruleFunc {
	return func(n *node) []*ir.Value { return one(n.overSpace(kind, n.floating(0))) }
}

// overSpace reduces each of x's channels to one position.
func (b builder) overSpace(kind ops.ReduceKind, x *ir.Value) *ir.Value {
	ir.Require(x.Unranked || x.Rank() >= 2, "the input is %v, want a batch and channels", x.Type)
	return b.Add(ops.Reduce{Kind: kind, KeepDims: true}, x, b.axesFrom(x, 2))
}

func lpPool(n *node) []*ir.Value {
	op := ops.AveragePool{Divisor: ops.ByOne}
	op.Window, op.Kernel = n.poolWindow(n.in(0))
	return n.narrow(n.norm(n.floating(0), n.order(), func(x *ir.Value) *ir.Value { return n.Add(op, x) }), n.in(0))
}

func globalLpPool(n *node) []*ir.Value {
	total := func(x *ir.Value) *ir.Value { return n.overSpace(ops.ReduceSum, x) }
	return n.narrow(n.norm(n.floating(0), n.order(), total), n.in(0))
}

// order returns the p of an Lp pool.
func (n *node) order() float64 {
	if n.opset < 2 {
		return n.float("p", 2)
	}
	return float64(n.int("p", 2))
}

// norm returns the p-norms, in the wide type, of the groups of x's elements that total adds up.
func (b builder) norm(x *ir.Value, p float64, total func(*ir.Value) *ir.Value) *ir.Value {
	ir.Require(p > 0, "attribute \"p\" is %g, want a positive number", p)
	switch p {
	case 1:
		return total(b.Add(ops.Abs, b.widen(x)))
	case 2:
		x = b.real(x)
		return b.Add(ops.Sqrt, total(b.mul(x, x)))
	}
	x = b.real(x)
	return b.Add(ops.Pow, total(b.Add(ops.Pow, b.Add(ops.Abs, x), ops.Like(x, p))), ops.Like(x, 1/p))
}

// maxUnpool takes indices that a MaxPool gave to be into the given output shape, which is there to restore that
// pool's input. Others are into the shape that the attributes imply, as in ONNX's own tests; the output shape then
// extends that at the end of each axis.
func maxUnpool(n *node) []*ir.Value {
	x := n.in(0)
	w, kernel := n.poolWindow(x)
	overhang := make([]int, len(kernel))
	for i, k := range kernel {
		overhang[i] = k - w.Strides[i] - w.Pads[i] - w.Pads[len(kernel)+i]
	}
	shape := n.add(n.mul(n.shape(x), n.vector(1, 1, w.Strides)), n.vector(0, 0, overhang))
	if n.scope.poolIndices[identify(n.in(1))] {
		shape = cmp.Or(n.maybe(2), shape)
	}
	flat := n.Add(ops.ScatterElements{},
		n.expand(zeroOf(x.DType), n.product(shape)), n.reshape(n.in(1), -1), n.reshape(x, -1))
	y := n.reshape(flat, shape)
	if wanted := n.maybe(2); wanted != nil {
		y = n.Add(ops.Pad{}, y, n.vector(make([]int, len(kernel)+2), n.sub(wanted, shape)))
	}
	return one(y)
}

func maxRoiPool(n *node) []*ir.Value {
	x, regions := n.widen(n.ranked(0, 4)), n.widen(n.ranked(1, 2))
	n.need("pooled_shape")
	bins, scale := n.perAxis("pooled_shape", 2, 0), n.float("spatial_scale", 1)
	ir.Require(x.DType.IsFloat() && regions.DType.IsFloat() && slices.Min(bins) > 0,
		"cannot pool %v of %v into %v bins", regions.Type, x.Type, bins)
	pooled := n.repeat(n.size(regions, 0), nil, func(b builder, trip *ir.Value, _ []*ir.Value) []*ir.Value {
		region := b.Add(ops.Gather{}, regions, trip)
		corners := b.times(region, scale)
		corners = b.mul(b.Add(ops.Sign, corners), b.Add(ops.Floor, b.plus(b.Add(ops.Abs, corners), 0.5)))
		image := b.Add(ops.Gather{}, x, b.int64s(b.pick(region, 0, 0)))
		lowest := ops.Like(x, math.Inf(-1))
		rows := b.binMask(b.pick(corners, 0, 2), b.pick(corners, 0, 4), bins[0], b.size(x, 2))
		columns := b.binMask(b.pick(corners, 0, 1), b.pick(corners, 0, 3), bins[1], b.size(x, 3))
		y := b.reduce(ops.ReduceMax, b.where(b.unsqueeze(rows, 2), b.unsqueeze(image, 1), lowest), false, 2)
		y = b.reduce(ops.ReduceMax, b.where(columns, b.unsqueeze(y, 2), lowest), false, 3)
		filled := b.Add(ops.And, b.reduce(ops.ReduceMax, rows, true, 1), b.reduce(ops.ReduceMax, columns, false, 1))
		return one(b.where(filled, y, zeroOf(x.DType)))
	})
	return n.narrow(pooled[0], n.in(0))
}

// binMask tells, for each of the bins that divide first to last inclusive, which positions of an axis it covers.
func (b builder) binMask(first, last *ir.Value, bins int, size *ir.Value) *ir.Value {
	extent := b.Add(ops.Max, b.plus(b.sub(last, first), 1), ops.Like(first, 1))
	width := b.div(extent, ops.Like(first, float64(bins)))
	bin := b.unsqueeze(b.cast(b.iota(ir.Ints(bins)), first.DType), 1)
	at := b.sub(b.cast(b.iota(size), first.DType), first)
	return b.Add(ops.And,
		b.atMost(b.Add(ops.Floor, b.mul(bin, width)), at), b.less(at, b.Add(ops.Ceil, b.mul(b.plus(bin, 1), width))))
}
