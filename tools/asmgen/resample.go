package main

import "github.com/belay/belay/tools/asmgen/vec"

const weightedTapSize = 16

// resamplings emits the kernels that make each line of dst a weighted sum of lines of src.
func resamplings(file *vec.File) {
	file.Assume("type Tap struct { Start int; Weight float32 }")
	for _, k := range []struct {
		name     string
		from, to vec.Elem
		finish   unaryFunc
	}{
		{"resample", vec.Word, vec.Word, same},
		{"resampleFromHalf", vec.Half, vec.Word, same},
		{"resampleToHalf", vec.Word, vec.Half, same},
		{"resampleSaturated", vec.Word, vec.Half, saturate},
	} {
		file.Kernel(k.name, "dst, src unsafe.Pointer, taps *Tap, lines, each, width int", func(f *vec.Fn) {
			line, taps, each := f.Arg("dst"), f.Arg("taps"), f.Arg("each")
			f.Repeat(f.Arg("lines"), 1, func() {
				dst, src := vec.Stream{Ptr: f.Clone(line), Elem: k.to}, vec.Stream{Ptr: f.Arg("src"), Elem: k.from}
				f.Map(f.Arg("width"), []vec.Stream{dst, src}, func(c vec.Cursor) {
					c.Store(dst, k.finish(f, weightedSum(f, c, src, f.Clone(taps), f.Clone(each))))
				})
				f.Advance(line, f.Arg("width"), k.to.Size())
				f.Advance(taps, each, weightedTapSize/2)
				f.Advance(taps, each, weightedTapSize/2)
			})
		})
	}
}

func weightedSum(f *vec.Fn, c vec.Cursor, src vec.Stream, tap, count vec.R) vec.V {
	sum := f.Copy(minus)
	f.DoWhile(count.Ne(0), func() {
		from := vec.Stream{Ptr: f.Clone(src.Ptr), Elem: src.Elem}
		f.Advance(from.Ptr, f.LoadInt(tap.At(f.Offset("taps", "Start"))), src.Elem.Size())
		f.Set(sum, f.Add(sum, f.Mul(c.Load(from), vec.Splat(tap.At(f.Offset("taps", "Weight"))))))
		f.Inc(tap, weightedTapSize)
		f.Inc(count, -1)
	})
	return sum
}
