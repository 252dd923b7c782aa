package build

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/belay/belay/ascend/internal/cann"
	"github.com/belay/belay/internal/om"
)

var realOM = "IMOD" + strings.Repeat("\x00", om.HeaderSize-4) + "machine code"

// succeed is the end of a script that acts as atc. Its own folder is $here.
const succeed = `cp "$here/real.om" out/model.om`

type fixture struct {
	*Compiler
	t    *testing.T
	temp string
}

// newFixture returns a compiler whose atc is a script that counts its runs.
func newFixture(t *testing.T, script string) fixture {
	t.Helper()
	installation := &cann.Installation{Root: t.TempDir(), Version: "8.1"}
	f := fixture{&Compiler{CANN: installation, Cache: t.TempDir()}, t, t.TempDir()}
	t.Setenv("TMPDIR", f.temp)
	f.write("bin/real.om", realOM)
	f.write("bin/simulated.om", string(om.Simulate("Ascend310P3", []byte("graph"))))
	f.write("bin/atc", "#!/bin/sh\nhere=$(dirname \"$0\")\necho \"$@\" >>\"$here/runs\"\n"+script+"\n")
	return f
}

func (f fixture) write(name, content string) {
	path := filepath.Join(f.CANN.Root, name)
	err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(content), 0o700))
	if err != nil {
		f.t.Fatal(err)
	}
}

func (f fixture) read(name string) string {
	content, _ := os.ReadFile(filepath.Join(f.CANN.Root, "bin", name))
	return string(content)
}

func (f fixture) runs() int { return strings.Count(f.read("runs"), "\n") }

func (f fixture) build(ctx context.Context, job *Job) (string, error) {
	return f.Build(ctx, job, func() func() { return func() {} })
}

func (f fixture) mustBuild(job *Job) string {
	f.t.Helper()
	path, err := f.build(f.t.Context(), job)
	if content, _ := os.ReadFile(path); err != nil || string(content) != realOM {
		f.t.Errorf("Build gave %q with %d bytes, and %v", path, len(content), err)
	}
	return path
}

func (f fixture) wantNothingLeft() {
	f.t.Helper()
	for _, folder := range []string{filepath.Join(f.Cache, "om"), f.temp} {
		if left, _ := os.ReadDir(folder); len(left) > 0 {
			f.t.Errorf("%s still holds %v", folder, left)
		}
	}
}

func newJob() *Job {
	return &Job{
		Air:     []byte("graph"),
		Weights: map[string][]byte{"air_weight/m/0_file": []byte("weights")},
		Flags:   map[string]string{"soc_version": "Ascend310P3"},
		Files:   map[string][]byte{"op_precision_mode": []byte("modes")},
	}
}

func TestCompilerGetsTheJob(t *testing.T) {
	f := newFixture(t, `cat in/model.air in/air_weight/m/0_file op_precision_mode.ini >"$here/seen"
		echo " $ASCEND_HOME_PATH $(stat -c %a .)" >>"$here/seen"
		mkdir kernel_meta; cp "$here/real.om" out/model_linux_aarch64.om`)
	f.mustBuild(newJob())
	want := "--framework=1 --model=in/model.air --output=out/model --op_precision_mode=op_precision_mode.ini " +
		"--soc_version=Ascend310P3\n"
	if got := f.read("runs"); got != want {
		t.Errorf("the arguments are %q, want %q", got, want)
	}
	if got, want := f.read("seen"), "graphweightsmodes "+f.CANN.Root+" 700\n"; got != want {
		t.Errorf("atc saw %q, want %q", got, want)
	}
	if left, _ := os.ReadDir(f.temp); len(left) > 0 {
		t.Errorf("the working folder is left: %v", left)
	}
}

func TestEachDifferenceHasItsOwnEntry(t *testing.T) {
	f, job := newFixture(t, succeed), newJob()
	for i, change := range []func(){
		func() {},
		func() { job.Air = []byte("other") },
		func() { job.Weights["air_weight/m/0_file"] = []byte("other") },
		func() { job.Flags["soc_version"] = "Ascend910B1" },
		func() { job.Files["op_precision_mode"] = []byte("other") },
		func() { f.CANN.Version = "9.2" },
		func() { _ = os.WriteFile(f.mustBuild(job), []byte(realOM+"damage"), 0o600) },
	} {
		change()
		f.mustBuild(job)
		f.mustBuild(job)
		if got := f.runs(); got != i+1 {
			t.Fatalf("after change %d, atc has run %d times", i, got)
		}
	}
	f.CANN.Simulated = true
	if _, err := f.build(t.Context(), job); err == nil || !strings.Contains(err.Error(), "mixture") {
		t.Errorf("a simulated installation got a real file, or %v", err)
	}
}

// Each Build opens the lock's file anew, as another process would.
func TestConcurrentBuildsCompileOnce(t *testing.T) {
	f := newFixture(t, "sleep 0.2\n"+succeed)
	var group sync.WaitGroup
	for range 8 {
		group.Go(func() { f.mustBuild(newJob()) })
	}
	group.Wait()
	if entries, _ := os.ReadDir(filepath.Join(f.Cache, "om")); f.runs() != 1 || len(entries) != 1 {
		t.Errorf("atc ran %d times, and the cache holds %v", f.runs(), entries)
	}
}

func TestFailureLeavesNothing(t *testing.T) {
	for _, c := range []struct{ name, script, want string }{
		{"refusal", succeed + "; echo 'E10041: Cannot load.'; exit 255", "(exit status 255)\nE10041: Cannot load."},
		{"killed", succeed + "; kill -KILL $$", "signal: killed"},
		{"status lost", succeed + "; echo 'ATC run failed'; echo 'E19999: Inner'", "E19999: Inner"},
		{"no file", "", "wrote 0 .om files"},
		{"two files", succeed + "; cp out/model.om out/other.om", "wrote 2 .om files"},
		{"short file", `head -c 100 "$here/real.om" >out/model.om`, "not a .om file"},
		{"simulated file", `cp "$here/simulated.om" out/model.om`, "mixture"},
	} {
		t.Run(c.name, func(t *testing.T) {
			f := newFixture(t, c.script)
			if _, err := f.build(t.Context(), newJob()); err == nil || !strings.Contains(err.Error(), c.want) {
				t.Errorf("got %v, want %q", err, c.want)
			}
			f.wantNothingLeft()
		})
	}
}

func eventually(t *testing.T, what string, condition func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !condition(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Errorf("gave up waiting until %s", what)
			return
		}
	}
}

func TestCancellingEndsTheProcessGroup(t *testing.T) {
	f := newFixture(t, succeed+`; (trap '' TERM INT; exec sleep 600) & echo $! >"$here/pid"; wait`)
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		defer cancel()
		eventually(t, "atc has a child", func() bool { return strings.HasSuffix(f.read("pid"), "\n") })
	}()
	if _, err := f.build(ctx, newJob()); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v, want a cancellation", err)
	}
	eventually(t, "atc's child is dead", func() bool {
		status, err := os.ReadFile("/proc/" + strings.TrimSpace(f.read("pid")) + "/status")
		return err != nil || strings.Contains(string(status), "zombie")
	})
	f.wantNothingLeft()
}

func TestWeightsStayInTheWorkingFolder(t *testing.T) {
	f := newFixture(t, succeed)
	for _, name := range []string{"../escape", "/escape", "model.air"} {
		job := newJob()
		job.Weights[name] = nil
		if _, err := f.build(t.Context(), job); err == nil || !strings.Contains(err.Error(), name) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}
