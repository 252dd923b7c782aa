package main

import "github.com/belay/belay/tools/asmgen/vec"

const finishArgs = `type finishArgs struct {
	dst, acc, bias, residual unsafe.Pointer
	dstRow, dstBlock, accRow, accBlock, biasRow, biasBlock int
	rows, n, saturate, clamp, rectify, residualRow int
	below, low, high float32
}`

// finishes emits the kernels that turn accumulators into results.
func finishes(file *vec.File) {
	file.Assume(finishArgs)
	file.Kernel("finishFloat", "p *finishArgs", func(f *vec.Fn) { eachEpilogue(newRecord(f), vec.Word, false) })
	file.Kernel("finishHalf", "p *finishArgs", func(f *vec.Fn) {
		r := newRecord(f)
		r.either("saturate", func(saturates bool) { eachEpilogue(r, vec.Half, saturates) })
	})
	for _, k := range []struct {
		name string
		to   vec.Elem
	}{{"quotientFloat", vec.Word}, {"quotientHalf", vec.Half}} {
		file.Kernel(k.name, "p *finishArgs", func(f *vec.Fn) {
			r := newRecord(f)
			finishRows(r, k.to, false, func(sum, divisor, _ vec.V) vec.V {
				x := f.Div(sum, divisor)
				f.If(r.get("saturate").Ne(0), func() { f.Set(x, saturate(f, x)) })
				return x
			})
		})
	}
	file.Kernel("finishInt", "p *finishArgs", func(f *vec.Fn) {
		finishRows(newRecord(f), vec.Word, false, func(acc, bias, _ vec.V) vec.V { return f.AddInt(acc, bias) })
	})
}

// eachEpilogue emits a loop for each choice of residual and clamp.
func eachEpilogue(r record, e vec.Elem, saturates bool) {
	f := r.f
	below, low, high := r.splat("below"), r.splat("low"), r.splat("high")
	limit := func(x vec.V) vec.V {
		if saturates {
			return saturate(f, x)
		}
		return x
	}
	r.either("residual", func(adds bool) {
		endingIn := func(last func(x vec.V) vec.V) {
			finishRows(r, e, adds, func(acc, bias, residual vec.V) vec.V {
				x := f.Add(acc, bias)
				if adds && e == vec.Half {
					x = f.RoundHalf(limit(x))
				}
				if adds {
					x = f.Add(x, residual)
				}
				return last(x)
			})
		}
		general := func() {
			r.either("clamp", func(clamps bool) {
				endingIn(func(x vec.V) vec.V {
					if x = limit(x); !clamps {
						return x
					}
					return f.AtMost(f.Select(f.Compare(x, vec.Less, below), low, x), high)
				})
			})
		}
		if !saturates {
			general()
			return
		}
		f.IfElse(r.get("rectify").Eq(0), general, func() {
			endingIn(func(x vec.V) vec.V { return f.AtMost(f.Select(f.Compare(below, vec.LessEqual, x), x, zero), high) })
		})
	})
}

func finishRows(r record, e vec.Elem, adds bool, result func(acc, bias, residual vec.V) vec.V) {
	f := r.f
	dstBlock, accBlock, biasBlock := r.get("dstBlock"), r.get("accBlock"), r.get("biasBlock")
	f.Repeat(r.get("rows"), 1, func() {
		dst := vec.Stream{Ptr: r.get("dst"), Elem: e, Step: dstBlock}
		acc := vec.Stream{Ptr: r.get("acc"), Step: accBlock}
		bias := vec.Stream{Ptr: r.get("bias"), Step: biasBlock}
		streams := []vec.Stream{dst, acc, bias}
		if adds {
			streams = append(streams, vec.Stream{Ptr: r.get("residual"), Elem: e, Step: dstBlock})
			r.advance("residual", "residualRow")
		}
		fetchLaterRow(r, dst)
		r.advance("dst", "dstRow")
		r.advance("acc", "accRow")
		r.advance("bias", "biasRow")
		f.Map(r.get("n"), streams, func(c vec.Cursor) {
			var residual vec.V
			if adds {
				residual = c.Load(streams[3])
			}
			c.Store(dst, result(c.Load(acc), c.Load(bias), residual))
		})
	})
	r.forget("dst", "acc", "bias", "residual")
}

// fetchLaterRow prefetches a panel's width of a row further down. A panel's rows are too short and too far apart for
// the CPU to foresee.
func fetchLaterRow(r record, dst vec.Stream) {
	const rowsAhead, panel, cacheLine = 8, 4 * vec.Block, 64
	later := dst.Ptr.Plus(r.get("dstRow"), rowsAhead)
	for offset := 0; offset < panel*dst.Elem.Size(); offset += cacheLine {
		r.f.Prefetch(later.At(offset))
	}
}
