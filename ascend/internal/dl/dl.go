// Package dl binds Go variables to the functions of shared libraries, without cgo.
package dl

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
)

// Bind loads the libraries, for good, and points each field of the struct at table to the function that its
// `c` tag names, in the first library that has it. A field tagged `optional:"true"` may stay nil.
func Bind(table any, paths ...string) error {
	libraries := make([]uintptr, len(paths))
	for i, path := range paths {
		var err error
		if libraries[i], err = open(path); err != nil {
			return fmt.Errorf("cannot load %s: %w", path, err)
		}
	}
	var missing []string
	for field, value := range reflect.ValueOf(table).Elem().Fields() {
		name := field.Tag.Get("c")
		found := slices.ContainsFunc(libraries, func(l uintptr) bool { return bind(value.Addr().Interface(), l, name) })
		if !found && field.Tag.Get("optional") == "" {
			missing = append(missing, name)
		}
	}
	if len(missing) > 0 {
		return fmt.Errorf("there is no %s in %s", strings.Join(missing, ", "), strings.Join(paths, " or "))
	}
	return nil
}
