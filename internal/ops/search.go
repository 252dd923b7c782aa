package ops

import (
	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/tensor"
)

// TopK (x, k) gives the k largest or smallest elements along an axis, sorted, and their positions.
// Equal elements keep their order, and NaN counts as largest.
type TopK struct {
	Axis     Axis
	Smallest bool
}

func (TopK) Name() string { return "TopK" }

func (op TopK) Infer(n *ir.Node) []ir.Fact {
	in := operands(n, 2, 0)
	x, k := in[0], ir.Unknown
	numbers.check("the operand", x)
	if elems, ok := sizeVector("k", in[1], ir.Fixed(1)); ok {
		k = elems[0]
	}
	if count, known := k.Int(); known {
		size, static := x.Dim(int(op.Axis)).Int()
		ir.Require(count >= 0 && (!static || count <= size), "k is %d, on axis %d of %v", count, op.Axis, x.Type)
	}
	t := withSize(x.Type, op.Axis, k)
	return ir.Facts(t, t.WithDType(tensor.Int64))
}

// NonZero (x) gives the positions [rank, count] of the elements that are not zero, in row-major order.
type NonZero struct{}

func (NonZero) Name() string { return "NonZero" }

func (NonZero) Infer(n *ir.Node) []ir.Fact {
	return shaped(tensor.Int64, rankOf(operands(n, 1, 0)[0].Type), ir.Unknown)
}

// Unique (x) gives the distinct slices along an axis; where each first occurs in x; which of them each slice
// of x is; and how often each occurs.
type Unique struct {
	Axis   Axis
	Sorted bool // rather than in order of first occurrence
}

func (Unique) Name() string { return "Unique" }

func (op Unique) Infer(n *ir.Node) []ir.Fact {
	x := operands(n, 1, 0)[0]
	each := ir.TensorType(tensor.Int64, ir.UnknownShape(1))
	return ir.Facts(withSize(x.Type, op.Axis, ir.Unknown), each, each.WithDim(0, x.Dim(int(op.Axis))), each)
}

// NonMaxSuppression (boxes, scores, limit?, overlap?, threshold?) selects, as ONNX's does, among boxes
// [batch, count, 4] by scores [batch, classes, count]. It gives rows of batch, class and box.
type NonMaxSuppression struct {
	Centered bool // a box is its centre, width and height, rather than two corners
}

func (NonMaxSuppression) Name() string { return "NonMaxSuppression" }

func (NonMaxSuppression) Infer(n *ir.Node) []ir.Fact {
	in := operands(n, 2, 3)
	boxes, scores := in[0], in[1]
	floats.check("boxes", boxes)
	floats.check("scores", scores)
	requireRank("boxes", boxes, 3)
	requireRank("scores", scores, 3)
	ir.Require(!boxes.Dim(2).Differs(ir.Fixed(4)) && !boxes.Dim(0).Differs(scores.Dim(0)) &&
		!boxes.Dim(1).Differs(scores.Dim(2)), "boxes %v do not go with scores %v", boxes.Shape, scores.Shape)
	integers.check("the limit", in[2])
	requireSingle("the limit", in[2])
	for _, threshold := range in[3:] {
		floats.check("a threshold", threshold)
		requireSingle("a threshold", threshold)
	}
	return shaped(tensor.Int64, ir.Unknown, ir.Fixed(3))
}
