package compiler

import "github.com/belay/belay/compiler/internal/onnx"

// Tensors returns the names of an ONNX model's outputs, and of all that its nodes give, in bodies too.
// A compiled model has neither.
func (m *Model) Tensors() (outputs, results []string) {
	if m.onnx == nil {
		return nil, nil
	}
	graph := m.onnx.Model.GetGraph()
	for _, v := range graph.GetOutput() {
		outputs = append(outputs, v.GetName())
	}
	return outputs, onnx.Results(graph)
}
