package main

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/belay/belay/internal/simcann"
	"github.com/belay/belay/internal/soc"
	"github.com/belay/belay/internal/toolkit"
)

type toolkitReport struct {
	Output string `json:"output"`
	Chip   string `json:"soc"`
	SetEnv string `json:"set_env"`
}

func simToolkitCommand() *cobra.Command {
	config := simcann.Config{RunMode: simcann.Host}
	cmd := &cobra.Command{
		Use:   "sim-toolkit --soc CHIP -o DIR",
		Short: "Write a simulated CANN installation, to test applications without a card",
		Long: `Write a folder that stands in for CANN: atc, AscendCL's library and header, and set_env.sh, with the
simulator behind them. Applications in C, C++ or Python build and run against it unchanged, and so does
--backend ascend.

The library is taken from beside this executable. If it is not there, Go and gcc build it.`,
		Example: `  belay sim-toolkit --soc Ascend310P3 -o cann && . cann/set_env.sh
  atc --framework=5 --model=model.onnx --soc_version=Ascend310P3 --output=model
  gcc app.c -Icann/include -Lcann/lib64 -lascendcl -o app && ./app model.om`,
		Args: cobra.NoArgs,
	}
	addChipFlag(cmd, &config.Chip, soc.Default, "")
	addChoice(cmd, &config.RunMode, "run-mode", "where applications seem to run, beside a card or on a board",
		simcann.Host, simcann.Device)
	cmd.Flags().IntVar(&config.Devices, "devices", 1, "the `number` of cards")
	folder := cmd.Flags().StringP("output", "o", "", "the `folder` to write")
	asJSON := addJSONFlag(cmd)
	requireFlags(cmd, "output")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if err := writeToolkit(cmd, *folder, config); err != nil {
			return err
		}
		setEnv := filepath.Join(*folder, "set_env.sh")
		if *asJSON {
			return printJSON(cmd, toolkitReport{*folder, config.Chip, setEnv})
		}
		out := newPage(cmd)
		out.line("wrote a simulated CANN for %s; source %s to use it", config.Chip, setEnv)
		return out.Flush()
	}
	return cmd
}

func writeToolkit(cmd *cobra.Command, folder string, config simcann.Config) error {
	if err := toolkit.Check(folder, config); err != nil {
		return err
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	parts := toolkit.Parts{Config: config, Compiler: self, Library: toolkit.Beside(self)}
	if parts.Library == "" {
		scratch, err := os.MkdirTemp("", "belay-toolkit-")
		if err != nil {
			return err
		}
		defer os.RemoveAll(scratch)
		parts.Library = filepath.Join(scratch, toolkit.LibraryName)
		done := announce(cmd, "building "+toolkit.LibraryName)
		err = toolkit.BuildLibrary(cmd.Context(), parts.Library)
		if done(); err != nil {
			return fmt.Errorf("there is no %s in %s, as a release archive has, and %w",
				toolkit.LibraryName, filepath.Dir(self), err)
		}
	}
	return toolkit.Write(folder, parts)
}
