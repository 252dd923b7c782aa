package kernel

import "unsafe"

// LookUp sets dst[i] to table[codes[i]]. The table has an entry for every code. dst may be the memory of codes,
// if their elements have the same size.
//
// It has no assembly, since the gathers of vector units are no faster than their loads one by one.
func LookUp[Code uint8 | uint16, T any](dst []T, codes []Code, table []T) {
	_ = table[^Code(0)]
	dst = dst[:len(codes)]
	entries, size := pointer(table), unsafe.Sizeof(table[0])
	entry := func(code Code) T { return *(*T)(unsafe.Add(entries, uintptr(code)*size)) }
	i := 0
	for ; i+8 <= len(codes); i += 8 {
		x := (*[8]Code)(unsafe.Add(pointer(codes), uintptr(i)*unsafe.Sizeof(codes[0])))
		y := (*[8]T)(unsafe.Add(pointer(dst), uintptr(i)*size))
		y[0], y[1], y[2], y[3] = entry(x[0]), entry(x[1]), entry(x[2]), entry(x[3])
		y[4], y[5], y[6], y[7] = entry(x[4]), entry(x[5]), entry(x[6]), entry(x[7])
	}
	for ; i < len(codes); i++ {
		dst[i] = entry(codes[i])
	}
}
