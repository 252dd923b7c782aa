// Package toolkit lays out belay's stand-ins as a CANN installation.
package toolkit

import (
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/belay/belay/internal/fault"
	"github.com/belay/belay/internal/simcann"
)

var (
	//go:embed files/acl.h
	header []byte
	//go:embed files/atc
	atcScript []byte
	//go:embed files/set_env.sh
	setEnv string
)

// LibraryName is the stand-in's file name.
const LibraryName = "libascendcl.so"

// version is that of the newest CANN whose interface the stand-in has.
const version = "9.2.0-simulated"

// Parts is what an installation is made of.
type Parts struct {
	simcann.Config
	Library  string // the path of the stand-in
	Compiler string // the path of a program that acts as atc when it has the name simcann.Compiler
}

// Check returns an error unless an installation so configured can be written to a folder: one that does not
// exist, is empty, or holds an earlier one.
func Check(folder string, config simcann.Config) error {
	if runtime.GOOS != "linux" {
		return fault.Unsupported("a simulated CANN needs Linux, as CANN does; --backend sim works on %s", runtime.GOOS)
	}
	if _, err := config.Check(); err != nil {
		return err
	}
	entries, err := os.ReadDir(folder)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	marks := func(e fs.DirEntry) bool { return e.Name() == simcann.ConfigFile }
	if len(entries) > 0 && !slices.ContainsFunc(entries, marks) {
		return fault.Invalid("%s is not empty, and is not a simulated CANN installation; name a new folder", folder)
	}
	return nil
}

// Write makes an installation in a folder, in place of any earlier one. Other files there are kept.
func Write(folder string, parts Parts) error {
	if err := Check(folder, parts.Config); err != nil {
		return err
	}
	folder, err := filepath.Abs(folder)
	if err != nil {
		return err
	}
	files, err := parts.files(folder)
	if err != nil {
		return err
	}
	_, absent := os.Lstat(folder)
	if err = install(folder, files); err != nil && absent != nil {
		return errors.Join(err, os.RemoveAll(folder))
	}
	return err
}

// file is a regular file or, where it has a target, a symbolic link.
type file struct {
	content []byte
	mode    fs.FileMode
	target  string
}

func (p Parts) files(root string) (map[string]file, error) {
	library, err := os.ReadFile(p.Library)
	if err != nil {
		return nil, err
	}
	compiler, err := os.ReadFile(p.Compiler)
	if err != nil {
		return nil, err
	}
	config, err := json.MarshalIndent(p.Config, "", "  ")
	if err != nil {
		return nil, err
	}
	text := func(s string) file { return file{content: []byte(s), mode: 0o644} }
	machine := processor() + "-linux"
	files := map[string]file{
		simcann.ConfigFile:     text(string(config) + "\n"),
		simcann.Compiler:       {content: compiler, mode: 0o755},
		"bin/atc":              {content: atcScript, mode: 0o755},
		"lib64/" + LibraryName: {content: library, mode: 0o755},
		"include/acl/acl.h":    text(string(header)),
		"set_env.sh":           text(strings.Replace(setEnv, "@ROOT@", shellQuote(root), 1)),
		"opp/version.info":     text("Version=" + version + "\n"),

		machine + "/ascend_toolkit_install.info": text("package_name=belay-sim-toolkit\nversion=" + version + "\n"),
	}
	for name := range strings.FieldsSeq("base base_mdl base_rt dump mdl op op_compiler rt rt_allocator") {
		files["include/acl/acl_"+name+".h"] = text("#include \"acl.h\"\n")
	}
	addLinks(files, machine)
	return files, nil
}

// addLinks gives the one library all its names, and the folders all theirs. So a process has one stand-in,
// however it comes by it.
func addLinks(files map[string]file, machine string) {
	libraries := []string{
		"libacl_rt.so", "libacl_mdl.so", "libacl_op_executor.so", "libacl_op_compiler.so",
		"libgraph_wrapper.so", "liboffline_compile_wrapper.so", "libge_runtime_wrapper.so",
	}
	for _, name := range libraries {
		files["lib64/"+name] = file{target: LibraryName}
	}
	for _, name := range append(libraries, LibraryName) {
		files["lib64/stub/"+name] = file{target: "../" + LibraryName}
	}
	for _, component := range []string{"runtime", "acllib", machine} {
		files[component+"/include"] = file{target: "../include"}
		files[component+"/lib64"] = file{target: "../lib64"}
	}
	files["devlib"] = file{target: "lib64/stub"}
	files[machine+"/devlib"] = file{target: "../lib64/stub"}
}

func shellQuote(s string) string { return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'" }

// install writes every file aside before it moves any into place: a full disk then damages nothing, and a
// running application keeps the library that it has.
func install(folder string, files map[string]file) error {
	if err := os.MkdirAll(folder, 0o777); err != nil {
		return err
	}
	staging, err := os.MkdirTemp(folder, ".staging-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(staging)
	paths := slices.Sorted(maps.Keys(files))
	staged := func(i int) string { return filepath.Join(staging, fmt.Sprint(i)) }
	for i, path := range paths {
		if f := files[path]; f.target != "" {
			err = os.Symlink(f.target, staged(i))
		} else {
			err = os.WriteFile(staged(i), f.content, f.mode)
		}
		if err := errors.Join(err, os.MkdirAll(filepath.Dir(filepath.Join(folder, path)), 0o777)); err != nil {
			return err
		}
	}
	for i, path := range paths {
		if err := os.Rename(staged(i), filepath.Join(folder, path)); err != nil {
			return err
		}
	}
	return nil
}
