package dense_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/belay/belay/cpu_fallback"
	"github.com/belay/belay/cpu_fallback/internal/dense"
	"github.com/belay/belay/cpu_fallback/internal/step"
	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/internal/kernel"
	"github.com/belay/belay/internal/kernel/kerneltest"
	"github.com/belay/belay/internal/ops"
	"github.com/belay/belay/tensor"
)

// A maker builds a random graph, and the inputs to run it on.
type maker struct {
	*ir.Builder
	rng      *rand.Rand
	inputs   []tensor.Value
	specials int // one float in so many is special; 0 for none
}

func pick[T any](m *maker, choices ...T) T { return choices[m.rng.IntN(len(choices))] }

func (m *maker) oneIn(n int) bool { return m.rng.IntN(n) == 0 }

// each returns n of the choices.
func (m *maker) each(n int, choices ...int) []int {
	picked := make([]int, n)
	for i := range picked {
		picked[i] = pick(m, choices...)
	}
	return picked
}

func (m *maker) tensor(dtype tensor.DType, shape ...int) *tensor.Tensor {
	values := make([]float64, step.Count(shape))
	for i, x := range kerneltest.Floats(m.rng, len(values), m.specials) {
		switch values[i] = float64(x); {
		case dtype == tensor.Uint8:
			values[i] = float64(m.rng.IntN(256))
		case dtype.IsInteger():
			values[i] = float64(m.rng.IntN(256) - 128)
		}
	}
	return tensor.FromFloats(dtype, values, shape...)
}

func (m *maker) input(dtype tensor.DType, shape ...int) *ir.Value {
	t := m.tensor(dtype, shape...)
	m.inputs = append(m.inputs, t)
	return m.Input(fmt.Sprint("x", len(m.inputs)), ir.TypeOf(t))
}

// weight is mostly a constant.
func (m *maker) weight(dtype tensor.DType, shape ...int) *ir.Value {
	if m.oneIn(4) {
		return m.input(dtype, shape...)
	}
	return ir.Const(m.tensor(dtype, shape...))
}

func (m *maker) optional(dtype tensor.DType, shape ...int) *ir.Value {
	if m.oneIn(3) {
		return nil
	}
	return m.weight(dtype, shape...)
}

// types returns those of a product's operands and of its bias, and the result to ask for.
func (m *maker) types() (x, w, bias, result tensor.DType) {
	x = pick(m, tensor.Float16, tensor.Float16, tensor.Float32, tensor.Float32, tensor.BFloat16, tensor.Uint8, tensor.Int8)
	if x.IsInteger() {
		return x, pick(m, tensor.Uint8, tensor.Int8), tensor.Int32, 0
	}
	return x, x, pick(m, x, tensor.Float32), pick(m, 0, 0, tensor.Float32)
}

// window returns one that fits the sizes, with its kernel.
func (m *maker) window(sizes []int) (ops.Window, []int) {
	n := len(sizes)
	w := ops.Window{Strides: m.each(n, 1, 1, 1, 2, 3), Dilations: m.each(n, 1, 1, 1, 2, 7), Pads: m.each(2*n, 0, 0, 1, 3)}
	kernel := m.each(n, 1, 2, 3, 3, 5)
	switch m.rng.IntN(6) {
	case 0:
		return ops.PlainWindow(n), m.each(n, 1)
	case 1:
		w.Pads, w.Padding = make([]int, 2*n), pick(m, ops.SameUpper, ops.SameLower)
	}
	for i, size := range sizes {
		if (kernel[i]-1)*w.Dilations[i] >= size+w.Pads[i]+w.Pads[n+i] {
			kernel[i] = 1
		}
	}
	return w, kernel
}

func (m *maker) spatial() []int {
	return pick(m, m.each(1, 1, 30, 70, 450), m.each(2, 1, 2, 7, 12, 19), m.each(2, 1, 5, 33), m.each(3, 1, 3, 6),
		[]int{70, 1}, []int{2, 140})
}

// groups returns a number of groups, and the inputs and outputs of each.
func (m *maker) groups() (groups, inputs, outputs int) {
	switch m.rng.IntN(5) {
	case 0:
		return pick(m, 3, 8, 16, 21, 40), 1, pick(m, 1, 1, 1, 2)
	case 1:
		return pick(m, 2, 3), pick(m, 1, 4, 9, 16), pick(m, 1, 5, 16, 32)
	}
	return 1, pick(m, 1, 3, 8, 16, 17, 35), pick(m, 1, 2, 9, 16, 27, 48, 70)
}

// epilogue applies operators that a product may take in.
func (m *maker) epilogue(y *ir.Value) *ir.Value {
	shape, _ := y.Static()
	for range m.rng.IntN(3) {
		switch choice := m.rng.IntN(3); {
		case choice == 0:
			y = m.Add(ops.Add, m.input(y.DType, pick(m, shape, shape, shape[len(shape)-1:])...), y)
		case !y.DType.IsFloat():
		case choice == 1:
			y = m.Add(ops.Relu, y)
		default:
			bound := func() *ir.Value {
				return pick(m, nil, ops.Like(y, pick(m, 0, math.Copysign(0, -1), 6, -1.5, math.Inf(1), math.NaN())))
			}
			y = m.Add(ops.Clip{}, y, bound(), bound())
		}
	}
	return y
}

func run(t *testing.T, g *ir.Graph, o cpu_fallback.Options, inputs []tensor.Value) []tensor.Value {
	t.Helper()
	engine, err := cpu_fallback.New(g, o)
	if err != nil {
		t.Fatalf("%v\n%v", err, g)
	}
	outputs, err := engine.Run(t.Context(), inputs)
	if err != nil {
		t.Fatalf("%+v: %v\n%v", o, err, g)
	}
	return outputs
}

func sameBits(t *testing.T, what string, g *ir.Graph, got, want *tensor.Tensor) {
	t.Helper()
	if !slices.Equal(got.Shape(), want.Shape()) || got.DType() != want.DType() {
		t.Fatalf("%s: got %v, want %v\n%v", what, ir.TypeOf(got), ir.TypeOf(want), g)
	}
	for i := range want.Len() {
		if !kerneltest.Same(got.Float(i), want.Float(i)) {
			t.Fatalf("%s: element %d is %v, want %v\n%v", what, i, got.Float(i), want.Float(i), g)
		}
	}
}

// againstPlain checks that random graphs give the plain evaluator's bits. They take turns at the instruction sets.
func againstPlain(t *testing.T, cases int, build func(m *maker) *ir.Value) {
	t.Helper()
	isas := kernel.Available()
	for seed := range cases {
		m := &maker{rng: rand.New(rand.NewPCG(uint64(seed), 1))}
		m.specials = pick(m, 0, 0, 30, 500)
		g, err := ir.Build(func(b *ir.Builder) {
			m.Builder = b
			b.Output("y", build(m))
		})
		if err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
		o := cpu_fallback.Options{Saturate: m.oneIn(2), Plain: true, Threads: 1}
		want, _ := run(t, g, o, m.inputs)[0].(*tensor.Tensor)

		isa := isas[seed%len(isas)]
		o.Plain, o.Threads = false, pick(m, 1, 2, 7)
		func() {
			defer kernel.Use(isa)()
			what := fmt.Sprintf("seed %d, %v, %+v", seed, isa, o)
			got, _ := run(t, g, o, m.inputs)[0].(*tensor.Tensor)
			sameBits(t, what, g, got, want)
			if len(g.Nodes) == 1 {
				if got := chosen(t, g, o, m.inputs); got != nil {
					sameBits(t, what+", with no pass", g, got, want)
				}
			}
		}()
	}
}

// chosen runs the one node of g by the step that Choose gives, on memory between guard pages.
// It returns nil if there is no such step.
func chosen(t *testing.T, g *ir.Graph, o cpu_fallback.Options, inputs []tensor.Value) *tensor.Tensor {
	t.Helper()
	n := step.NodeOf(g.Nodes[0], step.Env{Saturate: o.Saturate, Threads: o.Threads})
	s, ok := dense.Choose(n)
	if !ok || n.Out[0].Len() == 0 {
		return nil
	}
	operands := make([]*tensor.Tensor, len(n.In))
	for i, v := range g.Nodes[0].Inputs {
		if at := slices.Index(g.Inputs, v); at >= 0 {
			x, _ := inputs[at].(*tensor.Tensor)
			operands[i], _ = tensor.FromBytes(x.DType(), kerneltest.Guarded(t, kerneltest.End, x.Bytes()), x.Shape()...)
		} else if v != nil {
			operands[i] = v.Const
		}
	}
	results, err := s.Once(n, operands...)
	if err != nil {
		t.Fatalf("%v\n%v", err, g)
	}
	return results[0]
}

func TestConv(t *testing.T) {
	againstPlain(t, 500, func(m *maker) *ir.Value {
		xType, wType, biasType, result := m.types()
		groups, inputs, outputs := m.groups()
		sizes := m.spatial()
		window, kernel := m.window(sizes)
		x := m.input(xType, append([]int{pick(m, 1, 1, 2), groups * inputs}, sizes...)...)
		if m.oneIn(2) { // which leaves it in the blocked layout
			x = m.Add(ops.MaxPool{Window: ops.PlainWindow(len(sizes)), Kernel: m.each(len(sizes), 1)}, x)
		}
		in := []*ir.Value{
			x, m.weight(wType, append([]int{groups * outputs, inputs}, kernel...)...), m.optional(biasType, groups*outputs),
		}
		if xType.IsInteger() {
			in = append(in, m.optional(xType), m.optional(wType, pick(m, 1, groups*outputs)))
		}
		return m.epilogue(m.Add(ops.Conv{Window: window, Groups: groups, Result: result}, in...))
	})
}

// The lowering makes uint8 operands signed, and pads them with their zero point.
func TestFlippedAndPaddedBytes(t *testing.T) {
	againstPlain(t, 100, func(m *maker) *ir.Value {
		groups, inputs, outputs := m.groups()
		x := m.input(tensor.Uint8, 1, groups*inputs, 5, 6)
		x = m.Add(ops.Bitcast{To: tensor.Int8}, m.Add(ops.Add, x, ops.Like(x, pick(m, 128.0, 128, 127))))
		if m.oneIn(4) {
			return m.Add(ops.MatMul{}, x, m.weight(tensor.Int8, 6, outputs), nil, m.optional(tensor.Int8))
		}
		x = m.Add(ops.Pad{Mode: ops.PadConstant}, x, ir.Ints(0, 0, 1, 2, 0, 0, 0, 1), m.optional(tensor.Int8))
		window := ops.Window{Strides: m.each(2, 1, 2), Dilations: m.each(2, 1), Pads: m.each(4, 0, 0, 0, 0, 0, 1)}
		w := m.weight(tensor.Int8, groups*outputs, inputs, 3, 3)
		return m.Add(ops.Conv{Window: window, Groups: groups}, x, w, nil, m.optional(tensor.Int8))
	})
}

func TestConvTranspose(t *testing.T) {
	againstPlain(t, 200, func(m *maker) *ir.Value {
		xType, wType, biasType, result := m.types()
		groups, inputs, outputs := m.groups()
		sizes := pick(m, m.each(1, 4, 30), m.each(2, 4, 5, 17), m.each(3, 4))
		n := len(sizes)
		op := ops.ConvTranspose{Groups: groups, Result: result, Extra: m.each(n, 0, 0, 1), Window: ops.Window{
			Strides: m.each(n, 1, 2, 2, 3), Dilations: m.each(n, 1, 1, 2), Pads: m.each(2*n, 0, 0, 1, -1),
		}}
		return m.epilogue(m.Add(op, m.input(xType, append([]int{pick(m, 1, 2), groups * inputs}, sizes...)...),
			m.weight(wType, append([]int{groups * inputs, outputs}, m.each(n, 1, 2, 3, 4)...)...),
			m.optional(biasType, groups*outputs)))
	})
}

func TestPools(t *testing.T) {
	againstPlain(t, 400, func(m *maker) *ir.Value {
		sizes := m.spatial()
		window, kernel := m.window(sizes)
		window.Ceil = m.oneIn(3)
		shape := append([]int{pick(m, 1, 2), pick(m, 1, 3, 8, 16, 19)}, sizes...)
		dtype := pick(m, tensor.Float16, tensor.Float32, tensor.BFloat16)
		if m.oneIn(2) {
			return m.Add(ops.MaxPool{Window: window, Kernel: kernel}, m.input(pick(m, dtype, dtype, tensor.Int8, tensor.Uint8), shape...))
		}
		divisor := pick(m, ops.ByInside, ops.ByPadded, ops.ByOne)
		return m.Add(ops.AveragePool{Window: window, Kernel: kernel, Divisor: divisor}, m.input(dtype, shape...))
	})
}

// A large window is taken one axis at a time, each with its own stride and dilation.
func TestLargeMaxPools(t *testing.T) {
	againstPlain(t, 40, func(m *maker) *ir.Value {
		window := ops.Window{
			Strides: []int{pick(m, 1, 2, 3), pick(m, 1, 2, 3)}, Dilations: []int{pick(m, 1, 2), pick(m, 1, 2)},
			Pads: []int{pick(m, 0, 2), pick(m, 0, 1), pick(m, 0, 2), pick(m, 0, 3)}, Ceil: m.oneIn(2),
		}
		op := ops.MaxPool{Window: window, Kernel: []int{pick(m, 4, 5, 7), pick(m, 4, 5, 7)}}
		return m.Add(op, m.input(tensor.Float32, 1, pick(m, 3, 16), 17, 20))
	})
}

// stretchable returns a shape that broadcasts to the given one, and has at least so many axes.
func (m *maker) stretchable(shape []int, least int) []int {
	shape = slices.Clone(shape[m.rng.IntN(len(shape)-least+1):])
	for i := range len(shape) - least {
		shape[i] = pick(m, 1, shape[i], shape[i])
	}
	return shape
}

// permuted returns an operand of a shape, which may come from a Transpose.
func (m *maker) permuted(operand func(tensor.DType, ...int) *ir.Value, dtype tensor.DType, shape []int) *ir.Value {
	if m.oneIn(2) {
		return operand(dtype, shape...)
	}
	perm, stored := m.rng.Perm(len(shape)), make([]int, len(shape))
	for i, axis := range perm {
		stored[axis] = shape[i]
	}
	return m.Add(ops.Transpose{Perm: perm}, operand(dtype, stored...))
}

func TestMatMul(t *testing.T) {
	againstPlain(t, 600, func(m *maker) *ir.Value {
		aType, bType, biasType, result := m.types()
		batch := m.each(m.rng.IntN(3), 1, 2, 3)
		rows, depth, columns := pick(m, 1, 2, 7, 13, 30), pick(m, 1, 2, 15, 33), pick(m, 1, 5, 16, 32, 65, 80)
		if m.oneIn(25) { // several tiles of rows, slices of the depth, or shares of the panels
			sizes := pick(m, []int{150, 1057, 17}, []int{7, 1046, 1100}, []int{1, 13000, 70})
			batch, rows, depth, columns = nil, sizes[0], sizes[1], sizes[2]
		}
		op := ops.MatMul{TransposeA: m.oneIn(3), TransposeB: m.oneIn(3), Result: result}
		matrices := func(rows, columns int, transposed bool) []int {
			if transposed {
				rows, columns = columns, rows
			}
			return m.stretchable(append(slices.Clone(batch), rows, columns), 2)
		}
		a := m.permuted(m.input, aType, matrices(rows, depth, op.TransposeA))
		b := m.permuted(m.weight, bType, matrices(depth, columns, op.TransposeB))
		shape, _ := append(ops.Broadcast(a.Shape[:a.Rank()-2], b.Shape[:b.Rank()-2]), ir.ShapeOf(rows, columns)...).Ints()
		in := []*ir.Value{a, b, m.optional(biasType, m.stretchable(shape, 0)...)}
		if aType.IsInteger() {
			bShape, _ := b.Static()
			in = append(in, m.optional(aType), m.optional(bType, m.stretchable(bShape, 0)...))
		}
		y := m.epilogue(m.Add(op, in...))
		if m.oneIn(3) {
			y = m.epilogue(m.Add(ops.Transpose{Perm: append(m.rng.Perm(len(shape)-1), len(shape)-1)}, y))
		}
		return y
	})
}
