package passes_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/belay/belay/compiler/internal/passes"
	"github.com/belay/belay/internal/golden"
	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/internal/ops"
	"github.com/belay/belay/tensor"
)

// nhwcNetwork grows a network as TensorFlow's exporters write them: its tensors have their channels last,
// and each convolution or pool stands between two transposes. All that the pool holds have one shape.
type nhwcNetwork struct{ generator }

const side, channels = 5, 4

func (g *nhwcNetwork) weight(shape ...int) *ir.Value {
	return ir.Const(randomTensor(g.Rand, tensor.Float32, shape...))
}

func (g *nhwcNetwork) wrapped(op ir.Op, x *ir.Value, others ...*ir.Value) *ir.Value {
	y := g.Add(op, append([]*ir.Value{g.Add(ops.Transpose{Perm: []int{0, 3, 1, 2}}, x)}, others...)...)
	return g.Add(ops.Transpose{Perm: []int{0, 2, 3, 1}}, y)
}

func (g *nhwcNetwork) conv(x *ir.Value, kernel int) *ir.Value {
	return g.wrapped(ops.Conv{Window: ops.PlainWindow(2), Groups: 1}, x,
		g.weight(channels, sizes(x)[3], kernel, kernel))
}

func (g *nhwcNetwork) layer(x, other *ir.Value) *ir.Value {
	padded := func() *ir.Value { return g.Add(ops.Pad{}, x, ir.Ints(0, 1, 1, 0, 0, 1, 1, 0)) }
	half := func(from int) *ir.Value { return g.Add(ops.Slice{}, x, ir.Ints(from), ir.Ints(from+2), ir.Ints(-1)) }
	layers := []func() *ir.Value{
		func() *ir.Value { return g.conv(x, 1) },
		func() *ir.Value { return g.conv(padded(), 3) },
		func() *ir.Value {
			return g.wrapped(ops.MaxPool{Window: ops.PlainWindow(2), Kernel: []int{3, 3}}, padded())
		},
		func() *ir.Value { return g.Add(ops.Tanh, g.Add(ops.Add, x, g.weight(channels))) },
		func() *ir.Value { return g.Add(ops.Add, x, other) },
		func() *ir.Value { return g.conv(g.Add(ops.Concat{Axis: 3}, x, other), 1) },
		func() *ir.Value { return g.Add(ops.Concat{Axis: 3}, half(2), g.Add(ops.Neg, half(0))) },
		func() *ir.Value { return g.Add(ops.Softmax{Axis: 3}, x) },
		func() *ir.Value { return g.quantized(x) },
		func() *ir.Value { return g.Add(ops.MatMul{}, x, g.weight(channels, channels)) },
		func() *ir.Value { // squeeze and excitation, with a dense layer
			gain := g.Add(ops.MatMul{}, g.Add(ops.Reduce{Kind: ops.ReduceMean}, x, ir.Ints(1, 2)),
				g.weight(channels, channels))
			return g.Add(ops.Mul, other, g.Add(ops.Unsqueeze{}, gain, ir.Ints(1, 2)))
		},
		func() *ir.Value { // and with a convolution
			return g.Add(ops.Mul, x,
				g.conv(g.Add(ops.Reduce{Kind: ops.ReduceMean, KeepDims: true}, x, ir.Ints(1, 2)), 1))
		},
		func() *ir.Value { // attention over positions
			return g.Add(ops.Mul, other, g.Add(ops.Reduce{Kind: ops.ReduceMax, KeepDims: true}, x, ir.Ints(3)))
		},
		func() *ir.Value { // a stack
			stack := g.Add(ops.Concat{Axis: 4}, g.Add(ops.Unsqueeze{}, x, ir.Ints(4)),
				g.Add(ops.Unsqueeze{}, other, ir.Ints(4)))
			return g.Add(ops.Reduce{Kind: ops.ReduceSum}, stack, ir.Ints(4))
		},
	}
	return layers[g.IntN(len(layers))]()
}

func TestNHWCNetworksKeepAtMostTheTransposesAtTheirEnds(t *testing.T) {
	for seed := range uint64(300) {
		before, err := ir.Build(func(b *ir.Builder) {
			g := &nhwcNetwork{generator{Builder: b, Rand: rand.New(rand.NewPCG(seed, 1))}}
			batch := []ir.Dim{ir.Fixed(1), ir.Fixed(2), ir.Symbol("n")}[g.IntN(3)]
			shape := slices.Concat(ir.Shape{batch}, ir.ShapeOf(side, side, channels))
			g.pool = []*ir.Value{b.Input("x", ir.TensorType(tensor.Float32, shape))}
			for range 2 + g.IntN(40) {
				g.pool = append(g.pool, g.layer(g.pool[len(g.pool)-1], g.pick()))
			}
			b.Output("y", g.pool[len(g.pool)-1])
		})
		if err != nil {
			t.Fatal(err)
		}
		after := run(t, before, passes.Standard...)
		if left := transposes(after); left > 2 {
			t.Fatalf("seed %d: %d transposes are left in\n%v", seed, left, after)
		}
		requireSameTensors(t, before, after, golden.Tolerance{})
	}
}
