package ops

import (
	"slices"

	"github.com/belay/belay/internal/fault"
	"github.com/belay/belay/internal/ir"
)

// Transpose (x) makes x's axis Perm[i] the result's axis i.
type Transpose struct{ Perm []int }

func (Transpose) Name() string { return "Transpose" }

func (op Transpose) Infer(n *ir.Node) []ir.Fact {
	x := operands(n, 1, 0)[0]
	requireRank("the operand", x, len(op.Perm))
	shape := make(ir.Shape, len(op.Perm))
	for i, axis := range op.Perm {
		ir.Require(0 <= axis && axis < len(shape) && !slices.Contains(op.Perm[:i], axis), "%v is no permutation",
			op.Perm)
		shape[i] = x.Dim(axis)
	}
	return shaped(x.DType, shape...)
}

// Expand (x, sizes) broadcasts x and the given shape against each other.
type Expand struct{}

func (Expand) Name() string { return "Expand" }

func (Expand) Infer(n *ir.Node) []ir.Fact {
	in := operands(n, 2, 0)
	x := in[0]
	t := broadcast(x.DType, x, &ir.Value{Fact: ir.Fact{Type: sized(x.DType, in[1])}})
	return following(t, stretched(x, t))
}

// Tile (x, repeats) repeats x along each axis.
type Tile struct{}

func (Tile) Name() string { return "Tile" }

func (Tile) Infer(n *ir.Node) []ir.Fact {
	in := operands(n, 2, 0)
	x := in[0]
	requireVector("repeats", in[1], rankOf(x.Type))
	t := sized(x.DType, in[1])
	if t.Unranked {
		return ir.Facts(unsized(x.Type))
	}
	for axis, repeats := range t.Shape {
		t.Shape[axis] = sizeFrom(ir.Dim.Mul, x.Dim(axis), repeats)
	}
	return ir.Facts(t)
}

// sizeFrom combines two sizes, and aborts where they are numbers too large to combine.
func sizeFrom(combine func(d, e ir.Dim) ir.Dim, d, e ir.Dim) ir.Dim {
	size := combine(d, e)
	if !size.Static() && d.Static() && e.Static() {
		ir.Abort(fault.Invalid("a size made of %v and %v is too large", d, e))
	}
	return size
}

// Concat (x...) joins its operands along an axis.
type Concat struct{ Axis Axis }

func (Concat) Name() string { return "Concat" }

func (op Concat) Infer(n *ir.Node) []ir.Fact {
	in := operands(n, max(len(n.Inputs), 1), 0)
	sameDType(in[0], in[1:]...)
	first := slices.IndexFunc(in, func(v *ir.Value) bool { return !v.Unranked })
	if first < 0 {
		return ir.Facts(in[0].Type)
	}
	shape := slices.Clone(in[first].Shape)
	along, length := op.Axis.In(len(shape)), ir.Fixed(0)
	var elems []ir.Dim
	for _, v := range in {
		requireRank("an operand", v, len(shape))
		for axis, size := range v.Shape {
			if axis != along && size.Differs(shape[axis]) {
				ir.Require(false, "cannot join %v and %v along axis %d", in[first].Shape, v.Shape, along)
			}
			shape[axis] = meet(shape[axis], size)
		}
		length = sizeFrom(ir.Dim.Add, length, v.Dim(along))
		part, _ := v.Elements()
		elems = append(elems, part...)
	}
	shape[along] = length
	return following(ir.TensorType(in[0].DType, shape), elems)
}

// Pad (x, pads, value?) extends x. The pads are those before each axis, then those after each; negative ones
// crop, before any is added. The value is zero if absent.
type Pad struct{ Mode PadMode }

// PadMode says what lies outside a tensor.
type PadMode string

// The modes, shown on abc.
const (
	PadConstant PadMode = ""        // 00abc00
	PadEdge     PadMode = "edge"    // aaabccc
	PadReflect  PadMode = "reflect" // cbabcba
	PadWrap     PadMode = "wrap"    // bcabcab
)

func (Pad) Name() string { return "Pad" }

func (op Pad) Infer(n *ir.Node) []ir.Fact {
	in := operands(n, 2, 1)
	x := in[0]
	requireOneOf("the mode", op.Mode, PadConstant, PadEdge, PadReflect, PadWrap)
	sameDType(x, in[2])
	requireSingle("the value", in[2])
	pads, counted := sizeVector("pads", in[1], rankOf(x.Type).Mul(ir.Fixed(2)))
	if x.Unranked || !counted {
		return ir.Facts(unsized(x.Type))
	}
	shape := make(ir.Shape, x.Rank())
	for axis, size := range x.Shape {
		shape[axis] = sizeFrom(ir.Dim.Add, size, sizeFrom(ir.Dim.Add, pads[axis], pads[x.Rank()+axis]))
		if !shape[axis].NonNegative() {
			ir.Require(!shape[axis].Static(), "pads %v crop more than there is of %v", ir.Shape(pads), x.Shape)
			shape[axis] = ir.Unknown
		}
	}
	return shaped(x.DType, shape...)
}
