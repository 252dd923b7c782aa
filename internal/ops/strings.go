package ops

import (
	"regexp"

	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/tensor"
)

// StringConcat (x, y) joins strings, which broadcast.
type StringConcat struct{}

func (StringConcat) Name() string { return "StringConcat" }

func (StringConcat) Infer(n *ir.Node) []ir.Fact {
	in := operands(n, 2, 0)
	texts.check("an operand", in[0])
	sameDType(in[0], in[1])
	return ir.Facts(broadcast(tensor.String, in...))
}

// StringSplit (x) gives each string's parts along a new last axis, filled up with empty ones, and their number.
type StringSplit struct {
	Delimiter string // empty for runs of white space
	MaxSplits int    // negative for no limit
}

func (StringSplit) Name() string { return "StringSplit" }

func (StringSplit) Infer(n *ir.Node) []ir.Fact {
	x := operands(n, 1, 0)[0]
	texts.check("the operand", x)
	parts := x.Type
	if !x.Unranked {
		parts.Shape = append(append(ir.Shape{}, x.Shape...), ir.Unknown)
	}
	return ir.Facts(parts, x.WithDType(tensor.Int64))
}

// StringNormalize (x) drops stop words from x [count] or [1, count], and changes the case of the rest.
// If none is left, the result is one empty string.
type StringNormalize struct {
	StopWords     []string
	CaseSensitive bool // in matching stop words
	Lower, Upper  bool
}

func (StringNormalize) Name() string { return "StringNormalize" }

func (StringNormalize) Infer(n *ir.Node) []ir.Fact {
	x := operands(n, 1, 0)[0]
	texts.check("the operand", x)
	ir.Require(x.Unranked || x.Rank() == 1 || x.Rank() == 2 && !x.Dim(0).Differs(ir.Fixed(1)),
		"the operand is %v, want a vector or one row", x.Type)
	return ir.Facts(withSize(x.Type, -1, ir.Unknown))
}

// RegexMatch (x) tests whether each whole string matches a pattern in RE2's syntax.
type RegexMatch struct{ Pattern string }

func (RegexMatch) Name() string { return "RegexMatch" }

func (op RegexMatch) Infer(n *ir.Node) []ir.Fact {
	x := operands(n, 1, 0)[0]
	texts.check("the operand", x)
	_, err := regexp.Compile(op.Pattern)
	ir.Require(err == nil, "%v", err)
	return ir.Facts(x.WithDType(tensor.Bool))
}

// CountNGrams (x, pool) counts, in float32, how often each n-gram occurs along the last axis of x.
// The pool holds the n-grams one after another. The items of an occurrence are evenly spaced.
type CountNGrams struct {
	Lengths []int // of each n-gram of the pool
	Columns []int // of the result, for each n-gram; negative where it is not counted
	Width   int   // of the result
	MaxSkip int   // items between those of an occurrence
}

func (CountNGrams) Name() string { return "CountNGrams" }

func (op CountNGrams) Infer(n *ir.Node) []ir.Fact {
	in := operands(n, 2, 0)
	sameDType(in[0], in[1])
	only("string or int64", tensor.String, tensor.Int64).check("the operand", in[0])
	ir.Require(len(op.Lengths) == len(op.Columns), "%d n-grams have %d columns", len(op.Lengths), len(op.Columns))
	requireWithin("the n-grams' lengths", op.Lengths, 1)
	requireWithin("the width and the skip", []int{op.Width, op.MaxSkip}, 0)
	items := 0
	for i, length := range op.Lengths {
		ir.Require(op.Columns[i] < op.Width, "column %d is outside a result of %d", op.Columns[i], op.Width)
		items += length
	}
	requireVector("the pool", in[1], ir.Fixed(items))
	return ir.Facts(withSize(in[0].WithDType(tensor.Float32), -1, ir.Fixed(op.Width)))
}
