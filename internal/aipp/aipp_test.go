package aipp_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/belay/belay/cpu_fallback"
	"github.com/belay/belay/internal/aipp"
	"github.com/belay/belay/internal/fault"
	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/internal/irtest"
	"github.com/belay/belay/tensor"
)

func static(fields string) string { return "aipp_op { aipp_mode: static " + fields + " }" }

// prepend puts AIPP before a graph that returns its input, of the given type.
func prepend(t testing.TB, text, input string) (*ir.Graph, error) {
	config, err := aipp.Parse(text)
	if err != nil {
		return nil, err
	}
	return config.Prepend(irtest.Parse(t, fmt.Sprintf(`graph(%%x: %s) { return "y": %%x }`, input)))
}

func run(t testing.TB, g *ir.Graph, image *tensor.Tensor) []float64 {
	t.Helper()
	engine, err := cpu_fallback.New(g, cpu_fallback.Options{Threads: 1})
	if err != nil {
		t.Fatal(err)
	}
	defer engine.Close()
	results, err := engine.Run(t.Context(), []tensor.Value{image})
	if err != nil {
		t.Fatal(err)
	}
	y := results[0].(*tensor.Tensor)
	values := make([]float64, y.Len())
	for i := range values {
		values[i] = y.Float(i)
	}
	return values
}

func TestSteps(t *testing.T) {
	rgb := tensor.Of([]uint8{10, 20, 30, 40, 50, 60}, 1, 1, 2, 3)
	xrgb := tensor.Of([]uint8{1, 2, 3, 4, 5, 6, 7, 8}, 1, 1, 2, 4)
	nv12 := tensor.Of([]uint8{16, 81, 145, 235, 90, 240}, 1, 3, 2, 1)
	for _, c := range []struct {
		name, fields, input string
		image               *tensor.Tensor
		want                []float64
	}{
		{"to planes", "input_format: RGB888_U8", "float32[1,3,1,2]", rgb, []float64{10, 40, 20, 50, 30, 60}},
		{"open sizes", "input_format: RGB888_U8", "float32[n,3,h,w]", rgb, []float64{10, 40, 20, 50, 30, 60}},
		{"red and blue swapped before the means", "input_format: RGB888_U8 rbuv_swap_switch: true mean_chn_0: 100",
			"float16[1,3,1,2]", rgb, []float64{-70, -40, 20, 50, 10, 40}},
		{"normalised", "input_format: RGB888_U8 mean_chn_1: 4 min_chn_1: 0.5 var_reci_chn_1: 0.25 var_reci_chn_2: -2",
			"float32[1,3,1,2]", rgb, []float64{10, 40, 3.875, 11.375, -60, -120}},
		// 0.1 is 1638/16384 in float16; ten times that rounds to 1, and forty times to 4.
		{"in float16", "input_format: RGB888_U8 var_reci_chn_0: 0.1", "float32[1,1,1,2]", rgb, []float64{1, 4}},
		{"bytes are not normalised", "input_format: RGB888_U8 mean_chn_0: 5", "uint8[1,1,1,2]", rgb, []float64{10, 40}},
		{"cropped to the model's size", "input_format: RGB888_U8 src_image_size_w: 2 src_image_size_h: 1 crop: true " +
			"load_start_pos_w: 1", "float32[1,3,1,1]", rgb, []float64{40, 50, 60}},
		{"padded last", "input_format: RGB888_U8 src_image_size_w: 2 src_image_size_h: 1 mean_chn_0: 1 padding: true " +
			"left_padding_size: 1 bottom_padding_size: 1 padding_value: 7", "float32[1,1,2,3]",
			rgb, []float64{7, 9, 39, 7, 7, 7}},
		{"sizes count only when switched on", "input_format: RGB888_U8 crop_size_w: 1 left_padding_size: 3",
			"float32[1,1,1,2]", rgb, []float64{10, 40}},
		{"a model in NHWC", "input_format: YUV400_U8", "float32[1,6,1,1]", rgb.Reshape(1, 6, 1, 1),
			[]float64{10, 20, 30, 40, 50, 60}},
		{"NHWC, as too many channels rule out NCHW", "input_format: RGB888_U8", "float32[1,4,1,1]", tensor.Of(
			[]uint8{1, 0, 0, 2, 0, 0, 3, 0, 0, 4, 0, 0}, 1, 4, 1, 3), []float64{1, 2, 3, 4}},
		{"RGBX", "input_format: XRGB8888_U8", "float32[1,3,1,2]", xrgb, []float64{1, 5, 2, 6, 3, 7}},
		{"XBGR", "input_format: XRGB8888_U8 ax_swap_switch: true rbuv_swap_switch: true",
			"float32[1,3,1,2]", xrgb, []float64{4, 8, 3, 7, 2, 6}},
		{"NV21", "input_format: YUV420SP_U8 rbuv_swap_switch: true", "float32[1,3,?,?]", nv12,
			[]float64{16, 81, 145, 235, 240, 240, 240, 240, 90, 90, 90, 90}},
		// (81, 90, 240) is BT.601's red: B = (298*65 - 516*38) >> 8 = -1, G = (19370 + 3800 - 23296) >> 8 =
		// -1, R = 254.
		{"the default matrix gives BGR", "input_format: YUV420SP_U8 csc_switch: true", "float32[1,3,2,2]", nv12,
			[]float64{0, 0, 73, 178, 0, 0, 74, 178, 178, 254, 255, 255}},
		// Y = (660 + 2580 + 750 >> 8) + 16, U = (-380 - 1480 + 3360 >> 8) + 128, V = (1120 - 1880 - 540 >> 8) + 128.
		{"the default matrix from RGB", "input_format: RGB888_U8 csc_switch: true", "float32[1,3,1,2]", rgb,
			[]float64{31, 57, 133, 133, 122, 122}},
	} {
		t.Run(c.name, func(t *testing.T) {
			g, err := prepend(t, static(c.fields), c.input)
			if err != nil {
				t.Fatal(err)
			}
			if got := run(t, g, c.image); !slices.Equal(got, c.want) {
				t.Errorf("got %v, want %v", got, c.want)
			}
		})
	}
}

func TestCroppedNV12FollowsThePublishedFormula(t *testing.T) {
	const batch, height, width, top, left, rows, columns = 2, 12, 10, 2, 4, 7, 5
	matrix := [3][3]int{{256, 0, 359}, {256, -88, -183}, {256, 454, 0}}
	fields := fmt.Sprintf("input_format: YUV420SP_U8 csc_switch: true input_bias_0: 0 src_image_size_h: %d "+
		"src_image_size_w: %d crop: true load_start_pos_h: %d load_start_pos_w: %d", height, width, top, left)
	for i := range 9 {
		fields += fmt.Sprintf(" matrix_r%dc%d: %d", i/3, i%3, matrix[i/3][i%3])
	}
	g, err := prepend(t, static(fields), fmt.Sprintf("float32[n,3,%d,%d]", rows, columns))
	if err != nil {
		t.Fatal(err)
	}
	data := make([]byte, batch*height*width*3/2)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	var want []float64
	for image := range slices.Chunk(data, len(data)/batch) {
		for _, m := range matrix {
			for i := range rows * columns {
				y, x := top+i/columns, left+i%columns
				chroma := image[(height+y/2)*width+x/2*2:]
				sum := m[0]*int(image[y*width+x]) + m[1]*(int(chroma[0])-128) + m[2]*(int(chroma[1])-128)
				want = append(want, float64(min(max(sum>>8, 0), 255)))
			}
		}
	}
	if got := run(t, g, tensor.Of(data, batch, height*3/2, width, 1)); !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

var refusals = []struct {
	text string
	kind error
	want string
}{
	{"", fault.ErrInvalid, "no aipp_op"},
	{"aipp_op {\n croop: true }", fault.ErrInvalid, "line 2:2): unknown field: croop"},
	{"aipp_op { aipp_mode: dynamic max_src_image_size: 100 }", fault.ErrUnsupported, "dynamic AIPP"},
	{"aipp_op { input_format: RGB888_U8 }", fault.ErrInvalid, "aipp_mode"},
	{static(""), fault.ErrInvalid, "input_format"},
	{static("input_format: RAW10"), fault.ErrUnsupported, "RAW10"},
	{static("input_format: RGB888_U8 resize: true"), fault.ErrUnsupported, "resize"},
	{static("input_format: RGB888_U8 mean_chn_2: 256"), fault.ErrInvalid, "mean_chn_2"},
	{static("input_format: RGB888_U8 var_reci_chn_0: nan"), fault.ErrInvalid, "var_reci_chn_0"},
	{static("input_format: RGB888_U8 crop: true"), fault.ErrInvalid, "src_image_size_w"},
	{static("input_format: RGB888_U8 src_image_size_w: 9"), fault.ErrInvalid, "does not resize"},
	{static("input_format: RGB888_U8 src_image_size_w: 9 src_image_size_h: 9 crop: true load_start_pos_h: 2"),
		fault.ErrInvalid, "load_start_pos_h 2 does not fit src_image_size_h 9"},
	{static("input_format: YUV420SP_U8 src_image_size_w: 9 src_image_size_h: 8 crop: true"), fault.ErrInvalid, "even"},
	{static("input_format: YUV400_U8"), fault.ErrInvalid, "1 channels"},
	{static("input_format: RGB888_U8 related_input_rank: 1"), fault.ErrInvalid, "related_input_rank is 1"},
	{static("input_format: RGB888_U8") + static("input_format: RGB888_U8"), fault.ErrInvalid, "already"},
}

func TestRefusals(t *testing.T) {
	for _, c := range refusals {
		if _, err := prepend(t, c.text, "float32[1,3,8,8]"); !errors.Is(err, c.kind) ||
			!strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %v with %q", c.text, err, c.kind, c.want)
		}
	}
}

func FuzzConfig(f *testing.F) {
	for _, c := range refusals {
		f.Add(c.text)
	}
	f.Add(static("input_format: YUV420SP_U8 csc_switch: true src_image_size_w: 10 src_image_size_h: 6 crop: true " +
		"crop_size_w: 6 crop_size_h: 6 padding: true top_padding_size: 2 right_padding_size: 2 min_chn_0: 1.5"))
	f.Fuzz(func(t *testing.T, text string) {
		g, err := prepend(t, text, "float32[1,3,8,8]")
		if errors.Is(err, fault.ErrInvalid) || errors.Is(err, fault.ErrUnsupported) {
			return
		} else if err != nil {
			t.Fatal(err)
		}
		shape, _ := g.Inputs[0].Static()
		if got := run(t, g, tensor.New(tensor.Uint8, shape...)); len(got) != 3*8*8 {
			t.Errorf("the model is given %d elements", len(got))
		}
	})
}
