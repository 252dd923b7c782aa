// Package randgraph makes valid ONNX models at random, from a seed. It favours what compilers get wrong:
// broadcasts, empty and unit sizes, negative axes, shared values, odd strides and pads.
//
// It works out every shape by itself, and keeps its graphs well conditioned, so that two correct
// runtimes agree on them within rounding.
package randgraph

import (
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/belay/belay/internal/onnxpb"
	"github.com/belay/belay/internal/onnxtest"
	"github.com/belay/belay/tensor"
)

// Case is a model, inputs for it in order, and the shapes that its outputs must have.
type Case struct {
	Model  *onnxpb.ModelProto
	Inputs []*tensor.Tensor
	Shapes [][]int
	Float  tensor.DType // the one floating type that it computes in
}

const (
	opset    = 19
	maxRank  = 5
	maxCount = 20_000 // elements of a value that other nodes may read
)

type attrs = onnxtest.Attrs

// value is a tensor of the graph.
type value struct {
	name  string
	dtype tensor.DType
	shape []int
	// exact says that every correct runtime gives the same number. Only such a value may reach an
	// operator that is not continuous, such as Floor or ArgMax.
	exact bool
}

func (v value) rank() int   { return len(v.shape) }
func (v value) empty() bool { return count(v.shape) == 0 }

type generator struct {
	*onnxtest.Graph
	*rand.Rand
	float   tensor.DType
	dynamic bool // inputs leave some sizes open
	values  []value
	inputs  *[]*tensor.Tensor // nil in a body
	depth   int
}

// New returns the case of a seed.
func New(seed uint64) Case {
	var c Case
	g := &generator{Graph: &onnxtest.Graph{}, Rand: rand.New(rand.NewPCG(seed, 0)), inputs: &c.Inputs}
	g.float = oneOf(g, tensor.Float32, tensor.Float32, tensor.Float32, tensor.Float16)
	g.dynamic = g.oneIn(4)
	g.values = append(g.values, g.input(g.float, g.firstShape()))
	for steps := g.between(2, 14); len(g.Proto().GetNode()) < steps; {
		g.step()
	}
	read := map[string]bool{}
	for _, n := range g.Proto().GetNode() {
		for _, name := range n.GetInput() {
			read[name] = true
		}
	}
	for _, v := range g.values[1:] {
		if !read[v.name] || g.oneIn(6) {
			g.Output(v.name, v.dtype)
			c.Shapes = append(c.Shapes, v.shape)
		}
	}
	c.Model, c.Float = g.Model(opset), g.float
	return c
}

// step applies one operator, or a few that go together, to a recent value, unless that does not suit it.
func (g *generator) step() {
	x := g.values[len(g.values)-1]
	if g.oneIn(3) {
		x = oneOf(g, g.values...)
	}
	if count(x.shape) > maxCount {
		x = g.values[0]
	}
	oneOf(g,
		g.activation, g.activation, g.guarded, g.stepwise, g.arithmetic, g.arithmetic, g.arithmetic, g.divide, g.choose,
		g.cast, g.quantize, g.reduce, g.reduce, g.argReduce, g.cumulate, g.topK, g.softmax, g.normalize,
		g.transpose, g.transpose, g.reshape, g.squeeze, g.slice, g.slice, g.concat, g.split, g.pad, g.gather, g.scatter,
		g.expand, g.matMul, g.matMul, g.gemm, g.conv, g.conv, g.conv, g.convTranspose, g.pool, g.pool, g.resize,
		g.branch, g.loop,
	)(x)
}

func oneOf[T any](g *generator, choices ...T) T { return choices[g.IntN(len(choices))] }

func (g *generator) oneIn(n int) bool { return g.IntN(n) == 0 }

func (g *generator) between(low, high int) int { return low + g.IntN(high-low+1) }

func (g *generator) size() int {
	if g.oneIn(25) {
		return 0
	}
	return oneOf(g, 1, 1, 2, 2, 3, 3, 4, 5, 7, 8, 17)
}

func (g *generator) firstShape() []int {
	if g.oneIn(2) { // an image, with channels on either side of a vector's width
		return []int{g.between(1, 2), oneOf(g, 1, 3, 4, 16, 19, 32, 40), g.between(1, 12), g.between(1, 19)}
	}
	for {
		shape := make([]int, g.IntN(maxRank+1))
		for i := range shape {
			shape[i] = g.size()
		}
		if count(shape) <= maxCount {
			return shape
		}
	}
}

// axis returns an axis of the given rank, and the same as a model may write it.
func (g *generator) axis(rank int) (axis, written int) {
	axis = g.IntN(rank)
	return axis, g.written(axis, rank)
}

func (g *generator) written(index, size int) int { return index - size*g.IntN(2) }

// numbers returns a tensor of small integers or, for a floating type, eighths times scale.
func (g *generator) numbers(dtype tensor.DType, shape []int, scale float64) *tensor.Tensor {
	values := make([]float64, count(shape))
	for i := range values {
		if values[i] = float64(g.between(-16, 16)); dtype.IsFloat() {
			values[i] *= scale / 8
		}
	}
	return tensor.FromFloats(dtype, values, shape...)
}

func (g *generator) input(dtype tensor.DType, shape []int) value {
	name := fmt.Sprint("x", len(*g.inputs))
	sizes := make([]any, len(shape))
	for i, size := range shape {
		if sizes[i] = size; g.dynamic && g.oneIn(2) {
			sizes[i] = fmt.Sprint("n", size)
		}
	}
	*g.inputs = append(*g.inputs, g.numbers(dtype, shape, 1))
	return value{g.Input(name, dtype, sizes...), dtype, shape, true}
}

// operand returns a value of the given type and shape: an old one, a new input or a constant.
func (g *generator) operand(dtype tensor.DType, shape []int) value {
	for _, i := range g.Perm(len(g.values)) {
		if v := g.values[i]; v.dtype == dtype && slices.Equal(v.shape, shape) && !g.oneIn(3) {
			return v
		}
	}
	if g.inputs != nil && g.oneIn(3) {
		return g.input(dtype, shape)
	}
	return value{g.Const(g.numbers(dtype, shape, 1)), dtype, shape, true}
}

// weights returns a constant that is small enough for a sum of fanIn products to stay near 1.
func (g *generator) weights(fanIn int, shape ...int) string {
	scale := 1.0
	for n := 2; n < fanIn; n *= 4 {
		scale /= 2
	}
	return g.Const(g.numbers(g.float, shape, scale))
}

func (g *generator) scalar(dtype tensor.DType, x float64) string {
	return g.Const(tensor.FromFloats(dtype, []float64{x}))
}

// result records a node's output.
func (g *generator) result(name string, dtype tensor.DType, shape []int, exact bool) value {
	v := value{name, dtype, shape, exact || !dtype.IsFloat()}
	g.values = append(g.values, v)
	return v
}

// moved records an output that holds elements of x.
func (g *generator) moved(name string, x value, shape []int) value {
	return g.result(name, x.dtype, shape, x.exact)
}

// rounded records an output of floating arithmetic that runtimes may round differently.
func (g *generator) rounded(name string, shape []int) value {
	return g.result(name, g.float, shape, false)
}

func count(shape []int) int {
	n := 1
	for _, size := range shape {
		n *= size
	}
	return n
}

func with(shape []int, axis, size int) []int {
	shape = slices.Clone(shape)
	shape[axis] = size
	return shape
}

func without(shape []int, axis int) []int { return slices.Delete(slices.Clone(shape), axis, axis+1) }
