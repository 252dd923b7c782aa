// Asmgen writes the assembly of internal/kernel, from kernels written once in the language of package vec.
//
//	go run . DIR [FAMILY...]
package main

import (
	"log"
	"os"
	"path/filepath"
	"slices"

	"github.com/belay/belay/tools/asmgen/vec"
)

// families are the groups of kernels, each with files of its own.
var families = []struct {
	name string
	emit func(*vec.File)
}{
	{"convert", conversions},
	{"product", products},
	{"window", windows},
	{"stage", stagings},
	{"finish", finishes},
	{"peak", peak},
	{"maths", laneFuncs},
	{"program", elementwise},
	{"transpose", transposes},
	{"resample", resamplings},
	{"deviation", deviations},
}

func main() {
	if len(os.Args) < 2 {
		log.Fatal("usage: asmgen DIR [FAMILY...]")
	}
	dir, only := os.Args[1], os.Args[2:]
	for _, family := range families {
		if len(only) > 0 && !slices.Contains(only, family.name) {
			continue
		}
		file := vec.NewFile(family.name)
		family.emit(file)
		for name, text := range file.Render() {
			if err := os.WriteFile(filepath.Join(dir, name), text, 0o644); err != nil {
				log.Fatal(err)
			}
		}
	}
}
