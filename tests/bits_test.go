package tests

import (
	"testing"

	"github.com/belay/belay"
	"github.com/belay/belay/internal/kernel"
	"github.com/belay/belay/tensor"
	"github.com/belay/belay/tests/internal/cases"
)

// Neither this test nor its parts may run in parallel: it switches the instruction set of the whole process.
func TestBitsDependOnNeitherThreadsNorInstructionSet(t *testing.T) {
	for _, c := range cases.Models(t) {
		t.Run(c.Name+"/fp16", func(t *testing.T) { checkBits(t, c, belay.Options{Chip: "Ascend310P3"}, belay.Sim) })
		t.Run(c.Name+"/cpu", func(t *testing.T) { checkBits(t, c, belay.Options{}, belay.CPU) })
	}
}

func checkBits(t *testing.T, c cases.Case, options belay.Options, backend belay.Backend) {
	t.Helper()
	inputs := must(c.Inputs())(t)
	options.InputShapes = cases.Shapes(inputs)
	run := func(isa kernel.ISA, threads int) []tensor.Named {
		defer kernel.Use(isa)()
		program := must(belay.Compile(c.Path(), options))(t) // folding runs kernels too
		session := must(program.Load(t.Context(), belay.RunOptions{Backend: backend, Threads: threads}))(t)
		defer session.Close()
		return must(session.Run(t.Context(), inputs))(t)
	}
	widest := kernel.Active()
	want := run(widest, 1)
	for _, threads := range []int{2, 7} {
		if err := cases.SameBits(run(widest, threads), want); err != nil {
			t.Errorf("%d threads against 1: %v", threads, err)
		}
	}
	for _, isa := range kernel.Available() {
		if isa == widest || isa == kernel.Portable && backend == belay.CPU { // float32 in Go would take a minute
			continue
		}
		if err := cases.SameBits(run(isa, 3), want); err != nil {
			t.Errorf("%v against %v: %v", isa, widest, err)
		}
	}
}
