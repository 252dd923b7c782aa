package fuse

import (
	"slices"
	"strings"
	"unsafe"

	"github.com/belay/belay/cpu_fallback/internal/step"
	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/internal/kernel"
	"github.com/belay/belay/tensor"
)

// chain is the operator that does the work of a group's nodes.
type chain struct {
	*group
	inputs, outputs []*ir.Value // as those nodes know them
}

// Name lists the operators, for profiles.
func (c *chain) Name() string { return names(c.nodes) }

func names(nodes []*ir.Node) string {
	names := make([]string, len(nodes))
	for i, n := range nodes {
		names[i] = n.Op.Name()
	}
	return strings.Join(names, "+")
}

func (c *chain) Infer(*ir.Node) []ir.Fact { return ir.Facts(ir.Types(c.outputs)...) }

func (c *chain) Prepare(n *step.Node) (step.Step, error) {
	l := &loop{nest: c.nest(), operands: len(c.inputs)}
	terms := map[*ir.Value]*term{}
	for i, v := range c.inputs {
		terms[v] = leaf(v, l.arrays[i])
	}
	for _, node := range c.nodes {
		var args []*term
		for _, v := range dataOperands(node) {
			args = append(args, terms[v])
		}
		terms[node.Outputs[0]] = translate(node, args, n.Saturate)
	}
	results := make([]result, len(c.outputs))
	for i, v := range c.outputs {
		results[i] = result{terms[v], l.arrays[l.operands+i]}
	}
	row := l.sizes[len(l.sizes)-1]
	var scratch int
	l.program, l.numbers, scratch = assemble(results, row)
	if l.piece = row; c.row == 0 {
		l.piece = min(row, piece)
	}
	s := step.Parallel(count(l.sizes)/row*l.pieces(), l.work(), l.run)
	s.Scratch, s.InPlace = scratch, l.inPlace()
	return s, nil
}

// nest returns the loops of the chain. Their arrays are its operands, then its results.
func (c *chain) nest() *nest {
	n := &nest{sizes: slices.Clone(c.shape)}
	elements := count(c.shape)
	for _, v := range c.inputs {
		constant := v.Const
		if constant != nil && constant.DType() != tensor.Float32 && constant.Len() <= min(elements/4, maxRepeated) {
			// It is read many times over: so let that be in the form that needs no instruction of its own.
			n.add(tensor.Float32, shapeOf(v), tensor.Of(widened(constant), constant.Len()))
		} else {
			n.add(v.DType, shapeOf(v), constant)
		}
	}
	for _, v := range c.outputs {
		if count(shapeOf(v)) == elements {
			n.add(v.DType, c.shape, nil)
		} else {
			n.add(v.DType, c.rowShape(), nil)
		}
	}
	n.simplify(c.row)
	return n
}

// piece is the most elements of a row without reductions that make one item of work.
const piece = 16 * kernel.Strip

// A loop runs a program over a nest.
type loop struct {
	*nest
	operands int
	program  kernel.Program
	numbers  []float32
	piece    int
}

func (l *loop) pieces() int { return (l.sizes[len(l.sizes)-1] + l.piece - 1) / l.piece }

// work estimates the nanoseconds of a run.
func (l *loop) work() int {
	row := l.sizes[len(l.sizes)-1]
	perStrip := 0
	for _, in := range l.program {
		if perStrip += 2; isCostly(in.Op) {
			perStrip += 20
		}
	}
	return count(l.sizes) / row * (row/kernel.Strip + 1) * perStrip * kernel.Block / kernel.Lanes()
}

// inPlace lists the operands that lie as result 0 does, and are not read after it is written.
func (l *loop) inPlace() (operands []int) {
	first := l.arrays[l.operands]
	written := slices.IndexFunc(l.program, func(in kernel.Instruction) bool { return in.Base == first.base })
	for i, a := range l.arrays[:l.operands] {
		alike := a.dtype.Size() == first.dtype.Size() && !a.periodic && slices.Equal(a.strides, first.strides)
		if alike && !slices.ContainsFunc(l.program[written:], func(in kernel.Instruction) bool { return in.Base == a.base }) {
			operands = append(operands, i)
		}
	}
	return operands
}

// run does the pieces from lo to hi-1: whole rows together where it can.
func (l *loop) run(f *step.Frame, lo, hi int) error {
	var room [32]unsafe.Pointer
	last, pieces := len(l.sizes)-1, l.pieces()
	for lo < hi {
		row, first := lo/pieces, lo%pieces
		rows, end := 1, min(pieces, first+hi-lo)
		if first == 0 && end == pieces {
			rows = min((hi-lo)/pieces, l.sizes[last-1]-row%l.sizes[last-1])
		}
		bases := append(room[:0], address(f.Scratch, 0), address(l.numbers, 0))
		for i, a := range l.arrays {
			at := offset(row, l.sizes[:last], a.strides)
			if !a.periodic {
				at += first * l.piece * a.strides[last]
			}
			bases = append(bases, address(l.memory(f, i), at*a.dtype.Size()))
		}
		l.program.Run(bases, rows, min(end*l.piece, l.sizes[last])-first*l.piece)
		lo += rows * (end - first)
	}
	return nil
}

func (l *loop) memory(f *step.Frame, i int) []byte {
	switch {
	case l.arrays[i].constant != nil:
		return l.arrays[i].constant.Bytes()
	case i < l.operands:
		return f.In[i]
	}
	return f.Out[i-l.operands]
}

// address returns that of element i, which must exist unless it is 0.
func address[T any](s []T, i int) unsafe.Pointer { return unsafe.Pointer(unsafe.SliceData(s[i:])) }
