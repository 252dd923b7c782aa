package toolkit

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"strings"
)

const (
	module         = "github.com/belay/belay"
	libraryPackage = "./sim/libascendcl"
)

// Beside returns the path of the stand-in in an executable's folder, as a release archive has it, or "".
func Beside(executable string) string {
	path := filepath.Join(filepath.Dir(executable), LibraryName)
	if _, err := os.Stat(path); err != nil {
		return ""
	}
	return path
}

// BuildLibrary builds the stand-in into a file, from a checkout if there is one, else from the module at this
// binary's version.
func BuildLibrary(ctx context.Context, output string) error {
	compiler := cmp.Or(strings.Fields(os.Getenv("CC") + " gcc")...)
	var missing []string
	for _, tool := range []string{"go", compiler} {
		if _, err := exec.LookPath(tool); err != nil {
			missing = append(missing, tool)
		}
	}
	if len(missing) > 0 {
		return fmt.Errorf("building it needs Go and gcc, and PATH has no %s", strings.Join(missing, " and no "))
	}
	source, err := findSource(ctx)
	if err != nil {
		return err
	}
	_, err = goCommand(ctx, source, "build", "-buildmode=c-shared", "-buildvcs=false", "-o", output, libraryPackage)
	return err
}

func findSource(ctx context.Context) (string, error) {
	// Unless it was built with -trimpath, a binary knows where its source was: in a checkout, or in Go's cache
	// of modules.
	_, thisFile, _, _ := runtime.Caller(0)
	workingFolder, _ := os.Getwd()
	executable, _ := os.Executable()
	for _, place := range []string{thisFile, workingFolder, executable} {
		if root := moduleAbove(place); root != "" {
			return root, nil
		}
	}
	info, ok := debug.ReadBuildInfo()
	if !ok || !strings.HasPrefix(info.Main.Version, "v") || strings.HasSuffix(info.Main.Version, "+dirty") {
		return "", fmt.Errorf("its source is missing: this binary has no published version, and is not run in a "+
			"checkout of %s", module)
	}
	wanted := module + "@" + info.Main.Version
	answer, err := goCommand(ctx, os.TempDir(), "mod", "download", "-json", wanted)
	var download struct{ Dir, Error string }
	if json.Unmarshal(answer, &download) != nil || download.Dir == "" {
		return "", fmt.Errorf("its source is missing: this is not a checkout, and %s cannot be fetched: %s",
			wanted, cmp.Or(download.Error, fmt.Sprint(err)))
	}
	return download.Dir, nil
}

// moduleAbove returns the root of belay's source if a path lies in it, else "".
func moduleAbove(path string) string {
	for ; filepath.IsAbs(path) && path != filepath.Dir(path); path = filepath.Dir(path) {
		text, _ := os.ReadFile(filepath.Join(path, "go.mod"))
		if strings.Contains(string(text), "module "+module+"\n") {
			return path
		}
	}
	return ""
}

// goCommand runs the go tool for this machine, whatever the environment is set to build for.
func goCommand(ctx context.Context, folder string, args ...string) ([]byte, error) {
	cmd := exec.CommandContext(ctx, "go", args...)
	cmd.Dir = folder
	cmd.Env = append(cmd.Environ(), "CGO_ENABLED=1", "GOWORK=off", "GOOS="+runtime.GOOS, "GOARCH="+runtime.GOARCH)
	var complaints strings.Builder
	cmd.Stderr = &complaints
	output, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("go %s in %s: %w\n%s", args[0], folder, err, strings.TrimSpace(complaints.String()))
	}
	return output, err
}
