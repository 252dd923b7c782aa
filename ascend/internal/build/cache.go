package build

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"github.com/belay/belay/internal/atomicfile"
)

// cache is a folder of .om files, which many processes may share. An entry appears whole or not at all, and its
// name is its key and then a digest of its content, so that damage is noticed.
type cache struct{ folder string }

func entryName(key string, digest []byte) string { return fmt.Sprintf("%s-%x.om", key, digest[:8]) }

// find returns the path of a sound entry, or "".
func (c cache) find(key string) string {
	names, _ := fs.Glob(os.DirFS(c.folder), key+"-*.om")
	for _, name := range names {
		path := filepath.Join(c.folder, name)
		if digest, err := digestOf(path); err == nil && name == entryName(key, digest) {
			return path
		}
	}
	return ""
}

func digestOf(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	digest := sha256.New()
	_, err = io.Copy(digest, file)
	return digest.Sum(nil), err
}

// fill makes an entry, or waits for another process that is making it.
func (c cache) fill(ctx context.Context, key string, compile func() ([]byte, error)) (string, error) {
	if err := os.MkdirAll(c.folder, 0o700); err != nil {
		return "", unusable(ctx, err)
	}
	lock := flock.New(filepath.Join(c.folder, key+".lock"))
	if _, err := lock.TryLockContext(ctx, 50*time.Millisecond); err != nil {
		return "", unusable(ctx, err)
	}
	defer lock.Close()
	// The lock only saves work, so it does no harm that two may hold one while its file goes.
	defer os.Remove(lock.Path())
	if path := c.find(key); path != "" {
		return path, nil
	}
	file, err := compile()
	if err != nil {
		return "", err
	}
	digest := sha256.Sum256(file)
	path := filepath.Join(c.folder, entryName(key, digest[:]))
	if err := atomicfile.Write(ctx, atomicfile.Bytes(path, file)); err != nil {
		return "", unusable(ctx, err)
	}
	return path, nil
}

func unusable(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return fmt.Errorf("cannot write to the cache of .om files: %w; set BELAY_CACHE to a writable folder", err)
}
