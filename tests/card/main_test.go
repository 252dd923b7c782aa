// Package card tests the hardware path from outside: a belay built without cgo, and applications in C and Python,
// on a toolkit that belay sim-toolkit wrote.
package card

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"

	"github.com/belay/belay/internal/scripttest"
	"github.com/belay/belay/internal/toolkit"
	"github.com/belay/belay/internal/toolkit/toolkittest"
)

// release holds belay and the stand-in side by side, as a release archive does.
var release string

func TestMain(m *testing.M) {
	var err error
	if release, err = os.MkdirTemp("", "belay-release-"); err != nil {
		fmt.Println(err)
		os.Exit(1)
	}
	defer os.RemoveAll(release)
	m.Run()
}

var fillRelease = sync.OnceValue(func() error {
	command, library := filepath.Join(release, "belay"), filepath.Join(release, toolkit.LibraryName)
	if built := toolkittest.Runfile("BELAY_TEST_COMMAND"); built != "" {
		return errors.Join(copyProgram(built, command), copyProgram(toolkittest.Runfile("BELAY_TEST_STANDIN"), library))
	}
	build := exec.Command("go", "build", "-buildvcs=false", "-o", command, "../../cmd/belay")
	build.Env = append(build.Environ(), "CGO_ENABLED=0")
	if output, err := build.CombinedOutput(); err != nil {
		return fmt.Errorf("%w\n%s", err, output)
	}
	_, err := toolkittest.Library(release)
	return err
})

func copyProgram(from, to string) error {
	content, err := os.ReadFile(from)
	if err != nil {
		return err
	}
	return os.WriteFile(to, content, 0o755)
}

func needRelease(t *testing.T) {
	t.Helper()
	toolkittest.Require(t)
	if err := fillRelease(); err != nil {
		t.Fatal(err)
	}
}

// run runs a program with a toolkit as its CANN, and ends the test if it fails.
func run(t *testing.T, cann, program string, args ...string) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Env = append(cmd.Environ(), "ASCEND_HOME_PATH="+cann, "BELAY_CACHE="+t.TempDir(), "BELAY_SIM_FAIL_ON_LEAK=1")
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%s %q: %v\n%.4000s", filepath.Base(program), args, err, output)
	}
}

func belay(t *testing.T, cann string, args ...string) {
	t.Helper()
	run(t, cann, filepath.Join(release, "belay"), args...)
}

// newToolkit returns the folder of a simulated CANN.
func newToolkit(t *testing.T, chip string) string {
	t.Helper()
	needRelease(t)
	cann := t.TempDir()
	belay(t, cann, "sim-toolkit", "--soc", chip, "-o", cann)
	return cann
}

func TestScripts(t *testing.T) {
	needRelease(t)
	root, err := filepath.Abs("../..")
	if err != nil {
		t.Fatal(err)
	}
	scripttest.Run(t, "PATH="+release+":"+os.Getenv("PATH"), "RELEASE="+release, "ROOT="+root,
		"PYTHON="+cmp.Or(os.Getenv("BELAY_PYTHON"), "python3"), "BELAY_SIM_FAIL_ON_LEAK=1")
}
