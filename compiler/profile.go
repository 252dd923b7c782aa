package compiler

import (
	"github.com/belay/belay/compiler/internal/sonnx"
	"github.com/belay/belay/internal/fault"
)

// ProfileReport is the SONNX profile's verdict on a model.
type ProfileReport = sonnx.Report

// CheckProfile holds an ONNX model, as it is written, to the SONNX profile. It must be the model's only use.
func (m *Model) CheckProfile(limits Limits) (report *ProfileReport, err error) {
	defer fault.Recover(&err)
	if m.onnx == nil {
		return nil, errCompiled
	}
	return sonnx.Check(m.onnx, Options{Limits: limits}.forImport())
}
