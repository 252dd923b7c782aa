package export

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"maps"
	"math"
	"path/filepath"
	"slices"
	"strconv"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/belay/belay/internal/atomicfile"
	"github.com/belay/belay/internal/fault"
	"github.com/belay/belay/internal/mapped"
	"github.com/belay/belay/internal/onnxpb"
)

// MaxFileSize is the size of the largest message that protobuf's libraries read.
const MaxFileSize = math.MaxInt32

const (
	minExternal = 1024 // bytes; shape inference cannot read external tensors, so the small ones stay
	pageSize    = 4096 // which ONNX asks that offsets be a multiple of, so that readers can map them
)

func modelFile(path string, model *onnxpb.ModelProto) atomicfile.File {
	return atomicfile.File{Path: path, Write: func(w io.Writer) error {
		data, err := proto.Marshal(model)
		if err == nil {
			_, err = w.Write(data)
		}
		return err
	}}
}

// Files returns the files of a model that Model made. If it is larger than maxSize, its weights move to path.data.
func Files(path string, model *onnxpb.ModelProto, maxSize int) []atomicfile.File {
	if proto.Size(model) <= maxSize {
		return []atomicfile.File{modelFile(path, model)}
	}
	var pieces []io.Reader
	offset := 0
	for _, t := range model.GetGraph().GetInitializer() {
		size := len(t.RawData)
		if size < minExternal {
			continue
		}
		padding := -size & (pageSize - 1)
		pieces = append(pieces, bytes.NewReader(t.RawData), bytes.NewReader(make([]byte, padding)))
		t.RawData, t.DataLocation = nil, onnxpb.TensorProto_EXTERNAL.Enum()
		t.ExternalData = []*onnxpb.StringStringEntryProto{
			{Key: new("location"), Value: new(filepath.Base(path) + ".data")},
			{Key: new("offset"), Value: new(strconv.Itoa(offset))},
			{Key: new("length"), Value: new(strconv.Itoa(size))},
		}
		offset += size + padding
	}
	weights := atomicfile.File{Path: path + ".data", Write: func(w io.Writer) error {
		_, err := io.Copy(w, io.MultiReader(pieces...))
		return err
	}}
	return []atomicfile.File{weights, modelFile(path, model)}
}

// Copy returns the files of a model as it stands, and of the external data that path's folder lacks.
// read returns the content of such a file.
func Copy(path string, model *onnxpb.ModelProto, read func(string) ([]byte, error)) ([]atomicfile.File, error) {
	var files []atomicfile.File
	var opened mapped.Files
	defer opened.Close()
	for _, location := range externalFiles(model) {
		data, err := read(location)
		if err != nil {
			return nil, err
		}
		target := filepath.Join(filepath.Dir(path), filepath.FromSlash(location))
		switch there, err := opened.ReadFile(target); {
		case target == filepath.Clean(path):
			return nil, fault.Invalid("%s is where the model keeps its weights: choose another name", path)
		case errors.Is(err, fs.ErrNotExist):
			files = append(files, atomicfile.Bytes(target, data))
		case err != nil:
			return nil, err
		case !bytes.Equal(there, data):
			return nil, fault.Invalid("the model's weights belong in %s, which holds others: choose another folder",
				target)
		}
	}
	return append(files, modelFile(path, model)), nil
}

// externalFiles returns the names of the files that any tensor of the model refers to.
func externalFiles(model *onnxpb.ModelProto) []string {
	locations := map[string]bool{}
	var visit func(m protoreflect.Message)
	visit = func(m protoreflect.Message) {
		if t, ok := m.Interface().(*onnxpb.TensorProto); ok && t.GetDataLocation() == onnxpb.TensorProto_EXTERNAL {
			for _, entry := range t.GetExternalData() {
				if entry.GetKey() == "location" {
					locations[entry.GetValue()] = true
				}
			}
		}
		for field, value := range m.Range {
			if field.Message() != nil && field.IsList() {
				for i := range value.List().Len() {
					visit(value.List().Get(i).Message())
				}
			} else if field.Message() != nil {
				visit(value.Message())
			}
		}
	}
	visit(model.ProtoReflect())
	return slices.Sorted(maps.Keys(locations))
}
