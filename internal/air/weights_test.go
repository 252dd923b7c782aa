package air_test

import (
	"errors"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/belay/belay/internal/air"
	"github.com/belay/belay/internal/fault"
	"github.com/belay/belay/internal/ge"
	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/tensor"
)

func filled(value float32) *tensor.Tensor {
	return tensor.Of(slices.Repeat([]float32{value}, 1000), 1000)
}

// adding encodes a graph that adds a weight to its input for each value, with no room for weights in the file.
func adding(t *testing.T, values ...float32) ([]byte, air.Weights) {
	t.Helper()
	g, err := ir.Build(func(b *ir.Builder) {
		x := b.Input("x", ir.TensorType(tensor.Float32, ir.ShapeOf(1000)))
		for _, value := range values {
			x = b.Add(ge.Op{Type: "Add"}, x, ir.Const(filled(value)))
		}
		b.Output("y", x)
	})
	if err != nil {
		t.Fatal(err)
	}
	file, weights, err := air.Encode(g, air.Options{MaxInline: 1})
	if err != nil {
		t.Fatal(err)
	}
	return file, weights
}

func TestModelsShareAFolderOfWeights(t *testing.T) {
	first, folder := adding(t, 1, 2, 1)
	second, more := adding(t, 3, 2)
	if maps.Copy(folder, more); len(folder) != 3 || len(first) >= 4000 {
		t.Errorf("%d files of weights beside a graph of %d bytes, want 3 and none inside", len(folder), len(first))
	}
	for i, file := range [][]byte{first, second} {
		g, err := air.Decode(file, folder.Read)
		if err != nil {
			t.Fatal(err)
		}
		for k, want := range [][]float32{{1, 2, 1}, {3, 2}}[i] {
			if got := g.Nodes[k].Inputs[1].Const; !got.Equal(filled(want)) {
				t.Errorf("weight %d of model %d starts with %v, want %v", k, i, got.Float(0), want)
			}
		}
	}
}

func TestMissingOrShortWeightsAreNamed(t *testing.T) {
	file, weights := adding(t, 1)
	for path, data := range weights {
		for _, folder := range []air.Weights{{}, {path: data[:100]}} {
			_, err := air.Decode(file, folder.Read)
			if !errors.Is(err, fault.ErrInvalid) || !strings.Contains(err.Error(), path) {
				t.Errorf("got %v, want an error that names %s", err, path)
			}
		}
	}
}
