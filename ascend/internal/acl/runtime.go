// Package acl runs compiled models through AscendCL.
//
// AscendCL keeps the current context and the text of the last error for each thread. So every exported
// function here locks its goroutine to a thread, and makes its context current before it does anything else.
package acl

import (
	"errors"
	"fmt"
	"runtime"
	"strings"
	"sync"

	"github.com/belay/belay/ascend/internal/dl"
	"github.com/belay/belay/internal/fault"
)

// Error is the failure of one call.
type Error struct {
	Call   string
	Status Status // 0 where the function returns none
	Text   string // AscendCL's own words
}

func (e *Error) Error() string {
	message := e.Call + " failed"
	if e.Status != 0 {
		message += fmt.Sprintf(" with error %d", e.Status)
	}
	if meaning, ok := meanings[e.Status]; ok {
		message += " (" + meaning + ")"
	}
	if e.Text != "" {
		message += ": " + e.Text
	}
	return message
}

// Runtime is an initialised AscendCL.
type Runtime struct {
	c     functions
	owned bool // false where another part of the process initialised it

	mu      sync.Mutex
	devices map[int]*device
}

// runtimes is keyed by the library's path. AscendCL belongs to the process: it is initialised once, and
// old releases cannot be initialised again after aclFinalize.
var (
	runtimesMu sync.Mutex
	runtimes   = map[string]*Runtime{}
)

// Open loads and initialises the AscendCL that consists of the given libraries, unless it already is.
func Open(libraries []string) (*Runtime, error) {
	runtimesMu.Lock()
	defer runtimesMu.Unlock()
	if r := runtimes[libraries[0]]; r != nil {
		return r, nil
	}
	r := &Runtime{devices: map[int]*device{}}
	if err := dl.Bind(&r.c, libraries...); err != nil {
		return nil, err
	}
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	status := r.c.Init(nil)
	if err := r.check("aclInit", status); err != nil && status != statusRepeatInitialize {
		return nil, err
	}
	r.owned = status == 0
	runtimes[libraries[0]] = r
	return r, nil
}

// Finalize ends every AscendCL that Open initialised.
func Finalize() error {
	runtimesMu.Lock()
	defer runtimesMu.Unlock()
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	var err error
	for _, r := range runtimes {
		if r.owned {
			err = errors.Join(err, r.check("aclFinalize", r.c.Finalize()))
		}
	}
	clear(runtimes)
	return err
}

// failure must run on the thread that made the call.
func (r *Runtime) failure(call string, status Status) *Error {
	return &Error{call, status, strings.TrimSpace(r.c.RecentErrMsg())}
}

func (r *Runtime) check(call string, status Status) error {
	if status != 0 {
		return r.failure(call, status)
	}
	return nil
}

// ask calls a function that returns zero both as an answer and on failure, which only the error text tells apart.
func (r *Runtime) ask(call string, function func() uint64) (uint64, error) {
	r.c.RecentErrMsg() // clears it
	answer := function()
	if answer == 0 {
		if err := r.failure(call, 0); err.Text != "" {
			return 0, err
		}
	}
	return answer, nil
}

// Simulated reports whether this is the stand-in.
func (r *Runtime) Simulated() bool { return r.c.Leaks != nil }

// Count returns the number of devices.
func (r *Runtime) Count() (int, error) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	var count uint32
	err := r.check("aclrtGetDeviceCount", r.c.DeviceCount(&count))
	return int(count), err
}

// device is a card that is open, with the one context in which all its models live.
type device struct {
	*Runtime
	index   int
	context handle
	users   int // guarded by the Runtime's mu
}

// acquire opens a card for one more user.
func (r *Runtime) acquire(index int) (*device, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if d := r.devices[index]; d != nil {
		d.users++
		return d, nil
	}
	count, err := r.Count()
	if err != nil {
		return nil, err
	}
	if index < 0 || index >= count {
		return nil, fault.Invalid("there is no device %d: AscendCL sees %d, numbered from 0; belay doctor lists them",
			index, count)
	}
	if err := r.check("aclrtSetDevice", r.c.SetDevice(int32(index))); err != nil {
		return nil, err
	}
	d := &device{Runtime: r, index: index, users: 1}
	if err := r.check("aclrtCreateContext", r.c.CreateContext(&d.context, int32(index))); err != nil {
		return nil, errors.Join(err, d.reset())
	}
	r.devices[index] = d
	return d, nil
}

// release undoes acquire.
func (d *device) release() error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.users--; d.users > 0 {
		return nil
	}
	delete(d.devices, d.index)
	return errors.Join(d.check("aclrtDestroyContext", d.c.DestroyContext(d.context)), d.reset())
}

func (d *device) reset() error { return d.check("aclrtResetDevice", d.c.ResetDevice(int32(d.index))) }

// enter makes the device's context the thread's.
func (d *device) enter() error {
	return d.check("aclrtSetCurrentContext", d.c.SetCurrentContext(d.context))
}

// Card holds a device open, so that models come and go without its being reset.
type Card struct {
	device *device
	Chip   string // as atc names it
}

// OpenCard opens a device. The caller must close it, once.
func (r *Runtime) OpenCard(index int) (*Card, error) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	d, err := r.acquire(index)
	if err != nil {
		return nil, err
	}
	chip := r.c.SocName()
	if chip == "" {
		return nil, errors.Join(r.failure("aclrtGetSocName", 0), d.release())
	}
	return &Card{d, chip}, nil
}

// Close gives the device up. It is reset once its models are closed too.
func (c *Card) Close() error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	return c.device.release()
}

// Condition is what a card says of itself.
type Condition struct {
	OnBoard     bool   // the process runs on the device's own CPU
	Free, Total uint64 // bytes of memory
}

// Condition asks the card.
func (c *Card) Condition() (Condition, error) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	d := c.device
	if err := d.enter(); err != nil {
		return Condition{}, err
	}
	var mode int32
	if err := d.check("aclrtGetRunMode", d.c.RunMode(&mode)); err != nil {
		return Condition{}, err
	}
	state := &Condition{OnBoard: mode == runModeDevice}
	// A chip has one kind of memory or the other.
	var err error
	for _, kind := range []int32{memoryHBM, memoryDDR} {
		if err = d.check("aclrtGetMemInfo", d.c.MemInfo(kind, &state.Free, &state.Total)); state.Total > 0 {
			break
		}
	}
	return *state, err
}
