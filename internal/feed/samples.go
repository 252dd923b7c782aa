package feed

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/belay/belay/internal/fault"
	"github.com/belay/belay/internal/shapes"
)

// Samples lists what a folder holds: the folder itself if it is a data set, or else the data sets in it, or else
// its arrays and pictures, each of which is a sample. Shorter names come first, so that 9 is before 10.
func Samples(dir string) (paths []string, dataSets bool, err error) {
	if _, found := dataFile(dir, 0); found {
		return []string{dir}, true, nil
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, false, err
	}
	slices.SortStableFunc(entries, func(a, b os.DirEntry) int { return cmp.Compare(len(a.Name()), len(b.Name())) })
	var sets, files []string
	for _, entry := range entries {
		path, suffix := filepath.Join(dir, entry.Name()), strings.ToLower(filepath.Ext(entry.Name()))
		if _, found := dataFile(path, 0); found {
			sets = append(sets, path)
		} else if slices.Contains(sampleSuffixes, suffix) && !strings.HasPrefix(entry.Name(), ".") {
			files = append(files, path)
		}
	}
	switch {
	case sets != nil:
		return sets, true, nil
	case files != nil:
		return files, false, nil
	}
	return nil, false, fault.Invalid("%s holds no input_0.pb, no folders that do, and no files that end in %s",
		dir, strings.Join(sampleSuffixes, ", "))
}

var sampleSuffixes = []string{".npy", ".npz", ".pb", ".bin", ".yuv", ".png", ".jpg", ".jpeg"}

// Common returns the shapes that admit those of two samples. It leaves open the sizes in which they differ.
func Common(a, b shapes.Spec) (shapes.Spec, error) {
	a.Inputs = slices.Clone(a.Inputs)
	for i, in := range a.Inputs {
		at := slices.IndexFunc(b.Inputs, func(other shapes.Input) bool { return other.Name == in.Name })
		if at < 0 || len(b.Inputs[at].Sizes) != len(in.Sizes) {
			return a, fault.Invalid("input %q is missing, or has another rank than in the samples before", in.Name)
		}
		a.Inputs[i].Sizes = slices.Clone(in.Sizes)
		for axis, size := range b.Inputs[at].Sizes {
			if size != in.Sizes[axis] {
				a.Inputs[i].Sizes[axis] = shapes.Open
			}
		}
	}
	return a, nil
}
