package tests

import (
	"bytes"
	"cmp"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"testing"

	"github.com/belay/belay"
	"github.com/belay/belay/compiler"
	"github.com/belay/belay/cpu_fallback"
	"github.com/belay/belay/internal/onnxtest"
	"github.com/belay/belay/tensor"
	"github.com/belay/belay/tests/internal/cases"
	"github.com/belay/belay/tests/internal/randgraph"
)

var (
	graphs    = flag.Int("graphs", 400, "the number of random graphs")
	firstSeed = flag.Int("first-seed", 0, "the seed of the first random graph")
	withPeer  = flag.Bool("onnxruntime", false, "also run the random graphs on onnxruntime, in BELAY_PYTHON")
)

func TestRandomGraphs(t *testing.T) {
	const batch = 500
	for first, end := *firstSeed, *firstSeed+*graphs; first < end; first += batch {
		var drawn []randgraph.Case
		var encoded []peerCase
		for seed := first; seed < min(first+batch, end); seed++ {
			drawn = append(drawn, randgraph.New(uint64(seed)))
			encoded = append(encoded, encodeGraph(t, seed, drawn[seed-first]))
		}
		if *withPeer {
			encoded = askPeer(t, encoded)
		}
		for i, c := range encoded {
			t.Run(c.Name, func(t *testing.T) { checkRandomGraph(t, drawn[i], c) })
		}
	}
}

func checkRandomGraph(t *testing.T, drawn randgraph.Case, c peerCase) {
	plain, optimised := runUnoptimised(t, c.Model, drawn.Inputs), c.run(t, belay.Options{})
	for i, output := range plain {
		if shape := output.Value.(*tensor.Tensor).Shape(); !slices.Equal(shape, drawn.Shapes[i]) {
			t.Errorf("output %q has shape %v, want %v", output.Name, shape, drawn.Shapes[i])
		}
	}
	if bytes.Contains(c.Model, []byte("BatchNormalization")) { // folding it is the one pass that rounds anew
		share := map[tensor.DType]float64{tensor.Float32: 1e-5, tensor.Float16: 1e-2}[drawn.Float]
		for i, want := range plain {
			near(t, optimised[i], want.Value.(*tensor.Tensor), share, 0)
		}
	} else if err := cases.SameBits(optimised, plain); err != nil {
		t.Errorf("optimised: %v", err)
	}
	if err := cases.SameBits(c.run(t, cases.Exact()), optimised); err != nil {
		t.Errorf("simulated: %v", err)
	}
	switch {
	case !*withPeer || drawn.Float == tensor.Float16: // which onnxruntime does not round to between operators
	case c.Error != "":
		t.Log("onnxruntime refuses it:", c.Error)
	default:
		c.check(t, optimised, 1e-4)
	}
}

// runUnoptimised runs a model as it was imported, one primitive at a time and in portable Go.
func runUnoptimised(t *testing.T, model []byte, inputs []*tensor.Tensor) []tensor.Named {
	steps := must(must(compiler.Parse(model, compiler.Limits{}))(t).RunPasses(nil, compiler.Options{}))(t)
	g := steps[len(steps)-1].Graph
	values := make([]tensor.Value, len(inputs))
	for i, x := range inputs {
		values[i] = x
	}
	engine := must(cpu_fallback.New(g, cpu_fallback.Options{Plain: true}))(t)
	defer engine.Close()
	var outputs []tensor.Named
	for i, v := range must(engine.Run(t.Context(), values))(t) {
		outputs = append(outputs, tensor.Named{Name: g.Outputs[i].Name, Value: v})
	}
	return outputs
}

func encodeGraph(t *testing.T, seed int, drawn randgraph.Case) peerCase {
	c := peerCase{Name: fmt.Sprint(seed), Model: onnxtest.Bytes(drawn.Model)}
	for i, x := range drawn.Inputs {
		var file bytes.Buffer
		name := drawn.Model.GetGraph().GetInput()[i].GetName()
		if err := tensor.WritePB(&file, tensor.Named{Name: name, Value: x}); err != nil {
			t.Fatal(err)
		}
		c.Inputs = append(c.Inputs, file.Bytes())
	}
	return c
}

// askPeer returns the cases with onnxruntime's answers.
func askPeer(t *testing.T, asked []peerCase) []peerCase {
	var lines bytes.Buffer
	for _, c := range asked {
		lines.Write(append(must(json.Marshal(c))(t), '\n'))
	}
	script := exec.CommandContext(t.Context(), cmp.Or(os.Getenv("BELAY_PYTHON"), "python3"), "peer/answer.py")
	script.Stdin, script.Stderr = &lines, t.Output()
	return readPeerCases(t, bytes.NewReader(must(script.Output())(t)))
}
