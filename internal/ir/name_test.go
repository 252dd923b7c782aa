package ir_test

import (
	"slices"
	"testing"

	"github.com/belay/belay/internal/ir"
)

func TestTransposedNamesCompose(t *testing.T) {
	twice := ir.TransposedName(ir.TransposedName("a@b", []int{1, 2, 0}), []int{0, 2, 1})
	if name, perm := ir.SplitName(twice); name != "a@b" || !slices.Equal(perm, []int{1, 0, 2}) {
		t.Errorf("%q splits into %q and %v, want a@b and [1 0 2]", twice, name, perm)
	}
}

func FuzzSplitName(f *testing.F) {
	for _, seed := range []string{"", "x", "x@perm=", "x@perm=0,0", "x@perm=2,0", "x@perm=1,0", "@perm=0",
		"x@perm=-1"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, full string) {
		name, perm := ir.SplitName(full)
		if perm == nil && name != full {
			t.Errorf("%q became %q", full, name)
		}
		for i, axis := range slices.Sorted(slices.Values(perm)) {
			if axis != i {
				t.Errorf("%q gives %v, which is no permutation", full, perm)
			}
		}
	})
}
