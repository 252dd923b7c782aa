package tests

import (
	"flag"
	"path/filepath"
	"testing"

	"github.com/belay/belay"
	"github.com/belay/belay/tensor"
	"github.com/belay/belay/tests/internal/cases"
)

var exports = flag.String("exports", "", "a pattern of folders of PyTorch's exports, with torch_outputs.npz")

// TestExports holds full-size models to PyTorch's own answers. They are too large to keep, so it has none by default.
func TestExports(t *testing.T) {
	dirs := must(filepath.Glob(*exports))(t)
	if *exports != "" && dirs == nil {
		t.Fatalf("no folder matches %s", *exports)
	}
	for _, dir := range dirs {
		c := cases.Case{Name: filepath.Base(dir), Dir: dir, Accept: cases.Rule{MaxError: 1e-3}}
		t.Run(c.Name, func(t *testing.T) {
			cpu := must(c.Run(belay.Options{}))(t)
			for i, want := range must(tensor.ReadFile(filepath.Join(dir, "torch_outputs.npz"), nil))(t) {
				if err := c.Accept.Compare(cpu[i].Value, want.Value); err != nil {
					t.Errorf("output %q: %v", want.Name, err)
				}
			}
			onDevice := cases.Exact()
			onDevice.NoFallback = true
			if err := cases.SameBits(must(c.Run(onDevice))(t), cpu); err != nil {
				t.Errorf("simulated: %v", err)
			}
			open := must(belay.Compile(c.Path(), cases.Exact()))(t)
			if err := cases.SameBits(must(cases.Run(open, must(c.Inputs())(t)))(t), cpu); err != nil {
				t.Errorf("simulated with open sizes: %v", err)
			}
		})
	}
}
