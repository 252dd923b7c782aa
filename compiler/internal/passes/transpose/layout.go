package transpose

import (
	"slices"
	"strings"

	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/internal/lists"
)

// layout is a permutation, one byte an axis. A tensor in layout l is its Transpose with perm l.
type layout string

var ascending = func() layout {
	axes := make([]byte, ir.MaxRank)
	for i := range axes {
		axes[i] = byte(i)
	}
	return layout(axes)
}()

func identity(rank int) layout { return ascending[:rank] }

func layoutOf(perm []int) layout {
	axes := make([]byte, len(perm))
	for i, axis := range perm {
		axes[i] = byte(axis)
	}
	return layout(axes)
}

func (l layout) perm() []int { return arrange(l, lists.Range(0, len(l))) }

func (l layout) isIdentity() bool { return l == identity(len(l)) }

// arrange returns a list that has one item for each axis, in the order of l.
func arrange[T any](l layout, items []T) []T {
	arranged := make([]T, len(l))
	for i := range arranged {
		arranged[i] = items[l[i]]
	}
	return arranged
}

// then returns the layout that results from transposing by l, and then by next.
func (l layout) then(next layout) layout {
	switch {
	case next.isIdentity():
		return l
	case l.isIdentity():
		return next
	}
	return layout(arrange(next, []byte(l)))
}

// to returns the permutation that takes a tensor from layout l to layout m.
func (l layout) to(m layout) layout { return l.inverse().then(m) }

func (l layout) inverse() layout {
	if l.isIdentity() {
		return l
	}
	axes := make([]byte, len(l))
	for i := range axes {
		axes[l[i]] = byte(i)
	}
	return layout(axes)
}

// place returns where an axis is in layout l.
func (l layout) place(axis int) int { return strings.IndexByte(string(l), byte(axis)) }

// only returns the layout that l gives to a tensor which has just some of the axes.
func (l layout) only(has func(axis int) bool) layout {
	var kept []int
	for i := range len(l) {
		if has(int(l[i])) {
			kept = append(kept, int(l[i]))
		}
	}
	sorted := slices.Sorted(slices.Values(kept))
	for i, axis := range kept {
		kept[i] = slices.Index(sorted, axis)
	}
	return layoutOf(kept)
}

// carry returns a layout of another rank, in which the axes to are in the order that l gives to the axes from.
// The rest keep their places.
func (l layout) carry(from, to []int, rank int) layout {
	perm := lists.Range(0, rank)
	for i, axis := range arrange(l.only(func(axis int) bool { return slices.Contains(from, axis) }), to) {
		perm[to[i]] = axis
	}
	return layoutOf(perm)
}

// isReshape reports whether going from layout l to m moves only axes of size 1, and so no element.
func isReshape(shape ir.Shape, l, m layout) bool {
	next := 0
	for i := range len(l) {
		if shape[l[i]].Is(1) {
			continue
		}
		for shape[m[next]].Is(1) {
			next++
		}
		if l[i] != m[next] {
			return false
		}
		next++
	}
	return true
}

// swapLast returns the layout that exchanges the last two axes.
func swapLast(rank int) layout {
	return identity(rank-2) + ascending[rank-1:rank] + ascending[rank-2:rank-1]
}
