package cpu_fallback

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/internal/kernel"
	"github.com/belay/belay/internal/kernel/kerneltest"
	"github.com/belay/belay/internal/ops"
	"github.com/belay/belay/tensor"
)

// sketch builds a random graph, and its inputs.
type sketch struct {
	*ir.Builder
	*rand.Rand
	t      *testing.T
	inputs []tensor.Value
	values []*ir.Value

	numbersOnly bool // beside gives no new arrays
}

func oneOf[T any](s *sketch, items ...T) T { return items[s.IntN(len(items))] }

func (s *sketch) tensor(dtype tensor.DType, shape []int) *tensor.Tensor {
	t := tensor.New(dtype, shape...)
	values := make([]float64, t.Len())
	for i, x := range kerneltest.Floats(s.Rand, t.Len(), oneOf(s, 0, 0, 4, 200)) {
		switch values[i] = float64(x); {
		case dtype == tensor.Bool:
			values[i] = float64(s.IntN(2))
		case dtype == tensor.Int32:
			values[i] = float64(int32(s.Uint32()) >> s.IntN(32))
		case dtype.IsSigned():
			values[i] = float64(s.IntN(256) - 128)
		case dtype.IsInteger():
			values[i] = float64(s.IntN(256))
		}
	}
	return tensor.FromFloats(dtype, values, shape...)
}

// input adds an input, which ends at a guard page.
func (s *sketch) input(dtype tensor.DType, shape []int) *ir.Value {
	t, err := tensor.FromBytes(dtype, kerneltest.Guarded(s.t, kerneltest.End, s.tensor(dtype, shape).Bytes()), shape...)
	if err != nil {
		s.t.Fatal(err)
	}
	s.inputs = append(s.inputs, t)
	return s.Input(fmt.Sprint("x", len(s.inputs)), ir.TypeOf(t))
}

// beside returns an operand that broadcasts to x: an earlier value, a constant or a new input.
func (s *sketch) beside(x *ir.Value, dtype tensor.DType) *ir.Value {
	shape, _ := x.Static()
	if v := oneOf(s, s.values...); s.IntN(2) == 0 && slices.Equal(v.Shape, x.Shape) {
		return ops.CastTo(s.Builder, v, dtype)
	}
	if s.numbersOnly {
		return ir.Const(s.tensor(dtype, oneOf(s, nil, []int{1, 1, 1})))
	}
	for axis := range shape {
		shape[axis] = oneOf(s, 1, shape[axis])
	}
	if shape = shape[oneOf(s, 0, 0, s.IntN(len(shape)+1)):]; s.IntN(2) == 0 {
		return ir.Const(s.tensor(dtype, shape))
	}
	return s.input(dtype, shape)
}

func (s *sketch) shape() []int {
	shape := []int{oneOf(s, 1, 2, 3), oneOf(s, 1, 2, 5, 19), oneOf(s, 1, 3, 9), oneOf(s, 1, 2, 7, 16, 16, 40, 131)}
	if s.IntN(12) == 0 {
		return []int{oneOf(s, 1, 2, 35), oneOf(s, 300, 2100, 4500)}
	}
	return shape[oneOf(s, 0, 0, s.IntN(5)):]
}

func (s *sketch) reduce(x *ir.Value) *ir.Value {
	last := oneOf(s, x.Rank(), s.IntN(x.Rank()+1))
	var axes []int
	for axis := max(0, last-oneOf(s, 1, 1, 2, 4)); axis < last; axis++ {
		axes = append(axes, axis)
	}
	kind := oneOf(s, ops.ReduceSum, ops.ReduceMean, ops.ReduceMax, ops.ReduceMin)
	return s.Add(ops.Reduce{Kind: kind, KeepDims: s.IntN(4) > 0}, x, ir.Ints(axes...))
}

var chainTypes = []tensor.DType{tensor.Float16, tensor.Float16, tensor.Float16, tensor.Float32, tensor.Float32,
	tensor.BFloat16, tensor.Uint8, tensor.Int8, tensor.Bool, tensor.Int32}

// grow applies an operator to x. It may abort, since not every one takes every type.
func (s *sketch) grow(x *ir.Value) *ir.Value {
	other := func() *ir.Value { return s.beside(x, x.DType) }
	switch s.IntN(14) {
	case 0, 1:
		return s.Add(oneOf(s, ops.Unaries...), x)
	case 2, 3, 4:
		operands := []*ir.Value{x, other()}
		s.Shuffle(2, func(i, j int) { operands[i], operands[j] = operands[j], operands[i] })
		if !x.DType.IsFloat() {
			return s.Add(oneOf(s, ops.Add, ops.Max, ops.Min, ops.And, ops.Or, ops.Xor), operands...)
		}
		return s.Add(oneOf(s, ops.Add, ops.Sub, ops.Mul, ops.Div, ops.Max, ops.Min), operands...)
	case 5:
		return s.Add(ops.Cast{To: oneOf(s, chainTypes...)}, x)
	case 6:
		return s.Add(ops.Where{}, s.Add(oneOf(s, ops.Equal, ops.Less, ops.LessEqual), other(), x), other(), other())
	case 7:
		return s.Add(ops.Activation{Kind: oneOf(s, ops.ActivationKinds...), Alpha: 0.3, Beta: 0.6}, x)
	case 8:
		return oneOf(s, s.Add(ops.Clip{}, x, other(), other()), s.Add(ops.PRelu{}, x, other()))
	case 9:
		axis := ops.Axis(oneOf(s, -1, -1, -2, 1))
		return oneOf(s, s.Add(ops.Softmax{Axis: axis, Log: s.IntN(2) == 0}, x),
			oneOf(s, s.Emit(ops.LayerNorm{Axis: axis, Epsilon: 1e-5, Statistics: true}, x, other(), other())...))
	case 10:
		return s.reduce(x)
	case 11:
		return s.Add(oneOf(s, ops.Add, ops.Sub, ops.Max), x, s.reduce(x))
	case 12:
		return s.Add(ops.Pow, ops.Widen(s.Builder, x), ir.Scalar(tensor.Float32, oneOf(s, 0.5, 1, 2, 3, 1.5)))
	}
	to := oneOf(s, tensor.Uint8, tensor.Int8)
	scale, zero := other(), s.beside(x, to)
	return s.Add(ops.Dequantize{To: x.DType}, s.Add(ops.Quantize{To: to}, x, scale, zero), scale, zero)
}

// matchesPlain builds graphs, and holds the tuned path to the bits of the plain one under every instruction set.
func matchesPlain(t *testing.T, graphs int, build func(*sketch)) {
	t.Helper()
	for seed := range uint64(graphs) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) { checkSketch(t, seed, build) })
	}
}

func checkSketch(t *testing.T, seed uint64, build func(*sketch)) {
	t.Helper()
	s := &sketch{Rand: rand.New(rand.NewPCG(seed, 1)), t: t}
	g, err := ir.Build(func(b *ir.Builder) {
		s.Builder = b
		build(s)
	})
	if err != nil {
		t.Fatal(err)
	}
	options := Options{Plain: true, Threads: 1, Saturate: seed%2 == 0}
	want := runOnce(t, g, options, s.inputs)
	for _, isa := range kernel.Available() {
		restore := kernel.Use(isa)
		options.Plain, options.Threads = false, oneOf(s, 1, 3)
		got := runOnce(t, g, options, s.inputs)
		restore()
		for i := range want {
			if !got[i].(*tensor.Tensor).Equal(want[i].(*tensor.Tensor)) {
				t.Fatalf("seed %d on %v, %+v: output %d differs\n%v", seed, isa, options, i, ir.Prune(g))
			}
		}
	}
}

func runOnce(t *testing.T, g *ir.Graph, o Options, inputs []tensor.Value) []tensor.Value {
	t.Helper()
	e, err := New(g, o)
	if err != nil {
		t.Fatal(err)
	}
	outputs, err := e.Run(t.Context(), inputs)
	if err != nil {
		t.Fatalf("%v\n%v", err, g)
	}
	return outputs
}

// chains grows a graph of so many operators from x, and makes some of its values outputs.
func (s *sketch) chains(x *ir.Value, operators int) {
	s.values = []*ir.Value{x}
	for range operators {
		x := oneOf(s, s.values[len(s.values)-1], s.values[len(s.values)-1], oneOf(s, s.values...))
		if s.Try(func() { x = s.grow(x) }) == nil {
			s.values = append(s.values, x)
		}
	}
	for i, v := range s.values {
		if i == len(s.values)-1 || s.IntN(5) == 0 {
			s.Output(fmt.Sprint("y", i), v)
		}
	}
}

func TestChainsMatchPlain(t *testing.T) {
	matchesPlain(t, 700, func(s *sketch) {
		s.chains(s.input(oneOf(s, chainTypes...), s.shape()), oneOf(s, 1, 3, 6, 20))
	})
}

func TestShortRowsMatchPlain(t *testing.T) {
	matchesPlain(t, 300, func(s *sketch) {
		shape := []int{oneOf(s, 1, 2, 70), oneOf(s, 1, 65), oneOf(s, 1, 3), oneOf(s, 2, 3, 5)}
		s.chains(s.input(oneOf(s, chainTypes[:6]...), shape), oneOf(s, 1, 3, 8))
	})
}

func TestComparisonsOfIntegersMatchPlain(t *testing.T) {
	near := []int32{0, 1, -1, 1<<24 - 1, 1 << 24, 1<<24 + 1, -1<<24 + 1, -1 << 24, -1<<24 - 1, 1<<31 - 1}
	matchesPlain(t, 60, func(s *sketch) {
		s.inputs = append(s.inputs, tensor.Of(near, len(near), 1))
		operands := []*ir.Value{
			s.Input("x", ir.TypeOf(tensor.Of(near, len(near), 1))),
			ir.Const(tensor.Of([]int32{oneOf(s, near...), 1}, 2)),
		}
		s.Shuffle(2, func(i, j int) { operands[i], operands[j] = operands[j], operands[i] })
		s.Output("y", s.Add(oneOf(s, ops.Equal, ops.Less, ops.LessEqual), operands...))
	})
}

func TestIntegersMatchPlain(t *testing.T) {
	matchesPlain(t, 100, func(s *sketch) {
		x := s.input(tensor.Int32, s.shape())
		s.values = []*ir.Value{x}
		x = ops.CastTo(s.Builder, x, oneOf(s, tensor.Int32, tensor.Int64))
		x = s.Add(oneOf(s, ops.Add, ops.Sub, ops.Mul), s.beside(x, x.DType), s.Add(ops.Mul, x, x))
		s.Output("y", s.Add(oneOf[ir.Op](s, ops.Sub, ops.Equal, ops.Less, ops.LessEqual), x, s.beside(x, x.DType)))
	})
}

// These have no vector form.
func TestTablesOfScalarFunctionsMatchPlain(t *testing.T) {
	matchesPlain(t, 2, func(s *sketch) {
		x, bytes := s.input(tensor.Float16, []int{1 << 15}), s.input(tensor.Uint8, []int{300})
		s.Output("y", s.Add(ops.Add, x, s.Add(ops.Sin, s.Add(ops.Mul, x, ops.Like(x, 3)))))
		s.Output("z", s.Add(ops.Add, bytes, ops.Like(bytes, 128)))
	})
}

func TestTablesMatchPlain(t *testing.T) {
	matchesPlain(t, 60, func(s *sketch) {
		s.numbersOnly = true
		s.chains(s.input(oneOf(s, tensor.Float16, tensor.Float16, tensor.BFloat16, tensor.Int8), []int{3, 1367}),
			oneOf(s, 3, 12))
	})
}

func TestReductionsMatchPlain(t *testing.T) {
	matchesPlain(t, 200, func(s *sketch) {
		s.Output("y", s.reduce(s.input(oneOf(s, chainTypes[:8]...), s.shape())))
	})
}

// Hundreds of rows of a few columns, as in a global pool of a blocked image.
func TestTallReductionsMatchPlain(t *testing.T) {
	matchesPlain(t, 20, func(s *sketch) {
		x := s.input(oneOf(s, tensor.Float16, tensor.Float32), []int{2, oneOf(s, 128, 200, 530), oneOf(s, 3, 16, 70)})
		s.Output("y", s.Add(ops.Reduce{Kind: oneOf(s, ops.ReduceMean, ops.ReduceMax)}, x, ir.Ints(1)))
	})
}

func TestTransposesMatchPlain(t *testing.T) {
	matchesPlain(t, 200, func(s *sketch) {
		x := s.input(oneOf(s, tensor.Uint8, tensor.Float16, tensor.Float32, tensor.Int64), s.shape())
		s.Output("y", s.Add(ops.Transpose{Perm: s.Perm(x.Rank())}, x))
	})
}

func TestResizesMatchPlain(t *testing.T) {
	matchesPlain(t, 150, func(s *sketch) {
		x := s.input(oneOf(s, tensor.Float16, tensor.Float32),
			[]int{2, oneOf(s, 3, 8), oneOf(s, 4, 9), oneOf(s, 2, 16, 21)})
		scales := make([]float32, x.Rank())
		for axis := range scales {
			scales[axis] = oneOf[float32](s, 1, 1, 1, 2, 0.6, 1.7)
		}
		op := ops.Resize{Mode: oneOf(s, ops.Linear, ops.Cubic), CubicA: -0.75, Antialias: s.IntN(4) == 0,
			Coordinates: oneOf(s, ops.HalfPixel, ops.AlignCorners, ops.Asymmetric)}
		s.Output("y", s.Add(op, x, nil, ir.Const(tensor.Of(scales, len(scales)))))
	})
}
