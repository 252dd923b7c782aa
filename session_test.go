package belay_test

import (
	"context"
	"errors"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/belay/belay"
	"github.com/belay/belay/internal/onnxtest"
	"github.com/belay/belay/tensor"
)

func load(t *testing.T, text string, options belay.Options) *belay.Session {
	t.Helper()
	program, err := belay.CompileBytes(onnxtest.Bytes(onnxtest.Model(t, 21, text)), options)
	if err != nil {
		t.Fatal(err)
	}
	session, err := program.Load(t.Context(), belay.RunOptions{Threads: 2})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = session.Close() })
	return session
}

func filled(value float32, rows int) map[string]tensor.Value {
	return map[string]tensor.Value{"x": tensor.Of(slices.Repeat([]float32{value}, rows*64), rows, 64)}
}

const product = `(float32[n,64] x) => (y) <float32[64,64] w = {0.5}> { y = MatMul(x, w) }`

func TestASessionServesManyGoroutinesAndShapes(t *testing.T) {
	session := load(t, product, belay.Options{Chip: "Ascend310P3"})
	runtime.GC() // the session alone holds the program
	var group sync.WaitGroup
	for worker := range 8 {
		group.Go(func() {
			for rows := range 40 {
				outputs, err := session.Run(t.Context(), filled(float32(worker), rows))
				want := filled(float32(32*worker), rows)["x"].(*tensor.Tensor)
				if err != nil || !outputs[0].Value.(*tensor.Tensor).Equal(want) {
					t.Errorf("worker %d, %d rows: got %v, %v", worker, rows, outputs, err)
				}
			}
		})
	}
	group.Wait()
}

func TestOutputsAreTheCallersOwn(t *testing.T) {
	for _, chip := range []string{"", "Ascend310P3"} {
		session := load(t, `(float32[1,64] x) => (w, x, y) <float32[2] w = {3}> { y = Identity(x) }`,
			belay.Options{Chip: chip})
		inputs := filled(3, 1)
		for range 2 {
			outputs, err := session.Run(t.Context(), inputs)
			if err != nil {
				t.Fatal(err)
			}
			for _, output := range outputs {
				elements := tensor.Data[float32](output.Value.(*tensor.Tensor))
				if elements[0] != 3 {
					t.Errorf("chip %q: %s has been changed through an earlier output", chip, output.Name)
				}
				elements[0] = 4
			}
		}
	}
}

func TestRunRefuses(t *testing.T) {
	session := load(t, product,
		belay.Options{Chip: "Ascend310P3", InputRanges: map[string][][2]int{"x": {{1, 4}, {64, 64}}}})
	for want, inputs := range map[string]map[string]tensor.Value{
		`no value was given for input "x"`: nil,
		`no input "z"`:                     {"z": tensor.New(tensor.Float32, 1, 64)},
		"want float32":                     {"x": tensor.New(tensor.Float16, 1, 64)},
		"the range 1~4":                    filled(0, 5),
		`input "x" is`:                     {"x": (*tensor.Tensor)(nil)},
	} {
		if _, err := session.Run(t.Context(), inputs); !errors.Is(err, belay.ErrInvalid) ||
			!strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	if err := session.Close(); err != nil {
		t.Fatal(err)
	}
	if _, err := session.Run(t.Context(), filled(0, 1)); err == nil {
		t.Error("a closed session ran")
	}
}

func TestAContextEndsAnEndlessLoop(t *testing.T) {
	session := load(t, `(float32[1,64] x) => (y) {
	  y = Loop<body = (int64[] i, bool[] going, float32[1,64] v) => (going, w) { w = Neg(v) }>("", "", x)
	}`, belay.Options{Chip: "Ascend910B1"})
	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
	defer cancel()
	if _, err := session.Run(ctx, filled(1, 1)); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v", err)
	}
}

func TestFinalizeNeedsNoCard(t *testing.T) {
	if err := belay.Finalize(); err != nil {
		t.Error(err)
	}
}

func TestUnfoldingAnOpenAxis(t *testing.T) {
	const unfold = `(float32[n] x) => (y) { [windows] y = "com.microsoft".UnfoldTensor<size = 3, step = 2>(x) }`
	x, want := []float32{1, 2, 3, 4, 5, 6}, tensor.Of([]float32{1, 2, 3, 3, 4, 5}, 2, 3)
	for _, chip := range []string{"", "Ascend310P3"} {
		session := load(t, unfold, belay.Options{Chip: chip})
		got, err := session.Run(t.Context(), map[string]tensor.Value{"x": tensor.Of(x, 6)})
		if err != nil || !want.Equal(got[0].Value.(*tensor.Tensor)) {
			t.Errorf("on %q: got %v, %v", chip, got, err)
		}
		_, err = session.Run(t.Context(), map[string]tensor.Value{"x": tensor.Of(x[:2], 2)})
		if !errors.Is(err, belay.ErrInvalid) || !strings.Contains(err.Error(), "windows") {
			t.Errorf("on %q, an axis shorter than a window gave %v, want an error that names the node", chip, err)
		}
	}
}
