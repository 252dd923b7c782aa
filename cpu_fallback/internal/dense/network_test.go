package dense_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/belay/belay/cpu_fallback"
	"github.com/belay/belay/cpu_fallback/internal/dense"
	"github.com/belay/belay/cpu_fallback/internal/step"
	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/internal/irtest"
	"github.com/belay/belay/internal/ops"
	"github.com/belay/belay/tensor"
)

func (m *maker) conv(x *ir.Value, outputs int) *ir.Value {
	shape, _ := x.Static()
	window, size := ops.PlainWindow(2), pick(m, 1, 1, 3)
	window.Padding = ops.SameUpper
	weights := m.Add(ops.Mul, ir.Const(m.tensor(x.DType, outputs, shape[1], size, size)), ops.Like(x, 0.05))
	return m.Add(ops.Conv{Window: window, Groups: 1}, x, weights)
}

// layer applies an operator that the blocked layout may or may not pass through.
func (m *maker) layer(x *ir.Value) *ir.Value {
	shape, _ := x.Static()
	switch m.rng.IntN(11) {
	case 0:
		return m.Add(pick(m, ops.Mul, ops.Add, ops.Max), x, m.weight(x.DType, m.stretchable(shape, 0)...))
	case 1:
		return m.Add(ops.Add, m.conv(x, pick(m, 1, shape[1])), x)
	case 2:
		return m.Add(ops.Activation{Kind: pick(m, ops.HardSwish, ops.LeakyRelu), Alpha: 0.1}, m.epilogue(x))
	case 3:
		return m.Add(ops.Concat{Axis: pick[ops.Axis](m, 0, 1, 1, -1)}, x, m.conv(x, shape[1]))
	case 4:
		axis := m.rng.IntN(4)
		return m.Add(ops.Slice{}, x, ir.Ints(min(pick(m, 0, 1, 16), shape[axis]-1)), ir.Ints(pick(m, 17, 99)),
			ir.Ints(axis), ir.Ints(pick(m, 1, 1, 2)))
	case 5:
		pads := slices.Concat([]int{0, pick(m, 0, 0, 1)}, m.each(2, 0, 1), []int{0, 0}, m.each(2, 0, 2))
		mode := pick(m, ops.PadConstant, ops.PadConstant, ops.PadEdge)
		return m.conv(m.Add(ops.Pad{Mode: mode}, x, ir.Ints(pads...), pick(m, nil, ops.Like(x, 1))), 16)
	case 6:
		op := ops.Reduce{Kind: pick(m, ops.ReduceMean, ops.ReduceMax), KeepDims: true}
		return m.Add(ops.Mul, x, m.Add(op, x, pick(m, ir.Ints(2, 3), ir.Ints(-1), ir.Ints(1))))
	case 7:
		op := ops.Resize{Mode: pick(m, ops.Nearest, ops.Linear), Coordinates: pick(m, ops.HalfPixel, ops.AlignCorners)}
		if m.oneIn(2) {
			return m.Add(op, x, nil, nil, ir.Ints(shape[0], shape[1], 5, 7))
		}
		return m.Add(op, x, nil, ir.Const(tensor.Of([]float32{1, 1, 2, 1.5}, 4)))
	case 8:
		last := m.Add(ops.Transpose{Perm: []int{0, 2, 3, 1}}, x)
		return m.Add(ops.Transpose{Perm: []int{0, 3, 1, 2}}, m.Add(ops.Neg, last))
	case 9:
		return m.Add(ops.Reshape{}, x, ir.Ints(shape[0], shape[1], shape[3], shape[2]))
	}
	return m.conv(x, pick(m, 3, 16, 20, 32))
}

func TestNetworks(t *testing.T) {
	againstPlain(t, 400, func(m *maker) *ir.Value {
		x := m.input(pick(m, tensor.Float16, tensor.Float32), pick(m, 1, 2), 3, pick(m, 1, 4), pick(m, 1, 5))
		x = m.conv(x, pick(m, 8, 16, 20, 32))
		for range 5 {
			x = m.layer(x)
		}
		if m.oneIn(5) {
			return m.Add(ops.Reduce{Kind: ops.ReduceSum}, x, ir.Ints(2, 3))
		}
		return x
	})
}

// Tiles that do not divide the image, and weights too large to be widened.
func TestLargeImages(t *testing.T) {
	cases := [][4]int{{3, 20, 61, 97}, {200, 130, 9, 11}, {16, 2, 3, 2500}, {1, 1, 90, 130}}
	next := 0
	againstPlain(t, 3*len(cases), func(m *maker) *ir.Value {
		c := cases[next/3]
		next++
		x := m.conv(m.input(tensor.Float16, 1, c[0], c[2], c[3]), c[1])
		window := ops.Window{Strides: m.each(2, 1, 2), Dilations: m.each(2, 1, 1), Pads: m.each(4, 1)}
		x = m.Add(ops.Conv{Window: window, Groups: c[1]}, x, m.weight(x.DType, c[1], 1, 3, 3))
		return m.Add(ops.AveragePool{Window: window, Kernel: []int{3, 2}}, x)
	})
}

func TestRewrite(t *testing.T) {
	const window = "Strides=[1,1], Dilations=[1,1], Pads=[0,0,0,0]"
	for name, c := range map[string]struct{ text, want string }{
		"a residual block is two steps between two conversions": {`
			graph(%x: float16[1,32,8,8], %w: float16[32,32,1,1]) {
			  %a = Conv<` + window + `, Groups=1>(%x, %w)
			  %b = Relu(%a)
			  %c = Conv<` + window + `, Groups=1>(%b, %w)
			  %d = Add(%b, %c)
			  %e = Clip(%d, float16[]{0}, float16[]{6})
			  %f = Sigmoid(%e)
			  return "y": %f
			}`, "dense.Conv dense.Conv Sigmoid dense.Unblock"},
		"a result that is read twice takes no epilogue": {`
			graph(%x: float32[4,8], %w: float32[8,8]) {
			  %a = MatMul(%x, %w)
			  %b = Relu(%a)
			  return "a": %a, "b": %b
			}`, "dense.MatMul Relu"},
		"flipping and padding bytes is left to the convolution": {`
			graph(%x: uint8[1,3,8,8], %w: int8[32,3,1,1]) {
			  %a = Add(%x, uint8[]{128})
			  %b = Bitcast<To=int8>(%a)
			  %c = Pad(%b, int64[8]{0,0,1,1,0,0,1,1}, int8[]{-7})
			  %d = Conv<` + window + `, Groups=1>(%c, %w)
			  return "y": %d
			}`, "dense.Conv dense.Unblock"},
		"attention needs no transposes": {`
			graph(%q: float16[1,9,4,16], %k: float16[1,9,4,16], %v: float16[1,4,9,16]) {
			  %a = Transpose<Perm=[0,2,1,3]>(%q)
			  %b = Transpose<Perm=[0,2,3,1]>(%k)
			  %c = MatMul(%a, %b)
			  %d = MatMul(%c, %v)
			  %e = Transpose<Perm=[0,2,1,3]>(%d)
			  return "y": %e
			}`, "dense.MatMul dense.MatMul"},
	} {
		t.Run(name, func(t *testing.T) {
			g, err := dense.Rewrite(irtest.Parse(t, c.text), step.Env{Fold: cpu_fallback.Fold})
			if err != nil {
				t.Fatal(err)
			}
			var names []string
			for _, n := range g.Nodes {
				names = append(names, n.Op.Name())
			}
			if got := strings.Join(names, " "); got != c.want {
				t.Errorf("got %s, want %s", got, c.want)
			}
		})
	}
}
