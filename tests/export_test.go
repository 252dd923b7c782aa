package tests

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/belay/belay"
	"github.com/belay/belay/compiler"
	"github.com/belay/belay/tests/internal/cases"
	"github.com/belay/belay/tests/internal/randgraph"
)

// written is a case, and the path of what belay wrote of its model.
type written struct {
	cases.Case
	Written string
}

func store(t *testing.T, path string, content []byte) {
	t.Helper()
	if err := os.WriteFile(path, content, 0o666); err != nil {
		t.Fatal(err)
	}
}

// optimised writes a model as belay opt -o does.
func optimised(t *testing.T, from, to string) {
	t.Helper()
	model := must(compiler.Open(from, compiler.Limits{}))(t)
	defer model.Close()
	steps := must(model.RunPasses(compiler.StandardPasses(), compiler.Options{}))(t)
	for _, file := range must(model.Files(to, steps[len(steps)-1]))(t) {
		var content bytes.Buffer
		if err := file.Write(&content); err != nil {
			t.Fatal(err)
		}
		store(t, file.Path, content.Bytes())
	}
}

// TestWrittenModels writes each model and each case of the suite after the standard passes. belay must get the stored
// outputs from what it wrote; ONNX's checker and onnxruntime are the judges from outside.
func TestWrittenModels(t *testing.T) {
	var all []written
	dir := t.TempDir()
	for _, c := range slices.Concat(cases.Models(t), cases.Suite(t)) {
		e := exceptionOf(c)
		if e != nil && e.refusal != "" {
			continue
		}
		t.Run(c.Name, func(t *testing.T) {
			path := filepath.Join(dir, strings.ReplaceAll(c.Name, "/", "-")+".onnx")
			optimised(t, c.Path(), path)
			all = append(all, written{c, path})
			outputs := must(cases.Run(must(belay.Compile(path, belay.Options{}))(t), must(c.Inputs())(t)))(t)
			if err := c.Check(outputs); err != nil && e == nil {
				t.Error(err)
			}
		})
	}
	judge(t, all)
}

// TestWrittenRandomGraphs wants the same bits from what belay wrote, and the checker's approval.
// onnxruntime is not asked, since some of the originals crash it.
func TestWrittenRandomGraphs(t *testing.T) {
	var all []written
	dir := t.TempDir()
	for seed := *firstSeed; seed < *firstSeed+*graphs; seed++ {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			c, path := encodeGraph(t, seed, randgraph.New(uint64(seed))), filepath.Join(dir, fmt.Sprint(seed, ".onnx"))
			want := c.run(t, belay.Options{})
			store(t, path+".original", c.Model)
			optimised(t, path+".original", path)
			all, c.Model = append(all, written{cases.Case{Name: c.Name}, path}), must(os.ReadFile(path))(t)
			if err := cases.SameBits(c.run(t, belay.Options{}), want); err != nil {
				t.Error(err)
			}
		})
	}
	judge(t, all)
}

// judge has ONNX's checker look at the written models, and onnxruntime run those that have a folder of data.
func judge(t *testing.T, all []written) {
	python := os.Getenv("BELAY_PYTHON")
	if python == "" || len(all) == 0 {
		t.Skip("BELAY_PYTHON is not set, or no case was chosen")
	}
	peer := exec.CommandContext(t.Context(), python, filepath.Join("testdata", "check_exports.py"))
	peer.Stdin, peer.Stderr = bytes.NewReader(must(json.Marshal(all))(t)), t.Output()
	lines := strings.Split(strings.TrimSpace(string(must(peer.Output())(t))), "\n")
	t.Log(lines[len(lines)-1])
	if all[0].Dir != "" && strings.Contains(lines[len(lines)-1], " 0 of ") {
		t.Error("onnxruntime ran none, so nothing was compared")
	}
	for _, failure := range lines[:len(lines)-1] {
		t.Error(failure)
	}
}
