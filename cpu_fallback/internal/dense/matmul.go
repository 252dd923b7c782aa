package dense

import (
	"fmt"
	"slices"

	"github.com/belay/belay/cpu_fallback/internal/step"
	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/internal/kernel"
	"github.com/belay/belay/internal/ops"
)

// A view finds a batch of matrices in memory, by distances in elements. An axis that broadcasts has 0.
type view struct {
	Batch       []int
	Row, Column int
}

// viewOf returns the view of a tensor with the given sizes and strides, broadcast to so many batch axes.
func viewOf(shape, strides []int, batchAxes int, transposed bool) view {
	all := make([]int, batchAxes+2)
	for i, size := range shape {
		if size > 1 {
			all[len(all)-len(shape)+i] = strides[i]
		}
	}
	v := view{all[:batchAxes], all[batchAxes], all[batchAxes+1]}
	if transposed {
		v.Row, v.Column = v.Column, v.Row
	}
	return v
}

func rowMajor(shape []int) []int {
	strides, stride := make([]int, len(shape)), 1
	for i, size := range slices.Backward(shape) {
		strides[i], stride = stride, stride*size
	}
	return strides
}

// hasNeighbours reports whether the elements of each row, or of each column, lie side by side.
func (v *view) hasNeighbours() bool { return v.Row <= 1 || v.Column <= 1 }

// offset returns where matrix i of a batch starts.
func (v *view) offset(batch []int, i int) int {
	offset := 0
	for axis := len(batch) - 1; i > 0; axis-- {
		offset, i = offset+i%batch[axis]*v.Batch[axis], i/batch[axis]
	}
	return offset
}

// distinct returns the sizes of the batch with 1 where v broadcasts, and a view that numbers those matrices.
func (v *view) distinct(batch []int) ([]int, view) {
	sizes := slices.Clone(batch)
	for i, stride := range v.Batch {
		if stride == 0 {
			sizes[i] = 1
		}
	}
	return sizes, viewOf(append(sizes[:len(sizes):len(sizes)], 1, 1), append(rowMajor(sizes), 0, 0), len(sizes), false)
}

// product (a, b, bias?, aZero?, bZero?, residual?) is a MatMul of static shapes, whose operands and result may
// have their axes in any order. A has neighbouring elements along one of its last two axes, and C along its last.
type product struct {
	Shape         []int // of the result, as it is stored
	Batch         []int
	M, K, N       int
	A, B, Bias, C view
	Reordered     bool // C is not row-major
	fusion
}

// productOf describes a node of ops.MatMul, if there are kernels for it.
func productOf(n *step.Node, op ops.MatMul) (product, bool) {
	a, b, c := n.In[operandX], n.In[operandWeights], n.Out[0]
	axes := len(c.Shape) - 2
	stored := func(o step.Operand, transposed bool) view {
		return viewOf(o.Shape, rowMajor(o.Shape), axes, transposed)
	}
	p := product{
		Shape: c.Shape, Batch: c.Shape[:axes], M: c.Shape[axes], N: c.Shape[axes+1], K: b.Shape[len(b.Shape)-2],
		A: stored(a, op.TransposeA), B: stored(b, op.TransposeB), Bias: stored(n.Input(operandBias), false),
		C: stored(c, false), fusion: fusion{Result: c.DType},
	}
	if op.TransposeB {
		p.K = b.Shape[len(b.Shape)-1]
	}
	bZero := n.Input(operandWeightZero)
	byColumn := bZero.Len() == p.N && stored(bZero, op.TransposeB).Column == 1
	return p, multiplies(a.DType) && p.K > 0 && p.K <= maxTaps && c.Len() > 0 &&
		n.Input(operandXZero).Len() == 1 && (bZero.Len() == 1 || byColumn)
}

func (product) Name() string { return "dense.MatMul" }

func (p product) Infer(*ir.Node) []ir.Fact {
	return ir.Facts(ir.TensorType(p.Result, ir.ShapeOf(p.Shape...)))
}

// taller returns the same product with trailing batch axes turned into rows, where they all meet the same B.
func (p product) taller() product {
	for last := len(p.Batch) - 1; last >= 0 && p.B.Batch[last] == 0; last-- {
		next := p
		for _, v := range []*view{&next.A, &next.Bias, &next.C} {
			if p.M == 1 {
				v.Row = v.Batch[last]
			} else if p.Batch[last] > 1 && v.Batch[last] != p.M*v.Row {
				return p
			}
			v.Batch = v.Batch[:last]
		}
		if !next.A.hasNeighbours() {
			return p
		}
		next.M, next.Batch, next.B.Batch = p.M*p.Batch[last], p.Batch[:last], p.B.Batch[:last]
		p = next
	}
	return p
}

// Limits of a tile of A.
const (
	maxDepth = 1024
	maxRows  = 6 * kernel.TileRows
	// maxPanels bounds the accumulators that wait while a tile of A is staged in several slices.
	maxPanels = 16
)

// A multiplier runs a product. It stages a tile of rows of A, a slice of k at a time, and takes each through
// some panels of B.
type multiplier struct {
	product
	arithmetic
	cut           panels
	rows, depth   int // of a tile
	tiles, shares int // of the rows and of the panels
	stagedRow     int // bytes
	offsets       []int32
	tables        [2]kernel.Taps // for a slice, and for the last
	accSize       int            // for each panel

	b, bias             derived
	bView, biasView     view // in bytes; bView.Column is the distance between panels
	bSlice, bApart      int  // bytes between slices of k, and between the strands of a panel
	inPlace, transposed bool // of B and of A
}

func (p product) Prepare(n *step.Node) (step.Step, error) {
	j := &job{Node: n}
	m := &multiplier{product: p.taller(), arithmetic: j.arithmetic(p.fusion), cut: panelsOf(p.N)}
	m.transposed = m.A.Column > 1
	m.staging.Pairs = m.factors == kernel.Pairs && !m.transposed
	m.depth = min(m.K, roundUp(evenly(m.K, maxDepth), block))
	parts := ceilDiv(n.Threads, step.Count(m.Batch)*m.cut.count) // with few panels, threads must share the rows
	m.rows = min(m.M, roundUp(evenly(m.M, min(maxRows, ceilDiv(m.M, parts))), kernel.TileRows/4))
	m.tiles = ceilDiv(m.M, m.rows)
	m.prepareB(j)
	m.prepareBias(j)
	stagedSize := m.prepareTables()

	tiles, waiting := step.Count(m.Batch)*m.tiles, 1
	m.shares = m.cut.shares(tiles, n.Threads)
	if m.depth < m.K {
		m.shares = roundUp(ceilDiv(m.cut.count, maxPanels), m.shares)
		waiting = ceilDiv(m.cut.count, m.shares)
	}
	m.accSize = accumulators(m.rows, m.cut.width)
	results := step.Count(m.Batch) * max(m.M, 4) * ceilDiv(m.N, block)
	j.add(tiles*m.shares, nanoseconds(results*m.K, results), stagedSize+waiting*m.accSize,
		func(f *step.Frame, lo, hi int) error {
			for item := lo; item < hi; item++ {
				m.multiply(f, f.Scratch[:stagedSize], f.Scratch[stagedSize:], item%tiles, item/tiles)
			}
			return nil
		})
	return j.step(), nil
}

// terms returns how many taps take so many elements of a row of A.
func (m *multiplier) terms(k int) int {
	if m.staging.Pairs {
		return ceilDiv(k, 2)
	}
	return k
}

// prepareB packs B into panels, slice by slice, unless it changes from run to run and can as well be read where it is.
func (m *multiplier) prepareB(j *job) {
	b, size := j.In[operandWeights], m.factors.Size()
	m.inPlace = b.Const == nil && b.DType.IsFloat() && m.B.Column == 1 && m.N%block == 0 &&
		m.B.Row*size*m.depth < maxStaged && (m.M <= kernel.TileRows/2 || m.B.Row*size*m.K <= farCache/2)
	if m.inPlace {
		m.bView = m.B.scaled(size)
		m.bView.Column, m.bSlice = m.cut.width*size, m.depth*m.bView.Row
		return
	}
	p := &packer{dtype: b.DType, factors: m.factors, stride: m.B.Column, adjacent: m.B.Row == 1}
	for k := 0; k < m.K; k++ {
		t := term{k * m.B.Row, absent}
		if m.staging.Pairs {
			if k++; k < m.K {
				t.second = k * m.B.Row
			}
		}
		p.terms = append(p.terms, t)
	}
	sizes, numbers := m.B.distinct(m.Batch)
	cuts, each := ceilDiv(m.K, m.depth), m.terms(m.depth)
	panelSize := each * m.cut.width * size
	m.bSlice, m.bApart = m.cut.count*panelSize, apart(panelSize, m.cut.width)
	m.bView = numbers.scaled(cuts * m.bSlice)
	m.bView.Row, m.bView.Column = rowWidth(m.cut.width)*size, panelSize
	m.b = j.derive(derivation{
		from: []int{operandWeights, operandWeightZero}, parts: step.Count(sizes) * cuts * m.cut.count, size: panelSize,
		form: fmt.Sprint("matrix", m.K, m.N, m.B.Row, m.B.Column, m.staging.Pairs, matrixForm(sizes, m.B)),
		fill: func(dst []byte, in [][]byte, part int) {
			first, columns := m.cut.at(part % m.cut.count)
			matrix, k := part/m.cut.count/cuts, part/m.cut.count%cuts*each
			slice := *p
			slice.terms = p.terms[k:min(k+each, len(p.terms))]
			slice.pack(dst, in, strip{m.B.offset(sizes, matrix) + first*m.B.Column, first, columns}, m.cut.width)
		},
	})
}

// matrixForm lists the sizes and strides of the batch axes along which a view does not broadcast.
func matrixForm(sizes []int, v view) (form []int) {
	for i, size := range sizes {
		if size > 1 {
			form = append(form, size, v.Batch[i])
		}
	}
	return form
}

func (v *view) scaled(by int) view {
	scaled := view{slices.Clone(v.Batch), v.Row * by, v.Column * by}
	for i := range scaled.Batch {
		scaled.Batch[i] *= by
	}
	return scaled
}

// prepareBias widens the bias, and broadcasts it along the columns alone.
func (m *multiplier) prepareBias(j *job) {
	sizes, numbers := m.Bias.distinct(m.Batch)
	rows := 1
	if m.Bias.Row > 0 {
		rows = m.M
	}
	m.biasView = numbers.scaled(rows * m.N * word)
	m.biasView.Row = min(rows-1, 1) * m.N * word
	form := fmt.Sprint(rows, m.N, m.Bias.Row, m.Bias.Column, matrixForm(sizes, m.Bias))
	m.bias = j.bias(m.Result, step.Count(sizes)*rows*m.N, form, func(i int) int {
		if i < m.N {
			return i * m.Bias.Column
		}
		return m.Bias.offset(sizes, i/m.N/rows) + i/m.N%rows*m.Bias.Row + i%m.N*m.Bias.Column
	})
}

// prepareTables lays out a staged tile, and returns its size.
func (m *multiplier) prepareTables() int {
	m.stagedRow = pitch(m.terms(m.depth) * word)
	rowStep, tapStep, size := m.stagedRow, word, m.rows*m.stagedRow
	if m.transposed {
		m.stagedRow = pitch(m.rows * word)
		rowStep, tapStep, size = word, m.stagedRow, m.depth*m.stagedRow
	}
	m.offsets = make([]int32, m.rows)
	for i := range m.offsets {
		m.offsets[i] = int32(i * rowStep)
	}
	for i, depth := range []int{m.depth, m.K % m.depth} {
		for k := range m.terms(depth) {
			m.tables[i].Add(k*tapStep, k*m.bView.Row)
		}
	}
	return size
}

// multiply computes one share of the panels for one tile of rows.
func (m *multiplier) multiply(f *step.Frame, staged, acc []byte, tile, share int) {
	matrix, row := tile/m.tiles, tile%m.tiles*m.rows
	rows := min(m.rows, m.M-row)
	lo, hi := share*m.cut.count/m.shares, (share+1)*m.cut.count/m.shares
	b := f.In[operandWeights]
	if !m.inPlace {
		b = m.b.in(f)
	}
	b = b[m.bView.offset(m.Batch, matrix):]
	slice := func(panel, k int) []byte { return b[panel*m.bView.Column+k/m.depth*m.bSlice:] }

	p := kernel.Product{
		Factors: m.factors, A: staged, Rows: m.offsets[:rows], Taps: &m.tables[0], Apart: m.bApart, Acc: acc,
	}
	for k := 0; k < m.K; k += m.depth {
		depth := min(m.depth, m.K-k)
		if depth < m.depth {
			p.Taps = &m.tables[1]
		}
		m.stage(f, staged, m.A.offset(m.Batch, matrix)+row*m.A.Row+k*m.A.Column, rows, depth)
		for panel := lo; panel < hi; panel++ {
			first, columns := m.cut.at(panel)
			p.B, p.Blocks, p.Resume, p.Ahead = slice(panel, k), ceilDiv(columns, block), k > 0, nil
			if m.depth < m.K {
				p.Acc = acc[(panel-lo)*m.accSize:]
			}
			switch {
			case m.inPlace:
			case panel+1 < hi:
				p.Ahead = slice(panel+1, k)[:m.bView.Column]
			case k+depth < m.K:
				p.Ahead = slice(lo, k+depth)[:m.bView.Column]
			}
			p.Run()
			if k+depth == m.K {
				m.store(f, &p, matrix, row, first, columns)
			}
		}
	}
}

func (m *multiplier) stage(f *step.Frame, dst []byte, offset, rows, depth int) {
	staging, size := m.staging, m.staging.From.Size()
	staging.Zero = m.xZero(f)
	src := f.In[operandX][offset*size:]
	if m.transposed {
		staging.Copy(strided(dst, m.stagedRow), strided(src, m.A.Column*size), depth, rows)
	} else {
		staging.Copy(strided(dst, m.stagedRow), strided(src, m.A.Row*size), rows, depth)
	}
}

func (m *multiplier) store(f *step.Frame, p *kernel.Product, matrix, row, column, columns int) {
	offset := (m.C.offset(m.Batch, matrix) + row*m.C.Row + column) * m.outSize
	residual := residualFrom(f, column*m.outSize)
	if !m.Repeat {
		residual = residualFrom(f, offset)
	}
	bias := m.bias.in(f)[m.biasView.offset(m.Batch, matrix)+row*m.biasView.Row+column*word:]
	m.epilogue.Finish(
		kernel.Grid{Data: f.Out[0][offset:], Row: m.C.Row * m.outSize, Block: block * m.outSize},
		kernel.Grid{Data: p.Acc, Row: p.Blocks * blockSize, Block: blockSize},
		kernel.Grid{Data: bias, Row: m.biasView.Row, Block: blockSize}, residual, len(p.Rows), columns)
}
