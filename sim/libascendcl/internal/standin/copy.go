//go:build linux

package standin

// transfer is a copy that has been asked for.
type transfer struct {
	dst, src    address
	room, count uint64
	kind        int32
}

func (c *call) ends(t transfer) (dst, src region) {
	require(t.count <= t.room, errInvalidParam, "the destination is too short: count is %d, and destMax %d",
		t.count, t.room)
	require(hostToHost <= t.kind && t.kind <= copyByAddress, errInvalidParam, "the kind of copy is %d", t.kind)
	end := func(what string, a address, onDevice bool) region {
		switch {
		case c.onBoard || t.kind == copyByAddress: // a board has one memory
			return c.region(what, a, t.count)
		case onDevice:
			return c.deviceRegion(what, a, t.count)
		}
		return c.hostRegion(what, a, t.count)
	}
	return end("the destination", t.dst, t.kind == hostToDevice || t.kind == deviceToDevice),
		end("the source", t.src, t.kind == deviceToHost || t.kind == deviceToDevice)
}

func (t transfer) run(c *call) {
	dst, src := c.ends(t)
	copy(dst.data, src.data)
}

func (c *call) aclrtMemcpy(dst address, room uint64, src address, count uint64, kind int32) {
	c.context()
	transfer{dst, src, room, count, kind}.run(c)
}

func (c *call) aclrtMemcpyAsync(dst address, room uint64, src address, count uint64, kind int32, onStream handle) {
	s, t := c.stream(onStream), transfer{dst, src, room, count, kind}
	to, from := c.ends(t)
	s.submit(t.run)
	// With memory that is not page-locked, the copy is over when the call returns.
	if to.block == nil || from.block == nil {
		c.synchronize(s)
	}
}

func (c *call) fillable(a address, room, count uint64) []byte {
	require(count <= room, errInvalidParam, "the memory is too short: count is %d, and maxCount %d", count, room)
	r := c.region("devPtr", a, count)
	require(r.block != nil || c.onBoard, errRuntimeParam,
		"devPtr (%#x) is host memory that came from neither aclrtMalloc nor aclrtMallocHost", a)
	return r.data
}

func fill(data []byte, value int32) {
	for i := range data {
		data[i] = byte(value)
	}
}

func (c *call) aclrtMemset(a address, room uint64, value int32, count uint64) {
	c.context()
	fill(c.fillable(a, room, count), value)
}

func (c *call) aclrtMemsetAsync(a address, room uint64, value int32, count uint64, onStream handle) {
	s := c.stream(onStream)
	c.fillable(a, room, count)
	s.submit(func(c *call) { fill(c.fillable(a, room, count), value) })
}
