package dense

import (
	"slices"

	"github.com/belay/belay/internal/kernel"
)

// A span says how one axis of a tile is staged: as one or more runs of evenly spaced input positions.
// One run without gaps is the usual case. Several let a kernel see a stride as 1, or skip what a dilation skips.
type span struct {
	starts []int // of each run, for output 0
	skip   int   // input positions from one element of a run to the next
	pace   int   // elements from one output to the next
	run    []int // by tap: the run that it reads,
	index  []int // and the element, for output 0
	halo   int   // the largest index
}

// spanOf puts a tap in the first run that passes through it; with apart, each tap has a run of its own.
func spanOf(a *axis, skip int, apart bool) span {
	s := span{skip: skip, pace: a.stride / skip}
	least := slices.Min(append([]int{1 << 62}, a.offsets...))
	runs := map[int]int{}
	for _, offset := range a.offsets {
		start := least + (offset-least)%skip
		if apart {
			start = offset
		}
		if _, ok := runs[start]; !ok {
			runs[start], s.starts = len(s.starts), append(s.starts, start)
		}
		s.run, s.index = append(s.run, runs[start]), append(s.index, (offset-start)/skip)
		s.halo = max(s.halo, (offset-start)/skip)
	}
	return s
}

// bestSpan returns the span that stages the least for so many outputs. With unitPace, only a pace of 1 will do.
func bestSpan(a *axis, outputs int, unitPace bool) span {
	best := spanOf(a, a.stride, false)
	if whole := spanOf(a, 1, false); !unitPace && whole.size(outputs) <= best.size(outputs)*3/2 {
		best = whole
	}
	if best.size(outputs) > outputs*len(a.offsets) {
		return spanOf(a, a.stride, true)
	}
	return best
}

// extent returns the length of each run.
func (s *span) extent(outputs int) int { return (outputs-1)*s.pace + s.halo + 1 }

func (s *span) size(outputs int) int { return len(s.starts) * s.extent(outputs) }

// inside returns the elements of a run, n from start on, that lie in an input of the given size.
func (s *span) inside(start, n, size int) (lo, hi int) {
	if s.skip == 1 {
		lo = min(max(-start, 0), n)
		return lo, max(lo, min(size-start, n))
	}
	lo = min(ceilDiv(max(-start, 0), s.skip), n)
	return lo, max(lo, min(ceilDiv(max(size-start, 0), s.skip), n))
}

// A tile is a rectangle of outputs at one depth. It has whole rows, or else only one.
type tile struct{ z, y, x, rows, columns int }

func (t tile) pixels() int { return t.rows * t.columns }

// A stager copies what a tile reads into scratch memory, as [plane][run of each axis][row][column][lane].
// A plane is a channel, or a block of channels.
type stager struct {
	*geometry
	staging kernel.Staging
	padding uint32 // the bits of each word outside the input
	lanes   int    // channels in a plane
	planes  int
	planar  bool // a vector holds neighbouring outputs, rather than channels

	rows, columns                int // of the largest tile
	across, down                 int // tiles
	spans                        [maxSpatial]span
	pixelSize, rowSize, runSize  int
	planeSize                    int
	sourcePixel, sourcePlaneSize int
}

// A tile of fewPixels may outgrow the cache: its halves would lose more by each reading all the weights.
const fewPixels = 3 * kernel.TileRows

// fit chooses tiles of about so many pixels, or of more where the window's halo asks for it. It reports whether
// there is a size that will do.
func (s *stager) fit(pixels int) bool {
	h, w := &s.geometry[height], &s.geometry[width]
	s.pixelSize, s.sourcePixel = s.lanes*s.staging.Size(), s.lanes*s.staging.From.Size()
	s.sourcePlaneSize = s.inputs() * s.sourcePixel
	rows := max(pixels/w.out, 1, 2*spanOf(h, 1, false).halo/h.stride)
	columns := w.out
	if h.out == 1 || w.out > 8*pixels {
		rows, columns = 1, min(w.out, roundUp(evenly(w.out, pixels), s.columnUnit()))
	}
	for {
		rows = evenly(h.out, rows)
		size := s.measure(rows, columns)
		switch {
		case size > farCache && rows > 1 && rows*columns > fewPixels:
			rows = min(rows-1, max(rows/2, int(float64(rows)*farCache/size)))
		case size > farCache && rows == 1 && columns > 4*s.columnUnit():
			columns = roundUp(columns/2, s.columnUnit())
		default:
			s.across, s.down = ceilDiv(w.out, columns), ceilDiv(h.out, rows)
			return size <= maxStaged
		}
	}
}

// columnUnit is a number of columns that kernels take with none left over.
func (s *stager) columnUnit() int {
	if s.planar {
		return kernel.Panel
	}
	return kernel.TileRows
}

// measure lays out tiles of a size, and returns their bytes as a float, which cannot overflow.
func (s *stager) measure(rows, columns int) float64 {
	g := s.geometry
	s.rows, s.columns = rows, columns
	s.spans = [maxSpatial]span{
		spanOf(&g[depth], 1, true), bestSpan(&g[height], rows, false), bestSpan(&g[width], columns, s.planar),
	}
	d, h, w := &s.spans[depth], &s.spans[height], &s.spans[width]
	s.rowSize = w.extent(columns) * s.pixelSize
	s.runSize = h.extent(rows) * s.rowSize
	s.planeSize = pitch(len(d.starts) * len(h.starts) * len(w.starts) * s.runSize)
	return float64(s.planes*s.pixelSize) * float64(d.size(1)) * float64(h.size(rows)) * float64(w.size(columns))
}

// size returns the bytes of a staged tile, with room for a vector that starts at its last element.
func (s *stager) size() int { return s.planes*s.planeSize + blockSize }

func (s *stager) tiles() int { return s.geometry[depth].out * s.down * s.across }

func (s *stager) tile(i int) tile {
	x, y := i%s.across*s.columns, i/s.across%s.down*s.rows
	return tile{
		z: i / (s.across * s.down), y: y, x: x,
		rows: min(s.rows, s.geometry[height].out-y), columns: min(s.columns, s.geometry[width].out-x),
	}
}

// tapOffsets returns where in a staged plane the tile's first output reads each tap, in row-major order.
func (s *stager) tapOffsets() []int {
	offsets, runSize := []int{0}, s.runSize*len(s.spans[height].starts)*len(s.spans[width].starts)
	for i, elementSize := range [maxSpatial]int{0, s.rowSize, s.pixelSize} {
		sp := &s.spans[i]
		if i > depth {
			runSize /= max(len(sp.starts), 1)
		}
		own := make([]int, len(sp.run))
		for t := range own {
			own[t] = sp.run[t]*runSize + sp.index[t]*elementSize
		}
		offsets = outer(offsets, own, func(a, b int) int { return a + b })
	}
	return offsets
}

// rowPace returns the bytes from one row of outputs to the next.
func (s *stager) rowPace() int { return s.spans[height].pace * s.rowSize }

// outputOffsets returns how far each output of a tile reads from the first. Along a row it takes one in every.
func (s *stager) outputOffsets(every int) []int32 {
	offsets := make([]int32, 0, s.rows*ceilDiv(s.columns, every))
	for y := range s.rows {
		for x := 0; x < s.columns; x += every {
			offsets = append(offsets, int32(y*s.rowPace()+x*s.spans[width].pace*s.pixelSize))
		}
	}
	return offsets
}

// A patch is the same rectangle of one run in every plane.
type patch struct {
	rows, columns            int
	top, bottom, left, right int // the part that lies inside the input
}

// stage copies a tile of the planes that start at src. An integer has zero taken from it.
func (s *stager) stage(dst, src []byte, t tile, zero int32) {
	g, h, w := s.geometry, &s.spans[height], &s.spans[width]
	staging := s.staging
	staging.Zero = zero
	p := patch{rows: h.extent(t.rows), columns: w.extent(t.columns)}
	for _, z := range s.spans[depth].starts {
		z += t.z * g[depth].stride
		for _, y := range h.starts {
			y += t.y * g[height].stride
			for _, x := range w.starts {
				x += t.x * g[width].stride
				p.top, p.bottom = h.inside(y, p.rows, g[height].in)
				p.left, p.right = w.inside(x, p.columns, g[width].in)
				if z < 0 || z >= g[depth].in || p.top == p.bottom || p.left == p.right {
					p.top, p.bottom = p.rows, p.rows
				} else {
					first := (z*g[height].in+y+p.top*h.skip)*g[width].in + x + p.left*w.skip
					s.copyPatch(dst[p.top*s.rowSize+p.left*s.pixelSize:], src[first*s.sourcePixel:], &p, staging)
				}
				s.padPatch(dst, &p)
				dst = dst[s.runSize:]
			}
		}
	}
}

func (s *stager) copyPatch(dst, src []byte, p *patch, staging kernel.Staging) {
	rows, columns, skip := p.bottom-p.top, p.right-p.left, s.spans[width].skip
	sourceRow := s.spans[height].skip * s.geometry[width].in * s.sourcePixel
	if rows == 1 && skip == 1 {
		staging.Copy(strided(dst, s.planeSize), strided(src, s.sourcePlaneSize), s.planes, columns*s.lanes)
		return
	}
	for plane := range s.planes {
		to, from := dst[plane*s.planeSize:], src[plane*s.sourcePlaneSize:]
		if skip == 1 {
			staging.Copy(strided(to, s.rowSize), strided(from, sourceRow), rows, columns*s.lanes)
			continue
		}
		for y := range rows {
			staging.Copy(
				strided(to[y*s.rowSize:], s.pixelSize), strided(from[y*sourceRow:], skip*s.sourcePixel), columns, s.lanes)
		}
	}
}

func (s *stager) padPatch(dst []byte, p *patch) {
	fill := func(top, bottom, left, right int) {
		if top == bottom || left == right {
			return
		}
		corner, words := dst[top*s.rowSize+left*s.pixelSize:], (right-left)*s.pixelSize/word
		if bottom-top < s.planes {
			for y := range bottom - top {
				kernel.FillRows(strided(corner[y*s.rowSize:], s.planeSize), s.planes, words, s.padding)
			}
			return
		}
		for plane := range s.planes {
			kernel.FillRows(strided(corner[plane*s.planeSize:], s.rowSize), bottom-top, words, s.padding)
		}
	}
	fill(0, p.top, 0, p.columns)
	fill(p.top, p.bottom, 0, p.left)
	fill(p.top, p.bottom, p.right, p.columns)
	fill(p.bottom, p.rows, 0, p.columns)
}

func strided(data []byte, stride int) kernel.Strided {
	return kernel.Strided{Data: data, Stride: stride}
}
