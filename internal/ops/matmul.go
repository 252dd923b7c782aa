package ops

import (
	"cmp"

	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/tensor"
)

// MatMul (a, b, bias?, aZero?, bZero?) multiplies the matrices in the last two axes; the others broadcast.
// Each sum runs over ascending k from +0, and the bias, which broadcasts to the result, is added last.
//
// Operands of int8 or uint8, in any mix, give int32. Only they take zero points, which broadcast to
// a and b and are subtracted from them first.
type MatMul struct {
	TransposeA, TransposeB bool
	Result                 tensor.DType // may ask for float32 from narrower operands
}

func (MatMul) Name() string { return "MatMul" }

func (op MatMul) Infer(n *ir.Node) []ir.Fact {
	in := operands(n, 2, 3)
	a, b := in[0], in[1]
	dtype := productType(in, op.Result)
	requireLeastRank("the left operand", a, 2)
	requireLeastRank("the right operand", b, 2)
	requireStretch("the left zero point", in[3], a.Type)
	requireStretch("the right zero point", in[4], b.Type)
	if a.Unranked || b.Unranked {
		return ir.Facts(ir.UnrankedType(dtype))
	}
	rows, inner := matrixSizes(a.Type, op.TransposeA)
	depth, columns := matrixSizes(b.Type, op.TransposeB)
	ir.Require(!inner.Differs(depth), "cannot multiply %v by %v: the inner sizes are %v and %v",
		a.Shape, b.Shape, inner, depth)
	t := ir.TensorType(dtype, append(Broadcast(a.Shape[:a.Rank()-2], b.Shape[:b.Rank()-2]), rows, columns))
	requireStretch("the bias", in[2], t)
	return ir.Facts(t)
}

func matrixSizes(t ir.Type, transposed bool) (rows, columns ir.Dim) {
	if transposed {
		return t.Dim(-1), t.Dim(-2)
	}
	return t.Dim(-2), t.Dim(-1)
}

// productType checks the types of (x, w, bias?, xZero?, wZero?), and returns that of their product.
// The bias has the type of the operands or of the accumulator.
func productType(in []*ir.Value, asked tensor.DType) tensor.DType {
	x, w, bias := in[0], in[1], in[2]
	numbers.check("an operand", x)
	natural, accumulator := x.DType, Wide(x.DType)
	if bytes8.has(x.DType) {
		natural, accumulator = tensor.Int32, tensor.Int32
		bytes8.check("an operand", w)
		sameDType(x, in[3])
		sameDType(w, in[4])
	} else {
		sameDType(x, w)
		ir.Require(in[3] == nil && in[4] == nil, "only 8-bit integers have zero points, not %v", x.DType)
	}
	result := cmp.Or(asked, natural)
	requireOneOf("the result's type", result, natural, accumulator)
	if bias != nil {
		requireOneOf("the bias's type", bias.DType, natural, accumulator)
	}
	return result
}

// Det (x) is the determinant of each square matrix in the last two axes.
type Det struct{}

func (Det) Name() string { return "Det" }

func (Det) Infer(n *ir.Node) []ir.Fact {
	x := operands(n, 1, 0)[0]
	floats.check("the operand", x)
	ir.Require(!x.Dim(-1).Differs(x.Dim(-2)), "the operand is %v, want square matrices", x.Type)
	if x.Unranked {
		return ir.Facts(x.Type)
	}
	return shaped(x.DType, x.Shape[:x.Rank()-2]...)
}

// DFT (x) is the discrete Fourier transform along an axis. The last axis holds real and imaginary parts.
// The inverse divides by the length.
type DFT struct {
	Axis    Axis
	Inverse bool
}

func (DFT) Name() string { return "DFT" }

func (op DFT) Infer(n *ir.Node) []ir.Fact {
	x := operands(n, 1, 0)[0]
	floats.check("the signal", x)
	ir.Require(!x.Dim(-1).Differs(ir.Fixed(2)), "the signal is %v, want a last axis of 2", x.Type)
	ir.Require(x.Unranked || op.Axis.In(x.Rank()) < x.Rank()-1, "the last axis holds the parts, and is no signal")
	return ir.Facts(x.Type)
}
