package acl

import (
	"errors"
	"unsafe"

	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/tensor"
)

// dataset is an aclmdlDataset with its buffers, all of which it owns.
type dataset struct {
	*Runtime
	handle  handle
	buffers []*buffer
}

// buffer is an aclDataBuffer and the device memory behind it, which is kept from run to run.
type buffer struct {
	*Runtime
	handle   handle
	memory   Address // 0 where AscendCL is to allocate at each run
	capacity uint64  // of the memory that belay allocated
	adopted  uint64  // the size of the memory that AscendCL allocated
}

// create makes a dataset with empty buffers. If it fails, destroy must still be called.
func (s *dataset) create(r *Runtime, count int) error {
	s.Runtime = r
	if s.handle = r.c.CreateDataset(); s.handle == 0 {
		return r.failure("aclmdlCreateDataset", 0)
	}
	for range count {
		b := &buffer{Runtime: r, handle: r.c.CreateDataBuffer(0, 0)}
		if b.handle == 0 {
			return r.failure("aclCreateDataBuffer", 0)
		}
		s.buffers = append(s.buffers, b)
		if err := r.check("aclmdlAddDatasetBuffer", r.c.AddDatasetBuffer(s.handle, b.handle)); err != nil {
			return err
		}
	}
	return nil
}

// destroy releases all that create and the runs have made, whatever fails on the way.
func (s *dataset) destroy() (err error) {
	for _, b := range s.buffers {
		err = errors.Join(err, b.free(), s.check("aclDestroyDataBuffer", s.c.DestroyDataBuffer(b.handle)))
	}
	if s.handle != 0 {
		err = errors.Join(err, s.check("aclmdlDestroyDataset", s.c.DestroyDataset(s.handle)))
	}
	return err
}

// describe tells AscendCL the shape of the tensor in a buffer.
func (s *dataset) describe(index int, dtype tensor.DType, shape []int) error {
	sizes := make([]int64, len(shape))
	for i, size := range shape {
		sizes[i] = int64(size)
	}
	desc := s.c.CreateTensorDesc(dataTypes[dtype], int32(len(sizes)), unsafe.SliceData(sizes), formatND)
	if desc == 0 {
		return s.failure("aclCreateTensorDesc", 0)
	}
	// The dataset keeps a copy.
	err := s.check("aclmdlSetDatasetTensorDesc", s.c.SetDatasetTensorDesc(s.handle, desc, uint64(index)))
	_, destroyErr := s.ask("aclDestroyTensorDesc", func() uint64 { s.c.DestroyTensorDesc(desc); return 0 })
	return errors.Join(err, destroyErr)
}

// shape returns the shape that the last run gave the tensor in a buffer.
func (s *dataset) shape(index int) ([]int, error) {
	desc := s.c.DatasetTensorDesc(s.handle, uint64(index))
	if desc == 0 {
		return nil, s.failure("aclmdlGetDatasetTensorDesc", 0)
	}
	rank, err := s.ask("aclGetTensorDescNumDims", func() uint64 { return s.c.TensorDescNumDims(desc) })
	if err != nil {
		return nil, err
	}
	if rank > ir.MaxRank {
		return nil, &Error{Call: "aclGetTensorDescNumDims", Text: "the rank is unknown after the run"}
	}
	shape := make([]int, rank)
	for axis := range shape {
		var size int64
		if err := s.check("aclGetTensorDescDimV2", s.c.TensorDescDim(desc, uint64(axis), &size)); err != nil {
			return nil, err
		}
		shape[axis] = int(size)
	}
	return shape, nil
}

// resize makes the buffer stand for size bytes. It allocates only if it has never held as many.
func (b *buffer) resize(size uint64) error {
	// aclrtMalloc refuses 0, and a null buffer would ask AscendCL to allocate.
	if room := max(size, 1); room > b.capacity {
		if err := b.free(); err != nil {
			return err
		}
		var memory Address
		if err := b.check("aclrtMalloc", b.c.Malloc(&memory, room, mallocHugeFirst)); err != nil {
			return err
		}
		b.memory, b.capacity = memory, room
	}
	return b.point(size)
}

func (b *buffer) point(size uint64) error {
	return b.check("aclUpdateDataBuffer", b.c.UpdateDataBuffer(b.handle, b.memory, size))
}

// adopt takes over the memory, if any, that a run has allocated for the buffer.
func (b *buffer) adopt() error {
	get := func() uint64 { b.memory = b.c.DataBufferAddr(b.handle); return uint64(b.memory) }
	_, err := b.ask("aclGetDataBufferAddr", get)
	if err != nil {
		get() // without the address the memory is lost
		return err
	}
	b.adopted, err = b.ask("aclGetDataBufferSizeV2", func() uint64 { return b.c.DataBufferSize(b.handle) })
	return err
}

func (b *buffer) room() uint64 { return max(b.capacity, b.adopted) }

func (b *buffer) free() error {
	memory := b.memory
	if memory == 0 {
		return nil
	}
	b.memory, b.capacity, b.adopted = 0, 0, 0
	return b.check("aclrtFree", b.c.Free(memory))
}

func (b *buffer) write(data []byte) error {
	if len(data) == 0 {
		return nil
	}
	size := uint64(len(data))
	return b.check("aclrtMemcpy", b.c.CopyIn(b.memory, b.capacity, unsafe.Pointer(&data[0]), size, memcpyHostToDevice))
}

func (b *buffer) read(data []byte) error {
	if len(data) == 0 {
		return nil
	}
	size := uint64(len(data))
	return b.check("aclrtMemcpy", b.c.CopyOut(unsafe.Pointer(&data[0]), size, b.memory, size, memcpyDeviceToHost))
}
