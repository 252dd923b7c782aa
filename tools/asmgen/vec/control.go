package vec

import (
	"fmt"

	"github.com/mmcloughlin/avo/ir"
)

// Label is a place in a function.
type Label string

// NewLabel returns a label whose name starts with hint. [Fn.Here] places it.
func (f *Fn) NewLabel(hint string) Label {
	f.labels++
	return Label(fmt.Sprint(hint, f.labels))
}

// Here places l.
func (f *Fn) Here(l Label) { f.code.AddLabel(ir.Label(l)) }

// Comment puts a line of comment in the assembly.
func (f *Fn) Comment(text string) { f.code.AddComment(text) }

// Cond is a signed comparison of a register with a constant or another register.
type Cond struct {
	a, b R
	imm  int
	code string // as both assemblers spell it
}

// Lt is r < i.
func (r R) Lt(i int) Cond { return Cond{a: r, imm: i, code: "LT"} }

// Ge is r >= i.
func (r R) Ge(i int) Cond { return r.Lt(i).Not() }

// Eq is r == i.
func (r R) Eq(i int) Cond { return Cond{a: r, imm: i, code: "EQ"} }

// Ne is r != i.
func (r R) Ne(i int) Cond { return r.Eq(i).Not() }

// Below is r < s.
func (r R) Below(s R) Cond { return Cond{a: r, b: s, code: "LT"} }

// Not is the opposite of c.
func (c Cond) Not() Cond {
	c.code = map[string]string{"LT": "GE", "GE": "LT", "EQ": "NE", "NE": "EQ"}[c.code]
	return c
}

// If runs body when c holds.
func (f *Fn) If(c Cond, body func()) {
	end := f.NewLabel("endif")
	f.JumpIf(c.Not(), end)
	body()
	f.Here(end)
}

// IfElse runs one of two bodies.
func (f *Fn) IfElse(c Cond, then, otherwise func()) {
	end := f.NewLabel("endif")
	f.If(c, func() {
		then()
		f.Jump(end)
	})
	otherwise()
	f.Here(end)
}

// DoWhile runs body, and again as long as c holds.
func (f *Fn) DoWhile(c Cond, body func()) {
	top := f.NewLabel("loop")
	f.Here(top)
	body()
	f.JumpIf(c, top)
}

// While runs body as long as c holds.
func (f *Fn) While(c Cond, body func()) { f.If(c, func() { f.DoWhile(c, body) }) }

// Repeat runs body once for each whole step in n, and leaves the remainder in n.
func (f *Fn) Repeat(n R, step int, body func()) {
	f.While(n.Ge(step), func() {
		body()
		f.Inc(n, -step)
	})
}

// Tail is the first lanes of a vector. Memory beyond them is not touched.
type Tail struct {
	Mask  Mask
	count R
}

// Tail returns the first count lanes: none if count <= 0, and all if count >= [Fn.Lanes]. count fits 32 bits.
func (f *Fn) Tail(count R) Tail {
	t := Tail{Mask: f.Compare(f.LaneNumbers(), LessInt, f.splatInt(count))}
	if f.Target == NEON {
		t.count = f.Clone(count)
	}
	return t
}

// LaneNumbers is the integers 0, 1, 2 ...
func (f *Fn) LaneNumbers() V {
	numbers := make([]uint32, f.Lanes)
	for i := range numbers {
		numbers[i] = uint32(i)
	}
	return f.Table(numbers)
}

// Table loads a constant that has a value for each lane.
func (f *Fn) Table(lanes []uint32) V {
	if f.isX86() {
		return x86{f}.table(lanes)
	}
	return neon{f}.table(lanes)
}

// Stream is an array that [Fn.Map] walks.
type Stream struct {
	Ptr  R
	Elem Elem
	// Step, if set, is the distance in bytes from one [Block] to the next. With 0, one block repeats.
	Step R
}

// Cursor is the place of one vector in the streams of a [Fn.Map].
type Cursor struct {
	f    *Fn
	lane int   // within the block
	tail *Tail // on AVX-512, the lanes that are left
	one  bool  // elsewhere, what is left goes lane by lane
}

// Load reads s at the cursor.
func (c Cursor) Load(s Stream) V {
	m := s.Ptr.At(c.lane * s.Elem.Size())
	switch {
	case c.tail != nil:
		return c.f.LoadTail(s.Elem, m, *c.tail)
	case c.one:
		return c.f.LoadOne(s.Elem, m)
	}
	return c.f.Load(s.Elem, m)
}

// Store writes s at the cursor.
func (c Cursor) Store(s Stream, x V) {
	m := s.Ptr.At(c.lane * s.Elem.Size())
	switch {
	case c.tail != nil:
		c.f.StoreTail(s.Elem, m, *c.tail, x)
	case c.one:
		c.f.StoreOne(s.Elem, m, x)
	default:
		c.f.Store(s.Elem, m, x)
	}
}

// Map runs body over n elements of the streams. It uses up n and the streams' pointers.
func (f *Fn) Map(n R, streams []Stream, body func(Cursor)) {
	f.Repeat(n, Block, func() {
		for part := range f.Parts() {
			body(Cursor{f: f, lane: part * f.Lanes})
		}
		for _, s := range streams {
			if s.Step.reg != nil {
				f.Advance(s.Ptr, s.Step, 1)
			} else {
				f.Inc(s.Ptr, Block*s.Elem.Size())
			}
		}
	})
	if f.Target == AVX512 {
		f.If(n.Ne(0), func() {
			tail := f.Tail(n)
			body(Cursor{f: f, tail: &tail})
		})
		return
	}
	f.Repeat(n, 1, func() {
		body(Cursor{f: f, one: true})
		for _, s := range streams {
			f.Inc(s.Ptr, s.Elem.Size())
		}
	})
}

// Interleave emits body(0) to body(n-1), which must be independent and free of branches, in groups of the given
// size whose instructions alternate. That hides latency, at the price of registers.
func (f *Fn) Interleave(n, group int, body func(i int)) {
	for first := 0; first < n; first += group {
		done := f.code.Nodes
		var strands [][]ir.Node
		longest := 0
		for i := first; i < min(n, first+group); i++ {
			f.code.Nodes = nil
			body(i)
			strands, longest = append(strands, f.code.Nodes), max(longest, len(f.code.Nodes))
		}
		for k := range longest {
			for _, strand := range strands {
				if k < len(strand) {
					done = append(done, strand[k])
				}
			}
		}
		f.code.Nodes = done
	}
}

// Switch runs body(i) for the i that r holds, with lo <= i < hi. body must end by jumping away.
func (f *Fn) Switch(r R, lo, hi int, body func(i int)) {
	if hi-lo == 1 {
		body(lo)
		return
	}
	middle := (lo + hi) / 2
	f.If(r.Lt(middle), func() { f.Switch(r, lo, middle, body) })
	f.Switch(r, middle, hi, body)
}
