//go:build linux

// Package standin is AscendCL on the simulator, as strict as its documents.
//
// Each function is a method of call, whose parameters have the layout of the C ones. It aborts, with reject
// or require, on a misuse. Library.Call does what is common to all: locking, error text, injected faults.
package standin

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"strconv"
	"sync"
	"unsafe"

	"github.com/belay/belay/internal/fault"
	"github.com/belay/belay/internal/simcann"
	"github.com/belay/belay/internal/soc"
)

// Host is what the library needs of C.
type Host struct {
	Getenv   func(name string) string
	CallBack func(function, argument uintptr)
}

// Library is the state of the process's AscendCL.
type Library struct {
	Host
	functions map[string]function
	root      string // of the installation
	trace     bool
	broken    error // what is wrong with the configuration; every call reports it
	chip      *soc.Chip
	onBoard   bool // the run mode is ACL_DEVICE

	mu          sync.Mutex
	initialized bool
	devices     []device
	objects     map[handle]object
	lastHandle  handle
	models      map[uint32]*model
	lastModel   uint32
	memory      memory
	texts       map[string][]byte
	injection   injection
	reports     map[uint64]chan callback // by thread
	geFlags     map[string]string        // nil outside BuildInitialize and BuildFinalize
}

// Thread is what AscendCL keeps for each thread. It lives in C's memory, so it holds no pointers.
type Thread struct {
	id       uint64 // its pthread_t, which C fills in
	context  handle
	message  [4096]byte // of the last failure, ending in a zero
	returned [4096]byte // the last message that was asked for
}

// call is a function's view: the library, locked, and the calling thread.
type call struct {
	*Library
	thread *Thread
}

// New returns the library that lies at path, configured by its installation and then by the environment.
func New(path string, host Host) *Library {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		path, _ = filepath.Abs(resolved)
	}
	l := &Library{
		functions: functions,
		root:      filepath.Dir(filepath.Dir(path)),
		Host:      host,
		trace:     host.Getenv("BELAY_SIM_TRACE") != "",
		objects:   map[handle]object{},
		models:    map[uint32]*model{},
		reports:   map[uint64]chan callback{},
		texts:     map[string][]byte{},
	}
	l.broken = errors.Join(l.configure(), l.injection.parse(functions, host.Getenv("BELAY_SIM_FAIL")))
	return l
}

func (l *Library) configure() error {
	config := simcann.Config{Chip: "Ascend310P3", Devices: 1, RunMode: simcann.Host}
	path := filepath.Join(l.root, simcann.ConfigFile)
	content, err := os.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(content, &config)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%s: %w", path, err)
	}
	if mode := l.Getenv("BELAY_SIM_RUN_MODE"); mode != "" {
		config.RunMode = mode
	}
	if count := l.Getenv("BELAY_SIM_DEVICES"); count != "" {
		if config.Devices, err = strconv.Atoi(count); err != nil {
			return fmt.Errorf("BELAY_SIM_DEVICES: %w", err)
		}
	}
	if l.chip, err = config.Check(); err != nil {
		return err
	}
	l.onBoard = config.RunMode == simcann.Device
	l.devices = make([]device, config.Devices)
	return nil
}

// Call runs the named function. Its arguments are at the addresses in args, and a result other than a status
// goes to result.
func (l *Library) Call(thread *Thread, name string, args *unsafe.Pointer, result unsafe.Pointer) int32 {
	l.mu.Lock()
	defer l.mu.Unlock()
	f, implemented := l.functions[name]
	failure := attempt(func() {
		require(implemented, errNotSupported, "belay's stand-in does not implement this function")
		c := &call{l, thread}
		if f.kind != exempt {
			require(l.broken == nil, errInternal, "%v", l.broken)
		}
		injected := f.kind != exempt && l.injection.strikes(name)
		if !injected || f.kind == releases {
			c.invoke(reflect.ValueOf(f.method), args, result)
		}
		require(!injected, errInternal, "injected fault")
	})
	if failure == nil {
		if l.trace {
			report("%s", name)
		}
		return 0
	}
	message := fmt.Sprintf("EH9999: %s: %s", name, failure.reason)
	setText(thread.message[:], message)
	if l.trace || !implemented {
		report("%s (error %d)", message, failure.status)
	}
	return failure.status
}

func (c *call) invoke(method reflect.Value, args *unsafe.Pointer, result unsafe.Pointer) {
	in := make([]reflect.Value, method.Type().NumIn())
	in[0] = reflect.ValueOf(c)
	for i, arg := range unsafe.Slice(args, len(in)-1) {
		in[i+1] = reflect.NewAt(method.Type().In(i+1), arg).Elem()
	}
	for _, out := range method.Call(in) {
		reflect.NewAt(out.Type(), result).Elem().Set(out)
	}
}

// unlocked lets other threads call while this one does long work.
func (c *call) unlocked(work func()) {
	c.mu.Unlock()
	defer c.mu.Lock()
	work()
}

// rejection is why a call fails.
type rejection struct {
	status int32
	reason string
}

func reject(status int32, format string, args ...any) {
	panic(&rejection{status, fmt.Sprintf(format, args...)})
}

func require(ok bool, status int32, format string, args ...any) {
	if !ok {
		reject(status, format, args...)
	}
}

// attempt returns the rejection with which work aborts, or nil. A bug must not end the application either.
func attempt(work func()) (failure *rejection) {
	defer func() {
		switch r := recover().(type) {
		case nil:
		case *rejection:
			failure = r
		default:
			failure = &rejection{errInternal, fault.FromPanic(r).Error()}
		}
	}()
	work()
	return nil
}

// given returns a pointer parameter, which must not be null.
func given[T any](p *T, name string) *T {
	require(p != nil, errInvalidParam, "%s is null", name)
	return p
}

func report(format string, args ...any) {
	fmt.Fprintf(os.Stderr, "belay stand-in: "+format+"\n", args...)
}
