package aipp

import (
	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/tensor"
)

// span is what becomes of the height or the width of an image.
type span struct {
	source        ir.Dim
	start, length int // of the crop; the length is 0 where there is none
	before, after int // the padding
}

// geometry is how an image comes to have the shape of a model's input.
type geometry struct {
	batch         ir.Dim
	height, width span
	channels      int // that the model takes
	channelsLast  bool
}

// fit returns the geometry that gives an input of type t, and aborts if there is none.
func (s step) fit(t ir.Type, preferChannelsLast bool) geometry {
	ir.Require(t.Kind == ir.Tensor && t.Rank() == 4 && (t.DType.IsFloat() || t.DType == tensor.Uint8),
		"it is %v, want an image: four axes, of floats or uint8", t)
	available := channels[s.GetInputFormat()]
	if s.GetCscSwitch() {
		available = 3
	}
	channelsAt := func(axis int) int {
		if n, _ := t.Dim(axis).Int(); t.Dim(axis).Static() && n <= available {
			return n
		}
		return 0
	}
	g, height, width := geometry{batch: t.Dim(0), channels: channelsAt(1)}, t.Dim(2), t.Dim(3)
	if last := channelsAt(3); last > 0 && (preferChannelsLast || g.channels == 0) {
		g.channels, g.channelsLast, height, width = last, true, t.Dim(1), t.Dim(2)
	}
	ir.Require(g.channels > 0,
		"it is %v, want NCHW or NHWC with at most the %d channels that %v gives", t, available, s.GetInputFormat())
	g.height = s.span(height, "h", "top", "bottom")
	g.width = s.span(width, "w", "left", "right")
	return g
}

// span works out one axis from the fields that end in its letter, given the size that the model wants.
func (s step) span(wanted ir.Dim, letter, front, back string) span {
	field := func(prefix string) int { return int(s.number(prefix + letter)) }
	var sp span
	if s.GetPadding() {
		sp.before, sp.after = int(s.number(front+"_padding_size")), int(s.number(back+"_padding_size"))
	}
	size, static := wanted.Int()
	source := field("src_image_size_")
	if !static {
		ir.Require(source == 0, "its size is open, so src_image_size_%s must be 0, with no crop and no padding; "+
			"or give the input's shape", letter)
		return span{source: ir.Unknown}
	}
	if source == 0 {
		source = size
	}
	ir.Require(!s.subsampled() || source%2 == 0, "src_image_size_%s is %d, and YUV420SP_U8 needs an even one",
		letter, source)
	kept := source
	if s.GetCrop() {
		if sp.start, sp.length = field("load_start_pos_"), field("crop_size_"); sp.length == 0 {
			sp.length = size - sp.before - sp.after
		}
		ir.Require(sp.length > 0 && sp.start+sp.length <= source,
			"a crop of %d from load_start_pos_%s %d does not fit src_image_size_%[2]s %[4]d",
			sp.length, letter, sp.start, source)
		kept = sp.length
	}
	ir.Require(sp.before+kept+sp.after == size,
		"src_image_size_%s %d comes to %d after crop and padding, and the model wants %d; AIPP does not resize",
		letter, source, sp.before+kept+sp.after, size)
	sp.source = ir.Fixed(source)
	return sp
}

// imageType returns the type of the images. Those in YUV420SP are one plane, half as high again as the picture.
func (s step) imageType(g geometry) ir.Type {
	shape := ir.Shape{g.batch, g.height.source, g.width.source, ir.Fixed(channels[s.GetInputFormat()])}
	if s.subsampled() {
		shape[1], shape[3] = shape[1].Mul(ir.Fixed(3)).Div(ir.Fixed(2)), ir.Fixed(1)
	}
	return ir.TensorType(tensor.Uint8, shape)
}
