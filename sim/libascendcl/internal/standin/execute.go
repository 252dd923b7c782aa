//go:build linux

package standin

import (
	"context"
	"fmt"
	"slices"

	"github.com/belay/belay/internal/lists"
	"github.com/belay/belay/internal/program"
	"github.com/belay/belay/tensor"
)

func (c *call) chooseGear(id uint32, inputs handle, index uint64, kind program.GearKind, selector []int) {
	m, s := c.ownModel(id), get[*dataset](c, inputs)
	all := m.selectors(kind)
	require(all != nil, errNotDynamic, "the model was not converted with --%s", kind)
	require(index == uint64(len(m.ports)), errInvalidParam, "the index is %d, and that of %s is %d",
		index, gearInputName, len(m.ports))
	c.inputData(m, int(index), *get[*dataBuffer](c, item(s.buffers, index, "buffer")), m.inputs[index].size)
	at := slices.IndexFunc(all, func(other []int) bool { return slices.Equal(other, selector) })
	require(at >= 0, errInvalidParam, "%v is none of the model's gears, %v", selector, all)
	s.gear, m.gear = m.gears[at], m.gears[at]
}

func (c *call) aclmdlSetDynamicBatchSize(id uint32, inputs handle, index, batch uint64) {
	c.chooseGear(id, inputs, index, program.BatchGears, []int{int(batch)})
}

func (c *call) aclmdlSetDynamicHWSize(id uint32, inputs handle, index, height, width uint64) {
	c.chooseGear(id, inputs, index, program.ImageGears, []int{int(height), int(width)})
}

func (c *call) aclmdlSetInputDynamicDims(id uint32, inputs handle, index uint64, dims *ioDims) {
	require(given(dims, "dims").dimCount <= maxDims, errInvalidParam, "dimCount is %d", dims.dimCount)
	c.chooseGear(id, inputs, index, program.DimsGears, lists.Convert[int](dims.dims[:dims.dimCount]))
}

// execution is a run that has been asked for. It keeps what the datasets said at that moment.
type execution struct {
	model           *model
	inputs, outputs []dataBuffer
	shapes          [][]int // of the inputs
	results         handle  // the dataset of the outputs
	onStream        bool
	described       bool // some input has a tensor description, so every output gets one
}

func (c *call) newExecution(id uint32, inputs, outputs handle) *execution {
	m, in := c.ownModel(id), get[*dataset](c, inputs)
	e := &execution{
		model:   m,
		inputs:  c.contents(in, len(m.inputs), "input", errInputMismatch),
		outputs: c.contents(get[*dataset](c, outputs), len(m.outputs), "output", errOutputMismatch),
		results: outputs,
	}
	e.described = slices.ContainsFunc(in.descs, func(h handle) bool { return h != 0 })
	if m.gears != nil {
		require(slices.Contains(m.gears, in.gear), errInvalidParam, "no gear of the model has been set on the inputs")
		require(!e.described, errInvalidParam, "a model with gears takes no aclmdlSetDatasetTensorDesc")
		e.shapes = slices.Concat(in.gear.inputs, [][]int{m.inputs[len(m.ports)].shape})
		return e
	}
	for i, p := range m.inputs {
		if in.descs[i] != 0 {
			p.shape = get[*tensorDesc](c, in.descs[i]).shape
		}
		_, err := tensor.Count(p.shape)
		require(err == nil, errInvalidParam,
			"input %d has the shape %v: give its sizes with aclmdlSetDatasetTensorDesc", i, p.shape)
		e.shapes = append(e.shapes, p.shape)
	}
	return e
}

func (c *call) contents(s *dataset, want int, side string, status int32) []dataBuffer {
	require(len(s.buffers) == want, status, "the %s dataset has %d buffers, and the model %d %[1]ss",
		side, len(s.buffers), want)
	buffers := make([]dataBuffer, want)
	for i, h := range s.buffers {
		buffers[i] = *get[*dataBuffer](c, h)
	}
	return buffers
}

// portName is formatted only if a message needs it.
type portName struct {
	side  string
	index int
}

func (p portName) String() string { return fmt.Sprintf("the buffer of %s %d", p.side, p.index) }

// modelData returns the first bytes of a buffer, which must be on the model's device.
func (c *call) modelData(m *model, what portName, b dataBuffer, need uint64) region {
	require(b.size >= need, errInvalidParam,
		"%v is too short: it has %d bytes, and the model needs %d", what, b.size, need)
	if need == 0 && b.data == 0 {
		return region{}
	}
	r := c.deviceRegion(what, b.data, b.size)
	require(!r.onDevice() || r.block.device == m.context.device, errRuntimeParam,
		"%v is on device %d, and the model on device %d", what, r.block.device, m.context.device)
	r.data = r.data[:need]
	return r
}

func (c *call) inputData(m *model, index int, b dataBuffer, need uint64) region {
	return c.modelData(m, portName{"input", index}, b, need)
}

// bind checks every buffer. It returns the inputs, which share the application's memory, and all the blocks in use.
func (e *execution) bind(c *call) (values []tensor.Value, blocks []*block) {
	m := e.model
	use := func(r region) {
		if r.block != nil {
			blocks = append(blocks, r.block)
		}
	}
	for i, p := range m.inputs {
		r := c.inputData(m, i, e.inputs[i], p.bytes(e.shapes[i]))
		t, err := tensor.FromBytes(p.dtype, r.data, e.shapes[i]...)
		require(err == nil, errInvalidParam, "input %d: %v", i, err)
		values = append(values, t)
		use(r)
	}
	for i, b := range e.outputs {
		if b.data != 0 {
			use(c.modelData(m, portName{"output", i}, b, 0))
		}
	}
	values = values[:len(m.ports)]
	err := m.shapes.Check(m.ports, values)
	require(err == nil, errInvalidParam, "%v", err)
	return values, blocks
}

func (e *execution) run(c *call) {
	m := e.model
	require(c.models[m.id] == m && !m.running, errInvalidModelID,
		"model %d has been unloaded, or is running elsewhere", m.id)
	values, blocks := e.bind(c)
	m.running, m.onStream = true, e.onStream
	hold(blocks, 1)
	defer func() {
		m.running = false
		hold(blocks, -1)
	}()
	var results []tensor.Value
	c.unlocked(func() {
		var err error
		results, err = m.executable.Run(context.Background(), values)
		require(err == nil, errModelExecute, "%v", err)
	})
	for i, result := range results {
		e.deliver(c, i, result.(*tensor.Tensor))
	}
}

func (e *execution) deliver(c *call, index int, t *tensor.Tensor) {
	b, size := e.outputs[index], uint64(len(t.Bytes()))
	if b.data == 0 {
		b = dataBuffer{c.allocate(max(size, 1), e.model.context.device), size}
		*get[*dataBuffer](c, get[*dataset](c, e.results).buffers[index]) = b
	}
	copy(c.modelData(e.model, portName{"output", index}, b, size).data, t.Bytes())
	// After an asynchronous call the dataset may be gone.
	if s, alive := c.objects[e.results].(*dataset); alive && (e.described || s.descs[index] != 0) {
		c.describe(s, index, tensorDesc{dataType: dataTypeOf(t.DType()), format: formatND, shape: t.Shape()})
	}
}

func (c *call) aclmdlExecute(id uint32, inputs, outputs handle) {
	c.newExecution(id, inputs, outputs).run(c)
}

func (c *call) aclmdlExecuteAsync(id uint32, inputs, outputs, onStream handle) {
	s, e := c.stream(onStream), c.newExecution(id, inputs, outputs)
	e.onStream = true
	e.bind(c)
	for i, b := range e.outputs {
		require(b.data != 0, errInvalidParam, "the buffer of output %d is null, which only aclmdlExecute allows", i)
		if p := e.model.outputs[i]; p.static() && e.model.gears == nil {
			c.modelData(e.model, portName{"output", i}, b, p.size)
		}
	}
	s.submit(e.run)
}
