package air

import (
	"slices"

	"github.com/belay/belay/internal/air/airpb"
	"github.com/belay/belay/internal/fault"
	"github.com/belay/belay/internal/ge"
	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/tensor"
)

const (
	unknownSize = -1
	unknownRank = -2
	anyLayout   = "ND"
)

// newPort describes a tensor of type t.
func newPort(t ir.Type) *airpb.Port {
	number, known := ge.InDescriptors.Number(t.DType)
	if !known || t.Kind != ir.Tensor {
		ir.Abort(fault.Unsupported("a .air file cannot hold a value of type %v", t))
	}
	room := &struct {
		port  airpb.Port
		shape airpb.Shape
		sizes [4]int64
	}{}
	port, shape := &room.port, &room.shape
	port.Dtype, port.Shape, port.Layout, shape.Sizes = int32(number), shape, anyLayout, room.sizes[:0]
	if t.Unranked {
		shape.Sizes = []int64{unknownRank}
	}
	for _, d := range t.Shape {
		size, static := d.Int()
		if !static {
			size = unknownSize
		}
		shape.Sizes = append(shape.Sizes, int64(size))
	}
	return port
}

// unfed marks the port of an optional input that is not connected.
var unfed = newAttribute("_is_unfed_optional", 1)

// symbolsOf returns the name of each size of t, or "" where it is not a plain name.
func symbolsOf(t ir.Type) []string {
	symbols := make([]string, len(t.Shape))
	for i, d := range t.Shape {
		if ir.Symbol(d.String()) == d {
			symbols[i] = d.String()
		}
	}
	return symbols
}

// typeOf returns the type that a port describes.
func typeOf(port *airpb.Port) ir.Type {
	ir.Require(port.GetDtype() != 0, "its tensor descriptor gives no element type")
	dtype := ge.InDescriptors.DType(int(port.GetDtype()))
	if dtype == tensor.Undefined {
		ir.Abort(fault.Unsupported("element type number %d is not supported", port.GetDtype()))
	}
	sizes := port.GetShape().GetSizes()
	if slices.Equal(sizes, []int64{unknownRank}) {
		return ir.UnrankedType(dtype)
	}
	symbols := attribute[[]string](port.GetAttributes(), symbolsKey)
	shape := ir.UnknownShape(len(sizes))
	for i, size := range sizes {
		ir.Require(size >= unknownSize, "shape %v has a negative size", sizes)
		if size != unknownSize {
			shape[i] = ir.Fixed(int(size))
		} else if i < len(symbols) && symbols[i] != "" {
			shape[i] = ir.Symbol(symbols[i])
		}
	}
	return ir.TensorType(dtype, shape)
}

// layouts are those in which a graph may be written, by their numbers in ge::Format. GE chooses the blocked ones.
var layouts = map[int]string{0: "NCHW", 1: "NHWC", 2: "", 16: "HWCN", 27: "NDHWC", 30: "NCDHW", 31: "DHWCN"}

// layoutOf returns the order of a port's axes, or "" if it gives none.
func layoutOf(port *airpb.Port) string {
	layout := port.GetLayout()
	if number, overridden := lookup(port.GetAttributes(), "format_for_int").(int); overridden {
		if plain, ok := layouts[number]; ok {
			return plain
		}
	}
	if layout == "" || layout == anyLayout || layout == "RESERVED" || layout == "FORMAT_RESERVED" {
		return ""
	}
	for _, plain := range layouts {
		if layout == plain {
			return layout
		}
	}
	ir.Abort(fault.Unsupported("layout %q is not supported: belay reads graphs as they are before atc compiles them",
		layout))
	return ""
}

// portAt returns ports[i], or nil, which describes nothing.
func portAt(ports []*airpb.Port, i int) *airpb.Port {
	if 0 <= i && i < len(ports) {
		return ports[i]
	}
	return nil
}
