package air

import (
	"slices"
	"strings"

	"github.com/belay/belay/internal/ge"
	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/tensor"
)

// attrs returns the attributes of n that its prototype has. GE ignores the others too.
func (n *node) attrs() ge.Attrs {
	attrs := ge.Attrs{}
	for _, a := range ge.PrototypeOf(n.GetType()).Attributes {
		value := n.attr(a.Name)
		if number, ok := value.(int); ok && a.Kind == ge.Type {
			value = ge.InAttributes.DType(number)
		}
		if value != nil {
			attrs[a.Name] = value
		}
	}
	return attrs
}

// operator returns n's operator, with what its descriptors add. Their shapes and types are otherwise only
// hints: tools leave them unset, and GE infers its own.
func (r *builder) operator(n *node, in []*ir.Value) ge.Op {
	op := ge.Op{Type: n.GetType(), Attrs: n.attrs()}
	if images, _ := op.Layouts(); images != "" {
		n.readLayouts(&op)
	}
	result := portAt(n.GetOutputs(), 0)
	if op.OnCube() && in[1].DType.IsFloat() && in[1].DType.Size() == 2 && len(result.GetShape().GetSizes()) > 0 &&
		ge.InDescriptors.DType(int(result.GetDtype())) == tensor.Float32 {
		op.Result = tensor.Float32
	}
	if op.Type == "Assign" && r.cells[n.operands[0]].hasOpenShape() {
		op.Attrs["validate_shape"] = false
	}
	return op
}

// readLayouts follows GE: a convolution goes by its descriptors, a pool by its data_format,
// and other operators by their descriptors where they have no data_format.
func (n *node) readLayouts(op *ge.Op) {
	ports := ge.PrototypeOf(op.Type).Inputs
	layout := func(names ...string) string {
		slot := slices.IndexFunc(ports, func(p ge.Port) bool { return slices.Contains(names, p.Name) })
		return layoutOf(portAt(n.GetInputs(), slot))
	}
	images := layout("x", "out_backprop", "features")
	op.FilterLayout = layout("filter")
	if op.OnCube() || op.Attrs["data_format"] == nil && !strings.Contains(op.Type, "Pool") {
		op.Layout = images
	}
}
