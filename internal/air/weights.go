package air

import (
	"cmp"
	"io/fs"
	"slices"

	"github.com/belay/belay/internal/air/airpb"
	"github.com/belay/belay/internal/fault"
	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/internal/lists"
	"github.com/belay/belay/tensor"
)

// Weights holds the files that a .air file refers to, by their paths from its folder.
type Weights map[string][]byte

// Read returns one of the files.
func (w Weights) Read(path string) ([]byte, error) {
	if data, ok := w[path]; ok {
		return data, nil
	}
	return nil, fs.ErrNotExist
}

// location returns the path of the file that holds a constant's elements, or "".
func (n *node) location() string {
	return cmp.Or(attribute[string](n.GetAttributes(), "location"), attribute[string](n.GetAttributes(), "file_path"))
}

func (d *decoder) constant(n *node) *tensor.Tensor {
	if n.kind == "FileConstant" {
		t := n.declaredType()
		size, _ := t.Count().Mul(ir.Fixed(t.DType.Size())).Int()
		return newTensor(t, d.external(n, size))
	}
	value := attribute[*airpb.Tensor](n.GetAttributes(), "value")
	ir.Require(value != nil, "attribute value is missing")
	if n.location() == "" || len(value.GetData()) > 0 {
		return newTensor(typeOf(value.GetPort()), value.GetData())
	}
	return newTensor(typeOf(value.GetPort()), d.external(n, 0))
}

// external returns the bytes that a constant has in a file of weights.
func (d *decoder) external(n *node, usualLength int) []byte {
	location := n.location()
	ir.Require(location != "", "it names no file in file_path or location")
	file, cached := d.weights[location]
	if !cached {
		var err error
		if file, err = d.readWeights(location); err != nil {
			ir.Abort(fault.Invalid("its weights in %q cannot be read: %w", location, err))
		}
		d.weights[location] = file
	}
	offset := attribute[int](n.GetAttributes(), "offset")
	length := cmp.Or(attribute[int](n.GetAttributes(), "length"), usualLength)
	ir.Require(offset >= 0 && length >= 0 && length <= len(file)-offset,
		"it needs %d bytes at offset %d of %q, which has %d", length, offset, location, len(file))
	return file[offset : offset+length]
}

func newTensor(t ir.Type, data []byte) *tensor.Tensor {
	shape, static := t.Static()
	ir.Require(static, "a constant is %v, want known sizes", t)
	if t.DType == tensor.Bool && slices.ContainsFunc(data, func(b byte) bool { return b > 1 }) {
		data = lists.Map(data, func(b byte) byte { return min(b, 1) })
	}
	value, err := tensor.FromBytes(t.DType, data, shape...)
	if err != nil {
		ir.Abort(err)
	}
	return value
}
