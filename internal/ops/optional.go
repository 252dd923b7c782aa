package ops

import (
	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/tensor"
)

// Some (x) makes an optional that holds a tensor or a sequence.
type Some struct{}

func (Some) Name() string { return "Some" }

func (Some) Infer(n *ir.Node) []ir.Fact {
	x := anyOperands(n, 1, 0)[0]
	ir.Require(x.Kind&ir.Optional == 0, "the operand is %v, want a tensor or a sequence", x.Type)
	return ir.Facts(x.WithKind(x.Kind | ir.Optional))
}

// None () makes an empty optional.
type None struct{ Type ir.Type }

func (None) Name() string { return "None" }

func (op None) Infer(n *ir.Node) []ir.Fact {
	anyOperands(n, 0, 0)
	return ir.Facts(op.Type.WithKind(op.Type.Kind | ir.Optional))
}

// HasValue (optional) tests whether it holds anything.
type HasValue struct{}

func (HasValue) Name() string { return "HasValue" }

func (HasValue) Infer(n *ir.Node) []ir.Fact {
	held(n)
	return shaped(tensor.Bool)
}

// Unwrap (optional) gives what it holds. An empty one is an error.
type Unwrap struct{}

func (Unwrap) Name() string { return "Unwrap" }

func (Unwrap) Infer(n *ir.Node) []ir.Fact { return ir.Facts(held(n)) }

func held(n *ir.Node) ir.Type {
	x := anyOperands(n, 1, 0)[0]
	ir.Require(x.Kind&ir.Optional != 0, "the operand is %v, want an optional", x.Type)
	return x.WithKind(x.Kind &^ ir.Optional)
}
