package sonnx

import (
	"slices"

	"github.com/belay/belay/tensor"
)

func checkConstant(n *node) {
	n.require(n.attribute("sparse_value") == nil, "R2", "Store it dense, in the attribute value", "it is sparse")
	if t := n.attribute("value").GetT(); t != nil && len(n.Output) > 0 {
		n.requireType(n.Output[0], tensor.DType(t.GetDataType()), numbers)
	}
}

func checkConcat(n *node) {
	axis, ok := n.requireAxis("R1")
	if !ok {
		return
	}
	first, ok := n.shape(0)
	for i := 1; i < len(n.Input) && ok; i++ {
		if other, known := n.shape(i); known {
			ok = n.require(len(other) == len(first) && slices.Equal(other[:axis], first[:axis]) &&
				slices.Equal(other[axis+1:], first[axis+1:]),
				"shapes", "Make the other extents equal", "it joins %v and %v on axis %d", first, other, axis)
		}
	}
}

func checkFlatten(n *node) {
	if rank, known := n.rank(0); known {
		axis := int(n.attribute("axis").GetI())
		n.require(-rank <= axis && axis <= rank, "attributes", "Correct the axis", "axis is %d, at rank %d", axis, rank)
	}
}

// indices returns the elements of input i. Where they come at run time, their validity is an assumption.
func (n *node) indices(i int) ([]int, bool) {
	ints, ok := n.operand(i).Ints()
	if !ok {
		n.assume("values", i, "within the limits on the operator's page")
	}
	return ints, ok
}

func checkUnsqueeze(n *node) {
	axes, knownAxes := n.indices(1)
	rank, knownRank := n.rank(0)
	if !knownAxes || !knownRank {
		return
	}
	rank += len(axes)
	seen := map[int]bool{}
	for _, axis := range axes {
		if !n.require(-rank <= axis && axis < rank && !seen[(axis+rank)%rank], "values",
			"List axes of the result, each once", "axes is %v, for a result of rank %d", axes, rank) {
			return
		}
		seen[(axis+rank)%rank] = true
	}
}

func checkReshape(n *node) {
	const remedy = "Write out each extent of the new shape"
	n.requireFlag("allowzero", "attributes")
	target, knownTarget := n.indices(1)
	shape, knownShape := n.shape(0)
	if !knownTarget || !knownShape {
		return
	}
	empty, inferred := slices.Contains(shape, 0), slices.Index(target, -1)
	if !n.require(!slices.ContainsFunc(target, func(size int) bool { return size < -1 }) &&
		!slices.Contains(target[inferred+1:], -1), "values", remedy, "the new shape is %v", target) {
		return
	}
	if n.attribute("allowzero").GetI() == 0 {
		n.require(!slices.Contains(target[min(len(shape), len(target)):], 0), "values", remedy,
			"the new shape %v copies an extent that %v lacks", target, shape)
		n.require(!empty || inferred < 0, "values", remedy, "the new shape has a -1, and the input is empty")
	} else if slices.Contains(target, 0) {
		n.require(empty && inferred < 0, "values", remedy,
			"with allowzero, the 0 in %v needs an empty input and no -1; the input is %v", target, shape)
	}
}

func checkSlice(n *node) {
	n.requireStatic("R5")
	var lists [4][]int // starts, ends, axes, steps
	complete := true
	for i := range lists {
		var known bool
		lists[i], known = n.indices(i + 1)
		complete = complete && known && len(lists[i]) == len(lists[0])
		if v, starts := n.operand(i+1), n.operand(1); v != nil && starts != nil {
			n.requireType(n.Input[i+1], v.DType, []tensor.DType{tensor.Int32, tensor.Int64})
			n.require(v.DType == starts.DType, "R10", "Give the four index inputs one type",
				"%q is %v, and starts %v", n.Input[i+1], v.DType, starts.DType)
		}
	}
	if !complete || n.operand(0) == nil {
		return
	}
	shape, static := n.operand(0).Static()
	if !static || !n.require(len(shape) > 0, "shapes", "Slice a tensor that has axes", "its input is a scalar") {
		return
	}
	rank, listed := len(shape), map[int]bool{}
	for i, axis := range lists[2] {
		if -rank <= axis && axis < rank {
			axis = (axis + rank) % rank
			listed[axis] = true
			n.checkSpan(axis, shape[axis], lists[0][i], lists[1][i], lists[3][i])
		}
	}
	n.require(len(listed) == rank && len(lists[2]) == rank, "R2", "List every axis, once",
		"axes is %v, at rank %d", lists[2], rank)
}

func (n *node) checkSpan(axis, size, start, end, step int) {
	const remedy = "Write the exact bounds: the profile does not clamp"
	lowest, highest := -size, size
	if step < 0 {
		lowest, highest = -size-1, size-1
	}
	if !n.require(step != 0, "values", "Use another step", "the step on axis %d is 0", axis) ||
		!n.require(-size <= start && start < size, "R8", remedy, "axis %d, of extent %d, starts at %d",
			axis, size, start) ||
		!n.require(lowest <= end && end <= highest, "R8", remedy, "axis %d, of extent %d, ends at %d",
			axis, size, end) {
		return
	}
	if start < 0 {
		start += size
	}
	if end < 0 {
		end += size
	}
	const order = "For an empty slice, make the start and the end equal"
	n.require(step < 0 || start <= end, "R6", order, "axis %d runs forwards from %d to %d", axis, start, end)
	n.require(step > 0 || start >= end, "R7", order, "axis %d runs backwards from %d to %d", axis, start, end)
}
