package sonnx

import (
	"slices"

	"github.com/belay/belay/tensor"
)

func checkSameShape(n *node) {
	first, ok := n.shape(0)
	for i := 1; i < len(n.Input) && ok; i++ {
		if other, known := n.shape(i); known {
			ok = n.require(slices.Equal(first, other), "shapes",
				"Give the operands one shape: store a constant at full size", "it broadcasts %v against %v",
				first, other)
		}
	}
}

// checkBroadcast applies the profile's rule, in which the largest extent wins even against 0.
func checkBroadcast(n *node) {
	var largest []int // from the last axis
	var shapes [][]int
	for i := range n.Input {
		shape, _ := n.shape(i)
		shapes = append(shapes, shape)
		for back := range shape {
			if back == len(largest) {
				largest = append(largest, 0)
			}
			largest[back] = max(largest[back], shape[len(shape)-1-back])
		}
	}
	for _, shape := range shapes {
		for back := len(shape); back < len(largest) && shape != nil; back++ {
			largest[back] = max(largest[back], 1)
		}
	}
	for i, shape := range shapes {
		for axis, size := range shape {
			if want := largest[len(shape)-1-axis]; size != want && size != 1 {
				n.add(Violates, "Broadcast.E1", "Give each axis the largest extent, or 1",
					"%q has extent %d on axis %d, where the largest is %d", n.Input[i], size, axis, want)
				return
			}
		}
	}
}

func (n *node) isInteger(i int) bool { return n.operand(i) != nil && n.operand(i).DType.IsInteger() }

func nonZero(t *tensor.Tensor, at int) bool { return t.Float(at) != 0 }

func nonNegative(t *tensor.Tensor, at int) bool { return t.Float(at) >= 0 }

func checkAbs(n *node) {
	if n.isInteger(0) && n.operand(0).DType.IsSigned() {
		n.requireEach(0, "above its type's minimum", func(t *tensor.Tensor, at int) bool {
			return t.Int(at) != -1<<(t.DType().Bits()-1)
		})
	}
}

func checkNeg(n *node) { n.requireStatic("R1") }

func (n *node) requireStatic(rule string) {
	if v := n.operand(0); v != nil && n.sound {
		_, static := v.Static()
		n.require(static, rule, "Export the model at fixed sizes", "the shape of %q, %v, is not known",
			n.Input[0], v.Type)
	}
}

func checkDiv(n *node) {
	checkSameShape(n)
	if n.isInteger(1) {
		n.requireEach(1, "other than 0", nonZero)
	}
}

func checkPow(n *node) {
	checkSameShape(n)
	if n.isInteger(1) {
		n.requireEach(1, "at least 0", nonNegative)
	}
}

func (n *node) requireRank(i, want int, rule, remedy string) bool {
	rank, known := n.rank(i)
	return known && n.require(rank == want, rule, remedy, "%q has rank %d, not %d", n.Input[i], rank, want)
}

func checkClip(n *node) {
	for i := 1; i <= 2; i++ {
		n.requireRank(i, 0, "shapes", "Make the bound a scalar")
	}
}

func checkRange(n *node) {
	for i := range 3 {
		n.requireRank(i, 0, "shapes", "Make it a scalar")
	}
	n.requireEach(2, "other than 0", nonZero)
}

func checkMatMul(n *node) { n.product() }

// product checks a product of two matrices, and returns its shape if that is known.
func (n *node) product() []int {
	const remedy = "Reshape the operands to matrices"
	left, right := n.requireRank(0, 2, "R1", remedy), n.requireRank(1, 2, "R1", remedy)
	if !left || !right || n.attribute("transA").GetI() != 0 || n.attribute("transB").GetI() != 0 {
		return nil
	}
	a, knownA := n.shape(0)
	b, knownB := n.shape(1)
	if !knownA || !knownB {
		return nil
	}
	n.require(a[1] == b[0], "shapes", "Make the inner extents equal", "it multiplies %v by %v", a, b)
	return []int{a[0], b[1]}
}

func checkGemm(n *node) {
	for _, name := range []string{"alpha", "beta", "transA", "transB"} {
		n.require(n.attribute(name) == nil, "R2", "Fold it into the operands, and leave it out", "%s is set", name)
	}
	want := n.product()
	if c, known := n.shape(2); known && want != nil {
		n.require(slices.Equal(c, want), "R3", "Store C at full size", "C is %v, and the product %v", c, want)
	}
}

// requireAxis wants the attribute axis, if set, to count from the front.
func (n *node) requireAxis(rule string) (axis int, ok bool) {
	const remedy = "Count the axis from the front, from 0"
	a := n.attribute("axis")
	axis = int(a.GetI())
	if a == nil || !n.require(axis >= 0, rule, remedy, "axis is %d", axis) {
		return 0, false
	}
	rank, known := n.rank(0)
	return axis, known && n.require(axis < rank, rule, remedy, "axis is %d, at rank %d", axis, rank)
}

func (n *node) requireFlag(name, rule string) {
	flag := n.attribute(name).GetI()
	n.require(flag == 0 || flag == 1, rule, "Set it to 0 or 1", "%s is %d", name, flag)
}

func (n *node) requireZero(name, rule, remedy string) {
	n.require(n.attribute(name).GetI() == 0, rule, remedy, "%s is %d, not 0", name, n.attribute(name).GetI())
}

func checkArgMax(n *node) {
	n.requireFlag("keepdims", "R2")
	n.requireFlag("select_last_index", "R3")
	if axis, ok := n.requireAxis("R4"); ok {
		shape, known := n.shape(0)
		n.require(!known || shape[axis] > 0, "R5", "Reduce an axis that has elements", "axis %d is empty", axis)
	}
}
