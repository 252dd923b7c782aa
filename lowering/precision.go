package lowering

import (
	"slices"

	"github.com/belay/belay/internal/fault"
	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/internal/ops"
	"github.com/belay/belay/internal/soc"
	"github.com/belay/belay/tensor"
)

// Precision says which of a model's float32 nodes compute in a narrower type on the device.
// The names are those of atc's --precision_mode_v2 and, for the two that it lacks, of --precision_mode.
type Precision string

// The precisions.
const (
	FP16              Precision = "fp16"                // all arithmetic in float16
	Origin            Precision = "origin"              // the model's own types
	MixedFloat16      Precision = "mixed_float16"       // products in float16, and what is sensitive in float32
	MixedBFloat16     Precision = "mixed_bfloat16"      // the same with bfloat16
	CubeFP16InFP32Out Precision = "cube_fp16in_fp32out" // only the operands of products narrow
	AllowFP32ToFP16   Precision = "allow_fp32_to_fp16"  // products in float16, and what the AI Core has only in that type
	AllowFP32ToBF16   Precision = "allow_fp32_to_bf16"  // in bfloat16 only what the AI Core lacks in float32
)

// Precisions returns them all.
func Precisions() []Precision {
	return []Precision{
		FP16, Origin, MixedFloat16, MixedBFloat16, CubeFP16InFP32Out, AllowFP32ToFP16, AllowFP32ToBF16,
	}
}

func (p Precision) check(chip *soc.Chip) error {
	if instead := map[Precision]Precision{MixedBFloat16: MixedFloat16, AllowFP32ToBF16: AllowFP32ToFP16}[p]; instead != "" &&
		!chip.BFloat16() {
		return fault.Unsupported("%v has no bfloat16 kernels, so precision %s cannot be used; "+
			"try %s, or an A2, A3 or 950 chip", chip, p, instead)
	}
	if !slices.Contains(Precisions(), p) {
		return fault.Invalid("unknown precision %q, want one of %v", p, Precisions())
	}
	return nil
}

// narrow returns the type that p narrows to.
func (p Precision) narrow() tensor.DType {
	if p == MixedBFloat16 || p == AllowFP32ToBF16 {
		return tensor.BFloat16
	}
	return tensor.Float16
}

// byKernel reports whether p narrows a node where that puts it on the AI Core.
func (p Precision) byKernel() bool { return p == AllowFP32ToFP16 || p == AllowFP32ToBF16 }

// choice is the type that a float32 node computes in.
type choice uint8

const (
	stayWide     choice = iota
	follow              // narrow if its operands are
	goNarrow            // operands and results
	narrowInputs        // a product with a float32 accumulator and result
)

// policy chooses each node's precision.
type policy struct {
	Options
	narrow  tensor.DType
	numbers *numbers
	scanned map[*tensor.Tensor]extremes
	kept    map[ir.Origin]bool
	rescued map[ir.Origin]bool // narrowed to reach the AI Core
}

func newPolicy(g *ir.Graph, opts Options) *policy {
	return &policy{
		Options: opts, narrow: opts.Precision.narrow(), numbers: findNumbers(g), scanned: map[*tensor.Tensor]extremes{},
	}
}

func (p *policy) choose(n *ir.Node) choice {
	class := classOf(n)
	switch {
	case class == fixed, p.kept[n.Origin], p.numbers.touch(n), dataOf(n.Op, n.Inputs)[0].DType != tensor.Float32:
		return stayWide
	case p.Precision == CubeFP16InFP32Out && class == cube:
		return narrowInputs
	case p.rescued[n.Origin], p.Precision == AllowFP32ToFP16 && class == cube:
		return goNarrow
	case p.Precision == CubeFP16InFP32Out, p.Precision.byKernel():
		return stayWide
	case class == movement, class == selection:
		return follow
	case class == cube, p.Precision == FP16:
		return goNarrow
	case sensitive(n.Op):
		return stayWide
	}
	return follow
}

// sensitive reports whether the mixed precisions keep op in float32: whether its results can be far
// larger than its operands, or hang on their last bits.
func sensitive(op ir.Op) bool {
	switch op := op.(type) {
	case ops.Unary:
		return slices.Contains([]ops.Unary{
			ops.Exp, ops.Log, ops.Sqrt, ops.Reciprocal, ops.Softplus, ops.Sin, ops.Cos, ops.Tan, ops.Asin, ops.Acos,
			ops.Sinh, ops.Cosh, ops.Acosh, ops.Atanh,
		}, op)
	case ops.Binary:
		return op == ops.Pow || op == ops.Div || op == ops.Rem || op == ops.Mod
	case ops.Reduce:
		return op.Kind != ops.ReduceMax && op.Kind != ops.ReduceMin
	case ops.Softmax, ops.LayerNorm, ops.RMSNorm, ops.Cumulate, ops.Det:
		return true
	}
	return false
}
