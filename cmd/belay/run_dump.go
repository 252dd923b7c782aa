package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/belay/belay/internal/accuracy"
	"github.com/belay/belay/internal/atomicfile"
	"github.com/belay/belay/internal/runner"
	"github.com/belay/belay/tensor"
)

// tensorDumpFlags are the flags that ask a run for its inner tensors.
type tensorDumpFlags struct {
	dir     string
	tensors []string
}

func (f *tensorDumpFlags) add(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.dir, "dump", "", "write the inner tensors into this `folder`, as .npy files")
	cmd.Flags().StringArrayVar(&f.tensors, "tensor", nil, "dump only the tensor of this `name`; may be repeated")
}

// run runs a model once, and adds any dump to the files.
func (f *tensorDumpFlags) run(
	cmd *cobra.Command, flags *runFlags, path string, files *atomicfile.Batch,
) ([]tensor.Named, error) {
	switch {
	case f.dir == "" && f.tensors != nil:
		return nil, usagef("--tensor needs --dump")
	case f.dir != "" && f.tensors == nil && flags.backend.Backend == runner.Ascend:
		return nil, usagef("a card shows only outputs: name the tensors to dump with --tensor")
	}
	j, err := flags.prepare(cmd, path, f.tensors...)
	if err != nil {
		return nil, err
	}
	if f.dir == "" {
		return j.run(cmd.Context(), nil)
	}
	dump := accuracy.NewDump(cmd.Context(), files, f.dir, f.tensors)
	outputs, err := j.run(cmd.Context(), dump.Observer())
	if err != nil {
		return nil, err
	}
	missing, err := dump.Finish(outputs)
	for _, name := range missing {
		warner(cmd)(fmt.Sprintf("tensor %q is not dumped: this run did not compute it, or it is empty", name))
	}
	return outputs[:j.outputs], err
}
