package main

import (
	"cmp"
	"encoding"
	"flag"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/spf13/pflag"

	"github.com/belay/belay/compiler"
	"github.com/belay/belay/internal/promise"
	"github.com/belay/belay/internal/selftest"
)

var update = flag.Bool("update", false, "add to the record of flags and JSON keys")

// documents gives what each command prints with --json.
var documents = map[string][]any{
	"bench": {benchReport{}}, "check": {chipReport{}, compiler.ProfileReport{}}, "compare": {comparison{}},
	"compile": {compileReport{}}, "demo": {demoReport{}}, "doctor": {doctorReport{}}, "inspect": {inspection{}},
	"opt": {optReport{}, passList{}}, "run": {runReport{}}, "selftest": {selftest.Report{}},
	"sim-toolkit": {toolkitReport{}}, "tune": {tuning{}}, "verify": {verifyReport{}},
}

func TestFlagsAndJSONKeysKeepTheirPromises(t *testing.T) {
	var offered []string
	for _, cmd := range newRoot().Commands() {
		name := cmd.Name()
		add := func(f *pflag.Flag) {
			offered = append(offered, fmt.Sprintf("%s --%s %s", name, f.Name, f.Value.Type()))
			if f.Shorthand != "" {
				offered = append(offered, fmt.Sprintf("%s --%s -%s", name, f.Name, f.Shorthand))
			}
			if c, ok := f.Value.(interface{ words() []string }); ok {
				for _, word := range c.words() {
					offered = append(offered, fmt.Sprintf("%s --%s=%s", name, f.Name, word))
				}
			}
		}
		cmd.LocalFlags().VisitAll(add)
		cmd.InheritedFlags().VisitAll(add)
		if (cmd.Flag("json") == nil) != (documents[name] == nil) {
			t.Errorf("%s must have both --json and a document, or neither", name)
		}
		for _, document := range documents[name] {
			offered = append(offered, keys(name+" json ", reflect.TypeOf(document))...)
		}
	}
	promise.Keep(t, "testdata/interface.txt", offered, *update)
}

// keys returns the path of each value in the JSON of a type.
func keys(path string, t reflect.Type) (paths []string) {
	switch {
	case t.Implements(reflect.TypeFor[encoding.TextMarshaler]()):
	case t.Kind() == reflect.Pointer:
		return keys(path, t.Elem())
	case t.Kind() == reflect.Slice || t.Kind() == reflect.Array:
		return keys(path+"[]", t.Elem())
	case t.Kind() == reflect.Map:
		return keys(path+".*", t.Elem())
	case t.Kind() == reflect.Struct:
		for field := range t.Fields() {
			switch name, _, _ := strings.Cut(field.Tag.Get("json"), ","); {
			case field.Anonymous && name == "":
				paths = append(paths, keys(path, field.Type)...)
			case field.IsExported() && name != "-":
				paths = append(paths, keys(path+"."+cmp.Or(name, field.Name), field.Type)...)
			}
		}
		return paths
	}
	return []string{path}
}
