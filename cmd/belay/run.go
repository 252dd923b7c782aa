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
	var top topFlags
	cmd := &cobra.Command{
		Use:   "run MODEL",
		Short: "Run a model once, and summarise its outputs",
		Example: `  belay run model.belay --data test_data_set_0 --output-dir out
  belay run model.onnx --backend cpu --input images=images.npy
  belay run resnet.onnx --input cat.jpg --image-mean 124,116,104 --image-scale 1/58 --labels imagenet.txt`,
		Args: oneModel,
	}
	flags.add(cmd)
	top.add(cmd)
	dir := cmd.Flags().String("output-dir", "", "write output_0.npy, output_1.npy and so on into this `folder`")
	format := "npy"
	addChoice(cmd, &format, "output-format", "the files' format", "npy", "pb", "bin")
	var dump tensorDumpFlags
	dump.add(cmd)
	asJSON := addJSONFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := top.read(); err != nil {
			return fmt.Errorf("--labels: %w", err)
		}
		var files atomicfile.Batch
		defer files.Discard()
		outputs, err := dump.run(cmd, &flags, args[0], &files)
		if err != nil {
			return err
		}
		summaries := make([]summary, len(outputs))
		for i, output := range outputs {
			summaries[i] = summarise(output)
		}
		if err := top.rank(outputs, summaries); err != nil {
			return err
		}
		if *dir != "" {
			if err := files.Add(cmd.Context(), outputFiles(*dir, format, outputs)...); err != nil {
				return err
			}
		}
		if err := files.Commit(); err != nil {
			return err
		}
		return printOutputs(cmd, summaries, *asJSON)
	}
	return cmd
}

func outputFiles(dir, format string, outputs []tensor.Named) []atomicfile.File {
	files := make([]atomicfile.File, len(outputs))
	for i, output := range outputs {
		path := filepath.Join(dir, golden.OutputName(i, format))
		files[i] = atomicfile.File{Path: path, Write: func(w io.Writer) error {
			t, plain := output.Value.(*tensor.Tensor)
			switch {
			case format == "pb":
				return tensor.WritePB(w, output)
			case !plain, format == "bin" && (t.DType() == tensor.String || t.DType().Bits() < 8):
				return fmt.Errorf("output %q is %v, which needs --output-format pb", output.Name, output.Value)
			case format == "bin":
				_, err := w.Write(t.Bytes())
				return err
			}
			return tensor.WriteNPY(w, t)
		}}
	}
	return files
}

func npyFile(path string, t *tensor.Tensor) atomicfile.File {
	return atomicfile.File{Path: path, Write: func(w io.Writer) error { return tensor.WriteNPY(w, t) }}
}

type runReport struct {
	Outputs []summary `json:"outputs"`
}

func printOutputs(cmd *cobra.Command, summaries []summary, asJSON bool) error {
	if asJSON {
		return printJSON(cmd, runReport{summaries})
	}
	out := newPage(cmd)
	for _, s := range summaries {
		out.line("%s\t%s\t%s", s.Name, s.Type, s.text)
	}
	for _, s := range summaries {
		printTop(out, s)
	}
	return out.Flush()
}
