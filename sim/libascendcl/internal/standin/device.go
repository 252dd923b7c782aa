//go:build linux

package standin

import (
	"os"

	"github.com/belay/belay/internal/soc"
)

// device is one card.
type device struct {
	opened   int    // calls of aclrtSetDevice that no aclrtResetDevice has matched
	implied  bool   // aclrtCreateContext has opened it
	context  handle // the default one, while opened
	switched bool   // overflow is handled in the way that is not the chip's default
	used     uint64 // bytes
}

type deviceContext struct {
	device    int32
	isDefault bool
	stream    *stream // the default one
}

func (*deviceContext) kind() string  { return "context" }
func (x *deviceContext) owned() bool { return x.isDefault }

func (c *call) aclInit(config text) {
	require(!c.initialized, errRepeatInitialize, "AscendCL is already initialised")
	if config != 0 && config.read("configPath") != "" {
		_, err := os.Stat(config.read("configPath"))
		require(err == nil, errInvalidFile, "%v", err)
	}
	c.initialized = true
}

func (c *call) aclFinalize() {
	require(c.initialized, errRepeatFinalize, "AscendCL is not initialised")
	c.initialized = false
	leaks := c.describeLeaks()
	if leaks == "" {
		return
	}
	report("not released at aclFinalize: %s", leaks)
	require(c.Getenv("BELAY_SIM_FAIL_ON_LEAK") == "", errInternal, "not released: %s", leaks)
}

func (c *call) aclGetRecentErrMsg() text {
	t := c.thread
	if t.message[0] == 0 {
		return 0
	}
	t.returned, t.message[0] = t.message, 0
	return text(addressOf(t.returned[:]))
}

// aclAppLog drops the message: CANN writes it to log files of its own, which the stand-in does not keep.
func (*call) aclAppLog(int32, text, text, uint32, text) {}

func (c *call) aclrtGetVersion(major, minor, patch *int32) {
	*given(major, "majorVersion") = majorVersion
	*given(minor, "minorVersion") = minorVersion
	*given(patch, "patchVersion") = patchVersion
}

func (c *call) aclrtGetSocName() text { return c.text(c.chip.Name) }

func (c *call) aclrtGetRunMode(mode *int32) {
	*given(mode, "runMode") = runModeHost
	if c.onBoard {
		*mode = runModeDevice
	}
}

func (c *call) aclrtGetDeviceCount(count *uint32) { *given(count, "count") = uint32(len(c.devices)) }

func (c *call) device(id int32) *device {
	require(c.initialized, errUninitialized, "aclInit has not been called")
	require(0 <= id && int(id) < len(c.devices), errInvalidDevice, "there is no device %d among %d", id, len(c.devices))
	return &c.devices[id]
}

// context returns the thread's current context, which it must have.
func (c *call) context() *deviceContext {
	require(c.thread.context != 0, errNoContext,
		"this thread has no context: call aclrtSetDevice, aclrtCreateContext or aclrtSetCurrentContext on it")
	current, alive := c.objects[c.thread.context].(*deviceContext)
	require(alive, errNoContext, "this thread's context has been destroyed")
	require(c.initialized, errUninitialized, "aclFinalize has been called")
	return current
}

func (c *call) newContext(id int32, isDefault bool) handle {
	x := &deviceContext{device: id, isDefault: isDefault}
	x.stream = &stream{context: x}
	return c.add(x)
}

func (c *call) aclrtSetDevice(id int32) {
	d := c.device(id)
	if d.opened++; d.opened == 1 {
		d.context = c.newContext(id, true)
	}
	c.thread.context = d.context
}

func (c *call) aclrtResetDevice(id int32) {
	d := c.device(id)
	require(d.opened > 0 || d.implied, errNoContext, "device %d is not open", id)
	if d.opened = max(d.opened-1, 0); d.opened == 0 {
		delete(c.objects, d.context)
		d.context, d.implied = 0, false
	}
}

func (c *call) aclrtGetDevice(id *int32) { *given(id, "deviceId") = c.context().device }

func (c *call) aclrtCreateContext(context *handle, id int32) {
	given(context, "context")
	c.device(id).implied = true
	*context = c.newContext(id, false)
	c.thread.context = *context
}

func (c *call) aclrtDestroyContext(context handle) {
	require(!get[*deviceContext](c, context).isDefault, errRuntimeParam, "only aclrtResetDevice ends a default context")
	x := remove[*deviceContext](c, context)
	if c.thread.context == context {
		c.thread.context = c.devices[x.device].context
	}
}

func (c *call) aclrtSetCurrentContext(context handle) {
	get[*deviceContext](c, context)
	c.thread.context = context
}

func (c *call) aclrtGetCurrentContext(context *handle) {
	c.context()
	*given(context, "context") = c.thread.context
}

// saturates reports how the current device handles float16 overflow.
func (c *call) saturates() bool { return c.chip.Saturates() != c.devices[c.context().device].switched }

func (c *call) aclrtSetDeviceSatMode(mode int32) {
	require(mode == overflowSaturates || mode == overflowIsInfNaN, errInvalidParam,
		"there is no overflow mode %d", mode)
	switched := (mode == overflowSaturates) != c.chip.Saturates()
	require(!switched || c.chip.Family == soc.A2 || c.chip.Family == soc.A3, errFeature,
		"%s has only one overflow mode", c.chip.Name)
	c.devices[c.context().device].switched = switched
}

func (c *call) aclrtGetDeviceSatMode(mode *int32) {
	*given(mode, "mode") = overflowIsInfNaN
	if c.saturates() {
		*mode = overflowSaturates
	}
}
