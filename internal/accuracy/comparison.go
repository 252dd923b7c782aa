package accuracy

import (
	"cmp"
	"encoding/json"
	"math"
	"slices"

	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/internal/metric"
	"github.com/belay/belay/internal/runner"
	"github.com/belay/belay/tensor"
)

// Number is a figure that JSON gives as null unless it is finite.
type Number float64

// MarshalJSON implements json.Marshaler.
func (n Number) MarshalJSON() ([]byte, error) {
	if !metric.Finite(float64(n)) {
		return []byte("null"), nil
	}
	return json.Marshal(float64(n))
}

// Comparison is what Compare found. With a card, it has only Outputs.
type Comparison struct {
	Chip      string         `json:"soc"`
	Precision string         `json:"precision,omitempty"`
	Backend   runner.Backend `json:"backend"`
	Reference runner.Backend `json:"reference"`
	Samples   int            `json:"samples"`

	FirstOverflow *string    `json:"first_overflow"` // a node's name
	Overflows     []Overflow `json:"overflows"`      // where they start, in the order that they do
	AddsMost      []Culprit  `json:"adds_most"`
	Weights       []Weight   `json:"unfit_weights"`
	Outputs       []Output   `json:"outputs"`
	Tensors       []Tensor   `json:"tensors"`
	// Absent lists the model's tensors that have no entry: constants, sizes, copies of others, results that were
	// folded into a later one, and those of a branch that no sample took.
	Absent []string `json:"absent"`

	Graphs []*ir.Graph `json:"-"` // of the reference
}

// Node names one of the model's nodes.
type Node struct {
	Name string `json:"node"`
	Type string `json:"type"`
}

func nodeOf(o ir.Origin) Node { return Node{o.Name, o.Type} }

// Culprit is a node that adds error.
type Culprit struct {
	Node
	Tensor    string `json:"tensor"`
	OwnError  Number `json:"own_error"`
	Inherited Number `json:"inherited_error"`
}

// Tensor is how an input or a node's result lies from the reference's, over all samples and all trips of loops.
type Tensor struct {
	Name string `json:"name"`
	Node
	Host  bool         `json:"host"`
	DType tensor.DType `json:"dtype"` // on the chip
	Shape []int        `json:"shape"` // when it was first computed

	Cosine      Number `json:"cosine"`
	MaxAbsError Number `json:"max_abs_error"`
	MaxRelError Number `json:"max_rel_error"` // of an element
	MaxError    Number `json:"max_error"`     // MaxAbsError over the reference's largest magnitude

	// These three are the length of a difference over the length of the reference.
	Error     Number  `json:"error"`
	OwnError  *Number `json:"own_error,omitempty"` // on exact operands; nil if that could not be run
	Inherited Number  `json:"inherited_error"`     // the largest Error among the node's operands

	Range          [2]Number `json:"range"` // of the finite elements
	ReferenceRange [2]Number `json:"reference_range"`
	Elements       int       `json:"elements"`
	Counts
	Unpaired int `json:"unpaired"` // the times that one side lacked it, or had another shape

	Histogram, ReferenceHistogram *Histogram `json:"-"`
}

const maxCulprits = 10

// report is given the names of all the model's tensors.
func (c *comparer) report(samples int, names []string) *Comparison {
	r := &Comparison{
		Chip: c.device.Chip, Precision: c.device.Precision, Backend: c.Run.Backend, Reference: c.Reference,
		Samples: samples, Outputs: c.outputs,
		Overflows: []Overflow{}, AddsMost: []Culprit{}, Weights: []Weight{}, Tensors: []Tensor{}, Absent: []string{},
	}
	for _, part := range c.float32.Parts {
		r.Graphs = append(r.Graphs, part.Host)
	}
	if c.net == nil {
		return r
	}
	if r.Overflows = c.net.overflows(); len(r.Overflows) > 0 {
		r.FirstOverflow = &r.Overflows[0].Name
	}
	r.Weights = c.unfitWeights()
	present := map[string]bool{}
	for _, row := range c.net.rows {
		// A size is a constant on one side of a cut between parts, and computed on the other.
		if !row.inner && (row.total.elements > 0 || row.unpaired > 0 && row.dtype.IsFloat() || row.shape != nil) {
			t := row.report()
			r.Tensors, present[t.Name] = append(r.Tensors, t), true
		}
	}
	r.AddsMost = culprits(r.Tensors)
	r.Absent = append(r.Absent, slices.DeleteFunc(names, func(name string) bool { return present[name] })...)
	return r
}

// label returns the tensor's name in the model.
func (r *row) label() string {
	if r.inner {
		return ""
	}
	name, _ := ir.SplitName(r.name)
	return name
}

func (r *row) report() Tensor {
	t := Tensor{
		Name: r.label(), Node: nodeOf(r.origin), Host: r.host, DType: r.dtype, Shape: append([]int{}, r.shape...),
		Cosine: Number(r.total.Cosine()), MaxAbsError: Number(r.total.MaxAbs), MaxRelError: Number(r.total.relative),
		MaxError: Number(r.total.MaxError()), Error: Number(r.total.RMSError()), Inherited: Number(r.inherited()),
		Range: r.total.got.report(), ReferenceRange: r.total.want.report(),
		Elements: r.total.elements, Counts: r.total.Counts, Unpaired: r.unpaired,
		Histogram: r.histogram, ReferenceHistogram: r.desired,
	}
	if r.total.elements == 0 && r.unpaired > 0 {
		infinity := Number(math.Inf(1))
		t.Cosine, t.MaxAbsError, t.MaxRelError, t.MaxError, t.Error = 0, infinity, infinity, infinity, infinity
	}
	if _, perm := ir.SplitName(r.name); len(perm) == len(r.shape) {
		for i, axis := range perm {
			t.Shape[axis] = r.shape[i]
		}
	}
	if r.own.elements > 0 {
		t.OwnError = new(Number(r.own.RMSError()))
	}
	return t
}

func (r *row) inherited() (worst float64) {
	for _, operand := range r.operands {
		worst = max(worst, operand.total.RMSError())
	}
	return worst
}

func (s span) report() [2]Number {
	if !s.any {
		return [2]Number{Number(math.NaN()), Number(math.NaN())}
	}
	return [2]Number{Number(s.lo), Number(s.hi)}
}

func culprits(tensors []Tensor) []Culprit {
	all := []Culprit{}
	for _, t := range tensors {
		if t.OwnError != nil && *t.OwnError > 0 {
			all = append(all, Culprit{t.Node, t.Name, *t.OwnError, t.Inherited})
		}
	}
	slices.SortStableFunc(all, func(a, b Culprit) int { return cmp.Compare(b.OwnError, a.OwnError) })
	all = firstOfEach(all, func(c Culprit) Node { return c.Node })
	return all[:min(len(all), maxCulprits)]
}

func firstOfEach[T any](items []T, node func(T) Node) []T {
	seen := map[Node]bool{}
	return slices.DeleteFunc(items, func(item T) bool {
		defer func() { seen[node(item)] = true }()
		return seen[node(item)]
	})
}
