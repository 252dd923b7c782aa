package main

import "github.com/belay/belay/tools/asmgen/vec"

// peak emits a loop of nothing but independent multiply-adds.
func peak(file *vec.File) {
	file.Declare("// peakChains is the number of accumulators in peakLoop.\nconst peakChains = 12")
	file.Kernel("peakLoop", "rounds int", func(f *vec.Fn) {
		factor, chains := f.Copy(vec.F(0.7310586)), make([]vec.V, 12)
		for i := range chains {
			chains[i] = f.Copy(vec.F(float32(i)))
		}
		f.Repeat(f.Arg("rounds"), 1, func() {
			for _, acc := range chains {
				f.MulAdd(acc, factor, factor)
			}
		})
		// A use after the loop keeps the chains in registers of their own.
		for _, acc := range chains {
			factor = f.Add(factor, acc)
		}
	})
}
