// Package cases gives tests the corpus's models with their data, and runs them through the public API.
package cases

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/belay/belay"
	"github.com/belay/belay/compiler"
	"github.com/belay/belay/internal/corpus"
	"github.com/belay/belay/internal/feed"
	"github.com/belay/belay/internal/golden"
	"github.com/belay/belay/tensor"
)

// Case is a folder in the layout of ONNX's test data: model.onnx and test_data_set_0.
type Case struct {
	Name, Dir string
	Accept    Rule
}

// Rule says how near the stored outputs a result must be. The zero Rule is that of ONNX's own tests.
type Rule struct {
	MaxError  float64 `json:"max_error"`
	MinCosine float64 `json:"min_cosine"`
	FirstRows int     `json:"first_rows"` // of axis 1 are compared, if not 0
}

// Models returns the corpus's whole models, by name.
func Models(t testing.TB) []Case {
	t.Helper()
	return Listed(t, corpus.Path(t, "models"))
}

// Listed returns the cases that a folder's manifest.json lists, by name.
func Listed(t testing.TB, dir string) []Case {
	t.Helper()
	var manifest map[string]struct{ Accept Rule }
	text, err := os.ReadFile(filepath.Join(dir, "manifest.json"))
	if err == nil {
		err = json.Unmarshal(text, &manifest)
	}
	if err != nil || len(manifest) == 0 {
		t.Fatalf("%s lists no models (%v)", dir, err)
	}
	var all []Case
	for _, name := range slices.Sorted(maps.Keys(manifest)) {
		all = append(all, Case{name, filepath.Join(dir, name), manifest[name].Accept})
	}
	return all
}

// Model returns one of Models.
func Model(t testing.TB, name string) Case {
	t.Helper()
	all := Models(t)
	at := slices.IndexFunc(all, func(c Case) bool { return c.Name == name })
	if at < 0 {
		t.Fatalf("the corpus has no model %q", name)
	}
	return all[at]
}

// Suite returns ONNX's backend tests, with names such as node/test_abs.
func Suite(t testing.TB) []Case {
	t.Helper()
	var all []Case
	for _, dir := range corpus.Glob(t, "onnx-suite/*/test_*") {
		all = append(all, Case{Name: filepath.Base(filepath.Dir(dir)) + "/" + filepath.Base(dir), Dir: dir})
	}
	return all
}

// Path returns the path of the model.
func (c Case) Path() string { return filepath.Join(c.Dir, "model.onnx") }

// Data returns the folder of the inputs and the right outputs.
func (c Case) Data() string { return filepath.Join(c.Dir, "test_data_set_0") }

// Inputs returns the stored inputs, by name.
func (c Case) Inputs() (map[string]tensor.Value, error) {
	model, err := compiler.Open(c.Path(), compiler.Limits{})
	if err != nil {
		return nil, err
	}
	defer model.Close()
	required, optional, err := model.Inputs(compiler.Options{})
	if err != nil {
		return nil, err
	}
	given := feed.New(required, optional)
	return given.Values, given.AddDataSet(c.Data())
}

// Run compiles the model for the shapes of the stored inputs, and runs it on those as the function Run does.
func (c Case) Run(options belay.Options) ([]tensor.Named, error) {
	inputs, err := c.Inputs()
	if err != nil {
		return nil, err
	}
	options.InputShapes = Shapes(inputs)
	program, err := belay.Compile(c.Path(), options)
	if err != nil {
		return nil, err
	}
	return Run(program, inputs)
}

// Stored returns the right value of the i-th output, which is of the same kind as like.
func (c Case) Stored(i int, like tensor.Value) (tensor.Value, error) {
	values, err := tensor.ReadFile(filepath.Join(c.Data(), golden.OutputName(i, "pb")), like)
	if err != nil {
		return nil, err
	}
	return values[0].Value, nil
}

// Check holds outputs to the stored ones, by the case's rule.
func (c Case) Check(outputs []tensor.Named) error {
	if files, _ := filepath.Glob(filepath.Join(c.Data(), "output_*.pb")); len(files) != len(outputs) {
		return fmt.Errorf("there are %d outputs, want %d", len(outputs), len(files))
	}
	var failures []error
	for i, got := range outputs {
		want, err := c.Stored(i, got.Value)
		if err == nil {
			err = c.Accept.Compare(got.Value, want)
		}
		if err != nil {
			failures = append(failures, fmt.Errorf("output %q: %w", got.Name, err))
		}
	}
	return errors.Join(failures...)
}

// Compare returns an error that says how got differs from want, unless the rule accepts it.
func (r Rule) Compare(got, want tensor.Value) error {
	tolerance := golden.Tolerance{MaxError: r.MaxError, MinCosine: r.MinCosine}
	if r == (Rule{}) {
		tolerance = suiteTolerance(want)
	}
	if r.FirstRows > 0 {
		got, want = firstRows(got, r.FirstRows), firstRows(want, r.FirstRows)
	}
	return tolerance.Compare(got, want)
}

// suiteTolerance is that of ONNX's test runner, but exact for integers.
func suiteTolerance(want tensor.Value) golden.Tolerance {
	switch t, isTensor := want.(*tensor.Tensor); {
	case isTensor && !t.DType().IsFloat():
		return golden.Tolerance{}
	case isTensor && t.DType() == tensor.BFloat16:
		return golden.Tolerance{Relative: 1.0 / 64, Absolute: 1e-7}
	}
	return golden.Tolerance{Relative: 1e-3, Absolute: 1e-7}
}

func firstRows(v tensor.Value, rows int) tensor.Value {
	t, ok := v.(*tensor.Tensor)
	if !ok || len(t.Shape()) < 2 || t.Shape()[1] <= rows || t.Len() == 0 {
		return v
	}
	shape := slices.Clone(t.Shape())
	sample := t.Len() / shape[0]
	var kept []float64
	for i := range t.Len() {
		if i%sample < sample/shape[1]*rows {
			kept = append(kept, t.Float(i))
		}
	}
	shape[1] = rows
	return tensor.FromFloats(t.DType(), kept, shape...)
}
