package dense

import (
	"slices"

	"github.com/belay/belay/cpu_fallback/internal/step"
	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/internal/ops"
	"github.com/belay/belay/tensor"
)

// Choose is the step.Chooser for products, convolutions and pools that Rewrite has not seen.
func Choose(n *step.Node) (step.Step, bool) {
	var tuned step.Preparer
	var ok bool
	switch op := n.Op.(type) {
	case ops.MatMul:
		tuned, ok = productOf(n, op)
	case ops.Conv, ops.ConvTranspose:
		c, known := convolutionOf(n)
		c.Form = acrossPixels
		tuned, ok = c, known && c.fits(n.In[operandX].DType)
	case ops.MaxPool, ops.AveragePool:
		tuned, ok = poolOf(n, false)
	}
	if !ok {
		return step.Step{}, false
	}
	s, err := tuned.Prepare(n)
	return s, err == nil
}

// Keeps is the keeper of the composite that an epilogue can take. Rewrite expands it where none does.
func Keeps(op ir.Op, _ []*ir.Value) bool {
	_, ok := op.(ops.Clip)
	return ok
}

// Rewrite is the step.Pass that replaces products, convolutions and pools, gives them their epilogues, and
// chooses layouts.
//
// Whatever replaces a node gives its results in the plain layout too, and a later node looks through that
// conversion if it can. Likewise an epilogue is fused by building the product again. What is then unread is pruned.
func Rewrite(g *ir.Graph, env step.Env) (*ir.Graph, error) {
	if !slices.ContainsFunc(g.Nodes, concerns) {
		return g, nil
	}
	r := &rewriter{
		env: env, uses: g.Uses(),
		blocked: map[*ir.Value]*ir.Value{}, padded: map[*ir.Value][]*ir.Value{}, flipped: map[*ir.Value]*ir.Value{},
	}
	return ir.Rewriter{Fold: env.Fold, Rule: r.rule}.Rewrite(g)
}

func concerns(n *ir.Node) bool {
	switch n.Op.(type) {
	case ops.MatMul, ops.Conv, ops.ConvTranspose, ops.MaxPool, ops.AveragePool, ops.Clip:
		return true
	}
	return false
}

type rewriter struct {
	*ir.Builder
	env     step.Env
	uses    map[*ir.Value]int         // in the old graph
	blocked map[*ir.Value]*ir.Value   // the plain values that have been converted
	padded  map[*ir.Value][]*ir.Value // the operands of the Pad that gave a value, if it fills with a constant
	flipped map[*ir.Value]*ir.Value   // the uint8 value that has the same bits but for the top one
}

func (r *rewriter) rule(b *ir.Builder, s *ir.Site) []*ir.Value {
	r.Builder = b
	if len(s.Outputs) != 1 {
		return nil
	}
	y := r.replace(s)
	if y == nil {
		y = s.Copy(b)[0]
	}
	r.notePad(s, y)
	r.noteFlip(s, y)
	return []*ir.Value{y}
}

func (r *rewriter) replace(s *ir.Site) *ir.Value {
	switch op := s.Op.(type) {
	case ops.MatMul, ops.Conv, ops.ConvTranspose, ops.MaxPool, ops.AveragePool:
		return r.tuned(s)
	case ops.Clip:
		if y := r.fuse(s); y != nil {
			return y
		}
		variables := slices.DeleteFunc(slices.Clone(s.In), func(v *ir.Value) bool { return v == nil || v.Const != nil })
		return r.Inline(ops.Expansion(op, s.In), variables, r.rule)[0]
	}
	if y := r.fuse(s); y != nil {
		return y
	}
	return r.keepBlocked(s)
}

// tuned replaces a node of one of this package's core operators, or returns nil.
func (r *rewriter) tuned(s *ir.Site) *ir.Value {
	in, result := make([]*ir.Value, operandCount), s.Outputs[0].DType
	copy(in, s.In)
	n := step.NodeOf(s.Node, r.env)
	if wide := standIn(s.Op, in[0].DType); wide != in[0].DType {
		for i := range n.In {
			if in[i] = r.cast(in[i], wide); in[i] != nil {
				n.In[i].DType = wide
			}
		}
		n.Out[0].DType = wide
	}
	var y *ir.Value
	switch op := s.Op.(type) {
	case ops.MatMul:
		y = r.product(n, op, in)
	case ops.Conv, ops.ConvTranspose:
		y = r.convolution(n, in)
	case ops.MaxPool:
		y = r.maxPool(n, op, in[0])
	default:
		y = r.pool(n, in[0])
	}
	return r.cast(y, result)
}

// standIn returns a type that there are kernels for, and in which the operator gives the same results.
func standIn(op ir.Op, dtype tensor.DType) tensor.DType {
	_, chooses := op.(ops.MaxPool)
	if dtype == tensor.BFloat16 || chooses && (dtype == tensor.Int8 || dtype == tensor.Uint8) {
		return tensor.Float32
	}
	return dtype
}

func (r *rewriter) product(n *step.Node, op ops.MatMul, in []*ir.Value) *ir.Value {
	p, ok := productOf(n, op)
	if !ok {
		return nil
	}
	r.unflip(in)
	if x, v, ok := throughTranspose(in[operandX], len(p.Batch), op.TransposeA); ok && v.hasNeighbours() {
		in[operandX], p.A = x, v
	}
	if x, v, ok := throughTranspose(in[operandWeights], len(p.Batch), op.TransposeB); ok && v.hasNeighbours() {
		in[operandWeights], p.B = x, v
	}
	return r.Add(p, in...)
}

// throughTranspose returns the operand of the Transpose that gives x, and the view of it that is x.
func throughTranspose(x *ir.Value, batchAxes int, transposed bool) (*ir.Value, view, bool) {
	op, ok := definedBy[ops.Transpose](x)
	if !ok {
		return nil, view{}, false
	}
	source := x.Def.Inputs[0]
	stored, strides := rowMajor(shapeOf(source)), make([]int, len(op.Perm))
	for i, axis := range op.Perm {
		strides[i] = stored[axis]
	}
	return source, viewOf(shapeOf(x), strides, batchAxes, transposed), true
}

func (r *rewriter) convolution(n *step.Node, in []*ir.Value) *ir.Value {
	var padding int32
	if op, ok := n.Op.(ops.Conv); ok {
		n.Op, in[operandX], padding = r.absorbPad(op, in)
	}
	r.unflip(in)
	n.In[operandX] = step.OperandOf(in[operandX])
	c, ok := convolutionOf(n)
	if !ok {
		return nil
	}
	x := in[operandX]
	c.Padding = padding
	if c.choose(x.DType, blockedSource(x) != nil); !c.fits(x.DType) {
		return nil
	}
	if c.BlockedIn {
		in[operandX] = r.toBlocked(x)
	}
	return r.plain(r.Add(c, in...), c.Out, c.blockedOut())
}

func (r *rewriter) pool(n *step.Node, x *ir.Value) *ir.Value {
	p, ok := poolOf(n, blockedSource(x) != nil || worthBlocks(n.In[0].Shape))
	if !ok {
		return nil
	}
	if p.Blocked {
		x = r.toBlocked(x)
	}
	return r.plain(r.Add(p, x), p.Out, p.Blocked)
}

// maxPool takes a large square window one axis at a time, which gives the same maximum from fewer taps.
func (r *rewriter) maxPool(n *step.Node, op ops.MaxPool, x *ir.Value) *ir.Value {
	whole := r.pool(n, x)
	if whole == nil || len(op.Kernel) != 2 || op.Kernel[0]*op.Kernel[1] < 2*(op.Kernel[0]+op.Kernel[1]) {
		return whole
	}
	window := op.Resolve(n.In[0].Shape[2:], op.Kernel)
	for _, axis := range []int{1, 0} {
		along, half := op, *n
		along.Window, along.Kernel = ops.PlainWindow(2), []int{1, 1}
		along.Kernel[axis] = op.Kernel[axis]
		along.Strides[axis], along.Dilations[axis] = window.Strides[axis], window.Dilations[axis]
		along.Pads[axis], along.Pads[2+axis] = window.Pads[axis], window.Pads[2+axis]
		out := step.Operand{DType: x.DType, Shape: slices.Clone(shapeOf(x))}
		out.Shape[2+axis] = n.Out[0].Shape[2+axis]
		half.Op, half.In, half.Out = along, []step.Operand{step.OperandOf(x)}, []step.Operand{out}
		if x = r.pool(&half, x); x == nil {
			return whole
		}
	}
	return x
}

func definedBy[Op ir.Op](v *ir.Value) (op Op, ok bool) {
	if v != nil && v.Def != nil {
		op, ok = v.Def.Op.(Op)
	}
	return op, ok
}

func shapeOf(v *ir.Value) []int { return step.OperandOf(v).Shape }
