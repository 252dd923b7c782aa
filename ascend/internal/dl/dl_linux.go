//go:build amd64 || arm64

package dl

import "github.com/ebitengine/purego"

// Available reports whether this platform can call CANN.
const Available = true

// open makes the symbols global, as CANN's libraries look for each other's.
func open(path string) (uintptr, error) {
	return purego.Dlopen(path, purego.RTLD_NOW|purego.RTLD_GLOBAL)
}

func bind(function any, library uintptr, name string) bool {
	address, err := purego.Dlsym(library, name)
	if err == nil {
		purego.RegisterFunc(function, address)
	}
	return err == nil
}
