package transpose

import (
	"math/bits"
)

// smallRegion is the number of sites up to which ties are broken. In a larger region all costs are 0 or 1,
// which keeps the search for a cut near to linear.
const smallRegion = 512

// transposeCost outweighs all that breaks ties.
const transposeCost = 1 << 32

// interest lists the vertices that read a form if they stay, and those that do if they move.
type interest struct{ ifStaying, ifMoving []int }

// settle makes those of a region's proposals that leave the fewest transposes, and reports whether it made any.
func settle(region []*site) (gained bool) {
	if len(region) == 0 {
		return false
	}
	w := newNetwork(len(region))
	var forms []*form
	interests := map[*form]*interest{}
	in := func(f *form) *interest {
		if interests[f] == nil {
			forms, interests[f] = append(forms, f), &interest{}
		}
		return interests[f]
	}
	for _, s := range region {
		for _, port := range s.ports {
			if now, then := port.reads(s.move), port.reads(s.proposal); now != then {
				in(now).ifStaying = append(in(now).ifStaying, s.vertex)
				in(then).ifMoving = append(in(then).ifMoving, s.vertex)
			}
		}
		for _, result := range s.results {
			for _, f := range result.forms {
				in(f)
			}
		}
	}
	for _, f := range forms {
		f.charge(w, interests[f], len(region) <= smallRegion)
	}
	moves := w.cut()
	for _, s := range region {
		if moves(s.vertex) {
			for _, port := range s.ports {
				port.reads(s.move).demand--
				port.reads(s.proposal).demand++
			}
			s.move, gained = s.proposal, true
		}
		s.vertex = 0
	}
	return gained
}

// charge adds the cost of making f to the network. Where a cut cannot express that cost, it charges more;
// but it is exact for the parting in which all stay. So the cheapest cut is never worse than no move at all.
func (f *form) charge(w *network, in *interest, breakTies bool) {
	writer, now := staying, f.cost(f.written(), breakTies)
	then := now
	if f.writer != nil && f.writer.vertex != 0 {
		writer, then = f.writer.vertex, f.cost(f.writtenUnder(f.writer.proposal), breakTies)
	}
	if f.demand > len(in.ifStaying) { // it is read whatever the region does
		w.charge(moving, writer, now)
		w.charge(writer, staying, then)
		return
	}
	if len(in.ifStaying) > 0 && now+then > 0 {
		reader := w.anyStays(in.ifStaying)
		w.charge(moving, reader, now)
		w.charge(writer, reader, then-now)
	}
	if len(in.ifMoving) > 0 && now+then > 0 {
		reader := w.anyMoves(in.ifMoving)
		w.charge(reader, staying, min(now, then))
		w.charge(reader, writer, now-then)
		w.charge(writer, staying, then-now)
	}
}

// cost returns the price of making f from another layout. Ties go against reshapes and against large tensors,
// which also keeps a Transpose on the integer side of a Quantize or Dequantize, outside the group.
func (f *form) cost(from layout, breakTies bool) int {
	reshape := isReshape(f.Shape, from, f.layout)
	switch {
	case from == f.layout, reshape && !breakTies:
		return 0
	case reshape || !breakTies:
		return 1
	}
	cost := transposeCost + bits.Len(uint(f.DType.Size()))
	for _, d := range f.Shape {
		size, known := d.Int()
		if !known {
			size = 16
		}
		cost += bits.Len(uint(size))
	}
	return cost
}
