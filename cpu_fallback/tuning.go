package cpu_fallback

import (
	"github.com/belay/belay/cpu_fallback/internal/dense"
	"github.com/belay/belay/cpu_fallback/internal/fuse"
	"github.com/belay/belay/cpu_fallback/internal/integer"
	"github.com/belay/belay/cpu_fallback/internal/resample"
	"github.com/belay/belay/cpu_fallback/internal/step"
	"github.com/belay/belay/cpu_fallback/internal/transpose"
	"github.com/belay/belay/internal/ir"
)

// The tuned path. Each entry must give the bits of the plain evaluator, which is all that runs
// under Options.Plain.
var (
	// keepers say which composites stay whole, for a pass or a chooser to take. The others are expanded
	// before the passes. One that is kept and then not taken runs as its expansion.
	keepers = []func(op ir.Op, operands []*ir.Value) bool{dense.Keeps}

	// passes run in this order on each specialised graph.
	passes = []step.Pass{dense.Rewrite, fuse.Tabulate, fuse.Pass}

	// choosers are asked in this order for the step of each node that is left.
	choosers = []step.Chooser{dense.Choose, fuse.ReduceColumns, transpose.Choose, resample.Choose, integer.Choose}
)
