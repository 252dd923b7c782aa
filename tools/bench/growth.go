package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"

	"github.com/belay/belay/internal/onnxtest"
	"github.com/belay/belay/tensor"
)

// A family makes models in which one quantity is proportional to the scale. Each has one input, x.
type family struct {
	name  string
	model func(rng *rand.Rand, scale int) (g *onnxtest.Graph, x *tensor.Tensor)
}

var families = []family{
	{"weights, 32 to 320 MB", func(rng *rand.Rand, scale int) (*onnxtest.Graph, *tensor.Tensor) {
		const width = 1024
		g, hidden := &onnxtest.Graph{}, 4*width*scale
		y := g.Add("MatMul", nil, g.Input("x", tensor.Float32, 8, width), g.Const(randomFloats(rng, width, hidden)))
		g.Output(g.Add("MatMul", nil, g.Add("Relu", nil, y), g.Const(randomFloats(rng, hidden, width))), tensor.Float32)
		return g, randomFloats(rng, 8, width)
	}},
	{"batch, 4 to 40", func(rng *rand.Rand, scale int) (*onnxtest.Graph, *tensor.Tensor) {
		const channels, size = 32, 96
		g := &onnxtest.Graph{}
		y := g.Input("x", tensor.Float32, 4*scale, channels, size, size)
		for range 3 {
			weights := g.Const(randomFloats(rng, channels, channels, 3, 3))
			y = g.Add("Relu", nil, g.Add("Conv", onnxtest.Attrs{"pads": []int{1, 1, 1, 1}}, y, weights))
		}
		g.Output(g.Add("GlobalAveragePool", nil, y), tensor.Float32)
		return g, randomFloats(rng, 4*scale, channels, size, size)
	}},
	{"loop trips, 10,000 to 100,000", func(rng *rand.Rand, scale int) (*onnxtest.Graph, *tensor.Tensor) {
		const width = 64
		g, body := &onnxtest.Graph{}, &onnxtest.Graph{Prefix: "body."}
		body.Input("trip", tensor.Int64)
		body.Output(body.Add("Identity", nil, body.Input("more", tensor.Bool)), tensor.Bool)
		state := body.Input("state", tensor.Float32, 1, width)
		state = body.Add("Tanh", nil, body.Add("MatMul", nil, state, body.Const(randomFloats(rng, width, width))))
		body.Output(state, tensor.Float32)
		body.Output(body.Add("Neg", nil, state), tensor.Float32)
		trips, always := g.Const(tensor.Of([]int64{10_000 * int64(scale)})), g.Const(tensor.Of([]bool{true}))
		loop := g.Node("Loop", onnxtest.Attrs{"body": body}, 2, trips, always, g.Input("x", tensor.Float32, 1, width))
		g.Output(loop.GetOutput()[1], tensor.Float32)
		return g, randomFloats(rng, 1, width)
	}},
}

func randomFloats(rng *rand.Rand, shape ...int) *tensor.Tensor {
	t := tensor.New(tensor.Float32, shape...)
	elements := tensor.Data[float32](t)
	for i := range elements {
		elements[i] = (rng.Float32() - 0.5) / 8
	}
	return t
}

// writeModel lays a model and its input out in dir, as the benchmark reads them.
func writeModel(dir string, g *onnxtest.Graph, x *tensor.Tensor) error {
	r := startRequest(dir, 1)
	var input bytes.Buffer
	return errors.Join(
		tensor.WritePB(&input, tensor.Named{Name: "x", Value: x}),
		os.MkdirAll(r.Data, 0o755),
		os.WriteFile(filepath.Join(r.Data, "input_0.pb"), input.Bytes(), 0o644),
		os.WriteFile(r.Model, onnxtest.Bytes(g.Model(17)), 0o644))
}

// growth prints what ten times the weights, the batch or the trips of a loop cost.
func (b *bench) growth(ctx context.Context) (err error) {
	scratch, err := os.MkdirTemp("", "bench")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(scratch)) }()
	t := table{title: "Growth", heads: [3]string{"quantity", "ten times", "once"}}
	for _, f := range families {
		var costs [2][]sample
		for i, scale := range []int{10, 1} {
			g, x := f.model(rand.New(rand.NewPCG(1, 1)), scale)
			if err := writeModel(scratch, g, x); err != nil {
				return err
			}
			if costs[i], err = b.costs(ctx, scratch); err != nil {
				return fmt.Errorf("%s: %w", f.name, err)
			}
		}
		for i := range costs[0] {
			t.add(f.name+": "+[]string{"first result, ms", "one run, ms", "peak memory, MB"}[i], costs[0][i], costs[1][i])
		}
	}
	return t.print(b.out)
}

// costs returns a model's time to the first result, that of a run and, on Linux, its peak memory.
// Each round has a new process.
func (b *bench) costs(ctx context.Context, dir string) ([]sample, error) {
	requests := []request{startRequest(dir, b.threads[0]), {Do: "run", Seconds: b.turn.Seconds()}}
	if runtime.GOOS == "linux" {
		requests = append(requests, request{Do: "memory"})
	}
	costs := make([]sample, len(requests))
	for range b.rounds {
		s, err := ours(ctx)
		if err != nil {
			return nil, err
		}
		for i, r := range requests {
			answer, err := s.ask(r)
			if err != nil {
				return nil, errors.Join(err, s.close())
			}
			costs[i] = append(costs[i], answer)
		}
		if err := s.close(); err != nil {
			return nil, err
		}
	}
	return costs, nil
}
