package main

import "github.com/belay/belay/tools/asmgen/vec"

// products emits the inner kernels of matrix products and convolutions: each word of a row of a is multiplied by
// a row of b, of up to four blocks.
func products(file *vec.File) {
	file.Assume(tileArgs)
	file.Kernel("productFloat", "p *tileArgs", func(f *vec.Fn) { floatProduct(newRecord(f), vec.Word) })
	file.Kernel("productHalf", "p *tileArgs", func(f *vec.Fn) { floatProduct(newRecord(f), vec.Half) })
	file.Kernel("productPairs", "p *tileArgs", func(f *vec.Fn) {
		r := newRecord(f)
		withVNNI(r, func(vnni bool) {
			eachWidth(r, vec.Word, true, func(acc, b []vec.V, a vec.Mem) {
				pair := f.Copy(vec.Splat(a))
				for j := range acc {
					f.DotPairs(acc[j], b[j], pair, vnni)
				}
			})
		})
	})
}

func floatProduct(r record, e vec.Elem) {
	f := r.f
	eachWidth(r, e, false, func(acc, b []vec.V, a vec.Mem) {
		factor := vec.Splat(a)
		if len(acc) > 1 {
			factor = f.Factor(a)
		}
		for j := range acc {
			f.MulAdd(acc[j], b[j], factor)
		}
	})
}

// withVNNI emits body with and without that extension, on the target that may have it.
func withVNNI(r record, body func(vnni bool)) {
	if r.f.Target == vec.AVX512 {
		r.either("vnni", body)
	} else {
		body(false)
	}
}

// eachWidth emits the tiles for each number of blocks that the target takes, and runs those for p.blocks.
//
// Eight accumulators hide the latency of two FMA units, so the low tiles keep that many where they can.
func eachWidth(r record, e vec.Elem, pairs bool, update func(acc, b []vec.V, a vec.Mem)) {
	f := r.f
	type shape struct{ blocks, tall, low int }
	shapes := []shape{{4, 6, 2}, {3, 8, 3}, {2, 8, 4}, {1, 8, 8}}
	if f.Target != vec.AVX512 {
		shapes = []shape{{2, 2, 1}, {1, 6, 4}}
	}
	if f.Target == vec.NEON && pairs {
		shapes[1].tall = 5 // a product of pairs takes two more registers
	}
	for _, s := range shapes {
		vectors, strands := s.blocks*f.Parts(), s.blocks
		if f.Target == vec.AVX512 {
			strands = 1 // its blocks are adjacent
		}
		// The usual tiles take straight taps, since their multiply-adds leave the least room for looking up each.
		bStep := 0
		if f.Target == vec.AVX2 && s.blocks == 1 || f.Target == vec.AVX512 && s.blocks == 4 {
			bStep = vectors * f.Lanes * e.Size()
		}
		f.If(r.get("blocks").Eq(s.blocks), func() {
			tiling{
				vectors: vectors, tall: s.tall, low: s.low, resumable: true, prefetches: true, bStep: bStep,
				strands: strands, load: loadVectors(f, e, vectors/strands), update: update,
			}.emit(r)
		})
	}
}
