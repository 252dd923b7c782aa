package accuracy

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/belay/belay/compiler"
	"github.com/belay/belay/internal/fault"
	"github.com/belay/belay/internal/program"
	"github.com/belay/belay/internal/runner"
	"github.com/belay/belay/tensor"
)

// DefaultMaxTrials is the default of TuneOptions.MaxTrials.
const DefaultMaxTrials = 120

// TuneOptions say what to search for. The nodes of Compile.Keep stay kept.
type TuneOptions struct {
	Compile   compiler.Options
	Threads   int
	MaxMemory int64
	Limits
	// MaxTrials bounds the sets that are compiled and run in order to shrink one that serves.
	MaxTrials int
	// Progress, if not nil, is told of each trial, and of the size of the best set that serves, or -1.
	Progress func(trials, kept int)
}

// Tuning is what Tune found.
type Tuning struct {
	Chip      string `json:"soc"`
	Precision string `json:"precision"`
	Samples   int    `json:"samples"`
	// Met says whether the outputs are within the limits. If not, this is the set that came nearest.
	Met bool `json:"met"`
	// Minimal says that the search came to its end: each node was needed when it was tried without.
	Minimal    bool     `json:"minimal"`
	Trials     int      `json:"trials"`
	Candidates int      `json:"candidates"` // the nodes that could be kept
	Entries    []string `json:"keep"`       // of the keep_dtype file
	Kept       []Kept   `json:"nodes"`      // those that the search added
	Before     []Output `json:"before"`
	After      []Output `json:"after"`
}

// Kept is a node that stays in float32, and where it then runs.
type Kept struct {
	Node
	Host  bool `json:"host"`
	AICPU bool `json:"ai_cpu"`
}

// File returns the entries in the format of atc's --keep_dtype.
func (t *Tuning) File() []byte {
	return []byte(strings.Join(append(slices.Clone(t.Entries), ""), "\n"))
}

// Tune searches for a cheap set of nodes which, kept in float32, bring the simulated outputs within the limits.
// The same model, samples and options give the same set on every host.
func Tune(ctx context.Context, model *compiler.Model, samples Samples, o TuneOptions) (_ *Tuning, err error) {
	defer fault.Recover(&err)
	if model.Compiled() != nil {
		return nil, fault.Invalid("this model is compiled already: give the .onnx file that it was made from")
	}
	s, err := newSubject(model, o.Compile, true)
	if err != nil {
		return nil, err
	}
	t := &tuner{TuneOptions: o, subject: s, ctx: ctx, samples: samples, meter: newMeter(o.Threads), least: -1}
	compared, err := s.compare(ctx, samples, Options{Run: t.on(runner.Sim), reached: t.remember})
	if err != nil {
		return nil, err
	}
	all, err := s.candidates(compared.net)
	if err != nil {
		return nil, err
	}
	kept, minimal, err := t.search(all, compared.outputs)
	if err != nil {
		return nil, err
	}
	result := &Tuning{
		Chip: s.device.Chip, Precision: s.device.Precision, Samples: samples.Count,
		Minimal: minimal, Trials: t.trials, Candidates: len(all), Before: compared.outputs,
	}
	return result, t.confirm(model, kept, result)
}

type tuner struct {
	TuneOptions
	*subject
	ctx     context.Context
	samples Samples
	wanted  [][]tensor.Value // the reference's outputs, by sample
	hardest int              // the sample that failed last, which is tried first
	meter   *meter

	verdicts map[string]bool
	trials   int
	least    int // the size of the best set that serves

	nearest   []candidate // until a set serves
	shortfall float64
}

func (t *tuner) on(backend runner.Backend) runner.Options {
	return runner.Options{Backend: backend, Threads: t.Threads, MaxMemory: t.MaxMemory}
}

func (t *tuner) remember(outputs []tensor.Value) { t.wanted = append(t.wanted, outputs) }

func (t *tuner) search(all []candidate, before []Output) (kept []candidate, minimal bool, err error) {
	if t.Check(before) == nil {
		return nil, true, nil
	}
	t.verdicts, t.shortfall = map[string]bool{"": false}, t.Limits.shortfall(before)
	kept, found, err := grow(all, t.serves)
	if err != nil || !found {
		return t.nearest, false, err
	}
	return shrink(kept, t.serves)
}

// serves is the judge.
func (t *tuner) serves(kept []candidate) (bool, error) {
	options := t.keeping(kept)
	key := strings.Join(options.Keep[len(t.options.Keep):], "\n")
	if verdict, known := t.verdicts[key]; known {
		return verdict, nil
	}
	if t.least >= 0 && t.trials >= cmp.Or(t.MaxTrials, DefaultMaxTrials) {
		return false, errSpent
	}
	var outputs []Output
	p, err := compiler.Assemble(t.graph, options)
	if err == nil {
		outputs, err = t.try(p, t.least >= 0)
	}
	if t.ctx.Err() != nil || errors.Is(err, fault.ErrInternal) {
		return false, cmp.Or(context.Cause(t.ctx), err)
	}
	// A set may well be refused, or fail in a run as an index goes wrong. Then it does not serve.
	ok := err == nil && t.Check(outputs) == nil
	if ok {
		t.least = len(kept)
	} else if gap := t.Limits.shortfall(outputs); err == nil && t.least < 0 && gap < t.shortfall {
		t.nearest, t.shortfall = kept, gap
	}
	t.verdicts[key] = ok
	if t.trials++; t.Progress != nil {
		t.Progress(t.trials, t.least)
	}
	return ok, nil
}

// try simulates a program on the samples: on all, or only until one fails.
func (t *tuner) try(p *program.Program, untilFailure bool) (_ []Output, err error) {
	loaded, err := runner.Load(t.ctx, p, t.on(runner.Sim))
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, loaded.Close()) }()
	outputs, first := newOutputs(p.Outputs), 0
	if untilFailure {
		first = t.hardest
	}
	for step := range t.samples.Count {
		sample := (first + step) % t.samples.Count
		inputs, err := t.samples.Read(sample, p.Inputs)
		if err != nil {
			return nil, err
		}
		got, err := loaded.Run(t.ctx, inputs)
		if err != nil {
			return nil, inSample(sample, t.samples.Count, err)
		}
		for i := range outputs {
			outputs[i].add(sample, t.meter.between(got[i], t.wanted[sample][i]))
		}
		if untilFailure && t.Check(outputs) != nil {
			t.hardest = sample
			break
		}
	}
	return outputs, nil
}

// confirm compiles the model afresh with the entries that will be written, as any other command would, and runs that.
func (t *tuner) confirm(model *compiler.Model, kept []candidate, result *Tuning) error {
	options := t.keeping(kept)
	p, err := model.Compile(options)
	if err != nil {
		return err
	}
	if result.After, err = t.try(p, false); err != nil {
		return err
	}
	placed, err := t.placements(kept)
	result.Met = t.Check(result.After) == nil
	result.Entries, result.Kept = append([]string{}, options.Keep...), []Kept{}
	for _, c := range kept {
		p := placed[c.origin.Name]
		result.Kept = append(result.Kept, Kept{nodeOf(c.origin), p.Host, p.AICPU != nil})
	}
	return err
}
