package plain

import (
	"math"

	"github.com/belay/belay/cpu_fallback/internal/step"
	"github.com/belay/belay/internal/kernel"
	"github.com/belay/belay/internal/ops"
	"github.com/belay/belay/tensor"
)

type (
	integer interface{ int64 | uint64 }
	number  interface{ kernel.Float | integer }
)

// byWork returns the choice for the work type of dtype.
func byWork[F any](dtype tensor.DType, float32s, float64s, signed, unsigned F) F {
	switch {
	case dtype == tensor.Float64:
		return float64s
	case dtype.IsFloat():
		return float32s
	case dtype.IsSigned():
		return signed
	}
	return unsigned
}

// byProduct is byWork for sums of products, which wrap alike with or without a sign.
func byProduct[F any](dtype tensor.DType, float32s, float64s, integers F) F {
	return byWork(dtype, float32s, float64s, integers, integers)
}

// byWidth returns the choice for the floating type in which dtype is interpolated.
func byWidth[F any](dtype tensor.DType, float32s, float64s F) F {
	if dtype == tensor.Float32 || dtype.Size() <= 2 {
		return float32s
	}
	return float64s
}

func dtypeOf[T number]() tensor.DType {
	switch any(T(0)).(type) {
	case float32:
		return tensor.Float32
	case float64:
		return tensor.Float64
	case int64:
		return tensor.Int64
	}
	return tensor.Uint64
}

// bounds returns the lowest and the highest value of dtype, whose work type is T.
func bounds[T number](dtype tensor.DType) (lowest, highest T) {
	switch {
	case dtype.IsFloat():
		return T(math.Inf(-1)), T(math.Inf(1))
	case dtype == tensor.Bool:
		return 0, 1
	case dtype.IsSigned():
		top := int64(math.MaxInt64) >> (64 - dtype.Bits())
		return T(-top - 1), T(top)
	}
	return 0, T(uint64(math.MaxUint64) >> (64 - dtype.Bits()))
}

func isNaN[T number](x T) bool { return x != x } // only a NaN differs from itself

// mulAdd returns the function a*b + c, rounded once.
func mulAdd[T number]() func(a, b, c T) T {
	integers := any(func(a, b, c T) T { return a*b + c })
	return byProduct(dtypeOf[T](), any(kernel.FMA), any(math.FMA), integers).(func(a, b, c T) T)
}

// types lists the types in which a step wants its first operands or results. Undefined leaves one as it is.
type types []tensor.DType

// inWork adapts a step that has all its first operands and its first result in type T.
func inWork[T number](n *step.Node, operands int, s step.Step) step.Step {
	in := make(types, operands)
	for i := range in {
		in[i] = dtypeOf[T]()
	}
	return adapt(n, in, types{dtypeOf[T]()}, s)
}

// adapt returns s for a node whose operands and results may have other types than s wants. It converts
// them in shared memory, and saturates the results if the node does.
func adapt(n *step.Node, in, out types, s step.Step) step.Step {
	type staged struct {
		index, lo, hi int
		convert       converter
	}
	var widened, narrowed []staged
	end := s.Shared
	stage := func(list *[]staged, index, size int, convert converter) {
		lo := step.RoundUp(end)
		end = lo + size
		*list = append(*list, staged{index, lo, end, convert})
	}
	for i, want := range in {
		if o := n.Input(i); o.Present() && want != tensor.Undefined && o.DType != want {
			stage(&widened, i, o.Len()*want.Size(), newConverter(o.DType, ops.Cast{To: want}, false))
		}
	}
	for i, have := range out {
		if o := n.Out[i]; o.DType != have {
			stage(&narrowed, i, o.Len()*have.Size(), newConverter(have, ops.Cast{To: o.DType}, n.Saturate))
		}
	}
	if widened == nil && narrowed == nil {
		return s
	}
	return step.Step{Scratch: s.Scratch, Shared: end, Run: func(f *step.Frame) error {
		g := f.With(0)
		for _, c := range widened {
			g.In[c.index] = f.Shared[c.lo:c.hi]
			c.convert(g.In[c.index], f.In[c.index])
		}
		for _, c := range narrowed {
			g.Out[c.index] = f.Shared[c.lo:c.hi]
		}
		if err := s.Run(g); err != nil {
			return err
		}
		for _, c := range narrowed {
			c.convert(f.Out[c.index], f.Shared[c.lo:c.hi])
		}
		return nil
	}}
}

// selecting returns n as a node that only chooses among its operand's elements, and so never saturates.
func selecting(n *step.Node) *step.Node {
	m := *n
	m.Saturate = false
	return &m
}

// cost returns the product of the factors as an estimate of work, which cannot overflow.
func cost(factors ...int) int {
	product := 1.0
	for _, factor := range factors {
		product *= float64(factor)
	}
	return int(min(product, 1<<60))
}
