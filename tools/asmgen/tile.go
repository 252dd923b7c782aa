package main

import (
	"fmt"

	"github.com/belay/belay/tools/asmgen/vec"
)

// tileArgs is the parameter of products and windows. Both keep a tile of accumulators in registers while they walk
// a table of taps, and find each row of the tile through a table of offsets.
const tileArgs = `type tileArgs struct {
	a, b, acc unsafe.Pointer
	rows, taps unsafe.Pointer
	ahead uintptr
	m, k, straight, blocks, accStride, aheadStep, resume, vnni, apart int
}`

const (
	offsetSize = 4 // of an entry of the table of rows
	tapSize    = 8 // two offsets: into a row of a, and into b
	wordSize   = 4
	straight   = 4 // taps that p.straight says follow each other in both operands
)

// record is the struct that a kernel's parameter p points to. Outer loops keep their state there, not in registers.
type record struct {
	f *vec.Fn
	p vec.R
}

func newRecord(f *vec.Fn) record { return record{f, f.Arg("p")} }

func (r record) at(field string) vec.Mem    { return r.p.At(r.f.Offset("p", field)) }
func (r record) get(field string) vec.R     { return r.f.LoadInt(r.at(field)) }
func (r record) set(field string, to vec.R) { r.f.StoreInt(r.at(field), to) }
func (r record) splat(field string) vec.V   { return r.f.Copy(vec.Splat(r.at(field))) }

func (r record) inc(field string, by int) {
	value := r.get(field)
	r.f.Inc(value, by)
	r.set(field, value)
}

func (r record) advance(field, by string) {
	value := r.get(field)
	r.f.Advance(value, r.get(by), 1)
	r.set(field, value)
}

// forget clears pointers that have moved past the end of their memory, where the garbage collector must not find them.
func (r record) forget(fields ...string) {
	null := r.f.Int(0)
	for _, field := range fields {
		r.set(field, null)
	}
}

// while runs body as long as a field is at least least.
func (r record) while(field string, least int, body func()) {
	top := r.f.NewLabel("while")
	r.f.Here(top)
	r.f.If(r.get(field).Ge(least), func() {
		body()
		r.f.Jump(top)
	})
}

// either emits body twice, and runs the one that is told whether a field is set.
func (r record) either(field string, body func(set bool)) {
	r.f.IfElse(r.get(field).Ne(0), func() { body(true) }, func() { body(false) })
}

// tiling describes the tiles of one width.
type tiling struct {
	vectors    int // in a row
	tall, low  int // rows of the usual tile, and of the one for the rows that are left
	start      vec.V
	resumable  bool
	prefetches bool
	bStep      int // if not 0, the tall tile takes straight taps, which are so many bytes apart in b, at once

	// load reads what all rows share at one tap, from each of so many strands of b. update applies it to one row.
	strands int
	load    func(b vec.Mem) []vec.V
	update  func(acc, b []vec.V, a vec.Mem)
}

// emit covers all m rows with tiles.
func (t tiling) emit(r record) {
	if t.tall > t.low {
		rest := r.f.NewLabel("rest")
		r.while("m", t.tall, func() {
			for m := t.tall + 1; m <= 2*t.low; m++ { // two low tiles are less than a tall and a low one
				r.f.JumpIf(r.get("m").Eq(m), rest)
			}
			t.tile(r, t.tall)
		})
		r.f.Here(rest)
	}
	r.while("m", 1, func() { t.tile(r, t.low) })
	r.forget("acc", "rows")
}

func (t tiling) tile(r record, height int) {
	f := r.f
	f.Comment(fmt.Sprintf("A tile of %d rows by %d vectors.", height, t.vectors))
	acc := make([][]vec.V, height)
	for i := range acc {
		for range t.vectors {
			acc[i] = append(acc[i], f.Copy(t.start))
		}
	}
	if t.resumable {
		f.If(r.get("resume").Ne(0), func() {
			eachAccumulator(r, acc, func(v vec.V, m vec.Mem) { f.Set(v, f.Load(vec.Word, m)) })
		})
	}
	t.walkTaps(r, acc, rowAddresses(r, height, height == t.low))
	r.set("acc", eachAccumulator(r, acc, func(v vec.V, m vec.Mem) { f.Store(vec.Word, m, v) }))
	r.inc("rows", height*offsetSize)
	r.inc("m", -height)
}

func (t tiling) walkTaps(r record, acc [][]vec.V, rows []vec.R) {
	f := r.f
	var ahead, step vec.R
	prefetches := t.prefetches && len(rows) <= 6 // taller tiles leave no registers for it
	if prefetches {
		ahead, step = r.get("ahead"), r.get("aheadStep")
	}
	tap, strands := r.get("taps"), []vec.R{r.get("b")}
	for len(strands) < t.strands {
		next := r.get("apart")
		f.Advance(next, strands[len(strands)-1], 1)
		strands = append(strands, next)
	}
	// walk goes on to the tap that a field counts up to, and looks up one in every so many.
	walk := func(field string, every int) {
		end := r.get("taps")
		f.Advance(end, r.get(field), tapSize)
		f.While(tap.Below(end), func() {
			offset, column := f.LoadInt32(tap.At(offsetSize)), f.LoadInt32(tap.At(0))
			for k := range every {
				var shared []vec.V
				for _, b := range strands {
					shared = append(shared, t.load(b.Plus(offset, 1).At(k*t.bStep))...)
				}
				for i, row := range rows {
					t.update(acc[i], shared, row.Plus(column, 1).At(k*wordSize))
				}
				if prefetches && k%2 == 0 {
					f.PrefetchFar(ahead.At(0))
					f.Advance(ahead, step, min(every, 2))
				}
			}
			f.Inc(tap, every*tapSize)
		})
	}
	if t.bStep > 0 && len(rows) == t.tall {
		walk("straight", straight)
	}
	walk("k", 1)
	if prefetches {
		r.set("ahead", ahead)
	}
}

// rowAddresses returns where each row of the next tile starts. A partial tile repeats its last row.
func rowAddresses(r record, height int, partial bool) []vec.R {
	f := r.f
	a, table := r.get("a"), r.get("rows")
	var left vec.R
	if partial {
		left = r.get("m")
	}
	rows := make([]vec.R, height)
	for i := range rows {
		entry := table.At(i * offsetSize)
		if partial && i > 0 {
			f.If(left.Ge(i+1), func() { f.Inc(table, offsetSize) })
			entry = table.At(0)
		}
		rows[i] = f.LoadInt32(entry)
		f.Advance(rows[i], a, 1)
	}
	return rows
}

// eachAccumulator visits a tile's registers with their places in memory, and returns the place of the next tile.
func eachAccumulator(r record, acc [][]vec.V, visit func(vec.V, vec.Mem)) vec.R {
	at, stride := r.get("acc"), r.get("accStride")
	for _, row := range acc {
		for j, v := range row {
			visit(v, at.At(j*r.f.Bytes()))
		}
		r.f.Advance(at, stride, 1)
	}
	return at
}

// loadVectors returns a tiling's load for n consecutive vectors.
func loadVectors(f *vec.Fn, e vec.Elem, n int) func(vec.Mem) []vec.V {
	return func(m vec.Mem) []vec.V {
		vectors := make([]vec.V, n)
		for j := range vectors {
			vectors[j] = f.Load(e, m.At(j*f.Lanes*e.Size()))
		}
		return vectors
	}
}
