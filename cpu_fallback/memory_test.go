package cpu_fallback_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/belay/belay/cpu_fallback"
	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/internal/ops"
	"github.com/belay/belay/tensor"
)

// tangle applies random operators that view, join and overwrite vectors, and returns a few of the values.
func tangle(b *ir.Builder, random *rand.Rand, values []*ir.Value) []*ir.Value {
	pick := func() *ir.Value { return values[max(0, len(values)-1-random.IntN(6))] }
	length := func(v *ir.Value) int {
		n, _ := v.Dim(0).Int()
		return n
	}
	cut := func(v *ir.Value, count int) *ir.Value {
		from := random.IntN(length(v) - count + 1)
		return b.Add(ops.Slice{}, v, ir.Ints(from), ir.Ints(from+count))
	}
	for range 30 {
		x, y := pick(), pick()
		shorter := min(length(x), length(y))
		var next *ir.Value
		switch choice := random.IntN(7); {
		case choice == 0:
			next = b.Add(ops.Neg, x)
		case choice == 1 && length(x)+length(y) < 100:
			next = b.Add(ops.Concat{}, x, y)
		case choice == 2:
			next = cut(x, 1+random.IntN(length(x)))
		case choice == 3:
			next = b.Add(ops.Sub, x, cut(y, 1))
		case choice == 4:
			next = b.Add(ops.Slice{}, x, ir.Ints(-1), ir.Ints(-1000), ir.Ints(0), ir.Ints(-1))
		case choice == 5:
			next = b.Add(ops.ScatterElements{}, x, ir.Ints(random.IntN(length(x))), cut(y, 1))
		default:
			next = b.Add(ops.Add, cut(x, shorter), cut(y, shorter))
		}
		values = append(values, next)
	}
	return []*ir.Value{values[len(values)-1], pick(), values[random.IntN(len(values))]}
}

// Folding gives each value memory of its own, so it is the reference for the planner.
func TestPlannedMemoryMatchesNodeByNodeEvaluation(t *testing.T) {
	x := tensor.Of([]float32{1, 20, 300, 4000, 50000, 6, 70, 800}, 8)
	for seed := range uint64(300) {
		build := func(fold ir.Folder) *ir.Graph {
			return must(ir.Build(func(b *ir.Builder) {
				input := b.Input("x", ir.TypeOf(x))
				if b.Fold = fold; fold != nil {
					input = ir.Const(x)
				}
				for _, v := range tangle(b, rand.New(rand.NewPCG(seed, 0)), []*ir.Value{input}) {
					b.Output("", v)
				}
			}))
		}
		var want []tensor.Value
		for _, v := range build(cpu_fallback.Fold).Outputs {
			want = append(want, v.Const)
		}
		requireSame(t, run(t, newEngine(t, build(nil), cpu_fallback.Options{Plain: seed%3 > 0}), x.Clone()), want)
	}
}

func TestAllocationsDoNotGrowWithTheOperand(t *testing.T) {
	for _, node := range []string{
		`Transpose<Perm=[0,2,1]>(%x)`,
		`Transpose<Perm=[1,0,2]>(%x)`,
		`Softmax<Axis=1>(%x)`,
		`Softmax<Axis=2>(%x)`,
		`MatMul(%x, %x)`,
		`Tanh(%x)`,
		`Concat<Axis=2>(%x, %x)`,
	} {
		allocations := func(batch int) float64 {
			text := fmt.Sprintf("graph(%%x: float16[%d,32,32]) { %%y = %s return %%y }", batch, node)
			e, x := engineFor(t, text, cpu_fallback.Options{Threads: 1}), tensor.New(tensor.Float16, batch, 32, 32)
			return testing.AllocsPerRun(10, func() { run(t, e, x) })
		}
		if few, many := allocations(2), allocations(64); many > few {
			t.Errorf("%s allocates %g times for a batch of 2, and %g times for one of 64", node, few, many)
		}
	}
}
