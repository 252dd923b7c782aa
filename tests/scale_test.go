package tests

import (
	"fmt"
	"math"
	"runtime"
	"runtime/debug"
	"slices"
	"testing"
	"time"

	"github.com/belay/belay"
	"github.com/belay/belay/internal/onnxtest"
	"github.com/belay/belay/tensor"
	"github.com/belay/belay/tests/internal/cases"
)

// growth adds about n nodes to a graph whose input x is float32[1,4,4,4], and returns the outputs.
type growth func(g *onnxtest.Graph, x string, n int) []string

// chain repeats a link that has the given number of nodes.
func chain(nodes int, link func(g *onnxtest.Graph, x string, i int) string) growth {
	return func(g *onnxtest.Graph, x string, n int) []string {
		for i := range n / nodes {
			x = link(g, x, i)
		}
		return []string{x}
	}
}

// fan applies a branch to x many times. Each is an output, unless an operator joins them.
func fan(nodes int, branch func(g *onnxtest.Graph, x string, i int) string, join string, attrs onnxtest.Attrs) growth {
	return func(g *onnxtest.Graph, x string, n int) (ends []string) {
		for i := range n / nodes {
			ends = append(ends, branch(g, x, i))
		}
		if join == "" {
			return ends
		}
		return []string{g.Add(join, attrs, ends...)}
	}
}

func scaled(g *onnxtest.Graph, x string, i int) string {
	return g.Add("Mul", nil, x, g.Const(tensor.Of([]float32{1 + float32(i+1)/(1<<22)})))
}

func permuted(g *onnxtest.Graph, x string, perm ...int) string {
	return g.Add("Transpose", onnxtest.Attrs{"perm": perm}, x)
}

func convolved(g *onnxtest.Graph, x string, _ int) string {
	return g.Add("Conv", nil, x, g.Const(tensor.Of(slices.Repeat([]float32{0.25}, 16), 4, 4, 1, 1)))
}

var growths = []struct {
	name string
	grow growth
}{
	{"chain", chain(2, func(g *onnxtest.Graph, x string, i int) string { return g.Add("Tanh", nil, scaled(g, x, i)) })},
	{"residual-blocks", chain(3, func(g *onnxtest.Graph, x string, i int) string {
		return g.Add("Add", nil, x, g.Add("Relu", nil, convolved(g, x, i)))
	})},
	{"nhwc-blocks", chain(5, func(g *onnxtest.Graph, x string, i int) string {
		y := permuted(g, convolved(g, permuted(g, x, 0, 3, 1, 2), i), 0, 2, 3, 1)
		return g.Add("Add", nil, x, g.Add("Relu", nil, y))
	})},
	{"transposed-chain", chain(2, func(g *onnxtest.Graph, x string, i int) string {
		return permuted(g, scaled(g, x, i), 0, 2, 3, 1)
	})},
	{"shape-chain", chain(4, func(g *onnxtest.Graph, x string, _ int) string {
		return g.Add("Reshape", nil, g.Add("Softmax", nil, g.Add("Flatten", nil, x)), g.Add("Shape", nil, x))
	})},
	{"host-and-device", chain(3, func(g *onnxtest.Graph, x string, i int) string {
		text := g.Add("Cast", onnxtest.Attrs{"to": tensor.String}, scaled(g, x, i))
		return g.Add("Cast", onnxtest.Attrs{"to": tensor.Float32}, text)
	})},
	{"branches", func(g *onnxtest.Graph, x string, n int) []string {
		positive := g.Add("Greater", nil, g.Add("ReduceMax", onnxtest.Attrs{"keepdims": 0}, x),
			g.Const(tensor.Of([]float32{0})))
		return chain(3, func(g *onnxtest.Graph, x string, i int) string {
			arm := func(op string) *onnxtest.Graph {
				body := &onnxtest.Graph{Prefix: fmt.Sprint(op, i, "_")}
				body.Output(body.Add(op, nil, x), tensor.Float32)
				return body
			}
			return g.Add("If", onnxtest.Attrs{"then_branch": arm("Tanh"), "else_branch": arm("Neg")}, positive)
		})(g, x, n)
	}},
	{"backwards", func(g *onnxtest.Graph, x string, n int) []string {
		defer func() { slices.Reverse(g.Proto().Node) }()
		return chain(1, scaled)(g, x, n)
	}},
	{"one-name", chain(1, func(g *onnxtest.Graph, x string, _ int) string {
		g.Node("Tanh", nil, 1, x).Output[0] = "h"
		return "h"
	})},
	{"fan-to-outputs", fan(1, scaled, "", nil)},
	{"fan-to-concat", fan(1, scaled, "Concat", onnxtest.Attrs{"axis": 1})},
	{"fan-to-sum", fan(2, scaled, "Sum", nil)},
	{"fan-of-convolutions", fan(2, func(g *onnxtest.Graph, x string, i int) string {
		return convolved(g, scaled(g, x, i), i)
	}, "Concat", onnxtest.Attrs{"axis": 1})},
	{"fan-of-transposes", fan(2, func(g *onnxtest.Graph, x string, i int) string {
		return permuted(g, scaled(g, x, i), 0, 2, 3, 1)
	}, "Concat", onnxtest.Attrs{"axis": 3})},
}

func grownModel(grow growth, n int) []byte {
	g := &onnxtest.Graph{}
	for _, output := range grow(g, g.Input("x", tensor.Float32, 1, 4, 4, 4), n) {
		g.Output(output, tensor.Float32)
	}
	return onnxtest.Bytes(g.Model(21))
}

// compileAndRun takes a model through the import, the passes, the lowering and .air into the simulator,
// and runs it once, since that is when the engine makes its plan.
func compileAndRun(t testing.TB, model []byte) {
	t.Helper()
	program := must(belay.CompileBytes(model, belay.Options{Chip: "Ascend310P3"}))(t)
	must(cases.Run(program, map[string]tensor.Value{"x": tensor.New(tensor.Float32, 1, 4, 4, 4)}))(t)
}

// BenchmarkCompileScales reports the best time for 100,000 nodes, and that over the best for 10,000.
func BenchmarkCompileScales(b *testing.B) {
	for _, shape := range growths {
		b.Run(shape.name, func(b *testing.B) {
			models := [][]byte{grownModel(shape.grow, 10_000), grownModel(shape.grow, 100_000)}
			best := []float64{math.Inf(1), math.Inf(1)}
			for b.Loop() {
				for i, model := range models {
					runtime.GC()
					start := time.Now()
					compileAndRun(b, model)
					best[i] = min(best[i], time.Since(start).Seconds())
				}
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(best[1], "s/100k")
			b.ReportMetric(best[1]/best[0], "100k/10k")
		})
	}
}

// TestCompilingNeedsLinearMemoryAndLittleStack is what can be said of scale without a clock.
func TestCompilingNeedsLinearMemoryAndLittleStack(t *testing.T) {
	defer debug.SetMaxStack(debug.SetMaxStack(256 << 10))
	allocated := func(model []byte) float64 {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		compileAndRun(t, model)
		runtime.ReadMemStats(&after)
		return float64(after.TotalAlloc - before.TotalAlloc)
	}
	for _, shape := range growths {
		if ratio := allocated(grownModel(shape.grow, 5000)) / allocated(grownModel(shape.grow, 500)); ratio > 15 {
			t.Errorf("%s: ten times the nodes take %.1f times the memory", shape.name, ratio)
		}
	}
}
