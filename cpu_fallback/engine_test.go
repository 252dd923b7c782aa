package cpu_fallback_test

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/belay/belay/cpu_fallback"
	"github.com/belay/belay/internal/fault"
	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/internal/irtest"
	"github.com/belay/belay/internal/ops"
	"github.com/belay/belay/tensor"
)

const negate = "graph(%x: float32[?,2]) { %y = Neg(%x) return %y }"

func TestWrongInputsAreRefused(t *testing.T) {
	e := engineFor(t, negate, cpu_fallback.Options{})
	for want, inputs := range map[string][]tensor.Value{
		"0 inputs were given":                          nil,
		`input "x" is int8[1,2], want float32[?,2]`:    {tensor.New(tensor.Int8, 1, 2)},
		`input "x" is float32[2,1], want float32[?,2]`: {tensor.New(tensor.Float32, 2, 1)},
		`input "x" is sequence`:                        {&tensor.Sequence{DType: tensor.Float32}},
		`input "x" is <nil>`:                           {nil},
	} {
		_, err := e.Run(t.Context(), inputs)
		requireError(t, err, fault.ErrInvalid, want)
	}
}

func TestAClosedEngineRefusesToRun(t *testing.T) {
	e := engineFor(t, negate, cpu_fallback.Options{})
	if err := e.Close(); err != nil {
		t.Fatal(err)
	}
	_, err := e.Run(t.Context(), literals(t, "float32[1,2]{1,2}"))
	requireError(t, err, fault.ErrInvalid, "closed")
}

func TestOutputsShareNoMemory(t *testing.T) {
	e := engineFor(t, "graph(%x: float32[1]) { %v = Reshape(%x, int64[0]{}) return %x, %v, float32[]{2} }",
		cpu_fallback.Options{})
	inputs := literals(t, "float32[1]{1}")
	for _, v := range run(t, e, inputs...) {
		clear(v.(*tensor.Tensor).Bytes())
	}
	requireSame(t, run(t, e, inputs...), literals(t, "float32[1]{1}, float32[]{1}, float32[]{2}"))
}

func TestConcurrentRunsOfManyShapes(t *testing.T) {
	e := engineFor(t, negate, cpu_fallback.Options{Threads: 2})
	var group sync.WaitGroup
	for worker := range 4 {
		group.Go(func() {
			for i := range 50 {
				rows := 1 + (i*7+worker)%5*3000
				x := slices.Repeat([]float32{float32(worker + 1)}, 2*rows)
				got, err := e.Run(t.Context(), []tensor.Value{tensor.Of(x, rows, 2)})
				if want := slices.Repeat([]float32{-x[0]}, 2*rows); err != nil ||
					!tensor.Of(want, rows, 2).Equal(got[0].(*tensor.Tensor)) {
					t.Errorf("got %v, %v", got, err)
				}
			}
		})
	}
	group.Wait()
}

func TestAContextEndsARun(t *testing.T) {
	for name, text := range map[string]string{
		"an endless loop": "graph() { %y = Loop(_, _, int8[]{0}) " +
			"(%i, %s) { %n = Not(%s) return bool[]{1}, %n } return %y }",
		"a long node": "graph() { %a = Random(int64[2]{2000,2000}) %y = MatMul(%a, %a) return %y }",
	} {
		t.Run(name, func(t *testing.T) {
			cause := errors.New("out of patience")
			ctx, cancel := context.WithTimeoutCause(t.Context(), 50*time.Millisecond, cause)
			defer cancel()
			_, err := engineFor(t, text, cpu_fallback.Options{Plain: true}).Run(ctx, nil)
			requireError(t, err, cause)
		})
	}
}

func TestTheMemoryLimitRefusesBeforeItAllocates(t *testing.T) {
	const from = ` from "culprit" "Op" 1 `
	for name, body := range map[string]string{
		"a constant size": "%y = Expand(%x, int64[1]{1125899906842624})" + from,
		"a size from data": "%n = Cast<To=int64>(%x) %s = Mul(%n, int64[1]{1125899906842624}) %y = Expand(%x, %s)" +
			from,
		"a long pad":         `%y = Pad<Mode="wrap">(%x, int64[2]{0,1125899906842624})` + from,
		"state that doubles": "%y = Loop(_, _, %x)" + from + "(%i, %s) { %d = Concat(%s, %s) return bool[]{1}, %d }",
		"an endless stack": "%b = Expand(%x, int64[1]{999}) %y = Loop(_, _)" + from +
			"(%i) { return bool[]{1}, %b }",
		"text that doubles": "%w = Cast<To=string>(%x) %y = Loop(_, _, %w)" + from +
			"(%i, %s) { %d = StringConcat(%s, %s) return bool[]{1}, %d }",
		"an endless sequence": "%e = SequenceOf<DType=float32>() %y = Loop(_, _, %e)" + from +
			"(%i, %s) { %d = SequenceInsert(%s, %x) return bool[]{1}, %d }",
	} {
		t.Run(name, func(t *testing.T) {
			e := engineFor(t, "graph(%x: float32[1]) { "+body+" return %y }", cpu_fallback.Options{MaxMemory: 1 << 20})
			_, err := e.Run(t.Context(), literals(t, "float32[1]{1}"))
			requireError(t, err, fault.ErrUnsupported, `node "culprit"`, "memory limit of 1048576")
		})
	}
}

func TestAChainReusesItsMemory(t *testing.T) {
	const size = 1 << 16
	g := must(ir.Build(func(b *ir.Builder) {
		x := b.Input("x", ir.TensorType(tensor.Float32, ir.ShapeOf(256, 256)))
		for range 100 {
			x = b.Add(ops.Transpose{Perm: []int{1, 0}}, b.Add(ops.Neg, x))
		}
		b.Output("y", x)
	}))
	x := tensor.Of(slices.Repeat([]float32{1, 2}, size/2), 256, 256)
	got := run(t, newEngine(t, g, cpu_fallback.Options{Plain: true, MaxMemory: 3 * 4 * size}), x)
	requireSame(t, got, []tensor.Value{x})
}

func liveBytes() int {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc)
}

func TestPlansAreBoundedAndShareTheirWeights(t *testing.T) {
	const side, table = 512, 1 << 20
	g := must(ir.Build(func(b *ir.Builder) {
		x := b.Input("x", ir.TensorType(tensor.Float32, ir.Shape{ir.Unknown, ir.Fixed(side)}))
		w := b.Add(ops.Cast{To: tensor.Float32}, ir.Const(tensor.New(tensor.Float16, side, side)))
		row := b.Add(ops.Slice{}, x, ir.Ints(0), ir.Ints(1))
		own := b.Add(ops.Expand{}, b.Add(ops.Cast{To: tensor.Int8}, ops.SizeOf(b, x, 0)), ir.Ints(table))
		b.Output("y", b.Add(ops.MatMul{}, row, w))
		b.Output("z", b.Add(ops.Gather{}, own, b.Add(ops.Cast{To: tensor.Int32}, row)))
	}))
	e, before := newEngine(t, g, cpu_fallback.Options{}), liveBytes()
	for rows := 1; rows <= 100; rows++ {
		run(t, e, tensor.New(tensor.Float32, rows, side))
	}
	// A hundred plans would hold 100 MiB of tables, and as much again for each form of the weights.
	if grown := liveBytes() - before; grown > 40<<20 {
		t.Errorf("the engine holds %d bytes", grown)
	}
	runtime.KeepAlive(e)
}

const observed = `graph(%x: float16[2]) {
	%double = Add(%x, %x) from "add" "Add" 14
	%y = Loop(int64[]{2}, _, %double) from "loop" "Loop" 14 (%i, %s) {
		%square = Mul(%s, %s) from "mul" "Mul" 14
		%less = Sub(%square, %x) from "sub" "Sub" 14
		return bool[]{1}, %less }
	return %y }`

func TestTheObserverSeesChosenValuesInOrder(t *testing.T) {
	var seen []string
	observer := func(name string, origin ir.Origin) func(*tensor.Tensor) error {
		if name == "less" {
			return nil
		}
		return func(x *tensor.Tensor) error {
			seen = append(seen, fmt.Sprint(origin.Name, " ", name, " ", x.Float(0), x.Float(1)))
			return nil
		}
	}
	got := run(t, engineFor(t, observed, cpu_fallback.Options{Observer: observer}), literals(t, "float16[2]{1,9}")...)
	requireSame(t, got, literals(t, "float16[2]{8,Inf}"))
	if want := []string{"add double 2 18", "mul square 4 324", "mul square 9 +Inf",
		"loop y 8 +Inf"}; !slices.Equal(seen, want) {
		t.Errorf("saw %q, want %q", seen, want)
	}
}

func TestObservingChangesNoResult(t *testing.T) {
	everything := func(string, ir.Origin) func(*tensor.Tensor) error {
		return func(*tensor.Tensor) error { return nil }
	}
	for _, s := range scenarios {
		e := engineFor(t, s.graph, cpu_fallback.Options{Observer: everything})
		for _, r := range s.runs {
			requireSame(t, run(t, e, literals(t, r[0])...), literals(t, r[1]))
		}
	}
}

func TestAPanicIsAnErrorThatNamesTheNode(t *testing.T) {
	observer := func(string, ir.Origin) func(*tensor.Tensor) error {
		return func(*tensor.Tensor) error { panic("boom") }
	}
	_, err := engineFor(t, observed, cpu_fallback.Options{Observer: observer}).Run(t.Context(),
		literals(t, "float16[2]{1,9}"))
	requireError(t, err, fault.ErrInternal, `node "add"`, "boom")
}

func TestFoldLeavesWhatWouldGrow(t *testing.T) {
	for node, folds := range map[string]bool{
		"Expand(float32[]{1}, int64[1]{1000})":             true,
		"Expand(float32[]{1}, int64[1]{1000000})":          false,
		"Expand(float32[]{1}, int64[1]{1125899906842624})": false,
		"NonZero(bool[2]{0,1})":                            true,
		"Softmax(float32[2]{0,1})":                         true,
		"Random(int64[1]{1})":                              false,
	} {
		g := must(ir.Rewriter{Fold: cpu_fallback.Fold}.Rewrite(irtest.Parse(t, "graph() { %y = "+node+" return %y }")))
		if folded := g.Outputs[0].Const != nil; folded != folds {
			t.Errorf("%s: folded is %t, want %t", node, folded, folds)
		}
	}
}

// Such a Gather copies nothing, but still checks its index.
func TestGatherFromAnAxisOfOne(t *testing.T) {
	e := engineFor(t, `graph(%x: float32[2,1,2], %i: int64[]) { %y = Gather<Axis=1>(%x, %i) return "y": %y }`,
		cpu_fallback.Options{})
	const x = "float32[2,1,2]{1,2,3,4}, "
	for _, index := range []string{"int64[]{0}", "int64[]{-1}"} {
		requireSame(t, run(t, e, literals(t, x+index)...), literals(t, "float32[2,2]{1,2,3,4}"))
	}
	if _, err := e.Run(t.Context(), literals(t, x+"int64[]{1}")); !errors.Is(err, fault.ErrInvalid) {
		t.Errorf("index 1 gave %v, want an invalid index", err)
	}
}
