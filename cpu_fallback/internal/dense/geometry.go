package dense

import (
	"slices"

	"github.com/belay/belay/cpu_fallback/internal/step"
	"github.com/belay/belay/internal/ops"
)

// The spatial axes. An image with fewer has leading axes of size 1.
const (
	depth = iota
	height
	width
	maxSpatial
)

// An axis says which positions of the input each output reads: output i reads i*stride + offsets[t] at tap t.
// What lies outside the input is padding.
type axis struct {
	in, out, stride int
	offsets         []int

	// Tap t has the weight at kernel position weights[t], of kernel in all.
	weights []int
	kernel  int

	// Output i is stored at position first + i*step, of full in all.
	first, step, full int
}

// A geometry is one sweep of a window over an image. A transposed convolution takes several.
type geometry [maxSpatial]axis

func unitAxis() axis {
	return axis{in: 1, out: 1, stride: 1, offsets: []int{0}, weights: []int{0}, kernel: 1, step: 1, full: 1}
}

func unitGeometry() geometry { return geometry{unitAxis(), unitAxis(), unitAxis()} }

// slidingGeometry is that of a convolution or a pool, given its spatial sizes.
func slidingGeometry(w ops.Window, in, kernel, out []int) geometry {
	w = w.Resolve(in, kernel)
	g := unitGeometry()
	for i := range in {
		a := axis{in: in[i], out: out[i], stride: w.Strides[i], kernel: kernel[i], step: 1, full: out[i]}
		for k := range kernel[i] {
			a.offsets, a.weights = append(a.offsets, k*w.Dilations[i]-w.Pads[i]), append(a.weights, k)
		}
		g[maxSpatial-len(in)+i] = a
	}
	return g.merged()
}

// transposedGeometries splits a transposed convolution by each output's remainder of the stride. The outputs
// of one remainder meet the same taps, and so make an ordinary convolution.
func transposedGeometries(op ops.ConvTranspose, in, kernel, out []int) []geometry {
	w := op.Resolve(in, kernel).Window
	all := []geometry{unitGeometry()}
	for i := range in {
		stride := w.Strides[i]
		var next []geometry
		for first := range min(stride, out[i]) {
			a := axis{
				in: in[i], out: ceilDiv(out[i]-first, stride), stride: 1,
				kernel: kernel[i], first: first, step: stride, full: out[i],
			}
			for k := range kernel[i] {
				if reach := first + w.Pads[i] - k*w.Dilations[i]; reach%stride == 0 {
					a.offsets, a.weights = append(a.offsets, reach/stride), append(a.weights, k)
				}
			}
			for _, g := range all {
				g[maxSpatial-len(in)+i] = a
				next = append(next, g)
			}
		}
		all = next
	}
	return all
}

// pointwise reports whether each output reads just the input at its own position.
func (a axis) pointwise() bool {
	return a.in == a.out && (a.stride == 1 || a.in == 1) && slices.Equal(a.offsets, []int{0})
}

// merged joins neighbouring axes along which the window does not extend, since long rows make better tiles.
func (g geometry) merged() geometry {
	for range maxSpatial - 1 {
		h, w := g[height], g[width]
		switch {
		case h.pointwise() && w.pointwise():
			w.in, w.out, w.full, w.stride = h.in*w.in, h.in*w.in, h.in*w.in, 1
		case w.pointwise() && w.in == 1:
			w = h
		default:
			return g
		}
		g = geometry{unitAxis(), g[depth], w}
	}
	return g
}

func (g *geometry) product(size func(a *axis) int) int {
	return size(&g[depth]) * size(&g[height]) * size(&g[width])
}

func (g *geometry) inputs() int  { return g.product(func(a *axis) int { return a.in }) }
func (g *geometry) outputs() int { return g.product(func(a *axis) int { return a.out }) }
func (g *geometry) stored() int  { return g.product(func(a *axis) int { return a.full }) }
func (g *geometry) taps() int    { return g.product(func(a *axis) int { return len(a.offsets) }) }
func (g *geometry) kernel() int  { return g.product(func(a *axis) int { return a.kernel }) }

// kernelPositions returns the place in the kernel of each tap, in row-major order.
func (g *geometry) kernelPositions() []int {
	positions := []int{0}
	for _, a := range g {
		positions = outer(positions, a.weights, func(p, k int) int { return p*a.kernel + k })
	}
	return positions
}

// position returns where an output is stored in its plane.
func (g *geometry) position(z, y, x int) int {
	d, h, w := &g[depth], &g[height], &g[width]
	return ((d.first+z*d.step)*h.full+h.first+y*h.step)*w.full + w.first + x*w.step
}

// outer combines each element of a with each of b, in row-major order.
func outer(a, b []int, combine func(a, b int) int) []int {
	all := make([]int, 0, len(a)*len(b))
	for _, x := range a {
		for _, y := range b {
			all = append(all, combine(x, y))
		}
	}
	return all
}

// An image is the shape of a tensor [batch, channels, spatial...], however it is stored.
type image []int

func (m image) channels() int  { return m[1] }
func (m image) blocks() int    { return ceilDiv(m[1], block) }
func (m image) spatial() []int { return m[2:] }
func (m image) pixels() int    { return step.Count(m[2:]) }

// stored returns the shape in the blocked or the plain layout.
func (m image) stored(blocked bool) []int {
	if !blocked {
		return m
	}
	return slices.Concat([]int{m[0], m.blocks()}, m.spatial(), []int{block})
}
