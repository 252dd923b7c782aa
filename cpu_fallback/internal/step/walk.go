package step

// A Triple holds a number for each of up to three operands.
type Triple [3]int

// A Walk visits the elements of a dense array in rows, and tracks where each is in up to three other arrays.
type Walk struct {
	sizes   []int // at least one
	strides []Triple
}

// NewWalk returns the walk over a shape, given each other array's stride on each axis.
func NewWalk(shape []int, strides ...[]int) Walk {
	var w Walk
	for axis, size := range shape {
		var t, spanned Triple
		for k := range strides {
			t[k], spanned[k] = strides[k][axis], strides[k][axis]*size
		}
		switch last := len(w.sizes) - 1; {
		case size == 1:
		case last >= 0 && w.strides[last] == spanned:
			w.sizes[last], w.strides[last] = w.sizes[last]*size, t
		default:
			w.sizes, w.strides = append(w.sizes, size), append(w.strides, t)
		}
	}
	if w.sizes == nil {
		return Walk{[]int{1}, []Triple{{}}}
	}
	return w
}

// BroadcastWalk returns the walk over a shape that tracks operands which broadcast to it.
func BroadcastWalk(shape []int, operands ...Operand) Walk {
	strides := make([][]int, len(operands))
	for k, o := range operands {
		strides[k] = BroadcastStrides(o.Shape, 1, len(shape))
	}
	return NewWalk(shape, strides...)
}

// At returns where element i is in the other arrays.
func (w *Walk) At(i int) (at Triple) {
	for axis := len(w.sizes) - 1; i > 0; axis-- {
		position := i % w.sizes[axis]
		for k, stride := range w.strides[axis] {
			at[k] += position * stride
		}
		i /= w.sizes[axis]
	}
	return at
}

// Row returns where element lo is, the strides from there on, and the element before which they hold, up to hi.
func (w *Walk) Row(lo, hi int) (at, by Triple, end int) {
	last := len(w.sizes) - 1
	return w.At(lo), w.strides[last], min(hi, (lo/w.sizes[last]+1)*w.sizes[last])
}
