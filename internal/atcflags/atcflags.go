// Package atcflags reads the command line of Huawei's atc, and compiles what it asks for.
package atcflags

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/belay/belay/compiler"
	"github.com/belay/belay/internal/aipp"
	"github.com/belay/belay/internal/air"
	"github.com/belay/belay/internal/fault"
	"github.com/belay/belay/internal/program"
	"github.com/belay/belay/internal/shapes"
	"github.com/belay/belay/internal/textfile"
	"github.com/belay/belay/tensor"
)

// Command is what a command line asks for.
type Command struct {
	Model   string
	Output  string // a path, to which a suffix is still to be added
	Options compiler.Options

	air    bool // --framework=1
	values map[string]string
}

// Parse reads a command line, and the files that its tuning and precision flags name. It tells notice of the flags that
// have no effect here. Its error is flag.ErrHelp if help is asked for, and a UsageError if atc would refuse the line.
func Parse(args []string, notice func(string)) (*Command, error) {
	values, stray, err := scan(args)
	switch {
	case err != nil:
		return nil, err
	case values["help"] != "":
		return nil, flag.ErrHelp
	case stray != nil:
		notice(fmt.Sprintf("%q belongs to no flag, and is passed over as atc does; a value with spaces needs quotes",
			stray))
	}
	c := &Command{Model: values["model"], Output: values["output"], values: values}
	c.Options = compiler.Options{Chip: values["soc_version"], NoFallback: true, Warn: notice}
	for _, read := range []func() error{c.readOthers, c.readRequired, c.readShapes, c.readPrecision,
		c.readPorts, c.readAIPP} {
		if err := read(); err != nil {
			return nil, err
		}
	}
	return c, nil
}

// Compile returns the program, which is one device part. It shares memory with the model, which the caller closes.
func (c *Command) Compile() (*program.Program, *compiler.Model, error) {
	model, err := compiler.Open(c.Model, c.Options.Limits)
	if err != nil {
		return nil, nil, err
	}
	var p *program.Program
	if c.air != (model.Compiled() != nil) {
		err = fault.Invalid("%s does not suit --framework=%s: 5 is for ONNX, and 1 for .air",
			c.Model, c.values["framework"])
	} else {
		p, err = model.Compile(byDataNode(c.Options, model.Compiled()))
	}
	if err != nil {
		return nil, nil, errors.Join(err, model.Close())
	}
	return p, model, nil
}

// byDataNode lets shapes name the inputs of a .air file as atc does: by their Data nodes.
func byDataNode(o compiler.Options, p *program.Program) compiler.Options {
	if p == nil || p.OnlyDevicePart() == nil {
		return o
	}
	nodes, _, _ := air.Ends(p.OnlyDevicePart().Air)
	o.Shapes.Inputs = slices.Clone(o.Shapes.Inputs)
	for i, in := range o.Shapes.Inputs {
		if at := slices.Index(nodes, in.Name); 0 <= at && at < len(p.Inputs) {
			o.Shapes.Inputs[i].Name = p.Inputs[at].Name
		}
	}
	return o
}

// readOthers sees to the flags that belay does not obey itself.
func (c *Command) readOthers() error {
	var passed, ignored []string
	var refusals []error
	for _, name := range slices.Sorted(maps.Keys(c.values)) {
		switch value := c.values[name]; flags[name].treatment {
		case passedOn:
			c.Options.ATCFlags, passed = append(c.Options.ATCFlags, "--"+name+"="+value), append(passed, "--"+name)
		case passedFile:
			text, err := os.ReadFile(value)
			if err != nil {
				return fmt.Errorf("--%s: %w", name, err)
			}
			if c.Options.ATCFiles == nil {
				c.Options.ATCFiles = map[string]string{}
			}
			c.Options.ATCFiles[name], passed = string(text), append(passed, "--"+name)
		case dropped:
			ignored = append(ignored, "--"+name)
		case refused:
			if value != flags[name].byDefault {
				refusals = append(refusals, fault.Unsupported("belay does not implement --%s=%s: %s",
					name, value, cmp.Or(instead[name], "leave it out, or use plain atc")))
			}
		}
	}
	if passed != nil {
		c.Options.Warn("passed to the real atc, with no effect on the simulator: " + strings.Join(passed, ", "))
	}
	if ignored != nil {
		c.Options.Warn("left out, having no bearing on the result: " + strings.Join(ignored, ", "))
	}
	return errors.Join(refusals...)
}

func (c *Command) readRequired() error {
	for _, name := range []string{"model", "framework", "output", "soc_version"} {
		if c.values[name] == "" {
			return usagef("--%s is required", name)
		}
	}
	if _, name := filepath.Split(c.Output); name == "" || name == "." || name == ".." {
		return usagef("--output=%s names a folder: add the file's name, without a suffix", c.Output)
	}
	switch framework := c.values["framework"]; framework {
	case "0", "3":
		return fault.Unsupported("--framework=%s is for %s, and belay takes ONNX (5) and .air (1): "+
			"export the model to ONNX",

			framework, map[string]string{"0": "Caffe", "3": "TensorFlow"}[framework])
	case "1", "5":
		c.air = framework == "1"
	default:
		return usagef("--framework is %q, want 5 for ONNX or 1 for .air", framework)
	}
	return errors.Join(c.oneOf("log", "debug", "info", "warning", "error", "null"),
		c.oneOf("input_format", "NCHW", "NHWC", "ND", "NCDHW", "NDHWC"))
}

func (c *Command) oneOf(name string, allowed ...string) error {
	if value, given := c.values[name]; given && !slices.Contains(allowed, value) {
		return usagef("--%s is %q, want one of %s", name, value, strings.Join(allowed, ", "))
	}
	return nil
}

// only returns which of some flags is given, if any.
func (c *Command) only(names ...string) (string, error) {
	given := slices.DeleteFunc(names, func(name string) bool { return c.values[name] == "" })
	if len(given) > 1 {
		return "", usagef("--%s exclude each other", strings.Join(given, " and --"))
	}
	return strings.Join(given, ""), nil
}

func (c *Command) readShapes() error {
	spec := &c.Options.Shapes
	for _, name := range []string{"input_shape", "input_shape_range"} {
		inputs, err := shapes.ParseInputs(c.values[name])
		if err != nil {
			return usagef("--%s: %v", name, err)
		}
		for _, in := range inputs { // a range takes the place of a shape
			replaced := func(old shapes.Input) bool { return old.Name == in.Name }
			spec.Inputs = append(slices.DeleteFunc(spec.Inputs, replaced), in)
		}
	}
	gears, err := c.only(string(program.BatchGears), string(program.ImageGears), string(program.DimsGears))
	if err != nil || gears == "" {
		return err
	}
	spec.Kind = program.GearKind(gears)
	if spec.Gears, err = shapes.ParseGears(spec.Kind, c.values[gears]); err != nil {
		return usagef("--%s: %v", gears, err)
	}
	return nil
}

func (c *Command) readPrecision() error {
	name, err := c.only("precision_mode", "precision_mode_v2")
	if err != nil {
		return err
	}
	if value := c.values[name]; strings.HasSuffix(value, "_hif8") {
		return fault.Unsupported("belay does not implement --%s=%s, having no HiFloat8 type", name, value)
	}
	if err := c.oneOf(name, slices.Sorted(maps.Keys(precisions[name]))...); err != nil {
		return err
	}
	c.Options.Precision = precisions[name][c.values[name]]
	path := c.values["keep_dtype"]
	if path == "" {
		return nil
	}
	if c.Options.Keep, err = textfile.Entries(path); err != nil {
		return fmt.Errorf("--keep_dtype: %w", err)
	}
	return nil
}

// readPorts reads the flags that choose outputs, and the types of inputs and outputs.
func (c *Command) readPorts() error {
	for _, name := range []string{"out_nodes", "input_fp16_nodes"} {
		if c.air && c.values[name] != "" {
			c.Options.Warn(fmt.Sprintf("--%s has no effect with --framework=1, as in atc", name))
			delete(c.values, name)
		}
	}
	o := &c.Options
	o.Outputs = c.list("out_nodes")
	o.InputTypes, o.OutputTypes = map[string]tensor.DType{}, map[string]tensor.DType{}
	for _, name := range c.list("input_fp16_nodes") {
		o.InputTypes[name] = tensor.Float16
	}
	for _, entry := range c.list("output_type") {
		colon := strings.LastIndexByte(entry, ':')
		dtype, known := outputTypes[strings.TrimSpace(entry[colon+1:])]
		if !known {
			return usagef("--output_type has %q, want one of %s, alone or after node:index:",
				entry, strings.Join(slices.Sorted(maps.Keys(outputTypes)), ", "))
		}
		o.OutputTypes[entry[:max(colon, 0)]] = dtype
	}
	return nil
}

func (c *Command) readAIPP() (err error) {
	path := c.values["insert_op_conf"]
	if path == "" {
		return nil
	}
	if c.Options.AIPP, err = aipp.Read(path); err != nil {
		return fmt.Errorf("--insert_op_conf: %w", err)
	}
	c.Options.AIPP.ChannelsLast = c.values["input_format"] == "NHWC"
	return nil
}

// list returns the entries of a flag that divides them by semicolons.
func (c *Command) list(name string) (entries []string) {
	for entry := range strings.SplitSeq(c.values[name], ";") {
		if entry = strings.TrimSpace(entry); entry != "" {
			entries = append(entries, entry)
		}
	}
	return entries
}
