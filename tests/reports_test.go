package tests

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/belay/belay"
	"github.com/belay/belay/internal/golden"
	"github.com/belay/belay/tests/internal/cases"
)

// index returns the rows of a folder's index.tsv, below the heading.
func index(t *testing.T, dir string, want int) (rows [][]string) {
	t.Helper()
	for line := range strings.Lines(string(must(os.ReadFile(filepath.Join("testdata", dir, "index.tsv")))(t))) {
		rows = append(rows, strings.Split(strings.TrimSpace(line), "\t"))
	}
	if len(rows) != 1+want {
		t.Fatalf("%s lists %d graphs, want %d", dir, len(rows)-1, want)
	}
	return rows[1:]
}

// TestReportedFaults runs graphs that were made after bug reports against other tools.
func TestReportedFaults(t *testing.T) {
	// Only these round otherwise than the runtime that gave the stored outputs; the rest must have its bits.
	rounding := map[string]bool{"grouped_deconv_then_batchnorm": true, "softmax_opset11_flattens": true}
	for _, row := range index(t, "reports", 29) {
		c, repairable := cases.Case{Dir: filepath.Join("testdata", "reports", row[0])},
			strings.Contains(row[1], "repairable")
		t.Run(row[0], func(t *testing.T) {
			var tolerance golden.Tolerance
			if rounding[row[0]] {
				tolerance.MaxError = 1e-6
			}
			warnings := ""
			cpu := must(c.Run(belay.Options{Warn: func(message string) { warnings += message }}))(t)
			for i, got := range cpu {
				if err := tolerance.Compare(got.Value, must(c.Stored(i, got.Value))(t)); err != nil {
					t.Errorf("output %q: %v", got.Name, err)
				}
			}
			if err := errors.Join(c.Check(cpu), cases.SameBits(must(c.Run(cases.Exact()))(t), cpu)); err != nil {
				t.Error(err)
			}
			_, err := belay.Compile(c.Path(), belay.Options{Strict: true})
			if strings.Contains(warnings, "repaired") != repairable || errors.Is(err, belay.ErrInvalid) != repairable {
				t.Errorf("it is %s, but the warnings are %q, and strict mode says %v", row[1], warnings, err)
			}
		})
	}
}

func TestBrokenGraphsAreRefusedByName(t *testing.T) {
	for _, row := range index(t, "refuse", 10) {
		for _, options := range []belay.Options{{}, {Chip: "Ascend310P3"}} {
			_, err := belay.Compile(filepath.Join("testdata", "refuse", row[0]+".onnx"), options)
			refused := errors.Is(err, belay.ErrInvalid) || errors.Is(err, belay.ErrUnsupported)
			if !refused || !strings.Contains(err.Error(), row[1]) {
				t.Errorf("%s: got %v, want a refusal that names %s", row[0], err, row[1])
			}
		}
	}
}
