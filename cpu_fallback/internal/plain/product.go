package plain

import (
	"slices"

	"github.com/belay/belay/cpu_fallback/internal/step"
	"github.com/belay/belay/internal/ops"
	"github.com/belay/belay/tensor"
)

// The operands of a product that may be absent.
const (
	biasOperand = 2 + iota
	leftZeroOperand
	rightZeroOperand
	productOperands
)

// channelBlock is the number of input channels that a convolution sums before it moves to the next tap.
const channelBlock = 16

// centred returns the step s of a product for a node that may have zero points, with the given shapes.
// Operands that have one are 8-bit, so s sees widened copies, from which it is subtracted first.
func centred[T number](n *step.Node, zeroShapes [2][]int, s step.Step) step.Step {
	for side, shape := range zeroShapes {
		if !n.Input(leftZeroOperand + side).Present() {
			continue
		}
		w, run := step.BroadcastWalk(n.In[side].Shape, step.Operand{DType: tensor.Int64, Shape: shape}), s.Run
		s.Run = func(f *step.Frame) error {
			x, zero := step.As[T](f.In[side]), step.As[T](f.In[leftZeroOperand+side])
			for i := range x {
				x[i] -= zero[w.At(i)[0]]
			}
			return run(f)
		}
	}
	return inWork[T](n, productOperands, s)
}

func matMul[T number](n *step.Node, op ops.MatMul) step.Step {
	a, b, out := n.In[0], n.In[1], n.Out[0]
	rank := len(out.Shape)
	rows, columns := rank-2, rank-1
	left, right := step.BroadcastStrides(a.Shape, 1, rank), step.BroadcastStrides(b.Shape, 1, rank)
	depth := a.Shape[len(a.Shape)-1]
	if op.TransposeA {
		left[rows], left[columns], depth = left[columns], left[rows], a.Shape[len(a.Shape)-2]
	}
	if op.TransposeB {
		right[rows], right[columns] = right[columns], right[rows]
	}
	leftStep, rightStep := left[columns], right[rows]
	left[columns], right[rows] = 0, 0
	bias := n.Input(biasOperand)
	w, fma := step.NewWalk(out.Shape, left, right, step.BroadcastStrides(bias.Shape, 1, rank)), mulAdd[T]()

	s := step.Parallel(out.Len(), cost(out.Len(), depth, 2*elementCost), func(f *step.Frame, lo, hi int) error {
		x, y, z := step.As[T](f.In[0]), step.As[T](f.In[1]), step.As[T](f.Out[0])
		for i := lo; i < hi; i++ {
			at := w.At(i)
			var sum T
			for k := range depth {
				sum = fma(x[at[0]+k*leftStep], y[at[1]+k*rightStep], sum)
			}
			if bias.Present() {
				sum += step.As[T](f.In[biasOperand])[at[2]]
			}
			z[i] = sum
		}
		return nil
	})
	return centred[T](n, [2][]int{n.Input(leftZeroOperand).Shape, n.Input(rightZeroOperand).Shape}, s)
}

// A convolution is a Conv or a ConvTranspose. They differ in where a tap reads, and in the weight's layout.
type convolution struct {
	window
	groups int

	// In kernels of the weight: the distances between a group's output channels, and its input channels.
	perOutput, perInput int
}

func forward(n *step.Node, op ops.Conv) convolution {
	kernel := n.In[1].Shape[2:]
	w := newWindow(n, op.Resolve(n.In[0].Shape[2:], kernel), kernel)
	return convolution{w, op.Groups, n.In[1].Shape[1], 1}
}

func backward(n *step.Node, op ops.ConvTranspose) convolution {
	kernel := n.In[1].Shape[2:]
	w := newWindow(n, op.Resolve(n.In[0].Shape[2:], kernel).Window, kernel)
	w.transposed = true
	return convolution{w, op.Groups, 1, n.In[1].Shape[1]}
}

func conv[T number](n *step.Node, c convolution) step.Step {
	batch, channels, outputs := n.In[0].Shape[0], n.In[0].Shape[1]/c.groups, n.Out[0].Shape[1]/c.groups
	plane, positions, taps := step.Count(c.input), step.Count(c.output), step.Count(c.kernel)
	biased, fma := n.Input(biasOperand).Present(), mulAdd[T]()
	dot := func(x, weights []T, offsets []int) (sum T) {
		for block := 0; block < channels; block += channelBlock {
			for tap, offset := range offsets {
				for ch := block; offset != unreached && ch < min(block+channelBlock, channels); ch++ {
					var element T
					if offset != padding {
						element = x[ch*plane+offset]
					}
					sum = fma(element, weights[ch*c.perInput*taps+tap], sum)
				}
			}
		}
		return sum
	}
	work := cost(n.Out[0].Len(), channels, taps, 2*elementCost)
	s := step.Parallel(batch*positions, work, func(f *step.Frame, lo, hi int) error {
		x, weights, y := step.As[T](f.In[0]), step.As[T](f.In[1]), step.As[T](f.Out[0])
		for i := lo; i < hi; i++ {
			image, position := i/positions, i%positions
			offsets := c.taps(step.As[int](f.Scratch), position)
			for o := range c.groups * outputs {
				group := o / outputs
				first := min((group*outputs*channels+o%outputs*c.perOutput)*taps, len(weights))
				sum := dot(x[(image*c.groups+group)*channels*plane:], weights[first:], offsets)
				if biased {
					sum += step.As[T](f.In[biasOperand])[o]
				}
				y[(image*c.groups*outputs+o)*positions+position] = sum
			}
		}
		return nil
	})
	s.Scratch = 8 * taps
	perOutput := append([]int{n.Input(rightZeroOperand).Len()}, slices.Repeat([]int{1}, len(c.kernel)+1)...)
	return centred[T](n, [2][]int{nil, perOutput}, s)
}
