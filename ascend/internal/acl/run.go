package acl

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"

	"github.com/belay/belay/internal/fault"
	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/internal/program"
	"github.com/belay/belay/tensor"
)

// Run runs the model once. Runs take turns, and one that the card has begun cannot be cancelled.
func (m *Model) Run(ctx context.Context, values []tensor.Value) ([]tensor.Value, error) {
	if err := m.shapes.Check(m.inputPorts, values); err != nil {
		return nil, err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.device == nil {
		return nil, fault.Invalid("the model has been closed")
	}
	if err := context.Cause(ctx); err != nil {
		return nil, err
	}
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	if err := m.enter(); err != nil {
		return nil, err
	}
	if err := m.send(values); err != nil {
		return nil, err
	}
	return m.execute()
}

func (m *Model) send(values []tensor.Value) error {
	same := func(shape []int, v tensor.Value) bool { return slices.Equal(shape, v.(*tensor.Tensor).Shape()) }
	if m.shaping != fixed && (m.told == nil || !slices.EqualFunc(m.told, values, same)) {
		m.told = nil
		if err := m.tellShapes(values); err != nil {
			return err
		}
		m.told = make([][]int, len(values))
		for i, value := range values {
			m.told[i] = slices.Clone(value.(*tensor.Tensor).Shape())
		}
	}
	for i, value := range values {
		if err := m.inputs.buffers[i].write(value.(*tensor.Tensor).Bytes()); err != nil {
			return err
		}
	}
	return nil
}

// tellShapes sets what the datasets keep until it is set again.
func (m *Model) tellShapes(values []tensor.Value) error {
	if m.shaping == geared {
		return m.chooseGear(values)
	}
	for i, value := range values {
		t := value.(*tensor.Tensor)
		if err := m.inputs.buffers[i].resize(uint64(len(t.Bytes()))); err != nil {
			return err
		}
		if err := m.inputs.describe(i, t.DType(), t.Shape()); err != nil {
			return err
		}
	}
	// AscendCL tells the shapes of the outputs only where it was told that of an input, or of that output.
	for i := 0; len(values) == 0 && i < len(m.outputPorts); i++ {
		if err := m.outputs.describe(i, m.outputPorts[i].Type.DType, nil); err != nil {
			return err
		}
	}
	return nil
}

func (m *Model) chooseGear(values []tensor.Value) error {
	var all, open []int
	for i, value := range values {
		shape := value.(*tensor.Tensor).Shape()
		all = append(all, shape...)
		for axis, size := range m.inputPorts[i].Type.Shape {
			if !size.Static() {
				open = append(open, shape[axis])
			}
		}
	}
	open = m.graphGear(open)
	id, set, index := m.id, m.inputs.handle, m.gearInput
	switch kind := m.shapes.Kind; {
	case kind == program.BatchGears && len(open) >= 1:
		return m.check("aclmdlSetDynamicBatchSize", m.c.SetBatch(id, set, index, uint64(open[0])))
	case kind == program.ImageGears && len(open) >= 2:
		return m.check("aclmdlSetDynamicHWSize", m.c.SetHW(id, set, index, uint64(open[0]), uint64(open[1])))
	case kind == program.DimsGears && len(all) <= maxDims:
		dims := &ioDims{dimCount: uint64(len(all))}
		for i, size := range all {
			dims.dims[i] = int64(size)
		}
		return m.check("aclmdlSetInputDynamicDims", m.c.SetDims(id, set, index, dims))
	default:
		return fault.Unsupported("AscendCL cannot choose a gear of %s for inputs with the sizes %v", kind, all)
	}
}

// execute runs the model and fetches its outputs. For one of unbounded size it leaves the buffer null, so that
// AscendCL allocates just enough, and frees that again.
func (m *Model) execute() (results []tensor.Value, err error) {
	var unbounded []*buffer
	for _, b := range m.outputs.buffers {
		if b.capacity == 0 {
			if err := b.point(0); err != nil {
				return nil, err
			}
			unbounded = append(unbounded, b)
		}
	}
	err = m.check("aclmdlExecute", m.c.Execute(m.id, m.inputs.handle, m.outputs.handle))
	for _, b := range unbounded {
		err = errors.Join(err, b.adopt())
	}
	if err == nil {
		results, err = m.receive()
	}
	for _, b := range unbounded {
		err = errors.Join(err, b.free())
	}
	if err != nil {
		return nil, err
	}
	return results, nil
}

func (m *Model) receive() ([]tensor.Value, error) {
	results := make([]tensor.Value, len(m.outputPorts))
	for i, port := range m.outputPorts {
		shape, err := m.outputShape(i)
		if err != nil {
			return nil, err
		}
		b, dtype := m.outputs.buffers[i], port.Type.DType
		size := bytesOf(dtype, shape)
		if !port.Type.Admits(ir.TensorType(dtype, ir.ShapeOf(shape...))) || size > b.room() {
			return nil, fmt.Errorf("the card gives %q the shape %v, which does not fit %v or its buffer of %d bytes",
				port.Name, shape, port.Type, b.room())
		}
		t := tensor.New(dtype, shape...)
		if err := b.read(t.Bytes()); err != nil {
			return nil, err
		}
		results[i] = t
	}
	return results, nil
}

func (m *Model) outputShape(index int) ([]int, error) {
	if shape, static := m.outputPorts[index].Type.Static(); static {
		return shape, nil
	}
	if m.shaping == described {
		return m.outputs.shape(index)
	}
	var dims ioDims
	if err := m.check("aclmdlGetCurOutputDims", m.c.CurOutputDims(m.desc, uint64(index), &dims)); err != nil {
		return nil, err
	}
	shape := make([]int, min(dims.dimCount, maxDims))
	for axis := range shape {
		shape[axis] = int(dims.dims[axis])
	}
	return shape, nil
}
