// Package build turns .air graphs into .om files with CANN's compiler, and keeps the results.
package build

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/belay/belay/internal/fault"
)

// Names in the working folder. They are given to the compiler as relative paths, since it allows few characters
// in a path, and takes the first ".om" in the output's for the suffix.
const (
	inputFolder  = "in"
	modelFile    = inputFolder + "/model.air"
	outputFolder = "out"
	outputStem   = outputFolder + "/model"
)

// Job is all that the compiler is told. Flags go by atc's names, without dashes.
type Job struct {
	Air     []byte
	Weights map[string][]byte // by path from the .air file's folder
	Flags   map[string]string
	Files   map[string][]byte // the flags that name a file, with its content
}

// fileFor returns where the content of a flag is written.
func fileFor(flag string) string {
	if flag == "op_precision_mode" {
		return flag + ".ini"
	}
	return flag + ".cfg"
}

// flags returns every flag with its value.
func (j *Job) flags() map[string]string {
	flags := maps.Clone(j.Flags)
	for flag := range j.Files {
		flags[flag] = fileFor(flag)
	}
	return flags
}

// files returns every file by its path in the working folder.
func (j *Job) files() (map[string][]byte, error) {
	files := map[string][]byte{modelFile: j.Air}
	for name, content := range j.Weights {
		path := filepath.Join(inputFolder, name)
		if !filepath.IsLocal(name) || path == modelFile {
			return nil, fault.Invalid("the weight file %q does not lie beside the .air file", name)
		}
		files[path] = content
	}
	for flag, content := range j.Files {
		files[fileFor(flag)] = content
	}
	return files, nil
}

// lay writes the job's files into a working folder.
func (j *Job) lay(folder string) error {
	files, err := j.files()
	if err != nil {
		return err
	}
	root, err := os.OpenRoot(folder)
	if err != nil {
		return err
	}
	defer root.Close()
	for _, path := range sortedKeys(files) {
		if err := root.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			return err
		}
		if err := root.WriteFile(path, files[path], 0o600); err != nil {
			return err
		}
	}
	return root.Mkdir(outputFolder, 0o700)
}

// key is a digest of the job and of the compiler that is to do it.
func (j *Job) key(compiler string) (string, error) {
	files, err := j.files()
	if err != nil {
		return "", err
	}
	digest := sha256.New()
	fmt.Fprintf(digest, "%q\n", compiler)
	flags := j.flags()
	for _, name := range sortedKeys(flags) {
		fmt.Fprintf(digest, "%q=%q\n", name, flags[name])
	}
	for _, path := range sortedKeys(files) {
		fmt.Fprintf(digest, "%q %x\n", path, sha256.Sum256(files[path]))
	}
	return hex.EncodeToString(digest.Sum(nil)), nil
}

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }
