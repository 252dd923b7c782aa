package pages

import (
	"bytes"
	"testing"
	"unsafe"
)

func TestAlignedCutsAroundWholePages(t *testing.T) {
	const page = 64
	room := make([]byte, 5*page)
	for start := range page {
		for _, size := range []int{0, 1, page - 1, page, 2*page - 1, 3*page + 7} {
			before, whole, after := aligned(room[start:][:size], page)
			address := uintptr(unsafe.Pointer(unsafe.SliceData(whole)))
			if len(before)+len(whole)+len(after) != size || len(before) >= page || len(after) >= page ||
				len(whole)%page != 0 || len(whole) > 0 && address%page != 0 {
				t.Fatalf("%d bytes from %d are cut into %d, %d and %d", size, start, len(before), len(whole), len(after))
			}
		}
	}
}

func TestPopulateKeepsTheContent(t *testing.T) {
	want := bytes.Repeat([]byte{1, 2, 3}, hugePage)
	b := Make(len(want))
	if copy(b, want); !bytes.Equal(Populate(b), want) {
		t.Error("the bytes changed")
	}
}
