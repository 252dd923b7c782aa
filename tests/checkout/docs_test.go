package checkout

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/belay/belay/internal/corpus"
)

var (
	shellBlock = regexp.MustCompile("(?ms)(^<!-- not run: [^\n]+ -->\n)?^```sh\n(.*?)^```$")
	link       = regexp.MustCompile(`\]\(([^):#]+)(#[^)]*)?\)`)
)

func pages(t *testing.T) map[string]string {
	paths, _ := filepath.Glob("../../docs/*.md")
	texts := map[string]string{}
	for _, path := range append(paths, "../../README.md") {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		texts[path] = string(text)
	}
	return texts
}

func TestLinksLeadToFiles(t *testing.T) {
	all := pages(t)
	for path, text := range all {
		for _, match := range link.FindAllStringSubmatch(text, -1) {
			if _, err := os.Stat(filepath.Join(filepath.Dir(path), match[1])); err != nil {
				t.Errorf("%s: %v", path, err)
			}
		}
		if name := filepath.Base(path); name != "README.md" && !strings.Contains(all["../../README.md"], "docs/"+name) {
			t.Errorf("the README does not list %s", name)
		}
	}
}

// TestTheCommandsShownWork runs the sh blocks of each page in one shell, in a folder that has the demo's files.
// The pages use tools that only CI is sure to have, so it runs where the corpus is.
func TestTheCommandsShownWork(t *testing.T) {
	corpus.Path(t)
	root, err := filepath.Abs("../..")
	if err != nil {
		t.Fatal(err)
	}
	bin := t.TempDir()
	if out, err := exec.CommandContext(t.Context(), "go", "build", "-o", bin, root+"/cmd/belay").CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	for path, text := range pages(t) {
		script := `belay demo --output-dir . && cp digits.onnx model.onnx && cp images.npy x.npy && ln -s "$1/examples" .` + "\n"
		for _, match := range shellBlock.FindAllStringSubmatch(text, -1) {
			if match[1] == "" {
				script += match[2]
			}
		}
		t.Run(filepath.Base(path), func(t *testing.T) {
			shell := exec.CommandContext(t.Context(), "bash", "-exo", "pipefail", "-c", script, "bash", root)
			shell.Dir = t.TempDir()
			shell.Env = append(shell.Environ(), "PATH="+bin+":"+os.Getenv("PATH"), "BELAY_CACHE="+t.TempDir(),
				"ASCEND_HOME_PATH="+filepath.Join(shell.Dir, "cann"))
			if out, err := shell.CombinedOutput(); err != nil {
				t.Errorf("%v:\n%s", err, out[max(0, len(out)-2000):])
			}
		})
	}
}
