package build

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

const preamble = "ATC start working now, please wait for a moment.\n...\nATC run failed, Please check the detail log\n"

var outputs = []struct {
	name, output string
	want         []Message
}{
	{"plain", preamble + "EZ3003: No kernel for [a], optype [B].\n", []Message{
		{"EZ3003", "No kernel for [a], optype [B]."},
	}},
	{
		"stamped, with details",
		preamble + "E10041: [PID: 77] 2025-05-14-07:42:33.234.136 Cannot load m.air.\n" +
			"        Solution: Check it.\n\n\tTraceBack:\nunrelated\n  also unrelated\nE19999: Inner Error!",
		[]Message{{"E10041", "Cannot load m.air.\n  Solution: Check it.\n  TraceBack:"}, {"E19999", "Inner Error!"}},
	},
	{
		"titled",
		"[PID: 3] 2026-01-02-03:04:05.678.900 Invalid_Argument(E10001): Bad value.\r\n",
		[]Message{{"E10001", "Bad value."}},
	},
	{"no code", "sh: python3: not found\n", []Message{{"", "sh: python3: not found"}}},
	{"long", strings.Repeat("x\n", 100) + "end", []Message{{"", strings.Repeat("x\n", maxLines-1) + "end"}}},
	{"silent", "\n", nil},
}

func TestMessagesAreParsed(t *testing.T) {
	for _, c := range outputs {
		if diff := cmp.Diff(c.want, newFailure("atc", "exit status 255", c.output).Messages); diff != "" {
			t.Errorf("%s (-want +got):\n%s", c.name, diff)
		}
	}
}

func FuzzMessages(f *testing.F) {
	for _, c := range outputs {
		f.Add(c.output)
	}
	f.Fuzz(func(t *testing.T, output string) {
		if text := newFailure("atc", "", output).Error(); len(text) > 2*maxMessages*maxLines*maxLine {
			t.Errorf("the error has %d bytes", len(text))
		}
	})
}
