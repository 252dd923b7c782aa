package main

import "github.com/belay/belay/tools/asmgen/vec"

// transposes emits the kernels that transpose a matrix. Strides are in bytes.
func transposes(file *vec.File) {
	for _, k := range []struct {
		name string
		elem vec.Elem
	}{{"transpose8", vec.U8}, {"transpose16", vec.U16}, {"transpose32", vec.Word}} {
		file.Kernel(k.name, "dst, src unsafe.Pointer, dstStride, srcStride, rows, cols int", func(f *vec.Fn) {
			t := transposer{f, k.elem, f.Arg("dstStride"), f.Arg("srcStride")}
			dst, src, rows := f.Arg("dst"), f.Arg("src"), f.Arg("rows")
			if k.elem == vec.U16 {
				f.If(f.Arg("cols").Eq(f.Lanes), func() { f.Repeat(rows, 2*f.Lanes, func() { t.tall(dst, src) }) })
			}
			f.Repeat(rows, f.Lanes, func() {
				to, from, cols := f.Clone(dst), f.Clone(src), f.Arg("cols")
				if k.elem == vec.U16 {
					f.Repeat(cols, 2*f.Lanes, func() { t.wide(to, from) })
				}
				f.Repeat(cols, f.Lanes, func() { t.square(to, from) })
				t.edge(to, from, f.Int(f.Lanes), cols)
				f.Inc(dst, f.Lanes*k.elem.Size())
				for range f.Lanes / 4 {
					f.Advance(src, t.srcStride, 4)
				}
			})
			f.If(rows.Ne(0), func() { t.edge(dst, src, rows, f.Arg("cols")) })
		})
	}
}

type transposer struct {
	*vec.Fn
	elem                 vec.Elem
	dstStride, srcStride vec.R
}

// columns loads a vector from each of Lanes rows, and transposes them.
func (t transposer) columns(e vec.Elem, src vec.R) []vec.V {
	from, rows := t.Clone(src), make([]vec.V, t.Lanes)
	for i := range rows {
		rows[i] = t.Load(e, from.At(0))
		t.Advance(from, t.srcStride, 1)
	}
	return t.Transpose(rows)
}

// square transposes Lanes by Lanes elements, and moves both pointers on to the next columns.
func (t transposer) square(dst, src vec.R) {
	for _, column := range t.columns(t.elem, src) {
		t.Store(t.elem, dst.At(0), column)
		t.Advance(dst, t.dstStride, 1)
	}
	t.Inc(src, t.Lanes*t.elem.Size())
}

// wide transposes two squares of 16-bit elements that lie side by side, with the shuffles of one: a lane holds two
// columns. It moves both pointers on to the next columns.
func (t transposer) wide(dst, src vec.R) {
	for _, pair := range t.columns(vec.Word, src) {
		t.Store(vec.U16, dst.At(0), pair)
		t.Store(vec.U16, dst.Plus(t.dstStride, 1).At(0), t.ShiftRight(pair, 16))
		t.Advance(dst, t.dstStride, 2)
	}
	t.Inc(src, t.Bytes())
}

// tall is wide for one square above another: a lane holds two rows. It moves both pointers on to the next rows.
func (t transposer) tall(dst, src vec.R) {
	to, pairs := t.Clone(dst), make([]vec.V, t.Lanes)
	for i := range pairs {
		pairs[i] = t.Or(t.Load(vec.U16, src.At(0)), t.ShiftLeft(t.Load(vec.U16, src.Plus(t.srcStride, 1).At(0)), 16))
		t.Advance(src, t.srcStride, 2)
	}
	for _, column := range t.Transpose(pairs) {
		t.Store(vec.Word, to.At(0), column)
		t.Advance(to, t.dstStride, 1)
	}
	t.Inc(dst, t.Bytes())
}

// edge transposes any number of columns of 1 to Lanes rows. It uses up the pointers and cols.
func (t transposer) edge(dst, src, rows, cols vec.R) {
	if t.Target == vec.AVX512 {
		t.While(cols.Ge(1), func() {
			t.maskedSquare(dst, src, rows, cols)
			t.Inc(cols, -t.Lanes)
		})
		return
	}
	t.Repeat(cols, 1, func() {
		to, from := t.Clone(dst), t.Clone(src)
		t.Repeat(t.Clone(rows), 1, func() {
			t.StoreOne(t.elem, to.At(0), t.LoadOne(t.elem, from.At(0)))
			t.Inc(to, t.elem.Size())
			t.Advance(from, t.srcStride, 1)
		})
		t.Advance(dst, t.dstStride, 1)
		t.Inc(src, t.elem.Size())
	})
}

func (t transposer) maskedSquare(dst, src, rows, cols vec.R) {
	across, down := t.Tail(cols), t.Tail(rows)
	from, square := t.Clone(src), make([]vec.V, t.Lanes)
	for i := range square {
		square[i] = t.Zero()
	}
	loaded, stored := t.NewLabel("loaded"), t.NewLabel("stored")
	for i, row := range square {
		t.JumpIf(rows.Eq(i), loaded)
		t.Set(row, t.LoadTail(t.elem, from.At(0), across))
		t.Advance(from, t.srcStride, 1)
	}
	t.Here(loaded)
	for i, column := range t.Transpose(square) {
		t.JumpIf(cols.Eq(i), stored)
		t.StoreTail(t.elem, dst.At(0), down, column)
		t.Advance(dst, t.dstStride, 1)
	}
	t.Here(stored)
	t.Inc(src, t.Lanes*t.elem.Size())
}
