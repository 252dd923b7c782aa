package onnx

import (
	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/internal/ops"
)

// multiply is a matrix product by NumPy's rules, which let either operand be a vector. The zero points may be absent.
func (b builder) multiply(op ops.MatMul, x, y, xZero, yZero *ir.Value) *ir.Value {
	var dropped []int
	if x.Rank() == 1 {
		x, dropped, op.TransposeA = b.unsqueeze(x, 0), append(dropped, -2), false
	}
	if y.Rank() == 1 {
		y, dropped, op.TransposeB = b.unsqueeze(y, 1), append(dropped, -1), false
	}
	product := b.Add(op, present(x, y, nil, xZero, yZero)...)
	if dropped == nil {
		return product
	}
	return b.squeeze(product, dropped...)
}

func matMul(n *node) []*ir.Value {
	return one(n.multiply(ops.MatMul{}, n.in(0), n.in(1), n.ascendOffset(n.in(0)), n.ascendOffset(n.in(1))))
}

func gemm(n *node) []*ir.Value {
	x, y, bias := n.ranked(0, 2), n.ranked(1, 2), n.maybe(2)
	op := ops.MatMul{TransposeA: n.flag("transA", false), TransposeB: n.flag("transB", false)}
	alpha, beta := n.float("alpha", 1), n.float("beta", 1)
	if n.opset < 7 {
		n.ignore("broadcast")
	}
	plain := n.Add(op, present(x, y, bias, n.ascendOffset(x))...)
	if alpha == 1 && (beta == 1 || bias == nil) {
		return one(plain)
	}
	if x.DType.IsFloat() && ops.Wide(x.DType) != x.DType {
		op.Result = ops.Wide(x.DType)
	}
	result := n.times(n.real(n.Add(op, present(x, y, nil, n.ascendOffset(x))...)), alpha)
	if bias != nil && beta != 0 {
		result = n.add(result, n.times(n.real(bias), beta))
	}
	return n.narrow(result, plain)
}
