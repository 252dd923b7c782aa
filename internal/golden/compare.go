package golden

import (
	"bytes"
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/belay/belay/internal/fault"
	"github.com/belay/belay/internal/metric"
	"github.com/belay/belay/tensor"
)

// Tolerance says how far a result may lie from its golden. Each field that is set must hold.
// The zero Tolerance wants the same bits.
type Tolerance struct {
	Relative, Absolute float64 // each element is within Absolute + Relative*|golden|
	MaxError           float64 // bounds the largest difference over the golden's largest magnitude
	MinCosine          float64
}

// Compare returns an error that says how got differs from want, unless it is within the tolerance.
func (t Tolerance) Compare(got, want tensor.Value) error {
	switch got := got.(type) {
	case nil:
		if want == nil {
			return nil
		}
	case *tensor.Tensor:
		if want, ok := want.(*tensor.Tensor); ok && got.DType() == want.DType() &&
			slices.Equal(got.Shape(), want.Shape()) {
			return t.compareTensors(got, want)
		}
	case *tensor.Sequence:
		if want, ok := want.(*tensor.Sequence); ok && len(got.Tensors) == len(want.Tensors) {
			return t.compareSequences(got, want)
		}
	case *tensor.Optional:
		if want, ok := want.(*tensor.Optional); ok {
			return t.Compare(got.Value, want.Value)
		}
	}
	return fmt.Errorf("it is %v, and the golden is %v", got, want)
}

func (t Tolerance) compareSequences(got, want *tensor.Sequence) error {
	for i := range got.Tensors {
		if err := t.Compare(got.Tensors[i], want.Tensors[i]); err != nil {
			return fmt.Errorf("tensor %d: %w", i, err)
		}
	}
	return nil
}

func (t Tolerance) compareTensors(got, want *tensor.Tensor) error {
	if got.Equal(want) {
		return nil
	}
	p := pair{got, want}
	if t == (Tolerance{}) || !p.numeric() {
		return p.survey("differ", p.differs)
	}
	if t.Relative > 0 || t.Absolute > 0 {
		verdict := fmt.Sprintf("differ by more than rtol %g and atol %g", t.Relative, t.Absolute)
		err := p.survey(verdict, func(i int) bool {
			gap := p.gap(i)
			return gap > t.Absolute+t.Relative*math.Abs(want.Float(i)) || math.IsInf(gap, 1)
		})
		if err != nil {
			return err
		}
	}
	switch d := metric.Between(got, want); {
	case t.MaxError > 0 && d.MaxError() > t.MaxError:
		return fmt.Errorf("the error is %.3g, past %g: %w", d.MaxError(), t.MaxError, p.survey("differ", p.differs))
	case t.MinCosine != 0 && d.Cosine() < t.MinCosine:
		return fmt.Errorf("the cosine is %.9g, below %g: %w", d.Cosine(), t.MinCosine, p.survey("differ", p.differs))
	}
	return nil
}

// pair is two tensors of one type and shape.
type pair struct{ got, want *tensor.Tensor }

func (p pair) numeric() bool { return p.got.DType().IsFloat() || p.got.DType().IsInteger() }

func (p pair) differs(i int) bool {
	if p.got.DType() == tensor.String {
		return p.got.Strings()[i] != p.want.Strings()[i]
	}
	return !bytes.Equal(elementBytes(p.got, i), elementBytes(p.want, i))
}

func elementBytes(t *tensor.Tensor, i int) []byte {
	return t.Bytes()[i*t.DType().Size():][:t.DType().Size()]
}

func (p pair) gap(i int) float64 {
	if !p.numeric() {
		return 0
	}
	return metric.Gap(p.got.Float(i), p.want.Float(i))
}

// survey returns an error that counts the bad elements and shows the first and the worst, if there are any.
func (p pair) survey(verdict string, bad func(i int) bool) error {
	count, first, worst := 0, 0, 0
	for i := range p.got.Len() {
		if !bad(i) {
			continue
		}
		if count++; count == 1 {
			first, worst = i, i
		}
		if p.gap(i) > p.gap(worst) {
			worst = i
		}
	}
	if count == 0 {
		return nil
	}
	return fmt.Errorf("%d of %d elements %s\n  first %s\n  worst %s",
		count, p.got.Len(), verdict, p.show(first), p.show(worst))
}

func (p pair) show(i int) string {
	position := slices.Clone(p.got.Shape())
	for axis, rest := len(position)-1, i; axis >= 0; axis-- {
		position[axis], rest = rest%position[axis], rest/position[axis]
	}
	return fmt.Sprintf("at %v: got %s, want %s", position, Element(p.got, i), Element(p.want, i))
}

// Element returns the shortest text that tells element i from any other number.
func Element(t *tensor.Tensor, i int) string {
	switch dtype := t.DType(); {
	case dtype == tensor.String:
		return strconv.Quote(t.Strings()[i])
	case dtype == tensor.Bool:
		return strconv.FormatBool(t.Int(i) != 0)
	case dtype == tensor.Uint64:
		return strconv.FormatUint(uint64(t.Int(i)), 10)
	case dtype.IsInteger():
		return strconv.FormatInt(t.Int(i), 10)
	case dtype.IsFloat():
		return strconv.FormatFloat(t.Float(i), 'g', -1, max(dtype.Bits(), 32))
	case dtype == tensor.Complex64:
		return fmt.Sprint(tensor.Data[complex64](t)[i])
	}
	return fmt.Sprint(tensor.Data[complex128](t)[i])
}

// Validate returns an error unless each field is a bound that a result could meet.
func (t Tolerance) Validate() error {
	if min(t.Relative, t.Absolute, t.MaxError) >= 0 && math.Abs(t.MinCosine) <= 1 {
		return nil
	}
	return fault.Invalid("a tolerance must not be negative, and a cosine lies between -1 and 1")
}
