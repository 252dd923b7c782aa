// Package onnxpb holds the messages of the ONNX file format. Regenerate them
// with tools/genproto.sh.
package onnxpb
