package main

import (
	"math"

	"github.com/belay/belay/tools/asmgen/vec"
)

const deviationLanes = `type deviationLanes struct {
	gap, relative, gotMin, gotMax, wantMin, wantMax, gapSquares, gapDot, wantSquares, flushed [16]float32
}`

// deviations emits the kernel that sums up how two arrays differ. A block has too many accumulators for the
// registers of the narrower targets, so each of its vectors has a pass of its own.
func deviations(file *vec.File) {
	file.Assume(deviationLanes)
	file.Kernel("deviate", "sums *deviationLanes, got, want []float32", func(f *vec.Fn) {
		for part := range f.Parts() {
			deviatePart(f, part*f.Bytes())
		}
	})
	file.Kernel("foldDeviation", "sums *deviationLanes", func(f *vec.Fn) {
		sums := f.Arg("sums")
		fold := func(combine func(a, b vec.V) vec.V, fields ...string) {
			for _, field := range fields {
				at, block := sums.At(f.Offset("sums", field)), make([]vec.V, f.Parts())
				for part := range block {
					block[part] = f.Load(vec.Word, at.At(part*f.Bytes()))
				}
				f.StoreOne(vec.Word, at, f.Fold(block, combine))
			}
		}
		fold(f.AtLeast, "gap", "relative", "gotMax", "wantMax")
		fold(f.AtMost, "gotMin", "wantMin")
		fold(f.Add, "gapSquares", "gapDot", "wantSquares", "flushed")
	})
}

func deviatePart(f *vec.Fn, offset int) {
	infinity := float32(math.Inf(1))
	var stores []func()
	accumulator := func(field string, start float32) vec.V {
		v := f.Copy(vec.F(start))
		stores = append(stores, func() { f.Store(vec.Word, f.Arg("sums").At(f.Offset("sums", field)+offset), v) })
		return v
	}
	gapMax, relativeMax := accumulator("gap", 0), accumulator("relative", 0)
	gotMin, gotMax := accumulator("gotMin", infinity), accumulator("gotMax", -infinity)
	wantMin, wantMax := accumulator("wantMin", infinity), accumulator("wantMax", -infinity)
	gapSquares, gapDot := accumulator("gapSquares", 0), accumulator("gapDot", 0)
	wantSquares, flushed := accumulator("wantSquares", 0), accumulator("flushed", 0)

	gots, wants := f.Arg("got"), f.Arg("want")
	f.Repeat(f.Len("want"), vec.Block, func() {
		got, want := f.Load(vec.Word, gots.At(offset)), f.Load(vec.Word, wants.At(offset))
		f.Set(gotMin, f.AtMost(gotMin, got))
		f.Set(gotMax, f.AtLeast(gotMax, got))
		f.Set(wantMin, f.AtMost(wantMin, want))
		f.Set(wantMax, f.AtLeast(wantMax, want))
		gap := f.Sub(got, want)
		f.Set(gapSquares, f.Add(gapSquares, f.Mul(gap, gap)))
		f.Set(gapDot, f.Add(gapDot, f.Mul(gap, want)))
		f.Set(wantSquares, f.Add(wantSquares, f.Mul(want, want)))
		gap = f.Abs(gap)
		f.Set(gapMax, f.AtLeast(gapMax, gap))
		size := f.Abs(want)
		size = f.Select(f.Compare(size, vec.Equal, vec.F(0)), vec.F(infinity), size)
		f.Set(relativeMax, f.AtLeast(relativeMax, f.Div(gap, size)))
		size = f.Select(f.Compare(got, vec.Equal, vec.F(0)), size, vec.F(infinity))
		f.Set(flushed, f.Add(flushed, f.Select(f.Compare(size, vec.LessEqual, vec.F(0x1p-25)), vec.F(1), vec.F(0))))
		f.Inc(gots, 4*vec.Block)
		f.Inc(wants, 4*vec.Block)
	})
	for _, store := range stores {
		store()
	}
}
