package export

import (
	"cmp"
	"slices"

	"github.com/belay/belay/internal/lists"
	"github.com/belay/belay/internal/ops"
)

func (s *site) text() []*wire {
	switch op := s.Op.(type) {
	case ops.StringConcat:
		return s.same("StringConcat", nil)
	case ops.StringSplit:
		a := attrs{"delimiter": op.Delimiter}
		if op.MaxSplits >= 0 {
			a["maxsplit"] = op.MaxSplits
		}
		return s.same("StringSplit", a)
	case ops.StringNormalize:
		a := attrs{"stopwords": op.StopWords, "is_case_sensitive": op.CaseSensitive}
		if op.Lower {
			a["case_change_action"] = "LOWER"
		} else if op.Upper {
			a["case_change_action"] = "UPPER"
		}
		return s.same("StringNormalizer", a)
	case ops.RegexMatch:
		return s.same("RegexFullMatch", attrs{"pattern": op.Pattern})
	case ops.CountNGrams:
		return s.countNGrams(op)
	}
	return nil
}

// countNGrams writes a TfIdfVectorizer, whose pool has the n-grams by length, and whose result ends at the
// last column that it names.
func (s *site) countNGrams(op ops.CountNGrams) []*wire {
	type gram struct{ start, length, column int }
	var grams []gram
	start := 0
	for i, length := range op.Lengths {
		if op.Columns[i] >= 0 {
			grams = append(grams, gram{start, length, op.Columns[i]})
		}
		start += length
	}
	pool, rank := s.Inputs[1].Const, s.Inputs[0].Rank()
	if pool == nil || len(grams) == 0 || rank < 0 {
		unsupported("counting n-grams at an unknown rank, or from a pool that is empty or not constant")
	}
	slices.SortStableFunc(grams, func(a, b gram) int { return cmp.Compare(a.length, b.length) })
	var items, offsets, columns []int
	for _, g := range grams {
		for len(offsets) < g.length {
			offsets = append(offsets, len(items))
		}
		for i := range g.length {
			items = append(items, g.start+i)
		}
		columns = append(columns, g.column)
	}
	a := attrs{
		"mode": "TF", "min_gram_length": grams[0].length, "max_gram_length": len(offsets), "max_skip_count": op.MaxSkip,
		"ngram_counts": offsets, "ngram_indexes": columns,
	}
	if words := pool.Strings(); words != nil {
		a["pool_strings"] = lists.Map(items, func(i int) string { return words[i] })
	} else {
		a["pool_int64s"] = lists.Map(items, func(i int) int { return int(pool.Int(i)) })
	}
	pads := make([]int, 2*rank)
	pads[len(pads)-1] = op.Width - 1 - slices.Max(columns)
	return s.as("Pad", nil, s.add("TfIdfVectorizer", a, s.in(0)), s.ints(pads...))
}
