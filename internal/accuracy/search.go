package accuracy

import (
	"cmp"
	"errors"
	"math"
	"slices"
)

// errSpent is what a judge returns once it may be asked no more.
var errSpent = errors.New("no trials are left")

// A judge reports whether keeping a set of candidates serves. The set is in the order of the graph.
type judge func(kept []candidate) (bool, error)

// grow returns the first of some ever larger sets that serves, or false. The sets take the most suspect nodes
// first, and only the last has any that leave the AI Core.
func grow(all []candidate, serves judge) ([]candidate, bool, error) {
	const growth = 4
	ranked := slices.DeleteFunc(slices.Clone(all), func(c candidate) bool { return c.offCore })
	slices.SortStableFunc(ranked, func(a, b candidate) int { return cmp.Compare(b.suspicion, a.suspicion) })
	var sets [][]candidate
	for size := growth; size < len(ranked)*growth; size *= growth {
		sets = append(sets, without(all, without(all, ranked[:min(size, len(ranked))])))
	}
	if len(sets) == 0 || len(ranked) < len(all) {
		sets = append(sets, all)
	}
	for _, set := range sets {
		if ok, err := serves(set); ok || err != nil {
			return set, ok, err
		}
	}
	return nil, false, nil
}

// shrink takes a set that serves, and drops what it can do without. It tries dear groups first, and halves one that
// is needed; so if the judge gives up, little remains to be saved.
// It reports whether it came to the end, where each node has been found to be needed.
func shrink(kept []candidate, serves judge) (_ []candidate, complete bool, err error) {
	groups := make([][]candidate, 3)
	for _, c := range kept {
		kind := 0
		if c.offCore {
			kind = 1
		} else if c.moves {
			kind = 2
		}
		groups[kind] = append(groups[kind], c)
	}
	groups = slices.DeleteFunc(groups, func(group []candidate) bool { return len(group) == 0 })
	for len(groups) > 0 {
		slices.SortStableFunc(groups, func(a, b []candidate) int { return cmp.Compare(urgency(b), urgency(a)) })
		group := groups[0]
		groups = groups[1:]
		rest := without(kept, group)
		switch ok, err := serves(rest); {
		case errors.Is(err, errSpent):
			return kept, false, nil
		case err != nil:
			return nil, false, err
		case ok:
			kept = rest
		case len(group) > 1:
			groups = append(groups, group[:len(group)/2], group[len(group)/2:])
		}
	}
	return kept, true, nil
}

// urgency is a group's turn to be tried. By price alone, nodes off the AI Core would take all the trials, and leave
// hundreds of cheap ones in the set; the root gives those their turn.
func urgency(group []candidate) (sum float64) {
	for _, c := range group {
		sum += math.Sqrt(c.price)
	}
	return sum
}

func without(all, dropped []candidate) []candidate {
	gone := make(map[string]bool, len(dropped))
	for _, c := range dropped {
		gone[c.origin.Name] = true
	}
	return slices.DeleteFunc(slices.Clone(all), func(c candidate) bool { return gone[c.origin.Name] })
}
