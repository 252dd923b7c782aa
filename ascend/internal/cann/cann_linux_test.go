package cann

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// lay makes files, each given as NAME or NAME=CONTENT.
func lay(t *testing.T, root string, files ...string) string {
	t.Helper()
	for _, file := range files {
		name, content, _ := strings.Cut(file, "=")
		path := filepath.Join(root, name)
		err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(content), 0o600))
		if err != nil {
			t.Fatal(err)
		}
	}
	return root
}

func TestLayouts(t *testing.T) {
	for _, c := range []struct {
		name, version, libraries string
		files                    []string
	}{
		{"old", "8.1.RC1", "libascendcl.so", []string{
			"lib64/libascendcl.so", "aarch64-linux/ascend_toolkit_install.info=innerversion=V100\nversion=8.1.RC1\n",
		}},
		{"new", "9.2.0", "libacl_rt.so libacl_mdl.so", []string{
			"lib64/libascendcl.so", "lib64/libacl_rt.so", "lib64/libacl_mdl.so",
			"compiler/version.info=Version=9.2.0\r\n",
		}},
		{"half split", "", "libascendcl.so", []string{"lib64/libascendcl.so", "lib64/libacl_rt.so"}},
		{"compiler alone", "", "", []string{"bin/atc", "devlib/libascendcl.so", "lib64/stub/libascendcl.so"}},
	} {
		t.Setenv(HomeVariable, lay(t, filepath.Join(t.TempDir(), "odd [name]*"), c.files...))
		in, err := Find()
		if err != nil {
			t.Fatalf("%s: %v", c.name, err)
		}
		paths, _ := in.RuntimeLibraries()
		libraries := strings.ReplaceAll(strings.Join(paths, " "), in.Root+"/lib64/", "")
		if in.Version != c.version || libraries != c.libraries || in.Simulated {
			t.Errorf("%s: found %+v with %q", c.name, in, libraries)
		}
		if _, err := in.GELibraries(); err == nil || !strings.Contains(err.Error(), "9.1 or later") {
			t.Errorf("%s: GELibraries gives %v", c.name, err)
		}
	}
}

func TestOnlyTheNamedHomeIsTried(t *testing.T) {
	t.Setenv("HOME", lay(t, t.TempDir(), "Ascend/ascend-toolkit/latest/bin/atc"))
	t.Setenv(HomeVariable, "")
	if _, err := Find(); err != nil {
		t.Errorf("the installation in the home folder is not found: %v", err)
	}
	empty := t.TempDir()
	t.Setenv(HomeVariable, empty)
	_, err := Find()
	if err == nil || !strings.Contains(err.Error(), empty) || !strings.Contains(err.Error(), "--backend sim") {
		t.Errorf("got %v, want the place looked in and the way round", err)
	}
}
