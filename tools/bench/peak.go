package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/belay/belay/cpu_fallback"
	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/internal/kernel"
	"github.com/belay/belay/internal/ops"
	"github.com/belay/belay/tensor"
)

// A workload is one operator in float16, with constant weights. Its time includes the change of layout at both
// ends, which a network pays only once.
type workload struct {
	op             ir.Op
	x, weights     []int
	products, uses int // multiply-adds; and how often the network has it
}

// resNetConvolutions returns the 3x3 convolutions of ResNet-50.
func resNetConvolutions() []workload {
	var all []workload
	for stage, blocks := range []int{3, 4, 6, 3} {
		channels, size := 64<<stage, 56>>stage
		add := func(stride, uses int) {
			window := ops.Window{Strides: []int{stride, stride}, Dilations: []int{1, 1}, Pads: []int{1, 1, 1, 1}}
			all = append(all, workload{
				ops.Conv{Window: window, Groups: 1}, []int{1, channels, size * stride, size * stride},
				[]int{channels, channels, 3, 3}, size * size * channels * channels * 9, uses,
			})
		}
		if stage > 0 {
			add(2, 1)
			blocks--
		}
		add(1, blocks)
	}
	return all
}

func randomHalves(rng *rand.Rand, shape []int) *tensor.Tensor {
	t := tensor.New(tensor.Float16, shape...)
	halves := tensor.Data[uint16](t)
	for i := range halves {
		halves[i] = kernel.ToHalf(rng.Float32() - 0.5)
	}
	return t
}

// runner returns a function that runs the workload once, on one thread.
func (w workload) runner(ctx context.Context) (func() error, error) {
	rng := rand.New(rand.NewPCG(1, 1))
	x := randomHalves(rng, w.x)
	g, err := ir.Build(func(b *ir.Builder) {
		b.Output("y", b.Add(w.op, b.Input("x", ir.TypeOf(x)), ir.Const(randomHalves(rng, w.weights))))
	})
	if err != nil {
		return nil, err
	}
	engine, err := cpu_fallback.New(g, cpu_fallback.Options{Threads: 1, Saturate: true})
	if err != nil {
		return nil, err
	}
	run := func() error {
		_, err := engine.Run(ctx, []tensor.Value{x})
		return err
	}
	return run, run()
}

// peak prints the rate of the large products beside that of a loop of bare multiply-adds.
func (b *bench) peak(ctx context.Context) error {
	const n = 1024
	t := table{
		title: fmt.Sprintf("Share of the core's peak (%v)", kernel.Active()),
		heads: [3]string{"work", "belay, GFLOP/s", "peak, GFLOP/s"},
	}
	for _, row := range []struct {
		name      string
		workloads []workload
	}{
		{"1024³ matrix product", []workload{{ops.MatMul{}, []int{n, n}, []int{n, n}, n * n * n, 1}}},
		{"ResNet-50's 3x3 convolutions", resNetConvolutions()},
	} {
		reached, possible, err := b.rates(ctx, row.workloads)
		if err != nil {
			return err
		}
		t.add(row.name, reached, possible)
	}
	return t.print(b.out)
}

// rates returns the GFLOP/s of the workloads together, weighted by their operations, and of the peak beside them.
func (b *bench) rates(ctx context.Context, workloads []workload) (reached, possible sample, err error) {
	const peakRounds = 1 << 18
	var products, peakProducts float64
	own, bare := make(sample, b.rounds), make(sample, b.rounds) // milliseconds
	for _, w := range workloads {
		run, err := w.runner(ctx)
		if err != nil {
			return nil, nil, err
		}
		products += float64(w.products * w.uses)
		peakProducts += float64(kernel.Peak(peakRounds))
		for round := range b.rounds {
			ms, err := medianTime(b.turn, run)
			if err != nil {
				return nil, nil, err
			}
			own[round] += ms * float64(w.uses)
			ms, _ = medianTime(b.turn/4, func() error { kernel.Peak(peakRounds); return nil })
			bare[round] += ms
		}
	}
	return gigaflops(products, own), gigaflops(peakProducts, bare), nil
}

func gigaflops(products float64, times sample) sample {
	rates := slices.Clone(times)
	for i, ms := range times {
		rates[i] = 2 * products / ms / 1e6
	}
	return rates
}

// medianTime calls f at least once, and again until the time is up. It returns the median of the milliseconds.
func medianTime(limit time.Duration, f func() error) (float64, error) {
	var times sample
	for began := time.Now(); len(times) == 0 || time.Since(began) < limit; {
		ms, err := milliseconds(f)
		if err != nil {
			return 0, err
		}
		times = append(times, ms)
	}
	return times.median(), nil
}

func milliseconds(f func() error) (float64, error) {
	began := time.Now()
	err := f()
	return float64(time.Since(began)) / float64(time.Millisecond), err
}
