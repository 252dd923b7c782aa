package dense

import (
	"fmt"
	"math"
	"slices"
	"sync"

	"github.com/belay/belay/cpu_fallback/internal/step"
	"github.com/belay/belay/internal/kernel"
	"github.com/belay/belay/internal/pages"
	"github.com/belay/belay/tensor"
)

// The operands of products. The first five are those of ops.MatMul and ops.Conv.
const (
	operandX = iota
	operandWeights
	operandBias
	operandXZero
	operandWeightZero
	operandResidual
	operandCount
)

// A job collects the parallel loops that make up a step.
type job struct {
	*step.Node
	loops           []loop
	scratch, shared int
}

type loop struct {
	items, work int
	body        step.Body
}

func (j *job) add(items, work, scratch int, body step.Body) {
	j.loops, j.scratch = append(j.loops, loop{items, work, body}), max(j.scratch, scratch)
}

func (j *job) step() step.Step {
	loops := j.loops
	s := step.Step{Scratch: j.scratch, Shared: j.shared, Run: func(f *step.Frame) error {
		for _, l := range loops {
			if err := f.For(l.items, l.work, l.body); err != nil {
				return err
			}
		}
		return nil
	}}
	if j.Input(operandResidual).Present() {
		s.InPlace = []int{operandResidual}
	}
	return s
}

// A derivation makes memory from some of a node's operands, in parts that do not depend on each other.
type derivation struct {
	from        []int // the operands; those after the first are small, and may be absent
	form        string
	parts, size int // size is that of each part
	fill        func(dst []byte, in [][]byte, part int)
}

// Derived memory is made once if its operands are constants, and else at the start of each run.
type derived struct {
	fixed        []byte
	offset, size int // in Frame.Shared
}

func (d *derived) in(f *step.Frame) []byte {
	if d.fixed != nil {
		return d.fixed
	}
	return f.Shared[d.offset:][:d.size]
}

// packing is the key of derived memory in the cache.
type packing string

func (j *job) derive(d derivation) derived {
	size := d.parts * d.size
	if slices.ContainsFunc(d.from, func(i int) bool { return j.Input(i).Present() && j.In[i].Const == nil }) {
		place := derived{offset: j.shared, size: size}
		j.shared += step.RoundUp(size)
		j.add(d.parts, size/8, 0, func(f *step.Frame, lo, hi int) error {
			for part := lo; part < hi; part++ {
				d.fill(place.in(f)[part*d.size:][:d.size], f.In, part)
			}
			return nil
		})
		return place
	}
	in, key := make([][]byte, operandCount), d.form
	for n, i := range d.from {
		if o := j.Input(i); o.Present() {
			if in[i] = o.Const.Bytes(); n > 0 {
				key += fmt.Sprintf(" %v%x", o.DType, in[i])
			}
		}
	}
	threads := j.Threads
	return derived{fixed: step.Packed(j.Cache, j.In[d.from[0]].Const, packing(key), func() []byte {
		return d.all(in, threads)
	})}
}

func (d *derivation) all(in [][]byte, threads int) []byte {
	const worthAThread = 256 << 10
	memory := pages.Populate(step.Aligned(d.parts * d.size))
	shares := max(1, min(threads, d.parts, len(memory)/worthAThread))
	fill := func(share int) {
		for part := share * d.parts / shares; part < (share+1)*d.parts/shares; part++ {
			d.fill(memory[part*d.size:][:d.size], in, part)
		}
	}
	var helpers sync.WaitGroup
	for share := 1; share < shares; share++ {
		helpers.Go(func() { fill(share) })
	}
	fill(0)
	helpers.Wait()
	return memory
}

// A fusion is what a product does to its result besides adding the bias. It adds operandResidual, if present.
type fusion struct {
	Result tensor.DType
	Clamp  *kernel.Clamp
	Repeat bool // the residual of a product is one row
}

// arithmetic is all that follows from the types of a product's operands.
type arithmetic struct {
	staging  kernel.Staging
	factors  kernel.Factors
	epilogue kernel.Epilogue
	outSize  int
}

// multiplies reports whether there are kernels for operands of a type.
func multiplies(dtype tensor.DType) bool {
	return dtype == tensor.Float16 || dtype == tensor.Float32 || dtype == tensor.Int8 || dtype == tensor.Uint8
}

func (j *job) arithmetic(f fusion) arithmetic {
	a := arithmetic{
		staging:  kernel.Staging{From: j.In[operandX].DType},
		epilogue: kernel.Epilogue{To: f.Result, Saturate: j.Saturate, Clamp: f.Clamp, Repeat: f.Repeat},
		outSize:  f.Result.Size(),
	}
	switch from := a.staging.From; {
	case from == tensor.Float16:
		a.factors = kernel.Halves
	case from.IsInteger():
		a.factors = kernel.Pairs
	}
	return a
}

// xZero returns the zero point of the first operand.
func (a *arithmetic) xZero(f *step.Frame) int32 {
	if zero := operand(f.In, operandXZero); len(zero) > 0 {
		return integerAt(a.staging.From, zero, 0)
	}
	return 0
}

// operand returns operand i, or nil if it is absent.
func operand(in [][]byte, i int) []byte {
	if i < len(in) {
		return in[i]
	}
	return nil
}

// residualFrom returns the residual from an offset on, or nil if there is none.
func residualFrom(f *step.Frame, offset int) []byte {
	if residual := operand(f.In, operandResidual); residual != nil {
		return residual[offset:]
	}
	return nil
}

func integerAt(dtype tensor.DType, data []byte, i int) int32 {
	if dtype == tensor.Int8 {
		return int32(int8(data[i]))
	}
	return int32(data[i])
}

// neutral returns the word that changes no accumulator when it is added.
func neutral(result tensor.DType) uint32 {
	if result.IsFloat() {
		return math.Float32bits(float32(math.Copysign(0, -1)))
	}
	return 0
}

// bias returns n words for the epilogue to add. Word i is the element of the bias that source(i) gives.
// The form tells one source from another.
func (j *job) bias(result tensor.DType, n int, form string, source func(i int) int) derived {
	bias := j.Input(operandBias)
	if !bias.Present() {
		return derived{fixed: repeated(neutral(result), n)}
	}
	dtype := bias.DType
	return j.derive(derivation{
		from: []int{operandBias}, form: fmt.Sprint("bias ", n, form), parts: 1, size: n * word,
		fill: func(dst []byte, in [][]byte, _ int) {
			for i := range n {
				if dtype == tensor.Float16 {
					step.As[float32](dst)[i] = kernel.FromHalf(step.As[uint16](in[operandBias])[source(i)])
				} else {
					step.As[uint32](dst)[i] = step.As[uint32](in[operandBias])[source(i)]
				}
			}
		},
	})
}

func repeated(bits uint32, n int) []byte {
	memory := step.Aligned(n * word)
	kernel.FillRows(strided(memory, 0), 1, n, bits)
	return memory
}
