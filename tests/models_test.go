package tests

import (
	"path/filepath"
	"testing"

	"github.com/belay/belay"
	"github.com/belay/belay/tests/internal/cases"
)

func TestModels(t *testing.T) {
	for _, c := range cases.Models(t) {
		t.Run(c.Name, func(t *testing.T) { checkModel(t, c) })
	}
}

// checkModel holds a model to its rule on the CPU, and wants the same bits from the simulator: compiled for the
// shapes of the data, and from a saved program that keeps the sizes which the model leaves open.
func checkModel(t *testing.T, c cases.Case) {
	cpu := must(c.Run(belay.Options{}))(t)
	if err := c.Check(cpu); err != nil {
		t.Error(err)
	}
	if err := cases.SameBits(must(c.Run(cases.Exact()))(t), cpu); err != nil {
		t.Errorf("simulated: %v", err)
	}
	open := reopened(t, c.Path(), cases.Exact(), filepath.Join(t.TempDir(), "model.belay"))
	if err := cases.SameBits(must(cases.Run(open, must(c.Inputs())(t)))(t), cpu); err != nil {
		t.Errorf("saved with open sizes, then simulated: %v", err)
	}
}

func TestConvolutionalModelsInFloat16(t *testing.T) {
	for _, name := range []string{
		"mnist_cntk", "yolox_nano", "ultraface_rfb320", "deeplabv3_tf", "ppocr_v4_det", "super_resolution",
	} {
		t.Run(name, func(t *testing.T) {
			c := cases.Model(t, name)
			c.Accept = cases.Rule{MinCosine: 0.99}
			options := belay.Options{Chip: "Ascend310P3", Precision: belay.FP16, NoFallback: true}
			if err := c.Check(must(c.Run(options))(t)); err != nil {
				t.Error(err)
			}
		})
	}
}
