package ascend

import (
	"slices"
	"strconv"
	"strings"

	"github.com/belay/belay/ascend/internal/build"
	"github.com/belay/belay/internal/air"
	"github.com/belay/belay/internal/fault"
	"github.com/belay/belay/internal/program"
)

// The flags that a program may add. Any other could change what is computed, or where the compiler writes.
var (
	tuningFlags = []string{
		"aicore_num", "buffer_optimize", "deterministic", "enable_small_channel", "host_env_cpu", "host_env_os", "log",
		"op_select_implmode", "optypelist_for_implmode",
	}
	tuningFiles = []string{"fusion_switch_file", "op_precision_mode"}
)

// newJob returns what the compiler is told of a part. belay has written the precision into the graph, so the
// compiler is to keep every type.
func newJob(part *program.DevicePart) (*build.Job, error) {
	job := &build.Job{
		Air:     part.Air,
		Weights: part.Weights,
		Flags:   map[string]string{"soc_version": part.Chip, "input_format": "ND", "precision_mode_v2": "origin"},
		Files:   map[string][]byte{},
	}
	for _, flag := range part.ATCFlags {
		name, value, _ := strings.Cut(strings.TrimPrefix(flag, "--"), "=")
		if !slices.Contains(tuningFlags, name) {
			return nil, fault.Unsupported("the program asks for %q, which belay does not pass to atc", flag)
		}
		job.Flags[name] = value
	}
	for _, name := range tuningFiles {
		if text, ok := part.ATCFiles[name]; ok {
			job.Files[name] = []byte(text)
		}
	}
	if len(job.Files) != len(part.ATCFiles) {
		return nil, fault.Unsupported("the program has a file for a flag of atc other than %s",
			strings.Join(tuningFiles, " and "))
	}
	turnOffHF32(job)
	return job, addShapes(job, part)
}

// turnOffHF32 keeps float32 operands whole in the cube unit, where convolutions would lose half their mantissa.
func turnOffHF32(job *build.Job) {
	modes, has := job.Files["op_precision_mode"]
	if !has && job.Flags["op_select_implmode"] != "" {
		job.Flags["allow_hf32"] = "false" // a file of modes would make atc ignore the user's flag
		return
	}
	// An operator's first line counts, so the user's stand.
	if has {
		modes = append(modes, '\n')
	}
	modes = append(modes, "[ByOpType]\n"...)
	for _, operator := range []string{
		"Conv2D", "Conv2DTranspose", "Conv2DTransposeD", "Conv2DBackpropInput", "Conv2DBackpropInputD",
		"DepthwiseConv2D", "Conv3D", "Conv3DTranspose", "Conv3DTransposeD",
		"MatMul", "MatMulV2", "BatchMatMul", "BatchMatMulV2",
	} {
		modes = append(modes, operator+"=enable_float_32_execution\n"...)
	}
	job.Files["op_precision_mode"] = modes
}

// addShapes repeats the graph's shapes in flags, where they are open. atc knows an input by its Data node.
func addShapes(job *build.Job, part *program.DevicePart) error {
	if aipp := part.AIPP; aipp != nil {
		job.Files["insert_op_conf"], job.Flags["input_format"] = []byte(aipp.Config), "NCHW"
		if aipp.ChannelsLast {
			job.Flags["input_format"] = "NHWC"
		}
	}
	inputs, allowed := part.GraphInputs()
	var ranked, openAxes []int
	var shapes []string
	for i, port := range inputs {
		if port.Type.Unranked {
			continue
		}
		sizes := make([]string, port.Type.Rank())
		for axis, size := range port.Type.Shape {
			if sizes[axis] = size.String(); !size.Static() {
				sizes[axis] = openSize(allowed.Ranges, i, axis)
				openAxes = append(openAxes, axis)
			}
		}
		ranked, shapes = append(ranked, i), append(shapes, strings.Join(sizes, ","))
	}
	if len(openAxes) == 0 {
		return nil
	}
	nodes, _, err := air.Ends(part.Air)
	if err != nil {
		return err
	}
	if len(nodes) != len(inputs) {
		return fault.Invalid("part %q has %d inputs, but its .air graph has %d", part.Name, len(inputs), len(nodes))
	}
	for k, i := range ranked {
		if strings.Contains(nodes[i], ";") {
			return fault.Unsupported("atc cannot be told the shape of %q, whose name has a semicolon", nodes[i])
		}
		shapes[k] = nodes[i] + ":" + shapes[k]
	}
	job.Flags["input_shape"] = strings.Join(shapes, ";")
	if len(allowed.Gears) > 0 {
		return addGears(job, allowed, openAxes)
	}
	return nil
}

// openSize gives a range that has an upper bound as MIN~MAX, and any other as -1.
func openSize(ranges []program.Range, input, axis int) string {
	for _, r := range ranges {
		if r.Input == input && r.Axis == axis && r.Max >= 0 {
			return r.String()
		}
	}
	return "-1"
}

func addGears(job *build.Job, shapes program.Shapes, openAxes []int) error {
	sizesInGear, separator := len(openAxes), ";"
	switch shapes.Kind {
	case program.BatchGears:
		sizesInGear, separator = 1, ","
	case program.ImageGears:
		// The format tells atc which axes are the height and the width.
		sizesInGear, job.Flags["input_format"] = 2, "NCHW"
		if openAxes[0] == 1 {
			job.Flags["input_format"] = "NHWC"
		}
	case program.DimsGears:
	default:
		return fault.Invalid("the program has gears of the unknown kind %q", shapes.Kind)
	}
	gears := make([]string, len(shapes.Gears))
	for i, gear := range shapes.Gears {
		if len(gear) != len(openAxes) || len(gear) < sizesInGear {
			return fault.Invalid("the gear %v of %s does not fit %d open sizes", gear, shapes.Kind, len(openAxes))
		}
		sizes := make([]string, sizesInGear)
		for k := range sizes {
			sizes[k] = strconv.Itoa(gear[k])
		}
		gears[i] = strings.Join(sizes, ",")
	}
	job.Flags[string(shapes.Kind)] = strings.Join(gears, separator)
	return nil
}
