// Package pages spares large buffers their page faults, which can cost more than filling the pages does.
// It only gives advice, which a system may ignore.
package pages

import (
	"os"
	"unsafe"
)

const hugePage = 2 << 20

// Make returns n zero bytes, with huge pages under as many as those can cover. They take fewer faults to fill and
// fewer misses to walk.
func Make(n int) []byte {
	b := make([]byte, n)
	if _, huge, _ := aligned(b, hugePage); len(huge) > 0 {
		preferHuge(huge)
	}
	return b
}

// Populate faults in the small pages of b at once, and returns b. It is for a buffer from Make that is made once and
// then filled. On memory that each run allocates and the collector hands back, it would be time lost.
func Populate(b []byte) []byte {
	const worthACall = 32 << 10
	before, _, after := aligned(b, hugePage)
	for _, end := range [][]byte{before, after} {
		if _, whole, _ := aligned(end, os.Getpagesize()); len(whole) >= worthACall {
			populate(whole)
		}
	}
	return b
}

// aligned cuts b around the whole pages of a size that it holds.
func aligned(b []byte, page int) (before, whole, after []byte) {
	first := min(int(-uintptr(unsafe.Pointer(unsafe.SliceData(b)))&uintptr(page-1)), len(b))
	end := first + (len(b)-first)&^(page-1)
	return b[:first], b[first:end], b[end:]
}
