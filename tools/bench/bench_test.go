package main

import (
	"bytes"
	"encoding/json"
	"math/rand/v2"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/belay/belay/internal/onnxtest"
	"github.com/belay/belay/tensor"
)

func TestTableGivesMediansSpreadsAndTheGeometricMean(t *testing.T) {
	times := table{title: "Times", heads: [3]string{"model", "ours", "theirs"}}
	times.add("a", sample{9, 10, 100, 11, 1}, sample{5})
	times.add("b", sample{0.5}, sample{3, 5})
	var got strings.Builder
	if err := times.print(&got); err != nil {
		t.Fatal(err)
	}
	const want = `### Times

| model | ours | theirs | ratio |
|---|--:|--:|--:|
| a | 10.0 ±10% | 5.00 | 2.00 |
| b | 0.500 | 4.00 ±12% | 0.12 |

Geometric mean 0.50; least 0.12; most 2.00.

`
	if got.String() != want {
		t.Errorf("got\n%s\nwant\n%s", got.String(), want)
	}
}

func TestWorkerRunsAModelAndTheProgramThatItCompiled(t *testing.T) {
	dir, g := t.TempDir(), &onnxtest.Graph{}
	g.Output(g.Add("Exp", nil, g.Input("x", tensor.Float32, "n")), tensor.Float32)
	if err := writeModel(dir, g, randomFloats(rand.New(rand.NewPCG(1, 1)), 5)); err != nil {
		t.Fatal(err)
	}
	start := startRequest(dir, 1)
	compile, compiled := start, start
	compile.Do, compile.Output = "compile", filepath.Join(dir, "model.belay")
	compiled.Model = compile.Output
	requests := []request{start, {Do: "run"}, compile, compiled, {Do: "run"}}

	var in, out bytes.Buffer
	for _, r := range requests {
		if err := json.NewEncoder(&in).Encode(r); err != nil {
			t.Fatal(err)
		}
	}
	if err := serve(t.Context(), &in, &out); err != nil {
		t.Fatal(err)
	}
	answers := strings.Fields(out.String())
	if len(answers) != len(requests) {
		t.Fatalf("the answers are %q, want %d", answers, len(requests))
	}
	for _, answer := range answers {
		if ms, err := strconv.ParseFloat(answer, 64); err != nil || ms < 0 {
			t.Errorf("an answer is %q, want a time", answer)
		}
	}
}
