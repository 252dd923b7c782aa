//go:build linux

package standin

import (
	"cmp"
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"
)

const (
	deviceBytes = 32 << 30 // the memory that each device claims to have
	quarantine  = 2048     // freed blocks whose addresses stay out of use
	junkBytes   = 16 << 20 // how much of a new block is made not to be zero
	heapBytes   = 64 << 10 // a hidden block up to this size needs no mapping of its own
	pageBytes   = 4096
	onHost      = -1 // in place of a device
)

// firstHidden is the first address of hidden blocks. Nothing is ever mapped up there.
const firstHidden address = 0xb << 52

// block is an allocation. On a host with a card, device memory is hidden: its bytes are not at its address, so that
// to follow a device pointer faults as it would there.
type block struct {
	start  address
	size   uint64
	device int32
	data   []byte // nil once freed
	users  int    // runs and loaded models
}

func (b *block) place() string {
	if b.device == onHost {
		return "host"
	}
	return "device"
}

// memory knows every live block, and the most recently freed ones.
type memory struct {
	blocks []*block // by address
	freed  []*block // oldest first
	hidden address  // the bytes of addresses that hidden blocks have taken
}

func (m *memory) search(a address) (int, bool) {
	return slices.BinarySearchFunc(m.blocks, a, func(b *block, a address) int { return cmp.Compare(b.start, a) })
}

// extent is the range that a block keeps to itself: a little more than it has, so that a pointer just past its
// end is known for what it is.
func (b *block) extent() uintptr { return uintptr(b.size) + 64 }

// find returns the block that an address is in, or nil.
func (m *memory) find(a address) *block {
	at, exact := m.search(a)
	if !exact {
		at--
	}
	if at < 0 || uintptr(a-m.blocks[at].start) >= m.blocks[at].extent() {
		return nil
	}
	return m.blocks[at]
}

func mapMemory(at address, size uintptr, access, flags int) address {
	flags |= unix.MAP_PRIVATE | unix.MAP_ANONYMOUS | unix.MAP_NORESERVE
	p, err := unix.MmapPtr(-1, 0, unsafe.Pointer(at.pointer()), size, access, flags)
	require(err == nil, errOutOfMemory, "cannot map %d bytes: %v", size, err)
	return address(p)
}

func unmapMemory(at address, size uintptr) {
	err := unix.MunmapPtr(unsafe.Pointer(at.pointer()), size)
	require(err == nil, errInternal, "cannot unmap %d bytes: %v", size, err)
}

func (c *call) allocate(size uint64, device int32) address {
	require(size > 0, errInvalidParam, "the size is 0")
	free := uint64(deviceBytes)
	if device != onHost {
		free -= c.devices[device].used
	}
	require(size <= free, errOutOfMemory, "%d bytes are wanted, and %d are free", size, free)
	b := &block{size: size, device: device}
	hidden := device != onHost && !c.onBoard
	if hidden && size <= heapBytes {
		b.data = make([]byte, size)
	} else {
		b.start = mapMemory(0, b.extent(), unix.PROT_READ|unix.PROT_WRITE, 0)
		b.data = unsafe.Slice(b.start.pointer(), size)
	}
	fill(b.data[:min(size, junkBytes)], 0xa5)
	if hidden {
		b.start = firstHidden + c.memory.hidden
		c.memory.hidden += address(b.extent()+pageBytes) &^ (pageBytes - 1)
	}
	if device != onHost {
		c.devices[device].used += size
	}
	at, _ := c.memory.search(b.start)
	c.memory.blocks = slices.Insert(c.memory.blocks, at, b)
	return b.start
}

func (c *call) free(a address, place, allocator string) {
	c.context()
	require(a != 0, errInvalidParam, "the pointer is null")
	m := &c.memory
	b := m.find(a)
	require(b != nil && b.start == a && b.place() == place, errRuntimeParam, "%#x did not come from %s", a, allocator)
	require(b.data != nil, errRuntimeParam, "%#x is freed twice", a)
	require(b.users == 0, errRuntimeParam, "%#x is in use by a model", a)
	if b.start < firstHidden {
		mapMemory(b.start, b.extent(), unix.PROT_NONE, unix.MAP_FIXED)
	} else if b.size > heapBytes {
		unmapMemory(addressOf(b.data), b.extent())
	}
	b.data = nil
	if b.device != onHost {
		c.devices[b.device].used -= b.size
	}
	if m.freed = append(m.freed, b); len(m.freed) > quarantine {
		oldest := m.freed[0]
		m.freed = m.freed[1:]
		at, _ := m.search(oldest.start)
		m.blocks = slices.Delete(m.blocks, at, at+1)
		if oldest.start < firstHidden {
			unmapMemory(oldest.start, oldest.extent())
		}
	}
}

// region is a checked range of memory.
type region struct {
	data  []byte
	block *block // nil for memory that the application got elsewhere
}

func (r region) onDevice() bool { return r.block != nil && r.block.device != onHost }

// region returns size bytes at an address on either side.
func (c *call) region(what any, a address, size uint64) region {
	require(a != 0, errInvalidParam, "%s is null", what)
	b := c.memory.find(a)
	if b == nil {
		require(size <= deviceBytes, errInvalidParam, "%s cannot have %d bytes", what, size)
		return region{data: unsafe.Slice(a.pointer(), size)}
	}
	require(b.data != nil, errRuntimeParam, "%s (%#x) is used after it was freed", what, a)
	rest := b.data[min(uint64(a-b.start), b.size):]
	require(size <= uint64(len(rest)), errRuntimeParam, "%s is too short: %d bytes are allocated there, and %d wanted",
		what, len(rest), size)
	return region{rest[:size], b}
}

// deviceRegion is region for memory that the chip itself must reach. On a board, aclrtMallocHost gives such too.
func (c *call) deviceRegion(what any, a address, size uint64) region {
	r := c.region(what, a, size)
	require(r.onDevice() || c.onBoard && r.block != nil, errRuntimeParam,
		"%s (%#x) is host memory, and must be device memory from aclrtMalloc", what, a)
	return r
}

func (c *call) hostRegion(what any, a address, size uint64) region {
	r := c.region(what, a, size)
	require(!r.onDevice(), errRuntimeParam, "%s (%#x) is device memory, and must be host memory", what, a)
	return r
}

func (c *call) aclrtMalloc(p *address, size uint64, _ int32) {
	given(p, "devPtr")
	*p = c.allocate(size, c.context().device)
}

func (c *call) aclrtMallocHost(p *address, size uint64) {
	c.context()
	given(p, "hostPtr")
	*p = c.allocate(size, onHost)
}

func (c *call) aclrtFree(a address)     { c.free(a, "device", "aclrtMalloc") }
func (c *call) aclrtFreeHost(a address) { c.free(a, "host", "aclrtMallocHost") }

// aclrtMemFlush only checks, as there is no cache.
func (c *call) aclrtMemFlush(a address, size uint64) {
	c.context()
	c.deviceRegion("devPtr", a, size)
}

func (c *call) aclrtGetMemInfo(_ int32, free, total *uint64) {
	*given(free, "free") = deviceBytes - c.devices[c.context().device].used
	*given(total, "total") = deviceBytes
}
