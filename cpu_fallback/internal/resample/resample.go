// Package resample is the tuned step for a linear or cubic Resize of float32 or float16.
package resample

import (
	"slices"

	"github.com/belay/belay/cpu_fallback/internal/move"
	"github.com/belay/belay/cpu_fallback/internal/plain"
	"github.com/belay/belay/cpu_fallback/internal/step"
	"github.com/belay/belay/internal/kernel"
	"github.com/belay/belay/internal/ops"
	"github.com/belay/belay/tensor"
)

// A pass resamples one axis of each plane.
type pass struct {
	kernel.Resampler
	planes, lines         int
	planeBytes, lineBytes int // of the source and of the result
	from, to              int // offsets in shared memory, or operand for the node's own
}

const operand = -1

// Choose is the step.Chooser.
func Choose(n *step.Node) (step.Step, bool) {
	op, ok := n.Op.(ops.Resize)
	if !ok || op.Mode == ops.Nearest || n.In[0].DType != tensor.Float32 && n.In[0].DType != tensor.Float16 {
		return step.Step{}, false
	}
	axes, err := plain.ResizeAxes(n)
	outside := func(a plain.ResizeAxis) bool { return slices.Contains(a.Sources, move.Outside) }
	if err != nil || len(axes) == 0 || slices.ContainsFunc(axes, outside) {
		return step.Step{}, false
	}
	passes, shared := passesOf(n, axes)
	steps := make([]step.Step, len(passes))
	for i, p := range passes {
		steps[i] = step.Parallel(p.planes*p.lines, p.planes*len(p.Taps)*(p.Width/kernel.Block+1)/2, p.run)
	}
	return step.Step{Shared: shared, Run: func(f *step.Frame) error {
		for _, s := range steps {
			if err := s.Run(f); err != nil {
				return err
			}
		}
		return nil
	}}, true
}

// passesOf returns the passes, and the bytes of the float32 values between them.
func passesOf(n *step.Node, axes []plain.ResizeAxis) (passes []*pass, shared int) {
	shape, half := slices.Clone(n.In[0].Shape), n.In[0].DType == tensor.Float16
	if half && len(axes) == 1 { // no kernel has float16 on both sides, so a copy does the widening
		axes = append([]plain.ResizeAxis{{Axis: len(shape), Taps: 1, Sources: []int{0}, Weights: []float64{1}}}, axes...)
	}
	from := operand
	for i, a := range axes {
		p := &pass{planes: 1, lines: len(a.Sources) / a.Taps, from: from, to: operand}
		p.Each, p.Width, p.Saturate = a.Taps, n.In[0].Len(), n.Saturate
		p.FromHalf, p.ToHalf = half && i == 0, half && i == len(axes)-1
		if a.Axis < len(shape) {
			p.planes, _, p.Width = step.Around(shape, a.Axis)
			p.planeBytes = shape[a.Axis] * p.Width * elementSize(p.FromHalf)
			shape[a.Axis] = p.lines
		}
		p.lineBytes = p.Width * elementSize(p.ToHalf)
		for t, source := range a.Sources {
			p.Taps = append(p.Taps, kernel.Tap{Start: source * p.Width, Weight: float32(a.Weights[t])})
		}
		if i < len(axes)-1 {
			p.to, shared = shared, shared+step.RoundUp(p.planes*p.lines*p.lineBytes)
		}
		passes, from = append(passes, p), p.to
	}
	return passes, shared
}

func elementSize(half bool) int {
	if half {
		return 2
	}
	return 4
}

// run does lines lo to hi-1, counted through all planes.
func (p *pass) run(f *step.Frame, lo, hi int) error {
	src, dst := f.In[0], f.Out[0]
	if p.from != operand {
		src = f.Shared[p.from:]
	}
	if p.to != operand {
		dst = f.Shared[p.to:]
	}
	for lo < hi {
		plane, first := lo/p.lines, lo%p.lines
		lines := min(hi-lo, p.lines-first)
		p.Run(dst[lo*p.lineBytes:], src[plane*p.planeBytes:], first, first+lines)
		lo += lines
	}
	return nil
}
