package soc

import (
	"iter"
	"strings"
	"sync"

	"github.com/belay/belay/internal/lists"
)

// lines yields the rows of a table that tools/cann_tables.py wrote.
func lines(table string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for line := range strings.Lines(table) {
			if !strings.HasPrefix(line, "#") && !yield(strings.TrimSpace(line)) {
				return
			}
		}
	}
}

func cells(line string) []string { return strings.Split(line, "|") }

// ByOperator returns a look-up in a table whose rows start with an operator. It gives what parse makes of the cells
// of that operator's rows, or zero if there are none. A model needs few, so each is parsed when it is first asked for.
func ByOperator[T any](table string, parse func(rows [][]string) T) func(operator string) T {
	type entry struct {
		rows   []string
		once   sync.Once
		parsed T
	}
	index := sync.OnceValue(func() map[string]*entry {
		entries := map[string]*entry{}
		for line := range lines(table) {
			operator, _, _ := strings.Cut(line, " ")
			if entries[operator] == nil {
				entries[operator] = &entry{}
			}
			entries[operator].rows = append(entries[operator].rows, line)
		}
		return entries
	})
	return func(operator string) (none T) {
		e := index()[operator]
		if e == nil {
			return none
		}
		e.once.Do(func() { e.parsed = parse(lists.Map(e.rows, cells)) })
		return e.parsed
	}
}
