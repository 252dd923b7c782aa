// Package demo holds a small convolutional classifier of handwritten digits, and digits that it was not trained on.
// train.py makes both.
//
// The digits are from "Optical Recognition of Handwritten Digits" by E. Alpaydin and C. Kaynak
// (UCI Machine Learning Repository, CC BY 4.0).
package demo

import (
	_ "embed"

	"github.com/belay/belay/tensor"
)

// Model is the ONNX file. It takes images [batch,1,8,8], from 0 to 16, and gives probabilities [batch,10].
//
//go:embed digits.onnx
var Model []byte

//go:embed held_out.npz
var heldOut []byte

// Digits returns the images, and the digit that each shows.
func Digits() (images, labels *tensor.Tensor, err error) {
	arrays, err := tensor.Decode(heldOut, nil)
	if err != nil {
		return nil, nil, err
	}
	return arrays[0].Value.(*tensor.Tensor), arrays[1].Value.(*tensor.Tensor), nil
}
