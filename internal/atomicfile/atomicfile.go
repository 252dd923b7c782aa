// Package atomicfile writes files so that a failure leaves the earlier ones whole and no new one half-written.
package atomicfile

import (
	"bufio"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// File is a path and a way to write its content.
type File struct {
	Path  string
	Write func(io.Writer) error
}

// Bytes returns the File that holds data.
func Bytes(path string, data []byte) File {
	return File{path, func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	}}
}

// Write writes each file under a hidden name, making folders as needed. Only once all are on disk,
// and if ctx has not ended, does it move them into place. It writes through links, and straight into devices.
func Write(ctx context.Context, files ...File) error {
	var b Batch
	defer b.Discard()
	if err := b.Add(ctx, files...); err != nil {
		return err
	}
	return b.Commit()
}

// Batch is Write for files that come one at a time. The zero Batch is empty.
type Batch struct{ pending []staged }

// Add writes files under hidden names.
func (b *Batch) Add(ctx context.Context, files ...File) error {
	for _, f := range files {
		s, err := f.stage()
		if s.temporary != "" {
			b.pending = append(b.pending, s)
		}
		if err = errors.Join(err, context.Cause(ctx)); err != nil {
			return fmt.Errorf("writing %s: %w", f.Path, err)
		}
	}
	return nil
}

// Commit moves them into place.
func (b *Batch) Commit() error {
	for ; len(b.pending) > 0; b.pending = b.pending[1:] {
		if err := os.Rename(b.pending[0].temporary, b.pending[0].final); err != nil {
			return err
		}
	}
	return nil
}

// Discard removes those that are not in place.
func (b *Batch) Discard() {
	for _, s := range b.pending {
		_ = os.Remove(s.temporary)
	}
	b.pending = nil
}

type staged struct{ temporary, final string }

func (f File) stage() (staged, error) {
	s, mode := staged{final: f.Path}, fs.FileMode(0o666)
	if info, err := os.Stat(f.Path); err == nil {
		if !info.Mode().IsRegular() {
			return s, f.fill(f.Path, 0, mode)
		}
		if s.final, err = filepath.EvalSymlinks(f.Path); err != nil {
			return s, err
		}
		mode = info.Mode().Perm()
	}
	folder := filepath.Dir(s.final)
	if err := os.MkdirAll(folder, 0o777); err != nil {
		return s, err
	}
	s.temporary = filepath.Join(folder, "."+rand.Text()+".tmp")
	return s, f.fill(s.temporary, os.O_CREATE|os.O_EXCL, mode)
}

func (f File) fill(path string, flags int, mode fs.FileMode) error {
	file, err := os.OpenFile(path, os.O_WRONLY|flags, mode)
	if err != nil {
		return err
	}
	buffered := bufio.NewWriter(file)
	if err = f.Write(buffered); err == nil {
		err = buffered.Flush()
	}
	if err == nil && flags != 0 {
		err = file.Sync()
	}
	return errors.Join(err, file.Close())
}
