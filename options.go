package belay

import (
	"maps"
	"slices"

	"github.com/belay/belay/compiler"
	"github.com/belay/belay/internal/aipp"
	"github.com/belay/belay/internal/fault"
	"github.com/belay/belay/internal/program"
	"github.com/belay/belay/internal/shapes"
	"github.com/belay/belay/lowering"
)

// Options say what to compile a model for. The zero Options keep it in its own types, for the CPU.
type Options struct {
	// Chip is one of atc's names, such as Ascend310P3.
	Chip string
	// Precision is the types that the chip computes in. The default is FP16.
	Precision Precision
	// KeepDType lists the nodes that keep their type, each by its name or as OpType::Name.
	KeepDType []string

	// InputShapes settles the sizes that the model leaves open, by input. A size of -1 stays open.
	// An input that has an initializer is a constant unless it is named here.
	InputShapes map[string][]int
	// InputRanges is InputShapes with a least and a greatest value for each size.
	InputRanges map[string][][2]int
	// Gears lists the only values that the open sizes may take. Each gear has one for every open size,
	// in the order of the model's inputs.
	Gears [][]int
	// Outputs replaces the model's outputs by the tensors that it names.
	Outputs []string
	// AIPP is the text of a configuration for static AIPP, in atc's format. The program then takes uint8 images.
	AIPP string

	// NoFallback refuses a model of which the host would have to run a part.
	NoFallback bool
	// Strict refuses a model that needs a repair.
	Strict bool
	// Limits bound the work that the file can ask for.
	Limits Limits
	// Warn, if not nil, is told of repairs, of host parts and of options that have no effect.
	Warn func(message string)
}

// Precision is a value of atc's --precision_mode_v2, or one of two that only its --precision_mode has.
// Under each, inputs and outputs keep the model's types.
type Precision string

// The precisions.
const (
	FP16              Precision = "fp16"
	Origin            Precision = "origin"
	MixedFloat16      Precision = "mixed_float16"
	MixedBFloat16     Precision = "mixed_bfloat16"
	CubeFP16InFP32Out Precision = "cube_fp16in_fp32out"
	AllowFP32ToFP16   Precision = "allow_fp32_to_fp16"
	AllowFP32ToBF16   Precision = "allow_fp32_to_bf16"
)

// Limits are bounds on a model. A field that is zero takes its default, which is well above real use.
type Limits struct {
	Nodes     int   // counting each expansion of a function
	Nesting   int   // of subgraphs and function calls
	Expansion int64 // the bytes that sparse tensors, or an archive's compressed members, expand to
	Tensor    int64 // the bytes of one tensor whose shape is known when compiling
}

func (o Options) internal() (compiler.Options, error) {
	spec := shapes.Spec{Gears: o.Gears, ModelOrder: true}
	if o.Gears != nil {
		spec.Kind = program.DimsGears
	}
	for _, name := range slices.Sorted(maps.Keys(o.InputShapes)) {
		spec.Inputs = append(spec.Inputs, shapes.Exactly(name, o.InputShapes[name]))
	}
	for _, name := range slices.Sorted(maps.Keys(o.InputRanges)) {
		in := shapes.Input{Name: name}
		for _, bounds := range o.InputRanges[name] {
			if bounds[0] < 0 || bounds[0] > bounds[1] {
				return compiler.Options{}, fault.Invalid("input %q has the range %v, want a least and a greatest size",
					name, bounds)
			}
			in.Sizes = append(in.Sizes, shapes.Size{Min: bounds[0], Max: bounds[1]})
		}
		if _, both := o.InputShapes[name]; both {
			return compiler.Options{}, fault.Invalid("input %q has both a shape and ranges", name)
		}
		spec.Inputs = append(spec.Inputs, in)
	}
	var images *aipp.Config
	var err error
	if o.AIPP != "" {
		images, err = aipp.Parse(o.AIPP)
	}
	return compiler.Options{
		Chip: o.Chip, Precision: lowering.Precision(o.Precision), Keep: o.KeepDType, Shapes: spec, Outputs: o.Outputs,
		NoFallback: o.NoFallback, Strict: o.Strict, Limits: compiler.Limits(o.Limits), Warn: o.Warn, AIPP: images,
	}, err
}
