package feed

import (
	"bytes"
	"cmp"
	"image"
	"image/color"
	_ "image/jpeg" // for image.Decode
	_ "image/png"
	"slices"
	"strings"

	"golang.org/x/image/draw"

	"github.com/belay/belay/internal/fault"
	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/internal/program"
	"github.com/belay/belay/tensor"
)

// ImageOptions say how a PNG or JPEG file becomes a tensor. What is left zero follows from the input's type.
type ImageOptions struct {
	Width, Height int    // that the image is stretched to
	Layout        string // one of Layouts
	Channels      string // one of ChannelOrders
	// An element is (pixel - Mean) * Scale, for a pixel from 0 to 255. Each has one value, or one for each channel.
	Mean, Scale []float64
}

// The values of ImageOptions.Layout and ImageOptions.Channels. The batch axis may be missing from an input.
var (
	Layouts       = []string{"nchw", "nhwc"}
	ChannelOrders = []string{"rgb", "bgr", "gray", "rgba", "bgra", "argb", "abgr", "nv12", "nv21"}
)

// maxPixels bounds an image, since a small file can claim any size.
const maxPixels = 1 << 27

func (o ImageOptions) decode(data []byte, port program.Port) (*tensor.Tensor, error) {
	config, _, err := image.DecodeConfig(bytes.NewReader(data))
	if err != nil {
		return nil, fault.Invalid("not a PNG or JPEG image: %v", err)
	}
	if o, err = o.settle(port, config); err != nil {
		return nil, err
	}
	for _, size := range [][2]int{{config.Width, config.Height}, {o.Width, o.Height}} {
		if size[0] < 1 || size[1] < 1 || size[0] > maxPixels/size[1] {
			return nil, fault.Unsupported("an image of %dx%d is empty, or past the limit of %d pixels",
				size[0], size[1], maxPixels)
		}
	}
	picture, _, err := image.Decode(bytes.NewReader(data))
	if err != nil {
		return nil, fault.Invalid("the image is damaged: %v", err)
	}
	resized := image.NewNRGBA(image.Rect(0, 0, o.Width, o.Height))
	if resized.Rect.Size() == picture.Bounds().Size() {
		draw.Draw(resized, resized.Rect, picture, picture.Bounds().Min, draw.Src)
	} else {
		draw.BiLinear.Scale(resized, resized.Rect, picture, picture.Bounds(), draw.Src, nil)
	}
	return o.tensorOf(resized, port)
}

func (o ImageOptions) subsampled() bool { return strings.HasPrefix(o.Channels, "nv") }

// settle fills in what the options leave open, from the port and else from the file.
func (o ImageOptions) settle(port program.Port, file image.Config) (ImageOptions, error) {
	t := port.Type
	if t.Unranked {
		t = ir.TensorType(t.DType, ir.UnknownShape(4))
	}
	if port.Type.Kind != ir.Tensor || t.Rank() != 3 && t.Rank() != 4 || !t.DType.IsFloat() && !t.DType.IsInteger() {
		return o, fault.Invalid("%q is %v, which is no image: want three or four axes of numbers", port.Name, port.Type)
	}
	size := func(axis int) int {
		if n, static := t.Dim(axis).Int(); static {
			return n
		}
		return 0
	}
	isChannels := func(axis int) bool { return slices.Contains([]int{1, 3, 4}, size(axis)) }
	if o.Layout == "" && (port.Encoding != "" || isChannels(-1) && !isChannels(-3)) {
		o.Layout = "nhwc"
	}
	channels, height, width := size(-3), size(-2), size(-1)
	if o.Layout == "nhwc" {
		height, width, channels = size(-3), size(-2), size(-1)
	}
	o.Channels = cmp.Or(o.Channels, map[string]string{"YUV420SP_U8": "nv12", "XRGB8888_U8": "argb"}[port.Encoding],
		map[int]string{1: "gray", 4: "rgba"}[channels], "rgb")
	if o.subsampled() {
		height = height / 3 * 2
	}
	o.Width, o.Height = cmp.Or(o.Width, width, file.Width), cmp.Or(o.Height, height, file.Height)
	if o.subsampled() && (o.Width|o.Height)&1 != 0 {
		return o, fault.Invalid("%s needs an even width and height, not %dx%d: give --image-size",
			o.Channels, o.Width, o.Height)
	}
	return o, nil
}

// pixels returns the bytes of an image in the options' order of channels, and their shape.
func (o ImageOptions) pixels(picture *image.NRGBA) (data []byte, height, channels int) {
	if o.subsampled() {
		return semiPlanar(picture, o.Channels == "nv21"), o.Height / 2 * 3, 1
	}
	for pixel := range slices.Chunk(picture.Pix, 4) {
		if o.Channels == "gray" {
			luma, _, _ := color.RGBToYCbCr(pixel[0], pixel[1], pixel[2])
			data = append(data, luma)
			continue
		}
		for _, letter := range o.Channels {
			data = append(data, pixel[strings.IndexRune("rgba", letter)])
		}
	}
	return data, o.Height, len(data) / o.Height / o.Width
}

// semiPlanar returns the luma of each pixel, and then the mean chroma of each four, in JPEG's full range.
func semiPlanar(picture *image.NRGBA, redFirst bool) []byte {
	width, height := picture.Rect.Dx(), picture.Rect.Dy()
	data, sums := make([]byte, 0, width*height/2*3), make([]int, width*height/2)
	for y := range height {
		for x := range width {
			c := picture.NRGBAAt(x, y)
			luma, first, second := color.RGBToYCbCr(c.R, c.G, c.B)
			if redFirst {
				first, second = second, first
			}
			pair := sums[y/2*width+x&^1:]
			data, pair[0], pair[1] = append(data, luma), pair[0]+int(first), pair[1]+int(second)
		}
	}
	for _, sum := range sums {
		data = append(data, byte((sum+2)/4))
	}
	return data
}

func (o ImageOptions) tensorOf(picture *image.NRGBA, port program.Port) (*tensor.Tensor, error) {
	data, height, channels := o.pixels(picture)
	for _, values := range [][]float64{o.Mean, o.Scale} {
		switch {
		case len(values) > 1 && len(values) != channels:
			return nil, fault.Invalid("the mean or the scale has %d values, want one or %d", len(values), channels)
		case values != nil && !port.Type.DType.IsFloat():
			return nil, fault.Invalid("a mean and a scale are for floats, and %q is %v", port.Name, port.Type)
		}
	}
	if port.Type.DType.IsInteger() && port.Type.DType.Bits() <= 8 && port.Type.DType != tensor.Uint8 {
		return nil, fault.Invalid("%q is %v, which cannot hold pixels from 0 to 255", port.Name, port.Type)
	}
	values := make([]float64, len(data))
	for i, pixel := range data {
		c, at := i%channels, i
		if o.Layout != "nhwc" {
			at = c*height*o.Width + i/channels
		}
		values[at] = (float64(pixel) - perChannel(o.Mean, c, 0)) * perChannel(o.Scale, c, 1)
	}
	shape := []int{1, channels, height, o.Width}
	if o.Layout == "nhwc" {
		shape = []int{1, height, o.Width, channels}
	}
	if port.Type.Rank() == 3 {
		shape = shape[1:]
	}
	return tensor.FromFloats(port.Type.DType, values, shape...), nil
}

func perChannel(values []float64, channel int, absent float64) float64 {
	if len(values) == 0 {
		return absent
	}
	return values[channel%len(values)]
}
