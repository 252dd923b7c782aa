package cpu_fallback

import (
	"math/rand/v2"
	"testing"

	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/internal/kernel"
	"github.com/belay/belay/internal/kernel/kerneltest"
	"github.com/belay/belay/internal/ops"
	"github.com/belay/belay/tensor"
)

func halves(shape ...int) *tensor.Tensor {
	t := tensor.New(tensor.Float16, shape...)
	kernel.NarrowHalf(tensor.Data[uint16](t), kerneltest.Floats(rand.New(rand.NewPCG(1, 2)), t.Len(), 0), false)
	return t
}

// BenchmarkVectorSteps times single steps on saturating float16. The time includes making the result.
func BenchmarkVectorSteps(b *testing.B) {
	weights := func(shape ...int) []*ir.Value { return []*ir.Value{ir.Const(halves(shape...))} }
	double := ir.Const(tensor.Of([]float32{1, 2, 2, 1}, 4))
	linear := ops.Resize{Mode: ops.Linear, Coordinates: ops.HalfPixel}
	for _, c := range []struct {
		name  string
		shape []int
		op    ir.Op
		rest  []*ir.Value
	}{
		{"Relu", []int{64, 1024}, ops.Relu, nil},
		{"Bias", []int{4, 1024, 16}, ops.Add, weights(4, 1, 16)},
		{"Swish", []int{64, 1024}, ops.Activation{Kind: ops.Swish, Alpha: 1}, nil},
		{"HardSwish", []int{64, 1024}, ops.Activation{Kind: ops.HardSwish}, nil},
		{"Gelu", []int{64, 1024}, ops.Activation{Kind: ops.Gelu}, nil},
		{"Softmax197", []int{394, 197}, ops.Softmax{Axis: -1}, nil},
		{"Softmax32", []int{2048, 32}, ops.Softmax{Axis: -1}, nil},
		{"Softmax2", []int{32768, 2}, ops.Softmax{Axis: -1}, nil},
		{"LayerNorm", []int{128, 768}, ops.LayerNorm{Axis: -1}, append(weights(768), weights(768)...)},
		{"Pool", []int{64, 49, 16}, ops.Reduce{Kind: ops.ReduceMean}, []*ir.Value{ir.Ints(1)}},
		{"Transpose", []int{197, 384}, ops.Transpose{Perm: []int{1, 0}}, nil},
		{"ResizeBlocked", []int{2, 32, 32, 16}, linear, []*ir.Value{nil, double}},
		{"ResizePlanar", []int{32, 32, 32, 1}, linear, []*ir.Value{nil, double}},
	} {
		b.Run(c.name, func(b *testing.B) {
			x := halves(c.shape...)
			g, err := ir.Build(func(g *ir.Builder) {
				g.Output("y", g.Add(c.op, append([]*ir.Value{g.Input("x", ir.TypeOf(x))}, c.rest...)...))
			})
			if err != nil {
				b.Fatal(err)
			}
			e, err := New(g, Options{Threads: 1, Saturate: true})
			if err != nil {
				b.Fatal(err)
			}
			for b.Loop() {
				if _, err := e.Run(b.Context(), []tensor.Value{x}); err != nil {
					b.Fatal(err)
				}
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*x.Len()/kernel.Block), "ns/block")
		})
	}
}
