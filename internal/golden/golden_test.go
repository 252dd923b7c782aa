package golden

import (
	"math"
	"os"
	"strings"
	"testing"

	"github.com/belay/belay/tensor"
)

func floats(values ...float32) *tensor.Tensor { return tensor.Of(values, 1, len(values)) }

func TestCompare(t *testing.T) {
	inf, minusZero := float32(math.Inf(1)), float32(math.Copysign(0, -1))
	for _, c := range []struct {
		tolerance Tolerance
		got, want tensor.Value
		says      string
	}{
		{Tolerance{}, floats(1, 2.5, 3, 9), floats(1, 2, 3, 4),
			"2 of 4 elements differ\n  first at [0 1]: got 2.5, want 2\n  worst at [0 3]: got 9, want 4"},
		{Tolerance{}, floats(minusZero), floats(0), "got -0, want 0"},
		{Tolerance{}, floats(1), floats(1, 1), "it is float32[1,1], and the golden is float32[1,2]"},
		{Tolerance{Relative: 0.5}, floats(3, inf), floats(2, inf), ""},
		{Tolerance{Relative: 0.5}, floats(3.5), floats(2), "1 of 1 elements differ by more"},
		{Tolerance{Relative: 0.5}, floats(1), floats(inf), "got 1, want +Inf"},
		{Tolerance{MaxError: 0.1}, floats(1, 10), floats(0, 10), ""},
		{Tolerance{MaxError: 0.05}, floats(1, 10), floats(0, 10), "the error is 0.1"},
		{Tolerance{MinCosine: 0.97}, floats(3, 4), floats(4, 3), "the cosine is 0.96"},
		{Tolerance{Absolute: 9}, tensor.Of([]string{"a"}), tensor.Of([]string{"b"}), `got "a", want "b"`},
		{Tolerance{}, &tensor.Optional{}, &tensor.Optional{Value: floats(1)}, "the golden is float32"},
	} {
		err := c.tolerance.Compare(c.got, c.want)
		if (err == nil) != (c.says == "") || err != nil && !strings.Contains(err.Error(), c.says) {
			t.Errorf("%+v, %v against %v: got %v, want %q", c.tolerance, c.got, c.want, err, c.says)
		}
	}
}

func TestEveryKindOfOutputIsStoredWhole(t *testing.T) {
	dir := t.TempDir()
	outputs := []tensor.Named{
		{Name: "a", Value: floats(1, 2)},
		{Name: "b", Value: tensor.FromFloats(tensor.BFloat16, []float64{1.5})},
		{Name: "c", Value: tensor.Of([]string{"x\x00"})},
		{Name: "d", Value: &tensor.Sequence{DType: tensor.Float32, Tensors: []*tensor.Tensor{floats(3)}}},
		{Name: "e", Value: &tensor.Optional{}},
	}
	for _, some := range [][]tensor.Named{outputs, outputs[1:3]} {
		if err := Write(t.Context(), dir, some); err != nil {
			t.Fatal(err)
		}
		verdicts, err := Check(dir, some, Tolerance{})
		entries, _ := os.ReadDir(dir)
		if err != nil || Failures(verdicts) != nil || len(entries) != len(some)+1 {
			t.Fatalf("%v, %v, in %v", err, Failures(verdicts), entries)
		}
	}
	if _, err := Check(dir, outputs[:2], Tolerance{}); err == nil {
		t.Error("the goldens of other outputs were taken")
	}
}
