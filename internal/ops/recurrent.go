package ops

import (
	"math"

	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/tensor"
)

// Recurrent (x, w, r, bias?, lengths?, hidden?, cell?, peepholes?) runs one direction of ONNX's RNN, GRU or
// LSTM over x [steps, batch, inputs]. The other operands are ONNX's, without their axis of directions.
// It gives the hidden state of every step, the last hidden state and, for an LSTM, the last cell state.
//
// Past a sample's length its state stays as it is, and its steps give 0.
type Recurrent struct {
	Cell              Cell
	Functions         []GateFunction // ONNX's f; f and g; or f, g and h
	Reverse           bool
	Clip              float32 // bounds what goes into each gate; 0 for no bound
	LinearBeforeReset bool    // of a GRU
	CoupledForget     bool    // of an LSTM: its forget gate is one less its input gate
	Quantized         bool    // x and each hidden state are quantised dynamically where weights multiply them
}

// Cell is a kind of recurrence.
type Cell string

// The cells.
const (
	RNN  Cell = "RNN"
	GRU  Cell = "GRU"
	LSTM Cell = "LSTM"
)

// layouts holds how many gates, functions and states each cell has.
var layouts = map[Cell]struct{ gates, functions, states int }{RNN: {1, 1, 1}, GRU: {3, 2, 1}, LSTM: {4, 3, 2}}

// GateFunction is one of the functions that ONNX allows in a recurrent cell, by its name there.
type GateFunction struct {
	Name        string
	Alpha, Beta float32
}

// Apply builds the function of a floating x.
func (f GateFunction) Apply(b *ir.Builder, x *ir.Value) *ir.Value {
	alpha, beta := Like(x, float64(f.Alpha)), Like(x, float64(f.Beta))
	switch f.Name {
	case "Relu", "Tanh", "Sigmoid", "Softplus":
		return b.Add(Unary(f.Name), x)
	case "Affine":
		return affine(b, x, alpha, beta)
	case "ScaledTanh":
		return b.Add(Mul, b.Add(Tanh, b.Add(Mul, x, beta)), alpha)
	case "ThresholdedRelu":
		return b.Add(Where{}, b.Add(Less, alpha, x), x, Like(x, 0))
	}
	return b.Add(Activation{Kind: ActivationKind(f.Name), Alpha: f.Alpha, Beta: f.Beta}, x)
}

func (Recurrent) Name() string { return "Recurrent" }

func (op Recurrent) Infer(n *ir.Node) []ir.Fact {
	in := operands(n, 3, 5)
	x, w, r, bias, lengths, hidden, cell, peepholes := in[0], in[1], in[2], in[3], in[4], in[5], in[6], in[7]
	requireOneOf("the cell", op.Cell, RNN, GRU, LSTM)
	layout := layouts[op.Cell]
	ir.Require(len(op.Functions) == layout.functions, "%d functions, want %d", len(op.Functions), layout.functions)
	ir.Require(op.Cell == LSTM || cell == nil && peepholes == nil, "only an LSTM has a cell state and peepholes")
	ir.Require(op.Clip >= 0, "the clip is %g, want a positive number", op.Clip)
	floats.check("the input", x)
	indices.check("the lengths", lengths)
	sameDType(x, w, r, bias, hidden, cell, peepholes)
	requireRank("the input", x, 3)
	requireRank("R", r, 2)
	steps, batch, size := x.Dim(0), x.Dim(1), r.Dim(1)
	times := func(count int) ir.Dim { return size.Mul(ir.Fixed(count)) }
	requireShape := func(role string, v *ir.Value, shape ...ir.Dim) {
		if v != nil {
			ir.Require(v.Admits(ir.TensorType(v.DType, shape)), "%s is %v, want %v", role, v.Shape, ir.Shape(shape))
		}
	}
	requireShape("W", w, times(layout.gates), x.Dim(2))
	requireShape("R", r, times(layout.gates), size)
	requireShape("the bias", bias, times(2*layout.gates))
	requireShape("the lengths", lengths, batch)
	requireShape("the hidden state", hidden, batch, size)
	requireShape("the cell state", cell, batch, size)
	requireShape("the peepholes", peepholes, times(3))
	state := ir.TensorType(x.DType, ir.Shape{batch, size})
	return ir.Facts(ir.TensorType(x.DType, ir.Shape{steps, batch, size}), state, state)[:1+layout.states]
}

// Expand projects all steps of the input at once, and then loops over them.
func (op Recurrent) Expand(b *ir.Builder, in []*ir.Value) []*ir.Value {
	in = filled(in, 8)
	wide := func(i int) *ir.Value { return CastTo(b, in[i], Wide(in[0].DType)) }
	x := wide(0)
	if op.Quantized {
		x = coarsened(b, x)
	}
	c := recurrence{Recurrent: op, r: wide(2), peepholes: wide(7), size: SizeOf(b, in[2], 1)}
	var inputBias *ir.Value
	if gates, bias := layouts[op.Cell].gates, wide(3); bias != nil {
		inputBias, c.bias = c.gates(b, bias, -1, 0, gates), c.gates(b, bias, -1, gates, 2*gates)
	}
	projected := b.Add(MatMul{TransposeB: true}, x, wide(1), inputBias)

	steps := b.Add(Reshape{}, SizeOf(b, x, 0), ir.Ints())
	loop := []*ir.Value{steps, nil}
	for i := range layouts[op.Cell].states {
		initial := wide(5 + i)
		if initial == nil {
			initial = b.Add(Expand{}, Like(x, 0), b.Add(Concat{}, SizeOf(b, x, 1), c.size))
		}
		loop = append(loop, initial)
	}
	if in[4] != nil {
		c.lengths = b.Add(Unsqueeze{}, CastTo(b, in[4], tensor.Int64), ir.Ints(1))
	}
	last := b.Add(Sub, steps, ir.Int(1))
	results := b.Control(Loop{}, loop, func(b *ir.Builder, params []*ir.Value) []*ir.Value {
		step := params[0]
		if op.Reverse {
			step = b.Add(Sub, last, step)
		}
		return c.trip(b, step, b.Add(Gather{}, projected, step), params[1:])
	})
	all := results[len(results)-1]
	if op.Reverse {
		all = b.Add(Slice{}, all, ir.Ints(-1), ir.Ints(-math.MaxInt64), ir.Ints(0), ir.Ints(-1))
	}
	results = append([]*ir.Value{all}, results[:len(results)-1]...)
	for i, v := range results {
		results[i] = CastTo(b, v, in[0].DType)
	}
	return results
}

// recurrence holds what each step of a Recurrent reads. All but r and size may be absent.
type recurrence struct {
	Recurrent
	r, bias, peepholes, lengths, size *ir.Value
}

// trip returns the results of the loop's body: the condition, the next state and the step's output.
func (c recurrence) trip(b *ir.Builder, step, x *ir.Value, state []*ir.Value) []*ir.Value {
	var next []*ir.Value
	switch c.Cell {
	case GRU:
		next = []*ir.Value{c.gru(b, x, state[0])}
	case LSTM:
		next = c.lstm(b, x, state[0], state[1])
	default:
		next = []*ir.Value{c.activate(b, 0, b.Add(Add, x, c.recur(b, state[0], c.r, c.bias)))}
	}
	output := next[0]
	if c.lengths != nil {
		active := b.Add(Less, step, c.lengths)
		output = b.Add(Where{}, active, output, Like(output, 0))
		for i := range next {
			next[i] = b.Add(Where{}, active, next[i], state[i])
		}
	}
	return append(append([]*ir.Value{ir.Scalar(tensor.Bool, 1)}, next...), output)
}

// gates returns the part of v, along an axis, that belongs to the gates from first up to but without last.
func (c recurrence) gates(b *ir.Builder, v *ir.Value, axis, first, last int) *ir.Value {
	if v == nil {
		return nil
	}
	return b.Add(Slice{}, v, b.Add(Mul, c.size, ir.Ints(first)), b.Add(Mul, c.size, ir.Ints(last)), ir.Ints(axis))
}

func (c recurrence) gate(b *ir.Builder, v *ir.Value, i int) *ir.Value {
	return c.gates(b, v, -1, i, i+1)
}

func (c recurrence) recur(b *ir.Builder, hidden, r, bias *ir.Value) *ir.Value {
	if c.Quantized {
		hidden = coarsened(b, hidden)
	}
	return b.Add(MatMul{TransposeB: true}, hidden, r, bias)
}

func (c recurrence) activate(b *ir.Builder, function int, x *ir.Value) *ir.Value {
	if c.Clip > 0 {
		x = b.Add(Clip{}, x, Like(x, -float64(c.Clip)), Like(x, float64(c.Clip)))
	}
	return c.Functions[function].Apply(b, x)
}

// gru has the gates update, reset and candidate.
func (c recurrence) gru(b *ir.Builder, x, hidden *ir.Value) *ir.Value {
	recur := func(h *ir.Value, first, last int) *ir.Value {
		return c.recur(b, h, c.gates(b, c.r, 0, first, last), c.gates(b, c.bias, 0, first, last))
	}
	both := c.activate(b, 0, b.Add(Add, c.gates(b, x, -1, 0, 2), recur(hidden, 0, 2)))
	update, reset := c.gate(b, both, 0), c.gate(b, both, 1)
	var recalled *ir.Value
	if c.LinearBeforeReset {
		recalled = b.Add(Mul, reset, recur(hidden, 2, 3))
	} else {
		recalled = recur(b.Add(Mul, reset, hidden), 2, 3)
	}
	candidate := c.activate(b, 1, b.Add(Add, c.gate(b, x, 2), recalled))
	return b.Add(Add, b.Add(Mul, b.Add(Sub, Like(x, 1), update), candidate), b.Add(Mul, update, hidden))
}

// lstm has the gates input, output, forget and candidate; the first three have peepholes.
func (c recurrence) lstm(b *ir.Builder, x, hidden, cell *ir.Value) []*ir.Value {
	sums := b.Add(Add, x, c.recur(b, hidden, c.r, c.bias))
	gate := func(i int, cell *ir.Value) *ir.Value {
		sum := c.gate(b, sums, i)
		if c.peepholes != nil {
			sum = b.Add(Add, sum, b.Add(Mul, c.gate(b, c.peepholes, i), cell))
		}
		return c.activate(b, 0, sum)
	}
	input, forget := gate(0, cell), gate(2, cell)
	if c.CoupledForget {
		forget = b.Add(Sub, Like(x, 1), input)
	}
	cell = b.Add(Add, b.Add(Mul, forget, cell), b.Add(Mul, input, c.activate(b, 1, c.gate(b, sums, 3))))
	return []*ir.Value{b.Add(Mul, gate(1, cell), c.Functions[2].Apply(b, cell)), cell}
}
