package tests

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/belay/belay"
	"github.com/belay/belay/compiler"
	"github.com/belay/belay/internal/onnxtest"
	"github.com/belay/belay/internal/program"
	"github.com/belay/belay/internal/runner"
	"github.com/belay/belay/internal/soc"
	"github.com/belay/belay/lowering"
	"github.com/belay/belay/tensor"
	"github.com/belay/belay/tests/internal/cases"
	"github.com/belay/belay/tests/internal/randgraph"
)

var loweredGraphs = flag.Int("lowered", 300, "the number of graphs that TestRandomGraphsOnEachChip tries")

func simulate(t *testing.T, p *program.Program, inputs []tensor.Value) ([]tensor.Named, error) {
	t.Helper()
	loaded, err := runner.Load(t.Context(), p, runner.Options{Threads: 1})
	if err != nil {
		return nil, err
	}
	outputs, err := loaded.Run(t.Context(), inputs)
	if err = errors.Join(err, loaded.Close()); err != nil {
		return nil, err
	}
	return p.Name(outputs), nil
}

// Each random graph is lowered for one family in one precision. It keeps its outputs' types and shapes, and
// gives the same bits with its loops as frames.
func TestRandomGraphsOnEachChip(t *testing.T) {
	precisions := lowering.Precisions()
	for i, chip := range oneOfEachFamily {
		t.Run(chip, func(t *testing.T) {
			folder := newAirFolder(t, chip)
			for seed := i; seed < *loweredGraphs; seed += len(oneOfEachFamily) {
				options := compiler.Options{Chip: chip, Precision: precisions[seed%len(precisions)]}
				if !must(soc.Lookup(chip))(t).BFloat16() &&
					(options.Precision == lowering.MixedBFloat16 || options.Precision == lowering.AllowFP32ToBF16) {
					options.Precision = lowering.FP16
				}
				if err := lowerRandomGraph(t, seed, options, folder); err != nil {
					t.Errorf("seed %d in %s: %v", seed, options.Precision, err)
				}
			}
			if os.Getenv("BELAY_CORPUS") != "" {
				folder.check()
			}
		})
	}
}

func lowerRandomGraph(t *testing.T, seed int, options compiler.Options, folder *airFolder) error {
	c := randgraph.New(uint64(seed))
	model := must(compiler.Parse(onnxtest.Bytes(c.Model), compiler.Limits{}))(t)
	inputs := make([]tensor.Value, len(c.Inputs))
	for i, input := range c.Inputs {
		inputs[i] = input
	}
	var runs [2][]tensor.Named
	for i := range runs {
		options.Frames = i == 1
		p, err := model.Compile(options)
		if err == nil {
			runs[i], err = simulate(t, p, inputs)
		}
		if err != nil {
			return err
		}
		folder.add(fmt.Sprint(seed, "/", i), p)
		for k, port := range p.Outputs {
			got := runs[i][k].Value.(*tensor.Tensor)
			if !program.Fits(port.Type, got) || fmt.Sprint(got.Shape()) != fmt.Sprint(c.Shapes[k]) {
				return fmt.Errorf("output %q is %v, want %v with the shape %v", port.Name, got, port.Type, c.Shapes[k])
			}
		}
	}
	return cases.SameBits(runs[1], runs[0])
}

func TestModelsAsFrames(t *testing.T) {
	for _, name := range []string{"dtln", "silero_vad", "tiny_gru_loop", "yolo_nms_head"} {
		c := cases.Model(t, name)
		var runs [2][]tensor.Named
		for i := range runs {
			path := filepath.Join(t.TempDir(), "m.air")
			p := must(compileCase(t, c, true, compiler.Options{Chip: "Ascend310P3", Frames: i == 1}))(t)
			if err := p.Save(t.Context(), path); err != nil {
				t.Fatal(err)
			}
			runs[i] = must(cases.Run(must(belay.Open(path))(t), must(c.Inputs())(t)))(t)
		}
		if err := cases.SameBits(runs[1], runs[0]); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}

// A network of each kind keeps its answers in each precision. bfloat16 has three bits fewer than float16.
func TestModelsInEachPrecision(t *testing.T) {
	for _, name := range []string{"ultraface_rfb320", "dtln", "tiny_bert", "tiny_llama_kv", "tiny_vit_dynamo"} {
		for _, precision := range lowering.Precisions() {
			c := cases.Model(t, name)
			if c.Accept = (cases.Rule{MinCosine: 0.9999}); precision == lowering.MixedBFloat16 {
				c.Accept.MinCosine = 0.999
			}
			options := belay.Options{Chip: "Ascend910B1", Precision: belay.Precision(precision), NoFallback: true}
			if err := c.Check(must(c.Run(options))(t)); err != nil {
				t.Errorf("%s in %s: %v", name, precision, err)
			}
		}
	}
}

// A program with gears or ranges gives the bits of one for the data's own shapes, and refuses other sizes.
func TestGearsAndRanges(t *testing.T) {
	c := cases.Model(t, "yunet_dynamic") // its data is 1×3×192×256
	inputs, want := must(c.Inputs())(t), must(c.Run(cases.Exact()))(t)
	name := must(belay.Compile(c.Path(), belay.Options{}))(t).Inputs()[0].Name
	geared, ranged := cases.Exact(), cases.Exact()
	geared.InputShapes, geared.Gears = map[string][]int{name: {1, 3, -1, -1}}, [][]int{{96, 128}, {192, 256}}
	ranged.InputRanges = map[string][][2]int{name: {{1, 4}, {3, 3}, {96, 640}, {96, 640}}}
	for _, options := range []belay.Options{geared, ranged} {
		options.NoFallback = true
		p := reopened(t, c.Path(), options, filepath.Join(t.TempDir(), "m.belay"))
		if err := cases.SameBits(must(cases.Run(p, inputs))(t), want); err != nil {
			t.Error(err)
		}
		_, err := cases.Run(p, map[string]tensor.Value{name: tensor.New(tensor.Float32, 1, 3, 64, 64)})
		if !errors.Is(err, belay.ErrInvalid) {
			t.Errorf("64×64 gives %v, want a refusal", err)
		}
	}
}
