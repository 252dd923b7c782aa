package accuracy

import (
	"errors"
	"fmt"
	"math"

	"github.com/belay/belay/internal/fault"
	"github.com/belay/belay/internal/program"
	"github.com/belay/belay/tensor"
)

// Output is how an output lies from the reference's. Each figure is that of the sample in which it is worst.
type Output struct {
	Name        string `json:"name"`
	MaxError    Number `json:"max_error"` // the largest difference over the reference's largest magnitude
	Cosine      Number `json:"cosine"`
	MaxAbsError Number `json:"max_abs_error"`
	WorstSample int    `json:"worst_sample"` // by MaxError
	Mismatch    string `json:"mismatch,omitempty"`
	Counts
}

func newOutputs(ports []program.Port) []Output {
	outputs := make([]Output, len(ports))
	for i, port := range ports {
		outputs[i] = Output{Name: port.Name, Cosine: 1}
	}
	return outputs
}

func mismatched(got, want tensor.Value) difference {
	d := difference{mismatch: fmt.Sprintf("it is %v, and the reference is %v", got, want)}
	if fmt.Sprint(got) == fmt.Sprint(want) {
		d.mismatch = "its elements differ"
	}
	d.MaxAbs = math.Inf(1)
	return d
}

func (o *Output) add(sample int, d difference) {
	if e := Number(d.MaxError()); e > o.MaxError {
		o.MaxError, o.WorstSample, o.Mismatch = e, sample, d.mismatch
	}
	o.Cosine, o.MaxAbsError = min(o.Cosine, Number(d.Cosine())), max(o.MaxAbsError, Number(d.MaxAbs))
	o.Counts.add(d.Counts)
}

// Limits bound the error of each output, on each sample. One that is nil does not apply.
type Limits struct {
	MaxError, MinCosine *float64
}

// Validate returns an error unless the limits can be met.
func (l Limits) Validate() error {
	if (l.MaxError == nil || *l.MaxError >= 0) && (l.MinCosine == nil || math.Abs(*l.MinCosine) <= 1) {
		return nil
	}
	return fault.Invalid("an error must not be negative, and a cosine lies between -1 and 1")
}

// Check returns an error that names each output which is past a limit.
func (l Limits) Check(outputs []Output) error {
	var failures []error
	for _, o := range outputs {
		past := l.MaxError != nil && float64(o.MaxError) > *l.MaxError
		below := l.MinCosine != nil && float64(o.Cosine) < *l.MinCosine
		switch {
		case (past || below) && o.Mismatch != "":
			failures = append(failures, fmt.Errorf("output %q: %s", o.Name, o.Mismatch))
		case past:
			failures = append(failures, fmt.Errorf("output %q: the error is %.3g, past %g", o.Name, o.MaxError,
				*l.MaxError))
		case below:
			failures = append(failures, fmt.Errorf("output %q: the cosine is %.9g, below %g", o.Name, o.Cosine,
				*l.MinCosine))
		}
	}
	return errors.Join(failures...)
}

// shortfall says how far the worst output is from the limits, for choosing among results that all miss them.
func (l Limits) shortfall(outputs []Output) (worst float64) {
	for _, o := range outputs {
		if l.MaxError != nil {
			worst = max(worst, float64(o.MaxError)-*l.MaxError)
		}
		if l.MinCosine != nil {
			worst = max(worst, *l.MinCosine-float64(o.Cosine))
		}
	}
	return worst
}
