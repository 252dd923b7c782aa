package kernel

import "unsafe"

// A Tap is a line of a source, by the index of its first element, and the weight that it gets.
type Tap struct {
	Start  int
	Weight float32
}

// A Resampler makes each line of a result the sum of some weighted lines of a source.
// Each product is rounded, and they are added in order, starting with the first.
type Resampler struct {
	Taps        []Tap // for each line of the result
	Each, Width int   // taps for a line, and elements in it
	// The source or the result, but not both, may be float16 in place of float32.
	FromHalf, ToHalf, Saturate bool
}

// Run writes lines lo to hi-1 of the result to the start of dst. The taps must lie within src.
func (r *Resampler) Run(dst, src []byte, lo, hi int) {
	run := resample
	switch {
	case r.FromHalf:
		run = resampleFromHalf
	case r.ToHalf:
		run = choose(r.Saturate, resampleSaturated, resampleToHalf)
	}
	run(pointer(dst), pointer(src), &r.Taps[lo*r.Each], hi-lo, r.Each, r.Width)
}

func resampleWith[D, S any](widen func(S) float32, narrow func(float32) D) resampleFunc {
	return func(dst, src unsafe.Pointer, taps *Tap, lines, each, width int) {
		y, all := unsafe.Slice((*D)(dst), lines*width), unsafe.Slice(taps, lines*each)
		for i := range y {
			var sum float32
			for k, tap := range all[i/width*each:][:each] {
				x := *(*S)(unsafe.Add(src, (tap.Start+i%width)*int(unsafe.Sizeof(*new(S)))))
				product := float32(widen(x) * tap.Weight)
				sum = choose(k == 0, product, sum+product)
			}
			y[i] = narrow(sum)
		}
	}
}

type resampleFunc = func(dst, src unsafe.Pointer, taps *Tap, lines, each, width int)

var (
	resamplePortable          = resampleWith(unchanged, unchanged)
	resampleFromHalfPortable  = resampleWith(FromHalf, unchanged)
	resampleToHalfPortable    = resampleWith(unchanged, ToHalf)
	resampleSaturatedPortable = resampleWith(unchanged, func(x float32) uint16 { return ToHalf(Saturate(x)) })
)

func unchanged(x float32) float32 { return x }
