package program

import (
	"context"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/belay/belay/internal/atomicfile"
	"github.com/belay/belay/internal/fault"
)

// Suffixes lists the kinds of file that Save writes.
var Suffixes = []string{".belay", airSuffix, omSuffix}

// Save writes the file that each path's suffix asks for: all of them, or none. A .air file has its external
// weights beside it. A .om file needs a part that atc has compiled.
func (p *Program) Save(ctx context.Context, paths ...string) error {
	var all []atomicfile.File
	for _, path := range paths {
		files, err := p.files(path)
		if err != nil {
			return err
		}
		all = append(all, files...)
	}
	return atomicfile.Write(ctx, all...)
}

func (p *Program) files(path string) ([]atomicfile.File, error) {
	suffix, device := strings.ToLower(filepath.Ext(path)), p.OnlyDevicePart()
	if device != nil && suffix != omSuffix {
		for _, name := range slices.Sorted(maps.Keys(device.Weights)) {
			if !filepath.IsLocal(name) {
				return nil, fault.Unsupported("the graph names its weights by the path %q, so it cannot be moved", name)
			}
		}
	}
	switch {
	case !slices.Contains(Suffixes, suffix):
		return nil, fault.Invalid("%s has none of the suffixes %v", path, Suffixes)
	case suffix == ".belay":
		return []atomicfile.File{{Path: path, Write: p.Write}}, nil
	case device == nil:
		return nil, fault.Unsupported("a %s file holds one device part, and this program has host parts: "+
			"write a .belay file, or see why with belay check", suffix)
	case suffix == omSuffix && device.OM == nil:
		return nil, fault.Invalid("a .om file is made by atc, which has not compiled this program")
	case suffix == omSuffix:
		return []atomicfile.File{atomicfile.Bytes(path, device.OM)}, nil
	}
	if device.AIPP != nil {
		return nil, fault.Unsupported("a .air file cannot hold AIPP: write a .belay or a .om file, " +
			"or give the configuration where the .air file is used")
	}
	var files []atomicfile.File
	for _, name := range slices.Sorted(maps.Keys(device.Weights)) {
		files = append(files, atomicfile.Bytes(filepath.Join(filepath.Dir(path), name), device.Weights[name]))
	}
	return append(files, atomicfile.Bytes(path, device.Air)), nil
}
