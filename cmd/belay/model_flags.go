package main

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/belay/belay/compiler"
	"github.com/belay/belay/internal/aipp"
	"github.com/belay/belay/internal/program"
	"github.com/belay/belay/internal/shapes"
	"github.com/belay/belay/internal/soc"
	"github.com/belay/belay/internal/textfile"
	"github.com/belay/belay/lowering"
)

// modelFlags are the flags that say how a model is read and compiled.
type modelFlags struct {
	base        compiler.Options
	keepFile    string
	aippFile    string
	inputShape  string
	gears       [len(gearFlags)]string
	controlFlow string
}

var gearFlags = [...]struct {
	kind  program.GearKind
	usage string
}{
	{program.BatchGears, "allow only these batch `sizes`, such as 1,2,4"},
	{program.ImageGears, "allow only these image `sizes`, such as \"416,416;832,832\""},
	{program.DimsGears, "allow only these `sizes`, one for each -1, such as \"1,20;4,40\""},
}

func gearFlagName(kind program.GearKind) string { return strings.ReplaceAll(string(kind), "_", "-") }

// addReading adds the flags that apply before a chip is chosen.
func (f *modelFlags) addReading(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.inputShape, "input-shape", "",
		"the inputs' `shapes`, as in atc: \"a:1,3,224,224;b:1~8,-1;scalar:\"")
	flags.StringArrayVar(&f.base.Outputs, "cut", nil,
		"make this `tensor`, or node:index, an output in place of the model's own; may be repeated")
	flags.BoolVar(&f.base.Strict, "strict", false, "refuse a model that needs a repair")
	flags.IntVar(&f.base.Limits.Nodes, "max-nodes", 0, "raise or lower the limit on nodes")
	flags.IntVar(&f.base.Limits.Nesting, "max-nesting", 0, "the same for the depth of subgraphs and functions")
	flags.Var((*sizeFlag)(&f.base.Limits.Expansion), "max-expansion",
		"the same for what sparse tensors and archives expand to")
	flags.Var((*sizeFlag)(&f.base.Limits.Tensor), "max-tensor", "the same for one tensor")
}

// add adds them all.
func (f *modelFlags) add(cmd *cobra.Command) {
	f.addReading(cmd)
	flags := cmd.Flags()
	addChipFlag(cmd, &f.base.Chip, "", "; by default a program's own, else "+soc.Default)
	addPrecisionFlag(cmd, &f.base.Precision)
	flags.StringVar(&f.keepFile, "keep-dtype", "", "a `file` of nodes that keep their type, in atc's format")
	flags.StringVar(&f.aippFile, "insert-op-conf", "",
		"an AIPP configuration `file`, in atc's format: the program then takes images")
	flags.BoolVar(&f.base.NoFallback, "no-fallback", false, "refuse a model of which the host would run a part")
	f.controlFlow = "while"
	addChoice(cmd, &f.controlFlow, "control-flow", "the form of loops on the device", "while", "frames")
	var exclusive []string
	for i, gear := range gearFlags {
		exclusive = append(exclusive, gearFlagName(gear.kind))
		flags.StringVar(&f.gears[i], gearFlagName(gear.kind), "", gear.usage)
	}
	cmd.MarkFlagsMutuallyExclusive(exclusive...)
}

func addChipFlag(cmd *cobra.Command, chip *string, byDefault, note string) {
	cmd.Flags().StringVar(chip, "soc", byDefault, "the `chip`, by atc's name"+note)
	var names []string
	for _, c := range soc.All() {
		names = append(names, c.Name)
	}
	complete(cmd, "soc", names)
}

func addPrecisionFlag(cmd *cobra.Command, precision *lowering.Precision) {
	addChoice(cmd, precision, "precision", "what the chip computes in, by default fp16", lowering.Precisions()...)
}

// open reads a model, and returns the options to compile it with, which name a chip if it is ONNX.
func (f *modelFlags) open(cmd *cobra.Command, path string) (*compiler.Model, compiler.Options, error) {
	options, err := f.options(cmd)
	if err != nil {
		return nil, options, err
	}
	model, err := compiler.Open(path, options.Limits)
	if err == nil && model.Compiled() == nil {
		options.Chip = cmp.Or(options.Chip, soc.Default)
	}
	return model, options, err
}

func (f *modelFlags) options(cmd *cobra.Command) (o compiler.Options, err error) {
	o = f.base
	o.Warn, o.Frames = warner(cmd), f.controlFlow == "frames"
	if o.Shapes.Inputs, err = shapes.ParseInputs(f.inputShape); err != nil {
		return o, usagef("--input-shape: %w", err)
	}
	for i, gear := range gearFlags {
		if name := gearFlagName(gear.kind); cmd.Flags().Changed(name) {
			o.Shapes.Kind = gear.kind
			if o.Shapes.Gears, err = shapes.ParseGears(gear.kind, f.gears[i]); err != nil {
				return o, usagef("--%s: %w", name, err)
			}
		}
	}
	if cmd.Flags().Changed("soc") {
		if _, err := soc.Lookup(o.Chip); err != nil {
			return o, err
		}
	}
	if f.aippFile != "" {
		if o.AIPP, err = aipp.Read(f.aippFile); err != nil {
			return o, fmt.Errorf("--insert-op-conf: %w", err)
		}
	}
	if f.keepFile == "" {
		return o, nil
	}
	if o.Keep, err = textfile.Entries(f.keepFile); err != nil {
		return o, fmt.Errorf("--keep-dtype: %w", err)
	}
	return o, nil
}
