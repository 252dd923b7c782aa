package ge

import (
	"slices"
	"strings"

	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/internal/lists"
	"github.com/belay/belay/internal/ops"
)

// coreLayouts holds the order in which core operators have the axes, by the number of spatial ones.
var coreLayouts = map[int]string{2: "NCHW", 3: "NCDHW"}

// permutation returns where each axis of the layout to is in the layout from.
func permutation(from, to string) []int {
	perm := make([]int, len(to))
	for i, letter := range []byte(to) {
		perm[i] = strings.IndexByte(from, letter)
	}
	ir.Require(len(from) == len(to) && !slices.Contains(perm, -1), "layout %q does not have the axes of %s", from, to)
	return perm
}

// reorder transposes x from one layout to another.
func (c *call) reorder(x *ir.Value, from, to string) *ir.Value {
	if from == to {
		return x
	}
	return c.Add(ops.Transpose{Perm: permutation(from, to)}, x)
}

// channelsLast reports whether the channels of x are on its last axis, rather than on axis 1.
func (c *call) channelsLast() bool { return strings.HasSuffix(c.layout(), "C") }

// channelsFirst applies f to x as [batch, channels, ...], and returns the result in x's layout.
func (c *call) channelsFirst(x *ir.Value, f func(x *ir.Value) *ir.Value) *ir.Value {
	if !c.channelsLast() || c.rank(x) < 3 {
		return f(x)
	}
	last := x.Rank() - 1
	y := f(c.Add(ops.Transpose{Perm: slices.Concat([]int{0, last}, lists.Range(1, last))}, x))
	return c.Add(ops.Transpose{Perm: slices.Concat([]int{0}, lists.Range(2, last+1), []int{1})}, y)
}

// alongChannels reshapes a vector so that it broadcasts along x's channels.
func (c *call) alongChannels(vector, x *ir.Value) *ir.Value {
	if c.channelsLast() || x.Rank() == 1 {
		return vector
	}
	return ops.Along(c.Builder, vector, x, 1)
}

// spatial returns the entries for the spatial axes of an attribute that has one for each axis of the images,
// one for each spatial axis, or one for them all.
func (c *call) spatial(name string, count int) []int {
	values := c.ints(name)
	switch len(values) {
	case 1:
		return slices.Repeat(values, count)
	case count:
		return values
	}
	ir.Require(len(values) == count+2, "attribute %s is %v, want %d numbers", name, values, count+2)
	ordered := lists.Pick(values, permutation(c.layout(), coreLayouts[count]))
	ir.Require(ordered[0] == 1 && ordered[1] == 1,
		"attribute %s is %v, want 1 for the batch and the channels of %s", name, values, c.layout())
	return ordered[2:]
}

// beforeThenAfter turns pads that come in pairs, an axis at a time, into the order of core operators.
func beforeThenAfter(pairs []int) []int {
	ir.Require(len(pairs)%2 == 0, "pads are %v, want two for each axis", pairs)
	pads := make([]int, len(pairs))
	for i, pad := range pairs {
		pads[i/2+i%2*len(pairs)/2] = pad
	}
	return pads
}
