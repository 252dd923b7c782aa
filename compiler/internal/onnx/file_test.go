package onnx_test

import (
	"archive/zip"
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/belay/belay/compiler/internal/onnx"
	"github.com/belay/belay/internal/fault"
	"github.com/belay/belay/internal/onnxpb"
	"github.com/belay/belay/internal/onnxtest"
	"github.com/belay/belay/tensor"
)

func archive(t *testing.T, member string) string {
	var file bytes.Buffer
	w := zip.NewWriter(&file)
	_, err := w.Create(member)
	if err := errors.Join(err, w.Close()); err != nil {
		t.Fatal(err)
	}
	return file.String()
}

func TestFilesThatAreNoModels(t *testing.T) {
	var tensorFile bytes.Buffer
	if err := tensor.WritePB(&tensorFile,
		tensor.Named{Name: "x", Value: tensor.New(tensor.Float32, 1, 3)}); err != nil {
		t.Fatal(err)
	}
	for _, c := range [][2]string{
		{"", "empty"},
		{"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 12\n", "Git LFS pointer"},
		{"\n\n<!DOCTYPE html>\n<html lang=\"en\">", "HTML page"},
		{"<?xml version=\"1.0\"?><Error>", "XML"},
		{`{"error": "not found"}`, "JSON"},
		{archive(t, "model/data.pkl"), "PyTorch"},
		{"\x80\x02\x8a\x0al\xfc\x9cF\xf9 j\xa8P\x19.", "PyTorch"},
		{"\x10\x00\x00\x00\x00\x00\x00\x00{\"__metadata__\"", "safetensors"},
		{archive(t, "model.weights.h5"), "Keras"},
		{"\x89HDF\r\n\x1a\n", "TensorFlow"},
		{"\x1c\x00\x00\x00TFL3", "TensorFlow Lite"},
		{"\x0a\x10\x0a\x01x\x12\x0bPlaceholder", "TensorFlow graph"},
		{"\x08\x01\x12\x09\x0a\x07\x22\x05serve", "SavedModel"},
		{archive(t, "model.onnx"), "unpack it"},
		{"IMOD\x00\x01\x00\x00", ".om"},
		{"\x93NUMPY\x01\x00", "NumPy"},
		{tensorFile.String(), "not an ONNX model"},
		{"404: Not Found", `starts with "404: Not Found"`},
	} {
		_, err := onnx.Parse([]byte(c[0]), "")
		wantError(t, err, fault.ErrInvalid, c[1])
	}
}

func TestEveryTruncationIsNamed(t *testing.T) {
	model := onnxtest.Model(t, 17, `() => (y) <float32[40] w = {1}> { y = Neg(w) }`)
	model.OpsetImport = model.OpsetImport[:1]
	whole := onnxtest.Bytes(model)
	for length := 1; length < len(whole); length++ {
		_, err := onnx.Parse(whole[:length], "")
		wantError(t, err, fault.ErrInvalid, "truncated")
	}
}

// external returns a model that gives two float32 numbers, which are where the pairs of keys and values say.
func external(t *testing.T, entries ...string) *onnxpb.ModelProto {
	model := onnxtest.Model(t, 17, `() => (y) <float32[2] w = {0}> { y = Identity(w) }`)
	w := model.GetGraph().GetInitializer()[0]
	w.RawData, w.DataLocation = nil, onnxpb.TensorProto_EXTERNAL.Enum()
	for i := 0; i < len(entries); i += 2 {
		w.ExternalData = append(w.ExternalData, &onnxpb.StringStringEntryProto{Key: &entries[i], Value: &entries[i+1]})
	}
	return model
}

func TestExternalData(t *testing.T) {
	outer := t.TempDir()
	dir, weights := filepath.Join(outer, "model"), tensor.Of([]float32{1, 2, 3}, 3).Bytes()
	if err := errors.Join(
		os.MkdirAll(filepath.Join(dir, "sub"), 0o777),
		os.WriteFile(filepath.Join(outer, "outside"), weights, 0o666),
		os.WriteFile(filepath.Join(dir, "sub", "w"), weights, 0o666),
		os.WriteFile(filepath.Join(dir, "pointer"), []byte("version https://git-lfs.github.com/spec/v1\n"), 0o666),
		os.Symlink(filepath.Join("sub", "w"), filepath.Join(dir, "inner")),
		os.Symlink(filepath.Join("..", "outside"), filepath.Join(dir, "link")),
		os.Symlink(outer, filepath.Join(dir, "up")),
	); err != nil {
		t.Fatal(err)
	}
	for entries, want := range map[string]string{
		"location sub/w":                   "float32[2]{1 2}",
		"location inner offset 4 length 8": "float32[2]{2 3}",
	} {
		if got := show(evaluate(t, external(t, strings.Fields(entries)...), dir)); got != want {
			t.Errorf("%s: got %s, want %s", entries, got, want)
		}
	}
	for _, c := range [][]string{
		{"outside the model's folder", "location", "../outside"},
		{"outside the model's folder", "location", "sub/../../outside"},
		{"outside the model's folder", "location", filepath.Join(outer, "outside")},
		{"no link to one outside", "location", "link"},
		{"no link to one outside", "location", "up/outside"},
		{"not a regular file", "location", "sub"},
		{`"lost" is missing`, "location", "lost"},
		{"Git LFS pointer", "location", "pointer"},
		{"too short", "location", "sub/w", "offset", "8"},
		{"too short", "location", "sub/w", "offset", "9223372036854775807"},
		{"an offset of", "location", "sub/w", "offset", "-4"},
		{"needs 8 bytes", "location", "sub/w", "length", "12"},
	} {
		_, err := importModel(external(t, c[1:]...), dir, onnx.Options{})
		wantError(t, err, fault.ErrInvalid, `initializer "w"`, c[0])
	}
	_, err := importModel(external(t, "location", "sub/w"), "", onnx.Options{})
	wantError(t, err, fault.ErrInvalid, "not read from a folder")
}

func TestSparseInitializers(t *testing.T) {
	sparse := func(indices *tensor.Tensor, dims ...int64) *onnxpb.ModelProto {
		model := onnxtest.Model(t, 17, `() => (y) { y = Identity(w) }`)
		model.Graph.SparseInitializer = []*onnxpb.SparseTensorProto{{
			Values: onnxtest.Tensor("w", tensor.Of([]float32{5, 7}, 2)), Indices: onnxtest.Tensor("", indices),
			Dims: dims,
		}}
		return model
	}
	flat := tensor.Of([]int64{1, 5}, 2)
	for _, indices := range []*tensor.Tensor{flat, tensor.Of([]int64{0, 1, 1, 2}, 2, 2)} {
		if got, want := show(evaluate(t, sparse(indices, 2, 3), "")), "float32[2,3]{0 5 0 0 0 7}"; got != want {
			t.Errorf("with indices %v: got %s, want %s", indices, got, want)
		}
	}
	_, err := importModel(sparse(flat, 5), "", onnx.Options{})
	wantError(t, err, fault.ErrInvalid, "index 5")
	_, err = importModel(sparse(flat, 1<<50), "", onnx.Options{})
	wantError(t, err, fault.ErrUnsupported, "limit on sparse tensors")
}
