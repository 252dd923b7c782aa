package tests

import (
	"compress/gzip"
	"encoding/json"
	"flag"
	"io"
	"os"
	"testing"

	"github.com/belay/belay"
	"github.com/belay/belay/internal/golden"
	"github.com/belay/belay/internal/metric"
	"github.com/belay/belay/tensor"
	"github.com/belay/belay/tests/internal/cases"
)

var operatorCases = flag.String("operators", "testdata/operators.jsonl.gz", "operator_cases.py's output, gzipped")

// peerCase is a model with onnxruntime's answer, as the scripts in peer/ write it.
type peerCase struct {
	Name    string   `json:"name"`
	Model   []byte   `json:"model"`
	Inputs  [][]byte `json:"inputs"`
	Outputs [][]byte `json:"outputs,omitempty"`
	Error   string   `json:"error,omitempty"` // why there are no outputs
	Slack   float64  `json:"slack"`           // by which an integer may differ
}

func readPeerCases(t testing.TB, r io.Reader) []peerCase {
	t.Helper()
	var all []peerCase
	for decoder := json.NewDecoder(r); decoder.More(); {
		var c peerCase
		if err := decoder.Decode(&c); err != nil {
			t.Fatal(err)
		}
		all = append(all, c)
	}
	if len(all) == 0 {
		t.Fatal("there are no cases")
	}
	return all
}

func storedOperatorCases(t testing.TB) []peerCase {
	file := must(os.Open(*operatorCases))(t)
	defer file.Close()
	return readPeerCases(t, must(gzip.NewReader(file))(t))
}

func (c peerCase) inputs(t testing.TB) map[string]tensor.Value {
	byName := map[string]tensor.Value{}
	for _, data := range c.Inputs {
		input := must(tensor.Decode(data, &tensor.Tensor{}))(t)[0]
		byName[input.Name] = input.Value
	}
	return byName
}

func (c peerCase) run(t *testing.T, options belay.Options) []tensor.Named {
	t.Helper()
	return must(cases.Run(must(belay.CompileBytes(c.Model, options))(t), c.inputs(t)))(t)
}

// check holds outputs to onnxruntime's, as near does.
func (c peerCase) check(t *testing.T, outputs []tensor.Named, share float64) {
	t.Helper()
	for i, got := range outputs {
		near(t, got, must(tensor.Decode(c.Outputs[i], &tensor.Tensor{}))(t)[0].Value.(*tensor.Tensor), share, c.Slack)
	}
}

// near lets an integer differ by slack, and a floating element by a share of the largest magnitude, or of 1.
func near(t *testing.T, got tensor.Named, want *tensor.Tensor, share, slack float64) {
	t.Helper()
	tolerance := golden.Tolerance{Absolute: slack}
	if want.DType().IsFloat() {
		tolerance.Absolute = max(metric.Between(want, want).Magnitude, 1) * share
	}
	if want.DType() == tensor.Float16 {
		tolerance.Relative = 1.0 / 512
	}
	if err := tolerance.Compare(got.Value, want); err != nil {
		t.Errorf("output %q: %v", got.Name, err)
	}
}

// TestOperators covers what ONNX's suite leaves out: older opsets, rarer options, operands that are computed
// or constant, and onnxruntime's own operators.
func TestOperators(t *testing.T) {
	for _, c := range storedOperatorCases(t) {
		t.Run(c.Name, func(t *testing.T) {
			cpu := c.run(t, belay.Options{InputShapes: cases.Shapes(c.inputs(t))})
			c.check(t, cpu, 2e-5)
			if err := cases.SameBits(c.run(t, cases.Exact()), cpu); err != nil {
				t.Errorf("simulated: %v", err)
			}
		})
	}
}
