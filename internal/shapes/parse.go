// Package shapes reads what users say of input shapes, in atc's syntax: sizes, ranges and gears.
package shapes

import (
	"slices"
	"strconv"
	"strings"

	"github.com/belay/belay/internal/fault"
	"github.com/belay/belay/internal/program"
)

// Spec is what was said of a model's inputs. The zero Spec leaves them as declared.
type Spec struct {
	Inputs []Input
	Kind   program.GearKind
	// Gears holds, for each gear, the batch size; or the height and width; or a size for each open axis,
	// taking those of Inputs first, as atc does, unless ModelOrder is set.
	Gears      [][]int
	ModelOrder bool
}

// Input is the shape of one input.
type Input struct {
	Name  string
	Sizes []Size
}

// Size is the range that the size of an axis lies in. A negative Max is no bound.
type Size struct{ Min, Max int }

// Open is the Size that may be anything.
var Open = Size{0, -1}

// Exactly returns the Input that has the given sizes, of which -1 is Open.
func Exactly(name string, sizes []int) Input {
	in := Input{Name: name, Sizes: make([]Size, len(sizes))}
	for axis, size := range sizes {
		if in.Sizes[axis] = (Size{size, size}); size == -1 {
			in.Sizes[axis] = Open
		}
	}
	return in
}

// ParseInputs reads shapes such as "a:1,3,224,224;b:[1~8,-1];scalar:". A name ends at its last colon.
func ParseInputs(text string) ([]Input, error) {
	var inputs []Input
	for _, entry := range items(text, ";") {
		colon := strings.LastIndexByte(entry, ':')
		in := Input{Name: strings.TrimSpace(entry[:max(colon, 0)])}
		if in.Name == "" {
			return nil, fault.Invalid("%q names no input: write, for example, images:1,3,224,224", entry)
		}
		if slices.ContainsFunc(inputs, func(other Input) bool { return other.Name == in.Name }) {
			return nil, fault.Invalid("input %q is given two shapes", in.Name)
		}
		for _, item := range items(unbracket(entry[colon+1:]), ",") {
			size, ok := parseSize(item)
			if !ok {
				return nil, fault.Invalid("input %q has the size %q, want a number, -1 or a range such as 1~8",
					in.Name, item)
			}
			in.Sizes = append(in.Sizes, size)
		}
		inputs = append(inputs, in)
	}
	return inputs, nil
}

func parseSize(text string) (Size, bool) {
	low, high, isRange := strings.Cut(text, "~")
	least, err := strconv.Atoi(strings.TrimSpace(low))
	switch high = strings.TrimSpace(high); {
	case !isRange && least == -1:
		return Open, true
	case !isRange:
		return Size{least, least}, err == nil && least >= 0
	case high == "" || high == "-1":
		return Size{least, -1}, err == nil && least >= 0
	}
	most, highErr := strconv.Atoi(high)
	return Size{least, most}, err == nil && highErr == nil && 0 <= least && least <= most
}

// ParseGears reads the value of one of atc's gear flags: "1,2,4" for batches, and else "416,416;832,832".
func ParseGears(kind program.GearKind, text string) ([][]int, error) {
	if kind == program.BatchGears {
		text = strings.ReplaceAll(text, ",", ";")
	}
	var gears [][]int
	for _, entry := range items(text, ";") {
		var gear []int
		for _, item := range items(unbracket(entry), ",") {
			size, err := strconv.Atoi(item)
			if err != nil {
				return nil, fault.Invalid("a gear has the size %q, want a number", item)
			}
			gear = append(gear, size)
		}
		gears = append(gears, gear)
	}
	return gears, nil
}

// items splits text into trimmed items. A separator may end it.
func items(text, separator string) []string {
	all := strings.Split(text, separator)
	for i := range all {
		all[i] = strings.TrimSpace(all[i])
	}
	if last := len(all) - 1; all[last] == "" {
		return all[:last]
	}
	return all
}

func unbracket(text string) string {
	text = strings.TrimSpace(text)
	if strings.HasPrefix(text, "[") && strings.HasSuffix(text, "]") {
		return text[1 : len(text)-1]
	}
	return text
}
