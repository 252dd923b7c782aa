package lowering

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/agnivade/levenshtein"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/belay/belay/internal/fault"
	"github.com/belay/belay/internal/ir"
)

// typePrefix starts an entry that names every node of one operator type.
const typePrefix = "OpType::"

// ParseKeep reads a file in the format of atc's --keep_dtype, and returns entries for Options.Keep.
// A line is a node's name, or OpType::Name. Blank lines and the space round an entry are ignored.
func ParseKeep(file []byte) ([]string, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), file)
	if err != nil {
		return nil, fault.Invalid("not a text file: %v", err)
	}
	var entries []string
	for i, line := range strings.Split(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(text)), "\n") {
		entry := strings.TrimSpace(line)
		switch {
		case !utf8.ValidString(entry) || strings.ContainsRune(entry, 0):
			return nil, fault.Invalid("line %d is not UTF-8 text; want a node's name or %sName", i+1, typePrefix)
		case entry == typePrefix:
			return nil, fault.Invalid("line %d names no operator type; want, for example, %sSoftmax", i+1, typePrefix)
		case entry != "":
			entries = append(entries, entry)
		}
	}
	return entries, nil
}

// resolveKeep returns the nodes that the entries name, and a warning for each entry that names none.
// A type is matched under its ONNX name and, as in atc, under the names of its GE operators.
func resolveKeep(entries []string, nodes []Placement) (kept map[ir.Origin]bool, warnings []string) {
	named := map[string][]ir.Origin{}
	for _, n := range nodes {
		origin := n.origin()
		named[n.Node] = append(named[n.Node], origin)
		for _, kind := range append([]string{n.Type}, n.Operators...) {
			named[typePrefix+kind] = append(named[typePrefix+kind], origin)
		}
	}
	kept = map[ir.Origin]bool{}
	seen := map[string]bool{}
	for _, entry := range entries {
		if seen[entry] {
			continue
		}
		seen[entry] = true
		for _, origin := range named[entry] {
			kept[origin] = true
		}
		if named[entry] == nil {
			warnings = append(warnings, unmatched(entry, named, len(warnings) < maxSuggestions))
		}
	}
	return kept, warnings
}

// maxSuggestions bounds the searches for a near name, each of which reads every node.
const maxSuggestions = 8

func unmatched(entry string, named map[string][]ir.Origin, suggest bool) string {
	warning := fmt.Sprintf("keep-dtype: %q matches no node of the optimised model", entry)
	if !suggest {
		return warning
	}
	if named[typePrefix+entry] != nil {
		return fmt.Sprintf("%s; for every node of that type, write %s%s", warning, typePrefix, entry)
	}
	const maxEdits = 2
	var near []string
	for name := range named {
		if max(len(name)-len(entry), len(entry)-len(name)) <= maxEdits &&
			levenshtein.ComputeDistance(strings.ToLower(name), strings.ToLower(entry)) <= min(maxEdits, len(entry)/4) {
			near = append(near, name)
		}
	}
	if near == nil {
		return warning
	}
	return fmt.Sprintf("%s; did you mean %q?", warning, slices.Min(near))
}
