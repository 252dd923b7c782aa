package selftest

import (
	"errors"
	"fmt"

	"github.com/belay/belay/ascend"
	"github.com/belay/belay/internal/ge"
	"github.com/belay/belay/internal/golden"
	"github.com/belay/belay/internal/metric"
	"github.com/belay/belay/internal/runner"
	"github.com/belay/belay/tensor"
)

// Verdict is how a backend's results stand to the simulator's.
type Verdict string

// The verdicts.
const (
	Equal    Verdict = "equal bits"
	Close    Verdict = "within tolerance"
	Differs  Verdict = "differs"
	Rejected Verdict = "rejected by atc"
	Failed   Verdict = "failed to run"
)

// Verdicts lists them, from the best.
var Verdicts = []Verdict{Equal, Close, Differs, Rejected, Failed}

// Report is the outcome of a test.
type Report struct {
	Backend   runner.Backend  `json:"backend"`
	Chip      string          `json:"soc"`
	Simulated bool            `json:"simulated"` // no card took part
	CANN      string          `json:"cann,omitempty"`
	Route     ascend.Route    `json:"route,omitempty"`
	Host      string          `json:"host"`
	Counts    map[Verdict]int `json:"counts"`
	Results   []Result        `json:"results"`
}

// Result is the outcome of one example.
type Result struct {
	Operator string       `json:"operator"`
	DType    tensor.DType `json:"dtype"`
	Example  string       `json:"example"`
	Basis    ge.Basis     `json:"basis,omitempty"`
	Verdict  Verdict      `json:"verdict"`
	Detail   string       `json:"detail,omitempty"`
}

func (r *Report) count() {
	r.Counts = map[Verdict]int{}
	for _, verdict := range Verdicts {
		r.Counts[verdict] = 0
	}
	for _, result := range r.Results {
		r.Counts[result.Verdict]++
	}
}

// Err returns an error unless every result is equal or within tolerance.
func (r *Report) Err() error {
	if bad := len(r.Results) - r.Counts[Equal] - r.Counts[Close]; bad > 0 {
		return fmt.Errorf("%d of %d graphs differ from the simulator, or did not run", bad, len(r.Results))
	}
	return nil
}

// onCard is how far a card's element may lie from the simulator's, both relatively and absolutely.
var onCard = map[tensor.DType]float64{tensor.Float16: 2e-3, tensor.BFloat16: 1.6e-2, tensor.Float32: 1e-4}

// fromStated is how far, relatively, the simulator's may lie from a rounded statement: one step of float16,
// and a few of float32, whose functions and sums round more than once.
var fromStated = map[tensor.DType]float64{tensor.Float16: 0x1p-10, tensor.Float32: 0x1p-21}

func judge(e Example, got, want []tensor.Value, err error) Result {
	r := Result{Operator: e.Operator, DType: e.DType, Example: e.Place, Basis: ge.BasisOf(e.Operator), Verdict: Equal}
	if e.Frames {
		r.Example += ", as a frame"
	}
	if err != nil {
		if r.Verdict, r.Detail = Failed, err.Error(); errors.Is(err, ascend.ErrRejected) {
			r.Verdict = Rejected
		}
		return r
	}
	worst := 0.0
	for i := range want {
		got, want := got[i].(*tensor.Tensor), want[i].(*tensor.Tensor)
		if got.Equal(want) {
			continue
		}
		bound := onCard[want.DType()]
		if err := (golden.Tolerance{Relative: bound, Absolute: bound}).Compare(got, want); err != nil {
			r.Verdict, r.Detail = Differs, fmt.Sprintf("result %d: %v", i, err)
			return r
		}
		worst = max(worst, metric.Between(got, want).MaxAbs)
		r.Verdict, r.Detail = Close, fmt.Sprintf("by at most %.3g", worst)
	}
	return r
}

// check holds results to those that the example states.
func (e Example) check(results []tensor.Value) error {
	for i, want := range e.Stated {
		var tolerance golden.Tolerance
		if !e.Exact {
			tolerance.Relative = fromStated[want.DType()]
		}
		if err := tolerance.Compare(results[i], want); err != nil {
			return fmt.Errorf("result %d is not what the definition gives: %w", i, err)
		}
	}
	return nil
}
