// Package textfile reads the small text files that users write, however their editor saved them.
package textfile

import (
	"os"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/belay/belay/internal/fault"
)

// Read returns a file's text, without a byte order mark and with "\n" at the end of each line.
func Read(path string) (string, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return "", err
	}
	text, _, err := transform.String(unicode.BOMOverride(transform.Nop), string(data))
	return strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text), err
}

// Entries returns the lines of a file that are not blank, without the space around them.
func Entries(path string) ([]string, error) {
	text, err := Read(path)
	if err != nil {
		return nil, err
	}
	var entries []string
	for i, line := range strings.Split(text, "\n") {
		if !utf8.ValidString(line) || strings.ContainsRune(line, 0) {
			return nil, fault.Invalid("%s: line %d is not UTF-8 text", path, i+1)
		}
		if entry := strings.TrimSpace(line); entry != "" {
			entries = append(entries, entry)
		}
	}
	return entries, nil
}
