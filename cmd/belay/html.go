package main

import (
	"github.com/spf13/cobra"

	"github.com/belay/belay/internal/atomicfile"
	"github.com/belay/belay/internal/report"
)

func addHTMLFlag(cmd *cobra.Command) *string {
	return cmd.Flags().String("html", "", "also write the report to this `file`, as a page that works offline")
}

func writePage(cmd *cobra.Command, path string, page *report.Page) error {
	return atomicfile.Write(cmd.Context(), atomicfile.File{Path: path, Write: page.Write})
}
