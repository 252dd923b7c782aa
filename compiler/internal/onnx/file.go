// Package onnx reads ONNX models and imports them as graphs of core operators.
//
// ONNX ends here: opsets, defaults, function bodies and composite operators are settled by a table of
// rules, one for each operator, which are kept in files by family.
package onnx

import (
	"github.com/belay/belay/internal/fault"
	"github.com/belay/belay/internal/mapped"
	"github.com/belay/belay/internal/onnxpb"
)

// File is a parsed model. Its weights, and the constants of graphs imported from it, share the memory
// of the files that they came from. It is not safe for concurrent use.
type File struct {
	Model *onnxpb.ModelProto
	// Dir is the folder of the external data, or empty if the model may have none.
	Dir string

	external map[string][]byte
	files    mapped.Files
}

// Parse parses a model, which goes on sharing data. External data is looked for in dir, unless that is empty.
func Parse(data []byte, dir string) (*File, error) {
	model, err := parseModel(data)
	if err != nil {
		return nil, err
	}
	return &File{Model: model, Dir: dir}, nil
}

// Close unmaps the files. Nothing that shares their memory may be used afterwards; a caller who
// cannot be sure of that leaves them mapped, which costs only address space.
func (f *File) Close() error {
	f.external = nil
	return f.files.Close()
}

func parseModel(data []byte) (*onnxpb.ModelProto, error) {
	model := &onnxpb.ModelProto{}
	err := onnxpb.Unmarshal(data, model)
	if err != nil || model.GetGraph() == nil {
		return nil, diagnose(data, err)
	}
	// Writers put the opsets after the graph, so a file may end cleanly without them.
	if len(model.GetOpsetImport()) == 0 && model.GetIrVersion() >= 3 {
		return nil, fault.Invalid("the model names no opset, so it may be truncated: download or export it again")
	}
	return model, nil
}
