//go:build linux

package standin

import (
	"slices"
	"unsafe"

	"github.com/belay/belay/internal/lists"
	"github.com/belay/belay/tensor"
)

type dataBuffer struct {
	data address
	size uint64
}

func (*dataBuffer) kind() string { return "data buffer" }

func (c *call) aclCreateDataBuffer(data address, size uint64) handle {
	return c.add(&dataBuffer{data, size})
}
func (c *call) aclDestroyDataBuffer(h handle)          { remove[*dataBuffer](c, h) }
func (c *call) aclGetDataBufferAddr(h handle) address  { return get[*dataBuffer](c, h).data }
func (c *call) aclGetDataBufferSizeV2(h handle) uint64 { return get[*dataBuffer](c, h).size }
func (c *call) aclGetDataBufferSize(h handle) uint32   { return uint32(c.aclGetDataBufferSizeV2(h)) }

func (c *call) aclUpdateDataBuffer(h handle, data address, size uint64) {
	*get[*dataBuffer](c, h) = dataBuffer{data, size}
}

// dataset borrows its buffers, and owns copies of its tensor descriptions.
type dataset struct {
	buffers []handle
	descs   []handle // 0 where there is none
	gear    *gear    // the one last chosen
}

func (*dataset) kind() string { return "dataset" }

func (c *call) aclmdlCreateDataset() handle { return c.add(&dataset{}) }

func (c *call) aclmdlDestroyDataset(h handle) {
	for _, desc := range remove[*dataset](c, h).descs {
		delete(c.objects, desc)
	}
}

func (c *call) aclmdlAddDatasetBuffer(h, buffer handle) {
	s := get[*dataset](c, h)
	get[*dataBuffer](c, buffer)
	s.buffers, s.descs = append(s.buffers, buffer), append(s.descs, 0)
}

func (c *call) aclmdlGetDatasetNumBuffers(h handle) uint64 {
	return uint64(len(get[*dataset](c, h).buffers))
}

func (c *call) aclmdlGetDatasetBuffer(h handle, index uint64) handle {
	return item(get[*dataset](c, h).buffers, index, "buffer")
}

func (c *call) aclmdlGetDatasetTensorDesc(h handle, index uint64) handle {
	return item(get[*dataset](c, h).descs, index, "buffer")
}

func (c *call) aclmdlSetDatasetTensorDesc(h, desc handle, index uint64) {
	s := get[*dataset](c, h)
	item(s.descs, index, "buffer")
	if desc == 0 {
		delete(c.objects, s.descs[index])
		s.descs[index] = 0
		return
	}
	c.describe(s, int(index), *get[*tensorDesc](c, desc))
}

func (c *call) describe(s *dataset, index int, desc tensorDesc) {
	desc.inDataset = true
	if s.descs[index] == 0 {
		s.descs[index] = c.add(&desc)
	} else {
		c.objects[s.descs[index]] = &desc
	}
}

func item[T any](list []T, index uint64, what string) T {
	require(index < uint64(len(list)), errInvalidParam, "there is no %s %d among %d", what, index, len(list))
	return list[index]
}

type tensorDesc struct {
	dataType, format int32
	shape            []int
	inDataset        bool
}

func (*tensorDesc) kind() string  { return "tensor description" }
func (d *tensorDesc) owned() bool { return d.inDataset }

func (c *call) aclCreateTensorDesc(dataType, rank int32, dims *int64, format int32) handle {
	require(0 <= rank && rank <= maxDims, errInvalidParam, "numDims is %d", rank)
	require(dims != nil || rank == 0, errInvalidParam, "dims is null")
	return c.add(&tensorDesc{dataType: dataType, format: format, shape: lists.Convert[int](unsafe.Slice(dims, rank))})
}

func (c *call) aclDestroyTensorDesc(h handle) {
	if h != 0 {
		require(!get[*tensorDesc](c, h).inDataset, errInvalidParam, "the tensor description belongs to a dataset")
		remove[*tensorDesc](c, h)
	}
}

func (c *call) aclGetTensorDescType(h handle) int32   { return get[*tensorDesc](c, h).dataType }
func (c *call) aclGetTensorDescFormat(h handle) int32 { return get[*tensorDesc](c, h).format }
func (c *call) aclGetTensorDescNumDims(h handle) uint64 {
	return uint64(len(get[*tensorDesc](c, h).shape))
}

func (c *call) aclGetTensorDescDim(h handle, axis uint64) int64 {
	return int64(item(get[*tensorDesc](c, h).shape, axis, "axis"))
}

func (c *call) aclGetTensorDescDimV2(h handle, axis uint64, size *int64) {
	*given(size, "dimSize") = c.aclGetTensorDescDim(h, axis)
}

func (c *call) aclGetTensorDescElementCount(h handle) uint64 {
	return count(get[*tensorDesc](c, h).shape)
}

func (c *call) aclGetTensorDescSize(h handle) uint64 {
	return c.aclGetTensorDescElementCount(h) * c.aclDataTypeSize(c.aclGetTensorDescType(h))
}

func (c *call) aclDataTypeSize(dataType int32) uint64 {
	if dataType < 0 || int(dataType) >= len(dataTypes) {
		return 0
	}
	return uint64(dataTypes[dataType].Size())
}

func (c *call) aclFloat16ToFloat(bits uint16) float32 {
	half := tensor.New(tensor.Float16)
	tensor.Data[uint16](half)[0] = bits
	return float32(half.Float(0))
}

func (c *call) aclFloatToFloat16(value float32) uint16 {
	return tensor.Data[uint16](tensor.FromFloats(tensor.Float16, []float64{float64(value)}))[0]
}

// dataTypeOf returns an aclDataType, which is -1 for a type that has none.
func dataTypeOf(dtype tensor.DType) int32 { return int32(slices.Index(dataTypes, dtype)) }

// count returns the number of elements, or 0 where a size is unknown.
func count(shape []int) uint64 {
	n, err := tensor.Count(shape)
	if err != nil {
		return 0
	}
	return uint64(n)
}
