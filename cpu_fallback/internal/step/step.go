// Package step is the contract between the engine's planner and the code that
// does the work of one node.
//
// A step is prepared once, for fixed shapes, and then run any number of times,
// by several goroutines at once. So all that it computes ahead is read-only,
// and all that it writes is in its Frame.
//
// A value is stored densely, in row-major order, in the type that the graph
// gives it. A pass that wants another layout or width says so in the graph,
// with operators of its own that implement Preparer.
package step

import (
	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/tensor"
)

// Env is what all passes and steps of one engine have in common.
type Env struct {
	Saturate bool // float16 results of arithmetic and casts saturate
	Threads  int
	Cache    *Cache
	Fold     ir.Folder // gives the same tensors again when it is asked again about large constants
}

// A Pass rewrites a graph for speed, and changes no bit of its results.
//
// The graph is flat, and specialised: every core operator in it has static numeric operands and results,
// and constants for the operands that give sizes, axes, pads or scales. All else (control flow, sizes that
// depend on data, strings, observation) is wrapped in operators that a pass does not know, and leaves alone.
// A pass runs for each new set of input shapes, so it should be quick.
type Pass func(g *ir.Graph, env Env) (*ir.Graph, error)

// A Chooser returns a step for a node of a core operator, or false to leave it to the next.
type Chooser func(n *Node) (Step, bool)

// A Preparer is an operator that brings its own step.
type Preparer interface {
	Prepare(n *Node) (Step, error)
}

// An Operand describes an input or a result of a node.
type Operand struct {
	DType tensor.DType
	Shape []int
	Const *tensor.Tensor // the value, if it is known ahead of the run
}

// OperandOf describes a static value, or an absent one if v is nil.
func OperandOf(v *ir.Value) Operand {
	switch {
	case v == nil:
		return Operand{}
	case v.Const != nil:
		return Operand{v.DType, v.Const.Shape(), v.Const}
	}
	shape, _ := v.Static()
	return Operand{DType: v.DType, Shape: shape}
}

// Ints returns the elements of an integer constant, and nil for an absent operand.
func (o Operand) Ints() []int {
	if !o.Present() {
		return nil
	}
	ints := make([]int, o.Const.Len())
	for i := range ints {
		ints[i] = int(o.Const.Int(i))
	}
	return ints
}

// Present reports whether an optional operand was given.
func (o Operand) Present() bool { return o.DType != 0 }

// Len returns the number of elements.
func (o Operand) Len() int { return Count(o.Shape) }

// Count returns the product of the sizes.
func Count(shape []int) int {
	n := 1
	for _, size := range shape {
		n *= size
	}
	return n
}

// Size returns the number of bytes.
func (o Operand) Size() int { return o.Len() * o.DType.Size() }

// A Node is all that is known of a node when its step is prepared. A node whose
// results are all empty is never prepared.
type Node struct {
	Env
	Op      ir.Op
	In, Out []Operand
}

// NodeOf describes a node whose operands and results are static.
func NodeOf(n *ir.Node, env Env) *Node {
	all := make([]Operand, 0, len(n.Inputs)+len(n.Outputs))
	for _, v := range n.Inputs {
		all = append(all, OperandOf(v))
	}
	for _, v := range n.Outputs {
		all = append(all, OperandOf(v))
	}
	return &Node{Env: env, Op: n.Op, In: all[:len(n.Inputs):len(n.Inputs)], Out: all[len(n.Inputs):]}
}

// Input returns operand i, which is not Present if the node has too few.
func (n *Node) Input(i int) Operand {
	if i < len(n.In) {
		return n.In[i]
	}
	return Operand{}
}

// A Step computes the results of a node.
type Step struct {
	// Run writes every byte of every result: memory is not cleared for it. It
	// should not allocate. The engine adds the node's name to an error.
	Run func(f *Frame) error

	// Scratch and Shared are the sizes in bytes of Frame.Scratch and Frame.Shared.
	Scratch, Shared int

	// InPlace lists the operands whose memory result 0 may take over. The planner
	// does so only where the sizes in bytes are equal, nothing reads the operand
	// later, and no operand outside the list overlaps it.
	InPlace []int

	// View says that result 0 is the bytes of operand 0 from Offset on. Run is
	// then not needed; if there is one, it only checks the operands.
	View   bool
	Offset int

	// Joins says that result 0 is the bytes of all operands, end to end, so the
	// planner may have them computed in place. Run is then not needed.
	Joins bool
}

// Parallel returns the step that consists of one call of Frame.For.
func Parallel(n, work int, body Body) Step {
	return Step{Run: func(f *Frame) error { return f.For(n, work, body) }}
}

// Strides returns the distance between neighbours on each axis of a dense array whose elements are unit apart.
func Strides(shape []int, unit int) []int {
	strides := make([]int, len(shape))
	for i := len(shape) - 1; i >= 0; i-- {
		strides[i] = unit
		unit *= shape[i]
	}
	return strides
}

// BroadcastStrides is Strides for an array that is read as one of the given rank: 0 where it repeats.
func BroadcastStrides(shape []int, unit, rank int) []int {
	strides := make([]int, rank)
	for i, stride := range Strides(shape, unit) {
		if shape[i] != 1 {
			strides[rank-len(shape)+i] = stride
		}
	}
	return strides
}

// Values returns the operands as the helpers of package ops take them.
func (n *Node) Values() []*ir.Value {
	values := make([]*ir.Value, len(n.In))
	for i, o := range n.In {
		switch {
		case o.Const != nil:
			values[i] = ir.Const(o.Const)
		case o.Present():
			values[i] = &ir.Value{Fact: ir.Fact{Type: ir.TensorType(o.DType, ir.ShapeOf(o.Shape...))}}
		}
	}
	return values
}

// Around returns the numbers of elements before an axis, on it and after it.
func Around(shape []int, axis int) (outer, size, inner int) {
	return Count(shape[:axis]), shape[axis], Count(shape[axis+1:])
}
