package feed_test

import (
	"bytes"
	"image"
	"image/color"
	"image/png"
	"os"
	"strings"
	"testing"

	"github.com/belay/belay/internal/feed"
	"github.com/belay/belay/internal/program"
	"github.com/belay/belay/tensor"
)

func port(t testing.TB, name, text string) program.Port {
	t.Helper()
	p := program.Port{Name: name}
	text, p.Encoding, _ = strings.Cut(text, " ")
	if err := p.Type.UnmarshalText([]byte(text)); err != nil {
		t.Fatal(err)
	}
	return p
}

// read binds a file to the one input of a model, which has the given type.
func read(t *testing.T, name string, content []byte, input string, o feed.ImageOptions) (*tensor.Tensor, error) {
	t.Helper()
	path := t.TempDir() + "/" + name
	if err := os.WriteFile(path, content, 0o666); err != nil {
		t.Fatal(err)
	}
	f := feed.New([]program.Port{port(t, "x", input)}, nil)
	f.Images = o
	err := f.AddFiles([]string{path})
	got, _ := f.Values["x"].(*tensor.Tensor)
	return got, err
}

// flag is a 2x2 picture: red and green above blue and white.
func flag(t testing.TB, on uint8) []byte {
	picture := image.NewNRGBA(image.Rect(0, 0, 2, 2))
	for i, c := range []color.NRGBA{{on, 0, 0, 255}, {0, on, 0, 255}, {0, 0, on, 255}, {on, on, on, 255}} {
		picture.SetNRGBA(i%2, i/2, c)
	}
	var file bytes.Buffer
	if err := png.Encode(&file, picture); err != nil {
		t.Fatal(err)
	}
	return file.Bytes()
}

func TestImages(t *testing.T) {
	for _, c := range []struct {
		input   string
		options feed.ImageOptions
		want    *tensor.Tensor
	}{
		{"float32[n,3,h,w]", feed.ImageOptions{Scale: []float64{1. / 255}},
			tensor.Of([]float32{1, 0, 0, 1, 0, 1, 0, 1, 0, 0, 1, 1}, 1, 3, 2, 2)},
		{"float32[2,2,3]", feed.ImageOptions{Channels: "bgr", Mean: []float64{1, 2, 3}},
			tensor.Of([]float32{-1, -2, 252, -1, 253, -3, 254, -2, -3, 254, 253, 252}, 2, 2, 3)},
		// JPEG's luma is 0.299 R + 0.587 G + 0.114 B.
		{"uint8[1,1,2,2]", feed.ImageOptions{}, tensor.Of([]uint8{76, 150, 29, 255}, 1, 1, 2, 2)},
		{"uint8[1,3,2,1] YUV420SP_U8", feed.ImageOptions{}, tensor.Of([]uint8{76, 150, 29, 255, 128, 128}, 1, 3, 2, 1)},
	} {
		if got, err := read(t, "a.PNG", flag(t, 255), c.input, c.options); err != nil || !got.Equal(c.want) {
			t.Errorf("%s: got %v %v (%v), want %v", c.input, got, got.Bytes(), err, c.want.Bytes())
		}
	}
}

func TestShrinkingAverages(t *testing.T) {
	got, err := read(t, "a.png", flag(t, 200), "uint8[1,1,1,4] XRGB8888_U8", feed.ImageOptions{})
	if want := tensor.Of([]uint8{255, 100, 100, 100}, 1, 1, 1, 4); err != nil || !got.Equal(want) {
		t.Errorf("to the input's size: got %v, %v", got, err)
	}
	got, err = read(t, "a.png", flag(t, 200), "int32[*]", feed.ImageOptions{Width: 1, Height: 1, Layout: "nhwc"})
	if want := tensor.Of([]int32{100, 100, 100}, 1, 1, 1, 3); err != nil || !got.Equal(want) {
		t.Errorf("to a chosen size: got %v, %v", got, err)
	}
}

func TestRawBytesSettleOneOpenSize(t *testing.T) {
	want := tensor.Of([]int16{1, 2, 3, 4, 5, 6}, 3, 2)
	if got, err := read(t, "x.bin", want.Bytes(), "int16[n,2]", feed.ImageOptions{}); err != nil || !got.Equal(want) {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestRefusals(t *testing.T) {
	for _, c := range []struct {
		name        string
		content     []byte
		input, want string
		options     feed.ImageOptions
	}{
		{name: "x.bin", content: make([]byte, 12), input: "float32[2,3]",
			want: "takes 24; it may hold 16-bit elements"},
		{name: "x.bin", content: make([]byte, 13), input: "float32[n,3]", want: "a multiple of 12"},
		{name: "x.bin", content: make([]byte, 12), input: "float32[n,m]", want: "--input-shape"},
		{name: "x.bin", content: make([]byte, 12), input: "string[3]", want: ".pb"},
		{name: "x.bmp", content: []byte("BM"), input: "float32[1,3,2,2]", want: "PNG and JPEG"},
		{name: "x.jpg", content: []byte("<html>"), input: "float32[1,3,2,2]", want: "not a PNG or JPEG"},
		{name: "x.png", content: flag(t, 255)[:50], input: "float32[1,3,2,2]", want: "damaged"},
		{name: "x.png", content: flag(t, 255), input: "float32[1,10]", want: "no image"},
		{name: "x.png", content: flag(t, 255), input: "float32[1,3,100000,100000]", want: "limit"},
		{"x.png", flag(t, 255), "uint8[1,3,2,2]", "for floats", feed.ImageOptions{Mean: []float64{1}}},
		{"x.png", flag(t, 255), "float32[1,3,2,2]", "want one or 3", feed.ImageOptions{Mean: []float64{1, 2}}},
	} {
		if _, err := read(t, c.name, c.content, c.input, c.options); err == nil ||
			!strings.Contains(err.Error(), c.want) {
			t.Errorf("%s as %s: got %v, want %q", c.name, c.input, err, c.want)
		}
	}
}

func TestDataSetBindsByNameAndElseByPosition(t *testing.T) {
	dir := t.TempDir()
	for file, v := range map[string]tensor.Named{
		"input_0.pb": {Name: "b", Value: tensor.Of([]int32{1})},
		"input_1.pb": {Name: "a", Value: tensor.Of([]int32{2})},
		"input_2.pb": {Name: "unheard of", Value: tensor.Of([]int32{3})},
	} {
		var content bytes.Buffer
		if err := tensor.WritePB(&content, v); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(dir+"/"+file, content.Bytes(), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	f := feed.New([]program.Port{port(t, "a", "int32[]"), port(t, "b", "int32[]"), port(t, "c", "int32[]")}, nil)
	if err := f.AddDataSet(dir); err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]int64{"a": 2, "b": 1, "c": 3} {
		if got := f.Values[name].(*tensor.Tensor).Int(0); got != want {
			t.Errorf("%s is %d, want %d", name, got, want)
		}
	}
}
