// Package corpus lets tests find the models and published tables that are kept outside the repository.
package corpus

import (
	"os"
	"path/filepath"
	"testing"
)

// Path returns the path of a file or folder of the corpus. It skips the test where BELAY_CORPUS is
// unset, and fails it where the variable is set and the path is missing.
func Path(t testing.TB, elem ...string) string {
	t.Helper()
	root := os.Getenv("BELAY_CORPUS")
	if root == "" {
		t.Skip("BELAY_CORPUS is not set")
	}
	path := filepath.Join(root, filepath.Join(elem...))
	if _, err := os.Stat(path); err != nil {
		t.Fatalf("BELAY_CORPUS: %v", err)
	}
	return path
}

// Glob returns the paths in the corpus that match a pattern, and fails the test if there are none.
func Glob(t testing.TB, pattern string) []string {
	t.Helper()
	paths, err := filepath.Glob(filepath.Join(Path(t), pattern))
	if err != nil || len(paths) == 0 {
		t.Fatalf("BELAY_CORPUS has no %s (%v)", pattern, err)
	}
	return paths
}

// Facts returns the path of one of the tables of published facts about CANN, such as acl_abi.json.
func Facts(t testing.TB, name string) string {
	t.Helper()
	return Path(t, "..", "cann", name)
}

// Tool returns the path of one of the independent checkers, such as air_check.py.
func Tool(t testing.TB, name string) string {
	t.Helper()
	return Path(t, "..", "tools", name)
}
