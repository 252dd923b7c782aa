// Package promise lets a test hold what belay offers to a committed record, which only ever grows.
package promise

import (
	"os"
	"slices"
	"strings"
	"testing"
)

// Keep fails the test for each line of the record that is no longer offered. What is offered and not in the record
// is added if update is set, and else fails too, so that each promise is made on purpose.
func Keep(t *testing.T, path string, offered []string, update bool) {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	promised := strings.FieldsFunc(string(text), func(r rune) bool { return r == '\n' })
	for _, line := range promised {
		if !slices.Contains(offered, line) {
			t.Errorf("%s promises what is gone: %s", path, line)
		}
	}
	for _, line := range offered {
		if !slices.Contains(promised, line) && !update {
			t.Errorf("%s lacks what is new; -update promises it for ever: %s", path, line)
		}
	}
	if update {
		all := slices.Compact(slices.Sorted(slices.Values(slices.Concat(promised, offered))))
		if err := os.WriteFile(path, []byte(strings.Join(all, "\n")+"\n"), 0o666); err != nil {
			t.Fatal(err)
		}
	}
}
