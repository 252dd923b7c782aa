package main

import (
	"math"

	"github.com/belay/belay/tools/asmgen/vec"
)

// windows emits the inner kernels of depthwise convolutions and pools: each lane of a block is combined with the
// same lane of the blocks at the taps.
func windows(file *vec.File) {
	file.Assume(tileArgs)
	file.Kernel("windowProduct", "p *tileArgs", func(f *vec.Fn) {
		window(newRecord(f), 0, true, 6, func(acc, x, weight vec.V) { f.MulAdd(acc, x, weight) })
	})
	file.Kernel("windowPairs", "p *tileArgs", func(f *vec.Fn) {
		r := newRecord(f)
		withVNNI(r, func(vnni bool) {
			window(r, 0, true, 4, func(acc, x, weight vec.V) { f.DotPairs(acc, x, weight, vnni) })
		})
	})
	file.Kernel("windowSum", "p *tileArgs", func(f *vec.Fn) {
		window(newRecord(f), 0, false, 6, func(acc, x, _ vec.V) { f.Set(acc, f.Add(acc, x)) })
	})
	file.Kernel("windowMax", "p *tileArgs", func(f *vec.Fn) {
		window(newRecord(f), float32(math.Inf(-1)), false, 4, func(acc, x, _ vec.V) { f.Set(acc, f.Max(acc, x)) })
	})
}

// window emits the tiles, which have up to tall rows where a block takes several registers.
func window(r record, start float32, weighted bool, tall int, combine func(acc, x, weight vec.V)) {
	f := r.f
	t := tiling{vectors: f.Parts(), tall: tall, low: 4, start: vec.F(start)}
	if f.Target == vec.AVX512 {
		t.tall = 8
	}
	t.load = func(vec.Mem) []vec.V { return make([]vec.V, t.vectors) }
	if weighted {
		t.load = loadVectors(f, vec.Word, t.vectors)
	}
	t.update = func(acc, weights []vec.V, a vec.Mem) {
		for j := range acc {
			combine(acc[j], f.Load(vec.Word, a.At(j*f.Bytes())), weights[j])
		}
	}
	t.emit(r)
}
