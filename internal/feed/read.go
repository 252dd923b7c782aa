package feed

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/belay/belay/internal/fault"
	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/internal/program"
	"github.com/belay/belay/tensor"
)

// read returns the values in a file that is meant for the port. The zero Port stands for any.
func (f *Feed) read(path string, port program.Port) ([]tensor.Named, error) {
	var decode func([]byte, program.Port) (*tensor.Tensor, error)
	switch strings.ToLower(filepath.Ext(path)) {
	case ".bin", ".yuv":
		decode = f.decodeInGear
	case ".png", ".jpg", ".jpeg":
		decode, f.tookImage = f.Images.decode, true
	case ".bmp", ".gif", ".tif", ".tiff", ".webp":
		return nil, fault.Unsupported("%s: belay reads PNG and JPEG images: convert it to one of those", path)
	default:
		return tensor.ReadFile(path, like(port))
	}
	if !port.Type.DType.Valid() {
		return nil, fault.Invalid("cannot tell which input %s is for: write NAME=FILE; the inputs are %s",
			path, describe(f.Required))
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	t, err := decode(data, port)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return []tensor.Named{{Value: t}}, nil
}

// like returns a value of the port's kind.
func like(port program.Port) tensor.Value {
	switch {
	case port.Type.Kind&ir.Optional != 0:
		return &tensor.Optional{}
	case port.Type.Kind == ir.Sequence:
		return &tensor.Sequence{}
	case port.Type.DType.Valid():
		return &tensor.Tensor{}
	}
	return nil
}

// decodeInGear is decodeRaw, where the length of the data may also tell the gear.
func (f *Feed) decodeInGear(data []byte, port program.Port) (*tensor.Tensor, error) {
	var found *tensor.Tensor
	for _, geared := range f.inGears(port) {
		if t, err := decodeRaw(data, program.Port{Type: geared}); err == nil {
			if found != nil && !slices.Equal(found.Shape(), t.Shape()) {
				return decodeRaw(data, port)
			}
			found = t
		}
	}
	if found == nil {
		return decodeRaw(data, port)
	}
	return found, nil
}

// decodeRaw returns the tensor of the port's type whose elements are data, as in the .bin files of Huawei's tools.
// The length of the data settles one open size.
func decodeRaw(data []byte, port program.Port) (*tensor.Tensor, error) {
	t := port.Type
	if t.Kind != ir.Tensor || t.DType.Bits() < 8 || t.DType == tensor.String {
		return nil, fault.Unsupported("raw bytes cannot stand for %v: use a .pb file", t)
	}
	shape, open := make([]int, len(t.Shape)), []int{}
	for axis, d := range t.Shape {
		if shape[axis], _ = d.Int(); !d.Static() {
			shape[axis], open = 1, append(open, axis)
		}
	}
	count, err := tensor.Count(shape)
	unit := count * t.DType.Size()
	switch {
	case err != nil:
		return nil, err
	case t.Unranked || len(open) > 1 || len(open) == 1 && unit == 0:
		return nil, fault.Invalid("raw bytes have no shape, and %q is %v: give its sizes with --input-shape",
			port.Name, t)
	case len(open) == 1 && len(data)%unit != 0:
		return nil, fault.Invalid("it has %d bytes, and %q is %v, which takes a multiple of %d",
			len(data), port.Name, t, unit)
	case len(open) == 1:
		shape[open[0]] = len(data) / unit
	case len(data) != unit:
		return nil, fault.Invalid("it has %d bytes, and %q is %v, which takes %d%s",
			len(data), port.Name, t, unit, otherWidth(len(data), count))
	}
	return tensor.FromBytes(t.DType, data, shape...)
}

// otherWidth points out a file that would fit if its elements were of another type.
func otherWidth(size, count int) string {
	if count > 0 && size%count == 0 && slices.Contains([]int{1, 2, 4, 8}, size/count) {
		return fmt.Sprintf("; it may hold %d-bit elements", 8*size/count)
	}
	return ""
}
