package lowering

import (
	"math"

	"github.com/belay/belay/internal/ge"
	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/internal/ops"
	"github.com/belay/belay/tensor"
)

func (e emitter) unary(op ops.Unary, x *ir.Value) *ir.Value {
	unsigned := x.DType.IsInteger() && !x.DType.IsSigned()
	switch {
	case op == ops.Not && x.DType == tensor.Bool:
		return e.ge("LogicalNot", nil, x)
	case op == ops.Not:
		return e.ge("Invert", nil, x)
	case unsigned && (op == ops.Abs || op == ops.Relu):
		return x
	}
	return e.ge(string(op), nil, x)
}

// binaries holds the names that differ in GE.
var binaries = map[ops.Binary]string{
	ops.Div: "TruncateDiv", ops.Max: "Maximum", ops.Min: "Minimum", ops.Rem: "Mod", ops.Mod: "FloorMod",
	ops.And: "BitwiseAnd", ops.Or: "BitwiseOr", ops.Xor: "BitwiseXor",
	ops.ShiftLeft: "LeftShift", ops.ShiftRight: "RightShift",
}

func (e emitter) binary(op ops.Binary, x, y *ir.Value) *ir.Value {
	switch {
	case x.DType == tensor.Bool && op == ops.Xor:
		return e.add(ops.Not, e.add(ops.Equal, x, y))
	case x.DType == tensor.Bool:
		return e.ge("Logical"+string(op), nil, x, y)
	case x.DType.IsFloat() && op == ops.Div:
		return e.ge("RealDiv", nil, x, y)
	case x.DType == tensor.Uint64 && (op == ops.Max || op == ops.Min):
		if op == ops.Max {
			return e.add(ops.Where{}, e.add(ops.Less, x, y), y, x)
		}
		return e.add(ops.Where{}, e.add(ops.Less, x, y), x, y)
	case binaries[op] != "":
		return e.ge(binaries[op], nil, x, y)
	}
	return e.ge(string(op), nil, x, y)
}

// convert is the rule for Cast.
func (e emitter) convert(x *ir.Value, to tensor.DType) *ir.Value {
	if x.DType == to {
		requirePortable(x)
		return x
	}
	requirePortable(x, &ir.Value{Fact: ir.Fact{Type: x.WithDType(to)}})
	return e.ge("Cast", ge.Attrs{"dst_type": to}, x)
}

// The constants of GE's Selu.
const (
	seluAlpha float32 = 1.67326324235437728482
	seluScale float32 = 1.05070098735548049342
)

func (e emitter) activation(op ops.Activation, x *ir.Value) *ir.Value {
	switch op.Kind {
	case ops.LeakyRelu:
		return e.ge("LeakyRelu", ge.Attrs{"negative_slope": op.Alpha}, x)
	case ops.Elu:
		return e.ge("Elu", ge.Attrs{"alpha": op.Alpha}, x)
	case ops.Selu:
		if op.Alpha == seluAlpha && op.Beta == seluScale {
			return e.ge("Selu", nil, x)
		}
	case ops.HardSigmoid:
		return e.ge("HardSigmoid", ge.Attrs{"alpha": op.Alpha, "beta": op.Beta}, x)
	case ops.Swish:
		return e.ge("Swish", ge.Attrs{"scale": op.Alpha}, x)
	case ops.HardSwish, ops.Softsign, ops.Mish:
		return e.ge(string(op.Kind), nil, x)
	case ops.Gelu:
		return e.ge("GeluV2", ge.Attrs{"approximate": "none"}, x)
	case ops.GeluTanh:
		return e.ge("Gelu", nil, x)
	}
	return nil
}

// clip keeps a Clip whole where its bounds are numbers in order: GE does not say what others do.
func (e emitter) clip(x, low, high *ir.Value) *ir.Value {
	if low == nil && x.DType.IsFloat() {
		low = ops.Like(x, math.Inf(-1))
	}
	if high == nil && x.DType.IsFloat() {
		high = ops.Like(x, math.Inf(1))
	}
	least, _ := low.Floats()
	most, _ := high.Floats()
	if len(least) == 1 && len(most) == 1 && least[0] < most[0] {
		return e.ge("ClipByValue", nil, x, e.scalar(low), e.scalar(high))
	}
	return nil
}

// prelu keeps a PRelu whole where there is one slope, or one for each channel.
func (e emitter) prelu(x, slope *ir.Value) *ir.Value {
	count, static := slope.Count().Int()
	if !static || x.Rank() < 2 {
		return nil
	}
	if channel := 1 - x.Rank(); count == 1 || slope.Rank() >= -channel && slope.Dim(channel).Is(count) {
		return e.ge("PRelu", nil, x, e.reshape(slope, count))
	}
	return nil
}
