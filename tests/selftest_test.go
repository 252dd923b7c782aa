package tests

import (
	"fmt"
	"testing"

	"github.com/belay/belay/internal/air/airpb"
	"github.com/belay/belay/internal/pbshare"
	"github.com/belay/belay/internal/selftest"
	"github.com/belay/belay/internal/soc"
)

func (f *airFolder) noteOperators(name string, file []byte) {
	f.Helper()
	var model airpb.Model
	if err := pbshare.Unmarshal(file, &model); err != nil {
		f.Fatal(err)
	}
	for _, g := range model.GetGraphs() {
		for _, n := range g.GetNodes() {
			f.operators[n.GetType()] = name
		}
	}
}

// selftestFolder holds the graphs that belay selftest tries on a chip.
func selftestFolder(t *testing.T, chip string) *airFolder {
	t.Helper()
	folder := newAirFolder(t, chip)
	for i, e := range must(selftest.Examples())(t) {
		if e.Emitted && e.Fits(must(soc.Lookup(chip))(t)) {
			folder.add(fmt.Sprintf("%s.%v.%d", e.Operator, e.DType, i), must(e.Program(chip))(t))
		}
	}
	return folder
}

func (f *airFolder) checkOperatorsHaveExamples() {
	f.Helper()
	tried := selftestFolder(f.T, f.chip).operators
	for operator, name := range f.operators {
		if tried[operator] == "" {
			f.Errorf("%s has %s, which belay selftest does not try on %s: see internal/selftest/examples",
				name, operator, f.chip)
		}
	}
}

func TestSelftestFollowsGERules(t *testing.T) {
	for _, chip := range oneOfEachFamily {
		t.Run(chip, func(t *testing.T) { selftestFolder(t, chip).check() })
	}
}
