package main

import (
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/belay/belay/compiler"
	"github.com/belay/belay/internal/atomicfile"
)

const everyStep = "all"

// dumpFlags say which graphs to show, and how.
type dumpFlags struct {
	after  []string
	format string
	dir    string
}

func (f *dumpFlags) add(cmd *cobra.Command) {
	cmd.Flags().StringSliceVar(&f.after, "dump-after", nil, "dump the graph after these `passes`; also import, or all")
	cmd.Flags().StringVar(&f.dir, "dump-dir", "", "write each dump to a file in this `folder`, not to standard output")
	f.format = "text"
	addChoice(cmd, &f.format, "dump-format", "the form of dumps", "text", "dot")
}

func (f *dumpFlags) onStandardOutput() bool { return f.after != nil && f.dir == "" }

func (f *dumpFlags) validate(cmd *cobra.Command, passes []string) error {
	if f.after == nil && (f.dir != "" || cmd.Flags().Changed("dump-format")) {
		return errors.New("say what to dump, with --dump-after")
	}
	for _, name := range f.after {
		if !slices.Contains(append([]string{everyStep, compiler.RepairStep, compiler.ImportStep}, passes...), name) {
			return fmt.Errorf("--dump-after %q, which is not among the passes that run", name)
		}
	}
	return nil
}

// wants takes the import for the repair, which has no graph yet.
func (f *dumpFlags) wants(s compiler.Step) bool {
	return s.Graph != nil && slices.ContainsFunc(f.after, func(name string) bool {
		return name == s.Name || name == everyStep || name == compiler.RepairStep && s.Name == compiler.ImportStep
	})
}

func (f *dumpFlags) write(w io.Writer, s compiler.Step) error {
	render := s.Text
	if f.format == "dot" {
		render = s.Drawing
	}
	_, err := fmt.Fprintf(w, "// after %s\n%s", s.Name, render())
	return err
}

func (f *dumpFlags) print(w io.Writer, steps []compiler.Step) (err error) {
	for _, s := range steps {
		if err == nil && f.wants(s) {
			err = f.write(w, s)
		}
	}
	return err
}

func (f *dumpFlags) files(steps []compiler.Step) (files []atomicfile.File) {
	suffix := map[string]string{"text": "txt", "dot": "dot"}[f.format]
	for i, s := range steps {
		if f.dir != "" && f.wants(s) {
			path := filepath.Join(f.dir, fmt.Sprintf("%02d-%s.%s", i, s.Name, suffix))
			files = append(files, atomicfile.File{Path: path, Write: func(w io.Writer) error { return f.write(w, s) }})
		}
	}
	return files
}
