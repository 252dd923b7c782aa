package tests

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/belay/belay"
	"github.com/belay/belay/compiler"
	"github.com/belay/belay/tests/internal/cases"
)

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
		if err := os.WriteFile(file.Path, content.Bytes(), 0o666); err != nil {
			t.Fatal(err)
		}
	}
}

// TestWrittenModels writes each model and each case of the suite after the standard passes. belay must get the stored
// outputs from what it wrote; ONNX's checker and onnxruntime are the judges from outside.
func TestWrittenModels(t *testing.T) {
	type written struct {
		cases.Case
		Written string
	}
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
	python := os.Getenv("BELAY_PYTHON")
	if python == "" {
		t.Skip("BELAY_PYTHON is not set")
	}
	peer := exec.CommandContext(t.Context(), python, filepath.Join("testdata", "check_exports.py"))
	peer.Stdin, peer.Stderr = bytes.NewReader(must(json.Marshal(all))(t)), t.Output()
	lines := strings.Split(strings.TrimSpace(string(must(peer.Output())(t))), "\n")
	t.Log(lines[len(lines)-1])
	for _, failure := range lines[:len(lines)-1] {
		t.Error(failure)
	}
}
