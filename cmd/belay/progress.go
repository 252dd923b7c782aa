package main

import (
	"time"

	"github.com/spf13/cobra"
)

// status tells how a long task is going: on one line of a terminal, and elsewhere on a new line now and then.
type status struct {
	cmd   *cobra.Command
	last  time.Time
	shown bool
}

const statusPause = 5 * time.Second

func newStatus(cmd *cobra.Command) *status { return &status{cmd: cmd, last: time.Now()} }

// show replaces the text. Away from a terminal it is always written if it is news.
func (s *status) show(text string, news bool) {
	switch {
	case isTerminal(s.cmd.ErrOrStderr()):
		s.cmd.PrintErr("\r", text, "\x1b[K")
		s.shown = true
	case news || time.Since(s.last) > statusPause:
		s.cmd.PrintErrln(text)
		s.last = time.Now()
	}
}

func (s *status) clear() {
	if s.shown {
		s.cmd.PrintErr("\r\x1b[K")
	}
}
