package accuracy

import (
	"fmt"
	"math"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/belay/belay/compiler"
	"github.com/belay/belay/internal/onnxtest"
	"github.com/belay/belay/internal/program"
	"github.com/belay/belay/tensor"
)

func parse(t *testing.T, text string) *compiler.Model {
	t.Helper()
	model, err := compiler.Parse(onnxtest.Bytes(onnxtest.Model(t, 21, text)), compiler.Limits{})
	if err != nil {
		t.Fatal(err)
	}
	return model
}

// samplesOf makes a sample of each tensor, for a model of one input.
func samplesOf(tensors ...*tensor.Tensor) Samples {
	return Samples{len(tensors), func(i int, _ []program.Port) ([]tensor.Value, error) {
		return []tensor.Value{tensors[i]}, nil
	}}
}

func vector(elements ...float32) *tensor.Tensor { return tensor.Of(elements, len(elements)) }

func compare(t *testing.T, chip, text string, inputs ...*tensor.Tensor) *Comparison {
	t.Helper()
	c, err := Compare(t.Context(), parse(t, text), samplesOf(inputs...), Options{Compile: compiler.Options{Chip: chip}})
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func (c *Comparison) tensor(t *testing.T, name string) Tensor {
	t.Helper()
	at := slices.IndexFunc(c.Tensors, func(row Tensor) bool { return row.Name == name })
	if at < 0 {
		t.Fatalf("no tensor is called %q", name)
	}
	return c.Tensors[at]
}

func near(got Number, want float64) bool { return math.Abs(float64(got)-want) <= 1e-6*math.Abs(want) }

const saturating, ieee = "Ascend310P3", "Ascend910B1"

// Float16 rounds 2049 to 2048. The Sub makes all of the result of that, and the Neg only passes it on.
func TestOwnErrorIsToldFromInherited(t *testing.T) {
	c := compare(t, saturating, `(float32[1] x) => (y) <float32[] k = {2048}> {
		sum = Add(x, k)  back = Sub(sum, k)  y = Neg(back) }`, vector(1))
	for name, want := range map[string][3]float64{
		"sum": {1.0 / 2049, 1.0 / 2049, 0}, "back": {1, 1, 1.0 / 2049}, "y": {1, 0, 1},
	} {
		if got := c.tensor(t, name); !near(got.Error, want[0]) || !near(*got.OwnError, want[1]) ||
			!near(got.Inherited, want[2]) {
			t.Errorf("%s has the error %g, adds %g and inherits %g; want %g", name, got.Error, *got.OwnError,
				got.Inherited, want)
		}
	}
	if c.FirstOverflow != nil || len(c.AddsMost) != 2 || c.AddsMost[0].Tensor != "back" {
		t.Errorf("the overflows are %v and the culprits %v", c.Overflows, c.AddsMost)
	}
}

func TestCounts(t *testing.T) {
	const model = `(float32[4] x) => (y) { square = Mul(x, x)  y = Div(square, square) }`
	for chip, want := range map[string][2]Counts{
		saturating: {{Saturated: 2, Flushed: 1}, {}},
		ieee:       {{Overflowed: 2, Flushed: 1}, {NaN: 3}},
	} {
		c := compare(t, chip, model, vector(300, -1000, 1e-4, 2))
		if got := [2]Counts{c.tensor(t, "square").Counts, c.tensor(t, "y").Counts}; got != want {
			t.Errorf("%s: got %+v, want %+v", chip, got, want)
		}
		if square := c.tensor(t, "square"); square.ReferenceRange[1] != 1e6 || square.Range[0] != 0 {
			t.Errorf("%s: the ranges are %v and %v", chip, square.Range, square.ReferenceRange)
		}
	}
}

func TestOverflowsThatNoResultShows(t *testing.T) {
	for name, test := range map[string]struct{ model, tensor string }{
		"of an input": {`(float32[2] x) => (y) { [culprit] y = Sqrt(x) }`, "x"},
		"inside a node": {`(float32[2] x) => (y) <float32[] k = {0.4}> {
			a = Mul(x, k)  [culprit] y = Mean(a, a, a) }`, ""},
	} {
		input := vector(1e5, 1)
		if test.tensor == "" {
			input = vector(6e4, 1)
		}
		c := compare(t, saturating, test.model, input)
		if c.FirstOverflow == nil || *c.FirstOverflow != "culprit" || c.Overflows[0].Tensor != test.tensor {
			t.Errorf("%s: the overflows are %#v", name, c.Overflows)
		}
	}
}

// The later node of the body overflows on the second trip, and the earlier one only on the third.
func TestFirstOverflowIsFirstInTime(t *testing.T) {
	c := compare(t, saturating, `(float32[1] x) => (y) <int64[] trips = {4}, float32[] two = {2}, float32[] k = {100}> {
		y = Loop<body = (int64[] i, bool[] on, float32[1] h) => (on, next) {
			[early] a = Mul(h, two)  [late] next = Mul(a, k) }>(trips, "", x) }`, vector(0.001), vector(2))
	if c.FirstOverflow == nil || *c.FirstOverflow != "late" {
		t.Errorf("the overflows are %#v, want late first", c.Overflows)
	}
	if a := c.tensor(t, "a"); a.Elements != 8 || a.Saturated != 2 {
		t.Errorf("got %+v, want 8 elements, of which 2 are saturated", a)
	}
}

// 1.0001 is 1 in float16, so the two sides take different branches, and find different numbers of elements.
func TestControlFlowThatDiffers(t *testing.T) {
	c := compare(t, saturating, `(float32[2] x) => (y, found) <float32[] one = {1}> {
		r = Relu(x)  above = Greater(r, one)  found = NonZero(above)
		top = ReduceMax<keepdims = 0>(r)  big = Greater(top, one)
		z = If<then_branch = () => (t) { [yes] t = Neg(r) }, else_branch = () => (t) { [no] t = Sqrt(r) }>(big)
		y = Abs(z) }`, vector(1.0001, 0), vector(1.0001, 4), vector(0, 0.25))
	for _, row := range c.Tensors {
		if (row.Node.Name == "yes" || row.Node.Name == "no") && (row.Unpaired != 1 || row.Elements != 2) {
			t.Errorf("got %+v, want a tensor that is paired in one sample and unpaired in another", row)
		}
	}
	if y := c.tensor(t, "y"); y.Elements != 6 || y.Unpaired != 0 {
		t.Errorf("after the branches, got %+v", y)
	}
	if found := c.Outputs[1]; found.Mismatch == "" || (Limits{MinCosine: new(0.5)}).Check(c.Outputs[1:]) == nil {
		t.Errorf("an output of another shape gives %+v, and passes", found)
	}
}

// In float16, 2048 + 1 is 2048: the sum stands still, and the loop goes on until its count ends it.
func TestLoopsOfDifferentLengths(t *testing.T) {
	c := compare(t, ieee, `(float32[] x) => (y)
		<int64[] trips = {9}, bool[] go = {1}, float32[] one = {1}, float32[] end = {2050}> {
		z = Loop<body = (int64[] i, bool[] on, float32[] h) => (more, next) {
			next = Add(h, one)  more = Less(next, end) }>(trips, go, x)
		y = Neg(z) }`, tensor.Of([]float32{2046}))
	if next, y := c.tensor(t, "next"), c.tensor(t, "y"); next.Elements != 4 || next.Unpaired != 5 ||
		y.MaxAbsError != 2 {
		t.Errorf("got %+v and %+v", next, y)
	}
}

// The device has no float8. The program runs the Sqrt in its first part, long before the model's order would.
func TestAcrossHostParts(t *testing.T) {
	const size = 1 << 16
	c := compare(t, saturating, fmt.Sprintf(`(float32[%d] x) => (y) {
		r = Relu(x)  small = Cast<to = 17>(r)  copy = Cast<to = 1>(small)
		[second] e = Exp(copy)  h = Sqrt(x)  y = Add(e, h) }`, size), vector(slices.Repeat([]float32{16}, size)...))
	if !c.tensor(t, "copy").Host || c.tensor(t, "e").Host || c.FirstOverflow == nil || *c.FirstOverflow != "second" {
		t.Errorf("the overflows are %v, and the tensors %+v", c.Overflows, c.Tensors)
	}
	if h := c.tensor(t, "h"); h.Elements != size || h.Error != 0 {
		t.Errorf("got %+v", h)
	}
}

func TestOnlyLiveTensorsAreHeld(t *testing.T) {
	const size, length = 1 << 18, 100
	var nodes strings.Builder
	for i := range length {
		fmt.Fprintf(&nodes, "v%d = Tanh(v%d) ", i+1, i)
	}
	input := vector(slices.Repeat([]float32{0.5}, size)...)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	c := compare(t, saturating, fmt.Sprintf("(float32[%d] v0) => (v%d) { %s }", size, length, &nodes), input)
	runtime.ReadMemStats(&after)
	if tensors := (after.TotalAlloc - before.TotalAlloc) / (4 * size); tensors > length/2 ||
		len(c.Tensors) != length+1 {
		t.Errorf("%d tensors were compared, and the room of %d was allocated", len(c.Tensors), tensors)
	}
}

func TestAFailingRunEndsTheOthers(t *testing.T) {
	model := parse(t, `(float32[2] x) => (y) { r = Relu(x)  i = Cast<to = 7>(r)  g = Gather(r, i)  y = Neg(g) }`)
	samples := samplesOf(vector(0, 1), vector(0, 5))
	_, err := Compare(t.Context(), model, samples, Options{Compile: compiler.Options{Chip: ieee}})
	if err == nil || !strings.Contains(err.Error(), "sample 1: on cpu:") {
		t.Errorf("got %v, want the reference's error in sample 1", err)
	}
}
