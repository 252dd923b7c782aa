package textfile_test

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/belay/belay/internal/fault"
	"github.com/belay/belay/internal/textfile"
)

// savedForms all say the same.
var savedForms = []string{
	"a b\nOpType::C\n",
	"a b\r\nOpType::C",
	"a b\rOpType::C\r",
	"\xef\xbb\xbf\n  a b\t\n\nOpType::C \n\n",
	"\xff\xfea\x00 \x00b\x00\r\x00\n\x00O\x00p\x00T\x00y\x00p\x00e\x00:\x00:\x00C\x00",
}

func entriesOf(t *testing.T, file []byte) ([]string, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "list.cfg")
	if err := os.WriteFile(path, file, 0o666); err != nil {
		t.Fatal(err)
	}
	return textfile.Entries(path)
}

func TestEntries(t *testing.T) {
	for _, file := range savedForms {
		if got, err := entriesOf(t, []byte(file)); !slices.Equal(got, []string{"a b", "OpType::C"}) {
			t.Errorf("%q gives %q, %v", file, got, err)
		}
	}
	for _, file := range []string{"a\n\xff\n", "a\nb\x00\n"} {
		_, err := entriesOf(t, []byte(file))
		if !errors.Is(err, fault.ErrInvalid) || !strings.Contains(err.Error(), "line 2") {
			t.Errorf("%q gives %v, want an error on line 2", file, err)
		}
	}
}

// What is read can be written again, and means the same.
func FuzzEntries(f *testing.F) {
	for _, file := range savedForms {
		f.Add([]byte(file))
	}
	f.Fuzz(func(t *testing.T, file []byte) {
		entries, err := entriesOf(t, file)
		if err != nil {
			if !errors.Is(err, fault.ErrInvalid) {
				t.Fatal(err)
			}
			return
		}
		again, err := entriesOf(t, []byte("\n"+strings.Join(entries, "\n")))
		if err != nil || !slices.Equal(again, entries) {
			t.Fatalf("%q is read again as %q, %v", entries, again, err)
		}
	})
}
