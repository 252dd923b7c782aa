// Package scripttest runs the scripts that use the command as a user would.
package scripttest

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/belay/belay/internal/onnxtest"
	"github.com/belay/belay/tensor"
)

// Run runs the scripts in testdata/script, with the further variables that environ gives as NAME=value. Each file
// NAME.onnx.txt of a script holds a model in the text form of onnxtest, at opset 21, and becomes NAME.onnx.
func Run(t *testing.T, environ ...string) {
	testscript.Run(t, testscript.Params{
		Dir: "testdata/script", RequireUniqueNames: true,
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"exits": exits, "npy": writeNPY},
		Condition: func(name string) (bool, error) {
			if name != "race" {
				return false, fmt.Errorf("unknown condition %q", name)
			}
			info, _ := debug.ReadBuildInfo()
			return info != nil && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}), nil
		},
		Setup: func(env *testscript.Env) error {
			env.Setenv("BELAY_CACHE", filepath.Join(env.WorkDir, ".cache"))
			env.Setenv("ASCEND_HOME_PATH", filepath.Join(env.WorkDir, "cann")) // never the machine's own
			env.Vars = append(env.Vars, environ...)
			return writeModels(t, env.WorkDir)
		},
	})
}

func writeModels(t *testing.T, dir string) error {
	paths, err := filepath.Glob(filepath.Join(dir, "*.onnx.txt"))
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		model := onnxtest.Bytes(onnxtest.Model(t, 21, string(text)))
		if err := os.WriteFile(strings.TrimSuffix(path, ".txt"), model, 0o666); err != nil {
			return err
		}
	}
	return err
}

// exits CODE COMMAND... runs a command that must end with that exit code.
func exits(ts *testscript.TestScript, _ bool, args []string) {
	code := 0
	err := ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		code, err = exit.ExitCode(), nil
	}
	ts.Check(err)
	if strconv.Itoa(code) != args[0] {
		ts.Fatalf("exit code %d, want %s", code, args[0])
	}
}

// npy FILE TYPE 2x3 VALUE... writes a tensor, repeating the values until it is full. A scalar has an empty shape.
func writeNPY(ts *testscript.TestScript, _ bool, args []string) {
	var dtype tensor.DType
	ts.Check(dtype.UnmarshalText([]byte(args[1])))
	var shape []int
	for _, field := range strings.FieldsFunc(args[2], func(r rune) bool { return r == 'x' }) {
		size, err := strconv.Atoi(field)
		ts.Check(err)
		shape = append(shape, size)
	}
	count, err := tensor.Count(shape)
	ts.Check(err)
	values := make([]float64, count)
	for i := range values {
		values[i], err = strconv.ParseFloat(args[3+i%len(args[3:])], 64)
		ts.Check(err)
	}
	var file bytes.Buffer
	ts.Check(tensor.WriteNPY(&file, tensor.FromFloats(dtype, values, shape...)))
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), file.Bytes(), 0o666))
}
