// Package tests holds belay to ONNX's own tests, to real models and to random ones, through its API.
package tests

import (
	"testing"

	"github.com/belay/belay"
)

// must(f())(t) returns f's result, and ends the test on its error.
func must[T any](result T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return result
	}
}

// reopened compiles a model, saves the program as a file, and returns what that file holds.
func reopened(t *testing.T, model string, options belay.Options, file string) *belay.Program {
	t.Helper()
	if err := must(belay.Compile(model, options))(t).Save(file); err != nil {
		t.Fatal(err)
	}
	return must(belay.Open(file))(t)
}
