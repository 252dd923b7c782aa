package fuse

import (
	"slices"

	"github.com/belay/belay/internal/kernel"
	"github.com/belay/belay/tensor"
)

// An array is an operand or a result, as the loops of a chain see it.
type array struct {
	base     int // its number among the program's bases
	dtype    tensor.DType
	strides  []int          // in elements, for each axis of the nest; 0 where it is broadcast
	periodic bool           // along a row it repeats one block
	constant *tensor.Tensor // its value, if that is known
}

// A nest is the loops of a chain: as few axes as the broadcasts allow, and at least two.
// A program runs along the last, which is the row, and down the one before.
type nest struct {
	sizes  []int
	arrays []*array
}

const (
	shortRow    = kernel.Strip // below it, most of the time goes on starting rows
	maxRepeated = 1 << 17      // elements to which a constant may be repeated to lengthen rows
)

// add returns a new array of the given shape, which broadcasts to the nest's. All are added before simplify.
func (n *nest) add(dtype tensor.DType, shape []int, constant *tensor.Tensor) *array {
	a := &array{base: firstArray + len(n.arrays), dtype: dtype, strides: make([]int, len(n.sizes)), constant: constant}
	for i, size := range shape {
		if size > 1 {
			a.strides[len(n.sizes)-len(shape)+i] = count(shape[i+1:])
		}
	}
	n.arrays = append(n.arrays, a)
	return a
}

// simplify joins axes. If row is not 0, the last axis ends up with that size.
func (n *nest) simplify(row int) {
	for axis := len(n.sizes) - 1; axis > 0; axis-- {
		rowIsWhole := axis == len(n.sizes)-1 && n.sizes[axis] == row
		if !rowIsWhole && !slices.ContainsFunc(n.arrays, func(a *array) bool { return !n.runsOn(a, axis) }) {
			n.join(axis)
		}
	}
	if row == 0 {
		n.lengthenRow()
	}
	for len(n.sizes) < 2 {
		n.sizes = slices.Insert(n.sizes, 0, 1)
		for _, a := range n.arrays {
			a.strides = slices.Insert(a.strides, 0, 0)
		}
	}
}

// runsOn reports whether a's steps along an axis go on evenly into the axis before.
func (n *nest) runsOn(a *array, axis int) bool {
	return n.sizes[axis] == 1 || n.sizes[axis-1] == 1 || a.strides[axis-1] == a.strides[axis]*n.sizes[axis]
}

// join makes one axis of the given one and the one before.
func (n *nest) join(axis int) {
	for _, a := range n.arrays {
		if n.sizes[axis] > 1 {
			a.strides[axis-1] = a.strides[axis]
		}
		a.strides = slices.Delete(a.strides, axis, axis+1)
	}
	n.sizes[axis-1] *= n.sizes[axis]
	n.sizes = slices.Delete(n.sizes, axis, axis+1)
}

// lengthenRow joins a short row with the axis before it, where each array that keeps them apart
// repeats one block, or is a constant that can be written out.
func (n *nest) lengthenRow() {
	for last := len(n.sizes) - 1; last > 0 && n.sizes[last] < shortRow; last-- {
		apart := slices.DeleteFunc(slices.Clone(n.arrays), func(a *array) bool { return n.runsOn(a, last) })
		switch {
		case n.sizes[last] == kernel.Block && all(apart, func(a *array) bool { return a.strides[last-1] == 0 }):
			for _, a := range apart {
				a.periodic = true
			}
			n.join(last)
			return
		case all(apart, func(a *array) bool { return a.constant != nil && count(n.writtenShape(a)) <= maxRepeated }):
			for _, a := range apart {
				n.writeOut(a)
			}
			n.join(last)
		default:
			return
		}
	}
}

func all[T any](items []T, test func(T) bool) bool {
	return !slices.ContainsFunc(items, func(item T) bool { return !test(item) })
}

// writtenShape is the shape of an array that is no longer broadcast along the last two axes.
func (n *nest) writtenShape(a *array) []int {
	shape := slices.Clone(n.sizes)
	for axis := range len(shape) - 2 {
		if a.strides[axis] == 0 {
			shape[axis] = 1
		}
	}
	return shape
}

func (n *nest) writeOut(a *array) {
	shape, values := n.writtenShape(a), widened(a.constant)
	written := make([]float32, count(shape))
	for i := range written {
		written[i] = values[offset(i, shape, a.strides)]
	}
	for axis, size := range shape {
		if size > 1 {
			a.strides[axis] = count(shape[axis+1:])
		}
	}
	a.dtype, a.constant = tensor.Float32, tensor.Of(written, len(written))
}

// offset returns where element i of a row-major shape lies, under the given strides.
func offset(i int, shape, strides []int) (at int) {
	for axis, size := range slices.Backward(shape) {
		at, i = at+i%size*strides[axis], i/size
	}
	return at
}

func widened(t *tensor.Tensor) []float32 {
	if t.DType() == tensor.Float32 {
		return tensor.Data[float32](t)
	}
	values := make([]float32, t.Len())
	if t.DType() == tensor.Float16 {
		kernel.WidenHalf(values, tensor.Data[uint16](t))
		return values
	}
	for i := range values {
		values[i] = float32(t.Float(i))
	}
	return values
}

// alongRow reports whether the array's elements differ along a row.
func (a *array) alongRow() bool { return a.strides[len(a.strides)-1] != 0 }

// place returns the array's place in a program.
func (a *array) place() kernel.Place {
	size := a.dtype.Size()
	p := kernel.Place{Base: a.base, Row: a.strides[len(a.strides)-2] * size}
	if p.Down = p.Row; a.alongRow() && !a.periodic {
		p.Element, p.Block = size, size*kernel.Block
	}
	return p
}
