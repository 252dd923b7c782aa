package lowering

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/belay/belay/internal/fault"
	"github.com/belay/belay/internal/ge"
	"github.com/belay/belay/internal/ir"
)

// typePrefix starts an entry that names every node of one operator type.
const typePrefix = "OpType::"

// CheckKeep refuses the entries that name none of a model's nodes, as atc does. It is given the nodes as the model
// has them, so that one which a pass removes is no mistake.
func CheckKeep(entries []string, nodes []ir.Origin) error {
	known := map[string]bool{}
	for _, n := range nodes {
		known[n.Name], known[typePrefix+n.Type] = true, true
	}
	var mistakes []error
	for _, entry := range slices.Compact(slices.Sorted(slices.Values(entries))) {
		kind, byType := strings.CutPrefix(entry, typePrefix)
		if known[entry] || byType && ge.PrototypeOf(kind) != nil {
			continue
		}
		if len(mistakes) == maxMistakes {
			return errors.Join(append(mistakes, errors.New("and more"))...)
		}
		mistakes = append(mistakes, fault.Invalid("keep-dtype: %q names no node of the model%s",
			entry, hint(entry, known)))
	}
	return errors.Join(mistakes...)
}

// maxMistakes bounds the searches for a near name, each of which reads every node.
const maxMistakes = 8

func hint(entry string, known map[string]bool) string {
	if known[typePrefix+entry] {
		return fmt.Sprintf("; for every node of that type, write %s%s", typePrefix, entry)
	}
	best, fewest := "", min(2, len(entry)/4)+1
	for _, name := range slices.Sorted(maps.Keys(known)) {
		if max(len(name)-len(entry), len(entry)-len(name)) >= fewest {
			continue
		}
		if edits := levenshtein.ComputeDistance(strings.ToLower(name), strings.ToLower(entry)); edits < fewest {
			best, fewest = name, edits
		}
	}
	if best == "" {
		return "; belay check --json lists the names"
	}
	return fmt.Sprintf("; did you mean %q?", best)
}

// resolveKeep returns the nodes that the entries name, and a warning for each entry that names none.
// A type is matched under its ONNX name and, as in atc, under the names of its GE operators.
// The call of a function, of which only the nodes inside remain, stands for those.
func resolveKeep(entries []string, nodes []Placement) (kept map[ir.Origin]bool, warnings []string) {
	if len(entries) == 0 {
		return nil, nil
	}
	named, inside := map[string][]ir.Origin{}, map[string][]ir.Origin{}
	for _, n := range nodes {
		origin := n.origin()
		named[n.Node] = append(named[n.Node], origin)
		for _, kind := range append([]string{n.Type}, n.Operators...) {
			named[typePrefix+kind] = append(named[typePrefix+kind], origin)
		}
		for i, c := range n.Node {
			if c == '/' {
				inside[n.Node[:i]] = append(inside[n.Node[:i]], origin)
			}
		}
	}
	kept = map[ir.Origin]bool{}
	for _, entry := range slices.Compact(slices.Sorted(slices.Values(entries))) {
		origins := named[entry]
		if origins == nil {
			origins = inside[entry]
		}
		if origins == nil {
			warnings = append(warnings,
				fmt.Sprintf("keep-dtype: %q has no effect: the optimised model has no such node", entry))
		}
		for _, origin := range origins {
			kept[origin] = true
		}
	}
	return kept, warnings
}
