// Package ascend is the hardware backend. CANN's compiler turns each device part of a program into a .om file,
// and AscendCL runs that on a card.
//
// CANN is found through ASCEND_HOME_PATH, else in its usual places, and is called without cgo. It exists only for
// Linux on amd64 and arm64; elsewhere every function here says so. This package has run only against belay's
// stand-in for CANN, and never on a card.
//
// Like the other layers, it works in internal types. Programs outside this module use the package belay.
package ascend

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"

	"github.com/belay/belay/ascend/internal/acl"
	"github.com/belay/belay/ascend/internal/cann"
	"github.com/belay/belay/internal/fault"
	"github.com/belay/belay/internal/om"
	"github.com/belay/belay/internal/program"
)

// Route is a way to reach CANN's compiler.
type Route string

// The routes. Both run the compiler in a child process.
const (
	ATC Route = "atc" // the atc program; the default
	GE  Route = "ge"  // GE's libraries, from CANN 9.1 on
)

// Options chooses a card, and says how parts are compiled for it.
type Options struct {
	Device int
	Route  Route
	// Progress, if not nil, is called when the compiler starts, which may take minutes, and its result when it ends.
	Progress func(task string) (done func())

	cache string // the folder that keeps .om files: by default $BELAY_CACHE, else one in the user's cache folder
}

// Backend is an open card. It is safe for concurrent use.
type Backend struct {
	compiler  *compiler
	simulated bool
	chip      string

	mu   sync.RWMutex
	card *acl.Card // nil once closed
}

// Open finds CANN and opens a card.
func Open(options Options) (*Backend, error) {
	c, err := newCompiler(options)
	if err != nil {
		return nil, err
	}
	runtime, err := openRuntime(c.CANN)
	if err != nil {
		return nil, err
	}
	card, err := runtime.OpenCard(options.Device)
	if err != nil {
		return nil, err
	}
	return &Backend{compiler: c, simulated: runtime.Simulated(), chip: card.Chip, card: card}, nil
}

func openRuntime(in *cann.Installation) (*acl.Runtime, error) {
	libraries, err := in.RuntimeLibraries()
	if err != nil {
		return nil, err
	}
	runtime, err := acl.Open(libraries)
	if call := (*acl.Error)(nil); err != nil && !errors.As(err, &call) {
		return nil, fmt.Errorf("%w.\nAscendCL needs the NPU driver, and CANN's set_env.sh sourced before "+
			"belay starts; --backend sim needs neither", err)
	}
	return runtime, err
}

// Chip returns the name of the card's chip.
func (b *Backend) Chip() string { return b.chip }

// Version returns CANN's version, or "" if it is not known.
func (b *Backend) Version() string { return b.compiler.CANN.Version }

// Simulated reports whether the card is belay's stand-in.
func (b *Backend) Simulated() bool { return b.simulated }

// Load puts a part on the card. It compiles the part unless that carries its .om file, or the cache has it.
func (b *Backend) Load(ctx context.Context, part *program.DevicePart) (program.Executable, error) {
	b.mu.RLock()
	defer b.mu.RUnlock()
	if b.card == nil {
		return nil, fault.Invalid("the backend has been closed")
	}
	if part.Chip != b.chip {
		return nil, fault.Invalid("the program is for %s, but the card is an %s: compile it with --soc %[2]s",
			part.Chip, b.chip)
	}
	if err := acl.CheckPorts(part); err != nil {
		return nil, err
	}
	if part.OM != nil {
		return b.loadCarried(part)
	}
	if err := b.admit(b.compiler.CANN.Simulated); err != nil {
		return nil, err
	}
	path, err := b.compiler.build(ctx, part)
	if err != nil {
		return nil, err
	}
	return b.loadFile(path, part)
}

// admit keeps simulated files from a real runtime, and the reverse.
func (b *Backend) admit(simulated bool) error {
	switch root := b.compiler.CANN.Root; {
	case simulated && !b.simulated:
		return fault.Invalid("the .om file is a simulated one, from belay sim-toolkit, and the AscendCL in %s "+
			"is real: compile the program again with a real CANN", root)
	case !simulated && b.simulated:
		return fault.Invalid("the .om file is a real one, and the AscendCL in %s is simulated: "+
			"compile the program again with a toolkit from belay sim-toolkit, or use --backend sim", root)
	}
	return nil
}

// loadCarried goes by way of a file, as to load from memory differs between a host and a board.
func (b *Backend) loadCarried(part *program.DevicePart) (program.Executable, error) {
	if err := om.Check(part.OM); err != nil {
		return nil, fmt.Errorf("part %q: %w", part.Name, err)
	}
	if err := b.admit(om.Simulated(part.OM)); err != nil {
		return nil, err
	}
	file, err := os.CreateTemp("", "belay-*.om")
	if err != nil {
		return nil, err
	}
	defer os.Remove(file.Name())
	_, err = file.Write(part.OM)
	if err := errors.Join(err, file.Close()); err != nil {
		return nil, err
	}
	return b.loadFile(file.Name(), part)
}

func (b *Backend) loadFile(path string, part *program.DevicePart) (program.Executable, error) {
	model, err := b.card.Load(path, part)
	if err != nil {
		return nil, err
	}
	return model, nil
}

// Close gives up the card, which is reset once the parts loaded on it are closed too.
func (b *Backend) Close() error {
	b.mu.Lock()
	defer b.mu.Unlock()
	card := b.card
	if card == nil {
		return nil
	}
	b.card = nil
	return card.Close()
}

// Finalize ends AscendCL, if this package has started it. Huawei asks that a process do so before it exits, when
// all is closed. Old releases of CANN cannot be started again afterwards.
func Finalize() error { return acl.Finalize() }
