package main

import (
	"fmt"
	"io"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/belay/belay/internal/atomicfile"
	"github.com/belay/belay/internal/golden"
	"github.com/belay/belay/tensor"
)

func runCommand() *cobra.Command {
	var flags runFlags
	cmd := &cobra.Command{
		Use:   "run MODEL",
		Short: "Run a model once, and summarise its outputs",
		Example: `  belay run model.belay --data test_data_set_0 --output-dir out
  belay run model.onnx --backend cpu --input images=images.npy`,
		Args: oneModel,
	}
	flags.add(cmd)
	dir := cmd.Flags().String("output-dir", "", "write output_0.npy, output_1.npy and so on into this `folder`")
	format := "npy"
	addChoice(cmd, &format, "output-format", "the files' format", "npy", "pb")
	asJSON := addJSONFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		outputs, err := flags.runOnce(cmd, args[0])
		if err != nil {
			return err
		}
		if *dir != "" {
			if err := atomicfile.Write(cmd.Context(), outputFiles(*dir, format, outputs)...); err != nil {
				return err
			}
		}
		return printOutputs(cmd, outputs, *asJSON)
	}
	return cmd
}

func outputFiles(dir, format string, outputs []tensor.Named) []atomicfile.File {
	files := make([]atomicfile.File, len(outputs))
	for i, output := range outputs {
		files[i] = atomicfile.File{Path: filepath.Join(dir, golden.OutputName(i, format)), Write: func(w io.Writer) error {
			t, plain := output.Value.(*tensor.Tensor)
			switch {
			case format == "pb":
				return tensor.WritePB(w, output)
			case !plain:
				return fmt.Errorf("output %q is %v, which needs --output-format pb", output.Name, output.Value)
			}
			return tensor.WriteNPY(w, t)
		}}
	}
	return files
}

func npyFile(path string, t *tensor.Tensor) atomicfile.File {
	return atomicfile.File{Path: path, Write: func(w io.Writer) error { return tensor.WriteNPY(w, t) }}
}

func printOutputs(cmd *cobra.Command, outputs []tensor.Named, asJSON bool) error {
	summaries := make([]summary, len(outputs))
	for i, output := range outputs {
		summaries[i] = summarise(output)
	}
	if asJSON {
		return printJSON(cmd, map[string]any{"outputs": summaries})
	}
	out := newPage(cmd)
	for _, s := range summaries {
		out.line("%s\t%s\t%s", s.Name, s.Type, s.text)
	}
	return out.Flush()
}
