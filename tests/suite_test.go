package tests

import (
	"errors"
	"math"
	"math/cmplx"
	"path"
	"path/filepath"
	"strings"
	"testing"

	"github.com/belay/belay"
	"github.com/belay/belay/tensor"
	"github.com/belay/belay/tests/internal/cases"
)

// exception is a group of the suite's cases that do not give their stored answers.
type exception struct {
	pattern string
	count   int
	// refusal is what the message of a refused case must say.
	refusal string
	// explain shows, for a case that runs, that its outputs are right all the same.
	explain func(t *testing.T, c cases.Case, inputs map[string]tensor.Value, outputs []tensor.Named)
}

const training = "training operators are not supported"

var exceptions = []exception{
	{pattern: "node/test_adagrad*", count: 2, refusal: training},
	{pattern: "node/test_adam*", count: 2, refusal: training},
	{pattern: "node/test_*momentum*", count: 3, refusal: training},
	{pattern: "simple/test_gradient_*", count: 2, refusal: training},
	{pattern: "node/test_ai_onnx_ml_*", count: 8, refusal: `"ai.onnx.ml.`},
	{pattern: "node/test_image_decoder_*", count: 9, refusal: `"ImageDecoder"`},
	{pattern: "node/test_flexattention*", count: 11, refusal: `"ai.onnx.preview.FlexAttention"`},
	{pattern: "node/test_bernoulli*", count: 6, explain: drawsOtherCoins},
	{pattern: "node/test_training_dropout*", count: 4, explain: dropsOtherElements},
	{pattern: "node/test_dft_inverse*", count: 2, explain: storedTransformIsOff},
}

// exceptionOf returns the exception that a case is one of, or nil.
func exceptionOf(c cases.Case) *exception {
	// These share a pattern's name, but spell the operator out in others, or draw no numbers.
	if strings.Contains(c.Name, "flexattention") && strings.Contains(c.Name, "_expanded") ||
		strings.Contains(c.Name, "_zero_ratio") {
		return nil
	}
	for i, e := range exceptions {
		if matched, _ := path.Match(e.pattern, c.Name); matched {
			return &exceptions[i]
		}
	}
	return nil
}

func TestSuiteExceptionsAreAsManyAsListed(t *testing.T) {
	counts := map[*exception]int{}
	for _, c := range cases.Suite(t) {
		counts[exceptionOf(c)]++
	}
	for i, e := range exceptions {
		if found := counts[&exceptions[i]]; found != e.count {
			t.Errorf("%s matches %d cases, want %d", e.pattern, found, e.count)
		}
	}
	t.Logf("%d cases must give their stored answers", counts[nil])
}

// TestSuite runs each case on the CPU, and wants the same bits from the simulator: compiled for the shapes of
// the data, and from a saved program that keeps the sizes which the model leaves open.
func TestSuite(t *testing.T) {
	saved := filepath.Join(t.TempDir(), "case.belay")
	for _, c := range cases.Suite(t) {
		t.Run(c.Name, func(t *testing.T) {
			e := exceptionOf(c)
			if e != nil && e.refusal != "" {
				for _, options := range []belay.Options{{}, cases.Exact()} {
					_, err := belay.Compile(c.Path(), options)
					if !errors.Is(err, belay.ErrUnsupported) || !strings.Contains(err.Error(), e.refusal) {
						t.Errorf("got %v, want a refusal that says %s", err, e.refusal)
					}
				}
				return
			}
			inputs, cpu := must(c.Inputs())(t), must(c.Run(belay.Options{}))(t)
			switch err := c.Check(cpu); {
			case e == nil && err != nil:
				t.Error(err)
			case e != nil && err == nil:
				t.Error("it passes: take it off the list of exceptions")
			case e != nil:
				e.explain(t, c, inputs, cpu)
			}
			if err := cases.SameBits(must(c.Run(cases.Exact()))(t), cpu); err != nil {
				t.Errorf("simulated: %v", err)
			}
			open := reopened(t, c.Path(), cases.Exact(), saved)
			if err := cases.SameBits(must(cases.Run(open, inputs))(t), cpu); err != nil {
				t.Errorf("saved, then simulated: %v", err)
			}
		})
	}
}

// drawsOtherCoins wants zeros and ones of the stored type and shape. The importer's tests check the distribution.
func drawsOtherCoins(t *testing.T, c cases.Case, _ map[string]tensor.Value, outputs []tensor.Named) {
	y := outputs[0].Value.(*tensor.Tensor)
	if stored := must(c.Stored(0, y))(t); y.String() != stored.String() {
		t.Errorf("the output is %v, want %v", y, stored)
	}
	for i := range y.Len() {
		if y.Float(i) != 0 && y.Float(i) != 1 {
			t.Errorf("element %d is %g, want 0 or 1", i, y.Float(i))
		}
	}
}

// dropsOtherElements wants each element dropped or scaled, as the mask says if there is one.
func dropsOtherElements(t *testing.T, _ cases.Case, inputs map[string]tensor.Value, outputs []tensor.Named) {
	x, ratio, y := inputs["x"].(*tensor.Tensor), inputs["r"].(*tensor.Tensor).Float(0),
		outputs[0].Value.(*tensor.Tensor)
	want := make([]float64, x.Len())
	for i := range want {
		kept := y.Float(i) != 0
		if len(outputs) > 1 {
			kept = outputs[1].Value.(*tensor.Tensor).Int(i) != 0
		}
		if kept {
			want[i] = x.Float(i) / (1 - ratio)
		}
	}
	if err := (cases.Rule{}).Compare(y, tensor.FromFloats(x.DType(), want, x.Shape()...)); err != nil {
		t.Error(err)
	}
}

// storedTransformIsOff works out the inverse transform along axis 1 in float64. The stored answer, which was
// computed in float32, is outside the tolerance of that.
func storedTransformIsOff(t *testing.T, c cases.Case, inputs map[string]tensor.Value, outputs []tensor.Named) {
	x := inputs["x"].(*tensor.Tensor)
	length, lanes := x.Shape()[1], x.Shape()[2]
	var exact []float64
	for k := range length {
		for lane := range lanes {
			var sum complex128
			for n := range length {
				at, angle := 2*(n*lanes+lane), 2*math.Pi*float64(k*n)/float64(length)
				sum += complex(x.Float(at), x.Float(at+1)) * cmplx.Rect(1/float64(length), angle)
			}
			exact = append(exact, real(sum), imag(sum))
		}
	}
	want := tensor.FromFloats(x.DType(), exact, x.Shape()...)
	if err := (cases.Rule{}).Compare(outputs[0].Value, want); err != nil {
		t.Error(err)
	}
	if (cases.Rule{}).Compare(must(c.Stored(0, want))(t), want) == nil {
		t.Error("the stored answer is right")
	}
}
