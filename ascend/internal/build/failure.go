package build

import (
	"bytes"
	"regexp"
	"strings"
)

// Failure is a compiler's refusal of a job, or its crash.
type Failure struct {
	Compiler string
	Exit     string    // as in "exit status 255"
	Messages []Message // where the output has none, one without a code that holds its last lines
}

// Message is one of CANN's coded errors.
type Message struct {
	Code string // as in E10041 or EZ3002
	Text string // with its indented lines: causes, solutions and trace
}

// How much of a compiler's output an error repeats.
const (
	maxMessages = 10
	maxLines    = 12
	maxLine     = 1000
)

// A message begins "EZ3002: [PID: 7] 2025-05-14-07:42:33.234.136 text" or, in later releases,
// "[PID: 7] 2025-05-14-07:42:33.234.136 Invalid_Argument(E10001): text". Old ones have no stamp.
var (
	stamp = regexp.MustCompile(`(?:\[PID: *\d+\] *)?\d{4}-\d\d-\d\d-[\d:.]+ *|\[PID: *\d+\]:? *`)
	coded = regexp.MustCompile(`^(?:\w*\()?(E[0-9A-Z]\d{4})\b\)?:? *(.*)`)
)

func announcesFailure(output []byte) bool { return bytes.Contains(output, []byte("ATC run failed")) }

func newFailure(compiler, exit, output string) *Failure {
	var messages []Message
	var last []string
	continued := maxLines // lines added to the last message
	for line := range strings.Lines(output) {
		indented := line[0] == ' ' || line[0] == '\t'
		line = strings.TrimSpace(stamp.ReplaceAllString(line[:min(len(line), maxLine)], ""))
		match := coded.FindStringSubmatch(line)
		switch {
		case line == "":
			continue
		case match != nil:
			messages, continued = append(messages, Message{match[1], match[2]}), 0
		case indented && continued < maxLines:
			messages[len(messages)-1].Text += "\n  " + line
			continued++
		default:
			continued = maxLines
		}
		last = append(last[max(0, len(last)+1-maxLines):], line)
	}
	if len(messages) == 0 && len(last) > 0 {
		messages = []Message{{Text: strings.Join(last, "\n")}}
	}
	return &Failure{compiler, exit, messages[:min(len(messages), maxMessages)]}
}

func (f *Failure) Error() string {
	text := f.Compiler + " failed (" + f.Exit + ")"
	for _, m := range f.Messages {
		text += "\n" + m.String()
	}
	return text
}

func (m Message) String() string {
	if m.Code == "" {
		return m.Text
	}
	return m.Code + ": " + m.Text
}
