package main

import "github.com/belay/belay/tools/asmgen/vec"

const stageArgs = `type stageArgs struct {
	dst, src unsafe.Pointer
	rows, n, dstStride, srcStride int
	word uint32
}`

// stagings emits the kernels that copy a rectangle of an operand into the form that products and windows read.
func stagings(file *vec.File) {
	file.Assume(stageArgs)
	for _, k := range []struct {
		name     string
		from, to vec.Elem
	}{
		{"stageFloat", vec.Word, vec.Word},
		{"stageHalf", vec.Half, vec.Word},
		{"stageUint8", vec.U8, vec.Word},
		{"stageInt8", vec.I8, vec.Word},
		{"stageUint8Pairs", vec.U8, vec.U16},
		{"stageInt8Pairs", vec.I8, vec.U16},
	} {
		file.Kernel(k.name, "p *stageArgs", func(f *vec.Fn) {
			eachRow(newRecord(f), k.from, k.to, func(c vec.Cursor, src vec.Stream, zero vec.V) vec.V {
				if k.from.Size() == 1 {
					return f.SubInt(c.Load(src), zero)
				}
				return c.Load(src)
			})
		})
	}
	file.Kernel("stageFill", "p *stageArgs", func(f *vec.Fn) {
		eachRow(newRecord(f), vec.Word, vec.Word, func(_ vec.Cursor, _ vec.Stream, word vec.V) vec.V { return word })
	})
}

func eachRow(r record, from, to vec.Elem, value func(c vec.Cursor, src vec.Stream, word vec.V) vec.V) {
	f := r.f
	word, n := r.splat("word"), r.get("n")
	dstRow, dstStride, srcRow, srcStride := r.get("dst"), r.get("dstStride"), r.get("src"), r.get("srcStride")
	f.Repeat(r.get("rows"), 1, func() {
		dst, src := vec.Stream{Ptr: f.Clone(dstRow), Elem: to}, vec.Stream{Ptr: f.Clone(srcRow), Elem: from}
		f.Map(f.Clone(n), []vec.Stream{dst, src}, func(c vec.Cursor) { c.Store(dst, value(c, src, word)) })
		f.Advance(dstRow, dstStride, 1)
		f.Advance(srcRow, srcStride, 1)
	})
}
