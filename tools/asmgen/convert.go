package main

import "github.com/belay/belay/tools/asmgen/vec"

const maxHalf = 65504

// conversions emits the kernels between float32 and the floats of 16 bits.
func conversions(file *vec.File) {
	goTypes := map[vec.Elem]string{vec.Word: "float32", vec.Half: "uint16", vec.U16: "uint16"}
	convert := func(name string, from, to vec.Elem, steps ...unaryFunc) {
		file.Kernel(name, "dst []"+goTypes[to]+", src []"+goTypes[from], func(f *vec.Fn) {
			dst, src := vec.Stream{Ptr: f.Arg("dst"), Elem: to}, vec.Stream{Ptr: f.Arg("src"), Elem: from}
			f.Map(f.Len("src"), []vec.Stream{dst, src}, func(c vec.Cursor) {
				x := c.Load(src)
				for _, step := range steps {
					x = step(f, x)
				}
				c.Store(dst, x)
			})
		})
	}
	convert("widenHalf", vec.Half, vec.Word)
	convert("narrowHalf", vec.Word, vec.Half)
	convert("narrowSaturated", vec.Word, vec.Half, saturate)
	convert("roundHalf", vec.Word, vec.Word, (*vec.Fn).RoundHalf)
	convert("roundSaturated", vec.Word, vec.Word, saturate, (*vec.Fn).RoundHalf)
	convert("widenBFloat", vec.U16, vec.Word, fromBFloat)
	convert("narrowBFloat", vec.Word, vec.U16, toBFloat)
	convert("quiet32", vec.Word, vec.Word, quiet(1<<31-1, 0x7f800000, 0x7fc00000))
	convert("quietHalf", vec.U16, vec.U16, quiet(1<<15-1, 0x7c00, 0x7e00))
}

// quiet replaces the codes whose magnitude is above infinity's.
func quiet(magnitude, infinity, nan uint32) unaryFunc {
	return func(f *vec.Fn, code vec.V) vec.V {
		isNaN := f.Compare(vec.Bits(infinity), vec.LessInt, f.And(code, vec.Bits(magnitude)))
		return f.Select(isNaN, vec.Bits(nan), code)
	}
}

func saturate(f *vec.Fn, x vec.V) vec.V { return f.Saturate(x, maxHalf) }

func fromBFloat(f *vec.Fn, code vec.V) vec.V { return f.ShiftLeft(code, 16) }

func toBFloat(f *vec.Fn, x vec.V) vec.V {
	odd := f.And(f.ShiftRight(x, 16), vec.I(1))
	code := f.ShiftRight(f.AddInt(f.AddInt(x, vec.I(0x7fff)), odd), 16)
	return f.Select(f.Compare(x, vec.Ordered, x), code, vec.I(0x7fc0))
}
