package tests

import (
	"bytes"
	"cmp"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/belay/belay"
	"github.com/belay/belay/compiler"
	"github.com/belay/belay/internal/corpus"
	"github.com/belay/belay/internal/program"
	"github.com/belay/belay/internal/shapes"
	"github.com/belay/belay/lowering"
	"github.com/belay/belay/tests/internal/cases"
)

// oneOfEachFamily has a chip of each product family.
var oneOfEachFamily = []string{
	"Ascend310B1", "Ascend310P3", "Ascend910A", "Ascend910B1", "Ascend910_9381", "Ascend950PR_9589",
}

// compileCase compiles a model as it is declared or, if fixed is set, for the shapes of its test data.
func compileCase(t *testing.T, c cases.Case, fixed bool, options compiler.Options) (*program.Program, error) {
	t.Helper()
	if fixed {
		inputs, err := c.Inputs()
		if err != nil {
			return nil, err
		}
		sizes := cases.Shapes(inputs)
		for _, name := range slices.Sorted(maps.Keys(sizes)) {
			options.Shapes.Inputs = append(options.Shapes.Inputs, shapes.Exactly(name, sizes[name]))
		}
	}
	model, err := compiler.Open(c.Path(), compiler.Limits{})
	if err != nil {
		return nil, err
	}
	t.Cleanup(func() { _ = model.Close() })
	return model.Compile(options)
}

// airFolder gathers device parts for the independent checker of GE's rules.
type airFolder struct {
	*testing.T
	dir, chip string
	files     []string
	operators map[string]string // each with a case that has it
}

func newAirFolder(t *testing.T, chip string) *airFolder {
	return &airFolder{T: t, dir: t.TempDir(), chip: chip, operators: map[string]string{}}
}

func (f *airFolder) add(name string, p *program.Program) {
	f.Helper()
	for _, part := range p.Parts {
		if part.Device != nil {
			file := strings.ReplaceAll(name, "/", ".") + "." + part.Name + ".air"
			if err := os.WriteFile(filepath.Join(f.dir, file), part.Device.Air, 0o666); err != nil {
				f.Fatal(err)
			}
			f.files = append(f.files, file)
			f.noteOperators(name, part.Device.Air)
		}
	}
}

func (f *airFolder) check() {
	f.Helper()
	f.checkOperatorsHaveExamples()
	args := append([]string{"-B", corpus.Tool(f, "air_check.py"), "--soc", f.chip}, f.files...)
	checker := exec.CommandContext(f.Context(), cmp.Or(os.Getenv("BELAY_PYTHON"), "python3"), args...)
	checker.Dir = f.dir
	if report, err := checker.CombinedOutput(); err != nil {
		f.Errorf("air_check.py: %v\n%s", err, report)
	}
}

// Each model is compiled whole for each family, in fp16 with the shapes of its data and in one other way.
func TestModelsFollowGERules(t *testing.T) {
	others := []compiler.Options{
		{Precision: lowering.CubeFP16InFP32Out},
		{Precision: lowering.FP16},
		{Precision: lowering.MixedFloat16},
		{Precision: lowering.Origin},
		{Precision: lowering.MixedBFloat16},
		{Precision: lowering.FP16},
	}
	for i, chip := range oneOfEachFamily {
		t.Run(chip, func(t *testing.T) {
			t.Parallel()
			folder := newAirFolder(t, chip)
			for _, c := range cases.Models(t) {
				fixed, err := compileCase(t, c, true, compiler.Options{Chip: chip, NoFallback: true})
				if err != nil {
					t.Errorf("%s: %v", c.Name, err)
					continue
				}
				folder.add(c.Name, fixed)
				other := others[i]
				other.Chip, other.Frames = chip, i%2 == 1
				open, err := compileCase(t, c, false, other)
				if err != nil {
					t.Errorf("%s, as declared: %v", c.Name, err)
					continue
				}
				folder.add(c.Name+".declared", open)
			}
			folder.check()
		})
	}
}

// The suite's cases that compile, which the conformance test counts, reach nearly every rule.
func TestSuiteFollowsGERules(t *testing.T) {
	for _, options := range []compiler.Options{
		{Chip: "Ascend310P3", Precision: lowering.FP16, Frames: true},
		{Chip: "Ascend910B1", Precision: lowering.Origin},
	} {
		t.Run(options.Chip, func(t *testing.T) {
			t.Parallel()
			folder := newAirFolder(t, options.Chip)
			for _, c := range cases.Suite(t) {
				p, err := compileCase(t, c, false, options)
				if err == nil {
					folder.add(c.Name, p)
				} else if _, onCPU := compileCase(t, c, false, compiler.Options{}); onCPU == nil {
					t.Errorf("%s compiles for the CPU, but not for the chip: %v", c.Name, err)
				}
			}
			t.Logf("%d device parts", len(folder.files))
			folder.check()
		})
	}
}

// A .air file is the whole program: it is the same each time, and runs with the bits of the model that it came from.
func TestAirFileIsTheProgram(t *testing.T) {
	for _, c := range cases.Models(t) {
		t.Run(c.Name, func(t *testing.T) {
			t.Parallel()
			inputs := must(c.Inputs())(t)
			options := belay.Options{Chip: "Ascend310P3", InputShapes: cases.Shapes(inputs)}
			first, second := filepath.Join(t.TempDir(), "m.air"), filepath.Join(t.TempDir(), "m.air")
			opened, direct := reopened(t, c.Path(), options, first), must(belay.Compile(c.Path(), options))(t)
			if err := direct.Save(second); err != nil {
				t.Fatal(err)
			}
			if !bytes.Equal(must(os.ReadFile(first))(t), must(os.ReadFile(second))(t)) {
				t.Error("two compilations give different files")
			}
			if err := cases.SameBits(must(cases.Run(opened, inputs))(t),
				must(cases.Run(direct, inputs))(t)); err != nil {
				t.Error(err)
			}
		})
	}
}
