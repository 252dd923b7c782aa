// Package cann finds an installation of Huawei's CANN toolkit, and the files in it.
package cann

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"github.com/belay/belay/ascend/internal/dl"
	"github.com/belay/belay/internal/fault"
)

// HomeVariable names the installation. When it is set, no other is tried.
const HomeVariable = "ASCEND_HOME_PATH"

// ErrNotFound is the kind of error of a CANN, or a compiler, that is not there.
var ErrNotFound = errors.New("not found")

// simulatedMark is the file that only a toolkit written by belay has.
const simulatedMark = "belay-sim.json"

// Installation is a CANN toolkit, or a runtime package that has no compiler.
type Installation struct {
	Root      string // absolute, with links resolved
	Version   string // empty if no file gives it
	Simulated bool
}

// Find returns the installation that HomeVariable names, else the first one in the usual places.
func Find() (*Installation, error) {
	if !dl.Available {
		return nil, fault.Unsupported("CANN %w: it needs Linux on amd64 or arm64, and this is %s/%s.\n"+
			"--backend sim runs the same program on the simulator", ErrNotFound, runtime.GOOS, runtime.GOARCH)
	}
	if home := os.Getenv(HomeVariable); home != "" {
		return first([]string{home}, ", which "+HomeVariable+" names")
	}
	return first(usualRoots(), " ("+HomeVariable+" is not set)")
}

func usualRoots() []string {
	prefixes := []string{"/usr/local"}
	if home, err := os.UserHomeDir(); err == nil {
		prefixes = append(prefixes, home)
	}
	var roots []string
	for _, prefix := range prefixes {
		for _, name := range []string{"cann", "ascend-toolkit/latest", "nnrt/latest", "nnae/latest"} {
			roots = append(roots, filepath.Join(prefix, "Ascend", name))
		}
	}
	return roots
}

func first(roots []string, why string) (*Installation, error) {
	for _, root := range roots {
		if in := at(root); in != nil {
			return in, nil
		}
	}
	return nil, fmt.Errorf("CANN %w: there is no lib64/libascendcl.so, lib64/libacl_rt.so or bin/atc in %s%s.\n"+
		"Source CANN's set_env.sh; or, without a card, use --backend sim, or write a stand-in with belay sim-toolkit",
		ErrNotFound, strings.Join(roots, ", "), why)
}

// at returns the installation in a folder, or nil.
func at(root string) *Installation {
	root, err := filepath.Abs(root)
	if err != nil {
		return nil
	}
	if root, err = filepath.EvalSymlinks(root); err != nil {
		return nil
	}
	in := &Installation{Root: root}
	if in.runtimeLibraries() == nil && in.atc() == "" {
		return nil
	}
	in.Version = in.readVersion()
	in.Simulated = in.find(simulatedMark) != ""
	return in
}

// find returns the path of the first file that matches one of the patterns, which are relative to the root.
func (in *Installation) find(patterns ...string) string {
	for _, pattern := range patterns {
		if matches, _ := fs.Glob(os.DirFS(in.Root), pattern); len(matches) > 0 {
			return filepath.Join(in.Root, matches[0])
		}
	}
	return ""
}

var versionLine = regexp.MustCompile(`(?mi)^version\s*=\s*(\S+)`)

// ReadVersion returns the version in one of CANN's or the driver's key=value files, or "".
func ReadVersion(path string) string {
	text, _ := os.ReadFile(path)
	if match := versionLine.FindSubmatch(text); match != nil {
		return string(match[1])
	}
	return ""
}

func (in *Installation) readVersion() string {
	for _, pattern := range []string{
		"*-linux/ascend_toolkit_install.info", "compiler/version.info", "runtime/version.info",
		"share/info/runtime/version.info", "*-linux/ascend_*_install.info", "version.info",
	} {
		if version := ReadVersion(in.find(pattern)); version != "" {
			return version
		}
	}
	return ""
}

// Identity tells compilers apart: installations of equal identity make the same .om files.
func (in *Installation) Identity() string {
	identity := in.Version
	if identity == "" {
		identity = in.Root
	}
	return fmt.Sprintf("%s %s simulated=%v", identity, runtime.GOARCH, in.Simulated)
}

func (in *Installation) atc() string { return in.find("bin/atc", "compiler/bin/atc", "atc/bin/atc") }

// ATC returns the path of the compiler.
func (in *Installation) ATC() (string, error) {
	if path := in.atc(); path != "" {
		return path, nil
	}
	return "", fmt.Errorf("atc %w: CANN in %s has no bin/atc.\nInstall the toolkit package, or compile "+
		"the program with --with-om on a machine that has it", ErrNotFound, in.Root)
}

// runtimeLibraries never looks in devlib or stub, whose libraries are only for linking.
func (in *Installation) runtimeLibraries() []string {
	if split := []string{in.find("lib64/libacl_rt.so"), in.find("lib64/libacl_mdl.so")}; !slices.Contains(split, "") {
		return split
	}
	if whole := in.find("lib64/libascendcl.so"); whole != "" {
		return []string{whole}
	}
	return nil
}

// RuntimeLibraries returns the paths of AscendCL: two in new releases, and one in old ones.
func (in *Installation) RuntimeLibraries() ([]string, error) {
	if paths := in.runtimeLibraries(); paths != nil {
		return paths, nil
	}
	return nil, fmt.Errorf("CANN in %s has neither libacl_rt.so and libacl_mdl.so nor libascendcl.so in lib64.\n"+
		"Install its runtime package, or use --backend sim", in.Root)
}

// GELibraries returns the paths of the C wrappers of GE's compiler.
func (in *Installation) GELibraries() ([]string, error) {
	wrapper := func(name string) string { return in.find("lib64/"+name, "python/site-packages/ge/_capi/"+name) }
	paths := []string{wrapper("libgraph_wrapper.so"), wrapper("liboffline_compile_wrapper.so")}
	if slices.Contains(paths, "") {
		return nil, fmt.Errorf("CANN %s in %s lacks libgraph_wrapper.so or liboffline_compile_wrapper.so.\n"+
			"The ge route needs CANN 9.1 or later; use --route atc", in.Version, in.Root)
	}
	if messages := wrapper("libge_runtime_wrapper.so"); messages != "" {
		paths = append(paths, messages)
	}
	return paths, nil
}

// Environ returns this process's environment with what set_env.sh adds for a compiler.
func (in *Installation) Environ() []string {
	search := func(variable string, folders ...string) string {
		for i, folder := range folders {
			folders[i] = filepath.Join(in.Root, folder)
		}
		folders = append(folders, filepath.SplitList(os.Getenv(variable))...)
		return variable + "=" + strings.Join(folders, string(filepath.ListSeparator))
	}
	// The last setting of a variable counts, so the user's choice of operator packages stands.
	defaults := []string{
		"ASCEND_TOOLKIT_HOME=" + in.Root,
		"ASCEND_AICPU_PATH=" + in.Root,
		"ASCEND_OPP_PATH=" + filepath.Join(in.Root, "opp"),
	}
	return slices.Concat(defaults, os.Environ(), []string{
		HomeVariable + "=" + in.Root,
		search("PATH", "bin", "compiler/ccec_compiler/bin"),
		search("LD_LIBRARY_PATH", "lib64", "lib64/plugin/opskernel", "lib64/plugin/nnengine"),
		search("PYTHONPATH", "python/site-packages", "opp/built-in/op_impl/ai_core/tbe"),
	})
}
