package ge

import (
	"cmp"
	"maps"
	"reflect"
	"slices"

	"github.com/belay/belay/internal/fault"
	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/internal/ops"
	"github.com/belay/belay/tensor"
)

// call is an operator while it is being stated. It notes what the meaning reads, so that an operand or an
// attribute that belay does not act on is refused rather than dropped.
type call struct {
	*ir.Builder
	op        Op
	prototype *Prototype
	operands  []*ir.Value
	read      []string // ports and attributes
	room      [6]string
}

// inert are the attributes that cannot change a correct graph's results.
var inert = []string{"N", "use_locking", "validate_indices", "negative_index_support", "resize_original_type"}

func newCall(b *ir.Builder, op Op, operands []*ir.Value) *call {
	c := &call{Builder: b, op: op, prototype: PrototypeOf(op.Type), operands: operands}
	c.read = c.room[:0]
	slots := c.prototype.Inputs.Spread(len(operands))
	ir.Require(len(operands) <= len(slots), "%d operands, want at most %d", len(operands), len(slots))
	for slot, i := range slots {
		if port := &c.prototype.Inputs[i]; !port.Optional && (slot >= len(operands) || operands[slot] == nil) {
			ir.Abort(fault.Invalid("input %s is not connected", port.Name))
		}
	}
	return c
}

// allowFor notes ports and attributes that the meaning has acted on, or has no need of.
func (c *call) allowFor(names ...string) {
	for _, name := range names {
		if !slices.Contains(c.read, name) {
			c.read = append(c.read, name)
		}
	}
}

func (c *call) refuseUnread() {
	for _, port := range c.prototype.Inputs {
		if !slices.Contains(c.read, port.Name) && c.on(port.Name) != nil {
			c.refuse("the input %s", port.Name)
		}
	}
	names := slices.AppendSeq(make([]string, 0, 8), maps.Keys(c.op.Attrs))
	slices.Sort(names)
	for _, name := range names {
		value := c.op.Attr(name)
		if !slices.Contains(c.read, name) && !slices.Contains(inert, name) &&
			!reflect.DeepEqual(value, c.prototype.Attribute(name).Default) {
			c.refuse("%s = %v", name, value)
		}
	}
}

// refuse aborts on a form of the operator that is valid in GE.
func (c *call) refuse(format string, args ...any) {
	ir.Abort(fault.Unsupported("belay cannot simulate %s with "+format, append([]any{c.op.Type}, args...)...))
}

// support refuses the form unless ok.
func (c *call) support(ok bool, format string, args ...any) {
	if !ok {
		c.refuse(format, args...)
	}
}

// on returns the operands on a port, or nil.
func (c *call) on(port string) []*ir.Value {
	first := 0
	for _, p := range c.prototype.Inputs {
		end := min(first+c.prototype.Inputs.slots(p, len(c.operands)), len(c.operands))
		if p.Name == port && first < end && c.operands[first] != nil {
			return c.operands[first:end:end]
		}
		first = end
	}
	return nil
}

// all returns the operands on a repeated port, of which there is at least one.
func (c *call) all(port string) []*ir.Value {
	c.allowFor(port)
	operands := c.on(port)
	ir.Require(operands != nil, "input %s is not connected", port)
	return slices.Clone(operands)
}

// in returns the operand on a port, or nil. A "D" twin has an attribute of that name instead,
// which is returned as a constant.
func (c *call) in(name string) *ir.Value {
	if operands := c.on(name); operands != nil {
		c.allowFor(name)
		return operands[0]
	}
	if c.prototype.Attribute(name) == nil {
		return nil
	}
	switch value := c.attr(name).(type) {
	case int:
		return ir.Int(value)
	case [][]int:
		return ir.Ints(slices.Concat(value...)...)
	default:
		return ir.Ints(c.ints(name)...)
	}
}

// at returns the operand on the prototype's port i, for operators that differ only in their ports' names.
func (c *call) at(i int) *ir.Value { return c.in(c.prototype.Inputs[i].Name) }

// x returns the first operand.
func (c *call) x() *ir.Value { return c.at(0) }

func (c *call) has(attribute string) bool { return c.prototype.Attribute(attribute) != nil }

func (c *call) attr(name string) any {
	c.allowFor(name)
	return c.op.Attr(name)
}

// attrOr returns an attribute, or otherwise for an operator that has none of that name.
func attrOr[T any](c *call, name string, otherwise T) T {
	if !c.has(name) {
		return otherwise
	}
	return c.attr(name).(T)
}

func (c *call) int(name string) int       { return attrOr(c, name, 0) }
func (c *call) ints(name string) []int    { return attrOr[[]int](c, name, nil) }
func (c *call) float(name string) float32 { return attrOr[float32](c, name, 0) }
func (c *call) flag(name string) bool     { return attrOr(c, name, false) }
func (c *call) text(name string) string   { return attrOr(c, name, "") }

// dtype returns an attribute that names an element type, whether as a Type or as an Int.
func (c *call) dtype(name string) tensor.DType {
	value := c.attr(name)
	if number, ok := value.(int); ok {
		c.support(InAttributes.DType(number) != tensor.Undefined, "%s = %d", name, number)
		return InAttributes.DType(number)
	}
	return value.(tensor.DType)
}

// choice returns what a string attribute selects.
func choice[T any](c *call, name string, choices map[string]T) T {
	chosen, ok := choices[c.text(name)]
	ir.Require(ok, "attribute %s is %q, want one of %q", name, c.text(name), slices.Sorted(maps.Keys(choices)))
	return chosen
}

// known returns the elements of an integer operand that must be a constant.
func (c *call) known(name string) []int {
	values, ok := c.in(name).Ints()
	c.support(ok, "a %s that is not an integer constant", name)
	return values
}

// axis returns a constant operand, or an attribute, that names one axis.
func (c *call) axis(name string) ops.Axis {
	values := c.known(name)
	ir.Require(len(values) == 1, "%s is %v, want one axis", name, values)
	return ops.Axis(values[0])
}

func (c *call) rank(x *ir.Value) int {
	c.support(!x.Unranked, "an operand of unknown rank")
	return x.Rank()
}

func (c *call) cast(x *ir.Value, dtype tensor.DType) *ir.Value {
	return ops.CastTo(c.Builder, x, dtype)
}
func (c *call) widen(x *ir.Value) *ir.Value          { return ops.Widen(c.Builder, x) }
func (c *call) size(x *ir.Value, axis int) *ir.Value { return ops.SizeOf(c.Builder, x, axis) }
func (c *call) join(vectors ...*ir.Value) *ir.Value  { return c.Add(ops.Concat{}, vectors...) }

// narrow rounds a result to the type of the first operand.
func (c *call) narrow(y *ir.Value) *ir.Value { return c.cast(y, c.x().DType) }

// vector returns an integer operand as an int64 vector.
func (c *call) vector(v *ir.Value) *ir.Value {
	ir.Require(v.DType.IsInteger(), "an operand is %v, want integers", v.Type)
	if values, constant := v.Ints(); constant {
		return ir.Ints(values...)
	}
	if v = c.cast(v, tensor.Int64); v.Rank() == 1 {
		return v
	}
	return c.Add(ops.Reshape{}, v, ir.Ints(-1))
}

// with applies a binary operator to x and a number, unless the number is the operator's identity.
func (c *call) with(x *ir.Value, op ops.Binary, number float32) *ir.Value {
	if number == 1 && (op == ops.Mul || op == ops.Pow) || number == 0 && op == ops.Add {
		return x
	}
	return c.Add(op, x, ops.Like(x, float64(number)))
}

// layout returns the order of the axes of the operator's images.
func (c *call) layout() string {
	c.allowFor("data_format")
	images, _ := c.op.Layouts()
	return images
}

// onImages are the operators without a data_format for which the order of the axes matters.
var onImages = []string{
	"Resize", "ResizeNearestNeighborV2", "ResizeNearestNeighborV2D", "ResizeBilinearV2", "ResizeBilinearV2D",
	"BNInfer", "LRN", "PRelu", "ROIAlign", "GlobalAveragePool", "AscendDequant",
}

// Layouts returns the order of the axes of the operator's images and of its filter, or "" if it has no images.
func (op Op) Layouts() (images, filter string) {
	switch {
	case PrototypeOf(op.Type).Attribute("data_format") != nil:
		images = cmp.Or(op.Layout, op.Attr("data_format").(string))
	case slices.Contains(onImages, op.Type):
		images = cmp.Or(op.Layout, "NCHW")
	}
	return images, cmp.Or(op.FilterLayout, map[string]string{"NHWC": "HWCN", "NDHWC": "DHWCN"}[images], images)
}

// Counting returns op with the attribute N set, if it has one, for the given number of operands.
func (op Op) Counting(operands int) Op {
	p := PrototypeOf(op.Type)
	if p.Attribute("N") != nil {
		attrs := Attrs{}
		maps.Copy(attrs, op.Attrs)
		attrs["N"] = operands - len(p.Inputs) + 1
		op.Attrs = attrs
	}
	return op
}
