package compiler

import (
	"cmp"
	"fmt"

	"github.com/belay/belay/internal/aipp"
	"github.com/belay/belay/internal/fault"
	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/internal/program"
	"github.com/belay/belay/internal/shapes"
	"github.com/belay/belay/lowering"
	"github.com/belay/belay/tensor"
)

// Options say what to make of a model. The zero Options compile it as it is declared, for the CPU alone.
type Options struct {
	Chip       string             // empty for a compiled model's own, and else for none
	Precision  lowering.Precision // fp16 if empty
	Keep       []string           // the entries of a keep_dtype file
	NoFallback bool               // refuse a model that needs a host part
	Frames     bool               // write loops as frames rather than as While
	Strict     bool               // refuse a model that needs a repair
	// LastWriterWins binds each read of a name to the last writer before it, even where that is not forced.
	LastWriterWins bool

	Shapes  shapes.Spec
	Outputs []string // in place of the model's own: tensors' names, or node:index
	// InputTypes and OutputTypes give ports other types than the model's. An output goes by its name or by its
	// entry in Outputs, and "" stands for every output.
	InputTypes, OutputTypes map[string]tensor.DType
	AIPP                    *aipp.Config // if not nil, the program takes images

	ATCFlags []string // as in program.DevicePart
	ATCFiles map[string]string

	Limits Limits
	Warn   func(message string) // may be nil
}

// Limits bound the work that a file can ask for. A field that is zero takes its default.
type Limits struct {
	Nodes     int   // counting each expansion of a function
	Nesting   int   // of bodies and function calls
	Expansion int64 // the bytes that sparse tensors, or an archive's compressed members, expand to
	Tensor    int64 // the bytes of one tensor whose shape is known
}

// defaultMaxTensor is more than most cards hold in all.
const defaultMaxTensor = 64 << 30

// checkTensors refuses a graph that computes a tensor past the limit.
func (l Limits) checkTensors(g *ir.Graph) (err error) {
	limit := cmp.Or(l.Tensor, defaultMaxTensor)
	g.Walk(func(n *ir.Node) {
		for _, v := range n.Outputs {
			if count, _ := v.Count().Int(); err == nil && int64(count) > limit/int64(max(v.DType.Size(), 1)) {
				err = fault.Unsupported("%v: its result, %v, is past the memory limit of %d bytes for one tensor",
					n.Origin, v.Type, limit)
			}
		}
	})
	return err
}

func (l Limits) expansion() int64 { return cmp.Or(l.Expansion, program.DefaultMaxExpansion) }

func (o Options) warn(format string, args ...any) {
	if o.Warn != nil {
		o.Warn(fmt.Sprintf(format, args...))
	}
}
