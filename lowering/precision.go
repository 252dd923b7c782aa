package lowering

import (
	"slices"
	"strings"

	"github.com/belay/belay/internal/fault"
	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/internal/ops"
	"github.com/belay/belay/internal/soc"
	"github.com/belay/belay/tensor"
)

// Precision says which of a model's float32 nodes compute in a narrower type on the device.
// The names are those of atc's --precision_mode_v2.
type Precision string

// The precisions.
const (
	FP16          Precision = "fp16"                // all arithmetic in float16
	Origin        Precision = "origin"              // the model's own types
	MixedFloat16  Precision = "mixed_float16"       // products in float16, and what is sensitive in float32
	MixedBFloat16 Precision = "mixed_bfloat16"      // the same with bfloat16
	CubeFP16      Precision = "cube_fp16in_fp32out" // only the operands of products in float16
)

// ParsePrecision returns the precision that has the given name.
func ParsePrecision(name string) (Precision, error) {
	names := []string{string(FP16), string(Origin), string(MixedFloat16), string(MixedBFloat16), string(CubeFP16)}
	if !slices.Contains(names, name) {
		return "", fault.Invalid("unknown precision %q, want one of %s", name, strings.Join(names, ", "))
	}
	return Precision(name), nil
}

func (p Precision) check(chip *soc.Chip) error {
	if p == MixedBFloat16 && !chip.BFloat16() {
		return fault.Unsupported("%v has no bfloat16, so precision %s cannot be used; try %s, or an A2, A3 or 950 chip",
			chip, p, MixedFloat16)
	}
	_, err := ParsePrecision(string(p))
	return err
}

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
	kept    map[ir.Origin]bool
	numbers *numbers
}

func newPolicy(g *ir.Graph, opts Options, kept map[ir.Origin]bool) *policy {
	p := &policy{Options: opts, narrow: tensor.Float16, kept: kept, numbers: findNumbers(g)}
	if opts.Precision == MixedBFloat16 {
		p.narrow = tensor.BFloat16
	}
	return p
}

func (p *policy) choose(n *ir.Node) choice {
	class := classOf(n)
	switch {
	case class == fixed, p.kept[n.Origin], p.numbers.touch(n), dataOf(n.Op, n.Inputs)[0].DType != tensor.Float32:
		return stayWide
	case p.Precision == CubeFP16 && class == cube:
		return narrowInputs
	case p.Precision == CubeFP16:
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
