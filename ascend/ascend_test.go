package ascend

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/belay/belay/internal/om"
	"github.com/belay/belay/internal/program"
	"github.com/belay/belay/internal/toolkit/toolkittest"
	"github.com/belay/belay/tensor"
)

const open = toolkittest.Open

var ramp = toolkittest.Ramp

// trial is a part with inputs and the results that arithmetic gives for them.
type trial struct {
	name   string
	part   *program.DevicePart
	inputs [][]tensor.Value
	want   []*tensor.Tensor
}

// sum adds two inputs of one shape.
func sum(t testing.TB, name string, declared []int, shapes program.Shapes, runs ...[]int) trial {
	t.Helper()
	c := trial{name: name, part: toolkittest.Part(t, chip, "Add", declared, declared)}
	c.part.Shapes = shapes
	for _, shape := range runs {
		c.inputs = append(c.inputs, []tensor.Value{ramp(1, shape...), ramp(10, shape...)})
		c.want = append(c.want, ramp(11, shape...))
	}
	return c
}

func trials(t testing.TB) []trial {
	t.Helper()
	gears := func(kind program.GearKind, all ...[]int) program.Shapes {
		return program.Shapes{Kind: kind, Gears: all}
	}
	ranges := program.Shapes{Ranges: []program.Range{{Input: 0, Min: 1, Max: 8}, {Input: 1, Min: 1, Max: 8}}}
	return []trial{
		sum(t, "fixed", []int{2, 3}, program.Shapes{}, []int{2, 3}, []int{2, 3}),
		sum(t, "scalar", nil, program.Shapes{}, nil),
		sum(t, "empty", []int{0, 3}, program.Shapes{}, []int{0, 3}),
		sum(t, "batch gears", []int{open, 3}, gears(program.BatchGears, []int{1, 1}, []int{4, 4}),
			[]int{4, 3}, []int{1, 3}),
		sum(t, "image gears", []int{1, 3, open, open}, gears(program.ImageGears, []int{2, 4, 2, 4}, []int{4, 2, 4, 2}),
			[]int{1, 3, 4, 2}, []int{1, 3, 2, 4}),
		sum(t, "dims gears", []int{open, 2, open}, gears(program.DimsGears, []int{1, 5, 1, 5}, []int{3, 2, 3, 2}),
			[]int{1, 2, 5}, []int{3, 2, 2}),
		sum(t, "ranges", []int{open, 3}, ranges, []int{2, 3}, []int{8, 3}, []int{1, 3}),
		sum(t, "unbounded", []int{open, 3}, program.Shapes{}, []int{2, 3}, []int{0, 3}, []int{50, 3}),
		{
			name: "sized by the data", part: toolkittest.Part(t, chip, "NonZero", []int{3}),
			inputs: [][]tensor.Value{{tensor.Of([]float32{5, 0, 7}, 3)}, {tensor.New(tensor.Float32, 3)}},
			want:   []*tensor.Tensor{tensor.Of([]int64{0, 2}, 2, 1), tensor.New(tensor.Int64, 0, 1)},
		},
	}
}

var errWrong = errors.New("wrong result")

func (c trial) run(ctx context.Context, executable program.Executable) error {
	for i, inputs := range c.inputs {
		got, err := executable.Run(ctx, inputs)
		if err != nil {
			return err
		}
		if len(got) != 1 || !got[0].(*tensor.Tensor).Equal(c.want[i]) {
			return fmt.Errorf("%w in run %d of %s: %v, want %v", errWrong, i, c.name, got, c.want[i])
		}
	}
	return nil
}

// round opens a card, loads and runs a trial, and closes everything.
func (c trial) round(ctx context.Context, options Options) error {
	backend, err := Open(options)
	if err != nil {
		return err
	}
	executable, err := backend.Load(ctx, c.part)
	if err == nil {
		err = errors.Join(c.run(ctx, executable), executable.Close())
	}
	return errors.Join(err, backend.Close())
}

func TestEveryKindOfShapeByBothRoutes(t *testing.T) {
	useStandIn(t)
	for _, route := range []Route{ATC, GE} {
		for _, c := range trials(t) {
			if err := c.round(t.Context(), Options{Route: route, Device: 1}); err != nil {
				t.Errorf("%s by %s: %v", c.name, route, err)
			}
		}
	}
}

func TestAFaultAtEachCallIsNamedAndLeaksNothing(t *testing.T) {
	s := useStandIn(t)
	struck := map[string]bool{}
	for _, c := range trials(t) {
		for nth := int64(1); ; nth++ {
			if err := Finalize(); err != nil {
				t.Fatal(err)
			}
			s.Fail("*", nth)
			err := errors.Join(c.round(t.Context(), Options{}), Finalize())
			call := s.Failed()
			s.Fail("*", -1)
			if call == "" {
				if err != nil {
					t.Errorf("%s without a fault: %v", c.name, err)
				}
				break
			}
			struck[call] = true
			if !strings.Contains(fmt.Sprint(err), call+" failed") || errors.Is(err, errWrong) || s.Leaks() != 0 {
				t.Fatalf("%s, with a fault in call %d, %s: %d leaks, and %v", c.name, nth, call, s.Leaks(), err)
			}
		}
	}
	for _, call := range []string{
		"aclInit", "aclmdlSetDynamicHWSize", "aclGetDataBufferAddr", "aclrtFree", "aclFinalize",
	} {
		if !struck[call] {
			t.Errorf("%s was never reached", call)
		}
	}
}

func TestAModelOutlivesAFailedRun(t *testing.T) {
	s := useStandIn(t)
	for _, c := range trials(t) {
		executable := load(t, c.part)
		for nth := int64(1); s.Fail("*", nth) == 0 && c.run(t.Context(), executable) != nil; nth++ {
			s.Fail("*", -1)
			if err := c.run(t.Context(), executable); err != nil {
				t.Fatalf("%s, after a fault in call %d: %v", c.name, nth, err)
			}
		}
		s.Fail("*", -1)
	}
}

func TestAFaultInGEIsNamed(t *testing.T) {
	useStandIn(t)
	for _, call := range []string{
		"OfflineCompile_BuildInitialize", "Graph_CreateGraph", "Graph_LoadFromAir", "OfflineCompile_BuildModel",
		"OfflineCompile_SaveModel",
	} {
		t.Setenv("BELAY_SIM_FAIL", "GeApiWrapper_"+call)
		cache := t.TempDir()
		_, err := compilePart(t.Context(), trials(t)[0].part, Options{Route: GE, cache: cache})
		left, _ := os.ReadDir(filepath.Join(cache, "om"))
		if !errors.Is(err, ErrRejected) || !strings.Contains(err.Error(), call+" failed") || len(left) > 0 {
			t.Errorf("%s: got %v, and the cache holds %v", call, err, left)
		}
	}
}

// load returns a part on device 0 that is closed when the test ends.
func load(t testing.TB, part *program.DevicePart) program.Executable {
	t.Helper()
	backend, err := Open(Options{})
	if err != nil {
		t.Fatal(err)
	}
	executable, err := backend.Load(t.Context(), part)
	if err := errors.Join(err, backend.Close()); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := executable.Close(); err != nil {
			t.Error(err)
		}
	})
	return executable
}

func TestEightGoroutinesForAThousandRounds(t *testing.T) {
	useStandIn(t)
	all := trials(t)
	shared := all[7]
	executable := load(t, shared.part)
	var group sync.WaitGroup
	for worker := range 8 {
		group.Go(func() {
			for i := range 125 {
				// Device 1 is opened and reset all the time, while device 0 stays open.
				err := all[(worker+i)%len(all)].round(t.Context(), Options{Device: (worker + i/2) % 2})
				if err := errors.Join(err, shared.run(t.Context(), executable)); err != nil {
					t.Error(err)
					return
				}
			}
		})
	}
	group.Wait()
}

func TestBuffersAreKeptBetweenRuns(t *testing.T) {
	s := useStandIn(t)
	for _, c := range trials(t)[:7] {
		executable := load(t, c.part)
		first := c.run(t.Context(), executable)
		s.Fail("aclrtMalloc", 0)
		if err := errors.Join(first, c.run(t.Context(), executable)); err != nil {
			t.Errorf("%s: %v", c.name, err)
		}
		s.Fail("*", -1)
	}
}

func TestShapesAreToldOnlyWhenTheyChange(t *testing.T) {
	s := useStandIn(t)
	for at, call := range map[int]string{3: "aclmdlSetDynamicBatchSize", 6: "aclmdlSetDatasetTensorDesc"} {
		c := trials(t)[at]
		executable, first := load(t, c.part), c
		first.inputs = c.inputs[:1]
		err := first.run(t.Context(), executable)
		s.Fail(call, 0)
		if err := errors.Join(err, first.run(t.Context(), executable)); err != nil {
			t.Errorf("%s: %v", c.name, err)
		}
		if err := c.run(t.Context(), executable); !strings.Contains(fmt.Sprint(err), call) {
			t.Errorf("%s: a new shape gives %v, want a call of %s", c.name, err, call)
		}
		s.Fail("*", -1)
	}
}

func TestACarriedFileNeedsNoCompiler(t *testing.T) {
	useStandIn(t)
	c := trials(t)[0]
	var err error
	if c.part.OM, err = compilePart(t.Context(), c.part, Options{}); err != nil || !om.Simulated(c.part.OM) {
		t.Fatalf("Compile gives no simulated file: %v", err)
	}
	compiling := func(task string) func() { t.Error(task); return func() {} }
	if err := c.round(t.Context(), Options{cache: t.TempDir(), Progress: compiling}); err != nil {
		t.Error(err)
	}
}

func TestRefusals(t *testing.T) {
	useStandIn(t)
	other, err := compilePart(t.Context(), toolkittest.Part(t, chip, "Neg", []int{2, 3}), Options{})
	if err != nil {
		t.Fatal(err)
	}
	unmarked := append([]byte("IMOD"), make([]byte, 300)...)
	for want, change := range map[string]func(*trial, *Options){
		"for Ascend310P3, but the card is an Ascend910B1": func(c *trial, _ *Options) { c.part.Chip = "Ascend310P3" },

		"no device 2":            func(_ *trial, o *Options) { o.Device = 2 },
		"no device -1":           func(_ *trial, o *Options) { o.Device = -1 },
		`no route "tf"`:          func(_ *trial, o *Options) { o.Route = "tf" },
		"is a real one":          func(c *trial, _ *Options) { c.part.OM = unmarked },
		"damaged .om":            func(c *trial, _ *Options) { c.part.OM = other[:len(other)-1] },
		"does not fit":           func(c *trial, _ *Options) { c.part.OM = other },
		"E10041":                 func(c *trial, _ *Options) { c.part.Air = []byte("no graph") },
		"does not pass to atc":   func(c *trial, _ *Options) { c.part.ATCFlags = []string{"--output=elsewhere"} },
		"cannot pass to or from": func(c *trial, _ *Options) { c.part.Outputs[0].Type.DType = tensor.String },
		`"y" is float32[6]`:      func(c *trial, _ *Options) { c.inputs[0][1] = ramp(1, 6) },
	} {
		c, options := trials(t)[0], Options{}
		change(&c, &options)
		if err := c.round(t.Context(), options); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestASimulatedFileNeverReachesARealRuntime(t *testing.T) {
	useStandIn(t)
	backend, err := Open(Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer backend.Close()
	backend.simulated = false // as if the library lacked the stand-in's own functions
	part := trials(t)[0].part
	for _, carried := range [][]byte{nil, om.Simulate(chip, []byte("graph"))} {
		part.OM = carried
		if _, err := backend.Load(t.Context(), part); !strings.Contains(fmt.Sprint(err), "is a simulated one") {
			t.Errorf("got %v", err)
		}
	}
}

func TestUseAfterClosingOrCancelling(t *testing.T) {
	useStandIn(t)
	c := trials(t)[0]
	executable := load(t, c.part)
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	if err := c.run(cancelled, executable); !errors.Is(err, context.Canceled) {
		t.Errorf("a cancelled run gives %v", err)
	}
	err := errors.Join(executable.Close(), c.run(t.Context(), executable))
	if !strings.Contains(fmt.Sprint(err), "closed") {
		t.Errorf("a run after Close gives %v", err)
	}
}
