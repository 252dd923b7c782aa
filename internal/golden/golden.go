// Package golden stores a model's outputs in a folder, and holds later runs to them.
//
// The folder has a file for each output and an index, golden.json. One without an index, such as ONNX's test data
// or what "belay run" wrote, serves too: its outputs are output_0.npy or output_0.pb, and so on.
package golden

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/belay/belay/internal/atomicfile"
	"github.com/belay/belay/internal/fault"
	"github.com/belay/belay/tensor"
)

const (
	indexName = "golden.json"
	format    = 1
)

type index struct {
	Format  int      `json:"format"`
	Outputs []entry  `json:"outputs"`
	Digests []Digest `json:"digests,omitempty"`
}

type entry struct {
	Name string `json:"name"`
	File string `json:"file"`
}

// OutputName returns the name of the file for output i, in the format with the given suffix.
func OutputName(i int, suffix string) string { return fmt.Sprintf("output_%d.%s", i, suffix) }

// Write stores the outputs in dir, in place of the goldens that were there, and any digests of inner tensors.
func Write(ctx context.Context, dir string, outputs []tensor.Named, digests ...Digest) error {
	earlier, _ := readIndex(dir)
	stored := index{Format: format, Digests: digests}
	var files []atomicfile.File
	for i, output := range outputs {
		name, write := OutputName(i, "pb"), func(w io.Writer) error { return tensor.WritePB(w, output) }
		if t, ok := output.Value.(*tensor.Tensor); ok && numPyHas(t.DType()) {
			name, write = OutputName(i, "npy"), func(w io.Writer) error { return tensor.WriteNPY(w, t) }
		}
		stored.Outputs = append(stored.Outputs, entry{output.Name, name})
		files = append(files, atomicfile.File{Path: filepath.Join(dir, name), Write: write})
	}
	text, err := json.MarshalIndent(stored, "", "  ")
	if err != nil {
		return err
	}
	files = append(files, atomicfile.Bytes(filepath.Join(dir, indexName), append(text, '\n')))
	if err := atomicfile.Write(ctx, files...); err != nil {
		return err
	}
	for i, old := range earlier.Outputs {
		ours := old.File == OutputName(i, "npy") || old.File == OutputName(i, "pb")
		if ours && !slices.ContainsFunc(stored.Outputs, func(e entry) bool { return e.File == old.File }) {
			_ = os.Remove(filepath.Join(dir, old.File)) // no index names it any more
		}
	}
	return nil
}

// numPyHas reports whether a .npy file keeps every value of the type as it is. It drops a string's final NULs.
func numPyHas(dtype tensor.DType) bool { return dtype < tensor.BFloat16 && dtype != tensor.String }

// Verdict is how one output compares with its golden.
type Verdict struct {
	Output   string
	Mismatch error // nil if it is within the tolerance
}

// Check compares each output with its golden in dir. Its error means that they could not be compared.
func Check(dir string, outputs []tensor.Named, tolerance Tolerance) ([]Verdict, error) {
	if err := tolerance.Validate(); err != nil {
		return nil, err
	}
	stored, err := readIndex(dir)
	if errors.Is(err, fs.ErrNotExist) {
		stored, err = listOutputs(dir)
	}
	if err != nil {
		return nil, err
	}
	if len(stored.Outputs) != len(outputs) {
		return nil, fault.Invalid("%s holds %d outputs, and the model has %d", dir, len(stored.Outputs), len(outputs))
	}
	verdicts := make([]Verdict, len(outputs))
	for i, output := range outputs {
		want, err := stored.Outputs[i].read(dir, output)
		if err != nil {
			return nil, fmt.Errorf("the golden of output %q: %w", output.Name, err)
		}
		verdicts[i] = Verdict{output.Name, tolerance.Compare(output.Value, want)}
	}
	return verdicts, nil
}

// Failures returns an error that names each output which does not match, or nil.
func Failures(verdicts []Verdict) error {
	var failures []error
	for _, v := range verdicts {
		if v.Mismatch != nil {
			failures = append(failures, fmt.Errorf("output %q: %w", v.Output, v.Mismatch))
		}
	}
	return errors.Join(failures...)
}

func (e entry) read(dir string, output tensor.Named) (tensor.Value, error) {
	if e.Name != "" && e.Name != output.Name {
		return nil, fault.Invalid("it was stored for output %q", e.Name)
	}
	if !filepath.IsLocal(e.File) {
		return nil, fault.Invalid("%q is outside %s", e.File, dir)
	}
	values, err := tensor.ReadFile(filepath.Join(dir, e.File), output.Value)
	if err != nil {
		return nil, err
	}
	if len(values) != 1 {
		return nil, fault.Invalid("%s holds %d values, want one", e.File, len(values))
	}
	return values[0].Value, nil
}

func readIndex(dir string) (index, error) {
	var stored index
	path := filepath.Join(dir, indexName)
	text, err := os.ReadFile(path)
	if err != nil {
		return index{}, err
	}
	if err := json.Unmarshal(text, &stored); err != nil {
		return index{}, fault.Invalid("%s is damaged: %v", path, err)
	}
	if stored.Format > format {
		return index{}, fault.Unsupported("%s has format version %d, from a newer belay", path, stored.Format)
	}
	return stored, nil
}

func listOutputs(dir string) (index, error) {
	var found index
	for i := 0; len(found.Outputs) == i; i++ {
		for _, name := range []string{OutputName(i, "npy"), OutputName(i, "pb")} {
			if _, err := os.Stat(filepath.Join(dir, name)); err == nil {
				found.Outputs = append(found.Outputs, entry{File: name})
				break
			}
		}
	}
	if found.Outputs == nil {
		return found, fault.Invalid("%s holds no goldens: store them with --update", dir)
	}
	return found, nil
}
