package dense

import (
	"github.com/belay/belay/cpu_fallback/internal/step"
	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/internal/kernel"
)

// relayout (x) takes an image from the plain layout to the blocked one, or back.
type relayout struct {
	Image     image
	ToBlocked bool
	// ChannelsLast says that the plain side is [batch, spatial..., channels].
	ChannelsLast bool
}

func (r relayout) Name() string {
	if r.ToBlocked {
		return "dense.Block"
	}
	return "dense.Unblock"
}

func (r relayout) Infer(n *ir.Node) []ir.Fact {
	shape := r.Image.stored(r.ToBlocked)
	if r.ChannelsLast && !r.ToBlocked {
		shape = append(append([]int{shape[0]}, r.Image.spatial()...), shape[1])
	}
	return ir.Facts(ir.TensorType(n.Inputs[0].DType, ir.ShapeOf(shape...)))
}

func (r relayout) Prepare(n *step.Node) (step.Step, error) {
	m := r.Image
	whole := m.channels()%block == 0
	if m.pixels() == 1 && (whole || m[0] == 1 && !r.ToBlocked) || r.ChannelsLast && m.channels() == block {
		return step.Step{View: true}, nil
	}
	switch n.In[0].DType.Size() {
	case 1:
		return relayoutStep[uint8](r), nil
	case 2:
		return relayoutStep[uint16](r), nil
	case 4:
		return relayoutStep[uint32](r), nil
	}
	return relayoutStep[uint64](r), nil
}

func relayoutStep[T any](r relayout) step.Step {
	const piece = 256 // pixels
	channels, blocks, pixels := r.Image.channels(), r.Image.blocks(), r.Image.pixels()
	pieces := ceilDiv(pixels, piece)
	items := r.Image[0] * pieces * blocks
	return step.Parallel(items, r.Image[0]*blocks*pixels*2, func(f *step.Frame, lo, hi int) error {
		plain, blocked := step.As[T](f.Out[0]), step.As[T](f.In[0])
		if r.ToBlocked {
			plain, blocked = blocked, plain
		}
		for item := lo; item < hi; item++ {
			image, pixel, channel := item/blocks/pieces, item/blocks%pieces*piece, item%blocks*block
			n, lanes := min(piece, pixels-pixel), min(block, channels-channel)
			vectors := blocked[((image*blocks+item%blocks)*pixels+pixel)*block:][:n*block]
			if r.ToBlocked && lanes < block {
				clear(vectors) // stale bits could be subnormal, which some CPUs are slow on
			}
			planes, rows := plain[(image*channels+channel)*pixels+pixel:], plain[(image*pixels+pixel)*channels+channel:]
			switch {
			case r.ChannelsLast && r.ToBlocked:
				copyRows(vectors, block, rows, channels, n, lanes)
			case r.ChannelsLast:
				copyRows(rows, channels, vectors, block, n, lanes)
			case r.ToBlocked:
				kernel.Transpose(vectors, block, planes, pixels, lanes, n)
			default:
				kernel.Transpose(planes, pixels, vectors, block, n, lanes)
			}
		}
		return nil
	})
}

func copyRows[T any](dst []T, dstStride int, src []T, srcStride, rows, n int) {
	for i := range rows {
		copy(dst[i*dstStride:][:n], src[i*srcStride:])
	}
}
