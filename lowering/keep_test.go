package lowering_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/belay/belay/internal/fault"
	"github.com/belay/belay/lowering"
)

// keepFiles all say the same.
var keepFiles = []string{
	"a b\nOpType::C\n",
	"a b\r\nOpType::C",
	"a b\rOpType::C\r",
	"\xef\xbb\xbf\n  a b\t\n\nOpType::C \n\n",
	"\xff\xfea\x00 \x00b\x00\r\x00\n\x00O\x00p\x00T\x00y\x00p\x00e\x00:\x00:\x00C\x00",
}

func TestParseKeep(t *testing.T) {
	for _, file := range keepFiles {
		if got, err := lowering.ParseKeep([]byte(file)); !slices.Equal(got, []string{"a b", "OpType::C"}) {
			t.Errorf("%q gives %q, %v", file, got, err)
		}
	}
	for _, file := range []string{"a\nOpType::\n", "a\n\xff\n", "a\nb\x00\n"} {
		_, err := lowering.ParseKeep([]byte(file))
		if !errors.Is(err, fault.ErrInvalid) || !strings.Contains(err.Error(), "line 2") {
			t.Errorf("%q gives %v, want an error on line 2", file, err)
		}
	}
}

// What is read can be written again, and means the same.
func FuzzParseKeep(f *testing.F) {
	for _, file := range keepFiles {
		f.Add([]byte(file))
	}
	f.Fuzz(func(t *testing.T, file []byte) {
		entries, err := lowering.ParseKeep(file)
		if err != nil {
			if !errors.Is(err, fault.ErrInvalid) {
				t.Fatal(err)
			}
			return
		}
		again, err := lowering.ParseKeep([]byte("\n" + strings.Join(entries, "\n")))
		if err != nil || !slices.Equal(again, entries) {
			t.Fatalf("%q is read again as %q, %v", entries, again, err)
		}
	})
}
