// Package toolkittest gives tests the stand-in, under the go tool and under Bazel.
package toolkittest

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/gofrs/flock"

	"github.com/belay/belay/internal/toolkit"
)

// Require skips a test where the stand-in cannot be had. CI, which sets BELAY_CORPUS, skips nothing.
func Require(t testing.TB) {
	t.Helper()
	if _, err := exec.LookPath("gcc"); runtime.GOOS != "linux" || err != nil && os.Getenv("BELAY_CORPUS") == "" {
		t.Skip("the stand-in for AscendCL needs Linux and gcc")
	}
}

// Runfile returns the path of the data dependency that a BUILD file names in a variable, or "" outside Bazel.
func Runfile(variable string) string {
	if path := os.Getenv(variable); path != "" {
		return filepath.Join(os.Getenv("TEST_SRCDIR"), path)
	}
	return ""
}

// Library returns the path of the stand-in: Bazel's, or else one that it builds in a folder.
func Library(folder string) (string, error) {
	if path := Runfile("BELAY_TEST_STANDIN"); path != "" {
		return path, nil
	}
	// Packages are tested side by side. In turn, all but the first find the work in Go's cache.
	if cache, err := os.UserCacheDir(); err == nil {
		lock := flock.New(filepath.Join(cache, "belay-test-standin.lock"))
		_ = lock.Lock()
		defer lock.Close()
	}
	path := filepath.Join(folder, toolkit.LibraryName)
	return path, toolkit.BuildLibrary(context.Background(), path)
}
