package main

import (
	"fmt"
	"time"

	"github.com/spf13/cobra"
)

// status tells how a long task is going: on one line of a terminal, and elsewhere on a new line now and then.
type status struct {
	cmd   *cobra.Command
	last  time.Time
	live  bool // on a terminal
	shown bool
}

const statusPause = 5 * time.Second

func newStatus(cmd *cobra.Command) *status {
	return &status{cmd: cmd, last: time.Now(), live: isTerminal(cmd.ErrOrStderr())}
}

// show replaces the text. Away from a terminal it is always written if it is news.
func (s *status) show(text string, news bool) {
	switch {
	case s.live:
		s.cmd.PrintErr("\r", text, "\x1b[K")
		s.shown = true
	case news || time.Since(s.last) > statusPause:
		s.cmd.PrintErrln(text)
		s.last = time.Now()
	}
}

// clear takes the text off a terminal.
func (s *status) clear() {
	if s.shown {
		s.cmd.PrintErr("\r\x1b[K")
	}
}

// keep leaves the text on a terminal, and ends its line.
func (s *status) keep() {
	if s.shown {
		s.cmd.PrintErrln()
	}
}

// announce tells of a task whose length is unknown, and on a terminal counts its seconds until done is called.
func announce(cmd *cobra.Command, task string) (done func()) {
	s, task := newStatus(cmd), printable(task)
	if !s.live {
		s.show(task, true)
		return func() {}
	}
	stop, start := make(chan struct{}), time.Now()
	go func() {
		for second := time.Tick(time.Second); ; {
			s.show(fmt.Sprintf("%s: %v", task, time.Since(start).Round(time.Second)), false)
			select {
			case <-second:
			case <-stop:
				return
			}
		}
	}()
	return func() {
		stop <- struct{}{}
		s.keep()
	}
}

func announcer(cmd *cobra.Command) func(task string) (done func()) {
	return func(task string) func() { return announce(cmd, task) }
}
