package accuracy

import (
	"cmp"
	"fmt"
	"strings"
)

// Words returns a phrase for each count that is not zero.
func (c Counts) Words() (words []string) {
	fates := []string{"overflowed", "saturated", "became NaN", "flushed to zero"}
	for i, count := range []int{c.Overflowed, c.Saturated, c.NaN, c.Flushed} {
		if count > 0 {
			words = append(words, fmt.Sprint(count, " ", fates[i]))
		}
	}
	return words
}

// Words returns what is to be said of an output, beside its figures.
func (o Output) Words() []string {
	if o.Mismatch != "" {
		return append(o.Counts.Words(), o.Mismatch)
	}
	return o.Counts.Words()
}

// String says what overflows in the node.
func (o Overflow) String() string {
	where := "its result"
	if o.Tensor == "" {
		where = "a step inside it"
	} else if o.Operand {
		where = "its operand " + o.Tensor
	}
	text := fmt.Sprintf("in %s, at %d of the values; float32 reaches %.6g there", where, o.Elements, o.Magnitude)
	if o.Harmless {
		text += "; it is a mask, and does no harm on these samples"
	}
	return text
}

// String says how the weight does not fit.
func (w Weight) String() string {
	name := fmt.Sprintf("%s of %s (%s)", cmp.Or(w.Name, "a constant"), w.Node.Name, w.Type)
	var faults []string
	if w.TooLarge > 0 {
		faults = append(faults, fmt.Sprint(w.TooLarge, " too large"))
	}
	if w.TooSmall > 0 {
		faults = append(faults, fmt.Sprint(w.TooSmall, " too small"))
	}
	return fmt.Sprintf("%s: %s of %d; the largest is %.6g", name, strings.Join(faults, " and "), w.Elements,
		w.Magnitude)
}
