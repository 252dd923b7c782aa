package om

import (
	"bytes"
	"strings"
	"testing"
)

// published returns a file laid out as GE's header struct says: the length of the body is at offset 184.
func published(announced byte, body string) []byte {
	file := make([]byte, 256)
	copy(file, "IMOD\x00\x01\x00\x00\x00\x00\x00\x20")
	file[184] = announced
	return append(file, body...)
}

func TestCheck(t *testing.T) {
	for _, c := range []struct {
		name      string
		file      []byte
		problem   string
		simulated bool
	}{
		{"real", published(5, "model"), "", false},
		{"old", published(0, "model"), "", false},
		{"simulated", Simulate("Ascend310P3", []byte("model")), "", true},
		{"truncated", published(9, "model"), "5 bytes follow its header, which announces 9", false},
		{"header alone", published(0, ""), "0 bytes follow", false},
		{"empty", nil, "not a .om file", false},
		{"text", bytes.Repeat([]byte("text"), 100), "not a .om file", false},
	} {
		err := Check(c.file)
		if (err == nil) != (c.problem == "") || err != nil && !strings.Contains(err.Error(), c.problem) {
			t.Errorf("%s: got %v, want %q", c.name, err, c.problem)
		}
		if got := Simulated(c.file); got != c.simulated {
			t.Errorf("%s: Simulated = %v", c.name, got)
		}
	}
}

func FuzzCheck(f *testing.F) {
	f.Add(published(5, "model"))
	f.Add([]byte("IMOD"))
	f.Fuzz(func(t *testing.T, file []byte) {
		if Check(file) == nil && len(file) <= HeaderSize {
			t.Error("accepted a file that holds no model")
		}
		if wrapped := Simulate("chip", file); len(file) > 0 && (Check(wrapped) != nil || !Simulated(wrapped)) {
			t.Error("refused a simulated file")
		}
	})
}
