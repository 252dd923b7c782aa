package kernel

import "unsafe"

// Transpose sets dst[c*dstStride+r] to src[r*srcStride+c], for r < rows and c < cols. T holds no pointers.
func Transpose[T any](dst []T, dstStride int, src []T, srcStride, rows, cols int) {
	if rows == 0 || cols == 0 {
		return
	}
	_, _ = dst[(cols-1)*dstStride+rows-1], src[(rows-1)*srcStride+cols-1]
	size := int(unsafe.Sizeof(src[0]))
	transpose := transposePortable[T]
	switch {
	case active != AVX512 && min(rows, cols) < Lanes(): // without masks, only whole squares are worth the vectors
	case size == 1:
		transpose = transpose8
	case size == 2:
		transpose = transpose16
	case size == 4:
		transpose = transpose32
	}
	// A patch is small enough that the lines it touches stay in the cache until they are used up.
	const patch = 64
	width := patch * max(1, patch/rows)
	for c := 0; c < cols; c += width {
		for r := 0; r < rows; r += patch {
			to, from := unsafe.Pointer(&dst[c*dstStride+r]), unsafe.Pointer(&src[r*srcStride+c])
			transpose(to, from, dstStride*size, srcStride*size, min(patch, rows-r), min(width, cols-c))
		}
	}
}

func transposePortable[T any](dst, src unsafe.Pointer, dstStride, srcStride, rows, cols int) {
	if rows < cols {
		for r := range rows {
			for c, x := range unsafe.Slice((*T)(unsafe.Add(src, r*srcStride)), cols) {
				*(*T)(unsafe.Add(dst, c*dstStride+r*int(unsafe.Sizeof(x)))) = x
			}
		}
		return
	}
	for c := range cols {
		column := unsafe.Slice((*T)(unsafe.Add(dst, c*dstStride)), rows)
		for r := range column {
			column[r] = *(*T)(unsafe.Add(src, r*srcStride+c*int(unsafe.Sizeof(column[0]))))
		}
	}
}

var (
	transpose8Portable  = transposePortable[uint8]
	transpose16Portable = transposePortable[uint16]
	transpose32Portable = transposePortable[uint32]
)
