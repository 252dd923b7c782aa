package ascend

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func wantFinding(t *testing.T, findings []Finding, subject, status, words string) {
	t.Helper()
	if !slices.ContainsFunc(findings, func(f Finding) bool {
		return f.Subject == subject && f.Status == status && strings.Contains(f.Detail+f.Remedy, words)
	}) {
		t.Errorf("there is no %s on %s with %q among %q", status, subject, words, findings)
	}
}

func TestDiagnose(t *testing.T) {
	s := useStandIn(t)
	healthy := Diagnose(Options{})
	wantFinding(t, healthy, "CANN", "ok", "stand-in")
	wantFinding(t, healthy, "device 1", "ok", "--soc "+chip)

	s.Fail("aclrtSetDevice", 2)
	wantFinding(t, Diagnose(Options{}), "device 1", "error", "npu-smi")

	root := t.TempDir()
	t.Setenv("ASCEND_HOME_PATH", root)
	wantFinding(t, Diagnose(Options{}), "CANN", "error", root)

	library := filepath.Join(root, "lib64", "libascendcl.so")
	err := errors.Join(os.Mkdir(filepath.Dir(library), 0o700), os.WriteFile(library, []byte("no library"), 0o600))
	if err != nil {
		t.Fatal(err)
	}
	broken := Diagnose(Options{cache: filepath.Join(library, "cache")})
	wantFinding(t, broken, "atc", "warning", "--with-om")
	wantFinding(t, broken, "AscendCL", "error", "set_env.sh")
	wantFinding(t, broken, "cache", "warning", "BELAY_CACHE")
}

func TestCheckDriver(t *testing.T) {
	info := filepath.Join(t.TempDir(), "version.info")
	if err := os.WriteFile(info, []byte("Version=24.1.rc2\nascendhal_version=7\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	wantFinding(t, []Finding{checkDriver(info, info)}, "driver", "ok", "24.1.rc2")
	wantFinding(t, []Finding{checkDriver(info, info+".absent")}, "driver", "warning", "install the NPU driver")
}
