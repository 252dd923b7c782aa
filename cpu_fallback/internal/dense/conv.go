package dense

import (
	"fmt"

	"github.com/belay/belay/cpu_fallback/internal/step"
	"github.com/belay/belay/internal/fault"
	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/internal/kernel"
	"github.com/belay/belay/internal/ops"
	"github.com/belay/belay/tensor"
)

// A form is a way to spread a convolution over the lanes of a vector.
type form string

const (
	// acrossOutputs gives each lane an output channel. It reads either layout, and writes the blocked one.
	acrossOutputs form = "outputs"
	// acrossGroups gives each lane a group of one input and one output. It reads and writes the blocked layout.
	acrossGroups form = "depthwise"
	// acrossPixels gives each lane a position. It reads and writes the plain layout, and takes any groups.
	acrossPixels form = "planar"
)

// convolution (x, w, bias?, xZero?, wZero?, residual?) is a Conv or a ConvTranspose of static shapes.
type convolution struct {
	In, Out    image
	Groups     int
	Transposed bool
	Form       form
	BlockedIn  bool
	Padding    int32 // what lies outside an image of integers, less its zero point
	fusion

	sweeps []geometry
}

// Bounds on what is worth tables.
const (
	maxSweeps = 1 << 12
	maxTaps   = 1 << 22
)

// convolutionOf describes a node of a core operator, if it is a convolution that there are kernels for.
// Its form is yet to be chosen.
func convolutionOf(n *step.Node) (convolution, bool) {
	x, w, y := n.In[operandX], n.In[operandWeights], n.Out[0]
	if !multiplies(x.DType) || len(x.Shape) > 2+maxSpatial || x.Len() == 0 || y.Len() == 0 ||
		w.Len()/w.Shape[0] > maxTaps {
		return convolution{}, false
	}
	c := convolution{In: x.Shape, Out: y.Shape, fusion: fusion{Result: y.DType}}
	switch op := n.Op.(type) {
	case ops.Conv:
		c.Groups = op.Groups
		c.sweeps = []geometry{slidingGeometry(op.Window, c.In.spatial(), w.Shape[2:], c.Out.spatial())}
	case ops.ConvTranspose:
		sweeps := 1
		for i, size := range c.Out.spatial() {
			sweeps *= min(size, op.Strides[i])
		}
		if sweeps > maxSweeps {
			return c, false
		}
		c.Groups, c.Transposed = op.Groups, true
		c.sweeps = transposedGeometries(op, c.In.spatial(), w.Shape[2:], c.Out.spatial())
	}
	return c, true
}

// The channels of each group.
func (c convolution) inputs() int  { return c.In.channels() / c.Groups }
func (c convolution) outputs() int { return c.Out.channels() / c.Groups }

// worthRelayout is the products that each element must be in to repay a change of layout.
const worthRelayout = 512

// choose sets the form that should be fastest, and the layout in which to read an operand that is at hand in one.
func (c *convolution) choose(dtype tensor.DType, blocked bool) {
	wholeBlocks := func(channels int) bool { return c.Groups == 1 || channels%block == 0 }
	switch {
	case c.inputs() == 1 && c.outputs() == 1 && (c.Groups >= block/2 || blocked && c.Groups > 1):
		c.Form, c.BlockedIn = acrossGroups, true
	case !wholeBlocks(c.outputs()) || c.planarIsFaster(blocked):
		c.Form, c.BlockedIn = acrossPixels, false
	default:
		// Only the blocked layout has neighbouring channels side by side, to be multiplied in pairs or read
		// as straight taps.
		pairs := dtype.IsInteger() && c.inputs() >= block/2
		repays := c.inputs() >= block && c.outputs()*c.sweeps[0].taps() >= worthRelayout
		c.Form, c.BlockedIn = acrossOutputs, (blocked || pairs || repays) && wholeBlocks(c.inputs())
	}
}

// planarIsFaster compares estimates, in halves of a cycle for each row of outputs.
func (c convolution) planarIsFaster(blocked bool) bool {
	if c.outputs() > 3*block/4 {
		return false
	}
	g := &c.sweeps[0]
	w := &g[width]
	terms, vectors := c.inputs()*g.taps(), ceilDiv(w.out, block)
	planar := (terms*roundUp(c.outputs(), 2)*5/4+8*c.outputs())*max(vectors, 4) + 100
	if w.stride > 1 {
		planar += 6 * c.inputs() * w.out * min(w.stride, w.kernel) * min(g[height].stride+1, g[height].kernel)
	}
	if w.step > 1 {
		planar += 8 * c.outputs() * w.out
	}
	if blocked {
		planar += 12 * c.In.blocks() * g.inputs() * w.out / g.stored()
	}
	return planar < (terms*5/4+8)*w.out
}

func (convolution) Name() string { return "dense.Conv" }

func (c convolution) Infer(*ir.Node) []ir.Fact {
	return ir.Facts(ir.TensorType(c.Result, ir.ShapeOf(c.Out.stored(c.blockedOut())...)))
}

func (c convolution) blockedOut() bool { return c.Form != acrossPixels }

// fits reports whether tiles of the chosen form are of a size that can be staged.
func (c convolution) fits(dtype tensor.DType) bool {
	for i := range c.sweeps {
		if s := c.stager(&c.sweeps[i], dtype); !s.fit(1) {
			return false
		}
	}
	return true
}

func (c convolution) stager(g *geometry, dtype tensor.DType) stager {
	s := stager{geometry: g, staging: kernel.Staging{From: dtype}, lanes: 1, planes: c.inputs(), planar: !c.blockedOut()}
	if c.BlockedIn {
		s.lanes, s.planes = block, ceilDiv(c.inputs(), block)
		s.staging.Pairs = dtype.IsInteger() && c.Form == acrossOutputs
	}
	if s.padding = uint32(c.Padding); s.staging.Pairs {
		s.padding = s.padding<<16 | s.padding&0xffff
	}
	return s
}

func (c convolution) Prepare(n *step.Node) (step.Step, error) {
	j := &job{Node: n}
	bias := c.bias(j)
	for i := range c.sweeps {
		s := &sweep{
			convolution: c, stager: c.stager(&c.sweeps[i], n.In[operandX].DType),
			arithmetic: j.arithmetic(c.fusion), bias: bias,
		}
		switch c.Form {
		case acrossOutputs:
			s.addAcrossOutputs(j)
		case acrossGroups:
			s.addAcrossGroups(j)
		case acrossPixels:
			s.addAcrossPixels(j)
		default:
			return step.Step{}, fault.Invalid("a convolution has no form %q", c.Form)
		}
	}
	return j.step(), nil
}

// bias returns a word for each lane of each plane of the result.
func (c convolution) bias(j *job) derived {
	channels := c.Out.channels()
	if c.blockedOut() {
		return j.bias(c.Result, c.Out.blocks()*block, "blocked", func(i int) int { return min(i, channels-1) })
	}
	return j.bias(c.Result, channels*block, "planar", func(i int) int { return i / block })
}

// A sweep runs one geometry of a convolution.
type sweep struct {
	convolution
	stager
	arithmetic    arithmetic
	weights, bias derived
	table         kernel.Taps
	offsets       []int32 // the rows of the kernel
}

// eachTerm calls visit for the taps of a sum over one group, in order, with the tap's place in the kernel or in a
// staged plane. It skips the second channel of each pair.
func (s *sweep) eachTerm(places []int, visit func(channel, place int)) {
	channels, each := s.convolution.inputs(), 1
	if s.staging.Pairs {
		each = 2
	}
	for first := 0; first < channels; first += block {
		for _, place := range places {
			for channel := first; channel < min(first+block, channels); channel += each {
				visit(channel, place)
			}
		}
	}
}

// eachTap calls visit with the offset in the staged tile of each tap, and with its number.
func (s *sweep) eachTap(visit func(offset, k int)) {
	k := 0
	s.eachTerm(s.tapOffsets(), func(channel, offset int) {
		visit(channel/s.lanes*s.planeSize+offset+channel%s.lanes*s.staging.Size(), k)
		k++
	})
}

// packer reads the weights of one group; its columns are the output channels.
func (s *sweep) packer(dtype tensor.DType, factors kernel.Factors) *packer {
	inputs, size := s.convolution.inputs(), s.kernel()
	p, inputStride := &packer{dtype: dtype, factors: factors, stride: inputs * size}, size
	if s.Transposed {
		p.stride, inputStride = size, s.convolution.outputs()*size
	}
	p.adjacent = size == 1 && inputStride == 1
	s.eachTerm(s.kernelPositions(), func(channel, position int) {
		t := term{channel*inputStride + position, absent}
		if s.staging.Pairs && channel+1 < inputs {
			t.second = t.first + inputStride
		}
		p.terms = append(p.terms, t)
	})
	return p
}

// strip returns the weights of some of a group's outputs.
func (s *sweep) strip(p *packer, group, first, columns int) strip {
	outputs := s.convolution.outputs()
	return strip{group*outputs*s.convolution.inputs()*s.kernel() + first*p.stride, group*outputs + first, columns}
}

// packWeights derives the weights as parts of so many columns.
func (s *sweep) packWeights(j *job, p *packer, parts, columns int, stripOf func(part int) strip) {
	s.weights = j.derive(derivation{
		from:  []int{operandWeights, operandWeightZero},
		form:  fmt.Sprint(s.Form, s.Groups, s.Transposed, s.staging.Pairs, p.factors, s.kernelPositions()),
		parts: parts, size: len(p.terms) * columns * p.factors.Size(),
		fill: func(dst []byte, in [][]byte, part int) { p.pack(dst, in, stripOf(part), columns) },
	})
}

// stageGroup stages a tile of the planes that a group of one image reads.
func (s *sweep) stageGroup(f *step.Frame, dst []byte, image, group int, t tile) {
	planes := s.In.channels()
	if s.BlockedIn {
		planes = s.In.blocks()
	}
	s.stage(dst, f.In[operandX][(image*planes+group*s.planes)*s.sourcePlaneSize:], t, s.arithmetic.xZero(f))
}
