package dense

import (
	"slices"

	"github.com/belay/belay/cpu_fallback/internal/step"
	"github.com/belay/belay/internal/kernel"
	"github.com/belay/belay/tensor"
)

// A term is the elements of the weights that one tap multiplies, as offsets within a column.
// Only Pairs have a second, and only where the first operand is staged in pairs.
type term struct{ first, second int }

const absent = -1

// A packer copies weights into the order in which a kernel reads them: as rows, one for each tap.
type packer struct {
	dtype    tensor.DType
	factors  kernel.Factors
	terms    []term
	stride   int  // elements from one column of the weights to the next
	adjacent bool // each term follows the one before in memory
}

// A strip is neighbouring columns of the weights.
type strip struct {
	offset  int // of the first column's first element
	column  int // the number of the first column, which selects its zero point
	columns int
}

// rowWidth returns the columns in a row of a packed panel. If they are fewer than the panel's, it is several strands.
func rowWidth(panel int) int {
	if kernel.Stranded() {
		return min(panel, block)
	}
	return panel
}

// apart returns kernel.Product.Apart for a packed panel of so many bytes and columns.
func apart(size, panel int) int {
	if strands := panel / rowWidth(panel); strands > 1 {
		return size / strands
	}
	return 0
}

// pack fills dst, which has room for width columns. Those beyond the strip are zero.
func (p *packer) pack(dst []byte, in [][]byte, s strip, width int) {
	each := rowWidth(width)
	size, used := len(dst)*each/width, len(p.terms)*each*p.factors.Size()
	for first := 0; first < s.columns; first += each {
		strand := strip{s.offset + first*p.stride, s.column + first, min(each, s.columns-first)}
		p.packStrand(dst[first/each*size:][:used], in, strand, each)
	}
}

func (p *packer) packStrand(dst []byte, in [][]byte, s strip, width int) {
	if s.columns < width {
		clear(dst)
	}
	src := in[operandWeights][s.offset*p.dtype.Size():]
	switch zeros := operand(in, operandWeightZero); {
	case p.dtype == tensor.Uint8:
		packPairs(step.As[uint32](dst), src, zeros, p, s, width)
	case p.dtype == tensor.Int8:
		packPairs(step.As[uint32](dst), step.As[int8](src), step.As[int8](zeros), p, s, width)
	case p.factors == kernel.Halves:
		gather(step.As[uint16](dst), step.As[uint16](src), p, s.columns, width)
	case p.dtype == tensor.Float32:
		gather(step.As[uint32](dst), step.As[uint32](src), p, s.columns, width)
	default:
		// The halves go to the upper half of dst, where widening them in order never overtakes the reading.
		halves := step.As[uint16](dst[len(dst)/2:])
		gather(halves, step.As[uint16](src), p, s.columns, width)
		kernel.WidenHalf(step.As[float32](dst), halves)
	}
}

func gather[T uint16 | uint32](dst, src []T, p *packer, columns, width int) {
	switch terms := p.terms; {
	case p.stride == 1 && columns == block:
		for k, t := range terms {
			*(*[block]T)(dst[k*width:]) = [block]T(src[t.first:])
		}
	case p.stride == 1:
		for k, t := range terms {
			copy(dst[k*width:][:columns], src[t.first:])
		}
	case p.adjacent && len(terms) > 0:
		kernel.Transpose(dst, width, src[terms[0].first:], p.stride, columns, len(terms))
	default:
		for some := range slices.Chunk(terms, 256) { // whose rows stay in the cache
			for j := range columns {
				to, from := dst[j:], src[j*p.stride:]
				for k, t := range some {
					to[k*width] = from[t.first]
				}
			}
			dst = dst[len(some)*width:]
		}
	}
}

// packPairs gives each term a word, of two 16-bit differences from the column's zero point.
func packPairs[T int8 | uint8](dst []uint32, src, zeroPoints []T, p *packer, s strip, width int) {
	var room [kernel.Panel]int32
	zeros := room[:s.columns]
	for j := range min(s.columns, len(zeroPoints)*s.columns) {
		zeros[j] = int32(zeroPoints[(s.column+j)%len(zeroPoints)])
	}
	pair := func(first, second T, zero int32) uint32 {
		return uint32(uint16(int32(first)-zero)) | uint32(int32(second)-zero)<<16
	}
	for k, t := range p.terms {
		row, first := dst[k*width:][:len(zeros)], src[t.first:]
		switch {
		case t.second == absent:
			for j, zero := range zeros {
				row[j] = pair(first[j*p.stride], T(zero), zero)
			}
		case p.stride == 1:
			first, second := first[:len(zeros)], src[t.second:][:len(zeros)]
			for j, zero := range zeros {
				row[j] = pair(first[j], second[j], zero)
			}
		default:
			second, stride := src[t.second:], p.stride
			for j, zero := range zeros {
				row[j] = pair(first[j*stride], second[j*stride], zero)
			}
		}
	}
}

// panels is how columns are cut into the panels of a kernel.Product.
type panels struct{ columns, width, count int }

func panelsOf(columns int) panels {
	width := evenly(ceilDiv(columns, block), kernel.Panel/block) * block
	return panels{columns, width, ceilDiv(columns, width)}
}

// at returns the first column of panel i, and how many it has.
func (p panels) at(i int) (first, columns int) { return i * p.width, min(p.width, p.columns-i*p.width) }

// shares returns into how many parts to cut the panels of each of so many tiles, so that all threads have work.
func (p panels) shares(tiles, threads int) int {
	if threads == 1 || tiles >= 8*threads || tiles%threads == 0 && p.count < 2*tiles {
		return 1
	}
	return min(p.count, threads)
}
