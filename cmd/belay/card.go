package main

import (
	"time"

	"github.com/spf13/cobra"

	"github.com/belay/belay/ascend"
)

// addRouteFlag adds the flag of a command that may run CANN's compiler, whose progress it then shows.
func addRouteFlag(cmd *cobra.Command, options *ascend.Options) {
	options.Route = ascend.ATC
	addChoice(cmd, &options.Route, "route", "how CANN's compiler is reached, as a program or as libraries",
		ascend.ATC, ascend.GE)
	options.Progress = announcer(cmd)
}

func announcer(cmd *cobra.Command) func(task string) (done func()) {
	return func(task string) func() { return announce(cmd, task) }
}

// addCardFlags adds the flags of a command that may run on a card.
func addCardFlags(cmd *cobra.Command, options *ascend.Options) {
	addRouteFlag(cmd, options)
	cmd.Flags().IntVar(&options.Device, "device", 0, "the `number` of the card, for --backend ascend")
}

// announce tells of a task whose length is unknown, and on a terminal counts its seconds until done is called.
func announce(cmd *cobra.Command, task string) (done func()) {
	task = printable(task)
	if !isTerminal(cmd.ErrOrStderr()) {
		cmd.PrintErrln(task)
		return func() {}
	}
	stop, start := make(chan struct{}), time.Now()
	go func() {
		for second := time.Tick(time.Second); ; {
			cmd.PrintErrf("\r%s: %v", task, time.Since(start).Round(time.Second))
			select {
			case <-second:
			case <-stop:
				return
			}
		}
	}()
	return func() {
		stop <- struct{}{}
		cmd.PrintErrln()
	}
}
