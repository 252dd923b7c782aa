package air

import (
	"github.com/belay/belay/internal/air/airpb"
	"github.com/belay/belay/internal/fault"
	"github.com/belay/belay/internal/ge"
	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/tensor"
)

// initialise starts the cells of a variable or an assertion. A variable without a value starts as zeros.
func (r *builder) initialise(b *ir.Builder, n *node) {
	if n.kind != "Variable" {
		r.cells[port{n, heldFlag}].value = boolean(true)
		return
	}
	if r.depth > 1 && r.cells[port{n, 0}] != nil {
		ir.Abort(fault.Unsupported("a Variable that is written inside a subgraph is not supported; pass it in and out"))
	}
	value := attribute[*airpb.Tensor](n.GetAttributes(), "value")
	given := len(value.GetData()) > 0
	if given {
		r.give(b, n, []*ir.Value{ir.Const(newTensor(typeOf(value.GetPort()), value.GetData()))})
	} else {
		r.give(b, n, []*ir.Value{zeros(b, typeOf(n.described()))})
	}
	r.setInitialised(n, given)
}

func (r *builder) temporary(b *ir.Builder, n *node) []*ir.Value {
	r.setInitialised(n, false)
	return []*ir.Value{zeros(b, n.declaredType())}
}

// declaredType returns the type that a node's attributes dtype and shape give.
func (n *node) declaredType() ir.Type {
	op := ge.Op{Type: n.GetType(), Attrs: n.attrs()}
	dtype, ok := op.Attr("dtype").(tensor.DType)
	if !ok {
		dtype = ge.InAttributes.DType(op.Attr("dtype").(int))
	}
	ir.Require(dtype != tensor.Undefined, "attribute dtype is %v, which is no supported type", op.Attr("dtype"))
	return ir.TensorType(dtype, ir.ShapeOf(op.Attr("shape").([]int)...))
}

func (r *builder) setInitialised(variable *node, is bool) {
	if flag := r.cells[port{variable, initialisedFlag}]; flag != nil {
		flag.value = boolean(is)
	}
}

// update records that n has written a value to its first operand.
func (r *builder) update(n *node, value *ir.Value) {
	c := r.cells[n.operands[0]]
	c.value = value
	r.setInitialised(c.owner.node, true)
}

// note records whether an assertion holds this time. The run fails at its end if one ever did not.
func (r *builder) note(b *ir.Builder, n *node, holds *ir.Value) {
	held := r.cells[port{n, heldFlag}]
	if held.value.Const == nil || held.value.Const.Int(0) == 0 {
		holds = apply(b, "LogicalAnd", held.value, holds)
	}
	held.value = holds
}

// hasOpenShape reports whether c is a variable whose descriptor leaves its shape to the first Assign.
func (c *cell) hasOpenShape() bool {
	if c.owner.kind != "Variable" {
		return false
	}
	described := c.owner.described()
	if described.GetShape() == nil {
		return true
	}
	_, static := typeOf(described).Static()
	return !static
}
