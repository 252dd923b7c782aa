//go:build linux

package standin

import (
	"slices"
	"unsafe"

	"github.com/belay/belay/internal/lists"
	"github.com/belay/belay/internal/program"
)

// modelDesc is an aclmdlDesc. It outlives the model that it describes.
type modelDesc struct {
	*signature
	model uint32
}

func (*modelDesc) kind() string { return "model description" }

func (c *call) aclmdlCreateDesc() handle   { return c.add(&modelDesc{}) }
func (c *call) aclmdlDestroyDesc(h handle) { remove[*modelDesc](c, h) }

func (c *call) aclmdlGetDesc(h handle, id uint32) {
	*get[*modelDesc](c, h) = modelDesc{c.model(id).signature, id}
}

func (c *call) aclmdlGetDescFromFile(h handle, path text) {
	s := newSignature(c.imageInFile(path).part)
	*get[*modelDesc](c, h) = modelDesc{signature: s}
}

func (c *call) desc(h handle) *modelDesc {
	d := get[*modelDesc](c, h)
	require(d.signature != nil, errInvalidParam, "aclmdlGetDesc has not filled the model description")
	return d
}

func (c *call) input(h handle, i uint64) port  { return item(c.desc(h).inputs, i, "input") }
func (c *call) output(h handle, i uint64) port { return item(c.desc(h).outputs, i, "output") }

func (c *call) aclmdlGetNumInputs(h handle) uint64  { return uint64(len(c.desc(h).inputs)) }
func (c *call) aclmdlGetNumOutputs(h handle) uint64 { return uint64(len(c.desc(h).outputs)) }

func (c *call) aclmdlGetInputSizeByIndex(h handle, i uint64) uint64  { return c.input(h, i).size }
func (c *call) aclmdlGetOutputSizeByIndex(h handle, i uint64) uint64 { return c.output(h, i).size }

func (c *call) aclmdlGetInputNameByIndex(h handle, i uint64) text { return c.text(c.input(h, i).name) }
func (c *call) aclmdlGetOutputNameByIndex(h handle, i uint64) text {
	return c.text(c.output(h, i).name)
}

func (c *call) aclmdlGetInputDataType(h handle, i uint64) int32 {
	return dataTypeOf(c.input(h, i).dtype)
}
func (c *call) aclmdlGetOutputDataType(h handle, i uint64) int32 {
	return dataTypeOf(c.output(h, i).dtype)
}

func (c *call) aclmdlGetInputFormat(h handle, i uint64) int32 {
	c.input(h, i)
	return formatND
}

func (c *call) aclmdlGetOutputFormat(h handle, i uint64) int32 {
	c.output(h, i)
	return formatND
}

func (d *ioDims) set(name string, shape []int) {
	require(len(shape) <= maxDims, errInvalidParam, "%d sizes do not fit in an aclmdlIODims", len(shape))
	setText(given(d, "dims").name[:], name)
	d.dimCount = uint64(copy(d.dims[:], lists.Convert[int64](shape)))
}

func (c *call) aclmdlGetInputDims(h handle, i uint64, dims *ioDims) {
	p := c.input(h, i)
	dims.set(p.name, p.shape)
}

func (c *call) aclmdlGetOutputDims(h handle, i uint64, dims *ioDims) {
	p := c.output(h, i)
	dims.set(p.name, p.shape)
}

func (c *call) aclmdlGetCurOutputDims(h handle, i uint64, dims *ioDims) {
	p := c.output(h, i)
	if m := c.models[c.desc(h).model]; m != nil && m.gear != nil {
		p.shape = m.gear.outputs[i]
	}
	require(p.static(), errInvalidParam,
		"output %d has an open shape: aclmdlGetDatasetTensorDesc gives that of a run", i)
	dims.set(p.name, p.shape)
}

func indexByName(ports []port, name text, index *uint64) {
	wanted := name.read("name")
	at := slices.IndexFunc(ports, func(p port) bool { return p.name == wanted })
	require(at >= 0, errInvalidParam, "none has the name %q", wanted)
	*given(index, "index") = uint64(at)
}

func (c *call) aclmdlGetInputIndexByName(h handle, name text, index *uint64) {
	indexByName(c.desc(h).inputs, name, index)
}

func (c *call) aclmdlGetOutputIndexByName(h handle, name text, index *uint64) {
	indexByName(c.desc(h).outputs, name, index)
}

// listed returns the selectors of a model's gears, which must fit in one of AscendCL's structs.
func (c *call) listed(h handle, kind program.GearKind) [][]int {
	all := c.desc(h).selectors(kind)
	require(len(all) <= maxGears, errInvalidParam, "the model has more than %d gears", maxGears)
	return all
}

func (c *call) aclmdlGetDynamicBatch(h handle, gears *batchGears) {
	all := c.listed(h, program.BatchGears)
	given(gears, "batch").batchCount = uint64(len(all))
	for i, selector := range all {
		gears.batch[i] = uint64(selector[0])
	}
}

func (c *call) aclmdlGetDynamicHW(h handle, _ uint64, gears *imageGears) {
	all := c.listed(h, program.ImageGears)
	given(gears, "hw").hwCount = uint64(len(all))
	for i, selector := range all {
		gears.hw[i] = [2]uint64{uint64(selector[0]), uint64(selector[1])}
	}
}

func (c *call) dimsGears(h handle, index uint64) [][]int {
	require(int64(index) == -1, errInvalidParam, "the index is reserved, and must be (size_t)-1")
	return c.desc(h).selectors(program.DimsGears)
}

func (c *call) aclmdlGetInputDynamicGearCount(h handle, index uint64, gearCount *uint64) {
	*given(gearCount, "gearCount") = uint64(len(c.dimsGears(h, index)))
}

func (c *call) aclmdlGetInputDynamicDims(h handle, index uint64, dims *ioDims, gearCount uint64) {
	all := c.dimsGears(h, index)
	require(len(all) > 0, errNotDynamic, "the model was not converted with --%s", program.DimsGears)
	require(gearCount >= uint64(len(all)), errInvalidParam, "gearCount is %d, want %d", gearCount, len(all))
	for i, selector := range all {
		unsafe.Slice(given(dims, "dims"), len(all))[i].set("", selector)
	}
}
