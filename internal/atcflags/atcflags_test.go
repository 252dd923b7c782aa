package atcflags_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/belay/belay/compiler"
	"github.com/belay/belay/internal/atcflags"
	"github.com/belay/belay/internal/fault"
	"github.com/belay/belay/internal/program"
	"github.com/belay/belay/internal/shapes"
	"github.com/belay/belay/lowering"
	"github.com/belay/belay/tensor"
)

// parse reads a line whose words are divided by "|", after the required flags.
func parse(line string) (c *atcflags.Command, notices string, err error) {
	args := strings.Split("--model|m.onnx|-framework=5|--output=m|--soc-version=Ascend310P3|"+line, "|")
	c, err = atcflags.Parse(args, func(notice string) { notices += notice })
	return c, notices, err
}

func TestFlags(t *testing.T) {
	type types = map[string]tensor.DType
	for _, c := range []struct {
		line, notice string
		want         compiler.Options
	}{
		{line: "--log|error|--input_format=NCHW|--mode=0|--keep_dtype="},
		{line: "--input_shape|a:0: [1, -1] ;|--dynamic-batch-size=1,2", want: compiler.Options{Shapes: shapes.Spec{
			Inputs: []shapes.Input{shapes.Exactly("a:0", []int{1, -1})}, Kind: program.BatchGears,
			Gears: [][]int{{1}, {2}},
		}}},
		{line: "--input_shape=a:4|--input_shape_range=a:[1~8]", want: compiler.Options{Shapes: shapes.Spec{
			Inputs: []shapes.Input{{Name: "a", Sizes: []shapes.Size{{Min: 1, Max: 8}}}},
		}}},
		{line: "--precision_mode=force_fp16|--precision_mode=force_fp32",
			want: compiler.Options{Precision: lowering.CubeFP16InFP32Out}},
		{line: "--precision_mode_v2=origin", want: compiler.Options{Precision: lowering.Origin}},
		{line: "--out_node=b:1; a:0;|--output_type=a:0:FP16|--input_fp16_nodes=x", want: compiler.Options{
			Outputs: []string{"b:1", "a:0"}, OutputTypes: types{"a:0": tensor.Float16},
			InputTypes: types{"x": tensor.Float16},
		}},
		{line: "--output_type=UINT8", want: compiler.Options{OutputTypes: types{"": tensor.Uint8}}},
		{"--enable_small_channel=1", "passed to the real atc",
			compiler.Options{ATCFlags: []string{"--enable_small_channel=1"}}},
		{line: "--auto_tune_mode=RL,GA", notice: "--auto_tune_mode"},
		{line: "--framework=1|--out_nodes=a:0", notice: "--out_nodes has no effect"},
		{line: "--|--mode=1", notice: `"--mode=1"`},
		{line: "stray", notice: `"stray"`},
	} {
		command, notices, err := parse(c.line)
		if err != nil {
			t.Errorf("%s: %v", c.line, err)
			continue
		}
		c.want.Chip, c.want.NoFallback, command.Options.Warn = "Ascend310P3", true, nil
		if diff := cmp.Diff(c.want, command.Options, cmpopts.EquateEmpty()); diff != "" {
			t.Errorf("%s: %s", c.line, diff)
		}
		if !strings.Contains(notices, c.notice) || c.notice == "" && notices != "" {
			t.Errorf("%s: the notices are %q, want %q", c.line, notices, c.notice)
		}
	}
}

var usageErrors = map[string]string{
	"--inptu_shape=a:1": "did you mean --input_shape?",
	"--dynamic=1":       "--dynamic_batch_size or --dynamic_dims",
	"--log":             "lacks its value",
	"--output=":         "--output is required",
	"--framework=onnx":  "want 5",
	"--input_shape=1,3": "names no input",
	"--dynamic_dims=1|--dynamic_batch_size=1": "exclude each other",
	"--precision_mode=fp16":                   "force_fp16",
	"--output_type=F32":                       "FP32",

	"--precision_mode=force_fp16|--precision_mode_v2=fp16": "exclude each other",
}

func TestUsageErrors(t *testing.T) {
	for line, want := range usageErrors {
		_, _, err := parse(line)
		if _, misused := errors.AsType[atcflags.UsageError](err); !misused || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want a usage error with %q", line, err, want)
		}
	}
}

func TestWhatWouldChangeTheResultIsRefusedByName(t *testing.T) {
	for _, line := range []string{
		"--modify_mixlist=ops.json", "--is_output_adjust_hw_layout=true", "--allow_hf32=true", "--framework=3",
		"--precision_mode_v2=cube_hif8", "--mode=1",
	} {
		if _, _, err := parse(line); !errors.Is(err, fault.ErrUnsupported) || !strings.Contains(err.Error(), line) {
			t.Errorf("%s: got %v", line, err)
		}
	}
}
