package randgraph

import (
	"slices"

	"github.com/belay/belay/tensor"
)

func (g *generator) matMul(x value) {
	if x.rank() == 0 || !x.dtype.IsFloat() {
		return
	}
	k, columns := x.shape[x.rank()-1], oneOf(g, g.size(), 16, 33)
	right, shape := []int{k, columns}, with(x.shape, x.rank()-1, columns)
	switch {
	case x.empty():
	case g.oneIn(6):
		right, shape = []int{k}, x.shape[:x.rank()-1]
	case x.rank() >= 2 && columns > 0 && g.oneIn(2):
		if batch, result := g.partner(x.shape[:x.rank()-2]); len(result)+2 <= maxRank && count(result) > 0 {
			right, shape = slices.Concat(batch, right), slices.Concat(result, shape[x.rank()-2:])
		}
	}
	w := g.weights(k, right...)
	if g.oneIn(3) {
		w = g.operand(g.float, right).name
	}
	if y := g.rounded(g.Add("MatMul", nil, x.name, w), shape); g.oneIn(2) {
		g.arithmetic(y)
	}
}

func (g *generator) gemm(x value) {
	if x.rank() != 2 || !x.dtype.IsFloat() || x.empty() {
		return
	}
	transA, transB := g.IntN(2), g.IntN(2)
	m, k, n := x.shape[transA], x.shape[1-transA], g.between(1, 20)
	right := [][]int{{k, n}, {n, k}}[transB]
	bias := oneOf(g, "", g.operand(g.float, oneOf(g, nil, []int{n}, []int{1, n}, []int{m, 1}, []int{m, n})).name)
	options := attrs{"transA": transA, "transB": transB, "alpha": oneOf(g, 1, 0.5), "beta": oneOf(g, 1, 1, -0.25)}
	g.rounded(g.Add("Gemm", options, x.name, g.weights(k, right...), bias), []int{m, n})
}

func isImage(x value) bool { return x.rank() >= 3 && x.dtype.IsFloat() && !x.empty() }

// window is how a kernel slides over the spatial axes.
type window struct{ kernel, strides, dilations, pads []int }

func (w window) span(i int) int { return (w.kernel[i]-1)*w.dilations[i] + 1 }

func (w window) attrs() attrs {
	return attrs{"kernel_shape": w.kernel, "strides": w.strides, "dilations": w.dilations, "pads": w.pads}
}

// window returns one that fits the sizes, with pads smaller than its kernel.
func (g *generator) window(sizes []int) window {
	n := len(sizes)
	w := window{make([]int, n), make([]int, n), make([]int, n), make([]int, 2*n)}
	pointwise, plain := g.oneIn(5), g.oneIn(3)
	for i, size := range sizes {
		for fits := false; !fits; fits = w.span(i) <= size+w.pads[i]+w.pads[n+i] && w.dilations[i] <= size {
			w.kernel[i], w.strides[i], w.dilations[i] = oneOf(g, 1, 2, 3, 3, 5), oneOf(g, 1, 1, 2, 3), oneOf(g, 1, 1, 2)
			w.pads[i], w.pads[n+i] = g.IntN(w.kernel[i]), g.IntN(w.kernel[i])
			if pointwise {
				w.kernel[i], w.strides[i], w.dilations[i], w.pads[i], w.pads[n+i] = 1, 1, 1, 0, 0
			} else if plain {
				w.kernel[i], w.dilations[i], w.pads[i], w.pads[n+i] = 3, 1, 1, 1
			}
		}
	}
	return w
}

// slide returns the attributes of a window over x, and the shape of the result.
func (g *generator) slide(x value, w window, channels int, ceil bool) (attrs, []int) {
	options, shape := w.attrs(), with(x.shape, 1, channels)
	same := !ceil && slices.Max(w.dilations) == 1 && slices.Max(w.strides) <= slices.Min(w.kernel) && g.oneIn(4)
	if same {
		delete(options, "pads")
		options["auto_pad"] = oneOf(g, "SAME_UPPER", "SAME_LOWER")
	}
	for i, size := range x.shape[2:] {
		room := size + w.pads[i] + w.pads[len(w.kernel)+i] - w.span(i)
		steps := room / w.strides[i]
		if same {
			steps = (size - 1) / w.strides[i]
		} else if ceil && room%w.strides[i] != 0 && (steps+1)*w.strides[i] < size+w.pads[i] {
			steps++
		}
		shape[2+i] = steps + 1
	}
	return options, shape
}

func (g *generator) groups(channels int) int {
	if groups := oneOf(g, 1, 1, 2, channels); channels%groups == 0 {
		return groups
	}
	return 1
}

func (g *generator) conv(x value) {
	if !isImage(x) {
		return
	}
	w, groups := g.window(x.shape[2:]), g.groups(x.shape[1])
	filters := groups * oneOf(g, 1, 1, 2)
	if groups <= 2 {
		filters = groups * oneOf(g, 1, 3, 8, 16, 21, 32)
	}
	options, shape := g.slide(x, w, filters, false)
	options["group"] = groups
	filter := append([]int{filters, x.shape[1] / groups}, w.kernel...)
	bias := oneOf(g, "", g.weights(1, filters))
	y := g.rounded(g.Add("Conv", options, x.name, g.weights(count(filter[1:]), filter...), bias), shape)
	for range g.IntN(3) { // what engines fuse
		oneOf(g, g.activation, g.arithmetic, g.normalize, g.guarded)(y)
		y = g.values[len(g.values)-1]
	}
}

func (g *generator) convTranspose(x value) {
	if !isImage(x) || count(x.shape) > maxCount/8 {
		return
	}
	w, groups, each := g.window(x.shape[2:]), g.groups(x.shape[1]), g.between(1, 3)
	shape, extra := with(x.shape, 1, groups*each), make([]int, len(w.kernel))
	for i, size := range x.shape[2:] {
		extra[i] = g.IntN(w.strides[i])
		shape[2+i] = (size-1)*w.strides[i] + w.span(i) + extra[i] - w.pads[i] - w.pads[len(extra)+i]
	}
	if slices.Min(shape) < 1 {
		return
	}
	options := w.attrs()
	options["group"], options["output_padding"] = groups, extra
	filter := g.weights(x.shape[1]/groups*count(w.kernel), append([]int{x.shape[1], each}, w.kernel...)...)
	g.rounded(g.Add("ConvTranspose", options, x.name, filter, oneOf(g, "", g.weights(1, shape[1]))), shape)
}

func (g *generator) pool(x value) {
	if !isImage(x) {
		return
	}
	if g.oneIn(5) {
		shape := append(slices.Clone(x.shape[:2]), slices.Repeat([]int{1}, x.rank()-2)...)
		g.rounded(g.Add(oneOf(g, "GlobalAveragePool", "GlobalMaxPool"), nil, x.name), shape)
		return
	}
	ceil := g.oneIn(3)
	options, shape := g.slide(x, g.window(x.shape[2:]), x.shape[1], ceil)
	options["ceil_mode"] = ceil
	if g.oneIn(2) {
		g.moved(g.Add("MaxPool", options, x.name), x, shape)
		return
	}
	options["count_include_pad"] = g.oneIn(2)
	g.rounded(g.Add("AveragePool", options, x.name), shape)
}

func (g *generator) resize(x value) {
	if !isImage(x) || x.rank() != 4 {
		return
	}
	mode := oneOf(g, "nearest", "linear")
	options := attrs{"mode": mode, "coordinate_transformation_mode": oneOf(g, "half_pixel", "asymmetric")}
	shape := slices.Clone(x.shape)
	if mode == "nearest" { // scales that put no coordinate near a tie
		options["nearest_mode"] = oneOf(g, "floor", "ceil", "round_prefer_floor", "round_prefer_ceil")
		scales := []float32{1, 1, oneOf[float32](g, 1, 2), oneOf[float32](g, 2, 4)}
		shape[2], shape[3] = shape[2]*int(scales[2]), shape[3]*int(scales[3])
		g.moved(g.Add("Resize", options, x.name, "", g.Const(tensor.Of(scales, 4))), x, shape)
		return
	}
	if g.oneIn(2) {
		options["coordinate_transformation_mode"] = oneOf(g, "align_corners", "pytorch_half_pixel")
	}
	shape[2], shape[3] = g.between(2, 13), g.between(2, 13)
	g.rounded(g.Add("Resize", options, x.name, "", "", g.Ints(shape...)), shape)
}

func (g *generator) normalize(x value) {
	if x.rank() < 2 || !x.dtype.IsFloat() || x.empty() {
		return
	}
	channels := x.shape[1]
	wide := attrs{"epsilon": 0.25} // a variance near 0 would magnify rounding
	var y string
	switch kind := g.IntN(5); {
	case kind == 0:
		axis, written := g.axis(x.rank())
		wide["axis"] = written
		bias := oneOf(g, "", g.weights(1, x.shape[axis:]...))
		y = g.Add("LayerNormalization", wide, x.name, g.weights(1, x.shape[axis:]...), bias)
	case kind == 1 && isImage(x):
		y = g.Add("InstanceNormalization", wide, x.name, g.weights(1, channels), g.weights(1, channels))
	case kind == 2:
		y = g.Add("PRelu", nil, x.name, g.weights(1, with(slices.Repeat([]int{1}, x.rank()-1), 0, channels)...))
	default:
		variance := g.positive(value{name: g.weights(1, channels), dtype: g.float})
		y = g.Add("BatchNormalization", nil,
			x.name, g.weights(1, channels), g.weights(1, channels), g.weights(1, channels), variance)
	}
	g.rounded(y, x.shape)
}
