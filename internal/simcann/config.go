// Package simcann holds what the parts of a simulated CANN installation agree on: its description, and the
// content of its .om files.
package simcann

import (
	"github.com/belay/belay/internal/fault"
	"github.com/belay/belay/internal/soc"
)

// ConfigFile describes an installation, at whose root it lies, and marks it as simulated.
const ConfigFile = "belay-sim.json"

// Compiler is the path of the program behind bin/atc, from the root.
const Compiler = "libexec/belay-atc"

// Config is the machine that an installation pretends to be on.
type Config struct {
	Chip    string `json:"soc"`
	Devices int    `json:"devices"`
	RunMode string `json:"run_mode"` // Host or Device
}

// The run modes: an application runs on a host with a card in it, or on the CPU of a board.
const (
	Host   = "host"
	Device = "device"
)

// maxDevices is far more than any machine has.
const maxDevices = 64

// Check returns the chip, if the description is sound.
func (c Config) Check() (*soc.Chip, error) {
	if c.RunMode != Host && c.RunMode != Device {
		return nil, fault.Invalid("the run mode is %q, want %s or %s", c.RunMode, Host, Device)
	}
	if c.Devices < 0 || c.Devices > maxDevices {
		return nil, fault.Invalid("the number of devices is %d, want 0 to %d", c.Devices, maxDevices)
	}
	return soc.Lookup(c.Chip)
}
