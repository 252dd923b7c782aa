package main

import (
	"errors"
	"flag"
	"strings"

	"github.com/spf13/cobra"

	"github.com/belay/belay/ascend"
	"github.com/belay/belay/internal/atcflags"
	"github.com/belay/belay/internal/program"
)

func atcCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "atc --model=FILE --framework=5 --output=X --soc_version=CHIP",
		Short: "Compile a model from a command line of Huawei's atc",
		Long: `Compile a model from a command line of Huawei's atc. It writes X.belay, and X.om too where CANN is
installed. Like atc, it refuses a model of which the host would have to run a part.

Obeyed: --model, --framework (5 and 1), --output, --soc_version, --input_shape, --input_shape_range, --input_format,
--dynamic_batch_size, --dynamic_image_size, --dynamic_dims, --precision_mode, --precision_mode_v2, --keep_dtype,
--out_nodes, --output_type, --input_fp16_nodes, --insert_op_conf and --log.
Tuning flags are passed to the real atc. Any other that would change the result is refused by name.`,
		Example: `  belay atc --model=yolo.onnx --framework=5 --output=yolo --soc_version=Ascend310P3 \
      --input_shape="images:1,3,640,640" --insert_op_conf=aipp.cfg`,
		DisableFlagParsing:    true,
		DisableFlagsInUseLine: true,
		PreRunE: func(cmd *cobra.Command, args []string) error {
			own, _ := splitTimeout(args)
			return cmd.Root().PersistentFlags().Parse(own)
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			_, args = splitTimeout(args)
			command, err := atcflags.Parse(args, warner(cmd))
			if errors.Is(err, flag.ErrHelp) {
				return cmd.Help()
			} else if _, misused := errors.AsType[atcflags.UsageError](err); misused {
				return usageError{err}
			} else if err != nil {
				return err
			}
			p, model, err := command.Compile()
			if err != nil {
				return err
			}
			defer model.Close()
			return saveLikeATC(cmd, p, command.Output)
		},
	}
}

// splitTimeout parts belay's own --timeout from atc's flags.
func splitTimeout(args []string) (own, rest []string) {
	for i, arg := range args {
		if name, _, _ := strings.Cut(arg, "="); name == "--timeout" || i > 0 && args[i-1] == "--timeout" {
			own = append(own, arg)
		} else {
			rest = append(rest, arg)
		}
	}
	return own, rest
}

// saveLikeATC writes STEM.belay and, where CANN is installed, STEM.om.
func saveLikeATC(cmd *cobra.Command, p *program.Program, stem string) error {
	paths := []string{stem + ".belay"}
	switch compiled, err := ascend.Compile(cmd.Context(), p, ascend.Options{Progress: announcer(cmd)}); {
	case errors.Is(err, ascend.ErrNotFound):
		reason, _, _ := strings.Cut(err.Error(), "\n")
		cmd.PrintErrln(printable(stem + ".om is not written. " + reason))
	case err != nil:
		return err
	default:
		p, paths = compiled, append(paths, stem+".om")
	}
	if err := p.Save(cmd.Context(), paths...); err != nil {
		return err
	}
	return printCompiled(cmd, p, strings.Join(paths, " and "), false)
}
