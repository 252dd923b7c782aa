package main

import (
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

// addCardFlags adds the flags of a command that may run on a card.
func addCardFlags(cmd *cobra.Command, options *ascend.Options) {
	addRouteFlag(cmd, options)
	cmd.Flags().IntVar(&options.Device, "device", 0, "the `number` of the card, for --backend ascend")
}
