// Package mapped reads files whose bytes are shared rather than copied, as weights are.
package mapped

import (
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/edsrzf/mmap-go"

	"github.com/belay/belay/internal/fault"
	"github.com/belay/belay/internal/pages"
)

// minMapped is the size from which a file is mapped. A smaller one is read, so that the garbage
// collector frees it and nothing can change it afterwards.
const minMapped = 64 << 20

// maxPiped bounds what is read from a pipe or a device. No protobuf message is longer.
const maxPiped = 2 << 30

// Files is a set of files in memory. The zero Files is empty. It is not safe for concurrent use.
type Files struct{ mappings []mmap.MMap }

// ReadFile returns the content of a file, which must not be written to.
func (f *Files) ReadFile(path string) ([]byte, error) {
	r, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	data, err := f.Read(r)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return data, nil
}

// ReadInside is ReadFile for a regular file of the folder dir. It follows no path or link that leads out of it.
func (f *Files) ReadInside(dir, name string) ([]byte, error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	if info, err := root.Stat(name); err == nil && !info.Mode().IsRegular() { // opening a pipe would block
		return nil, &os.PathError{Op: "open", Path: name, Err: errors.New("not a regular file")}
	}
	r, err := root.Open(name)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	return f.Read(r)
}

// Read is ReadFile for a file that is open.
func (f *Files) Read(r *os.File) ([]byte, error) {
	info, err := r.Stat()
	switch {
	case err != nil:
		return nil, err
	case info.IsDir():
		return nil, fault.Invalid("this is a folder, not a file")
	case !info.Mode().IsRegular():
		return io.ReadAll(io.LimitReader(r, maxPiped))
	case info.Size() < minMapped:
		data := pages.Populate(pages.Make(int(info.Size())))
		_, err := io.ReadFull(r, data)
		return data, err
	}
	mapping, err := mmap.Map(r, mmap.RDONLY, 0)
	if err != nil {
		return nil, fmt.Errorf("mapping %d bytes: %w", info.Size(), err)
	}
	f.mappings = append(f.mappings, mapping)
	return mapping, nil
}

// Close unmaps the files. Nothing that shares their memory may be used afterwards; a caller who
// cannot be sure of that leaves them mapped, which costs only address space.
func (f *Files) Close() error {
	var err error
	for i := range f.mappings {
		err = errors.Join(err, f.mappings[i].Unmap())
	}
	f.mappings = nil
	return err
}
