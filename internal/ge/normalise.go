package ge

import (
	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/internal/lists"
	"github.com/belay/belay/internal/ops"
	"github.com/belay/belay/tensor"
)

var (
	sumOver  = ops.Reduce{Kind: ops.ReduceSum, KeepDims: true}
	meanOver = ops.Reduce{Kind: ops.ReduceMean, KeepDims: true}
)

func normalisations() table {
	return table{
		"SoftmaxV2":    published(softmax(false)),
		"LogSoftmaxV2": published(softmax(true)),
		"BNInfer":      published(func(c *call) *ir.Value { return c.batchNorm(c.in("mean"), c.in("variance")) }),
		"BatchNorm":    {Inferred, batchNorm},
		"LayerNorm":    {Published, layerNormWithVariance},
		"LayerNormV3":  {Published, func(c *call) []*ir.Value { return c.layerNorm(c.normAxis()) }},
		"LayerNormV4":  {Published, func(c *call) []*ir.Value { return c.layerNorm(c.lastAxes("normalized_shape")) }},
		"RmsNorm":      {Published, rmsNorm},
		"InstanceNorm": {Inferred, instanceNorm},
		"GroupNorm":    {Inferred, groupNorm},
		"LRN":          widened(localResponse),
		"L2Normalize": widened(func(c *call, x *ir.Value) *ir.Value {
			squares := c.Add(sumOver, c.Add(ops.Mul, x, x), c.axesOrAll("axis"))
			return c.Add(ops.Div, x, c.Add(ops.Sqrt, c.with(squares, ops.Max, c.float("eps"))))
		}),
	}
}

// softmax takes neighbouring axes as one.
func softmax(log bool) func(c *call) *ir.Value {
	return func(c *call) *ir.Value {
		x, axes := c.x(), c.ints("axes")
		if c.flag("half_to_float") {
			x = c.widen(x)
		}
		if len(axes) == 1 {
			return c.Add(ops.Softmax{Axis: ops.Axis(axes[0]), Log: log}, x)
		}
		first, last := c.rank(x), 0
		for _, axis := range axes {
			first, last = min(first, ops.Axis(axis).In(x.Rank())), max(last, ops.Axis(axis).In(x.Rank()))
		}
		c.support(len(axes) > 0 && last-first+1 == len(axes), "axes %v, which are not neighbours", axes)
		y := c.Add(ops.Softmax{Axis: ops.Axis(first), Log: log}, c.flatten(x, first, last+1))
		return c.Add(ops.Reshape{AllowZero: true}, y, c.Add(ops.Shape{}, x))
	}
}

// moments returns the mean and the variance of x over the axes, which stay with size 1.
func (c *call) moments(x, axes *ir.Value) (mean, variance *ir.Value) {
	x = c.widen(x)
	mean = c.Add(meanOver, x, axes)
	centred := c.Add(ops.Sub, x, mean)
	return mean, c.Add(meanOver, c.Add(ops.Mul, centred, centred), axes)
}

func (c *call) batchNorm(mean, variance *ir.Value) *ir.Value {
	return c.channelsFirst(c.x(), func(x *ir.Value) *ir.Value {
		return c.Add(ops.BatchNorm{Epsilon: c.float("epsilon")}, x, c.in("scale"), c.in("offset"), mean, variance)
	})
}

// batchNorm, in training, uses the batch's own statistics, and reports their unbiased variance.
func batchNorm(c *call) []*ir.Value {
	x, mean, variance := c.x(), c.in("mean"), c.in("variance")
	reported := variance
	if c.flag("is_training") {
		axes := append(lists.Range(2, c.rank(x)), 0)
		if c.channelsLast() {
			axes = lists.Range(0, x.Rank()-1)
		}
		mean, variance = c.moments(x, ir.Ints(axes...))
		mean, variance = c.Add(ops.Reshape{}, mean, ir.Ints(-1)), c.Add(ops.Reshape{}, variance, ir.Ints(-1))
		count := ir.Ints(1)
		for _, axis := range axes {
			count = c.Add(ops.Mul, count, c.size(x, axis))
		}
		count = c.cast(count, variance.DType)
		reported = c.Add(ops.Mul, variance, c.Add(ops.Div, count, c.with(c.with(count, ops.Sub, 1), ops.Max, 1)))
	}
	ir.Require(mean != nil && variance != nil, "inputs mean and variance are needed unless is_training is set")
	return []*ir.Value{c.batchNorm(mean, variance), mean, reported, mean, variance, mean}
}

func (c *call) normAxis() ops.Axis {
	c.allowFor("begin_params_axis") // follows from the shapes of gamma and beta
	return c.axis("begin_norm_axis")
}

// lastAxes returns the first of as many last axes as an operand has elements.
func (c *call) lastAxes(port string) ops.Axis {
	count, known := c.in(port).Count().Int()
	c.support(known, "a %s of unknown length", port)
	return ops.Axis(-count)
}

// layerNorm returns the result, the mean and the reciprocal deviation. The statistics have a node of
// their own, which is dropped where nobody reads them.
func (c *call) layerNorm(axis ops.Axis) []*ir.Value {
	op := ops.LayerNorm{Axis: axis.Of(c.x().Type), Epsilon: c.float("epsilon")}
	gamma, dtype := c.in("gamma"), c.x().DType
	if gamma != nil {
		dtype = gamma.DType
	}
	y := c.Add(op, c.x(), gamma, c.in("beta"))
	op.Statistics = true
	statistics := c.Emit(op, c.x())
	return []*ir.Value{y, c.cast(statistics[1], dtype), c.cast(statistics[2], dtype)}
}

func layerNormWithVariance(c *call) []*ir.Value {
	results := c.layerNorm(c.normAxis())
	_, variance := c.moments(c.x(), ops.AxesFrom(c.Builder, c.x(), c.normAxis()))
	return []*ir.Value{results[0], results[1], c.cast(variance, results[1].DType)}
}

func rmsNorm(c *call) []*ir.Value {
	x, gamma := c.widen(c.x()), c.in("gamma")
	op := ops.RMSNorm{Axis: ops.Axis(-max(c.rank(gamma), 1)).Of(x.Type), Epsilon: c.float("epsilon")}
	square := c.Add(meanOver, c.Add(ops.Mul, x, x), ops.AxesFrom(c.Builder, x, op.Axis))
	factor := c.Add(ops.Reciprocal, c.Add(ops.Sqrt, c.with(square, ops.Add, op.Epsilon)))
	return []*ir.Value{c.Add(op, c.x(), gamma), c.cast(factor, tensor.Float32)}
}

func instanceNorm(c *call) []*ir.Value {
	y := c.channelsFirst(c.x(), func(x *ir.Value) *ir.Value {
		gamma, beta := ops.Along(c.Builder, c.in("gamma"), x, 1), ops.Along(c.Builder, c.in("beta"), x, 1)
		return c.Add(ops.LayerNorm{Axis: 2, Epsilon: c.float("epsilon")}, x, gamma, beta)
	})
	axes := lists.Range(2, c.rank(y))
	if c.channelsLast() {
		axes = lists.Range(1, y.Rank()-1)
	}
	mean, variance := c.moments(c.x(), ir.Ints(axes...))
	return []*ir.Value{y, c.narrow(mean), c.narrow(variance)}
}

// groupNorm has its channels on axis 1 whatever data_format says, as Huawei's kernel does.
func groupNorm(c *call) []*ir.Value {
	c.allowFor("data_format", "is_training")
	c.support(c.op.Layout == "" || !c.channelsLast(), "the layout %s", c.op.Layout)
	x := c.widen(c.x())
	groups := c.Add(ops.Reshape{}, x, ir.Ints(0, c.int("num_groups"), -1))
	y := c.Add(ops.Reshape{}, c.Add(ops.LayerNorm{Axis: 2, Epsilon: c.float("eps")}, groups), c.Add(ops.Shape{}, x))
	y = c.Add(ops.Mul, y, ops.Along(c.Builder, c.widen(c.in("gamma")), x, 1))
	y = c.Add(ops.Add, y, ops.Along(c.Builder, c.widen(c.in("beta")), x, 1))
	mean, variance := c.moments(groups, ir.Ints(2))
	flat := func(v *ir.Value) *ir.Value { return c.narrow(c.Add(ops.Reshape{}, v, ir.Ints(-1))) }
	return []*ir.Value{c.narrow(y), flat(mean), flat(variance)}
}

// localResponse is x / (bias + alpha * the sum of the squares in nearby channels)^beta.
func localResponse(c *call, x *ir.Value) *ir.Value {
	radius := c.int("depth_radius")
	window := ops.AveragePool{Window: ops.PlainWindow(3), Kernel: []int{2*radius + 1, 1, 1}, Divisor: ops.ByOne}
	window.Pads[0], window.Pads[3] = radius, radius
	return c.channelsFirst(x, func(x *ir.Value) *ir.Value {
		sums := c.Add(window, c.Add(ops.Unsqueeze{}, c.Add(ops.Mul, x, x), ir.Ints(1)))
		base := c.with(c.with(c.Add(ops.Squeeze{}, sums, ir.Ints(1)), ops.Mul, c.float("alpha")),
			ops.Add, c.float("bias"))
		return c.Add(ops.Div, x, c.with(base, ops.Pow, c.float("beta")))
	})
}
