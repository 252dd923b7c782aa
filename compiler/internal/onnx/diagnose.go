package onnx

import (
	"errors"
	"io"
	"regexp"

	"github.com/belay/belay/internal/fault"
)

const (
	fromPyTorch    = "export the model with torch.onnx.export"
	fromTensorFlow = "convert it with tf2onnx"
)

// lookalikes are the files that people take for ONNX models. The patterns are matched against a file's
// start and end, with each byte as one character.
var lookalikes = []struct{ pattern, is string }{
	{`^version https://git-lfs`, "a Git LFS pointer, not the model: run git lfs pull, or download the raw file"},
	{`(?i)^(\xef\xbb\xbf)?\s*<(!doctype html|html|head|body|!--)`,
		"an HTML page, not the model: download the raw file"},
	{`^\s*<\?xml`, "an XML document, such as a server's error or an OpenVINO model, not an ONNX model"},
	{`(?s)^PK\x03\x04.*(data\.pkl|constants\.pkl|archive_format)`, "a PyTorch file: " + fromPyTorch},
	{`(?s)^PK\x03\x04.*model\.weights\.h5`, "a TensorFlow Keras file: " + fromTensorFlow},
	{`^PK\x03\x04`, "a zip archive, not a model: unpack it"},
	{`^\x1f\x8b`, "a gzip archive, not a model: unpack it"},
	{`^\x80[\x02-\x05]`, "a Python pickle, as PyTorch saves: " + fromPyTorch},
	{`(?s)^.{5}\x00\x00\x00\{\s*"`, "a safetensors file, which has PyTorch weights but no graph: " + fromPyTorch},
	{`^\x89HDF`, "an HDF5 file, as TensorFlow's Keras saves: " + fromTensorFlow},
	{`(?s)^.{4}TFL3`, "a TensorFlow Lite model: " + fromTensorFlow},
	{`(?s)^.{4}ORTM`, "an onnxruntime .ort file: give the .onnx file that it was made from"},
	{`^GGUF`, "a GGUF file, not an ONNX model"},
	{`^(IMOD|PICO)`, "a compiled Ascend model (.om), which only a card can run: give its .onnx file"},
	{`^\x93NUMPY`, "a NumPy array, not a model: give it as an input"},
	{`(?s)^\x08\x01\x12.*(serve|tensorflow)`, "a TensorFlow SavedModel: " + fromTensorFlow},
	{`(?s)^\x0a.*\x12(\x04Data|\x09NetOutput)`, "a .air graph: give the file a name that ends in .air"},
	{`(?s)^\x0a.*\x12(\x0bPlaceholder|\x05Const|\x04NoOp)`, "a TensorFlow graph: " + fromTensorFlow},
	{`^\s*[{\[]\s*["{]`, "a JSON document, not a binary ONNX model"},
	{`^\s*<?\s*ir_version\s*:`, "ONNX in text form: write the binary form with onnx.save"},
}

// Lookalike says what a file is, if it is empty or of a kind that people take for a model. Else it returns nil.
func Lookalike(data []byte) error {
	if len(data) == 0 {
		return fault.Invalid("the file is empty: download or export it again")
	}
	sample := sampleAsText(data)
	for _, l := range lookalikes {
		if regexp.MustCompile(l.pattern).MatchString(sample) {
			return fault.Invalid("this is %s", l.is)
		}
	}
	return nil
}

// diagnose says why data is not a model. The parser's error is nil if it found no graph.
func diagnose(data []byte, parseErr error) error {
	if err := Lookalike(data); err != nil {
		return err
	}
	// A model starts with its small ir_version, and a tensor with a size and then a size or its type.
	startsAsModel := len(data) < 3 && data[0] == 0x08 ||
		len(data) >= 3 && data[0] == 0x08 && data[1] < 32 && data[2] != 0x08 && data[2] != 0x10
	switch {
	case !startsAsModel:
		return fault.Invalid("this is not an ONNX model: it starts with %q", data[:min(len(data), 16)])
	case parseErr == nil:
		return fault.Invalid("the ONNX model has no graph, so it may be truncated: download or export it again")
	case errors.Is(parseErr, io.ErrUnexpectedEOF):
		return fault.Invalid("the ONNX model is truncated, after %d bytes: download or export it again", len(data))
	}
	return fault.Invalid("the ONNX model is damaged (%v): download or export it again", parseErr)
}

func sampleAsText(data []byte) string {
	const each = 4096
	if len(data) > 2*each {
		data = append(data[:each:each], data[len(data)-each:]...)
	}
	runes := make([]rune, len(data))
	for i, b := range data {
		runes[i] = rune(b)
	}
	return string(runes)
}
