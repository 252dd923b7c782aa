package randgraph

import (
	"fmt"
	"slices"

	"github.com/belay/belay/internal/onnxtest"
	"github.com/belay/belay/tensor"
)

// body returns a generator for a graph inside g's, which sees g's values.
func (g *generator) body(role string) *generator {
	prefix := fmt.Sprintf("%s%s%d_", g.Prefix, role, len(g.Proto().GetNode()))
	return &generator{
		Graph: &onnxtest.Graph{Prefix: prefix}, Rand: g.Rand, float: g.float,
		values: slices.Clone(g.values), depth: g.depth + 1,
	}
}

// like computes something from x that has its type and shape, and returns the name.
func (g *generator) like(x value) string {
	for range g.between(1, 2) {
		g.values = append(g.values, x)
		oneOf(g, g.activation, g.arithmetic, g.guarded, g.softmax, g.branch, g.loop)(x)
		for _, y := range slices.Backward(g.values) {
			if y.dtype == x.dtype && slices.Equal(y.shape, x.shape) {
				x = y
				break
			}
		}
	}
	return g.Add("Identity", nil, x.name)
}

func (g *generator) branch(x value) {
	if g.depth >= 2 || !x.exact || x.empty() {
		return
	}
	largest := g.Add("ReduceMax", attrs{"keepdims": false}, x.name)
	test := g.Add("Greater", nil, largest, g.scalar(x.dtype, oneOf(g, -100.0, 1, 100)))
	branches := attrs{}
	for _, role := range []string{"then_branch", "else_branch"} {
		body := g.body(role)
		body.Output(body.like(x), x.dtype)
		branches[role] = body.Graph
	}
	g.result(g.Add("If", branches, test), x.dtype, x.shape, false)
}

func (g *generator) loop(x value) {
	if g.depth >= 2 || x.rank() >= maxRank || !x.dtype.IsFloat() {
		return
	}
	body, trips := g.body("loop"), g.between(1, 3)
	body.Input(body.Prefix+"trip", tensor.Int64)
	body.Output(body.Add("Identity", nil, body.Input(body.Prefix+"go_on", tensor.Bool)), tensor.Bool)
	sizes := make([]any, x.rank())
	for i, size := range x.shape {
		sizes[i] = size
	}
	next := body.like(value{body.Input(body.Prefix+"state", x.dtype, sizes...), x.dtype, x.shape, false})
	body.Output(body.Add("Tanh", nil, next), x.dtype)
	body.Output(next, x.dtype)
	limit := g.scalar(tensor.Int64, float64(trips))
	outputs := g.Node("Loop", attrs{"body": body.Graph}, 2, limit, g.scalar(tensor.Bool, 1), x.name).GetOutput()
	g.rounded(outputs[1], append([]int{trips}, x.shape...))
	g.rounded(outputs[0], x.shape)
}
