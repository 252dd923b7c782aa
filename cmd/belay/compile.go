package main

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/belay/belay/ascend"
	"github.com/belay/belay/internal/program"
)

func compileCommand() *cobra.Command {
	var flags modelFlags
	var cann ascend.Options
	cmd := &cobra.Command{
		Use:   "compile MODEL --soc CHIP -o OUT",
		Short: "Compile a model for a chip",
		Long: `Compile a model for a chip. OUT's suffix says what is written: .belay for a whole program,
and .air or .om where the model is one device part. A .om file needs CANN.`,
		Example: `  belay compile model.onnx --soc Ascend310P3 -o model.belay
  belay compile model.onnx --soc Ascend910B1 --precision origin --input-shape "x:1,3,640,640" -o model.air
  belay compile model.onnx --soc Ascend310B1 --input-shape "x:-1,3,224,224" --dynamic-batch-size 1,4,8 -o model.belay`,
		Args: oneModel,
	}
	flags.add(cmd)
	cmd.Flag("soc").Usage = "the `chip`, by atc's name"
	output := cmd.Flags().StringP("output", "o", "", "the `file` to write")
	withOM := cmd.Flags().Bool("with-om", false,
		"put each device part's .om file in the .belay, so that it runs where atc is not installed")
	addRouteFlag(cmd, &cann)
	asJSON := addJSONFlag(cmd)
	requireFlags(cmd, "soc", "output")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		suffix := strings.ToLower(filepath.Ext(*output))
		if !slices.Contains(program.Suffixes, suffix) {
			return usagef("%q must end in one of %s", *output, strings.Join(program.Suffixes, ", "))
		}
		if *withOM && suffix == ".air" {
			return usagef("--with-om needs a .belay file to put them in")
		}
		model, options, err := flags.open(cmd, args[0])
		if err != nil {
			return err
		}
		p, err := model.Compile(options)
		if err == nil && (*withOM && suffix == ".belay" || suffix == ".om" && p.OnlyDevicePart() != nil) {
			p, err = ascend.Compile(cmd.Context(), p, cann)
		}
		if err != nil {
			return err
		}
		if err := p.Save(cmd.Context(), *output); err != nil {
			return err
		}
		if suffix == ".air" && (p.Shapes.Gears != nil || p.Shapes.Ranges != nil) {
			options.Warn("a .air file holds open sizes, but no gears or ranges: " +
				"give those to atc too, or write a .belay file")
		}
		return printCompiled(cmd, p, *output, *asJSON)
	}
	return cmd
}

type compileReport struct {
	Output      string `json:"output"`
	Chip        string `json:"soc"`
	Precision   string `json:"precision"`
	DeviceParts int    `json:"device_parts"`
	HostParts   int    `json:"host_parts"`
}

func printCompiled(cmd *cobra.Command, p *program.Program, path string, asJSON bool) error {
	report := compileReport{Output: path, Chip: p.Chip, Precision: p.Precision}
	for _, part := range p.Parts {
		if part.Device != nil {
			report.DeviceParts++
		} else {
			report.HostParts++
		}
	}
	if asJSON {
		return printJSON(cmd, report)
	}
	out := newPage(cmd)
	out.line("wrote %s for %s: %s, %s", path, target(p),
		counted(report.DeviceParts, "device part"), counted(report.HostParts, "host part"))
	return out.Flush()
}

// target names what a program was compiled for.
func target(p *program.Program) string {
	switch {
	case p.Chip == "":
		return "the CPU"
	case p.Precision == "":
		return p.Chip
	}
	return p.Chip + " in " + p.Precision
}
