package plan

import (
	"cmp"
	"slices"

	"github.com/belay/belay/cpu_fallback/internal/step"
)

// A buffer is a run of bytes that holds one value, or several as its parts or in turn.
type buffer struct {
	size        int
	first, last int // the nodes between which it is in use

	cell     int
	offset   int     // in the cell or, if it has one, in the parent
	parent   *buffer // the joined buffer that it has become part of
	constant []byte
	writable bool
}

// A place is a part of a buffer.
type place struct {
	*buffer
	at, length int
}

// root returns the same bytes as a part of the outermost buffer.
func (p place) root() place {
	for p.parent != nil {
		// Halving the path keeps long chains of joins close to linear.
		if up := p.parent; up.parent != nil {
			p.offset += up.offset
			p.parent = up.parent
		}
		p = place{p.parent, p.at + p.offset, p.length}
	}
	return p
}

func (p place) whole() bool { return p.length == p.size }

func (p place) span() span {
	if p.buffer == nil {
		return span{cell: noCell}
	}
	p = p.root()
	lo := p.offset + p.at
	if p.cell == noCell {
		return span{cell: noCell, constant: p.constant[lo : lo+p.length : lo+p.length]}
	}
	return span{cell: p.cell, lo: lo, hi: lo + p.length}
}

// pack gives each buffer an offset, such that those in use at once do not overlap, and returns the bytes
// that they need. It stops at the first buffer that would end past limit, and returns that too.
func pack(buffers []*buffer, limit int) (size int, past *buffer) {
	slices.SortStableFunc(buffers, func(a, b *buffer) int { return cmp.Compare(a.first, b.first) })
	ending := slices.Clone(buffers)
	slices.SortStableFunc(ending, func(a, b *buffer) int { return cmp.Compare(a.last, b.last) })
	var space freeSpace
	for _, b := range buffers {
		for ; ending[0].last < b.first; ending = ending[1:] {
			space.release(gap{ending[0].offset, step.RoundUp(ending[0].size)})
		}
		if b.offset = space.take(step.RoundUp(b.size)); space.end > limit {
			return space.end, b
		}
	}
	return space.end, nil
}

type gap struct{ offset, size int }

// freeSpace is the gaps in an arena that grows at its end.
type freeSpace struct {
	gaps []gap // in order, and never adjacent
	end  int
}

// maxSearch bounds the gaps that are tried for one buffer, which keeps planning linear for wide graphs.
const maxSearch = 64

// take returns the offset of size bytes, from the smallest gap that has room or else from the end.
func (s *freeSpace) take(size int) int {
	best, last := -1, len(s.gaps)-1
	for i := max(0, len(s.gaps)-maxSearch); i <= last; i++ {
		if s.gaps[i].size >= size && (best < 0 || s.gaps[i].size < s.gaps[best].size) {
			best = i
		}
	}
	if best < 0 {
		if last >= 0 && s.gaps[last].offset+s.gaps[last].size == s.end {
			s.end, s.gaps = s.gaps[last].offset, s.gaps[:last]
		}
		s.end += size
		return s.end - size
	}
	found := s.gaps[best]
	if s.gaps[best] = (gap{found.offset + size, found.size - size}); found.size == size {
		s.gaps = slices.Delete(s.gaps, best, best+1)
	}
	return found.offset
}

func (s *freeSpace) release(g gap) {
	lo, _ := slices.BinarySearchFunc(s.gaps, g.offset, func(g gap, offset int) int { return g.offset - offset })
	hi := lo
	if hi < len(s.gaps) && s.gaps[hi].offset == g.offset+g.size {
		g.size += s.gaps[hi].size
		hi++
	}
	if lo > 0 && s.gaps[lo-1].offset+s.gaps[lo-1].size == g.offset {
		lo--
		g = gap{s.gaps[lo].offset, s.gaps[lo].size + g.size}
	}
	s.gaps = slices.Replace(s.gaps, lo, hi, g)
}
