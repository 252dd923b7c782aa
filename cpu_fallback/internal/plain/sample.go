package plain

import (
	"math"

	"github.com/belay/belay/cpu_fallback/internal/step"
	"github.com/belay/belay/internal/fault"
	"github.com/belay/belay/internal/kernel"
	"github.com/belay/belay/internal/ops"
	"github.com/belay/belay/tensor"
)

// A tap is an element of a plane and its weight in a sample.
type tap[T kernel.Float] struct {
	offset int
	weight T
}

const tapSize = 16

// weighted returns the sum of the taps' products, each rounded, in order from +0.
func weighted[T kernel.Float](plane []T, taps []tap[T]) (sum T) {
	for _, t := range taps {
		sum += T(t.weight * plane[t.offset])
	}
	return sum
}

// A gridAxis turns the coordinates of a GridSample on one axis into taps.
type gridAxis[T kernel.Float] struct {
	ops.GridSample
	size      int
	low, high float64 // the borders
}

// farOutside is where an infinite coordinate is taken to be.
const farOutside = 1 << 52

// taps appends those that lie in the input.
func (a *gridAxis[T]) taps(taps []tap[T], point float64) []tap[T] {
	at := float64(T(float64((point+1)/2*(a.high-a.low)) + a.low))
	if math.IsNaN(at) {
		at = -farOutside
	}
	if at = min(max(at, -farOutside), farOutside); a.Mode == ops.Nearest {
		return a.add(taps, math.RoundToEven(at), 1)
	}
	if a.Mode == ops.Linear || a.Outside != ops.PadEdge { // as in PyTorch, a cubic's taps are clamped, not its centre
		at = a.within(at)
	}
	left := math.Floor(at)
	if a.Mode == ops.Linear {
		return a.add(a.add(taps, left, 1-(at-left)), left+1, at-left)
	}
	for position := left - 1; position <= left+2; position++ {
		taps = a.add(taps, position, keys(math.Abs(position-at), -0.75))
	}
	return taps
}

func (a *gridAxis[T]) add(taps []tap[T], position, weight float64) []tap[T] {
	if position < 0 || position >= float64(a.size) {
		if a.Outside == ops.PadConstant {
			return taps
		}
		position = a.within(position)
	}
	return append(taps, tap[T]{int(position), T(weight)})
}

// within returns the coordinate that stands for one beyond the borders.
func (a *gridAxis[T]) within(at float64) float64 {
	span := a.high - a.low
	switch {
	case a.low <= at && at <= a.high || a.Outside == ops.PadConstant:
		return at
	case a.Outside == ops.PadEdge || span == 0:
		return min(max(at, 0), float64(a.size-1))
	}
	phase := math.Mod(math.Abs(at-a.low), 2*span)
	return a.low + min(phase, 2*span-phase)
}

// gridTaps returns the taps of a point: the products of those on each axis. Both buffers have room for them.
func gridTaps[T kernel.Float](axes []gridAxis[T], point []float64, taps, spare []tap[T]) []tap[T] {
	taps = append(taps[:0], tap[T]{0, 1})
	for i := range axes {
		var buffer [4]tap[T]
		along := axes[i].taps(buffer[:0], point[len(axes)-1-i])
		spare = spare[:0]
		for _, outer := range taps {
			for _, t := range along {
				spare = append(spare, tap[T]{outer.offset*axes[i].size + t.offset, outer.weight * t.weight})
			}
		}
		taps, spare = spare, taps
	}
	return taps
}

// batchTaps is how many taps stay in the first cache beside a plane.
const batchTaps = 1024

// sampleEach sets each sample to the weighted sum of the next so many taps.
func sampleEach[T kernel.Float](samples, plane []T, taps []tap[T], counts []int) {
	for i, count := range counts {
		if count == 4 { // weighted, for nearly all the points of a bilinear sampling
			t := (*[4]tap[T])(taps)
			samples[i] = 0 + T(t[0].weight*plane[t[0].offset]) + T(t[1].weight*plane[t[1].offset]) +
				T(t[2].weight*plane[t[2].offset]) + T(t[3].weight*plane[t[3].offset])
		} else {
			samples[i] = weighted(plane, taps[:count])
		}
		taps = taps[count:]
	}
}

func gridSample[T kernel.Float](n *step.Node, op ops.GridSample) (step.Step, error) {
	spatial, channels := n.In[0].Shape[2:], n.In[0].Shape[1]
	area, points := step.Count(spatial), step.Count(n.Out[0].Shape[2:])
	if area == 0 {
		return step.Step{}, fault.Invalid("the input %v has no elements to sample", n.In[0].Shape)
	}
	axes, most := make([]gridAxis[T], len(spatial)), 1
	for i, size := range spatial {
		if axes[i] = (gridAxis[T]{op, size, -0.5, float64(size) - 0.5}); op.AlignCorners {
			axes[i].low, axes[i].high = 0, float64(size-1)
		}
		most = min(most*map[ops.Interpolation]int{ops.Nearest: 1, ops.Linear: 2, ops.Cubic: 4}[op.Mode], 1<<48)
	}
	// The taps of a batch of points are found once, and then taken through one plane after another.
	batch := max(1, min(points, batchTaps/most))
	batches := (points + batch - 1) / batch
	images := n.In[0].Shape[0]
	s := step.Parallel(images*batches, cost(images, points, channels+16, most), func(f *step.Frame, lo, hi int) error {
		x, grid, y := step.As[T](f.In[0]), step.As[float64](f.In[1]), step.As[T](f.Out[0])
		taps, counts := step.As[tap[T]](f.Scratch), step.As[int](f.Scratch[(batch+2)*most*tapSize:])
		for item := lo; item < hi; item++ {
			image, first := item/batches, item%batches*batch
			counts, found := counts[:min(batch, points-first)], taps[2*most:2*most]
			for i := range counts {
				own := gridTaps(axes, grid[(image*points+first+i)*len(axes):], taps[:most], taps[most:])
				counts[i], found = len(own), append(found, own...)
			}
			for c := image * channels; c < (image+1)*channels; c++ {
				sampleEach(y[c*points+first:], x[c*area:][:area], found, counts)
			}
		}
		return nil
	})
	s.Scratch = (batch+2)*most*tapSize + batch*8
	return adapt(n, types{dtypeOf[T](), tensor.Float64}, types{dtypeOf[T]()}, s), nil
}

// A roiAxis is the samples of one region along one axis.
type roiAxis[T kernel.Float] struct {
	size, samples int // of the input, and in each bin
	start, bin    T
}

// maxSamples limits the samples along one axis of a bin.
const maxSamples = 1 << 12

func newRoiAxis[T kernel.Float](op ops.RoiAlign, start, end T, bins, size int) (roiAxis[T], error) {
	start, end = T(start*T(op.Scale)), T(end*T(op.Scale))
	if op.HalfPixel {
		start, end = start-0.5, end-0.5
	}
	length := end - start
	if !op.HalfPixel {
		length = max(length, 1)
	}
	bin, samples := length/T(bins), float64(op.Samples)
	if samples == 0 {
		samples = max(math.Ceil(float64(bin)), 0)
	}
	if samples > maxSamples || math.IsNaN(samples) {
		return roiAxis[T]{}, fault.Unsupported("a bin takes %g samples on one axis, past the limit of %d",
			samples, maxSamples)
	}
	return roiAxis[T]{size, int(samples), start, bin}, nil
}

// taps returns the two elements around a sample, or false if it lies outside the input.
func (a *roiAxis[T]) taps(bin, sample int) (low, high tap[T], ok bool) {
	at := a.start + T(T(bin)*a.bin) + (T(sample)+0.5)*a.bin/T(a.samples)
	if at < -1 || at > T(a.size) || isNaN(at) {
		return low, high, false
	}
	at = min(max(at, 0), T(a.size-1))
	left := min(int(at), a.size-1)
	return tap[T]{left, 1 - (at - T(left))}, tap[T]{min(left+1, a.size-1), at - T(left)}, true
}

// A roiSample is the four elements around a sample, or none if it lies outside the input.
type roiSample[T kernel.Float] struct {
	corners [4]tap[T]
	inside  bool
}

func sampleOf[T kernel.Float](rows, columns *roiAxis[T], row, column, i int) (s roiSample[T]) {
	top, bottom, inRows := rows.taps(row, i/columns.samples)
	left, right, inColumns := columns.taps(column, i%columns.samples)
	for j, corner := range [4][2]tap[T]{{top, left}, {top, right}, {bottom, left}, {bottom, right}} {
		y, x := corner[0], corner[1]
		s.corners[j] = tap[T]{y.offset*columns.size + x.offset, y.weight * x.weight}
	}
	s.inside = inRows && inColumns
	return s
}

// poolBin sets pooled to the average of a bin's samples in each plane or, as ONNX has it, to the largest weighted
// element of any.
func poolBin[T kernel.Float](pooled, planes []T, rows, columns *roiAxis[T], row, column int, largest bool) {
	clear(pooled)
	samples, area := rows.samples*columns.samples, rows.size*columns.size
	for i := range samples {
		s := sampleOf(rows, columns, row, column, i)
		for channel := range pooled {
			var a, b, c, d T
			if plane, at := planes[channel*area:], &s.corners; s.inside {
				a, b = T(at[0].weight*plane[at[0].offset]), T(at[1].weight*plane[at[1].offset])
				c, d = T(at[2].weight*plane[at[2].offset]), T(at[3].weight*plane[at[3].offset])
			}
			switch {
			case !largest:
				pooled[channel] += a + b + c + d
			case i == 0:
				pooled[channel] = max(a, b, c, d)
			default:
				pooled[channel] = max(pooled[channel], max(a, b, c, d))
			}
		}
	}
	for channel := 0; channel < len(pooled) && !largest; channel++ {
		pooled[channel] /= T(max(samples, 1))
	}
}

func roiAlign[T kernel.Float](n *step.Node, op ops.RoiAlign) (step.Step, error) {
	images, channels, height, width := n.In[0].Shape[0], n.In[0].Shape[1], n.In[0].Shape[2], n.In[0].Shape[3]
	if height*width == 0 {
		return step.Step{}, fault.Invalid("the input %v has no elements to sample", n.In[0].Shape)
	}
	const band = 32 // channels that share the work of finding the samples
	bins, bands := op.Height*op.Width, (channels+band-1)/band
	s := step.Parallel(n.Out[0].Shape[0]*bands, cost(n.Out[0].Len(), 20), func(f *step.Frame, lo, hi int) error {
		for i := lo; i < hi; i++ {
			region, first := i/bands, i%bands*band
			box, image := step.As[T](f.In[1])[region*4:], int(step.As[int64](f.In[2])[region])
			if image < 0 || image >= images {
				return fault.Invalid("batch index %d is out of range for size %d", image, images)
			}
			rows, err := newRoiAxis(op, box[1], box[3], op.Height, height)
			if err != nil {
				return err
			}
			columns, err := newRoiAxis(op, box[0], box[2], op.Width, width)
			if err != nil {
				return err
			}
			var room [band]T
			planes, pooled := step.As[T](f.In[0])[(image*channels+first)*height*width:], room[:min(band, channels-first)]
			y := step.As[T](f.Out[0])[(region*channels+first)*bins:]
			for bin := range bins {
				poolBin(pooled, planes, &rows, &columns, bin/op.Width, bin%op.Width, op.Max)
				for channel, value := range pooled {
					y[channel*bins+bin] = value
				}
			}
		}
		return nil
	})
	work := dtypeOf[T]()
	return adapt(n, types{work, work, tensor.Int64}, types{work}, s), nil
}
