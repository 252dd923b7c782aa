package plain

import (
	"math"

	"github.com/belay/belay/cpu_fallback/internal/step"
	"github.com/belay/belay/internal/kernel"
	"github.com/belay/belay/internal/ops"
)

// Determinants and Fourier transforms are computed in float64 whatever the type, and rounded once.

func determinant(n *step.Node) step.Step {
	size := n.In[0].Shape[len(n.In[0].Shape)-1]
	area := size * size
	s := step.Parallel(n.Out[0].Len(), cost(n.In[0].Len(), size), func(f *step.Frame, lo, hi int) error {
		matrix := step.As[float64](f.Scratch)[:area]
		for i := lo; i < hi; i++ {
			copy(matrix, step.As[float64](f.In[0])[i*area:])
			step.As[float64](f.Out[0])[i] = eliminate(matrix, size)
		}
		return nil
	})
	s.Scratch = 8 * area
	return inWork[float64](n, 1, s)
}

// eliminate makes a matrix triangular, with partial pivoting, and returns its determinant.
func eliminate(matrix []float64, size int) float64 {
	row := func(i int) []float64 { return matrix[i*size:][:size] }
	product := 1.0
	for k := range size {
		pivot := k
		for i := k + 1; i < size; i++ {
			if beats(math.Abs(row(i)[k]), math.Abs(row(pivot)[k])) {
				pivot = i
			}
		}
		top := row(k)
		if pivot != k {
			for j, x := range row(pivot) {
				top[j], row(pivot)[j] = x, top[j]
			}
			product = -product
		}
		if top[k] == 0 {
			return 0
		}
		product *= top[k]
		for i := k + 1; i < size; i++ {
			below := row(i)
			for j, factor := k+1, -below[k]/top[k]; j < size; j++ {
				below[j] = math.FMA(factor, top[j], below[j])
			}
		}
	}
	return product
}

// A phasor is a complex number whose products are rounded alike on every CPU.
type phasor struct{ re, im float64 }

func (sum phasor) plusProduct(a, b phasor) phasor {
	return phasor{
		sum.re + (float64(a.re*b.re) - float64(a.im*b.im)),
		sum.im + (float64(a.re*b.im) + float64(a.im*b.re)),
	}
}

// rootOfUnity returns e^(2πik/n), which is exact at each quarter turn.
func rootOfUnity(k, n int) phasor {
	angle := float64(4*k%n) / float64(n) * (math.Pi / 2)
	root := phasor{kernel.Cos(angle), kernel.Sin(angle)}
	for range 4 * k / n {
		root = phasor{-root.im, root.re}
	}
	return root
}

func fourier(n *step.Node, op ops.DFT) step.Step {
	shape := n.In[0].Shape
	l := lanesOf(shape[:len(shape)-1], ops.Axis(op.Axis.In(len(shape))))
	roots, divisor, effort := make([]phasor, l.length), 1.0, 0
	for k := range roots {
		if roots[k] = rootOfUnity(k, l.length); !op.Inverse {
			roots[k].im = -roots[k].im
		}
	}
	if op.Inverse {
		divisor = float64(l.length)
	}
	for rest := l.length; rest > 1; rest /= leastFactor(rest) {
		effort += leastFactor(rest)
	}
	s := step.Parallel(l.count, cost(n.In[0].Len(), effort), func(f *step.Frame, lo, hi int) error {
		scratch := step.As[phasor](f.Scratch)
		spectrum, column := scratch[:l.length], scratch[l.length:]
		for lane := lo; lane < hi; lane++ {
			transform(spectrum, step.As[phasor](f.In[0])[l.first(lane):], l.stride, roots, column)
			y := step.As[phasor](f.Out[0])[l.first(lane):]
			for k, p := range spectrum {
				y[k*l.stride] = phasor{p.re / divisor, p.im / divisor}
			}
		}
		return nil
	})
	s.Scratch = 2 * 16 * l.length
	return inWork[float64](n, 1, s)
}

func leastFactor(n int) int {
	for factor := 2; factor*factor <= n; factor++ {
		if n%factor == 0 {
			return factor
		}
	}
	return n
}

// transform is Cooley and Tukey's, by the least prime factor of the spectrum's length, which divides that of roots.
func transform(spectrum, signal []phasor, stride int, roots, column []phasor) {
	length := len(spectrum)
	if length == 1 {
		spectrum[0] = signal[0]
		return
	}
	radix := leastFactor(length)
	part, turn := length/radix, len(roots)/length
	for r := range radix {
		transform(spectrum[r*part:][:part], signal[r*stride:], stride*radix, roots, column)
	}
	for first := range part {
		for r := range radix {
			column[r] = spectrum[r*part+first]
		}
		for k := first; k < length; k += part {
			sum := column[0]
			for r := 1; r < radix; r++ {
				sum = sum.plusProduct(column[r], roots[r*k%length*turn])
			}
			spectrum[k] = sum
		}
	}
}
