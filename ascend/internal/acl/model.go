package acl

import (
	"errors"
	"fmt"
	"math"
	"runtime"
	"slices"
	"sync"

	"github.com/belay/belay/internal/fault"
	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/internal/program"
	"github.com/belay/belay/tensor"
)

// shaping is how a model learns the shapes of a run. AscendCL allows one way for each.
type shaping int

const (
	fixed     shaping = iota
	geared            // one of the gears is chosen before a run
	described         // each input's shape is given before a run, and each output's is read after it
)

// Model is a .om file on a card, with its buffers. It implements program.Executable.
type Model struct {
	// What is kept of the part: not its weights.
	inputPorts, outputPorts []program.Port
	shapes                  program.Shapes
	graphGear               func(open []int) []int
	shaping                 shaping

	mu              sync.Mutex // AscendCL allows a model one run at a time
	*device                    // nil once closed
	id              uint32
	loaded          bool
	desc            handle
	inputs, outputs dataset
	gearInput       uint64
	told            [][]int // the shapes of the inputs, as AscendCL was last told them, or nil
}

// CheckPorts returns an error unless AscendCL can pass all the values of a part.
func CheckPorts(part *program.DevicePart) error {
	for _, port := range slices.Concat(part.Inputs, part.Outputs) {
		if _, ok := dataTypes[port.Type.DType]; !ok || port.Type.Kind != ir.Tensor {
			return fault.Unsupported("%q is %v, which belay cannot pass to or from a card", port.Name, port.Type)
		}
	}
	return nil
}

func shapingOf(part *program.DevicePart) shaping {
	open := func(port program.Port) bool { _, static := port.Type.Static(); return !static }
	switch {
	case len(part.Shapes.Gears) > 0:
		return geared
	case slices.ContainsFunc(part.Inputs, open) || slices.ContainsFunc(part.Outputs, open):
		return described
	}
	return fixed
}

// Load loads the .om file of a part that has passed CheckPorts.
func (c *Card) Load(path string, part *program.DevicePart) (*Model, error) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	d, err := c.device.acquire(c.device.index)
	if err != nil {
		return nil, err
	}
	m := &Model{
		inputPorts: part.Inputs, outputPorts: part.Outputs, shapes: part.Shapes, shaping: shapingOf(part), device: d,
		graphGear: part.GraphGears(),
	}
	if err := m.load(path); err != nil {
		return nil, errors.Join(err, m.Close())
	}
	return m, nil
}

func (m *Model) load(path string) error {
	if err := m.enter(); err != nil {
		return err
	}
	if err := m.check("aclmdlLoadFromFile", m.c.LoadFromFile(path, &m.id)); err != nil {
		return err
	}
	m.loaded = true
	if m.desc = m.c.CreateDesc(); m.desc == 0 {
		return m.failure("aclmdlCreateDesc", 0)
	}
	if err := m.check("aclmdlGetDesc", m.c.GetDesc(m.desc, m.id)); err != nil {
		return err
	}
	extra := 0
	if m.shaping == geared {
		if err := m.findGearInput(); err != nil {
			return err
		}
		extra = 1
	}
	inputSide := side{"Input", m.c.NumInputs, m.c.InputSize, m.c.InputDataType}
	if err := m.prepare(&m.inputs, inputSide, m.inputPorts, extra); err != nil {
		return err
	}
	return m.prepare(&m.outputs, side{"Output", m.c.NumOutputs, m.c.OutputSize, m.c.OutputDataType}, m.outputPorts, 0)
}

func (m *Model) findGearInput() error {
	if err := m.check("aclmdlGetInputIndexByName", m.c.InputIndex(m.desc, gearInputName, &m.gearInput)); err != nil {
		return err
	}
	if m.gearInput != uint64(len(m.inputPorts)) {
		return m.mismatch("aclmdlGetInputIndexByName", "the index of "+gearInputName, m.gearInput, len(m.inputPorts))
	}
	return nil
}

// side is the functions that describe either the inputs or the outputs.
type side struct {
	name     string
	count    func(desc handle) uint64
	size     func(desc handle, index uint64) uint64
	dataType func(desc handle, index uint64) int32
}

// prepare checks one side of the model against the part's ports, and allocates the buffers whose size is known.
func (m *Model) prepare(s *dataset, side side, ports []program.Port, extra int) error {
	count := len(ports) + extra
	if got := side.count(m.desc); got != uint64(count) {
		return m.mismatch("aclmdlGetNum"+side.name+"s", "their number", got, count)
	}
	if err := s.create(m.Runtime, count); err != nil {
		return err
	}
	for i, b := range s.buffers {
		sizeCall := "aclmdlGet" + side.name + "SizeByIndex"
		size, err := m.ask(sizeCall, func() uint64 { return side.size(m.desc, uint64(i)) })
		if err != nil {
			return err
		}
		static := false
		if i < len(ports) {
			port := ports[i]
			if got, want := side.dataType(m.desc, uint64(i)), dataTypes[port.Type.DType]; got != want {
				return m.mismatch("aclmdlGet"+side.name+"DataType", fmt.Sprintf("the type of %q", port.Name), got, want)
			}
			var shape []int
			shape, static = port.Type.Static()
			if need := bytesOf(port.Type.DType, shape); static && size < need {
				return m.mismatch(sizeCall, fmt.Sprintf("the size of %q", port.Name), size, need)
			}
		}
		// The bound of a range may be far above what any run needs, so those inputs wait for the first.
		if static || m.shaping == geared || size > 0 && s == &m.outputs {
			if err := b.resize(size); err != nil {
				return err
			}
		}
	}
	return nil
}

// bytesOf is larger than any buffer for an impossible shape.
func bytesOf(dtype tensor.DType, shape []int) uint64 {
	count, err := tensor.Count(shape)
	if err != nil {
		return math.MaxUint64
	}
	return uint64(count * dtype.Size())
}

// mismatch explains an unexpected answer: by the call's failure if it left an error text.
func (m *Model) mismatch(call, what string, got, want any) error {
	if err := m.failure(call, 0); err.Text != "" {
		return err
	}
	return fault.Invalid("the .om file does not fit the program: %s gives %v for %s, want %v", call, got, what, want)
}

// Close waits for a run that is under way, and releases everything, whatever fails on the way.
func (m *Model) Close() error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.device == nil {
		return nil
	}
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	err := m.enter()
	if err != nil {
		_ = m.enter() // worth a second try: nothing can be released without it
	}
	err = errors.Join(err, m.inputs.destroy(), m.outputs.destroy())
	if m.desc != 0 {
		err = errors.Join(err, m.check("aclmdlDestroyDesc", m.c.DestroyDesc(m.desc)))
	}
	if m.loaded {
		err = errors.Join(err, m.check("aclmdlUnload", m.c.Unload(m.id)))
	}
	err = errors.Join(err, m.release())
	m.device = nil
	return err
}
