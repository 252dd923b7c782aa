package onnx

import (
	"maps"
	"slices"
	"strings"

	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/internal/ops"
)

// term is an operand of an Einsum, with a label for each axis. The axes of an ellipsis are labelled
// -1, -2, ... from the last.
type term struct {
	value  *ir.Value
	labels []rune
}

func (t term) axis(label rune) int { return slices.Index(t.labels, label) }

func (t term) has(label rune) bool { return t.axis(label) >= 0 }

// einsum contracts the operands from left to right, each pair by one matrix product.
func einsum(n *node) []*ir.Value {
	n.need("equation")
	operands := n.tensors()
	dtype := operands[0].DType
	ir.Require(dtype.IsFloat() || dtype.IsInteger(), "an operand is %v, want a number type", operands[0].Type)
	terms, output := parseEquation(n.text("equation", ""), operands)
	for i, t := range terms {
		ir.Require(t.value.DType == dtype, "operands are %v and %v, want one element type", dtype, t.value.DType)
		if dtype.IsInteger() {
			t.value = n.int64s(t.value)
		} else {
			t.value = n.widen(t.value)
		}
		terms[i] = n.diagonals(t)
	}
	result := terms[0]
	for i := 1; i < len(terms); i++ {
		result = n.contract(result, terms[i], func(label rune) bool {
			return slices.Contains(output, label) ||
				slices.ContainsFunc(terms[i+1:], func(t term) bool { return t.has(label) })
		})
	}
	result = n.sumOut(result, func(label rune) bool { return slices.Contains(output, label) })
	return one(n.cast(n.arrange(result, output), dtype))
}

func parseEquation(equation string, operands []*ir.Value) (terms []term, output []rune) {
	left, right, explicit := strings.Cut(strings.ReplaceAll(equation, " ", ""), "->")
	parts := strings.Split(left, ",")
	ir.Require(len(parts) == len(operands), "equation %q has %d operands, want %d", equation, len(parts), len(operands))
	uses, widest := map[rune]int{}, 0
	for i, part := range parts {
		spanned := max(rank(operands[i])-len(strings.Replace(part, "...", "", 1)), 0)
		labels := parseLabels(part, spanned)
		ir.Require(len(labels) == operands[i].Rank(), "%q does not label the axes of %v", part, operands[i].Type)
		for _, label := range labels {
			uses[label]++
		}
		terms, widest = append(terms, term{operands[i], labels}), max(widest, spanned)
	}
	if !explicit {
		right = "..."
		for _, label := range slices.Sorted(maps.Keys(uses)) {
			if label > 0 && uses[label] == 1 {
				right += string(label)
			}
		}
	}
	output = parseLabels(right, widest)
	for i, label := range output {
		ir.Require(uses[label] > 0 && !slices.Contains(output[:i], label),
			"equation %q has %q in its result twice, or in no operand", equation, label)
	}
	return terms, output
}

// parseLabels returns the labels of one side of an equation, whose ellipsis spans the given number of axes.
func parseLabels(text string, spanned int) []rune {
	before, after, ellipsis := strings.Cut(text, "...")
	for _, r := range before + after {
		ir.Require('a' <= r && r <= 'z' || 'A' <= r && r <= 'Z', "%q in an equation is not a label", r)
	}
	labels := []rune(before)
	for label := -rune(spanned); ellipsis && label < 0; label++ {
		labels = append(labels, label)
	}
	return append(labels, []rune(after)...)
}

// arrange returns the value of t with its axes in the order of the labels.
func (b builder) arrange(t term, labels []rune) *ir.Value {
	return b.transpose(t.value, mapEach(labels, t.axis)...)
}

// diagonals returns t with each label once.
func (b builder) diagonals(t term) term {
	for i := 0; i < len(t.labels); i++ {
		first := t.axis(t.labels[i])
		if first == i {
			continue
		}
		x := b.moveAxis(b.moveAxis(t.value, i, -1), first, -1)
		ir.Require(!x.Dim(-1).Differs(x.Dim(-2)), "label %q has sizes %v and %v", t.labels[i], x.Dim(-1), x.Dim(-2))
		size, label := b.size(x, -1), t.labels[i]
		x = b.stride(b.reshape(x, b.sizes(x, 0, -2), b.mul(size, size)), -1, 0, b.plus(size, 1))
		t = term{x, append(slices.Concat(t.labels[:first], t.labels[first+1:i], t.labels[i+1:]), label)}
		i = -1
	}
	return t
}

// sumOut adds up the axes whose labels are not kept.
func (b builder) sumOut(t term, keep func(rune) bool) term {
	dropped := slices.DeleteFunc(slices.Clone(t.labels), keep)
	if len(dropped) == 0 {
		return t
	}
	return term{b.reduce(ops.ReduceSum, t.value, false, mapEach(dropped, t.axis)...), filter(t.labels, keep)}
}

// contract multiplies two terms, and adds up the labels that are not needed later.
func (b builder) contract(x, y term, needed func(rune) bool) term {
	// A label whose size is 1 in one term alone broadcasts, so that term can do without it.
	shared := func(t, other term) func(rune) bool {
		return func(label rune) bool {
			if !other.has(label) {
				return needed(label)
			}
			return !t.value.Dim(t.axis(label)).Is(1) || other.value.Dim(other.axis(label)).Is(1)
		}
	}
	for range 2 {
		x = b.sumOut(x, shared(x, y))
		y = b.sumOut(y, shared(y, x))
	}
	batch := filter(x.labels, func(label rune) bool { return y.has(label) && needed(label) })
	inner := filter(x.labels, func(label rune) bool { return y.has(label) && !needed(label) })
	rows := filter(x.labels, func(label rune) bool { return !y.has(label) })
	columns := filter(y.labels, func(label rune) bool { return !x.has(label) })
	sizes := func(t term, labels []rune) *ir.Value {
		return b.Add(ops.Gather{}, b.shape(t.value), ir.Ints(mapEach(labels, t.axis)...))
	}
	matrices := func(t term, down, across []rune) *ir.Value {
		return b.reshape(b.arrange(t, slices.Concat(batch, down, across)),
			sizes(t, batch), b.product(sizes(t, down)), b.product(sizes(t, across)))
	}
	product := b.Add(ops.MatMul{}, matrices(x, rows, inner), matrices(y, inner, columns))
	product = b.reshape(product, b.sizes(product, 0, -2), sizes(x, rows), sizes(y, columns))
	return term{product, slices.Concat(batch, rows, columns)}
}

func filter[T any](list []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(list), func(x T) bool { return !keep(x) })
}
