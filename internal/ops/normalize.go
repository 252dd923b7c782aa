package ops

import (
	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/internal/lists"
)

var (
	sumOver  = Reduce{Kind: ReduceSum, KeepDims: true}
	meanOver = Reduce{Kind: ReduceMean, KeepDims: true}
	maxOver  = Reduce{Kind: ReduceMax, KeepDims: true}
)

// Softmax (x) makes each lane along an axis a distribution, or the logarithm of one.
type Softmax struct {
	Axis Axis
	Log  bool
}

func (Softmax) Name() string { return "Softmax" }

func (op Softmax) Infer(n *ir.Node) []ir.Fact {
	x := operands(n, 1, 0)[0]
	floats.check("the operand", x)
	op.Axis.Of(x.Type)
	return ir.Facts(x.Type)
}

func (op Softmax) Expand(b *ir.Builder, in []*ir.Value) []*ir.Value {
	x := Widen(b, in[0])
	axes := ir.Ints(int(op.Axis.Of(x.Type)))
	shifted := b.Add(Sub, x, b.Add(maxOver, x, axes))
	weights := b.Add(Exp, shifted)
	total := b.Add(sumOver, weights, axes)
	if op.Log {
		return narrowed(b, b.Add(Sub, shifted, b.Add(Log, total)), in[0])
	}
	return narrowed(b, b.Add(Div, weights, total), in[0])
}

// LayerNorm (x, scale?, bias?) standardises x over the axes from Axis on. The scale and the bias broadcast to x,
// and may have any floating type.
type LayerNorm struct {
	Axis       Axis
	Epsilon    float32
	Statistics bool // also give the mean and the reciprocal deviation, in the wide type
}

func (LayerNorm) Name() string { return "LayerNorm" }

func (op LayerNorm) Infer(n *ir.Node) []ir.Fact {
	t := normalized(operands(n, 1, 2), op.Axis)
	if !op.Statistics {
		return ir.Facts(t)
	}
	statistic := without(t.WithDType(Wide(t.DType)), lists.Range(max(int(op.Axis.Of(t)), 0), t.Rank()), true)
	return ir.Facts(t, statistic, statistic)
}

func (op LayerNorm) Expand(b *ir.Builder, in []*ir.Value) []*ir.Value {
	in = filled(in, 3)
	x := Widen(b, in[0])
	axes := AxesFrom(b, x, op.Axis)
	mean := b.Add(meanOver, x, axes)
	centred := b.Add(Sub, x, mean)
	factor := reciprocalRMS(b, centred, axes, op.Epsilon)
	results := narrowed(b, affine(b, b.Add(Mul, centred, factor), in[1], in[2]), in[0])
	if op.Statistics {
		results = append(results, mean, factor)
	}
	return results
}

// RMSNorm (x, scale?) divides x by its root mean square over the axes from Axis on. The scale is as in LayerNorm.
type RMSNorm struct {
	Axis    Axis
	Epsilon float32
}

func (RMSNorm) Name() string { return "RMSNorm" }

func (op RMSNorm) Infer(n *ir.Node) []ir.Fact {
	return ir.Facts(normalized(operands(n, 1, 1), op.Axis))
}

func (op RMSNorm) Expand(b *ir.Builder, in []*ir.Value) []*ir.Value {
	x := Widen(b, in[0])
	factor := reciprocalRMS(b, x, AxesFrom(b, x, op.Axis), op.Epsilon)
	return narrowed(b, affine(b, b.Add(Mul, x, factor), filled(in, 2)[1], nil), in[0])
}

func normalized(in []*ir.Value, axis Axis) ir.Type {
	x := in[0]
	floats.check("the input", x)
	axis.Of(x.Type)
	for _, v := range in[1:] {
		floats.check("the scale or bias", v)
		requireStretch("the scale or bias", v, x.Type)
	}
	return x.Type
}

func reciprocalRMS(b *ir.Builder, x, axes *ir.Value, epsilon float32) *ir.Value {
	square := b.Add(meanOver, b.Add(Mul, x, x), axes)
	return b.Add(Reciprocal, b.Add(Sqrt, b.Add(Add, square, Like(x, float64(epsilon)))))
}

func affine(b *ir.Builder, x, scale, bias *ir.Value) *ir.Value {
	if scale != nil {
		x = b.Add(Mul, x, CastTo(b, scale, x.DType))
	}
	if bias != nil {
		x = b.Add(Add, x, CastTo(b, bias, x.DType))
	}
	return x
}

// BatchNorm (x, scale, bias, mean, variance) standardises each channel, on axis 1, by given statistics.
// The four vectors may have any floating type.
type BatchNorm struct{ Epsilon float32 }

func (BatchNorm) Name() string { return "BatchNorm" }

func (BatchNorm) Infer(n *ir.Node) []ir.Fact {
	in := operands(n, 5, 0)
	x := in[0]
	floats.check("the input", x)
	requireLeastRank("the input", x, 2)
	for i, role := range []string{"the scale", "the bias", "the mean", "the variance"} {
		floats.check(role, in[1+i])
		requireVector(role, in[1+i], x.Dim(1))
	}
	return ir.Facts(x.Type)
}

func (op BatchNorm) Expand(b *ir.Builder, in []*ir.Value) []*ir.Value {
	x := Widen(b, in[0])
	channels := func(i int) *ir.Value { return Along(b, CastTo(b, in[i], x.DType), x, 1) }
	factor := b.Add(Div, channels(1), b.Add(Sqrt, b.Add(Add, channels(4), Like(x, float64(op.Epsilon)))))
	return narrowed(b, affine(b, b.Add(Sub, x, channels(3)), factor, channels(2)), in[0])
}
