package ops

import (
	"slices"

	"github.com/belay/belay/internal/fault"
	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/tensor"
)

// Axis is an axis of an operand. It counts from the end if negative, which it need be only while the rank is unknown.
type Axis int

// In returns the axis's position among rank axes. It aborts if there is no such axis.
func (a Axis) In(rank int) int {
	ir.Require(-rank <= int(a) && int(a) < rank, "axis %d is out of range for rank %d", a, rank)
	return (int(a) + rank) % rank
}

// Of returns the axis counted from the start of t, if t's rank is known.
func (a Axis) Of(t ir.Type) Axis {
	if t.Unranked {
		return a
	}
	return Axis(a.In(t.Rank()))
}

// Axes returns the positions, among rank axes, that a constant names. It aborts on a repeated one.
func Axes(v *ir.Value, rank int) ([]int, bool) {
	axes, known := v.Ints()
	for i, axis := range axes {
		axes[i] = Axis(axis).In(rank)
		ir.Require(!slices.Contains(axes[:i], axes[i]), "axis %d is named twice", axis)
	}
	return axes, known
}

// operands returns n's operands, filled up to required+optional with nil. All must be plain tensors.
func operands(n *ir.Node, required, optional int) []*ir.Value {
	in := anyOperands(n, required, optional)
	for i, v := range in {
		if v != nil && v.Kind != ir.Tensor {
			ir.Abort(fault.Invalid("operand %d is %v, want a tensor", i, v.Type))
		}
	}
	return in
}

func anyOperands(n *ir.Node, required, optional int) []*ir.Value {
	in := filled(n.Inputs, required+optional)
	ir.Require(len(in) == required+optional, "%d operands, want at most %d", len(in), required+optional)
	for i, v := range in[:required] {
		ir.Require(v != nil, "operand %d is missing", i)
	}
	return in
}

func filled(in []*ir.Value, count int) []*ir.Value {
	if len(in) >= count {
		return in
	}
	return append(slices.Clone(in), make([]*ir.Value, count-len(in))...)
}

// class is a set of element types that an operand may have.
type class struct {
	name string
	has  func(tensor.DType) bool
}

var (
	floats   = class{"a floating type", func(d tensor.DType) bool { return d.IsFloat() && d != tensor.Float8E8M0 }}
	scalings = class{"a floating type", tensor.DType.IsFloat} // float8e8m0 has neither sign nor 0, and only scales
	integers = class{"an integer type", tensor.DType.IsInteger}
	numbers  = class{"a number type", func(d tensor.DType) bool { return floats.has(d) || d.IsInteger() }}
	ordered  = class{"a number type or bool", func(d tensor.DType) bool { return numbers.has(d) || d == tensor.Bool }}
	bitwise  = class{"an integer type or bool", func(d tensor.DType) bool { return d.IsInteger() || d == tensor.Bool }}
	indices  = only("int32 or int64", tensor.Int32, tensor.Int64)
	bytes8   = only("int8 or uint8", tensor.Int8, tensor.Uint8)
	booleans = only("bool", tensor.Bool)
	texts    = only("string", tensor.String)
)

func only(name string, dtypes ...tensor.DType) class {
	return class{name, func(d tensor.DType) bool { return slices.Contains(dtypes, d) }}
}

// check aborts unless v is absent or of the class.
func (c class) check(role string, v *ir.Value) {
	if v != nil && !c.has(v.DType) {
		ir.Require(false, "%s is %v, want %s", role, v.Type, c.name)
	}
}

// sameDType aborts unless all that are present have the first's element type.
func sameDType(first *ir.Value, rest ...*ir.Value) {
	for _, v := range rest {
		if v != nil && v.DType != first.DType {
			ir.Require(false, "operands are %v and %v, want one element type", first.Type, v.Type)
		}
	}
}

func requireRank(role string, v *ir.Value, rank int) {
	if !v.Unranked && v.Rank() != rank {
		ir.Abort(fault.Invalid("%s is %v, want rank %d", role, v.Type, rank))
	}
}

func requireLeastRank(role string, v *ir.Value, rank int) {
	if !v.Unranked && v.Rank() < rank {
		ir.Abort(fault.Invalid("%s is %v, want rank %d or more", role, v.Type, rank))
	}
}

// requireSingle aborts unless v is absent or may have one element, at whatever rank.
func requireSingle(role string, v *ir.Value) {
	if v != nil && v.Count().Differs(ir.Fixed(1)) {
		ir.Abort(fault.Invalid("%s is %v, want one element", role, v.Type))
	}
}

// requireVector aborts unless v is absent, or a scalar or vector that may have the given length.
func requireVector(role string, v *ir.Value, length ir.Dim) {
	switch {
	case v == nil:
	case v.Rank() > 1:
		ir.Abort(fault.Invalid("%s is %v, want a vector", role, v.Type))
	case v.Count().Differs(length):
		ir.Abort(fault.Invalid("%s has %v elements, want %v", role, v.Count(), length))
	}
}

// sizeVector returns what is known of the elements of a vector of sizes or axes, if its length is known.
func sizeVector(role string, v *ir.Value, length ir.Dim) ([]ir.Dim, bool) {
	indices.check(role, v)
	requireVector(role, v, length)
	if count, _ := v.Count().Int(); count > ir.MaxElems {
		ir.Abort(fault.Invalid("%s has %d elements, too many for a rank of at most %d", role, count, ir.MaxRank))
	}
	return v.Elements()
}

func requireOneOf[T comparable](role string, value T, allowed ...T) {
	if !slices.Contains(allowed, value) {
		ir.Abort(fault.Invalid("%s is %v, want one of %v", role, value, slices.Clone(allowed)))
	}
}

// rankOf returns t's rank as a size.
func rankOf(t ir.Type) ir.Dim {
	if t.Unranked {
		return ir.Unknown
	}
	return ir.Fixed(t.Rank())
}

// unsized returns t with its rank and none of its sizes.
func unsized(t ir.Type) ir.Type {
	t.Shape = ir.UnknownShape(len(t.Shape))
	return t
}

// withSize returns t with another size on an axis.
func withSize(t ir.Type, axis Axis, size ir.Dim) ir.Type { return t.WithDim(int(axis.Of(t)), size) }

func shaped(dtype tensor.DType, sizes ...ir.Dim) []ir.Fact {
	return ir.Facts(ir.TensorType(dtype, sizes))
}

// following returns the fact t, with the given elements where t is a scalar or short vector.
func following(t ir.Type, elems []ir.Dim) []ir.Fact {
	if t.Rank() > 1 || len(elems) > ir.MaxElems || !t.Count().Is(len(elems)) || !indices.has(t.DType) {
		return ir.Facts(t)
	}
	if t.DType == tensor.Int32 {
		elems = slices.Clone(elems)
		for i, d := range elems {
			if n, ok := d.Int(); ok {
				elems[i] = ir.Fixed(int(int32(n)))
			}
		}
	}
	return []ir.Fact{{Type: t, Elems: elems}}
}

// keeping returns the fact t for a result that has x's elements.
func keeping(t ir.Type, x *ir.Value) []ir.Fact {
	elems, _ := x.Elements()
	return following(t, elems)
}

// meet returns the better known of two sizes that must be equal.
func meet(d, e ir.Dim) ir.Dim {
	if e.Static() || d == ir.Unknown {
		return e
	}
	return d
}
