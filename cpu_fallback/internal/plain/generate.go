package plain

import (
	"math"
	"math/rand/v2"

	"github.com/belay/belay/cpu_fallback/internal/step"
	"github.com/belay/belay/internal/kernel"
	"github.com/belay/belay/internal/ops"
)

func count[T number](n *step.Node) step.Step {
	return inWork[T](n, 3, step.Parallel(n.Out[0].Len(), n.Out[0].Len(), func(f *step.Frame, lo, hi int) error {
		start, by, y := step.As[T](f.In[0])[0], step.As[T](f.In[2])[0], step.As[T](f.Out[0])
		for i := lo; i < hi; i++ {
			y[i] = start + T(T(i)*by)
		}
		return nil
	}))
}

// random draws each stretch of its result from a generator of its own, so that threads can share the work.
func random(n *step.Node, op ops.Random) step.Step {
	const stretch = 1024
	length := n.Out[0].Len()
	return step.Parallel((length+stretch-1)/stretch, 16*length, func(f *step.Frame, lo, hi int) error {
		y := step.As[float32](f.Out[0])
		var source rand.PCG
		for i := lo * stretch; i < min(hi*stretch, length); i++ {
			if i%stretch == 0 {
				source.Seed(op.Seed, uint64(i))
			}
			bits := source.Uint64()
			if y[i] = float32(bits>>40) * 0x1p-24; op.Normal {
				radius := kernel.Sqrt(-2 * kernel.Log(float64(bits>>32+1)*0x1p-32))
				y[i] = float32(radius * kernel.Cos(float64(uint32(bits))*(2*math.Pi*0x1p-32)))
			}
		}
		return nil
	})
}
