// Package compiler is the driver: it reads a model, and takes it through the passes and the lowering to a program.
//
// Like the other layers, it works in internal types. Programs outside this module use the package belay.
package compiler

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/belay/belay/compiler/internal/onnx"
	"github.com/belay/belay/compiler/internal/repair"
	"github.com/belay/belay/internal/air"
	"github.com/belay/belay/internal/fault"
	"github.com/belay/belay/internal/mapped"
	"github.com/belay/belay/internal/program"
)

// Model is an open .onnx, .air or .belay file. It is not safe for concurrent use.
type Model struct {
	onnx     *onnx.File
	repairs  []repair.Repair
	repaired bool

	compiled *program.Program // of a .belay or a .air file
	bare     bool             // a .air file, which any chip may run

	files mapped.Files
}

// Open reads a model. A name that ends in .air or .belay says what the file is; any other is told by its content.
func Open(path string, limits Limits) (*Model, error) {
	m := &Model{}
	data, err := m.files.ReadFile(path)
	if err != nil {
		return nil, err
	}
	if err := m.parse(data, strings.ToLower(filepath.Ext(path)), filepath.Dir(path), limits); err != nil {
		return nil, errors.Join(fmt.Errorf("%s: %w", path, err), m.Close())
	}
	return m, nil
}

// Parse reads an ONNX model or a .belay program from memory, which it goes on sharing.
func Parse(data []byte, limits Limits) (*Model, error) {
	m := &Model{}
	if err := m.parse(data, "", "", limits); err != nil {
		return nil, err
	}
	return m, nil
}

func (m *Model) parse(data []byte, suffix, dir string, limits Limits) (err error) {
	defer fault.Recover(&err)
	switch {
	case program.Is(data), suffix == ".belay" && strings.HasPrefix(string(data[:min(len(data), 2)]), "PK"):
		m.compiled, err = program.Read(data, limits.expansion())
	case suffix == ".air":
		m.bare = true
		m.compiled, err = readAir(data, func(path string) ([]byte, error) { return m.readInside(dir, path) })
		if errors.Is(err, air.ErrNotAir) {
			return cmp.Or(mistakenForAir(data), err)
		}
	default:
		m.onnx, err = onnx.Parse(data, dir)
	}
	return err
}

// readInside returns a file of dir, which no path and no link may leave.
func (m *Model) readInside(dir, path string) ([]byte, error) {
	if filepath.IsAbs(path) { // as a FileConstant's is
		absolute, err := filepath.Abs(dir)
		if err == nil {
			path, err = filepath.Rel(absolute, path)
		}
		if err != nil {
			return nil, err
		}
	}
	return m.files.ReadInside(dir, path)
}

// Close lets go of the files. Graphs and programs made of the model share their memory, and may not be used afterwards.
func (m *Model) Close() error {
	if m.onnx != nil {
		return errors.Join(m.onnx.Close(), m.files.Close())
	}
	return m.files.Close()
}

// Compiled returns the program that a .belay or .air file holds, and nil for an ONNX model.
func (m *Model) Compiled() *program.Program { return m.compiled }

// Inputs returns the inputs that a run must be given, and those that have a default, as the options make them.
func (m *Model) Inputs(o Options) (required, optional []program.Port, err error) {
	if required, optional, err = m.declaredInputs(); err != nil {
		return nil, nil, err
	}
	all := slices.Concat(required, optional)
	if narrowed, err := narrowPorts(all, o); err == nil {
		all = narrowed
	} else if m.onnx == nil { // of an ONNX model's shapes, the importer says more
		return nil, nil, err
	}
	for i, port := range all {
		all[i].Type.DType = cmp.Or(o.InputTypes[port.Name], port.Type.DType)
	}
	required, optional = slices.Clip(all[:len(required)]), all[len(required):]
	if o.AIPP != nil {
		required, err = o.AIPP.Inputs(required)
	}
	return required, optional, err
}

func (m *Model) declaredInputs() (required, optional []program.Port, err error) {
	if m.compiled != nil {
		return m.compiled.Inputs, nil, nil
	}
	inputs, err := m.onnx.Inputs()
	seen := map[string]bool{}
	for _, in := range inputs {
		switch port := (program.Port{Name: in.Name, Type: in.Type}); {
		case seen[in.Name]:
		case in.HasDefault:
			optional = append(optional, port)
		default:
			required = append(required, port)
		}
		seen[in.Name] = true
	}
	return required, optional, err
}
