// Package checkout holds the tests that need the go tool and the source tree.
package checkout

import (
	"maps"
	"os/exec"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/belay/belay"

// leaves know nothing of graphs, and any package may import them.
var leaves = []string{
	"tensor", "internal/atomicfile", "internal/fault", "internal/lists", "internal/mapped", "internal/metric",
	"internal/minifloat", "internal/onnxpb", "internal/pages", "internal/pbshare", "internal/textfile",
}

// layers gives what each folder may import, beside the leaves and whatever those may. A folder's own
// subfolders count as that folder, unless they are listed. docs/design.md has the same table, with reasons.
var layers = map[string][]string{
	"internal/aclabi":   {"internal/corpus"},
	"internal/corpus":   {},
	"internal/demo":     {},
	"internal/golden":   {},
	"internal/ir":       {},
	"internal/kernel":   {},
	"internal/om":       {},
	"internal/promise":  {},
	"internal/onnxtest": {},
	"internal/soc":      {},

	"internal/ops":     {"internal/ir"},
	"internal/irtest":  {"internal/ops"},
	"internal/aipp":    {"internal/program"},
	"internal/ge":      {"internal/ops", "internal/soc"},
	"internal/air":     {"internal/ge"},
	"internal/program": {"internal/air"},
	"internal/shapes":  {"internal/program"},
	"internal/feed":    {"internal/shapes"},

	"cpu_fallback": {"internal/ops", "internal/kernel"},
	"lowering":     {"internal/ge"},
	"compiler":     {"lowering", "cpu_fallback", "internal/shapes", "internal/golden", "internal/aipp"},
	"ascend":       {"internal/program", "internal/om"},
	"sim":          {"internal/program", "cpu_fallback", "internal/aipp"},

	"internal/atcflags": {"compiler"},
	"internal/runner":   {"ascend", "sim"},
	".":                 {"compiler", "internal/runner", "internal/feed", "internal/golden"},
}

// clients stand on top of the layers, and may import anything. No layer imports them.
var clients = []string{
	"cmd", "examples", "tests", "tools", "bazel", "sim/libascendcl",
	"internal/accuracy", "internal/cost", "internal/report", "internal/scripttest", "internal/selftest", "internal/simcann",
	"internal/toolkit",
}

// folderOf returns the longest listed folder that holds a package.
func folderOf(path string) (folder string) {
	for _, listed := range slices.Concat(leaves, clients, slices.Collect(maps.Keys(layers))) {
		if (path == listed || strings.HasPrefix(path, listed+"/")) && len(listed) > len(folder) {
			folder = listed
		}
	}
	return folder
}

func reaches(from, to string) bool {
	return from == to || slices.ContainsFunc(layers[from], func(next string) bool { return reaches(next, to) })
}

func relative(path string) (string, bool) {
	if path == module {
		return ".", true
	}
	return strings.CutPrefix(path, module+"/")
}

func goList(t *testing.T, args ...string) []string {
	t.Helper()
	list := exec.CommandContext(t.Context(), "go", append([]string{"list"}, args...)...)
	list.Dir, list.Stderr = "../..", t.Output()
	out, err := list.Output()
	if err != nil || len(out) == 0 {
		t.Fatalf("go list %v: %v", args, err)
	}
	return strings.Split(strings.TrimSpace(string(out)), "\n")
}

func TestImportsFollowTheLayers(t *testing.T) {
	for _, line := range goList(t, "-f", `{{.ImportPath}} {{join .Imports " "}}`, "./...") {
		fields := strings.Fields(line)
		importer, _ := relative(fields[0])
		from := folderOf(importer)
		if from == "" {
			t.Errorf("%s is in no layer", importer)
		}
		if from == "" || slices.Contains(clients, from) {
			continue
		}
		for _, path := range fields[1:] {
			imported, ours := relative(path)
			if to := folderOf(imported); ours && !slices.Contains(leaves, to) && !reaches(from, to) {
				t.Errorf("%s imports %s, which is not below it", importer, imported)
			}
			if path == "C" {
				t.Errorf("%s uses cgo, which only the stand-in may", importer)
			}
		}
	}
}
