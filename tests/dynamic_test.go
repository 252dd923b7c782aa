package tests

import (
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/belay/belay"
	"github.com/belay/belay/internal/onnxtest"
	"github.com/belay/belay/tensor"
	"github.com/belay/belay/tests/internal/cases"
)

// openSession returns a simulated, saved program that keeps a model's open sizes.
func openSession(t *testing.T, c cases.Case) *belay.Session {
	session := must(cases.Load(reopened(t, c.Path(), cases.Exact(), filepath.Join(t.TempDir(), "m.belay"))))(t)
	t.Cleanup(func() { _ = session.Close() })
	return session
}

// noise returns a tensor of numbers from 0 up to a limit.
func noise(dtype tensor.DType, limit float64, shape ...int) *tensor.Tensor {
	count, _ := tensor.Count(shape)
	source, numbers := rand.New(rand.NewPCG(uint64(count), 0)), make([]float64, count)
	for i := range numbers {
		if numbers[i] = source.Float64() * limit; !dtype.IsFloat() {
			numbers[i] = float64(int(numbers[i]))
		}
	}
	return tensor.FromFloats(dtype, numbers, shape...)
}

func TestOneProgramServesManyShapes(t *testing.T) {
	image := func(name string, shape ...int) map[string]tensor.Value {
		return map[string]tensor.Value{name: noise(tensor.Float32, 1, shape...)}
	}
	text := func(shape ...int) map[string]tensor.Value {
		flags := noise(tensor.Int64, 2, shape...)
		return map[string]tensor.Value{
			"input_ids": noise(tensor.Int64, 100, shape...), "attention_mask": flags, "token_type_ids": flags,
		}
	}
	sound := func(rate int64, batch, samples int) map[string]tensor.Value {
		inputs := image("input", batch, samples)
		inputs["state"], inputs["sr"] = noise(tensor.Float32, 1, 2, batch, 128), tensor.Of([]int64{rate})
		return inputs
	}
	for name, runs := range map[string][]map[string]tensor.Value{
		"ppocr_v4_det":  {image("x", 1, 3, 32, 32), image("x", 2, 3, 96, 64)},
		"ppocr_v4_rec":  {image("x", 1, 3, 48, 37), image("x", 3, 3, 48, 96)},
		"yunet_dynamic": {image("input", 1, 3, 32, 64), image("input", 3, 3, 96, 32)},
		"tiny_bert":     {text(1, 1), text(3, 17), text(2, 32)},
		"silero_vad":    {sound(16000, 1, 576), sound(8000, 3, 288), sound(16000, 2, 576)},
	} {
		t.Run(name, func(t *testing.T) {
			c := cases.Model(t, name)
			session := openSession(t, c)
			for _, inputs := range append(runs, runs[0]) {
				fixed := must(belay.Compile(c.Path(), belay.Options{InputShapes: cases.Shapes(inputs)}))(t)
				want := must(cases.Run(fixed, inputs))(t)
				if err := cases.SameBits(must(session.Run(t.Context(), inputs))(t), want); err != nil {
					t.Errorf("at %v: %v", cases.Shapes(inputs), err)
				}
			}
		})
	}
}

// A decoder that is fed a text piece by piece, from an empty cache, must give what it gives for the whole text.
func TestDecodersStepFromAnEmptyCache(t *testing.T) {
	tokens := []int64{5, 17, 3, 42, 8, 23, 11, 60, 2}
	for _, name := range []string{"tiny_gpt2_kv", "tiny_llama_kv"} {
		t.Run(name, func(t *testing.T) {
			c := cases.Model(t, name)
			session := openSession(t, c)
			var whole []float32
			for _, pieces := range [][]int{{9}, {3, 1, 1, 2, 1, 1}} {
				inputs := must(c.Inputs())(t)
				for name, v := range inputs {
					if shape := v.(*tensor.Tensor).Shape(); strings.HasPrefix(name, "past_key_values") {
						inputs[name] = tensor.New(tensor.Float32, 1, shape[1], 0, shape[3])
					}
				}
				var logits []float32
				past := 0
				for _, length := range pieces {
					logits = append(logits, decodeStep(t, session, inputs, tokens[past:past+length], past)...)
					past += length
				}
				if whole == nil {
					whole = logits
				}
				got := tensor.Named{Name: "logits", Value: tensor.Of(logits, len(logits))}
				near(t, got, tensor.Of(whole, len(whole)), 1e-5, 0)
			}
		})
	}
}

// decodeStep returns the logits of the tokens that follow past others, and puts the longer cache in inputs.
func decodeStep(t *testing.T, s *belay.Session, inputs map[string]tensor.Value, tokens []int64, past int) []float32 {
	positions := make([]int64, len(tokens))
	for i := range positions {
		positions[i] = int64(past + i)
	}
	total := past + len(tokens)
	inputs["input_ids"], inputs["position_ids"] = tensor.Of(tokens, 1, len(tokens)),
		tensor.Of(positions, 1, len(tokens))
	inputs["attention_mask"] = tensor.Of(slices.Repeat([]int64{1}, total), 1, total)
	outputs := must(s.Run(t.Context(), inputs))(t)
	for _, present := range outputs[1:] {
		inputs[strings.Replace(present.Name, "present", "past_key_values", 1)] = present.Value
	}
	return tensor.Data[float32](outputs[0].Value.(*tensor.Tensor))
}

func TestSizesThatDependOnData(t *testing.T) {
	model := onnxtest.Bytes(onnxtest.Model(t, 21, `(float32[n] x) => (sums, counts) <int64[1] first = {0}> {
		found = NonZero(x)
		at = Squeeze(found, first)
		kept = Gather(x, at)
		distinct, "", "", counts = Unique(kept)
		sums = CumSum(distinct, first)
	}`))
	for _, options := range []belay.Options{{}, cases.Exact(), {Chip: "Ascend310P3"}} {
		session := must(cases.Load(must(belay.CompileBytes(model, options))(t)))(t)
		for _, run := range []struct {
			x    []float32
			want string
		}{
			{[]float32{3, 0, 1, 3}, "[1 4] [1 2]"},
			{[]float32{0, 0, 0, 0}, "[] []"},
			{[]float32{4, 3, 2, 1}, "[1 3 6 10] [1 1 1 1]"},
			{nil, "[] []"},
		} {
			y := must(session.Run(t.Context(), map[string]tensor.Value{"x": tensor.Of(run.x, len(run.x))}))(t)
			sums, counts := y[0].Value.(*tensor.Tensor), y[1].Value.(*tensor.Tensor)
			if got := fmt.Sprint(tensor.Data[float32](sums), tensor.Data[int64](counts)); got != run.want {
				t.Errorf("%v on %q gives %s, want %s", run.x, options.Chip, got, run.want)
			}
		}
	}
}

func TestSqueezingNoAxesChangesNothing(t *testing.T) {
	x := noise(tensor.Float32, 1, 1, 3)
	for _, length := range []string{"0", "n"} {
		model := onnxtest.Model(t, 21, `(float32[1,3] x, int64[`+length+`] axes) => (y) { y = Squeeze(x, axes) }`)
		program := must(belay.CompileBytes(onnxtest.Bytes(model), cases.Exact()))(t)
		y := must(cases.Run(program, map[string]tensor.Value{"x": x, "axes": tensor.New(tensor.Int64, 0)}))(t)
		if err := cases.SameBits(y, []tensor.Named{{Name: "y", Value: x}}); err != nil {
			t.Errorf("with axes of length %s: %v", length, err)
		}
	}
}
