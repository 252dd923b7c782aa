package tests

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/belay/belay"
	"github.com/belay/belay/internal/kernel"
	"github.com/belay/belay/internal/onnxtest"
	"github.com/belay/belay/tensor"
	"github.com/belay/belay/tests/internal/cases"
)

// The tests of this file hold special values to the tables of the SONNX draft. Each expected value is worked out
// here, from those tables. They switch the instruction set of the whole process, so none may run in parallel.

var (
	nan, inf, minusZero = math.NaN(), math.Inf(1), math.Copysign(0, -1)

	specials = []float64{nan, inf, -inf, 0, minusZero, 0.5, -0.5, 1, -1, 2, -2, 3, -3}
)

// trial is a graph, with its inputs and the right value of each output.
type trial struct {
	onnxtest.Graph
	dtype  tensor.DType
	inputs map[string]tensor.Value
	wants  []wanted
}

type wanted struct {
	label  string
	values []float64
}

func (r *trial) given(values []float64, shape ...int) string {
	sizes := make([]any, len(shape))
	for i, size := range shape {
		sizes[i] = size
	}
	name := r.Input(fmt.Sprint("x", len(r.inputs)), r.dtype, sizes...)
	r.inputs[name] = tensor.FromFloats(r.dtype, values, shape...)
	return name
}

func (r *trial) stored(values []float64, shape ...int) string {
	return r.Const(tensor.FromFloats(r.dtype, values, shape...))
}

func (r *trial) want(label, output string, values []float64) {
	r.Output(output, 0)
	r.wants = append(r.wants, wanted{label, values})
}

// agrees wants a NaN for a NaN, the same zero, infinity or one, and any other number within rounding.
func agrees(got, want, tolerance float64) bool {
	if math.IsNaN(want) || math.IsNaN(got) {
		return math.IsNaN(want) && math.IsNaN(got)
	}
	if want == 0 || math.IsInf(want, 0) || want == 1 {
		return math.Float64bits(got) == math.Float64bits(want)
	}
	return math.Abs(got-want) <= tolerance*math.Abs(want)
}

// everywhere runs a trial in each floating type, on the CPU and on chips that follow IEEE 754,
// with each instruction set.
func everywhere(t *testing.T, build func(r *trial)) {
	for _, dtype := range []tensor.DType{tensor.Float16, tensor.Float32, tensor.Float64} {
		r := &trial{dtype: dtype, inputs: map[string]tensor.Value{}}
		build(r)
		model := onnxtest.Bytes(r.Model(21))
		for _, options := range []belay.Options{{}, cases.Exact(), {Chip: "Ascend910B1", Precision: belay.FP16}} {
			tolerance := 1e-6
			if dtype == tensor.Float16 || options.Precision == belay.FP16 {
				tolerance = 1e-3
			}
			for _, isa := range kernel.Available() {
				t.Run(fmt.Sprint(dtype, "/", options.Chip, options.Precision, "/", isa), func(t *testing.T) {
					defer kernel.Use(isa)()
					for i, output := range must(cases.Run(must(belay.CompileBytes(model, options))(t), r.inputs))(t) {
						r.wants[i].check(t, output.Value.(*tensor.Tensor), tolerance)
					}
				})
			}
		}
	}
}

func (w wanted) check(t *testing.T, got *tensor.Tensor, tolerance float64) {
	if got.Len() != len(w.values) {
		t.Fatalf("%s is %v, want %d elements", w.label, got, len(w.values))
	}
	for i, want := range w.values {
		if !agrees(got.Float(i), want, tolerance) || got.DType().IsInteger() && got.Float(i) != want {
			t.Errorf("%s: element %d is %v, want %v", w.label, i, got.Float(i), want)
			return
		}
	}
}

// tabulate applies f to each choice of one element from each list, the last list varying fastest.
func tabulate(f func(x ...float64) float64, lists ...[]float64) (results []float64) {
	if len(lists) == 0 {
		return []float64{f()}
	}
	for _, first := range lists[0] {
		bound := func(rest ...float64) float64 { return f(append([]float64{first}, rest...)...) }
		results = append(results, tabulate(bound, lists[1:]...)...)
	}
	return results
}

// lane is long enough to put each special value in whole vectors and in a tail.
var lane = slices.Repeat(specials, 3)

// binary gives an operator every pair, in each of the forms for which a compiler has another path.
func (r *trial) binary(op string, f func(x ...float64) float64) {
	left := tabulate(func(x ...float64) float64 { return x[0] }, specials, lane)
	right, all := slices.Repeat(lane, len(specials)), tabulate(f, specials, lane)
	x := r.given(lane, len(lane))
	r.want(op, r.Add(op, nil, r.given(left, len(left)), r.given(right, len(right))), all)
	r.want(op+" broadcast", r.Add(op, nil, r.given(specials, len(specials), 1), x), all)
	r.want(op+" folded", r.Add(op, nil, r.stored(left, len(left)), r.stored(right, len(right))), all)
	for _, value := range specials {
		one := []float64{value}
		for _, scalar := range []string{r.stored(one), r.given(one, 1)} {
			r.want(fmt.Sprintf("%s(x, %v)", op, value), r.Add(op, nil, x, scalar), tabulate(f, lane, one))
			r.want(fmt.Sprintf("%s(%v, x)", op, value), r.Add(op, nil, scalar, x), tabulate(f, one, lane))
		}
	}
}

// place gives a number's place in the order -inf < negative < -0 < +0 < positive < +inf.
func place(x float64) float64 { return x + math.Copysign(0.25, x) }

func extreme(sign float64) func(x ...float64) float64 {
	return func(x ...float64) float64 {
		best := x[0]
		for _, v := range x {
			if math.IsNaN(v) || sign*place(v) > sign*place(best) {
				best = v
			}
		}
		return best
	}
}

func TestSpecialValuesOfMaxAndMin(t *testing.T) {
	everywhere(t, func(r *trial) {
		for _, op := range []string{"Max", "Min"} {
			f, n := extreme(map[string]float64{"Max": 1, "Min": -1}[op]), len(specials)
			r.binary(op, f)
			r.want(op+" of one", r.Add(op, nil, r.given(lane, len(lane))), lane)
			operands := []string{r.given(specials, n, 1, 1), r.stored([]float64{minusZero}), r.given(specials, n, 1),
				r.given(lane, 3*n)}
			r.want(op+" of four", r.Add(op, nil, operands...),
				tabulate(f, specials, []float64{minusZero}, specials, lane))
		}
	})
}

func profilePow(x ...float64) float64 {
	a, b := x[0], x[1]
	whole := b == math.Trunc(b)
	negative := math.Signbit(a) && math.Abs(math.Mod(b, 2)) == 1
	magnitude := math.Exp(b * math.Log(math.Abs(a)))
	switch {
	case a == 1, b == 0, a == -1 && math.IsInf(b, 0):
		return 1
	case math.IsNaN(a), math.IsNaN(b), a < 0 && !math.IsInf(a, 0) && !whole:
		return nan
	case a == 0, math.IsInf(a, 0), math.IsInf(b, 0):
		if magnitude = 0; math.Abs(a) > 1 == (b > 0) {
			magnitude = inf
		}
	}
	if negative {
		return -magnitude
	}
	return magnitude
}

func TestSpecialValuesOfPow(t *testing.T) {
	everywhere(t, func(r *trial) { r.binary("Pow", profilePow) })
}

func TestSpecialValuesOfArithmetic(t *testing.T) {
	everywhere(t, func(r *trial) {
		r.binary("Add", func(x ...float64) float64 { return x[0] + x[1] })
		r.binary("Sub", func(x ...float64) float64 { return x[0] - x[1] })
		r.binary("Mul", func(x ...float64) float64 { return x[0] * x[1] })
		r.binary("Div", func(x ...float64) float64 { return x[0] / x[1] })
	})
}

func leaky(alpha float64) func(float64) float64 {
	return func(x float64) float64 {
		if x < 0 && alpha == 0 {
			return 0
		} else if x < 0 {
			return alpha * x
		}
		return x
	}
}

func TestSpecialValuesOfFunctions(t *testing.T) {
	everywhere(t, func(r *trial) {
		for _, c := range []struct {
			op    string
			attrs onnxtest.Attrs
			f     func(float64) float64
		}{
			{"Relu", nil, leaky(0)}, {"LeakyRelu", onnxtest.Attrs{"alpha": 0.25}, leaky(0.25)},
			{"Abs", nil, math.Abs}, {"Exp", nil, math.Exp}, {"Log", nil, math.Log}, {"Sqrt", nil, math.Sqrt},
			{"Tanh", nil, math.Tanh}, {"Sigmoid", nil, func(x float64) float64 { return 1 / (1 + math.Exp(-x)) }},
		} {
			f := func(x ...float64) float64 { return c.f(x[0]) }
			r.want(c.op, r.Add(c.op, c.attrs, r.given(lane, len(lane))), tabulate(f, lane))
			r.want(c.op+" after a product", r.Add(c.op, c.attrs, r.copiedByConv()), tabulate(f, copied))
		}
	})
}

// copied is lane as a sum from +0 leaves it.
var copied = tabulate(func(x ...float64) float64 { return x[0] + 0 }, lane)

// copiedByConv returns the result of a convolution, into which the node that reads it may be fused.
func (r *trial) copiedByConv() string {
	return r.Add("Conv", nil, r.given(lane, 1, 1, 1, len(lane)), r.stored([]float64{1}, 1, 1, 1, 1))
}

// profileClip takes a NaN bound for none, and gives max where min is above it.
func profileClip(v ...float64) float64 {
	x, low, high := v[0], v[1], v[2]
	if x < low {
		x = low
	}
	if x > high {
		x = high
	}
	return x
}

func TestSpecialValuesOfClip(t *testing.T) {
	bounds := []float64{nan, -inf, -1, 0, 2, inf}
	everywhere(t, func(r *trial) {
		x := r.given(lane, len(lane))
		for i := range len(bounds) * len(bounds) {
			low, high := bounds[i/len(bounds):][:1], bounds[i%len(bounds):][:1]
			label, want := fmt.Sprint("Clip to ", low, high), tabulate(profileClip, lane, low, high)
			r.want(label, r.Add("Clip", nil, x, r.stored(low), r.stored(high)), want)
			r.want(label+", given", r.Add("Clip", nil, x, r.given(low), r.given(high)), want)
			r.want(label+" after a product", r.Add("Clip", nil, r.copiedByConv(), r.stored(low), r.stored(high)),
				tabulate(profileClip, copied, low, high))
		}
	})
}

// planted returns rows of a value, each with another at one place and a third at a later one.
func planted(length int, base, first, second float64) (rows [][]float64) {
	for at := range length - 1 {
		row := slices.Repeat([]float64{base}, length)
		row[at], row[at+1+at*7%(length-1-at)] = first, second
		rows = append(rows, row)
	}
	return rows
}

func transposed(rows [][]float64) (columns [][]float64) {
	columns = make([][]float64, len(rows[0]))
	for _, row := range rows {
		for i, v := range row {
			columns[i] = append(columns[i], v)
		}
	}
	return columns
}

func (r *trial) matrix(rows [][]float64) string {
	return r.given(slices.Concat(rows...), len(rows), len(rows[0]))
}

const rowLength = 37

func TestSpecialValuesOfArgMax(t *testing.T) {
	rows := slices.Concat(planted(rowLength, 1, nan, nan), planted(rowLength, 1, inf, nan),
		planted(rowLength, 1, nan, inf),
		planted(rowLength, -inf, 2, 2), planted(rowLength, -inf, -inf, -inf), planted(rowLength, -1, minusZero, 0))
	everywhere(t, func(r *trial) {
		for last := range 2 {
			var want []float64
			for _, row := range rows {
				best := 0
				for i, v := range row {
					tie := v == row[best] || math.IsNaN(v) && math.IsNaN(row[best])
					if tie && last == 1 || !tie && (math.IsNaN(v) || v > row[best]) {
						best = i
					}
				}
				want = append(want, float64(best))
			}
			for axis, x := range []string{r.matrix(transposed(rows)), r.matrix(rows)} {
				attrs := onnxtest.Attrs{"axis": axis, "select_last_index": last}
				r.want(fmt.Sprint("ArgMax ", attrs), r.Add("ArgMax", attrs, x), want)
			}
		}
	})
}

func TestSpecialValuesOfSoftmax(t *testing.T) {
	rows := slices.Concat(planted(rowLength, 1, nan, 2), planted(rowLength, -inf, 2, inf),
		planted(rowLength, -inf, 6e4, 6e4),
		planted(rowLength, 3, -inf, -inf), planted(rowLength, -inf, -inf, -inf))
	var want [][]float64
	for _, row := range rows { // whose finite elements are equal, or which has a NaN
		finite := len(slices.DeleteFunc(slices.Clone(row), func(v float64) bool { return v == -inf }))
		spoilt := finite == 0 || slices.ContainsFunc(row, func(v float64) bool { return math.IsNaN(v) || v == inf })
		want = append(want, tabulate(func(x ...float64) float64 {
			if spoilt {
				return nan
			} else if x[0] == -inf {
				return 0
			}
			return 1 / float64(finite)
		}, row))
	}
	everywhere(t, func(r *trial) {
		r.want("Softmax of rows", r.Add("Softmax", onnxtest.Attrs{"axis": 1}, r.matrix(rows)), slices.Concat(want...))
		r.want("Softmax of columns", r.Add("Softmax", onnxtest.Attrs{"axis": 0}, r.matrix(transposed(rows))),
			slices.Concat(transposed(want)...))
	})
}

// TestSpecialValuesOfMaxPool has windows that hold only -inf and padding, and many ties.
func TestSpecialValuesOfMaxPool(t *testing.T) {
	const planes, height, width = 2 * 19, 4, 21
	x := make([]float64, planes*height*width)
	for i := range x {
		x[i] = []float64{-inf, -inf, -2, -2, -inf, inf, -1}[i*i/5%(1+i/width%7)]
	}
	var maxima, indices []float64
	for at := range x {
		row, column, best := at/width%height, at%width, -1
		for r := max(row-1, 0); r <= min(row+1, height-1); r++ {
			for c := max(column-1, 0); c <= min(column+1, width-1); c++ {
				if i := at + (r-row)*width + c - column; best < 0 || x[i] > x[best] {
					best = i
				}
			}
		}
		maxima, indices = append(maxima, x[best]), append(indices, float64(best))
	}
	if !slices.Contains(maxima, -inf) {
		t.Fatal("no window holds only -inf")
	}
	everywhere(t, func(r *trial) {
		attrs := onnxtest.Attrs{"kernel_shape": []int{3, 3}, "pads": []int{1, 1, 1, 1}}
		r.want("MaxPool", r.Add("MaxPool", attrs, r.given(x, 2, planes/2, height, width)), maxima)
		both := r.Node("MaxPool", attrs, 2, r.given(x, 2, planes/2, height, width)).GetOutput()
		r.want("MaxPool with indices", both[0], maxima)
		r.want("its indices", both[1], indices)
	})
}
