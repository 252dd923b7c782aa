package tests

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/belay/belay"
	"github.com/belay/belay/internal/fault"
	"github.com/belay/belay/internal/onnxpb"
	"github.com/belay/belay/internal/onnxtest"
	"github.com/belay/belay/tensor"
	"github.com/belay/belay/tests/internal/cases"
	"github.com/belay/belay/tests/internal/randgraph"
)

var mutants = flag.Int("mutants", 4000, "the number of damaged models, from -first-seed on")

// soundModels returns models of every operator, and some with many nodes.
func soundModels(t testing.TB) (models [][]byte) {
	for _, c := range storedOperatorCases(t) {
		models = append(models, c.Model)
	}
	for seed := range uint64(200) {
		if model := onnxtest.Bytes(randgraph.New(seed).Model); len(model) < 4096 {
			models = append(models, model)
		}
	}
	return models
}

func FuzzModel(f *testing.F) {
	models := soundModels(f)
	for i := 0; i < len(models); i += 6 {
		f.Add(models[i], uint64(i))
	}
	f.Fuzz(func(t *testing.T, data []byte, seed uint64) { survive(t, damaged(data, seed)) })
}

// TestDamagedModels also damages the models of ONNX's suite, if there is a corpus.
func TestDamagedModels(t *testing.T) {
	models := soundModels(t)
	if os.Getenv("BELAY_CORPUS") != "" {
		for _, c := range cases.Suite(t) {
			models = append(models, must(os.ReadFile(c.Path()))(t))
		}
	}
	for seed := *firstSeed; seed < *firstSeed+*mutants; seed++ {
		t.Run(fmt.Sprint(seed), func(t *testing.T) { survive(t, damaged(models[seed%len(models)], uint64(seed))) })
	}
}

// survive wants a model refused with a reason, or run to the same bits on the CPU and on the simulator.
func survive(t *testing.T, model []byte) {
	var results [][]tensor.Named
	for _, options := range []belay.Options{{}, cases.Exact(), {Chip: "Ascend310P3"}} {
		outputs, err := attempt(t.Context(), model, options)
		if panicked, ok := errors.AsType[*fault.Panic](err); ok {
			t.Fatalf("on %q: %v\n%s", options.Chip, err, panicked.Stack)
		}
		switch {
		case errors.Is(err, belay.ErrInvalid), errors.Is(err, belay.ErrUnsupported),
			errors.Is(err, context.DeadlineExceeded):
			return
		case err != nil:
			t.Fatalf("on %q: %v", options.Chip, err)
		}
		results = append(results, outputs)
	}
	if err := cases.SameBits(results[1], results[0]); err != nil {
		t.Errorf("simulated: %v", err)
	}
}

// attempt runs a model within small limits, on inputs that it makes up.
func attempt(ctx context.Context, model []byte, options belay.Options) ([]tensor.Named, error) {
	const memory = 16 << 20
	options.Limits = belay.Limits{Nodes: 2000, Expansion: memory}
	program, err := belay.CompileBytes(model, options)
	if err != nil {
		return nil, err
	}
	inputs := map[string]tensor.Value{}
	for _, port := range program.Inputs() {
		shape := slices.Clone(port.Shape)
		for axis, size := range shape {
			if size < 0 {
				shape[axis] = 2
			}
		}
		if count, err := tensor.Count(shape); err != nil || count > 1<<16 {
			continue
		}
		x := tensor.New(port.DType, shape...)
		if port.DType.IsFloat() && port.DType.Bits() > 8 || port.DType.IsInteger() {
			x = noise(port.DType, 2, shape...)
		}
		if inputs[port.Name] = x; port.Sequence {
			inputs[port.Name] = &tensor.Sequence{DType: port.DType, Tensors: []*tensor.Tensor{x, x}}
		}
	}
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	session, err := program.Load(ctx, belay.RunOptions{Threads: 1, MaxMemory: memory})
	if err != nil {
		return nil, err
	}
	defer session.Close()
	return session.Run(ctx, inputs)
}

// damaged makes up to three changes that leave a model well formed, which changes of bytes seldom do.
func damaged(data []byte, seed uint64) []byte {
	model := &onnxpb.ModelProto{}
	if proto.Unmarshal(data, model) != nil || len(model.GetGraph().GetNode()) == 0 || len(model.GetOpsetImport()) == 0 {
		return data
	}
	d := damage{rand.New(rand.NewPCG(seed, 0))}
	for range d.IntN(4) {
		if d.IntN(12) == 0 {
			model.GetOpsetImport()[0].Version = new(1 + d.Int64N(27))
		} else {
			d.graph(model.GetGraph())
		}
	}
	return onnxtest.Bytes(model)
}

type damage struct{ *rand.Rand }

// anyOf returns the place of one of the list's elements or, if it has none, a spare place.
func anyOf[T any](d damage, list []T) *T {
	if len(list) == 0 {
		return new(T)
	}
	return &list[d.IntN(len(list))]
}

func (d damage) number() int64 {
	return *anyOf(d, []int64{
		0, 0, 0, 1, 1, 2, 3, 5, -1, -1, -2, -7, 1000, 1 << 20, 1<<31 - 1, 1 << 31, 1 << 40,
		math.MaxInt64, math.MinInt64,
	})
}

func (d damage) float() float32 {
	return float32(*anyOf(d, []float64{0, -1, 0.3, 1e-30, 1e9, 1e30, math.Inf(1), math.NaN()}))
}

func (d damage) dtype() tensor.DType { return tensor.DType(1 + d.IntN(int(tensor.Int2))) }

// resized returns a list with one element changed, dropped or added.
func resized[T any](d damage, list []T, element T) []T {
	switch at := d.IntN(len(list) + 1); {
	case at == len(list):
		return append(list, element)
	case d.IntN(4) == 0:
		return slices.Delete(list, at, at+1)
	default:
		return slices.Replace(list, at, at+1, element)
	}
}

func (d damage) graph(g *onnxpb.GraphProto) {
	n := *anyOf(d, g.GetNode())
	input := (*anyOf(d, g.GetInput())).GetType().GetTensorType()
	switch kind := d.IntN(12); {
	case n == nil:
	case kind < 3:
		d.attribute(n)
	case kind < 6:
		d.tensor(*anyOf(d, g.GetInitializer()))
	case kind < 8 && input.GetShape() != nil:
		size := &onnxpb.TensorShapeProto_Dimension{
			Value: &onnxpb.TensorShapeProto_Dimension_DimValue{DimValue: d.number()},
		}
		input.Shape.Dim = resized(d, input.GetShape().GetDim(), size)
	case kind == 8 && input != nil && d.IntN(3) == 0:
		input.Shape = nil
	case kind < 10 && input != nil:
		d.retype(g, input.GetElemType(), d.dtype())
	case kind == 10:
		n.Input = resized(d, n.GetInput(), *anyOf(d, append((*anyOf(d, g.GetNode())).GetInput(), "")))
	default:
		n.Output = resized(d, n.GetOutput(), "")
	}
}

// retype gives all inputs and weights of one element type another.
func (d damage) retype(g *onnxpb.GraphProto, from int32, to tensor.DType) {
	for _, input := range g.GetInput() {
		if declared := input.GetType().GetTensorType(); declared != nil && declared.GetElemType() == from {
			declared.ElemType = new(int32(to))
		}
	}
	for i, p := range g.GetInitializer() {
		if count, err := tensor.Count(p.Shape()); err == nil && count < 1<<12 && p.GetDataType() == from {
			g.Initializer[i] = onnxtest.Tensor(p.GetName(), tensor.New(to, p.Shape()...))
		}
	}
}

func (d damage) attribute(n *onnxpb.NodeProto) {
	switch a := *anyOf(d, n.GetAttribute()); {
	case a == nil:
	case d.IntN(8) == 0:
		n.Attribute = slices.DeleteFunc(n.GetAttribute(), func(other *onnxpb.AttributeProto) bool { return other == a })
	case a.GetG() != nil:
		d.graph(a.GetG())
	case a.GetT() != nil:
		d.tensor(a.GetT())
	default:
		a.I, a.F = new(d.number()), new(d.float())
		a.Ints, a.Floats = resized(d, a.GetInts(), d.number()), resized(d, a.GetFloats(), d.float())
	}
}

func (d damage) tensor(p *onnxpb.TensorProto) {
	switch raw, dtype := p.GetRawData(), tensor.DType(p.GetDataType()); {
	case p == nil:
	case d.IntN(3) == 0 && dtype.Valid():
		p.Dims = resized(d, p.GetDims(), d.Int64N(4))
		if count, err := tensor.Count(p.Shape()); err == nil && count < 1<<12 {
			size := onnxpb.StoredSize(dtype, count)
			p.RawData = bytes.Repeat(append(raw[:min(len(raw), size)], make([]byte, 8)...), size/8+1)[:size]
		}
	case dtype == tensor.Float32 && len(raw) >= 4:
		binary.LittleEndian.PutUint32(raw[4*d.IntN(len(raw)/4):], math.Float32bits(d.float()))
	case dtype == tensor.Int64 && len(raw) >= 8:
		binary.LittleEndian.PutUint64(raw[8*d.IntN(len(raw)/8):], uint64(d.number()))
	case len(raw) > 0:
		*anyOf(d, raw) = byte(d.Uint32())
	}
}
