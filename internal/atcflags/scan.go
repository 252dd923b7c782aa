package atcflags

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// UsageError is a command line that atc would not take either.
type UsageError string

func (e UsageError) Error() string { return string(e) }

func usagef(format string, args ...any) error { return UsageError(fmt.Sprintf(format, args...)) }

// scan returns the value of each flag by its full name, and the words that are no flags, which atc passes over.
// The last of a repeated flag counts, and one that is empty counts as absent.
func scan(args []string) (values map[string]string, stray []string, err error) {
	values = map[string]string{}
	for ; len(args) > 0; args = args[1:] {
		if args[0] == "--" {
			return values, append(stray, args[1:]...), nil
		}
		word, isFlag := strings.CutPrefix(args[0], "-")
		if !isFlag {
			stray = append(stray, args[0])
			continue
		}
		written, value, joined := strings.Cut(strings.TrimPrefix(word, "-"), "=")
		name, err := fullName(strings.ReplaceAll(written, "-", "_"))
		switch {
		case err != nil:
			return nil, nil, err
		case name == "help":
			value = "true"
		case !joined && len(args) == 1:
			return nil, nil, usagef("--%s lacks its value", name)
		case !joined:
			args = args[1:]
			value = args[0]
		}
		if values[name] = value; value == "" {
			delete(values, name)
		}
	}
	return values, stray, nil
}

// fullName returns the flag that a name stands for: as getopt does for atc, it takes a prefix of just one.
func fullName(name string) (string, error) {
	if name == "h" {
		return "help", nil
	}
	if _, known := flags[name]; known {
		return name, nil
	}
	var longer, near []string
	for _, known := range slices.Sorted(maps.Keys(flags)) {
		if name != "" && strings.HasPrefix(known, name) {
			longer = append(longer, known)
		} else if levenshtein.ComputeDistance(known, name) <= min(2, len(name)/3) {
			near = append(near, known)
		}
	}
	switch {
	case len(longer) == 1:
		return longer[0], nil
	case longer != nil || near != nil:
		return "", usagef("atc has no flag --%s; did you mean --%s?",
			name, strings.Join(append(longer, near...), " or --"))
	}
	return "", usagef("atc has no flag --%s", name)
}
