package dense

import (
	"github.com/belay/belay/cpu_fallback/internal/step"
	"github.com/belay/belay/internal/kernel"
)

// accumulators returns the bytes that a kernel needs for so many rows of so many columns.
func accumulators(rows, columns int) int { return (rows + kernel.SpareRows) * columns * word }

// A run is some of a tile's outputs, in row-major order.
type run struct {
	tile
	first, count int
}

// storeBlocked finishes a run of outputs for some blocks of channels. Plane counts those of the whole result.
func (s *sweep) storeBlocked(f *step.Frame, acc []byte, r run, plane, blocks int) {
	g, pixelSize := s.geometry, block*s.arithmetic.outSize
	bias := kernel.Grid{Data: s.bias.in(f)[plane%s.Out.blocks()*blockSize:], Row: blockSize}
	contiguous := g[height].step == 1 && g[width].step == 1
	for r.count > 0 {
		y, x, n := r.first/r.columns, r.first%r.columns, r.count
		if !contiguous {
			n = min(n, r.columns-x)
		}
		offset := (plane*g.stored() + g.position(r.z, r.y+y, r.x+x)) * pixelSize
		s.arithmetic.epilogue.Finish(
			kernel.Grid{Data: f.Out[0][offset:], Row: g.stored() * pixelSize, Block: g[width].step * pixelSize},
			kernel.Grid{Data: acc, Row: blockSize, Block: blocks * blockSize}, bias, residualFrom(f, offset), blocks, n*block)
		acc, r.first, r.count = acc[n*blocks*blockSize:], r.first+n, r.count-n
	}
}

// addAcrossOutputs adds a product whose rows are pixels, and whose columns are output channels.
func (s *sweep) addAcrossOutputs(j *job) {
	cut, factors := panelsOf(s.convolution.outputs()), s.arithmetic.factors
	terms := s.convolution.inputs() * s.taps()
	weightSize := terms * cut.count * cut.width * factors.Size()
	if factors == kernel.Halves && 2*weightSize <= farCache/2 && s.geometry.outputs() >= kernel.TileRows {
		factors = kernel.Floats // they stay in the cache, and need not be widened again and again
	}
	chunk := nearCache / (cut.width * word) / kernel.TileRows * kernel.TileRows
	pixels := min(chunk, max(4*kernel.TileRows, nearCache/(s.planes*s.lanes*word)))
	if weightSize > farCache/2 {
		pixels = 4 * chunk // each tile reads all the weights from afar
	}
	s.fit(pixels)
	s.offsets = s.outputOffsets(1)
	s.eachTap(func(offset, k int) { s.table.Add(offset, k*rowWidth(cut.width)*factors.Size()) })
	p := s.packer(j.In[operandWeights].DType, factors)
	s.packWeights(j, p, s.Groups*cut.count, cut.width, func(part int) strip {
		first, columns := cut.at(part % cut.count)
		return s.strip(p, part/cut.count, first, columns)
	})

	tiles := s.In[0] * s.Groups * s.tiles()
	shares := cut.shares(tiles, j.Threads)
	results := s.In[0] * s.Out.blocks() * s.geometry.outputs()
	accSize := accumulators(chunk, cut.width)
	body := func(f *step.Frame, lo, hi int) error {
		acc, staged := f.Scratch[:accSize], f.Scratch[accSize:]
		product := kernel.Product{Factors: factors, A: staged, Taps: &s.table, Acc: acc}
		for item := lo; item < hi; item++ {
			share, i := item/tiles, item%tiles
			image, group, t := i/s.tiles()/s.Groups, i/s.tiles()%s.Groups, s.tile(i%s.tiles())
			s.stageGroup(f, staged, image, group, t)
			for panel := share * cut.count / shares; panel < (share+1)*cut.count/shares; panel++ {
				first, columns := cut.at(panel)
				product.Blocks = ceilDiv(columns, block)
				plane := image*s.Out.blocks() + (group*cut.columns+first)/block
				s.multiplyPanel(f, &product, t, chunk, group*cut.count+panel, cut.width, plane)
			}
		}
		return nil
	}
	j.add(tiles*shares, nanoseconds(results*s.table.Len(), results), accSize+s.size(), body)
}

// multiplyPanel computes a tile for one panel of the weights, chunk pixels at a time, and meanwhile fetches the next.
func (s *sweep) multiplyPanel(f *step.Frame, p *kernel.Product, t tile, chunk, panel, columns, plane int) {
	weights, size := s.weights.in(f), s.table.Len()*columns*p.Factors.Size()
	p.B, p.Apart = weights[panel*size:], apart(size, columns)
	next := p.B[size:min(2*size, len(p.B))]
	for first := 0; first < t.pixels(); first += chunk {
		end := min(first+chunk, t.pixels())
		p.Rows, p.Ahead = s.offsets[first:end], next[len(next)*first/t.pixels():len(next)*end/t.pixels()]
		p.Run()
		s.storeBlocked(f, p.Acc, run{t, first, end - first}, plane, p.Blocks)
	}
}

// windowChunk is how many vectors a kernel.Window computes at a time.
const windowChunk = 4 * kernel.TileRows

// windowPixels returns how many outputs a tile of one plane should have.
func windowPixels(g *geometry, pixelSize int) int {
	return max(kernel.TileRows, nearCache/pixelSize/(min(g[height].stride, 2)*min(g[width].stride, 2)))
}

// addAcrossGroups adds a depthwise convolution.
func (s *sweep) addAcrossGroups(j *job) {
	combine, factors := kernel.FloatProducts, kernel.Floats
	if s.arithmetic.factors == kernel.Pairs {
		combine, factors = kernel.PairProducts, kernel.Pairs
	}
	s.fit(windowPixels(s.geometry, blockSize))
	s.offsets = s.outputOffsets(1)
	s.eachTap(func(offset, k int) { s.table.Add(offset, k*blockSize) })
	p, blocks := s.packer(j.In[operandWeights].DType, factors), s.Out.blocks()
	s.packWeights(j, p, blocks, block, func(part int) strip {
		return s.strip(p, part*block, 0, min(block, s.Groups-part*block))
	})

	results, accSize := s.In[0]*blocks*s.geometry.outputs(), accumulators(windowChunk, block)
	body := func(f *step.Frame, lo, hi int) error {
		window := kernel.Window{Combine: combine, A: f.Scratch[accSize:], Taps: &s.table, Acc: f.Scratch[:accSize]}
		for item := lo; item < hi; item++ {
			plane, t := item/s.tiles(), s.tile(item%s.tiles())
			s.stageGroup(f, window.A, plane/blocks, plane%blocks, t)
			window.B = s.weights.in(f)[plane%blocks*s.table.Len()*blockSize:]
			for first := 0; first < t.pixels(); first += windowChunk {
				window.Rows = s.offsets[first:min(first+windowChunk, t.pixels())]
				window.Run()
				s.storeBlocked(f, window.Acc, run{t, first, len(window.Rows)}, plane, 1)
			}
		}
		return nil
	}
	j.add(s.In[0]*blocks*s.tiles(), nanoseconds(results*s.table.Len(), 2*results), accSize+s.size(), body)
}

// addAcrossPixels adds a product whose rows are output channels, and whose columns are neighbouring pixels.
func (s *sweep) addAcrossPixels(j *job) {
	factors, outputs := kernel.Floats, s.convolution.outputs()
	if s.arithmetic.factors == kernel.Pairs {
		factors = kernel.Pairs
	}
	s.fit(max(4*kernel.Panel, windowPixels(s.geometry, s.planes*word)))
	s.eachTap(func(offset, k int) { s.table.Add(k*word, offset) })
	p, rowSize := s.packer(j.In[operandWeights].DType, factors), s.table.Len()*word
	s.packWeights(j, p, s.Out.channels(), 1, func(part int) strip { return s.strip(p, part/outputs, part%outputs, 1) })
	for i := range min(outputs, kernel.TileRows) {
		s.offsets = append(s.offsets, int32(i*rowSize))
	}

	results := s.In[0] * s.Out.channels() * s.geometry.outputs() / min(block, s.geometry[width].out)
	accSize := accumulators(kernel.TileRows, kernel.Panel)
	body := func(f *step.Frame, lo, hi int) error {
		product, staged := kernel.Product{Factors: factors, Taps: &s.table, Acc: f.Scratch[:accSize]}, f.Scratch[accSize:]
		for item := lo; item < hi; item++ {
			image, group, t := item/s.tiles()/s.Groups, item/s.tiles()%s.Groups, s.tile(item%s.tiles())
			s.stageGroup(f, staged, image, group, t)
			for first := 0; first < outputs; first += kernel.TileRows {
				channel := group*outputs + first
				product.A, product.Rows = s.weights.in(f)[channel*rowSize:], s.offsets[:min(outputs-first, kernel.TileRows)]
				s.multiplyRows(f, &product, staged, t, image, channel)
			}
		}
		return nil
	}
	j.add(s.In[0]*s.Groups*s.tiles(), nanoseconds(results*s.table.Len(), results), accSize+s.size(), body)
}

// multiplyRows computes a tile of the channels from the given one on, a panel of pixels at a time.
func (s *sweep) multiplyRows(f *step.Frame, p *kernel.Product, staged []byte, t tile, image, channel int) {
	g, size, cut := s.geometry, s.arithmetic.outSize, panelsOf(t.columns)
	planeSize, bias := g.stored()*size, s.bias.in(f)[channel*blockSize:]
	for y := range t.rows {
		for panel := range cut.count {
			x, n := cut.at(panel)
			p.Blocks = ceilDiv(n, block)
			if s.table.Len() > 0 {
				p.B = staged[y*s.rowPace()+x*word:]
			}
			p.Run()
			offset := (image*s.Out.channels()+channel)*planeSize + g.position(t.z, t.y+y, t.x+x)*size
			if g[width].step == 1 {
				s.arithmetic.epilogue.Finish(kernel.Grid{Data: f.Out[0][offset:], Row: planeSize, Block: block * size},
					kernel.Grid{Data: p.Acc, Row: p.Blocks * blockSize, Block: blockSize},
					kernel.Grid{Data: bias, Row: blockSize}, residualFrom(f, offset), len(p.Rows), n)
				continue
			}
			for i := range p.Rows { // to the epilogue, each pixel is a row
				s.arithmetic.epilogue.Finish(kernel.Grid{Data: f.Out[0][offset+i*planeSize:], Row: g[width].step * size},
					kernel.Grid{Data: p.Acc[i*p.Blocks*blockSize:], Row: word},
					kernel.Grid{Data: bias[i*blockSize:]}, residualFrom(f, offset+i*planeSize), n, 1)
			}
		}
	}
}
