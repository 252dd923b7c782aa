// Package feed binds the files that users have to a model's inputs.
package feed

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/belay/belay/internal/fault"
	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/internal/program"
	"github.com/belay/belay/internal/shapes"
	"github.com/belay/belay/tensor"
)

// Feed holds values for some of a model's inputs.
type Feed struct {
	Required []program.Port
	Optional []program.Port // inputs that have a default
	Values   map[string]tensor.Value
	Images   ImageOptions
	Gears    [][]ir.Type // the types that Required has in each gear of a compiled program

	tookImage bool
}

// New returns a Feed with no values.
func New(required, optional []program.Port) *Feed {
	return &Feed{Required: required, Optional: optional, Values: map[string]tensor.Value{}}
}

func (f *Feed) port(name string) (program.Port, bool) {
	for _, port := range slices.Concat(f.Required, f.Optional) {
		if port.Name == name {
			return port, true
		}
	}
	return program.Port{}, false
}

func (f *Feed) unbound() []program.Port {
	return slices.DeleteFunc(slices.Clone(f.Required), func(p program.Port) bool { return f.Values[p.Name] != nil })
}

// inGears returns the port's types in the gears that agree with all that is known of the inputs.
func (f *Feed) inGears(port program.Port) (types []ir.Type) {
	at := slices.IndexFunc(f.Required, func(p program.Port) bool { return p.Name == port.Name })
	for _, gear := range f.Gears {
		if at >= 0 && slices.EqualFunc(f.Required, gear, f.admits) {
			types = append(types, gear[at])
		}
	}
	return types
}

func (f *Feed) admits(port program.Port, t ir.Type) bool {
	if v := f.Values[port.Name]; v != nil && t.Kind == ir.Tensor {
		return program.Fits(t, v)
	}
	return slices.EqualFunc(port.Type.Shape, t.Shape, func(a, b ir.Dim) bool { return !a.Differs(b) })
}

// IgnoredImageOptions reports whether there are options for images, and no file was one.
func (f *Feed) IgnoredImageOptions() bool { return !f.tookImage && !reflect.ValueOf(f.Images).IsZero() }

// AddFiles binds arguments of the form NAME=FILE, or FILE where it is plain which input is meant.
func (f *Feed) AddFiles(arguments []string) error {
	var unnamed []string
	for _, argument := range arguments {
		port, path, named := f.split(argument)
		if !named {
			unnamed = append(unnamed, argument)
		} else if err := f.addFile(port, path); err != nil {
			return err
		}
	}
	for _, path := range unnamed {
		if err := f.addUnnamed(path); err != nil {
			return err
		}
	}
	return nil
}

// split finds the longest name that starts the argument, as both names and paths may hold "=".
func (f *Feed) split(argument string) (port program.Port, path string, ok bool) {
	for end := strings.LastIndexByte(argument, '='); end >= 0; end = strings.LastIndexByte(argument[:end], '=') {
		if port, ok := f.port(argument[:end]); ok {
			return port, argument[end+1:], true
		}
	}
	return port, "", false
}

func (f *Feed) addFile(port program.Port, path string) error {
	values, err := f.read(path, port)
	if err != nil {
		return fmt.Errorf("input %q: %w", port.Name, err)
	}
	at := slices.IndexFunc(values, func(v tensor.Named) bool { return v.Name == port.Name })
	if at < 0 && len(values) != 1 {
		return fault.Invalid("%s holds %d arrays, and none is named %q", path, len(values), port.Name)
	}
	return f.bind(port, values[max(at, 0)].Value)
}

func (f *Feed) addUnnamed(path string) error {
	if _, err := os.Stat(path); err != nil && strings.Contains(path, "=") {
		name, _, _ := strings.Cut(path, "=")
		return unknown(name, f.Required)
	}
	var guess program.Port
	if unbound := f.unbound(); len(unbound) == 1 {
		guess = unbound[0]
	}
	values, err := f.read(path, guess)
	if err != nil {
		return err
	}
	for _, v := range values {
		port, err := f.choose(v, len(values) == 1)
		if err == nil {
			err = f.bind(port, v.Value)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
	}
	return nil
}

// choose returns the input that a value is for: that of its name or, if it is alone in its file, the only
// one it can be.
func (f *Feed) choose(v tensor.Named, alone bool) (program.Port, error) {
	if port, ok := f.port(v.Name); ok {
		return port, nil
	}
	candidates := f.unbound()
	if len(candidates) > 1 {
		candidates = slices.DeleteFunc(candidates, func(p program.Port) bool { return !program.Fits(p.Type, v.Value) })
	}
	switch {
	case !alone:
		return program.Port{}, unknown(v.Name, f.Required)
	case len(candidates) != 1:
		return program.Port{},
			fault.Invalid("cannot tell which input this %v is for: write NAME=FILE; the inputs are %s",
				v.Value, describe(f.Required))
	}
	return candidates[0], nil
}

func unknown(name string, ports []program.Port) error {
	return fault.Invalid("the model has no input %q: its inputs are %s", name, describe(ports))
}

// AddDataSet binds input_0.pb, input_1.pb and so on, or their like in .npy or .bin, to the inputs that have
// no value yet: by the name in the file where that is an input's, and else by position.
func (f *Feed) AddDataSet(dir string) error {
	if _, err := os.ReadDir(dir); err != nil {
		return err
	}
	given := maps.Clone(f.Values)
	for i := 0; ; i++ {
		path, found := dataFile(dir, i)
		if !found {
			if i == 0 && len(f.unbound()) > 0 {
				return fault.Invalid("%s holds no input_0.pb", dir)
			}
			return nil
		}
		port, value, err := f.portOfFile(path, i)
		switch {
		case err != nil || given[port.Name] != nil:
		case value != nil:
			err = f.bind(port, value)
		default:
			err = f.addFile(port, path)
		}
		if err != nil {
			return err
		}
	}
}

func dataFile(dir string, i int) (path string, found bool) {
	for _, suffix := range []string{"pb", "npy", "bin"} {
		path := filepath.Join(dir, fmt.Sprintf("input_%d.%s", i, suffix))
		if _, err := os.Stat(path); err == nil {
			return path, true
		}
	}
	return "", false
}

// portOfFile returns the input that a file of a data set is for, and its value if it had to read that to tell.
func (f *Feed) portOfFile(path string, position int) (program.Port, tensor.Value, error) {
	var positional program.Port
	if position < len(f.Required) {
		positional = f.Required[position]
	}
	if position < len(f.Required) && filepath.Ext(path) != ".pb" {
		return positional, nil, nil
	}
	// The name's place in the file depends on the kind of value, which is likeliest to be the positional input's.
	for _, like := range []program.Port{positional, {}} {
		if values, _ := f.read(path, like); len(values) == 1 {
			switch port, ok := f.port(values[0].Name); {
			case ok && port.Name == like.Name:
				return port, values[0].Value, nil
			case ok:
				return port, nil, nil
			}
		}
	}
	if position >= len(f.Required) {
		return positional, nil, fault.Invalid("%s is one too many: the model's inputs are %s",
			path, describe(f.Required))
	}
	return positional, nil, nil
}

func (f *Feed) bind(port program.Port, v tensor.Value) error {
	if f.Values[port.Name] != nil {
		return fault.Invalid("input %q is given twice", port.Name)
	}
	f.Values[port.Name] = v
	return nil
}

// Shapes returns spec with the shape of each tensor that is given and that spec does not speak of.
// An image for AIPP does not have the shape of the model's input, and is left out.
func (f *Feed) Shapes(spec shapes.Spec) shapes.Spec {
	said := spec.ByName()
	spec.Inputs = slices.Clone(spec.Inputs)
	for _, name := range slices.Sorted(maps.Keys(f.Values)) {
		port, _ := f.port(name)
		if t, ok := f.Values[name].(*tensor.Tensor); ok && said[name] == nil && spec.Kind == "" && port.Encoding == "" {
			spec.Inputs = append(spec.Inputs, shapes.Exactly(name, t.Shape()))
		}
	}
	return spec
}

// Order returns the value of each of the ports. An optional may be given as what it holds, or not at all.
func Order(ports []program.Port, byName map[string]tensor.Value) ([]tensor.Value, error) {
	values := make([]tensor.Value, len(ports))
	var missing []program.Port
	taken := 0
	for i, port := range ports {
		v := byName[port.Name]
		if v != nil {
			taken++
		}
		if _, wrapped := v.(*tensor.Optional); port.Type.Kind&ir.Optional != 0 && !wrapped {
			v = &tensor.Optional{Value: v}
		}
		if values[i] = v; v == nil {
			missing = append(missing, port)
		}
	}
	if taken < len(byName) {
		for _, name := range slices.Sorted(maps.Keys(byName)) {
			if !slices.ContainsFunc(ports, func(p program.Port) bool { return p.Name == name }) {
				return nil, unknown(name, ports)
			}
		}
	}
	if missing != nil {
		return nil, fault.Invalid("no value was given for input %s", describe(missing))
	}
	return values, nil
}

// For returns the value of each input of the compiled model, which may have been cut so that it needs fewer.
func (f *Feed) For(ports []program.Port) ([]tensor.Value, error) {
	needed := map[string]tensor.Value{}
	for _, port := range ports {
		needed[port.Name] = f.Values[port.Name]
	}
	values, err := Order(ports, needed)
	if err != nil {
		return nil, fmt.Errorf("%w: use --input NAME=FILE or --data DIR", err)
	}
	return values, nil
}

func describe(ports []program.Port) string {
	texts := make([]string, len(ports))
	for i, port := range ports {
		texts[i] = fmt.Sprintf("%q (%v)", port.Name, port.Type)
	}
	if len(ports) == 0 {
		return "none"
	}
	return strings.Join(texts, ", ")
}
