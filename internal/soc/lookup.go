package soc

import (
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/belay/belay/internal/fault"
)

// maxTypos is the edit distance up to which a name is taken for a mistyped one.
const maxTypos = 2

// Lookup returns the chip that has exactly this name. Its error suggests what may have been meant.
func Lookup(name string) (*Chip, error) {
	if at := slices.IndexFunc(All(), func(c *Chip) bool { return c.Name == name }); at >= 0 {
		return All()[at], nil
	}
	key := fold(name)
	if key == "310" {
		return nil, fault.Unsupported("Ascend310 is an older chip (Atlas 200 DK, Atlas 300I model 3000), which belay "+
			"does not support; programs for newer chips do not run on it. Asked for: %q", name)
	}
	if same := names(func(c *Chip) bool { return fold(c.Name) == key }); same != nil {
		return nil, fault.Invalid("no chip is named %q; did you mean %s?", name, same[0])
	}
	members := names(func(c *Chip) bool {
		return strings.HasPrefix(fold(c.Name), key) || fold(string(c.Family)) == key
	})
	if members != nil && len(key) >= 2 {
		return nil, fault.Invalid("%q is not one chip; name one of %s", name, strings.Join(members, ", "))
	}
	for typos := 1; typos <= maxTypos && len(key) < 32; typos++ {
		near := names(func(c *Chip) bool {
			return min(levenshtein.ComputeDistance(fold(c.Name), key),
				levenshtein.ComputeDistance(strings.ToLower(c.Name), strings.ToLower(name))) == typos
		})
		if near != nil && key != "" {
			return nil, fault.Invalid("no chip is named %q; did you mean %s?", name, strings.Join(near, " or "))
		}
	}
	return nil, fault.Invalid("no chip is named %q; names are atc's, such as Ascend310B1, Ascend310P3, Ascend910A, "+
		"Ascend910B1, Ascend910_9381 and Ascend950PR_9589", name)
}

// fold drops what people leave out of a chip's name, or write differently.
func fold(name string) string {
	return strings.NewReplacer("ascend", "", "atlas", "", " ", "", "_", "", "-", "").Replace(strings.ToLower(name))
}

func names(keep func(*Chip) bool) []string {
	var kept []string
	for _, c := range All() {
		if keep(c) {
			kept = append(kept, c.Name)
		}
	}
	return kept
}
