package onnx

import (
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/belay/belay/internal/fault"
	"github.com/belay/belay/internal/onnxpb"
	"github.com/belay/belay/tensor"
)

// Tensor returns the value of one of the model's tensors, sharing memory where it can.
func (f *File) Tensor(p *onnxpb.TensorProto) (*tensor.Tensor, error) {
	dtype, err := dtypeOf(int64(p.GetDataType()))
	if err != nil {
		return nil, err
	}
	shape := p.Shape()
	count, err := tensor.Count(shape)
	if err != nil {
		return nil, err
	}
	if dtype == tensor.String {
		text, err := p.Strings(count)
		if err != nil {
			return nil, err
		}
		return tensor.Of(text, shape...), nil
	}
	if p.GetDataLocation() == onnxpb.TensorProto_EXTERNAL {
		raw, err := f.externalData(p, onnxpb.StoredSize(dtype, count))
		if err != nil {
			return nil, err
		}
		p = &onnxpb.TensorProto{Dims: p.GetDims(), DataType: p.DataType, RawData: raw}
	}
	data, err := p.Elements(dtype, count)
	if err != nil {
		return nil, err
	}
	return tensor.FromBytes(dtype, data, shape...)
}

func dtypeOf(code int64) (tensor.DType, error) {
	dtype := tensor.DType(code)
	switch {
	case code <= 0:
		return 0, fault.Invalid("%d is not an element type", code)
	case int64(dtype) != code || !dtype.Valid():
		return 0, fault.Unsupported("element type %d is newer than belay", code)
	}
	return dtype, nil
}

// externalData returns the size bytes that a tensor keeps in another file.
func (f *File) externalData(p *onnxpb.TensorProto, size int) ([]byte, error) {
	entries := map[string]string{"offset": "0", "length": strconv.Itoa(size)}
	for _, e := range p.GetExternalData() {
		entries[e.GetKey()] = e.GetValue()
	}
	location := entries["location"]
	offset, err := strconv.Atoi(entries["offset"])
	if err != nil || offset < 0 {
		return nil, fault.Invalid("external data %q has an offset of %q", location, entries["offset"])
	}
	// Some exporters write a length of 0 for "as much as it takes".
	if length, err := strconv.Atoi(entries["length"]); err != nil || length != size && length != 0 {
		return nil, fault.Invalid("external data %q has a length of %q, but shape %v needs %d bytes",
			location, entries["length"], p.GetDims(), size)
	}
	data, err := f.ExternalFile(location)
	if err != nil {
		return nil, err
	}
	if size > len(data)-offset {
		return nil, fault.Invalid("external data %q is too short: it has %d bytes, and %d are wanted from offset %d; "+
			"download or export it again",
			location, len(data), size, offset)
	}
	return data[offset : offset+size : offset+size], nil
}

// ExternalFile returns the whole of a file that the model keeps weights in.
func (f *File) ExternalFile(location string) ([]byte, error) {
	name := filepath.Clean(filepath.FromSlash(location))
	if data, ok := f.external[name]; ok {
		return data, nil
	}
	if f.Dir == "" {
		return nil, fault.Invalid("external data %q is missing: the model was not read from a folder", location)
	}
	if !filepath.IsLocal(name) {
		return nil, fault.Invalid("external data %q is outside the model's folder", location)
	}
	data, err := f.files.ReadInside(f.Dir, name)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, fault.Invalid("external data %q is missing: it must be beside the model, in %s", location, f.Dir)
	case err != nil:
		return nil, fault.Invalid("external data %q must be a readable file inside the model's folder, "+
			"and no link to one outside: %v", location, errors.Unwrap(err))
	case strings.HasPrefix(string(data[:min(len(data), 32)]), "version https://git-lfs"):
		return nil, fault.Invalid("external data %q is a Git LFS pointer: run git lfs pull", location)
	}
	if f.external == nil {
		f.external = map[string][]byte{}
	}
	f.external[name] = data
	return data, nil
}

// sparseTensor returns the dense form of a sparse tensor, if that takes at most maxBytes.
func (f *File) sparseTensor(p *onnxpb.SparseTensorProto, maxBytes int) (*tensor.Tensor, error) {
	values, err := f.Tensor(p.GetValues())
	if err != nil {
		return nil, err
	}
	shape := (&onnxpb.TensorProto{Dims: p.GetDims()}).Shape()
	count, err := tensor.Count(shape)
	if err != nil {
		return nil, err
	}
	size := values.DType().Size()
	if values.DType() == tensor.String {
		size = 16
	}
	if count*size > maxBytes {
		return nil, fault.Unsupported("the dense form of shape %v is past the limit on sparse tensors, "+
			"of which %d bytes are left", shape, maxBytes)
	}
	dense := tensor.New(values.DType(), shape...)
	if values.Len() == 0 {
		return dense, nil
	}
	positions, err := f.sparsePositions(p.GetIndices(), values.Len(), shape, count)
	if err != nil {
		return nil, err
	}
	for i, at := range positions {
		if values.DType() == tensor.String {
			dense.Strings()[at] = values.Strings()[i]
		} else {
			copy(dense.Bytes()[at*size:], values.Bytes()[i*size:(i+1)*size])
		}
	}
	return dense, nil
}

// sparsePositions returns the row-major positions of n values in a tensor of count elements.
func (f *File) sparsePositions(p *onnxpb.TensorProto, n int, shape []int, count int) ([]int, error) {
	indices, err := f.Tensor(p)
	if err != nil {
		return nil, err
	}
	extents := shape
	if len(indices.Shape()) == 1 {
		extents = []int{count}
	}
	if !indices.DType().IsInteger() ||
		!slices.Equal(indices.Shape(), []int{n}) && !slices.Equal(indices.Shape(), []int{n, len(shape)}) {
		return nil, fault.Invalid("the indices of %d sparse values are %v, want int64[%d] or int64[%d,%d]",
			n, indices, n, n, len(shape))
	}
	positions := make([]int, n)
	for i := range positions {
		for axis, extent := range extents {
			index := int(indices.Int(i*len(extents) + axis))
			if index < 0 || index >= extent {
				return nil, fault.Invalid("sparse index %d is outside shape %v", index, shape)
			}
			positions[i] = positions[i]*extent + index
		}
	}
	return positions, nil
}
