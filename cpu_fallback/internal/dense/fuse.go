package dense

import (
	"math"
	"slices"

	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/internal/kernel"
	"github.com/belay/belay/internal/ops"
	"github.com/belay/belay/tensor"
)

// fuse returns the result of a node as that of a product or a convolution which takes it in, or nil.
func (r *rewriter) fuse(s *ir.Site) *ir.Value {
	switch op := s.Op.(type) {
	case ops.Transpose:
		return r.fuseTranspose(op, s)
	case ops.Clip:
		return r.fuseClamp(s, s.Input(1), s.Input(2))
	case ops.Unary:
		if op == ops.Relu {
			return r.fuseClamp(s, ops.Like(s.In[0], 0), nil)
		}
	case ops.Binary:
		if op == ops.Add {
			return r.fuseResidual(s)
		}
	}
	return nil
}

func (r *rewriter) fuseResidual(s *ir.Site) *ir.Value {
	for _, i := range []int{1, 0} {
		n, f := r.host(s, i)
		if n == nil || f.Clamp != nil || n.Input(operandResidual) != nil {
			continue
		}
		other := s.In[1-i]
		p, isProduct := n.Op.(product)
		// A vector is the bias of a linear layer, as an exporter writes it: added after the rounding.
		f.Repeat = isProduct && other.Rank() == 1 && shapeOf(other)[0] == p.N
		if f.Repeat || other.Equal(s.In[i].Type) {
			return r.again(n, f, other)
		}
	}
	return nil
}

// host returns the product or convolution of floats that gives operand i, if nothing else reads its result.
func (r *rewriter) host(s *ir.Site, i int) (*ir.Node, fusion) {
	v := s.In[i]
	if r.uses[s.Inputs[i]] != 1 || !v.DType.IsFloat() {
		return nil, fusion{}
	}
	if blocked := blockedSource(v); blocked != nil {
		v = blocked
	}
	if c, ok := definedBy[convolution](v); ok {
		return v.Def, c.fusion
	}
	if p, ok := definedBy[product](v); ok {
		return v.Def, p.fusion
	}
	return nil, fusion{}
}

// again builds a host with another fusion, and with a residual unless that is nil.
func (r *rewriter) again(host *ir.Node, f fusion, residual *ir.Value) *ir.Value {
	r.Origin = host.Origin
	in := slices.Clone(host.Inputs)
	c, isConvolution := host.Op.(convolution)
	if residual != nil {
		if in[operandResidual] = residual; isConvolution && c.blockedOut() {
			in[operandResidual] = r.toBlocked(residual)
		}
	}
	if isConvolution {
		c.fusion = f
		return r.plain(r.Add(c, in...), c.Out, c.blockedOut())
	}
	p, _ := host.Op.(product)
	p.fusion = f
	return r.Add(p, in...)
}

func (r *rewriter) fuseClamp(s *ir.Site, low, high *ir.Value) *ir.Value {
	n, f := r.host(s, 0)
	if n == nil || f.Clamp != nil {
		return nil
	}
	c := kernel.Clamp{Low: bound(low, math.Inf(-1)), High: bound(high, math.Inf(1))}
	// An epilogue clamps before it rounds. That gives the same as after, unless the rounding makes a zero whose
	// sign the clamp would have kept; or unless it is the bound that saturates.
	if !(c.Low <= c.High) || c.High == 0 || c.Low > kernel.MaxHalf || c.High < -kernel.MaxHalf {
		return nil
	}
	if c.Below = c.Low; c.Low == 0 && f.Result == tensor.Float16 {
		c.Below = -0x1p-25 // the last to round to -0
	}
	f.Clamp = &c
	return r.again(n, f, nil)
}

// bound returns the value of a constant with one element; NaN for any other operand; and none for an absent one.
func bound(v *ir.Value, none float64) float32 {
	switch {
	case v == nil:
		return float32(none)
	case v.Const == nil || v.Const.Len() != 1:
		return float32(math.NaN())
	}
	return float32(v.Const.Float(0))
}

// fuseTranspose has a product store its result with the axes in another order, if the last stays last.
func (r *rewriter) fuseTranspose(op ops.Transpose, s *ir.Site) *ir.Value {
	p, ok := definedBy[product](s.In[0])
	last := len(op.Perm) - 1
	if !ok || r.uses[s.Inputs[0]] != 1 || op.Perm[last] != last || p.Reordered ||
		s.In[0].Def.Input(operandResidual) != nil && !p.Repeat {
		return nil
	}
	shape, strides := shapeOf(s.Outputs[0]), make([]int, len(op.Perm))
	for i, stride := range rowMajor(shape) {
		strides[op.Perm[i]] = stride
	}
	p.C, p.Shape, p.Reordered = viewOf(p.Shape, strides, len(p.Batch), false), shape, true
	r.Origin = s.In[0].Def.Origin
	return r.Add(p, s.In[0].Def.Inputs...)
}
