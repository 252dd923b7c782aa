package atomicfile

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"syscall"
	"testing"
)

func TestAFailureChangesNothing(t *testing.T) {
	dir := t.TempDir()
	old := filepath.Join(dir, "old")
	if err := Write(t.Context(), Bytes(old, []byte("whole"))); err != nil {
		t.Fatal(err)
	}
	interruptible, interrupt := context.WithCancel(t.Context())
	for _, c := range []struct {
		want  error
		write func(io.Writer) error
	}{
		{syscall.ENOSPC, func(io.Writer) error { return syscall.ENOSPC }},
		{context.Canceled, func(io.Writer) error { interrupt(); return nil }},
	} {
		err := Write(interruptible, Bytes(old, []byte("new")), File{filepath.Join(dir, "new"), c.write})
		content, _ := os.ReadFile(old)
		entries, _ := os.ReadDir(dir)
		if !errors.Is(err, c.want) || string(content) != "whole" || len(entries) != 1 {
			t.Errorf("after %v: error %v, content %q, files %v", c.want, err, content, entries)
		}
	}
}

func TestALinkStaysALink(t *testing.T) {
	dir := t.TempDir()
	target, link := filepath.Join(dir, "target"), filepath.Join(dir, "link")
	if err := errors.Join(os.WriteFile(target, nil, 0o600), os.Symlink(target, link)); err != nil {
		t.Fatal(err)
	}
	err := Write(t.Context(), Bytes(link, []byte("new")))
	if content, _ := os.ReadFile(target); err != nil || string(content) != "new" {
		t.Errorf("the target holds %q, %v", content, err)
	}
}
