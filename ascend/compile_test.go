package ascend

import (
	"context"
	"errors"
	"maps"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/internal/program"
	"github.com/belay/belay/internal/toolkit/toolkittest"
)

// compilePart returns the .om file of a part.
func compilePart(ctx context.Context, part *program.DevicePart, options Options) ([]byte, error) {
	p, err := Compile(ctx, program.Whole(program.Part{Device: part}, part.Inputs, part.Outputs), options)
	if err != nil {
		return nil, err
	}
	return p.Parts[0].Device.OM, nil
}

// The syntax is that of atc's manual.
func TestFlags(t *testing.T) {
	extra := map[string]map[string]string{
		"batch gears": {"input_shape": "x:-1,3;y:-1,3", "dynamic_batch_size": "1,4"},
		"image gears": {
			"input_shape": "x:1,3,-1,-1;y:1,3,-1,-1", "dynamic_image_size": "2,4;4,2", "input_format": "NCHW",
		},
		"dims gears": {"input_shape": "x:-1,2,-1;y:-1,2,-1", "dynamic_dims": "1,5,1,5;3,2,3,2"},
		"ranges":     {"input_shape": "x:1~8,3;y:1~8,3"},
		"unbounded":  {"input_shape": "x:-1,3;y:-1,3"},
	}
	for _, c := range trials(t) {
		want := map[string]string{"soc_version": chip, "input_format": "ND", "precision_mode_v2": "origin"}
		maps.Copy(want, extra[c.name])
		job, err := newJob(c.part)
		if err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(want, job.Flags); diff != "" {
			t.Errorf("%s (-want +got):\n%s", c.name, diff)
		}
	}
}

func TestHF32IsOffWhateverTheUserTunes(t *testing.T) {
	const ours, theirs = "[ByOpType]\nConv2D=enable_float_32_execution\n", "[ByNodeName]\na=b"
	for _, c := range []struct {
		part        program.DevicePart
		modes, flag string
	}{
		{program.DevicePart{}, ours, ""},
		{program.DevicePart{ATCFiles: map[string]string{"op_precision_mode": theirs}}, theirs + "\n" + ours, ""},
		{program.DevicePart{ATCFlags: []string{"--op_select_implmode=high_precision"}}, "", "false"},
	} {
		job, err := newJob(&c.part)
		if err != nil {
			t.Fatal(err)
		}
		modes := string(job.Files["op_precision_mode"])
		if !strings.HasPrefix(modes, c.modes) || (modes == "") != (c.modes == "") || job.Flags["allow_hf32"] != c.flag {
			t.Errorf("for %+v the modes are %q, and the flags %v", c.part, modes, job.Flags)
		}
	}
}

func TestMessagesAreTiedToTheModelsNodes(t *testing.T) {
	origins := map[string]ir.Origin{}
	for geNode, name := range map[string]string{
		"conv1": "A", "conv1_1": "B", "/layer.0/Conv": "C", "Add": "D", "for": "E", "my node": "F", "12": "G",
	} {
		origins[geNode] = ir.Origin{Name: name, Type: "Conv", Opset: 17}
	}
	for text, want := range map[string]string{
		"No kernel is found for [conv1], optype [Add].":  "A",
		"op[conv1_1(Conv2D)] failed for 12 reasons":      "B",
		"Cannot compile /layer.0/Conv.":                  "C",
		"Optype [Add] is unsupported":                    "",
		`nodes [Add, "my node"], name=12, conv1, conv10`: "DFG",
		"conv10 and xconv1 and conv1.weight":             "",
	} {
		got := ""
		for _, origin := range mentioned(text, origins) {
			got += origin.Name
		}
		if got != want {
			t.Errorf("%q mentions %q, want %q", text, got, want)
		}
	}
}

func TestAMissingKernelNamesTheModelsNode(t *testing.T) {
	useStandIn(t)
	part := toolkittest.Part(t, chip, "GlobalAveragePool", []int{1, 2, 3, 3})
	for _, route := range []Route{ATC, GE} {
		_, err := compilePart(t.Context(), part, Options{Route: route})
		for _, want := range []string{`node "the node" (GlobalAveragePool, opset 17): EZ3003: `, adviceOnKernels} {
			if !errors.Is(err, ErrRejected) || !strings.Contains(err.Error(), want) {
				t.Errorf("by %s: got %v, want %q", route, err, want)
			}
		}
	}
}
