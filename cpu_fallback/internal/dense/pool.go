package dense

import (
	"math"

	"github.com/belay/belay/cpu_fallback/internal/step"
	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/internal/kernel"
	"github.com/belay/belay/internal/ops"
	"github.com/belay/belay/tensor"
)

// pool (x) is a MaxPool or an AveragePool of static shapes, in either layout.
type pool struct {
	In, Out image
	Blocked bool
	Average bool

	sweep  geometry
	counts [][]int // for an average: by spatial axis and position, the taps that the divisor counts
}

// poolOf describes a node of a core operator, if it is a pool that there are kernels for.
func poolOf(n *step.Node, blocked bool) (pool, bool) {
	x := n.In[0]
	p := pool{In: x.Shape, Out: n.Out[0].Shape, Blocked: blocked}
	var window ops.Window
	var sizes []int
	switch op := n.Op.(type) {
	case ops.MaxPool:
		window, sizes = op.Window, op.Kernel
	case ops.AveragePool:
		window, sizes, p.Average = op.Window, op.Kernel, true
	}
	taps := 1.0
	for _, size := range sizes {
		taps *= float64(size)
	}
	if !multiplies(x.DType) || !x.DType.IsFloat() || len(n.Out) > 1 || len(sizes) > maxSpatial ||
		x.Len() == 0 || n.Out[0].Len() == 0 || taps > maxTaps {
		return p, false
	}
	p.sweep = slidingGeometry(window, p.In.spatial(), sizes, p.Out.spatial())
	if op, ok := n.Op.(ops.AveragePool); ok {
		p.counts = tapCounts(op, p.In.spatial(), p.Out.spatial())
	}
	s := p.stager(x.DType)
	return p, s.fit(1)
}

func tapCounts(op ops.AveragePool, in, out []int) [][]int {
	w := op.Resolve(in, op.Kernel)
	counts := make([][]int, len(in))
	for i := range in {
		lo, hi := 0, in[i]
		if op.Divisor == ops.ByPadded {
			lo, hi = -w.Pads[i], in[i]+w.Pads[len(in)+i]
		}
		for o := range out[i] {
			first, last := (&span{skip: w.Dilations[i]}).inside(o*w.Strides[i]-w.Pads[i]-lo, op.Kernel[i], hi-lo)
			if op.Divisor == ops.ByOne {
				last = first + 1
			}
			counts[i] = append(counts[i], last-first)
		}
	}
	return counts
}

func (pool) Name() string { return "dense.Pool" }

func (p pool) Infer(n *ir.Node) []ir.Fact {
	return ir.Facts(ir.TensorType(n.Inputs[0].DType, ir.ShapeOf(p.Out.stored(p.Blocked)...)))
}

func (p pool) stager(dtype tensor.DType) stager {
	s := stager{geometry: &p.sweep, staging: kernel.Staging{From: dtype}, lanes: 1, planes: 1, planar: !p.Blocked}
	if p.Blocked {
		s.lanes = block
	}
	if !p.Average {
		s.padding = math.Float32bits(float32(math.Inf(-1)))
	}
	return s
}

// operands returns what the epilogue adds to each lane of a plane, or divides it by.
// If that is the same for all, it returns one block.
func (p pool) operands(lanes int) (words []byte, uniform bool) {
	if !p.Average {
		return repeated(neutral(tensor.Float32), block), true
	}
	divisors, uniform := []int{1}, true
	for _, counts := range p.counts {
		divisors = outer(divisors, counts, func(a, b int) int { return a * b })
	}
	for _, d := range divisors {
		uniform = uniform && d == divisors[0]
	}
	if uniform {
		divisors, lanes = divisors[:1], block
	}
	words = step.Aligned(len(divisors) * lanes * word)
	for i := range len(divisors) * lanes {
		step.As[float32](words)[i] = float32(divisors[i/lanes])
	}
	return words, uniform
}

func (p pool) Prepare(n *step.Node) (step.Step, error) {
	dtype := n.In[0].DType
	s, combine := p.stager(dtype), kernel.FloatMax
	if p.Average {
		combine = kernel.FloatSum
	}
	s.fit(windowPixels(s.geometry, s.lanes*word))
	var table kernel.Taps
	for _, offset := range s.tapOffsets() {
		table.Add(offset, 0)
	}
	offsets := s.outputOffsets(block / s.lanes)
	epilogue := kernel.Epilogue{To: dtype, Divide: p.Average, Saturate: p.Average && n.Saturate}
	operands, uniform := p.operands(s.lanes)

	size, planes := dtype.Size(), n.Out[0].Len()/(s.stored()*s.lanes)
	accSize := accumulators(len(offsets), block)
	vectors := planes * s.tiles() * len(offsets)
	work := nanoseconds(3*vectors*table.Len(), 2*vectors)
	result := step.Parallel(planes*s.tiles(), work, func(f *step.Frame, lo, hi int) error {
		window := kernel.Window{Combine: combine, A: f.Scratch[accSize:], Taps: &table, Acc: f.Scratch[:accSize]}
		for item := lo; item < hi; item++ {
			plane, t := item/s.tiles(), s.tile(item%s.tiles())
			s.stage(window.A, f.In[0][plane*s.sourcePlaneSize:], t, 0)
			row := t.columns * s.lanes
			window.Rows = offsets[:t.rows*ceilDiv(row, block)]
			window.Run()
			first, by := s.position(t.z, t.y, t.x)*s.lanes, kernel.Grid{Data: operands}
			if !uniform {
				by = kernel.Grid{Data: operands[first*word:], Row: row * word, Block: blockSize}
			}
			epilogue.Finish(
				kernel.Grid{Data: f.Out[0][(plane*s.stored()*s.lanes+first)*size:], Row: row * size, Block: block * size},
				kernel.Grid{Data: window.Acc, Row: roundUp(row, block) * word, Block: blockSize}, by, nil, t.rows, row)
		}
		return nil
	})
	result.Scratch = accSize + s.size()
	return result, nil
}
