package lists

import (
	"strconv"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestLists(t *testing.T) {
	for _, c := range []struct{ got, want any }{
		{Map([]int{3, -1}, strconv.Itoa), []string{"3", "-1"}},
		{Map(nil, strconv.Itoa), []string{}},
		{Convert[int32]([]int64{7, -2}), []int32{7, -2}},
		{Pick([]string{"a", "b", "c"}, []int{2, 0, 2}), []string{"c", "a", "c"}},
		{Range(-2, 1), []int{-2, -1, 0}},
		{Range(2, 1), []int{}},
	} {
		if diff := cmp.Diff(c.want, c.got); diff != "" {
			t.Error(diff)
		}
	}
}
