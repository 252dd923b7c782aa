package passes_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/belay/belay/compiler/internal/passes"
	"github.com/belay/belay/internal/golden"
	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/internal/ops"
	"github.com/belay/belay/tensor"
)

// generator grows a graph that is heavy in transposes. Sizes repeat, so that a wrong axis often still fits.
type generator struct {
	*ir.Builder
	*rand.Rand
	pool []*ir.Value
}

func randomGraph(t *testing.T, seed uint64) *ir.Graph {
	t.Helper()
	g, err := ir.Build(func(b *ir.Builder) {
		g := &generator{Builder: b, Rand: rand.New(rand.NewPCG(seed, 0))}
		rank := 2 + g.IntN(3)
		for i := range 1 + g.IntN(2) {
			shape := make(ir.Shape, rank)
			for axis := range shape {
				shape[axis] = []ir.Dim{ir.Fixed(3), ir.Fixed(3), ir.Fixed(3), ir.Fixed(2),
					ir.Fixed(1), ir.Symbol("n")}[g.IntN(6)]
			}
			g.pool = append(g.pool, b.Input(fmt.Sprint("x", i), ir.TensorType(tensor.Float32, shape)))
		}
		for i := range 5 + g.IntN(30) {
			var v *ir.Value
			if ir.Try(func() { v = g.node(g.pick()) }) == nil && usable(v) {
				g.pool = append(g.pool, b.Name(v, fmt.Sprint("v", i)))
			}
		}
		for i := range 1 + g.IntN(4) {
			b.Output(fmt.Sprint("y", i), g.pick())
		}
	})
	if err != nil {
		t.Fatal(err)
	}
	return ir.Prune(g)
}

// usable reports whether v is small, and has no size but a number or the symbol that stands for 3.
func usable(v *ir.Value) bool {
	count := 1
	for _, d := range v.Shape {
		size, static := d.Int()
		if !static && d != ir.Symbol("n") || size == 0 && static {
			return false
		}
		count *= max(size, 3)
	}
	return v.Rank() > 0 && count < 2000
}

func (g *generator) pick() *ir.Value {
	return g.pool[len(g.pool)-1-min(g.IntN(len(g.pool)), g.IntN(len(g.pool)), g.IntN(6))]
}

// sizes returns x's sizes in a run.
func sizes(x *ir.Value) []int {
	sizes := make([]int, x.Rank())
	for axis, d := range x.Shape {
		if sizes[axis] = 3; d.Static() {
			sizes[axis], _ = d.Int()
		}
	}
	return sizes
}

// partner returns a value that broadcasts against x in a run.
func (g *generator) partner(x *ir.Value) *ir.Value {
	if y := g.pool[g.IntN(len(g.pool))]; g.IntN(4) > 0 {
		ops.Broadcast(ir.ShapeOf(sizes(x)...), ir.ShapeOf(sizes(y)...))
		return y
	}
	return g.constantFor(x)
}

func (g *generator) constantFor(x *ir.Value) *ir.Value {
	shape := sizes(x)[g.IntN(x.Rank()+1):]
	for i := range shape {
		if g.IntN(3) == 0 {
			shape[i] = 1
		}
	}
	return ir.Const(randomTensor(g.Rand, tensor.Float32, shape...))
}

func (g *generator) ints(count, below int) *ir.Value {
	values := make([]int, count)
	for i := range values {
		values[i] = g.IntN(below)
	}
	return ir.Ints(values...)
}

func (g *generator) transposed(x *ir.Value) *ir.Value {
	perm := g.Perm(x.Rank())
	if g.IntN(3) > 0 { // a rotation, or its inverse
		slices.Sort(perm)
		by := []int{1, x.Rank() - 1}[g.IntN(2)]
		perm = slices.Concat(perm[by:], perm[:by])
	}
	return g.Add(ops.Transpose{Perm: perm}, x)
}

func (g *generator) node(x *ir.Value) *ir.Value {
	if g.IntN(5) < 2 {
		return g.transposed(x)
	}
	b, axis, flag := g.Builder, g.IntN(x.Rank()), g.IntN(2) == 0
	at := ops.Axis(axis)
	makers := []func() *ir.Value{
		func() *ir.Value { return b.Add(ops.Tanh, x) },
		func() *ir.Value { return b.Add(ops.Sub, x, g.partner(x)) },
		func() *ir.Value { return b.Add(ops.Mul, g.partner(x), x) },
		func() *ir.Value { return b.Add(ops.Where{}, b.Add(ops.Less, x, g.partner(x)), x, g.constantFor(x)) },
		func() *ir.Value { return b.Add(ops.PRelu{}, x, g.constantFor(x)) },
		func() *ir.Value { return b.Add(ops.Concat{Axis: at}, x, b.Add(ops.Neg, x)) },
		func() *ir.Value {
			return b.Add(ops.Slice{}, x, ir.Ints(-1), ir.Ints(-3), ir.Ints(axis), ir.Ints(-1))
		},
		func() *ir.Value { return b.Add(ops.Pad{Mode: ops.PadEdge}, x, g.ints(2*x.Rank(), 2)) },
		func() *ir.Value { return b.Add(ops.Tile{}, x, g.ints(x.Rank(), 3)) },
		func() *ir.Value {
			kind := ops.ReduceKinds[g.IntN(len(ops.ReduceKinds))]
			return b.Add(ops.Reduce{Kind: kind, KeepDims: flag}, x, ir.Ints(g.Perm(x.Rank())[:1+g.IntN(2)%x.Rank()]...))
		},
		func() *ir.Value {
			return ops.CastTo(b, b.Add(ops.ArgReduce{Axis: at, KeepDims: flag}, x), tensor.Float32)
		},
		func() *ir.Value { return b.Add(ops.Softmax{Axis: at, Log: flag}, x) },
		func() *ir.Value { return b.Add(ops.LayerNorm{Axis: at, Epsilon: 0.1}, x, g.constantFor(x)) },
		func() *ir.Value { return b.Add(ops.Cumulate{Reverse: flag}, x, ir.Int(axis)) },
		func() *ir.Value { return b.Add(ops.TopK{Axis: at}, x, ir.Ints(2)) },
		func() *ir.Value {
			return b.Add(ops.Gather{Axis: at}, x, []*ir.Value{ir.Int(-1), ir.Ints(-1, 0)}[g.IntN(2)])
		},
		func() *ir.Value { return b.Add(ops.Unsqueeze{}, x, ir.Ints(axis)) },
		func() *ir.Value {
			ir.Require(x.Dim(axis).Is(1), "nothing to squeeze")
			return b.Add(ops.Squeeze{}, x, ir.Ints(axis))
		},
		func() *ir.Value { return b.Add(ops.Reshape{}, x, ir.Ints(slices.Insert(sizes(x), axis, 1)...)) },
		func() *ir.Value { return b.Add(ops.Reshape{}, x, ir.Ints(sizes(x)[axis], -1)) },
		func() *ir.Value {
			wider := sizes(x)
			wider[axis] = 3
			ir.Require(x.Dim(axis).Is(1), "nothing to expand")
			return b.Add(ops.Expand{}, x, ir.Ints(wider...))
		},
		func() *ir.Value { return g.quantized(x) },
		func() *ir.Value { return g.product(x) },
		func() *ir.Value { return g.product(x) },
		func() *ir.Value { return g.branch(x) },
	}
	return makers[g.IntN(len(makers))]()
}

func (g *generator) quantized(x *ir.Value) *ir.Value {
	scale := g.constantFor(x)
	return g.Add(ops.Dequantize{To: tensor.Float32}, g.Add(ops.Quantize{To: tensor.Int8}, x, scale), scale)
}

func (g *generator) product(x *ir.Value) *ir.Value {
	op, y := ops.MatMul{TransposeA: g.IntN(4) == 0, TransposeB: g.IntN(4) == 0}, g.pool[g.IntN(len(g.pool))]
	if g.IntN(3) == 0 {
		y = ir.Const(randomTensor(g.Rand, tensor.Float32, 3, 3))
	}
	inRun := func(v *ir.Value) *ir.Value { return ir.Const(tensor.New(v.DType, sizes(v)...)) }
	result := &ir.Value{Fact: op.Infer(&ir.Node{Inputs: []*ir.Value{inRun(x), inRun(y)}})[0]}
	if g.IntN(2) == 0 {
		return g.Add(op, x, y)
	}
	return g.Add(op, x, y, g.constantFor(result))
}

func (g *generator) branch(x *ir.Value) *ir.Value {
	there := ops.Transpose{Perm: g.Perm(x.Rank())}
	back := ops.Transpose{Perm: make([]int, x.Rank())}
	for i, axis := range there.Perm {
		back.Perm[axis] = i
	}
	sum := g.Add(ops.Reduce{Kind: ops.ReduceMax}, x, ops.AxesFrom(g.Builder, x, 0))
	return g.Control(ops.If{}, []*ir.Value{g.Add(ops.Less, sum, ir.Scalar(tensor.Float32, 1))},
		func(b *ir.Builder, _ []*ir.Value) []*ir.Value { return b.Emit(back, b.Add(ops.Sin, b.Add(there, x))) },
		func(b *ir.Builder, _ []*ir.Value) []*ir.Value { return b.Emit(ops.Neg, x) })[0]
}

func transposes(g *ir.Graph) int { return strings.Count(operators(g), "Transpose") }

// A tangle of far links is the case in which the search for a cut is stopped early.
func TestTangledGraphKeepsItsBitsAndLosesTransposes(t *testing.T) {
	before, err := ir.Build(func(b *ir.Builder) {
		r := rand.New(rand.NewPCG(1, 1))
		pool := []*ir.Value{b.Input("x", ir.TensorType(tensor.Int32, ir.ShapeOf(2, 2)))}
		for range 5000 {
			if last := pool[len(pool)-1]; r.IntN(5) < 2 {
				pool = append(pool, b.Add(ops.Transpose{Perm: []int{1, 0}}, last))
			} else {
				pool = append(pool, b.Add(ops.Sub, last, pool[r.IntN(len(pool))]))
			}
		}
		b.Output("y", pool[len(pool)-1])
	})
	if err != nil {
		t.Fatal(err)
	}
	after := run(t, before, "transposes")
	if transposes(after) >= transposes(before) {
		t.Errorf("%d transposes are left of %d", transposes(after), transposes(before))
	}
	requireSameTensors(t, before, after, golden.Tolerance{})
}

func TestRandomGraphsKeepTheirBitsAndGainNoTransposes(t *testing.T) {
	total, left := 0, 0
	for seed := range uint64(600) {
		before := randomGraph(t, seed)
		after := run(t, before, "transposes")
		if transposes(after) > transposes(before) {
			t.Fatalf("seed %d: more transposes\nbefore: %v\nafter: %v", seed, before, after)
		}
		requireSameTensors(t, before, after, golden.Tolerance{})
		requireSameTensors(t, before, run(t, before, passes.Standard...), golden.Tolerance{})
		total, left = total+transposes(before), left+transposes(after)
	}
	if t.Logf("%d of %d transposes are left", left, total); 2*left > total {
		t.Error("want at most half")
	}
}
