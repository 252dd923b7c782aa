package aipp

import (
	"fmt"
	"slices"

	"github.com/belay/belay/internal/fault"
	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/internal/ops"
	"github.com/belay/belay/internal/program"
	"github.com/belay/belay/tensor"
)

// bound is a step and the geometry that suits it to its input.
type bound struct {
	step
	geometry
}

// bind returns the step of each input that has one, by the input's position.
func (c *Config) bind(inputs []program.Port) (map[int]bound, error) {
	names := make([]string, len(inputs))
	for i, port := range inputs {
		names[i] = port.Name
	}
	all := map[int]bound{}
	for i, s := range c.steps {
		at := int(s.GetRelatedInputRank())
		err := ir.Try(func() {
			if name := s.GetRelatedInputName(); name != "" {
				at = slices.Index(names, name)
				ir.Require(at >= 0, "related_input_name is %q, and the model's inputs are %q", name, names)
			}
			ir.Require(at < len(names), "related_input_rank is %d, and the model's inputs are %q", at, names)
			_, taken := all[at]
			ir.Require(!taken, "input %q has an aipp_op already", names[at])
		})
		if err != nil {
			return nil, fmt.Errorf("aipp_op %d: %w", i+1, err)
		}
		if err := ir.Try(func() { all[at] = bound{s, s.fit(inputs[at].Type, c.ChannelsLast)} }); err != nil {
			return nil, fmt.Errorf("aipp_op %d does not suit input %q: %w", i+1, names[at], err)
		}
	}
	return all, nil
}

// Inputs returns what a model's inputs are once AIPP stands before them.
func (c *Config) Inputs(inputs []program.Port) ([]program.Port, error) {
	all, err := c.bind(inputs)
	images := slices.Clone(inputs)
	for at, s := range all {
		images[at].Type, images[at].Encoding = s.imageType(s.geometry), s.GetInputFormat().String()
	}
	return images, err
}

// ModelIsChannelsLast reports whether the inputs that AIPP prepares are NHWC rather than NCHW.
func (c *Config) ModelIsChannelsLast(inputs []program.Port) (bool, error) {
	all, err := c.bind(inputs)
	layouts := map[bool]bool{}
	for _, s := range all {
		layouts[s.channelsLast] = true
	}
	if len(layouts) > 1 {
		return false,
			fault.Unsupported("AIPP prepares both NCHW and NHWC inputs, and atc takes one --input_format for all")
	}
	return layouts[true], err
}

// Prepend returns the core graph that takes images, prepares them, and runs g.
func (c *Config) Prepend(g *ir.Graph) (*ir.Graph, error) {
	inputs, _ := program.Ports(g)
	all, err := c.bind(inputs)
	if err != nil {
		return nil, err
	}
	return ir.Build(func(b *ir.Builder) {
		args := make([]*ir.Value, len(g.Inputs))
		for i, v := range g.Inputs {
			s, prepared := all[i]
			if !prepared {
				args[i] = b.Input(v.Name, v.Type)
				continue
			}
			b.Origin = ir.Origin{Name: v.Name, Type: "Aipp"}
			args[i] = s.prepare(b, b.Input(v.Name, s.imageType(s.geometry)), v.DType)
			b.Origin = ir.Origin{}
		}
		for i, v := range b.Inline(g, args, nil) {
			b.Output(g.OutputNames[i], v)
		}
	})
}

const channelAxis = 3

// prepare follows the hardware's order: swap, crop, colour conversion, normalisation, padding.
func (s bound) prepare(b *ir.Builder, x *ir.Value, dtype tensor.DType) *ir.Value {
	if s.subsampled() {
		x = upsample(b, x)
	}
	if order := s.channelOrder(); !slices.IsSorted(order) {
		x = b.Add(ops.Gather{Axis: channelAxis}, x, ir.Ints(order...))
	}
	h, w := s.height, s.width
	if s.GetCrop() {
		x = b.Add(ops.Slice{}, x, ir.Ints(h.start, w.start), ir.Ints(h.start+h.length, w.start+w.length), ir.Ints(1, 2))
	}
	if s.GetCscSwitch() {
		x = s.convertColours(b, take(b, x, channelAxis, 0, 3))
	}
	x = take(b, x, channelAxis, 0, s.channels)
	if dtype != tensor.Uint8 {
		x = s.normalise(b, x)
	}
	if s.GetPadding() {
		pads := ir.Ints(0, h.before, w.before, 0, 0, h.after, w.after, 0)
		x = b.Add(ops.Pad{}, x, pads, ops.Like(x, float64(s.GetPaddingValue())))
	}
	if !s.channelsLast {
		x = b.Add(ops.Transpose{Perm: []int{0, 3, 1, 2}}, x)
	}
	return ops.CastTo(b, x, dtype)
}

func take(b *ir.Builder, x *ir.Value, axis, start, end int) *ir.Value {
	return b.Add(ops.Slice{}, x, ir.Ints(start), ir.Ints(end), ir.Ints(axis))
}

// upsample turns NV12 into three channels, giving each pair of chroma samples to its four pixels.
func upsample(b *ir.Builder, x *ir.Value) *ir.Value {
	batch, width := ops.SizeOf(b, x, 0), ops.SizeOf(b, x, 2)
	pairs := b.Add(ops.Div, width, ir.Ints(2))
	reshape := func(v *ir.Value, sizes ...*ir.Value) *ir.Value {
		return b.Add(ops.Reshape{}, v, b.Add(ops.Concat{}, append([]*ir.Value{batch}, sizes...)...))
	}
	thirds := reshape(x, ir.Ints(3, -1))
	luma := reshape(take(b, thirds, 1, 0, 2), ir.Ints(-1, 2), pairs, ir.Ints(2, 1))
	chroma := reshape(take(b, thirds, 1, 2, 3), ir.Ints(-1, 1), pairs, ir.Ints(1, 2))
	chroma = b.Add(ops.Expand{}, chroma, ir.Ints(1, 1, 2, 1, 2, 1))
	return reshape(b.Add(ops.Concat{Axis: 5}, luma, chroma), ir.Ints(-1), width, ir.Ints(3))
}

// channelOrder returns where each channel comes from.
func (s step) channelOrder() []int {
	order := []int{0, 1, 2, 3}[:channels[s.GetInputFormat()]]
	if s.GetAxSwapSwitch() && len(order) == 4 {
		order = []int{1, 2, 3, 0}
	}
	switch swap := s.GetRbuvSwapSwitch(); {
	case swap && s.subsampled():
		order[1], order[2] = order[2], order[1]
	case swap && len(order) > 1:
		order[0], order[2] = order[2], order[0]
	}
	return order
}

// convertColours is matrix·(x - input_bias) >> 8 from YUV, and (matrix·x >> 8) + output_bias from RGB, kept
// within a byte.
func (s step) convertColours(b *ir.Builder, x *ir.Value) *ir.Value {
	const scale = 256
	vector := func(values []float64) *ir.Value { return ir.Const(tensor.FromFloats(tensor.Int32, values, 3)) }
	x = ops.CastTo(b, x, tensor.Int32)
	sum := b.Add(ops.Mul, vector(s.perChannel("output_bias_", 3)), ops.Like(x, scale))
	if s.subsampled() {
		x, sum = b.Add(ops.Sub, x, vector(s.perChannel("input_bias_", 3))), ops.Like(x, 0)
	}
	m := s.matrix()
	for c := range 3 {
		column := vector([]float64{m[c], m[3+c], m[6+c]})
		sum = b.Add(ops.Add, sum, b.Add(ops.Mul, take(b, x, channelAxis, c, c+1), column))
	}
	// Once the sum is clipped it is not negative, so the division rounds down as the shift does.
	sum = b.Add(ops.Clip{}, sum, ops.Like(x, 0), ops.Like(x, 256*scale-1))
	return ops.CastTo(b, b.Add(ops.Div, sum, ops.Like(x, scale)), tensor.Uint8)
}

// normalise is (x - mean - min) * var_reci, in float16 as its constants are.
func (s bound) normalise(b *ir.Builder, x *ir.Value) *ir.Value {
	vector := func(prefix string) *ir.Value {
		return ir.Const(tensor.FromFloats(tensor.Float16, s.perChannel(prefix, s.channels), s.channels))
	}
	x = b.Add(ops.Sub, ops.CastTo(b, x, tensor.Float16), vector("mean_chn_"))
	return b.Add(ops.Mul, b.Add(ops.Sub, x, vector("min_chn_")), vector("var_reci_chn_"))
}
