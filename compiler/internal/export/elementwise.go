package export

import (
	"math"
	"slices"

	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/internal/ops"
	"github.com/belay/belay/tensor"
)

// The opset that brought BitCast and CumProd.
const opsetBitCast = 26

func (s *site) elementwise() []*wire {
	switch op := s.Op.(type) {
	case ops.Unary:
		// onnxruntime has no Cos of doubles, in which windows are made. A model's own Cos stays one.
		if op == ops.Cos && s.Inputs[0].DType == tensor.Float64 && s.Origin.Type != "Cos" {
			return s.as("Sin", nil, s.add("Add", nil, s.in(0), s.wire(ir.Scalar(tensor.Float64, math.Pi/2))))
		}
		return s.same(s.bitwise(op.Name(), op == ops.Not), nil)
	case ops.Binary:
		return s.binary(op)
	case ops.Compare:
		if op == ops.LessEqual {
			return s.same("LessOrEqual", nil)
		}
		return s.same(op.Name(), nil)
	case ops.Where:
		return s.widened(1, func(in []*wire) *wire { return s.add("Where", nil, in...) })
	case ops.Cast:
		a := attrs{"to": op.To}
		if op.To.IsFloat() && op.To.Bits() == 8 {
			a["saturate"] = op.Saturate
		}
		if op.To == tensor.Float8E8M0 {
			a["round_mode"] = map[ops.Rounding]string{ops.RoundDown: "down", ops.HalfUp: "nearest"}[op.Rounding]
		}
		return s.same("Cast", a)
	case ops.Bitcast:
		s.opset = max(s.opset, opsetBitCast)
		return s.same("BitCast", attrs{"to": op.To})
	}
	return nil
}

// bitwise returns the name of a logical operator's twin for integers, if that is the one wanted.
func (s *site) bitwise(name string, logical bool) string {
	if logical && s.Inputs[0].DType != tensor.Bool {
		return "Bitwise" + name
	}
	return name
}

func (s *site) binary(op ops.Binary) []*wire {
	switch op {
	case ops.Rem:
		return s.same("Mod", attrs{"fmod": true})
	case ops.Mod:
		if s.Inputs[0].DType.IsFloat() {
			unsupported("a floating remainder that has the divisor's sign")
		}
	case ops.ShiftLeft:
		return s.same("BitShift", attrs{"direction": "LEFT"})
	case ops.ShiftRight:
		return s.same("BitShift", attrs{"direction": "RIGHT"})
	}
	return s.same(s.bitwise(op.Name(), op == ops.And || op == ops.Or || op == ops.Xor), nil)
}

// hasOperator reports whether one ONNX operator does what a composite does.
func hasOperator(n *ir.Node) bool {
	x := n.Inputs[0]
	all := func(test func(*ir.Value) bool) bool {
		return !slices.ContainsFunc(n.Inputs[1:], func(v *ir.Value) bool { return v != nil && !test(v) })
	}
	likeX := func(v *ir.Value) bool { return v.DType == x.DType }
	switch op := n.Op.(type) {
	case ops.Activation:
		return op.Kind != ops.Swish && (op.Kind != ops.Celu || x.DType == tensor.Float32)
	case ops.Softmax, ops.PRelu:
		return true
	case ops.Clip:
		return all(func(v *ir.Value) bool { return v.Count().Is(1) })
	case ops.BatchNorm:
		return all(likeX)
	case ops.LayerNorm:
		return n.Input(1) != nil && all(likeX) && (!op.Statistics || x.DType != tensor.Float64)
	case ops.Quantize:
		_, ok := quantizationAxis(n)
		return ok && likeX(n.Inputs[1]) && op.To.Bits() <= 16
	case ops.Dequantize:
		_, ok := quantizationAxis(n)
		return ok && n.Inputs[1].DType == op.To && (x.DType.Bits() <= 16 || x.DType == tensor.Int32)
	}
	return false
}

// quantizationAxis returns the one axis along which the scale and the zero point vary, counted from the end,
// or 0 if they do not.
func quantizationAxis(n *ir.Node) (axis int, ok bool) {
	scale, zero := n.Inputs[1], n.Input(2)
	if scale.Unranked || zero != nil && !zero.Equal(scale.WithDType(zero.DType)) {
		return 0, false
	}
	for i, d := range scale.Shape {
		if !d.Is(1) && axis != 0 {
			return 0, false
		} else if !d.Is(1) {
			axis = i - scale.Rank()
		}
	}
	return axis, true
}

func (s *site) composite() []*wire {
	switch op := s.Op.(type) {
	case ops.Activation:
		return s.activation(op)
	case ops.PRelu:
		return s.same("PRelu", nil)
	case ops.Clip:
		return s.as("Clip", nil, s.in(0), s.scalar(1), s.scalar(2))
	case ops.Softmax:
		if op.Log {
			return s.same("LogSoftmax", attrs{"axis": op.Axis})
		}
		return s.same("Softmax", attrs{"axis": op.Axis})
	case ops.BatchNorm:
		return s.same("BatchNormalization", attrs{"epsilon": op.Epsilon})
	case ops.LayerNorm:
		return s.same("LayerNormalization", attrs{"axis": op.Axis, "epsilon": op.Epsilon})
	case ops.Quantize:
		a := attrs{}
		if s.Input(2) == nil {
			a["output_dtype"] = op.To
		}
		if op.To.IsFloat() {
			a["saturate"] = op.Saturate
		}
		return s.quantization("QuantizeLinear", a)
	case ops.Dequantize:
		return s.quantization("DequantizeLinear", attrs{})
	}
	return nil
}

func (s *site) activation(op ops.Activation) []*wire {
	switch op.Kind {
	case ops.LeakyRelu, ops.Elu, ops.Celu:
		return s.same(op.Name(), attrs{"alpha": op.Alpha})
	case ops.Selu:
		return s.same("Selu", attrs{"alpha": op.Alpha, "gamma": op.Beta})
	case ops.HardSigmoid:
		return s.same("HardSigmoid", attrs{"alpha": op.Alpha, "beta": op.Beta})
	case ops.GeluTanh:
		return s.same("Gelu", attrs{"approximate": "tanh"})
	}
	return s.same(op.Name(), nil)
}

func (s *site) quantization(op string, a attrs) []*wire {
	rank := 0
	if axis, _ := quantizationAxis(s.Node); axis != 0 {
		rank, a["axis"] = 1, ops.Axis(axis).Of(s.Inputs[0].Type)
	}
	in := []*wire{s.in(0)}
	for _, v := range s.Inputs[1:] {
		if v != nil {
			in = append(in, s.flat(v, v.DType, rank))
		}
	}
	return s.as(op, a, in...)
}
