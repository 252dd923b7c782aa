package onnx

import (
	"slices"
	"strings"

	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/internal/ops"
	"github.com/belay/belay/tensor"
)

func stringSplit(n *node) []*ir.Value {
	return n.Emit(ops.StringSplit{Delimiter: n.text("delimiter", ""), MaxSplits: n.int("maxsplit", -1)}, n.in(0))
}

func stringNormalizer(n *node) []*ir.Value {
	// Of all locales, Unicode gives only these their own rules for case.
	locale := n.text("locale", "")
	if language, _, _ := strings.Cut(strings.ReplaceAll(locale, "-", "_"), "_"); slices.Contains(
		[]string{"tr", "az", "lt"}, language) {
		unsupported("locale %q has its own rules for case, which belay lacks", locale)
	}
	action := n.oneOf("case_change_action", "NONE", "LOWER", "UPPER")
	return n.Emit(ops.StringNormalize{
		StopWords: n.texts("stopwords"), CaseSensitive: n.flag("is_case_sensitive", false),
		Lower: action == "LOWER", Upper: action == "UPPER",
	}, n.in(0))
}

func regexFullMatch(n *node) []*ir.Value {
	return n.Emit(ops.RegexMatch{Pattern: n.text("pattern", "")}, n.in(0))
}

func tfIdfVectorizer(n *node) []*ir.Value {
	n.need("mode", "max_skip_count", "ngram_counts", "ngram_indexes")
	x, pool := n.ranked(0, 1, 2), ir.Const(vectorOf(n.texts("pool_strings")))
	if x.DType != tensor.String {
		x, pool = n.int64s(x), ir.Ints(n.ints("pool_int64s")...)
	}
	op := n.nGrams(pool.Const.Len())
	y := n.Add(op, x, pool)
	mode, weights := n.oneOf("mode", "TF", "IDF", "TFIDF"), n.floats("weights")
	if mode == "IDF" {
		y = n.Add(ops.Min, y, ops.Like(y, 1))
	}
	if mode == "TF" || len(weights) == 0 {
		return one(y)
	}
	// The weights are in the order of the pool.
	return one(n.mul(y, n.Add(ops.ScatterElements{},
		n.expand(ops.Like(y, 1), op.Width), ir.Ints(n.ints("ngram_indexes")...), ir.Const(vectorOf(weights)))))
}

// nGrams reads how a pool of the given number of items divides into n-grams.
func (n *node) nGrams(items int) ops.CountNGrams {
	op := ops.CountNGrams{Columns: n.ints("ngram_indexes"), MaxSkip: n.int("max_skip_count", 0)}
	ir.Require(len(op.Columns) > 0 && slices.Min(op.Columns) >= 0, "attribute \"ngram_indexes\" is empty, or negative")
	op.Width = slices.Max(op.Columns) + 1
	bounds := append(n.ints("ngram_counts"), items)
	ir.Require(bounds[0] == 0 && slices.IsSorted(bounds), "attribute \"ngram_counts\" does not divide the pool")
	for length := 1; length < len(bounds); length++ {
		op.Lengths = append(op.Lengths, slices.Repeat([]int{length}, (bounds[length]-bounds[length-1])/length)...)
	}
	shortest, longest := n.count("min_gram_length"), n.count("max_gram_length")
	for i, length := range op.Lengths[:min(len(op.Lengths), len(op.Columns))] {
		if length < shortest || length > longest {
			op.Columns[i] = -1
		}
	}
	return op
}
