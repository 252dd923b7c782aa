//go:build linux

package standin

import (
	"bytes"
	"context"
	"os"

	"github.com/belay/belay/internal/program"
	"github.com/belay/belay/internal/simcann"
	"github.com/belay/belay/sim"
)

// workBytes is the working memory that every model asks for. The simulator brings its own.
const workBytes = 4096

// model is a loaded .om file.
type model struct {
	*signature
	id         uint32
	executable program.Executable
	context    *deviceContext
	lent       []*block // memory of the application's that the model holds
	gear       *gear    // the one last chosen
	running    bool
	onStream   bool // the last run was asked for by aclmdlExecuteAsync, which need not wait for the one before
}

// image is the content of a .om file.
type image struct {
	part *program.DevicePart
	size uint64
}

func parse(file []byte) image {
	part, err := simcann.Decode(file)
	require(err == nil, errParseModel, "%v", err)
	return image{part, uint64(len(file))}
}

func (c *call) imageInFile(path text) (im image) {
	c.unlocked(func() {
		file, err := os.ReadFile(path.read("modelPath"))
		require(err == nil, errInvalidFile, "%v", err)
		im = parse(file)
	})
	return im
}

// imageInMemory wants the memory of the side on which the application runs.
func (c *call) imageInMemory(a address, size uint64) image {
	side := c.hostRegion
	if c.onBoard {
		side = c.deviceRegion
	}
	return parse(bytes.Clone(side("the model", a, size).data))
}

func (c *call) load(im image, id *uint32, lent ...*block) {
	given(id, "modelId")
	require(im.part.Chip == c.chip.Name, errSocVersion, "the model was made for %s, and the device is an %s",
		im.part.Chip, c.chip.Name)
	m := &model{context: c.context(), lent: lent}
	backend := sim.New(sim.Options{IEEE: !c.saturates(), Saturate: c.saturates()})
	c.unlocked(func() {
		m.signature = newSignature(im.part)
		var err error
		m.executable, err = backend.Load(context.Background(), im.part)
		require(err == nil, errParseModel, "%v", err)
	})
	hold(lent, 1)
	c.lastModel++
	m.id, c.models[c.lastModel], *id = c.lastModel, m, c.lastModel
}

func hold(blocks []*block, change int) {
	for _, b := range blocks {
		b.users += change
	}
}

// borrow checks the memory that an application offers a model. Where it offers none, AscendCL allocates.
func (c *call) borrow(what string, a address, size, need uint64) []*block {
	if a == 0 {
		return nil
	}
	require(size >= need, errInvalidParam, "%s is too short: it has %d bytes, and the model needs %d", what, size, need)
	return []*block{c.deviceRegion(what, a, size).block}
}

func (c *call) loadWith(im image, id *uint32, work address, workSize uint64, weights address, weightSize uint64) {
	lent := c.borrow("the work memory", work, workSize, workBytes)
	c.load(im, id, append(lent, c.borrow("the weight memory", weights, weightSize, im.size)...)...)
}

func (c *call) aclmdlLoadFromFile(path text, id *uint32) { c.load(c.imageInFile(path), id) }

func (c *call) aclmdlLoadFromMem(a address, size uint64, id *uint32) {
	c.load(c.imageInMemory(a, size), id)
}

func (c *call) aclmdlLoadFromFileWithMem(
	path text, id *uint32, work address, workSize uint64, weights address, weightSize uint64,
) {
	c.loadWith(c.imageInFile(path), id, work, workSize, weights, weightSize)
}

func (c *call) aclmdlLoadFromMemWithMem(
	a address, size uint64, id *uint32, work address, workSize uint64, weights address, weightSize uint64,
) {
	c.loadWith(c.imageInMemory(a, size), id, work, workSize, weights, weightSize)
}

func (im image) needs(work, weights *uint64) {
	*given(work, "workSize"), *given(weights, "weightSize") = workBytes, im.size
}

func (c *call) aclmdlQuerySize(path text, work, weights *uint64) {
	c.imageInFile(path).needs(work, weights)
}

func (c *call) aclmdlQuerySizeFromMem(a address, size uint64, work, weights *uint64) {
	c.imageInMemory(a, size).needs(work, weights)
}

func (c *call) model(id uint32) *model {
	m := c.models[id]
	require(m != nil || id == 0 || id > c.lastModel, errInvalidModelID, "model %d is used after it was unloaded", id)
	require(m != nil, errInvalidModelID, "there is no model %d", id)
	return m
}

// ownModel returns a model of the current context that no other thread is running.
func (c *call) ownModel(id uint32) *model {
	context, m := c.context(), c.model(id)
	require(m.context == context, errModelContext, "model %d was loaded in another context than this thread's", id)
	require(!m.running || m.onStream, errInvalidParam,
		"another thread is running model %d: threads that share one need a lock", id)
	return m
}

func (c *call) aclmdlUnload(id uint32) {
	m := c.ownModel(id)
	require(!m.running, errInvalidParam, "a stream is still running model %d", id)
	delete(c.models, id)
	hold(m.lent, -1)
	err := m.executable.Close()
	require(err == nil, errInternal, "%v", err)
}
