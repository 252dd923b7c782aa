package accuracy

import (
	"cmp"
	"fmt"
	"strings"
)

// Words returns a phrase for each count that is not zero.
func (c Counts) Words() (words []string) {
	for i, count := range []int{c.Overflowed, c.Saturated, c.NaN, c.Flushed} {
		if count > 0 {
			words = append(words, fmt.Sprint(count, " ", []string{"overflowed", "saturated", "became NaN", "flushed to zero"}[i]))
		}
	}
	return words
}

// String says what overflows in the node.
func (o Overflow) String() string {
	where := fmt.Sprintf("its result %s", o.Tensor)
	if o.Tensor == "" {
		where = "a step inside it"
	} else if o.Operand {
		where = fmt.Sprintf("its operand %s", o.Tensor)
	}
	text := fmt.Sprintf("%d of the values of %s; float32 reaches %.6g there", o.Elements, where, o.Magnitude)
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
	return fmt.Sprintf("%s: %s of %d; the largest is %.6g", name, strings.Join(faults, " and "), w.Elements, w.Magnitude)
}
