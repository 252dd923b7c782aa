package main

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/belay/belay/internal/fault"
	"github.com/belay/belay/internal/textfile"
	"github.com/belay/belay/tensor"
)

// topFlags are the flags that show the best classes of a classifier's outputs.
type topFlags struct {
	count      uint
	labelsFile string
	labels     []string
}

const defaultTop = 5

func (f *topFlags) add(cmd *cobra.Command) {
	cmd.Flags().UintVar(&f.count, "top", 0, "show the `k` largest scores of each sample")
	cmd.Flags().StringVar(&f.labelsFile, "labels", "",
		"a `file` that names the classes, one on each line; implies --top 5")
}

func (f *topFlags) read() (err error) {
	if f.labelsFile != "" {
		f.count = cmp.Or(f.count, defaultTop)
		f.labels, err = textfile.Entries(f.labelsFile)
	}
	return err
}

// class is one of a sample's best.
type class struct {
	Index int    `json:"index"`
	Label string `json:"label,omitempty"`
	Score number `json:"score"`
}

// rank adds the best classes to the summary of each output that has a score for each label.
func (f *topFlags) rank(outputs []tensor.Named, summaries []summary) error {
	if f.count == 0 {
		return nil
	}
	var found []string
	for i, output := range outputs {
		t, ok := output.Value.(*tensor.Tensor)
		if !ok || t.Len() == 0 || !t.DType().IsFloat() && !t.DType().IsInteger() {
			continue
		}
		classes := classesOf(t.Shape())
		found = append(found, fmt.Sprintf("%q has %d", output.Name, classes))
		for first := 0; first < t.Len() && (f.labelsFile == "" || classes == len(f.labels)); first += classes {
			summaries[i].Top = append(summaries[i].Top, f.best(t, first, classes))
		}
	}
	if f.labelsFile != "" && !slices.ContainsFunc(summaries, func(s summary) bool { return s.Top != nil }) {
		return fault.Invalid("%s has %s, and no output has as many classes: %v",
			f.labelsFile, counted(len(f.labels), "label"), found)
	}
	return nil
}

// classesOf returns the last size that is not 1, passing over the batch where there is another axis.
func classesOf(shape []int) int {
	for axis, size := range slices.Backward(shape) {
		if size != 1 && (axis > 0 || len(shape) == 1) {
			return size
		}
	}
	return 1
}

func (f *topFlags) best(t *tensor.Tensor, first, classes int) []class {
	all := make([]class, classes)
	for i := range all {
		if all[i] = (class{Index: i, Score: number(t.Float(first + i))}); f.labels != nil {
			all[i].Label = f.labels[i]
		}
	}
	slices.SortStableFunc(all, func(a, b class) int { return cmp.Compare(b.Score, a.Score) })
	return slices.Clone(all[:min(f.count, uint(classes))])
}

func printTop(out page, s summary) {
	for sample, best := range s.Top {
		out.line("\n%s, sample %d:", s.Name, sample)
		for _, c := range best {
			out.line("  %d\t%.6g\t%s", c.Index, float64(c.Score), c.Label)
		}
	}
}
